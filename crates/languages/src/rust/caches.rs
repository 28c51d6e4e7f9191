//! Cargo's caches: what it has built in a checkout, and the user's copies of the crates that a lock file names.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::Files;
use crate::ecosystem::{Edit, entries, user_folder};

/// The folders of a profile whose entries Cargo looks up by their inputs. The programs beside them keep their names
/// when their source is gone.
const FOLDERS: [&str; 4] = [".fingerprint", "build", "deps", "incremental"];

/// Those folders in a checkout, and the file in which Cargo remembers the compiler's version.
pub(super) fn find(root: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in WalkDir::new(root).into_iter().flatten() {
        if entry.file_name() == ".rustc_info.json" {
            found.push(entry.into_path());
        } else if entry.file_name() == ".cargo-lock" {
            found.extend(FOLDERS.map(|name| entry.path().with_file_name(name)));
        }
    }
    found.retain(|path| path.exists());
    found
}

/// Cargo tracks Rust files, but not what a macro reads, so any other edit rebuilds the repository's own packages.
/// Those with a build script always are: it may list too few inputs, and its old output is never cleared.
pub(super) fn stale(&Edit { old, new, changed, build_caches, .. }: &Edit) -> Vec<PathBuf> {
    if build_caches.is_empty() {
        return Vec::new();
    }
    let within =
        |name: &'static str| build_caches.iter().filter(move |folder| folder.ends_with(name)).flat_map(entries);
    let mut stale: HashSet<_> = own_packages(old).chain(own_packages(new)).collect();
    if changed.iter().all(|path| path.ends_with(".rs") && old.folder(".").has(path) && new.folder(".").has(path)) {
        let scripted: HashSet<_> = within("build").map(|entry| package_of(&entry)).collect();
        stale.retain(|package| scripted.contains(package));
    }
    within("build").chain(within(".fingerprint")).filter(|entry| stale.contains(&package_of(entry))).collect()
}

fn own_packages(tree: &Files) -> impl Iterator<Item = String> {
    let manifests = tree.paths.iter().filter(|path| path.ends_with("Cargo.toml"));
    manifests.filter_map(|path| Some(tree.folder(".").data(path)["package"]["name"].as_str()?.to_owned()))
}

/// `serde-json-0123456789abcdef` belongs to `serde-json`.
fn package_of(entry: &Path) -> String {
    let name = entry.file_name().unwrap_or_default().to_string_lossy();
    let is_hash = |text: &str| text.len() == 16 && text.bytes().all(|digit| digit.is_ascii_hexdigit());
    name.rsplit_once('-').filter(|(_, hash)| is_hash(hash)).map_or(&*name, |(package, _)| package).to_owned()
}

/// The compilers that rustup's `cargo` may stand for, and its choice among them.
pub(super) fn toolchains(program: &Path) -> Vec<PathBuf> {
    let Some(rustup) = user_folder("RUSTUP_HOME", ".rustup").filter(|_| program.ends_with("cargo")) else {
        return Vec::new();
    };
    let compilers = entries(rustup.join("toolchains")).map(|toolchain| toolchain.join("bin/rustc"));
    compilers.chain([rustup.join("settings.toml")]).collect()
}

/// What Cargo's `home` may hold of the packages in a lock file.
pub(super) fn locked(home: &Path, lock: &str) -> Vec<PathBuf> {
    let names_in = |folder| entries(home.join(folder)).filter_map(|path| Some(path.file_name()?.to_str()?.to_owned()));
    let (registries, databases): (Vec<_>, Vec<_>) =
        (names_in("registry/index").collect(), names_in("git/db").collect());
    let mut paths = Vec::new();
    for package in packages(lock) {
        if let Some(repository) = package.repository() {
            let is_its =
                |name: &&String| name.rsplit_once('-').is_some_and(|(it, _)| it.eq_ignore_ascii_case(repository));
            paths.extend(databases.iter().filter(is_its).map(|database| format!("git/db/{database}")));
            continue;
        }
        for registry in &registries {
            paths.push(format!("registry/index/{registry}/config.json"));
            paths.push(format!("registry/index/{registry}/.cache/{}", index_path(package.name)));
            paths.push(format!("registry/cache/{registry}/{}-{}.crate", package.name, package.version));
        }
    }
    paths.into_iter().map(PathBuf::from).collect()
}

#[derive(Debug, PartialEq)]
struct Package<'a> {
    name: &'a str,
    version: &'a str,
    source: &'a str,
}

impl Package<'_> {
    fn repository(&self) -> Option<&str> {
        let address = self.source.strip_prefix("git+")?.split(['?', '#']).next()?;
        Some(address.trim_end_matches('/').rsplit('/').next()?.trim_end_matches(".git"))
    }
}

/// The packages that come from elsewhere. Cargo writes one key a line, and a full parse of a large lock
/// file would be a good part of a command's start-up. An agent can edit the file, so names are checked.
fn packages(lock: &str) -> impl Iterator<Item = Package<'_>> {
    let is_plain = |text: &str| {
        text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c))
    };
    lock.split("[[package]]").filter_map(move |table| {
        let value =
            |key| table.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(" = \"")?.strip_suffix('"'));
        let package = Package { name: value("name")?, version: value("version")?, source: value("source")? };
        (is_plain(package.name) && !package.name.contains('.') && is_plain(package.version)).then_some(package)
    })
}

/// Where a registry's index keeps a crate.
fn index_path(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    match name.len() {
        length @ 0..=2 => format!("{length}/{name}"),
        3 => format!("3/{}/{name}", &name[..1]),
        _ => format!("{}/{}/{name}", &name[..2], &name[2..4]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_file_cannot_name_a_path() {
        let table = |name, version| {
            format!("[[package]]\r\nname = \"{name}\"\r\nversion = \"{version}\"\r\nsource = \"r\"\r\n")
        };
        let lock =
            [table("itoa", "1.0.1+x"), table("../../credentials", "1"), table("ab..", "1"), table("a", "1/../x")];
        let lock = lock.concat() + "[[package]]\nname = \"own\"\nversion = \"0.1.0\"\n";
        assert_eq!(packages(&lock).collect::<Vec<_>>(), [Package { name: "itoa", version: "1.0.1+x", source: "r" }]);
    }

    #[test]
    fn index_paths_follow_the_registrys_layout() {
        assert_eq!(["a", "cc", "syn", "Inflector"].map(index_path), ["1/a", "2/cc", "3/s/syn", "in/fl/inflector"]);
    }

    #[test]
    fn a_git_source_names_its_repository() {
        let package = Package { name: "a", version: "1", source: "git+https://example.com/o/tool.git?branch=x/y#abc" };
        assert_eq!(package.repository(), Some("tool"));
    }
}
