//! Finds, for each check of the base, a check of the change that stands for it.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use super::setting::{self, Flaw, Spot};
use super::strength::Strength;
use crate::term::{Tag, Term};
use crate::trace::{Event, Role, Test};

/// How many of the change's checks are tried for one of the base that has no twin, and for how many of those.
const MAX_TRIED: usize = 400;
const MAX_LOSSES: usize = 20;
/// How many checks that read the same are tried, of which the likeliest come first.
const MAX_TWINS: usize = 50;

/// An event of the change: its test, case and place.
type Place = (usize, usize, usize);

/// A check or step of the base that the change no longer makes.
pub(super) struct Loss<'a> {
    pub(super) old: &'a Event,
    /// What looks most like it in the change.
    pub(super) new: Option<&'a Event>,
    /// Why that does not do, if it reads the same.
    pub(super) flaw: Option<Flaw<'a>>,
}

#[derive(Default)]
pub(super) struct Outcome<'a> {
    /// The change's test of the same name.
    pub(super) namesake: Option<usize>,
    pub(super) successors: BTreeSet<usize>,
    pub(super) losses: Vec<Loss<'a>>,
}

struct Matcher<'a> {
    strength: &'a Strength,
    head: &'a [Test],
    /// The tests of the change that differ from the base's, or are new.
    open: Vec<usize>,
    checks: HashMap<&'a Term, Vec<Place>>,
    /// The test and case of the base that each check of the change stands for.
    used: HashMap<Place, (usize, usize)>,
}

/// Two tests with the same fingerprint do the same things to the same objects.
fn fingerprint(test: &Test) -> u64 {
    let mut hasher = DefaultHasher::new();
    for case in &test.cases {
        let mut numbers: HashMap<u32, usize> = HashMap::new();
        case.events.len().hash(&mut hasher);
        for event in &case.events {
            (event.role as u8, &event.term, &event.guards, event.until).hash(&mut hasher);
            for object in event.term.parts().map(|part| part.marks().object).filter(|object| *object != 0) {
                let next = numbers.len();
                numbers.entry(object).or_insert(next).hash(&mut hasher);
            }
        }
    }
    hasher.finish()
}

fn spots(test: &Test) -> impl Iterator<Item = (usize, Spot<'_>)> {
    let cases = test.cases.iter().enumerate();
    cases.flat_map(|(number, case)| (case.start..case.events.len()).map(move |index| (number, Spot { case, index })))
}

fn checks(test: &Test) -> impl Iterator<Item = (usize, Spot<'_>)> {
    spots(test).filter(|(_, spot)| spot.event().role == Role::Check)
}

/// One outcome for each test of the base.
pub(super) fn compare<'a>(strength: &'a Strength, base: &'a [Test], head: &'a [Test]) -> Vec<Outcome<'a>> {
    let key = |test: &'a Test| (&test.reference.file, &test.reference.path, test.doctest);
    let by_name: HashMap<_, usize> = head.iter().enumerate().map(|(index, test)| (key(test), index)).collect();
    let mut outcomes: Vec<Outcome> =
        base.iter().map(|test| Outcome { namesake: by_name.get(&key(test)).copied(), ..Outcome::default() }).collect();
    let changed = untouched(base, head, &mut outcomes);
    let taken: HashSet<usize> = outcomes.iter().flat_map(|outcome| outcome.successors.iter().copied()).collect();
    let open: Vec<usize> = (0..head.len()).filter(|index| !taken.contains(index)).collect();
    let mut matcher = Matcher { strength, head, open, checks: HashMap::new(), used: HashMap::new() };
    for test in matcher.open.clone() {
        for (case, spot) in checks(&head[test]) {
            matcher.checks.entry(&spot.event().term).or_default().push((test, case, spot.index));
        }
    }

    // Each test has first claim on its namesake's checks, and exact twins are paired before anything is inferred.
    let mut left: Vec<Vec<(usize, Spot)>> = changed.iter().map(|test| checks(&base[*test]).collect()).collect();
    let likely: Vec<Vec<usize>> =
        changed.iter().map(|test| matcher.likely(&base[*test], outcomes[*test].namesake)).collect();
    for pass in [Pass::Namesake, Pass::Anywhere, Pass::Stronger, Pass::Merged] {
        for (slot, test) in changed.iter().copied().enumerate() {
            let outcome = &mut outcomes[test];
            let mut misses = 0;
            left[slot].retain(|(case, spot)| {
                let found = (misses < MAX_LOSSES)
                    .then(|| matcher.find(pass, (test, *case), *spot, &likely[slot], outcome))
                    .flatten();
                misses += usize::from(found.is_none() && pass == Pass::Stronger);
                outcome.successors.extend(found);
                found.is_none()
            });
        }
    }
    for (slot, test) in changed.iter().copied().enumerate() {
        let outcome = &mut outcomes[test];
        outcome.successors.extend(outcome.namesake.filter(|_| outcome.successors.is_empty()));
        outcome.losses = left[slot]
            .iter()
            .take(MAX_LOSSES)
            .map(|(_, spot)| matcher.explain(*spot, &likely[slot], outcome))
            .collect();
        if outcome.losses.is_empty() {
            matcher.steps(&base[test], &likely[slot], outcome);
        }
    }
    outcomes
}

/// Pairs off the tests that do exactly what they did, under their old name or a new one. Gives the others.
fn untouched(base: &[Test], head: &[Test], outcomes: &mut [Outcome]) -> Vec<usize> {
    let prints: Vec<u64> = head.iter().map(fingerprint).collect();
    let named: HashSet<usize> = outcomes.iter().filter_map(|outcome| outcome.namesake).collect();
    let mut fresh: HashMap<u64, Vec<usize>> = HashMap::new();
    (0..head.len())
        .filter(|index| !named.contains(index))
        .for_each(|index| fresh.entry(prints[index]).or_default().push(index));
    let mut changed = Vec::new();
    for (index, (test, outcome)) in base.iter().zip(outcomes).enumerate() {
        let print = fingerprint(test);
        let twin = match outcome.namesake {
            Some(namesake) => (prints[namesake] == print).then_some(namesake),
            None => fresh.get_mut(&print).and_then(|twins| {
                let alike = |twin: &usize| head[*twin].reference.path.is_empty() == test.reference.path.is_empty();
                let same_name = twins.iter().position(|twin| head[*twin].reference.name() == test.reference.name());
                Some(twins.remove(same_name.or_else(|| twins.iter().position(alike))?))
            }),
        };
        outcome.successors.extend(twin);
        changed.extend(twin.is_none().then_some(index));
    }
    changed
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    Namesake,
    Anywhere,
    /// A new check that claims at least as much.
    Stronger,
    /// Tests that became one need make a check that they shared only once.
    Merged,
}

impl<'a> Matcher<'a> {
    fn spot(&self, (test, case, index): Place) -> Spot<'a> {
        Spot { case: &self.head[test].cases[case], index }
    }

    /// The open tests, those most likely to stand for `test` first.
    fn likely(&self, test: &Test, namesake: Option<usize>) -> Vec<usize> {
        let mut votes: HashMap<usize, usize> = HashMap::new();
        for term in checks(test).map(|(_, spot)| &spot.event().term).collect::<HashSet<_>>() {
            let holders: HashSet<usize> = self.checks.get(term).into_iter().flatten().map(|place| place.0).collect();
            holders.into_iter().for_each(|holder| *votes.entry(holder).or_default() += 1);
        }
        let mut order = self.open.clone();
        order.sort_by_key(|other| {
            let (old, new) = (&test.reference, &self.head[*other].reference);
            Reverse((
                Some(*other) == namesake,
                old.name() == new.name(),
                votes.get(other).copied(),
                old.file == new.file,
            ))
        });
        order
    }

    /// The checks of those tests that stand for nothing yet.
    fn unused<'s>(&'s self, tests: &'s [usize]) -> impl Iterator<Item = Place> + 's {
        let places =
            tests.iter().flat_map(|test| checks(&self.head[*test]).map(|(case, spot)| (*test, case, spot.index)));
        places.filter(|place| !self.used.contains_key(place)).take(MAX_TRIED)
    }

    /// The test of the change that makes this check.
    fn find(
        &mut self,
        pass: Pass,
        owner: (usize, usize),
        old: Spot<'a>,
        likely: &[usize],
        outcome: &Outcome,
    ) -> Option<usize> {
        let fits = |place: &Place| setting::compare(self.strength, old, self.spot(*place)).is_ok();
        let claim = &old.event().term;
        if pass == Pass::Stronger
            && let Some(place) = self.unwrapping(old, likely)
        {
            return Some(place.0);
        }
        if pass == Pass::Stronger {
            let stronger = |place: &Place| {
                self.strength.implies(&self.spot(*place).event().term, claim)
                    && self.spot(*place).event().term != *claim
            };
            return self.unused(likely).filter(stronger).find(fits).map(|place| place.0);
        }
        let allowed = |place: &Place| match (pass, self.used.get(place)) {
            (Pass::Namesake, user) => user.is_none() && Some(place.0) == outcome.namesake,
            (Pass::Merged, Some(user)) if user.0 == owner.0 => user.1 != owner.1 || old.repeats_the_last(),
            (Pass::Merged, Some(_)) => outcome.successors.contains(&place.0) && Some(place.0) != outcome.namesake,
            (_, user) => user.is_none(),
        };
        let mut twins: Vec<Place> = self.checks.get(claim)?.iter().copied().filter(allowed).collect();
        if pass != Pass::Namesake && twins.len() > 1 {
            let rank: HashMap<usize, usize> = likely.iter().copied().zip(0..).collect();
            twins.sort_by_key(|place| rank.get(&place.0).copied());
        }
        let place = twins.into_iter().take(MAX_TWINS).find(fits)?;
        self.used.entry(place).or_insert(owner);
        Some(place.0)
    }

    /// A step that unwraps a value, and so checks that there is one, or a count of checks that are now sure to be made.
    fn unwrapping(&self, old: Spot<'a>, likely: &[usize]) -> Option<Place> {
        let all = likely
            .iter()
            .take(1)
            .flat_map(|test| spots(&self.head[*test]).map(|(case, spot)| ((*test, case, spot.index), spot)));
        let mut steps = all.filter(|(_, new)| {
            new.event().role != Role::Check && matches!(new.event().term.word(), "unwrap" | "unwrap_err" | "plan")
        });
        let checks = |new: Spot<'a>| {
            self.strength.implies(&new.event().term, &old.event().term)
                && (new.event().term != old.event().term || old.event().term.word() == "plan")
                && setting::compare(self.strength, old, new).is_ok()
        };
        steps.find(|(_, new)| checks(*new)).map(|(place, _)| place)
    }

    fn explain(&self, old: Spot<'a>, likely: &[usize], outcome: &Outcome) -> Loss<'a> {
        let claim = &old.event().term;
        let parts: HashSet<&Term> = claim.parts().filter(|part| !part.is(Tag::Nothing)).collect();
        let near: Vec<usize> = outcome.namesake.into_iter().chain(outcome.successors.iter().copied()).collect();
        let likeness = |place: &Place| {
            let new = &self.spot(*place).event().term;
            let shared = new.parts().filter(|part| parts.contains(part)).count();
            let enough = if near.contains(&place.0) {
                shared > 0
            } else {
                shared * 2 > parts.len() && outcome.namesake.is_none()
            };
            enough.then_some((new == claim, near.contains(&place.0), shared, Reverse(*place)))
        };
        let closest = self
            .unused(likely)
            .filter_map(|place| Some((likeness(&place)?, place)))
            .max()
            .map(|(_, place)| self.spot(place));
        let twin = closest.filter(|new| self.strength.implies(&new.event().term, claim));
        let flaw = twin.and_then(|new| setting::compare(self.strength, old, new).err());
        Loss { old: old.event(), new: closest.map(Spot::event), flaw }
    }

    /// Calling the code under test claims that it does not fail, so those calls must stay too.
    fn steps(&self, test: &'a Test, likely: &[usize], outcome: &mut Outcome<'a>) {
        let outside_tests = test.reference.path.is_empty();
        let smoke = checks(test).next().is_none() && !outside_tests;
        let matters = |event: &Event| match event.role {
            // What a stand-in does matters only to the checks that rest on it.
            _ if event.owner != 0 && !(smoke && *event.site.file == test.reference.file) => false,
            Role::Step => event.term.marks().own || smoke,
            Role::Bind => (smoke && event.term.marks().own) || event.term.word() == "unwrap",
            Role::Replace => !outside_tests && (event.term.marks().own || event.term[1].marks().object != 0),
            Role::Check | Role::Define => false,
        };
        let mut holders: HashMap<&Term, Vec<Place>> = HashMap::new();
        let mut indexed = 0;
        let mut seen = HashSet::new();
        for (_, old) in spots(test).filter(|(_, spot)| matters(spot.event())) {
            let step = old.event();
            if !seen.insert((&step.term, &step.guards)) || outcome.losses.len() > MAX_LOSSES {
                continue;
            }
            let flaw = |place: &Place| {
                let new = self.spot(*place);
                let guard = setting::further_guard(self.strength, step, new.event(), new.case).map(Flaw::Guarded);
                guard.or_else(|| setting::replacement(old, new).filter(|_| smoke).map(Flaw::Replaced))
            };
            // Most steps are where they were, so other tests are looked through only as they are needed.
            let place = loop {
                let found = holders.get(&step.term).into_iter().flatten().find(|place| flaw(place).is_none()).copied();
                let Some(next) = likely.get(indexed).filter(|_| found.is_none()) else { break found };
                self.index(*next, outcome, &mut holders);
                indexed += 1;
            };
            let grown = || {
                likely.iter().copied().find(|other| {
                    outside_tests && spots(&self.head[*other]).any(|(_, new)| extends(&new.event().term, &step.term))
                })
            };
            match place.map(|place| place.0).or_else(grown) {
                Some(holder) => outcome.successors.extend(smoke.then_some(holder)),
                None => {
                    let twin = holders.get(&step.term).and_then(|places| places.first());
                    outcome.losses.push(Loss {
                        old: step,
                        new: twin.map(|place| self.spot(*place).event()),
                        flaw: twin.and_then(flaw),
                    });
                }
            }
        }
    }

    fn index(&self, test: usize, outcome: &Outcome, holders: &mut HashMap<&'a Term, Vec<Place>>) {
        let is_heir = outcome.namesake == Some(test) || outcome.successors.contains(&test);
        // A test that stands for another of the base does not also stand for this one.
        if !is_heir && self.used.keys().any(|place| place.0 == test) && outcome.namesake.is_some() {
            return;
        }
        for (number, case) in self.head[test].cases.iter().enumerate() {
            for (index, event) in case.events.iter().enumerate() {
                for part in event.term.parts().filter(|part| !part.kids().is_empty()) {
                    holders.entry(part).or_default().push((test, number, index));
                }
            }
        }
    }
}

/// Whether `new` is `old` with more rows in its tables, as when cases are handed to a tester of another library.
fn extends(new: &Term, old: &Term) -> bool {
    let (now, then) = (new.kids(), old.kids());
    let parts = || match old.tag() {
        Tag::List => then.iter().all(|row| now.contains(row)),
        _ => now.len() == then.len() && now.iter().zip(then).all(|(new, old)| extends(new, old)),
    };
    new == old || (new.tag() == old.tag() && new.text() == old.text() && parts())
}
