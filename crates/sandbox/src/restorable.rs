//! A folder that can be put back exactly as it was, in time for a walk plus what changed.
//!
//! The store holds a copy of each file, and a manifest with each file's inode and change time. No
//! process can set a change time, so a file that still has both is untouched. The manifest is replaced
//! in one step and copies are never overwritten, so a crash at any moment leaves the last saved state.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, File, Metadata, Permissions};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{io, thread};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, utimensat};
use serde::{Deserialize, Serialize};

use crate::error::At;
use crate::folders::unlock;
use crate::{SandboxError, remove_tree};

const MANIFEST: &str = "manifest-1.json";
const COPIES: &str = "copies";

/// Seconds and nanoseconds.
type Time = (i64, i64);

/// The entries of each folder, by its path from the root. The root is the one entry of `ABOVE_ROOT`.
type Manifest = BTreeMap<String, BTreeMap<String, Entry>>;
const ABOVE_ROOT: &str = "..";

/// What it is, its mode, and when it was modified.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Entry(Kind, u32, Time);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    Folder,
    Link(String),
    /// The number of its copy, and how to recognise the file in place.
    File(u64, Stamp),
}

/// Inode, change time and size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Stamp(u64, Time, u64);

impl Stamp {
    fn of(found: &Metadata) -> Self {
        Self(found.ino(), (found.ctime(), found.ctime_nsec()), found.size())
    }
}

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
        saver.manifest.insert(ABOVE_ROOT.into(), root.map(|root| (String::new(), root)).into_iter().collect());
        self.commit(&saver.manifest)?;

        let used: HashSet<OsString> = files(&saver.manifest).map(|(copy, _)| copy.to_string().into()).collect();
        let mut unused = fs::read_dir(&copies).at(&copies)?.flatten().filter(|copy| !used.contains(&copy.file_name()));
        unused.try_for_each(|copy| fs::remove_file(copy.path())).at(&copies)
    }

    /// Puts the folder back as it was saved, whatever has been done to it, even if it is gone. Returns how
    /// many entries had to be removed or made again.
    pub fn restore(&self) -> Result<usize, SandboxError> {
        let not_saved = || SandboxError::NotSaved(self.dir.clone());
        let mut manifest = self.load().ok_or_else(not_saved)?;
        let mut root = manifest.get(ABOVE_ROOT).and_then(|above| above.get("")).cloned().ok_or_else(not_saved)?;
        if let Some(parent) = self.dir.parent() {
            fs::create_dir_all(parent).at(parent)?;
        }
        let mut restorer = Restorer { of: self, manifest: &mut manifest, repairs: 0, restamped: false };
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

    fn load(&self) -> Option<Manifest> {
        serde_json::from_slice(&fs::read(self.store.join(MANIFEST)).ok()?).ok()
    }

    fn commit(&self, manifest: &Manifest) -> Result<(), SandboxError> {
        let (draft, path) = (self.store.join("draft.json"), self.store.join(MANIFEST));
        fs::write(&draft, serde_json::to_vec(manifest).at(&draft)?).at(&draft)?;
        // File times come from a coarse clock. Until it ticks, a write would leave a change time as it is.
        let newest = files(manifest).map(|(_, Stamp(_, changed, _))| changed).max().unwrap_or_default();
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

fn files(manifest: &Manifest) -> impl Iterator<Item = (u64, Stamp)> {
    manifest.values().flat_map(BTreeMap::values).filter_map(|entry| match entry.0 {
        Kind::File(copy, stamp) => Some((copy, stamp)),
        _ => None,
    })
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
        self.manifest.insert(key.into(), entries);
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
        let Entry(kind, saved_mode, saved_time) = saved;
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
            (Kind::File(copy, stamp), None) => {
                let source = File::open(self.of.store.join(COPIES).join(copy.to_string()));
                // A power cut can leave a copy short. Then the whole store is given up.
                let Some(mut source) = source.ok().filter(|it| it.metadata().is_ok_and(|it| it.size() == stamp.2))
                else {
                    self.of.discard()?;
                    return Err(SandboxError::NotSaved(self.of.dir.clone()));
                };
                File::create_new(path).and_then(|mut file| io::copy(&mut source, &mut file)).at(path)?;
                set_attributes(path, Some(*saved_mode), *saved_time).at(path)?;
                *stamp = Stamp::of(&fs::symlink_metadata(path).at(path)?);
                self.restamped = true;
            }
        }
        Ok(())
    }

    fn folder(&mut self, path: &Path, key: &str) -> Result<(), SandboxError> {
        let mut saved = self.manifest.remove(key).unwrap_or_default();
        let mut present = list(path).at(path)?;
        for (name, entry) in &mut saved {
            let found = present.remove(name);
            // Nearly every entry is an untouched file, which is not worth building its path for.
            if !matches!((&entry.0, &found), (Kind::File(_, stamp), Some(it)) if it.is_file() && Stamp::of(it) == *stamp)
            {
                self.entry(&path.join(from_text(name)), &format!("{key}/{name}"), entry, found)?;
            }
        }
        for stray in present.keys().map(|name| path.join(from_text(name))) {
            remove_tree(&stray).at(&stray)?;
            self.repairs += 1;
        }
        self.manifest.insert(key.into(), saved);
        Ok(())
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

/// One character for each byte, so that a name which is not UTF-8 survives JSON.
fn to_text(name: OsString) -> String {
    name.into_vec().into_iter().map(char::from).collect()
}

fn from_text(text: &str) -> OsString {
    OsString::from_vec(text.chars().map(|c| c as u8).collect())
}
