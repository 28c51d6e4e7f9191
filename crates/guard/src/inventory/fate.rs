//! What became of each test of the base, and how a runner's name for a test is matched with its source.

use crate::Issue;

/// A test as its file spells it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TestRef {
    pub file: String,
    /// Its classes, modules or suites from the outside in, and last its own name or title.
    pub path: Vec<String>,
    pub line: u32,
}

impl TestRef {
    pub fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    /// Whether a runner's id or name, or an author's, can mean this test or one of its cases.
    pub fn is(&self, reported: &str) -> bool {
        reported.contains(self.name())
    }
}

/// What the change did with one test of the base.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fate {
    pub test: TestRef,
    /// The tests of the change that now make its checks: itself if it was kept, another if it was renamed, moved or
    /// merged into a table, several if it was split, none if it is gone.
    pub successors: Vec<TestRef>,
    /// Whether every one of its checks is still made, as strongly.
    pub intact: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inventory {
    pub issues: Vec<Issue>,
    /// One for each base test of the files that the change touches.
    pub fates: Vec<Fate>,
}

impl Inventory {
    /// The fate of the base test that a runner reported under `name`, which may be a whole id. `file` is relative to
    /// the repository's root; a runner that knows no file, or only a folder, gives what it has.
    pub fn fate_of(&self, file: Option<&str>, name: &str) -> Option<&Fate> {
        self.fates.iter().find(|fate| file.is_none_or(|file| file == fate.test.file) && fate.test.is(name))
    }
}
