//! Looks into trees, compares them, and makes new ones.

use gix_diff::tree::recorder::Change as Recorded;
use gix_diff::tree::{Recorder, State};
use gix_object::bstr::{BStr, ByteSlice};
use gix_object::tree::Editor;
use gix_object::{Kind, TreeRefIter, WriteTo};

use crate::{Change, Entry, GitError, MAX_FILE_BYTES, Mode, Repo, Result, path};

impl Repo {
    /// The tree of a commit or tree, given by its whole id.
    pub fn tree_of(&self, id: &str) -> Result<String> {
        Ok(self.objects.root(id)?.to_string())
    }

    /// The file, symlink or submodule at `path`.
    pub fn entry(&self, tree: &str, path: &str) -> Result<Option<Entry>> {
        let path = path::encode(path);
        let (mut folder, mut found) = (Some(self.objects.root(tree)?), None);
        for name in steps(&path) {
            let Some(id) = folder else { return Ok(None) };
            found = self.objects.folder(id)?.entries.into_iter().find(|entry| entry.filename == name);
            folder = found.as_ref().filter(|entry| entry.mode.is_tree()).map(|entry| entry.oid);
        }
        Ok(found.and_then(|entry| Entry::of(entry.mode, entry.oid)))
    }

    /// The bytes of one file, if it is there.
    pub fn read(&self, tree: &str, path: &str) -> Result<Option<Vec<u8>>> {
        let entry = self.entry(tree, path)?.filter(|entry| entry.mode != Mode::Submodule);
        let read = |entry: Entry| self.blob_up_to(&entry.id, MAX_FILE_BYTES)?.ok_or_else(|| GitError::oversized(path));
        entry.map(read).transpose()
    }

    /// In the order of their paths.
    pub fn changes(&self, old: &str, new: &str) -> Result<Vec<Change>> {
        let objects = &self.objects;
        let (old, new) = (objects.folder_bytes(objects.root(old)?)?, objects.folder_bytes(objects.root(new)?)?);
        let [old, new] = [&old, &new].map(|bytes| TreeRefIter::from_bytes(bytes, objects.hash));
        let mut recorder = Recorder::default();
        gix_diff::tree(old, new, State::default(), &*objects.handle(), &mut recorder).map_err(GitError::in_store)?;
        let change = |recorded| {
            let (path, old, new) = match recorded {
                Recorded::Addition { entry_mode, oid, path, .. } => (path, None, Entry::of(entry_mode, oid)),
                Recorded::Deletion { entry_mode, oid, path, .. } => (path, Entry::of(entry_mode, oid), None),
                Recorded::Modification { previous_entry_mode, previous_oid, entry_mode, oid, path } => {
                    (path, Entry::of(previous_entry_mode, previous_oid), Entry::of(entry_mode, oid))
                }
            };
            (old != new).then(|| Change { path: path::decode(&path), old, new })
        };
        let mut changes: Vec<_> = recorder.records.into_iter().filter_map(change).collect();
        changes.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(changes)
    }

    /// `tree` with each path set to its entry, or removed. An entry displaces a file or folder in its way.
    pub fn edit(
        &self,
        tree: &str,
        edits: impl IntoIterator<Item = (impl AsRef<str>, Option<Entry>)>,
    ) -> Result<String> {
        let root = self.objects.root(tree)?;
        let handle = self.objects.handle().clone();
        let mut editor = Editor::new(self.objects.folder(root)?, &handle, self.objects.hash);
        let mut is_edited = false;
        for (path, entry) in edits {
            let path = path::encode(path.as_ref());
            let edited = match entry {
                Some(entry) => editor.upsert(steps(&path), entry.mode.kind(), self.objects.id(&entry.id)?),
                None => editor.remove_if_leaf(steps(&path)),
            };
            is_edited = edited.map(|_| true).map_err(GitError::in_store)?;
        }
        if !is_edited {
            return Ok(root.to_string());
        }
        let written = editor.write(|folder| {
            let mut bytes = Vec::new();
            folder.write_to(&mut bytes).map_err(GitError::in_store)?;
            self.store(Kind::Tree, &bytes)
        });
        Ok(written?.to_string())
    }
}

fn steps(path: &[u8]) -> impl Iterator<Item = &BStr> {
    path.split(|byte| *byte == b'/').map(ByteSlice::as_bstr)
}
