//! Has the implementer draft `proofrun.toml`, and takes the draft only if the gate can work with it.

use std::path::Path;

use proofrun_agents::{Ending, Record, Sink};
use proofrun_config::{Component, Limits, REPO_FILE, RepoConfig, decode};
use proofrun_engine::{Conversation, Halt, Options, Route};
use proofrun_gate::{Gate, GateError, Judge, Site};
use proofrun_git::{Checkout, Entry, Repo};
use proofrun_model::{Layer, LayerResult};
use serde_json::json;

use crate::folder::RunFolder;
use crate::prompts::render;
use crate::run::Resources;
use crate::standalone::Standalone;
use crate::{BareEnd, Result, Session};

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
        let folder = RunFolder::apart(folder);
        let (_lock, repo) = (folder.lock()?, Repo::create(&folder.git_dir(), checkout)?);
        let base = checkout.head()?;
        let limits = Limits::resolve(Route::Run.default_attempts(), &[&self.host.user.limits]);
        let resources = Resources::load(self, options)?;
        let mut site = self.host.site(&checkout.root, &base, options, &limits, &folder.root, &resources.sandbox);
        // A draft's commands are the agent's, so nothing that they download or build is kept.
        site.allowed.hide.push(std::mem::replace(&mut site.dirs.cache, folder.root.join("cache")));
        site.draft = Some(PLACEHOLDER.into());
        let mut standalone = Standalone::open(self, &folder, site.clone(), resources)?;

        let mut refusal = String::new();
        for attempt in 1..=limits.attempts {
            let prompt = render("setup.md", &json!({"detected": detected, "refusal": refusal}));
            let end = standalone.call(&prompt, Conversation(attempt), &Limits { attempts: 1, ..limits.clone() })?;
            let last = standalone.records.last();
            let is_final = matches!(last, Some(Record::Ended { ending: Ending::Stopped { .. } | Ending::OverBudget }));
            let mask = |text: &str| standalone.mask(text);
            let unfinished = match end {
                BareEnd::Halted(halt) => return Ok(Drafted::Halted(halt)),
                BareEnd::GaveUp(why) if is_final => return Ok(Drafted::Refused(format!("the agent gave up: {why}"))),
                BareEnd::GaveUp(why) => format!(": {why}"),
                BareEnd::Done => String::new(),
            };
            let text = repo.read(&standalone.tree, REPO_FILE)?.and_then(|bytes| decode(&bytes));
            let Some(text) = text.map(|text| mask(&text)) else {
                refusal = format!("the agent did not write {REPO_FILE}{unfinished}");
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
