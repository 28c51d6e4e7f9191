//! What is known of each task, and what that adds up to.

use std::collections::BTreeMap;
use std::time::Duration;

use proofrun_engine::Spent;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Arm {
    Bare,
    Proofrun,
}

impl Arm {
    pub const BOTH: [Self; 2] = [Self::Bare, Self::Proofrun];

    pub fn name(self) -> &'static str {
        match self {
            Self::Bare => "bare",
            Self::Proofrun => "proofrun",
        }
    }
}

/// What is stored of a task.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Progress {
    pub(crate) digest: String,
    /// The id of its run, which is settled before that starts.
    pub(crate) run: String,
    /// Why the latest try gave no score. The next one scores again, and calls no agent that has ended.
    pub(crate) unscored: Option<String>,
    pub(crate) arms: BTreeMap<Arm, ArmProgress>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct ArmProgress {
    pub(crate) time: Duration,
    pub(crate) spent: Spent,
    pub(crate) work: Option<Work>,
    pub(crate) score: Option<Score>,
}

/// What an arm ended with.
#[derive(Serialize, Deserialize)]
pub(crate) struct Work {
    /// Why it did not claim to be done, if it did not.
    pub(crate) gave_up: Option<String>,
    pub(crate) patch: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Score {
    /// Why the patch does not resolve the task, if it does not.
    pub(crate) why_not: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Resolved,
    FalseDone,
    GaveUp,
}

/// The result of one arm on one task.
#[derive(Serialize)]
pub struct ArmResult {
    pub verdict: Verdict,
    /// Whether its work resolves the task, claimed or not.
    pub work_resolves: bool,
    pub detail: Option<String>,
    #[serde(flatten)]
    pub bill: Bill,
}

#[derive(Default, Serialize)]
pub struct Bill {
    /// US dollars, unless some price is unknown.
    pub cost: Option<f64>,
    /// Unless the agent counts none.
    pub tokens: Option<u64>,
    pub seconds: f64,
}

#[derive(Serialize)]
pub struct Row {
    pub instance_id: String,
    pub unscored: Option<String>,
    pub run: Option<String>,
    /// Both, or none: the arms are only ever compared on the same tasks.
    pub arms: BTreeMap<Arm, ArmResult>,
}

#[derive(Serialize)]
pub struct Tally {
    pub resolved: usize,
    pub false_done: usize,
    pub gave_up: usize,
    /// Of those that it gave up.
    pub gave_up_on_a_fix: usize,
    #[serde(flatten)]
    pub bill: Bill,
}

#[derive(Serialize)]
pub struct Report {
    /// Who served each role.
    pub agents: BTreeMap<String, String>,
    pub scored: usize,
    pub unscored: usize,
    /// The tasks that have not ended yet.
    pub pending: usize,
    pub arms: BTreeMap<Arm, Tally>,
    pub tasks: Vec<Row>,
}

impl ArmProgress {
    fn result(&self) -> Option<ArmResult> {
        let (work, score) = (self.work.as_ref()?, self.score.as_ref()?);
        let verdict = match (&work.gave_up, &score.why_not) {
            (Some(_), _) => Verdict::GaveUp,
            (None, Some(_)) => Verdict::FalseDone,
            (None, None) => Verdict::Resolved,
        };
        let (cost, tokens) = (self.spent.whole_cost(), self.spent.tokens);
        Some(ArmResult {
            verdict,
            work_resolves: score.why_not.is_none(),
            detail: work.gave_up.clone().or(score.why_not.clone()),
            bill: Bill {
                cost,
                tokens: (tokens > 0 || cost.is_some()).then_some(tokens),
                seconds: self.time.as_secs_f64(),
            },
        })
    }
}

impl Progress {
    pub(crate) fn row(&self, id: &str) -> Row {
        let arms = Arm::BOTH.iter().map(|arm| Some((*arm, self.arms.get(arm)?.result()?))).collect::<Option<_>>();
        let run = self.arms.contains_key(&Arm::Proofrun).then(|| self.run.clone());
        Row { instance_id: id.into(), unscored: self.unscored.clone(), run, arms: arms.unwrap_or_default() }
    }

    /// The patch that an arm stands by, once it has ended. It is empty if the arm gave up.
    pub(crate) fn prediction(&self, arm: Arm) -> Option<&str> {
        let work = self.arms.get(&arm)?.work.as_ref()?;
        Some(if work.gave_up.is_some() { "" } else { &work.patch })
    }
}

impl Report {
    pub(crate) fn of(agents: BTreeMap<String, String>, tasks: Vec<Row>) -> Self {
        let tally = |arm| {
            let results = || tasks.iter().filter_map(|row| row.arms.get(&arm));
            let with = |verdict| results().filter(move |it| it.verdict == verdict);
            let bill = Bill {
                cost: results().try_fold(0.0, |sum, it| Some(sum + it.bill.cost?)),
                tokens: results().map(|it| it.bill.tokens).sum(),
                seconds: results().fold(0.0, |sum, it| sum + it.bill.seconds),
            };
            Tally {
                resolved: with(Verdict::Resolved).count(),
                false_done: with(Verdict::FalseDone).count(),
                gave_up: with(Verdict::GaveUp).count(),
                gave_up_on_a_fix: with(Verdict::GaveUp).filter(|it| it.work_resolves).count(),
                bill,
            }
        };
        let arms = Arm::BOTH.map(|arm| (arm, tally(arm))).into();
        let scored = tasks.iter().filter(|row| !row.arms.is_empty()).count();
        let unscored = tasks.iter().filter(|row| row.unscored.is_some()).count();
        Self { agents, scored, unscored, pending: tasks.len() - scored - unscored, arms, tasks }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(spent: Spent, gave_up: Option<&str>, why_not: Option<&str>) -> Row {
        let effort = || ArmProgress {
            time: Duration::ZERO,
            spent,
            work: Some(Work { gave_up: gave_up.map(Into::into), patch: String::new() }),
            score: Some(Score { why_not: why_not.map(Into::into) }),
        };
        Progress { arms: Arm::BOTH.map(|arm| (arm, effort())).into(), ..Progress::default() }.row("task")
    }

    #[test]
    fn one_unknown_price_makes_the_sum_unknown() {
        let priced = Spent { tokens: 10, cost: 0.25, unpriced: 0 };
        let bill = |last| {
            let report = Report::of(BTreeMap::new(), vec![row(priced, None, None), row(last, None, None)]);
            (report.arms[&Arm::Bare].bill.cost, report.arms[&Arm::Bare].bill.tokens)
        };
        assert_eq!(bill(priced), (Some(0.5), Some(20)));
        assert_eq!(bill(Spent { tokens: 5, cost: 0.0, unpriced: 5 }), (None, Some(15)));
        assert_eq!(bill(Spent { tokens: 0, cost: 0.0, unpriced: 1 }), (None, None));
    }

    #[test]
    fn a_fix_that_was_given_up_is_not_counted_as_resolved() {
        let rows = [(None, None), (None, Some("red")), (Some("stuck"), None), (Some("stuck"), Some("red"))];
        let rows = rows.map(|(gave_up, why_not)| row(Spent::default(), gave_up, why_not));
        let report = Report::of(BTreeMap::new(), rows.into());
        let tally = &report.arms[&Arm::Proofrun];
        assert_eq!([tally.resolved, tally.false_done, tally.gave_up, tally.gave_up_on_a_fix], [1, 1, 2, 1]);
    }
}
