//! How a test is named.

use std::fmt::{self, Display, Formatter};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A test as a runner or an author names it. A runner may not know the file. An author always gives it, so that is a
/// `TestId<String>`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TestId<File = Option<String>> {
    /// From the repository's root. Some runners report the folder or the root file in its place.
    pub file: File,
    /// A runner's has the class, module or suites, and the case: `Cart::test_total[2]`, `tests::adds`, `cart > adds`,
    /// `TestTotal/empty`, `doctest Cart::total`. An author's may be only the function's name or the test's title.
    pub name: String,
}

impl<File: From<String>> TestId<File> {
    pub fn new(file: impl Into<String>, name: impl Into<String>) -> Self {
        Self { file: file.into().into(), name: name.into() }
    }
}

impl From<&TestId<String>> for TestId {
    fn from(test: &TestId<String>) -> Self {
        Self::new(&test.file, &test.name)
    }
}

/// `file::name`, or the name alone.
impl Display for TestId {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        match &self.file {
            Some(file) => write!(formatter, "{file}::{}", self.name),
            None => formatter.write_str(&self.name),
        }
    }
}
