//! The implementer at work outside any run. It has a run's worktree, dependencies and sandbox, and no journal.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use proofrun_agents::{Budget, Ending, Record, Sink, SinkError, Usage};
use proofrun_config::{Limits, Role};
use proofrun_engine::{Call, Conversation, Halt, Job, Reason, Task, blocked};
use proofrun_gate::{Gate, Provision, Site};
use proofrun_git::{GitError, Repo};
use proofrun_sandbox::Deadline;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::agent_workspace::AgentWorkspace;
use crate::folder::RunFolder;
use crate::run::Resources;
use crate::secrets::AGENT_ORIGIN;
use crate::steps::{halt_of, unprovisioned};
use crate::{DriveError, Result, Session};

const CALL: Call = Call { job: Job::Implement, task: Task::Unit(0), attempt: 1, conversation: Conversation(0) };

pub enum BareEnd {
    /// The agent stopped of its own accord, and did not say that it was blocked.
    Done,
    GaveUp(String),
    /// Something outside the agent is in the way. Calling again goes on from here.
    Halted(Halt),
}

/// What the agent has said and written is kept on disk in these lines, so that none of it is bought twice.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Line {
    Heard(Record),
    Tree(String),
}

pub(crate) struct Standalone<'a> {
    session: &'a Session,
    folder: &'a RunFolder,
    gate: Gate<'a>,
    workspace: AgentWorkspace,
    pub(crate) resources: Resources,
    path: PathBuf,
    pub(crate) records: Vec<Record>,
    pub(crate) tree: String,
}

impl<'a> Standalone<'a> {
    /// Goes on from whatever `folder` holds.
    pub(crate) fn open(session: &'a Session, folder: &'a RunFolder, site: Site, resources: Resources) -> Result<Self> {
        let (repo, path) = (Repo::open(&site.git_dir)?, folder.root.join("call.jsonl"));
        let (tree, gate) = (repo.tree_of(&site.base)?, Gate::new(site).with_cancel(&session.interruption));
        let workspace = AgentWorkspace::new(folder, &repo, gate.project()?);
        let stored = if path.exists() { fs::read(&path).map_err(DriveError::at(&path))? } else { Vec::new() };
        let mut standalone = Self { session, folder, gate, workspace, resources, path, records: Vec::new(), tree };
        // A line that a crash tore is left out.
        let lines = stored.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
        lines.for_each(|line| standalone.take(line));
        Ok(standalone)
    }

    /// One call with the turns and time of all of `limits.attempts`. Conversation 0 goes on from the stored records.
    pub(crate) fn call(&mut self, prompt: &str, conversation: Conversation, limits: &Limits) -> Result<BareEnd> {
        if !self.workspace.is_provisioned()
            && let Provision::Failed { command, output, .. } = self.workspace.provision(&self.gate)?
        {
            return Ok(BareEnd::Halted(unprovisioned(&command, &self.mask(&output))));
        }
        let reach = self.workspace.prepare_for(&CALL, &self.tree, &self.tree, &self.gate, self.gate.project()?)?;
        let history = if conversation == CALL.conversation { self.records.clone() } else { Vec::new() };
        let turns = history.iter().filter(|record| record.is_turn()).count() as u32;
        let (session, roster, used) = (self.session, self.resources.roster.clone(), self.usage());
        let (agent, worktree) = (roster.agent(Role::Implement), self.workspace.dir().to_owned());
        let request = proofrun_agents::Call {
            role: Role::Implement,
            prompt: &self.mask(prompt),
            follow_up: None,
            history: &history,
            resumed: !history.is_empty(),
            turns: (limits.turns * limits.attempts).saturating_sub(turns),
            schema: &json!({"type": "object", "properties": {"blocked": {"type": "string"}}, "required": []}),
            worktree: &worktree,
            sandbox: &self.resources.sandbox.clone(),
            policy: &reach.policy,
            env: &reach.env.into_iter().collect(),
            home: &self.folder.home(conversation, &agent.identity().name),
            budget: Budget {
                tokens: limits.tokens.saturating_sub(used.tokens()),
                cost: limits.cost.map(|limit| limit - used.known_cost),
            },
            deadline: Deadline::after(limits.implement * limits.attempts),
            cancel: &session.interruption,
        };
        let ending = agent.call(&request, self)?;
        Ok(self.end_of(&ending))
    }

    pub(crate) fn end_of(&self, ending: &Ending) -> BareEnd {
        let why = match (ending, halt_of(ending)) {
            (Ending::Stopped { result }, _) => blocked(Role::Implement, result.as_ref()),
            (Ending::Malformed { .. }, _) => None,
            (_, Some(halt)) if halt.reason != Reason::CostExhausted => {
                return BareEnd::Halted(Halt { detail: self.mask(&format!("The agent {ending}")), ..halt });
            }
            _ => Some(format!("it {ending}")),
        };
        why.map_or(BareEnd::Done, |why| BareEnd::GaveUp(self.mask(&why)))
    }

    pub(crate) fn usage(&self) -> Usage {
        self.records.iter().filter_map(Record::usage).copied().sum()
    }

    fn take(&mut self, line: Line) {
        match line {
            Line::Heard(record) => self.records.push(record),
            Line::Tree(tree) => self.tree = tree,
        }
    }

    fn write(&mut self, line: Line) -> std::result::Result<(), SinkError> {
        let mut value = json!(line);
        self.resources.secrets.mask_json(&mut value);
        let append = |mut file: File| file.write_all(format!("\n{value}").as_bytes()).and_then(|()| file.sync_data());
        let written = File::options().create(true).append(true).open(&self.path).and_then(append);
        written.map_err(DriveError::at(&self.path)).map_err(SinkError::new)?;
        self.take(line);
        Ok(())
    }
}

impl Sink for Standalone<'_> {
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
        match self.workspace.collect(&CALL) {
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
