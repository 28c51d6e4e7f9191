//! Files' texts, indexed so that a large change does not search all of them for each of its names and values.

use std::cell::{Cell, OnceCell};
use std::collections::{HashMap, HashSet};

/// Up to this many searches, to read every text is quicker than to index them.
const UNINDEXED: usize = 100;

/// For each word, the places of the files that have it.
type Index = HashMap<String, Vec<usize>>;

#[derive(Default)]
pub(super) struct Corpus {
    /// Each path with its text.
    pub(super) files: Vec<(String, String)>,
    searches: Cell<usize>,
    runs: OnceCell<Index>,
    imports: OnceCell<Index>,
}

impl FromIterator<(String, String)> for Corpus {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(files: I) -> Self {
        Self { files: files.into_iter().collect(), ..Self::default() }
    }
}

impl Corpus {
    /// The files that may hold a text: those that have the rarest of its runs of letters or of digits.
    pub(super) fn likely(&self, text: &str) -> Vec<&(String, String)> {
        self.searches.set(self.searches.get() + 1);
        let wanted = runs(text);
        if self.searches.get() <= UNINDEXED || wanted.is_empty() {
            return self.files.iter().collect();
        }
        let index = self.runs.get_or_init(|| self.index(runs));
        let rarest = wanted.iter().filter_map(|run| index.get(run)).min_by_key(|places| (places.len(), *places));
        rarest.into_iter().flatten().map(|place| &self.files[*place]).collect()
    }

    pub(super) fn importing(&self, module: &str) -> impl Iterator<Item = &(String, String)> + use<'_> {
        let places = self.imports.get_or_init(|| self.index(imported)).get(&module.to_lowercase());
        places.into_iter().flatten().map(|place| &self.files[*place])
    }

    fn index(&self, words: fn(&str) -> HashSet<String>) -> Index {
        let mut index = Index::new();
        for (place, (_, text)) in self.files.iter().enumerate() {
            words(text).into_iter().for_each(|word| index.entry(word).or_default().push(place));
        }
        index
    }
}

fn runs(text: &str) -> HashSet<String> {
    let runs = text.split(|c: char| !c.is_alphabetic()).chain(text.split(|c: char| !c.is_ascii_digit()));
    runs.filter(|run| !run.is_empty()).collect::<HashSet<_>>().into_iter().map(str::to_lowercase).collect()
}

/// The words of a text's imports, in lower case.
fn imported(text: &str) -> HashSet<String> {
    let starts = ["import ", "from ", ". ", "import-module ", "} from ", "export ", "use ", "mod ", "pub mod "];
    let imports = |line: &&str| {
        let importing = starts.iter().any(|start| line.starts_with(start))
            || ["require(", "import(", "{ . ", "{ import-module "].iter().any(|inside| line.contains(inside));
        importing && !line.contains("resolve(")
    };
    let lower = text.to_lowercase();
    let lines = lower.lines().map(str::trim).filter(imports);
    lines
        .flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-'))
        .map(String::from)
        .collect()
}
