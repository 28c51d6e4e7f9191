//! Copies what `prepare` installed to another place, and rewrites the paths that it wrote into its own files.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use aho_corasick::AhoCorasick;
use proofrun_languages::ecosystem::{Ecosystem, matches};
use walkdir::{DirEntry, WalkDir};

use crate::error::{AtPath, Result};

/// As for git, a file is binary if it has a NUL this early.
const SNIFFED_BYTES: u64 = 8000;

/// A checkout, and the scratch folder of its commands. Both are real paths.
pub(crate) struct Home {
    pub(crate) root: PathBuf,
    pub(crate) scratch: PathBuf,
    /// Compilers' caches in the checkout, which are of no use in another place.
    build_caches: Vec<PathBuf>,
}

impl Home {
    pub(crate) fn new(root: &Path, scratch: &Path, build_caches: Vec<PathBuf>) -> Result<Self> {
        let real = |path: &Path| fs::create_dir_all(path).and_then(|()| path.canonicalize()).at(path);
        let build_caches = build_caches.iter().filter_map(|path| path.canonicalize().ok()).collect();
        Ok(Self { root: real(root)?, scratch: real(scratch)?, build_caches })
    }

    fn spellings(&self) -> [&[u8]; 2] {
        [&self.root, &self.scratch].map(|path| path.as_os_str().as_bytes())
    }

    /// Whether its paths read the same in a script, a URL and JSON.
    pub(crate) fn is_plain(&self) -> bool {
        self.spellings().concat().iter().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(byte))
    }

    fn finder(&self) -> io::Result<AhoCorasick> {
        AhoCorasick::new(self.spellings()).map_err(io::Error::other)
    }

    /// Poetry and its kin find an environment that is kept outside the project by a hash of the project's path.
    fn outside_environments(&self) -> impl Iterator<Item = PathBuf> {
        WalkDir::new(&self.scratch).into_iter().flatten().filter(is_environment).map(DirEntry::into_path)
    }

    /// The installed files that name this place. `None` if rewriting those would not be enough.
    pub(crate) fn mentions(&self, other: &Self) -> io::Result<Option<BTreeSet<PathBuf>>> {
        if self.outside_environments().next().is_some() {
            return Ok(None);
        }
        let (finder, mut texts) = (self.finder()?, BTreeSet::new());
        for entry in self.installed(other) {
            let entry = entry?;
            // The path in bytecode is corrected as it is loaded.
            if !entry.file_type().is_file() || is_bytecode(&entry) {
                continue;
            }
            if finder.stream_find_iter(File::open(entry.path())?).next().transpose()?.is_some() {
                let mut start = Vec::new();
                File::open(entry.path())?.take(SNIFFED_BYTES).read_to_end(&mut start)?;
                if start.contains(&0) {
                    return Ok(None);
                }
                texts.insert(entry.into_path());
            }
        }
        Ok(Some(texts))
    }

    /// What `other`, a fresh checkout of the same tree, lacks, and the folders on the way there.
    fn installed(&self, other: &Self) -> impl Iterator<Item = Result<DirEntry, walkdir::Error>> {
        let is_wanted = move |entry: &DirEntry| {
            let theirs = entry.path().strip_prefix(&self.root).map(|path| fs::symlink_metadata(other.root.join(path)));
            let is_own = entry.path() == self.root.join(".git")
                || self.build_caches.iter().any(|cache| cache == entry.path())
                || Ecosystem::bytecodes().any(|it| matches(it.immovable, &entry.file_name().to_string_lossy()));
            !is_own
                && theirs.is_ok_and(|found| found.map_or(true, |found| found.is_dir() && entry.file_type().is_dir()))
        };
        WalkDir::new(&self.root).into_iter().filter_entry(is_wanted)
    }

    /// No command may have run in `other`.
    pub(crate) fn copy_installed(&self, other: &Self, mentions: &BTreeSet<PathBuf>) -> io::Result<()> {
        let copier = Copier { finder: self.finder()?, new: other.spellings(), mentions };
        self.installed(other).try_for_each(|entry| copier.copy(&entry?, &self.root, &other.root))
    }

    /// Downloads are named by their content, so none is rewritten.
    pub(crate) fn copy_caches(&self, other: &Self) -> io::Result<()> {
        let copier = Copier { finder: self.finder()?, new: other.spellings(), mentions: &BTreeSet::new() };
        let mut entries = WalkDir::new(&self.scratch).into_iter().filter_entry(|entry| !is_environment(entry));
        entries.try_for_each(|entry| copier.copy(&entry?, &self.scratch, &other.scratch))
    }
}

fn is_bytecode(entry: &DirEntry) -> bool {
    entry.path().extension().is_some_and(|ending| Ecosystem::bytecodes().any(|it| ending == it.extension))
}

fn is_environment(entry: &DirEntry) -> bool {
    entry.file_type().is_dir() && Ecosystem::is_virtual_environment(entry.path())
}

struct Copier<'a> {
    finder: AhoCorasick,
    new: [&'a [u8]; 2],
    mentions: &'a BTreeSet<PathBuf>,
}

impl Copier<'_> {
    /// Links are copied as links, so nothing that `prepare` could not read is brought along.
    fn copy(&self, entry: &DirEntry, from: &Path, to: &Path) -> io::Result<()> {
        let (source, kind) = (entry.path(), entry.file_type());
        let copy = to.join(source.strip_prefix(from).map_err(io::Error::other)?);
        if kind.is_dir() {
            fs::create_dir_all(&copy)
        } else if kind.is_symlink() {
            let target = self.finder.replace_all_bytes(fs::read_link(source)?.as_os_str().as_bytes(), &self.new);
            symlink(OsString::from_vec(target), &copy)
        } else if kind.is_file() {
            let (mut source_file, mut file) = (File::open(source)?, File::create_new(&copy)?);
            let found = source_file.metadata()?;
            file.set_permissions(found.permissions())?;
            if self.mentions.contains(source) {
                // Its time is new too, so that no bytecode of the old text passes for current.
                let mut writer = BufWriter::new(&mut file);
                self.finder.try_stream_replace_all(&mut source_file, &mut writer, &self.new)?;
                writer.flush()
            } else {
                io::copy(&mut source_file, &mut file)?;
                file.set_modified(found.modified()?)
            }
        } else {
            Ok(())
        }
    }
}
