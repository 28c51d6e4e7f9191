//! The folders of the cache: which are in use, how large they are, and their eviction.
//!
//! There is one for each checkout, `repositories/<id>`, and one for each compiled standard library, `<program>/<id>`. A
//! folder is in use while one of its locks is held, and was last used when the newest of them was taken.

use std::collections::HashSet;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use proofrun_languages::Ecosystem;
use proofrun_model::{create_private_folder, entries};
use proofrun_sandbox::remove_tree;

use crate::error::{AtPath, Result};
use crate::store::{self, digest};

const OWNER: &str = "checkout.json";
const SIZE: &str = "size.json";
const USE_LOCK: &str = "use.lock";
/// Measuring is a walk over every file, so a folder that is used often is measured again only after this long.
const SIZE_LIFETIME: Duration = Duration::from_secs(10 * 60);
/// The ending of a folder that has been evicted and not yet deleted.
const EVICTED: &str = "evicted";

/// Keeps a checkout's cache from eviction, until it is dropped.
pub struct CacheLease {
    pub(crate) home: PathBuf,
    _lock: File,
}

impl CacheLease {
    pub fn take(cache: &Path, checkout: &Path) -> Result<Self> {
        let home = cache.join("repositories").join(&digest(&checkout)[..16]);
        let path = home.join(USE_LOCK);
        let lock = loop {
            let opened =
                create_private_folder(&home).and_then(|()| File::options().create(true).append(true).open(&path));
            let file = match opened {
                Err(error)
                    if error.kind() == std::io::ErrorKind::NotFound && home.parent().is_some_and(Path::is_dir) =>
                {
                    continue;
                }
                opened => opened.and_then(|file| file.lock_shared().map(|()| file)).at(&path)?,
            };
            // The folder may have been evicted while this waited.
            let held = file.metadata().at(&path)?.ino();
            if fs::metadata(&path).is_ok_and(|current| current.ino() == held) {
                break file;
            }
        };
        lock.set_modified(SystemTime::now()).at(&path)?;
        if !home.join(OWNER).exists() {
            store::save(&home.join(OWNER), &checkout)?;
        }
        Ok(Self { home, _lock: lock })
    }
}

#[derive(Debug)]
pub struct CacheFolder {
    pub path: PathBuf,
    /// The checkout that it serves. A standard library's folder has none.
    pub checkout: Option<PathBuf>,
    used: SystemTime,
}

impl CacheFolder {
    /// The least recently used comes first.
    pub fn all(cache: &Path) -> Vec<Self> {
        let libraries = Ecosystem::all().filter_map(|it| Some(it.builds.standard_library.as_ref()?.program));
        let paths = libraries.chain(["repositories"]).flat_map(|kind| entries(cache.join(kind)));
        let mut folders: Vec<_> = paths.filter(|path| path.is_dir()).map(Self::at).collect();
        folders.sort_by_key(|folder| folder.used);
        folders
    }

    fn at(path: PathBuf) -> Self {
        let used = locks(&path).iter().filter_map(|lock| modified(lock)).max();
        let used = used.or_else(|| modified(&path.join(OWNER))).or_else(|| modified(&path));
        Self { checkout: store::load(&path.join(OWNER)), used: used.unwrap_or(SystemTime::UNIX_EPOCH), path }
    }

    /// Whether nothing will use it again.
    pub fn is_orphan(&self) -> bool {
        has_ending(&self.path, EVICTED) || self.checkout.as_ref().is_some_and(|checkout| !checkout.exists())
    }

    /// The room that it takes on disk.
    pub fn measure(&self) -> u64 {
        let bytes = disk_usage(&self.path);
        // If this fails, the folder is only measured again.
        let _ = fs::write(self.path.join(SIZE), bytes.to_string());
        bytes
    }

    fn recent_size(&self) -> u64 {
        let is_recent = |time: SystemTime| time > self.used || time.elapsed().is_ok_and(|age| age < SIZE_LIFETIME);
        let known = modified(&self.path.join(SIZE)).filter(|time| is_recent(*time));
        known.and_then(|_| store::load(&self.path.join(SIZE))).unwrap_or_else(|| self.measure())
    }

    /// Deletes it, and says whether it did: one that is in use stays. `starting` is called before the wait.
    pub fn evict(&self, starting: impl FnOnce()) -> Result<bool> {
        if self.checkout.is_some() {
            // Without it, a lease could begin between the listing of the locks and the renaming.
            let _ = File::create_new(self.path.join(USE_LOCK));
        }
        let hold = |path: &PathBuf| File::open(path).ok().filter(|lock| lock.try_lock().is_ok());
        let Some(held) = locks(&self.path).iter().map(hold).collect::<Option<Vec<_>>>() else { return Ok(false) };
        // It goes in one step, so that no crash leaves half a cache, and nobody waits for the rest.
        let renamed = self.path.with_file_name(format!("{:016x}.{EVICTED}", fastrand::u64(..)));
        let claim = File::open(&self.path).ok().filter(|folder| folder.try_lock().is_ok());
        if claim.is_none() || fs::rename(&self.path, &renamed).is_err() {
            return Ok(false);
        }
        drop(held);
        starting();
        remove_tree(&renamed).at(&renamed).map(|()| true)
    }
}

/// Evicts the orphans, and then the least recently used folders until the cache takes at most `limit` bytes.
///
/// `starting` hears of each, with its size. A folder that is left costs only space, so errors are ignored.
pub fn trim_cache(cache: &Path, limit: u64, starting: impl Fn(&CacheFolder, u64)) {
    let mut folders: Vec<_> = CacheFolder::all(cache).into_iter().map(|it| (it.recent_size(), it)).collect();
    folders.sort_by_key(|(_, folder)| !folder.is_orphan());
    let mut total: u64 = folders.iter().map(|(bytes, _)| bytes).sum();
    for (bytes, folder) in &folders {
        if (total > limit || folder.is_orphan()) && folder.evict(|| starting(folder, *bytes)).unwrap_or(false) {
            total -= bytes;
        }
    }
}

/// The room that a folder takes on disk. A file with several names counts once, and links are not followed.
pub fn disk_usage(folder: &Path) -> u64 {
    use walkdir::os::unix::MetadataExt;
    let mut seen = HashSet::new();
    let found = walkdir::WalkDir::new(folder).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
    found.filter(|it| it.nlink() == 1 || seen.insert(it.ino())).map(|it| it.blocks() * 512).sum()
}

/// A checkout's folder holds its locks. That of a standard library is copied whole, so its lock lies beside it.
fn locks(folder: &Path) -> Vec<PathBuf> {
    let beside = Some(folder.with_extension("lock")).filter(|lock| lock.exists());
    entries(folder).filter(|path| has_ending(path, "lock")).chain(beside).collect()
}

fn has_ending(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|found| found == ending)
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|found| found.modified()).ok()
}

#[cfg(test)]
#[allow(clippy::unwrap_used, reason = "a failed set-up should fail the test")]
mod tests {
    use super::*;

    const MB: u64 = 1 << 20;

    /// A checkout and its cache of 1 MiB, which was last used this many hours ago.
    fn used(root: &Path, name: &str, hours: u64) -> PathBuf {
        fs::create_dir_all(root.join(name)).unwrap();
        let home = CacheLease::take(root, &root.join(name)).unwrap().home;
        fs::write(home.join("data"), Vec::from_iter((0..MB).map(|_| fastrand::u8(..)))).unwrap();
        let time = SystemTime::now() - Duration::from_secs(hours * 3600);
        File::open(home.join(USE_LOCK)).unwrap().set_modified(time).unwrap();
        home
    }

    #[test]
    fn orphans_go_first_and_then_the_least_recently_used_that_is_not_in_use() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        let homes = [("busy", 5), ("old", 4), ("recent", 3), ("newest", 2), ("gone", 1)];
        let homes = homes.map(|(name, hours)| used(root, name, hours));
        let left = || homes.each_ref().map(|home| home.exists());
        fs::remove_dir(root.join("gone")).unwrap();
        let slot = File::create(homes[0].join("bench-1.lock")).unwrap();
        slot.lock().and_then(|()| slot.set_modified(SystemTime::UNIX_EPOCH)).unwrap();

        trim_cache(root, 100 * MB, |_, _| {});
        assert_eq!(left(), [true, true, true, true, false]);
        trim_cache(root, 3 * MB + MB / 2, |_, _| {});
        assert_eq!(left(), [true, false, true, true, false]);
        let _lease = CacheLease::take(root, &root.join("recent")).unwrap();
        trim_cache(root, 0, |_, _| {});
        assert_eq!(left(), [true, false, true, false, false]);
        assert_eq!(CacheFolder::all(root).len(), 2);
    }

    #[test]
    fn a_go_toolchains_folder_stays_while_the_lock_beside_it_is_held() {
        let root = tempfile::tempdir().unwrap();
        let built = root.path().join("go/0123");
        fs::create_dir_all(&built).and_then(|()| fs::write(built.join("entry"), "compiled")).unwrap();
        let lock = File::create(built.with_extension("lock")).unwrap();
        lock.lock().unwrap();
        trim_cache(root.path(), 0, |_, _| {});
        assert!(built.exists());
        lock.unlock().unwrap();
        trim_cache(root.path(), 0, |_, _| {});
        assert!(!built.exists());
    }
}
