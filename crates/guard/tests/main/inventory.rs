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
