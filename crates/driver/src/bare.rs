//! One call to the implementer with nothing around it, which is what a benchmark compares a run with.
//!
//! It has a run's worktree, dependencies and sandbox. Nothing judges its work, and it makes no ref and no receipt.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use proofrun_agents::{Budget, Ending, Record, Sink, SinkError, Usage};
use proofrun_config::{AgentKind, LimitOverrides, Limits, Role};
use proofrun_engine::{Call, Conversation, Halt, Job, Options, Reason, Route, Spent, Task, Ticket, blocked};
use proofrun_gate::{Gate, Provision, Site};
use proofrun_git::{Checkout, GitError};
use proofrun_sandbox::Deadline;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::agent_workspace::AgentWorkspace;
use crate::folder::RunFolder;
use crate::prompts::render;
use crate::run::{Resources, RunWorkspace};
use crate::secrets::AGENT_ORIGIN;
use crate::waiting::Waits;
use crate::{DriveError, Result, Session};

pub(crate) const CALL: Call =
    Call { job: Job::Implement, task: Task::Unit(0), attempt: 1, conversation: Conversation(0) };

pub struct Bare {
    pub end: BareEnd,
    /// What the agent left, on the base.
    pub patch: String,
    pub spent: Spent,
}

pub enum BareEnd {
    /// The agent stopped of its own accord, and did not say that it was blocked.
    Done,
    GaveUp(String),
    /// Something outside the agent is in the way. Calling again goes on from here.
    Halted(Halt),
}

/// A line of the call's file.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Line {
    Heard(Record),
    Tree(String),
}

impl Session {
    /// Who serves each role, by the role's name. It fails as the start of a run would.
    pub fn cast(&self, options: &Options) -> Result<BTreeMap<String, String>> {
        let roster = Resources::load(self, options)?.roster;
        Ok(Role::ALL.map(|role| (role.name().into(), roster.agent(role).identity().to_string())).into())
    }

    /// Where a gate works on the HEAD of `checkout` outside any run, with its files in `folder`.
    pub fn site_in(
        &self,
        folder: &Path,
        checkout: &Checkout,
        flags: &LimitOverrides,
        options: &Options,
    ) -> Result<Site> {
        let base = checkout.head()?;
        let workspace = RunWorkspace::open(apart(folder), checkout.clone(), &base, options)?;
        let limits = self.limits_of(&workspace, flags);
        Ok(self.host.site(&checkout.root, &base, options, &limits, &workspace.folder, &self.shared_limits.sandbox()?))
    }

    fn limits_of(&self, workspace: &RunWorkspace, flags: &LimitOverrides) -> Limits {
        let layers = [flags, &workspace.project.config.limits, &self.host.user.limits];
        Limits::resolve(Route::Run.default_attempts(), &layers)
    }

    /// Sets the implementer to work on the HEAD of `checkout`, or goes on with the call that `folder` holds.
    ///
    /// The one call has the turns and the time of all the attempts that a run gives its implementer for a unit.
    pub fn bare(
        &self,
        folder: &Path,
        checkout: &Checkout,
        ticket: &Ticket,
        flags: &LimitOverrides,
        options: &Options,
    ) -> Result<Bare> {
        let base = checkout.head()?;
        let workspace = RunWorkspace::open(apart(folder), checkout.clone(), &base, options)?;
        let (limits, resources) = (self.limits_of(&workspace, flags), Resources::load_for(self, options, &workspace)?);
        let RunWorkspace { folder, repo, project, .. } = &workspace;
        let site = self.host.site(&checkout.root, &base, options, &limits, folder, &resources.sandbox);
        let gate = Gate::new(site).with_cancel(&self.interruption);
        let (agent_workspace, roster, sandbox) =
            (AgentWorkspace::new(folder, repo, project), resources.roster.clone(), resources.sandbox.clone());
        let agent = roster.agent(Role::Implement);
        let mut notes =
            Notes::open(self, folder.root.join("call.jsonl"), &agent_workspace, resources, repo.tree_of(&base)?)?;

        let tests =
            project.components.iter().filter_map(|it| Some(json!({"path": it.path, "command": it.test.as_ref()?})));
        let prompt = render("bare.md", &json!({"issue": ticket.text, "tests": tests.collect::<Vec<_>>()}));
        let schema = json!({"type": "object", "properties": {"blocked": {"type": "string"}}, "required": []});
        let stored = agent.concluded(&notes.records).map(end_of).filter(|end| !matches!(end, BareEnd::Halted(_)));
        let (mut stored, mut waits) = (stored, Waits::default());
        let end = loop {
            if let Some(end) = stored.take() {
                break end;
            }
            if !agent_workspace.is_provisioned()
                && let Provision::Failed { command, output, .. } = agent_workspace.provision(&gate)?
            {
                break BareEnd::Halted(Halt::new(Reason::ProvisionFailed, format!("`{command}` failed:\n{output}")));
            }
            let reach = agent_workspace.prepare_for(&CALL, &notes.tree, &notes.tree, &gate, project)?;
            let (history, used) = (notes.records.clone(), notes.usage());
            let turns = history.iter().filter(|record| record.is_turn()).count() as u32;
            let request = proofrun_agents::Call {
                role: Role::Implement,
                prompt: &notes.resources.secrets.mask(&prompt),
                follow_up: None,
                history: &history,
                resumed: !history.is_empty(),
                turns: (limits.turns * limits.attempts).saturating_sub(turns),
                schema: &schema,
                worktree: agent_workspace.dir(),
                sandbox: &sandbox,
                policy: &reach.policy,
                env: &reach.env.into_iter().collect(),
                home: &folder.home(CALL.conversation, &agent.identity().name),
                budget: Budget {
                    tokens: limits.tokens.saturating_sub(used.tokens()),
                    cost: limits.cost.map(|limit| limit - used.known_cost),
                },
                deadline: Deadline::after(limits.implement * limits.attempts),
                cancel: &self.interruption,
            };
            let ending = agent.call(&request, &mut notes);
            let end = end_of(ending.map_err(|SinkError(cause)| DriveError::at(&notes.path)(io::Error::other(cause)))?);
            let BareEnd::Halted(halt) = &end else { break end };
            if !self.wait_out(halt, &mut waits, &self.interruption) {
                break end;
            }
            stored = self.interruption.is_cancelled().then(|| end_of(Ending::Cancelled));
        };

        let (used, secrets) = (notes.usage(), &notes.resources.secrets);
        // An agent that counts nothing has still cost something.
        let unpriced = used.unpriced + i64::from(agent.identity().kind == AgentKind::Command);
        let spent = Spent { tokens: used.tokens(), cost: used.known_cost, unpriced };
        let (end, patch) = match repo.full_patch(&base, &notes.tree) {
            Err(error @ GitError::TooLarge { .. }) => (BareEnd::GaveUp(error.to_string()), String::new()),
            patch => (end, patch?),
        };
        let end = match end {
            BareEnd::Done => BareEnd::Done,
            BareEnd::GaveUp(why) => BareEnd::GaveUp(secrets.mask(&why)),
            BareEnd::Halted(halt) => BareEnd::Halted(Halt { detail: secrets.mask(&halt.detail), ..halt }),
        };
        Ok(Bare { end, patch: secrets.mask(&patch), spent })
    }
}

/// A folder laid out as a run's, which is in no journal.
pub(crate) fn apart(root: &Path) -> RunFolder {
    RunFolder { id: root.display().to_string(), root: root.into(), receipt: PathBuf::new() }
}

pub(crate) fn end_of(ending: Ending) -> BareEnd {
    let halt = |reason| Halt::new(reason, format!("The agent {ending}"));
    match &ending {
        Ending::Stopped { result } => blocked(Role::Implement, result.as_ref()).map_or(BareEnd::Done, BareEnd::GaveUp),
        Ending::Malformed { .. } => BareEnd::Done,
        Ending::TurnCap | Ending::TimedOut | Ending::Crashed { .. } | Ending::OverBudget => {
            BareEnd::GaveUp(format!("it {ending}"))
        }
        Ending::Limit { resets_at, .. } => {
            BareEnd::Halted(Halt { until: resets_at.map(|time| time.as_second()), ..halt(Reason::LimitReached) })
        }
        Ending::Unreachable { .. } => BareEnd::Halted(halt(Reason::Unreachable)),
        Ending::AuthFailed { .. } => BareEnd::Halted(halt(Reason::AuthFailed)),
        Ending::Cancelled => BareEnd::Halted(halt(Reason::Interrupted)),
    }
}

/// What the agent has said and written so far, kept on disk so that none of it is bought twice.
pub(crate) struct Notes<'a> {
    session: &'a Session,
    path: PathBuf,
    file: File,
    agent_workspace: &'a AgentWorkspace,
    pub(crate) resources: Resources,
    records: Vec<Record>,
    pub(crate) tree: String,
}

impl<'a> Notes<'a> {
    pub(crate) fn open(
        session: &'a Session,
        path: PathBuf,
        agent_workspace: &'a AgentWorkspace,
        resources: Resources,
        tree: String,
    ) -> Result<Self> {
        let file = File::options().create(true).append(true).open(&path).map_err(DriveError::at(&path))?;
        let stored = fs::read(&path).map_err(DriveError::at(&path))?;
        let mut notes = Self { session, path, file, agent_workspace, resources, records: Vec::new(), tree };
        // A line that a crash tore is left out.
        let lines = stored.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
        lines.for_each(|line| notes.take(line));
        Ok(notes)
    }

    fn take(&mut self, line: Line) {
        match line {
            Line::Heard(record) => self.records.push(record),
            Line::Tree(tree) => self.tree = tree,
        }
    }

    fn write(&mut self, line: Line) -> std::result::Result<(), SinkError> {
        let mut value = serde_json::to_value(&line).map_err(SinkError::new)?;
        self.resources.secrets.mask_json(&mut value);
        let written = self.file.write_all(format!("\n{value}").as_bytes());
        written.and_then(|()| self.file.sync_data()).map_err(SinkError::new)?;
        self.take(line);
        Ok(())
    }

    pub(crate) fn usage(&self) -> Usage {
        self.records.iter().filter_map(Record::usage).copied().sum()
    }
}

impl Sink for Notes<'_> {
    fn record(&mut self, record: Record) -> std::result::Result<(), SinkError> {
        if matches!(record, Record::Ended { .. }) {
            // A stored ending is believed after a crash, so the files that go with it are stored first.
            self.checkpoint()?;
        }
        self.write(Line::Heard(record))
    }

    fn activity(&mut self, text: &str) {
        self.session.observer.activity(&self.resources.secrets.mask(text));
    }

    fn checkpoint(&mut self) -> std::result::Result<(), SinkError> {
        match self.agent_workspace.collect(&CALL) {
            Ok(Some(tree)) if tree != self.tree => self.write(Line::Tree(tree)),
            // As in a run, edits that come with a file over the limit are not taken.
            Ok(_) | Err(DriveError::Git(GitError::TooLarge { .. })) => Ok(()),
            Err(error) => Err(SinkError::new(error)),
        }
    }

    fn secret(&mut self, value: &str) {
        self.resources.secrets.add(AGENT_ORIGIN, value);
    }

    fn mask(&self, text: &str) -> String {
        self.resources.secrets.mask(text)
    }
}
