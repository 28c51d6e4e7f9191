//! Filling a folder from a tree, and reading it back after untrusted commands ran there.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::{Duration, SystemTime};

use proofrun_git::{Entry, GitError, MAX_FILE_BYTES, Mode, Worktree};

use crate::project::{Project, changed, git, text, write};

fn edits(worktree: &Worktree, base: &str) -> Vec<String> {
    changed(&worktree.repo, base, &worktree.snapshot().unwrap())
}

#[test]
fn a_snapshot_holds_edits_modes_and_links_in_either_object_format() {
    for format in ["sha1", "sha256"] {
        let files =
            [("a", "1"), ("gone", "1"), ("run.sh", "1"), ("was-file", "1"), ("was-dir/x", "1"), ("é \"日\n", "1")];
        let project = Project::with_format(format, &files);
        let (worktree, base) = project.worktree();
        let dir = &worktree.dir;
        assert_eq!(worktree.snapshot().unwrap(), base);
        fs::remove_file(dir.join("gone")).unwrap();
        fs::remove_file(dir.join("was-file")).unwrap();
        fs::remove_dir_all(dir.join("was-dir")).unwrap();
        write(dir, &[("a", "2"), ("was-file/y", "2"), ("was-dir", "2"), ("é \"日\n", "2"), (":(top)*", "2")]);
        fs::set_permissions(dir.join("run.sh"), Permissions::from_mode(0o755)).unwrap();
        symlink("a", dir.join("link")).unwrap();

        let tree = worktree.snapshot().unwrap();
        let expected = [
            "+:(top)*",
            "~a",
            "-gone",
            "+link",
            "~run.sh",
            "+was-dir",
            "-was-dir/x",
            "-was-file",
            "+was-file/y",
            "~é \"日\n",
        ];
        assert_eq!(changed(&worktree.repo, &base, &tree), expected);
        let entries = worktree.repo.files(&tree).unwrap();
        let modes = ["link", "run.sh"].map(|path| entries.get(path).unwrap().mode);
        assert_eq!(modes, [Mode::Symlink, Mode::Executable]);
        for target in [&base, &tree] {
            worktree.reset(target).unwrap();
            assert_eq!(&worktree.snapshot().unwrap(), target);
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_utf8_can_be_read_and_edited() {
    use std::os::unix::ffi::OsStrExt;
    let project = Project::new(&[("a", "1")]);
    let (worktree, base) = project.worktree();
    fs::write(worktree.dir.join(std::ffi::OsStr::from_bytes(b"caf\xe9")), "latin").unwrap();
    let tree = worktree.snapshot().unwrap();
    let path = worktree.repo.changes(&base, &tree).unwrap().remove(0).path;
    assert_eq!(text(&worktree.dir, &path), "latin");
    assert_eq!(worktree.repo.read(&tree, &path).unwrap().unwrap(), b"latin");
    assert_eq!(worktree.repo.edit(&tree, [(path, None)]).unwrap(), base);
}

#[test]
fn ignored_files_and_litter_are_neither_collected_nor_cleaned() {
    let project = Project::new(&[(".gitignore", "*.log\n")]);
    write(&project.root, &[("kept.log", "tracked"), (".git/info/exclude", "mine"), ("../global", ".idea/")]);
    project.git(&["config", "core.excludesFile", project.beside("global").to_str().unwrap()]);
    project.git(&["add", "-f", "kept.log"]);
    project.commit("Track an ignored file");
    let (worktree, base) = project.worktree();
    let worktree = worktree.excluding(["/node_modules"]);
    let ignored = ["new.log", "mine", ".idea/x", ".proofrun/debug.py", "src/__pycache__/a.pyc", "node_modules/x"];
    write(&worktree.dir, &ignored.map(|name| (name, "x")));
    write(&worktree.dir, &[("kept.log", "edited"), ("stray/.gitignore", "hidden"), ("stray/hidden", "x")]);
    assert_eq!(edits(&worktree, &base), ["~kept.log", "+stray/.gitignore"]);

    worktree.reset(&base).unwrap();
    assert!(ignored.iter().all(|name| worktree.dir.join(name).exists()));
    assert!(!worktree.dir.join("stray").exists());
    assert_eq!(text(&worktree.dir, "kept.log"), "tracked");
}

#[test]
fn a_file_that_is_ignored_after_one_snapshot_leaves_the_next() {
    let project = Project::new(&[("a", "1")]);
    let (worktree, base) = project.worktree();
    write(&worktree.dir, &[("build/out", "x")]);
    assert_eq!(edits(&worktree, &base), ["+build/out"]);
    write(&worktree.dir, &[(".gitignore", "build/")]);
    assert_eq!(edits(&worktree, &base), ["+.gitignore"]);
}

#[test]
fn nested_repositories_give_their_files_and_run_nothing() {
    let project = Project::new(&[("a", "1")]);
    let (worktree, base) = project.worktree();
    let marker = project.beside("ran");
    let touch = format!("touch '{}'", marker.display());
    write(&worktree.dir, &[("pkg/lib.rs", "x"), ("pkg/inner/y", "y"), (".gitattributes", "* filter=f diff=f")]);
    for folder in ["pkg/inner", "pkg", "."] {
        git(&worktree.dir.join(folder), &["init"]);
        for key in ["core.fsmonitor", "filter.f.clean", "filter.f.smudge", "diff.f.textconv"] {
            git(&worktree.dir.join(folder), &["config", key, &touch]);
        }
    }
    assert_eq!(edits(&worktree, &base), ["+.gitattributes", "+pkg/inner/y", "+pkg/lib.rs"]);
    worktree.reset(&base).unwrap();
    assert!(!worktree.dir.join("pkg").exists() && !marker.exists());
}

#[test]
fn a_planted_symlink_is_never_followed() {
    let project = Project::new(&[("src/a", "1"), ("b", "1")]);
    let (worktree, base) = project.worktree();
    let outside = project.beside("outside");
    write(&outside, &[("a", "outside"), ("b", "outside")]);
    fs::remove_dir_all(worktree.dir.join("src")).unwrap();
    fs::remove_file(worktree.dir.join("b")).unwrap();
    symlink(&outside, worktree.dir.join("src")).unwrap();
    symlink(outside.join("b"), worktree.dir.join("b")).unwrap();
    symlink(outside.join("b"), worktree.dir.join(".git")).unwrap();
    assert_eq!(edits(&worktree, &base), ["~b", "+src", "-src/a"]);
    worktree.reset(&base).unwrap();
    worktree.attach_view(&project.beside("view"), &project.checkout().head().unwrap()).unwrap();
    assert_eq!(worktree.snapshot().unwrap(), base);

    fs::remove_dir_all(&worktree.dir).unwrap();
    symlink(&outside, &worktree.dir).unwrap();
    worktree.reset(&base).unwrap();
    assert_eq!([text(&worktree.dir, "src/a"), text(&outside, "a"), text(&outside, "b")], ["1", "outside", "outside"]);
}

#[test]
fn a_reset_recovers_from_a_stale_lock_a_torn_index_and_a_deleted_folder() {
    let project = Project::new(&[("src/a", "1")]);
    let (worktree, base) = project.worktree();
    let mishaps: [&dyn Fn(); 4] = [
        &|| write(&project.beside("state"), &[("index.lock", "")]),
        &|| write(&project.beside("state"), &[("index", "DIRC")]),
        &|| fs::remove_dir_all(&worktree.dir).unwrap(),
        &|| fs::set_permissions(worktree.dir.join("src"), Permissions::from_mode(0o500)).unwrap(),
    ];
    for mishap in mishaps {
        write(&worktree.dir, &[("src/a", "2"), ("src/new", "2")]);
        mishap();
        worktree.reset(&base).unwrap();
        assert_eq!(worktree.snapshot().unwrap(), base);
    }
}

#[test]
fn a_reset_leaves_the_time_of_a_file_that_is_right() {
    let project = Project::new(&[("same", "1"), ("other", "1")]);
    let (worktree, base) = project.worktree();
    let then = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    File::open(worktree.dir.join("same")).unwrap().set_modified(then).unwrap();
    let blob = Entry::file(worktree.repo.write_blob(b"2").unwrap());
    worktree.reset(&worktree.repo.edit(&base, [("other", Some(blob))]).unwrap()).unwrap();
    assert_eq!(fs::metadata(worktree.dir.join("same")).unwrap().modified().unwrap(), then);
    assert_eq!(text(&worktree.dir, "other"), "2");
}

#[test]
fn line_endings_follow_the_attributes_and_nothing_else_converts() {
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n";
    let files = [("right.bat", "a\n"), ("wrong.bat", "a\r\n"), ("big.bin", pointer), ("id.c", "$Id$"), ("u.txt", "é")];
    let project = Project::new(&files);
    let attributes = "*.bat text eol=crlf\n*.bin filter=lfs\n*.c ident -diff\n*.txt working-tree-encoding=UTF-16\n";
    write(&project.root, &[(".gitattributes", attributes)]);
    let blob = project.git(&["hash-object", "-w", ".gitattributes"]);
    let repo = project.repo();
    let base = repo.edit(&project.checkout().head().unwrap(), [(".gitattributes", Some(Entry::file(blob)))]).unwrap();
    let worktree = Worktree::new(&repo, project.beside("work"), project.beside("index"));
    worktree.reset(&base).unwrap();
    assert_eq!(files.map(|(name, _)| text(&worktree.dir, name)), ["a\r\n", "a\r\n", pointer, "$Id$", "é"]);
    assert_eq!(worktree.snapshot().unwrap(), base);

    write(&worktree.dir, &[("right.bat", "b\r\n"), ("id.c", "visible")]);
    let tree = worktree.snapshot().unwrap();
    assert_eq!(repo.read(&tree, "right.bat").unwrap().unwrap(), b"b\n");
    assert!(repo.patch(&base, &tree).unwrap().contains("+visible"));
}

#[test]
fn submodules_are_filled_in_restored_and_recorded_unchanged() {
    let (inner, library, project) = (Project::new(&[("i", "inner")]), Project::new(&[("l", "lib")]), Project::new(&[]));
    library.git(&["submodule", "add", inner.root.to_str().unwrap(), "inner"]);
    library.commit("Add inner");
    project.git(&["submodule", "add", library.root.to_str().unwrap(), "vendor/lib"]);
    project.git(&["submodule", "update", "--init", "--recursive"]);
    project.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{},absent", "1".repeat(40))]);
    project.git(&["commit", "-m", "Add submodules"]);
    let (worktree, base) = project.worktree();
    assert_eq!(text(&worktree.dir, "vendor/lib/inner/i"), "inner");
    worktree.attach_view(&project.beside("view"), &project.checkout().head().unwrap()).unwrap();
    assert_eq!(git(&worktree.dir, &["status", "--porcelain"]), "");

    write(&worktree.dir, &[("vendor/lib/l", "tampered"), ("vendor/lib/new", "x")]);
    fs::remove_dir(worktree.dir.join("absent")).unwrap();
    assert_eq!(worktree.snapshot().unwrap(), base);
    worktree.reset(&base).unwrap();
    assert_eq!(text(&worktree.dir, "vendor/lib/l"), "lib");
    assert!(!worktree.dir.join("vendor/lib/new").exists());

    write(&project.root, &[("vendor/lib/l", "newer")]);
    git(&project.root.join("vendor/lib"), &["commit", "-am", "Newer"]);
    let bumped = project.checkout().snapshot(&worktree.repo).unwrap();
    worktree.reset(&bumped).unwrap();
    assert_eq!(text(&worktree.dir, "vendor/lib/l"), "newer");
}

#[test]
fn an_absurdly_large_file_is_refused_by_name() {
    let project = Project::new(&[("a", "1")]);
    let (worktree, _) = project.worktree();
    File::create(worktree.dir.join("core.dump")).unwrap().set_len(MAX_FILE_BYTES * 50).unwrap();
    assert!(matches!(worktree.snapshot(), Err(GitError::TooLarge { what, .. }) if what == "core.dump"));
}

#[test]
fn the_view_shows_history_and_tags_but_no_private_object() {
    let project = Project::new(&[("a", "1")]);
    project.git(&["tag", "-a", "v1.0", "-m", "One"]);
    project.git(&["remote", "add", "origin", "https://user:secret@example.com/r.git"]);
    let (worktree, base) = project.worktree();
    let hidden = worktree.repo.write_blob(b"held out").unwrap();
    let visible = Entry::file(worktree.repo.write_blob(b"2").unwrap());
    worktree.reset(&worktree.repo.edit(&base, [("a", Some(visible))]).unwrap()).unwrap();
    let view = worktree.attach_view(&project.beside("view"), &project.checkout().head().unwrap()).unwrap();

    assert_eq!(view.readable, [project.beside("view"), project.root.join(".git/objects")]);
    write(&worktree.dir, &[(".proofrun/x", "")]);
    assert_eq!(git(&worktree.dir, &["status", "--porcelain"]), " M a");
    assert_eq!(git(&worktree.dir, &["describe", "--dirty"]), "v1.0-dirty");
    assert!(!git(&worktree.dir, &["cat-file", "--batch-check", "--batch-all-objects"]).contains(&hidden));
    assert!(!git(&worktree.dir, &["config", "--list"]).contains("secret"));
}

#[test]
fn a_reset_from_a_bookmark_removes_what_other_ignore_rules_uncover() {
    let project = Project::new(&[(".gitignore", "built\n"), ("a", "1")]);
    let (worktree, base) = project.worktree();
    write(&worktree.dir, &[("built", "x")]);
    worktree.bookmark().unwrap();
    let without = |path| worktree.repo.edit(&base, [(path, None)]).unwrap();
    for (tree, stays) in [(without("a"), true), (without("a"), true), (without(".gitignore"), false)] {
        write(&worktree.dir, &[("a", "1")]);
        worktree.reset_from_bookmark(&tree).unwrap();
        assert_eq!((worktree.snapshot().unwrap(), worktree.dir.join("built").exists()), (tree, stays));
    }
}
