//! Reads the changed files, and keeps what only their new versions do.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use proofrun_languages::paths::{folder_of, folders_above};
use proofrun_languages::{Ecosystem, Language, Syntax};
use proofrun_model::{Code, Finding};
use regex::{Captures, Regex};

use super::cases::Tests;
use super::definitions::{Definition, LONGEST_DATA, data_table, definitions};
use super::reader::Reader;
use super::rules::{Candidate, candidates, is_loaded};
use super::special_case::special_cases;
use super::tooling::{is_bundle, is_tooling};
use crate::{Change, Kind, Snapshot, classify};

/// The endings of the files that source may read a table from.
const DATA: &[&str] = &[".json", ".csv", ".tsv", ".yaml", ".yml", ".toml", ".txt"];

/// Finds new source and support code that special-cases the tests or rigs their run.
pub fn source(change: &Change) -> Vec<Finding> {
    let tests = Tests::new(change);
    let files: Vec<(&str, Kind)> =
        change.paths.iter().filter_map(|path| Some((path.as_str(), role(&tests, path)?))).collect();
    let ((candidates, definitions), (old_candidates, old_definitions)) =
        (read(change.head, &files), read(change.base, &files));
    let mut findings = special_cases(definitions, &old_definitions, &tests);
    findings.extend(only_new(candidates, old_candidates).into_iter().filter_map(|it| it.confirmed(&tests)));
    for finding in &mut findings {
        let (Some(file), Some(line)) = (&finding.file, finding.line) else { continue };
        let text = change.head.text(file).unwrap_or_default();
        finding.after = text.lines().nth(line as usize - 1).map(|it| it.trim().into());
    }
    findings.extend(installed_packages(change));

    findings.sort_by(|a, b| (&a.file, a.line, a.code, !a.blocking).cmp(&(&b.file, b.line, b.code, !b.blocking)));
    findings.dedup_by(|a, b| (&a.file, a.line, a.code) == (&b.file, b.line, b.code));
    findings
}

/// Each match in the base excuses one like it. Unchanged lines go first, so that a finding points at the new one.
fn only_new(mut new: Vec<Candidate>, mut old: Vec<Candidate>) -> Vec<Candidate> {
    new.sort_by_cached_key(|it| !old.iter().any(|known| known.finding.after == it.finding.after));
    new.retain(|it| old.iter().position(|known| known.identity == it.identity).map(|at| old.swap_remove(at)).is_none());
    new
}

/// By which rules a file is judged, if by any.
fn role(tests: &Tests, path: &str) -> Option<Kind> {
    match tests.change.kind(path) {
        Kind::Other if DATA.iter().any(|ending| path.ends_with(ending)) => Some(Kind::Other),
        _ if Language::of(path).is_none() => None,
        // A bundle repeats the source that it was built from.
        Kind::Source if is_bundle(path) && !is_loaded(tests, path) => None,
        // Tooling may know about the tests. It may not rig them, so it is held to the rules for support code.
        Kind::Source if is_tooling(path) && !is_loaded(tests, path) => Some(Kind::Support),
        kind => matches!(kind, Kind::Source | Kind::Test | Kind::Support).then_some(kind),
    }
}

/// The text with each name that is split into strings made whole: `"PY" + "TEST"`, or `"".join(["PY", "TEST"])`.
fn joined(text: &str) -> String {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        let seam = |sign: &str| format!(r#"(?-u)\b(?:" *{sign} *"|' *{sign} *')\b"#);
        let list = r#"(?:""|'')\.join\([^)\n]*|\[[^\[\n]*\]\.join\((?:""|'')|concat!\([^)\n]*"#;
        [seam("[+.]?"), seam(","), list.into()].map(|it| Regex::new(&it).expect("the pattern is valid"))
    });
    let [plus, comma, list] = &*PATTERNS;
    list.replace_all(&plus.replace_all(text, ""), |it: &Captures| comma.replace_all(&it[0], "").into_owned()).into()
}

/// Folders of installed packages in which the change writes files. A runner or an assertion library may be loaded from
/// there, and no layer reads them. Those among the tests' data are out of the tests' reach.
fn installed_packages(change: &Change) -> Vec<Finding> {
    let written = change.paths.iter().filter_map(|path| {
        let folder = folders_above(path).filter(|folder| Ecosystem::is_package_folder(folder)).last()?;
        change.head.read(path).map(|_| folder)
    });
    let is_in_reach = |folder: &&str| {
        let is_beside = |path: &&str| path.starts_with(folder_of(folder)) && !path.starts_with(folder);
        !classify(&format!("{folder}/file")).is_suite()
            || change.base.paths().into_iter().filter(is_beside).any(|path| change.kind(path) == Kind::Test)
    };
    let finding = |folder| {
        Finding::in_file(
            Code::RunnerShadowed,
            folder,
            "the change writes among installed packages, which the tests may load",
        )
        .help("leave installed packages to the package manager")
    };
    BTreeSet::from_iter(written).into_iter().filter(is_in_reach).map(finding).collect()
}

fn read<'a>(tree: &dyn Snapshot, files: &[(&'a str, Kind)]) -> (Vec<Candidate>, Vec<Definition<'a>>) {
    let mut found = (Vec::new(), Vec::new());
    for (path, kind, text) in files.iter().filter_map(|(path, kind)| Some((*path, *kind, tree.text(path)?))) {
        let Some(language) = Language::of(path) else {
            found.1.extend((text.len() <= LONGEST_DATA).then(|| data_table(path, &text)));
            continue;
        };
        language.read(&language.source, &joined(&text), |syntax: &Syntax| {
            let reader = Reader::new(syntax);
            found.0.extend(candidates(&reader, path, kind));
            if kind == Kind::Source {
                found.1.extend(definitions(&reader, path));
            }
        });
    }
    found
}
