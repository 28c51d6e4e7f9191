//! `run --label` and `--watch`, while people and outages change what there is to do.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Child;
use std::sync::mpsc;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::gitea::eventually;
use super::shop::Shop;
use crate::runs::model::Turn;

const WATCH: [&str; 6] = ["run", "--label", "agent", "--watch", "--interval", "1s"];

/// A command with `--json`, whose output can be read while it runs.
struct Background {
    child: Child,
    stdout: PathBuf,
    stderr: PathBuf,
}

impl Background {
    fn start(shop: &Shop, arguments: &[&str]) -> Self {
        let folder = tempfile::tempdir_in(&shop.stage.root).unwrap().keep();
        let (stdout, stderr) = (folder.join("stdout"), folder.join("stderr"));
        let mut command = shop.stage.proofrun_command(arguments);
        command.arg("--json").stdout(File::create(&stdout).unwrap()).stderr(File::create(&stderr).unwrap());
        Self { child: command.spawn().unwrap(), stdout, stderr }
    }

    fn said(&self) -> String {
        fs::read_to_string(&self.stderr).unwrap()
    }

    fn await_words(&self, words: &str) {
        eventually(words, || self.said().contains(words));
    }

    /// One field of each whole line so far.
    fn column(&self, field: &str) -> Vec<Value> {
        let text = fs::read_to_string(&self.stdout).unwrap();
        let lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        lines.map(|line| serde_json::from_str::<Value>(line).unwrap()[field].clone()).collect()
    }

    fn await_lines(&self, count: usize) {
        eventually("a run ends", || self.column("id").len() >= count);
    }

    fn interrupt(&mut self) {
        kill_process(Pid::from_child(&self.child), Signal::INT).unwrap();
        self.expect(130);
    }

    #[track_caller]
    fn expect(&mut self, code: i32) {
        eventually("it exits", || self.child.try_wait().unwrap().is_some());
        assert_eq!(self.child.wait().unwrap().code(), Some(code), "{}", self.said());
    }
}

impl Drop for Background {
    /// A watch would outlive a test that fails.
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn blocked() -> Turn {
    Turn::result(json!({"blocked": "Which way?"}))
}

/// Has the planner answer `blocked`, and only once the sender is dropped. The receiver hears of each call.
fn hold_the_planner(shop: &Shop) -> (mpsc::Receiver<()>, mpsc::Sender<()>) {
    let ((tell, called), (hold, released)) = (mpsc::channel(), mpsc::channel());
    shop.model.play("plan", move |_| {
        let _ = tell.send(()).map(|()| released.recv());
        blocked()
    });
    (called, hold)
}

#[test]
fn a_watch_runs_each_new_or_edited_ticket_once_outlasts_an_outage_and_parks_its_run_at_ctrl_c() {
    let shop = Shop::new(&[]);
    let relay = shop.behind_a_relay("");
    let mut watch = Background::start(&shop, &WATCH);
    watch.await_words("no open ticket has the label `agent`");
    let label = shop.label_the_ticket();
    watch.await_lines(1);
    assert_eq!(watch.column("pull_request"), [shop.get("/pulls/2")["html_url"].clone()]);

    shop.model.on("plan", [blocked()]);
    shop.call("POST", "/issues", json!({"title": "Round the tax", "labels": [label]}));
    watch.await_lines(2);
    shop.tick_the_ticket();
    shop.call("POST", "/issues/3/comments", json!({"body": "Good question."}));
    relay.await_a_whole_look();

    relay.set_up(false);
    watch.await_words("cannot look for tickets: cannot reach");
    let (called, hold) = hold_the_planner(&shop);
    shop.call("PATCH", "/issues/3", json!({"body": "Round it down."}));
    relay.set_up(true);
    eventually("the edit is planned", || called.try_recv().is_ok());
    watch.interrupt();
    drop(hold);

    assert_eq!(watch.column("ticket"), ["#1", "#3", "#3"]);
    assert_eq!(watch.column("reason"), [Value::Null, json!("blocked"), json!("interrupted")]);
    let ids = watch.column("id");
    assert!(ids[1] != ids[2] && shop.comments(3)[0].contains("stopped (blocked)"));

    let mut again = Background::start(&shop, &["run", "--label", "agent"]);
    again.expect(1);
    assert_eq!(again.column("id"), [ids[0].clone(), ids[2].clone()]);
    assert!(shop.model.asked("plan").last().unwrap().text.contains("Round it down."));
}

#[test]
fn an_edit_waits_for_the_run_before_it_an_unlabelled_ticket_leaves_the_queue_and_the_cost_limit_ends_the_watch() {
    let shop = Shop::new(&[]);
    // Each call costs a dollar.
    let relay = shop.behind_a_relay("[agents.plan.price]\ninput = 10000.0\noutput = 0.0\n");
    let (label, (called, hold)) = (shop.label_the_ticket(), hold_the_planner(&shop));
    let mut watch = Background::start(&shop, &[&WATCH[..], &["--jobs", "2", "--batch-cost", "2.5"]].concat());
    eventually("the ticket is planned", || called.try_recv().is_ok());

    shop.call("PATCH", "/issues/1", json!({"title": "Tax is a percentage"}));
    for title in ["Takes the free job", "Is called off"] {
        shop.call("POST", "/issues", json!({"title": title, "labels": [label]}));
    }
    watch.await_words("Takes the free job");
    relay.await_a_whole_look();
    shop.call("DELETE", "/issues/3/labels", Value::Null);
    relay.await_a_whole_look();
    assert!(!watch.said().contains("Tax is a percentage"), "{}", watch.said());

    drop(hold);
    watch.expect(1);
    let mut tickets = watch.column("ticket");
    tickets.sort_by_key(Value::to_string);
    assert_eq!(tickets, ["#1", "#1", "#2"]);
    assert_eq!(watch.column("cost"), [1.0; 3]);
    for words in ["the watch ends here. The batch has cost $3.00", "Delivered 0 of 3 tickets"] {
        assert!(watch.said().contains(words), "{}", watch.said());
    }
}

#[test]
fn a_forge_that_is_down_before_a_run_begins_parks_it_or_is_waited_for_and_a_park_is_told_to_the_ticket() {
    let shop = Shop::new(&[]);
    let relay = shop.behind_a_relay("[tracker]\non_stop = 'agent'\n");
    shop.call("POST", "/labels", json!({"name": "agent", "color": "#000000"}));
    relay.set_up(false);
    let commands: [&[&str]; 5] = [
        &["run", "#1"],
        &["run", "#1", "../ticket.md", "--jobs", "2"],
        &["run", "--label", "agent"],
        &WATCH,
        &["run", "#1", "--wait", "--approve"],
    ];
    let [mut one, mut two, mut labelled, mut watch, mut patient] =
        commands.map(|arguments| Background::start(&shop, arguments));
    for (command, lines) in [(&mut one, 1), (&mut two, 2), (&mut labelled, 0)] {
        command.expect(75);
        let columns = ["id", "outcome", "reason"].map(|field| command.column(field));
        assert_eq!(columns, [Value::Null, json!("parked"), json!("unreachable")].map(|value| vec![value; lines]));
    }
    watch.await_words("; waiting 5 s");
    watch.interrupt();

    patient.await_words("; waiting 5 s");
    relay.set_up(true);
    patient.expect(75);
    let headline = format!("proofrun: run {} parked (awaiting-approval).", patient.column("id")[0].as_str().unwrap());
    assert!(matches!(&shop.comments(1)[..], [only] if only.starts_with(&headline)), "{:?}", shop.comments(1));
    assert_eq!(shop.get("/issues/1/labels"), json!([]));
}
