//! Finds the tests of the change that stand for a test of the base, and whether they only add to it, move or rename it.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::iter::once_with;

use super::calls::spelled_calls;
use super::project::Project;
use super::reach::{By, Reached, Test};
use super::steps::{Mark, Role};
use super::tokens::{has_value, hash};

/// How many tests are looked at as the new home of one step.
const MOST_CANDIDATES: usize = 200;
/// How many of those are compared with the step.
const MOST_FITTED: usize = 20;
/// How many are taken, if they fit equally well.
const MOST_PARTS: usize = 4;

/// Whether the test would do less without it.
pub(super) fn counts(step: &Reached) -> bool {
    match step.role {
        Role::Import | Role::Binding | Role::Nothing => false,
        Role::Suite | Role::Test | Role::Hook => {
            !step.tokens.is_empty() && !step.has(Mark::Skip) && !step.has(Mark::Focus)
        }
        _ => !step.has(Mark::Skip) && (!step.tokens.is_empty() || step.children.is_empty()),
    }
}

fn signature(step: &Reached) -> u64 {
    hash((step.signature, step.is_own()))
}

/// The steps of `new` that may change what the steps that it shares with `old` mean.
pub(super) fn intruders<'a>(old: &Test, new: &'a Test) -> Vec<&'a Reached> {
    let (known, keys): (HashSet<_>, HashSet<_>) =
        old.steps.iter().map(|step| (signature(step), hash((step.key, &step.marks)))).unzip();
    let loops: HashSet<_> = old.steps.iter().filter(|step| step.has(Mark::Loop)).map(|step| step.key).collect();
    let intrudes = |step: &&Reached| {
        if [Mark::Skip, Mark::Focus, Mark::SwallowAll].into_iter().any(|mark| step.has(mark)) {
            // The ledger shows whether a test that is skipped on some platform is skipped on this one.
            let is_reported = step
                .around()
                .next()
                .is_some_and(|it| matches!(it.role, Role::Test | Role::Suite) || it.has(Mark::Condition));
            let is_elsewhere = step.has(Mark::Skip) && is_reported && step.file.is_for_a_platform(step.at);
            return !is_elsewhere && !keys.contains(&hash((step.key, &step.marks)));
        }
        if known.contains(&signature(step)) {
            return false;
        }
        let is_in_old_loop = || step.around().any(|outer| outer.has(Mark::Loop) && loops.contains(&outer.key));
        match &step.by {
            // An effect ahead of an old step shows in that step's signature. One behind it matters only in a loop.
            By::Itself => step.acts() && is_in_old_loop(),
            By::Name(name) if step.is_listed() && old.names.contains_key(name) => !only_goes_through(new, name),
            By::Name(name) if !old.names.contains_key(name) => step.has(Mark::Mock),
            _ => {
                step.acts()
                    || step.has(Mark::Mock)
                    || (step.role == Role::Definition && !step.has(Mark::Class))
                    || (step.role == Role::Definition && step.by != By::Suite)
            }
        }
    };
    new.steps.iter().filter(intrudes).collect()
}

/// Whether a test takes its cases from a list. One that it looks things up in, such as `KNOWN_BAD`, may leave cases out.
fn only_goes_through(test: &Test, list: &str) -> bool {
    let mut users = test.steps.iter().filter(|step| step.mentions.iter().any(|(name, _)| **name == *list));
    users.all(|step| {
        let is_export = step.role == Role::Definition && step.names.iter().any(|name| **name == *list);
        step.has(Mark::Loop)
            || matches!(step.role, Role::Test | Role::Suite)
            || step.source().starts_with('@')
            || is_export
    })
}

/// The names that `old` uses, and that `new` imports from somewhere else.
pub(super) fn redirected<'a>(old: &'a Test, new: &'a Test) -> impl Iterator<Item = &'a str> {
    let differs = |name: &&std::rc::Rc<str>| match (old.file.origins.get(*name), new.file.origins.get(*name)) {
        _ if old.defined.contains(*name) && new.defined.contains(*name) => false,
        (Some(before), Some(now)) => before != now,
        (None, Some(_)) => old.file.path == new.file.path,
        _ => false,
    };
    let used = old.names.iter().filter(|(name, is_member)| !**is_member && new.names.contains_key(*name));
    used.map(|(name, _)| name).filter(differs).map(|name| &**name)
}

/// Whether the steps that two tests share mean the same in both.
pub(super) fn is_undisturbed(old: &Test, new: &Test, project: &Project) -> bool {
    intruders(old, new).is_empty() && redirected(old, new).all(|name| project.has_moved(name))
}

/// The change's tests, indexed.
pub(super) struct Successors<'a> {
    tests: &'a [Test],
    /// For each of the base's tests, the change's under the same name.
    namesakes: Vec<Option<usize>>,
    /// For each of the change's, the keys that it had on the base.
    earlier: Vec<HashSet<u64>>,
    /// The tests that gained a step, by its signature and key, and by its values and names.
    gained: HashMap<u64, Vec<usize>>,
}

fn features(step: &Reached) -> impl Iterator<Item = u64> {
    step.tokens
        .iter()
        .filter(|token| token.is_value() || token.is_name())
        .map(|token| hash(token.text.trim_end_matches(".0")))
}

impl<'a> Successors<'a> {
    pub(super) fn new(old: &[Test], tests: &'a [Test]) -> Self {
        let (mut namesakes, mut earlier) = (vec![None; old.len()], vec![None; tests.len()]);
        // Tests may share a title, so those that are unchanged pair off first. Then come those that moved.
        let identities: [fn(&Test) -> u64; 5] = [
            |test| hash((&test.reference.file, &test.reference.path, own_keys(test))),
            |test| hash((&test.reference.file, &test.reference.path)),
            |test| hash((&test.reference.file, test.reference.name())),
            |test| hash(&test.reference.path),
            |test| hash((test.reference.name(), own_keys(test))),
        ];
        for identity in identities {
            let mut free = HashMap::<u64, Vec<usize>>::new();
            (0..tests.len())
                .rev()
                .filter(|at| earlier[*at].is_none())
                .for_each(|at| free.entry(identity(&tests[at])).or_default().push(at));
            for (test, namesake) in old.iter().zip(&mut namesakes).filter(|(_, namesake)| namesake.is_none()) {
                *namesake = free.get_mut(&identity(test)).and_then(Vec::pop);
                namesake
                    .iter()
                    .for_each(|at| earlier[*at] = Some(test.steps.iter().map(|step| step.key).collect::<HashSet<_>>()));
            }
        }
        let earlier: Vec<_> = earlier.into_iter().map(Option::unwrap_or_default).collect();
        let mut gained = HashMap::<u64, Vec<usize>>::new();
        for (at, test) in tests.iter().enumerate() {
            let steps = test.steps.iter().filter(|step| counts(step) && !earlier[at].contains(&step.key));
            let all: HashSet<u64> = steps.flat_map(|step| features(step).chain([signature(step), step.key])).collect();
            // A test that is dropped may have been a copy of one that stays.
            all.into_iter()
                .chain([hash(own_keys(test))])
                .for_each(|feature| gained.entry(feature).or_default().push(at));
        }
        Self { tests, namesakes, earlier, gained }
    }

    /// The tests that gained some of these features, the one that gained most first.
    fn gainers(&self, features: HashSet<u64>) -> Vec<usize> {
        let mut scores = HashMap::<usize, usize>::new();
        for tests in features.iter().filter_map(|feature| self.gained.get(feature)) {
            tests.iter().take(MOST_CANDIDATES).for_each(|at| *scores.entry(*at).or_default() += 1);
        }
        let mut tests: Vec<_> = scores.keys().copied().collect();
        tests.sort_by_key(|at| (Reverse(scores[at]), *at));
        tests
    }

    /// The tests that make all the steps of the base's test at `index` as it made them, if there are such.
    pub(super) fn unchanged(&self, index: usize, old: &Test, project: &Project) -> Option<Vec<usize>> {
        let steps: Vec<_> = old.steps.iter().filter(|step| counts(step)).collect();
        let mut missing: HashSet<u64> = steps.iter().copied().map(signature).collect();
        let set_up: HashSet<u64> =
            steps.iter().filter(|it| it.by == By::Suite && !it.is_case()).map(|it| signature(it)).collect();
        let own = steps.iter().filter(|step| step.is_own()).map(|step| signature(step));
        // The others are only looked for if the namesake will not do.
        let others = once_with(|| self.gainers(own.chain([hash(own_keys(old))]).collect())).flatten();
        let mut found = Vec::new();
        for at in self.namesakes[index].into_iter().chain(others) {
            let new = &self.tests[at];
            let signatures: HashSet<u64> = new.steps.iter().map(signature).collect();
            let helps = found.is_empty() || !missing.is_disjoint(&signatures);
            if helps && set_up.is_subset(&signatures) && is_undisturbed(old, new, project) {
                missing.retain(|step| !signatures.contains(step));
                found.push(at);
                if missing.is_empty() {
                    return Some(found);
                }
            }
        }
        None
    }

    /// The tests that a rewritten one most likely became: its namesake, and those that gained its steps or their
    /// values.
    pub(super) fn rewritten(&self, index: usize, old: &Test) -> Vec<usize> {
        let mut found = Vec::from_iter(self.namesakes[index]);
        for step in telling_steps(old) {
            if found.iter().any(|at| self.tests[*at].steps.iter().any(|new| new.key == step.key)) {
                continue;
            }
            let likely = self.gainers(features(step).chain([step.key]).collect());
            let fits: Vec<_> =
                likely.iter().take(MOST_FITTED).chain(&found).map(|at| (self.fit(step, *at), *at)).collect();
            let Some(best) = fits.iter().map(|(fit, _)| fit).max() else { continue };
            // Of a test that was split, several parts may hold the step as well.
            let parts: Vec<_> = fits.iter().filter(|(fit, _)| fit == best).map(|(_, at)| *at).collect();
            let is_enough = best.has_step
                || (best.has_values && best.values > 0)
                || (best.is_alike && (best.has_values || found.is_empty()));
            let is_settled = self.namesakes[index].is_some_and(|at| parts.contains(&at));
            for at in parts.into_iter().take(MOST_PARTS).filter(|_| is_enough && !is_settled) {
                found.extend((!found.contains(&at)).then_some(at));
            }
        }
        found.extend(found.is_empty().then(|| self.making_its_calls(old)).flatten());
        found
    }

    /// A new test in the same file that gives the same values to the same functions, whatever its name and style.
    fn making_its_calls(&self, old: &Test) -> Option<usize> {
        let own = || old.steps.iter().filter(|step| step.is_own());
        let calls: Vec<_> = own().flat_map(spelled_calls).collect();
        let likely = self.gainers(own().flat_map(features).collect()).into_iter().take(MOST_FITTED);
        let mut new = likely.filter(|at| self.earlier[*at].is_empty() && self.tests[*at].file.path == old.file.path);
        new.find(|at| self.tests[*at].steps.iter().flat_map(spelled_calls).any(|call| calls.contains(&call)))
    }

    fn fit(&self, step: &Reached, at: usize) -> Fit {
        let all = &self.tests[at].steps;
        let gained: Vec<_> = all.iter().filter(|new| !self.earlier[at].contains(&new.key)).collect();
        let mut values = step.values();
        values.retain(|value| !value.is_any(&["true", "false"]));
        let held = |new: &&Reached| values.iter().filter(|value| has_value(&new.tokens, value)).count();
        let names: HashSet<_> = step.tokens.iter().filter(|it| it.is_name()).map(|it| &it.text).collect();
        let used: HashSet<_> = all.iter().flat_map(|new| &new.tokens).map(|it| &it.text).collect();
        let shared = names.intersection(&used).count();
        Fit {
            has_step: all.iter().any(|new| new.key == step.key),
            has_values: gained.iter().any(|new| new.is_case())
                && values.iter().all(|value| all.iter().any(|new| has_value(&new.tokens, value))),
            values: gained.iter().map(held).max().unwrap_or(0),
            names: shared,
            is_alike: shared * 2 > names.len() && self.earlier[at].is_empty(),
        }
    }
}

/// How well a test of the change holds a step of the base. The fields are in order of weight.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    has_step: bool,
    /// It has gained a case, and has all the step's values.
    has_values: bool,
    /// The most of them that one of its new steps has.
    values: usize,
    names: usize,
    /// It is new, and has most of the step's names.
    is_alike: bool,
}

/// The steps by which a test is known again: its cases if it has any, with its own and the fullest first.
fn telling_steps(test: &Test) -> Vec<&Reached> {
    let has_cases = test.steps.iter().any(|step| step.is_own() && step.is_case());
    let mut steps: Vec<_> = test.steps.iter().filter(|step| counts(step) && (step.is_case() || !has_cases)).collect();
    steps.retain(|step| step.by != By::Suite || test.reference.path.is_empty());
    steps.sort_by_cached_key(|step| (!step.is_own(), Reverse(step.values().len())));
    steps
}

fn own_keys(test: &Test) -> Vec<u64> {
    test.steps.iter().filter(|step| step.is_own()).map(|step| step.key).collect()
}
