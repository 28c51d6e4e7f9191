//! Finds the tests of the change that stand for a test of the base, and whether they only add to it, move or rename it.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::reach::{By, Reached, Test};
use super::steps::{Mark, Role};
use super::tokens::{Token, hash};

/// How many tests are looked at as the new home of one step.
const MOST_CANDIDATES: usize = 200;
/// How many more of those are taken along with the best, if they fit as well.
const MOST_PARTS: usize = 3;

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
    hash((step.signature, step.by == By::Itself))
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

/// The change's tests, indexed.
pub(super) struct Successors<'a> {
    pub(super) tests: &'a [Test],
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
        let identities: [fn(&Test) -> u64; 4] = [
            |test| hash((&test.reference.file, &test.reference.path, own_keys(test))),
            |test| hash((&test.reference.file, &test.reference.path)),
            |test| hash((&test.reference.file, test.reference.name())),
            |test| hash(&test.reference.path),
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

    fn gainers(&self, feature: u64) -> impl Iterator<Item = usize> {
        self.gained.get(&feature).into_iter().flatten().copied().take(MOST_CANDIDATES)
    }

    /// The tests that make all the steps of the base's test at `index` as it made them, if there are such.
    pub(super) fn unchanged(&self, index: usize, old: &Test, has_moved: &dyn Fn(&str) -> bool) -> Option<Vec<usize>> {
        let mut missing: HashSet<u64> = old.steps.iter().filter(|step| counts(step)).map(signature).collect();
        let ambient: HashSet<u64> = old
            .steps
            .iter()
            .filter(|step| counts(step) && step.by == By::Suite && !step.is_case())
            .map(signature)
            .collect();
        let own = old.steps.iter().filter(|step| counts(step) && step.by == By::Itself);
        let mut scores = HashMap::<usize, usize>::new();
        let (mut found, mut candidates) = (Vec::new(), Vec::from_iter(self.namesakes[index]));
        for is_first in [true, false] {
            for at in candidates.drain(..) {
                let new = &self.tests[at];
                let signatures: HashSet<u64> = new.steps.iter().map(signature).collect();
                let is_faithful = || {
                    ambient.is_subset(&signatures)
                        && intruders(old, new).is_empty()
                        && redirected(old, new).all(has_moved)
                };
                if (found.is_empty() || !missing.is_disjoint(&signatures)) && is_faithful() {
                    missing.retain(|step| !signatures.contains(step));
                    found.push(at);
                }
                if missing.is_empty() && !found.is_empty() {
                    return Some(found);
                }
            }
            if is_first {
                own.clone()
                    .map(signature)
                    .chain([hash(own_keys(old))])
                    .flat_map(|it| self.gainers(it))
                    .for_each(|at| *scores.entry(at).or_default() += 1);
                candidates.extend(scores.keys().filter(|at| Some(**at) != self.namesakes[index]));
                candidates.sort_by_key(|at| (std::cmp::Reverse(scores[at]), *at));
            }
        }
        None
    }

    /// The tests that a rewritten one most likely became: its namesake, and those that gained its steps or their
    /// values.
    pub(super) fn rewritten(&self, index: usize, old: &Test) -> Vec<usize> {
        let mut found = Vec::from_iter(self.namesakes[index]);
        let has_own = old.steps.iter().any(|step| step.by == By::Itself && step.is_case());
        let wanted = old.steps.iter().filter(|step| {
            counts(step) && (step.is_case() || !has_own) && (step.by != By::Suite || old.reference.path.is_empty())
        });
        let called: HashSet<u64> = old.steps.iter().filter(|step| step.by == By::Itself).flat_map(features).collect();
        let mut wanted: Vec<_> = wanted.collect();
        wanted.sort_by_key(|step| (step.by != By::Itself, std::cmp::Reverse(step.values().len())));
        for step in wanted {
            let values: Vec<&Token> =
                step.values().into_iter().filter(|value| !value.is_any(&["true", "false"])).collect();
            let mut scores = HashMap::<usize, usize>::new();
            features(step)
                .collect::<BTreeSet<_>>()
                .into_iter()
                .chain([step.key])
                .flat_map(|it| self.gainers(it))
                .for_each(|at| *scores.entry(at).or_default() += 1);
            let names: HashSet<u64> = step.tokens.iter().filter(|it| it.is_name()).map(|it| hash(&*it.text)).collect();
            // How well a test holds the step: word for word, or as a case with all its values.
            let fit = |at: &usize| {
                let steps = || self.tests[*at].steps.iter();
                let gained = || steps().filter(|new| !self.earlier[*at].contains(&new.key));
                let held = |new: &Reached| {
                    values.iter().filter(|value| new.tokens.iter().any(|it| it.same_value(value))).count()
                };
                let is_kept = steps().any(|new| new.key == step.key);
                let is_whole = gained().any(|new| new.is_case())
                    && values.iter().all(|value| steps().any(|new| new.tokens.iter().any(|it| it.same_value(value))));
                let shared: HashSet<u64> = steps().flat_map(features).collect();
                let own = names.iter().filter(|name| shared.contains(name)).count();
                (
                    is_kept,
                    is_whole,
                    gained().map(held).max(),
                    own,
                    found.contains(at),
                    shared.intersection(&called).count(),
                    std::cmp::Reverse(*at),
                )
            };
            if found.iter().any(|at| self.tests[*at].steps.iter().any(|new| new.key == step.key)) {
                continue;
            }
            let mut likely: Vec<_> = scores.keys().copied().collect();
            likely.sort_by_key(|at| (std::cmp::Reverse(scores[at]), *at));
            let mut fits: Vec<_> =
                likely.into_iter().take(20).chain(found.iter().copied()).map(|at| (fit(&at), at)).collect();
            fits.sort_unstable();
            let best = fits.pop();
            // Of a test that was split, several parts may hold the step's values.
            let alike = fits.iter().rev().filter(|((_, is_whole, held, own, ..), at)| {
                let is_as_good = best.is_some_and(|(best, _)| !best.0 && (best.2, best.3) == (*held, *own));
                *is_whole
                    && is_as_good
                    && self.namesakes[index].is_none()
                    && !values.is_empty()
                    && self.earlier[*at].is_empty()
            });
            let parts: Vec<_> = alike.take(MOST_PARTS).map(|(_, at)| *at).collect();
            if let Some(((is_kept, is_whole, _, own, ..), at)) = best.filter(|(_, at)| !found.contains(at)) {
                let is_alike = own * 2 > names.len() && self.earlier[at].is_empty();
                found.extend(
                    (is_kept || (is_whole && (!values.is_empty() || is_alike)) || (found.is_empty() && is_alike))
                        .then_some(at),
                );
            }
            for at in parts {
                found.extend((!found.contains(&at)).then_some(at));
            }
        }
        found
    }
}

fn own_keys(test: &Test) -> Vec<u64> {
    test.steps.iter().filter(|step| step.by == By::Itself).map(|step| step.key).collect()
}
