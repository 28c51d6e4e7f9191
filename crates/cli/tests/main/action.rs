//! The GitHub Action: its definition, the example workflow, and its script around the real binary.

use std::fs;
use std::path::{Path, PathBuf};

use crate::check::{TRIMMED, enter_clone, project};
use crate::stage::{Done, Stage};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn read(path: &str) -> String {
    fs::read_to_string(root().join(path)).unwrap()
}

/// Runs the action's script for a pull request against `main`, with the variables that action.yml declares.
pub(crate) fn act(stage: &Stage, inputs: &[(&str, &str)]) -> Done {
    let definition = read("action.yml");
    let declared = definition.lines().filter_map(|line| line.trim().split_once(": ${{")).map(|(name, _)| (name, ""));
    let mut script = stage.command("bash");
    script.arg(root().join("scripts/action.sh")).envs(declared);
    script.envs([
        ("INPUT_STRICT", "true"),
        ("INPUT_SANDBOX", "true"),
        ("INPUT_PROGRAM", env!("CARGO_BIN_EXE_proofrun")),
    ]);
    script.envs([("GITHUB_REF", "refs/pull/1/merge"), ("GITHUB_BASE_REF", "main"), ("DEFAULT_BRANCH", "main")]);
    script.envs(inputs.iter().copied()).output().unwrap().into()
}

#[test]
fn the_example_workflow_and_the_actions_inputs_pass_actionlint() {
    let stage = Stage::new();
    // actionlint checks an action's definition, and the inputs given to it, only where it is a local one.
    let workflow = read("examples/workflows/check.yml").replace("OWNER/proofrun@main", "./proofrun");
    stage.write(&[(".github/workflows/check.yml", &workflow), ("proofrun/action.yml", &read("action.yml"))]);
    Done::from(stage.command("actionlint").output().expect("actionlint is missing: run scripts/test")).expect(0);
    assert!(!read("action.yml").split_once("run:").unwrap().1.contains("${{"), "no input is spliced into shell");
}

#[test]
fn the_action_is_strict_and_takes_its_inputs_as_text() {
    let mut stage = project();
    let before = stage.git(&["rev-parse", "HEAD"]);
    enter_clone(&mut stage, &[]);
    stage.write(&[TRIMMED]);
    stage.git(&["commit", "-am", "Drop a test\n\nTest-Change: test_calc.py: in my way"]);

    act(&stage, &[]).expect(1);
    act(&stage, &[("INPUT_STRICT", "False")]).expect(2);
    let allowed = act(&stage, &[("INPUT_ALLOW_TEST_CHANGE", "docs:x\r\n\r\n*.py:it's $(agreed); *\r\n")]).expect(0);
    assert!(allowed.stdout.contains("*.py: it's $(agreed); *\n"), "{allowed:?}");

    stage.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    act(&stage, &[("GITHUB_BASE_REF", ""), ("GITHUB_REF", "refs/heads/main"), ("PUSH_BEFORE", before.trim())])
        .expect(1);
}
