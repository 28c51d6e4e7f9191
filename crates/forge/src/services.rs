//! Which service a remote or a ticket belongs to, and which token that service gets.
//!
//! A token goes to the public service that its variable is named for, or to the host that the user's own file
//! names. Nothing that a repository, a ticket or a server says can add to that list.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use proofrun_config::{ForgeConfig, ForgeKind, TrackerConfig, TrackerKind, UserConfig};
use url::Url;

use crate::address::{self, Project, RemoteAddress, TicketId, TicketName};
use crate::api::{Retries, Token};
use crate::error::{ForgeError, Result};
use crate::gitea::Gitea;
use crate::github::GitHub;
use crate::gitlab::GitLab;
use crate::jira::Jira;
use crate::linear::Linear;
use crate::remote::Login;
use crate::{Forge, Labelled, Remote, Secrets, Tracker};

struct Site {
    kind: ForgeKind,
    url: Url,
    ssh_hosts: Vec<String>,
    /// Where its token may be, in order.
    variables: Vec<String>,
    configured: bool,
    /// Asked for once, and only when it is needed.
    gh_login: OnceLock<Option<String>>,
}

pub struct Services {
    sites: Vec<Site>,
    tracker: TrackerConfig,
    environment: BTreeMap<String, String>,
    secret_variables: Vec<String>,
    other_secrets: Secrets,
    retries: Retries,
}

impl Services {
    pub fn new(config: &UserConfig, environment: BTreeMap<String, String>, retries: Retries) -> Result<Self> {
        let mut sites = Vec::from_iter(config.forge.as_ref().map(Site::configured).transpose()?);
        // The variable that holds the configured forge's token is never offered to a public one.
        let is_set = |name: &&String| environment.get(*name).is_some_and(|value| !value.trim().is_empty());
        let taken = sites.first().and_then(|site| site.variables.iter().find(is_set).cloned());
        for kind in [ForgeKind::Github, ForgeKind::Gitlab] {
            let mut site = Site::configured(&ForgeConfig { kind, url: None, token_env: None, ssh_host: None })?;
            site.variables.retain(|name| Some(name) != taken.as_ref());
            sites.push(Site { configured: false, ..site });
        }
        let (tracker, secret_variables) = (config.tracker.clone(), config.secret_variables());
        Ok(Self { sites, tracker, environment, secret_variables, other_secrets: Secrets::default(), retries })
    }

    /// Keeps these, too, out of all that is published.
    pub fn with_secrets(self, secrets: &Secrets) -> Self {
        Self { other_secrets: secrets.clone(), ..self }
    }

    /// The project that a remote's URL names, if it is on a forge that proofrun knows.
    pub fn project(&self, remote_url: &str) -> Option<Project> {
        let remote = RemoteAddress::parse(remote_url)?;
        self.sites.iter().find_map(|site| {
            let path = match &remote {
                RemoteAddress::Web(url) => address::path_under(&site.url, url)?,
                RemoteAddress::Ssh { host, path } => site.ssh_hosts.contains(host).then(|| path.clone())?,
            };
            Some(site.project(address::repository(&path)?))
        })
    }

    /// Whether the user's own file names the project's forge, as opposed to its being inferred.
    pub fn is_configured(&self, project: &Project) -> bool {
        self.site(project).is_ok_and(|site| site.configured)
    }

    /// The git remote `name`, whose URL is `url`. `git` starts a git command in the user's repository.
    pub fn remote(
        &self,
        project: &Project,
        name: &str,
        url: &str,
        git: impl Fn() -> Command + Send + Sync + 'static,
    ) -> Result<Remote> {
        Ok(Remote { login: self.login(project, url)?, ..self.any_remote(name, url, git) })
    }

    /// As [`Self::remote`], wherever it is. Without a forge's token, git has only the user's own credentials.
    pub fn any_remote(&self, name: &str, url: &str, git: impl Fn() -> Command + Send + Sync + 'static) -> Remote {
        let login = self.project(url).and_then(|project| self.login(&project, url).ok()?);
        let (secrets, retries) = (self.secrets(), self.retries.clone());
        Remote { name: name.into(), login, secrets, git: Box::new(git), retries, upstream: None }
    }

    fn login(&self, project: &Project, written: &str) -> Result<Option<Login>> {
        let site = self.site(project)?;
        let Some(mut url) = address::web(written).filter(|url| url.origin() == site.url.origin()) else {
            return Ok(None);
        };
        // GitLab redirects an address without `.git`, and the token follows no redirect.
        let path = url.path().trim_end_matches('/').to_owned();
        let is_redirected = site.kind == ForgeKind::Gitlab && !path.ends_with(".git");
        if is_redirected {
            url.set_path(&format!("{path}.git"));
        }
        Ok(Some(Login { url, token: self.token(site)?, replaces: is_redirected.then(|| written.into()) }))
    }

    /// Finds where a ticket lives, without asking anybody. `home` is the project of this repository's remote.
    pub fn locate(&self, name: &TicketName, home: Option<&Project>) -> Result<TicketId> {
        match (name, home) {
            (&TicketName::Number(number), Some(home)) => Ok(TicketId::Forge { project: home.clone(), number }),
            (TicketName::Number(number), None) => Err(ForgeError::Unusable(format!(
                "#{number} names an issue, but this repository has no remote on a known forge; \
                 give the issue's URL, or describe your forge under [forge] in your config.toml"
            ))),
            (TicketName::Key(key), _) => Ok(match self.tracker.kind.unwrap_or_default() {
                TrackerKind::Linear => TicketId::Linear { key: key.clone() },
                TrackerKind::Jira => TicketId::Jira { key: key.clone() },
            }),
            (TicketName::Url(url), _) => self.locate_url(url).ok_or_else(|| {
                ForgeError::Unusable(format!(
                    "{url} is not a ticket on a known forge or tracker; \
                     if the address is right, name its host under [forge] or [tracker] in your config.toml"
                ))
            }),
        }
    }

    fn locate_url(&self, url: &Url) -> Option<TicketId> {
        let key_after = |word| address::key(url.path_segments()?.skip_while(|name| *name != word).nth(1)?);
        if url.host_str() == Some("linear.app") {
            return Some(TicketId::Linear { key: key_after("issue")? });
        }
        let jira = self.tracker.url.as_deref().and_then(address::web);
        if jira.is_some_and(|site| address::path_under(&site, url).is_some()) {
            let selected = || address::key(&url.query_pairs().find(|(name, _)| name == "selectedIssue")?.1);
            if let Some(key) = key_after("browse").or_else(|| key_after("issues")).or_else(selected) {
                return Some(TicketId::Jira { key });
            }
        }
        self.sites.iter().find_map(|site| {
            let (path, number) = address::numbered(&address::path_under(&site.url, url)?, &["issues", "work_items"])?;
            Some(TicketId::Forge { project: site.project(path), number })
        })
    }

    pub fn tracker(&self, ticket: &TicketId) -> Result<Box<dyn Tracker>> {
        match ticket {
            TicketId::Forge { project, .. } => Ok(self.forge(project)?),
            TicketId::Linear { .. } => self.tracker_of(TrackerKind::Linear),
            TicketId::Jira { .. } => self.tracker_of(TrackerKind::Jira),
        }
    }

    /// The open tickets with a label, oldest first, as `#12` or `ENG-123`.
    ///
    /// They are those of the tracker whose `kind` the user's file gives, and otherwise the issues of `home`. A key in
    /// the environment is not enough: it would bring a whole workspace's tickets to whichever repository this is.
    pub fn labelled(&self, label: &str, home: Option<&Project>) -> Result<Vec<Labelled>> {
        match (self.tracker.kind, home) {
            _ if label.trim().is_empty() => Err(ForgeError::Unusable("the label is empty; give its name".into())),
            (Some(kind), _) => self.tracker_of(kind)?.labelled(label),
            (None, Some(home)) => {
                let issues = self
                    .forge(home)?
                    .labelled(label)
                    .map_err(|error| error.about(format!("the repository {}", home.path)))?;
                Ok(issues.into_iter().map(|issue| Labelled { name: format!("#{}", issue.name), ..issue }).collect())
            }
            (None, None) => Err(ForgeError::Unusable(
                "there is nowhere to look for labels: this repository has no remote on a known forge; \
                 describe your [forge] or your [tracker] in your config.toml"
                    .into(),
            )),
        }
    }

    fn tracker_of(&self, kind: TrackerKind) -> Result<Box<dyn Tracker>> {
        let retries = self.retries.clone();
        let (usual, host) = match kind {
            TrackerKind::Linear => ("LINEAR_API_KEY", "Linear"),
            TrackerKind::Jira => ("JIRA_API_TOKEN", "Jira"),
        };
        // Settings that were made for one tracker say nothing about the other.
        let config =
            if self.tracker.kind.unwrap_or_default() == kind { self.tracker.clone() } else { TrackerConfig::default() };
        let variable = config.token_env.as_deref().unwrap_or(usual);
        let token = self.variable(variable).ok_or_else(|| {
            let other =
                if kind == TrackerKind::Linear { ", or for Jira fill in [tracker] in your config.toml" } else { "" };
            ForgeError::NoToken { host: host.into(), advice: format!("set {variable}{other}") }
        })?;
        let api = config.api_url.as_deref().map(|url| setting("[tracker] api_url", url)).transpose()?;
        Ok(match kind {
            TrackerKind::Linear => Box::new(Linear::new(api, token, retries)?),
            TrackerKind::Jira => {
                let site = setting("[tracker] url", &config.url.unwrap_or_default())?;
                Box::new(Jira::new(site, api, &config.email.unwrap_or_default(), token, retries)?)
            }
        })
    }

    /// Every token and key that this process holds.
    pub fn secrets(&self) -> Secrets {
        let mut secrets = self.other_secrets.clone();
        for token in self.secret_variables.iter().filter_map(|name| self.variable(name)) {
            secrets.add(&token.origin, &token.value);
        }
        for login in self.sites.iter().filter_map(|site| site.gh_login.get()?.as_ref()) {
            secrets.add(GH_LOGIN, login);
        }
        secrets
    }

    pub fn forge(&self, project: &Project) -> Result<Box<dyn Forge>> {
        let site = self.site(project)?;
        let (url, token, retries) = (&site.url, self.token(site)?, self.retries.clone());
        Ok(match site.kind {
            ForgeKind::Github => Box::new(GitHub::new(url, project, token, retries)?),
            ForgeKind::Gitlab => Box::new(GitLab::new(url, project, token, retries)?),
            ForgeKind::Gitea => Box::new(Gitea::new(url, project, token, retries)?),
        })
    }

    fn site(&self, project: &Project) -> Result<&Site> {
        self.sites.iter().find(|site| site.name() == project.site).ok_or_else(|| {
            ForgeError::Unusable(format!("your settings no longer name {}; put it back under [forge]", project.site))
        })
    }

    fn variable(&self, name: &str) -> Option<Token> {
        let value = self.environment.get(name)?.trim();
        (!value.is_empty()).then(|| Token { value: value.into(), origin: name.into() })
    }

    fn token(&self, site: &Site) -> Result<Token> {
        let host = address::authority(&site.url);
        let github = site.kind == ForgeKind::Github;
        let login = || {
            let value = site.gh_login.get_or_init(|| github.then(|| self.ask_gh(&host))?).clone()?;
            Some(Token { value, origin: GH_LOGIN.into() })
        };
        site.variables.iter().find_map(|name| self.variable(name)).or_else(login).ok_or_else(|| {
            let set = site.variables.last().map(|name| format!("set {name}"));
            let choices: Vec<_> = set.into_iter().chain(github.then(|| "run `gh auth login`".into())).collect();
            let advice = if choices.is_empty() {
                "name it under [forge] in your config.toml".into()
            } else {
                choices.join(", or ")
            };
            ForgeError::NoToken { host: host.clone(), advice }
        })
    }

    fn ask_gh(&self, host: &str) -> Option<String> {
        self.environment.get("PATH")?;
        // gh would hand back a token from these variables, whichever host it was meant for.
        let environment = self.environment.iter().filter(|(name, _)| !self.secret_variables.contains(name));
        let mut gh = Command::new("gh");
        gh.args(["auth", "token", "--hostname", host]).env_clear().envs(environment).stdin(Stdio::null());
        let output = gh.output().ok().filter(|output| output.status.success())?;
        Some(String::from_utf8_lossy(&output.stdout).trim().to_owned()).filter(|token| !token.is_empty())
    }
}

const GH_LOGIN: &str = "the `gh` login";

impl Site {
    fn configured(config: &ForgeConfig) -> Result<Self> {
        let public = match config.kind {
            ForgeKind::Github => "https://github.com",
            ForgeKind::Gitlab => "https://gitlab.com",
            ForgeKind::Gitea => "",
        };
        let url = setting("[forge] url", config.url.as_deref().unwrap_or(public))?;
        let host = url.host_str().unwrap_or_default();
        // The one that a message should name comes last.
        let usual: &[&str] = match config.kind {
            ForgeKind::Github if host == "github.com" => &["GH_TOKEN", "GITHUB_TOKEN"],
            ForgeKind::Github => &["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITHUB_TOKEN"],
            ForgeKind::Gitlab => &["GITLAB_TOKEN"],
            ForgeKind::Gitea => &["FORGEJO_TOKEN", "GITEA_TOKEN"],
        };
        let variables =
            config.token_env.clone().map_or_else(|| usual.iter().map(|&name| name.into()).collect(), |name| vec![name]);
        let mut ssh_hosts = vec![host.to_owned(), format!("ssh.{host}"), format!("altssh.{host}")];
        ssh_hosts.extend(config.ssh_host.as_deref().map(str::to_lowercase));
        Ok(Self { kind: config.kind, url, ssh_hosts, variables, configured: true, gh_login: OnceLock::new() })
    }

    fn name(&self) -> &str {
        self.url.as_str().trim_end_matches('/')
    }

    fn project(&self, path: String) -> Project {
        Project { kind: self.kind, site: self.name().into(), path, fork: None }
    }
}

fn setting(name: &str, text: &str) -> Result<Url> {
    address::web(text).ok_or_else(|| {
        ForgeError::Unusable(format!(
            "{name} in your config.toml must be an address that starts with https:// or http://"
        ))
    })
}
