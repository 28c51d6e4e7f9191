//! What differs between two agent programs, and what each is handed for one start.

use std::collections::BTreeMap;

use proofrun_config::AgentConfig;
use proofrun_model::elide;

use super::login::{Loan, Login};
use super::relay::{Extras, Service};
use crate::launch::{Launch, is_secret};
use crate::transcript::{Halt, Transcript};
use crate::{Call, Ending, Environment, Record, Reply, SinkError, ToolCall, Usage};
use proofrun_sandbox::Folder;

const STORED_OUTPUT_BYTES: usize = 64 << 10;

pub(super) trait Driver: Send + Sync {
    /// Whose models it uses when it is left to choose.
    fn provider(&self) -> Option<&'static str> {
        None
    }

    /// Fills in, from the program's own settings, which model the user has and where it is served. Nothing that
    /// could run a command is taken over.
    fn adopt(&self, _config: &mut AgentConfig, _environment: &mut Environment) {}

    /// How the program gets to its model, or else what the user should do about that.
    fn access(&self, config: &AgentConfig, environment: &Environment) -> Result<Access, &'static str>;

    /// The words that tell the model how to hand in its result.
    fn how_to_answer(&self, call: &Call<'_>) -> String {
        super::answer::how_to_answer_in_text(call)
    }

    /// Starts the program, gives it its `text`, and follows it to its end.
    fn converse(&self, program: &mut Program<'_, '_>) -> Result<Ending, Halt>;
}

#[derive(Default)]
pub(super) struct Access {
    /// Keys, and settings that go with them.
    pub(super) variables: BTreeMap<String, String>,
    pub(super) login: Option<Login>,
    /// Where the keys go. They then stay outside the sandbox.
    pub(super) relayed: Option<Service>,
    /// With no relay, the program has to add these itself.
    pub(super) extras: Extras,
    /// The hosts that the program itself connects to, besides `base_url`. None if they are not known.
    pub(super) hosts: Option<Vec<String>>,
    /// What to do if the service refuses.
    pub(super) advice: String,
}

impl Access {
    /// `url` is the service's, unless the agent's table names another.
    pub(super) fn by_key(config: &AgentConfig, usual: &str, variables: BTreeMap<String, String>, url: &str) -> Self {
        let advice = format!("set {} to a valid key", config.api_key_env.as_deref().unwrap_or(usual));
        let keys: Vec<_> = variables.iter().filter(|(name, _)| is_secret(name)).map(|(_, key)| key.clone()).collect();
        let url = config.base_url.as_deref().unwrap_or(url).into();
        let relayed = (!keys.is_empty()).then_some(Service { url, keys, extras: Extras::default() });
        Self { variables, relayed, hosts: Some(Vec::new()), advice, ..Self::default() }
    }

    pub(super) fn by_login(login: Login, command: &str, variables: BTreeMap<String, String>) -> Self {
        Self { variables, login: Some(login), advice: format!("log in again with `{command}`"), ..Self::default() }
    }

    #[must_use]
    pub(super) fn reaching(mut self, hosts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.hosts.get_or_insert_default().extend(hosts.into_iter().map(Into::into));
        self
    }
}

/// The key that the agent's table names.
pub(super) fn named_key<'a>(config: &AgentConfig, environment: &'a Environment) -> Option<&'a str> {
    environment.get(config.api_key_env.as_deref()?)
}

/// One start of an agent's program.
pub(super) struct Program<'a, 'call> {
    pub(super) call: &'a Call<'call>,
    pub(super) transcript: &'a mut Transcript<'call>,
    pub(super) config: &'a AgentConfig,
    pub(super) access: &'a Access,
    /// Where the program is to look for its model, if not in the usual place.
    pub(super) base_url: Option<&'a str>,
    pub(super) loan: &'a mut Option<Loan>,
    /// Where the program keeps its settings and conversations.
    pub(super) state: &'a Folder,
    pub(super) launch: Launch,
    /// The program's conversation: at first the one to continue, if any.
    pub(super) session: Option<String>,
    pub(super) text: String,
}

impl Program<'_, '_> {
    pub(super) fn enter_session(&mut self, id: &str) -> Result<(), SinkError> {
        // The id comes back to the program as an argument.
        if id.is_empty() || id.starts_with('-') || self.session.as_deref() == Some(id) {
            return Ok(());
        }
        self.session = Some(id.into());
        self.transcript.record(Record::Session { id: id.into() })
    }

    pub(super) fn said(&mut self, text: &str) -> Result<(), SinkError> {
        if text.trim().is_empty() {
            return Ok(());
        }
        self.transcript.activity(text);
        self.transcript.record(Record::Reply(Reply { text: text.into(), ..Reply::default() }))
    }

    /// `subject` is the command or path, for the progress display.
    pub(super) fn called(&mut self, call: ToolCall, subject: &str) -> Result<(), SinkError> {
        let root = format!("{}/", self.call.worktree.display());
        self.transcript.activity(&format!("{} {}", call.name, subject.replace(&root, "")));
        self.transcript.record(Record::Reply(Reply { calls: vec![call], ..Reply::default() }))
    }

    pub(super) fn got(&mut self, id: &str, output: &str, failed: bool) -> Result<(), SinkError> {
        self.transcript.record(Record::ToolOutput { id: id.into(), text: elide(output, STORED_OUTPUT_BYTES), failed })
    }

    pub(super) fn spend(&mut self, usage: Usage) -> Result<(), SinkError> {
        let is_rounding = usage.tokens() == 0 && usage.unpriced == 0 && usage.known_cost.abs() < 1e-9;
        if is_rounding { Ok(()) } else { self.transcript.record(Record::Spent { usage }) }
    }

    /// Records what is new in the program's count for its whole conversation.
    pub(super) fn spend_up_to(&mut self, total: Usage) -> Result<(), SinkError> {
        let recorded = self.spent_in_session();
        if total.tokens() > recorded.tokens() { self.spend(total.beyond(recorded)) } else { Ok(()) }
    }

    pub(super) fn use_own_xdg_folders(&mut self) {
        for name in ["config", "data", "state"] {
            self.launch.env(&format!("XDG_{}_HOME", name.to_uppercase()), self.state.path().join(name));
        }
    }

    /// What the records hold of the spending of the program's conversation, over all its calls.
    pub(super) fn spent_in_session(&self) -> Usage {
        let records = self.transcript.records().rev();
        records.take_while(|record| !matches!(record, Record::Session { .. })).filter_map(Record::usage).copied().sum()
    }
}
