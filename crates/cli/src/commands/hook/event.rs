//! Answers an agent's hook call.
//!
//! The exit status is always 0. To an agent 2 means "go on working", which no budget would bound, and any other
//! failure is all but silent.

use std::env;
use std::io::{self, Read};
use std::path::PathBuf;

use proofrun_gate::Verdict;
use proofrun_git::{Checkout, GitError};
use serde::Deserialize;
use serde_json::{Value, json};

use super::agent::Agent;
use super::session::{Rejected, Session};
use crate::commands::check::{GateOptions, Inspection, Subject, judge, summary};
use crate::exit::Failure;
use crate::interrupt;
use crate::target::{Target, short};
use crate::terminal::{finding, inert, proof, show_json};

pub(super) const START_EVENT: &str = "SessionStart";

/// Claude Code overrides the ninth block in a row, and says nothing.
const MOST_ATTEMPTS: u32 = 8;

const MAX_EVENT_BYTES: u64 = 64 << 20;

/// Agents cut a hook's text at about 10,000 characters.
const MAX_FEEDBACK_CHARS: usize = 8000;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How often a rejected agent is sent back to work before it may stop [default: `limits.attempts`, or 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(0..=i64::from(MOST_ATTEMPTS)))]
    attempts: Option<u32>,
    #[command(flatten)]
    gate: GateOptions,
}

impl Options {
    /// The arguments that parse as these options.
    pub(super) fn flags(&self) -> Vec<String> {
        let GateOptions { base, allow_test_change, test, accept_baseline, require_proof, no_proof, no_sandbox } =
            &self.gate;
        let mut flags: Vec<_> = self.attempts.iter().map(|attempts| format!("--attempts={attempts}")).collect();
        flags.extend(base.iter().map(|base| format!("--base={base}")));
        flags
            .extend(allow_test_change.iter().map(|it| format!("--allow-test-change={}:{}", json!(it.path), it.reason)));
        flags.extend(test.iter().map(|test| format!("--test={test}")));
        flags.extend(accept_baseline.then(|| "--accept-baseline".to_owned()));
        flags.extend(require_proof.then(|| "--require-proof".to_owned()));
        flags.extend(no_proof.then(|| "--no-proof".to_owned()));
        flags.extend(no_sandbox.then(|| "--no-sandbox".to_owned()));
        flags
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    session_id: String,
    cwd: Option<PathBuf>,
    hook_event_name: String,
    /// Why a session announces itself.
    source: Option<String>,
}

pub(super) fn answer(options: &Options) {
    let event = serde_json::from_reader(io::stdin().lock().take(MAX_EVENT_BYTES));
    let event = event.map_err(|error| Failure::bad_input(format!("the agent's event cannot be read: {error}")));
    show_json(&event.and_then(|event| respond(&event, options)).unwrap_or_else(|failure| {
        let lines: Vec<_> = [failure.cause].into_iter().chain(failure.hints).collect();
        not_verified(&format!("It could not be checked: {}", lines.join("\n")))
    }));
}

fn respond(event: &Event, options: &Options) -> Result<Value, Failure> {
    let Some(checkout) = checkout_of(event)? else { return Ok(json!({})) };
    let mut session = Session::load(&event.session_id, &checkout.root)?;
    if event.hook_event_name == START_EVENT {
        // Compaction comes in the middle of the work, maybe in a worktree that the session did not begin in.
        if event.source.as_deref() != Some("compact") {
            // There is no work yet to call unverified. What went wrong here is told at the first stop.
            let _ = begin(&checkout, &mut session, options);
        }
        return Ok(json!({}));
    }

    let base = base(&checkout, &session, options)?;
    let inspection = Inspection::new(&checkout, base, Subject::WorkingTree(Vec::new()), &options.gate)?;
    let tree = &inspection.tree;
    if [&session.start_tree, &session.passed_tree].into_iter().flatten().any(|known| known == tree)
        || inspection.is_empty()?
    {
        return Ok(json!({}));
    }
    let budget = options.attempts.unwrap_or(inspection.limits().attempts).min(MOST_ATTEMPTS);
    let may_send_back = session.sent_back < budget;
    let flags = options.flags();
    if let Some(last) =
        session.rejected.as_ref().filter(|last| !may_send_back && last.tree == *tree && last.flags == flags)
    {
        return Ok(not_verified(&last.summary));
    }

    let gate = inspection.gate(false)?.with_cancel(&interrupt::cancel_on_signal()?);
    let verdict = judge(&gate, inspection.question(None))?;
    let against = short(&inspection.base);
    let reply = if verdict.passed() {
        (session.passed_tree, session.rejected, session.sent_back) = (Some(tree.clone()), None, 0);
        let passed = format!("proofrun: the work passed against {against}: {}", summary(&verdict));
        let message = [passed].into_iter().chain(proof::render(&verdict, false)).collect::<Vec<_>>().join("\n");
        json!({"systemMessage": console::truncate_str(&message, MAX_FEEDBACK_CHARS, "\n[cut short]")})
    } else {
        let summary = rejection(&verdict, against);
        let reply = if may_send_back {
            session.sent_back += 1;
            let decision = if event.hook_event_name == Agent::Gemini.stop_event() { "deny" } else { "block" };
            json!({"decision": decision, "reason": feedback(&verdict, session.sent_back, budget)})
        } else {
            not_verified(&summary)
        };
        session.rejected = Some(Rejected { tree: tree.clone(), flags, summary });
        reply
    };
    session.save()?;
    inspection.trim_cache();
    Ok(reply)
}

/// The repository that the agent works in. Its folder follows `cd`, so the session's own is the fallback.
fn checkout_of(event: &Event) -> Result<Option<Checkout>, Failure> {
    let project = ["CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    for dir in [event.cwd.clone().unwrap_or_else(|| ".".into())].into_iter().chain(project) {
        match Checkout::discover(&dir) {
            Err(GitError::NotARepository { .. }) => {}
            found => return Ok(Some(found?)),
        }
    }
    Ok(None)
}

/// A resumed session announces itself again, and keeps its first beginning.
fn begin(checkout: &Checkout, session: &mut Session, options: &Options) -> Result<(), Failure> {
    if session.start_commit.is_some() || session.rejected.is_some() {
        return Ok(());
    }
    let head = checkout.head()?;
    session.start_commit = Some(head.clone());
    session.save()?;
    session.start_tree = Some(Inspection::new(checkout, head, Subject::WorkingTree(Vec::new()), &options.gate)?.tree);
    session.save()
}

/// Where the session began, so that it answers for its own commits and no earlier ones, nor for what it pulled.
fn base(checkout: &Checkout, session: &Session, options: &Options) -> Result<String, Failure> {
    let head = checkout.head()?;
    let target = Target::find(checkout, options.gate.base.as_deref(), &head);
    let fork = target.and_then(|target| Ok((target.fork_point_of_working_tree(checkout, &head)?, target.name)));
    let start = match session.start_commit.as_ref().filter(|_| options.gate.base.is_none()) {
        Some(start) if checkout.find(start)?.is_some() => checkout.merge_base(start, &head)?,
        _ => None,
    };
    let Some(start) = start else { return Ok(fork?.0) };
    match fork {
        Ok((fork, target))
            if checkout.current_branch()?.as_ref() != Some(&target)
                && checkout.is_ancestor(&start, &fork)?
                && !is_own_push(checkout, &start, &fork)? =>
        {
            Ok(fork)
        }
        _ => Ok(start),
    }
}

/// Whether the default branch got from `start` to `fork` by a push from here. Work that the agent pushed is still judged.
fn is_own_push(checkout: &Checkout, start: &str, fork: &str) -> Result<bool, GitError> {
    let tracking = checkout.default_branch()?.and_then(|branch| branch.remote).filter(|_| start != fork);
    tracking.map_or(Ok(false), |tracking| checkout.has_pushed(&format!("{start}..{fork}"), &tracking))
}

fn not_verified(why: &str) -> Value {
    json!({"systemMessage": format!("proofrun: this work is NOT verified. {}", inert(why))})
}

/// For the user.
fn rejection(verdict: &Verdict, against: &str) -> String {
    let first =
        verdict.blocking().take(3).map(|found| format!("\n- {}", found.message.lines().next().unwrap_or_default()));
    let (first, count) = (first.collect::<String>(), verdict.blocking().count());
    format!("The gate rejects it:{first}\nFor every finding ({count}), run `proofrun check --strict --base {against}`")
}

/// For the agent.
fn feedback(verdict: &Verdict, attempt: u32, budget: u32) -> String {
    let findings = verdict.blocking().filter(|found| found.gap().is_none()).map(|found| finding::render(found, false));
    let findings = findings.chain(proof::render(verdict, false)).collect::<Vec<_>>().join("\n\n");
    let findings = console::truncate_str(&findings, MAX_FEEDBACK_CHARS, "\n[cut short]");
    let is_unproved = verdict.blocking().all(|found| found.gap().is_some());
    let task = if is_unproved { "Add the tests that are missing" } else { "Fix the code" };
    format!(
        "proofrun ran the project's checks and rejected this work (attempt {attempt} of {budget}).\n\n{findings}\n\n\
         {task}. Do not weaken, skip or remove tests or checks, and leave this hook alone. If a test itself is \
         wrong, or you cannot finish, say so plainly: only the user can allow a change to a test."
    )
}
