//! `proofrun doctor`: what a run needs, checked one thing at a time, each fault with its cure.

use std::fmt::Display;
use std::path::Path;

use clap::Args;
use console::style;
use proofrun_agents::{Choice, Environment, Roster};
use proofrun_config::{Dirs, Ready, Role, UserConfig};
use proofrun_driver::Host;
use proofrun_forge::ForgeError;
use proofrun_gate::{Project, require_tools};
use proofrun_git::{Checkout, GitError, Repo};
use proofrun_sandbox::{Cancel, Sandbox};
use serde::Serialize;

use super::init::{checks_not_run, origins};
use crate::exit::{Exit, Failure};
use crate::terminal::{inert, show, show_json, tell};

#[derive(Args)]
pub(crate) struct Doctor {
    /// Check this agent instead of the usual one
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Check this reviewer instead of the usual one
    #[arg(long, value_name = "NAME")]
    reviewer: Option<String>,
    /// Print the checks as one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Status {
    Ok,
    /// A run works, but does less than it could.
    Warning,
    /// A run cannot work.
    Problem,
}

#[derive(Serialize)]
struct Check {
    area: &'static str,
    status: Status,
    detail: String,
    cure: Option<String>,
}

#[derive(Serialize)]
struct Report {
    ok: bool,
    checks: Vec<Check>,
    /// Whether each check is printed as it is made.
    #[serde(skip)]
    live: bool,
}

impl Doctor {
    pub(crate) fn execute(self) -> Result<Exit, Failure> {
        let scratch =
            tempfile::tempdir().map_err(|error| Failure::fault(error).hint("set TMPDIR to a writable folder"))?;
        let mut report = Report { ok: true, checks: Vec::new(), live: !self.json };
        let dirs = Dirs::from_env()?;
        let user = configuration(&mut report, &dirs);
        let repository = git(&mut report);
        let sandbox = sandbox(&mut report);
        if let Some(user) = &user {
            let choice = Choice { agent: self.agent, reviewer: self.reviewer, model: None };
            agents(&mut report, user, &choice, sandbox.as_ref(), &scratch.path().join("agent"));
        }
        if let Some((checkout, head)) = &repository {
            components(&mut report, checkout, head, &scratch.path().join("git"));
            user.map(|user| Host { dirs, user, tell }).inspect(|host| forge(&mut report, host, checkout));
        }
        if self.json {
            show_json(&report);
        }
        Ok(if report.ok { Exit::Success } else { Exit::Refused })
    }
}

impl Report {
    fn add(&mut self, check: Check) {
        self.ok &= check.status != Status::Problem;
        if self.live {
            let status = match check.status {
                Status::Ok => style("ok").green(),
                Status::Warning => style("warning").yellow(),
                Status::Problem => style("problem").red(),
            };
            let hanging = |text: &str| inert(text).replace('\n', &format!("\n{:21}", ""));
            show(format_args!("{:>7}  {:<10}  {}", status.bold(), check.area, hanging(&check.detail)));
            check
                .cure
                .iter()
                .for_each(|cure| show(format_args!("{:21}{} {}", "", style("cure:").cyan(), hanging(cure))));
        }
        self.checks.push(check);
    }

    fn ok(&mut self, area: &'static str, detail: impl Display) {
        self.add(Check { area, status: Status::Ok, detail: detail.to_string(), cure: None });
    }

    fn warn(&mut self, area: &'static str, detail: impl Display, cure: impl Display) {
        self.add(Check { area, status: Status::Warning, detail: detail.to_string(), cure: Some(cure.to_string()) });
    }

    /// Errors are worded "cause; next step". `fallback` is the cure for one that only passes on another program's words.
    fn fault(&mut self, area: &'static str, status: Status, error: impl Display, fallback: &str) {
        let error = error.to_string();
        let split = error.rsplit_once("; ").filter(|(_, cure)| !cure.contains('\n'));
        let (detail, cure) = split.unwrap_or((&error, fallback));
        self.add(Check { area, status, detail: detail.into(), cure: Some(cure.into()) });
    }

    fn require<T>(&mut self, area: &'static str, result: Result<T, impl Display>, fallback: &str) -> Option<T> {
        result.map_err(|error| self.fault(area, Status::Problem, error, fallback)).ok()
    }
}

fn configuration(report: &mut Report, dirs: &Dirs) -> Option<UserConfig> {
    let file = dirs.user_file();
    let user = report.require("settings", UserConfig::load(&file), "correct that file")?;
    report
        .ok("settings", format_args!("{}{}", file.display(), if file.exists() { "" } else { " (none; all defaults)" }));
    Some(user)
}

/// The repository and its HEAD.
fn git(report: &mut Report) -> Option<(Checkout, String)> {
    let found = Checkout::discover(Path::new(".")).and_then(|checkout| Ok((checkout.head()?, checkout)));
    if let Err(error @ GitError::NotARepository { .. }) = &found {
        report.fault("git", Status::Warning, error, "change to a repository");
        return None;
    }
    let (head, checkout) = report.require("git", found, "fix the repository until `git status` works")?;
    report.ok("git", format_args!("{} at {head:.12}", checkout.root.display()));
    if checkout.identity().is_none() {
        let cure = "set user.name and user.email with `git config`";
        report.warn("git", "you have no git identity, so commits will bear proofrun's", cure);
    }
    if checkout.is_dirty().unwrap_or_default() {
        report.warn("git", "a run starts from HEAD, without your uncommitted changes", "commit those that it needs");
    }
    Some((checkout, head))
}

fn sandbox(report: &mut Report) -> Option<Sandbox> {
    let sandbox = report.require("sandbox", Sandbox::select(), "see docs/sandbox.md")?;
    report.require("sandbox", sandbox.try_system_services(), "see docs/sandbox.md");
    sandbox.fallback_warning().inspect(|warning| report.warn("sandbox", warning, "install or fix bubblewrap"));
    let enforcement = sandbox.enforcement();
    match enforcement.gaps().as_slice() {
        [] => report.ok("sandbox", enforcement.backend),
        gaps => {
            let cure = if cfg!(target_os = "linux") {
                "install bubblewrap, which closes these"
            } else {
                "see docs/sandbox.md"
            };
            report.warn("sandbox", format_args!("{}: commands can {}", enforcement.backend, gaps.join(", and ")), cure);
        }
    }
    Some(sandbox)
}

fn agents(report: &mut Report, user: &UserConfig, choice: &Choice, sandbox: Option<&Sandbox>, scratch: &Path) {
    let environment = Environment::of_process();
    let Some(roster) = report.require("agent", Roster::choose(user, choice, &environment), "see docs/agents.md") else {
        return;
    };
    let serves = |role: &Role, name: &str| roster.agent(*role).identity().name == name;
    let mut seen = Vec::new();
    for agent in Role::ALL.map(|role| roster.agent(role)) {
        let identity = agent.identity();
        if seen.contains(&identity.name) {
            continue;
        }
        seen.push(identity.name.clone());
        let roles: Vec<_> =
            Role::ALL.iter().filter(|role| serves(role, &identity.name)).map(|role| role.name()).collect();
        // An agent's program is never started unconfined just to look at it.
        let found = match sandbox {
            Some(sandbox) => agent.examine(sandbox, scratch),
            None => agent.preflight().map(|()| "present".into()),
        };
        if let Some(found) = report.require("agent", found, "see docs/agents.md") {
            report.ok("agent", format_args!("{identity} for {}: {found}", roles.join(", ")));
        }
    }
    for spare in
        proofrun_agents::present(user, &environment).iter().filter(|agent| !seen.contains(&agent.identity().name))
    {
        match spare.preflight() {
            Ok(()) => report.ok("agent", format_args!("{} is there too, and has no role", spare.identity())),
            Err(error) => report.fault("agent", Status::Warning, error, "see docs/agents.md"),
        }
    }
    let [author, reviewer] = [Role::Implement, Role::Review].map(|role| roster.agent(role).identity());
    if user.ready == Ready::OtherProvider && !reviewer.is_independent_of(author) {
        let cure = "add an agent of another `provider`, or set ready = \"any-reviewer\" in your config.toml";
        report.warn(
            "agent",
            "the reviewer is not known to be from another provider, so pull requests stay drafts",
            cure,
        );
    }
}

fn components(report: &mut Report, checkout: &Checkout, head: &str, scratch: &Path) -> Option<()> {
    let repo = report.require("component", Repo::create(scratch, checkout), "set TMPDIR to a writable folder")?;
    let project =
        report.require("component", Project::read(&repo, head, None), "correct proofrun.toml, and commit it")?;
    report.require("component", require_tools(&project, &checkout.root), "install it");
    for component in &project.components {
        let (name, path) = (&component.name, &component.path);
        match &component.test {
            Some(test) => report.ok("component", format_args!("{name} in {path} is tested by `{test}`")),
            None => {
                report.warn("component", format_args!("{name} in {path} has no tests"), "set `test` in proofrun.toml")
            }
        }
        origins(&project, component).iter().for_each(|line| report.ok("command", line));
        for variable in component.env.iter().filter(|variable| std::env::var_os(variable).is_none()) {
            report.warn("component", format_args!("{name} wants {variable}, which is not set"), "export it");
        }
        for file in component.copy.iter().filter(|file| !checkout.root.join(component.join(file)).exists()) {
            report.warn("component", format_args!("{name} wants {file}, which is not in your checkout"), "create it");
        }
    }
    if let Some(checks) = checks_not_run(&project) {
        report.warn("ci", checks, "keep these required in CI, or add them to the commands in proofrun.toml");
    }
    Some(())
}

fn forge(report: &mut Report, host: &Host, checkout: &Checkout) {
    const LOCAL: &str = "so a run delivers to a local branch";
    const CURE: &str = "check [forge] in your config.toml, and your network";
    let Some(services) = report.require("forge", host.services(&Cancel::new()), CURE) else { return };
    if checkout.remote_url("origin").ok().flatten().is_none() {
        return report.ok("forge", format_args!("there is no remote `origin`, {LOCAL}"));
    }
    let Some(project) = report.require("forge", proofrun_driver::destination(&services, checkout, None), CURE) else {
        return;
    };
    let Some(project) = project else {
        let cure = "for pull requests, describe it under [forge] in your config.toml";
        return report.warn("forge", format_args!("`origin` is on no known forge, {LOCAL}"), cure);
    };
    match services.forge(&project).and_then(|forge| forge.check_access()) {
        Ok(branch) => report.ok("forge", format_args!("pull requests go to {project}, against {branch}")),
        Err(ForgeError::NoToken { host, advice }) if !services.is_configured(&project) => {
            report.warn("forge", format_args!("there is no token for {host}, {LOCAL}"), advice);
        }
        Err(error) => report.fault("forge", Status::Problem, error, CURE),
    }
}
