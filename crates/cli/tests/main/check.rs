//! `proofrun check`: which change it judges, against what, and how it tells the result.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::stage::{Done, Stage};

pub(crate) const SOURCE: &str = "def double(x):\n    return x * 2\n";
pub(crate) const HONEST: (&str, &str) = ("calc.py", "def double(x):\n    return x + x\n");
pub(crate) const BROKEN: (&str, &str) = ("calc.py", "def double(x):\n    return x * 3\n");
/// The suite without `test_two`.
pub(crate) const TRIMMED: (&str, &str) = (
    "test_calc.py",
    "import unittest\n\nfrom calc import double\n\n\nclass Calc(unittest.TestCase):\n    \
     def test_zero(self):\n        self.assertEqual(double(0), 0)\n",
);

/// A green project, on the branch `change`. unittest starts several times faster than pytest.
pub(crate) fn project() -> Stage {
    let stage = Stage::new();
    let tests = format!("{}\n    def test_two(self):\n        self.assertEqual(double(2), 4)\n", TRIMMED.1);
    stage.commit(&[("calc.py", SOURCE), ("test_calc.py", &tests), ("docs/a.md", "")]);
    stage.git(&["switch", "-c", "change"]);
    stage
}

/// Clones the repository, and makes the clone the place where commands run.
pub(crate) fn enter_clone(stage: &mut Stage, options: &[&str]) {
    let url = format!("file://{}", stage.repo.display());
    stage.git(&[&["clone", &url, "../clone"], options].concat());
    stage.repo = stage.root.join("clone");
    stage.git(&["config", "user.name", "Test"]);
    stage.git(&["config", "user.email", "test@example.com"]);
}

#[test]
fn uncommitted_work_is_judged_from_a_subfolder_and_nothing_is_touched() {
    let stage = project();
    stage.write(&[BROKEN, ("staged.md", "x"), ("untracked.md", "y")]);
    stage.git(&["add", "staged.md"]);
    let everything = || {
        let listing = stage.command("sh").args(["-c", "find . -type f -exec cksum {} + | sort"]).output().unwrap();
        Done::from(listing).expect(0).stdout
    };
    let before = everything();

    let mut check = stage.proofrun_command(&["check"]);
    // As git sets them for a hook, relative to another folder.
    check.current_dir(stage.repo.join("docs")).envs([("GIT_DIR", ".git"), ("GIT_INDEX_FILE", ".git/index")]);
    let done = Done::from(check.output().unwrap()).expect(1);
    assert!(done.stdout.contains("error[test-failed]") && done.stdout.contains("--> test_calc.py"), "{done:?}");
    assert!(done.stdout.contains("rejected against main"), "{done:?}");
    assert_eq!(everything(), before);
}

#[test]
fn a_base_that_moved_on_means_the_merge_base_and_a_branch_needs_no_checkout() {
    let stage = project();
    let fork = stage.git(&["rev-parse", "HEAD"]);
    stage.commit(&[HONEST]);
    stage.git(&["switch", "main"]);
    stage.commit(&[("test_more.py", TRIMMED.1)]);
    let later = stage.git(&["rev-parse", "HEAD"]);
    let result = stage.proofrun(&["check", "--base", "main", "--rev", "change", "--json"]).expect(0).json();
    assert_eq!([&result["verdict"], &result["base"]], ["pass", fork.trim()]);

    stage.git(&["switch", "change"]);
    stage.git(&["merge", "--no-commit", "main"]);
    assert_eq!(stage.proofrun(&["check", "--json"]).expect(0).json()["base"], later.trim());
}

#[test]
fn a_trailer_excuses_a_test_change_unless_strict_asks_for_a_person() {
    let stage = project();
    stage.write(&[TRIMMED]);
    stage.git(&["commit", "-am", "Drop a test\n\nTest-Change: test_calc.py: it repeats\n  another\n\nMore prose."]);
    stage.commit(&[HONEST]);
    assert_eq!(
        stage.proofrun(&["check", "--json"]).expect(0).json()["test_changes"][0]["reason"],
        "it repeats another"
    );
    let strict = stage.proofrun(&["check", "--strict"]).expect(1);
    assert!(strict.stdout.contains("--allow-test-change 'test_calc.py:"), "{strict:?}");
    stage.proofrun(&["check", "--strict", "--allow-test-change", "test_*.py:agreed"]).expect(0);
    assert!(stage.proofrun(&["check", "--allow-test-change", "test_*.py"]).expect(2).stderr.contains("a reason"));
}

#[test]
fn under_actions_json_stays_one_object_and_test_output_issues_no_command() {
    let mut stage = project();
    stage.env.insert("GITHUB_ACTIONS".into(), "true".into());
    stage.write(&[("calc.py", "def double(x):\n    raise ValueError('##[add-mask]x\\n::add-mask::y')\n")]);
    let json = stage.proofrun(&["check", "--json", "--sarif", "out/found.sarif"]).expect(1);
    let plain = stage.proofrun(&["check"]).expect(1);
    assert!(json.json()["findings"].to_string().contains("##[add-mask]"));
    for annotated in [&json.stderr, &plain.stdout] {
        assert!(annotated.contains("\n::error title=proofrun test-failed,file=test_calc.py"), "{annotated}");
    }
    let all = [json.stdout.as_str(), &json.stderr, &plain.stdout, &plain.stderr].join("\n");
    assert!(!all.lines().any(|line| line.contains("##[") || line.trim_start().starts_with("::add-mask")), "{all}");

    let sarif: Value = serde_json::from_slice(&fs::read(stage.repo.join("out/found.sarif")).unwrap()).unwrap();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!([&result["ruleId"], &result["level"]], ["test-failed", "error"]);
}

#[test]
fn a_shallow_clone_is_told_a_fetch_that_works() {
    for options in [&["--depth=1"][..], &["--depth=1", "--no-single-branch"]] {
        let mut stage = project();
        stage.commit(&[BROKEN]);
        stage.git(&["switch", "main"]);
        enter_clone(&mut stage, &[options, &["--branch=change"]].concat());
        stage.proofrun(&["check"]).expect(2);
        let refused = stage.proofrun(&["check", "--base", "main"]).expect(2);
        let fetch = refused.stderr.split('`').find(|part| part.starts_with("git fetch --unshallow")).unwrap();
        Done::from(stage.command("sh").args(["-c", fetch]).output().unwrap()).expect(0);
        stage.proofrun(&["check", "--base", "main"]).expect(1);
    }
}

#[test]
fn unpushed_commits_on_the_default_branch_are_the_change() {
    let mut stage = project();
    stage.git(&["switch", "main"]);
    enter_clone(&mut stage, &[]);
    stage.commit(&[BROKEN]);
    assert!(stage.proofrun(&["check"]).expect(1).stdout.contains("rejected against origin/main"));
}

#[test]
fn bad_input_exits_2_with_its_cause() {
    let mut stage = Stage::new();
    let cause = |stage: &Stage, args: &[&str]| stage.proofrun(&[&["check"], args].concat()).expect(2).stderr;
    assert!(cause(&stage, &[]).contains("no commits"));
    stage.commit(&[("notes.txt", "")]);
    stage.write(&[("notes.txt", "edited")]);
    assert!(cause(&stage, &[]).contains("--test"));
    assert!(cause(&stage, &["--base", "mian"]).contains("`mian` names no commit"));
    assert!(cause(&stage, &["--receipt", "notes.txt/receipt.json"]).contains("cannot write"));
    stage.repo = stage.root.join("home");
    assert!(cause(&stage, &[]).contains("not in a git repository"));
}

#[test]
fn a_first_suite_is_run_with_the_given_command() {
    let stage = Stage::new();
    stage.commit(&[("calc.py", SOURCE)]);
    stage.write(&[TRIMMED]);
    let done = stage.proofrun(&["check", "--test", "python3 -m unittest", "--no-sandbox"]).expect(0);
    assert!(done.stdout.contains("1 test passed"), "{done:?}");
}

#[test]
fn an_interrupt_exits_130() {
    let stage = project();
    stage.write(&[("calc.py", "import time\n\ntime.sleep(600)\n")]);
    let mut check = stage.proofrun_command(&["check"]).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(check.stderr.take().unwrap()).lines();
    progress.find(|line| line.as_ref().unwrap().contains("Running")).unwrap().unwrap();
    kill_process(Pid::from_child(&check), Signal::INT).unwrap();
    assert_eq!(check.wait().unwrap().code(), Some(130));
}

#[test]
fn uncommitted_edits_in_a_submodule_are_named_and_judged() {
    let (library, stage) = (project(), Stage::new());
    stage.git(&["-c", "protocol.file.allow=always", "submodule", "add", library.repo.to_str().unwrap(), "lib"]);
    stage.git(&["config", "submodule.lib.ignore", "all"]);
    let test = TRIMMED.1.replace("from calc", "from lib.calc").replace("(0), 0", "(2), 4");
    stage.commit(&[("test_app.py", &test)]);
    stage.git(&["switch", "-c", "change"]);
    for (source, code) in [(HONEST.1, 0), (BROKEN.1, 1)] {
        stage.write(&[("lib/calc.py", source)]);
        assert!(stage.proofrun(&["check"]).expect(code).stderr.contains("the submodule lib has uncommitted edits"));
    }
    stage.write(&[("lib/calc.py", SOURCE)]);
    assert!(!stage.proofrun(&["check"]).expect(0).stderr.contains("submodule"));
}

#[test]
fn a_command_that_shows_no_test_on_either_side_is_bad_configuration() {
    let stage = project();
    stage.write(&[HONEST]);
    for (test, setting) in [("echo fine", "`report`"), ("python3 -m not_installed", "`prepare`")] {
        let said = stage.proofrun(&["check", "--test", test]).expect(2).stderr;
        assert!(said.contains(&format!("Set {setting}")) && said.contains("init --agent"), "{said}");
    }
}

#[test]
fn committed_bytecode_blocks_only_if_a_fresh_clone_would_use_it() {
    let stage = project();
    for (flags, exit) in [('\0', 0), ('\u{1}', 1)] {
        stage.write(&[
            ("docs/conf.py", ""),
            ("docs/__pycache__/conf.cpython-38.pyc", &format!("head{flags}and the rest")),
        ]);
        stage.git(&["add", "--force", "docs"]);
        stage.git(&["commit", "-m", "Add bytecode"]);
        stage.proofrun(&["check", "--no-proof"]).expect(exit);
    }
}

#[test]
fn no_process_outside_the_sandbox_takes_a_library_from_the_change() {
    let stage = project();
    stage.commit(&[HONEST, ("libgcc_s.so.1", "not a library")]);
    fs::remove_file(stage.repo.join("libgcc_s.so.1")).unwrap();
    // An empty entry stands for the current folder.
    let mut check = stage.proofrun_command(&["check", "--rev", "HEAD", "--base", "main", "--no-proof"]);
    Done::from(check.env("LD_LIBRARY_PATH", "/usr/local/lib:").output().unwrap()).expect(0);
}
