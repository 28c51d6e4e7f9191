//! A run goes from one worker to another, however the first one left it.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::servers::SEAWEED;
use super::team::{Team, Worker};
use crate::runs::cart::{Cart, FIXED};
use crate::runs::model::{Turn, wait_until};
use crate::stage::{Done, write_file};

/// Every call of a run whose implementer fixes the code, hangs, and then stops.
const CALLS: [&str; 6] = ["plan", "tests", "implement", "implement", "implement", "review"];

fn hanging_cart() -> Cart {
    let cart = Cart::new();
    cart.model.on("implement", [Turn::write(&[("cart.py", FIXED)]), Worker::hang(), Turn::default()]);
    cart
}

/// A command on a worker's own machine.
fn on(worker: &Worker, cart: &Cart, args: &[&str]) -> Done {
    cart.proofrun_command(args).env("XDG_STATE_HOME", worker.home.join("state")).output().unwrap().into()
}

fn attempts_at_the_unit(worker: &Worker, cart: &Cart, run: &str) -> Value {
    let shown = on(worker, cart, &["show", run, "--json"]).expect(0).json();
    shown["attempts"].as_array().unwrap().iter().find(|task| task["task"] == "unit 1").unwrap()["spent"].clone()
}

#[test]
fn another_worker_finishes_for_one_that_was_killed_and_deleted_and_repeats_no_call() {
    let cart = hanging_cart();
    let team = Team::of(&cart);
    let (one, run) = (team.worker("one"), team.submit(&[]));
    one.wait_until_hung(&run);
    let two = team.worker("two");
    wait_until(|| team.show(&run)["step"] == "implement");
    assert_eq!(team.proofrun(&["ls"]).expect(0).json()["outcome"], "running");
    let home = one.home.clone();
    drop(one);
    wait_until(|| fs::remove_dir_all(&home).is_ok());

    let done = team.wait();
    let report = done.json();
    assert_eq!(team.delivered(done), FIXED);
    assert_eq!(cart.model.roles(), CALLS);
    // The budget came along: the tokens of both workers, and the attempt that the crash cost.
    assert_eq!((&report["tokens"], attempts_at_the_unit(&two, &cart, &run)), (&json!(6 * 110), json!(2)));

    write_file(&cart.root.join("two.key"), on(&two, &cart, &["key"]).expect(0).stdout);
    cart.git(&["fetch", "origin"]);
    let branch = format!("origin/{}", report["branch"].as_str().unwrap());
    cart.proofrun(&["verify", report["receipt"].as_str().unwrap(), "--rev", &branch, "--key", "../two.key"]).expect(0);
}

#[test]
fn a_frozen_worker_cannot_write_over_its_successor_in_s3() {
    let cart = hanging_cart();
    let team = Team::of(&cart).on_s3();
    let (one, run) = (team.worker("one"), team.submit(&[]));
    one.wait_until_hung(&run);
    one.signal(Signal::STOP);
    let _two = team.worker("two");
    assert_eq!(team.delivered(team.wait()), FIXED);
    let traces =
        || (SEAWEED.objects(&format!("{}/runs/{run}", team.queue)), team.origin(&["show-ref"]), team.show(&run));
    let before = traces();

    one.release(&run);
    one.signal(Signal::CONT);
    wait_until(|| one.log().contains("another worker has taken the run over"));
    assert_eq!(traces(), before);
    assert_eq!(cart.model.roles(), CALLS);
}

#[test]
fn a_worker_that_is_told_to_stop_hands_its_run_on_and_costs_it_no_attempt() {
    let cart = hanging_cart();
    let team = Team::of(&cart);
    // No worker would be missed for an hour.
    cart.configure(&format!("{}[temporal]\nsilence = \"1h\"\n", cart.model.configuration()));
    let (mut one, run) = (team.worker("one"), team.submit(&["--attempts", "1"]));
    one.wait_until_hung(&run);
    let two = team.worker("two");
    one.stop();
    wait_until(|| two.log().contains("delivered"));
    assert_eq!(team.delivered(team.wait()), FIXED);
    assert_eq!(
        (cart.model.roles(), attempts_at_the_unit(&two, &cart, &run)),
        (CALLS.map(String::from).into(), json!(1))
    );
    assert!(!one.home.join("state/proofrun/runs").join(&run).exists());
    assert!(on(&two, &cart, &["resume", &run]).expect(2).stderr.contains("--temporal"));
}

#[test]
fn the_evidence_of_a_pass_and_the_signed_commit_each_travel() {
    let cart = Cart::new();
    let team = Team::of(&cart);
    cart.model.on("review", [Turn::refuse(401, "invalid_api_key"), Turn::result(json!({"findings": []}))]);
    let hook = cart.root.join("origin.git/hooks/pre-receive");
    write_file(&hook, "#!/bin/sh\nexit 1\n");
    fs::set_permissions(&hook, fs::Permissions::from_mode(0o755)).unwrap();

    let (mut one, run) = (team.worker("one"), team.submit(&[]));
    assert_eq!(team.wait().expect(1).json()["reason"], "auth-failed");
    one.stop();
    let mut two = team.worker("two");
    let refused = team.proofrun(&["resume", &run, "--wait"]).expect(1).json();
    assert_eq!((&refused["reason"], &refused["branch"]), (&json!("publish-refused"), &Value::Null));
    two.stop();
    fs::remove_file(hook).unwrap();
    let three = team.worker("three");
    assert_eq!(team.delivered(team.proofrun(&["resume", &run, "--wait"])), FIXED);
    assert_eq!(cart.model.roles(), ["plan", "tests", "implement", "review", "review"]);
    assert!(one.log().contains("passed") && !two.log().contains("passed") && !three.log().contains("passed"));
}

#[test]
fn a_worker_that_is_restarted_clears_away_the_run_that_it_died_with() {
    let cart = hanging_cart();
    let team = Team::of(&cart);
    let (one, run) = (team.worker("one"), team.submit(&[]));
    one.wait_until_hung(&run);
    let folder = one.home.join("state/proofrun/runs").join(&run);
    one.signal(Signal::KILL);
    wait_until(|| on(&one, &cart, &["show", &run, "--json"]).json()["outcome"] == "crashed");
    // On a queue of its own, so that it is not handed the run again.
    let again = Team::new(&cart).worker("one");
    assert!(!folder.exists());
    on(&again, &cart, &["show", &run]).expect(2);
}
