//! How remotes, tickets and pull requests are named.

use std::fmt;
use std::sync::LazyLock;

use proofrun_config::ForgeKind;
use regex::Regex;
use serde::{Deserialize, Serialize};
use url::Url;

/// A repository on a forge.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Project {
    pub kind: ForgeKind,
    /// The forge's own address, with no slash at the end.
    pub site: String,
    /// `owner/name`, with any groups between.
    pub path: String,
    /// The path of the user's fork, where that holds the branches which are proposed to this repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fork: Option<String>,
}

impl Project {
    /// Forges ignore case in these names, and people type them either way.
    pub fn is(&self, other: &Self) -> bool {
        self.site == other.site && self.path.eq_ignore_ascii_case(&other.path)
    }

    /// The number of the pull request that the user has typed, if it is one of this project's.
    pub fn pull_number(&self, name: &str) -> Option<u64> {
        number(name.trim().strip_prefix('!').unwrap_or(name.trim()))
            .or_else(|| self.pull_on_site(name).filter(|(named, _)| named.is(self)).map(|(_, number)| number))
    }

    /// The project and number in a pull request's URL, if that is on the same forge.
    pub fn pull_on_site(&self, url: &str) -> Option<(Self, u64)> {
        let path = path_under(&Url::parse(&self.site).ok()?, &web(url.trim())?)?;
        let (path, number) = numbered(&path, &["pull", "pulls", "merge_requests"])?;
        Some((Self { path, fork: None, ..self.clone() }, number))
    }
}

impl fmt::Display for Project {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.site, self.path)
    }
}

/// A ticket as the user typed it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TicketName {
    Number(u64),
    Key(String),
    Url(Url),
}

impl TicketName {
    /// `None` for anything that is not `#12`, `12`, `ENG-123` or a web address.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        number(text).map(Self::Number).or_else(|| key(text).map(Self::Key)).or_else(|| web(text).map(Self::Url))
    }
}

/// Where a ticket lives.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "tracker", rename_all = "kebab-case")]
pub enum TicketId {
    Forge { project: Project, number: u64 },
    Linear { key: String },
    Jira { key: String },
}

impl TicketId {
    /// What its tracker calls it.
    pub fn key(&self) -> String {
        match self {
            Self::Forge { number, .. } => number.to_string(),
            Self::Linear { key } | Self::Jira { key } => key.clone(),
        }
    }

    /// The end of its branch's name. It leaves the title out, which can be edited between two runs.
    pub fn slug(&self, home: Option<&Project>) -> String {
        match self {
            Self::Forge { project, number } if home.is_some_and(|home| home.is(project)) => format!("issue-{number}"),
            Self::Forge { project, number } => {
                let path = project.path.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
                format!("issue-{path}-{number}")
            }
            Self::Linear { key } | Self::Jira { key } => key.to_lowercase(),
        }
    }

    /// The reference by which a pull request in `home` closes it, where one can.
    pub fn closing_reference(&self, home: &Project) -> Option<String> {
        match self {
            Self::Forge { project, number } if project.is(home) => Some(format!("#{number}")),
            Self::Forge { project, number } if project.site == home.site => Some(format!("{}#{number}", project.path)),
            _ => None,
        }
    }
}

impl fmt::Display for TicketId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Forge { project, number } => write!(out, "{}#{number}", project.path),
            Self::Linear { key } | Self::Jira { key } => out.write_str(key),
        }
    }
}

/// A git remote that is on another machine.
#[derive(Debug, PartialEq)]
pub(crate) enum RemoteAddress {
    Web(Url),
    Ssh { host: String, path: String },
}

impl RemoteAddress {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        if let Some(url) = web(text) {
            return Some(Self::Web(url));
        }
        let (host, path) = if text.contains("://") {
            let url = Url::parse(text).ok().filter(|url| url.scheme().contains("ssh"))?;
            (url.host_str()?.to_owned(), url.path().to_owned())
        } else {
            let (login, path) = text.split_once(':').filter(|(login, _)| !login.contains('/'))?;
            (login.rsplit('@').next()?.to_owned(), path.to_owned())
        };
        Some(Self::Ssh { host: host.to_lowercase(), path })
    }
}

/// A web address, less any name and password in it.
pub(crate) fn web(text: &str) -> Option<Url> {
    let mut url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    url.set_username("").and_then(|()| url.set_password(None)).ok()?;
    Some(url)
}

pub(crate) fn authority(url: &Url) -> String {
    url[url::Position::BeforeHost..url::Position::AfterPort].into()
}

/// What follows the site's own path, if the address is on that site. Only the site's own scheme is ever used.
pub(crate) fn path_under(site: &Url, url: &Url) -> Option<String> {
    let same = authority(site) == authority(url).trim_start_matches("www.") || authority(site) == authority(url);
    let rest = url.path().strip_prefix(site.path().trim_end_matches('/'))?.strip_prefix('/')?;
    same.then(|| rest.into())
}

/// `owner/name`, from the path of a remote.
pub(crate) fn repository(path: &str) -> Option<String> {
    let path = path.trim_matches('/');
    let path = path.strip_suffix(".git").unwrap_or(path);
    let sound = |name: &str| {
        !matches!(name, "" | "." | "..") && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c))
    };
    (path.contains('/') && path.split('/').all(sound)).then(|| path.into())
}

/// The repository and number in a path such as `owner/name/issues/12` or `group/name/-/issues/12`.
pub(crate) fn numbered(path: &str, kinds: &[&str]) -> Option<(String, u64)> {
    let names: Vec<_> = path.split('/').collect();
    (2..names.len()).filter(|&at| kinds.contains(&names[at])).find_map(|at| {
        let path = names[..at].strip_suffix(&["-"]).unwrap_or(&names[..at]).join("/");
        Some((repository(&path)?, number(names.get(at + 1)?)?))
    })
}

pub(crate) fn key(text: &str) -> Option<String> {
    static KEY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("^[A-Za-z][A-Za-z0-9_]*-[0-9]+$").expect("a valid pattern"));
    KEY.is_match(text).then(|| text.to_uppercase())
}

fn number(text: &str) -> Option<u64> {
    let digits = text.strip_prefix('#').unwrap_or(text);
    digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| digits.parse().ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    fn project(site: &str, path: &str) -> Project {
        Project { kind: ForgeKind::Gitlab, site: site.into(), path: path.into(), fork: None }
    }

    #[test]
    fn a_file_name_is_not_taken_for_a_ticket() {
        assert_eq!(TicketName::parse("#12"), Some(TicketName::Number(12)));
        assert_eq!(TicketName::parse(" eng-123\r\n"), Some(TicketName::Key("ENG-123".into())));
        for text in ["ENG-123.md", "docs/ENG-1", "-", "#", "+1", "file:///x", "#99999999999999999999"] {
            assert_eq!(TicketName::parse(text), None, "{text}");
        }
    }

    #[test]
    fn a_pull_request_is_named_by_number_or_by_any_of_its_pages() {
        let home = project("https://git.example/lab", "group/sub/app");
        let number = |text| home.pull_number(text);
        for text in ["7", "#7", "!7", "https://git.example/lab/Group/sub/app/-/merge_requests/7/diffs#note_1"] {
            assert_eq!(number(text), Some(7), "{text}");
        }
        assert_eq!(number("https://git.example/lab/group/other/-/merge_requests/7"), None);
        assert_eq!(number("https://other.example/lab/group/sub/app/-/merge_requests/7"), None);
    }

    #[test]
    fn issues_of_two_repositories_get_different_branches() {
        let home = project("https://git.example", "team/app");
        let issue = |path| TicketId::Forge { project: project("https://git.example", path), number: 3 };
        assert_eq!(issue("Team/App").slug(Some(&home)), "issue-3");
        assert_eq!(issue("team/plans.v2").slug(Some(&home)), "issue-team-plans-v2-3");
        assert_eq!(issue("team/plans").closing_reference(&home).unwrap(), "team/plans#3");
    }
}
