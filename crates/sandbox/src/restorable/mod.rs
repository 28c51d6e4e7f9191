//! A folder that can be put back exactly as it was, in time for a walk plus what changed.
//!
//! The store holds a copy of each file, and a manifest with each file's inode and change time. No
//! process can set a change time, so a file that still has both is untouched. The manifest is replaced
//! in one step and copies are never overwritten, so a crash at any moment leaves the last saved state.

mod manifest;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{BufReader, BufWriter, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{io, thread};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, utimensat};

use self::manifest::{ABOVE_ROOT, Entry, Folder, Kind, Manifest, Stamp, Time, files, from_text, to_text};
use crate::error::At;
use crate::trees::unlock;
use crate::{SandboxError, remove_tree};

const MANIFEST: &str = "manifest-1.json";
const COPIES: &str = "copies";
/// A file that is worth a thread.
const LARGE_BYTES: u64 = 256 << 10;

/// Contents, modes, modification times and links come back. Sockets and FIFOs are not saved, and files
/// that were hard links of each other come back as separate files if they were changed.
///
/// No command may be running in the folder during a call, and callers take turns.
#[derive(Clone, Debug)]
pub struct Restorable {
    dir: PathBuf,
    store: PathBuf,
}

impl Restorable {
    /// `store` is a folder outside `dir` that no sandboxed command can write.
    pub fn new(dir: impl Into<PathBuf>, store: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), store: store.into() }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn is_saved(&self) -> bool {
        self.store.join(MANIFEST).is_file()
    }

    /// Makes the folder's present state the one to restore. Only what changed since the last save is copied.
    pub fn save(&self) -> Result<(), SandboxError> {
        let copies = self.store.join(COPIES);
        fs::create_dir_all(&copies).and_then(|()| fs::create_dir_all(&self.dir)).at(&copies)?;
        let known: HashMap<_, _> = files(&self.load().unwrap_or_default()).map(|(copy, stamp)| (stamp, copy)).collect();
        let next = known.values().max().map_or(0, |last| last + 1);
        let mut saver = Saver { copies: &copies, known, next, manifest: Manifest::new() };
        let root = saver.entry(&self.dir, ".", &fs::symlink_metadata(&self.dir).at(&self.dir)?)?;
        saver.manifest.insert(ABOVE_ROOT.into(), Folder(root.map(|root| (String::new(), root)).into_iter().collect()));
        self.commit(&saver.manifest)?;

        let used: HashSet<_> = files(&saver.manifest).map(|(copy, _)| copy).collect();
        let is_used =
            |name: OsString| name.to_str().and_then(|name| name.parse().ok()).is_some_and(|it| used.contains(&it));
        let mut unused = fs::read_dir(&copies).at(&copies)?.flatten().filter(|copy| !is_used(copy.file_name()));
        unused.try_for_each(|copy| fs::remove_file(copy.path())).at(&copies)
    }

    /// Puts the folder back as it was saved, whatever has been done to it, even if it is gone. Returns how
    /// many entries had to be removed or made again.
    pub fn restore(&self) -> Result<usize, SandboxError> {
        self.restore_except(&|_| false)
    }

    /// As [`Self::restore`], but the paths that `is_left_out` picks end up absent. They stay in the saved state.
    pub fn restore_except(&self, is_left_out: &dyn Fn(&Path) -> bool) -> Result<usize, SandboxError> {
        let not_saved = || SandboxError::NotSaved(self.dir.clone());
        let mut manifest = self.load().ok_or_else(not_saved)?;
        let (_, mut root) =
            manifest.get(ABOVE_ROOT).and_then(|above| above.0.first()).cloned().ok_or_else(not_saved)?;
        if let Some(parent) = self.dir.parent() {
            fs::create_dir_all(parent).at(parent)?;
        }
        let mut restorer = Restorer { of: self, is_left_out, manifest: &mut manifest, repairs: 0, restamped: false };
        restorer.entry(&self.dir, ".", &mut root, fs::symlink_metadata(&self.dir).ok())?;
        let Restorer { repairs, restamped, .. } = restorer;
        if restamped {
            self.commit(&manifest)?;
        }
        Ok(repairs)
    }

    /// Forgets the saved state, and leaves the folder alone.
    pub fn discard(&self) -> Result<(), SandboxError> {
        remove_tree(&self.store.join(MANIFEST)).and_then(|()| remove_tree(&self.store)).at(&self.store)
    }

    /// Makes a file that is missing, and gives its entry the new stamp.
    fn refill(&self, path: &Path, entry: &mut Entry) -> Result<(), SandboxError> {
        let Entry(Kind::File(copy, stamp), mode, time) = entry else { return Ok(()) };
        let source = File::open(self.store.join(COPIES).join(copy.to_string()));
        // A power cut can leave a copy short. Then the whole store is given up.
        let Some(mut source) = source.ok().filter(|it| it.metadata().is_ok_and(|it| it.size() == stamp.2)) else {
            self.discard()?;
            return Err(SandboxError::NotSaved(self.dir.clone()));
        };
        File::create_new(path).and_then(|mut file| io::copy(&mut source, &mut file)).at(path)?;
        set_attributes(path, Some(*mode), *time).at(path)?;
        *stamp = Stamp::of(&fs::symlink_metadata(path).at(path)?);
        Ok(())
    }

    fn load(&self) -> Option<Manifest> {
        serde_json::from_reader(BufReader::new(File::open(self.store.join(MANIFEST)).ok()?)).ok()
    }

    fn commit(&self, manifest: &Manifest) -> Result<(), SandboxError> {
        let (draft, path) = (self.store.join("draft.json"), self.store.join(MANIFEST));
        let mut writer = BufWriter::new(File::create(&draft).at(&draft)?);
        serde_json::to_writer(&mut writer, manifest).at(&draft)?;
        writer.flush().at(&draft)?;
        // File times come from a coarse clock. Until it ticks, a write would leave a change time as it is.
        let newest = files(manifest).map(|(_, stamp)| stamp.1).max().unwrap_or_default();
        for _ in 0..2000 {
            if Stamp::of(&fs::metadata(&draft).at(&draft)?).1 > newest {
                break;
            }
            thread::sleep(Duration::from_millis(1));
            fs::set_permissions(&draft, Permissions::from_mode(0o600)).at(&draft)?;
        }
        fs::rename(&draft, &path).at(&path)
    }
}

struct Saver<'a> {
    copies: &'a Path,
    known: HashMap<Stamp, u64>,
    next: u64,
    manifest: Manifest,
}

impl Saver<'_> {
    fn entry(&mut self, path: &Path, key: &str, found: &Metadata) -> Result<Option<Entry>, SandboxError> {
        let kind = if found.is_dir() {
            self.folder(path, key, found)?;
            Kind::Folder
        } else if found.is_symlink() {
            Kind::Link(to_text(fs::read_link(path).at(path)?.into()))
        } else if found.is_file() {
            self.file(path, found).at(path)?
        } else {
            return Ok(None);
        };
        Ok(Some(Entry(kind, mode(found), modified(found))))
    }

    fn folder(&mut self, path: &Path, key: &str, found: &Metadata) -> Result<(), SandboxError> {
        unlock(path, found).at(path)?;
        let mut entries = BTreeMap::new();
        for (name, found) in list(path).at(path)? {
            let entry = self.entry(&path.join(from_text(&name)), &format!("{key}/{name}"), &found)?;
            entries.extend(entry.map(|entry| (name, entry)));
        }
        self.manifest.insert(key.into(), entries.into());
        if mode(found) & 0o700 != 0o700 {
            fs::set_permissions(path, found.permissions()).at(path)?;
        }
        Ok(())
    }

    fn file(&mut self, path: &Path, found: &Metadata) -> io::Result<Kind> {
        let mut stamp = Stamp::of(found);
        if let Some(&copy) = self.known.get(&stamp) {
            return Ok(Kind::File(copy, stamp));
        }
        let mut source = if mode(found) & 0o400 == 0 {
            fs::set_permissions(path, Permissions::from_mode(0o400))?;
            let source = File::open(path)?;
            source.set_permissions(found.permissions())?;
            stamp = Stamp::of(&source.metadata()?);
            source
        } else {
            File::open(path)?
        };
        let copy = self.next;
        self.next += 1;
        // Between files this shares blocks where the file system can.
        io::copy(&mut source, &mut File::create(self.copies.join(copy.to_string()))?)?;
        self.known.insert(stamp, copy);
        Ok(Kind::File(copy, stamp))
    }
}

struct Restorer<'a> {
    of: &'a Restorable,
    is_left_out: &'a dyn Fn(&Path) -> bool,
    manifest: &'a mut Manifest,
    repairs: usize,
    restamped: bool,
}

impl Restorer<'_> {
    fn entry(
        &mut self,
        path: &Path,
        key: &str,
        saved: &mut Entry,
        found: Option<Metadata>,
    ) -> Result<(), SandboxError> {
        let intact = found.filter(|found| match &saved.0 {
            Kind::Folder => found.is_dir(),
            Kind::Link(target) => {
                modified(found) == saved.2 && fs::read_link(path).is_ok_and(|it| it.as_os_str() == from_text(target))
            }
            Kind::File(_, stamp) => found.is_file() && Stamp::of(found) == *stamp,
        });
        if intact.is_none() {
            // Never written in place: the name may now be a link, hard or symbolic, to something else.
            remove_tree(path).at(path)?;
            self.repairs += 1;
        }
        let Entry(kind, saved_mode, saved_time) = &*saved;
        match (kind, intact) {
            (Kind::Folder, intact) => {
                intact.map_or_else(|| fs::create_dir(path), |found| unlock(path, &found)).at(path)?;
                self.folder(path, key)?;
                let now = fs::symlink_metadata(path).at(path)?;
                if (mode(&now), modified(&now)) != (*saved_mode, *saved_time) {
                    set_attributes(path, Some(*saved_mode), *saved_time).at(path)?;
                }
            }
            (_, Some(_)) => {}
            (Kind::Link(target), None) => {
                symlink(from_text(target), path).and_then(|()| set_attributes(path, None, *saved_time)).at(path)?;
            }
            (Kind::File(..), None) => {
                self.of.refill(path, saved)?;
                self.restamped = true;
            }
        }
        Ok(())
    }

    fn folder(&mut self, path: &Path, key: &str) -> Result<(), SandboxError> {
        let mut saved = self.manifest.remove(key).unwrap_or_default();
        let mut present = list(path).at(path)?;
        let mut large = Vec::new();
        for (name, entry) in &mut saved.0 {
            let place = path.join(from_text(name));
            if (self.is_left_out)(&place) {
                continue;
            }
            let found = present.remove(name);
            match (&entry.0, &found) {
                (Kind::File(_, stamp), Some(it)) if it.is_file() && Stamp::of(it) == *stamp => {}
                (Kind::File(_, stamp), _) if stamp.2 >= LARGE_BYTES => large.push((place, entry)),
                _ => self.entry(&place, &format!("{key}/{name}"), entry, found)?,
            }
        }
        self.refill_together(&mut large)?;
        for stray in present.keys().map(|name| path.join(from_text(name))) {
            remove_tree(&stray).at(&stray)?;
            self.repairs += 1;
        }
        self.manifest.insert(key.into(), saved);
        Ok(())
    }

    /// Copying back what a compiler made is most of the time that a restore takes.
    fn refill_together(&mut self, files: &mut [(PathBuf, &mut Entry)]) -> Result<(), SandboxError> {
        if files.is_empty() {
            return Ok(());
        }
        (self.repairs, self.restamped) = (self.repairs + files.len(), true);
        let (of, cores) = (self.of, thread::available_parallelism().map_or(1, usize::from));
        let refill = |(path, entry): &mut (PathBuf, &mut Entry)| {
            remove_tree(path).at(path).and_then(|()| of.refill(path, entry))
        };
        thread::scope(|scope| {
            let shares = files.chunks_mut(files.len().div_ceil(cores));
            let threads: Vec<_> = shares.map(|share| scope.spawn(|| share.iter_mut().try_for_each(refill))).collect();
            threads.into_iter().try_for_each(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }
}

fn list(folder: &Path) -> io::Result<HashMap<String, Metadata>> {
    fs::read_dir(folder)?.map(|entry| entry.and_then(|it| Ok((to_text(it.file_name()), it.metadata()?)))).collect()
}

fn mode(found: &Metadata) -> u32 {
    found.mode() & 0o7777
}

fn modified(found: &Metadata) -> Time {
    (found.mtime(), found.mtime_nsec())
}

fn set_attributes(path: &Path, mode: Option<u32>, (seconds, nanoseconds): Time) -> io::Result<()> {
    if let Some(mode) = mode {
        fs::set_permissions(path, Permissions::from_mode(mode))?;
    }
    let time = Timespec { tv_sec: seconds, tv_nsec: nanoseconds as _ };
    Ok(utimensat(CWD, path, &Timestamps { last_access: time, last_modification: time }, AtFlags::SYMLINK_NOFOLLOW)?)
}
