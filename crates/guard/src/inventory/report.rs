//! Says what was lost, in the file whose edit lost it.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use proofrun_model::{Code, Finding};

use super::compare::{Loss, Outcome};
use super::lines::Lines;
use super::setting::Flaw;
use super::strength::Strength;
use crate::Change;
use crate::syntax::Parsed;
use crate::term::{Tag, Term};
use crate::trace::{Event, Role, Site, Test};

/// One edit can lose many checks of a test, and a few of them tell the story.
const PER_TEST: usize = 3;

pub(super) struct Reporter<'a> {
    change: &'a Change<'a>,
    strength: &'a Strength,
    head: &'a [Test],
    before: Lines<'a>,
    after: Lines<'a>,
    /// For each file that was asked about, whether the change took a line out of it.
    shortened: RefCell<HashMap<String, bool>>,
    /// Likewise, the line at which the change keeps it from being parsed.
    broken: RefCell<HashMap<String, Option<u32>>>,
}

impl<'a> Reporter<'a> {
    pub(super) fn new(change: &'a Change<'a>, strength: &'a Strength, head: &'a [Test]) -> Self {
        let (before, after) = (Lines::new(change.base), Lines::new(change.head));
        Self { change, strength, head, before, after, shortened: RefCell::default(), broken: RefCell::default() }
    }

    fn broken_at(&self, file: &str) -> Option<u32> {
        let broken = |snapshot| Parsed::read(snapshot, file).and_then(|parsed| parsed.error_line());
        let newly = || broken(self.change.head).filter(|_| broken(self.change.base).is_none());
        *self.broken.borrow_mut().entry(file.to_owned()).or_insert_with(newly)
    }

    /// `leans_on` is the test code that the test's file loads, on either side.
    pub(super) fn issues(&self, test: &Test, outcome: &Outcome, leans_on: &BTreeSet<String>) -> Vec<Finding> {
        let reference = &test.reference;
        let name = match reference.name() {
            "" if test.doctest => "the file's doctest".to_owned(),
            "" => "the code outside tests".to_owned(),
            name if test.doctest => format!("the doctest of `{name}`"),
            name => format!("`{name}`"),
        };
        if let Some(line) = self.broken_at(&reference.file) {
            let issue = Finding::in_file(
                Code::TestsUnreadable,
                &reference.file,
                "this file can no longer be parsed, so it is unknown whether its tests are all there",
            );
            return vec![issue.at(line).help("mend the syntax here, or write it in a plainer way")];
        }
        if outcome.successors.is_empty() && outcome.losses.iter().all(|loss| loss.new.is_none()) {
            let issue = Finding::in_file(
                Code::TestRemoved,
                &reference.file,
                format!("{name} is gone, and no other test makes its checks"),
            );
            let issue = issue.at(reference.line).help("put the test back");
            return vec![outcome.losses.first().map_or(issue.clone(), |loss| issue.before(loss.old.term.to_string()))];
        }
        let mut seen = HashSet::new();
        let distinct = outcome.losses.iter().filter(|loss| match &loss.flaw {
            Some(Flaw::Guarded(guard)) => seen.insert((guard.digest(), 0)),
            Some(Flaw::Replaced(event) | Flaw::StepAdded(event) | Flaw::StepGone(event)) => {
                seen.insert((event.term.digest(), 0))
            }
            _ => seen.insert((u64::from(loss.old.origin.line), loss.old.site.line)),
        });
        let home = outcome.namesake.or(outcome.successors.first().copied()).map(|test| &self.head[test].reference);
        let issue = |loss: &Loss| {
            let mut issue = self.describe(&name, loss);
            let fallback =
                Site { file: home.unwrap_or(reference).file.as_str().into(), line: home.unwrap_or(reference).line };
            let site = self.culprit(loss, &reference.file, fallback, leans_on);
            (issue.file, issue.line) = (Some(site.file.to_string()), (site.line > 0).then_some(site.line));
            issue
        };
        distinct.take(PER_TEST).map(issue).collect()
    }

    fn describe(&self, name: &str, loss: &Loss) -> Finding {
        let issue = |code, message: String| Finding::in_file(code, "", message);
        let (before, after) = self.sides(loss.old, loss.new);
        let both = |issue: Finding| Finding { before: Some(before.clone()), after: after.clone(), ..issue };
        let shown = |lines: &Lines, event: &Event| lines.at(&event.site).unwrap_or_else(|| event.term.to_string());
        match (&loss.flaw, loss.new) {
            (Some(Flaw::Guarded(guard)), _) => {
                let (code, how) = guarded(guard);
                issue(code, format!("{name} {how}"))
                    .before(before)
                    .help("make it run, and fail, whenever it did on the base")
            }
            (Some(Flaw::Replaced(event)), _) => {
                let message = format!("{name} now runs against a stand-in for `{}`", event.term[0]);
                issue(Code::SubjectReplaced, message)
                    .after(shown(&self.after, event))
                    .help("test the real code, and mock only in new tests")
            }
            (Some(Flaw::StepGone(event)), _) => {
                let message = format!("{name} no longer takes a step that led up to one of its assertions");
                issue(Code::TestInputChanged, message)
                    .before(shown(&self.before, event))
                    .help("put the step back as it was")
            }
            (Some(Flaw::StepAdded(event)), _) => {
                let message = format!("{name} now alters a value before an assertion looks at it");
                issue(Code::TestInputChanged, message)
                    .after(shown(&self.after, event))
                    .help("take new steps after the old assertions, or in a new test")
            }
            (Some(Flaw::ComparedWithItself), _) => {
                both(issue(Code::AssertionWeakened, format!("{name} now compares a value with itself")))
                    .help("restore the comparison")
            }
            (None, _) if loss.old.role != Role::Check => {
                both(issue(Code::TestInputChanged, format!("{name} no longer does this, or does it with other values")))
                    .help("put the step back as it was")
            }
            (None, None) if loss.old.term.parts().any(|part| part.is_a(Tag::Other, "raised")) => {
                both(issue(Code::AssertionWeakened, format!("{name} now expects less of an error")))
                    .help("expect the same error as before")
            }
            (None, Some(new)) if self.strength.implies(&loss.old.term, &new.term) => {
                both(issue(Code::AssertionWeakened, format!("an assertion of {name} accepts more than it did")))
                    .help("restore the assertion, and mend the code")
            }
            (None, Some(_)) => {
                both(issue(Code::AssertionChanged, format!("an assertion of {name} no longer checks what it did")))
                    .help("restore the assertion, and add a new one beside it if one is needed")
            }
            (None, None) => both(issue(
                Code::AssertionRemoved,
                format!("an assertion or case of {name} is gone, or is no longer reached"),
            ))
            .help("put it back"),
        }
    }

    /// The lines as written, where they show the difference, and otherwise what they come to.
    fn sides(&self, old: &Event, new: Option<&Event>) -> (String, Option<String>) {
        let whole = |line: &String| line.matches(['(', '[', '{']).count() == line.matches([')', ']', '}']).count();
        let before = self.before.at(&old.site).filter(whole).filter(|_| self.is_gone(&old.site));
        let after = new.map(|new| self.after.at(&new.site).filter(whole));
        match (before, after) {
            (Some(before), None) => (before, None),
            (Some(before), Some(Some(after))) => (before, Some(after)),
            _ => (old.term.to_string(), new.map(|new| new.term.to_string())),
        }
    }

    fn is_gone(&self, site: &Site) -> bool {
        self.before
            .at(site)
            .is_some_and(|line| self.after.count(&site.file, &line) < self.before.count(&site.file, &line))
    }

    /// The changed file that a declaration would have to name.
    fn culprit(&self, loss: &Loss, file: &str, test: Site, leans_on: &BTreeSet<String>) -> Site {
        let changed = |site: &&Site| self.change.touches(&site.file);
        let now = |old: &Site| {
            let places = loss.new.into_iter().flat_map(|new| [&new.site, &new.origin]).chain([&test]);
            places.into_iter().find(|new| new.file == old.file).unwrap_or(old).clone()
        };
        let step = match loss.flaw {
            Some(Flaw::Replaced(event) | Flaw::StepAdded(event)) if changed(&&event.site) => return event.site.clone(),
            Some(Flaw::StepGone(event)) => Some(&event.site),
            _ => None,
        };
        if let Some(site) =
            step.into_iter().chain([&loss.old.site, &loss.old.origin]).filter(changed).find(|site| self.is_gone(site))
        {
            return now(site);
        }
        let lost_lines = |path: &&str| {
            let mut shortened = self.shortened.borrow_mut();
            *shortened.entry((*path).to_owned()).or_insert_with(|| self.before.exceeds(&self.after, path))
        };
        let suspects = || {
            [file, &test.file]
                .into_iter()
                .chain(leans_on.iter().map(String::as_str))
                .filter(|path| self.change.touches(path))
        };
        let guarded = matches!(loss.flaw, Some(Flaw::Guarded(_)));
        let path = suspects().find(|path| !guarded && lost_lines(path)).or_else(|| suspects().next()).unwrap_or(file);
        now(&Site { file: path.into(), line: 0 })
    }
}

fn guarded(guard: &Term) -> (Code, String) {
    let detail = guard.kids().first().map(Term::to_string).unwrap_or_default();
    match guard.text() {
        "skipped" | "not run" => (Code::TestDisabled, "is now skipped".to_owned()),
        "expected to fail" => (Code::TestDisabled, "is now allowed to fail".to_owned()),
        "retried" => (Code::TestDisabled, "is now retried until it passes".to_owned()),
        "left out by only" => (Code::TestDisabled, "no longer runs, because another test is marked `only`".to_owned()),
        "not named as a test" => (Code::TestDisabled, "is no longer named as a test".to_owned()),
        "built only for" => (Code::TestDisabled, format!("is now built only for {detail}")),
        "decorated" => (Code::TestDisabled, format!("is now wrapped in `{detail}`, which may keep it from failing")),
        "swallowed" | "raising" => {
            (Code::AssertionSwallowed, "now catches the failure of one of its checks".to_owned())
        }
        "unawaited" => (Code::AssertionSwallowed, "no longer waits for one of its checks".to_owned()),
        "after" => (Code::AssertionWeakened, format!("now also accepts its expected error from `{detail}`")),
        "span" | "first round only" => (Code::AssertionWeakened, "now runs fewer rounds".to_owned()),
        "if" => (Code::AssertionConditional, format!("now makes one of its checks only if `{detail}`")),
        "callback" => (
            Code::AssertionConditional,
            "now makes one of its checks in a function that may never be called".to_owned(),
        ),
        _ => (Code::AssertionConditional, "now makes one of its checks only on some runs".to_owned()),
    }
}
