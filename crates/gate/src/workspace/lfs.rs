//! Gives Git LFS pointers their content, from what the user's repository has downloaded.

use std::fs;
use std::path::{Path, PathBuf};

use proofrun_guard::Snapshot;

use super::files::{clear, make_way};
use crate::error::{AtPath, Result};
use crate::tree::Tree;

/// The format's own limit.
const MAX_POINTER_BYTES: u64 = 1024;

/// The pointers among `paths`, each with the place of its content.
fn pointers<'a>(tree: &Tree, paths: impl IntoIterator<Item = &'a str>) -> Vec<(&'a str, PathBuf)> {
    let asks = |path: &str| {
        path.ends_with(".gitattributes") && tree.text(path).is_some_and(|text| text.contains("filter=lfs"))
    };
    if !tree.files().any(asks) {
        return Vec::new();
    }
    let content = |path: &str| {
        tree.get(path).filter(|found| found.mode().is_file())?;
        let text = String::from_utf8(tree.repo().blob_up_to(&tree.id_of(path)?, MAX_POINTER_BYTES).ok()??).ok()?;
        let digest = text.strip_prefix("version ")?.lines().find_map(|line| line.strip_prefix("oid sha256:"))?;
        tree.repo().lfs_object(&hex::decode(digest).ok()?.try_into().ok()?).ok()
    };
    paths.into_iter().filter_map(|path| Some((path, content(path)?))).collect()
}

pub(super) fn fill<'a>(root: &Path, tree: &Tree, paths: impl IntoIterator<Item = &'a str>) -> Result<()> {
    for (path, content) in pointers(tree, paths).into_iter().filter(|(_, content)| content.is_file()) {
        let target = make_way(root, path)?;
        let permissions = fs::symlink_metadata(&target).at(&target)?.permissions();
        clear(&target)?;
        fs::copy(content, &target).and_then(|_| fs::set_permissions(&target, permissions)).at(&target)?;
    }
    Ok(())
}

/// The files that stay pointers.
pub(crate) fn missing(tree: &Tree) -> Vec<&str> {
    pointers(tree, tree.files()).into_iter().filter(|(_, content)| !content.is_file()).map(|(path, _)| path).collect()
}
