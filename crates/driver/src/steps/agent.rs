//! One attempt by an agent.

use std::collections::BTreeSet;

use proofrun_agents::{Agent, Budget, Ending, Identity, Record, Sink, SinkError};
use proofrun_config::{AgentKind, Role};
use proofrun_engine::{
    Call, Event, Halt, Implemented, Job, Outcome, Plan, Reason, Review, Spent, Suite, Who, Written, blocked, schema,
};
use proofrun_gate::Provision;
use proofrun_git::GitError;
use proofrun_model::clip;
use proofrun_sandbox::Deadline;
use serde_json::{Value, json};

use super::{ended, unprovisioned};
use crate::overlay::Overlay;
use crate::prompts::{Briefing, diff_parts};
use crate::run::Run;
use crate::secrets::AGENT_ORIGIN;
use crate::transcript::{CUT_OFF, Transcript};
use crate::{DriveError, Result};

/// How many failures of held-out tests a ruling is shown, and how much of each.
const MOST_FAILURES: usize = 10;
const FAILURE_CHARS: usize = 2000;

impl Run<'_> {
    pub(super) fn consult(&mut self, call: &Call) -> Result<Event> {
        let (shared_limits, roster) = (&self.session.shared_limits, self.resources.roster.clone());
        let agent = roster.agent(call.job.role());
        let identity = agent.identity();
        let Some(_turn) = shared_limits.agents.enter(Some(self.since), &self.cancel) else {
            return Ok(self.cancellation());
        };
        if let Some(halt) = shared_limits.spent_out().or_else(|| shared_limits.paused(identity, self.session.wait)) {
            return Ok(Event::Halted { halt });
        }
        let is_trial = shared_limits.has_pause(identity);
        let event = self.call(agent, call)?;
        match &event {
            Event::Halted { halt } if halt.reason == Reason::LimitReached => shared_limits.pause(identity, halt),
            Event::Ended { .. } if is_trial => shared_limits.unpause(identity),
            _ => {}
        }
        Ok(event)
    }

    fn call(&mut self, agent: &dyn Agent, call: &Call) -> Result<Event> {
        if !self.agent_workspace.is_provisioned() {
            let _turn = self.turn_at_checks(None)?;
            if let Provision::Failed { command, output, .. } = self.agent_workspace.provision(&self.gate)? {
                return Ok(Event::Halted { halt: unprovisioned(&command, &output) });
            }
        }
        let role = call.job.role();
        self.log.record(Event::Assigned { who: who(agent.identity()) })?;
        let tree = self.tree_for(call)?;
        let visible = match call.job {
            Job::Review { .. } => self.pass().work.clone(),
            Job::Arbitrate(_) => Overlay::new(&self.repo, self.state())?.joined()?,
            _ => tree.clone(),
        };
        let reach = self.agent_workspace.prepare_for(call, &tree, &visible, &self.gate, &self.project)?;
        let held_out_failures = self.held_out_failures(call, &tree)?;
        self.keep(call, tree.clone())?;

        let state = self.state();
        let head_start =
            matches!(agent.identity().kind, AgentKind::Openai | AgentKind::Anthropic) && role != Role::Review;
        let (checkout, repo, project) = (&self.checkout, &self.repo, &self.project);
        let brief =
            Briefing { state, checkout, repo, project, call, tree: &tree, head_start, held_out_failures }.write()?;
        let transcript = Transcript::read(&self.log, call.conversation)?;
        let (limits, spent) = (&state.spec.limits, state.total_spent());
        let timeout = match role {
            Role::Plan | Role::PlanReview | Role::Tests => limits.design,
            Role::Implement => limits.implement,
            Role::Review => limits.review,
        };
        let worktree = self.agent_workspace.dir().to_owned();
        let request = proofrun_agents::Call {
            role,
            prompt: &self.log.secrets.mask(&brief.prompt),
            follow_up: Some(&self.log.secrets.mask(&brief.follow_up)),
            history: &transcript.records,
            resumed: !transcript.of_request().is_empty(),
            turns: limits.turns.saturating_sub(transcript.turns()),
            schema: &schema(role),
            worktree: &worktree,
            sandbox: &self.resources.sandbox.clone(),
            policy: &reach.policy,
            env: &reach.env.into_iter().collect(),
            home: &self.folder.home(call.conversation, &agent.identity().name),
            budget: Budget {
                tokens: state.token_limit.saturating_sub(spent.tokens),
                cost: state.cost_limit.map(|limit| limit - spent.cost),
            },
            deadline: Deadline::after(timeout),
            cancel: &self.cancel.clone(),
        };
        let mut listener = Listener { run: self, call, kind: agent.identity().kind, collected: None };
        let ending = agent.call(&request, &mut listener)?;
        let collected = listener.collected.filter(|_| is_orderly(&ending));
        let refused = collected.map_or_else(|| self.checkpoint(call), Ok)?;
        self.conclude(call, ending, refused)
    }

    /// Settles the attempt that a dead process left open. A stored ending is used, and otherwise the attempt is spent.
    pub(crate) fn recover(&mut self) -> Result<()> {
        let Some(call) = self.state().open_call().filter(|_| self.state().rest.is_none()).cloned() else {
            return Ok(());
        };
        let transcript = Transcript::read(&self.log, call.conversation)?;
        let ending = self.resources.roster.agent(call.job.role()).concluded(transcript.of_request());
        if ending.is_none() {
            self.log.note(CUT_OFF, &call)?;
        }
        let ending = ending.unwrap_or(Ending::Crashed { detail: "proofrun itself was ended while it worked".into() });
        let refused = self.checkpoint(&call)?;
        let event = self.conclude(&call, ending, refused)?;
        self.log.record(event)
    }

    fn tree_for(&self, call: &Call) -> Result<String> {
        let state = self.state();
        match call.job {
            Job::Plan | Job::PlanReview => Ok(state.spec.base_tree.clone()),
            Job::Tests => Ok(state.testing.tree.clone()),
            Job::Implement => Overlay::new(&self.repo, state)?.joined(),
            Job::Review { .. } => Ok(self.pass().tree.clone()),
            Job::Arbitrate(_) => Overlay::new(&self.repo, state)?.everything(),
        }
    }

    /// How the held-out tests that are up for a ruling fail. A verdict never says, since the implementer reads it.
    fn held_out_failures(&self, call: &Call, tree: &str) -> Result<Vec<String>> {
        let Job::Arbitrate(question) = &call.job else { return Ok(Vec::new()) };
        let asked =
            self.state().claims().iter().filter(|claim| claim.held_out && question.held_out.contains(&claim.criterion));
        let files: BTreeSet<_> = asked.map(|claim| claim.id.file.clone()).collect();
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let _turn = self.turn_at_checks(Some(self.since))?;
        let results = self.gate.run_held_out(tree, Vec::from_iter(files))?;
        let red = results.tests.iter().filter(|test| test.outcome.is_red());
        let failures = red.map(|test| format!("{}: {}", test.id, test.message)).chain(results.troubles);
        Ok(failures.take(MOST_FAILURES).map(|failure| clip(&failure, FAILURE_CHARS)).collect())
    }

    /// Journals what a writing agent has left in the worktree. Returns why that cannot be taken, if it cannot.
    fn checkpoint(&mut self, call: &Call) -> Result<Option<String>> {
        if !call.job.role().writes() {
            return Ok(None);
        }
        match self.agent_workspace.collect(call) {
            Ok(Some(tree)) if self.would_leak(&tree)? => {
                Ok(Some("its files hold a secret. Its edits were undone.".into()))
            }
            Ok(Some(tree)) => self.keep(call, tree).map(|()| None),
            Ok(None) => Ok(None),
            Err(DriveError::Git(error @ GitError::TooLarge { .. })) => {
                Ok(Some(format!("{error}. Its edits were undone.")))
            }
            Err(error) => Err(error),
        }
    }

    fn keep(&mut self, call: &Call, tree: String) -> Result<()> {
        let known = match call.job {
            Job::Tests => &self.state().testing.tree,
            Job::Implement => &self.state().building.work,
            _ => return Ok(()),
        };
        if tree == *known { Ok(()) } else { self.log.record(Event::Checkpoint { tree }) }
    }

    fn conclude(&mut self, call: &Call, ending: Ending, refused: Option<String>) -> Result<Event> {
        let agent_failed = |problem| ended(Outcome::AgentFailed { problem });
        Ok(match (ending, refused) {
            (Ending::Cancelled, _) => self.cancellation(),
            (ending, _) if let Some(halt) = halt_of(&ending) => Event::Halted { halt },
            (_, Some(problem)) => agent_failed(problem),
            (Ending::Stopped { result }, None) => ended(self.read(call, result)?.unwrap_or_else(|problem| {
                Outcome::AgentFailed { problem: format!("its result cannot be used: {problem}") }
            })),
            (Ending::TurnCap, None) if call.job == Job::Implement => {
                let tree = self.state().building.work.clone();
                ended(Outcome::Implemented { tree, result: Implemented::default(), capped: true })
            }
            (other, None) => agent_failed(format!("it {other}")),
        })
    }

    /// The outcome that a result stands for, or what is wrong with it.
    fn read(&self, call: &Call, result: Option<Value>) -> Result<std::result::Result<Outcome, String>> {
        let state = self.state();
        if let Some(why) = blocked(call.job.role(), result.as_ref()) {
            return Ok(Ok(Outcome::Blocked { why }));
        }
        let parts = match call.job {
            Job::Review { .. } => diff_parts(state, &self.repo, &self.pass().tree)?.len() as u32,
            _ => 1,
        };
        Ok(match (&call.job, result, &state.spec.ticket) {
            (Job::Implement, result, _) => Implemented::read(result).map(|result| Outcome::Implemented {
                tree: state.building.work.clone(),
                result,
                capped: false,
            }),
            (_, None, _) => Err("none was given".into()),
            (Job::Plan, Some(result), Some(ticket)) => Plan::read(result, ticket).map(|plan| Outcome::Planned { plan }),
            (Job::Tests, Some(result), _) => {
                Written::read(result, self.plan()).map(|Written { tests, test_changes }| {
                    let suite =
                        Suite { tree: state.testing.tree.clone(), claims: tests, test_changes, frozen: Vec::new() };
                    Outcome::Wrote { suite }
                })
            }
            (_, Some(result), _) => {
                Review::read(result).map(|Review { findings }| Outcome::Reviewed { findings, parts })
            }
        })
    }
}

/// Why the work cannot go on for now, if an ending is no fault of the agent's.
pub(crate) fn halt_of(ending: &Ending) -> Option<Halt> {
    Some(match ending {
        Ending::Limit { resets_at, detail } => {
            Halt { until: resets_at.map(|time| time.as_second()), ..Halt::new(Reason::LimitReached, detail) }
        }
        Ending::Unreachable { detail } => Halt::new(Reason::Unreachable, detail),
        Ending::AuthFailed { advice } => Halt::new(Reason::AuthFailed, advice),
        Ending::OverBudget => Halt::new(Reason::CostExhausted, "The run has used up its tokens or its money."),
        Ending::Cancelled => Halt::new(Reason::Interrupted, "The run was interrupted."),
        _ => return None,
    })
}

/// Whether no tool was cut short, so that nothing has been edited since the agent's last checkpoint.
fn is_orderly(ending: &Ending) -> bool {
    matches!(ending, Ending::Stopped { .. } | Ending::TurnCap)
}

fn who(identity: &Identity) -> Who {
    let Identity { name, kind, provider, model } = identity.clone();
    Who { name, kind: json!(kind).as_str().unwrap_or_default().into(), provider, model }
}

/// Journals what an agent reports.
struct Listener<'r, 'a> {
    run: &'r mut Run<'a>,
    call: &'r Call,
    kind: AgentKind,
    /// What came of the last checkpoint.
    collected: Option<Option<String>>,
}

impl Sink for Listener<'_, '_> {
    fn record(&mut self, record: Record) -> std::result::Result<(), SinkError> {
        if matches!(&record, Record::Ended { ending } if self.collected.is_none() || !is_orderly(ending)) {
            // A stored ending is believed after a crash, so the files that go with it are stored first.
            self.checkpoint()?;
        }
        let spent = match record.usage() {
            Some(usage) => Some(Spent { tokens: usage.tokens(), cost: usage.known_cost, unpriced: usage.unpriced }),
            // An agent that counts nothing, such as a command, has still cost something.
            None => (self.kind == AgentKind::Command).then(|| Spent { unpriced: 1, ..Spent::default() }),
        };
        if let Some(Spent { cost, .. }) = spent.filter(|spent| spent.cost > 0.0) {
            self.run.session.shared_limits.spend(cost);
            self.run.session.shared_limits.spent_out().inspect(|_| self.run.cancel.cancel());
        }
        let event = Event::Heard { conversation: self.call.conversation, spent, record: json!(record) };
        self.run.log.record(event).map_err(SinkError::new)
    }

    fn activity(&mut self, text: &str) {
        self.run.session.observer.activity(&self.run.log.secrets.mask(text));
    }

    fn warn(&mut self, text: &str) {
        self.run.session.observer.warn(&self.run.log.secrets.mask(text));
    }

    fn checkpoint(&mut self) -> std::result::Result<(), SinkError> {
        self.collected = Some(self.run.checkpoint(self.call).map_err(SinkError::new)?);
        Ok(())
    }

    fn secret(&mut self, value: &str) {
        self.run.log.secrets.add(AGENT_ORIGIN, value);
        self.run.gate.add_secrets(&self.run.log.secrets);
    }

    fn mask(&self, text: &str) -> String {
        self.run.log.secrets.mask(text)
    }
}
