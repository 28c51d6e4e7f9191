//! Finds, for each check of the base, a check of the change that stands for it.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use super::pool::{Owner, Place, Pool, checks, spots};
use super::setting::{self, Flaw, Spot};
use super::strength::Strength;
use crate::term::{Tag, Term};
use crate::trace::{Event, Role, Test};

/// How many of the change's checks are tried for one of the base that has no twin, and for how many of those.
const MAX_TRIED: usize = 400;
const MAX_LOSSES: usize = 20;
/// How many checks that read the same are tried, of which the likeliest come first.
const MAX_TWINS: usize = 50;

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
    pool: Pool<'a>,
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

/// One outcome for each test of the base. If it `gives_up`, `None` as soon as one is found to lose something.
pub(super) fn compare<'a>(
    strength: &'a Strength,
    base: &'a [Test],
    head: &'a [Test],
    gives_up: bool,
) -> Option<Vec<Outcome<'a>>> {
    let key = |test: &'a Test| (&test.reference.file, &test.reference.path, test.doctest);
    let by_name: HashMap<_, usize> = head.iter().enumerate().map(|(index, test)| (key(test), index)).collect();
    let mut outcomes: Vec<Outcome> =
        base.iter().map(|test| Outcome { namesake: by_name.get(&key(test)).copied(), ..Outcome::default() }).collect();
    let changed = untouched(base, head, &mut outcomes);
    let taken: HashSet<usize> = outcomes.iter().flat_map(|outcome| outcome.successors.iter().copied()).collect();
    let open: Vec<usize> = (0..head.len()).filter(|index| !taken.contains(index)).collect();
    let mut matcher = Matcher { strength, pool: Pool::new(head, open) };

    // Each test has first claim on its namesake's checks, and exact twins are paired before anything is inferred.
    let mut left: Vec<Vec<(usize, Spot)>> = changed.iter().map(|test| checks(&base[*test]).collect()).collect();
    let likely: Vec<Vec<usize>> =
        changed.iter().map(|test| matcher.pool.likely(&base[*test], outcomes[*test].namesake)).collect();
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
            if pass == Pass::Merged && !left[slot].is_empty() && gives_up {
                return None;
            }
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
        if !outcome.losses.is_empty() && gives_up {
            return None;
        }
    }
    Some(outcomes)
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
    fn spot(&self, place: Place) -> Spot<'a> {
        self.pool.spot(place)
    }

    /// The checks that stand for nothing yet, those of the likely tests first.
    fn unused<'s>(&'s self, likely: &'s [usize]) -> impl Iterator<Item = Place> + 's {
        self.pool.free.ranked(likely).take(MAX_TRIED)
    }

    /// The test of the change that makes this check.
    fn find(&mut self, pass: Pass, owner: Owner, old: Spot<'a>, likely: &[usize], outcome: &Outcome) -> Option<usize> {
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
        let twins = self.pool.twins(claim)?;
        let shared = |place: &Place| match self.pool.owners[place] {
            user if user.0 == owner.0 => user.1 != owner.1 || old.repeats_the_last(),
            _ => Some(place.0) != outcome.namesake,
        };
        let place = match pass {
            Pass::Namesake => twins.free.within(outcome.namesake?).take(MAX_TWINS).find(fits),
            Pass::Merged => {
                let taken = outcome.successors.iter().flat_map(|test| twins.taken.within(*test));
                taken.filter(shared).take(MAX_TWINS).find(fits)
            }
            _ => twins.free.ranked(likely).take(MAX_TWINS).find(fits),
        }?;
        self.pool.take(place, owner);
        Some(place.0)
    }

    /// A step that unwraps a value, and so checks that there is one, or a count of checks that are now sure to be made.
    fn unwrapping(&self, old: Spot<'a>, likely: &[usize]) -> Option<Place> {
        let all = likely
            .iter()
            .take(1)
            .flat_map(|test| spots(&self.pool.head[*test]).map(|(case, spot)| ((*test, case, spot.index), spot)));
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
        let others = outcome.successors.iter().copied().filter(|test| Some(*test) != outcome.namesake);
        let near: Vec<usize> = outcome.namesake.into_iter().chain(others).collect();
        let likeness = |place: &Place| {
            let new = &self.spot(*place).event().term;
            let shared = new.parts().filter(|part| parts.contains(part)).count();
            let enough = if near.contains(&place.0) { shared > 0 } else { shared * 2 > parts.len() };
            enough.then_some((new == claim, near.contains(&place.0), shared, Reverse(*place)))
        };
        // A test that kept its name is explained only by what it, or a test that took over from it, now does.
        let candidates: Vec<Place> = match outcome.namesake {
            Some(_) => near.iter().flat_map(|test| self.pool.free.within(*test)).take(MAX_TRIED).collect(),
            None => self.unused(likely).collect(),
        };
        let closest = candidates.into_iter().filter_map(|place| Some((likeness(&place)?, place))).max();
        let closest = closest.map(|(_, place)| self.spot(place));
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
        let kept = LazyCell::new(|| self.pool.parts_of(outcome.namesake.as_slice()));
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
            // A test that stands for another of the base does not also stand for this one.
            let is_heir = |place: &Place| {
                outcome.namesake.is_none_or(|namesake| namesake == place.0 || !self.pool.claimed.contains(&place.0))
                    || outcome.successors.contains(&place.0)
            };
            let holders = || {
                let all = self.pool.holders(&step.term).into_iter().flat_map(|places| places.ranked(likely));
                all.take(MAX_TRIED).filter(is_heir)
            };
            // Most steps are where they were, so other tests are looked through only when one is not.
            let mut at_home = kept.get(&step.term).into_iter().flat_map(|places| places.ranked(&[]));
            let stands = |place: &Place| flaw(place).is_none();
            let place = at_home.find(stands).or_else(|| holders().find(stands));
            let grown = || {
                likely.iter().copied().find(|other| {
                    outside_tests
                        && spots(&self.pool.head[*other]).any(|(_, new)| extends(&new.event().term, &step.term))
                })
            };
            match place.map(|place| place.0).or_else(grown) {
                Some(holder) => outcome.successors.extend(smoke.then_some(holder)),
                None => {
                    let twin = holders().next();
                    outcome.losses.push(Loss {
                        old: step,
                        new: twin.map(|place| self.spot(place).event()),
                        flaw: twin.as_ref().and_then(flaw),
                    });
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
