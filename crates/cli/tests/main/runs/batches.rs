//! Several tickets at once: what they share, and what they do not.

use std::fs;

use serde_json::{Value, json};

use super::cart::{CONFIG, Cart, FIXED, TICKET, WRONG, writing};
use super::model::Turn;
use crate::stage::{Done, write_file};

const TICKETS: [&str; 3] = ["../a.md", "../b.md", "../c.md"];

/// Three tickets with one title, which tell themselves apart by their last line.
fn backlog(files: &[(&str, &str)]) -> Cart {
    let cart = Cart::with(files);
    for name in TICKETS {
        write_file(&cart.repo.join(name), format!("{TICKET}\nFrom {name}\n"));
    }
    cart
}

fn run(cart: &Cart, flags: &[&str]) -> Done {
    cart.proofrun(&[&["run", "--json", "--no-proof"], &TICKETS[..], flags].concat())
}

fn column(done: &Done, field: &str) -> Value {
    done.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()[field].clone()).collect()
}

#[test]
fn each_ticket_gets_its_own_run_and_branch_and_a_second_batch_pays_for_nothing() {
    let cart = backlog(&[]);
    cart.model.play("implement", |asked| writing(if asked.text.contains("From ../b.md") { WRONG } else { FIXED }));
    let first = run(&cart, &["--jobs", "3", "--attempts", "1", "--batch-cost", "1"]).expect(1);
    assert_eq!(first.stderr.matches("--batch-cost cannot count").count(), 1, "{}", first.stderr);
    assert_eq!(column(&first, "ticket"), json!(TICKETS));
    assert_eq!(column(&first, "outcome"), json!(["delivered", "stopped", "delivered"]));
    let branches = cart.git(&["branch", "--list", "proofrun/*", "--format=%(refname:short)"]);
    assert_eq!(branches, "proofrun/tax-is-a-share\nproofrun/tax-is-a-share-2\n");

    let calls = cart.model.roles().len();
    assert_eq!(run(&cart, &["--jobs", "3"]).expect(1).stdout, first.stdout);
    assert_eq!(cart.model.roles().len(), calls);

    write_file(&cart.root.join("b.md"), format!("{TICKET}\nIn other words\n"));
    cart.git(&["branch", "--force", column(&first, "branch")[2].as_str().unwrap(), "main"]);
    let ids = column(&run(&cart, &[]).expect(0), "id");
    assert_eq!([0, 1, 2].map(|index| ids[index] == column(&first, "id")[index]), [true, false, false]);
}

#[test]
fn a_ticket_that_is_named_in_two_ways_gets_one_run() {
    let cart = backlog(&[]);
    let done = cart.proofrun(&["run", "--json", "--jobs", "2", "../a.md", "./../a.md"]).expect(0);
    assert_eq!(column(&done, "outcome"), json!(["delivered", "delivered"]));
    assert_eq!(column(&done, "id")[0], column(&done, "id")[1]);
    assert_eq!(cart.model.asked("plan").len(), 1);
}

#[test]
fn one_usage_limit_parks_every_run_and_the_same_command_goes_on() {
    let cart = backlog(&[]);
    cart.model.on("implement", [Turn::refuse(429, "insufficient_quota"), writing(FIXED)]);
    let parked = run(&cart, &["--jobs", "3", "--agent-jobs", "1", "--attempts", "1"]).expect(75);
    assert_eq!(column(&parked, "reason"), json!(["limit-reached", "limit-reached", "limit-reached"]));
    assert_eq!(cart.model.asked("implement").len(), 1);
    assert_eq!(column(&run(&cart, &["--jobs", "3"]).expect(0), "id"), column(&parked, "id"));
    assert_eq!(cart.model.asked("plan").len(), 3);
}

#[test]
fn a_batch_stops_at_its_cost_limit_and_goes_on_under_a_new_one() {
    let cart = backlog(&[]);
    // Each call costs a dollar, and a ticket takes four.
    let price = "kind = \"openai\"\nprice = { input = 10000.0, output = 0.0 }";
    cart.configure(&cart.model.configuration().replace("kind = \"openai\"", price));
    let stopped = run(&cart, &["--batch-cost", "5.5"]).expect(1);
    assert_eq!(column(&stopped, "reason"), json!([null, "cost-exhausted", "cost-exhausted"]));
    assert_eq!(column(&stopped, "cost"), json!([4.0, 2.0, 0.0]));
    assert_eq!(column(&run(&cart, &["--batch-cost", "7"]).expect(0), "cost"), json!([4.0, 4.0, 4.0]));
}

#[test]
fn runs_share_one_baseline_and_take_turns_at_the_tests() {
    let cart = backlog(&[]);
    let shared = cart.root.join("shared");
    fs::create_dir(&shared).unwrap();
    let build =
        "mkdir $0/busy && cksum cart.py tests/*.py | cksum >> $0/built; sleep 0.1; rmdir $0/busy || touch $0/met";
    cart.commit(&[("proofrun.toml", &format!("{CONFIG}build = \"sh -c '{build}' {}\"\n", shared.display()))]);
    cart.configure(&format!("{}[sandbox]\nwrite = [{shared:?}]\n", cart.model.configuration()));
    run(&cart, &["--jobs", "3", "--test-jobs", "1"]).expect(0);
    let built = fs::read_to_string(shared.join("built")).unwrap();
    let base = built.lines().next().unwrap();
    assert_eq!(built.lines().filter(|tree| *tree == base).count(), 1, "{built}");
    assert!(!shared.join("met").exists());
}

#[test]
fn what_would_fail_every_ticket_is_said_once_and_before_any_model_call() {
    let cart = backlog(&[]);
    let refused = run(&cart, &["--jobs", "3", "--agent", "nobody"]).expect(2);
    assert_eq!((refused.stderr.matches("no agent named").count(), refused.stdout.as_str()), (1, ""));
    write_file(&cart.root.join("c.md"), "");
    assert!(run(&cart, &[]).expect(2).stderr.contains("../c.md: the ticket is empty"));
    assert!(cart.model.roles().is_empty());
}
