//! A submitted issue, from a private repository, to its pull request.

use serde_json::json;

use super::gitea::GITEA;
use super::shop::{BRANCH, Shop};
use crate::fleet::team::Team;

#[test]
fn a_worker_opens_the_pull_request_with_its_own_token_and_no_token_is_kept() {
    let shop = Shop::new(&[]);
    let with_login = GITEA.url.replace("://", &format!("://owner:{}@", GITEA.owner));
    shop.stage.git(&["remote", "set-url", "origin", &format!("{with_login}/{}.git", shop.path)]);
    let team = Team::new(&shop.stage);
    let _worker = team.worker("one");

    // Its number, its address and its label come to one ticket.
    let label = shop.call("POST", "/labels", json!({"name": "tonight", "color": "#000000"}));
    shop.call("POST", "/issues/1/labels", json!({"labels": [label["id"]]}));
    let address = format!("{with_login}/{}/issues/1", shop.path);
    let report = team.proofrun(&["submit", "#1", &address, "--label", "tonight", "--wait"]).expect(0).json();
    assert_eq!((&report["branch"], &report["pull_request"]), (&BRANCH.into(), &shop.get("/pulls/2")["html_url"]));
    assert_eq!(report["commit"], shop.tip());
    let run = report["id"].as_str().unwrap();
    for kept in [team.history(run), team.stored(run)] {
        assert!(kept.contains(&shop.path) && !kept.contains(&GITEA.owner) && !kept.contains(&GITEA.bot));
    }
}
