//! A folder that a command can write, used from outside the sandbox.
//!
//! Anything in it may be a planted link or a FIFO, even while it is being used. So each part of a path is opened
//! from the one before, and no link is ever followed.

use std::fs::{DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use rustix::fs::{self, AtFlags, Mode, OFlags};

const STRICT: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC).union(OFlags::NONBLOCK);

#[derive(Debug)]
pub struct Folder(PathBuf);

impl Folder {
    /// `path` itself must be out of the command's reach.
    pub fn create(path: PathBuf) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Opens a regular file.
    pub fn open(&self, name: impl AsRef<Path>) -> io::Result<File> {
        let (parent, name) = self.parent(name.as_ref(), false)?;
        let file = File::from(fs::openat(parent, name, OFlags::RDONLY | STRICT, Mode::empty())?);
        if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a regular file")) }
    }

    pub fn read(&self, name: impl AsRef<Path>, limit: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open(name)?.take(limit as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() <= limit { Ok(bytes) } else { Err(io::ErrorKind::FileTooLarge.into()) }
    }

    /// Replaces whatever is there, in one step.
    pub fn write(&self, name: impl AsRef<Path>, text: &str) -> io::Result<()> {
        let draft = format!(".proofrun-draft-{}-{:?}", std::process::id(), std::thread::current().id());
        let (parent, name) = self.parent(name.as_ref(), true)?;
        let _ = fs::unlinkat(&parent, &draft, AtFlags::empty());
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | STRICT;
        File::from(fs::openat(&parent, &draft, flags, Mode::RUSR | Mode::WUSR)?).write_all(text.as_bytes())?;
        Ok(fs::renameat(&parent, &draft, &parent, name)?)
    }

    /// Makes a symbolic link, unless something is there already.
    pub(crate) fn link(&self, name: impl AsRef<Path>, target: &Path) -> io::Result<()> {
        let (parent, name) = self.parent(name.as_ref(), true)?;
        Ok(fs::symlinkat(target, parent, name)?)
    }

    /// Removes a file, which need not exist.
    pub fn remove(&self, name: impl AsRef<Path>) -> io::Result<()> {
        let found = self.parent(name.as_ref(), false);
        match found.and_then(|(parent, name)| Ok(fs::unlinkat(parent, name, AtFlags::empty())?)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            other => other,
        }
    }

    fn parent<'a>(&self, name: &'a Path, create: bool) -> io::Result<(OwnedFd, &'a Path)> {
        let directory = OFlags::RDONLY | OFlags::DIRECTORY | STRICT;
        let mut parent = fs::open(&self.0, directory, Mode::empty())?;
        for part in name.parent().into_iter().flatten() {
            if create {
                // This replaces a link or a file with a folder. Both calls fail harmlessly if a folder is there.
                let _ = fs::unlinkat(&parent, part, AtFlags::empty());
                let _ = fs::mkdirat(&parent, part, Mode::RWXU);
            }
            parent = fs::openat(&parent, part, directory, Mode::empty())?;
        }
        Ok((parent, Path::new(name.file_name().unwrap_or_default())))
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_planted_link_is_neither_read_nor_written_through() {
        let root = tempfile::tempdir().unwrap();
        let (outside, folder) = (root.path().join("outside"), Folder::create(root.path().join("state")).unwrap());
        std::fs::create_dir(&outside).unwrap();
        std::fs::write(outside.join("file"), "the user's").unwrap();
        symlink(outside.join("file"), folder.path().join("file")).unwrap();
        symlink(&outside, folder.path().join("folder")).unwrap();

        for name in ["file", "folder/file"] {
            assert!(folder.read(name, 99).is_err());
            folder.write(name, "ours").unwrap();
            assert_eq!(folder.read(name, 99).unwrap(), b"ours");
        }
        assert_eq!(std::fs::read_to_string(outside.join("file")).unwrap(), "the user's");
    }
}
