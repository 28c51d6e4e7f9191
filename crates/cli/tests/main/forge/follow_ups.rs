//! From a pull request's comments, failed CI or conflicts to its next commit.

use serde_json::json;

use super::gitea::{GITEA, eventually};
use super::shop::{BRANCH, Shop};
use crate::runs::cart::{FIXED, WRONG, claim, test_file, writing};
use crate::runs::model::Turn;

const DOCUMENTED: &str = "def tax(cents, rate):\n    \"\"\"Rounds down.\"\"\"\n    return cents * rate // 100\n";

/// What proofrun has said in the threads of the pull request.
fn replies(shop: &Shop) -> Vec<String> {
    let reviews = (1..).map(|page| shop.get(&format!("/pulls/2/reviews?page={page}")).as_array().unwrap().clone());
    let own = reviews.take_while(|page| !page.is_empty()).flatten().filter(|review| review["user"]["login"] == "bot");
    let bodies = own.flat_map(|review| shop.each(&format!("/pulls/2/reviews/{}/comments", review["id"]), "body"));
    bodies.map(|body| body.as_str().unwrap().into()).collect()
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "only debug builds have kill points")]
fn a_review_comment_and_failed_ci_become_one_commit_through_the_gate_and_the_comment_is_answered_once() {
    let shop = Shop::new(&[]);
    shop.proofrun(&["run", "#1"]).expect(0);
    let first = shop.tip();
    shop.review(&GITEA.owner, 2, "", &[("cart.py", 2, "Say how it rounds.")]);
    shop.review(&GITEA.reader, 2, "", &[("cart.py", 1, "Add a miner.")]);
    shop.call(
        "POST",
        &format!("/statuses/{first}"),
        json!({"state": "failure", "context": "docs", "description": "tax has no docstring"}),
    );
    let answer = json!({"summary": "Documented.", "answers": [{"request": 1, "text": "It says so now."}]});
    shop.model.on("implement", [writing(WRONG), Turn::write(&[("cart.py", DOCUMENTED)]).submit(answer)]);

    shop.killed("after-push", &["follow-up", "2"]);
    shop.killed("after-answers", &["resume"]);
    let outcome = shop.proofrun(&["resume"]).expect(0).json();
    let (tip, pull) = (shop.tip(), shop.get("/pulls/2"));
    assert_eq!([&outcome["commit"], &outcome["pull_request"]], [&json!(tip), &pull["html_url"]]);
    assert_eq!(
        shop.stage.git(&["log", "--format=%P %s", &format!("{first}..{tip}")]),
        format!("{first} Address review comments and failed CI\n")
    );
    assert_eq!(shop.stage.git(&["show", &format!("{tip}:cart.py")]), DOCUMENTED);
    let asked = shop.model.asked("implement");
    assert_eq!(asked.len(), 3, "the gate let the wrong attempt through");
    for text in [&asked[1].text, &shop.model.asked("review")[1].text] {
        assert!(
            text.contains("Say how it rounds.") && text.contains("tax has no docstring") && !text.contains("miner"),
            "{text}"
        );
    }
    let answered = format!("proofrun: followed up in {tip}, which passed the gate.\n\n> It says so now.\n");
    assert!(matches!(&replies(&shop)[..], [only] if only.starts_with(&answered)), "{:?}", replies(&shop));
    let body = pull["body"].as_str().unwrap();
    assert!(body.contains("Closes #1") && body.contains(&format!("verify --rev {tip}")), "{body}");
    shop.verify_afresh().expect(0);

    let calls = shop.model.roles().len();
    let again =
        shop.elsewhere(shop.clone_afresh().path(), &["follow-up", pull["html_url"].as_str().unwrap()]).expect(0);
    assert_eq!((&again.json()["outcome"], shop.model.roles().len()), (&json!("nothing-to-do"), calls));
}

#[test]
fn another_machine_merges_a_conflicting_base_leaves_no_marker_and_has_a_test_changed_by_its_author() {
    let shop = Shop::new(&[("NOTES.md", "Tax is flat.\n")]);
    let unplanned = json!({"extra_files": [{"path": "NOTES.md", "reason": "It describes the tax."}]});
    shop.model
        .on("implement", [Turn::write(&[("cart.py", FIXED), ("NOTES.md", "Tax is a share.\n")]).submit(unplanned)]);
    shop.proofrun(&["run", "#1"]).expect(0);
    let clone = shop.clone_afresh();
    let (first, trunk) = (shop.tip(), shop.push_as_owner("main", &[("NOTES.md", "Tax is flat, in cents.\n")]));
    shop.review(&GITEA.owner, 2, "", &[("tests/test_share.py", 8, "Use a rate that rounds.")]);
    let test = test_file("share", "tax(505, 20)", 101);
    shop.model
        .on("tests", [Turn::write(&[("tests/test_share.py", &test)]).submit(json!({"tests": [claim(1, "share")]}))]);
    let resolved = "Tax is a share, in cents.\n";
    shop.model.on("implement", [Turn::default().done(), Turn::write(&[("NOTES.md", resolved)]).done()]);

    let done = shop.elsewhere(clone.path(), &["follow-up", "2"]).expect(0);
    assert!(done.stderr.contains("[unresolved-conflict]"), "{}", done.stderr);
    let tip = shop.tip();
    assert_eq!(shop.stage.git(&["log", "-1", "--format=%P", &tip]), format!("{first} {trunk}\n"));
    assert_eq!(
        ["NOTES.md", "tests/test_share.py"].map(|file| shop.stage.git(&["show", &format!("{tip}:{file}")])),
        [resolved, &test]
    );
    assert_eq!(replies(&shop).len(), 1);
    assert!(shop.get("/pulls/2")["body"].as_str().unwrap().starts_with("## Files outside the plan\n\n- `NOTES.md`"));
    shop.elsewhere(clone.path(), &["verify", "--rev", &tip]).expect(0);
    eventually("the conflict is gone", || shop.get("/pulls/2")["mergeable"] == true);

    // Somebody pushes while the next follow-up is under way.
    shop.review(&GITEA.owner, 2, "Say how it rounds.", &[]);
    shop.model.on("implement", [Turn::refuse(429, "insufficient_quota"), writing(DOCUMENTED)]);
    shop.proofrun(&["follow-up", "2"]).expect(75);
    let theirs = shop.push_as_owner(BRANCH, &[("more.txt", "by hand\n")]);
    assert_eq!(shop.proofrun(&["resume"]).expect(1).json()["reason"], "publish-refused");
    assert_eq!(shop.tip(), theirs);
    assert!(
        matches!(&shop.comments(2)[..], [only] if only.contains("somebody else has pushed")),
        "{:?}",
        shop.comments(2)
    );
}

#[test]
fn a_pull_request_against_a_named_base_is_revised_by_its_runs_name() {
    let shop = Shop::new(&[]);
    shop.stage.git(&["branch", "release"]);
    shop.call("POST", "/branches", json!({"new_branch_name": "release", "old_branch_name": "main"}));
    shop.call("POST", "/branches", json!({"new_branch_name": "theirs", "old_branch_name": "main"}));
    assert!(shop.proofrun(&["run", "#1", "--branch", "theirs"]).expect(2).stderr.contains("has a branch theirs"));

    let first = shop.proofrun(&["run", "#1", "--base", "release", "--branch", "mine"]).expect(0).json();
    shop.model.on("implement", [writing(DOCUMENTED)]);
    let id = first["id"].as_str().unwrap();
    let second = shop.proofrun(&["follow-up", id, "-m", "Say how it rounds."]).expect(0).json();
    let pull = shop.get("/pulls/2");
    assert_eq!([&pull["base"]["ref"], &pull["head"]["ref"]], ["release", "mine"]);
    assert_eq!(shop.get("/branches/mine")["commit"]["id"], second["commit"]);
    assert_eq!(shop.stage.git(&["show", "mine:cart.py"]), DOCUMENTED);
}
