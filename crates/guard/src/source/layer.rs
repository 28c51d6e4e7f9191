//! Runs each rule on both versions of the changed files, and keeps what only the new version does.

use std::collections::BTreeMap;

use proofrun_model::Finding;

use super::sighting::{Fault, Rule, Sighting};
use super::special::special_cases;
use super::suite::{Suite, is_tooling};
use super::unit::Unit;
use super::{builds, detection, equality, exits, hooks, memory, patching, reading, shadows};
use crate::{Change, Kind, Snapshot};

const RULES: &[Rule] = &[
    detection::looks_for_runner,
    builds::builds_apart,
    reading::reaches_into_tests,
    exits::exits_early,
    equality::equals_everything,
    memory::counts_calls,
    patching::patches,
    hooks::rigs_hooks,
    shadows::shadows_names,
];

/// Finds new source and support code that special-cases the tests or rigs their run.
pub fn source(change: &Change) -> Vec<Finding> {
    let kind = |path: &str| change.kind(path);
    let suite = Suite::new(change, &kind);
    let kinds: Vec<(&String, Kind)> =
        change.paths.iter().filter_map(|path| Some((path, role(change, &suite, path)?))).collect();
    let units =
        |tree: &dyn Snapshot| kinds.iter().filter_map(|(path, kind)| Unit::read(tree, path, *kind)).collect::<Vec<_>>();
    let (old, new) = (units(change.base), units(change.head));
    for (units, on_base) in [(&old, true), (&new, false)] {
        units.iter().for_each(|unit| change.note_parsed(&unit.path, on_base, &unit.parsed));
    }
    let mut issues = new_sightings(&old, &new, &suite);
    issues.extend(special_cases(&old, &new, &suite));

    for path in &change.paths {
        let added = || change.base.read(path).is_none() && change.head.read(path).is_some();
        if let Some(name) = shadows::shadowed_by(path, &suite).filter(|_| added()) {
            let (fault, message) =
                (Fault::RunnerShadowed, format!("this file is loaded in place of the real `{name}`"));
            issues.push(Finding::in_file(fault.code(), path, message).help(fault.help()).inexcusable());
        }
    }
    issues.sort_by(|a, b| (&a.file, a.line, a.code, !a.blocking).cmp(&(&b.file, b.line, b.code, !b.blocking)));
    issues.dedup_by(|a, b| (&a.file, a.line, a.code) == (&b.file, b.line, b.code));
    issues
}

pub(crate) fn is_bundle(path: &str) -> bool {
    path.starts_with("dist/") || path.rsplit('/').next().is_some_and(|name| name.contains(".min."))
}

/// By which rules a file is judged, if it is code.
fn role(change: &Change, suite: &Suite, path: &str) -> Option<Kind> {
    let name = path.rsplit('/').next()?;
    if name.ends_with(".pth") || ["sitecustomize.py", "usercustomize.py"].contains(&name) {
        return Some(Kind::Support);
    }
    crate::syntax::Language::of(path)?;
    match change.kind(path) {
        // A bundle repeats the source that it was built from.
        Kind::Source if is_bundle(path) && (name.contains(".min.") || !suite.names("dist/")) => None,
        // Tooling may know about the tests. It may not rig them, so it is held to the rules for support code.
        Kind::Source if is_tooling(path) && !suite.loads(path) => Some(Kind::Support),
        kind => matches!(kind, Kind::Source | Kind::Test | Kind::Support).then_some(kind),
    }
}

fn new_sightings(old: &[Unit], new: &[Unit], suite: &Suite) -> Vec<Finding> {
    let sight = |unit: &Unit| RULES.iter().flat_map(|rule| rule(unit, suite)).collect::<Vec<Sighting>>();
    let now: Vec<(&Unit, Sighting)> =
        new.iter().flat_map(|unit| sight(unit).into_iter().map(move |seen| (unit, seen))).collect();
    if now.is_empty() {
        return Vec::new();
    }
    let mut allowance = BTreeMap::<(Fault, String, bool), Vec<String>>::new();
    for unit in old {
        for seen in sight(unit) {
            allowance.entry((seen.fault, seen.mark, seen.blocking)).or_default().push(unit.line(seen.line));
        }
    }
    // Lines that are word for word the base's are matched first, so that the finding points at the new one.
    let mut spend = |unit: &Unit, seen: &Sighting, exactly: bool| {
        let lines = allowance.entry((seen.fault, seen.mark.clone(), seen.blocking)).or_default();
        let own = unit.line(seen.line);
        lines.iter().position(|line| !exactly || *line == own).map(|at| lines.swap_remove(at)).is_some()
    };
    let edited: Vec<_> = now.into_iter().filter(|(unit, seen)| !spend(unit, seen, true)).collect();
    let issues = edited.into_iter().filter(|(unit, seen)| !spend(unit, seen, false)).map(|(unit, seen)| {
        let issue =
            Finding::in_file(seen.fault.code(), &unit.path, seen.message).at(seen.line).after(unit.line(seen.line));
        Finding { blocking: seen.blocking, excusable: false, ..issue.help(seen.fault.help()) }
    });
    issues.collect()
}
