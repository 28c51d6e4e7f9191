//! Recognises, in a failed command's output, what the sandbox kept from it, and names the setting that
//! would allow it. This is advice for a person: no verdict depends on it.

use std::ffi::OsString;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use crate::layout::{Access, Layout, resolve};
use crate::{Network, Policy, credentials, environment, home, programs, settings};

#[rustfmt::skip]
const UNREACHABLE: &[&str] = &[
    "connection refused", "econnrefused", "network is unreachable", "enetunreach", "could not resolve host",
    "couldn't resolve host", "temporary failure in name resolution", "could not translate host name", "eai_again",
    "name or service not known", "failed to lookup address", "getaddrinfo enotfound", "dial tcp", "connect call failed",
];
const REFUSED: &[&str] = &["read-only file system", "erofs", "permission denied", "eacces", "operation not permitted"];
const MISSING: &[&str] = &["no such file", "enoent", "not found", "cannot find", "does not exist"];
const UNSET: &[&str] =
    &["keyerror", "not set", "unset", "unbound", "not defined", "missing", "notpresent", "required", "must be set"];

/// One line for each kind of denial that `output` shows signs of.
pub fn explain_denial(output: &str, policy: &Policy) -> Option<String> {
    let mut layout = Layout::of(policy, None, &credentials::stores());
    programs::show_toolchains(&mut layout, policy);
    let (mut network, mut file, mut ignored, mut variable) = (None, None, None, None);
    for line in output.lines().filter(|line| line.len() < 2000) {
        let lower = line.to_ascii_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        if policy.network == Network::Private && says(UNREACHABLE) {
            network = Some(
                "The sandbox keeps tests off the network, and where it can, off this machine's servers too. \
                 If they need either, set `network = \"host\"` for the component in proofrun.toml."
                    .to_owned(),
            );
        }
        if says(REFUSED) || says(MISSING) {
            file = file.or_else(|| words(line).find_map(|word| denied_path(word, says(REFUSED), &layout, policy)));
        }
        if says(MISSING) {
            ignored = ignored.or_else(|| words(line).find_map(|word| left_in_checkout(word, policy)));
        }
        if says(UNSET) {
            variable = variable.or_else(|| words(line).find_map(withheld_variable));
        }
    }
    let moved = output.contains("cross-device link").then(|| {
        "A file could not be moved to another folder. In the sandbox $TMPDIR may be another file system, so copy \
         from there."
            .to_owned()
    });
    let is_refused = |file: &PathBuf| output.contains("ermission denied") && output.contains(&*file.to_string_lossy());
    let with_login = settings::withheld().find(is_refused).map(|file| {
        format!(
            "{} holds a secret, perhaps in a comment, so the sandbox hides it, and a tool stopped at it. Install \
             bubblewrap, or move the secret to a variable, such as Cargo's CARGO_REGISTRIES_<NAME>_TOKEN.",
            file.display()
        )
    });
    let hints: Vec<_> = [network, ignored, variable, with_login.or(file), moved].into_iter().flatten().collect();
    (!hints.is_empty()).then(|| hints.join("\n"))
}

/// Quoted texts whole, since a path may have spaces in it, and then single words.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let quoted = ['\'', '"', '`'].into_iter().flat_map(|quote| line.split(quote).skip(1).step_by(2));
    let bare = line.split(|c: char| c.is_whitespace() || "'\"`‘’()[]{}<>,:;=$".contains(c));
    quoted.chain(bare.map(|word| word.trim_end_matches('.'))).filter(|word| !word.is_empty())
}

fn denied_path(word: &str, refused: bool, layout: &Layout, policy: &Policy) -> Option<String> {
    // What the private home lacks, the user's may have.
    let private = Path::new(word).strip_prefix(policy.scratch.join(home::NAME)).ok();
    let users = private.filter(|_| !Path::new(word).exists()).and_then(home::users).filter(|path| path.exists());
    let path = users.as_deref().unwrap_or(Path::new(word));
    let word = path.display();
    if !path.is_absolute() || ["/dev", "/proc", "/sys"].iter().any(|system| path.starts_with(system)) {
        return None;
    }
    let nearest = path.ancestors().find_map(resolve)?;
    let exists = path.exists();
    let allow = |key, path: &Path| format!("add `{key} = [{path:?}]` under `[sandbox]` in your own config.toml");
    match layout.access(&nearest.path) {
        Access::Hidden | Access::Temporary if exists => {
            let socket = path.metadata().ok()?.file_type().is_socket();
            let advice = if socket { allow("write", nearest.path.parent()?) } else { allow("read", &nearest.path) };
            Some(format!("The sandbox hides {word}. If commands may use it, {advice}."))
        }
        // Anything deeper is more likely in a folder that the command made itself.
        Access::Temporary if refused && path.parent().is_some_and(Path::exists) => Some(format!(
            "The sandbox does not let commands write {word}. They can use $TMPDIR; otherwise {}.",
            allow("write", &nearest.path)
        )),
        // A program that cannot be run is also "denied", as is a file that the user could not write either.
        Access::Read | Access::Hidden if refused && is_writable(&nearest.path) && !is_program(path) => {
            let whole_home = std::env::home_dir().is_some_and(|home| home.starts_with(&nearest.path));
            let first_missing = path.ancestors().take_while(|above| !above.exists()).last();
            let place = first_missing.filter(|_| whole_home).unwrap_or(&nearest.path);
            let make = if place.exists() { "" } else { "create it and " };
            Some(format!(
                "The sandbox does not let commands write {word}. If they may, {make}{}.",
                allow("write", place)
            ))
        }
        _ => None,
    }
}

fn is_writable(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}

fn is_program(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
}

/// A file that the worktree lacks and the user's checkout has, which means that git ignores it.
fn left_in_checkout(word: &str, policy: &Policy) -> Option<String> {
    let trees = || policy.writable.iter().chain(&policy.readable);
    let path = Path::new(word);
    let relative: PathBuf = match path.is_absolute() {
        true => trees().find_map(|tree| path.strip_prefix(tree).ok())?.into(),
        false => path.strip_prefix(".").unwrap_or(path).into(),
    };
    let mut checkouts = policy.hidden.iter().filter(|folder| folder.join(".git").exists());
    let left = checkouts.any(|checkout| checkout.join(&relative).is_file())
        && !trees().any(|tree| tree.join(&relative).exists());
    left.then(|| {
        format!(
            "{} is in your checkout but not in git, so commands do not get it. \
             If tests need it, set `copy = [{relative:?}]` for the component in proofrun.toml.",
            relative.display()
        )
    })
}

fn withheld_variable(word: &str) -> Option<String> {
    let is_name = word.len() > 2 && word.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    let given = environment::is_allowed(word)
        || environment::fixed(Path::new(""), Path::new("")).contains_key(&OsString::from(word));
    (is_name && !given && std::env::var_os(word).is_some()).then(|| {
        format!(
            "{word} is set in your shell, but commands get only an allow list of variables. If tests need it, \
             and it is no account token or model key, set `env = [\"{word}\"]` for the component in proofrun.toml."
        )
    })
}
