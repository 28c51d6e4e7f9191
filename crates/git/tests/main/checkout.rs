//! The user's repository, as people bring it.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use proofrun_git::{Checkout, Entry, GitError, Repo, Tip, Worktree};

use crate::project::{Project, changed, contents, git, text, write};

#[test]
fn a_subfolder_of_a_linked_worktree_on_a_detached_head_is_found() {
    let project = Project::new(&[("src/a", "1")]);
    let linked = project.beside("linked");
    project.git(&["worktree", "add", "--detach", linked.to_str().unwrap()]);
    write(&linked, &[("src/a", "2")]);
    let checkout = Checkout::discover(&linked.join("src")).unwrap();
    assert_eq!((&checkout.root, &checkout.common_dir), (&linked, &project.root.join(".git")));
    assert_eq!(checkout.current_branch().unwrap(), None);
    assert!(checkout.is_dirty().unwrap() && !project.checkout().is_dirty().unwrap());
    let repo = Repo::create(&project.beside("private"), &checkout).unwrap();
    assert_eq!(changed(&repo, &checkout.head().unwrap(), &checkout.snapshot(&repo).unwrap()), ["~src/a"]);
}

#[test]
fn bad_starts_and_revisions_are_told_apart() {
    let project = Project::new(&[]);
    let empty = project.beside("empty");
    fs::create_dir(&empty).unwrap();
    assert!(matches!(Checkout::discover(&empty), Err(GitError::NotARepository { .. })));
    git(&empty, &["init"]);
    assert!(matches!(Checkout::discover(&empty).unwrap().head(), Err(GitError::NoCommits)));
    for rev in ["nope", "--all", "main..main", "^main", "", "HEAD~5", "@{upstream}"] {
        assert!(matches!(project.checkout().resolve(rev), Err(GitError::UnknownRevision(_))), "{rev}");
    }
}

#[test]
fn a_snapshot_is_what_git_would_stage_and_changes_nothing() {
    let project =
        Project::new(&[("a", "1"), ("gone", "1"), (".gitignore", "*.log"), (".gitattributes", "*.up filter=up")]);
    project.git(&["config", "filter.up.clean", "tr a-z A-Z"]);
    project.git(&["config", "core.autocrlf", "true"]);
    project.git(&["update-index", "--split-index"]);
    write(
        &project.root,
        &[("a", "2"), ("staged", "1"), ("intended", "1"), ("x.up", "abc"), ("x.log", ""), ("crlf", "a\r\n")],
    );
    project.git(&["add", "staged"]);
    project.git(&["add", "-N", "intended"]);
    fs::remove_file(project.root.join("gone")).unwrap();
    git(&project.root, &["init", "unrelated"]);

    let before = contents(&project.root);
    let tree = project.checkout().snapshot(&project.repo()).unwrap();
    assert_eq!(contents(&project.root), before);
    fs::remove_dir_all(project.root.join("unrelated")).unwrap();
    project.commit("All");
    assert_eq!(tree, project.git(&["rev-parse", "HEAD^{tree}"]));
}

#[test]
fn a_sparse_checkout_is_not_a_deletion_and_a_conflict_is_the_file_on_disk() {
    let project = Project::new(&[("in/a", "1\n"), ("out/b", "1\n")]);
    project.git(&["switch", "-c", "side"]);
    write(&project.root, &[("in/a", "side\n")]);
    project.commit("Side");
    project.git(&["switch", "main"]);
    write(&project.root, &[("in/a", "main\n")]);
    let head = project.commit("Main");
    project.git(&["sparse-checkout", "set", "--sparse-index", "in"]);
    project.git(&["read-tree", "-m", "main~", "main", "side"]);
    write(&project.root, &[("in/a", "both\n")]);
    let repo = project.repo();
    assert_eq!(changed(&repo, &head, &project.checkout().snapshot(&repo).unwrap()), ["~in/a"]);
}

#[test]
fn the_default_branch_is_the_remotes_and_is_not_guessed_in_a_single_branch_clone() {
    let project = Project::new(&[]);
    let name = |checkout: Checkout| checkout.default_branch().unwrap().map(|branch| branch.reference().to_owned());
    project.git(&["branch", "feature"]);
    assert_eq!(name(project.checkout()).unwrap(), "refs/heads/main");
    project.git(&["switch", "-c", "release/next"]);
    let url = format!("file://{}", project.root.display());
    git(&project.beside(""), &["clone", &url, "whole"]);
    assert_eq!(
        name(Checkout::discover(&project.beside("whole")).unwrap()).unwrap(),
        "refs/remotes/origin/release/next"
    );
    project.git(&["switch", "main"]);
    write(&project.root, &[("a", "1")]);
    project.commit("Move on");
    git(&project.beside(""), &["clone", "--depth=1", "--branch=feature", &url, "single"]);
    let single = Checkout::discover(&project.beside("single")).unwrap();
    assert!(single.is_shallow());
    assert_eq!(name(single), None);
}

#[test]
fn a_partial_clone_fetches_the_files_of_an_older_base() {
    let project = Project::new(&[("a", "old")]);
    write(&project.root, &[("a", "new")]);
    project.commit("New");
    project.git(&["config", "uploadpack.allowFilter", "true"]);
    git(&project.beside(""), &["clone", "--filter=blob:none", &format!("file://{}", project.root.display()), "part"]);
    let checkout = Checkout::discover(&project.beside("part")).unwrap();
    let (repo, base) =
        (Repo::create(&project.beside("private"), &checkout).unwrap(), checkout.resolve("HEAD~").unwrap());
    assert!(repo.read(&base, "a").is_err());
    checkout.fetch_missing_files(&base).unwrap();
    Worktree::new(&repo, project.beside("work"), project.beside("index")).reset(&base).unwrap();
    assert_eq!(text(&project.beside("work"), "a"), "old");
}

#[test]
fn delivery_repeats_runs_no_hook_and_copies_only_what_the_tree_needs() {
    let project = Project::new(&[("a", "1")]);
    project.git(&["config", "user.name", "Test"]);
    project.git(&["config", "user.email", "test@example.com"]);
    let hook = project.root.join(".git/hooks/reference-transaction");
    write(&project.root, &[(".git/hooks/reference-transaction", "#!/bin/sh\nexit 1\n")]);
    fs::set_permissions(&hook, fs::Permissions::from_mode(0o755)).unwrap();
    let (checkout, repo) = (project.checkout(), project.repo());
    let head = checkout.head().unwrap();
    let unused = repo.write_blob(b"an attempt that failed").unwrap();
    let tree = repo.edit(&head, [("a", Some(Entry::file(repo.write_blob(b"2").unwrap())))]).unwrap();

    let deliver = || {
        checkout.import(&repo, &tree).unwrap();
        checkout.commit(&tree, &[&head], "Fix é\n\n# not a comment", 1_700_000_000).unwrap()
    };
    let commit = deliver();
    assert_eq!(deliver(), commit);
    checkout.move_ref("refs/heads/proofrun/fix", None, Some(&commit)).unwrap();
    assert_eq!(checkout.read(&commit, "a").unwrap().unwrap(), b"2");
    assert_eq!(checkout.message(&commit).unwrap(), "Fix é\n\n# not a comment\n");
    assert!(!project.git(&["cat-file", "--batch-check", "--batch-all-objects"]).contains(&unused));
    assert!(checkout.move_ref("refs/heads/proofrun/fix", None, Some(&head)).is_err());
    let refs = checkout.refs(&["refs/heads/main", "refs/heads/proofrun"]).unwrap();
    assert_eq!(refs["refs/heads/proofrun/fix"], Tip { commit: commit.clone(), is_checked_out: false });
    let moved = checkout.move_ref("refs/heads/main", refs.get("refs/heads/main"), Some(&commit));
    assert!(matches!(moved, Err(GitError::CheckedOut(_))));
    project.git(&["fsck", "--strict"]);
}

#[test]
fn a_user_who_signs_commits_gets_a_signed_one() {
    let project = Project::new(&[]);
    let signer = project.beside("signer");
    let script = "#!/bin/sh\ncat >/dev/null\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2\necho stand-in-signature\n";
    fs::write(&signer, script).unwrap();
    fs::set_permissions(&signer, fs::Permissions::from_mode(0o755)).unwrap();
    for (key, value) in
        [("commit.gpgSign", "yes"), ("gpg.format", "openpgp"), ("gpg.program", signer.to_str().unwrap())]
    {
        project.git(&["config", key, value]);
    }
    let checkout = project.checkout();
    let commit = checkout.commit(&checkout.tree_of("HEAD").unwrap(), &[], "Signed", 1).unwrap();
    assert!(project.git(&["cat-file", "commit", &commit]).contains("gpgsig stand-in-signature"));
}
