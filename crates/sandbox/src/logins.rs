//! Chooses the user's logins that an installer gets: those that the base can need, and none that only publishes.

use std::collections::{BTreeMap, BTreeSet};

use proofrun_languages::ecosystem::{Ecosystem, matches};

use crate::environment::without_logins;
use crate::lines::{has_login, in_tables, indent, is_secret, settings_in};

/// What the base installs with.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Installers {
    /// The names of the ecosystems that it uses.
    used: BTreeSet<String>,
    /// For each ecosystem's name, what in the base says which logins it needs.
    settings: BTreeMap<String, String>,
}

impl Installers {
    pub(crate) fn add_command(&mut self, line: &str) {
        for Ecosystem { name, logins, .. } in Ecosystem::all() {
            if line.split(|c: char| !c.is_ascii_alphabetic()).any(|word| logins.programs.contains(&word)) {
                self.used.insert(name.to_string());
            }
            if logins.by_host {
                self.settings.entry(name.to_string()).or_default().extend([line, "\n"]);
            }
        }
    }

    pub(crate) fn add_file(&mut self, path: &str, read: impl Fn(&str) -> Option<String>) {
        let file = path.rsplit('/').next().unwrap_or_default();
        for Ecosystem { name, logins, .. } in Ecosystem::all() {
            if logins.files.iter().any(|pattern| matches(pattern, file)) {
                self.used.insert(name.to_string());
            }
            if logins.project_files.contains(&file) {
                let text = read(path).unwrap_or_default();
                let part = logins.extract.map(|extract| extract(&text)).unwrap_or(text);
                self.settings.entry(name.to_string()).or_default().extend([&part, "\n"]);
            }
        }
    }

    pub(crate) fn uses(&self, ecosystem: &Ecosystem) -> bool {
        self.used.contains(ecosystem.name)
    }

    pub(crate) fn settings(&self, ecosystem: &Ecosystem) -> &str {
        self.settings.get(ecosystem.name).map_or("", String::as_str)
    }

    /// Whether a variable, by its name in capitals, is for a package manager that the base uses.
    pub(crate) fn reads(&self, name: &str) -> bool {
        Ecosystem::all().any(|it| self.uses(it) && it.logins.prefixes.iter().any(|start| name.starts_with(start)))
    }

    pub(crate) fn reads_login_from(&self, name: &str) -> bool {
        self.reads(name)
            && Ecosystem::list(|it| it.logins.variables).any(|pattern| matches(pattern, name))
            && !Ecosystem::list(|it| it.logins.publishing_variables).any(|pattern| matches(pattern, name))
    }

    /// A file's settings with only the logins that are needed. `hosts` are the registries in use, if logins go by host.
    pub(crate) fn needed(&self, ecosystem: &Ecosystem, text: &str, hosts: &BTreeSet<String>) -> String {
        if let Some(filter) = ecosystem.logins.filter {
            return filter(text, self.settings(ecosystem));
        }
        // Yarn puts a registry's logins in a block below its address.
        let mut block: Option<&str> = None;
        let is_needed = |(table, line): &(&str, &'_ str), block: Option<&str>| {
            let key = format!("{table}.{}", line.split('=').next().unwrap_or_default().trim()).replace('"', "");
            let key = format!("{}.", key.trim_start_matches('.'));
            let own = line.trim_start_matches([' ', '"']).starts_with("//").then_some(*line);
            match own.or(block).and_then(|address| address.split_once("//")) {
                _ if !ecosystem.logins.by_host => {
                    !Ecosystem::list(|it| it.logins.publishing_keys).any(|it| key.starts_with(&format!("{it}.")))
                }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn logins_for_publishing_and_for_unused_registries_are_dropped() {
        let mut installers = Installers::default();
        let pom = "<repository><id>a</id></repository><distributionManagement><id>b</id></distributionManagement>";
        installers.add_file("api/pom.xml", |_| Some(pom.into()));
        let hosts = hosts_in("registry=https://me:pw@a.example:8443/npm\n# https://b.example").collect();
        for (name, text) in [
            ("node", "//a.example:8443/npm/:_authToken=kept\n//b.example/:_authToken=dropped\n"),
            ("node", "r:\n  //b.example:\n    npmAuthToken: dropped\n  //a.example:\n    npmAuthToken: kept\n"),
            ("python", "[pypi-token]\npypi = \"dropped\"\n[http-basic.a]\npassword = \"kept\"\n"),
            ("rust", "[registry]\ntoken = \"dropped\"\n[registries.a]\ntoken = \"kept\"\n"),
            ("java", "<server><id>b</id>dropped</server><server><id>a</id>kept</server><!-- dropped -->"),
            ("java", "<server><id>c</id>kept</server><mirror><id>c</id></mirror>"),
        ] {
            let needed = installers.needed(Ecosystem::all().find(|it| it.name == name).unwrap(), text, &hosts);
            assert!(needed.contains("kept") && !needed.contains("dropped"), "{needed}");
        }
    }
}
