//! Keeps the user's programs working when they are installed somewhere hidden, such as a toolchain in the home
//! folder or a virtual environment in the checkout. They are found by where PATH and the tools' own variables lead.
//!
//! Only what the user chose is looked at: proofrun's own environment, and an agent's command line.
//! Anything that a sandboxed command could have written would let it ask for a secret to be shown.

use std::collections::BTreeSet;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use proofrun_languages::Ecosystem;

use crate::layout::{Access, Layout, Resolved, resolve};
use crate::{Command, Policy, caches, environment, home};

/// These hold thousands of links, and none into a hidden folder.
const SYSTEM: &[&str] = &["/usr/bin", "/usr/sbin", "/bin", "/sbin", "/nix/store"];

/// Where programs keep what they need, beside their `bin`.
const LIBRARIES: &[&str] = &["lib", "lib64", "libexec"];

/// The folders on PATH, and the programs that the links and scripts in them lead to.
static ON_PATH: LazyLock<Vec<Resolved>> = LazyLock::new(|| {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders: BTreeSet<_> = std::env::split_paths(&path).filter(|folder| folder.is_absolute()).collect();
    let mut found: Vec<_> = folders.iter().filter_map(|folder| resolve(folder)).collect();
    let is_system = |folder: &Path| SYSTEM.iter().any(|system| folder.starts_with(system));
    let linked: Vec<_> =
        found.iter().filter(|folder| !is_system(&folder.path)).flat_map(|folder| leads_from(&folder.path)).collect();
    found.extend(linked);
    // pipx and uv keep each tool in a virtual environment, whose interpreter is installed elsewhere again.
    let environments: BTreeSet<_> = found.iter().filter_map(|found| folder_of(found).parent()).collect();
    let interpreters: Vec<_> = environments.into_iter().filter_map(base_interpreter).collect();
    found.extend(interpreters);
    found
});

/// What settings point to: toolchains, certificates, local package indexes and the user's own caches.
static IN_SETTINGS: LazyLock<Vec<Resolved>> = LazyLock::new(|| {
    let mut settings = environment::allowed(std::env::vars_os(), &Policy::new(""));
    settings.remove(std::ffi::OsStr::new("PATH"));
    let named = settings.values().flat_map(std::env::split_paths).filter(|path| path.is_absolute());
    let system = ["/etc/resolv.conf", "/run/current-system", "/run/opengl-driver"].map(PathBuf::from);
    let usual = Ecosystem::list(|it| it.packages.toolchain_folders).filter_map(home::users);
    let all: BTreeSet<_> = named.chain(system).chain(usual).chain(caches::users_own()).collect();
    all.iter().filter_map(|path| resolve(path)).collect()
});

/// The roots of the installations that PATH leads to.
pub(crate) fn installations() -> BTreeSet<PathBuf> {
    ON_PATH.iter().filter_map(|found| installation(folder_of(found))).map(Into::into).collect()
}

pub(crate) fn show_toolchains(layout: &mut Layout, policy: &Policy) {
    for found in IN_SETTINGS.iter() {
        reveal(layout, found);
    }
    let hidden = Vec::from_iter(ON_PATH.iter().filter(|found| found.folder && !layout.access(&found.path).visible()));
    for found in ON_PATH.iter() {
        reveal_program(layout, found);
    }
    for folder in hidden {
        hide_dotfiles(layout, &folder.path);
    }
    for found in policy.readable.iter().filter_map(|folder| base_interpreter(folder)) {
        reveal_program(layout, &found);
    }
    if let Some(found) = std::env::current_exe().ok().and_then(|own| resolve(&own)) {
        reveal(layout, &found);
    }
}

/// Shows the files that the user's own command line names.
pub(crate) fn show_named(layout: &mut Layout, command: &Command, program: &Path) {
    if !command.from_user {
        return;
    }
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

/// A folder of scripts may have a `.env` or a `.git` of its own.
fn hide_dotfiles(layout: &mut Layout, folder: &Path) {
    for path in entries_starting(folder, ".") {
        let is_needed = path.is_file() && which::which(&path).is_ok() || is_environment(&path);
        let inside = resolve(&path).filter(|found| found.links.is_empty() && !layout.rules.contains_key(&found.path));
        if let Some(found) = inside.filter(|found| !is_needed && layout.access(&found.path) == Access::Read) {
            layout.set(&found, Access::Hidden);
        }
    }
}

fn entries_starting(folder: &Path, start: &str) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(move |entry| entry.file_name().to_string_lossy().starts_with(start)).map(|entry| entry.path())
}

fn is_environment(folder: &Path) -> bool {
    Ecosystem::all().filter_map(|it| it.packages.environment.as_ref()).any(|it| folder.join(it.mark).exists())
}

/// Whether `root` is among a checkout's own files. What is installed into a checkout, as into pyenv's or Homebrew's,
/// is an environment, or lies below a dot folder or a version number.
fn is_source(root: &Path, layout: &Layout) -> bool {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let is_version = |name: &[u8]| name.windows(3).any(|it| matches!(it, [b'0'..=b'9', b'.', b'0'..=b'9']));
    for above in root.ancestors().take_while(|above| !layout.access(above).visible() && Some(*above) != home.as_deref())
    {
        let name = above.file_name().unwrap_or_default().as_encoded_bytes();
        if above.join(".git").exists() {
            return above == root || !name.starts_with(b".");
        } else if name.starts_with(b".") || is_version(name) || is_environment(above) {
            break;
        }
    }
    false
}

fn folder_of(found: &Resolved) -> &Path {
    if found.folder { &found.path } else { found.path.parent().unwrap_or(&found.path) }
}

/// Shows a program or a folder of programs, with the libraries that are installed beside it.
fn reveal_program(layout: &mut Layout, found: &Resolved) {
    if is_planted(layout, found) {
        return;
    }
    let folder = folder_of(found);
    if !layout.access(&found.path).visible() {
        let needed = match installation(folder) {
            Some(root) if layout.rules.contains_key(root) => Vec::new(),
            Some(root) if holds_only_programs(root, folder, layout) => vec![root.into()],
            Some(root) => LIBRARIES.iter().map(|name| root.join(name)).collect(),
            // A script may import its neighbours, but inside a secret place they could be anything.
            None if layout.access(folder) == Access::Temporary => vec![folder.into()],
            None => Vec::new(),
        };
        needed.iter().filter_map(|path| resolve(path)).for_each(|needed| reveal(layout, &needed));
    }
    reveal(layout, found);
}

/// Whether `root` is all one toolchain. `~/go`, `~/.local` and a project with a `bin` hold the user's own files too.
fn holds_only_programs(root: &Path, folder: &Path, layout: &Layout) -> bool {
    Ecosystem::is_package_folder(root)
        || folder.ends_with("shims")
        || LIBRARIES.iter().any(|name| root.join(name).is_dir())
            && !is_source(root, layout)
            && entries_starting(root, ".env").next().is_none()
            && !layout.hides_something_in(root)
}

/// Shows a path that is inside a hidden folder, as opposed to being one.
fn reveal(layout: &mut Layout, found: &Resolved) {
    if is_planted(layout, found) {
        return;
    }
    layout.links.extend(found.links.iter().cloned());
    if !layout.access(&found.path).visible() && !layout.rules.contains_key(&found.path) {
        layout.set(found, Access::Read);
    }
}

fn is_planted(layout: &Layout, found: &Resolved) -> bool {
    found.links.iter().any(|(link, _)| layout.access(link) == Access::Write)
}

/// The root of the installation that a folder of programs belongs to.
fn installation(folder: &Path) -> Option<&Path> {
    let packages = folder.ancestors().filter(|above| Ecosystem::is_package_folder(above)).last();
    let is_bin = ["bin", "sbin", "shims", "libexec", "condabin"].iter().any(|name| folder.ends_with(name));
    packages.or(folder.parent().filter(|_| is_bin))
}

/// The interpreter that a virtual environment was made from. An agent can make a folder look like one, so the link must
/// lead to such an interpreter in a `bin`.
fn base_interpreter(folder: &Path) -> Option<Resolved> {
    Ecosystem::all().filter_map(|it| it.packages.environment.as_ref()).find_map(|environment| {
        let (link, start) = environment.interpreter?;
        let found = resolve(&folder.join(environment.mark)).and_then(|_| resolve(&folder.join(link)))?;
        let name = found.path.file_name()?.to_str()?;
        (!found.folder && folder_of(&found).ends_with("bin") && name.starts_with(start)).then_some(found)
    })
}

/// Where the links in a folder lead, the folders of programs that they pass through, and its scripts' interpreters.
fn leads_from(folder: &Path) -> Vec<Resolved> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let (links, files): (Vec<_>, Vec<_>) =
        entries.partition(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
    // A version manager's shims are many, and all start the manager.
    let scripts = files.iter().filter(|_| !folder.ends_with("shims"));
    let scripts = scripts.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
    let interpreters: BTreeSet<_> = scripts.filter_map(|entry| interpreter(&entry.path())).collect();
    // Package managers link many programs from one folder, and one look at each folder is enough.
    let mut seen = BTreeSet::new();
    let mut found = Vec::new();
    for interpreter in
        interpreters.iter().filter(|path| path.is_absolute() && !SYSTEM.iter().any(|it| path.starts_with(it)))
    {
        found.extend(interpreter.parent().filter(|from| installation(from).is_some()).and_then(resolve));
        found.extend(resolve(interpreter).filter(|target| !target.folder));
    }
    for link in links.iter().map(|entry| entry.path()) {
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
