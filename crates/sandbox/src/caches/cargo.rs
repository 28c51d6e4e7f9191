//! Cargo: copies of the crates that a lock file names.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::folder::replace_file;
use crate::environment::user_folder;
use crate::trees::real_folder;

/// Cargo's own lock files stay far below this.
const LARGEST_LOCK_FILE: u64 = 16 << 20;

fn home() -> Option<PathBuf> {
    user_folder("CARGO_HOME", ".cargo")
}

pub(super) fn seed(caches: &Path, project: &Path) -> io::Result<()> {
    let Some(home) = home() else { return Ok(()) };
    let found = project.ancestors().map(|above| above.join("Cargo.lock")).find_map(|lock| {
        let found = fs::symlink_metadata(&lock).ok()?;
        (found.is_file() && found.size() < LARGEST_LOCK_FILE).then_some(lock)
    });
    let Some(lock) = found.and_then(|lock| fs::read_to_string(lock).ok()) else { return Ok(()) };
    let mut hasher = DefaultHasher::new();
    lock.hash(&mut hasher);
    let marker = caches.join(format!(".seeded-{:x}", hasher.finish()));
    if fs::symlink_metadata(&marker).is_ok() {
        return Ok(());
    }
    let copier = Copier { home, caches };
    let (registries, databases) = (copier.names_in("registry/index"), copier.names_in("git/db"));
    for package in packages(&lock) {
        if let Some(repository) = package.repository() {
            let of_repository = |name: &&PathBuf| {
                name.to_str()
                    .and_then(|name| name.rsplit_once('-'))
                    .is_some_and(|(it, _)| it.eq_ignore_ascii_case(repository))
            };
            for database in databases.iter().filter(of_repository) {
                copier.folder(&Path::new("git/db").join(database))?;
            }
            continue;
        }
        for registry in &registries {
            let index = Path::new("registry/index").join(registry);
            let archive = format!("{}-{}.crate", package.name, package.version);
            copier.file(&index.join("config.json"))?;
            copier.file(&index.join(".cache").join(index_path(package.name)))?;
            copier.file(&Path::new("registry/cache").join(registry).join(archive))?;
        }
    }
    replace_file(&marker, b"")
}

struct Copier<'a> {
    home: PathBuf,
    caches: &'a Path,
}

impl Copier<'_> {
    fn names_in(&self, folder: impl AsRef<Path>) -> Vec<PathBuf> {
        fs::read_dir(self.home.join(folder)).into_iter().flatten().flatten().map(|it| it.file_name().into()).collect()
    }

    /// What the user lacks, Cargo downloads.
    fn file(&self, relative: &Path) -> io::Result<()> {
        let place = Path::new("cargo").join(relative);
        if fs::symlink_metadata(self.caches.join(&place)).is_ok() {
            return Ok(());
        }
        let Ok(bytes) = fs::read(self.home.join(relative)) else { return Ok(()) };
        real_folder(self.caches, place.parent().unwrap_or(&place))?;
        replace_file(&self.caches.join(place), &bytes)
    }

    fn folder(&self, relative: &Path) -> io::Result<()> {
        real_folder(self.caches, Path::new("cargo").join(relative))?;
        self.names_in(relative)
            .into_iter()
            .map(|name| relative.join(name))
            .try_for_each(|entry| if self.home.join(&entry).is_dir() { self.folder(&entry) } else { self.file(&entry) })
    }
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
