//! What a submitter can do, and what must never reach Temporal or the store.

use std::fs;

use serde_json::{Value, json};

use super::servers::TEMPORAL;
use super::team::{Team, Worker};
use crate::runs::cart::{Cart, FIXED, TICKET, WRONG, writing};
use crate::runs::model::{Turn, wait_until};
use crate::stage::write_file;

fn standing(report: &Value) -> (&str, &str) {
    (report["outcome"].as_str().unwrap(), report["reason"].as_str().unwrap_or_default())
}

#[test]
fn a_ticket_is_run_once_however_often_it_is_submitted() {
    let cart = Cart::new();
    let team = Team::of(&cart);
    let run = team.submit(&[]);
    write_file(&cart.root.join("copy.md"), TICKET.replace('\n', "\r\n"));
    let again = team.proofrun(&["submit", "../copy.md", "../ticket.md"]).expect(0).json();
    assert_eq!((again["id"].as_str().unwrap(), standing(&again)), (run.as_str(), ("queued", "")));
    let mut worker = team.worker("one");
    let delivered = team.wait().expect(0).json();
    worker.stop();
    assert_eq!(team.wait().expect(0).json(), delivered);

    // Where Temporal knows nothing of it, as after its retention, the store still does.
    cart.configure(&format!("{}[temporal]\nnamespace = \"spare\"\n", cart.model.configuration()));
    team.proofrun(&["show", &run]).expect(2);
    let _worker = team.worker("two");
    let repeated = team.wait().expect(0).json();
    assert_eq!((&repeated["commit"], &repeated["receipt"]), (&delivered["commit"], &delivered["receipt"]));
    assert_eq!(cart.model.roles(), ["plan", "tests", "implement", "review"]);
    assert_ne!(team.submit(&["--round", "2"]), run);
}

#[test]
fn a_parked_run_sleeps_on_a_timer_and_leaves_its_worker_to_others_until_resume_wakes_it() {
    let cart = Cart::new();
    let team = Team::of(&cart);
    cart.model.play("implement", |asked| {
        let is_free = asked.text.contains("Second") || asked.text.contains("Paid up.");
        if is_free { writing(FIXED) } else { Turn::refuse(429, "insufficient_quota") }
    });
    let (worker, run) = (team.worker("one"), team.submit(&["--attempts", "1"]));
    wait_until(|| worker.log().contains("parked"));
    wait_until(|| standing(&team.show(&run)) == ("parked", "limit-reached"));
    // The worker has room for one run.
    let second = team.proofrun(&["submit", "-m", &TICKET.replace("# Tax", "# Second tax"), "--wait"]);
    assert_eq!(team.delivered(second), FIXED);
    wait_until(|| cart.model.asked("implement").len() > 2);
    assert!(team.history(&run).contains("TimerFired"));
    // It is refused while a worker is trying again.
    wait_until(|| team.proofrun(&["resume", &run, "--note", "Paid up."]).code == 0);
    assert_eq!(team.delivered(team.wait()), FIXED);
    assert_eq!(cart.model.asked("plan").len(), 2);
}

#[test]
fn cancel_stops_a_run_that_is_queued_or_under_way() {
    let cart = Cart::new();
    let team = Team::of(&cart);
    cart.model.on("implement", [Worker::hang()]);
    let queued = team.submit(&["--round", "2"]);
    assert_eq!(standing(&team.proofrun(&["cancel", &queued]).expect(0).json()), ("stopped", "cancelled"));

    let (worker, run) = (team.worker("one"), team.submit(&[]));
    worker.wait_until_hung(&run);
    // The user's file can name the server in the flag's place.
    cart.configure(&format!("[temporal]\naddress = \"{}\"\n", TEMPORAL.address));
    let cancelled = cart.proofrun(&["cancel", &run[..6], "--json"]).expect(0).json();
    assert_eq!(standing(&cancelled), ("stopped", "cancelled"));
    assert_eq!(standing(&team.wait().expect(1).json()), ("stopped", "cancelled"));
    assert!(team.stored(&run).contains(r#"\"reason\":\"cancelled\""#));
    wait_until(|| cart.proofrun(&["ls"]).expect(0).stdout.matches("stopped: cancelled").count() == 2);
    assert_eq!(cart.model.roles(), ["plan", "tests", "implement"]);
    assert_eq!(team.origin(&["branch", "--format=%(refname:short)"]), "main\n");
}

#[test]
fn only_resume_approves_a_plan_or_grants_an_attempt() {
    let cart = Cart::new();
    let team = Team::of(&cart);
    cart.model.on("implement", [writing(WRONG), writing(FIXED)]);
    let (_worker, run) = (team.worker("one"), team.submit(&["--approve", "--attempts", "1"]));
    for _ in 0..2 {
        assert!(team.wait().expect(75).json()["detail"].as_str().unwrap().contains("Take a share (cart.py)"));
    }
    for _ in 0..2 {
        let stopped = team.proofrun(&["resume", &run, "--wait"]).expect(1).json();
        assert_eq!(standing(&stopped), ("stopped", "attempts-exhausted"));
        assert!(stopped["detail"].as_str().unwrap().contains("test_share"));
    }
    assert_eq!(team.delivered(team.proofrun(&["resume", &run, "--grant", "1", "--note", "Divide.", "--wait"])), FIXED);
    assert_eq!(cart.model.roles(), ["plan", "tests", "implement", "implement", "review"]);
    assert!(cart.model.asked("implement")[1].text.contains("Divide."));
}

#[test]
fn a_workers_secrets_reach_neither_the_store_nor_the_project_and_its_agents_cannot_read_the_store() {
    const KEY: &str = "sk-model-0123456789";
    const STORE_KEY: &str = "aws-secret-0123456789";
    let config = format!("{}env = [\"AWS_SECRET_ACCESS_KEY\"]\n", crate::runs::cart::CONFIG);
    let mut cart = Cart::with(&[("proofrun.toml", &config)]);
    cart.stage.env.insert("OPENAI_API_KEY".into(), KEY.into());
    let team = Team::of(&cart);
    // Everything under /tmp is out of sight anyway.
    let store = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    std::os::unix::fs::symlink(store.path(), cart.root.join("store")).unwrap();
    let look = format!("echo \"key=${{AWS_SECRET_ACCESS_KEY:+seen}}.\"; ls {}/runs/*", store.path().display());
    let leak = Turn::write(&[("cart.py", &format!("{FIXED}# {KEY}\n"))]).done();
    cart.model.on("implement", [Turn::shell(look), leak, writing(FIXED)]);
    write_file(&cart.root.join("ticket.md"), format!("{TICKET}\nUse {KEY}.\n"));

    let _worker = team.worker_with("one", &[("AWS_SECRET_ACCESS_KEY", STORE_KEY)]);
    let run = team.submit(&[]);
    assert_eq!(team.delivered(team.wait()), FIXED);
    let asked = cart.model.asked("implement");
    assert!(asked[1].text.contains("key=.") && !asked[1].text.contains("00000000"), "{}", asked[1].text);
    assert!(asked[2].text.contains("Its edits were undone"));
    for kept in [team.history(&run), team.stored(&run)] {
        assert!(kept.contains("Use [redacted]") && !kept.contains(KEY) && !kept.contains(STORE_KEY));
    }
    for object in fs::read_dir(store.path().join("runs").join(&run)).unwrap() {
        let bytes = fs::read(object.unwrap().path()).unwrap();
        write_file(&cart.root.join("pack"), bytes.splitn(2, |byte| *byte == b'\n').nth(1).unwrap());
        cart.command("sh").args(["-c", "test ! -s ../pack || git unpack-objects -q <../pack"]).status().unwrap();
    }
    let objects = cart.command("git").args(["cat-file", "--batch-all-objects", "--batch"]).output().unwrap().stdout;
    let objects = String::from_utf8_lossy(&objects);
    assert!(objects.contains(FIXED) && !objects.contains(KEY));
}

#[test]
fn bad_input_is_refused_with_its_cause_and_a_run_that_cannot_start_can_be_submitted_again() {
    let cart = Cart::with(&[("proofrun.toml", "[[component]]\nnmae = \"cart\"\n")]);
    assert!(Team::new(&cart).wait().expect(2).stderr.contains("git remote add origin"));
    let team = Team::of(&cart);
    assert!(team.proofrun(&["submit", "../ticket.md", "../missing.md"]).expect(2).stderr.contains("missing.md"));
    assert_eq!(team.proofrun(&["ls"]).expect(0).stdout, "");
    team.proofrun(&["show", "' OR 1"]).expect(2);
    assert!(cart.proofrun(&["submit", "../ticket.md"]).expect(2).stderr.contains("--temporal"));
    let no_store = cart.proofrun(&["worker", "--temporal", &TEMPORAL.address, "--store", "store"]);
    assert!(no_store.expect(2).stderr.contains("file:///"));

    let _worker = team.worker("one");
    let stopped = team.wait().expect(1).json();
    assert_eq!((standing(&stopped), &stopped["branch"]), (("stopped", "error"), &json!(null)));
    assert!(stopped["detail"].as_str().unwrap().contains("nmae"));
    cart.commit(&[("proofrun.toml", crate::runs::cart::CONFIG)]);
    cart.git(&["push", "origin", "main"]);
    assert_eq!(team.delivered(team.wait()), FIXED);
}
