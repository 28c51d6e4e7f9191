//! From a fork's clone to a pull request in its parent, for somebody who may only read the parent.

use serde_json::json;

use super::gitea::{GITEA, eventually};
use super::shop::{BRANCH, Shop};
use crate::runs::cart::{FIXED, writing};

#[test]
fn the_parents_issue_with_its_comments_becomes_one_pull_request_there_which_can_be_followed_up() {
    let mut shop = Shop::new(&[]);
    let fork = shop.call_as(&GITEA.reader, "POST", "/forks", json!({}));
    shop.stage.git(&["remote", "set-url", "origin", fork["clone_url"].as_str().unwrap()]);
    shop.hosted.stage.env.insert("GITEA_TOKEN".into(), GITEA.reader.clone().into());
    let newest = shop.push_as_owner("main", &[("NEWS.md", "The fork lacks this.\n")]);
    // The server's pages hold two items.
    for (token, body) in [
        (&GITEA.reader, "Add a miner."),
        (&GITEA.bot, "proofrun: run 3fa2 stopped (blocked)."),
        (&GITEA.owner, "The rate is a percentage."),
        (&GITEA.bot, "Round down."),
    ] {
        shop.call_as(token, "POST", "/issues/1/comments", json!({"body": body}));
    }

    // With no remote for the parent, the issue's URL names it.
    let issue = shop.get("/issues/1")["html_url"].clone();
    let done = shop.proofrun(&["run", issue.as_str().unwrap(), "--no-proof"]).expect(0);
    let (outcome, pull) = (done.json(), shop.get("/pulls/2"));
    assert_eq!([&pull["html_url"], &pull["head"]["sha"]], [&outcome["pull_request"], &outcome["commit"]]);
    assert_eq!([&pull["head"]["repo"]["id"], &pull["merge_base"]], [&fork["id"], &json!(newest)]);
    assert_eq!((&pull["head"]["ref"], shop.each("/branches", "name")), (&json!(BRANCH), vec![json!("main")]));
    assert!(pull["body"].as_str().unwrap().contains("Closes #1\n"));
    let prompt = &shop.model.asked("plan")[0].text;
    let told =
        ["The rate is a percentage.", "Round down.", "miner", "3fa2 stopped"].map(|words| prompt.contains(words));
    assert_eq!(told, [true, true, false, false], "{prompt}");
    assert!(done.stderr.contains("comments by reader on"), "{}", done.stderr);
    let verify = done.stderr.lines().find_map(|line| line.strip_prefix("  proofrun verify ")?.split_once("    #"));
    shop.stage.proofrun(&["verify"].into_iter().chain(verify.unwrap().0.split(' ')).collect::<Vec<_>>()).expect(0);

    // With one, numbers and labels are the parent's. A comment after the delivery starts no new run.
    shop.stage.git(&["remote", "add", "upstream", &format!("{}/{}.git", GITEA.url, shop.path)]);
    shop.label_the_ticket();
    shop.call("POST", "/issues/1/comments", json!({"body": "Thanks."}));
    assert_eq!(shop.proofrun(&["run", "--label", "agent", "--no-proof"]).expect(0).json()["id"], outcome["id"]);
    shop.review(&GITEA.owner, 2, "", &[("cart.py", 2, "Say how it rounds.")]);
    shop.model.on("implement", [writing(&format!("# Rounds down.\n{FIXED}"))]);
    let followed = shop.proofrun(&["follow-up", "2", "--no-proof"]).expect(0).json();
    assert!(shop.model.asked("implement")[1].text.contains("Say how it rounds."));
    eventually("the push is seen", || shop.get("/pulls/2")["head"]["sha"] == followed["commit"]);
    assert_eq!(shop.pulls(), [2]);
}
