//! Linear, with every operation run against the schema in its SDK.

use proofrun_forge::{Labelled, TicketName, Tracker, notify};
use serde_json::json;

use crate::server::{NOTICE, Server, Step, TOKEN, commented, comments_in, graphql, notice, on, page, services};

fn linear(script: impl IntoIterator<Item = Step>) -> (Server, Box<dyn Tracker>) {
    let server = Server::start(Some("linear"), script);
    let services = services(&format!("[tracker]\napi_url = '{}/graphql'", server.url), &[("LINEAR_API_KEY", TOKEN)]);
    let ticket = services.locate(&TicketName::parse("ENG-1").unwrap(), None).unwrap();
    (server, services.tracker(&ticket).unwrap())
}

fn failure(status: u16, message: &str, kind: &str) -> Step {
    on("POST /graphql", status, json!({"data": null, "errors": [{"message": message, "extensions": {"type": kind}}]}))
}

#[test]
fn a_ticket_is_read_once_the_rate_limit_lifts() {
    let issue = json!({"issue": {"title": "Add it", "description": "- [ ] one", "url": "u"}});
    let (server, tracker) = linear([failure(400, "Slow down", "ratelimited"), graphql(issue)]);
    assert_eq!(tracker.ticket("ENG-1").unwrap().markdown(), "# Add it\n\n- [ ] one\n");
    assert_eq!(server.seen()[1].authorization.as_deref(), Some(TOKEN));
}

#[test]
fn a_missing_ticket_a_wrong_key_and_a_missing_scope_are_each_named() {
    let (_server, tracker) = linear([
        failure(200, "Entity not found: Issue", "invalid input"),
        failure(400, "Authentication required", "authentication error"),
        failure(400, "Invalid scope: `write` required", "forbidden"),
        failure(200, "Entity not found: Comment", "invalid input"),
    ]);
    assert!(tracker.ticket("ENG-1").unwrap_err().to_string().starts_with("the ticket ENG-1 was not found"));
    assert!(tracker.ticket("ENG-1").unwrap_err().to_string().contains("refused the token from LINEAR_API_KEY"));
    assert!(tracker.check_commenting("ENG-1").unwrap_err().to_string().contains("`write` required"));
    tracker.check_commenting("ENG-1").unwrap();
}

#[test]
fn the_comment_is_created_once_and_then_updated() {
    let comments = |nodes| graphql(json!({"issue": {"comments": page(nodes)}}));
    let notice_by = |id, is_me| {
        let user = json!({"id": id, "name": id, "app": false, "isMe": is_me});
        json!({"id": id, "body": "proofrun: stopped", "createdAt": "2026-01-01", "user": user})
    };
    let (server, tracker) = linear([
        comments(json!([])),
        graphql(json!({"commentCreate": {"success": true}})),
        comments(json!([notice_by("c0", false), notice_by("c1", true)])),
        graphql(json!({"commentUpdate": {"success": true}})),
    ]);
    for _ in 0..2 {
        notify(&*tracker, "ENG-1", &notice()).unwrap();
    }
    assert_eq!(server.body(1)["variables"], json!({"id": "ENG-1", "body": NOTICE}));
    assert_eq!(server.body(3)["variables"], json!({"id": "c1", "body": NOTICE}));
}

#[test]
fn a_ticket_moves_by_the_name_of_its_teams_state() {
    let states = || graphql(json!({"issue": {"team": {"states": {"nodes": [{"id": "s1", "name": "In Review"}]}}}}));
    let (server, tracker) = linear([states(), graphql(json!({"issueUpdate": {"success": true}})), states()]);
    tracker.move_to("ENG-1", "in review", &[]).unwrap();
    assert_eq!(server.body(1)["variables"]["state"], "s1");
    assert!(
        tracker.move_to("ENG-1", "Shipped", &[]).unwrap_err().to_string().ends_with("no state Shipped, only In Review")
    );
}

#[test]
fn a_label_is_looked_up_only_in_a_tracker_that_the_settings_name() {
    let issue = |key, day| json!({"identifier": key, "createdAt": format!("2026-01-0{day}T00:00:00.000Z"), "title": "Add it", "description": "Soon"});
    let server = Server::start(
        Some("linear"),
        [graphql(json!({"issues": page(json!([issue("ENG-9", 2), issue("OPS-4", 1)]))}))],
    );
    let labelled = |kind| {
        let config = format!("[tracker]\n{kind}\napi_url = '{}/graphql'", server.url);
        services(&config, &[("LINEAR_API_KEY", TOKEN)]).labelled("agents", None)
    };
    assert!(labelled("").unwrap_err().to_string().starts_with("there is nowhere to look for labels"));
    assert_eq!(
        labelled("kind = 'linear'").unwrap(),
        ["OPS-4", "ENG-9"].map(|key| Labelled::new(key, "Add it", "Soon"))
    );
    assert_eq!(server.body(0)["variables"], json!({"label": "agents"}));
}

#[test]
fn a_ticket_has_the_comments_of_its_creator_and_of_members_oldest_first() {
    let comment = |day: u32, kind: &str, id: &str| json!({"id": id, "body": id, "createdAt": format!("2026-01-0{day}"), kind: {"id": id, "name": id, "app": id == "app", "isMe": false}});
    let comments = [
        comment(4, "user", "member"),
        comment(3, "user", "app"),
        comment(2, "externalUser", "other"),
        comment(1, "externalUser", "creator"),
    ];
    let (_server, tracker) = linear([
        graphql(json!({"issue": {"title": "Add it", "url": "u", "externalUserCreator": {"id": "creator"}}})),
        graphql(json!({"issue": {"comments": page(json!(comments))}})),
    ]);
    assert_eq!(comments_in(&commented(&*tracker, "ENG-1", 1000)), ["creator", "member"]);
}
