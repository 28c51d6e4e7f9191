//! GitHub, with every request and reply checked against its OpenAPI description and GraphQL schema.

use proofrun_forge::{
    CheckState, ForgeError, Labelled, Secrets, answer, check_replying, failure_text, feedback, notify, notify_pull,
    propose, reopen_unless_decided,
};
use serde_json::{Value, json};

use crate::server::{NOTICE, Server, Step, TOKEN, commented, comments_in, graphql, notice, on, page, proposal, pull};

const FIND: &str = "GET /api/v3/repos/team/app/pulls?per_page=100&head=team%3Aproofrun%2Fissue-3&state=all";

fn github(script: impl IntoIterator<Item = Step>) -> Server {
    Server::start(Some("github"), script)
}

fn pull_json(state: &str, draft: bool) -> Value {
    json!({
        "number": 7, "node_id": "PR_7", "html_url": "https://forge.example/pull/7", "state": state, "draft": draft,
        "head": {"ref": "proofrun/issue-3", "sha": "abc", "repo": {"id": 1}}, "base": {"ref": "main", "repo": {"id": 1}},
    })
}

fn said(id: &str, login: &str, body: &str, state: &str) -> Value {
    let author = json!({"__typename": if login == "helper" { "Bot" } else { "User" }, "login": login});
    let association = if login == "member" { "MEMBER" } else { "CONTRIBUTOR" };
    json!({"id": id, "body": body, "viewerDidAuthor": login == "me", "author": author, "authorAssociation": association, "state": state})
}

fn of_pull(connection: &str, value: Value) -> Step {
    graphql(json!({"repository": {"pullRequest": {connection: value}}}))
}

fn thread(id: &str, resolved: bool, comments: Value) -> Value {
    json!({"id": id, "isResolved": resolved, "path": "a.py", "line": null, "originalLine": 4, "comments": comments})
}

#[test]
fn an_issue_is_read_with_the_token() {
    let issue = json!({"title": "Add it", "body": "- [ ] one\r\n", "html_url": "https://forge.example/issues/3"});
    let server = github([on("GET /api/v3/repos/team/app/issues/3", 200, issue)]);
    assert_eq!(server.forge("github").ticket("3").unwrap().markdown(), "# Add it\n\n- [ ] one\n");
    assert_eq!(server.seen()[0].authorization, Some(format!("Bearer {TOKEN}")));
}

#[test]
fn a_missing_issue_a_wrong_token_and_a_pull_request_are_each_named() {
    for (status, reply, words) in [
        (404, json!({"message": "Not Found"}), "issue #3 was not found"),
        (410, json!({"message": "This issue was deleted"}), "issue #3 was not found"),
        (401, json!({"message": "Bad credentials"}), "refused the token from MY_TOKEN"),
        (200, json!({"pull_request": {}}), "is a pull request"),
    ] {
        let error = github([on("GET /issues/3", status, reply)]).forge("github").ticket("3").unwrap_err();
        assert!(error.to_string().contains(words) && !error.is_transient(), "{error}");
    }
}

#[test]
fn access_is_checked_with_writes_that_cannot_succeed() {
    let invalid = || json!({"message": "Validation Failed"});
    let server = github([
        on("GET /repos/team/app", 200, json!({"default_branch": "trunk", "private": true}))
            .header("x-oauth-scopes", "gist, repo"),
        on("POST /pulls", 422, invalid()),
        on(&format!("POST /statuses/{}", "0".repeat(40)), 422, invalid()),
        on("POST /issues/3/comments", 422, invalid()),
    ]);
    let forge = server.forge("github");
    assert_eq!(forge.check_access().unwrap(), "trunk");
    forge.check_commenting("3").unwrap();
    assert_eq!(server.body(1)["head"], server.body(1)["base"]);
    assert_eq!(server.body(3), json!({"body": ""}));
}

#[test]
fn a_missing_scope_is_named_for_both_kinds_of_token() {
    let repository = || on("GET /repos/team/app", 200, json!({"default_branch": "main", "private": true}));
    let denied = on("POST /pulls", 403, json!({"message": "Resource not accessible by personal access token"}));
    for (script, scope) in [
        (vec![repository().header("x-oauth-scopes", "public_repo")], "repo"),
        (
            vec![repository(), denied.header("x-accepted-github-permissions", "pull_requests=write")],
            "pull_requests=write",
        ),
    ] {
        let error = github(script).forge("github").check_access().unwrap_err();
        assert!(matches!(&error, ForgeError::MissingScope { needed, .. } if needed.starts_with(scope)), "{error}");
    }
}

#[test]
fn a_forks_branch_of_the_same_name_is_not_taken_for_ours() {
    let mut fork = pull_json("open", false);
    fork["head"]["repo"]["id"] = 2.into();
    let server = github([on(FIND, 200, json!([fork])), on("POST /pulls", 201, pull_json("open", true))]);
    assert!(propose(&*server.forge("github"), &proposal(true)).unwrap().draft);
    assert_eq!(
        server.body(1),
        json!({"title": "Add it", "body": "Body", "head": "proofrun/issue-3", "base": "main", "draft": true})
    );
}

#[test]
fn an_open_pull_request_is_updated_and_switched_between_draft_and_ready() {
    for (was_draft, switch) in [(true, "markPullRequestReadyForReview"), (false, "convertPullRequestToDraft")] {
        let found = pull_json("open", was_draft);
        let server =
            github([on(FIND, 200, json!([found])), on("PATCH /pulls/7", 200, found), graphql(json!({switch: {}}))]);
        assert_eq!(propose(&*server.forge("github"), &proposal(!was_draft)).unwrap().number, 7);
        assert!(server.body(2)["query"].as_str().unwrap().contains(switch));
        assert_eq!(server.body(2)["variables"]["id"], "PR_7");
    }
}

#[test]
fn a_creation_that_failed_or_lost_a_race_is_looked_for_and_not_repeated() {
    for (status, reply) in [(502, Value::Null), (422, json!({"message": "A pull request already exists"}))] {
        let found = pull_json("open", false);
        let server = github([
            on(FIND, 200, json!([])),
            on("POST /pulls", status, reply),
            on(FIND, 200, json!([found])),
            on("PATCH /pulls/7", 200, found),
        ]);
        assert_eq!(propose(&*server.forge("github"), &proposal(false)).unwrap().number, 7);
    }
}

#[test]
fn a_closed_pull_request_is_reopened_for_new_work_only() {
    let closed = || on(FIND, 200, json!([pull_json("closed", false)]));
    let server = github([closed(), closed(), on("PATCH /pulls/7", 200, pull_json("open", false))]);
    let forge = server.forge("github");
    assert!(reopen_unless_decided(&*forge, "proofrun/issue-3", "main", "abc").unwrap().is_some());
    assert_eq!(reopen_unless_decided(&*forge, "proofrun/issue-3", "main", "def").unwrap(), None);
    assert_eq!(server.body(2), json!({"state": "open"}));
}

#[test]
fn the_tickets_comment_is_found_on_a_later_page_and_a_strangers_copy_is_left_alone() {
    let comments = |value| graphql(json!({"repository": {"issue": {"comments": value}}}));
    let first = [said("C1", "stranger", "proofrun: stopped", ""), said("C2", "me", "my own words", "")];
    let server = github([
        comments(page(json!(first))),
        on("POST /issues/3/comments", 201, json!({})),
        comments(json!({"nodes": first, "pageInfo": {"hasNextPage": true, "endCursor": "next"}})),
        comments(page(json!([said("C3", "me", "proofrun: stopped", "")]))),
        graphql(json!({"updateIssueComment": {}})),
    ]);
    for _ in 0..2 {
        notify(&*server.forge("github"), "3", &notice()).unwrap();
    }
    assert_eq!(server.body(1)["body"], NOTICE);
    assert_eq!(server.body(3)["variables"]["after"], "next");
    assert_eq!(server.body(4)["variables"], json!({"id": "C3", "body": NOTICE}));
}

#[test]
fn moving_an_issue_swaps_its_state_labels_and_no_others() {
    let labels = json!([{"name": "bug"}, {"name": "in progress"}, {"name": "in review"}]);
    let server = github([on("POST /issues/3/labels", 200, labels), on("DELETE /labels/in%20progress", 200, json!([]))]);
    server.forge("github").move_to("3", "in review", &["in progress", "stuck"]).unwrap();
    assert_eq!(server.body(0), json!({"labels": ["in review"]}));
}

#[test]
fn the_gate_status_is_set_and_left_out_of_the_look_at_ci() {
    let runs = json!([
        {"id": 5, "name": "test", "conclusion": "failure", "app": {"slug": "github-actions"}},
        {"id": 6, "name": "slow", "conclusion": null},
        {"id": 7, "name": "docs", "conclusion": "skipped"},
    ]);
    let statuses = json!([{"context": "proofrun/gate", "state": "success"}, {"context": "outside", "state": "error"}]);
    let server = github([
        on("POST /statuses/abc", 201, json!({})),
        on("GET /commits/abc/check-runs?per_page=100", 200, json!({"check_runs": runs})),
        on("GET /commits/abc/status?per_page=100", 200, json!({"statuses": statuses})),
    ]);
    let forge = server.forge("github");
    forge.set_gate_status(&pull(), "abc").unwrap();
    let checks: Vec<_> =
        forge.checks(&pull(), "abc").unwrap().into_iter().map(|check| (check.state, check.job)).collect();
    use CheckState::*;
    assert_eq!(checks, [(Failed, Some(5)), (Pending, None), (Neutral, None), (Failed, None)]);
    assert_eq!(server.body(0)["context"], "proofrun/gate");
}

#[test]
fn a_log_is_fetched_from_its_store_without_the_token() {
    let store =
        Server::start(None, [on("GET /log?signature=1", 200, format!("{}the end", "x".repeat(1 << 20)).into())]);
    let redirect =
        on("GET /actions/jobs/5/logs", 302, Value::Null).header("location", &format!("{}/log?signature=1", store.url));
    let log = github([redirect]).forge("github").job_log(5).unwrap();
    assert!(log.ends_with("the end") && log.len() < 1 << 20);
    assert_eq!(store.seen()[0].authorization, None);
}

#[test]
fn only_unresolved_and_unanswered_words_of_writers_are_feedback() {
    let comment = |id, login, body| said(id, login, body, "SUBMITTED");
    let more = json!({"nodes": [], "pageInfo": {"hasNextPage": true}});
    let threads = json!([
        thread("T1", false, more),
        thread("T2", true, page(json!([comment("R4", "writer", "resolved")]))),
        thread(
            "T3",
            false,
            page(json!([comment("R5", "writer", "old"), comment("R6", "me", "Done\n<!-- proofrun answers R5 -->")]))
        ),
        thread(
            "T4",
            false,
            page(json!([comment("R7", "helper", "a bot's idea"), said("R8", "me", "unsent", "PENDING")]))
        ),
    ]);
    let first =
        json!([comment("R1", "writer", "rename it"), comment("R2", "reader", "Done\n<!-- proofrun answers R1 -->")]);
    let reviews = json!([
        said("V1", "writer", "withdrawn", "CHANGES_REQUESTED"),
        said("V2", "writer", "fine", "APPROVED"),
        said("V3", "writer", "also this", "COMMENTED"),
    ]);
    let server = github([
        of_pull("reviewThreads", page(threads)),
        graphql(json!({"node": {"__typename": "PullRequestReviewThread", "comments": page(first)}})),
        of_pull("reviews", page(reviews)),
        of_pull("comments", page(json!([comment("C1", "writer", "thanks")]))),
        on("GET /collaborators/reader/permission", 200, json!({"permission": "read"})),
        on("GET /collaborators/writer/permission", 200, json!({"permission": "write"})),
    ]);
    let found = feedback(&*server.forge("github"), &pull()).unwrap();
    assert_eq!(found.threads.iter().map(|thread| thread.waiting.join(" ")).collect::<Vec<_>>(), ["R1", "V3"]);
    assert_eq!(found.threads[0].remarks.iter().map(|remark| remark.line).collect::<Vec<_>>(), [Some(4)]);
    assert_eq!(Vec::from_iter(found.ignored), ["helper[bot]", "reader"]);

    let nothing = |connection| of_pull(connection, page(json!([])));
    let answered = thread("T1", false, page(json!([comment("R9", "me", "Done\n<!-- proofrun answers R1 -->")])));
    let server = github([
        nothing("reviewThreads"),
        nothing("reviews"),
        nothing("comments"),
        graphql(json!({"addPullRequestReviewThreadReply": {}})),
        on("POST /issues/7/comments", 502, Value::Null),
        of_pull("reviewThreads", page(json!([answered]))),
        nothing("reviews"),
        nothing("comments"),
        on("POST /issues/7/comments", 201, json!({})),
    ]);
    let answers: Vec<_> = found.threads.iter().map(|thread| (thread, "Renamed.")).collect();
    answer(&*server.forge("github"), &pull(), "Done.", &answers, &Secrets::default()).unwrap();
    assert_eq!(
        server.body(3)["variables"],
        json!({"id": "T1", "body": "Done.\n\n> Renamed.\n\n<!-- proofrun answers R1 -->"})
    );
    assert!(server.body(8)["body"].as_str().unwrap().ends_with("answers V3 -->"));
}

#[test]
fn a_labels_issues_are_listed_oldest_first_from_every_page_without_pull_requests() {
    let issue =
        |number| json!({"number": number, "labels": [{"name": "For Agents"}], "title": "Add it", "body": "Soon"});
    let mut proposed = issue(8);
    proposed["pull_request"] = json!({});
    let server = github([
        on("GET /issues?per_page=100&state=open&labels=for+agents", 200, json!([issue(12), proposed]))
            .header("link", "<https://forge.example/issues?page=2>; rel=\"next\""),
        on("GET /issues?page=2", 200, json!([issue(3)])),
    ]);
    assert_eq!(
        server.forge("github").labelled("for agents").unwrap(),
        [3, 12].map(|number| Labelled::new(number, "Add it", "Soon"))
    );
}

#[test]
fn a_follow_up_checks_that_it_may_reply_and_says_once_why_it_stopped() {
    let look = |comments| {
        let nothing = |connection| of_pull(connection, page(json!([])));
        [
            on("GET /pulls/7", 200, pull_json("open", false)),
            nothing("reviewThreads"),
            nothing("reviews"),
            of_pull("comments", page(comments)),
        ]
    };
    let refused = on("POST /issues/7/comments", 422, json!({"message": "Validation Failed"}));
    let first = [refused].into_iter().chain(look(json!([]))).chain([on("POST /issues/7/comments", 201, json!({}))]);
    let server = github(first.chain(look(json!([said("C1", "me", NOTICE, "")]))));
    let forge = server.forge("github");
    check_replying(&*forge, &pull()).unwrap();
    for _ in 0..2 {
        notify_pull(&*forge, 7, &notice()).unwrap();
    }
    assert_eq!([server.body(0), server.body(5)], [json!({"body": ""}), json!({"body": NOTICE})]);
}

#[test]
fn a_token_that_cannot_read_check_runs_still_hears_of_failed_jobs() {
    let jobs = json!({"jobs": [{"id": 5, "name": "test", "conclusion": "failure"}]});
    let server = github([
        on(
            "GET /commits/abc/check-runs?per_page=100",
            403,
            json!({"message": "Resource not accessible by personal access token"}),
        ),
        on("GET /actions/runs?per_page=100&head_sha=abc", 200, json!({"workflow_runs": [{"id": 9}]})),
        on("GET /actions/runs/9/jobs?per_page=100", 200, jobs),
        on("GET /commits/abc/status?per_page=100", 200, json!({"statuses": []})),
    ]);
    let checks = server.forge("github").checks(&pull(), "abc").unwrap();
    assert_eq!(Vec::from_iter(checks.iter().map(|check| (check.state, check.job))), [(CheckState::Failed, Some(5))]);
}

#[test]
fn a_failed_job_is_told_with_its_log_and_without_it_once_that_has_expired() {
    let store = Server::start(None, [on("GET /log", 200, format!("assert 1 == 2\nwith {TOKEN}\n").into())]);
    let server = github([
        on("GET /actions/jobs/5/logs", 302, Value::Null).header("location", &format!("{}/log", store.url)),
        on("GET /actions/jobs/5/logs", 410, json!({"message": "Gone"})),
    ]);
    let check = proofrun_forge::Check {
        name: "test".into(),
        state: CheckState::Failed,
        url: None,
        summary: "Exit 1.".into(),
        job: Some(5),
    };
    let mut secrets = Secrets::default();
    secrets.add("MY_TOKEN", TOKEN);
    let told = || failure_text(&*server.forge("github"), &check, &secrets).unwrap();
    assert_eq!(told(), "The CI check test failed. Exit 1.\nassert 1 == 2\nwith [redacted]");
    assert_eq!(told(), "The CI check test failed. Exit 1.");
}

#[test]
fn a_token_that_may_not_ask_who_can_write_takes_the_comments_of_the_author_and_of_members_from_every_page() {
    let comments = |nodes| graphql(json!({"repository": {"issue": {"comments": nodes}}}));
    let by = |login| said(login, login, login, "");
    let denied = || on("GET /permission", 403, json!({"message": "Must have push access"}));
    let server = github([
        on("GET /issues/3", 200, json!({"user": {"login": "author"}})),
        comments(json!({"nodes": [by("author"), by("other")], "pageInfo": {"hasNextPage": true, "endCursor": "c"}})),
        comments(page(json!([by("helper"), by("member"), by("member")]))),
        denied(),
        denied(),
    ]);
    let ticket = commented(&*server.forge("github"), "3", 1000);
    assert_eq!(comments_in(&ticket), ["author", "member", "member"]);
    assert_eq!(Vec::from_iter(ticket.ignored), ["helper[bot]", "other"]);
}

#[test]
fn a_pull_request_from_our_fork_names_it_and_is_told_from_one_of_the_parents_own() {
    let mut ours = pull_json("open", false);
    ours["head"]["repo"] = json!({"id": 2, "full_name": "Me/app"});
    let server = github([
        on("GET /repos/team/app", 200, json!({"parent": {"full_name": "first/app"}})),
        on(&FIND.replace("head=team", "head=me"), 200, json!([pull_json("open", false)])),
        on("POST /repos/team/app/pulls", 201, ours),
    ]);
    let forge = server.forge_from("github", Some("me/app"));
    assert_eq!(forge.parent().unwrap().as_deref(), Some("first/app"));
    assert!(!propose(&*forge, &proposal(false)).unwrap().foreign);
    assert_eq!([&server.body(2)["head"], &server.body(2)["head_repo"]], ["me:proofrun/issue-3", "me/app"]);
}
