//! The tests of the change that may stand for changed tests of the base, indexed so that no search reads them all.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::setting::Spot;
use crate::term::Term;
use crate::trace::{Role, Test};

/// How many tests are weighed for having one name, one file or one check in common with a test of the base.
const MAX_ALIKE: usize = 50;

/// An event of the change: its test, case and place.
pub(super) type Place = (usize, usize, usize);
/// A test of the base, and one of its cases.
pub(super) type Owner = (usize, usize);

pub(super) fn spots(test: &Test) -> impl Iterator<Item = (usize, Spot<'_>)> {
    let cases = test.cases.iter().enumerate();
    cases.flat_map(|(number, case)| (case.start..case.events.len()).map(move |index| (number, Spot { case, index })))
}

pub(super) fn checks(test: &Test) -> impl Iterator<Item = (usize, Spot<'_>)> {
    spots(test).filter(|(_, spot)| spot.event().role == Role::Check)
}

#[derive(Default)]
pub(super) struct Places(BTreeSet<Place>);

impl Places {
    pub(super) fn within(&self, test: usize) -> impl Iterator<Item = Place> {
        self.0.range((test, 0, 0)..(test + 1, 0, 0)).copied()
    }

    /// Those of the likely tests, and then the rest.
    pub(super) fn ranked<'s>(&'s self, likely: &'s [usize]) -> impl Iterator<Item = Place> + 's {
        let rest = self.tests().filter(|test| !likely.contains(test));
        likely.iter().copied().chain(rest).flat_map(|test| self.within(test))
    }

    fn tests(&self) -> impl Iterator<Item = usize> {
        let from = |test: usize| self.0.range((test, 0, 0)..).next().map(|place| place.0);
        std::iter::successors(from(0), move |test| from(test + 1))
    }
}

/// The checks that read the same.
#[derive(Default)]
pub(super) struct Twins {
    pub(super) free: Places,
    pub(super) taken: Places,
}

pub(super) struct Pool<'a> {
    pub(super) head: &'a [Test],
    open: Vec<usize>,
    by_name: HashMap<&'a str, Vec<usize>>,
    by_file: HashMap<&'a str, Vec<usize>>,
    twins: HashMap<&'a Term, Twins>,
    /// The checks that stand for nothing yet.
    pub(super) free: Places,
    /// What each of the others stands for.
    pub(super) owners: HashMap<Place, Owner>,
    /// The tests that those are in.
    pub(super) claimed: HashSet<usize>,
    parts: OnceCell<HashMap<&'a Term, Places>>,
}

impl<'a> Pool<'a> {
    /// `open` are the tests of the change that differ from the base's, or are new.
    pub(super) fn new(head: &'a [Test], open: Vec<usize>) -> Self {
        let (mut by_name, mut by_file) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        let (mut twins, mut free) = (HashMap::<_, Twins>::new(), Places::default());
        for &test in &open {
            by_name.entry(head[test].reference.name()).or_default().push(test);
            by_file.entry(head[test].reference.file.as_str()).or_default().push(test);
            for (case, spot) in checks(&head[test]) {
                twins.entry(&spot.event().term).or_default().free.0.insert((test, case, spot.index));
                free.0.insert((test, case, spot.index));
            }
        }
        let (owners, claimed, parts) = Default::default();
        Self { head, open, by_name, by_file, twins, free, owners, claimed, parts }
    }

    pub(super) fn spot(&self, (test, case, index): Place) -> Spot<'a> {
        Spot { case: &self.head[test].cases[case], index }
    }

    pub(super) fn twins(&self, claim: &Term) -> Option<&Twins> {
        self.twins.get(claim)
    }

    /// Has a check stand for one of `owner`, unless it already stands for another.
    pub(super) fn take(&mut self, place: Place, owner: Owner) {
        if self.free.0.remove(&place) {
            let twins = self.twins.entry(&self.spot(place).event().term).or_default();
            twins.free.0.remove(&place);
            twins.taken.0.insert(place);
            self.owners.insert(place, owner);
            self.claimed.insert(place.0);
        }
    }

    /// The tests that are most likely to stand for `test`, the likeliest first.
    pub(super) fn likely(&self, test: &Test, namesake: Option<usize>) -> Vec<usize> {
        let old = &test.reference;
        let mut votes: HashMap<usize, usize> = HashMap::new();
        for claim in checks(test).map(|(_, spot)| &spot.event().term).collect::<HashSet<_>>() {
            for holder in self.twins(claim).into_iter().flat_map(|twins| twins.free.tests().take(MAX_ALIKE)) {
                *votes.entry(holder).or_default() += 1;
            }
        }
        let named = self.by_name.get(old.name()).into_iter().flatten().take(MAX_ALIKE);
        let beside = self.by_file.get(old.file.as_str()).map_or(&[][..], Vec::as_slice);
        let here = beside.partition_point(|other| self.head[*other].reference.line < old.line);
        let beside =
            beside[here.min(beside.len().saturating_sub(MAX_ALIKE / 2)).saturating_sub(MAX_ALIKE / 2)..].iter();
        let all = named.chain(beside.take(MAX_ALIKE)).chain(votes.keys()).chain(&namesake);
        let mut order: Vec<usize> = all.copied().collect();
        order.sort_unstable();
        order.dedup();
        order.sort_by_cached_key(|other| {
            let new = &self.head[*other].reference;
            Reverse((Some(*other) == namesake, old.name() == new.name(), votes.get(other), old.file == new.file))
        });
        order.truncate(MAX_ALIKE);
        order
    }

    /// The events that have this term in them.
    pub(super) fn holders(&self, part: &Term) -> Option<&Places> {
        self.parts.get_or_init(|| self.parts_of(&self.open)).get(part)
    }

    pub(super) fn parts_of(&self, tests: &[usize]) -> HashMap<&'a Term, Places> {
        let mut holders: HashMap<&Term, Places> = HashMap::new();
        for &test in tests {
            for (number, case) in self.head[test].cases.iter().enumerate() {
                for (index, event) in case.events.iter().enumerate() {
                    for part in event.term.parts().filter(|part| !part.kids().is_empty()) {
                        holders.entry(part).or_default().0.insert((test, number, index));
                    }
                }
            }
        }
        holders
    }
}
