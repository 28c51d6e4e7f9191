//! The cart project on Gitea, with its ticket as issue 1, so that its pull request is number 2.

use std::ops::Deref;
use std::path::Path;

use serde_json::{Value, json};

use super::gitea::{GITEA, Hosted};
use super::relay::Relay;
use crate::runs::cart::{CONFIG, Cart};
use crate::runs::model::Model;
use crate::stage::Done;

pub(super) const BRANCH: &str = "proofrun/issue-1";

pub(super) struct Shop {
    pub(super) hosted: Hosted,
    pub(super) model: Model,
}

impl Shop {
    /// Its default branch trusts the stage's key, and its reviewer is from another provider.
    pub(super) fn new(files: &[(&str, &str)]) -> Self {
        let Cart { stage, model, .. } = Cart::with(files);
        let key = stage.proofrun(&["key"]).expect(0).stdout;
        stage.commit(&[("proofrun.toml", &format!("trusted_keys = [{:?}]\n{CONFIG}", key.trim()))]);
        let shop = Self { hosted: Hosted::of(stage), model };
        shop.configure(&GITEA.url, "other", "");
        let body = "It is wrong.\r\n\r\n- [ ] 20% tax on 500 cents is 100 cents\r\n";
        shop.call("POST", "/issues", json!({"title": "Tax is a share", "body": body}));
        shop
    }

    /// Every role but the reviewer has the provider `acme`.
    pub(super) fn configure(&self, url: &str, reviewer: &str, more: &str) {
        let agents = self.model.configuration().replace("\nmodel = ", "\nprovider = \"acme\"\nmodel = ");
        let agents = agents.replace("\"acme\"\nmodel = \"review\"", &format!("{reviewer:?}\nmodel = \"review\""));
        self.stage.configure(&format!("{agents}[forge]\nkind = \"gitea\"\nurl = \"{url}\"\n{more}"));
    }

    /// From now on proofrun reaches Gitea only through the relay.
    pub(super) fn behind_a_relay(&self, settings: &str) -> Relay {
        let relay = Relay::start();
        self.configure(&relay.url, "other", settings);
        self.stage.git(&["remote", "set-url", "origin", &format!("{}/{}.git", relay.url, self.path)]);
        relay
    }

    /// Gives the id of the label `agent`, which it makes and puts on the ticket.
    pub(super) fn label_the_ticket(&self) -> Value {
        let label = self.call("POST", "/labels", json!({"name": "agent", "color": "#000000"}))["id"].clone();
        self.call("POST", "/issues/1/labels", json!({"labels": [label]}));
        label
    }

    pub(super) fn tick_the_ticket(&self) {
        let ticked = self.get("/issues/1")["body"].as_str().unwrap().replace("[ ]", "[x]");
        self.call("PATCH", "/issues/1", json!({"body": ticked}));
    }

    /// With `--json`, and with one more variable if a name is given.
    pub(super) fn proofrun_with(&self, variable: Option<(&str, &str)>, arguments: &[&str]) -> Done {
        self.stage.proofrun_command(arguments).arg("--json").envs(variable).output().unwrap().into()
    }

    pub(super) fn proofrun(&self, arguments: &[&str]) -> Done {
        self.proofrun_with(None, arguments)
    }

    #[track_caller]
    pub(super) fn killed(&self, point: &str, arguments: &[&str]) {
        self.proofrun_with(Some(("PROOFRUN_KILL_AT", point)), arguments).expect(-9);
    }

    /// As on another machine: in `clone`, with none of the stage's journal and not its key.
    pub(super) fn elsewhere(&self, clone: &Path, arguments: &[&str]) -> Done {
        let mut command = self.stage.proofrun_command(arguments);
        command.arg("--json").current_dir(clone).env("XDG_STATE_HOME", self.stage.root.join("other-state"));
        command.output().unwrap().into()
    }

    /// What `verify` says of the branch in a fresh clone.
    pub(super) fn verify_afresh(&self) -> Done {
        self.elsewhere(self.clone_afresh().path(), &["verify", "--rev", &format!("origin/{BRANCH}")])
    }

    pub(super) fn pulls(&self) -> Vec<Value> {
        self.each("/pulls?state=all", "number")
    }

    /// The branch's tip on the server, which is fetched.
    pub(super) fn tip(&self) -> String {
        self.git_as_owner(&["fetch", "origin"]);
        self.stage.git(&["rev-parse", &format!("origin/{BRANCH}")]).trim().into()
    }

    pub(super) fn comments(&self, issue: u32) -> Vec<String> {
        self.each(&format!("/issues/{issue}/comments"), "body")
            .iter()
            .map(|body| body.as_str().unwrap().into())
            .collect()
    }
}

impl Deref for Shop {
    type Target = Hosted;

    fn deref(&self) -> &Hosted {
        &self.hosted
    }
}
