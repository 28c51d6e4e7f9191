//! Collects what stands in a pull request's way, and what its last receipt says of the work so far.

use std::collections::BTreeSet;

use proofrun_engine::{
    Claim, Earlier, FollowUp, Objection, Plan, Proof, ProofKind, State, Suite, Ticket, Unit, UnitKind, Who, is_declared,
};
use proofrun_forge::{
    CheckState, Forge, PullRequest, PullState, Secrets, Services, Thread, check_replying, failure_text, feedback,
};
use proofrun_gate::Finding;
use proofrun_git::{Checkout, Repo, find_declarations};
use proofrun_model::{Code, Declaration, TestId};
use proofrun_receipt::Receipt;
use serde::Deserialize;

use super::forks::destination;
use super::history::{last_receipt, receipt_of};
use super::links::{Following, Links, REMOTE, Target, connect, home, unusable};
use super::preflight::{Preflight, tip_of};
use crate::overlay::to_freeze;
use crate::run::Run;
use crate::{DriveError, Result, Session};

/// The most conversations, and the most failed checks, that one follow-up takes.
const MOST_THREADS: usize = 50;
const MOST_CHECKS: usize = 10;
const REMARK_BYTES: usize = 8 << 10;

/// A follow-up, before the run has a repository of its own to hold its trees.
pub(super) struct Pending {
    pub(super) head: String,
    signed: bool,
    /// The base's tip, if it conflicts.
    merging: Option<String>,
    pub(super) subject: String,
    pub(super) requests: Vec<Objection>,
    pub(super) judge_only: bool,
    earlier: Earlier,
    /// The tree of the last receipt, if this clone has it.
    signed_tree: Option<String>,
    ticket: Option<Ticket>,
    claims: Claims,
    test_changes: Vec<Declaration>,
}

/// What a run has its receipt say.
#[derive(Deserialize)]
struct Claims {
    run: String,
    title: String,
    criteria: Vec<Claimed>,
    #[serde(default)]
    test_files: Vec<String>,
    unplanned_files: Vec<Declaration>,
    written_by: BTreeSet<Who>,
}

#[derive(Deserialize)]
struct Claimed {
    criterion: u32,
    text: String,
    proof: serde_json::Value,
    #[serde(default)]
    why: String,
    #[serde(default)]
    tests: Vec<ClaimedTest>,
}

#[derive(Deserialize)]
struct ClaimedTest {
    #[serde(flatten)]
    id: TestId<String>,
    #[serde(default)]
    guard: bool,
}

impl Preflight {
    pub(super) fn of_pull_request(
        session: &Session,
        services: &Services,
        checkout: &Checkout,
        name: &str,
    ) -> Result<Self> {
        let named = home(services, checkout)?.and_then(|(origin, _)| origin.pull_on_site(name));
        let project = destination(services, checkout, named.map(|(project, _)| project))?.ok_or_else(|| {
            unusable(format!("this repository has no remote {REMOTE} on a known forge; describe yours under [forge] in your config.toml"))
        })?;
        let number = project
            .pull_number(name)
            .ok_or_else(|| unusable(format!("give the number or URL of a pull request of {project}")))?;
        let (forge, remote) = connect(services, checkout, &project)?;
        let pull = forge.pull(number)?;
        if pull.state != PullState::Open || pull.foreign {
            return Err(unusable(format!(
                "{} is closed, merged or from another repository than {REMOTE}; name an open one that proofrun made",
                pull.url
            )));
        }
        forge.check_access()?;
        check_replying(&*forge, &pull)?;
        let (trunk, head) = (tip_of(remote.base(), &pull.base)?, tip_of(&remote, &pull.branch)?);
        remote.check_access(&head, &pull.branch)?;
        let fork = checkout.merge_base(&head, &trunk)?.ok_or_else(|| {
            unusable(format!(
                "this clone lacks the history that {} shares with {}; run `git fetch --unshallow`",
                pull.branch, pull.base
            ))
        })?;
        [&fork, &head, &trunk].into_iter().try_for_each(|commit| checkout.fetch_missing_files(commit))?;

        let as_it_stands =
            Pending::of_branch(session, checkout, &pull.branch, &trunk, &head, None)?.ok_or_else(|| {
                unusable(format!(
                    "no commit of {} carries the receipt of a run; use `proofrun check` on other people's changes",
                    pull.url
                ))
            })?;

        let threads = threads(session, &*forge, &pull)?;
        let failures = failed_checks(&*forge, &pull, &head, &services.secrets())?;
        let scratch = tempfile::tempdir().map_err(DriveError::at("TMPDIR".as_ref()))?;
        let conflicts = Repo::create(scratch.path(), checkout)?.merge(&head, &trunk)?.conflicts;
        let text =
            format!("This file conflicts with {}, which has been merged in. Keep what both sides meant.", pull.base);
        let conflict = |file: &String| request(text.clone(), Some(file.clone()), None);
        let pending = Pending {
            merging: conflicts.as_ref().map(|_| trunk.clone()),
            subject: subject(!threads.is_empty(), !failures.is_empty(), conflicts.as_ref().map(|_| pull.base.as_str())),
            requests: threads
                .iter()
                .map(comments)
                .chain(failures)
                .chain(conflicts.iter().flatten().map(conflict))
                .collect(),
            ..as_it_stands
        };
        let target = Target { project, base: pull.base };
        Ok(Self {
            is_overtaken: false,
            secrets: services.secrets(),
            base: pending.merging.clone().unwrap_or(fork),
            links: Links { target: Some(target), following: Some(Following { number, threads }), ..Links::default() },
            branch: Some(pull.branch),
            is_named_for_title: false,
            pending: Some(pending),
        })
    }
}

fn threads(session: &Session, forge: &dyn Forge, pull: &PullRequest) -> Result<Vec<Thread>> {
    let mut found = feedback(forge, pull)?;
    if !found.ignored.is_empty() {
        let names = Vec::from_iter(found.ignored).join(", ");
        session.observer.warn(&format!("comments by {names} are left out, for lack of write access"));
    }
    if found.threads.len() > MOST_THREADS {
        session
            .observer
            .warn(&format!("only the first {MOST_THREADS} conversations are taken; follow up again for the rest"));
        found.threads.truncate(MOST_THREADS);
    }
    Ok(found.threads)
}

fn comments(thread: &Thread) -> Objection {
    let said = thread.remarks.iter().map(|remark| {
        format!("{} wrote: {}", remark.author, remark.body[..remark.body.floor_char_boundary(REMARK_BYTES)].trim())
    });
    let first = thread.remarks.first();
    let line = first.and_then(|remark| remark.line?.try_into().ok());
    request(said.collect::<Vec<_>>().join("\n\n"), first.and_then(|remark| remark.file.clone()), line)
}

fn failed_checks(forge: &dyn Forge, pull: &PullRequest, head: &str, secrets: &Secrets) -> Result<Vec<Objection>> {
    let failed = forge.checks(pull, head)?.into_iter().filter(|check| check.state == CheckState::Failed);
    failed.take(MOST_CHECKS).map(|check| Ok(request(failure_text(forge, &check, secrets)?, None, None))).collect()
}

pub(super) fn request(text: String, file: Option<String>, line: Option<u32>) -> Objection {
    Objection { blocking: true, text, file, line }
}

fn subject(comments: bool, failures: bool, merged: Option<&str>) -> String {
    let causes = [(comments, "review comments"), (failures, "failed CI")];
    let causes: Vec<_> = causes.into_iter().filter_map(|(holds, cause)| holds.then_some(cause)).collect();
    match (merged, causes.join(" and ")) {
        (None, causes) if causes.is_empty() => "Sign the branch as it stands".into(),
        (None, causes) => format!("Address {causes}"),
        (Some(base), causes) if causes.is_empty() => format!("Merge {base} and resolve the conflicts"),
        (Some(base), causes) => format!("Merge {base} and address {causes}"),
    }
}

/// The ticket as the earlier run read it: from its journal if that is here, and else what its receipt kept.
///
/// It is not fetched again, since whoever filed it could have rewritten it after the work was approved.
fn ticket(claims: &Claims, journaled: Option<State>) -> Option<Ticket> {
    if let Some(state) = journaled {
        let criteria = state.criteria().to_vec();
        return state.spec.ticket.map(|ticket| Ticket { criteria, ..ticket });
    }
    let criteria: Vec<_> = claims.criteria.iter().map(|claimed| claimed.text.clone()).collect();
    (!criteria.is_empty()).then(|| Ticket {
        title: claims.title.clone(),
        text: format!("# {}", claims.title),
        criteria,
    })
}

impl Pending {
    /// The branch with no request yet. `None` if none of its commits since `trunk` has a run's receipt, nor is `kept` one.
    pub(super) fn of_branch(
        session: &Session,
        checkout: &Checkout,
        branch: &str,
        trunk: &str,
        head: &str,
        kept: Option<Receipt>,
    ) -> Result<Option<Self>> {
        let range = format!("{trunk}..{head}");
        let Some(receipt) = last_receipt(checkout, &range)?.or(kept) else { return Ok(None) };
        let Ok(claims) = Claims::deserialize(&receipt.predicate.claims) else { return Ok(None) };
        let journaled = session.host.named(&claims.run).and_then(|run| session.host.state(&run)).ok();
        let journaled =
            journaled.filter(|state| state.spec.branch == branch || state.delivery.branch.as_deref() == Some(branch));
        let messages = checkout.messages(&range)?;
        let declared: BTreeSet<_> = messages.iter().flat_map(|message| find_declarations(message)).collect();
        Ok(Some(Self {
            head: head.into(),
            signed: receipt_of(checkout, head)?.is_some(),
            merging: None,
            subject: subject(false, false, None),
            requests: Vec::new(),
            judge_only: false,
            earlier: journaled.as_ref().map(State::as_earlier).unwrap_or_default(),
            signed_tree: Some(receipt.tree).filter(|tree| checkout.has_object(tree)),
            ticket: ticket(&claims, journaled),
            test_changes: declared.into_iter().collect(),
            claims,
        }))
    }

    pub(super) fn lay_out(self, repo: &Repo, base_tree: &str) -> Result<(Option<Ticket>, FollowUp)> {
        let Self { head, merging, requests, mut earlier, claims, .. } = self;
        let tree = match &merging {
            Some(trunk) => repo.merge(&head, trunk)?.tree,
            None => repo.tree_of(&head)?,
        };
        let changes = repo.changes(base_tree, &tree)?;
        if let Some(signed_tree) = self.signed_tree {
            let since = repo.changes(&signed_tree, &head)?.into_iter().map(|change| change.path);
            earlier.hand_edited.extend(since.filter(|path| changes.iter().any(|change| change.path == *path)));
        }
        let tests = claims.criteria.iter().flat_map(|claimed| {
            let claim = |test: &ClaimedTest| Claim {
                criterion: claimed.criterion,
                id: test.id.clone(),
                held_out: false,
                guard: test.guard,
            };
            claimed.tests.iter().map(claim)
        });
        let written: Vec<_> =
            changes.iter().filter(|change| claims.test_files.contains(&change.path)).cloned().collect();
        let (of_suite, test_changes) = self
            .test_changes
            .into_iter()
            .partition(|excuse: &Declaration| written.iter().any(|change| is_declared(excuse, &change.path)));
        let tests: Vec<_> = tests.collect();
        let suite = Suite {
            tree: repo.edit(base_tree, written.iter().map(|change| (&change.path, change.new.clone())))?,
            frozen: to_freeze(&tests, written),
            claims: tests,
            test_changes: of_suite,
        };
        let proofs = claims.criteria.iter().filter_map(|claimed| {
            let proof = ProofKind::deserialize(&claimed.proof).ok()?;
            Some(Proof { criterion: claimed.criterion, proof, why: claimed.why.clone() })
        });
        // What was outside the first plan stays outside this one, so that the description goes on listing it.
        let touched =
            changes.iter().map(|change| &change.path).chain(requests.iter().flat_map(|request| &request.file));
        let planned = touched.filter(|path| !claims.unplanned_files.iter().any(|excuse| is_declared(excuse, path)));
        let files = Vec::from_iter(planned.cloned().collect::<BTreeSet<_>>());
        let criteria = claims.criteria.iter().map(|claimed| claimed.criterion).collect();
        let unit = Unit { title: self.subject, kind: UnitKind::Code, files, criteria };
        let follow_up = FollowUp {
            plan: Plan { summary: String::new(), criteria: Vec::new(), units: vec![unit], proofs: proofs.collect() },
            suite: (!suite.claims.is_empty()).then_some(suite),
            merging: merging.is_some(),
            extra_files: claims.unplanned_files,
            authors: claims.written_by,
            head,
            signed: self.signed,
            tree,
            requests,
            test_changes,
            judge_only: self.judge_only,
            earlier,
        };
        Ok((self.ticket, follow_up))
    }
}

impl Run<'_> {
    /// The test author's files, which a receipt lists so that a follow-up on any machine can freeze them again.
    pub(crate) fn test_files(&self) -> Result<Vec<String>> {
        let Some(suite) = &self.state().testing.suite else { return Ok(Vec::new()) };
        let changes = self.repo.changes(&self.state().spec.base_tree, &suite.tree)?;
        Ok(changes.into_iter().map(|change| change.path).collect())
    }

    /// A marker of this follow-up's merge that `patch` still adds. No test would notice one in prose or in data.
    pub(crate) fn unresolved_conflict(&self, patch: &str) -> Option<Finding> {
        let spec = &self.state().spec;
        let head = &spec.follow_up.as_ref().filter(|follow_up| follow_up.merging)?.head;
        let markers = [format!("+<<<<<<< {head}"), format!("+>>>>>>> {}", spec.base)];
        let mut file = None;
        patch.lines().find(|line| {
            file = line.strip_prefix("+++ b/").map(str::trim_end).or(file);
            markers.iter().any(|marker| line.starts_with(marker))
        })?;
        let finding = Finding::new(Code::UnresolvedConflict, "a conflict marker is left").file(file);
        Some(finding.help("keep what both sides meant, and remove the markers"))
    }
}
