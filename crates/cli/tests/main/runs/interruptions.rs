//! Signals, limits, and what can happen to a machine while a run is left alone.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::cart::{Cart, FIXED, writing};
use super::model::{Turn, wait_until};
use crate::stage::Done;

/// Starts a run whose implementer fixes the code in one turn, and hangs in the next, once. Gives its worktree too.
fn hanging(cart: &Cart) -> (Child, PathBuf) {
    let hang = format!("test -e .proofrun/hung || {{ touch .proofrun/hung; sleep 600; }} # {}", cart.root.display());
    cart.model.on("implement", [Turn::write(&[("cart.py", FIXED)]), Turn::shell(hang), Turn::default()]);
    let child = cart.spawn(&["--attempts", "2"]);
    let worktree =
        || Some(fs::read_dir(cart.root.join("state/proofrun/runs")).ok()?.next()?.ok()?.path().join("desk/work"));
    wait_until(|| worktree().is_some_and(|dir| dir.join(".proofrun/hung").exists()));
    assert!(is_hanging(cart));
    (child, worktree().unwrap())
}

fn is_hanging(cart: &Cart) -> bool {
    let pattern = format!("sleep 600; . # {}", cart.root.display());
    cart.command("pgrep").args(["-f", &pattern]).output().unwrap().status.success()
}

fn end(child: Child, signal: Signal) -> Done {
    kill_process(Pid::from_child(&child), signal).unwrap();
    child.wait_with_output().unwrap().into()
}

fn attempts_spent(cart: &Cart) -> u64 {
    let shown = cart.proofrun(&["show", "--json"]).expect(0).json();
    shown["attempts"].as_array().unwrap().iter().find(|task| task["task"] == "unit 1").unwrap()["spent"]
        .as_u64()
        .unwrap()
}

#[test]
fn a_signal_stops_the_agent_keeps_the_attempt_and_prints_the_resume_command() {
    for signal in [Signal::INT, Signal::TERM] {
        let cart = Cart::new();
        let done = end(hanging(&cart).0, signal).expect(130);
        assert!(done.stderr.contains(&format!("proofrun resume {}", done.json()["id"].as_str().unwrap())));
        assert!(!is_hanging(&cart));
        assert_eq!(cart.delivered(cart.resume(&[]), "cart.py"), FIXED);
        assert_eq!((attempts_spent(&cart), cart.model.asked("implement").len()), (1, 3));
    }
}

#[test]
fn a_kill_leaves_no_process_and_a_deleted_worktree_loses_no_turn() {
    let cart = Cart::new();
    let (child, worktree) = hanging(&cart);
    end(child, Signal::KILL).expect(-9);
    wait_until(|| !is_hanging(&cart));
    assert_eq!(cart.proofrun(&["ls", "--json"]).json()["outcome"], "crashed");
    fs::remove_dir_all(&worktree).unwrap();

    // The command that hung is run again, in a worktree that has lost its marker.
    let resumed = cart.proofrun_command(&["resume"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until(|| worktree.join(".proofrun/hung").exists());
    assert_eq!(fs::read_to_string(worktree.join("cart.py")).unwrap(), FIXED);
    end(resumed, Signal::TERM).expect(130);
    assert_eq!(cart.delivered(cart.resume(&[]), "cart.py"), FIXED);
    assert_eq!((attempts_spent(&cart), cart.model.asked("implement").len()), (2, 3));
}

#[test]
fn cancelling_a_killed_run_keeps_what_its_agent_was_writing() {
    let cart = Cart::new();
    let (child, worktree) = hanging(&cart);
    fs::write(worktree.join("half.py"), "written = 0.5\n").unwrap();
    end(child, Signal::KILL).expect(-9);
    let branch = cart.proofrun(&["cancel", "--json"]).expect(0).json()["unverified"].as_str().unwrap().to_owned();
    assert_eq!(cart.git(&["show", &format!("{branch}:half.py")]), "written = 0.5\n");
}

#[test]
fn a_second_process_cannot_drive_the_run_but_can_follow_and_cancel_it() {
    let cart = Cart::new();
    let (child, _) = hanging(&cart);
    assert!(cart.resume(&[]).expect(2).stderr.contains("another process is driving"));
    assert_eq!(cart.proofrun(&["clean", "--force", "--json"]).json()["kept"][0]["why"], "it is running");
    let mut follow = cart.proofrun_command(&["log", "--follow"]);
    let follower = follow.stdout(fs::File::create(cart.root.join("trail")).unwrap()).spawn().unwrap();
    wait_until(|| fs::read_to_string(cart.root.join("trail")).unwrap().contains("sleep 600"));

    let cancelled = cart.proofrun(&["cancel", "--json"]).expect(0).json();
    assert_eq!(Done::from(child.wait_with_output().unwrap()).expect(1).json()["reason"], "cancelled");
    assert_eq!(cart.git(&["show", &format!("{}:cart.py", cancelled["unverified"].as_str().unwrap())]), FIXED);
    assert!(!is_hanging(&cart) && follower.wait_with_output().unwrap().status.success());
    assert!(fs::read_to_string(cart.root.join("trail")).unwrap().contains("cancelled"));
    assert_eq!(cart.resume(&[]).expect(1).json()["reason"], "cancelled");
}

#[test]
fn a_base_branch_that_is_rewritten_and_pruned_does_not_take_the_run_with_it() {
    let cart = Cart::new();
    let base = cart.git(&["rev-parse", "HEAD"]);
    cart.run(&["--approve"]).expect(75);
    cart.write(&[("cart.py", "moved = True\n")]);
    cart.git(&["commit", "--all", "--amend", "-m", "Rewritten"]);
    cart.git(&["reflog", "expire", "--expire=now", "--all"]);
    cart.git(&["gc", "--prune=now"]);
    assert_eq!(cart.delivered(cart.resume(&[]), "cart.py"), FIXED);
    assert_eq!(cart.git(&["rev-parse", "proofrun/tax-is-a-share^"]), base);
}

#[test]
#[cfg(target_os = "linux")]
fn a_run_outlasts_an_upgrade_that_replaces_its_program() {
    let cart = Cart::new();
    let program = cart.root.join("proofrun");
    Done::from(cart.command("cp").arg(env!("CARGO_BIN_EXE_proofrun")).arg(&program).output().unwrap()).expect(0);
    let mut run = cart.command(&program);
    cart.model.play("implement", move |_| {
        fs::remove_file(&program).unwrap();
        writing(FIXED)
    });
    assert_eq!(cart.delivered(run.args(["run", "../ticket.md", "--json"]).output().unwrap().into(), "cart.py"), FIXED);
}

#[test]
fn wait_sleeps_through_a_limit_without_spending_an_attempt() {
    let cart = Cart::new();
    cart.model.on("implement", [Turn::refuse(429, "insufficient_quota"), writing(FIXED)]);
    assert_eq!(cart.delivered(cart.run(&["--wait", "--attempts", "1"]), "cart.py"), FIXED);
    assert!(cart.events().iter().any(|event| event["halt"]["reason"] == "limit-reached"));
}

#[test]
fn a_refused_key_stops_at_once_and_resume_goes_on_with_the_same_attempt() {
    let cart = Cart::new();
    cart.model.on("implement", [Turn::refuse(401, "invalid_api_key"), writing(FIXED)]);
    assert_eq!(cart.run(&["--attempts", "1"]).expect(1).json()["reason"], "auth-failed");
    assert_eq!(cart.delivered(cart.resume(&[]), "cart.py"), FIXED);
}

#[test]
fn the_token_limit_stops_a_call_and_only_a_grant_lifts_it() {
    let cart = Cart::new();
    cart.model.on("implement", [Turn::shell("true"), Turn::shell("true"), writing(FIXED)]);
    let stopped = cart.run(&["--tokens", "400"]).expect(1).json();
    assert_eq!((&stopped["reason"], &stopped["cost"]), (&"cost-exhausted".into(), &serde_json::Value::Null));
    let asked = cart.model.roles().len();
    cart.resume(&["--grant", "5"]).expect(1);
    assert_eq!(cart.model.roles().len(), asked);
    assert_eq!(cart.delivered(cart.resume(&["--grant-tokens", "100000"]), "cart.py"), FIXED);
}

/// The state folder is a small tmpfs in a mount namespace of the test's own, which a file fills at the worst moment.
#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_reported_and_the_run_goes_on_once_there_is_room() {
    let cart = Cart::new();
    let (full, filled) = (cart.root.join("fill-now"), cart.root.join("filled"));
    cart.model.play("implement", move |_| {
        fs::write(&full, "").unwrap();
        wait_until(|| filled.exists());
        writing(FIXED)
    });
    let script = r#"mkdir ../state; mount -t tmpfs -o size=32m none ../state
        (until test -e ../fill-now; do sleep 0.05; done; cat /dev/zero > ../state/filler 2>/dev/null || touch ../filled) &
        "$0" run ../ticket.md 2> ../first.txt && exit 9
        rm ../state/filler
        "$0" resume --json"#;
    let mut unshare = cart.command("unshare");
    unshare.args(["--map-root-user", "--mount", "sh", "-ec", script, env!("CARGO_BIN_EXE_proofrun")]);
    assert_eq!(cart.delivered(unshare.output().unwrap().into(), "cart.py"), FIXED);
    let first = fs::read_to_string(cart.root.join("first.txt")).unwrap();
    assert!(first.contains("full") && first.contains("proofrun resume"), "{first}");
}
