//! Package caches of the sandbox's own, filled from the user's without ever writing those.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use proofrun_languages::ecosystem::{Ecosystem, Home, Seed, user_folder};
use proofrun_model::replace_file;
use walkdir::WalkDir;

use crate::environment::{Variables, without_logins};
use crate::error::At;
use crate::trees::real_folder;
use crate::{Policy, SandboxError};

const NAME: &str = "cache";
/// Each variable that no language owns, and its place in the folder.
const PLACES: [(&str, &str); 2] = [("XDG_CACHE_HOME", "xdg"), ("XDG_STATE_HOME", "state")];
/// Lock files that a package manager writes stay far below this.
const LARGEST_LOCK_FILE: u64 = 16 << 20;

/// A folder of package caches. Whatever runs with it can write it, so share one only between commands
/// that trust each other, or make it a [`Restorable`](crate::Restorable).
#[derive(Clone, Debug, PartialEq)]
pub struct Caches {
    dir: PathBuf,
}

impl Caches {
    /// Those of a scratch folder. Nothing is made until a command runs with it.
    pub fn of(scratch: &Path) -> Self {
        Self { dir: scratch.join(NAME) }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Downloads, and what compilers name by its inputs. The rest of the folder may hold anything that a command left.
    pub fn reusable(&self) -> Vec<PathBuf> {
        Ecosystem::list(|it| it.caches.reusable).map(|place| self.dir.join(place)).collect()
    }

    /// Those of them that never hold a package which was built from a project's own source.
    pub fn of_compilers(&self) -> Vec<PathBuf> {
        Ecosystem::list(|it| it.caches.of_compilers).map(|place| self.dir.join(place)).collect()
    }

    /// Readies the folder for a command that runs in `project`.
    pub(crate) fn open(self, scratch: &Path, project: &Path) -> Result<Self, SandboxError> {
        real_folder(scratch, NAME).at(&self.dir)?;
        let marker = self.dir.join(".filled");
        if fs::symlink_metadata(&marker).is_err() {
            let linked =
                installed_tools().try_for_each(|(theirs, place)| self.link_entries(&theirs, place.as_ref(), 1));
            linked.and_then(|()| replace_file(&marker, b"")).at(&self.dir)?;
        }
        for (seed, home) in Ecosystem::all().filter_map(|it| it.caches.seed.as_ref().zip(it.packages.home.as_ref())) {
            self.seed(seed, home, project).at(&self.dir)?;
        }
        Ok(self)
    }

    /// Copies from the user's caches what the project's lock file names. What the user lacks is downloaded later.
    fn seed(&self, seed: &Seed, home: &Home, project: &Path) -> io::Result<()> {
        let is_usable =
            |lock: &PathBuf| fs::symlink_metadata(lock).is_ok_and(|it| it.is_file() && it.len() < LARGEST_LOCK_FILE);
        let found = project.ancestors().map(|above| above.join(seed.lock_file)).find(is_usable);
        let lock = found.and_then(|lock| fs::read_to_string(lock).ok());
        let Some((lock, theirs)) = lock.zip(user_folder(home.variable, home.default)) else { return Ok(()) };
        let mut hasher = DefaultHasher::new();
        lock.hash(&mut hasher);
        let marker = self.dir.join(format!(".seeded-{:x}", hasher.finish()));
        if fs::symlink_metadata(&marker).is_ok() {
            return Ok(());
        }
        let walks =
            (seed.paths)(&theirs, &lock).into_iter().map(|path| WalkDir::new(theirs.join(path)).follow_links(true));
        for entry in walks.flatten().flatten() {
            let place = Path::new(home.place).join(entry.path().strip_prefix(&theirs).map_err(io::Error::other)?);
            if entry.file_type().is_dir() {
                real_folder(&self.dir, place)?;
            } else if fs::symlink_metadata(self.dir.join(&place)).is_err()
                && let Ok(bytes) = fs::read(entry.path())
            {
                real_folder(&self.dir, place.parent().unwrap_or(&place))?;
                replace_file(&self.dir.join(place), &bytes)?;
            }
        }
        replace_file(&marker, b"")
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
        let places = PLACES.into_iter().chain(Ecosystem::list(|it| it.caches.places));
        let mut all: Variables = places.map(|(name, place)| (name.into(), self.dir.join(place).into())).collect();
        for (name, value) in Ecosystem::all().filter_map(|it| it.caches.variables).flat_map(|of| of(&self.dir, project))
        {
            all.insert(name.into(), if policy.keeps_login_in(name) { value } else { without_logins(&value) }.into());
        }
        all
    }
}

/// Whole programs that tools download into the user's folders, and their places in ours.
fn installed_tools() -> impl Iterator<Item = (PathBuf, &'static str)> {
    let tools = Ecosystem::all().filter_map(|it| it.caches.installed_tools).flat_map(|tools| tools());
    tools.filter_map(|(theirs, place)| Some((theirs?, place)))
}

/// What commands read from the user's own caches.
pub(crate) fn users_own() -> impl Iterator<Item = PathBuf> {
    installed_tools().map(|(theirs, _)| theirs).chain(Ecosystem::all().filter_map(|it| it.caches.users_own?()))
}

/// Leaves whatever is at `path` already.
fn link(target: &Path, path: &Path) -> io::Result<()> {
    symlink(target, path)
        .or_else(|error| if error.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })
}
