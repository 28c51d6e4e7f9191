//! GitLab, with routes and replies as its documentation gives them.

use proofrun_forge::{
    CheckState, ForgeError, Labelled, check_replying, feedback, notify, propose, reopen_unless_decided,
};
use serde_json::{Value, json};

use crate::server::{NOTICE, Server, Step, commented, comments_in, notice, on, proposal, pull};

const FIND: &str =
    "GET /api/v4/projects/team%2Fapp/merge_requests?per_page=100&source_branch=proofrun%2Fissue-3&state=all";

fn request(title: &str) -> Value {
    json!({
        "iid": 7, "web_url": "https://forge.example/pull/7", "title": title, "description": null, "state": "opened",
        "draft": title.starts_with("Draft"), "source_branch": "proofrun/issue-3", "target_branch": "main", "sha": "abc",
        "source_project_id": 1, "target_project_id": 1,
    })
}

fn note(id: u64, author: u64, body: &str, resolved: Option<bool>) -> Value {
    json!({
        "id": id, "body": body, "author": {"id": author, "username": format!("user{author}")}, "system": false,
        "resolvable": resolved.is_some(), "resolved": resolved, "position": {"new_path": "a.py", "new_line": null, "old_line": 9},
    })
}

fn me() -> Step {
    on("GET /api/v4/user", 200, json!({"id": 1, "username": "user1"}))
}

#[test]
fn a_draft_is_marked_in_the_title_and_made_ready_by_taking_the_mark_off() {
    let draft = request("Draft: Add it");
    let server = Server::start(
        None,
        [
            on(FIND, 200, json!([])),
            on("POST /merge_requests", 201, draft.clone()),
            on(FIND, 200, json!([draft])),
            on("PUT /merge_requests/7", 200, request("Add it")),
        ],
    );
    let forge = server.forge("gitlab");
    assert_eq!(propose(&*forge, &proposal(true)).unwrap().title, "Add it");
    let mut ready = proposal(false);
    ready.title = "[Draft] draft: Add it".into();
    propose(&*forge, &ready).unwrap();
    let created = json!({"title": "Draft: Add it", "description": "Body", "source_branch": "proofrun/issue-3", "target_branch": "main"});
    assert_eq!([server.body(1), server.body(3)], [created, json!({"title": "Add it", "description": "Body"})]);
}

#[test]
fn a_read_only_token_is_told_the_scope_it_lacks() {
    let server = Server::start(
        None,
        [
            on("GET /projects/team%2Fapp", 200, json!({"default_branch": "main"})),
            on(
                "POST /merge_requests",
                403,
                json!({"error": "insufficient_scope", "error_description": "Too low.", "scope": "api"}),
            ),
        ],
    );
    let error = server.forge("gitlab").check_access().unwrap_err();
    assert!(matches!(&error, ForgeError::MissingScope { needed, .. } if needed == "api (Too low.)"), "{error}");
}

#[test]
fn an_issue_is_read_commented_on_in_place_and_labelled() {
    let notes = json!([note(4, 2, "proofrun: stopped", None), note(5, 1, "proofrun: stopped", None)]);
    let server = Server::start(
        None,
        [
            on("GET /issues/3", 200, json!({"title": "Add it", "description": null, "web_url": "u"})),
            me(),
            on("GET /issues/3/notes?per_page=100&sort=asc", 200, notes),
            on("PUT /issues/3/notes/5", 200, json!({})),
            on("PUT /issues/3", 200, json!({})),
        ],
    );
    let forge = server.forge("gitlab");
    assert_eq!(forge.ticket("3").unwrap().title, "Add it");
    notify(&*forge, "3", &notice()).unwrap();
    forge.move_to("3", "review", &["doing", "stuck"]).unwrap();
    assert_eq!(
        [server.body(3), server.body(4)],
        [json!({"body": NOTICE}), json!({"add_labels": "review", "remove_labels": "doing,stuck"})]
    );
}

fn gate_statuses(statuses: Value) -> Step {
    on("GET /repository/commits/abc/statuses?name=proofrun%2Fgate", 200, statuses)
}

fn head_pipeline(pipeline: Value) -> Step {
    on("GET /merge_requests/7", 200, json!({"head_pipeline": pipeline}))
}

#[test]
fn the_gate_status_is_set_once_in_the_merge_requests_own_pipeline() {
    let set = json!({"id": 1, "name": "proofrun/gate", "status": "success"});
    let server = Server::start(
        None,
        [
            gate_statuses(json!([])),
            head_pipeline(Value::Null),
            head_pipeline(json!({"id": 8, "sha": "abc", "ref": "refs/merge-requests/7/head"})),
            on("POST /statuses/abc", 409, json!({"message": "Another update to this commit status is in progress"})),
            on("POST /statuses/abc", 201, set.clone()),
            gate_statuses(json!([set])),
        ],
    );
    for _ in 0..2 {
        server.forge("gitlab").set_gate_status(&pull(), "abc").unwrap();
    }
    assert_eq!(
        [&server.body(4)["pipeline_id"], &server.body(4)["ref"]],
        [&json!(8), &json!("refs/merge-requests/7/head")]
    );
}

#[test]
fn the_gate_status_never_gets_a_pipeline_of_its_own() {
    for pipeline in [Value::Null, json!({"id": 8, "sha": "merged", "ref": "refs/merge-requests/7/merge"})] {
        let looks = [(); 3].map(|()| head_pipeline(pipeline.clone()));
        let server = Server::start(None, [gate_statuses(json!([]))].into_iter().chain(looks));
        server.forge("gitlab").set_gate_status(&pull(), "abc").unwrap();
        assert!(server.seen().iter().all(|seen| seen.body.is_null()));
    }
}

#[test]
fn the_jobs_of_a_merged_results_pipeline_count_and_an_allowed_failure_does_not() {
    let job = |id, allowed| json!({"id": id, "name": "test", "status": "failed", "allow_failure": allowed});
    let server = Server::start(
        None,
        [
            on(
                "GET /merge_requests/7",
                200,
                json!({"sha": "abc", "head_pipeline": {"id": 8, "ref": "refs/merge-requests/7/merge"}}),
            ),
            on("GET /repository/commits/abc/statuses?per_page=100", 200, json!([job(1, true)])),
            on("GET /pipelines/8/jobs?per_page=100", 200, json!([job(2, false)])),
            on("GET /jobs/2/trace", 200, "it broke".into()),
        ],
    );
    let forge = server.forge("gitlab");
    let checks = forge.checks(&pull(), "abc").unwrap();
    assert_eq!(checks.iter().map(|check| check.state).collect::<Vec<_>>(), [CheckState::Neutral, CheckState::Failed]);
    assert_eq!(forge.job_log(checks[1].job.unwrap()).unwrap(), "it broke");
}

#[test]
fn unresolved_threads_of_developers_are_feedback_and_are_answered_in_place() {
    let discussions = json!([
        {"id": "d1", "notes": [note(1, 2, "rename it", Some(false)), note(2, 3, "a reporter's", Some(false)), note(3, 4, "a stranger's", Some(false))]},
        {"id": "d2", "notes": [note(4, 2, "resolved", Some(true))]},
        {"id": "d3", "notes": [note(5, 2, "thanks", None)]},
    ]);
    let server = Server::start(
        None,
        [
            me(),
            on("GET /merge_requests/7/discussions?per_page=100", 200, discussions),
            on("GET /members/all/2", 200, json!({"access_level": 30})),
            on("GET /members/all/3", 200, json!({"access_level": 20})),
            on("GET /members/all/4", 404, json!({"message": "404 Not found"})),
            on("POST /merge_requests/7/discussions/d1/notes", 201, json!({})),
        ],
    );
    let forge = server.forge("gitlab");
    let threads = feedback(&*forge, &pull()).unwrap().threads;
    let remarks: Vec<_> = threads.iter().flat_map(|thread| &thread.remarks).collect();
    assert_eq!(
        remarks.iter().map(|remark| (remark.body.as_str(), remark.line)).collect::<Vec<_>>(),
        [("rename it", Some(9))]
    );
    forge.reply(&pull(), remarks[0].thread.as_deref(), "Done").unwrap();
}

#[test]
fn a_label_that_gitlab_takes_for_a_wildcard_lists_only_its_own_issues() {
    let issue = |iid, labels: &[&str]| json!({"iid": iid, "labels": labels, "title": "Add it", "description": "Soon"});
    let issues = json!([issue(5, &["Any"]), issue(4, &["bug"]), issue(2, &["bug", "Any"])]);
    let server = Server::start(None, [on("GET /issues?per_page=100&state=opened&labels=Any", 200, issues)]);
    assert_eq!(
        server.forge("gitlab").labelled("Any").unwrap(),
        [2, 5].map(|number| Labelled::new(number, "Add it", "Soon"))
    );
}

#[test]
fn commenting_is_checked_with_empty_notes_and_a_closed_request_is_reopened() {
    let blank = || json!({"message": "400 Bad request - Note {:note=>[\"can't be blank\"]}"});
    let mut closed = request("Add it");
    closed["state"] = "closed".into();
    let server = Server::start(
        None,
        [
            on("POST /issues/3/notes", 400, blank()),
            on("GET /merge_requests/7", 200, request("Add it")),
            on("POST /merge_requests/7/notes", 400, blank()),
            on(FIND, 200, json!([closed])),
            on("PUT /merge_requests/7", 200, request("Add it")),
        ],
    );
    let forge = server.forge("gitlab");
    forge.check_commenting("3").unwrap();
    check_replying(&*forge, &forge.pull(7).unwrap()).unwrap();
    reopen_unless_decided(&*forge, "proofrun/issue-3", "main", "new work").unwrap();
    assert_eq!(
        [0, 2, 4].map(|index| server.body(index)),
        [json!({"body": ""}), json!({"body": ""}), json!({"state_event": "reopen"})]
    );
}

#[test]
fn an_empty_project_is_told_to_push_first() {
    let server =
        Server::start(None, [on("GET /projects/team%2Fapp", 200, json!({"default_branch": null, "empty_repo": true}))]);
    assert!(matches!(server.forge("gitlab").check_access(), Err(ForgeError::Empty(_))));
}

#[test]
fn a_ticket_keeps_the_newest_public_notes_of_its_author_and_developers_that_fit() {
    let mut internal = note(4, 3, "private", None);
    internal["internal"] = true.into();
    let (old, log) = ("old ".repeat(30), "log ".repeat(99));
    let notes = [(2, old.as_str()), (2, "author"), (3, &log), (4, "reporter"), (3, "developer"), (3, NOTICE)];
    let notes: Value = notes.iter().map(|(author, body)| note(1, *author, body, None)).chain([internal]).collect();
    let server = Server::start(
        None,
        [
            on("GET /issues/3", 200, json!({"title": "A", "web_url": "u", "author": {"id": 2, "username": "user2"}})),
            on("GET /issues/3/notes?per_page=100&sort=asc", 200, notes),
            on("GET /members/all/3", 200, json!({"access_level": 30})),
            on("GET /members/all/4", 200, json!({"access_level": 20})),
        ],
    );
    let ticket = commented(&*server.forge("gitlab"), "3", 250);
    assert_eq!((comments_in(&ticket), ticket.cut), (vec!["author", "developer"], 2));
    assert_eq!(proofrun_forge::without_comments(&ticket.markdown), "# A");
}

#[test]
fn a_merge_request_from_our_fork_is_created_there_and_its_pipeline_is_read_there() {
    let mut ours = request("Add it");
    ours["source_project_id"] = 2.into();
    let server = Server::start(
        None,
        [
            on("GET /projects/me%2Fapp", 200, json!({"id": 2})),
            on(FIND, 200, json!([request("The parent's own")])),
            on("GET /projects/team%2Fapp", 200, json!({"id": 1})),
            on("POST /projects/me%2Fapp/merge_requests", 201, ours),
            head_pipeline(json!({"id": 9, "project_id": 2})),
            on(
                "GET /projects/2/repository/commits/abc/statuses?per_page=100",
                200,
                json!([{"id": 5, "name": "a", "status": "failed"}]),
            ),
        ],
    );
    let forge = server.forge_from("gitlab", Some("me/app"));
    let pull = propose(&*forge, &proposal(false)).unwrap();
    assert_eq!((pull.foreign, &server.body(3)["target_project_id"]), (false, &json!(1)));
    assert_eq!(forge.checks(&pull, "abc").unwrap()[0].state, CheckState::Failed);
}
