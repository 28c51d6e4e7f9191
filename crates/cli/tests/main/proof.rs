//! The proof layer's settings, and each place where `check` shows its result.

use std::fs;

use serde_json::Value;

use crate::action::act;
use crate::check::{SOURCE, project};
use crate::hook::{CLAUDE, fire};
use crate::stage::Stage;

const TEST: &str = "import unittest\n\nfrom calc import sign\n\n\nclass Sign(unittest.TestCase):\n    \
                    def test_sign(self):\n        self.assertNotEqual(sign(5), 77)\n";

/// Adds a function whose line 7 is not run, and whose result is hardly checked.
fn add_weakly_tested_code(stage: &Stage) {
    let source = format!("{SOURCE}\n\ndef sign(x):\n    if x < 0:\n        return -1\n    return 1\n");
    stage.commit(&[("calc.py", &source), ("test_sign.py", TEST)]);
}

#[test]
fn the_proof_reaches_the_terminal_annotations_sarif_and_the_receipt() {
    let mut stage = project();
    add_weakly_tested_code(&stage);
    stage.env.insert("GITHUB_ACTIONS".into(), "true".into());
    let done = stage.proofrun(&["check", "--sarif", "../log.sarif", "--receipt", "../receipt.json"]).expect(0);
    assert_eq!(done.stderr.lines().filter(|line| line.ends_with(" proof") || line.contains(" proof of ")).count(), 1);
    let counts = done.stdout.lines().find_map(|line| line.strip_prefix("proof: ")).unwrap();
    for said in [
        "\n  note[line-not-run] calc.py:7: ",
        "\n  note[mutant-survived] calc.py:",
        "new test, red on the base: test_sign.py: ",
        &format!("::notice title=proofrun proof::{counts}\n"),
        "::notice title=proofrun line-not-run,file=calc.py,line=7::",
    ] {
        assert!(done.stdout.contains(said), "no {said:?} in {}", done.stdout);
    }

    let proof = stage.proofrun(&["check", "--json"]).expect(0).json()["proof"].take();
    let sarif: Value = serde_json::from_slice(&fs::read(stage.root.join("log.sarif")).unwrap()).unwrap();
    assert!(proof["mutants"].as_u64() > proof["mutants_caught"].as_u64());
    assert_eq!(sarif["runs"][0]["properties"]["proof"], proof);

    let verified = stage.proofrun(&["verify", "../receipt.json"]).expect(0).stdout;
    assert_eq!(verified.matches("    proof  ").count(), 1, "no mutant is listed as a command: {verified}");
    assert!(verified.contains(counts) && verified.contains("not proved  calc.py:7: "), "{verified}");
}

#[test]
fn only_the_base_can_require_proof_and_flags_win() {
    let stage = project();
    add_weakly_tested_code(&stage);
    stage.commit(&[("proofrun.toml", "require_proof = true\n")]);
    stage.proofrun(&["check"]).expect(0);
    stage.proofrun(&["check", "--require-proof", "--no-proof"]).expect(2);
    let required = act(&stage, &[("INPUT_BASE", "main"), ("INPUT_PROOF", "require")]).expect(1);
    assert!(required.stdout.contains("error[line-not-run] calc.py:7: "), "{required:?}");
    act(&stage, &[("INPUT_BASE", "main"), ("INPUT_PROOF", "true")]).expect(2);

    let stage = project();
    stage.commit(&[("proofrun.toml", "require_proof = true\n\n[limits]\nproof = \"5m\"\n")]);
    add_weakly_tested_code(&stage);
    stage.proofrun(&["check", "--base", "HEAD~"]).expect(1);
    assert!(stage.proofrun(&["check", "--base", "HEAD~", "--no-proof", "--json"]).expect(0).json()["proof"].is_null());
}

#[test]
fn the_stop_hook_tells_the_user_on_a_pass_and_the_agent_where_proof_is_required() {
    let stage = project();
    add_weakly_tested_code(&stage);
    stage.proofrun(&["hook", "install", "claude"]).expect(0);
    let passed = fire(&stage, CLAUDE, "Stop", "one");
    assert!(passed["decision"].is_null() && passed["systemMessage"].as_str().unwrap().contains("] calc.py:7: "));
    stage.proofrun(&["hook", "install", "claude", "--require-proof"]).expect(0);
    let blocked = fire(&stage, CLAUDE, "Stop", "two");
    assert!(blocked["reason"].as_str().unwrap().contains("error[line-not-run] calc.py:7: "), "{blocked}");
}
