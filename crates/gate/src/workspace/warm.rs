//! What is kept of the base's build and tests: only caches whose tools track their own inputs.
//!
//! Everything else that those commands wrote is dropped, since a change could pass on it where a fresh clone fails.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use proofrun_guard::Snapshot;
use proofrun_sandbox::Caches;
use walkdir::WalkDir;

use super::files::clear;
use crate::error::Result;
use crate::tree::Tree;

/// The folders of a Cargo profile whose entries Cargo looks up by their inputs. The programs beside them keep their
/// names when their source is gone.
const CARGO_FOLDERS: [&str; 4] = [".fingerprint", "build", "deps", "incremental"];
/// The clock that stamps files lags a tick behind the one that programs read.
const TICK: Duration = Duration::from_millis(20);

/// Cargo's caches in the checkout at `root`, with the file in which it remembers the compiler's version.
pub(super) fn cargo_caches(root: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in WalkDir::new(root).into_iter().flatten() {
        if entry.file_name() == ".rustc_info.json" {
            found.push(entry.into_path());
        } else if entry.file_name() == ".cargo-lock" {
            found.extend(CARGO_FOLDERS.map(|name| entry.path().with_file_name(name)));
        }
    }
    found.retain(|path| path.exists());
    found
}

/// Python's bytecode folders below `root`, cleared of all but that of sources which are older than `since`.
///
/// Python checks only a source's size and second, which a file that is generated twice may well keep.
pub(super) fn bytecode(root: &Path, since: SystemTime) -> Result<Vec<PathBuf>> {
    let since = (since - TICK).duration_since(UNIX_EPOCH).unwrap_or_default();
    let is_older = |source: PathBuf| {
        let changed = |found: fs::Metadata| Duration::new(found.ctime() as u64, found.ctime_nsec() as u32);
        fs::metadata(source).is_ok_and(|found| changed(found) < since)
    };
    let entries = WalkDir::new(root).into_iter().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_dir() && entry.file_name() == "__pycache__");
    let folders: Vec<_> = folders.map(walkdir::DirEntry::into_path).collect();
    for folder in &folders {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let module = name.strip_suffix(".pyc").and_then(|name| name.split('.').next());
            if !module.is_some_and(|module| is_older(folder.with_file_name(format!("{module}.py")))) {
                clear(&entry.path())?;
            }
        }
    }
    Ok(folders)
}

/// Makes the tools forget what they made of `old`, wherever they would miss that `new` differs.
///
/// Cargo tracks Rust files, but not what a macro reads, so any other edit rebuilds the repository's own packages.
/// Those with a build script always are: it may list too few inputs, and its old output is never cleared.
pub(super) fn invalidate(cargo: &[PathBuf], caches: &Caches, old: &Tree, new: &Tree) -> Result<()> {
    let changed = new.differences(old);
    let touches = |endings: &[&str]| changed.iter().any(|path| endings.iter().any(|ending| path.ends_with(ending)));
    // Go tracks only the C files in a package's own folder.
    if touches(&[".h", ".hh", ".hpp", ".hxx", ".inc", ".def", ".c", ".cc", ".cpp", ".cxx", ".a"]) {
        clear(&caches.go_build())?;
    }
    // Package managers take a release to be the same for ever, even one that is a file in the repository.
    if touches(&[".whl", ".tgz", ".tar.gz", ".zip", ".crate"]) {
        caches.reusable().iter().filter(|cache| **cache != caches.go_build()).try_for_each(|cache| clear(cache))?;
    }
    if cargo.is_empty() {
        return Ok(());
    }
    let entries = |name: &'static str| {
        let folders = cargo.iter().filter(move |folder| folder.ends_with(name));
        folders.filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten().map(|entry| entry.path())
    };
    let mut stale: HashSet<_> = packages(old).chain(packages(new)).collect();
    if changed.iter().all(|path| path.ends_with(".rs") && old.has(path) && new.has(path)) {
        let scripted: HashSet<_> = entries("build").map(|entry| package_of(&entry)).collect();
        stale.retain(|package| scripted.contains(package));
    }
    let all = entries("build").chain(entries(".fingerprint"));
    all.filter(|entry| stale.contains(&package_of(entry))).try_for_each(|entry| clear(&entry))
}

fn packages(tree: &Tree) -> impl Iterator<Item = String> {
    tree.files().filter(|path| path.ends_with("Cargo.toml")).filter_map(|path| {
        let manifest: toml::Table = tree.text(path)?.parse().ok()?;
        Some(manifest.get("package")?.get("name")?.as_str()?.to_owned())
    })
}

/// `serde-json-0123456789abcdef` belongs to `serde-json`.
fn package_of(entry: &Path) -> String {
    let name = entry.file_name().unwrap_or_default().to_string_lossy();
    let is_hash = |text: &str| text.len() == 16 && text.bytes().all(|digit| digit.is_ascii_hexdigit());
    name.rsplit_once('-').filter(|(_, hash)| is_hash(hash)).map_or(&*name, |(package, _)| package).to_owned()
}
