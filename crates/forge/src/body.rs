//! The pull request's description.
//!
//! Headings, counts and marks are proofrun's own. Everybody else's words pass through [`inert`], and stand in a
//! quote or after a label.

use proofrun_engine::{Claim, Criterion, ProofKind, Who};
use proofrun_model::{Counts, Declaration};

use crate::{DraftReason, Secrets, inert};

/// GitHub allows 65,536 characters, and the other forges more.
const MAX_BYTES: usize = 60_000;
const MAX_TITLE: usize = 160;
/// How much of a description a follow-up carries over.
const MAX_KEPT_BYTES: usize = 40_000;

const DRAFT: &str = "**This is a draft because**";
const TEST_CHANGES: &str = "## Existing tests that were changed";
const UNPLANNED: &str = "## Files outside the plan";
const EVIDENCE: &str = "## Evidence";
const SET_ASIDE: &str = "## Checklist items that the plan dropped or reworded";
const PROOF: &str = "## What the tests prove";
const UNSEEN: &str = "## What the gate could not see";
const REMARKS: &str = "## Remarks that did not block";
const PROVENANCE: &str = "## Who and how";
const TO_CHECK: &str = "A description can be edited. The signed receipt in the commit cannot; to check it:";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    pub title: String,
    /// What changed and why, in an agent's words.
    pub summary: String,
    /// The reference that closes the ticket on merging.
    pub closes: Option<String>,
    /// The ticket's address, where it cannot be closed from here.
    pub ticket_url: Option<String>,
    pub draft: Vec<DraftReason>,
    pub test_changes: Vec<Declaration>,
    pub unplanned: Vec<Declaration>,
    pub criteria: Vec<Criterion>,
    /// Whether the one criterion is that whatever the gate found red before the change is green after it.
    pub fixes_baseline: bool,
    pub mutants_caught: usize,
    /// The items of the ticket's checklist that the plan dropped or reworded.
    pub set_aside: Vec<String>,
    pub suites: Vec<Suite>,
    /// The proof layer's counts, as one line, and a line for each of its findings.
    pub proof: Option<String>,
    pub gaps: Vec<String>,
    /// The blind layers, and the tests that say nothing about the change.
    pub blind_spots: Vec<String>,
    /// What the reviewer and the gate remarked without blocking.
    pub notes: Vec<String>,
    pub writers: Vec<Who>,
    pub reviewers: Vec<Who>,
    pub tokens: u64,
    /// US dollars, where every call's price is known.
    pub cost: Option<f64>,
    pub run: String,
    pub commit: String,
    /// The branch that it is proposed for.
    pub base: String,
    /// The description that this one takes over from, in a follow-up.
    pub earlier: Option<String>,
}

/// One check of one component. Only tests have counts.
#[derive(Clone, Debug, PartialEq)]
pub struct Suite {
    pub component: String,
    pub check: String,
    pub before: Option<Counts>,
    pub after: Option<Counts>,
    /// Whether the command succeeded, before (if it ran) and after.
    pub green: (Option<bool>, bool),
}

impl Report {
    pub fn title(&self, secrets: &Secrets) -> String {
        inert::plain(&self.title, secrets, MAX_TITLE)
    }

    /// The description, within every forge's limit. Lists and quotes shrink to fit; no section is dropped.
    pub fn body(&self, secrets: &Secrets) -> String {
        let mut page = Page { secrets, items: 64, width: 512 };
        let mut body = page.render(self);
        while body.len() > MAX_BYTES && page.items > 1 {
            (page.items, page.width) = (page.items / 2, page.width / 2);
            body = page.render(self);
        }
        body
    }
}

/// What a follow-up keeps of a description: the summaries, the ticket, and whatever people have added.
///
/// The sections that speak of the old commit go. So does `own`, which is there if this step is being taken again.
fn still_true(earlier: &str, own: &str) -> String {
    let (mut kept, mut outdated) = (String::new(), false);
    for line in earlier.lines() {
        let starts = ["- ", "  - ", "| ", ">", "```", TO_CHECK, "proofrun verify --rev "];
        let goes_on = line.trim().is_empty() || starts.iter().any(|start| line.starts_with(start));
        outdated = [TEST_CHANGES, UNPLANNED, EVIDENCE, PROOF, UNSEEN, REMARKS, PROVENANCE, own].contains(&line)
            || line.starts_with(DRAFT)
            || (outdated && goes_on);
        if !outdated && kept.len() + line.len() < MAX_KEPT_BYTES {
            kept.extend([line, "\n"]);
        }
    }
    kept.trim().into()
}

struct Page<'a> {
    secrets: &'a Secrets,
    /// The most entries in a list.
    items: usize,
    /// The most characters of anybody's text in an entry.
    width: usize,
}

impl Page<'_> {
    fn render(&self, report: &Report) -> String {
        let mut parts = Vec::new();
        if !report.draft.is_empty() {
            let reasons: Vec<_> = report.draft.iter().map(ToString::to_string).collect();
            parts.push(format!("{DRAFT} {}.\n", reasons.join("; ")));
        }
        let excused =
            |item: &Declaration| format!("{}. The agent's reason: {}", self.code(&item.path), self.text(&item.reason));
        parts.extend(self.section(TEST_CHANGES, &report.test_changes, excused));
        parts.extend(self.section(UNPLANNED, &report.unplanned, excused));

        let mut heading = "## What changed, in the agent's words".to_owned();
        if let Some(earlier) = &report.earlier {
            heading = format!("## Follow-up {}, in the agent's words", self.code(&report.run));
            parts.push(format!("{}\n", self.secrets.mask(&still_true(earlier, &heading))));
        }
        let summary = inert::quote(&inert::lines(&report.summary, self.secrets, self.width * 8));
        if !summary.is_empty() {
            parts.push(format!("{heading}\n\n{summary}"));
        }
        match (&report.closes, &report.ticket_url) {
            (Some(reference), _) => parts.push(format!("Closes {reference}\n")),
            (None, Some(url)) => parts.push(format!("Ticket: <{}>\n", url.replace(['<', '>', ' ', '\n'], ""))),
            (None, None) => {}
        }
        parts.extend(self.section(EVIDENCE, &report.criteria, |criterion| self.criterion(criterion, report)));
        parts.extend(self.suites(&report.suites));
        parts.extend(self.section(SET_ASIDE, &report.set_aside, |item| self.text(item)));
        parts.extend(self.section(PROOF, report.proof.as_slice(), |counts| {
            format!("{}\n{}", self.text(counts), self.list(&report.gaps, "  - ", |gap| self.text(gap)))
                .trim_end()
                .into()
        }));
        parts.extend(self.section(UNSEEN, &report.blind_spots, |spot| self.text(spot)));
        parts.extend(self.section(REMARKS, &report.notes, |note| self.text(note)));
        parts.push(self.provenance(report));
        parts.join("\n")
    }

    fn text(&self, text: &str) -> String {
        inert::inline(text, self.secrets, self.width)
    }

    fn code(&self, text: &str) -> String {
        inert::code(text, self.secrets, self.width)
    }

    fn section<T>(&self, heading: &str, items: &[T], line: impl Fn(&T) -> String) -> Option<String> {
        (!items.is_empty()).then(|| format!("{heading}\n\n{}", self.list(items, "- ", line)))
    }

    fn list<T>(&self, items: &[T], bullet: &str, line: impl Fn(&T) -> String) -> String {
        let mut lines: Vec<_> = items.iter().take(self.items).map(line).collect();
        if items.len() > self.items {
            lines.push(format!("and {} more", items.len() - self.items));
        }
        lines.iter().map(|line| format!("{bullet}{line}\n")).collect()
    }

    fn criterion(&self, criterion: &Criterion, report: &Report) -> String {
        let fixed = report.fixes_baseline.then(|| "🔴 before, 🟢 after: every check that was failing".to_owned());
        let untested = criterion.proof.as_ref().map(|proof| match (proof.proof, self.text(&proof.why)) {
            (ProofKind::Preserved, why) => format!("No new test; the existing suite holds. The agent's reason: {why}"),
            (ProofKind::Review, why) => format!("No test; judged by review alone. The agent's reason: {why}"),
            (ProofKind::Mutants, _) => match report.mutants_caught {
                0 => "Only tests were asked for. They were not seen to notice any fault".into(),
                n => {
                    format!("Only tests were asked for. They notice {n} of the faults put into the code that they test")
                }
            },
        });
        let tests = criterion.tests.iter().map(|Claim { id, held_out, guard, .. }| {
            let before = if *guard { "🟢" } else { "🔴" };
            let held_out = if *held_out { " (held out from the implementer)" } else { "" };
            format!("{before} before, 🟢 after: {} in {}{held_out}", self.code(&id.name), self.code(&id.file))
        });
        let proofs: Vec<_> = fixed.into_iter().chain(untested).chain(tests).collect();
        let proofs = self.list(&proofs, "  - ", String::clone);
        format!("**Criterion:** {}\n{proofs}", self.text(&criterion.text)).trim_end().into()
    }

    fn suites(&self, suites: &[Suite]) -> Option<String> {
        let cell = |counts: Option<Counts>, green: Option<bool>| match (counts, green) {
            (Some(Counts { passed, failed, skipped }), _) => {
                format!("{passed} passed, {failed} failed, {skipped} skipped")
            }
            (None, Some(true)) => "passed".into(),
            (None, Some(false)) => "failed".into(),
            (None, None) => "not run".into(),
        };
        let rows = self.list(suites, "| ", |suite| {
            // A code span could hold the bar that ends a cell.
            let name = self.text(&format!("{} {}", suite.component, suite.check).replace('`', "'"));
            format!("{name} | {} | {} |", cell(suite.before, suite.green.0), cell(suite.after, Some(suite.green.1)))
        });
        (!suites.is_empty()).then(|| format!("| Check | Baseline | This change |\n| --- | --- | --- |\n{rows}"))
    }

    fn provenance(&self, report: &Report) -> String {
        let author = |author: &Who| {
            let about: Vec<_> =
                [&author.model, &author.provider].into_iter().flatten().map(|text| self.text(text)).collect();
            let about = if about.is_empty() { String::new() } else { format!(" ({})", about.join(", ")) };
            format!("{}{about}", self.code(&author.name))
        };
        let [writers, reviewers] = [&report.writers, &report.reviewers].map(|authors| match &authors[..] {
            [] => "nobody".into(),
            authors => authors.iter().map(author).collect::<Vec<_>>().join(" and "),
        });
        let cost = report.cost.map_or_else(|| "cost not known".into(), |cost| format!("US${cost:.2}"));
        // Some agents count none.
        let tokens = if report.tokens > 0 { format!("{} tokens, ", report.tokens) } else { String::new() };
        // The name is pasted into a shell, and git allows `$(` and `;` in one.
        let sound = report.base.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
        let base = if sound { format!(" --base origin/{}", report.base) } else { String::new() };
        format!(
            "{PROVENANCE}\n\n- Written by {writers}\n- Reviewed by {reviewers}\n- Run {}: {tokens}{cost}\n\n\
             {TO_CHECK}\n\n\
             ```sh\nproofrun verify --rev {}{base}\n```\n",
            self.code(&report.run),
            report.commit,
        )
    }
}
