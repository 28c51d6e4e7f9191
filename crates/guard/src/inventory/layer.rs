//! Reads the tests that a change can have touched, on both sides, and sorts them: kept, plainly weakened, or rewritten.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use proofrun_languages::Language;
use proofrun_languages::paths::name_of;
use proofrun_model::{Code, Finding};

use super::calls::{reordered_steps, unwatched_call};
use super::compare::{Successors, intruders, redirected};
use super::edit::{Context, Edit, Loss};
use super::project::Project;
use super::reach::{Side, Test, read_file, tests_of};
use super::reshaped::{carried, cells, reads};
use super::steps::{File, Mark, Role};
use super::tokens::{Sort, Token, hash, lex};
use super::values::moved_values;
use super::{Fate, Inventory, MovedValue, Rewrite, TestRef, data, report};
use crate::renames::Renames;
use crate::{Change, Kind, Snapshot};

/// One edit can lose many checks of a test, and a few of them say enough.
const PER_TEST: usize = 3;

pub fn inventory(change: &Change) -> Inventory {
    let renamed = Renames::of(change).applied(change);
    let (mut base, head) =
        (Side::new(change, &renamed, HashMap::new()), Side::new(change, change.head, HashMap::new()));
    let mut inventory = Inventory::default();
    let mut reshaped = Vec::new();
    if !only_adds_tests(change, &base, &head) {
        let helpers = renamed_helpers(change, &base, &head);
        if !helpers.is_empty() {
            base = Side::new(change, &renamed, helpers);
        }
        let paths = base.affected();
        let [old, new] = [&base, &head].map(|side| paths.iter().flat_map(|path| side.tests(path)).collect::<Vec<_>>());
        (inventory, reshaped) = compare(change, &head, &old, &new);
        // A test in a file that the change leaves alone would read the new form with its old code.
        let others =
            || head.suite().iter().filter(|path| !change.touches(path)).filter_map(|path| change.head.text(path));
        reshaped.retain(|path| !others().any(|text| text.contains(name_of(path))));
    }
    inventory.issues.extend(data::findings(change, &reshaped));
    inventory
}

/// Whether all old test code is there as it was, beside new tests and definitions that it does not name. Most changes
/// are such, and then no other file is read.
fn only_adds_tests(change: &Change, base: &Side, head: &Side) -> bool {
    change.paths.iter().all(|path| {
        let is_shared = change.kind(path) == Kind::Support;
        match (base.file(path), head.file(path)) {
            (old, None) => old.is_none_or(|old| old.steps.len() == 1),
            (None, Some(new)) => {
                let is_alone =
                    !is_shared && Language::of(path).is_none_or(|it| !(it.conventions.is_loaded_with)(path, path));
                is_alone || only_gains(&File::default(), &new, is_shared)
            }
            (Some(old), Some(new)) => new.error_line.is_none() && only_gains(&old, &new, is_shared),
        }
    })
}

/// Whether a file has all its old steps and imports, and any new step is in something that has a new name. Other files
/// may use any name of one that `is_shared`.
fn only_gains(old: &File, new: &File, is_shared: bool) -> bool {
    let named: HashSet<_> =
        old.steps.iter().flat_map(|step| step.mentions.iter().map(|(name, _)| name).chain(&step.names)).collect();
    let is_fresh = |at: usize| {
        let step = &new.steps[at];
        let is_named = matches!(step.role, Role::Test | Role::Suite | Role::Definition) && !step.names.is_empty();
        is_named && !is_shared && step.names.iter().all(|name| !named.contains(name))
    };
    let mut left = HashMap::<u64, usize>::new();
    outline(old).for_each(|(_, step)| *left.entry(step).or_default() += 1);
    for (at, step) in outline(new) {
        match left.get_mut(&step).filter(|count| **count > 0) {
            Some(count) => *count -= 1,
            None if !new.steps[at].has(Mark::Focus) && (is_fresh(at) || new.around(at).any(is_fresh)) => {}
            None => return false,
        }
    }
    let is_same_import = |(name, origin)| old.origins.get(name).map_or(!named.contains(name), |it| it == origin);
    left.values().all(|count| *count == 0) && new.origins.iter().all(is_same_import)
}

/// Each step's place, and a hash of all that it says and is inside of.
fn outline(file: &File) -> impl Iterator<Item = (usize, u64)> {
    let steps = file.steps.iter().enumerate().skip(1);
    steps.filter(|(_, step)| !matches!(step.role, Role::Import | Role::Nothing)).map(|(at, step)| {
        let holders: Vec<_> = file.around(at).map(|outer| (&file.steps[outer].names, file.steps[outer].key)).collect();
        let previous = file.steps[step.parent].has(Mark::Ordered).then(|| file.steps[at - 1].key);
        (at, hash((step.signature, &step.names, &step.marks, step.uses.len(), holders, previous)))
    })
}

/// The helpers that are gone, each with the new one that has its very body.
fn renamed_helpers<'a>(change: &Change, base: &Side<'a>, head: &Side<'a>) -> HashMap<Rc<str>, Rc<str>> {
    let [old, new] = [base, head].map(|side| {
        let mut bodies = HashMap::new();
        for file in change.paths.iter().filter_map(|path| side.file(path)) {
            for (name, places) in
                file.definitions.iter().filter(|(_, places)| file.steps[places[0]].role == Role::Definition)
            {
                let tokens =
                    file.inside(places[0]).flat_map(|at| &file.steps[at].tokens).filter(|token| token.text != *name);
                bodies.insert(name.clone(), hash(tokens.collect::<Vec<_>>()));
            }
        }
        bodies
    });
    let successor = |(name, body): (&Rc<str>, &u64)| {
        let mut alike = new.iter().filter(|(other, its)| *its == body && !old.contains_key(*other));
        alike.next().filter(|_| alike.next().is_none()).map(|(other, _)| (name.clone(), other.clone()))
    };
    old.iter().filter(|(name, _)| !new.contains_key(*name)).filter_map(successor).collect()
}

/// With the inventory come the data files of which every reader is rewritten, and keeps all the values.
fn compare<'a>(change: &'a Change, head: &Side, old: &[Test], new: &[Test]) -> (Inventory, Vec<&'a String>) {
    let data: Vec<_> = change.paths.iter().filter(|it| change.kind(it) == Kind::Golden && !change.is_new(it)).collect();
    let mut is_kept = HashMap::new();
    let (successors, mut inventory, mut said) = (Successors::new(old, new), Inventory::default(), HashSet::new());
    let context = Context { data: changed_data(change), project: Project::of(change), taken: RefCell::default() };
    for (index, test) in old.iter().enumerate() {
        // A variable and its value read the same, but are not the same object.
        let unchanged = successors.unchanged(index, test, &context.project).filter(|found| {
            let now: Vec<_> = found.iter().flat_map(|at| &new[*at].steps).collect();
            (!change.touches(&test.file.path) || unwatched_call(test, &now).is_none())
                && reordered_steps(test, &now).is_none()
        });
        let found = unchanged.clone().unwrap_or_else(|| successors.rewritten(index, test));
        let found: Vec<&Test> = found.iter().map(|at| &new[*at]).collect();
        let references = found.iter().map(|it| it.reference.clone()).collect();
        let skips = |test: &Test| test.steps.iter().filter(|step| step.has(Mark::Skip)).count();
        let intact = found.iter().all(|new| skips(new) <= skips(test));
        let mut fate = Fate { test: test.reference.clone(), successors: references, intact };
        let (read, mut kept) = (Vec::from_iter(data.iter().copied().filter(|path| reads(test, path))), BTreeMap::new());
        if unchanged.is_none() {
            let edit = Edit::new(test, &found, &context);
            let issues = plain_findings(change, head, &edit);
            fate.intact &= issues.is_empty();
            let is_respelled = || matches!(found[..], [only] if edit.only_respells(only));
            if issues.is_empty() && !found.is_empty() && !is_respelled() {
                kept.extend(read.iter().filter_map(|path| Some((*path, carried(change, &edit, path)?))));
                let values = kept.values().flatten().cloned().chain(moved_values(&edit)).collect();
                add_rewrite(change, &mut inventory.rewrites, &edit, &found, &fate, values);
            }
            // A helper's fault is one fault, however many tests it reaches.
            let is_new = |it: &Finding| said.insert((it.code, it.file.clone(), it.line, it.before.clone()));
            inventory.issues.extend(issues.into_iter().filter(is_new));
        }
        for path in read {
            *is_kept.entry(path).or_insert(true) &= kept.contains_key(path);
        }
        if fate.successors.iter().any(|successor| !successor.path.is_empty()) {
            fate.successors.retain(|successor| !successor.path.is_empty());
        }
        inventory.fates.extend((!test.reference.path.is_empty()).then_some(fate));
    }
    inventory.fates.sort_by(|one, other| one.test.file.cmp(&other.test.file));
    (inventory, data.into_iter().filter(|path| is_kept.get(path) == Some(&true)).collect())
}

fn plain_findings(change: &Change, head: &Side, edit: &Edit) -> Vec<Finding> {
    let TestRef { file, line, .. } = &edit.old.reference;
    if let Some(line) = head.file(file).and_then(|now| now.error_line).filter(|_| edit.old.file.error_line.is_none()) {
        let message = "this file can no longer be parsed, so it is unknown whether its tests are all there";
        return vec![
            Finding::in_file(Code::TestsUnreadable, file, message)
                .at(line)
                .help("mend the syntax here, or write it in a plainer way"),
        ];
    }
    if edit.now.is_empty() {
        let own = || edit.lost.iter().filter(|step| step.is_own() || edit.old.reference.path.is_empty());
        let Some(first) = own().find(|step| step.checks()).or(own().next()) else { return Vec::new() };
        let message = format!("{} is gone, and no other test makes its checks", report::title(edit.old));
        return vec![
            Finding::in_file(Code::TestRemoved, file, message)
                .at(*line)
                .before(first.quote())
                .help("put the test back"),
        ];
    }
    edit.losses(PER_TEST).into_iter().map(|loss| report::finding(change, edit, loss)).collect()
}

/// Tests that one edit of a helper or hook reaches share one rewrite.
fn add_rewrite(
    change: &Change,
    rewrites: &mut Vec<Rewrite>,
    edit: &Edit,
    new: &[&Test],
    fate: &Fate,
    values: Vec<MovedValue>,
) {
    let intruder = new.iter().flat_map(|new| intruders(edit.old, new)).next();
    let mock = edit.added.iter().copied().find(|step| step.has(Mark::Mock));
    let is_replaced = mock.is_some()
        || new.iter().any(|new| redirected(edit.old, new).any(|name| !edit.context.project.has_moved(name)));
    let code = if is_replaced { Code::SubjectReplaced } else { Code::AssertionWeakened };
    let loss = Loss {
        code,
        message: "was rewritten".into(),
        old: None,
        new: mock.or(intruder).filter(|_| edit.lost.is_empty()),
    };
    let finding = report::finding(change, edit, loss);
    let is_shared = !edit.lost.iter().chain(&edit.added).any(|step| step.is_own());
    let is_same = |known: &&mut Rewrite| {
        let other = &known.finding;
        is_shared && other.file == finding.file && other.before == finding.before && other.after == finding.after
    };
    match rewrites.iter_mut().rev().find(is_same) {
        Some(known) => {
            known.tests.push(fate.clone());
            known.values.extend(values);
        }
        None => rewrites.push(Rewrite { tests: vec![fate.clone()], finding, values }),
    }
}

/// The values in the data files that a change adds, to which cases may have moved, and the paths of those that it
/// removes.
fn changed_data(change: &Change) -> Vec<Token> {
    let text = |text: &str| Token::new(Sort::Text, text, 0..0);
    let tokens = |path: &String| match change.head.text(path) {
        Some(new) if change.is_new(path) && new.len() < 1 << 16 => {
            let spelled = lex(&new, 0).into_iter().filter(Token::is_value);
            spelled.chain(cells(&new).0).chain([text(&new), text(new.trim_end())]).collect()
        }
        Some(_) => Vec::new(),
        None => path.split('/').map(text).chain(path.match_indices('/').map(|(at, _)| text(&path[at + 1..]))).collect(),
    };
    change.paths.iter().filter(|path| change.kind(path) == Kind::Golden).flat_map(tokens).collect()
}

/// The tests that one file spells out. `None` if that is unknown: the file is missing, broken, or in another language.
pub fn tests_in(snapshot: &dyn Snapshot, path: &str) -> Option<Vec<TestRef>> {
    // The caller takes this file for one that a runner reads, whatever it is named.
    let file = Language::of(path).and_then(|_| read_file(snapshot, path, true, true, &HashMap::new()))?;
    let tests: Vec<_> =
        tests_of(&file).into_iter().map(|(_, test)| test).filter(|test| !test.name().is_empty()).collect();
    (file.error_line.is_none() || !tests.is_empty()).then_some(tests)
}

/// The test of that file which a runner or an author calls `name`.
pub fn find_test(snapshot: &dyn Snapshot, path: &str, name: &str) -> Option<TestRef> {
    TestRef::best(&tests_in(snapshot, path)?, name).cloned()
}
