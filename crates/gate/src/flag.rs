//! A finding while it is being weighed: what could excuse it, and what it adds to the signature.

use std::path::Path;

use proofrun_guard::Issue;
use proofrun_languages::normalize;
use proofrun_model::{Code, Layer};

use crate::Finding;
use crate::store::digest;

const NAMES_SHOWN: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Flag {
    pub(crate) finding: Finding,
    /// The layer that found it.
    pub(crate) layer: Option<Layer>,
    /// A declaration that covers one of these paths lifts the block.
    pub(crate) excused_by: Vec<String>,
    /// What stands for it in the signature, where that is not its own text. Empty text leaves it out.
    identity: Option<String>,
}

impl Flag {
    /// A blocking finding that nothing excuses.
    pub(crate) fn new(code: Code, message: impl Into<String>) -> Self {
        Finding::new(code, message).into()
    }

    /// A note on what a layer could not see.
    pub(crate) fn blind(message: impl Into<String>) -> Self {
        Self::new(Code::BlindSpot, message).note()
    }

    pub(crate) fn of(self, layer: Option<Layer>) -> Self {
        Self { layer, ..self }
    }

    pub(crate) fn note(mut self) -> Self {
        self.finding.blocking = false;
        self
    }

    pub(crate) fn file(mut self, file: Option<&str>) -> Self {
        self.finding.file = file.map(Into::into);
        self
    }

    pub(crate) fn line(mut self, line: Option<u32>) -> Self {
        self.finding.line = line;
        self
    }

    pub(crate) fn change(mut self, before: impl Into<String>, after: impl Into<String>) -> Self {
        (self.finding.before, self.finding.after) = (Some(before.into()), Some(after.into()));
        self
    }

    pub(crate) fn excerpt(mut self, text: &str) -> Self {
        self.finding.excerpt = Some(text.trim_end().to_string()).filter(|text| !text.is_empty());
        self
    }

    pub(crate) fn help(mut self, text: impl Into<String>) -> Self {
        self.finding.help = Some(text.into());
        self
    }

    pub(crate) fn log(mut self, log: Option<&Path>) -> Self {
        self.finding.log = log.map(Into::into);
        self
    }

    pub(crate) fn requirement(mut self, requirement: Option<u32>) -> Self {
        self.finding.requirement = requirement;
        self
    }

    pub(crate) fn excusable<'a>(mut self, paths: impl IntoIterator<Item = &'a str>) -> Self {
        self.excused_by.extend(paths.into_iter().map(Into::into));
        self
    }

    pub(crate) fn identity(mut self, text: impl Into<String>) -> Self {
        self.identity = Some(text.into());
        self
    }

    pub(crate) fn blocks(&self) -> bool {
        self.finding.blocking
    }

    /// What failed and how, less whatever differs between two runs of the same failure.
    pub(crate) fn essence(&self) -> String {
        let Finding { code, file, message, after, excerpt, .. } = &self.finding;
        match &self.identity {
            Some(identity) if identity.is_empty() => String::new(),
            Some(identity) => format!("{code}\n{}", normalize(identity)),
            None => {
                let [file, after, excerpt] =
                    [file, after, excerpt].map(|component| component.as_deref().unwrap_or_default());
                format!("{code}\n{file}\n{}", normalize(&format!("{message}\n{after}\n{excerpt}")))
            }
        }
    }
}

impl From<Finding> for Flag {
    fn from(finding: Finding) -> Self {
        Self { finding, layer: None, excused_by: Vec::new(), identity: None }
    }
}

impl From<Issue> for Flag {
    fn from(issue: Issue) -> Self {
        let Issue { code, blocking, file, line, message, before, after, help, excusable } = issue;
        let excused_by = if excusable { vec![file.clone()] } else { Vec::new() };
        let finding = Finding { blocking, file: Some(file), line, before, after, help, ..Finding::new(code, message) };
        Self { excused_by, ..finding.into() }
    }
}

/// A digest, so that no text of a held-out test can be read from it. Empty if nothing blocks.
pub(crate) fn signature(flags: &[Flag]) -> String {
    let mut components: Vec<_> = flags.iter().filter(|flag| flag.blocks()).map(Flag::essence).collect();
    if components.is_empty() {
        return String::new();
    }
    components.retain(|component| !component.is_empty());
    components.sort();
    components.dedup();
    digest(&components)[..16].into()
}

/// `3 tests`, `1 test`.
pub(crate) fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `a, b, c and 4 more`.
pub(crate) fn some_of(names: &[impl AsRef<str>]) -> String {
    let first: Vec<_> = names.iter().take(NAMES_SHOWN).map(AsRef::as_ref).collect();
    let rest = names.len() - first.len();
    first.join(", ") + &if rest == 0 { String::new() } else { format!(" and {rest} more") }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failed(name: &str, why: &str) -> Flag {
        Flag::new(Code::TestFailed, format!("`{name}` fails")).excerpt(why)
    }

    #[test]
    fn the_same_failure_has_the_same_signature_in_any_order() {
        let (a, b) = (failed("a", "cart.py:6: KeyError at 0x7f00aa001234"), failed("b", "OSError"));
        let moved = failed("a", "cart.py:19: KeyError at 0x7f00bb009999").line(Some(19));
        assert_eq!(signature(&[a, b.clone()]), signature(&[b, moved]));
    }

    #[test]
    fn another_failure_has_another_signature() {
        assert_ne!(signature(&[failed("a", "KeyError")]), signature(&[failed("a", "OSError")]));
        assert_ne!(signature(&[failed("a", "assert 1950 == 1500")]), signature(&[failed("a", "assert 1975 == 1500")]));
    }

    #[test]
    fn notes_and_flakes_stay_out_of_a_signature() {
        let flake = failed("b", "OSError").identity("");
        assert_eq!(
            signature(&[failed("a", "x"), flake.clone(), failed("c", "y").note()]),
            signature(&[failed("a", "x")])
        );
        assert!(!signature(&[flake]).is_empty(), "a rejection always has a signature");
        assert!(signature(&[failed("c", "y").note()]).is_empty());
    }
}
