//! The steps that the gate takes. Tickets and agents are put in its terms here, and its findings in theirs.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use proofrun_engine::{Claim, Event, FORMAT_NOTE, Failure, HeldOut, Occasion, Outcome, Pass, Plan, Suite, Verify};
use proofrun_gate::{Acceptance, Finding, Frozen, GateError, Judge, Probe, Provision, Ran, Scope, Tidied, Verdict};
use proofrun_git::GitError;
use proofrun_model::{Code, some_of};
use serde_json::json;

use super::proof::hollow_criteria;
use super::{ended, unprovisioned};
use crate::Result;
use crate::feedback::{describe, headline, is_held_out};
use crate::overlay::{Overlay, to_freeze};
use crate::reconcile::{no_change, reconcile};
use crate::run::Run;

/// How much of the end of each command's output the audit trail keeps. The whole of it is in the run's logs.
const OUTPUT_BYTES: u64 = 64 << 10;

impl Run<'_> {
    pub(crate) fn plan(&self) -> &Plan {
        self.state().planning.plan.as_ref().expect("the engine has a plan before any test or code is written")
    }

    pub(crate) fn pass(&self) -> &Pass {
        self.state().building.pass.as_ref().expect("the engine reviews and delivers only what passed")
    }

    pub(super) fn provision(&mut self) -> Result<Event> {
        Ok(match self.gate.provision()? {
            Provision::Ready => ended(Outcome::Provisioned),
            Provision::Failed { command, output, .. } => Event::Halted { halt: unprovisioned(&command, &output) },
        })
    }

    pub(super) fn baseline(&mut self) -> Result<Event> {
        let baseline = match self.gate.baseline() {
            Err(GateError::Unprepared { command, output, .. }) => {
                return Ok(Event::Halted { halt: unprovisioned(&command, &output) });
            }
            baseline => baseline?,
        };
        self.note_commands(&baseline.commands)?;
        let red = Some(describe(&baseline.red, &[])).filter(|_| !baseline.red.is_empty());
        Ok(ended(Outcome::Measured { red, unusable: baseline.unusable }))
    }

    pub(super) fn probe(&mut self) -> Result<Outcome> {
        let mut suite = self.state().testing.draft.clone().expect("the engine probes only a draft");
        suite.tree = self.tidy(&self.without_abandoned_tests(&suite)?, &[])?;
        let verdict = match self.inspect(&suite.tree)? {
            Some(finding) => refused(Verdict::default(), vec![finding]),
            None => self.gate.probe(Probe {
                tree: suite.tree.clone(),
                tests: suite.claims.iter().map(acceptance).collect(),
                declarations: suite.test_changes.clone(),
            })?,
        };
        self.note_verdict(&suite.tree, &verdict)?;
        if !verdict.passed() {
            return Ok(Outcome::Failed(self.failure(&verdict)));
        }
        suite.frozen = to_freeze(&suite.claims, self.repo.changes(&self.state().spec.base_tree, &suite.tree)?);
        Ok(Outcome::Probed { suite })
    }

    /// A new file that an earlier draft claimed, and this one does not, may be faulty, or was held out.
    fn without_abandoned_tests(&self, draft: &Suite) -> Result<String> {
        let (state, is_claimed) = (self.state(), |path: &str| draft.claims.iter().any(|claim| claim.id.file == path));
        let mut changes = self.repo.changes(&state.spec.base_tree, &draft.tree)?;
        changes.retain(|new| new.old.is_none() && state.testing.claimed.contains(&new.path) && !is_claimed(&new.path));
        Ok(self.repo.edit(&draft.tree, changes.into_iter().map(|change| (change.path, None)))?)
    }

    pub(super) fn verify(&mut self, verify: &Verify) -> Result<Outcome> {
        let state = self.state().clone();
        let repo = self.repo.clone();
        let overlay = Overlay::new(&repo, &state)?;
        // What the implementer or the user left is judged as it is, so that an edit to a frozen test is seen.
        let is_theirs = !matches!(verify.occasion, Occasion::Early | Occasion::NewTests);
        let work = if is_theirs { state.building.work.clone() } else { overlay.joined()? };
        let frozen = overlay.frozen();
        let work = self.tidy(&work, &frozen)?;
        let tree = overlay.with_hidden(&work)?;
        let changed = repo.changes(&state.spec.base_tree, &work)?;
        let mut reconciled = reconcile(&state, self.plan(), &overlay, &frozen, &changed);
        if verify.full && changed.is_empty() && reconciled.findings.is_empty() {
            reconciled.findings.push(no_change("no file has changed"));
        }

        let suite = state.testing.suite.as_ref();
        // The implementer's edit to a frozen file is undone, and so its reason lapses.
        let own = state.building.test_changes.iter().filter(|declared| !frozen.contains(&declared.path));
        let declared = suite.iter().flat_map(|suite| &suite.test_changes).chain(own);
        let verdict = match self.inspect(&tree)? {
            Some(finding) => refused(Verdict::default(), vec![finding]),
            None => self.gate.judge(Judge {
                tree: tree.clone(),
                scope: if verify.full { Scope::Full } else { Scope::Touched },
                required: overlay.claims().map(acceptance).collect(),
                hidden: overlay.hidden(),
                frozen: suite.map(|suite| Frozen { tree: suite.tree.clone(), files: frozen.clone() }),
                must_fix_baseline: state.spec.must_fix_baseline(),
                // The engine has stopped before this on a baseline that the user does not accept.
                accept_baseline: true,
                pending_updates: overlay.pending_updates(),
                declarations: declared.cloned().collect(),
                // Only a tree that can go to review is worth its time.
                proof: self.proof_request().filter(|_| verify.full && reconciled.findings.is_empty()),
                strict: false,
                approval: None,
            })?,
        };
        let verdict = refused(verdict, reconciled.findings);
        self.note_verdict(&tree, &verdict)?;
        if !verdict.passed() {
            return Ok(Outcome::Failed(Failure { work: Some(work), ..self.failure(&verdict) }));
        }
        let is_unseen = |finding: &&Finding| finding.is_blind_spot() || finding.code == Code::TestsUnchecked;
        let (unseen, notes): (Vec<_>, Vec<_>) =
            verdict.findings.iter().filter(|finding| finding.gap().is_none()).partition(is_unseen);
        Ok(Outcome::Passed(Pass {
            work,
            tree,
            proof: self.proved(&verdict),
            notes: notes.into_iter().map(headline).collect(),
            blind_spots: unseen.into_iter().map(|finding| finding.message.clone()).collect(),
            test_changes: verdict.declared,
            evidence: verdict.evidence,
            extra_files: reconciled.extra_files,
            next_started: reconciled.next_started,
        }))
    }

    /// Formats a tree, and journals what ran and what came of it.
    fn tidy(&mut self, tree: &str, keep: &[String]) -> Result<String> {
        let Tidied { tree, commands, rewritten, left_alone } = self.gate.tidy(tree, keep)?;
        if commands.is_empty() {
            return Ok(tree);
        }
        self.note_commands(&commands)?;
        let ran: Vec<_> = commands.iter().map(|ran| format!("`{}`", ran.command)).collect();
        let changed = if rewritten.is_empty() { "nothing".into() } else { some_of(&rewritten) };
        let mut words = format!("{} rewrote {changed}", ran.join(" and "));
        if !left_alone.is_empty() {
            words += &format!("; left alone, being unformatted on the base too: {}", some_of(&left_alone));
        }
        if commands.iter().any(|ran| ran.exit != Some(0)) {
            words += "; the formatter itself failed";
        }
        self.log.note(FORMAT_NOTE, words)?;
        Ok(tree)
    }

    /// Journals a tree's diff, and says why it could never be delivered, if it could not.
    fn inspect(&mut self, tree: &str) -> Result<Option<Finding>> {
        let patch = match self.repo.readable_patch(&self.state().spec.base_tree, tree) {
            Err(error @ GitError::TooLarge { .. }) => {
                let finding = Finding::new(Code::DiffTooLarge, error.to_string());
                return Ok(Some(finding.help("remove generated files from the change")));
            }
            patch => patch?,
        };
        self.log.note("diff", json!({"tree": tree, "patch": patch}))?;
        Ok(self.unresolved_conflict(&patch))
    }

    fn failure(&self, verdict: &Verdict) -> Failure {
        let criteria: BTreeSet<_> = verdict.blocking().filter_map(|finding| finding.requirement).collect();
        let held_out = verdict.blocking().all(is_held_out).then(|| {
            let cannot_load = verdict.blocking().any(|finding| finding.code == Code::HeldOutUnloadable);
            if cannot_load { HeldOut::CannotLoad } else { HeldOut::Failed }
        });
        Failure {
            signature: verdict.signature.clone(),
            text: describe(verdict.blocking(), self.state().criteria()),
            criteria: criteria.into_iter().collect(),
            work: None,
            held_out,
            hollow: hollow_criteria(verdict.blocking()),
            static_checks_only: verdict
                .blocking()
                .all(|finding| matches!(finding.code, Code::LintFailed | Code::TypecheckFailed)),
        }
    }

    fn note_verdict(&mut self, tree: &str, verdict: &Verdict) -> Result<()> {
        self.note_commands(&verdict.commands)?;
        self.log.note(
            "verdict",
            json!({"tree": tree, "passed": verdict.passed(), "findings": verdict.findings, "proof": verdict.proof}),
        )
    }

    fn note_commands(&mut self, commands: &[Ran]) -> Result<()> {
        let noted = commands.iter().map(|ran| {
            let mut detail = json!(ran);
            detail["output"] = json!(ran.log.as_deref().and_then(|log| tail(log).ok()));
            detail
        });
        self.log.note("commands", noted.collect::<Vec<_>>())
    }
}

/// Adds the driver's own refusals to the gate's.
fn refused(mut verdict: Verdict, findings: Vec<Finding>) -> Verdict {
    for finding in &findings {
        verdict.signature.push_str(&format!(" {}:{}", finding.code, finding.file.as_deref().unwrap_or_default()));
    }
    let blocking = verdict.blocking().count();
    verdict.findings.splice(blocking..blocking, findings);
    verdict
}

fn acceptance(claim: &Claim) -> Acceptance {
    Acceptance { requirement: claim.criterion, id: claim.id.clone(), held_out: claim.held_out, guard: claim.guard }
}

fn tail(log: &Path) -> io::Result<String> {
    let (mut file, mut bytes) = (File::open(log)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(OUTPUT_BYTES)))?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}
