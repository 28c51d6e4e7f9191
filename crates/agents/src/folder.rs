//! A folder that an agent can write, used from outside the sandbox.
//!
//! Anything in it may be a planted link or a FIFO, even while it is being used. So each part of a path is opened
//! from the one before, and no link is ever followed.

use std::fs::{DirBuilder, File};
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use rustix::fs::{self, AtFlags, Mode, OFlags};

const STRICT: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC).union(OFlags::NONBLOCK);

pub(crate) struct Folder(PathBuf);

impl Folder {
    /// `path` itself must be out of the agent's reach.
    pub(crate) fn create(path: PathBuf) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
        Ok(Self(path))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    /// Opens a regular file.
    pub(crate) fn open(&self, name: impl AsRef<Path>) -> io::Result<File> {
        let (parent, name) = self.parent(name.as_ref(), false)?;
        let file = File::from(fs::openat(parent, name, OFlags::RDONLY | STRICT, Mode::empty())?);
        if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a regular file")) }
    }

    pub(crate) fn read(&self, name: impl AsRef<Path>, limit: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open(name)?.take(limit as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() <= limit { Ok(bytes) } else { Err(io::ErrorKind::FileTooLarge.into()) }
    }

    fn parent<'a>(&self, name: &'a Path, create: bool) -> io::Result<(OwnedFd, &'a Path)> {
        let directory = OFlags::RDONLY | OFlags::DIRECTORY | STRICT;
        let mut parent = fs::open(&self.0, directory, Mode::empty())?;
        for part in name.parent().into_iter().flatten() {
            if create {
                // The first fails on a real folder and the second on any that exists, both as they should.
                let _ = fs::unlinkat(&parent, part, AtFlags::empty());
                let _ = fs::mkdirat(&parent, part, Mode::RWXU);
            }
            parent = fs::openat(&parent, part, directory, Mode::empty())?;
        }
        Ok((parent, Path::new(name.file_name().unwrap_or_default())))
    }
}
