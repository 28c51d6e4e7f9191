//! Keeps the user's programs working when they are installed somewhere hidden, such as a virtual
//! environment in the checkout or a toolchain under `/tmp`.
//!
//! Only what the user chose is looked at: proofrun's own environment, and an agent's command line.
//! Anything that a sandboxed command could have written would let it ask for a secret to be shown.

use std::collections::BTreeSet;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::layout::{Access, Layout, Resolved, resolve};
use crate::{Command, Network, caches, environment};

/// These hold thousands of links, and none into a hidden folder.
const SYSTEM: &[&str] = &["/usr/bin", "/usr/sbin", "/bin", "/sbin", "/nix/store"];

/// The folders on PATH, and the programs that links in them lead to.
static ON_PATH: LazyLock<Vec<Resolved>> = LazyLock::new(|| {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders: BTreeSet<_> = std::env::split_paths(&path).filter(|folder| folder.is_absolute()).collect();
    let mut found: Vec<_> = folders.iter().filter_map(|folder| resolve(folder)).collect();
    let is_system = |folder: &Path| SYSTEM.iter().any(|system| folder.starts_with(system));
    let linked: Vec<_> =
        found.iter().filter(|folder| !is_system(&folder.path)).flat_map(|folder| leads_from(&folder.path)).collect();
    found.extend(linked);
    found
});

/// What settings point to: toolchains, certificates, local package indexes and the user's own caches.
static IN_SETTINGS: LazyLock<Vec<Resolved>> = LazyLock::new(|| {
    let mut settings = environment::allowed(std::env::vars_os(), Network::Private);
    settings.remove(std::ffi::OsStr::new("PATH"));
    let named = settings.values().flat_map(std::env::split_paths).filter(|path| path.is_absolute());
    let system = ["/etc/resolv.conf", "/run/current-system", "/run/opengl-driver"].map(PathBuf::from);
    let all: BTreeSet<_> = named
        .chain(system)
        .chain(environment::user_folder("RUSTUP_HOME", ".rustup"))
        .chain(caches::users_own())
        .collect();
    all.iter().filter_map(|path| resolve(path)).collect()
});

pub(crate) fn show(layout: &mut Layout, command: &Command, program: &Path) {
    for found in IN_SETTINGS.iter() {
        reveal(layout, found, [found.path.as_path()]);
    }
    for found in ON_PATH.iter() {
        reveal_program(layout, found);
    }
    if let Some(found) = std::env::current_exe().ok().and_then(|own| resolve(&own)) {
        reveal(layout, &found, [found.path.as_path()]);
    }
    if command.from_user {
        let interpreter = interpreter(program);
        let arguments = command.argv.iter().skip(1).map(Path::new);
        let named = arguments.chain([program]).chain(interpreter.as_deref()).filter(|path| path.is_absolute());
        for found in named.filter_map(resolve).filter(|found| !found.folder) {
            reveal_program(layout, &found);
            // A virtual environment's `python` is a link that finds its packages beside itself.
            let passed = found.links.iter().filter_map(|(link, _)| resolve(link.parent()?));
            for folder in passed.filter(|folder| installation(&folder.path).is_some()) {
                reveal_program(layout, &folder);
            }
        }
    }
}

/// Shows a program or a folder of programs, with the libraries that are installed beside it.
fn reveal_program(layout: &mut Layout, found: &Resolved) {
    let folder = if found.folder { &found.path } else { found.path.parent().unwrap_or(&found.path) };
    // A script may import its neighbours, but inside a secret place they could be anything.
    let neighbours = (layout.access(folder) == Access::Temporary).then_some(folder);
    reveal(layout, found, installation(folder).into_iter().chain(neighbours).chain([found.path.as_path()]));
}

/// Shows the first of `choices` that is inside a hidden folder, as opposed to being one.
fn reveal<'a>(layout: &mut Layout, found: &Resolved, choices: impl IntoIterator<Item = &'a Path>) {
    if found.links.iter().any(|(link, _)| layout.access(link) == Access::Write) {
        return;
    }
    layout.links.extend(found.links.iter().cloned());
    if layout.access(&found.path).visible() {
        return;
    }
    let Some(hider) = found.path.ancestors().find(|above| layout.rules.contains_key(*above)) else { return };
    if let Some(choice) = choices.into_iter().find(|choice| *choice != hider && choice.starts_with(hider)) {
        let folder = found.folder || choice != found.path;
        layout.set(&Resolved { path: choice.into(), folder, links: Vec::new() }, Access::Read);
    }
}

/// The root of the installation that a folder of programs belongs to.
fn installation(folder: &Path) -> Option<&Path> {
    let packages = folder.ancestors().filter(|above| above.ends_with("node_modules")).last();
    let is_bin = ["bin", "sbin", "shims", "libexec", "condabin"].iter().any(|name| folder.ends_with(name));
    packages.or(folder.parent().filter(|_| is_bin))
}

/// Where the links in a folder lead, and the folders of programs that they pass through.
fn leads_from(folder: &Path) -> Vec<Resolved> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
    // Package managers link many programs from one folder, and one look at each folder is enough.
    let mut seen = BTreeSet::new();
    let mut found = Vec::new();
    for link in links.map(|entry| entry.path()) {
        let Some(from) = fs::read_link(&link).ok().and_then(|target| Some(folder.join(target.parent()?))) else {
            continue;
        };
        let whole = from != folder && installation(&from).is_some();
        if whole && seen.insert(from.clone()) {
            found.extend(resolve(&from));
        } else if whole && !link.file_name().is_some_and(|name| from.join(name).is_symlink()) {
            continue;
        }
        found.extend(resolve(&link).filter(|target| !target.folder));
    }
    found
}

/// The program that a script's first line names.
fn interpreter(script: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    fs::File::open(script).ok()?.take(256).read_to_end(&mut start).ok()?;
    let line = String::from_utf8_lossy(start.strip_prefix(b"#!")?);
    line.split_whitespace().next().map(PathBuf::from)
}
