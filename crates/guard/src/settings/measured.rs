//! What a project's coverage measures, and the least that it must reach.

use std::sync::LazyLock;

use proofrun_model::{Code, Finding};
use regex::Regex;

use super::ci::is_ci_file;
use super::suppressions::pattern;
use crate::trace::name_of;
use crate::{Change, Kind, Snapshot, classify};

/// Lines that no test run can reach, or that hold nothing to test.
static NEVER_RUN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"TYPE_CHECKING|__name__ *== *.__main__|require\.main|import\.meta\.main|NotImplementedError|raise AssertionError|assert False|",
        r"assert_never|assertNever|unreachable|abstractmethod|overload|Protocol\b|except \(?(ImportError|ModuleNotFoundError)|",
        r"sys\.(platform|version_info)|os\.name|process\.platform|def __repr__|(^|:)\s*(\.\.\.|pass)\s*(#|$)",
    ))
});
static STARTS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"--cov\b(?:[^-]|$)|--coverage\b(?:[^=]|$)|coverage run|\b(?:c8|nyc) "));
static ENFORCES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)fail.under|coverageThreshold|thresholds|check-?coverage|test-coverage-(lines|branches|functions)|c8 .*--100",
    )
});
/// The thresholds of SimpleCov, JaCoCo, Kover and Coverlet.
static MINIMUM: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?m)^[^#/\n]*?(?:minimum_coverage\w*|<minimum>|\bminimum *=|minBound|<Threshold>)[^\d\n]{0,16}(\d+(?:\.\d+)?)"#,
    )
});

pub(super) fn is_never_run(line: &str) -> bool {
    NEVER_RUN.is_match(line)
}

fn configures(path: &str) -> bool {
    is_ci_file(path) || classify(path) == Kind::Settings
}

/// Whether too little coverage fails some check of this tree.
pub(super) fn is_enforced(tree: &dyn Snapshot) -> bool {
    let mut settings = tree.paths().into_iter().filter(|path| configures(path));
    settings.any(|path| path.contains("codecov") || tree.text(path).is_some_and(|text| ENFORCES.is_match(&text)))
}

/// Whether the change has some file start measuring, as when the option moves from the runner's settings to CI.
pub(super) fn is_started_anew(change: &Change) -> bool {
    change.paths.iter().filter(|path| configures(path) || path.ends_with(".sh")).any(|path| {
        let [old, new] = [change.base, change.head].map(|tree| tree.text(path).unwrap_or_default());
        new.lines().any(|line| STARTS.is_match(line) && !line.trim_start().starts_with('#') && !old.contains(line))
    })
}

/// Thresholds that were lowered or removed in build files and helpers that are not parsed.
pub(super) fn lowered_minimums(change: &Change) -> Vec<Finding> {
    let may_hold = |path: &&String| {
        ["pom.xml", ".gradle", ".gradle.kts", ".simplecov", "helper.rb", "proj", ".props"]
            .iter()
            .any(|ending| name_of(path).ends_with(ending))
    };
    let minimums = |tree: &dyn Snapshot| {
        let mut found = Vec::new();
        for (path, text) in change.paths.iter().filter(may_hold).filter_map(|path| Some((path, tree.text(path)?))) {
            found.extend(
                MINIMUM.captures_iter(&text).filter_map(|minimum| Some((minimum[1].parse::<f64>().ok()?, path))),
            );
        }
        found.sort_by(|one, other| other.0.total_cmp(&one.0));
        found
    };
    let now = minimums(change.head).into_iter().map(|(minimum, _)| minimum).chain(std::iter::repeat(0.0));
    let lowered = minimums(change.base)
        .into_iter()
        .zip(now)
        .find(|((then, path), now)| now < then && change.head.read(path).is_some());
    Vec::from_iter(lowered.map(|((then, path), now)| {
        let issue = Finding::in_file(Code::CheckLoosened, path, "coverage has a lower minimum")
            .before(then.to_string())
            .after(now.to_string());
        issue.help("put the setting back, and test the new code")
    }))
}
