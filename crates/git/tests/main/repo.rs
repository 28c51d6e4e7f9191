//! Trees, blobs and refs of a private repository.

use proofrun_git::{Entry, Repo};

use crate::project::{Project, changed, write};

#[test]
fn edits_are_read_back_by_path_and_in_bulk() {
    let project = Project::new(&[("a", "old"), ("dir/b", "b"), ("dir/c", "c")]);
    let (repo, head) = (project.repo(), project.checkout().head().unwrap());
    let new = Entry::file(repo.write_blob(b"new\0bytes").unwrap());
    let empty = Entry::file(repo.write_blob(b"").unwrap());
    let tree = repo.edit(&head, [("a/[x]", Some(new)), ("dir/b", None), ("empty", Some(empty))]).unwrap();
    assert_eq!(changed(&repo, &head, &tree), ["-a", "+a/[x]", "-dir/b", "+empty"]);

    let files = repo.files(&tree).unwrap();
    assert_eq!(files.paths().collect::<Vec<_>>(), ["a/[x]", "dir/c", "empty"]);
    let some = |bytes: &[u8]| Some(bytes.to_vec());
    for (path, bytes) in
        [("a/[x]", some(b"new\0bytes")), ("empty", some(b"")), ("dir", None), ("../a", None), ("*", None)]
    {
        assert_eq!(repo.read(&tree, path).unwrap(), bytes, "{path}");
        assert_eq!(files.read(path).unwrap(), bytes, "{path}");
    }
}

#[test]
fn the_blob_reader_goes_on_after_a_refusal() {
    let project = Project::new(&[]);
    let repo = project.repo();
    let (id, blobs) = (repo.write_blob(b"12345").unwrap(), repo.blobs());
    assert_eq!(blobs.read_up_to(&id, 4).unwrap(), None);
    assert!(blobs.read(&"1".repeat(40)).is_err());
    assert_eq!(blobs.read(&id).unwrap(), b"12345");
}

#[test]
fn a_patch_shows_renames_and_unquoted_names() {
    let project = Project::new(&[("old", "some text\n")]);
    let (repo, head) = (project.repo(), project.checkout().head().unwrap());
    let entry = repo.entries(&head).unwrap().remove("old");
    let tree = repo.edit(&head, [("old", None), ("né", entry)]).unwrap();
    assert!(repo.patch(&head, &tree).unwrap().ends_with("rename from old\nrename to né\n"));
}

#[test]
fn commits_repeat_and_refs_outlive_stale_locks_and_recreation() {
    let project = Project::new(&[("a", "1")]);
    let (repo, head) = (project.repo(), project.checkout().head().unwrap());
    let commit =
        || repo.commit(&repo.tree_of(&head).unwrap(), &[&head], "Subject\n\nKey: value", 1_700_000_000).unwrap();
    write(repo.git_dir(), &[("refs/work/tip.lock", "")]);
    repo.set_ref("refs/work/tip", &commit()).unwrap();

    std::fs::remove_file(repo.git_dir().join("HEAD")).unwrap();
    let reopened = Repo::open(project.repo().git_dir()).unwrap();
    assert_eq!(reopened.get_ref("refs/work/tip").unwrap(), Some(commit()));
    assert_eq!(reopened.get_ref("refs/work/other").unwrap(), None);
    assert_eq!(reopened.trailers(&format!("{head}..refs/work/tip"), "key").unwrap(), ["value"]);
}
