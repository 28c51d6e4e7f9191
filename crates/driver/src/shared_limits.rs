//! What the runs of one process share: turns at agents and checks, gates, providers' usage limits, and a cost limit.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use jiff::Timestamp;
use proofrun_agents::Identity;
use proofrun_engine::{Halt, Reason};
use proofrun_gate::Pool;
use proofrun_model::locked;
use proofrun_sandbox::{Sandbox, SandboxError};

use crate::semaphore::PrioritySemaphore;

pub(crate) const FIRST_WAIT: Duration = Duration::from_secs(5);
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);

/// By default nothing is limited.
#[derive(Default)]
pub struct SharedLimits {
    pub(crate) agents: PrioritySemaphore,
    pub(crate) checks: PrioritySemaphore,
    pub(crate) gates: Pool,
    /// By the ticket's key.
    tickets: Mutex<BTreeMap<String, Arc<PrioritySemaphore>>>,
    /// Whether no run waits to start, so that nothing is gained by finishing one early.
    draining: AtomicBool,
    /// US dollars for all runs together.
    cost_limit: Option<f64>,
    cost: Mutex<f64>,
    pauses: Mutex<BTreeMap<String, Pause>>,
    /// Whether a limit with no time to it is left for each run to meet.
    dated_pauses_only: bool,
    sandbox: OnceLock<Sandbox>,
}

/// A provider's usage limit.
struct Pause {
    halt: Halt,
    /// When the next call may find out whether it still holds, in seconds since 1970.
    next_try: i64,
    backoff: Duration,
}

impl SharedLimits {
    /// At most `agents` agent calls and `checks` runs of the gate at a time, for at most `cost_limit` US dollars.
    pub fn new(agents: u32, checks: u32, cost_limit: Option<f64>) -> Self {
        Self {
            agents: PrioritySemaphore::new(agents),
            checks: PrioritySemaphore::new(checks),
            cost_limit,
            ..Self::default()
        }
    }

    /// A worker shares only limits that have a reset time. Its parked runs go back to the queue, so none would retry the others.
    pub fn of_worker(checks: u32) -> Self {
        Self { checks: PrioritySemaphore::new(checks), dated_pauses_only: true, ..Self::default() }
    }

    /// From now on, runs that have the most agent calls ahead of them get the first turn at the checks.
    pub fn drain(&self) {
        self.draining.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_draining(&self) -> bool {
        self.draining.load(Ordering::Relaxed)
    }

    /// Lets one run of a ticket through at a time. A batch can name it twice, as `12` and by its URL.
    pub(crate) fn ticket(&self, key: &str) -> Arc<PrioritySemaphore> {
        locked(&self.tickets).entry(key.into()).or_insert_with(|| Arc::new(PrioritySemaphore::new(1))).clone()
    }

    /// The sandbox's trial is made once.
    pub(crate) fn sandbox(&self) -> Result<Sandbox, SandboxError> {
        let sandbox = self.sandbox.get().cloned().map_or_else(Sandbox::select, Ok)?;
        Ok(self.sandbox.get_or_init(|| sandbox).clone())
    }

    pub(crate) fn spend(&self, cost: f64) {
        *locked(&self.cost) += cost;
    }

    /// Why no run may call a model any more, once the money is gone.
    pub fn spent_out(&self) -> Option<Halt> {
        let cost = *locked(&self.cost);
        let limit = self.cost_limit.filter(|limit| cost >= *limit)?;
        Some(Halt::new(Reason::CostExhausted, format!("The batch has cost ${cost:.2}, and its limit is ${limit:.2}.")))
    }

    /// The limit that another call to this agent's provider has met, while it holds.
    ///
    /// Where the provider gave no time, a run that `waits` is let through now and then to try for all of them.
    pub(crate) fn paused(&self, agent: &Identity, waits: bool) -> Option<Halt> {
        let mut pauses = locked(&self.pauses);
        let (pause, now) = (pauses.get_mut(account(agent))?, Timestamp::now().as_second());
        match pause.halt.until {
            Some(reset) => (now < reset).then(|| pause.halt.clone()),
            None if waits && now >= pause.next_try => {
                pause.backoff = (pause.backoff * 2).min(LONGEST_WAIT);
                pause.next_try = now.saturating_add_unsigned(pause.backoff.as_secs());
                None
            }
            None => Some(pause.halt.clone()),
        }
    }

    pub(crate) fn pause(&self, agent: &Identity, halt: &Halt) {
        if self.dated_pauses_only && halt.until.is_none() {
            return;
        }
        let next_try = Timestamp::now().as_second().saturating_add_unsigned(FIRST_WAIT.as_secs());
        let fresh = Pause { halt: halt.clone(), next_try, backoff: FIRST_WAIT };
        locked(&self.pauses).entry(account(agent).into()).or_insert(fresh).halt = halt.clone();
    }

    /// Whether a limit of this agent's provider is on record, so that a call which gets through shows it has ended.
    pub(crate) fn has_pause(&self, agent: &Identity) -> bool {
        locked(&self.pauses).contains_key(account(agent))
    }

    pub(crate) fn unpause(&self, agent: &Identity) {
        locked(&self.pauses).remove(account(agent));
    }
}

fn account(agent: &Identity) -> &str {
    agent.provider.as_deref().unwrap_or(&agent.name)
}
