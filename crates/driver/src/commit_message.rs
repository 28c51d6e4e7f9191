//! The subject and body of a delivery's last commit.

use proofrun_engine::{Route, State};
use proofrun_model::some_of;

use crate::Result;
use crate::run::Run;

const WIDTH: usize = 72;

impl Run<'_> {
    /// The subject of a `fix` or a follow-up, which have no planner to give one.
    pub(crate) fn unplanned_subject(&self) -> Result<Option<String>> {
        let (state, spec) = (self.state(), &self.state().spec);
        if spec.route == Route::Run || spec.follow_up.as_ref().is_some_and(|follow_up| follow_up.merging) {
            return Ok(None);
        }
        if state.building.title.is_some() || spec.route == Route::FollowUp || spec.ticket.is_some() {
            return Ok(state.building.title.clone());
        }
        if let Some(line) = summary(state).lines().next().filter(|line| line.chars().count() <= WIDTH) {
            return Ok(Some(line.trim_end_matches('.').into()));
        }
        let changes = self.repo.changes(&spec.base_tree, &self.pass().tree)?;
        let names: Vec<_> = changes.iter().filter_map(|change| change.path.rsplit('/').next()).collect();
        Ok(Some(format!("Fix the failing checks in {}", some_of(&names))))
    }
}

fn summary(state: &State) -> &str {
    let planned = state.planning.plan.as_ref().map(|plan| plan.summary.trim()).filter(|summary| !summary.is_empty());
    planned.or(state.building.summary.as_deref()).unwrap_or_default().trim()
}

/// The summary, wrapped, and less a first line that only repeats the title.
pub(crate) fn body(state: &State, title: &str) -> String {
    let mut lines = summary(state).lines().peekable();
    lines.next_if(|line| line.trim_end_matches('.') == title);
    lines.map(wrap).collect::<Vec<_>>().join("\n").trim().into()
}

/// An indented line is code or output, and stays whole. A list item's later lines hang under its text.
fn wrap(line: &str) -> String {
    if line.starts_with("    ") || line.starts_with('\t') || line.chars().count() <= WIDTH {
        return line.into();
    }
    let hang = if line.starts_with("- ") || line.starts_with("* ") { "  " } else { "" };
    let mut lines: Vec<String> = Vec::new();
    for word in line.split_whitespace() {
        match lines.last_mut() {
            Some(last) if last.chars().count() + 1 + word.chars().count() <= WIDTH => last.extend([" ", word]),
            Some(_) => lines.push(format!("{hang}{word}")),
            None => lines.push(word.into()),
        }
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::wrap;

    #[test]
    fn prose_is_wrapped_and_code_and_long_words_stay_whole() {
        let ten = ["naïve!"; 10].join(" ");
        assert_eq!(wrap(&format!("{ten} {ten}")), format!("{ten}\n{ten}"));
        assert_eq!(wrap(&format!("- {ten} more")), format!("- {ten}\n  more"));
        for whole in [format!("    {ten} {ten}"), "x".repeat(99)] {
            assert_eq!(wrap(&whole), whole);
        }
    }
}
