//! Retries, redirects and paging, which every service shares.

use proofrun_forge::ForgeError;
use serde_json::{Value, json};

use crate::server::{Server, Step, TOKEN, on, pull};

fn issue(path: &str) -> Step {
    on(&format!("GET {path}"), 200, json!({"title": "Add it", "html_url": "u"}))
}

fn status(id: u64) -> Value {
    json!([{"id": id, "context": format!("check {id}"), "status": "success"}])
}

#[test]
fn a_passing_failure_is_retried_and_a_lasting_one_is_transient() {
    let failure = |status| on("GET /issues/3", status, "<html>".into());
    let server = Server::start(None, [failure(503), failure(429).header("retry-after", "0"), issue("/issues/3")]);
    assert_eq!(server.forge("gitea").ticket("3").unwrap().title, "Add it");
    let error = Server::start(None, [500, 502, 504].map(failure)).forge("gitea").ticket("3").unwrap_err();
    assert!(error.is_transient(), "{error}");
}

#[test]
fn a_long_rate_limit_is_not_waited_out_but_tells_when_it_ends() {
    let server = Server::start(None, [on("GET /issues/3", 429, Value::Null).header("retry-after", "3600")]);
    let error = server.forge("gitea").ticket("3").unwrap_err();
    let ForgeError::Unreachable { retry_at: Some(time), .. } = error else { panic!("{error}") };
    assert!(time.duration_since(jiff::Timestamp::now()).as_mins() > 50);
}

#[test]
fn a_redirect_keeps_the_token_on_its_own_host_and_is_refused_to_another() {
    let elsewhere = Server::start(None, []);
    let moved = |to: &str| on("GET /issues/3", 301, Value::Null).header("location", to);
    let server = Server::start(None, [moved("/api/v1/renamed/3"), issue("/renamed/3"), moved(&elsewhere.url)]);
    server.forge("gitea").ticket("3").unwrap();
    assert!(server.seen()[1].authorization.is_some());
    let error = server.forge("gitea").ticket("3").unwrap_err();
    assert!(error.to_string().contains("where the token may not go"), "{error}");
    assert!(elsewhere.seen().is_empty());
}

#[test]
fn pages_are_asked_of_the_configured_host_whatever_a_link_names() {
    let elsewhere = Server::start(None, []);
    let link = format!("<{0}/x?page=9>; rel=\"last\", <{0}/x?limit=50&page=2>; rel=\"next\"", elsewhere.url);
    let server = Server::start(
        None,
        [
            on("GET /statuses?limit=50", 200, status(1)).header("link", &link),
            on("GET /statuses?limit=50&page=2", 200, status(2)).header("x-total-count", "3"),
            on("GET /statuses?limit=50&page=3", 200, status(3)).header("x-total-count", "3"),
        ],
    );
    assert_eq!(server.forge("gitea").checks(&pull(), "abc").unwrap().len(), 3);
    assert!(elsewhere.seen().is_empty());
}

#[test]
fn a_name_cannot_lead_to_another_route() {
    let server = Server::start(None, [on("GET /permission", 404, Value::Null)]);
    assert_eq!(server.forge("gitea").can_write("../../x?y").unwrap(), Some(false));
    assert_eq!(server.seen()[0].url, "/api/v1/repos/team/app/collaborators/..%2F..%2Fx%3Fy/permission");
}

#[test]
fn an_error_repeats_neither_the_token_nor_a_terminals_escapes() {
    let server = Server::start(None, [on("GET /issues/3", 400, json!({"message": format!("\u{1b}[2Jbad {TOKEN}")}))]);
    let error = server.forge("gitea").ticket("3").unwrap_err().to_string();
    assert!(error.ends_with("HTTP 400 bad [redacted]"), "{error}");
}

#[test]
fn a_failed_job_of_gitea_actions_is_matched_with_its_log() {
    let failed = json!([{"id": 1, "context": "CI / test (push)", "status": "failure", "target_url": "/team/app/actions/runs/2/jobs/0"}]);
    let server = Server::start(
        None,
        [
            on("GET /statuses?limit=50", 200, failed),
            on("GET /actions/runs?limit=50&head_sha=abc&status=failure", 200, json!({"workflow_runs": [{"id": 4}]})),
            on(
                "GET /actions/runs/4/jobs?limit=50&status=failure",
                200,
                json!({"jobs": [{"id": 8, "name": "lint"}, {"id": 9, "name": "test"}]}),
            ),
        ],
    );
    assert_eq!(server.forge("gitea").checks(&pull(), "abc").unwrap()[0].job, Some(9));
}
