//! The one process that checks exchanges against GitHub's and Linear's published descriptions.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{LazyLock, Mutex};

use serde_json::{Value, json};

/// It ends when this process does, which closes its input.
static CHECKER: LazyLock<Mutex<(Child, BufReader<ChildStdout>)>> = LazyLock::new(|| {
    let tools = std::env::var_os("PROOFRUN_TOOLS").expect("run the tests through scripts/test");
    let home = PathBuf::from(tools).join("forge");
    let mut node = Command::new(home.join("conda/bin/node"));
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/main/published.mjs")).arg(&home);
    let mut child = node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("scripts/test installs node");
    let answers = BufReader::new(child.stdout.take().unwrap());
    Mutex::new((child, answers))
});

/// The reply with its required fields filled in, and whatever is wrong with it or with the request.
pub(crate) fn check(exchange: &Value) -> (Value, Vec<String>) {
    let (child, answers) = &mut *CHECKER.lock().unwrap();
    writeln!(child.stdin.as_mut().unwrap(), "{exchange}").unwrap();
    let answer: Value = serde_json::from_str(&answers.lines().next().unwrap().unwrap()).unwrap();
    (answer["reply"].clone(), serde_json::from_value(answer["problems"].clone()).unwrap())
}

#[test]
fn the_checker_finds_each_kind_of_mistake() {
    let pulls = "/api/v3/repos/team/app/pulls";
    let query = |text| json!({"query": text});
    for (service, method, url, body, reply, problem) in [
        ("github", "GET", "/api/v3/repos/team/app/pullz", json!(null), json!([]), "no such route"),
        ("github", "GET", "/api/v3/repos/team/app/pulls?branch=a", json!(null), json!([]), "unknown parameter branch"),
        ("github", "POST", pulls, json!({"head": "a"}), json!({}), "required property 'base'"),
        ("github", "POST", pulls, json!({"head": "a", "base": "b", "wip": true}), json!({}), "unknown field wip"),
        ("github", "GET", pulls, json!(null), json!([{"number": "7"}]), "must be integer"),
        ("github", "GET", pulls, json!(null), json!([{"is_draft": true}]), "unknown field is_draft"),
        ("github", "POST", "/graphql", query("{ viewer { nick } }"), json!({"data": {}}), "Cannot query field"),
        ("github", "POST", "/graphql", query("{ viewer { login } }"), json!({"data": {"viewer": {}}}), "non-nullable"),
        ("linear", "POST", "/graphql", query("{ issue(key: \"A-1\") { id } }"), json!(null), "Unknown argument"),
        ("linear", "POST", "/graphql", query("{ issue(id: \"A-1\") { body } }"), json!(null), "Cannot query field"),
    ] {
        let status = if method == "POST" { 201 } else { 200 };
        let exchange =
            json!({"service": service, "method": method, "url": url, "body": body, "status": status, "reply": reply});
        let (_, problems) = check(&exchange);
        assert!(problems.iter().any(|found| found.contains(problem)), "{problem}: {problems:?}");
    }
}
