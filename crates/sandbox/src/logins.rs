//! Chooses the user's logins that an installer gets: those that the base can need, and none that only publishes.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::environment::without_logins;
use crate::lines::{has_login, in_tables, is_secret, settings_in};

/// Package managers that share their registries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Family {
    Node,
    Python,
    Cargo,
    Go,
    Ruby,
    Conda,
    Maven,
}

/// The starts of its manifests' names, its programs, and the starts of its variables' names.
#[rustfmt::skip]
const SIGNS: &[(Family, &str, &str, &str)] = &[
    (Family::Node, "package.json", "npm npx pnpm yarn bun corepack", "NPM_ PNPM_ YARN_ BUN_ COREPACK_"),
    (Family::Python, "pyproject.toml requirements setup.py Pipfile", "pip pipx uv uvx poetry pdm tox", "PIP_ UV_ POETRY_"),
    (Family::Cargo, "Cargo.toml", "cargo", "CARGO_ RUSTUP_"),
    (Family::Go, "go.mod", "go", "GO"),
    (Family::Ruby, "Gemfile gems.rb", "bundle gem", "BUNDLE_"),
    (Family::Conda, "environment.y conda-lock", "conda mamba micromamba", "CONDA_"),
    (Family::Maven, "pom.xml", "mvn mvnw", "MAVEN_"),
];

/// The start and end of each name that a package manager reads a login from by itself.
#[rustfmt::skip]
const VARIABLES: &[(&str, &str)] = &[
    ("UV_INDEX_", "_USERNAME"), ("UV_INDEX_", "_PASSWORD"), ("POETRY_HTTP_BASIC_", ""), ("YARN_NPM_AUTH_", ""),
    ("CARGO_REGISTRIES_", "_TOKEN"),
];

/// Tables and keys of Poetry, PDM and Cargo whose logins are for publishing.
const PUBLISHING: &[&str] = &["pypi-token", "http-basic.pypi", "http-basic.testpypi", "repository", "registry.token"];

/// What the base installs with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Installers {
    families: BTreeSet<Family>,
    /// The base's settings for npm and its kin, and its `prepare` lines.
    pub(crate) node_settings: String,
    /// The ids that its Maven projects use, but for where they deploy to.
    maven_ids: BTreeSet<String>,
}

impl Installers {
    pub(crate) fn add_command(&mut self, line: &str) {
        let runs = |program| line.split(|c: char| !c.is_ascii_alphabetic()).any(|word| word == program);
        self.families.extend(SIGNS.iter().filter(|signs| signs.2.split(' ').any(runs)).map(|signs| signs.0));
        self.node_settings.extend([line, "\n"]);
    }

    pub(crate) fn add_file(&mut self, path: &str, read: impl Fn(&str) -> Option<String>) {
        let name = path.rsplit('/').next().unwrap_or_default();
        let shown = SIGNS.iter().filter(|signs| signs.1.split(' ').any(|start| name.starts_with(start)));
        self.families.extend(shown.map(|signs| signs.0));
        if [".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml"].contains(&name) {
            self.node_settings.extend([&read(path).unwrap_or_default(), "\n"]);
        } else if name == "pom.xml" {
            let pom = without_elements(&read(path).unwrap_or_default(), "distributionManagement", |_| false);
            self.maven_ids.extend(ids_in(&pom).map(String::from));
        }
    }

    pub(crate) fn uses(&self, family: Family) -> bool {
        self.families.contains(&family)
    }

    /// Whether a variable, by its name in capitals, is for a package manager that the base uses.
    pub(crate) fn reads(&self, name: &str) -> bool {
        SIGNS.iter().any(|signs| self.uses(signs.0) && signs.3.split(' ').any(|start| name.starts_with(start)))
    }

    pub(crate) fn reads_login_from(&self, name: &str) -> bool {
        let is_login = VARIABLES.iter().any(|(start, end)| name.starts_with(start) && name.ends_with(end));
        let is_bundlers = name.starts_with("BUNDLE_") && name.contains("__");
        self.reads(name) && (is_login || is_bundlers) && !name.starts_with("POETRY_HTTP_BASIC_PYPI_")
    }

    /// A file's settings with only the logins that are needed. `hosts` are the registries that npm and its kin use.
    pub(crate) fn needed(&self, family: Family, text: &str, hosts: &BTreeSet<String>) -> String {
        if family == Family::Maven {
            let text = without_elements(text, "gpg.passphrase", |_| false);
            let rest = without_elements(&text, "server", |_| false);
            let is_used = |id: &str| self.maven_ids.contains(id) || ids_in(&rest).any(|other| other == id);
            return without_elements(&text, "server", |server| ids_in(server).any(is_used));
        }
        let indent = |line: &str| line.len() - line.trim_start().len();
        // Yarn puts a registry's logins in a block below its address.
        let mut block: Option<&str> = None;
        let is_needed = |(table, line): &(&str, &'_ str), block: Option<&str>| {
            let key = format!("{table}.{}", line.split('=').next().unwrap_or_default().trim()).replace('"', "");
            let key = format!("{}.", key.trim_start_matches('.'));
            let own = line.trim_start_matches([' ', '"']).starts_with("//").then_some(*line);
            match own.or(block).and_then(|address| address.split_once("//")) {
                _ if family != Family::Node => !PUBLISHING.iter().any(|it| key.starts_with(&format!("{it}."))),
                _ if !is_secret(line) => true,
                Some((_, address)) => hosts.contains(&host_in(address)),
                None => !hosts.is_empty(),
            }
        };
        let mut kept = String::new();
        for (table, line) in in_tables(text).filter(|(_, line)| !line.trim().is_empty()) {
            block = block.filter(|opener| indent(line) > indent(opener));
            if is_needed(&(table, line), block) {
                kept.extend([line, "\n"]);
            }
            block = block.or((line.trim_end().ends_with(':') && line.contains("//")).then_some(line));
        }
        kept
    }
}

/// The hosts that settings install from, without their ports.
pub(crate) fn hosts_in(text: &str) -> impl Iterator<Item = String> {
    let lines = settings_in(text).filter(|line| !line.trim_end().ends_with(':'));
    let lines = lines.filter(|line| !line.to_ascii_lowercase().contains("publish"));
    lines.flat_map(|line| without_logins(line).split("://").skip(1).map(host_in).collect::<Vec<_>>())
}

pub(crate) fn host_in(address: &str) -> String {
    address.split(['/', ':', '"', '\'', ' ']).next().unwrap_or_default().to_ascii_lowercase()
}

/// The variables that logins refer to, as `${NPM_TOKEN}`.
pub(crate) fn variables_in(text: &str) -> impl Iterator<Item = &str> {
    let references = settings_in(text).filter(|line| has_login(line)).flat_map(|line| line.split('$').skip(1));
    let names = references.map(|rest| rest.trim_start_matches('{').trim_start_matches("env."));
    names.filter_map(|rest| rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next())
}

fn ids_in(xml: &str) -> impl Iterator<Item = &str> {
    xml.split("<id>").skip(1).filter_map(|rest| Some(rest.split_once('<')?.0.trim()))
}

/// Drops comments too.
fn without_elements(xml: &str, name: &str, keep: impl Fn(&str) -> bool) -> String {
    let cut = |text: &str, open: &str, close: &str, keep: &dyn Fn(&str) -> bool| {
        let mut parts = text.split(open);
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |kept, part| match part.split_once(close).unwrap_or((part, "")) {
            (inside, _) if keep(inside) => kept + open + part,
            (_, after) => kept + after,
        })
    };
    cut(&cut(xml, "<!--", "-->", &|_| false), &format!("<{name}>"), &format!("</{name}>"), &keep)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn logins_for_publishing_and_for_unused_registries_are_dropped() {
        let mut installers = Installers::default();
        let pom = "<repository><id>a</id></repository><distributionManagement><id>b</id></distributionManagement>";
        installers.add_file("api/pom.xml", |_| Some(pom.into()));
        let hosts = hosts_in("registry=https://me:pw@a.example:8443/npm\n# https://b.example").collect();
        for (family, text) in [
            (Family::Node, "//a.example:8443/npm/:_authToken=kept\n//b.example/:_authToken=dropped\n"),
            (Family::Node, "r:\n  //b.example:\n    npmAuthToken: dropped\n  //a.example:\n    npmAuthToken: kept\n"),
            (Family::Python, "[pypi-token]\npypi = \"dropped\"\n[http-basic.a]\npassword = \"kept\"\n"),
            (Family::Cargo, "[registry]\ntoken = \"dropped\"\n[registries.a]\ntoken = \"kept\"\n"),
            (Family::Maven, "<server><id>b</id>dropped</server><server><id>a</id>kept</server><!-- dropped -->"),
            (Family::Maven, "<server><id>c</id>kept</server><mirror><id>c</id></mirror>"),
        ] {
            let needed = installers.needed(family, text, &hosts);
            assert!(needed.contains("kept") && !needed.contains("dropped"), "{needed}");
        }
    }
}
