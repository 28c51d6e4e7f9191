//! The user's settings for toolchains and package managers. One file often holds both a mirror's address and its
//! password, so `prepare` gets a copy with the logins that it needs, and every other command a copy with none.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use proofrun_languages::ecosystem::{Ecosystem, path_in};

use crate::environment::{Variables, allowed, without_logins};
use crate::layout::{Access, Layout, resolve};
use crate::lines::{files_named_in, has_login, in_tables, settings_in, unfolded, without_secrets};
use crate::logins::{host_in, hosts_in, variables_in};
use crate::{Folder, Network, Policy, Registries, home, programs};

/// Places in the home folder of settings for toolchains, whose logins no command gets. Each language adds its own.
const TOOLCHAIN_FILES: [&str; 4] = [".tool-versions", ".asdfrc", MISE, ".editorconfig"];

const MISE: &str = ".config/mise/config.toml";
/// The tables that choose versions. The others, such as `[env]`, hold the user's own values.
const MISE_TABLES: &[&str] = &["tools", "settings", "alias", "tool_alias", "plugins"];

const LARGEST: usize = 1 << 20;

struct File {
    /// `None` for a toolchain's.
    ecosystem: Option<&'static Ecosystem>,
    place: &'static str,
    variable: Option<&'static str>,
    path: PathBuf,
    text: String,
}

impl File {
    fn read(
        ecosystem: Option<&'static Ecosystem>,
        place: &'static str,
        variable: Option<&'static str>,
        path: PathBuf,
    ) -> Option<Self> {
        let text = unfolded(&String::from_utf8_lossy(&path.is_file().then(|| fs::read(&path).ok())??));
        Some(Self { ecosystem, place, variable, path, text })
    }

    /// Whether its passwords cannot be taken out line by line. Only `prepare` gets such a file.
    fn is_all_logins(&self) -> bool {
        self.ecosystem.is_some_and(|it| it.logins.whole_files.contains(&self.place))
    }

    /// What any command may have.
    fn cleaned(&self) -> Option<String> {
        if self.place == MISE {
            let is_kept = |table: &str| MISE_TABLES.contains(&table.split('.').next().unwrap_or_default());
            let kept = in_tables(&self.text).filter(|(table, _)| is_kept(table));
            return Some(without_secrets(&Vec::from_iter(kept.map(|(_, line)| line)).join("\n")));
        }
        (!self.is_all_logins()).then(|| without_secrets(&self.text))
    }

    /// What an installer may have, if the base uses this package manager.
    fn for_installer(&self, registries: &Registries) -> Option<String> {
        let ecosystem = self.ecosystem.filter(|it| registries.installers.uses(it))?;
        Some(registries.installers.needed(ecosystem, &self.text, &hosts(ecosystem, registries)))
    }

    /// Whether the file holds more than a copy that has `given`, apart from harmless comments.
    fn exceeds(&self, given: Option<&str>) -> bool {
        let Some(given) = given else { return true };
        let is_withheld = |line: &str| !line.trim().is_empty() && !given.lines().any(|kept| kept == line);
        let lines = self.text.trim_start_matches('\u{feff}').lines();
        settings_in(&self.text).chain(lines.filter(|line| has_login(line))).any(is_withheld)
    }
}

fn found() -> impl Iterator<Item = File> {
    let own = Ecosystem::all().flat_map(|it| it.packages.settings.iter().map(move |place| (Some(it), *place)));
    let toolchains = Ecosystem::list(|it| it.packages.version_files).chain(TOOLCHAIN_FILES).map(|place| (None, place));
    let usual = own.chain(toolchains).filter_map(|(it, place)| File::read(it, place, None, home::users(place)?));
    let named = Ecosystem::all().flat_map(|it| {
        let settings = it.packages.named_settings.iter();
        settings.filter_map(move |(name, place)| File::read(Some(it), place, Some(name), path_in(name)?))
    });
    usual.chain(named)
}

/// The files in the installations on PATH, and in `more`.
fn installed(more: &[PathBuf]) -> impl Iterator<Item = File> {
    let roots = programs::installations().into_iter().chain(more.to_vec());
    roots.flat_map(|root| {
        let places =
            Ecosystem::all().flat_map(|it| it.packages.installed_settings.iter().map(move |place| (it, place)));
        places.filter_map(move |(it, place)| File::read(Some(it), place, None, root.join(place)))
    })
}

/// Where logins go by host, the registries that a setting names, or for which the base has a login. A lock file does
/// not count: most name the public registry, whose token can publish.
fn hosts(ecosystem: &Ecosystem, registries: &Registries) -> BTreeSet<String> {
    if !ecosystem.logins.by_host {
        return BTreeSet::new();
    }
    let own = registries.installers.settings(ecosystem);
    let variables = allowed(env::vars_os(), &Policy::new("")).into_iter();
    let variables = variables.filter(|(name, _)| name.to_string_lossy().to_uppercase().contains("REGISTRY"));
    let files = found().chain(installed(&[])).filter(|file| file.ecosystem.is_some_and(|it| it.name == ecosystem.name));
    let texts =
        Vec::from_iter(files.map(|file| file.text).chain(variables.map(|(_, value)| value.display().to_string())));
    let named = texts.iter().map(String::as_str).chain([own]).flat_map(hosts_in);
    let with_login = own.lines().filter_map(|line| line.trim().strip_prefix("//"));
    named.chain(with_login.map(host_in)).collect()
}

/// The user's files that exist.
pub(crate) fn files() -> impl Iterator<Item = PathBuf> {
    found().map(|file| file.path)
}

/// Those of them that hold something which tests may not read.
pub(crate) fn withheld() -> impl Iterator<Item = PathBuf> {
    found().filter(|file| file.exceeds(file.cleaned().as_deref())).map(|file| file.path)
}

/// The user's settings that hold the password of a mirror or a proxy, each with the name of its file or variable.
/// `prepare` may be given them, so they must be masked in what it prints and writes.
pub fn mirror_logins() -> Vec<(String, String)> {
    let names = allowed(env::vars_os(), &Policy::new("").network(Network::Host)).into_keys();
    let variables = names.filter_map(|name| {
        let line = format!("{}={}", name.display(), env::var(&name).ok()?);
        (without_logins(&line) != line).then(|| (name.display().to_string(), line))
    });
    let files = found().chain(installed(&[])).map(|file| {
        let lines = file.text.lines().filter(|line| file.is_all_logins() || has_login(line));
        (file.path.display().to_string(), lines.map(str::trim).collect::<Vec<_>>().join("\n"))
    });
    variables.chain(files).collect()
}

/// The user's variables that hold a login for the base's package managers, or that a needed login refers to.
pub fn login_variables(registries: &Registries) -> Vec<(String, String)> {
    let installers = &registries.installers;
    let mut texts = Vec::from_iter(found().chain(installed(&[])).filter_map(|file| file.for_installer(registries)));
    let by_host = Ecosystem::all().filter(|it| it.logins.by_host);
    texts.extend(by_host.map(|it| installers.needed(it, installers.settings(it), &hosts(it, registries))));
    let named: BTreeSet<_> = texts.iter().flat_map(|text| variables_in(text)).collect();
    let all = env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let is_withheld = |name: &str| !crate::environment::is_allowed(name);
    all.filter(|(name, _)| is_withheld(name) && (named.contains(&**name) || installers.reads_login_from(name)))
        .collect()
}

/// Puts each file where a command in `dir` looks for it. `hides_names` is false where a hidden file still seems to exist.
/// Copies with a login go to `temp`, which ends with the command.
pub(crate) fn provide(
    policy: &Policy,
    dir: &Path,
    temp: Option<&Path>,
    hides_names: bool,
    layout: &mut Layout,
    env: &mut Variables,
) {
    let for_installer = |file: &File| policy.mirror_logins.then(|| file.for_installer(&policy.registries)).flatten();
    let environments = policy.readable.iter().filter(|folder| Ecosystem::is_virtual_environment(folder));
    for file in installed(&Vec::from_iter(environments.cloned())) {
        let given = for_installer(&file).unwrap_or_else(|| without_secrets(&file.text));
        let real = resolve(&file.path).filter(|real| !layout.rules.contains_key(&real.path));
        if let Some(real) = real.filter(|real| layout.access(&real.path) == Access::Read && file.exceeds(Some(&given)))
        {
            layout.set(&real, Access::Hidden);
        }
    }
    for (number, file) in found().enumerate() {
        let File { place, variable, path, .. } = &file;
        let Some(real) = resolve(path) else { continue };
        let cleaned = file.cleaned();
        let given = for_installer(&file).or(cleaned.clone());
        // Many tools also look in each folder above the project, and stop at a file that they can see and not read.
        let is_above =
            env::home_dir().and_then(|home| home.canonicalize().ok()).is_some_and(|home| dir.starts_with(home));
        let is_shown =
            layout.access(&real.path).visible() || is_above && !hides_names && !file.exceeds(given.as_deref());
        let has_secret = file.exceeds(cleaned.as_deref());
        let with_logins = match &given {
            _ if is_shown => Some(real.clone()),
            Some(text) if has_secret && given != cleaned => temp.and_then(|temp| {
                let copy = temp.join(format!(".settings-{number}"));
                fs::write(&copy, text).ok().and_then(|()| resolve(&copy))
            }),
            _ => None,
        };
        with_logins.iter().for_each(|shown| layout.set(shown, Access::Read));
        let given = if is_shown { &file.text } else { given.as_deref().unwrap_or_default() };
        for named in files_named_in(given).filter_map(resolve).filter(|named| !named.folder) {
            if !layout.access(&named.path).visible() && !layout.rules.contains_key(&named.path) {
                layout.set(&named, Access::Read);
            }
        }
        let tool_home = file.ecosystem.and_then(|it| it.packages.home.as_ref());
        let in_caches =
            tool_home.and_then(|it| Some(Path::new(it.place).join(Path::new(place).strip_prefix(it.default).ok()?)));
        let (root, name) = match &in_caches {
            Some(name) => (policy.caches().dir().into(), name.clone()),
            None => (policy.scratch.clone(), Path::new(home::NAME).join(place)),
        };
        env.extend(variable.map(|variable| (variable.into(), root.join(&name).into())));
        // Such a tool would read the file twice, and join each list in it with itself.
        let is_read_anyway = is_shown && dir.ancestors().any(|above| above.join(place) == *path) && in_caches.is_some();
        // If an earlier command has made the place unwritable, this one runs without the file.
        let _ = Folder::create(root).and_then(|folder| match (with_logins, cleaned) {
            _ if is_read_anyway => folder.remove(&name),
            (Some(shown), _) if has_secret => folder.remove(&name).and_then(|()| folder.link(&name, &shown.path)),
            (_, Some(cleaned)) => copy(&folder, &name, &cleaned),
            _ => folder.remove(&name),
        });
    }
}

/// Leaves a copy that is right already, since a folder that has not changed is quicker to put back.
fn copy(folder: &Folder, name: &Path, text: &str) -> io::Result<()> {
    if folder.read(name, LARGEST).is_ok_and(|there| there == text.as_bytes()) {
        Ok(())
    } else {
        folder.write(name, text)
    }
}
