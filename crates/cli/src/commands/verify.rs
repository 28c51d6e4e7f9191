//! `proofrun verify`: whether a trusted key signed this commit's tree, against a base of the target branch.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use console::style;
use proofrun_config::{Dirs, REPO_FILE, RepoConfig, decode};
use proofrun_git::Checkout;
use proofrun_receipt::{Envelope, MAX_RECEIPT_BYTES, PublicKey, Receipt, ReceiptError};
use serde_json::json;

use crate::exit::{Exit, Failure};
use crate::target::{Target, fetch_hint, short};
use crate::terminal::{inert, show, show_json, warn};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A receipt's file [default: the receipt in the message of REV]
    receipt: Option<PathBuf>,
    /// The commit whose tree the receipt must name
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    rev: String,
    /// The branch that the change is meant for [default: the default branch]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Trust only the public keys in this file [default: the target branch's `trusted_keys`, and your own]
    #[arg(long, value_name = "FILE")]
    key: Vec<PathBuf>,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

/// Why a commit is not verified. `reason` is stable across releases.
struct Refusal {
    reason: &'static str,
    message: String,
    hint: String,
}

const JUDGE_AGAIN: &str = "have this commit judged, for instance with `proofrun check --receipt FILE`";

impl Refusal {
    fn new(reason: &'static str, message: impl ToString) -> Self {
        Self { reason, message: message.to_string(), hint: JUDGE_AGAIN.to_owned() }
    }

    fn of_receipt(error: ReceiptError, target: &Target) -> Self {
        match error {
            ReceiptError::Untrusted(_) => Self {
                hint: format!("if you trust it, list it under `trusted_keys` in {REPO_FILE} on {}", target.name),
                ..Self::new("untrusted-key", error)
            },
            ReceiptError::BadSignature => Self::new("bad-signature", error),
            _ => Self::new("malformed", error),
        }
    }
}

pub(crate) fn execute(args: &Args) -> Result<Exit, Failure> {
    let checkout = Checkout::discover(Path::new("."))?;
    let commit = checkout.resolve(&args.rev)?;
    let target = Target::find(&checkout, args.base.as_deref(), &commit)?;
    let trusted = if args.key.is_empty() { usual_keys(&checkout, &target)? } else { given_keys(&args.key)? };
    let envelope = match &args.receipt {
        Some(file) => Envelope::from_json(&read_text(file)?).map(Some),
        None => proofrun_receipt::find(&checkout.message(&commit)?),
    };
    let outcome = match envelope.and_then(|envelope| envelope.map(|found| found.verify(&trusted)).transpose()) {
        Ok(Some((receipt, signer))) => {
            mismatch(&checkout, &receipt, &commit, &target)?.map_or(Ok((receipt, signer)), Err)
        }
        Ok(None) => Err(Refusal::new("no-receipt", format!("the message of {} holds no receipt", short(&commit)))),
        Err(error) => Err(Refusal::of_receipt(error, &target)),
    };

    match &outcome {
        _ if args.json => {
            let (verified, refusal) = (outcome.as_ref().ok(), outcome.as_ref().err());
            show_json(&json!({
                "verified": verified.is_some(),
                "reason": refusal.map(|refusal| refusal.reason),
                "message": refusal.map(|refusal| &refusal.message),
                "commit": commit,
                "target": target.name,
                "signer": verified.map(|(_, signer)| signer.to_string()),
                "receipt": verified.map(|(receipt, _)| receipt),
            }));
        }
        Ok((receipt, signer)) => describe(receipt, signer, &commit, &target),
        Err(Refusal { message, hint, .. }) => {
            show(format_args!("{}: {}\n hint: {}", style("not verified").red().bold(), inert(message), inert(hint)));
        }
    }
    Ok(if outcome.is_ok() { Exit::Success } else { Exit::Refused })
}

pub(crate) fn show_key() -> Result<Exit, Failure> {
    show(proofrun_gate::public_key(&Dirs::from_env()?)?);
    Ok(Exit::Success)
}

/// Why a well-signed receipt says nothing about merging `commit` into `target`.
fn mismatch(checkout: &Checkout, receipt: &Receipt, commit: &str, target: &Target) -> Result<Option<Refusal>, Failure> {
    let (tree, base, name) = (checkout.tree_of(commit)?, &receipt.predicate.base, &target.name);
    if tree != receipt.tree {
        let (signed, commit, tree) = (short(&receipt.tree), short(commit), short(&tree));
        let message = format!("the receipt is for the tree {signed}, and {commit} has the tree {tree}");
        return Ok(Some(Refusal::new("wrong-tree", message)));
    }
    if checkout.find(base)?.is_none() || !checkout.is_ancestor(base, &target.commit)? {
        let message = format!("the receipt's base {} is not in the history of {name}", short(base));
        let mut refusal = Refusal::new("foreign-base", message);
        if checkout.is_shallow() {
            refusal.hint = fetch_hint(checkout);
        }
        return Ok(Some(refusal));
    }
    // An old signed tree on a newer parent would, once merged, undo all that came between without the gate seeing it.
    let fork = target.fork_point(checkout, commit)?;
    if fork != commit && !checkout.is_ancestor(&fork, base)? {
        let (base, fork) = (short(base), short(&fork));
        let message = format!("the tree was judged against {base}, but the change leaves {name} later, at {fork}");
        return Ok(Some(Refusal::new("stale-base", message)));
    }
    Ok(None)
}

/// The keys that the target trusts today, not those of the receipt's base: removing a key revokes it.
fn usual_keys(checkout: &Checkout, target: &Target) -> Result<Vec<PublicKey>, Failure> {
    let config = checkout.read(&target.commit, REPO_FILE)?.map(|bytes| RepoConfig::parse(&bytes)).transpose()?;
    let mut keys = Vec::new();
    for listed in config.unwrap_or_default().trusted_keys {
        match listed.parse() {
            Ok(key) => keys.push(key),
            Err(error) => warn(format_args!("`{listed}` in `trusted_keys` on {} is {error}", target.name)),
        }
    }
    let dirs = Dirs::from_env()?;
    if dirs.signing_key().exists() {
        keys.push(proofrun_gate::public_key(&dirs)?.parse().map_err(Failure::fault)?);
    }
    Ok(keys)
}

fn given_keys(files: &[PathBuf]) -> Result<Vec<PublicKey>, Failure> {
    let mut keys = Vec::new();
    for file in files {
        let bad = |error| Failure::bad_input(format!("{}: {error}", file.display()));
        let text = read_text(file)?;
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let found = lines.map(str::parse).collect::<Result<Vec<PublicKey>, _>>().map_err(bad)?;
        if found.is_empty() {
            return Err(bad(ReceiptError::NotAPublicKey));
        }
        keys.extend(found);
    }
    Ok(keys)
}

fn read_text(file: &Path) -> Result<String, Failure> {
    let bad = |problem: &dyn std::fmt::Display| Failure::bad_input(format!("{}: {problem}", file.display()));
    let mut bytes = Vec::new();
    let read = File::open(file).and_then(|opened| opened.take(MAX_RECEIPT_BYTES as u64 + 1).read_to_end(&mut bytes));
    if read.map_err(|error| bad(&error))? > MAX_RECEIPT_BYTES {
        return Err(bad(&format_args!("over {} MiB, so neither a receipt nor a key", MAX_RECEIPT_BYTES >> 20)));
    }
    decode(&bytes).ok_or_else(|| bad(&"not text, so neither a receipt nor a key"))
}

fn describe(receipt: &Receipt, signer: &PublicKey, commit: &str, target: &Target) {
    let predicate = &receipt.predicate;
    let row = |label: &str, text: String| show(format_args!("{label:>12}  {}", inert(&text).replace('\n', " ")));
    show(format_args!("{}: {} passed the gate", style("verified").green().bold(), short(commit)));
    for change in &predicate.test_changes {
        row("test change", format!("{}: {}", change.path, change.reason));
    }
    row("base", format!("{}, in the history of {}", short(&predicate.base), target.name));
    for ran in predicate.commands.iter().filter(|ran| !matches!(ran.check.as_str(), "prepare" | "canary")) {
        let result = match (ran.counts, ran.exit) {
            (Some(counts), _) => {
                format!("{} passed, {} failed, {} skipped", counts.passed, counts.failed, counts.skipped)
            }
            (None, Some(exit)) => format!("exit {exit}"),
            (None, None) => "did not finish".to_owned(),
        };
        row(&ran.check, format!("{}: {result}", ran.command));
    }
    if let Some(proof) = &predicate.proof {
        row("proof", proof.summary.clone());
        proof.first_findings.iter().for_each(|finding| row("not proved", finding.clone()));
        if let more @ 1.. = proof.findings.saturating_sub(proof.first_findings.len()) {
            row("not proved", format!("and {more} more"));
        }
    }
    predicate.blind_spots().into_iter().for_each(|spot| row("not seen", spot));
    row("sandbox", predicate.sandbox["backend"].as_str().unwrap_or("none").to_owned());
    row("signed", format!("{} by {signer}", predicate.judged_at.strftime("%Y-%m-%d %H:%M UTC")));
}
