//! Where a command is started, and what stands between a change and its failure.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::patterns::Pattern;

/// Conditions that hold for every pull request that is still green, as [`gist`] spells them.
const ALWAYS: &str = "true always success succeeded succeededorfailed !cancelled notcanceled on_success merge_requests branches \
    github.event_name==pull_request github.event_name!=schedule github.event_name!=merge_group event:pull_request \
    $ci_pipeline_source==merge_request_event $ci_merge_request_iid $ci_merge_request_id $ci_commit_branch";

/// Text for a shell.
pub(super) struct Script {
    pub(super) text: String,
    pub(super) context: Context,
}

#[derive(Clone, Default)]
pub(super) struct Context {
    /// The file of the CI step or task, and then those of the tasks and scripts that were called on the way.
    pub(super) files: Vec<String>,
    /// The name of the job or task, where that is known.
    pub(super) job: String,
    pub(super) folder: String,
    /// Variables, as `NAME=value`.
    pub(super) env: Vec<String>,
    /// The options of `set` with which CI starts a shell.
    pub(super) shell: &'static str,
    /// Why a failure fails nothing.
    pub(super) waived: Option<String>,
    pub(super) conditions: Vec<Condition>,
    /// With none, every change starts it.
    pub(super) triggers: Option<Rc<[Trigger]>>,
}

impl Context {
    pub(super) fn calling(&self, file: &str) -> Self {
        Self { files: [&self.files[..], &[file.into()]].concat(), ..self.clone() }
    }

    pub(super) fn waive(&mut self, why: String) {
        self.waived.get_or_insert(why);
    }

    /// Adds a condition for each side of `&&`.
    pub(super) fn only_if(&mut self, expression: &str) {
        let is_grouped = expression.replace("()", "").contains('(') && expression.contains("||");
        let parts: Vec<&str> = if is_grouped { vec![expression] } else { expression.split("&&").collect() };
        parts.into_iter().for_each(|part| self.only_if_any(part.split("||")));
    }

    /// Adds the condition that one of these holds.
    pub(super) fn only_if_any(&mut self, alternatives: impl IntoIterator<Item = impl AsRef<str>>) {
        let bare = |text: &str| text.replace("${{", "").replace("}}", "").trim().to_owned();
        let written: Vec<String> = alternatives.into_iter().map(|text| bare(text.as_ref())).collect();
        if !written.iter().any(|text| always_holds(text)) {
            let alternatives = written.iter().map(|text| gist(text)).collect();
            self.conditions.push(Condition { written: written.join(" || "), alternatives });
        }
    }

    /// The widest reach with which a change to this file, or to any, starts it.
    pub(super) fn reach(&self, file: Option<&str>) -> Reach {
        let Some(triggers) = &self.triggers else { return Reach::Changes };
        let started = triggers.iter().filter(|trigger| file.is_none_or(|file| trigger.takes(file)));
        started.map(|trigger| trigger.reach).max().unwrap_or(Reach::ByHand)
    }
}

#[derive(Clone)]
pub(super) struct Condition {
    pub(super) written: String,
    alternatives: BTreeSet<String>,
}

impl Condition {
    /// As `a || b` follows from `a`.
    pub(super) fn follows_from(&self, others: &[Self]) -> bool {
        others.iter().any(|other| other.alternatives.is_subset(&self.alternatives))
    }
}

pub(super) fn always_holds(condition: &str) -> bool {
    ALWAYS.split_whitespace().any(|always| always == gist(condition))
}

/// In lower case, and without spaces, quotes or brackets.
fn gist(condition: &str) -> String {
    condition.to_lowercase().replace(|c: char| c.is_whitespace() || "'\"(){}[]".contains(c), "")
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    ByHand,
    /// After a change is merged, or on a schedule.
    Later,
    /// Before it is merged.
    Changes,
}

pub(super) struct Trigger {
    pub(super) reach: Reach,
    /// Whether a file that no pattern fits starts it.
    pub(super) otherwise: bool,
    /// Each with whether a file that it fits starts it. The last that fits decides.
    pub(super) paths: Vec<(Pattern, bool)>,
}

impl Trigger {
    fn takes(&self, file: &str) -> bool {
        self.paths.iter().rfind(|(pattern, _)| pattern.takes(file)).map_or(self.otherwise, |(_, starts)| *starts)
    }
}
