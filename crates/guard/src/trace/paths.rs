//! The paths of a tree, found by name or by folder. Each index is made when it is first asked.

use std::cell::OnceCell;

use super::files::{folder_of, name_of};

pub(crate) struct Paths<'a> {
    /// This side's in order, and then those that only the other side of the change has.
    both: Vec<&'a str>,
    own: usize,
    /// Places in `both`.
    by_name: OnceCell<Vec<usize>>,
    by_folder: OnceCell<Vec<usize>>,
}

impl<'a> Paths<'a> {
    pub(super) fn new(mut own: Vec<&'a str>, changed: &'a [String]) -> Self {
        own.sort_unstable();
        let others = changed.iter().map(String::as_str).filter(|path| own.binary_search(path).is_err());
        let both = own.iter().copied().chain(others).collect();
        Self { both, own: own.len(), by_name: OnceCell::new(), by_folder: OnceCell::new() }
    }

    pub(crate) fn contains(&self, path: &str) -> bool {
        self.both[..self.own].binary_search(&path).is_ok()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &'a str> + Clone {
        self.both[..self.own].iter().copied()
    }

    /// Of both sides, since code that the change moves is still the project's own.
    pub(super) fn named_like(&self, path: &str) -> impl Iterator<Item = &'a str> + use<'a, '_> {
        self.find(&self.by_name, self.both.len(), name_of, name_of(path))
    }

    pub(super) fn in_folder(&self, folder: &str) -> impl Iterator<Item = &'a str> + use<'a, '_> {
        self.find(&self.by_folder, self.own, folder_of, folder)
    }

    /// Those of the first `count` paths whose `key` is `wanted`.
    fn find<'s>(
        &'s self,
        index: &'s OnceCell<Vec<usize>>,
        count: usize,
        key: fn(&str) -> &str,
        wanted: &str,
    ) -> impl Iterator<Item = &'a str> + use<'a, 's> {
        let key_at = |place: &usize| key(self.both[*place]);
        let index = index.get_or_init(|| {
            let mut places: Vec<_> = (0..count).collect();
            places.sort_by_cached_key(key_at);
            places
        });
        let rest = &index[index.partition_point(|place| key_at(place) < wanted)..];
        rest[..rest.partition_point(|place| key_at(place) == wanted)].iter().map(|place| self.both[*place])
    }
}
