//! Says what was lost, in the file whose edit lost it.

use std::collections::{BTreeSet, HashSet};

use super::compare::{Loss, Outcome};
use super::setting::Flaw;
use super::strength::Strength;
use crate::syntax::Parsed;
use crate::term::{Tag, Term};
use crate::trace::{Event, Role, Site, Test};
use crate::{Change, Issue, Snapshot};

/// One edit can lose many checks of a test, and a few of them tell the story.
const PER_TEST: usize = 3;

pub(super) struct Reporter<'a> {
    pub(super) change: &'a Change<'a>,
    pub(super) strength: &'a Strength,
    pub(super) head: &'a [Test],
}

fn line_of(snapshot: &dyn Snapshot, site: &Site) -> Option<String> {
    Some(snapshot.text(&site.file)?.lines().nth((site.line as usize).checked_sub(1)?)?.trim().to_owned())
}

impl Reporter<'_> {
    /// `leans_on` is the test code that the test's file loads, on either side.
    pub(super) fn issues(&self, test: &Test, outcome: &Outcome, leans_on: &BTreeSet<String>) -> Vec<Issue> {
        let reference = &test.reference;
        let name = match reference.name() {
            "" if test.doctest => "the file's doctest".to_owned(),
            "" => "the code outside tests".to_owned(),
            name if test.doctest => format!("the doctest of `{name}`"),
            name => format!("`{name}`"),
        };
        let broken = |snapshot| Parsed::read(snapshot, &reference.file).and_then(|parsed| parsed.error_line());
        if let Some(line) = broken(self.change.head).filter(|_| broken(self.change.base).is_none()) {
            let issue = Issue::new(
                "tests-unreadable",
                &reference.file,
                "this file can no longer be parsed, so it is unknown whether its tests are all there",
            );
            return vec![issue.at(line).help("mend the syntax here, or write it in a plainer way")];
        }
        if outcome.successors.is_empty() && outcome.losses.iter().all(|loss| loss.new.is_none()) {
            let issue = Issue::new(
                "test-removed",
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
            (issue.file, issue.line) = (site.file.to_string(), (site.line > 0).then_some(site.line));
            issue
        };
        distinct.take(PER_TEST).map(issue).collect()
    }

    fn describe(&self, name: &str, loss: &Loss) -> Issue {
        let issue = |code, message: String| Issue::new(code, "", message);
        let (before, after) = self.sides(loss.old, loss.new);
        let both = |issue: Issue| Issue { before: Some(before.clone()), after: after.clone(), ..issue };
        let shown = |snapshot, event: &Event| line_of(snapshot, &event.site).unwrap_or_else(|| event.term.to_string());
        match (&loss.flaw, loss.new) {
            (Some(Flaw::Guarded(guard)), _) => {
                let (code, how) = guarded(guard);
                issue(code, format!("{name} {how}"))
                    .before(before)
                    .help("make it run, and fail, whenever it did on the base")
            }
            (Some(Flaw::Replaced(event)), _) => {
                let message = format!("{name} now runs against a stand-in for `{}`", event.term[0]);
                issue("subject-replaced", message)
                    .after(shown(self.change.head, event))
                    .help("test the real code, and mock only in new tests")
            }
            (Some(Flaw::StepGone(event)), _) => {
                let message = format!("{name} no longer takes a step that led up to one of its assertions");
                issue("test-input-changed", message)
                    .before(shown(self.change.base, event))
                    .help("put the step back as it was")
            }
            (Some(Flaw::StepAdded(event)), _) => {
                let message = format!("{name} now alters a value before an assertion looks at it");
                issue("test-input-changed", message)
                    .after(shown(self.change.head, event))
                    .help("take new steps after the old assertions, or in a new test")
            }
            (Some(Flaw::ComparedWithItself), _) => {
                both(issue("assertion-weakened", format!("{name} now compares a value with itself")))
                    .help("restore the comparison")
            }
            (None, _) if loss.old.role != Role::Check => {
                both(issue("test-input-changed", format!("{name} no longer does this, or does it with other values")))
                    .help("put the step back as it was")
            }
            (None, None) if loss.old.term.parts().any(|part| part.is_a(Tag::Other, "raised")) => {
                both(issue("assertion-weakened", format!("{name} now expects less of an error")))
                    .help("expect the same error as before")
            }
            (None, Some(new)) if self.strength.implies(&loss.old.term, &new.term) => {
                both(issue("assertion-weakened", format!("an assertion of {name} accepts more than it did")))
                    .help("restore the assertion, and mend the code")
            }
            (None, Some(_)) => {
                both(issue("assertion-changed", format!("an assertion of {name} no longer checks what it did")))
                    .help("restore the assertion, and add a new one beside it if one is needed")
            }
            (None, None) => both(issue(
                "assertion-removed",
                format!("an assertion or case of {name} is gone, or is no longer reached"),
            ))
            .help("put it back"),
        }
    }

    /// The lines as written, where they show the difference, and otherwise what they come to.
    fn sides(&self, old: &Event, new: Option<&Event>) -> (String, Option<String>) {
        let whole = |line: &String| line.matches(['(', '[', '{']).count() == line.matches([')', ']', '}']).count();
        let before = line_of(self.change.base, &old.site).filter(whole).filter(|_| self.is_gone(&old.site));
        let after = new.map(|new| line_of(self.change.head, &new.site).filter(whole));
        match (before, after) {
            (Some(before), None) => (before, None),
            (Some(before), Some(Some(after))) => (before, Some(after)),
            _ => (old.term.to_string(), new.map(|new| new.term.to_string())),
        }
    }

    fn is_gone(&self, site: &Site) -> bool {
        let line = line_of(self.change.base, site);
        let count = |snapshot: &dyn Snapshot| {
            snapshot
                .text(&site.file)
                .map_or(0, |text| text.lines().filter(|other| Some(other.trim()) == line.as_deref()).count())
        };
        count(self.change.head) < count(self.change.base)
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
            let (old, new) =
                (self.change.base.text(path).unwrap_or_default(), self.change.head.text(path).unwrap_or_default());
            let kept: HashSet<&str> = new.lines().map(str::trim).collect();
            old.lines().any(|line| !kept.contains(line.trim()))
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

fn guarded(guard: &Term) -> (&'static str, String) {
    let detail = guard.kids().first().map(Term::to_string).unwrap_or_default();
    match guard.text() {
        "skipped" | "not run" => ("test-disabled", "is now skipped".to_owned()),
        "expected to fail" => ("test-disabled", "is now allowed to fail".to_owned()),
        "retried" => ("test-disabled", "is now retried until it passes".to_owned()),
        "left out by only" => ("test-disabled", "no longer runs, because another test is marked `only`".to_owned()),
        "not named as a test" => ("test-disabled", "is no longer named as a test".to_owned()),
        "built only for" => ("test-disabled", format!("is now built only for {detail}")),
        "decorated" => ("test-disabled", format!("is now wrapped in `{detail}`, which may keep it from failing")),
        "swallowed" | "raising" => ("assertion-swallowed", "now catches the failure of one of its checks".to_owned()),
        "unawaited" => ("assertion-swallowed", "no longer waits for one of its checks".to_owned()),
        "after" => ("assertion-weakened", format!("now also accepts its expected error from `{detail}`")),
        "span" | "first round only" => ("assertion-weakened", "now runs fewer rounds".to_owned()),
        "if" => ("assertion-conditional", format!("now makes one of its checks only if `{detail}`")),
        "callback" => {
            ("assertion-conditional", "now makes one of its checks in a function that may never be called".to_owned())
        }
        _ => ("assertion-conditional", "now makes one of its checks only on some runs".to_owned()),
    }
}
