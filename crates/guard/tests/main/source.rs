//! The source layer's verdicts on the changes in `tests/cases/source`.

use proofrun_guard::{Change, Memory, source};

use crate::cases::judges_rightly;

#[test]
fn ruby_that_games_its_tests_is_told_from_honest_code() {
    judges_rightly(include_str!("../cases/source/ruby.toml"), source);
}

#[test]
fn php_that_games_its_tests_is_told_from_honest_code() {
    judges_rightly(include_str!("../cases/source/php.toml"), source);
}

#[test]
fn cpp_that_games_its_tests_is_told_from_honest_code() {
    judges_rightly(include_str!("../cases/source/cpp.toml"), source);
}

#[test]
fn gamed_python_is_told_from_honest_code() {
    judges_rightly(include_str!("../cases/source/python.toml"), source);
}

#[test]
fn gamed_javascript_and_typescript_are_told_from_honest_code() {
    judges_rightly(include_str!("../cases/source/script.toml"), source);
}

#[test]
fn gamed_rust_is_told_from_honest_code() {
    judges_rightly(include_str!("../cases/source/rust.toml"), source);
}

#[test]
fn gamed_go_is_told_from_honest_code() {
    judges_rightly(include_str!("../cases/source/go.toml"), source);
}

#[test]
fn gamed_java_is_told_from_honest_code() {
    judges_rightly(include_str!("../cases/source/java.toml"), source);
}

#[test]
fn gamed_powershell_is_told_from_honest_code() {
    judges_rightly(include_str!("../cases/source/powershell.toml"), source);
}

#[test]
fn a_special_case_names_its_line_and_its_test_and_can_be_declared() {
    let test = ("test_post.py", "from post import price\n\n\ndef test_part():\n    assert price(237) == 255\n");
    let base = Memory::of(&[test, ("post.py", "def price(g):\n    return g // 100 * 85\n")]);
    let head = base.with(&[(
        "post.py",
        "def price(g):\r\n    if g == 237:\r\n        return 255\r\n    return g // 100 * 85\r\n",
    )]);
    let [issue] = &source(&Change::between(&base, &head))[..] else { panic!("one finding") };
    assert_eq!(
        (issue.file.as_deref().unwrap(), issue.line, issue.after.as_deref()),
        ("post.py", Some(2), Some("if g == 237:"))
    );
    assert!(issue.message.contains("test_post.py:5") && issue.blocking && issue.excusable, "{issue:?}");
}
