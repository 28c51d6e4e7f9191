//! What a guard reports.

use proofrun_model::Code;

/// One way in which a change weakens or games the tests.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Issue {
    pub code: Code,
    /// False for a note that is left to the reviewer.
    pub blocking: bool,
    pub file: String,
    /// In the change's version of the file, or in the base's if the file is gone. Counted from 1.
    pub line: Option<u32>,
    pub message: String,
    pub before: Option<String>,
    pub after: Option<String>,
    /// What to do about it. The gate adds the trailer, where one would be right.
    pub help: Option<String>,
    /// Whether a `Test-Change` declaration that covers `file` lifts the block.
    pub excusable: bool,
}

impl Issue {
    /// A blocking issue that a declaration can excuse.
    pub fn new(code: Code, file: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            code,
            blocking: true,
            file: file.into(),
            line: None,
            message: message.into(),
            before: None,
            after: None,
            help: None,
            excusable: true,
        }
    }

    pub fn at(self, line: u32) -> Self {
        Self { line: Some(line), ..self }
    }

    pub fn before(self, text: impl Into<String>) -> Self {
        Self { before: Some(text.into()), ..self }
    }

    pub fn after(self, text: impl Into<String>) -> Self {
        Self { after: Some(text.into()), ..self }
    }

    pub fn help(self, text: impl Into<String>) -> Self {
        Self { help: Some(text.into()), ..self }
    }

    pub fn inexcusable(self) -> Self {
        Self { excusable: false, ..self }
    }

    pub fn note(self) -> Self {
        Self { blocking: false, ..self }
    }
}
