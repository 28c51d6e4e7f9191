//! Keeps each run as a log of numbered objects, none of which is ever replaced.
//!
//! That is the whole of the fencing. A worker takes a run by creating the next object, which is the very one that
//! the worker before it would create next. So the old worker's next write fails, and it stops there.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures::{StreamExt, TryStreamExt, stream};
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, PutMode, RetryConfig};
use proofrun_driver::Parcel;
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use url::Url;

use crate::{FleetError, Result};

const FORMAT: u32 = 1;
/// After this long without an answer the run parks, rather than hold its worker.
const RETRY_TIMEOUT: Duration = Duration::from_secs(30);

/// Its methods block, so they are for threads outside the runtime.
#[derive(Clone)]
pub(crate) struct Store {
    objects: Arc<dyn ObjectStore>,
    root: Path,
    /// Where it is, if it is on a disk.
    pub(crate) folder: Option<PathBuf>,
    runtime: Handle,
}

/// The right to add to a run's log, until somebody else takes it.
pub(crate) struct Lease {
    store: Store,
    run: Path,
    holder: Holder,
    next: usize,
}

/// What a run's log adds up to.
#[derive(Default)]
pub(crate) struct Stored {
    pub(crate) parcels: Vec<Parcel>,
    /// The id of each `resume` that the run has acted on.
    pub(crate) words: Vec<u64>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Holder {
    /// When Temporal handed out the run, by Temporal's clock.
    since: SystemTime,
    nonce: u64,
}

/// An object's first line. The parcel's git objects follow it.
#[derive(Serialize, Deserialize)]
struct Record {
    format: u32,
    holder: Holder,
    word: Option<u64>,
    parcel: Parcel,
}

impl Store {
    pub(crate) fn open(address: &str, runtime: Handle) -> Result<Self> {
        let unusable = || FleetError::Unusable("--store must be file:///FOLDER or s3://BUCKET/PREFIX".into());
        let url = Url::parse(address).map_err(|_| unusable())?;
        match url.scheme() {
            "file" => {
                let folder = url.to_file_path().map_err(|()| unusable())?;
                DirBuilder::new().recursive(true).mode(0o770).create(&folder).map_err(|error| {
                    FleetError::Unusable(format!("cannot make the store {}: {error}", folder.display()))
                })?;
                let objects = Arc::new(LocalFileSystem::new_with_prefix(&folder)?.with_fsync(true));
                Ok(Self { objects, root: Path::default(), folder: Some(folder.canonicalize()?), runtime })
            }
            "s3" if url.username().is_empty() && url.password().is_none() => {
                let bucket = AmazonS3Builder::from_env().with_bucket_name(url.host_str().ok_or_else(unusable)?);
                let objects = bucket.with_retry(RetryConfig { retry_timeout: RETRY_TIMEOUT, ..RetryConfig::default() });
                let root = Path::from_url_path(url.path()).map_err(|_| unusable())?;
                Ok(Self { objects: Arc::new(objects.build()?), root, folder: None, runtime })
            }
            _ => Err(unusable()),
        }
    }

    /// Some S3 servers take a conditional write and ignore its condition, and they would fence nobody.
    pub(crate) fn check(&self) -> Result<()> {
        let path = self.root.clone().join("probe");
        self.create(&path, Vec::new())?;
        if self.create(&path, Vec::new())? {
            let problem = "the store let an object be created twice; use a server that honours If-None-Match";
            return Err(FleetError::Unusable(problem.into()));
        }
        Ok(())
    }

    /// Takes a run from whoever has it, unless they were handed it later than `since`.
    pub(crate) fn take(&self, run: &str, since: SystemTime) -> Result<(Lease, Stored)> {
        let (run, holder) = (self.root.clone().join("runs").join(run), Holder { since, nonce: fastrand::u64(..) });
        let mut lease = Lease { store: self.clone(), run, holder, next: 0 };
        let mut records: Vec<_> = self.runtime.block_on(async {
            let count = self.objects.list(Some(&lease.run)).try_collect::<Vec<_>>().await?.len();
            stream::iter(0..count).map(|number| self.read(lease.path(number))).buffered(16).try_collect().await
        })?;
        loop {
            if records.last().is_some_and(|last: &Record| last.holder.since > since) {
                return Err(FleetError::Superseded);
            }
            lease.next = records.len();
            match lease.try_append(Parcel::default(), None)? {
                Some(theirs) => records.push(theirs),
                None => break,
            }
        }
        let words = records.iter().filter_map(|record| record.word).collect();
        Ok((lease, Stored { parcels: records.into_iter().map(|record| record.parcel).collect(), words }))
    }

    /// False if the object is there already.
    fn create(&self, path: &Path, bytes: Vec<u8>) -> Result<bool> {
        match self.runtime.block_on(self.objects.put_opts(path, bytes.into(), PutMode::Create.into())) {
            Ok(_) => Ok(true),
            Err(object_store::Error::AlreadyExists { .. }) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    async fn read(&self, path: Path) -> Result<Record> {
        let unreadable =
            |cause: &dyn ToString| FleetError::Unreadable { path: path.to_string(), cause: cause.to_string() };
        let bytes = match self.objects.get(&path).await {
            Err(object_store::Error::NotFound { .. }) => return Err(unreadable(&"it is missing")),
            found => found?.bytes().await?,
        };
        let mut parts = bytes.splitn(2, |byte| *byte == b'\n');
        let mut record: Record =
            serde_json::from_slice(parts.next().unwrap_or_default()).map_err(|error| unreadable(&error))?;
        if record.format > FORMAT {
            return Err(unreadable(&format!("it has format {}", record.format)));
        }
        record.parcel.objects = parts.next().unwrap_or_default().into();
        Ok(record)
    }
}

impl Lease {
    pub(crate) fn append(&mut self, parcel: Parcel, word: Option<u64>) -> Result<()> {
        self.try_append(parcel, word)?.map_or(Ok(()), |_| Err(FleetError::Superseded))
    }

    /// Gives what somebody else has put in its place, if anybody has.
    fn try_append(&mut self, parcel: Parcel, word: Option<u64>) -> Result<Option<Record>> {
        let (record, path) = (Record { format: FORMAT, holder: self.holder, word, parcel }, self.path(self.next));
        let line = serde_json::to_vec(&record).expect("a record has string keys");
        if !self.store.create(&path, [&line, &b"\n"[..], &record.parcel.objects].concat())? {
            // A write whose answer was lost is sent again, and then meets itself.
            let there = self.store.runtime.block_on(self.store.read(path))?;
            if (there.holder, &there.parcel) != (self.holder, &record.parcel) {
                return Ok(Some(there));
            }
        }
        self.next += 1;
        Ok(None)
    }

    fn path(&self, number: usize) -> Path {
        self.run.clone().join(format!("{number:08}"))
    }
}

#[cfg(test)]
#[allow(clippy::unwrap_used, reason = "a failed set-up should fail the test")]
mod tests {
    use std::thread;

    use super::*;

    fn with_store(test: impl FnOnce(&Store)) {
        let (folder, runtime) = (tempfile::tempdir().unwrap(), tokio::runtime::Runtime::new().unwrap());
        test(&Store::open(&format!("file://{}/a%20store", folder.path().display()), runtime.handle().clone()).unwrap());
    }

    fn at(second: u64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(second)
    }

    fn parcel(text: &str) -> Parcel {
        Parcel { receipt: Some(text.into()), objects: b"\n\xff\n".into(), ..Parcel::default() }
    }

    fn filled(stored: Stored) -> Vec<Parcel> {
        stored.parcels.into_iter().filter(|parcel| *parcel != Parcel::default()).collect()
    }

    #[test]
    fn a_successor_gets_all_that_was_written_and_its_predecessor_can_add_nothing() {
        with_store(|store| {
            let (mut first, _) = store.take("run", at(1)).unwrap();
            first.append(parcel("one\nline"), Some(7)).unwrap();
            let (mut second, stored) = store.take("run", at(2)).unwrap();
            assert_eq!((stored.words.clone(), filled(stored)), (vec![7], vec![parcel("one\nline")]));
            for _ in 0..2 {
                assert!(matches!(first.append(parcel("late"), None), Err(FleetError::Superseded)));
            }
            second.append(parcel("two"), None).unwrap();
            assert_eq!(filled(store.take("run", at(3)).unwrap().1), [parcel("one\nline"), parcel("two")]);
        });
    }

    #[test]
    fn a_worker_that_was_cut_off_before_it_took_the_run_cannot_take_it_from_its_successor() {
        with_store(|store| {
            let (mut successor, _) = store.take("run", at(2)).unwrap();
            assert!(matches!(store.take("run", at(1)), Err(FleetError::Superseded)));
            successor.append(parcel("one"), None).unwrap();
        });
    }

    #[test]
    fn a_takeover_in_mid_write_sees_every_write_that_succeeded() {
        with_store(|store| {
            let (mut first, _) = store.take("run", at(1)).unwrap();
            let writer =
                thread::spawn(move || (0..200).take_while(|_| first.append(parcel("x"), None).is_ok()).count());
            let (_, stored) = store.take("run", at(2)).unwrap();
            assert_eq!(filled(stored).len(), writer.join().unwrap());
        });
    }

    #[test]
    fn a_write_that_is_sent_twice_counts_once() {
        with_store(|store| {
            let (mut lease, _) = store.take("run", at(1)).unwrap();
            lease.append(parcel("one"), None).unwrap();
            lease.next -= 1;
            lease.append(parcel("one"), None).unwrap();
            assert_eq!(filled(store.take("run", at(2)).unwrap().1), [parcel("one")]);
        });
    }

    #[test]
    fn a_log_that_has_lost_an_object_is_refused() {
        with_store(|store| {
            let (mut lease, _) = store.take("run", at(1)).unwrap();
            lease.append(parcel("one"), None).unwrap();
            std::fs::remove_file(store.folder.as_ref().unwrap().join("runs/run/00000000")).unwrap();
            assert!(matches!(store.take("run", at(2)), Err(FleetError::Unreadable { .. })));
        });
    }
}
