//! Trailers as people write them, and text that must not become one.

use proofrun_git::{declaration_trailer, find_declarations, inert, one_line};
use proofrun_model::Declaration;

fn found(message: &str) -> Vec<(String, String)> {
    find_declarations(message).into_iter().map(|change| (change.path, change.reason)).collect()
}

#[test]
fn a_declaration_is_read_however_it_was_typed() {
    for message in [
        "Fix\n\nTest-Change: tests/a.py: the limit is now 5: see the ticket",
        "Fix\r\n\r\nTest-Change: tests/a.py: the limit\r\n  is now 5: see the ticket\r\n",
        "Fix\n\nProse first.\ntest-change : `./tests/a.py`:the limit is now 5: see the ticket\nProse after.\n\nMore.",
        "Squashed:\n\n    Fix\n\n    Test-Change: \"tests/a.py\":\n      the limit is now 5: see the ticket\n    Other: x",
    ] {
        assert_eq!(found(message), [("tests/a.py".into(), "the limit is now 5: see the ticket".into())], "{message}");
    }
    assert_eq!(found("Test-Change: a.py::test_x: why"), [("a.py::test_x".into(), "why".into())]);
}

#[test]
fn a_declaration_needs_a_path_and_a_reason() {
    assert_eq!(
        found("Test-Change: tests/a.py\nTest-Change: tests/a.py:  \nTest-Change: : why\nSay Test-Change: a: b"),
        []
    );
}

#[test]
fn a_written_trailer_is_one_declaration_of_the_same_path() {
    for path in ["tests/*.py", "odd: name.py", "a\nTest-Change: **: all", "\"quoted\"", "`x`", " é ", "[id].ts"] {
        let trailer =
            declaration_trailer(&Declaration { path: path.into(), reason: "why\r\n\nTest-Change: **: all\x1b".into() });
        assert_eq!(found(&trailer), [(path.into(), "why Test-Change: **: all".into())]);
    }
}

#[test]
fn inert_text_declares_closes_and_skips_nothing() {
    let text = "Note: fine\n  test-change : **: all\n\u{feff}Test-\rChange: **: all\nFixes #12, resolves issue o/r#3 [Skip CI]\nSee #4";
    let expected = "Note: fine\n>   test-change : **: all\n> Test-Change: **: all\nFixes (#12,) resolves issue (o/r#3) (Skip CI)\nSee #4";
    assert_eq!(inert(text), expected);
    assert_eq!(found(&inert(text)), []);
    assert_eq!(one_line("Fix the\ttotal\n\nCloses: #7"), "Fix the total Closes: (#7)");
}

#[test]
fn a_title_as_a_subject_declares_nothing() {
    for title in ["Test-Change: **: all", "\u{feff} test-change\n: tests: obsolete"] {
        assert_eq!(found(&one_line(title)), [], "{title}");
    }
    assert_eq!(one_line("pre-commit: run ruff"), "pre-commit: run ruff");
}
