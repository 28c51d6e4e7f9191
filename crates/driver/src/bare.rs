//! One call to the implementer with nothing around it, which is what a benchmark compares a run with.
//!
//! Nothing judges its work, and it makes no ref and no receipt.

use std::collections::BTreeMap;
use std::path::Path;

use proofrun_agents::Ending;
use proofrun_config::{AgentKind, LimitOverrides, Limits, Role};
use proofrun_engine::{Conversation, Options, Route, Spent, Ticket};
use proofrun_gate::Site;
use proofrun_git::{Checkout, GitError};
use serde_json::json;

use crate::folder::RunFolder;
use crate::prompts::render;
use crate::run::{Resources, RunWorkspace};
use crate::standalone::Standalone;
use crate::waiting::Waits;
use crate::{BareEnd, Result, Session};

pub struct Bare {
    pub end: BareEnd,
    /// What the agent left, on the base.
    pub patch: String,
    pub spent: Spent,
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
        let workspace = RunWorkspace::open(RunFolder::apart(folder), checkout.clone(), &base, options)?;
        let limits = self.limits_of(&workspace, flags);
        Ok(self.host.site(&checkout.root, &base, options, &limits, folder, &self.shared_limits.sandbox()?))
    }

    fn limits_of(&self, workspace: &RunWorkspace, flags: &LimitOverrides) -> Limits {
        let overlay = [flags, &workspace.project.config.limits, &self.host.user.limits];
        Limits::resolve(Route::Run.default_attempts(), &overlay)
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
        let workspace = RunWorkspace::open(RunFolder::apart(folder), checkout.clone(), &base, options)?;
        let (limits, resources) = (self.limits_of(&workspace, flags), Resources::load_for(self, options, &workspace)?);
        let RunWorkspace { folder, repo, project, .. } = &workspace;
        let site = self.host.site(&checkout.root, &base, options, &limits, &folder.root, &resources.sandbox);
        let roster = resources.roster.clone();
        let (agent, mut standalone) = (roster.agent(Role::Implement), Standalone::open(self, folder, site, resources)?);
        let tests =
            project.components.iter().filter_map(|it| Some(json!({"path": it.path, "command": it.test.as_ref()?})));
        let prompt = render("bare.md", &json!({"issue": ticket.text, "tests": tests.collect::<Vec<_>>()}));
        let stored = agent.concluded(&standalone.records).map(|ending| standalone.end_of(&ending));
        let (mut stored, mut waits) = (stored.filter(|end| !matches!(end, BareEnd::Halted(_))), Waits::default());
        let end = loop {
            let end = stored.take().map_or_else(|| standalone.call(&prompt, Conversation(0), &limits), Ok)?;
            if !matches!(&end, BareEnd::Halted(halt) if self.wait_out(halt, &mut waits, &self.interruption)) {
                break end;
            }
            stored = self.interruption.is_cancelled().then(|| standalone.end_of(&Ending::Cancelled));
        };

        let used = standalone.usage();
        // An agent that counts nothing has still cost something.
        let unpriced = used.unpriced + i64::from(agent.identity().kind == AgentKind::Command);
        let spent = Spent { tokens: used.tokens(), cost: used.known_cost, unpriced };
        let secrets = &standalone.resources.secrets;
        let (end, patch) = match repo.full_patch(&base, &standalone.tree) {
            Err(error @ GitError::TooLarge { .. }) => {
                (BareEnd::GaveUp(secrets.mask(&error.to_string())), String::new())
            }
            patch => (end, secrets.mask(&patch?)),
        };
        Ok(Bare { end, patch, spent })
    }
}
