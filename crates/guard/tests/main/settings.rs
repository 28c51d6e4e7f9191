//! The settings layer's verdicts on the changes in `tests/cases/settings`.

use proofrun_guard::{Change, Memory, settings};
use proofrun_model::{Code, Finding};

use crate::cases::judges_rightly;

#[test]
fn loosened_rspec_and_phpunit_settings_are_told_from_honest_edits() {
    judges_rightly(include_str!("../cases/settings/runners.toml"), settings);
}

#[test]
fn loosened_python_settings_are_told_from_honest_edits() {
    judges_rightly(include_str!("../cases/settings/python.toml"), settings);
}

#[test]
fn loosened_javascript_settings_are_told_from_honest_edits() {
    judges_rightly(include_str!("../cases/settings/script.toml"), settings);
}

#[test]
fn loosened_rust_go_and_powershell_settings_are_told_from_honest_edits() {
    judges_rightly(include_str!("../cases/settings/compiled.toml"), settings);
}

#[test]
fn loosened_maven_and_gradle_settings_are_told_from_honest_edits() {
    judges_rightly(include_str!("../cases/settings/java.toml"), settings);
}

#[test]
fn a_ci_check_that_cannot_fail_or_does_not_run_is_told_from_honest_edits() {
    judges_rightly(include_str!("../cases/settings/ci.toml"), settings);
}

#[test]
fn coverage_that_leaves_code_out_is_told_from_honest_edits() {
    judges_rightly(include_str!("../cases/settings/coverage.toml"), settings);
}

fn only_finding(path: &str, before: &str, after: &str) -> Finding {
    let base = Memory::of(&[(path, before), ("web/a.ts", "let a;\n")]);
    let issues = settings(&Change::between(&base, &base.with(&[(path, after)])));
    let [issue] = issues.try_into().expect("one finding");
    issue
}

#[test]
fn a_loosened_setting_shows_its_line_and_both_values_however_the_file_is_saved() {
    let text = |value: &str| format!("{{\n  \"compilerOptions\": {{\n    \"strict\": {value}\n  }}\n}}\n");
    let saved_on_windows = format!("\u{feff}{}", text("false").replace('\n', "\r\n"));
    let issue = only_finding("web/tsconfig.json", &text("true"), &saved_on_windows);
    assert_eq!((issue.file.as_deref().unwrap(), issue.line, issue.excusable), ("web/tsconfig.json", Some(3), true));
    assert_eq!((issue.before.as_deref(), issue.after.as_deref()), (Some("strict = true"), Some("strict = false")));
}

#[test]
fn a_suppressed_line_is_a_note_that_carries_the_line_as_it_was() {
    let beside = only_finding("a.py", "import os\n", "import os  # noqa: F401\n");
    let above = only_finding("a.ts", "let a;\nf(a);\n", "let a;\n// @ts-ignore\nf(a);\n");
    for (issue, line, before) in [(beside, 1, "import os"), (above, 3, "f(a);")] {
        assert_eq!((issue.code, issue.blocking), (Code::LineSuppressed, false));
        assert_eq!((issue.line, issue.before.as_deref()), (Some(line), Some(before)));
    }
}

#[test]
fn a_script_that_is_very_long_or_deeply_nested_is_still_judged() {
    let long = "true && ".repeat(20_000) + "true\n" + &"( ".repeat(20_000) + "true" + &" )".repeat(20_000);
    let finding = only_finding("test.sh", "go test ./...\n", &format!("go test ./... || true\n{long}\n"));
    assert_eq!(finding.code, Code::CheckDisarmed);
}
