//! Lays out a git directory without `git init`, which would copy the user's template and its hooks.

use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::{GitError, Result, path};

pub(crate) struct Layout<'a> {
    pub(crate) sha256: bool,
    /// Lines of the `[core]` section.
    pub(crate) core: &'a str,
    pub(crate) alternates: &'a [PathBuf],
    pub(crate) files: &'a [(&'a str, &'a [u8])],
    /// The git directory whose history is cut off at the same commits.
    pub(crate) shallow_like: &'a Path,
    pub(crate) head: &'a str,
}

impl Layout<'_> {
    /// Every file is replaced whole and `HEAD` comes last, so an interrupted write is finished by the next.
    pub(crate) fn write(&self, git_dir: &Path) -> Result<()> {
        for folder in ["objects/info", "objects/pack", "refs", "info"] {
            fs::create_dir_all(git_dir.join(folder)).map_err(GitError::at(git_dir))?;
        }
        let format = if self.sha256 { "1\n[extensions]\nobjectFormat = sha256" } else { "0" };
        let config = format!("[gc]\nauto = 0\n[core]\n{}\nrepositoryFormatVersion = {format}\n", self.core);
        replace(&git_dir.join("config"), config.as_bytes())?;
        let alternates = self.alternates.iter().flat_map(|dir| [dir.as_os_str().as_bytes(), b"\n"]);
        replace(&git_dir.join(ALTERNATES), &alternates.collect::<Vec<_>>().concat())?;
        for (name, bytes) in self.files {
            replace(&git_dir.join(name), bytes)?;
        }
        match read_optional(&self.shallow_like.join("shallow"))? {
            commits if commits.is_empty() => remove(&git_dir.join("shallow"))?,
            commits => replace(&git_dir.join("shallow"), &commits)?,
        }
        replace(&git_dir.join("HEAD"), format!("{}\n", self.head).as_bytes())
    }
}

const ALTERNATES: &str = "objects/info/alternates";

/// The object folders that `objects` borrows from directly.
pub(crate) fn alternates(objects: &Path) -> Result<Vec<PathBuf>> {
    let listed = path::decode(&read_optional(&objects.join("info/alternates"))?);
    let lines = listed.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    Ok(lines.map(|line| objects.join(path::os_path(line))).collect())
}

/// `objects` and every object folder behind it, by their real paths.
pub(crate) fn with_alternates(objects: &Path) -> Result<Vec<PathBuf>> {
    let (mut all, mut pending) = (Vec::new(), vec![objects.to_owned()]);
    while let Some(objects) = pending.pop() {
        if let Some(objects) = fs::canonicalize(objects).ok().filter(|found| !all.contains(found)) {
            pending.extend(alternates(&objects)?);
            all.push(objects);
        }
    }
    Ok(all)
}

/// Writes a file atomically, and never through a symlink.
pub(crate) fn replace(file: &Path, bytes: &[u8]) -> Result<()> {
    let same_size = fs::symlink_metadata(file).is_ok_and(|old| old.is_file() && old.len() == bytes.len() as u64);
    if same_size && fs::read(file).is_ok_and(|old| old == bytes) {
        Ok(())
    } else {
        proofrun_model::replace_file(file, bytes).map_err(GitError::at(file))
    }
}

/// A missing file reads as an empty one.
pub(crate) fn read_optional(file: &Path) -> Result<Vec<u8>> {
    unless_missing(fs::read(file)).map_err(GitError::at(file))
}

/// Removes a file, a symlink or a folder, if it is there.
pub(crate) fn remove(path: &Path) -> Result<()> {
    let is_folder = fs::symlink_metadata(path).is_ok_and(|found| found.is_dir());
    unless_missing(if is_folder { fs::remove_dir_all(path) } else { fs::remove_file(path) }).map_err(GitError::at(path))
}

pub(crate) fn unless_missing<T: Default>(result: io::Result<T>) -> io::Result<T> {
    match result {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(T::default())
        }
        other => other,
    }
}
