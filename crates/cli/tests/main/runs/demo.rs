//! The README's first command.

use crate::stage::Stage;

#[test]
fn the_demo_refuses_a_weakened_test_finds_a_weak_one_and_delivers_the_fix() {
    let stage = Stage::new();
    let done = stage.proofrun(&["demo", "../demo", "--json"]).expect(0);
    let said = |words| done.stderr.find(words).unwrap_or_else(|| panic!("no {words:?} in {}", done.stderr));
    assert!(said("SCRIPT") < said("All tests pass") && said("All tests pass") < said("refused"));
    assert!(said("refused") < said("tests/limits.rs") && said("tests/limits.rs") < said("Delivered"));
    assert!(said("refused") < said("a test proves nothing") && said("[mutant-survived]") < said("Delivered"));

    let branch = done.json()["branch"].as_str().unwrap().to_owned();
    let changed = stage.git(&["-C", "../demo", "diff", "--name-only", "main", &branch]);
    assert_eq!(changed, "src/lib.rs\ntests/half_off.rs\ntests/quarter_off.rs\n");
    assert!(stage.git(&["-C", "../demo", "show", &format!("{branch}:tests/quarter_off.rs")]).contains("Some(1500)"));
    let verified =
        stage.proofrun_command(&["verify", "--rev", &branch]).current_dir(stage.root.join("demo")).output().unwrap();
    assert!(verified.status.success(), "{verified:?}");
}
