//! Signs the tree that passed, commits it in the user's repository, and puts it on a branch.

use std::fs;

use jiff::Timestamp;
use proofrun_engine::{Claim, Criterion, Outcome, ProofKind, Task};
use proofrun_git::{declaration_trailer, inert, one_line};
use serde_json::{Value, json};

use crate::run::Run;
use crate::{DriveError, Result, branches, commit_message, crash};

impl Run<'_> {
    pub(super) fn sign(&mut self) -> Result<Outcome> {
        let (state, pass) = (self.state(), self.pass());
        let claims = json!({
            "run": self.log.id,
            "command": state.spec.route,
            "title": state.spec.title(),
            "criteria": self.proofs(),
            "test_files": self.test_files()?,
            "unplanned_files": pass.extra_files,
            "written_by": state.building.authors,
            "edited_by_user": state.delivery.edited || !state.building.hand_edited.is_empty(),
            "review": {"by": state.reviewing.reviewers, "base_tree": state.spec.base_tree, "tree": state.reviewing.approved},
            "audit_trail": {"events": self.log.head.seq, "head": self.log.head.hash},
        });
        let receipt = self.folder.receipt.clone();
        let folder = receipt.parent().unwrap_or(&receipt);
        fs::create_dir_all(folder).map_err(DriveError::at(folder))?;
        self.gate.sign(pass.evidence.as_deref().unwrap_or_default(), claims, &receipt)?;
        Ok(Outcome::Signed { receipt })
    }

    fn proofs(&self) -> Vec<Value> {
        let state = self.state();
        let proof = |Criterion { number, text, proof, tests }| {
            // The receipt travels in a commit message, and a criterion can be a whole ticket.
            let text = &text[..text.floor_char_boundary(300)];
            let tests = tests.iter().map(|Claim { id, held_out, guard, .. }| {
                json!({"file": id.file, "name": id.name, "held_out": held_out, "guard": guard})
            });
            let mut claim = json!({"criterion": number, "text": text, "proof": "test", "tests": Vec::from_iter(tests)});
            if let Some(proof) = proof {
                (claim["proof"], claim["why"]) = (json!(proof.proof), json!(proof.why));
                if proof.proof == ProofKind::Mutants {
                    claim["mutants_caught"] = json!(state.mutants_caught());
                }
            }
            claim
        };
        state.criteria_with_proofs().into_iter().map(proof).collect()
    }

    /// One commit for each unit. The last holds exactly the signed tree, and carries the receipt.
    pub(super) fn commit(&mut self) -> Result<Outcome> {
        let (state, plan, pass) = (self.state(), self.plan(), self.pass());
        let subject = self.unplanned_subject()?;
        let titles = plan.units.iter().map(|unit| subject.as_deref().unwrap_or(&unit.title));
        let mut steps: Vec<_> = titles.zip(state.building.milestones.iter().map(String::as_str)).collect();
        if steps.len() > 1 && state.attempts.get(&Task::Repair).is_some_and(|repair| repair.spent > 0) {
            steps.push(("Resolve the findings of the checks and the review", &pass.tree));
        }
        if let Some(last) = steps.last_mut() {
            last.1 = &pass.tree;
        }
        steps.dedup_by_key(|(_, tree)| *tree);

        let (mut commit, time) = (state.spec.base.clone(), Timestamp::now().as_second());
        for (index, (title, tree)) in steps.iter().enumerate() {
            let template = self.project.config.commit_message.as_deref().unwrap_or("{title}");
            let mut message = template.replace("{title}", &one_line(title));
            if index + 1 == steps.len() {
                message = self.closing_message(&message, title)?;
            } else if *tree == state.spec.base_tree {
                continue;
            }
            crash::effect(|| self.checkout.import(&self.repo, tree))?;
            let parents = if commit == state.spec.base { state.spec.parents() } else { vec![commit.as_str()] };
            commit = crash::effect(|| self.checkout.commit(tree, &parents, &message, time))?;
        }
        branches::pin(&self.checkout, &self.log.id, &commit)?;
        Ok(Outcome::Committed { commit })
    }

    fn closing_message(&self, subject: &str, title: &str) -> Result<String> {
        let changes = self.pass().test_changes.iter().map(declaration_trailer);
        let trailers: Vec<_> = changes.chain([format!("Proofrun-Run: {}", self.log.id)]).collect();
        let body = inert(&commit_message::body(self.state(), title));
        let paragraphs = [subject.trim(), &body, &trailers.join("\n")].map(str::to_owned);
        let message = paragraphs.into_iter().filter(|paragraph| !paragraph.is_empty()).collect::<Vec<_>>().join("\n\n");
        let receipt = &self.folder.receipt;
        let envelope = proofrun_receipt::Envelope::read(receipt)?;
        Ok(proofrun_receipt::attach(&message, &envelope))
    }

    /// A rerun takes the place of this ticket's last delivery, which its own run's ref keeps.
    pub(super) fn promote(&mut self) -> Result<Outcome> {
        let (spec, delivery) = (&self.state().spec, &self.state().delivery);
        let ours = self.session.host.replaceable_commits(spec)?;
        let commit = delivery.commit.as_deref().expect("the engine promotes only what is committed");
        self.refuse_leaks(commit, &self.log.secrets)?;
        let branch = branches::place(&self.checkout, &spec.branch, commit, &ours)?;
        if let Some((unverified, commit)) = delivery.unverified.as_ref().filter(|_| !delivery.edited) {
            branches::remove(&self.checkout, &branches::full_name(unverified), commit)?;
        }
        if branch != spec.branch && (spec.follow_up.is_some() || spec.options.branch.is_some()) {
            let words = format!("{} is checked out or has moved, so the work is on {branch}", spec.branch);
            self.session.observer.warn(&words);
        }
        Ok(Outcome::Promoted { branch })
    }
}
