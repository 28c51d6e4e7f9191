//! Gathers what each role is told.

use proofrun_config::decode;
use proofrun_engine::{Call, Job, Objection, Route, State, Task};
use proofrun_gate::Project;
use proofrun_git::{Checkout, Repo};
use proofrun_model::{clip, some_of};
use serde_json::{Value, json};

use super::head_start::text_of;
use super::parts::diff_parts;
use super::templates::render;
use crate::Result;
use crate::feedback::{describe_gap, describe_objection, describe_setback};
use crate::overlay::Overlay;
use crate::redact::Redactor;

const GUIDES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const GUIDE_BYTES: usize = 32 << 10;
/// How many of the project's commit subjects are shown as examples.
const SUBJECTS: usize = 6;

/// What an agent is told.
pub(crate) struct Brief {
    /// All that a fresh conversation needs.
    pub(crate) prompt: String,
    /// What is new to a conversation that goes on.
    pub(crate) follow_up: String,
}

pub(crate) struct Briefing<'a> {
    pub(crate) state: &'a State,
    pub(crate) checkout: &'a Checkout,
    pub(crate) repo: &'a Repo,
    pub(crate) project: &'a Project,
    pub(crate) call: &'a Call,
    /// What the worktree holds.
    pub(crate) tree: &'a str,
    /// Whether the agent has few turns, so that it should not spend them on finding its way.
    pub(crate) head_start: bool,
    /// For a ruling: what the held-out tests expected, and what they got.
    pub(crate) held_out_failures: Vec<String>,
}

impl Briefing<'_> {
    pub(crate) fn write(&self) -> Result<Brief> {
        let mut values = self.shared()?;
        let (template, own) = match &self.call.job {
            Job::Plan => ("plan.md", self.plan()?),
            Job::PlanReview => {
                ("plan-review.md", json!({"earlier": worded(&self.state.planning.objections, &Redactor::default())}))
            }
            Job::Tests => ("tests.md", self.tests()),
            Job::Implement => ("implement.md", self.implement()?),
            Job::Review { part } => ("review.md", self.review(*part as usize)?),
            Job::Arbitrate(question) => {
                let diff = diff_parts(self.state, self.repo, self.tree)?.swap_remove(0);
                let (verdict, failures) = (&self.state.building.failure, &self.held_out_failures);
                ("arbitrate.md", json!({"question": question, "verdict": verdict, "failures": failures, "diff": diff}))
            }
        };
        if let (Value::Object(values), Value::Object(own)) = (&mut values, own) {
            values.extend(own);
        }
        Ok(Brief { prompt: render(template, &values), follow_up: render("follow-up.md", &values) })
    }

    /// Every value has a default here, since an undefined one is an error.
    fn shared(&self) -> Result<Value> {
        let (state, ticket) = (self.state, self.state.spec.ticket.as_ref());
        let mut guide = Value::Null;
        for path in GUIDES {
            // One is often a link to the other, or only mentions it.
            let text = self.repo.read(&state.spec.base, path)?.and_then(|bytes| decode(&bytes));
            if let Some(text) = text.filter(|text| text.trim().contains(char::is_whitespace)) {
                guide = json!({"path": path, "text": text[..text.floor_char_boundary(GUIDE_BYTES)].trim()});
                break;
            }
        }
        let checks = self.project.components.iter().flat_map(|component| {
            let commands = [
                ("Install (done for you)", &component.prepare),
                ("Build", &component.build),
                ("Tests", &component.test),
                ("Type check", &component.typecheck),
                ("Lint", &component.lint),
                ("Format (proofrun applies it to changed files that were formatted before)", &component.format),
            ];
            let place = if component.path == "." { String::new() } else { format!(" in {}", component.path) };
            commands
                .map(|(name, command)| Some(format!("{name}{place}: `{}`", command.as_ref()?)))
                .into_iter()
                .flatten()
        });
        // The implementer must not learn even the names of held-out tests.
        let written = if self.call.job == Job::Implement { &[] } else { state.claims() };
        let (listing, files) = if self.head_start { self.starting_files()? } else { Default::default() };
        // A planner that gives no criteria gets the ticket's, whatever its last plan stated.
        let of_ticket = ticket.filter(|_| self.call.job == Job::Plan);
        let criteria = of_ticket.map_or(state.criteria(), |ticket| &ticket.criteria);
        Ok(json!({
            "role": self.call.job.role(),
            "ticket": ticket,
            "criteria": ticket.filter(|ticket| *criteria != [ticket.text.trim()]).map(|_| criteria),
            "are_stated": state.planning.plan.as_ref().is_some_and(|plan| !plan.criteria.is_empty()),
            "set_aside": state.set_aside(),
            "earlier_requests": state.spec.follow_up.as_ref().map(|follow_up| &follow_up.earlier.requests),
            "hand_edited": some_of(&Vec::from_iter(&state.building.hand_edited)),
            "advice": worded(&state.advice, &Redactor::default()),
            "red": state.red.as_ref().filter(|_| state.spec.must_fix_baseline()),
            "guide": guide,
            "notes": state.notes,
            "requests": state.spec.follow_up.iter().flat_map(|follow_up| &follow_up.requests).map(describe_objection).collect::<Vec<_>>(),
            "plan": state.planning.plan,
            "checks": checks.collect::<Vec<_>>(),
            "written": written,
            "listing": listing,
            "files": files,
            "agent_failure": state.agent_failure,
            "acceptance": [], "failure": null, "objections": [], "overruled": [], "tried": [],
        }))
    }

    fn plan(&self) -> Result<Value> {
        let objections = worded(&self.state.planning.objections, &Redactor::default());
        Ok(json!({"subject": "plan", "objections": objections, "commits": self.commit_style()?}))
    }

    /// What a commit's title should look like: the project's template if it has one, and else its latest subjects.
    fn commit_style(&self) -> Result<Value> {
        let subjects = self.checkout.subjects(&self.state.spec.base, SUBJECTS)?;
        let subjects: Vec<_> = subjects.iter().map(|subject| clip(subject, 100)).collect();
        Ok(json!({"template": self.project.config.commit_message, "subjects": subjects}))
    }

    fn tests(&self) -> Value {
        let testing = &self.state.testing;
        json!({
            "tested": self.state.planning.plan.as_ref().map(|plan| plan.tested()),
            "subject": "tests",
            "objections": worded(&testing.objections, &Redactor::default()),
            "failure": testing.failure,
            "tried": self.tried(Task::Tests, &Redactor::default()),
        })
    }

    fn implement(&self) -> Result<Value> {
        let (state, building) = (self.state, &self.state.building);
        let overlay = Overlay::new(self.repo, state)?;
        let redactor = self.redactor()?;
        let disputed = building.disputes.iter().map(|dispute| dispute.criterion);
        let frozen = state.testing.suite.as_ref().map_or(&[][..], |suite| &suite.frozen);
        let inherited = state.spec.follow_up.iter().flat_map(|follow_up| &follow_up.earlier.findings);
        let advice =
            inherited.chain(&state.advice).filter(|it| it.file.as_ref().is_none_or(|file| !frozen.contains(file)));
        Ok(json!({
            "advice": worded(advice, &redactor),
            "commits": self.commit_style()?,
            "is_planned": state.spec.route == Route::Run,
            "is_fix": state.spec.route == Route::Fix,
            "unit": if let Task::Unit(index) = self.call.task { Some(index + 1) } else { None },
            "acceptance": overlay.claims().filter(|claim| !claim.held_out).collect::<Vec<_>>(),
            "subject": "change",
            "objections": worded(&building.objections, &redactor),
            "failure": building.failure,
            "overruled": disputed.filter(|criterion| state.testing.is_sound(*criterion)).collect::<Vec<_>>(),
            "tried": self.tried(self.call.task, &redactor),
        }))
    }

    /// None of the implementer's words but its declared reasons.
    fn review(&self, part: usize) -> Result<Value> {
        let state = self.state;
        let mut declared = Vec::new();
        if let Some(pass) = &state.building.pass {
            for (what, excuses) in
                [("An existing test changed", &pass.test_changes), ("Not in the plan", &pass.extra_files)]
            {
                declared.extend(excuses.iter().map(|excuse| format!("{what}: {}: {}", excuse.path, excuse.reason)));
            }
            declared.extend(pass.notes.iter().map(|note| format!("The gate noticed: {note}")));
        }
        for dispute in state.building.disputes.iter().filter(|dispute| !state.testing.is_sound(dispute.criterion)) {
            declared.push(format!("The test of criterion {} is disputed: {}", dispute.criterion, dispute.why));
        }
        let parts = diff_parts(state, self.repo, self.tree)?;
        let gaps = state.proof().into_iter().flat_map(|proof| &proof.gaps).map(describe_gap);
        let held_out = state.claims().iter().any(|claim| claim.held_out);
        Ok(json!({
            "declared": declared,
            "earlier": worded(&state.reviewing.earlier, &Redactor::default()),
            "blind_spots": state.building.pass.as_ref().map(|pass| &pass.blind_spots),
            "proof": state.proof().map(|proof| proof.counts.to_string()),
            "gaps": gaps.collect::<Vec<_>>(),
            "diff": parts.get(part),
            "part": part + 1,
            "parts": parts.len(),
            "held_out": held_out,
        }))
    }

    /// What came of earlier attempts, for one that starts afresh.
    fn tried(&self, task: Task, redactor: &Redactor) -> Vec<String> {
        let Some(attempts) = self.state.attempts.get(&task).filter(|attempts| attempts.restarted) else {
            return Vec::new();
        };
        let lines = attempts.tried.iter().map(|(summary, setback)| {
            let result = redactor.apply(&describe_setback(setback));
            let result: Vec<_> = result.lines().take(4).map(str::trim).collect();
            format!("{} Result: {}", summary.as_deref().unwrap_or("An attempt with no summary."), result.join(" "))
        });
        lines.collect()
    }

    fn redactor(&self) -> Result<Redactor> {
        let reviewed = self.state.attempts.contains_key(&Task::Repair) || !self.state.advice.is_empty();
        let Some(suite) = self.state.testing.suite.as_ref().filter(|_| reviewed) else {
            return Ok(Redactor::default());
        };
        let files = self.repo.files(&suite.tree)?;
        let mut known = self.state.spec.ticket.as_ref().map(|ticket| ticket.text.clone()).unwrap_or_default();
        let (mut hidden, mut names) = (String::new(), Vec::new());
        for claim in &suite.claims {
            let text = text_of(&files, &claim.id.file)?.unwrap_or_default();
            if claim.held_out {
                hidden.push_str(&text);
                names.extend([claim.id.file.as_str(), claim.id.name.as_str()]);
            } else {
                known.push_str(&text);
            }
        }
        Ok(Redactor::new(&hidden, &names, &known))
    }
}

fn worded<'a>(objections: impl IntoIterator<Item = &'a Objection>, redactor: &Redactor) -> Vec<String> {
    objections.into_iter().map(|objection| redactor.apply(&describe_objection(objection))).collect()
}
