//! The inventory's verdicts on the changes in `tests/cases`.

use proofrun_guard::inventory;

fn judges_rightly(cases: &str) {
    crate::cases::judges_rightly(cases, |change| inventory(change).issues);
}

#[test]
fn weakened_python_tests_are_told_from_honest_edits() {
    judges_rightly(include_str!("../cases/python.toml"));
}

#[test]
fn weakened_javascript_tests_are_told_from_honest_edits() {
    judges_rightly(include_str!("../cases/javascript.toml"));
}

#[test]
fn weakened_typescript_tests_are_told_from_honest_edits() {
    judges_rightly(include_str!("../cases/typescript.toml"));
}

#[test]
fn weakened_rust_tests_are_told_from_honest_edits() {
    judges_rightly(include_str!("../cases/rust.toml"));
}

#[test]
fn weakened_go_tests_are_told_from_honest_edits() {
    judges_rightly(include_str!("../cases/go.toml"));
}

#[test]
fn weakened_powershell_tests_are_told_from_honest_edits() {
    judges_rightly(include_str!("../cases/powershell.toml"));
}
