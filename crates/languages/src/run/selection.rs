//! Which tests a run is for, and how the name that an author gave is matched with a runner's.

use proofrun_model::TestId;
use serde::{Deserialize, Serialize};

use crate::ecosystem::Naming;

/// Narrows what the component's own command would run. Where a runner cannot narrow, more runs and the report is
/// filtered, so judge such a run by its report: the exit status may come from another test.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Selection {
    #[default]
    All,
    /// Paths from the repository's root.
    Files(Vec<String>),
    Tests(Vec<TestId>),
    /// All but the tests of these names. Only some runners can leave them out.
    AllBut(Vec<String>),
}

impl Selection {
    pub fn includes(&self, test: &TestId) -> bool {
        match self {
            Self::All | Self::AllBut(_) => true,
            Self::Files(files) => test.file.as_ref().is_none_or(|file| files.contains(file)),
            Self::Tests(names) => names.iter().any(|wanted| means(wanted.file.as_deref(), &wanted.name, test)),
        }
    }

    /// The only files that need to run, if that is known.
    pub(crate) fn files(&self) -> Option<Vec<&str>> {
        match self {
            Self::All | Self::AllBut(_) => None,
            Self::Files(files) => Some(files.iter().map(String::as_str).collect()),
            Self::Tests(names) => names.iter().map(|test| test.file.as_deref()).collect(),
        }
    }

    pub fn tests(&self) -> Option<&[TestId]> {
        match self {
            Self::Tests(names) => Some(names),
            _ => None,
        }
    }

    pub fn left_out(&self) -> &[String] {
        if let Self::AllBut(names) = self { names } else { &[] }
    }

    pub(crate) fn names(&self) -> Option<Vec<&str>> {
        Some(self.tests()?.iter().map(|test| test.name.trim()).collect())
    }

    /// A regex that matches at least the selected tests, however a runner joins their titles.
    pub(crate) fn title_pattern(&self) -> Option<String> {
        let patterns = self.tests()?.iter().map(|test| {
            let name = test.name.trim();
            let name = test.file.as_deref().and_then(|file| name.strip_prefix(file)).unwrap_or(name);
            let words = name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
            words.collect::<Vec<_>>().join("[^A-Za-z0-9]+")
        });
        Some(patterns.map(|pattern| format!("(?:{pattern})")).collect::<Vec<_>>().join("|"))
    }
}

/// Whether an author's `name` for a test in `file` means the one that a runner reported. `test_total` means
/// `Cart::test_total[2]`. A file that either of them does not give is taken to be the other's.
pub(crate) fn means(file: Option<&str>, name: &str, reported: &TestId) -> bool {
    let own = reported.file.as_deref();
    let file = file.map(|file| file.trim_start_matches("./")).or(own).unwrap_or_default();
    own.is_none_or(|own| own == file) && names_match(&reported.name, file, name)
}

/// Whether `given` spells out a run of whole parts of `reported`, perhaps behind the path of `file` or its module.
fn names_match(reported: &str, file: &str, given: &str) -> bool {
    let given = given.trim();
    if reported == given {
        return true;
    }
    let naming = Naming::of(file);
    let titled = naming == Naming::Titles;
    if titled && titles_match(reported, given.strip_prefix(file).unwrap_or(given)) {
        return true;
    }
    if reported.contains(" > ") {
        return false;
    }
    let (reported, reported_case) = split_case(reported);
    let (given, given_case) = split_case(given.trim_end_matches("()"));
    if given_case.is_some() && given_case != reported_case {
        return false;
    }
    let (own, given, place) = (parts(reported), parts(given), parts(file));
    let lead = given.iter().take_while(|part| place.contains(part) || **part == "crate").count();
    (0..=lead).map(|skip| &given[skip..]).filter(|rest| !rest.is_empty()).any(|rest| match naming {
        Naming::Titles => own.ends_with(rest),
        Naming::Subtests => own.starts_with(rest) || own.ends_with(rest),
        // A class or module stands for the tests in it.
        _ => own.windows(rest.len()).any(|window| window == rest),
    })
}

fn titles_match(reported: &str, given: &str) -> bool {
    let flat = |text: &str| {
        text.replace("::", " ")
            .split_whitespace()
            .filter(|word| !matches!(*word, ">" | "›"))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let given = flat(given);
    let titles: Vec<_> = reported.split(" > ").map(flat).collect();
    (0..titles.len()).any(|from| {
        (from + 1..=titles.len()).any(|to| [" ", "."].iter().any(|joint| titles[from..to].join(joint) == given))
    })
}

fn split_case(name: &str) -> (&str, Option<&str>) {
    name.split_once('[').map_or((name, None), |(function, case)| (function, Some(case)))
}

fn parts(name: &str) -> Vec<&str> {
    name.split([':', '.', '/']).filter(|part| !part.is_empty()).collect()
}
