//! The folder of caches, and the variables that send each tool there.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::{cargo, go};
use crate::environment::{Variables, path_in, user_folder};
use crate::error::At;
use crate::trees::real_folder;
use crate::{Policy, SandboxError};

const GO_BUILD: &str = "go-build";

/// Each variable, and its place in the folder.
const PLACES: &[(&str, &str)] = &[
    ("XDG_CACHE_HOME", "xdg"),
    ("XDG_STATE_HOME", "state"),
    ("CARGO_HOME", "cargo"),
    ("PIP_CACHE_DIR", "pip"),
    ("UV_CACHE_DIR", "uv"),
    ("UV_TOOL_DIR", "uv-tools"),
    ("UV_PYTHON_INSTALL_DIR", "uv-python"),
    ("POETRY_CACHE_DIR", "poetry"),
    ("npm_config_cache", "npm"),
    ("pnpm_config_store_dir", "pnpm"),
    // pnpm installs the release of itself that `packageManager` names.
    ("PNPM_HOME", "pnpm-home"),
    ("YARN_GLOBAL_FOLDER", "yarn"),
    ("BUN_INSTALL_CACHE_DIR", "bun"),
    ("COREPACK_HOME", "corepack"),
    ("GOPATH", "go"),
    ("GOMODCACHE", "go/pkg/mod"),
    ("GOCACHE", GO_BUILD),
];

/// A folder of package caches. Whatever runs with it can write it, so share one only between commands
/// that trust each other, or make it a [`Restorable`](crate::Restorable).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Caches {
    dir: PathBuf,
}

impl Caches {
    /// Nothing is made until a command runs with it.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into() }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Where Go keeps what it has compiled.
    pub fn go_build(&self) -> PathBuf {
        self.dir.join(GO_BUILD)
    }

    /// Copies from the user's caches what the lock file of `project` names. Each command does this for
    /// its own folder, so call it only for a lock file elsewhere, such as an ignored one in the checkout.
    pub fn seed(&self, project: &Path) -> Result<(), SandboxError> {
        fs::create_dir_all(&self.dir).and_then(|()| cargo::seed(&self.dir, project)).at(&self.dir)
    }

    /// Readies the folder for a command that runs in `project`.
    pub(crate) fn open(self, scratch: &Path, project: &Path) -> Result<Self, SandboxError> {
        match self.dir.strip_prefix(scratch) {
            Ok(inside) => real_folder(scratch, inside).map(drop),
            Err(_) => fs::create_dir_all(&self.dir),
        }
        .at(&self.dir)?;
        let marker = self.dir.join(".filled");
        if fs::symlink_metadata(&marker).is_err() {
            self.fill().and_then(|()| replace_file(&marker, b"")).at(&self.dir)?;
        }
        self.seed(project)?;
        Ok(self)
    }

    fn fill(&self) -> io::Result<()> {
        for (theirs, place) in installed_tools() {
            self.link_entries(&theirs, Path::new(place), 1)?;
        }
        Ok(())
    }

    /// Mirrors `depth` levels of folders, and links what is in them. New versions can then be installed
    /// beside the user's, and tools that skip a linked folder still find those.
    fn link_entries(&self, theirs: &Path, place: &Path, depth: u8) -> io::Result<()> {
        let Ok(entries) = fs::read_dir(theirs) else { return Ok(()) };
        let ours = real_folder(&self.dir, place)?;
        for entry in entries.flatten() {
            let name = entry.file_name();
            if depth == 0 {
                link(&entry.path(), &ours.join(name))?;
            } else if entry.file_type()?.is_dir() && !name.as_encoded_bytes().starts_with(b".") {
                self.link_entries(&entry.path(), &place.join(name), depth - 1)?;
            }
        }
        Ok(())
    }

    pub(crate) fn variables(&self, project: &Path, policy: &Policy) -> Variables {
        let mut all: Variables =
            PLACES.iter().map(|(name, place)| (name.into(), self.dir.join(place).into())).collect();
        // A hard link would let a write to an installed package change the cache too.
        all.insert("UV_LINK_MODE".into(), "copy".into());
        all.extend(go::variables(policy));
        // Left to itself, pnpm puts its store in the worktree. Up to version 10 it reads only npm's variables,
        // and npm warns about this one, so projects that use npm go without.
        if !project.ancestors().any(|above| above.join("package-lock.json").exists()) {
            all.insert("npm_config_store_dir".into(), self.dir.join("pnpm").into());
        }
        all
    }
}

/// Whole programs that tools download into the user's folders, and their places in ours.
fn installed_tools() -> Vec<(PathBuf, &'static str)> {
    let data = user_folder("XDG_DATA_HOME", ".local/share");
    let cache = user_folder("XDG_CACHE_HOME", ".cache");
    let inside = |folder: &Option<PathBuf>, name| folder.as_ref().map(|folder| folder.join(name));
    let corepack = path_in("COREPACK_HOME").or(inside(&cache, "node/corepack"));
    let pnpm = path_in("PNPM_HOME").or(inside(&data, "pnpm"));
    [
        (path_in("UV_PYTHON_INSTALL_DIR").or(inside(&data, "uv/python")), "uv-python"),
        (inside(&corepack, "v1"), "corepack/v1"),
        (inside(&pnpm, ".tools"), "pnpm-home/.tools"),
        (inside(&cache, "ms-playwright"), "xdg/ms-playwright"),
        (inside(&cache, "Cypress"), "xdg/Cypress"),
    ]
    .into_iter()
    .filter_map(|(theirs, place)| Some((theirs?, place)))
    .collect()
}

/// What commands read from the user's own caches.
pub(crate) fn users_own() -> Vec<PathBuf> {
    installed_tools().into_iter().map(|(theirs, _)| theirs).chain(go::downloads()).collect()
}

/// Leaves whatever is at `path` already.
fn link(target: &Path, path: &Path) -> io::Result<()> {
    symlink(target, path)
        .or_else(|error| if error.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })
}

/// Writes a whole file or none, and never through a link.
pub(super) fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if fs::symlink_metadata(path).is_ok_and(|found| found.is_dir()) {
        crate::remove_tree(path)?;
    }
    proofrun_model::replace_file(path, bytes)
}
