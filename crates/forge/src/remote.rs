//! Fetching from and pushing to the forge, with the user's own git.
//!
//! Over HTTP the token reaches git through its environment alone, and applies to the one URL. Over SSH the user's
//! keys do the work.

use std::io::Read;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use url::Url;

use crate::api::Token;
use crate::error::{ForgeError, Result};
use crate::{Retries, Secrets, address, inert};

const TIMEOUT: Duration = Duration::from_secs(15 * 60);

/// Git has one exit status for every failure, so its words are all that tells a network from a refusal.
const NETWORK_TROUBLE: &[&str] = &[
    "could not resolve",
    "couldn't connect",
    "failed to connect",
    "connection refused",
    "connection reset",
    "connection closed by",
    "timed out",
    "network is unreachable",
    "no route to host",
    "empty reply",
    "too slow",
    "recv failure",
    "unexpected disconnect",
    "returned error: 429",
    "returned error: 5",
];

pub struct Remote {
    pub(crate) name: String,
    pub(crate) login: Option<Login>,
    pub(crate) secrets: Secrets,
    pub(crate) git: Box<dyn Fn() -> Command + Send + Sync>,
    pub(crate) retries: Retries,
    pub(crate) upstream: Option<Box<Self>>,
}

/// A token, and the one address that it goes to.
pub(crate) struct Login {
    pub(crate) url: Url,
    pub(crate) token: Token,
    /// The remote's URL, where git is to use `url` in its place.
    pub(crate) replaces: Option<String>,
}

struct Ran {
    succeeded: bool,
    stdout: String,
    stderr: String,
}

impl Remote {
    /// For a fork, whose pull requests go to `upstream`.
    #[must_use]
    pub fn forked_from(self, upstream: Self) -> Self {
        Self { upstream: Some(Box::new(upstream)), ..self }
    }

    /// The remote that has the branches which pull requests are for.
    pub fn base(&self) -> &Self {
        self.upstream.as_deref().unwrap_or(self)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Fails unless git may push here. Sends nothing.
    pub fn check_access(&self, commit: &str, branch: &str) -> Result<()> {
        self.checked(self.send(&["--dry-run", "--force"], commit, branch)?).map(drop)
    }

    /// Fetches the branch that the remote's HEAD names, or else `usual`, notes it as the default, and gives its tip.
    pub fn fetch_default(&self, usual: Option<&str>) -> Result<Option<String>> {
        let listed = self.checked(self.online(&["ls-remote", "--symref", "--", &self.name, "HEAD"])?)?;
        let named = listed.lines().find_map(|line| line.strip_prefix("ref: refs/heads/")?.strip_suffix("\tHEAD"));
        let Some(branch) = named.or(usual) else { return Ok(None) };
        let tip = self.fetch(branch)?;
        let [head, target] = ["HEAD", branch].map(|name| format!("refs/remotes/{}/{name}", self.name));
        self.checked(self.run(&["symbolic-ref", &head, &target])?)?;
        Ok(tip)
    }

    /// For a remote that is named by its URL. `folder` is as git's own working directory sees it.
    pub fn clone_into(&self, folder: &str) -> Result<()> {
        let clone = ["clone", "--quiet", "--no-checkout", "--no-local", "--origin=origin", "--", &self.name, folder];
        self.checked(self.online(&clone)?).map(drop)
    }

    /// Fetches a branch, as `git fetch` would, and gives its tip. `None` if the remote has no such branch.
    pub fn fetch(&self, branch: &str) -> Result<Option<String>> {
        let (theirs, ours) = (format!("refs/heads/{branch}"), format!("refs/remotes/{}/{branch}", self.name));
        let listed = self.checked(self.online(&["ls-remote", "--", &self.name, &theirs])?)?;
        let tip = listed.lines().find_map(|line| line.strip_suffix(&theirs)?.strip_suffix('\t'));
        let Some(tip) = tip else { return Ok(None) };
        let tracked = || self.run(&["rev-parse", "--verify", "--quiet", &ours]);
        if tracked()?.stdout.trim() != tip {
            let options =
                ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc"];
            let fetched = self.online(&[&options[..], &["--", &self.name, &format!("+{theirs}:{ours}")]].concat())?;
            // Runs that start together race for the ref, and the losers have the commits all the same.
            if !fetched.succeeded && self.run(&["rev-list", "--quiet", "--objects", tip, "--not", "--all"])?.succeeded {
                return Ok(Some(tip.into()));
            }
            self.checked(fetched)?;
        }
        Ok(Some(self.checked(tracked()?)?.trim().into()))
    }

    /// Makes `commit` the tip of `branch`, provided that the tip is still `replacing`, or with none, that there is
    /// no such branch.
    pub fn push(&self, commit: &str, branch: &str, replacing: Option<&str>) -> Result<()> {
        let lease = format!("--force-with-lease=refs/heads/{branch}:{}", replacing.unwrap_or_default());
        let ran = self.send(&[&lease], commit, branch)?;
        if ran.stdout.lines().any(|line| line.starts_with('!') && line.ends_with("(stale info)")) {
            return Err(ForgeError::Overtaken { branch: branch.into() });
        }
        self.checked(ran).map(drop)
    }

    fn send(&self, options: &[&str], commit: &str, branch: &str) -> Result<Ran> {
        let push = ["push", "--porcelain", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"];
        self.online(&[&push[..], options, &["--", &self.name, &format!("{commit}:refs/heads/{branch}")]].concat())
    }

    /// Runs git, again if the network fails. A push may be repeated: git finds a ref that it has set up to date.
    fn online(&self, arguments: &[&str]) -> Result<Ran> {
        let mut retries = self.retries.clone();
        loop {
            let ran = self.run(arguments)?;
            let said = ran.stderr.to_lowercase();
            let refused =
                said.contains("returned error: 40") || said.contains("http 4") || ran.stdout.contains("rejected]");
            if ran.succeeded || refused || !NETWORK_TROUBLE.iter().any(|words| said.contains(words)) {
                return Ok(ran);
            }
            if !retries.wait(None) {
                return Err(self.unreachable(&ran.stderr));
            }
        }
    }

    fn checked(&self, ran: Ran) -> Result<String> {
        if ran.succeeded {
            return Ok(ran.stdout);
        }
        let rejections = ran.stdout.lines().filter_map(|line| line.strip_prefix('!'));
        let detail = self.quote(&rejections.chain([ran.stderr.as_str()]).collect::<Vec<_>>().join(" "));
        Err(match &self.login {
            Some(Login { url, token, .. }) if detail.contains("returned error: 403") => ForgeError::MissingScope {
                host: address::authority(url),
                origin: token.origin.clone(),
                needed: format!("pushing to the repository ({detail})"),
            },
            Some(Login { url, token, .. })
                if detail.contains("could not read Username") || detail.contains("Authentication failed") =>
            {
                ForgeError::WrongToken { host: address::authority(url), origin: token.origin.clone() }
            }
            _ => ForgeError::Git { remote: self.name.clone(), detail },
        })
    }

    fn quote(&self, text: &str) -> String {
        inert::one_line(text, &self.secrets, 600)
    }

    fn unreachable(&self, detail: &str) -> ForgeError {
        ForgeError::Unreachable {
            host: format!("the remote {}", self.name),
            detail: self.quote(detail),
            retry_at: None,
        }
    }

    fn command(&self) -> Command {
        let mut git = (self.git)();
        // A hook would inherit the token.
        git.args(["-c", "core.hooksPath=/dev/null"]).env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C");
        if let Some(Login { url, token, replaces }) = &self.login {
            if let Some(written) = replaces {
                // It may hold a password, so it is no argument.
                git.arg(format!("--config-env=url.{url}.insteadOf=PROOFRUN_GIT_URL")).env("PROOFRUN_GIT_URL", written);
            }
            let credentials = STANDARD.encode(format!("x-access-token:{}", token.value));
            // The empty value drops any header that a CI checkout left, and git would send ours on after a redirect.
            for setting in [format!("http.{url}.extraHeader="), format!("http.{url}.followRedirects=false")] {
                git.args(["-c", &setting]);
            }
            git.args(["-c", "credential.helper=", &format!("--config-env=http.{url}.extraHeader=PROOFRUN_GIT_HEADER")]);
            git.env("PROOFRUN_GIT_HEADER", format!("Authorization: Basic {credentials}")).env("GIT_ASKPASS", "");
        }
        git
    }

    fn run(&self, arguments: &[&str]) -> Result<Ran> {
        let failed = |error: std::io::Error| ForgeError::Git { remote: self.name.clone(), detail: error.to_string() };
        let mut git = self.command();
        git.args(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = git.spawn().map_err(failed)?;
        let (stdout, stderr) = (drain(child.stdout.take()), drain(child.stderr.take()));
        let started = Instant::now();
        let status = loop {
            if let Some(status) = child.try_wait().map_err(failed)? {
                break status;
            }
            if started.elapsed() > TIMEOUT || !self.retries.cancel.sleep(Duration::from_millis(5)) {
                child.kill().and_then(|()| child.wait()).map_err(failed)?;
                return Err(self.unreachable("git did not finish"));
            }
        };
        let text = |reader: thread::JoinHandle<String>| reader.join().unwrap_or_default();
        Ok(Ran { succeeded: status.success(), stdout: text(stdout), stderr: text(stderr) })
    }
}

fn drain(pipe: Option<impl Read + Send + 'static>) -> thread::JoinHandle<String> {
    thread::spawn(move || {
        let mut bytes = Vec::new();
        // A pipe that breaks means that git died, which its status tells.
        let _ = pipe.map(|mut pipe| pipe.read_to_end(&mut bytes));
        String::from_utf8_lossy(&bytes).into_owned()
    })
}
