//! Learns where a project's packages come from. No registry is named here. The hosts are those that the base's files
//! and the user's settings name, those that the base's `prepare` went to, and those that its package managers go to
//! when they are asked for a small package. Nothing is learned from a change.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use proofrun_languages::ecosystem::{Ecosystem, RegistryProbe};

use super::host_of;
use crate::logins::Installers;
use crate::temp::TempFolder;
use crate::{Cancel, Command, Deadline, Folder, Network, Policy, Sandbox, environment, settings};

const SEEN: &str = "seen";
const ANSWER_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);
const PROBE_TIMEOUT: Duration = Duration::from_secs(60);

/// Words of a setting that names a registry. Each language adds its own to these lists.
const REGISTRY_WORDS: [&str; 3] = ["registr", "index", "mirror"];
const ARCHIVES: [&str; 3] = [".tgz", ".tar.gz", ".zip"];
/// Files of a project that configure a package manager, or choose its version.
const SETTINGS: [&str; 1] = [".tool-versions"];

/// The quickest first, since a command waits for them.
static PROBES: LazyLock<Vec<&RegistryProbe>> = LazyLock::new(|| {
    let mut probes: Vec<_> = Ecosystem::all().flat_map(|it| it.packages.registry_probes).collect();
    probes.sort_by_key(|probe| probe.order);
    probes
});

/// Whether a path ends as a package's file does.
pub fn is_archive(path: &str) -> bool {
    Ecosystem::list(|it| it.packages.archives).chain(ARCHIVES).any(|ending| path.ends_with(ending))
}

/// What is known of a project's registries. By default it is nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Registries {
    /// Keeps what was learned for later processes.
    store: Option<PathBuf>,
    pub(crate) named: BTreeSet<String>,
    pub(crate) installers: Installers,
    /// Each probe's number, with the base's settings to run it among.
    probes: BTreeSet<(usize, BTreeMap<String, String>)>,
}

impl Registries {
    /// `store` is a folder of this project's that no command can write.
    pub fn new(store: impl Into<PathBuf>) -> Self {
        Self { store: Some(store.into()), ..Self::default() }
    }

    /// Takes in a component of the base: its folder, its `prepare`, and the paths of its manifests and lock files.
    pub fn add(&mut self, folder: &str, prepare: &str, manifests: &[String], read: impl Fn(&str) -> Option<String>) {
        self.installers.add_command(prepare);
        let above: Vec<_> = Path::new(folder.strip_suffix('.').unwrap_or(folder)).ancestors().collect();
        let known: Vec<_> = Ecosystem::list(|it| it.packages.project_settings).chain(SETTINGS).collect();
        let settings = above.iter().rev().flat_map(|folder| known.iter().map(|name| (folder.join(name), *name)));
        let listed = manifests.iter().map(|path| (PathBuf::from(path), path.rsplit('/').next().unwrap_or_default()));
        let (mut files, mut names) = (BTreeMap::new(), Vec::new());
        for (path, name) in settings.chain(listed) {
            let Some(text) = path.to_str().and_then(&read) else { continue };
            let is_lock = name.contains("lock") || name.contains("shrinkwrap");
            self.named.extend(named_in(&text, is_lock));
            if known.contains(&name) || Ecosystem::lists(|it| it.packages.probe_inputs, name) {
                files.insert(name.to_owned(), text);
            }
            names.push(name);
        }
        let has = |sign: &&str| {
            names.iter().any(|name| name.starts_with(sign)) || prepare.split([' ', '/', '3']).any(|word| word == *sign)
        };
        let used = PROBES.iter().enumerate().filter(|(_, probe)| probe.signs.iter().any(has));
        self.probes.extend(used.map(|(number, _)| (number, files.clone())));
    }

    /// Takes in a file of the base. Together they tell which of the user's logins an installer can need.
    pub fn add_file(&mut self, path: &str, read: impl Fn(&str) -> Option<String>) {
        self.installers.add_file(path, read);
    }

    /// The hosts that are known without running anything.
    pub(crate) fn known(&self) -> Vec<String> {
        let users = self.store.iter().flat_map(|_| named_in(&users_settings(), false));
        self.named.iter().cloned().chain(users).chain(self.seen()).collect()
    }

    fn seen(&self) -> Vec<String> {
        self.store.as_ref().and_then(|store| lines_of(&store.join(SEEN))).unwrap_or_default()
    }

    /// Notes a host that the base's `prepare` went to.
    pub(crate) fn remember(&self, host: &str) -> io::Result<()> {
        let Some(store) = self.store.as_ref().filter(|_| !self.seen().iter().any(|seen| seen == host)) else {
            return Ok(());
        };
        fs::create_dir_all(store)?;
        fs::File::options().append(true).create(true).open(store.join(SEEN))?.write_all(format!("{host}\n").as_bytes())
    }

    /// Runs the probe at `index`, or recalls what it found. It sees what `policy` does, and writes none of it. None if
    /// there are no more probes.
    pub(crate) fn ask(&self, index: usize, sandbox: &Sandbox, policy: &Policy, cancel: &Cancel) -> Option<Vec<String>> {
        let (store, probe) = (self.store.as_ref()?, self.probes.iter().nth(index)?);
        let mut key = DefaultHasher::new();
        (PROBES[probe.0].script, &probe.1, users_settings()).hash(&mut key);
        let name = format!("asked-{:x}", key.finish());
        let age = fs::metadata(store.join(&name)).ok().and_then(|found| found.modified().ok()?.elapsed().ok());
        if let Some(hosts) = age.filter(|age| *age < ANSWER_LIFETIME).and_then(|_| lines_of(&store.join(&name))) {
            return Some(hosts);
        }
        let (hosts, is_whole) = run(PROBES[probe.0].script, &probe.1, sandbox, policy, cancel).unwrap_or_default();
        if is_whole {
            // Without the file, the next command asks again.
            let _ = Folder::create(store.clone()).and_then(|store| store.write(name, &hosts.join("\n")));
        }
        Some(hosts)
    }
}

/// The hosts that a probe went to or printed, and whether it succeeded.
fn run(
    script: &[&str],
    files: &BTreeMap<String, String>,
    sandbox: &Sandbox,
    like: &Policy,
    cancel: &Cancel,
) -> Option<(Vec<String>, bool)> {
    let temp = TempFolder::create().ok()?;
    let work = Folder::create(temp.path().join("work")).ok()?;
    files.iter().try_for_each(|(name, text)| work.write(name, text)).ok()?;
    let mut policy = Policy::new(temp.path().join("scratch")).write(work.path()).network(Network::Observed);
    (policy.readable, policy.hidden) = (like.readable.clone(), like.hidden.clone());
    (policy.registries, policy.mirror_logins) = (like.registries.clone(), true);
    (policy.registries.store, policy.registries.probes) = (Some(temp.path().join("hosts")), BTreeSet::new());
    let command = Command::shell(format!("exec 2>/dev/null\n{}", script.join("\n")), work.path());
    let finished =
        sandbox.run(&policy, &command, Path::new("/dev/null"), Deadline::after(PROBE_TIMEOUT), cancel).ok()?;
    let printed = finished.output.split(|c: char| c.is_whitespace() || ",|".contains(c)).filter_map(host_of);
    Some((printed.chain(policy.registries.seen()).collect(), finished.ending.success()))
}

fn lines_of(file: &Path) -> Option<Vec<String>> {
    Some(fs::read_to_string(file).ok()?.lines().map(Into::into).collect())
}

/// The user's variables and files, as lines of settings.
fn users_settings() -> String {
    let variables = environment::allowed(std::env::vars_os(), &Policy::new(""));
    let variables = variables.iter().map(|(name, value)| format!("{}={}", name.display(), value.display()));
    variables
        .chain(settings::files().filter_map(|file| fs::read_to_string(file).ok()))
        .collect::<Vec<_>>()
        .join("\n[]\n")
}

/// The hosts of registries that `text` sets, and in a lock file those of its downloads. A home page or a sponsor's is
/// neither.
fn named_in(text: &str, is_lock: bool) -> BTreeSet<String> {
    let (mut hosts, mut table, mut key) = (BTreeSet::new(), String::new(), String::new());
    for line in text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';'])) {
        let (before, rest) =
            line.split_at(line.find("://").map_or(line.len(), |at| {
                line[..at].trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == '+').len()
            }));
        if line.starts_with('[') && rest.is_empty() {
            (table, key) = (line.to_lowercase(), String::new());
        } else if before.contains(char::is_alphabetic) {
            // A line with nothing but an address goes on with the setting above it.
            key = before.to_lowercase();
        }
        let mut words = Ecosystem::list(|it| it.packages.registry_words).chain(REGISTRY_WORDS);
        let is_registry = key.trim() == "-i" || words.any(|word| key.contains(word) || table.contains(word));
        for word in rest.split(|c: char| c.is_whitespace() || "\"',|{}".contains(c)) {
            let path = word.split(['#', '?']).next().unwrap_or_default();
            let is_download = word.starts_with("git+") || is_archive(path);
            // In a lock file or a manifest in JSON, the key may be a package's name.
            let is_setting = is_registry && !is_lock && !key.starts_with('"');
            if is_setting || is_lock && is_download {
                hosts.extend(word.find("http").and_then(|start| host_of(&word[start..])));
            }
        }
    }
    hosts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn learned(files: &[(&str, &str)]) -> Registries {
        let mut registries = Registries::default();
        let paths: Vec<_> =
            files.iter().map(|(path, _)| path.to_string()).filter(|path| !path.starts_with('.')).collect();
        registries.add("api", "", &paths, |path| files.iter().find(|file| file.0 == path).map(|file| file.1.into()));
        registries
    }

    #[test]
    fn registries_and_downloads_are_learned_and_home_pages_are_not() {
        let registries = learned(&[
            (
                ".npmrc",
                "@acme:registry=https://a.example/\nproxy=http://no.example:3128\n# registry=https://no.example",
            ),
            (
                ".cargo/config.toml",
                "[registries.b]\nindex = \"sparse+https://b.example:8443/\"\n[http]\nproxy = \"http://no.example\"",
            ),
            ("api/requirements.txt", "-i https://c.example/simple\n--extra-index-url=https://me:pw@d.example\nsix"),
            (
                "api/pyproject.toml",
                "[project.urls]\nSource = \"https://no.example\"\n[[tool.uv.index]]\nurl = \"https://e.example\"",
            ),
            ("api/package.json", "{\n\"repository\": \"git+https://no.example/a.git\"\n}"),
            (
                "api/package-lock.json",
                "\"resolved\": \"https://f.example/a.tgz\",\n\"url\": \"https://no.example/sponsor\"",
            ),
            (
                "api/Cargo.lock",
                "source = \"registry+https://no.example/index\"\nsource = \"git+https://g.example/a#1\"",
            ),
            ("api/uv.lock", "wheels = [\n  { url = \"https://h.example/a.whl\", hash = \"x\" },\n]"),
        ]);
        let expected = "a.example b.example:8443 c.example d.example e.example f.example g.example h.example";
        assert_eq!(registries.known().join(" "), expected);
    }

    #[test]
    fn a_setting_may_go_on_over_several_lines() {
        let text = "[global]\nextra-index-url =\n  https://a.example\n  https://b.example\nproxy = http://no.example";
        assert_eq!(named_in(text, false), ["a.example".into(), "b.example".into()].into());
    }

    #[test]
    fn only_the_projects_own_package_managers_are_asked() {
        let probes =
            |registries: Registries| registries.probes.iter().map(|probe| PROBES[probe.0].signs[0]).collect::<Vec<_>>();
        assert_eq!(
            probes(learned(&[("api/go.mod", ""), ("api/requirements-dev.txt", "")])),
            ["go.mod", "pyproject.toml", "pyproject.toml"]
        );
        let mut registries = Registries::default();
        registries.add(".", ".venv/bin/pip3 install -e .", &[], |_| None);
        assert_eq!(probes(registries), ["pyproject.toml"; 2]);
    }
}
