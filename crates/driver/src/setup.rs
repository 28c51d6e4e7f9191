//! Has the implementer draft `proofrun.toml`, and takes the draft only if the gate can work with it.

use std::path::Path;

use proofrun_agents::Budget;
use proofrun_config::{Component, LimitOverrides, Limits, REPO_FILE, RepoConfig, Role, decode};
use proofrun_engine::{Conversation, Halt, Options, Reason, Route};
use proofrun_gate::{Gate, GateError, Judge, Provision, Site};
use proofrun_git::{Checkout, Entry, Repo};
use proofrun_model::{Layer, LayerResult};
use proofrun_sandbox::Deadline;
use serde_json::json;

use crate::agent_workspace::AgentWorkspace;
use crate::bare::{CALL, Notes, apart, end_of};
use crate::prompts::render;
use crate::run::Resources;
use crate::{BareEnd, DriveError, Result, Session};

/// What the agent's worktree is made with, so that it needs nothing to be detected or installed.
const PLACEHOLDER: &str = "[[component]]\nname = \"project\"\nprepare = \"\"\ntest = \"true\"\n";
/// The change that a draft is tried on.
const TRIAL_FILE: &str = "proofrun-trial.txt";

pub enum Drafted {
    Accepted(String),
    /// Why the last draft was refused, or why the agent gave up.
    Refused(String),
    Halted(Halt),
}

impl Session {
    /// Works on the HEAD of `checkout`, with its files in `folder`. `detected` is the file that detection would write.
    pub fn draft_settings(
        &self,
        folder: &Path,
        checkout: &Checkout,
        detected: &str,
        options: &Options,
    ) -> Result<Drafted> {
        let folder = apart(folder);
        let (_lock, repo) = (folder.lock()?, Repo::create(&folder.git_dir(), checkout)?);
        let base = checkout.head()?;
        let limits =
            Limits::resolve(Route::Run.default_attempts(), &[&LimitOverrides::default(), &self.host.user.limits]);
        let resources = Resources::load(self, options)?;
        let mut site = self.host.site(&checkout.root, &base, options, &limits, &folder, &resources.sandbox);
        // A draft's commands are the agent's, so nothing that they download or build is kept.
        site.allowed.hide.push(std::mem::replace(&mut site.dirs.cache, folder.root.join("cache")));
        site.draft = Some(PLACEHOLDER.into());
        let gate = Gate::new(site.clone()).with_cancel(&self.interruption);
        let project = gate.project()?;
        let (workspace, roster) = (AgentWorkspace::new(&folder, &repo, project), resources.roster.clone());
        let agent = roster.agent(Role::Implement);
        if let Provision::Failed { output, .. } = workspace.provision(&gate)? {
            return Ok(Drafted::Halted(Halt::new(Reason::ProvisionFailed, output)));
        }
        let mut notes = Notes::open(self, folder.root.join("call.jsonl"), &workspace, resources, repo.tree_of(&base)?)?;

        let mut refusal = String::new();
        for attempt in 0..limits.attempts {
            let reach = workspace.prepare_for(&CALL, &notes.tree, &notes.tree, &gate, project)?;
            let (prompt, used) =
                (render("setup.md", &json!({"detected": detected, "refusal": refusal})), notes.usage());
            let request = proofrun_agents::Call {
                role: Role::Implement,
                prompt: &notes.resources.secrets.mask(&prompt),
                follow_up: None,
                history: &[],
                resumed: false,
                turns: limits.turns,
                schema: &json!({"type": "object", "properties": {"blocked": {"type": "string"}}, "required": []}),
                worktree: workspace.dir(),
                sandbox: &site.sandbox,
                policy: &reach.policy,
                env: &reach.env.into_iter().collect(),
                home: &folder.home(Conversation(attempt), &agent.identity().name),
                budget: Budget {
                    tokens: limits.tokens.saturating_sub(used.tokens()),
                    cost: limits.cost.map(|limit| limit - used.known_cost),
                },
                deadline: Deadline::after(limits.implement),
                cancel: &self.interruption,
            };
            let ending = agent.call(&request, &mut notes).map_err(|error| std::io::Error::other(error.0));
            let ending = ending.map_err(DriveError::at(&folder.root))?;
            let is_final =
                matches!(ending, proofrun_agents::Ending::Stopped { .. } | proofrun_agents::Ending::OverBudget);
            let mask = |text: &str| notes.resources.secrets.mask(text);
            let unfinished = match end_of(ending) {
                BareEnd::Halted(halt) => return Ok(Drafted::Halted(Halt { detail: mask(&halt.detail), ..halt })),
                BareEnd::GaveUp(why) if is_final => {
                    return Ok(Drafted::Refused(mask(&format!("the agent gave up: {why}"))));
                }
                BareEnd::GaveUp(why) => format!(": {why}"),
                BareEnd::Done => String::new(),
            };
            let text = repo.read(&notes.tree, REPO_FILE)?.and_then(|bytes| decode(&bytes));
            let Some(text) = text.map(|text| mask(&text)) else {
                refusal = mask(&format!("the agent did not write {REPO_FILE}{unfinished}"));
                continue;
            };
            self.observer.activity("trying the draft");
            let evidence = folder.root.join(format!("evidence-{attempt}"));
            let trial = Site { draft: Some(text.clone()), evidence, ..site.clone() };
            match overreach(&text).map_or_else(|| self.try_draft(&repo, trial), |why| Ok(Some(why)))? {
                Some(why) => refusal = mask(&why),
                None => return Ok(Drafted::Accepted(text)),
            }
        }
        Ok(Drafted::Refused(refusal))
    }

    /// Why the gate cannot work with the site's draft.
    fn try_draft(&self, repo: &Repo, site: Site) -> Result<Option<String>> {
        let file = Entry::file(repo.write_blob(b"trial\n")?);
        let tree = repo.edit(&repo.tree_of(&site.base)?, [(TRIAL_FILE, Some(file))])?;
        let gate = Gate::new(site).with_cancel(&self.interruption);
        let verdict = match gate.provision().and_then(|_| gate.judge(Judge { tree, ..Judge::default() })) {
            Err(error @ (GateError::Configuration(_) | GateError::Unprepared { .. })) => {
                return Ok(Some(error.to_string()));
            }
            verdict => verdict?,
        };
        let blocked = verdict
            .blocking()
            .next()
            .map(|it| format!("{}\n{}", it.message, it.excerpt.as_deref().unwrap_or_default()));
        let canary = verdict.layers.iter().find(|it| it.layer == Layer::Canary && it.result != LayerResult::Passed);
        let unseen = canary
            .map(|it| format!("no planted test was seen to fail: {}", it.reason.as_deref().unwrap_or("none ran")));
        Ok(verdict.setup_fault.clone().or(blocked).or(unseen))
    }
}

/// A draft gives commands only. What they may reach, what is excused and who is trusted are for the user to say.
fn overreach(text: &str) -> Option<String> {
    let config = match RepoConfig::parse(text.as_bytes()) {
        Ok(config) => config,
        Err(error) => return Some(error.to_string()),
    };
    let commands = |Component { name, path, prepare, build, test, report, typecheck, lint, format, .. }| Component {
        name,
        path,
        prepare,
        build,
        test,
        report,
        typecheck,
        lint,
        format,
        ..Component::default()
    };
    let components = config.components.iter().cloned().map(commands).collect();
    (config != RepoConfig { components, ..RepoConfig::default() })
        .then(|| "a draft may set only names, paths, commands and `report`; put other settings in comments".into())
}
