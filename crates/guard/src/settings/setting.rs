//! One setting, in the same shape whether a file or a command line gave it.

use super::tools::Tool;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Setting {
    pub(super) tool: Tool,
    /// As it is written, such as `--max-warnings`.
    pub(super) name: String,
    /// In lower case and without dashes or underscores, so that an option and its key in a file are alike.
    pub(super) key: String,
    /// A switch has `true`.
    pub(super) values: Vec<String>,
    /// Patterns of the files for which it holds. With none, it holds for all.
    pub(super) scope: Vec<String>,
    pub(super) file: String,
}

/// The key of the words on a command line that are no option's.
pub(super) const OPERANDS: &str = "operands";

/// The key of whatever has coverage measured at all.
pub(super) const MEASURES: &str = "measures";

impl Setting {
    pub(super) fn new(tool: Tool, name: &str, values: Vec<String>, file: &str) -> Self {
        Self { tool, name: name.into(), key: key_of(name), values, scope: Vec::new(), file: file.into() }
    }

    pub(super) fn shown(&self) -> String {
        let values = self.values.join(", ");
        let text = match self.name.as_str() {
            OPERANDS => self.values.join(" "),
            name if name.starts_with('-') && values == "true" => name.into(),
            name if name.starts_with('-') => format!("{name} {values}"),
            name => format!("{name} = {values}"),
        };
        text.chars().take(200).collect()
    }
}

/// Options of one letter keep their case, which tells them apart.
pub(super) fn key_of(name: &str) -> String {
    let key = name.replace(['-', '_', ' '], "");
    if key.len() == 1 { key } else { key.to_lowercase() }
}
