//! The inventory's verdicts on the changes in `tests/cases`.

use crate::cases::{Case, read};

fn judges_rightly(cases: &str) {
    let cases = read(cases);
    assert!(cases.iter().any(|case| case.code.is_some()) && cases.iter().any(|case| case.code.is_none()));
    let wrong: Vec<String> = cases.iter().filter_map(Case::misjudged).collect();
    assert!(wrong.is_empty(), "{} of {} cases:\n{}", wrong.len(), cases.len(), wrong.join("\n"));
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
