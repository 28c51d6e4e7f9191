//! Matches declared reasons with the findings that they excuse.

use std::collections::BTreeSet;
use std::sync::Mutex;

use globset::{GlobBuilder, GlobMatcher};
use proofrun_guard::{Kind, classify};
use proofrun_model::{Code, Declaration, Finding, Layer, locked};

pub(crate) struct Declarations {
    all: Vec<(Declaration, Pattern)>,
    strict: bool,
    used: Mutex<BTreeSet<usize>>,
    /// See [`crate::Judge::approval`].
    approval: Option<String>,
    /// The files in which it excused something.
    approved: Mutex<BTreeSet<String>>,
}

/// A path, a folder or a glob. A name such as `[id].test.ts` is tried as it is written, too.
pub(crate) struct Pattern {
    text: String,
    glob: Option<GlobMatcher>,
}

impl Pattern {
    pub(crate) fn new(text: &str) -> Self {
        let text = text.trim().trim_matches(['`', '"', '\'']).replace('\\', "/");
        let text = text.trim_start_matches("./").trim_matches('/');
        let glob = GlobBuilder::new(text).literal_separator(true).build().ok().map(|glob| glob.compile_matcher());
        Self { text: text.into(), glob }
    }

    pub(crate) fn covers(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(at, _)| &path[..at]);
        let matches =
            |component: &str| component == self.text || self.glob.as_ref().is_some_and(|glob| glob.is_match(component));
        self.text == "." || folders.chain([path]).any(matches)
    }
}

impl Declarations {
    /// A declaration without a reason declares nothing.
    pub(crate) fn new(declarations: &[Declaration], strict: bool) -> Self {
        let reasoned = declarations.iter().filter(|declaration| !declaration.reason.trim().is_empty());
        let all = reasoned.map(|declaration| (declaration.clone(), Pattern::new(&declaration.path))).collect();
        Self { all, strict, used: Mutex::default(), approval: None, approved: Mutex::default() }
    }

    pub(crate) fn approving(self, reason: Option<&str>) -> Self {
        Self { approval: reason.map(str::trim).filter(|reason| !reason.is_empty()).map(Into::into), ..self }
    }

    /// The approval, if it covers a finding that is blamed on `path`.
    fn approve(&self, finding: &Finding, path: &str) -> Option<&str> {
        let reason = self.approval.as_deref().filter(|_| finding.changes_expectation())?;
        let mut approved = locked(&self.approved);
        // A test that passes only with new settings or helpers expects nothing new, unless the inventory saw that there.
        let is_propped = finding.code == Code::ReplayFailed && matches!(classify(path), Kind::Settings | Kind::Support);
        if is_propped && !approved.contains(path) {
            return None;
        }
        approved.insert(path.into());
        Some(reason)
    }

    pub(crate) fn covers(&self, path: &str) -> bool {
        self.all.iter().any(|(_, pattern)| pattern.covers(path))
    }

    /// The reason given for `path`, which is then listed in the verdict.
    pub(crate) fn invoke(&self, path: &str) -> Option<&str> {
        let index = self.all.iter().position(|(_, pattern)| pattern.covers(path))?;
        locked(&self.used).insert(index);
        Some(self.all[index].0.reason.trim())
    }

    /// Lists those that excused something in an earlier run of the same tree.
    pub(crate) fn mark_used(&self, earlier: &[Declaration]) {
        let found = self.all.iter().enumerate().filter(|(_, (declaration, _))| earlier.contains(declaration));
        locked(&self.used).extend(found.map(|(index, _)| index));
        let approved = earlier.iter().filter(|it| Some(&it.reason) == self.approval.as_ref());
        locked(&self.approved).extend(approved.map(|it| it.path.clone()));
    }

    pub(crate) fn used(&self) -> Vec<Declaration> {
        let used = locked(&self.used);
        let reason = self.approval.clone().unwrap_or_default();
        let approved =
            locked(&self.approved).clone().into_iter().map(|path| Declaration { path, reason: reason.clone() });
        used.iter().map(|index| self.all[*index].0.clone()).chain(approved).collect()
    }

    /// Turns an excused finding into a note, and tells one that could be excused how.
    pub(crate) fn weigh(&self, mut finding: Finding) -> Finding {
        let Some(first) = finding.excusing_paths().next().filter(|_| finding.blocks()).cloned() else { return finding };
        let reason =
            finding.excusing_paths().find_map(|path| self.invoke(path)).or_else(|| self.approve(&finding, &first));
        if let Some(reason) = reason {
            finding.help = Some(format!("excused by a declaration: {reason}"));
            return finding.note();
        }
        let how = if self.strict {
            let argument = format!("{first}:<reason>");
            format!("a person can allow it with `--allow-test-change '{}'`", argument.replace('\'', r"'\''"))
        } else {
            format!("say why in a commit trailer: `Test-Change: {first}: <reason>`")
        };
        let lead = finding.help.take().map(|help| format!("{}; ", help.trim_end_matches('.'))).unwrap_or_default();
        let when = match finding.layer {
            Some(Layer::Proof) => "no test can show it",
            Some(Layer::Source) => "these cases are the rule",
            _ => "the test is defective or obsolete",
        };
        finding.help(format!("{lead}if {when}, {how}"))
    }
}

#[cfg(test)]
mod tests {
    use proofrun_model::Code;

    use super::*;

    fn declared(path: &str, strict: bool) -> Declarations {
        Declarations::new(&[Declaration { path: path.into(), reason: "obsolete".into() }], strict)
    }

    #[test]
    fn a_path_a_folder_and_a_glob_all_cover_a_file() {
        let file = "tests/unit/[id].test.ts";
        for path in [file, "tests", "./tests/", "tests\\unit", "tests/**", "tests/*", "**/*.test.ts", "`tests/unit`"] {
            assert!(declared(path, false).covers(file), "{path}");
        }
        for path in ["test", "tests/uni", "unit", "tests/*.ts", "tests/unit/a.test.ts", "", "["] {
            assert!(!declared(path, false).covers(file), "{path}");
        }
    }

    #[test]
    fn only_a_declaration_that_excused_something_is_listed() {
        let declarations = declared("tests/a.py", false);
        assert!(declarations.weigh(Finding::new(Code::RunnerRigged, "x").file(Some("tests/a.py"))).blocks());
        assert!(declarations.used().is_empty());
        assert!(!declarations.weigh(Finding::new(Code::TestLost, "x").excusable(["tests/a.py"])).blocks());
        assert_eq!(declarations.used().len(), 1);
    }

    #[test]
    fn a_blank_reason_excuses_nothing() {
        assert!(
            !Declarations::new(&[Declaration { path: "tests".into(), reason: " ".into() }], false).covers("tests/a")
        );
    }

    #[test]
    fn the_advice_spells_out_the_trailer_or_the_flag() {
        let advice = |strict| declared("x", strict).weigh(Finding::new(Code::TestLost, "x").excusable(["t/a.py"])).help;
        assert!(advice(false).unwrap().ends_with("`Test-Change: t/a.py: <reason>`"));
        assert!(advice(true).unwrap().ends_with("`--allow-test-change 't/a.py:<reason>'`"));
    }
}
