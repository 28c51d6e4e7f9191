//! SIGKILL at any instant loses nothing, and buys no stored reply again.

use std::collections::BTreeSet;
use std::fs;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use super::cart::{BUGGY, Cart, claim, test_file, unit};
use super::model::Turn;
use crate::stage::{Done, write_file};

const FUNCTIONS: [(&str, &str, i64); 3] = [("double", "n + n", 14), ("square", "n * n", 49), ("negate", "-n", -7)];
/// One reply each for the plan, its review, the tests and the final review, and two for each unit.
const REPLIES: usize = 10;

/// Three units, played by a model that answers by what it is asked, however often it is asked.
fn three_units() -> Cart {
    let cart = Cart::new();
    write_file(&cart.root.join("ticket.md"), "# Sums\n\n- [ ] double\n- [ ] square\n- [ ] negate\n");
    let units: Vec<_> = (1..).zip(FUNCTIONS).map(|(number, (name, ..))| unit(name, "cart.py", &[number])).collect();
    cart.model.on("plan", [Turn::result(json!({"summary": "Three functions.", "units": units}))]);
    let tests = FUNCTIONS
        .map(|(name, _, wanted)| (format!("tests/test_{name}.py"), test_file(name, &format!("{name}(7)"), wanted)));
    let claims: Vec<_> = (1..).zip(FUNCTIONS).map(|(number, (name, ..))| claim(number, name)).collect();
    let files = tests.each_ref().map(|(file, text)| (file.as_str(), text.as_str()));
    cart.model.on("tests", [Turn::write(&files).submit(json!({"tests": claims}))]);
    cart.model.play("implement", |asked| {
        let done = (1..=3).find(|number| asked.text.contains(&format!("Implement unit {number}"))).unwrap();
        let code = FUNCTIONS[..done].iter().map(|(name, body, _)| format!("\n\ndef {name}(n):\n    return {body}\n"));
        let code = BUGGY.to_owned() + &code.collect::<String>();
        if asked.replies == 0 { Turn::write(&[("cart.py", &code)]) } else { Turn::default() }
    });
    cart
}

/// The tree of each delivered commit.
fn trees(cart: &Cart, done: Done) -> String {
    let branch = done.expect(0).json()["branch"].as_str().unwrap().to_owned();
    assert_eq!(cart.git(&["branch", "--format=%(refname:short)"]), format!("main\n{branch}\n"));
    cart.git(&["log", "--format=%T %s", &format!("main..{branch}")])
}

fn go_on(cart: &Cart) -> Done {
    let done = cart.resume(&[]);
    if done.stderr.contains("no runs yet") { cart.run(&["--attempts", "1000", "--no-proof"]) } else { done }
}

/// `in_flight` is how many replies were on their way when a process died.
#[track_caller]
fn assert_recovers(cart: &Cart, wanted: &str, in_flight: usize, context: &str) {
    let done = go_on(cart);
    assert_eq!(done.code, 0, "{context}: {}", done.stderr);
    assert_eq!(trees(cart, done), wanted, "{context}");
    let stored = cart.events().iter().filter(|event| event["record"]["type"] == "reply").count();
    assert_eq!(stored, REPLIES, "{context}: a stored reply was bought again");
    assert!(cart.model.roles().len() <= REPLIES + in_flight, "{context}: more than the replies in flight were lost");
}

/// Drives a run to its end, with each process dying at `kill_at`. Returns the points that it added to `known`.
fn meet_points(cart: &mut Cart, kill_at: &str, known: &BTreeSet<String>) -> BTreeSet<String> {
    let file = cart.root.join("points");
    write_file(&file, known.iter().flat_map(|point| [point, "\n"]).collect::<String>());
    cart.stage.env.insert("PROOFRUN_POINTS".into(), file.clone().into());
    cart.stage.env.insert("PROOFRUN_KILL_AT".into(), kill_at.into());
    let deaths = (0..1000).take_while(|_| go_on(cart).code == -9).count();
    cart.stage.env.remove("PROOFRUN_KILL_AT");
    let met = &fs::read_to_string(file).unwrap().lines().map(String::from).collect::<BTreeSet<_>>() - known;
    assert_eq!(deaths, if kill_at == "new" { met.len() } else { 0 });
    met
}

/// Runs `attempt` with 1, 2, 3 and so on, on every core, until it says to stop. Returns how many it was given.
fn sweep(attempt: impl Fn(u32) -> bool + Sync) -> u32 {
    let next = AtomicU32::new(1);
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().unwrap().get() {
            scope.spawn(|| while attempt(next.fetch_add(1, Ordering::Relaxed)) {});
        }
    });
    next.into_inner()
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "only debug builds have kill points")]
fn a_run_that_is_killed_before_and_after_every_journal_write_and_git_effect_ends_at_the_same_commits() {
    let mut clean = three_units();
    let points = meet_points(&mut clean, "never", &BTreeSet::new());
    let wanted = trees(&clean, clean.resume(&[]));
    assert_eq!((wanted.lines().count(), clean.model.roles().len()), (3, REPLIES));
    assert!(points.len() > 2 * clean.events().len(), "only {} kill points", points.len());

    // A recovery goes round some points, which are then left for the next run.
    let mut died_at = BTreeSet::new();
    while !points.is_subset(&died_at) {
        let mut cart = three_units();
        let met = meet_points(&mut cart, "new", &died_at);
        assert!(!met.is_empty(), "never met again: {:?}", &points - &died_at);
        let in_flight = met.iter().filter(|point| point.contains("before-heard reply")).count();
        assert_recovers(&cart, &wanted, in_flight, &format!("{met:#?}"));
        died_at.extend(met);
    }
    println!("{} kills: at the {} points of a clean run, and at those of recoveries", died_at.len(), points.len());
}

#[test]
#[ignore = "a soak of several minutes: scripts/soak"]
fn soak_of_one_kill_in_a_fresh_run_for_each_point() {
    let clean = three_units();
    let wanted = trees(&clean, clean.run(&["--no-proof"]));
    let points = sweep(|point| {
        let mut cart = three_units();
        cart.stage.env.insert("PROOFRUN_KILL_AT".into(), point.to_string().into());
        let killed = cart.run(&["--no-proof"]);
        if killed.code == 0 {
            return false;
        }
        killed.expect(-9);
        cart.stage.env.remove("PROOFRUN_KILL_AT");
        assert_recovers(&cart, &wanted, 1, &format!("kill point {point}"));
        true
    });
    assert!(points as usize > 2 * clean.events().len(), "only {points} kill points");
    println!("{points} kill points");
}

#[test]
#[ignore = "a soak of several minutes: scripts/soak"]
fn soak_of_kills_at_random_moments() {
    let clean = three_units();
    let start = Instant::now();
    let wanted = trees(&clean, clean.run(&["--no-proof"]));
    // How long a run takes, which changes with the load on the machine.
    let whole = Mutex::new(start.elapsed());
    let most = std::env::var("KILLS").map_or(500, |kills| kills.parse().unwrap());
    let kills = AtomicU32::new(0);
    sweep(|seed| {
        let cart = three_units();
        let moment = whole.lock().unwrap().mul_f64(1.1 * fastrand::Rng::with_seed(seed.into()).f64());
        let (mut child, start) = (cart.spawn(&[]), Instant::now());
        while start.elapsed() < moment && child.try_wait().unwrap().is_none() {
            thread::sleep(moment.saturating_sub(start.elapsed()).min(Duration::from_millis(50)));
        }
        child.kill().unwrap();
        if Done::from(child.wait_with_output().unwrap()).code == 0 {
            *whole.lock().unwrap() = start.elapsed();
            return true;
        }
        assert_recovers(&cart, &wanted, 1, &format!("seed {seed}"));
        kills.fetch_add(1, Ordering::Relaxed) + 1 < most
    });
    println!("{} kills, each resumed to the same commits", kills.into_inner());
}
