//! Working, from outside the sandbox, in folders that a sandboxed command could write. Nothing here
//! follows a symbolic link.

use std::ffi::CString;
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::fs::{AtFlags, CWD, Dir, FileType, Mode, OFlags, chmodat, openat, statat, unlinkat};

const FOLDER: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

/// Removes whatever is at `path`, if anything. Unlike `remove_dir_all` it copes with folders that are
/// read-only, as Go's module cache is, or nested to any depth.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        Err(error) => return Err(error),
        Ok(found) if !found.is_dir() => return fs::remove_file(path),
        Ok(_) => fs::set_permissions(path, fs::Permissions::from_mode(0o700))?,
    }
    // One descriptor walks down and up again, so depth costs neither stack nor descriptors.
    let mut here = openat(CWD, path, FOLDER, Mode::empty())?;
    let mut waiting = remove_files(&here)?;
    let mut above = Vec::new();
    loop {
        if let Some(name) = waiting.pop() {
            chmodat(&here, &name, Mode::RWXU, AtFlags::empty())?;
            here = openat(&here, &name, FOLDER, Mode::empty())?;
            above.push((name, std::mem::replace(&mut waiting, remove_files(&here)?)));
        } else if let Some((name, siblings)) = above.pop() {
            here = openat(&here, c"..", FOLDER, Mode::empty())?;
            unlinkat(&here, &name, AtFlags::REMOVEDIR)?;
            waiting = siblings;
        } else {
            return fs::remove_dir(path);
        }
    }
}

/// Removes all but the folders, and returns their names.
fn remove_files(folder: &OwnedFd) -> io::Result<Vec<CString>> {
    let mut folders = Vec::new();
    for entry in Dir::read_from(folder)?.collect::<Result<Vec<_>, _>>()? {
        let name = entry.file_name();
        let kind = match entry.file_type() {
            FileType::Unknown => FileType::from_raw_mode(statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode),
            known => known,
        };
        if kind != FileType::Directory {
            unlinkat(folder, name, AtFlags::empty())?;
        } else if name != c"." && name != c".." {
            folders.push(name.to_owned());
        }
    }
    Ok(folders)
}

/// Makes each part of `relative` a real, usable folder under `root`, replacing anything else.
pub(crate) fn real_folder(root: &Path, relative: impl AsRef<Path>) -> io::Result<PathBuf> {
    let mut path = root.to_path_buf();
    for part in relative.as_ref() {
        path.push(part);
        match fs::symlink_metadata(&path) {
            Ok(found) if found.is_dir() => unlock(&path, &found)?,
            Ok(_) => fs::remove_file(&path).and_then(|()| fs::create_dir_all(&path))?,
            Err(_) => fs::create_dir_all(&path)?,
        }
    }
    Ok(path)
}

/// Gives the owner of a folder back the rights that a command took away.
pub(crate) fn unlock(folder: &Path, found: &fs::Metadata) -> io::Result<()> {
    match found.permissions().mode() {
        mode if mode & 0o700 == 0o700 => Ok(()),
        mode => fs::set_permissions(folder, fs::Permissions::from_mode(mode | 0o700)),
    }
}
