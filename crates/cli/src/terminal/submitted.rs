//! Where a submitted run stands, worded for a person.

use proofrun_engine::{Reason, Spent};
use proofrun_fleet::{Outcome, Report};

use super::display::{local_time, quoted, spending};
use super::inert;

pub(crate) fn standing(run: &Report) -> String {
    let step = run.step.as_ref().filter(|_| run.outcome == Outcome::Running);
    run.reason.as_ref().or(step).map_or(run.outcome.to_string(), |more| format!("{}: {more}", run.outcome))
}

/// The text is already inert.
pub(crate) fn closing(run: &Report) -> String {
    let spent = Spent { tokens: run.tokens, cost: run.cost.unwrap_or_default(), unpriced: run.cost.is_none().into() };
    let facts = [
        ("run", Some(run.id.clone())),
        ("branch", run.branch.clone()),
        ("pull request", run.pull_request.clone()),
        ("receipt", run.receipt.as_ref().map(|path| path.display().to_string())),
        ("limit resets", run.resets_at.map(local_time)),
        ("worker", run.worker.clone()),
        ("spent", (run.tokens > 0).then(|| spending(&spent))),
        ("next", next_command(run)),
    ];
    let facts = facts.into_iter().filter_map(|(name, value)| Some(format!("  {name:12}  {}", value?)));
    let lines = [format!("{} ({})", run.title, standing(run))].into_iter().chain(run.detail.clone()).chain(facts);
    inert(&lines.collect::<Vec<_>>().join("\n"))
}

fn next_command(run: &Report) -> Option<String> {
    let fixed_outside = [Reason::AuthFailed, Reason::ProvisionFailed, Reason::PublishRefused, Reason::AwaitingApproval];
    let flags = match run.outcome {
        Outcome::Delivered => {
            let branch = quoted(&format!("origin/{}", run.branch.as_ref()?));
            return Some(format!("git fetch origin && proofrun verify --rev {branch}"));
        }
        Outcome::Stopped if !run.stored => return Some("submit the ticket again".into()),
        _ if fixed_outside.iter().any(|reason| run.is_for(*reason)) => "",
        Outcome::Stopped if run.reason.as_deref() == Some(Report::ERROR) => "",
        Outcome::Stopped if run.is_for(Reason::BaselineUnusable) => " --accept-baseline",
        Outcome::Stopped if run.is_for(Reason::CostExhausted) => " --grant-tokens 1000000 --grant-cost 5",
        Outcome::Stopped => " --grant 1 --note '…'",
        _ => return None,
    };
    Some(format!("proofrun resume {} --temporal ADDRESS{flags}", run.id))
}
