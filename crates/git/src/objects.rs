//! Reads and writes a private repository's objects in this process, since a run asks about them at every step.

use std::fmt;
use std::fs::{self, File};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use gix_hash::ObjectId;
use gix_object::{Exists, FindExt, FindHeader, Kind, Tree, Write};
use gix_odb::{Handle, loose};
use proofrun_model::locked;

use crate::{GitError, MAX_FILE_BYTES, Repo, Result};

/// Its clones share one handle.
#[derive(Clone)]
pub(crate) struct Objects {
    pub(crate) hash: gix_hash::Kind,
    handle: Arc<Mutex<Handle>>,
}

impl fmt::Debug for Objects {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Objects").finish_non_exhaustive()
    }
}

pub(crate) fn hash_kind(sha256: bool) -> gix_hash::Kind {
    if sha256 { gix_hash::Kind::Sha256 } else { gix_hash::Kind::Sha1 }
}

impl Objects {
    pub(crate) fn open(git_dir: &Path, sha256: bool) -> Result<Self> {
        let (folder, hash) = (git_dir.join("objects"), hash_kind(sha256));
        let handle = gix_odb::at(&folder, hash).map_err(GitError::at(&folder))?;
        Ok(Self { hash, handle: Arc::new(Mutex::new(handle)) })
    }

    pub(crate) fn handle(&self) -> MutexGuard<'_, Handle> {
        locked(&self.handle)
    }

    pub(crate) fn id(&self, hex: &str) -> Result<ObjectId> {
        let id = ObjectId::from_hex(hex.as_bytes()).ok().filter(|id| id.kind() == self.hash);
        id.ok_or_else(|| GitError::UnknownRevision(hex.to_owned()))
    }

    pub(crate) fn has(&self, hex: &str) -> bool {
        self.id(hex).is_ok_and(|id| self.handle().exists(&id))
    }

    /// The tree that `hex` is, or that the commit `hex` has.
    pub(crate) fn root(&self, hex: &str) -> Result<ObjectId> {
        let (id, handle) = (self.id(hex)?, self.handle());
        match handle.try_header(&id).map_err(GitError::in_store)?.map(|header| header.kind) {
            Some(Kind::Commit) => handle
                .find_commit_iter(&id, &mut Vec::new())
                .and_then(|mut commit| commit.tree_id())
                .map_err(GitError::in_store),
            Some(Kind::Tree) => Ok(id),
            None if id.is_empty_tree() => Ok(id),
            _ => Err(GitError::UnknownRevision(hex.to_owned())),
        }
    }

    /// The encoded entries of one folder. The empty one is in every repository without being stored.
    pub(crate) fn folder_bytes(&self, id: ObjectId) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if id.is_empty_tree() {
            return Ok(bytes);
        }
        Ok(self.handle().find(&id, &mut bytes).map_err(GitError::in_store)?.data.to_vec())
    }

    pub(crate) fn folder(&self, id: ObjectId) -> Result<Tree> {
        let bytes = self.folder_bytes(id)?;
        Ok(gix_object::TreeRef::from_bytes(&bytes, self.hash).map_err(GitError::in_store)?.into_owned())
    }
}

impl Repo {
    /// Refuses a blob of more than [`MAX_FILE_BYTES`].
    pub fn blob(&self, id: &str) -> Result<Vec<u8>> {
        self.blob_up_to(id, MAX_FILE_BYTES)?.ok_or_else(|| GitError::oversized(format!("the blob {id}")))
    }

    /// `None` if the blob is larger than `limit`, in which case none of it is read.
    pub fn blob_up_to(&self, id: &str, limit: u64) -> Result<Option<Vec<u8>>> {
        let (id, handle) = (self.objects.id(id)?, self.objects.handle());
        if handle.try_header(&id).map_err(GitError::in_store)?.is_some_and(|header| header.size > limit) {
            return Ok(None);
        }
        Ok(Some(handle.find_blob(&id, &mut Vec::new()).map_err(GitError::in_store)?.data.to_vec()))
    }

    /// Makes sure that this repository has a blob of another.
    pub fn copy_blob(&self, from: &Self, id: &str) -> Result<()> {
        if self.objects.has(id) { Ok(()) } else { self.write_blob(&from.blob(id)?).map(drop) }
    }

    pub fn write_blob(&self, bytes: &[u8]) -> Result<String> {
        Ok(self.store(Kind::Blob, bytes)?.to_string())
    }

    /// The object is whole and on disk before it has its name, because the journal, which is durable, names it.
    pub(crate) fn store(&self, kind: Kind, bytes: &[u8]) -> Result<ObjectId> {
        let hash = self.objects.hash;
        let id = gix_object::compute_hash(hash, kind, bytes).map_err(GitError::in_store)?;
        let store = loose::Store::at(self.git_dir().join("objects"), hash);
        let place = store.object_path(&id);
        if place.exists() {
            return Ok(id);
        }
        if !self.is_durable {
            return store.write_buf_with_known_id(kind, bytes, id).map_err(GitError::in_store);
        }
        let folder = self.temporary_folder()?;
        let drafts = loose::Store::at(folder.path(), hash);
        let draft = drafts.object_path(&drafts.write_buf_with_known_id(kind, bytes, id).map_err(GitError::in_store)?);
        File::open(&draft)
            .and_then(|file| file.sync_all())
            .and_then(|()| place.parent().map_or(Ok(()), fs::create_dir_all))
            .and_then(|()| fs::rename(&draft, &place))
            .map_err(GitError::at(&place))?;
        Ok(id)
    }
}
