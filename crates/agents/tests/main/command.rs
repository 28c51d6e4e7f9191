//! The contract of a `command` agent.

use std::time::Duration;

use proofrun_agents::{Ending, Record};
use proofrun_config::Role;
use proofrun_sandbox::{explain_refusal, host_of};
use serde_json::json;

use crate::bench::{Bench, DONE, KEY, stopped};
use crate::model::{Model, say};

/// The script lives in a hidden folder, as one in the user's checkout does.
fn scripted(script: &str) -> Bench {
    let mut bench = Bench::new();
    bench.config =
        format!("[agents.mine]\nkind = 'command'\ncommand = ['/bin/sh', {:?}]\n", bench.write("mine/agent.sh", script));
    bench
}

#[test]
fn it_starts_in_the_worktree_with_the_whole_prompt_its_role_and_only_its_own_key() {
    let mut bench = scripted("cat; pwd; env; echo '{\"findings\": []}' > \"$PROOFRUN_RESULT\"");
    bench.config += "api_key_env = 'TEST_KEY'";
    bench.env.insert("OPENAI_API_KEY".into(), "another-key".into());
    (bench.role, bench.follow_up) = (Role::PlanReview, Some("It has no memory."));
    assert_eq!(bench.call(), stopped(json!({"findings": []})));
    let output = bench.outputs()[0];
    let worktree = format!("\n{}\n", bench.worktree.display());
    assert!(
        ["The whole prompt.", &worktree, "PROOFRUN_ROLE=plan-review", KEY].iter().all(|part| output.contains(part))
    );
    assert!(!output.contains("another-key") && !output.contains("no memory"));
}

#[test]
fn its_exit_status_is_its_ending() {
    let parked = Ending::Limit { resets_at: None, detail: "Out of credits.".into() };
    assert_eq!(scripted("echo Working; echo Out of credits.; exit 75").call(), parked);
    let failed = scripted("echo '{}' > \"$PROOFRUN_RESULT\"; echo Oops >&2; exit 3").call();
    assert_eq!(failed, Ending::Crashed { detail: "its program exited with status 3:\nOops".into() });
    let mut slow = scripted("sleep 600");
    slow.time = Duration::from_millis(200);
    assert_eq!(slow.call(), Ending::TimedOut);
}

#[test]
fn an_earlier_calls_result_is_never_reused() {
    let mut bench = scripted("[ -e once ] || echo '{\"blocked\": \"x\"}' > \"$PROOFRUN_RESULT\"; touch once");
    assert_eq!(bench.call(), stopped(json!({"blocked": "x"})));
    assert_eq!(bench.call(), DONE);
}

#[test]
fn a_result_with_a_bom_and_crlf_reads_as_a_clean_one() {
    let mut bench = scripted(r#"printf '\357\273\277{\r\n"summary": "é"}\r\n' > "$PROOFRUN_RESULT""#);
    assert_eq!(bench.call(), stopped(json!({"summary": "é"})));
}

#[test]
fn a_result_that_is_broken_huge_or_no_file_is_malformed() {
    for (script, problem) in [
        ("echo '{' >", "not JSON"),
        ("truncate -s 50G", "1 MiB"),
        ("mkfifo", "not a regular file"),
        ("ln -s ../../config.toml", "cannot be read"),
    ] {
        let ending = scripted(&format!("{script} \"$PROOFRUN_RESULT\"")).call();
        assert!(matches!(&ending, Ending::Malformed { problem: said } if said.contains(problem)), "{ending}");
    }
}

#[test]
fn it_has_the_network_until_its_table_lists_hosts() {
    let [listed, other] = [(); 2].map(|()| Model::new(|_, _| say("")).url);
    let mut bench = scripted(&format!(
        "for url in {listed} {other}; do curl -s --noproxy '' -w '%{{http_code}} ' -o /dev/null $url; done"
    ));
    assert_eq!((bench.call(), bench.outputs()[0]), (DONE, "404 404 "));
    bench.config += &format!("hosts = [{:?}]", host_of(&listed).unwrap());
    assert_eq!((bench.call(), bench.outputs()[1]), (DONE, "404 403 "));
    let text = explain_refusal(&[host_of(&other).unwrap()]).unwrap();
    assert!(bench.trail.records.contains(&Record::Notice { text }));
}
