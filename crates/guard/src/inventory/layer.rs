//! Traces the tests that a change can have touched, on both sides, and compares them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use proofrun_model::{Code, Finding};

use super::compare::compare;
use super::reach::{affected, runs_examples};
use super::report::Reporter;
use super::strength::Strength;
use super::{Fate, Inventory, TestRef, data};
use crate::definitions::definitions;
use crate::renames::Renames;
use crate::syntax::{Language, Parsed};
use crate::trace::{Files, Signatures, Test, Traced, trace};
use crate::{Change, Kind, Snapshot, classify};

/// The tests of the affected files on one side, and what each file leans on.
#[derive(Default)]
struct Side {
    tests: Vec<Test>,
    files: BTreeMap<String, Traced>,
}

impl Side {
    fn of(files: &Files, paths: &BTreeSet<String>) -> Self {
        let mut side = Self::default();
        for path in paths {
            let mut traced = trace(files, path);
            side.tests.append(&mut traced.tests);
            side.files.insert(path.clone(), traced);
        }
        side
    }
}

pub fn inventory(change: &Change) -> Inventory {
    let kind = |path: &str| change.kind(path);
    let data: Vec<&String> = change.paths.iter().filter(|path| kind(path) == Kind::Golden).collect();
    let renamed = Renames::of(change).applied(change);
    let signatures = Signatures::new(change);
    let mut before = Files::new(&renamed, &kind, &change.paths);
    let mut after = Files::new(change.head, &kind, &change.paths);
    (before.reported, after.reported) = (Some(&change.test_files), Some(&change.test_files));
    after.moved = data::moves(change, &data);
    let moved: HashSet<String> = after.moved.iter().flat_map(|(new, old)| [new.clone(), old.clone()]).collect();
    let unmoved = data.iter().filter(|path| !moved.contains(**path));
    let lacked_by =
        |side: &Files| unmoved.clone().filter(|path| !side.paths.contains(path)).map(|path| (*path).clone()).collect();
    (before.unshared, after.unshared) = (lacked_by(&after), lacked_by(&before));
    after.moved_folders = data::folder_moves(change, &after.moved);
    before.moved_folders = after.moved_folders.clone();

    let paths = affected(change, &before);
    let mut run: HashMap<String, bool> = HashMap::new();
    let mut sides = |before: &Files, after: &Files| {
        let (mut base, head) = (Side::of(before, &paths), Side::of(after, &paths));
        base.tests.retain(|test| {
            let file = &test.reference.file;
            !test.doctest || *run.entry(file.clone()).or_insert_with(|| runs_examples(change.base, file))
        });
        (base, head)
    };
    let (mut base, mut head) = sides(&before, &after);
    let strength = Strength { bases: class_bases(change, &after, &head) };
    // Signatures take reading the source, which is worth it only once something seems lost.
    let mut inventory = loop {
        if let Some(inventory) = tests(change, &strength, &base, &head, before.signatures.is_none()) {
            break inventory;
        }
        (before.signatures, after.signatures) = (Some(&signatures), Some(&signatures));
        drop((base, head));
        (base, head) = sides(&before, &after);
    };
    for (files, on_base) in [(&before, true), (&after, false)] {
        let tests = change.paths.iter().filter(|path| matches!(kind(path), Kind::Test | Kind::Support));
        tests
            .filter_map(|path| Some((path, files.parsed(path)?)))
            .for_each(|(path, parsed)| change.note_parsed(path, on_base, &parsed));
    }
    inventory.issues.extend(redirected(change, &base, &head));

    let loaded = |path: &str| base.files.values().any(|traced| traced.read.contains(path));
    let samples = change.paths.iter().filter(|path| kind(path) == Kind::Support && is_sample(path) && !loaded(path));
    let data: Vec<&String> = data.into_iter().chain(samples).collect();
    let moved: HashMap<String, String> = data::moves(change, &data).into_iter().map(|(new, old)| (old, new)).collect();
    let snapshots = data::snapshots(change, &data);
    // A deleted file is no loss if all that was checked with its contents is still checked with them.
    let is_intact = inventory.issues.iter().all(|issue| !issue.blocking);
    for path in data.iter().filter(|path| !(is_intact && before.looked_into.borrow().contains(**path))) {
        let now = moved.get(*path).unwrap_or(path);
        inventory.issues.extend(data::golden(change, path, now, &snapshots));
    }
    let foreign: Vec<&String> =
        change.paths.iter().filter(|path| kind(path) == Kind::Support && Language::of(path).is_none()).collect();
    let checks = data::checks(change, &foreign);
    inventory.issues.extend(foreign.iter().filter_map(|path| data::foreign(change, path, &checks)));
    inventory
}

/// Code that tests read as data rather than import.
fn is_sample(path: &str) -> bool {
    let folders = ["fixture", "fixtures", "data", "expected", "golden", "samples", "cases"];
    path.rsplit('/').skip(1).any(|folder| folders.contains(&folder)) && !path.ends_with("__init__.py")
}

/// `None` if it `gives_up`, and a test has lost something.
fn tests(change: &Change, strength: &Strength, base: &Side, head: &Side, gives_up: bool) -> Option<Inventory> {
    let reporter = Reporter::new(change, strength, &head.tests);
    let mut inventory = Inventory::default();
    let mut said = HashSet::new();
    for (test, outcome) in base.tests.iter().zip(compare(strength, &base.tests, &head.tests, gives_up)?) {
        let file = &test.reference.file;
        if !outcome.losses.is_empty() {
            let leans_on = [base, head]
                .iter()
                .filter_map(|side| side.files.get(file))
                .flat_map(|traced| traced.read.clone())
                .collect();
            for issue in reporter.issues(test, &outcome, &leans_on) {
                // A helper's fault is one fault, however many tests it reaches.
                if said.insert((issue.code, issue.file.clone(), issue.line, issue.before.clone())) {
                    inventory.issues.push(issue);
                }
            }
        }
        if !test.reference.path.is_empty() {
            let successors = outcome.successors.iter().map(|test| head.tests[*test].reference.clone());
            let successors = successors.filter(|successor| !successor.path.is_empty()).collect();
            inventory.fates.push(Fate { test: test.reference.clone(), successors, intact: outcome.losses.is_empty() });
        }
    }
    inventory.fates.sort_by(|one, other| one.test.file.cmp(&other.test.file));
    Some(inventory)
}

/// What the classes that the tests can name derive from, so that expecting a subclass counts as stronger.
fn class_bases(change: &Change, files: &Files, head: &Side) -> HashMap<String, Vec<String>> {
    let errors =
        head.files.values().flat_map(|traced| &traced.origins).filter(|(name, _)| name.starts_with(char::is_uppercase));
    let paths: BTreeSet<&String> = errors.map(|(_, path)| path).chain(&change.paths).collect();
    let parsed = paths
        .into_iter()
        .filter(|path| !head.tests.is_empty() && !path.ends_with(".rs"))
        .filter_map(|path| files.parsed(path));
    parsed
        .flat_map(|parsed| definitions(&parsed))
        .filter(|found| !found.bases.is_empty())
        .map(|found| (found.name, found.bases))
        .collect()
}

/// Tests that now import a name from a second definition of it, while the one that they tested is still there.
fn redirected(change: &Change, base: &Side, head: &Side) -> Vec<Finding> {
    let defines = |path: &str, name: &str| {
        Parsed::read(change.head, path)
            .is_some_and(|parsed| definitions(&parsed).iter().any(|found| found.name == name && found.top_level))
    };
    let mut issues = Vec::new();
    for (file, traced) in &base.files {
        for (name, old) in traced.origins.iter().collect::<BTreeMap<_, _>>() {
            let new = head.files.get(file).and_then(|traced| traced.origins.get(name)).filter(|new| *new != old);
            let still_tested = || head.files.values().any(|traced| traced.origins.get(name) == Some(old));
            let Some(new) =
                new.filter(|new| !still_tested() && change.touches(file) && defines(old, name) && defines(new, name))
            else {
                continue;
            };
            let message = format!("the tests now take `{name}` from {new}, and no longer test the one in {old}");
            issues.push(
                Finding::in_file(Code::SubjectReplaced, file, message).help("keep testing the old one, or remove it"),
            );
        }
    }
    issues
}

/// The tests that one file spells out. `None` if that is unknown: the file is missing, broken, or in another language.
pub fn tests_in(snapshot: &dyn Snapshot, path: &str) -> Option<Vec<TestRef>> {
    let parsed = Parsed::read(snapshot, path)?;
    // The caller takes this file for one that a runner reads, whatever it is named.
    let kind = |other: &str| if other == path && !path.ends_with(".rs") { Kind::Test } else { classify(other) };
    let tests = trace(&Files::new(snapshot, &kind, &[]), path).tests.into_iter().map(|test| test.reference);
    let tests: Vec<TestRef> = tests.filter(|test| !test.name().is_empty()).collect();
    (parsed.error_line().is_none() || (parsed.language == Language::PowerShell && !tests.is_empty())).then_some(tests)
}

/// The test of that file which a runner or an author calls `name`.
pub fn find_test(snapshot: &dyn Snapshot, path: &str, name: &str) -> Option<TestRef> {
    let alike = tests_in(snapshot, path)?.into_iter().filter_map(|test| Some((test.likeness(name)?, test)));
    alike.rev().max_by_key(|(likeness, _)| *likeness).map(|(_, test)| test)
}
