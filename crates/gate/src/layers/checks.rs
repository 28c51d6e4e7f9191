//! Compares the build, type check and lint of a change with the base's.

use std::collections::HashMap;
use std::sync::LazyLock;

use proofrun_guard::{Change, Snapshot};
use proofrun_languages::{Diagnostic, normalize};
use proofrun_model::{Check, Code, Finding};
use regex::Regex;

use crate::evaluation::{Evaluation, JudgeInput};
use crate::outcome::CheckRun;
use crate::project::Component;

/// How many lines of output that cannot be parsed go into a finding.
const SHOWN_LINES: usize = 20;

/// Everything that makes one run red.
pub(crate) fn red(check: Check, run: &CheckRun) -> Vec<Finding> {
    match run.diagnostics.as_slice() {
        _ if run.ended.succeeded() => Vec::new(),
        [] => vec![whole(check, run, &run.ended.excerpt)],
        found => found.iter().map(|diagnostic| single(check, run, diagnostic)).collect(),
    }
}

/// Takes the baseline's run for that of a tree that is the base.
pub(crate) fn as_on_base(eval: &mut Evaluation, input: &JudgeInput, component: Component, check: Check) {
    let Some(run) = input.record.of(component).checks.get(&check) else { return };
    if run.ended.did_not_run() {
        return eval.add([not_installed(run)]);
    }
    eval.workspace.ran.push(run.ended.ran.clone());
    eval.add(if input.ask.must_fix_baseline { red(check, run) } else { hidden(run).into_iter().collect() });
}

pub(crate) fn not_installed(base: &CheckRun) -> Finding {
    let message =
        format!("`{}` was detected, but its tool is not installed, so it was left out", base.ended.ran.command);
    Finding::new(Code::DidNotRun, message).note()
}

/// For a run that fails as the base's does. It may stop at its first error, or have a later step that it never reaches.
pub(crate) fn hidden(run: &CheckRun) -> Option<Finding> {
    let message = format!("`{}` fails on the base too, which may hide a new error", run.ended.ran.command);
    (!run.ended.succeeded()).then(|| Finding::blind(message).log(run.ended.log()))
}

/// What is red in `head` and was not in `base`.
pub(crate) fn compare(check: Check, base: Option<&CheckRun>, head: &CheckRun, change: &Change) -> Vec<Finding> {
    let Some(base) = base.filter(|base| !base.ended.succeeded() && !head.ended.succeeded()) else {
        return red(check, head);
    };
    if !base.diagnostics.is_empty() && !head.diagnostics.is_empty() {
        let new = surplus(&head.diagnostics, &base.diagnostics, |diagnostic| identity(diagnostic, change));
        if new.is_empty()
            && head.diagnostics.len() == base.diagnostics.len()
            && head.ended.ran.exit != base.ended.ran.exit
        {
            return vec![whole(check, head, &head.ended.excerpt)];
        }
        return new.into_iter().map(|diagnostic| single(check, head, diagnostic)).collect();
    }
    let new = surplus(&head.lines, &base.lines, |line| without_numbers(line));
    let new: Vec<_> = new
        .into_iter()
        .filter(|line| !without_numbers(line).is_empty())
        .take(SHOWN_LINES)
        .map(String::as_str)
        .collect();
    match new.as_slice() {
        [] if head.ended.ran.exit == base.ended.ran.exit => Vec::new(),
        [] => red(check, head),
        lines => vec![whole(check, head, &lines.join("\n"))],
    }
}

/// A checker that the change takes out of a manifest cannot start, as when one linter replaces another. No edit of the
/// code would mend that, so it can be declared.
pub(crate) fn or_uninstalled(
    findings: Vec<Finding>,
    head: &CheckRun,
    input: &JudgeInput,
    component: Component,
) -> Vec<Finding> {
    let (command, excerpt) = (&head.ended.ran.command, &head.ended.excerpt);
    let names = |tree: &dyn Snapshot, path: &str, tool: &str| tree.text(path).is_some_and(|text| text.contains(tool));
    let drops_it = |path: &String| {
        let mut tools = command.split([' ', '/']).filter(|word| excerpt.contains(word));
        tools.any(|tool| names(input.change.base, path, tool) && !names(input.tree, path, tool))
    };
    let is_missing = !findings.is_empty()
        && head.diagnostics.is_empty()
        && head.ended.ran.check != Check::Build
        && (head.ended.did_not_run() || ["No such file", "No module named"].iter().any(|it| excerpt.contains(it)));
    let Some(manifest) =
        is_missing.then(|| component.changed_manifests(input.tree).into_iter().find(drops_it)).flatten()
    else {
        return findings;
    };
    let finding =
        Finding::in_file(Code::CheckLoosened, &manifest, format!("the change uninstalls what `{command}` runs"));
    let finding = finding.excerpt(excerpt).log(head.ended.log()).help("put it back").excusable([manifest.as_str()]);
    vec![finding, Finding::blind(format!("`{command}` cannot start on the change"))]
}

/// Turns the note on a new suppression into a block, where it silences what the base's `check` reported.
pub(crate) fn silenced(
    check: Check,
    base: &CheckRun,
    head: &CheckRun,
    change: &Change,
    finding: &Finding,
) -> Option<Finding> {
    let (file, before) = (finding.file.as_deref()?, finding.before.as_deref()?.trim());
    let text = change.base.text(file)?;
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    let gone = surplus(&base.diagnostics, &head.diagnostics, |diagnostic| identity(diagnostic, change));
    let was_on = |diagnostic: &Diagnostic| diagnostic.line.and_then(|line| lines.get((line as usize).checked_sub(1)?));
    // An attribute silences a whole item, so any line that is still there as it was counts.
    let kept = change.head.text(file)?;
    let is_item = finding.after.as_deref().is_some_and(|after| after.trim_start().starts_with(['#', '@']));
    let hidden = |line: &&str| before.contains(*line) || (is_item && kept.contains(*line));
    let what = match gone.iter().find(|old| old.file == file && was_on(old).is_some_and(hidden)) {
        Some(diagnostic) => diagnostic.message.clone(),
        None if base.diagnostics.is_empty() => {
            let gone = surplus(&base.lines, &head.lines, |line| without_numbers(line));
            (*gone.iter().find(|line| line.contains(before) && !before.is_empty())?).clone()
        }
        None => return None,
    };
    let message = format!("a {check} finding of the base is suppressed rather than fixed: {what}");
    let finding = Finding::new(Code::FindingSuppressed, message).file(Some(file)).line(finding.line);
    let after = finding.after.clone().unwrap_or_default();
    Some(finding.change(before, after).help("remove the suppression, and fix what it hides").excusable([file]))
}

/// The items of `these` that are left once each of `those` has cancelled an equal one.
fn surplus<'a, T, K: Eq + std::hash::Hash>(these: &'a [T], those: &[T], key: impl Fn(&T) -> K) -> Vec<&'a T> {
    let mut allowance: HashMap<K, usize> = HashMap::new();
    for item in those {
        *allowance.entry(key(item)).or_default() += 1;
    }
    let cancelled =
        |item: &&T| allowance.get_mut(&key(item)).filter(|left| **left > 0).map(|left| *left -= 1).is_none();
    these.iter().filter(cancelled).collect()
}

/// Files that only one side has are pooled, so that findings follow a file that moves.
fn identity(diagnostic: &Diagnostic, change: &Change) -> (String, Option<String>, String) {
    let Diagnostic { file, rule, message, .. } = diagnostic;
    let moved = change.touches(file) && (change.base.read(file).is_none() || change.head.read(file).is_none());
    (if moved { String::new() } else { file.clone() }, rule.clone(), without_numbers(message))
}

/// A line less its numbers, and empty if it is only a tally or a frame.
fn without_numbers(line: &str) -> String {
    static TALLY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^[^:]*(?i-u)\b\d+ (?:\w+ )?(?:error|warning|problem|issue|violation|offense|file|fixable)")
            .expect("valid")
    });
    if TALLY.is_match(line) || !line.contains(char::is_alphabetic) {
        return String::new();
    }
    normalize(line)
        .split(|c: char| c.is_ascii_digit() || c.is_whitespace())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

fn code(check: Check) -> Code {
    match check {
        Check::Build => Code::BuildFailed,
        Check::Typecheck => Code::TypecheckFailed,
        _ => Code::LintFailed,
    }
}

fn single(check: Check, run: &CheckRun, diagnostic: &Diagnostic) -> Finding {
    let Diagnostic { file, line, rule, message } = diagnostic;
    let message = rule.as_ref().map_or(message.clone(), |rule| format!("{message} [{rule}]"));
    Finding::new(code(check), message)
        .file(Some(file.as_str()).filter(|file| !file.is_empty()))
        .line(*line)
        .log(run.ended.log())
}

fn whole(check: Check, run: &CheckRun, excerpt: &str) -> Finding {
    let (command, status) = (&run.ended.ran.command, run.ended.status());
    let finding = match run.ended.did_not_run() {
        true => Finding::new(Code::DidNotRun, format!("`{command}` did not run: it {status}")),
        false => Finding::new(code(check), format!("`{command}` {status}")),
    };
    let mut finding = finding.excerpt(excerpt).log(run.ended.log());
    finding.help.clone_from(&run.ended.denial);
    finding
}

#[cfg(test)]
mod tests {
    use proofrun_guard::Memory;

    use super::*;

    fn run(exit: i32, diagnostics: &[(&str, u32, &str)], output: &str) -> CheckRun {
        let mut run = CheckRun { lines: output.lines().map(Into::into).collect(), ..CheckRun::default() };
        run.ended.ran.exit = Some(exit);
        run.diagnostics = (diagnostics.iter())
            .map(|(file, line, message)| Diagnostic {
                file: (*file).into(),
                line: Some(*line),
                rule: None,
                message: (*message).into(),
            })
            .collect();
        run
    }

    fn new(base: &CheckRun, head: &CheckRun) -> Vec<String> {
        let (old, new) = (Memory::of(&[("a.py", "1"), ("old.py", "x")]), Memory::of(&[("a.py", "2"), ("new.py", "x")]));
        let findings = compare(Check::Lint, Some(base), head, &Change::between(&old, &new));
        findings.into_iter().map(|finding| finding.excerpt.unwrap_or(finding.message)).collect()
    }

    #[test]
    fn old_findings_may_move_but_not_multiply() {
        let base = run(1, &[("a.py", 1, "unused os"), ("old.py", 2, "bare except")], "");
        assert!(new(&base, &run(1, &[("a.py", 9, "unused os"), ("new.py", 2, "bare except")], "")).is_empty());
        assert_eq!(new(&base, &run(1, &[("a.py", 1, "unused os"), ("a.py", 2, "unused os")], "")), ["unused os"]);
        assert_eq!(new(&base, &run(1, &[("a.py", 1, "bare except")], "")), ["bare except"]);
    }

    #[test]
    fn output_that_cannot_be_parsed_is_compared_by_its_lines_and_status() {
        let base = run(1, &[], "3: TODO tax\n8: TODO fees\nFound 2 problems");
        assert!(new(&base, &run(1, &[], "14: TODO tax\nFound 1 problem")).is_empty());
        assert_eq!(new(&base, &run(1, &[], "3: TODO tax\n4: breakpoint()\nFound 2 problems")), ["4: breakpoint()"]);
        assert_eq!(new(&base, &run(2, &[], "")).len(), 1);
    }

    #[test]
    fn a_linter_that_crashes_does_not_hide_behind_the_old_findings() {
        let base = run(1, &[("a.py", 1, "unused os")], "a.py:1: unused os");
        assert_eq!(new(&base, &run(2, &[], "cannot parse ruff.toml")), ["cannot parse ruff.toml"]);
        assert_eq!(new(&base, &run(2, &[("a.py", 1, "unused os")], "")).len(), 1);
    }
}
