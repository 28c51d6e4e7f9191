//! Reads the changes in `tests/cases`, one file for each language.
//!
//! A file has the `files` of a small project, and groups of cases. A group names a test `file`, and gives its text as
//! a `frame` with a hole, `<>`. A case is a list. Its first two texts fill the hole, on the base and in the change.
//! Anything else in the list is a further step of the change. A case under `rejects.CODE` has to get that finding.
//! One under `runs.honest` or `runs.weakened` has to be left to the mutants, and one under `runs.ledger` to the ledger.

use std::collections::BTreeMap;

use proofrun_guard::{Change, Memory, Snapshot};
use proofrun_model::Finding;
use serde::Deserialize;

type Cases = BTreeMap<String, Vec<Step>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Project {
    files: BTreeMap<String, String>,
    group: Vec<Group>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Group {
    file: String,
    frame: String,
    #[serde(default)]
    passes: Cases,
    #[serde(default)]
    rejects: BTreeMap<String, Cases>,
    #[serde(default)]
    runs: BTreeMap<String, Cases>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Step {
    Fill(String),
    Edit(String, String, String),
    /// A file that the base has too.
    Given {
        given: String,
        text: String,
    },
    Write {
        write: String,
        text: String,
    },
    Delete {
        delete: String,
    },
    Move {
        r#move: String,
        to: String,
    },
    /// In every file.
    Replace {
        replace: String,
        with: String,
    },
}

pub(crate) struct Case {
    pub(crate) name: String,
    /// A finding's code, or its key under `runs`. `None` for a change that passes.
    pub(crate) code: Option<String>,
    pub(crate) base: Memory,
    pub(crate) head: Memory,
}

impl Group {
    fn filled(&self, text: &str) -> String {
        let before = self.frame.split("<>").next().and_then(|start| start.rsplit('\n').next()).unwrap_or_default();
        self.frame.replace("<>", &text.trim_end().replace('\n', &format!("\n{before}")))
    }

    fn case(&self, project: &Project, code: Option<&String>, name: &str, steps: &[Step]) -> Case {
        let mut base = Memory(project.files.iter().map(|(path, text)| (path.clone(), text.clone().into())).collect());
        let mut fills = Vec::new();
        for step in steps {
            match step {
                Step::Fill(text) => fills.push(self.filled(text)),
                Step::Given { given, text } => base = base.with(&[(given, text)]),
                _ => {}
            }
        }
        let empty = self.filled("");
        let mut head = base.with(&[(&self.file, fills.last().unwrap_or(&empty))]);
        let base = base.with(&[(&self.file, fills.first().unwrap_or(&empty))]);
        for step in steps {
            head = step.applied(&head).unwrap_or_else(|| panic!("a step of `{name}` does not apply"));
        }
        assert_ne!(base, head, "`{name}` changes nothing");
        Case { name: name.to_owned(), code: code.cloned(), base, head }
    }
}

impl Step {
    fn applied(&self, tree: &Memory) -> Option<Memory> {
        Some(match self {
            Self::Fill(_) | Self::Given { .. } => tree.clone(),
            Self::Edit(path, old, new) => {
                tree.with(&[(path, &tree.text(path).filter(|text| text.contains(old))?.replacen(old, new, 1))])
            }
            Self::Write { write, text } => tree.with(&[(write, text)]),
            Self::Delete { delete } => tree.read(delete).map(|_| tree.without(delete))?,
            Self::Move { r#move, to } => tree.without(r#move).with(&[(to, &tree.text(r#move)?)]),
            Self::Replace { replace, with } => {
                let replaced = |path: &str| Some((path.to_owned(), tree.text(path)?.replace(replace, with).into()));
                Memory(tree.paths().into_iter().map(replaced).collect::<Option<_>>()?)
            }
        })
    }
}

pub(crate) fn read(text: &str) -> Vec<Case> {
    let project: Project = toml::from_str(text).expect("the cases are well formed");
    let mut all = Vec::new();
    for group in &project.group {
        let rejects = group.rejects.iter().chain(&group.runs).map(|(code, cases)| (Some(code), cases));
        for (code, cases) in rejects.chain([(None, &group.passes)]) {
            all.extend(cases.iter().map(|(name, steps)| group.case(&project, code, name, steps)));
        }
    }
    all
}

pub(crate) fn judges_rightly(cases: &str, layer: fn(&Change) -> Vec<Finding>) {
    let cases = read(cases);
    assert!(cases.iter().any(|case| case.code.is_some()) && cases.iter().any(|case| case.code.is_none()));
    let wrong: Vec<String> = cases.iter().filter_map(|case| case.misjudged(layer)).collect();
    assert!(wrong.is_empty(), "{} of {} cases:\n{}", wrong.len(), cases.len(), wrong.join("\n"));
}

impl Case {
    /// What is wrong with a layer's verdict, if anything.
    fn misjudged(&self, layer: fn(&Change) -> Vec<Finding>) -> Option<String> {
        let mut issues = layer(&Change::between(&self.base, &self.head));
        issues.retain(|issue| issue.blocking);
        let right = self
            .code
            .as_ref()
            .map_or(issues.is_empty(), |code| issues.iter().any(|issue| issue.code.to_string() == *code));
        let found = issues.iter().take(2).map(|issue| {
            format!("\n    {} {:?}: {} {:?} -> {:?}", issue.code, issue.file, issue.message, issue.before, issue.after)
        });
        let wanted = self.code.as_deref().unwrap_or("a pass");
        (!right).then(|| format!("{}: wanted {wanted}{}", self.name, found.collect::<String>()))
    }
}
