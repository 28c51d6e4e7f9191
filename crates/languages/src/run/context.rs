//! Where a run happens, and how the paths that runners print become the repository's.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component as Part, Path, PathBuf};

use proofrun_config::Component;

use crate::Selection;
use crate::ecosystem::entries;

/// The code under test can write the files that are read here, so none is trusted to be small.
const READ_LIMIT: u64 = 256 << 20;

pub(crate) struct Context {
    /// With links resolved, as runners print it.
    pub(crate) root: PathBuf,
    /// The component's folder.
    pub(crate) dir: PathBuf,
    pub(crate) work: PathBuf,
    pub(crate) selection: Selection,
}

impl Context {
    pub(crate) fn new(component: &Component, root: &Path, work: &Path, selection: &Selection) -> io::Result<Self> {
        // The folder itself stays, since it may be mounted somewhere.
        fs::create_dir_all(work)?;
        for entry in work.read_dir()? {
            let entry = entry?;
            if entry.file_type()?.is_dir() { fs::remove_dir_all(entry.path())? } else { fs::remove_file(entry.path())? }
        }
        let root = root.canonicalize()?;
        Ok(Self { dir: folder(component, &root), root, work: work.canonicalize()?, selection: selection.clone() })
    }

    /// The repository path of `path`, which is absolute or from `base`. `None` if it is outside the tree.
    pub(crate) fn locate(&self, base: &Path, path: impl AsRef<Path>) -> Option<String> {
        within(&self.root, &base.join(path))
    }

    /// Like `locate`, for a file that exists below `base` or below a folder above it, such as a workspace's.
    pub(crate) fn locate_upwards(&self, base: &Path, path: &str) -> Option<String> {
        let folders = base.ancestors().take_while(|folder| folder.starts_with(&self.root));
        folders.filter(|folder| folder.join(path).is_file()).find_map(|folder| self.locate(folder, path))
    }

    /// What the probes of one runner wrote: a file or folder for each time that it started.
    pub(crate) fn outputs(&self, runner: &str) -> Vec<PathBuf> {
        children(&self.work.join("out"), runner)
    }
}

pub(crate) fn folder(component: &Component, root: &Path) -> PathBuf {
    if component.path == "." { root.into() } else { root.join(&component.path) }
}

/// The entries of `folder` that are named `kind.something`.
pub(crate) fn children(folder: &Path, kind: &str) -> Vec<PathBuf> {
    let mut paths: Vec<_> = entries(folder).filter(|path| path.file_stem().is_some_and(|stem| stem == kind)).collect();
    paths.sort();
    paths
}

/// `path` from `root`, with `.` and `..` worked out.
pub(crate) fn within(root: &Path, path: &Path) -> Option<String> {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Part::ParentDir => drop(plain.pop()),
            Part::CurDir => {}
            other => plain.push(other),
        }
    }
    Some(plain.strip_prefix(root).ok()?.to_string_lossy().into_owned()).filter(|relative| !relative.is_empty())
}

/// Opens a regular file only: a link may lead out of the sandbox, and a pipe may never end.
pub(crate) fn open(path: &Path) -> Option<impl Read + use<>> {
    path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    Some(File::open(path).ok()?.take(READ_LIMIT))
}

pub(crate) fn read_text(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    open(path)?.read_to_end(&mut bytes).ok()?;
    Some(encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n"))
}
