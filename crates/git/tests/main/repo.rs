//! Trees, blobs and commits of a private repository.

use proofrun_git::{Entry, Mode};

use crate::project::{Project, changed, git};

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
fn a_blob_that_is_too_large_or_missing_is_not_read() {
    let project = Project::new(&[]);
    let repo = project.repo();
    let id = repo.write_blob(b"12345").unwrap();
    assert_eq!(repo.blob_up_to(&id, 4).unwrap(), None);
    assert!(repo.blob(&"1".repeat(40)).is_err());
    assert_eq!(repo.blob_up_to(&id, 5).unwrap().unwrap(), b"12345");
}

#[test]
fn borrowed_objects_are_found_after_the_user_repacks_them() {
    let project = Project::new(&[("dir/a", "1")]);
    let (repo, head) = (project.repo(), project.checkout().head().unwrap());
    for _ in 0..2 {
        assert_eq!(repo.read(&head, "dir/a").unwrap().unwrap(), b"1");
        project.commit("More");
        project.git(&["gc", "--prune=now"]);
    }
    assert_eq!(repo.read(&project.commit("Last"), "dir/a").unwrap().unwrap(), b"1");
}

#[test]
fn random_edits_make_the_trees_and_changes_that_git_sees() {
    for format in ["sha1", "sha256"] {
        let project = Project::with_format(format, &[("a/a", "1")]);
        let (repo, mut random) = (project.repo(), fastrand::Rng::with_seed(7));
        let blobs = [b"1", b"2"].map(|bytes| repo.write_blob(bytes).unwrap());
        let mut old = git(repo.git_dir(), &["hash-object", "-t", "tree", "/dev/null"]).trim().to_owned();
        for _ in 0..40 {
            let mut edit = || {
                let steps: Vec<_> = (0..random.usize(1..4)).map(|_| ["a", "a.b", "a0"][random.usize(..3)]).collect();
                let mode = [Mode::File, Mode::Executable, Mode::Symlink][random.usize(..3)];
                (steps.join("/"), (random.u8(..4) > 0).then(|| Entry { mode, id: blobs[random.usize(..2)].clone() }))
            };
            let new = repo.edit(&old, [edit(), edit(), edit()]).unwrap();
            let listed = git(repo.git_dir(), &["diff-tree", "-r", "--no-renames", "--name-only", &old, &new]);
            let mut listed: Vec<_> = listed.lines().collect();
            listed.sort_unstable();
            let changes = repo.changes(&old, &new).unwrap();
            assert_eq!(changes.iter().map(|change| &change.path).collect::<Vec<_>>(), listed);
            let files = repo.files(&new).unwrap();
            assert!(changes.iter().all(|change| files.get(&change.path) == change.new));
            assert_eq!(repo.edit(&new, changes.into_iter().map(|change| (change.path, change.old))).unwrap(), old);
            old = new;
        }
        git(repo.git_dir(), &["fsck", "--strict", "--no-dangling"]);
    }
}

#[test]
fn a_patch_shows_renames_and_unquoted_names() {
    let project = Project::new(&[("old", "some text\n")]);
    let (repo, head) = (project.repo(), project.checkout().head().unwrap());
    let entry = repo.entry(&head, "old").unwrap();
    let tree = repo.edit(&head, [("old", None), ("né", entry)]).unwrap();
    assert!(repo.patch(&head, &tree).unwrap().ends_with("rename from old\nrename to né\n"));
}

#[test]
fn commits_repeat_and_outlive_the_recreation_of_their_repository() {
    let project = Project::new(&[("a", "1")]);
    let (repo, head) = (project.repo(), project.checkout().head().unwrap());
    let commit =
        || repo.commit(&repo.tree_of(&head).unwrap(), &[&head], "Subject\n\nKey: value", 1_700_000_000).unwrap();
    let first = commit();
    assert_eq!(commit(), first);

    std::fs::remove_file(repo.git_dir().join("HEAD")).unwrap();
    assert_eq!(project.repo().tree_of(&first).unwrap(), repo.tree_of(&head).unwrap());
}
