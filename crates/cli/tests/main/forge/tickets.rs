//! From an issue to its pull request.

use serde_json::{Value, json};

use super::gitea::GITEA;
use super::shop::{BRANCH, Shop};
use crate::runs::cart::{BUGGY, CONFIG, FIXED, TICKET, claim, test_file, writing};
use crate::runs::model::Turn;

#[test]
fn an_issue_becomes_one_ready_pull_request_whose_receipt_a_fresh_clone_verifies_until_a_commit_is_added() {
    let shop = Shop::new(&[]);
    shop.stage.commit(&[("unpushed.txt", "mine\n")]);
    let done = shop.proofrun(&["run", "#1"]).expect(0);
    let (outcome, pull, tip) = (done.json(), shop.get("/pulls/2"), shop.tip());
    assert_eq!([&outcome["outcome"], &outcome["branch"], &outcome["commit"]], ["delivered", BRANCH, &tip]);
    assert_eq!((&outcome["pull_request"], shop.pulls()), (&pull["html_url"], vec![json!(2)]));
    assert_eq!(
        [&pull["title"], &pull["draft"], &pull["base"]["ref"]],
        [&json!("Tax is a share"), &json!(false), &json!("main")]
    );
    assert!(done.stderr.contains("nothing has reported yet"), "{}", done.stderr);
    let body = pull["body"].as_str().unwrap();
    for words in [
        "Closes #1\n",
        "20% tax on 500 cents is 100 cents\n  - 🔴 before, 🟢 after: `test_share` in `tests/test_share.py`",
        "| cart test | 1 passed, 0 failed, 0 skipped | 2 passed, 0 failed, 0 skipped |",
        &format!("proofrun verify --rev {tip} --base origin/main"),
    ] {
        assert!(body.contains(words), "{words} is not in {body}");
    }
    assert_eq!(shop.stage.git(&["diff", "--name-only", "origin/main", &tip]), "cart.py\ntests/test_share.py\n");
    let status = &shop.get(&format!("/commits/{tip}/status"))["statuses"][0];
    assert_eq!([&status["context"], &status["status"]], ["proofrun/gate", "success"]);
    assert_eq!(shop.comments(1), [format!("proofrun: delivered as {}", pull["html_url"].as_str().unwrap())]);
    assert!(!shop.stage.proofrun(&["log", "--json"]).expect(0).stdout.contains(&GITEA.bot));

    shop.verify_afresh().expect(0);
    let theirs = shop.push_as_owner(BRANCH, &[("notes.txt", "by hand\n")]);
    assert_eq!(shop.verify_afresh().expect(1).json()["reason"], "no-receipt");

    let calls = shop.model.roles().len();
    assert!(shop.proofrun(&["run", "1"]).expect(2).stderr.contains("somebody else has pushed"));
    // To a batch it is still delivered, and ticking its criteria off is no edit.
    shop.label_the_ticket();
    shop.tick_the_ticket();
    assert_eq!(shop.proofrun(&["run", "--label", "agent"]).expect(0).json()["id"], outcome["id"]);
    assert_eq!((shop.tip(), shop.model.roles().len()), (theirs.clone(), calls));

    shop.proofrun(&["follow-up", "2"]).expect(0);
    assert_eq!(shop.model.roles()[calls..], ["review"]);
    assert_eq!(shop.stage.git(&["rev-parse", &format!("{}^", shop.tip())]).trim(), theirs);
    shop.verify_afresh().expect(0);
    shop.proofrun(&["run", "1"]).expect(2);
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "only debug builds have kill points")]
fn kills_after_the_push_and_after_the_creation_and_a_rerun_leave_one_pull_request_and_one_comment() {
    let shop = Shop::new(&[]);
    shop.killed("after-push", &["run", "#1"]);
    let (pushed, calls) = (shop.tip(), shop.model.roles().len());
    assert_eq!(shop.pulls().len(), 0);
    shop.killed("after-pull-request", &["resume"]);
    assert_eq!((shop.pulls(), shop.comments(1).len()), (vec![json!(2)], 0));
    for point in ["after-status", "after-comment"] {
        shop.killed(point, &["resume"]);
    }
    let resumed = shop.proofrun(&["resume"]).expect(0).json();
    assert_eq!((shop.tip(), shop.model.roles().len()), (pushed.clone(), calls));
    assert_eq!((shop.pulls(), shop.comments(1).len()), (vec![json!(2)], 1));

    let issue = shop.call("PATCH", "/issues/1", json!({"title": "Tax is a percentage"}));
    let rerun =
        shop.elsewhere(shop.clone_afresh().path(), &["run", issue["html_url"].as_str().unwrap()]).expect(0).json();
    assert_eq!((&rerun["pull_request"], &rerun["commit"]), (&resumed["pull_request"], &json!(shop.tip())));
    assert_ne!(rerun["commit"], pushed);
    assert_eq!(
        (shop.each("/pulls?state=all", "title"), shop.comments(1).len()),
        (vec![json!("Tax is a percentage")], 1)
    );
}

#[test]
fn a_missing_ticket_token_or_scope_is_named_before_any_model_call_and_no_pr_writes_nothing() {
    let shop = Shop::new(&[]);
    for (token, arguments, words) in [
        (GITEA.bot.as_str(), ["run", "#9"], "issue #9 was not found"),
        (&GITEA.bot, ["follow-up", "9"], "pull request #9 was not found"),
        (&GITEA.bot, ["run", "ENG-1"], "set LINEAR_API_KEY"),
        ("", ["run", "#1"], "set GITEA_TOKEN"),
        ("0123456789abcdef0123456789abcdef01234567", ["run", "#1"], "refused the token from GITEA_TOKEN"),
        (&GITEA.narrow, ["run", "#1"], "write:issue"),
        (&GITEA.reader, ["run", "../ticket.md"], "write access to the repository"),
    ] {
        let said = shop.proofrun_with(Some(("GITEA_TOKEN", token)), &arguments).expect(2).stderr;
        assert!(said.contains(words), "{said}");
    }
    assert_eq!(shop.model.roles(), [""; 0]);

    let outcome = shop.proofrun_with(Some(("GITEA_TOKEN", &GITEA.reader)), &["run", "1", "--no-pr"]).expect(0).json();
    assert_eq!([&outcome["branch"], &outcome["pull_request"]], [&json!(BRANCH), &Value::Null]);
    assert_eq!(
        (shop.each("/branches", "name"), shop.pulls().len(), shop.comments(1).len()),
        (vec![json!("main")], 0, 0)
    );
}

#[test]
fn an_outage_at_the_end_parks_the_run_and_resume_only_delivers() {
    let shop = Shop::new(&[]);
    let relay = shop.behind_a_relay("");
    let switch = relay.clone();
    shop.model.play("review", move |_| {
        switch.set_up(false);
        Turn::result(json!({"findings": []}))
    });
    let parked = shop.proofrun(&["run", "../ticket.md"]).expect(75).json();
    assert_eq!([&parked["outcome"], &parked["reason"]], ["parked", "unreachable"]);
    assert_eq!(shop.stage.git(&["show", &format!("{}:cart.py", parked["branch"].as_str().unwrap())]), FIXED);

    relay.set_up(true);
    let calls = shop.model.roles().len();
    let delivered = shop.proofrun(&["resume"]).expect(0).json();
    let pull = shop.get("/pulls/2");
    assert_eq!([&delivered["pull_request"], &parked["commit"]], [&pull["html_url"], &pull["head"]["sha"]]);
    assert_eq!(shop.model.roles().len(), calls);
}

#[test]
fn the_tickets_one_comment_and_its_label_follow_a_run_that_stops_and_then_delivers_a_draft() {
    let shop = Shop::new(&[]);
    shop.configure(&GITEA.url, "acme", "[tracker]\non_start = 'doing'\non_stop = 'stuck'\non_delivery = 'done'\n");
    for name in ["stuck", "done"] {
        shop.call("POST", "/labels", json!({"name": name, "color": "#000000"}));
    }
    shop.model.on("implement", [Turn::result(json!({"blocked": "Ask @owner how to round."})), writing(FIXED)]);
    let stopped = shop.proofrun(&["run", "#1"]).expect(1);
    let before_any_step = stopped.stderr.split_once("provision").unwrap().0;
    assert!(
        before_any_step.contains("will be a draft") && before_any_step.contains("no label named doing"),
        "{before_any_step}"
    );
    let reason = format!(
        "proofrun: run {} stopped (blocked).\n\n> Ask @\u{2060}owner how to round.",
        stopped.json()["id"].as_str().unwrap()
    );
    assert_eq!((shop.comments(1), shop.each("/issues/1/labels", "name")), (vec![reason], vec![json!("stuck")]));

    shop.call("PATCH", "/issues/1", json!({"body": "- [ ] something else entirely"}));
    shop.proofrun(&["resume", "--note", "Round down."]).expect(0);
    assert!(!shop.model.asked("review")[0].text.contains("something else"));
    let (pull, comments) = (shop.get("/pulls/2"), shop.comments(1));
    assert_eq!(pull["draft"], true);
    assert!(
        pull["body"].as_str().unwrap().starts_with("**This is a draft because** the reviewer's model is from the same")
    );
    assert!(
        matches!(&comments[..], [only] if only.starts_with("proofrun: delivered as the draft http")),
        "{comments:?}"
    );
    assert_eq!(shop.each("/issues/1/labels", "name"), ["done"]);
}

#[test]
fn a_pull_request_whose_only_acceptance_test_stays_hollow_is_a_draft() {
    let shop = Shop::new(&[]);
    let hollow = test_file("share", "tax.__doc__", "'Share'");
    let author = || Turn::write(&[("tests/test_share.py", &hollow)]).submit(json!({"tests": [claim(1, "share")]}));
    shop.model.on("tests", [author(), author()]);
    shop.model.on("implement", [writing(&BUGGY.replace(":\n", ":\n    'Share'\n"))]);
    shop.proofrun(&["run", "#1"]).expect(0);
    assert!(shop.model.asked("tests")[1].text.contains("[test-proves-nothing]"));
    let pull = shop.get("/pulls/2");
    let body = pull["body"].as_str().unwrap();
    assert_eq!(pull["draft"], true);
    assert!(body.starts_with("**This is a draft because** no criterion is proved by a test.\n"), "{body}");
}

#[test]
fn a_projects_secret_in_a_tickets_title_reaches_neither_the_branch_nor_the_pull_request() {
    const SECRET: &str = "7c41e09b5d3f";
    let shop = Shop::new(&[(".gitignore", ".env\n")]);
    shop.stage.commit(&[("proofrun.toml", &format!("{CONFIG}copy = ['.env']\n"))]);
    shop.git_as_owner(&["push", "origin", "main"]);
    shop.stage.write(&[(".env", &format!("API_KEY={SECRET}\n"))]);
    let outcome = shop.proofrun(&["run", "-m", &TICKET.replace("share", SECRET)]).expect(0).json();
    let pull = shop.get("/pulls/2");
    assert_eq!([&pull["head"]["ref"], &pull["title"]], [&outcome["branch"], &json!("Tax is a [redacted]")]);
    assert!(!pull.to_string().contains(SECRET), "{pull}");
}
