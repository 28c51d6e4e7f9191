//! The names by which pytest takes a function for a test.

use globset::{Glob, GlobMatcher};

use crate::Snapshot;
use crate::settings::option_of;

/// What `python_functions` adds to the usual names, which unittest keeps whatever it says.
pub(crate) struct Naming(Vec<GlobMatcher>);

impl Naming {
    /// As the settings nearest to a folder have it.
    pub(crate) fn of(tree: &dyn Snapshot, folder: &str) -> Self {
        let glob =
            |word: &str| Glob::new(&if word.contains(['*', '?', '[']) { word.into() } else { format!("{word}*") });
        let values = option_of(tree, folder, "pytest", "python_functions");
        let words = values.iter().flat_map(|value| value.split_whitespace());
        Self(words.filter_map(|word| Some(glob(word).ok()?.compile_matcher())).collect())
    }

    pub(crate) fn is_function(&self, name: &str) -> bool {
        name.starts_with("test") || self.0.iter().any(|glob| glob.is_match(name))
    }
}
