//! `proofrun doctor` names each fault with its cure, and goes on to the next check.

use serde_json::Value;

use crate::stage::{Stage, write_file};

const AGENTS: &str = "agent = 'one'\n[agents.one]\nkind = 'command'\ncommand = ['true']\nprovider = 'a'\n\
                      [agents.two]\nkind = 'command'\ncommand = ['true']\nprovider = 'b'\n";

fn stage(component: &str) -> Stage {
    let stage = Stage::new();
    stage.commit(&[("proofrun.toml", &format!("[[component]]\nname = 'cart'\n{component}"))]);
    stage
}

/// Each check of that status, as "area: detail => cure".
fn checks(report: &Value, status: &str) -> Vec<String> {
    let text = |check: &Value, key: &str| check[key].as_str().unwrap_or_default().to_owned();
    let chosen = report["checks"].as_array().unwrap().iter().filter(|check| check["status"] == status);
    chosen
        .map(|check| format!("{}: {} => {}", text(check, "area"), text(check, "detail"), text(check, "cure")))
        .collect()
}

#[track_caller]
fn assert_each(found: &[String], expected: &[&[&str]]) {
    let matches = |(found, parts): (&String, &&[&str])| parts.iter().all(|part| found.contains(part));
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(matches), "{found:#?}");
}

/// A server that answers every request with `status`.
fn answering(status: u16) -> String {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}", server.server_addr());
    std::thread::spawn(move || {
        server.incoming_requests().try_for_each(|request| request.respond(tiny_http::Response::empty(status)))
    });
    url
}

#[test]
fn a_sound_set_up_passes_and_says_who_does_what() {
    let stage = stage("test = 'true'\n");
    stage.configure(AGENTS);
    let text = stage.proofrun(&["doctor"]).expect(0).stdout;
    for line in
        ["one (a) for plan, tests, implement", "two (b) for plan-review, review", "cart in . is tested by `true`"]
    {
        assert!(text.contains(line), "{text}");
    }
    assert_eq!(stage.proofrun(&["doctor", "--json"]).expect(0).json()["ok"], true);
}

#[test]
fn every_fault_is_reported_at_once_with_its_cure() {
    let mut stage = stage("test = 'no-such-runner'\nenv = ['DATABASE_URL']\ncopy = ['.env']\n");
    stage.env.insert("PROOFRUN_SANDBOX".into(), "chroot".into());
    stage.configure("[forge]\nkind = 'gitea'\nurl = 'http://127.0.0.1:1'\n");
    stage.git(&["remote", "add", "origin", "http://127.0.0.1:1/dev/cart.git"]);
    stage.write(&[("notes.txt", "")]);
    let report = stage.proofrun(&["doctor", "--json"]).expect(1).json();
    let problems: [&[&str]; 4] = [
        &["sandbox: ", "=> set it to bubblewrap"],
        &["agent: no agent found => install"],
        &["component: ", "no-such-runner", "=> install it"],
        &["forge: no token", "GITEA_TOKEN"],
    ];
    assert_each(&checks(&report, "problem"), &problems);
    assert_each(&checks(&report, "warning"), &[&["uncommitted"], &["DATABASE_URL"], &[".env"]]);
}

#[test]
fn a_refused_key_a_missing_login_and_a_broken_program_are_problems() {
    let mut stage = stage("test = 'true'\n");
    let broken = stage.root.join("bin/broken");
    write_file(&broken, "#!/bin/sh\necho no runtime; exit 1\n");
    std::fs::set_permissions(&broken, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    stage.env.insert("MY_KEY".into(), "not-a-real-key".into());
    stage.configure(&format!(
        "agent = 'api'\n[roles]\ntests = 'logged-out'\nreview = 'broken'\nplan-review = 'broken'\n\
         [agents.api]\nkind = 'anthropic'\nbase_url = '{}'\nmodel = 'm'\napi_key_env = 'MY_KEY'\n\
         [agents.logged-out]\nkind = 'codex'\nprogram = {broken:?}\n\
         [agents.broken]\nkind = 'claude-code'\nprogram = {broken:?}\napi_key_env = 'MY_KEY'\n",
        answering(401)
    ));
    let report = stage.proofrun(&["doctor", "--json"]).expect(1).json();
    let problems: [&[&str]; 3] =
        [&["HTTP 401 => set MY_KEY"], &["no runtime => reinstall"], &["=> log in with `codex login`"]];
    assert_each(&checks(&report, "problem"), &problems);
}

#[test]
fn broken_settings_and_a_missing_repository_do_not_hide_the_other_checks() {
    let stage = Stage::new();
    stage.configure("agnet = 'claude'\n");
    let output = stage.proofrun_command(&["doctor", "--json"]).current_dir(stage.root.join("home")).output().unwrap();
    let report = crate::stage::Done::from(output).expect(1).json();
    assert_each(&checks(&report, "problem"), &[&["settings: ", "agnet"]]);
    assert!(checks(&report, "warning")[0].contains("git init"));
    assert!(report["checks"].as_array().unwrap().iter().any(|check| check["area"] == "sandbox"));
}

#[test]
fn a_remote_is_on_the_forge_that_git_rewrites_it_to() {
    let (stage, url) = (stage("test = 'true'\n"), answering(401));
    stage.configure(&format!("{AGENTS}[forge]\nkind = 'gitea'\nurl = '{url}'\n"));
    stage.git(&["config", &format!("url.{url}/.insteadOf"), "work:"]);
    stage.git(&["remote", "add", "origin", "work:team/app"]);
    let report = stage.proofrun(&["doctor", "--json"]).expect(1).json();
    assert_each(&checks(&report, "problem"), &[&["forge: no token", "GITEA_TOKEN"]]);
}
