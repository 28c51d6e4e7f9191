//! Listing, naming, rerunning and cleaning runs.

use std::fs;
use std::os::unix::fs::MetadataExt;

use serde_json::json;

use super::cart::{Cart, FIXED, WRONG, writing};
use super::model::Turn;
use crate::check::{HONEST, enter_clone, project};

#[test]
fn clean_keeps_whatever_exists_nowhere_else_until_it_is_forced() {
    let cart = Cart::new();
    let delivered = cart.run(&[]).expect(0).json();
    cart.model.on("implement", [writing(WRONG)]);
    let stopped = cart.run(&["--attempts", "1"]).expect(1).json();
    let [good, bad] = [&delivered, &stopped].map(|run| run["id"].as_str().unwrap());
    let listed = cart.proofrun(&["ls"]).expect(0).stdout;
    assert_eq!(listed.lines().map(|line| &line[..8]).collect::<Vec<_>>(), [bad, good]);
    assert_eq!(cart.proofrun(&["show", &good[..6], "--json"]).json()["branch"], delivered["branch"]);
    assert!(cart.proofrun(&["show", ""]).expect(2).stderr.contains("could be"));
    assert!(cart.proofrun(&["show", "aaaa"]).expect(2).stderr.contains("proofrun ls"));

    cart.git(&["branch", "--delete", "--force", delivered["branch"].as_str().unwrap()]);
    assert_eq!(cart.proofrun(&["clean", "--json"]).expect(0).json()["removed"], json!([]));
    cart.git(&["branch", "kept", delivered["commit"].as_str().unwrap()]);
    assert_eq!(cart.proofrun(&["clean", "--json"]).expect(0).json()["removed"], json!([good]));
    cart.proofrun(&["verify", delivered["receipt"].as_str().unwrap(), "--rev", "kept"]).expect(0);
    assert!(cart.proofrun(&["diff", good]).expect(0).stdout.contains("cents * rate"));

    cart.proofrun(&["clean", bad]).expect(1);
    cart.proofrun(&["clean", bad, "--force"]).expect(0);
    assert!(cart.resume(&[bad, "--grant", "1"]).expect(2).stderr.contains("have been removed"));
    assert_eq!(cart.git(&["for-each-ref", "refs/proofrun"]), "");
}

#[test]
fn a_rerun_takes_its_tickets_branch_but_never_a_commit_of_the_users() {
    let cart = Cart::new();
    let first = cart.run(&[]).expect(0).json();
    let branch = first["branch"].as_str().unwrap();
    assert_eq!(cart.run(&[]).expect(0).json()["branch"], branch);
    assert!(cart.git(&["rev-list", "--all"]).contains(first["commit"].as_str().unwrap()));

    cart.git(&["switch", branch]);
    cart.commit(&[("mine.txt", "")]);
    let mine = cart.git(&["rev-parse", "HEAD"]);
    cart.git(&["switch", "main"]);
    let third = cart.run(&[]);
    assert_eq!(third.json()["branch"], format!("{branch}-2"));
    assert_eq!((cart.delivered(third, "cart.py"), cart.git(&["rev-parse", branch])), (FIXED.into(), mine));
}

#[test]
fn a_stopped_run_says_that_it_removes_its_worktree_and_makes_it_again() {
    let cart = Cart::new();
    cart.model.on("implement", [writing(WRONG), writing(FIXED)]);
    let done = cart.run(&["--attempts", "1"]).expect(1);
    let folder = cart.root.join("state/proofrun/runs").join(done.json()["id"].as_str().unwrap());
    assert!(done.stderr.contains("remove the run's worktree"));
    assert!(folder.exists() && !folder.join("desk").exists() && !folder.join("desk.saved").exists());
    assert_eq!(cart.delivered(cart.resume(&["--grant", "1"]), "cart.py"), FIXED);
}

#[test]
fn by_default_no_folder_above_the_code_under_test_starts_with_a_dot() {
    let test = "import os\nimport unittest\n\n\nclass Place(unittest.TestCase):\n    def test_place(self):\n        \
                self.assertNotIn('/.', os.getcwd().split('/home/', 1)[1])\n";
    let mut cart = Cart::with(&[("tests/test_place.py", test)]);
    cart.stage.env.retain(|name, _| name != "XDG_STATE_HOME" && name != "XDG_CACHE_HOME");
    let fix_if_green = Turn::shell(format!("python3 -m unittest tests.test_place && printf '{FIXED}' > cart.py"));
    cart.model.on("implement", [fix_if_green, Turn::default().done()]);
    let done = cart.run(&["--attempts", "1"]);
    assert_eq!(cart.delivered(done, "cart.py"), FIXED);
    cart.write(&[("tests/test_new_place.py", test)]);
    cart.proofrun(&["check"]).expect(0);

    let checkouts = cart.root.join("home/proofrun-checkouts");
    assert_eq!(checkouts.metadata().unwrap().mode() & 0o777, 0o700);
    fs::create_dir(checkouts.join("agents/lostrun")).unwrap();
    cart.proofrun(&["clean", "--all"]);
    assert_eq!(fs::read_dir(checkouts.join("agents")).unwrap().count(), 1);
    cart.proofrun(&["clean", "--all", "--force"]).expect(0);
    assert_eq!(fs::read_dir(checkouts.join("agents")).unwrap().count(), 0);
}

#[test]
fn the_cache_is_held_to_its_limit_and_clean_frees_what_is_not_in_use() {
    let mut stage = project();
    let (first, homes) = (stage.repo.clone(), stage.root.join("cache/proofrun/repositories"));
    let homes =
        || fs::read_dir(&homes).unwrap().map(|it| it.unwrap().path()).filter(|it| it.is_dir()).collect::<Vec<_>>();
    stage.commit(&[HONEST]);
    stage.proofrun(&["check"]).expect(0);
    enter_clone(&mut stage, &[]);
    stage.configure("[cache]\nlimit = 10");
    assert!(stage.proofrun(&["check"]).expect(2).stderr.contains("with its unit"));
    stage.configure("[cache]\nlimit = \"1 kB\"");
    let said = stage.proofrun(&["check", "--base", "main"]).expect(0).stderr;
    assert!(said.contains(&format!("Removing the cache of {}", first.display())), "{said}");
    assert_eq!(homes().len(), 1);

    let slot = fs::File::open(homes()[0].join("bench-1.lock")).unwrap();
    slot.lock().unwrap();
    assert!(stage.proofrun(&["clean", "--all"]).expect(0).stdout.contains("it is in use"));
    slot.unlock().unwrap();
    let clone = std::mem::replace(&mut stage.repo, first);
    assert_eq!(stage.proofrun(&["clean", "--json"]).expect(0).json()["caches"][0]["removed"], false);
    stage.repo = clone;
    assert!(stage.proofrun(&["clean", "--json"]).expect(0).json()["freed_bytes"].as_u64() > Some(0));
    assert!(homes().is_empty());
}
