//! Go's caches. The user's module cache is laid out as a proxy, so it serves as the first one.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::ecosystem::{Edit, Variables, path_in, user_folder};

pub(super) const BUILD: &str = "go-build";

/// Go tracks only the C files in a package's own folder.
pub(super) fn stale(edit: &Edit) -> Vec<PathBuf> {
    let endings = [".h", ".hh", ".hpp", ".hxx", ".inc", ".def", ".c", ".cc", ".cpp", ".cxx", ".a"];
    let touches_c = edit.changed.iter().any(|path| endings.iter().any(|ending| path.ends_with(ending)));
    if touches_c { vec![edit.caches.join(BUILD)] } else { Vec::new() }
}

/// What Go uses when the user has set nothing, from the `go.env` that comes with the toolchain.
fn default_proxies() -> Option<String> {
    let root =
        path_in("GOROOT").or_else(|| Some(which::which("go").ok()?.canonicalize().ok()?.parent()?.parent()?.into()));
    let read = root.and_then(|root| value_in(&fs::read_to_string(root.join("go.env")).ok()?, "GOPROXY"));
    // A version manager's shim hides where the toolchain is.
    read.or_else(|| {
        let asked = std::process::Command::new("go").args(["env", "GOPROXY"]).current_dir("/").output().ok()?;
        Some(String::from_utf8(asked.stdout).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
    })
}

fn value_in(text: &str, name: &str) -> Option<String> {
    text.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
}

/// A setting from the environment, or from the file that `go env -w` writes.
fn setting(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty()).or_else(|| {
        let config = if cfg!(target_os = "macos") {
            std::env::home_dir().map(|home| home.join("Library/Application Support"))
        } else {
            user_folder("XDG_CONFIG_HOME", ".config")
        };
        let text = fs::read_to_string(path_in("GOENV").or(config.map(|config| config.join("go/env")))?).ok()?;
        value_in(&text, name)
    })
}

pub(super) fn downloads() -> Option<PathBuf> {
    let modules = setting("GOMODCACHE").map(PathBuf::from).or_else(|| {
        let first = setting("GOPATH").and_then(|list| std::env::split_paths(&list).next());
        Some(first.or_else(|| Some(std::env::home_dir()?.join("go")))?.join("pkg/mod"))
    })?;
    Some(modules.join("cache/download")).filter(|folder| folder.is_dir())
}

pub(super) fn variables(_: &Path, _: &Path) -> Variables {
    // Without the flag, Go makes its cache read-only, and `rm -r` cannot remove proofrun's folders.
    let flags = format!("-modcacherw {}", setting("GOFLAGS").unwrap_or_default());
    let mut all = vec![("GOFLAGS", flags.trim_end().into())];
    static PROXIES: LazyLock<Option<String>> = LazyLock::new(|| setting("GOPROXY").or_else(default_proxies));
    if let Some(folder) = downloads().as_deref().and_then(|folder| folder.to_str())
        && let Some(proxies) = &*PROXIES
    {
        let address: String =
            folder.chars().map(|c| if "%,|?# ".contains(c) { format!("%{:02X}", c as u8) } else { c.into() }).collect();
        all.push(("GOPROXY", format!("file://{address},{proxies}")));
    }
    all
}
