//! A script that a CI service runs, and what stands between a change and its failure.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde_json::Value;

use crate::settings::formats::{members, plain};
use crate::settings::patterns::Pattern;

/// Conditions that hold for every pull request that is still green, as [`Condition::new`] spells them.
const ALWAYS: &str = "true always success succeeded succeededorfailed !cancelled notcanceled on_success merge_requests branches \
    github.event_name==pull_request github.event_name!=schedule github.event_name!=merge_group event:pull_request \
    $ci_pipeline_source==merge_request_event $ci_merge_request_iid $ci_merge_request_id $ci_commit_branch";

#[derive(Clone, Default)]
pub(super) struct Script {
    pub(super) file: String,
    /// The name of its job, where that is known.
    pub(super) job: String,
    /// Shell commands, or `uses ACTION`.
    pub(super) text: String,
    /// The options of `set` with which the shell starts.
    pub(super) shell: &'static str,
    pub(super) folder: String,
    /// Variables, as `NAME=value`.
    pub(super) env: Vec<String>,
    /// The setting by which its failure fails nothing, or by which it is not run.
    pub(super) waived: Option<String>,
    pub(super) conditions: Vec<Condition>,
    /// With none, every change starts it.
    pub(super) triggers: Option<Rc<[Trigger]>>,
}

impl Script {
    /// Adds a condition for each side of `&&`.
    pub(super) fn only_if(&mut self, condition: &str) {
        let is_grouped = condition.replace("()", "").contains('(') && condition.contains("||");
        let parts: Vec<&str> = if is_grouped { vec![condition] } else { condition.split("&&").collect() };
        self.conditions.extend(parts.into_iter().filter_map(|part| Condition::new(part.split("||"))));
    }

    pub(super) fn set(&mut self, variables: &Value) {
        self.env.extend(members(variables).map(|(name, value)| format!("{name}={}", plain(value))));
    }

    /// The widest reach with which a change to this file starts it.
    pub(super) fn reach(&self, file: Option<&str>) -> Reach {
        let Some(triggers) = &self.triggers else { return Reach::Changes };
        let started = triggers.iter().filter(|trigger| file.is_none_or(|file| trigger.takes(file)));
        started.map(|trigger| trigger.reach).max().unwrap_or(Reach::ByHand)
    }
}

/// Alternatives, of which one has to hold.
#[derive(Clone)]
pub(super) struct Condition {
    pub(super) written: String,
    alternatives: BTreeSet<String>,
}

impl Condition {
    /// `None` if it always holds.
    pub(super) fn new(alternatives: impl IntoIterator<Item = impl AsRef<str>>) -> Option<Self> {
        let bare = |text: &str| text.replace("${{", "").replace("}}", "").trim().to_owned();
        let written: Vec<String> = alternatives.into_iter().map(|text| bare(text.as_ref())).collect();
        let gist = |text: &String| {
            let is_kept = |letter: &char| !letter.is_whitespace() && !"'\"(){}[]".contains(*letter);
            text.to_lowercase().chars().filter(is_kept).collect::<String>()
        };
        let alternatives: BTreeSet<String> = written.iter().map(gist).collect();
        let holds = ALWAYS.split_whitespace().any(|always| alternatives.contains(always));
        (!holds).then(|| Self { written: written.join(" || "), alternatives })
    }

    pub(super) fn follows_from(&self, other: &Self) -> bool {
        other.alternatives.is_subset(&self.alternatives)
    }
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
