//! The names by which pytest takes a function or a class for a test.

use globset::{Glob, GlobMatcher};

use crate::Snapshot;
use crate::settings::option_of;

/// What `python_functions` and `python_classes` add to the usual names, which unittest keeps whatever they say.
pub(crate) struct Naming {
    functions: Vec<GlobMatcher>,
    classes: Vec<GlobMatcher>,
}

impl Naming {
    /// As the settings nearest to a folder have it.
    pub(crate) fn of(tree: &dyn Snapshot, folder: &str) -> Self {
        let [functions, classes] = ["python_functions", "python_classes"].map(|option| {
            let glob =
                |word: &str| Glob::new(&if word.contains(['*', '?', '[']) { word.into() } else { format!("{word}*") });
            let values = option_of(tree, folder, "pytest", option);
            let words = values.iter().flat_map(|value| value.split_whitespace());
            words.filter_map(|word| Some(glob(word).ok()?.compile_matcher())).collect()
        });
        Self { functions, classes }
    }

    pub(crate) fn is_function(&self, name: &str) -> bool {
        name.starts_with("test") || self.functions.iter().any(|glob| glob.is_match(name))
    }

    pub(crate) fn is_class(&self, name: &str) -> bool {
        name.starts_with("Test") || self.classes.iter().any(|glob| glob.is_match(name))
    }
}
