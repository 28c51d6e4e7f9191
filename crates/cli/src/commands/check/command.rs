//! The flags of `check`, and what it prints.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Once;

use console::{Color, style};
use proofrun_gate::{Finding, Gate, Judge, Progress, Verdict};
use proofrun_git::{Checkout, find_declarations};
use proofrun_model::Check;
use serde_json::{Value, json};

use super::annotations::annotations;
use super::{GateOptions, Inspection, Subject, job_summary, judge, sarif, summary};
use crate::exit::{Exit, Failure};
use crate::interrupt;
use crate::target::{Target, fetch_hint, short};
use crate::terminal::{finding, inert, proof, say, show, show_json, status, under_actions, warn};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    gate: GateOptions,
    /// Judge this commit or branch [default: the working tree, uncommitted files included]
    #[arg(long, value_name = "REV")]
    rev: Option<String>,
    /// Ignore `Test-Change` trailers, which the change's author wrote
    #[arg(long)]
    strict: bool,
    /// Allow tests to expect other values, and say why; a skip, a removal or a looser check still blocks
    #[arg(long, value_name = "REASON")]
    allow_new_expectations: Option<String>,
    /// Start from a clean checkout, and run the base again
    #[arg(long)]
    no_cache: bool,
    /// On a pass, write a signed receipt
    #[arg(long, value_name = "FILE")]
    receipt: Option<PathBuf>,
    /// Write the findings as SARIF 2.1.0
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub(crate) fn execute(args: &Args) -> Result<Exit, Failure> {
    let checkout = Checkout::discover(Path::new("."))?;
    let head = args.rev.as_deref().map_or_else(|| checkout.head(), |rev| checkout.resolve(rev))?;
    let target = Target::find(&checkout, args.gate.base.as_deref(), &head)?;
    let outputs = [&args.receipt, &args.sarif].into_iter().flatten().map(|file| output_pattern(&checkout, file));
    let outputs = outputs.filter_map(Result::transpose).collect::<Result<_, _>>()?;
    let (base, subject) = match args.rev {
        Some(_) => (target.fork_point(&checkout, &head)?, Subject::Commit(&head)),
        None => (target.fork_point_of_working_tree(&checkout, &head)?, Subject::WorkingTree(outputs)),
    };
    let inspection = Inspection::new(&checkout, base, subject, &args.gate)?;
    let against = format!("{} ({})", inert(&target.name), short(&inspection.base));
    if inspection.is_empty()? {
        let cause = format!("nothing differs from {against}, so there is no change to judge");
        if checkout.is_shallow() && args.gate.base.is_none() {
            return Err(Failure::bad_input(cause).hint(fetch_hint(&checkout)).hint("then name the base with `--base`"));
        }
        warn(format_args!("{cause}; `--base` names an earlier commit"));
    }

    let messages = checkout.messages(&format!("{}..{head}", inspection.base))?;
    let trailers: Vec<_> = messages.iter().flat_map(|message| find_declarations(message)).collect();
    if args.strict && !trailers.is_empty() {
        warn("--strict ignores the change's Test-Change trailers");
    }
    let gate = inspection.gate(args.no_cache)?.with_cancel(&interrupt::cancel_on_signal()?).with_progress(progress);
    say(status("Checking", Color::Cyan, &format!("against {against}")));
    let approval = args.allow_new_expectations.clone();
    let question = Judge { approval, ..inspection.question((!args.strict).then_some(trailers)) };
    let mut verdict = judge(&gate, question.clone())?;
    let needs_approval = args.strict && lacks_only_approval(&gate, question, &mut verdict)?;

    let receipt = args.receipt.as_deref().filter(|_| verdict.passed()).map(std::path::absolute);
    let receipt = receipt.transpose().map_err(Failure::bad_input)?;
    if let Some(file) = &receipt {
        let evidence =
            verdict.evidence.as_deref().ok_or_else(|| Failure::fault("the gate kept no evidence to sign"))?;
        gate.sign(evidence, Value::Null, file)?;
    }
    if let Some(file) = &args.sarif {
        let written = fs::write(file, format!("{:#}\n", sarif::log(&verdict)));
        written.map_err(|error| Failure::fault(format!("{}: {error}", file.display())))?;
    }
    if args.json {
        show_json(&json!({
            "verdict": if verdict.passed() { "pass" } else { "reject" },
            "needs_approval": needs_approval,
            "findings": verdict.findings,
            "layers": verdict.layers,
            "unchecked_tests": verdict.unchecked,
            "proof": verdict.proof,
            "base": inspection.base,
            "tree": inspection.tree,
            "commands": verdict.commands,
            "test_changes": verdict.declared,
            "receipt": receipt.as_deref().map(Path::to_string_lossy),
        }));
    } else {
        describe(&verdict, needs_approval, &against, receipt.as_deref());
    }
    if under_actions() {
        // The runner reads both streams, and with `--json` stdout is one object.
        annotations(&verdict).for_each(if args.json { say } else { show });
        if let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY") {
            let file = fs::File::options().create(true).append(true).open(path);
            if let Err(error) =
                file.and_then(|mut it| it.write_all(job_summary::render(&verdict, needs_approval).as_bytes()))
            {
                warn(format_args!("cannot write the job's summary: {error}"));
            }
        }
    }
    inspection.trim_cache();
    Ok(if verdict.passed() { Exit::Success } else { Exit::Refused })
}

/// Changed expectations block before any test has run. This judges the rest as if they were approved, and adds to
/// `verdict` what else that finds.
fn lacks_only_approval(gate: &Gate, question: Judge, verdict: &mut Verdict) -> Result<bool, Failure> {
    if question.approval.is_some() || verdict.passed() || !verdict.blocking().all(Finding::changes_expectation) {
        return Ok(false);
    }
    let approved = judge(gate, Judge { approval: Some("if it is approved".into()), ..question })?;
    let others: Vec<_> = approved.blocking().filter(|it| !verdict.findings.contains(it)).cloned().collect();
    verdict.findings.splice(..0, others);
    Ok(approved.passed())
}

/// Makes sure, before any test runs, that `file` has a folder. If that is in the checkout, returns the pattern that
/// keeps the last check's output from being part of the next one's change.
fn output_pattern(checkout: &Checkout, file: &Path) -> Result<Option<String>, Failure> {
    let bad =
        |problem: &dyn std::fmt::Display| Failure::bad_input(format!("cannot write {}: {problem}", file.display()));
    let name = file.file_name().filter(|_| !file.is_dir()).ok_or_else(|| bad(&"it is a folder"))?;
    let folder = Path::new(".").join(file).with_file_name("");
    let folder = fs::create_dir_all(&folder).and_then(|()| folder.canonicalize()).map_err(|error| bad(&error))?;
    let inside = folder.strip_prefix(&checkout.root).ok().map(|folder| folder.join(name));
    let literal = |c: char| "\\*?[ ".contains(c).then_some('\\').into_iter().chain([c]);
    Ok(inside.map(|path| format!("/{}", path.to_string_lossy()).chars().flat_map(literal).collect()))
}

fn progress(progress: &Progress) {
    static PROOF: Once = Once::new();
    match progress {
        Progress::Started { check: Check::Proof, .. } => {
            PROOF.call_once(|| say(status("Running", Color::Cyan, "proof")))
        }
        Progress::Started { component, check, command, on_base } => {
            let text = format!("{check} of {component}: {}", command.lines().next().unwrap_or_default());
            say(status(if *on_base { "Baseline" } else { "Running" }, Color::Cyan, &text));
        }
        Progress::Warning(text) => warn(text),
        _ => {}
    }
}

fn describe(verdict: &Verdict, needs_approval: bool, against: &str, receipt: Option<&Path>) {
    // Blocking findings come last, where the eye lands.
    let notes = verdict.findings.iter().filter(|found| !found.blocking);
    for found in notes.chain(verdict.blocking()).filter(|found| found.gap().is_none()) {
        show(format_args!("\n{}", finding::render(found, console::colors_enabled())));
    }
    show("");
    proof::render(verdict, console::colors_enabled()).into_iter().for_each(show);
    if let Some(counts) = verdict.proof.as_ref().filter(|counts| !counts.new_tests.is_empty()) {
        show(proof::new_tests(&counts.new_tests));
    }
    for change in &verdict.declared {
        show(inert(&format!("declared test change: {}: {}", change.path, change.reason)));
    }
    let tests = summary(verdict);
    match verdict.blocking().count() {
        0 => show(format_args!("{} against {against}: {tests}", style("passed").green().bold())),
        _ if needs_approval => show(format_args!(
            "{} against {against}: tests expect something else, and all else passes; a person can allow that with \
             `--allow-new-expectations REASON`",
            style("needs approval").yellow().bold()
        )),
        count => {
            let findings = proofrun_model::plural(count, "blocking finding");
            show(format_args!("{} against {against}: {findings}", style("rejected").red().bold()));
        }
    }
    if let Some(file) = receipt {
        show(format_args!("receipt: {}", file.display()));
    }
}
