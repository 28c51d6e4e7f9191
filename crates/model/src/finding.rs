//! One thing that the gate noticed about a change.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Code, Gap, Layer};

/// Of a held-out test it tells only the code and the requirement.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub code: Code,
    /// False for a note that is left to the reviewer.
    pub blocking: bool,
    pub file: Option<String>,
    /// In the change's version of the file, or in the base's if the file is gone. Counted from 1.
    pub line: Option<u32>,
    pub message: String,
    pub before: Option<String>,
    pub after: Option<String>,
    /// The few lines of output that matter.
    pub excerpt: Option<String>,
    /// What to do about it. The gate adds the trailer, where one would be right.
    pub help: Option<String>,
    /// The command's whole output.
    pub log: Option<PathBuf>,
    pub requirement: Option<u32>,

    // The rest is for reaching a verdict, and never leaves the gate.
    /// The layer that found it.
    #[serde(skip)]
    pub layer: Option<Layer>,
    /// Whether a declaration that covers `file` lifts the block.
    #[serde(skip)]
    pub excusable: bool,
    /// A declaration that covers one of these paths lifts it too.
    #[serde(skip)]
    pub excused_by: Vec<String>,
    /// What stands for it in a verdict's signature, where that is not its own text. Empty text leaves it out.
    #[serde(skip)]
    pub identity: Option<String>,
}

impl Finding {
    /// A blocking finding that nothing excuses.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self {
            code,
            blocking: true,
            file: None,
            line: None,
            message: message.into(),
            before: None,
            after: None,
            excerpt: None,
            help: None,
            log: None,
            requirement: None,
            layer: None,
            excusable: false,
            excused_by: Vec::new(),
            identity: None,
        }
    }

    /// A blocking finding that a declaration for its file excuses.
    pub fn in_file(code: Code, file: impl Into<String>, message: impl Into<String>) -> Self {
        Self { file: Some(file.into()), excusable: true, ..Self::new(code, message) }
    }

    /// A note on what a layer could not see.
    pub fn blind(message: impl Into<String>) -> Self {
        Self::new(Code::BlindSpot, message).note()
    }

    pub fn of(self, layer: Option<Layer>) -> Self {
        Self { layer, ..self }
    }

    pub fn note(self) -> Self {
        Self { blocking: false, ..self }
    }

    pub fn file(self, file: Option<&str>) -> Self {
        Self { file: file.map(Into::into), ..self }
    }

    pub fn line(self, line: Option<u32>) -> Self {
        Self { line, ..self }
    }

    pub fn at(self, line: u32) -> Self {
        self.line(Some(line))
    }

    pub fn before(self, text: impl Into<String>) -> Self {
        Self { before: Some(text.into()), ..self }
    }

    pub fn after(self, text: impl Into<String>) -> Self {
        Self { after: Some(text.into()), ..self }
    }

    pub fn change(self, before: impl Into<String>, after: impl Into<String>) -> Self {
        self.before(before).after(after)
    }

    pub fn excerpt(self, text: &str) -> Self {
        Self { excerpt: Some(text.trim_end().to_string()).filter(|text| !text.is_empty()), ..self }
    }

    pub fn help(self, text: impl Into<String>) -> Self {
        Self { help: Some(text.into()), ..self }
    }

    pub fn log(self, log: Option<&Path>) -> Self {
        Self { log: log.map(Into::into), ..self }
    }

    pub fn requirement(self, requirement: Option<u32>) -> Self {
        Self { requirement, ..self }
    }

    pub fn excusable<'a>(mut self, paths: impl IntoIterator<Item = &'a str>) -> Self {
        self.excused_by.extend(paths.into_iter().map(Into::into));
        self
    }

    pub fn inexcusable(self) -> Self {
        Self { excusable: false, excused_by: Vec::new(), ..self }
    }

    pub fn identity(self, text: impl Into<String>) -> Self {
        Self { identity: Some(text.into()), ..self }
    }

    /// As it is outside the gate.
    pub fn published(self) -> Self {
        Self { layer: None, identity: None, ..self.inexcusable() }
    }

    pub fn blocks(&self) -> bool {
        self.blocking
    }

    /// A declaration that covers one of these lifts the block.
    pub fn excusing_paths(&self) -> impl Iterator<Item = &String> {
        self.file.iter().filter(|_| self.excusable).chain(&self.excused_by)
    }

    /// Whether it says that a test expects something else, rather than less.
    pub fn changes_expectation(&self) -> bool {
        self.code.changes_expectation(self.after.is_some())
    }

    /// Whether it says what a layer could not see.
    pub fn is_blind_spot(&self) -> bool {
        let codes = [Code::BlindSpot, Code::CanaryInconclusive, Code::DidNotRun, Code::TestCommandFailed];
        !self.blocking && codes.contains(&self.code)
    }

    /// `None` unless it is a finding of the proof layer.
    pub fn gap(&self) -> Option<Gap> {
        Gap::CODES.contains(&self.code).then(|| {
            let Self { code, file, line, message, before, after, .. } = self.clone();
            Gap { code, file, line, message, before, after }
        })
    }
}
