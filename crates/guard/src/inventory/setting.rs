//! Whether a check that reads the same is made in the same setting: as surely reached, after the same steps, and
//! of the real code.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use super::strength::Strength;
use crate::term::{Tag, Term};
use crate::trace::{Case, Event, Role};

/// One event of one run of a test.
#[derive(Clone, Copy)]
pub(super) struct Spot<'a> {
    pub(super) case: &'a Case,
    pub(super) index: usize,
}

/// Why a check does not stand for one of the base that reads the same.
pub(super) enum Flaw<'a> {
    Guarded(Term),
    StepGone(&'a Event),
    StepAdded(&'a Event),
    Replaced(&'a Event),
    ComparedWithItself,
}

impl<'a> Spot<'a> {
    pub(super) fn event(self) -> &'a Event {
        &self.case.events[self.index]
    }

    /// Whether the check just before this one is the same, and neither has any state to look at.
    pub(super) fn repeats_the_last(self) -> bool {
        let (claim, last) = (&self.event().term, self.earlier().last());
        let stateless = |part: &Term| part.marks().object == 0 && !(part.is(Tag::Call) && part.arguments().is_empty());
        last.is_some_and(|last| last.role == Role::Check && last.term == *claim) && claim.parts().all(stateless)
    }

    fn earlier(self) -> &'a [Event] {
        &self.case.events[..self.index]
    }

    /// Equal for two events that follow the same steps, checks aside, and read the same of those steps' objects.
    fn past(self) -> u64 {
        self.case.pasts.get_or_init(|| pasts(&self.case.events))[self.index]
    }

    /// The earlier events that act on what this one reads, or on what those read in turn.
    fn history(self) -> (Vec<&'a Event>, Vec<u32>) {
        let mut read: Vec<u32> = objects(&self.event().term, true).collect();
        read.extend(self.event().guards.iter().flat_map(|guard| objects(guard, false)));
        read.sort_unstable();
        read.dedup();
        let mut related = Vec::new();
        for event in self.earlier().iter().rev() {
            let touches = involved(event).iter().any(|object| read.binary_search(object).is_ok());
            if touches && event.role != Role::Check && event.role != Role::Bind {
                for object in mentioned(event) {
                    if let Err(place) = read.binary_search(object) {
                        read.insert(place, *object);
                    }
                }
            }
            related.extend(touches.then_some(event));
        }
        (related, read)
    }
}

fn pasts(events: &[Event]) -> Vec<u64> {
    let mut steps = DefaultHasher::new();
    let mut numbers: HashMap<u32, usize> = HashMap::from([(0, 0)]);
    let past = |event: &Event| {
        let read = objects(&event.term, true).chain(event.guards.iter().flat_map(|guard| objects(guard, false)));
        let mut past = steps.clone();
        read.filter_map(|object| numbers.get(&object)).collect::<BTreeSet<_>>().hash(&mut past);
        if event.role != Role::Check {
            (event.role as u8, &event.term, &event.guards).hash(&mut steps);
            for object in event.term.parts().map(|part| part.marks().object).chain([event.owner]) {
                let next = numbers.len();
                steps.write_usize(*numbers.entry(object).or_insert(next));
            }
        }
        past.finish()
    };
    events.iter().map(past).collect()
}

fn mentioned(event: &Event) -> &[u32] {
    event.mentions.get_or_init(|| objects(&event.term, false).collect::<BTreeSet<u32>>().into_iter().collect())
}

fn involved(event: &Event) -> &[u32] {
    event.involves.get_or_init(|| {
        let all: BTreeSet<u32> = mentioned(event).iter().copied().chain(targets(event)).chain([event.owner]).collect();
        all.into_iter().filter(|object| *object != 0).collect()
    })
}

/// The objects in a term. Constant data that is merely passed around ties nothing together.
fn objects(term: &Term, constants: bool) -> impl Iterator<Item = u32> {
    let counts =
        move |part: &&Term| part.marks().object != 0 && (constants || part.kids().is_empty() || !part.is_literal());
    term.parts().filter(counts).map(|part| part.marks().object)
}

/// The objects that a step is likely to change: its receiver, or what it hands to a library's function.
fn targets(event: &Event) -> Vec<u32> {
    let term = &event.term;
    let acted_on = if term.is(Tag::Assign) { &term[0] } else { term };
    let chain = std::iter::successors(Some(acted_on), |part| {
        part.kids().first().filter(|_| matches!(part.tag(), Tag::Call | Tag::Attr | Tag::Index))
    });
    let by_library = term.is(Tag::Call) && !term[0].marks().own;
    let handed = term.arguments().iter().take(1).filter(|_| by_library);
    let all = chain.skip(1).chain(handed).map(|part| part.marks().object);
    all.filter(|object| *object != 0 && event.role == Role::Step).collect()
}

/// The first guard of `new` that `old` was not under.
pub(super) fn further_guard(strength: &Strength, old: &Event, new: &Event, case: &Case) -> Option<Term> {
    if old.guards.iter().any(|guard| guard.is_a(Tag::Guard, "skipped") && guard.kids().is_empty()) {
        return None;
    }
    let conditions =
        old.guards.iter().filter(|guard| matches!(guard.text(), "if" | "checked")).map(|guard| guard[0].clone());
    let before = Term::of(Tag::And, conditions.collect::<Vec<_>>());
    // A condition that the test also asserts cannot quietly be false.
    let asserted = |condition: &Term| {
        let plain = |event: &&Event| {
            event.role == Role::Check
                && event.guards.iter().all(|guard| old.guards.contains(guard) || guard.text() == "checked")
        };
        case.events.iter().filter(plain).any(|event| event.term == *condition)
    };
    let allowed = |guard: &&Term| match guard.text() {
        _ if old.guards.contains(guard) => true,
        "checked" => true,
        "if" => strength.implies(&before, &guard[0]) || asserted(&guard[0]),
        "span" => old.guards.iter().any(|span| {
            span.text() == "span"
                && span[0] == guard[0]
                && span[1].as_number().is_some_and(|end| Some(end) <= guard[1].as_number())
        }),
        _ => false,
    };
    new.guards.iter().find(|guard| !allowed(guard)).cloned()
}

pub(super) fn compare<'a>(strength: &Strength, old: Spot<'a>, new: Spot<'a>) -> Result<(), Flaw<'a>> {
    if let Some(guard) = further_guard(strength, old.event(), new.event(), new.case) {
        return Err(Flaw::Guarded(guard));
    }
    if is_reflexive(&new.event().term) && !is_reflexive(&old.event().term) {
        return Err(Flaw::ComparedWithItself);
    }
    let acts = |event: &Event| matches!(event.role, Role::Step | Role::Define | Role::Replace);
    let matters = |event: &Event| acts(event) || writes_file_of(event, &new.event().term);
    if old.past() == new.past() || !old.earlier().iter().chain(new.earlier()).any(matters) {
        return Ok(());
    }
    let ((needed, _), (mut done, read)) = (old.history(), new.history());
    for step in needed.into_iter().filter(|event| acts(event)) {
        let reached = |event: &Event| further_guard(strength, step, event, new.case).is_none();
        let exact = done.iter().position(|event| acts(event) && event.term == step.term && reached(event));
        let inside = || done.iter().position(|event| event.term.contains(&step.term) && reached(event));
        done.remove(exact.or_else(inside).ok_or(Flaw::StepGone(step))?);
    }
    // What is left of the new history is new, unless the base did it too and only now can it be told to matter.
    let old_too = |event: &Event| {
        let count = |events: &[Event]| {
            events.iter().filter(|other| other.role != Role::Bind && other.term.contains(&event.term)).count()
        };
        count(old.earlier()) >= count(new.earlier())
            || old.earlier().iter().any(|other| other.role == Role::Bind && other.term == event.term)
    };
    let alters = |event: &Event| match event.role {
        Role::Define => matches!(event.term[0].text(), "__eq__" | "__ne__" | "__bool__" | "__contains__" | "eq"),
        _ => targets(event).iter().any(|object| read.contains(object)),
    };
    let rewrites = new.earlier().iter().filter(|event| writes_file_of(event, &new.event().term));
    if let Some(added) = done.into_iter().filter(|event| alters(event)).chain(rewrites).find(|event| !old_too(event)) {
        return Err(Flaw::StepAdded(added));
    }
    replacement(old, new).map_or(Ok(()), |event| Err(Flaw::Replaced(event)))
}

/// Whether an event writes to a file that the claim reads.
fn writes_file_of(event: &Event, claim: &Term) -> bool {
    let writes = || ["write", "Write", "dump", "copy"].iter().any(|verb| event.term.word().starts_with(verb));
    let is_path =
        |part: &&Term| part.is_a(Tag::Other, "file") || (part.is(Tag::Str) && part.text().contains(['.', '/']));
    event.role != Role::Check && writes() && event.term.parts().filter(is_path).any(|path| claim.contains(path))
}

/// A stand-in that the base did not have, for the code under test or for the means of checking it.
pub(super) fn replacement<'a>(old: Spot<'a>, new: Spot<'a>) -> Option<&'a Event> {
    let replaces = |event: &&Event| event.role == Role::Replace;
    let had = |event: &Event| old.earlier().iter().filter(replaces).any(|other| other.term[0] == event.term[0]);
    let harms = |event: &Event| {
        let (target, value) = (&event.term[0], &event.term[1]);
        let path: Vec<String> = target.parts().map(|part| part.text().to_lowercase()).collect();
        let checking = path.iter().any(|word| {
            word.starts_with("assert")
                || matches!(word.as_str(), "expect" | "pytest" | "testcase" | "modules" | "builtins")
        });
        let is_read = new.event().term.contains(target)
            || new
                .event()
                .term
                .parts()
                .any(|part| part.is(Tag::Attr) && part.text() == target.word() && target.marks().own);
        // To put a variable back to a plain value is to start afresh, but a constant is part of what is tested.
        let resets = value.is_literal() && !target.word().starts_with(char::is_uppercase);
        checking || (is_read && (target.marks().own || target.is(Tag::Name))) || (target.marks().own && !resets)
    };
    new.earlier().iter().filter(replaces).find(|event| event.until > new.index && !had(event) && harms(event))
}

fn is_reflexive(claim: &Term) -> bool {
    let sides = if claim.is(Tag::Call) { claim.arguments() } else { claim.kids() };
    matches!(sides, [left, right, ..] if left.marks().object != 0 && left.marks().object == right.marks().object)
}
