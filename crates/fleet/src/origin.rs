//! The address that workers clone, with no credentials in it, and the ids of runs for it.

use std::collections::BTreeMap;
use std::path::Path;

use proofrun_config::UserConfig;
use proofrun_forge::{Retries, Services, TicketId, TicketName};
use proofrun_git::Checkout;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use url::Url;

use crate::order::Source;
use crate::{FleetError, Result};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin(String);

impl Origin {
    /// That of the repository around `dir`, and whatever was taken out of it.
    pub fn of(dir: &Path) -> Result<(Self, Vec<String>)> {
        let checkout = Checkout::discover(dir)?;
        if checkout.remote_url("origin")?.is_none() {
            let problem = "workers clone a repository's origin, and this one has none; `git remote add origin URL`";
            return Err(FleetError::Unusable(problem.into()));
        }
        Self::parse(&checkout.rewritten_url("origin")?, &checkout.root)
    }

    fn parse(text: &str, root: &Path) -> Result<(Self, Vec<String>)> {
        // The address itself is left out of the message, since it may hold a password.
        let unusable = || FleetError::Unusable("origin is neither a URL, an SSH address nor a folder".into());
        let before_path = text.split('/').next().unwrap_or_default();
        if before_path.contains("::") && !before_path.contains('[') {
            return Err(unusable());
        }
        if text.contains("://") {
            let mut url = Url::parse(text).map_err(|_| unusable())?;
            let mut secrets = Vec::from_iter(url.password().map(String::from));
            // Over SSH the name picks an account, and over HTTP it is often the token.
            if !url.scheme().contains("ssh") {
                secrets.extend(url.password().is_none().then(|| url.username().into()));
                let _ = url.set_username("");
            }
            let _ = url.set_password(None);
            url.set_query(None);
            url.set_fragment(None);
            return Ok((Self(url.into()), secrets));
        }
        if before_path.contains(':') {
            return Ok((Self(text.into()), Vec::new()));
        }
        let folder = root.join(text);
        let folder = folder.canonicalize().unwrap_or(folder);
        Ok((Self(folder.to_str().ok_or_else(unusable)?.into()), Vec::new()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }

    /// What one repository's SSH and web addresses have in common.
    fn identity(&self) -> String {
        let place = match (Url::parse(&self.0).ok().filter(|_| self.0.contains("://")), self.0.split_once(':')) {
            (Some(url), _) => format!("{}{}", url.host_str().unwrap_or_default(), url.path()),
            (None, Some((login, path))) if !self.0.starts_with('/') => {
                format!("{}/{}", login.rsplit('@').next().unwrap_or(login), path.trim_start_matches('/'))
            }
            (None, _) => self.0.clone(),
        };
        place.trim_end_matches('/').trim_end_matches(".git").into()
    }

    /// The same for whoever submits this ticket, from whichever clone. It names the workflow and the stored run too.
    pub(crate) fn run_id(&self, source: &Source, round: u32, user: &UserConfig) -> String {
        let ticket = match source {
            Source::Text(text) => format!("text\n{text}"),
            Source::Tracker(name) => format!("tracker\n{}", self.short_name(name, user).as_ref().unwrap_or(name)),
        };
        hex::encode(&Sha256::digest(format!("{}\n{round}\n{ticket}", self.identity()))[..8])
    }

    /// `#12` or `ENG-123`, where that is what a ticket's address comes to.
    fn short_name(&self, name: &str, user: &UserConfig) -> Option<String> {
        let services = Services::new(user, BTreeMap::new(), Retries::default()).ok()?;
        let home = services.project(&self.0);
        match services.locate(&TicketName::parse(name)?, home.as_ref()).ok()? {
            TicketId::Forge { project, number } => home?.is(&project).then(|| format!("#{number}")),
            other => Some(other.key()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origin(text: &str) -> Origin {
        Origin::parse(text, Path::new("/no/such/clone")).expect("a usable address").0
    }

    #[test]
    fn credentials_are_taken_out_of_an_address_and_named_as_secrets() {
        for (given, wanted, secret) in [
            ("https://me:hunter2@git.example/a/b.git", "https://git.example/a/b.git", "hunter2"),
            ("https://ghp_token@git.example/a/b?private_token=x#y", "https://git.example/a/b", "ghp_token"),
            ("ssh://git:hunter2@git.example:2222/a/b", "ssh://git@git.example:2222/a/b", "hunter2"),
        ] {
            let (origin, secrets) = Origin::parse(given, Path::new("/")).expect("a usable address");
            assert_eq!((origin.as_str(), &secrets[..]), (wanted, &[secret.to_owned()][..]));
        }
        assert_eq!(origin("git@git.example:a/b.git").as_str(), "git@git.example:a/b.git");
        assert_eq!(origin("sub/remote.git").as_str(), "/no/such/clone/sub/remote.git");
    }

    #[test]
    fn an_address_that_cannot_be_cleaned_is_refused_without_being_quoted() {
        for text in ["helper::https://me:hunter2@git.example/a", "https://me:hunter2@git.example:port/a"] {
            let error = Origin::parse(text, Path::new("/")).expect_err("an unusable address");
            assert!(!error.to_string().contains("hunter2"));
        }
    }

    #[test]
    fn a_ticket_has_one_id_however_it_and_its_repository_are_spelled() {
        let id = |address: &str, name: &str, round| {
            origin(address).run_id(&Source::Tracker(name.into()), round, &UserConfig::default())
        };
        let first = id("https://github.com/team/app", "#12", 1);
        assert_eq!(id("git@github.com:team/app.git", "https://github.com/team/app/issues/12#comment", 1), first);
        assert_eq!(id("ssh://git@github.com/team/app.git/", "#12", 1), first);
        assert_ne!(id("https://github.com/team/app", "https://github.com/team/plans/issues/12", 1), first);
        assert_ne!(id("https://github.com/team/other", "#12", 1), first);
        assert_ne!(id("https://github.com/team/app", "#12", 2), first);
        assert_eq!(
            id("/srv/app.git", "https://linear.app/team/issue/ENG-7/title", 1),
            id("file:///srv/app", "ENG-7", 1)
        );
    }
}
