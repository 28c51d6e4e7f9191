//! Writes a tree's files into a folder where untrusted commands have been, never following a link that they left.

use std::ffi::OsStr;
use std::fs::{self, OpenOptions, Permissions};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use proofrun_git::{Mode, os_path};
use proofrun_languages::Ecosystem;

use crate::GateError;
use crate::error::{AtPath, Result};
use crate::tree::Tree;

/// Makes each of `paths` below `root` what it is in `tree`.
pub(crate) fn write(root: &Path, tree: &Tree, paths: &[String]) -> Result<()> {
    for path in paths.iter().filter(|path| !tree.has(path)) {
        remove(root, path)?;
    }
    for (path, content) in paths.iter().filter_map(|path| Some((path, tree.get(path)?))) {
        let (target, bytes) = (make_way(root, path)?, tree.bytes(&content)?);
        let earlier = fs::symlink_metadata(&target).and_then(|old| old.modified()).ok();
        clear(&target)?;
        if content.mode() == Mode::Symlink {
            symlink(OsStr::from_bytes(&bytes), &target).at(&target)?;
            continue;
        }
        let mode = if content.mode() == Mode::Executable { 0o777 } else { 0o666 };
        let mut file = OpenOptions::new().write(true).create_new(true).mode(mode).open(&target).at(&target)?;
        file.write_all(&bytes).at(&target)?;
        if let Some(time) = earlier.filter(|_| may_be_dated_ahead(path)).and_then(distinct_from) {
            file.set_modified(time).at(&target)?;
        }
    }
    Ok(())
}

/// Gives the files at `paths` the CRLF endings that `.gitattributes` asks for, as a checkout would.
pub(crate) fn convert_line_endings(root: &Path, tree: &Tree, paths: &[String]) -> Result<()> {
    let files: Vec<_> =
        paths.iter().filter(|path| tree.get(path).is_some_and(|found| found.mode().is_file())).collect();
    for batch in files.chunks(200) {
        let mut git = tree.repo().command();
        git.current_dir(root).env("GIT_WORK_TREE", root).args(["check-attr", "-z", "eol", "--"]);
        let answer = git.args(batch.iter().map(|path| os_path(path))).output().at(root)?.stdout;
        let values = answer.split(|byte| *byte == 0).skip(2).step_by(3);
        for (path, _) in batch.iter().zip(values).filter(|(_, value)| *value == b"crlf") {
            let target = root.join(os_path(path));
            let (bytes, time) =
                (fs::read(&target).at(&target)?, fs::metadata(&target).and_then(|it| it.modified()).at(&target)?);
            if !bytes.contains(&0) && !bytes.contains(&b'\r') {
                let mut file = fs::File::create(&target).at(&target)?;
                let lines: Vec<_> = bytes.split(|byte| *byte == b'\n').collect();
                file.write_all(&lines.join(&b"\r\n"[..])).and_then(|()| file.set_modified(time)).at(&target)?;
            }
        }
    }
    Ok(())
}

fn may_be_dated_ahead(path: &str) -> bool {
    !Ecosystem::of(path).is_some_and(|it| it.builds.rebuilds_future_files)
}

/// Some tools trust a cache while the source has the same size and the same second, so no two versions of a file
/// may share one. `None` if the present will do.
fn distinct_from(earlier: SystemTime) -> Option<SystemTime> {
    let next = UNIX_EPOCH + Duration::from_secs(earlier.duration_since(UNIX_EPOCH).ok()?.as_secs() + 1);
    // The clock that stamps files lags a tick behind this one.
    let now = SystemTime::now();
    (now < next + Duration::from_millis(20)).then(|| next.max(now))
}

/// Removes a file, and the folders that only it kept: an empty one may still be importable.
fn remove(root: &Path, path: &str) -> Result<()> {
    let target = make_way(root, path)?;
    clear(&target)?;
    for folder in target.ancestors().skip(1).take_while(|folder| *folder != root) {
        if fs::read_dir(folder).at(folder)?.flatten().any(|entry| !Ecosystem::is_bytecode_folder(&entry.path())) {
            break;
        }
        clear(folder)?;
    }
    Ok(())
}

/// The place of `path` below `root`, with a real folder at every step on the way to it.
pub(crate) fn make_way(root: &Path, path: &str) -> Result<PathBuf> {
    let relative = os_path(path);
    let is_plain = |step| matches!(step, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
    if !relative.components().all(is_plain) {
        return Err(GateError::Configuration(format!(
            "the tree holds {path}, which git would not check out; remove it"
        )));
    }
    let mut folder = root.to_owned();
    for step in relative.parent().into_iter().flatten() {
        folder.push(step);
        match fs::symlink_metadata(&folder) {
            Ok(found) if found.is_dir() && found.permissions().mode() & 0o700 == 0o700 => {}
            Ok(found) if found.is_dir() => fs::set_permissions(&folder, Permissions::from_mode(0o755)).at(&folder)?,
            _ => clear(&folder).and_then(|()| fs::create_dir(&folder).at(&folder))?,
        }
    }
    Ok(root.join(relative))
}

pub(crate) fn clear(path: &Path) -> Result<()> {
    proofrun_sandbox::remove_tree(path).at(path)
}
