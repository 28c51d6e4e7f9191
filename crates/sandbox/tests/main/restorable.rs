//! A saved folder comes back exactly, whatever was done to it.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use proofrun_sandbox::{Restorable, SandboxError, remove_tree};

use crate::harness::claims;
use crate::site::Site;

claims! {
    each_kind_of_damage_is_undone: Any,
    random_damage_is_undone: Any,
    only_what_changed_is_touched: Any,
    a_write_straight_after_saving_is_noticed: Any,
    saving_again_moves_the_saved_state_and_frees_old_copies: Any,
    unreadable_files_are_saved_as_they_are: Any,
    an_interrupted_restore_is_finished_by_the_next: Any,
    a_missing_or_damaged_store_is_an_error: Any,
}

const TREE: &str = "mkdir -p dir/src/deep dir/empty dir/fixed outside; echo mine > outside/notes; cd dir; \
    echo one > src/a; echo two > src/deep/b; echo 3 > 'näme with space'; echo run > tool; chmod 755 tool; \
    ln -s src/a link; ln -s nowhere dangling; ln src/a twin; echo c > fixed/c; chmod 444 fixed/c; chmod 555 fixed; \
    echo odd > \"$(printf 'caf\\351')\" || true; touch -t 200102030405 src/a src";

const DAMAGE: &[&str] = &[
    "echo new > src/new; mkdir -p made/more",
    "cp -p src/a ../time; echo eno > src/a; touch -r ../time src/a",
    "rm -rf src",
    "chmod 0 src/deep src",
    "chmod 0 .",
    "chmod 600 tool",
    "touch tool empty",
    "rm -rf src; ln -s ../outside src",
    "rm tool; ln -s ../outside/notes tool",
    "rm tool; ln ../outside/notes tool",
    "ln -f tool ../alias; echo x >> ../alias",
    "rm 'näme with space'; mkfifo 'näme with space' pipe",
    "rm tool; mkdir -p tool/locked/in; chmod 0 tool/locked tool",
    "rm link; ln -s tool link",
    "mv src swapped; mv empty src; mv swapped empty",
    "chmod 755 fixed; rm -f fixed/c; echo d > fixed/d; chmod 555 fixed",
    "cd ..; mv dir gone$$; ln -s outside dir",
    "cd ..; mv dir gone$$",
    "python3 -c 'import os\nfor _ in range(3000): os.mkdir(\"d\"); os.chdir(\"d\")'",
];

type Picture = BTreeMap<PathBuf, (u32, i64, i64, Vec<u8>)>;

fn picture(path: &Path) -> Picture {
    let found = fs::symlink_metadata(path).unwrap();
    let (mut all, mut content) = (Picture::new(), Vec::new());
    if found.is_dir() {
        all.extend(fs::read_dir(path).unwrap().flat_map(|entry| picture(&entry.unwrap().path())));
    } else if found.is_symlink() {
        content = fs::read_link(path).unwrap().into_os_string().into_encoded_bytes();
    } else if found.is_file() {
        content = fs::read(path).unwrap();
    }
    all.insert(path.into(), (found.mode(), found.mtime(), found.mtime_nsec(), content));
    all
}

fn saved(site: &Site) -> (Restorable, Picture) {
    site.outside(TREE);
    let folder = Restorable::new(site.path("dir"), site.path("store"));
    let before = picture(folder.dir());
    folder.save().unwrap();
    (folder, before)
}

fn each_kind_of_damage_is_undone(site: &Site) {
    let (folder, before) = saved(site);
    let outside = picture(&site.path("outside"));
    for damage in DAMAGE {
        site.outside(&format!("cd dir; {damage}"));
        folder.restore().unwrap();
        assert_eq!(picture(folder.dir()), before, "{damage}");
        assert_eq!(picture(&site.path("outside")), outside, "{damage}");
    }
}

fn random_damage_is_undone(site: &Site) {
    let (folder, before) = saved(site);
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..40 {
        let steps: Vec<_> =
            (0..4).map(|_| format!("(cd dir && {{ {}; }}) || true", DAMAGE[random.usize(..16)])).collect();
        site.outside(&steps.join("\n"));
        folder.restore().unwrap();
        assert_eq!(picture(folder.dir()), before, "{steps:?}");
    }
}

fn only_what_changed_is_touched(site: &Site) {
    let (folder, _) = saved(site);
    assert_eq!(folder.restore().unwrap(), 0);
    site.outside("echo x >> dir/tool; touch dir/new");
    assert_eq!(folder.restore().unwrap(), 2);
    assert_eq!(Restorable::new(site.path("dir"), site.path("store")).restore().unwrap(), 0);
}

fn a_write_straight_after_saving_is_noticed(site: &Site) {
    let folder = Restorable::new(site.path("dir"), site.path("store"));
    for _ in 0..20 {
        site.write("dir/file", "good");
        folder.save().unwrap();
        for _ in 0..2 {
            site.write("dir/file", "evil");
            folder.restore().unwrap();
            assert_eq!(site.read("dir/file"), "good");
        }
    }
}

fn saving_again_moves_the_saved_state_and_frees_old_copies(site: &Site) {
    let (folder, _) = saved(site);
    site.outside("echo newer > dir/tool; rm -r dir/src/deep");
    folder.save().unwrap();
    let after = picture(folder.dir());
    remove_tree(folder.dir()).unwrap();
    folder.restore().unwrap();
    assert_eq!(picture(folder.dir()), after);
    assert_eq!(site.outside("grep -rhx -e two -e run -e newer store"), "newer\n");
}

fn unreadable_files_are_saved_as_they_are(site: &Site) {
    site.outside(
        "mkdir -p dir/locked; echo kept > dir/locked/file; mkfifo dir/pipe; chmod 0 dir/locked/file dir/locked",
    );
    let folder = Restorable::new(site.path("dir"), site.path("store"));
    folder.save().unwrap();
    assert_eq!(folder.restore().unwrap(), 1, "only the FIFO goes");
    remove_tree(folder.dir()).unwrap();
    folder.restore().unwrap();
    let line =
        "cd dir; for it in locked locked/file; do ls -ld $it | cut -c 1-10; chmod 700 $it; done; cat locked/file";
    assert_eq!(site.outside(line), "d---------\n----------\nkept\n");
}

fn an_interrupted_restore_is_finished_by_the_next(site: &Site) {
    let (folder, before) = saved(site);
    site.outside("cp -a store store-before; rm -r dir/src dir/tool");
    folder.restore().unwrap();
    // As after a kill: some files are back, one is half written, and the manifest knows of none of it.
    site.outside("rm -r store; mv store-before store; echo '{' > store/draft.json; printf t > dir/src/deep/b");
    folder.restore().unwrap();
    assert_eq!(picture(folder.dir()), before);
}

fn a_missing_or_damaged_store_is_an_error(site: &Site) {
    let never = Restorable::new(site.path("dir"), site.path("store"));
    assert!(!never.is_saved() && matches!(never.restore(), Err(SandboxError::NotSaved(_))));
    let (folder, _) = saved(site);
    assert!(folder.is_saved());
    site.outside("for copy in store/copies/*; do : > $copy; done; rm dir/tool");
    assert!(matches!(folder.restore(), Err(SandboxError::NotSaved(_))) && !folder.is_saved());
}
