//! Events that Claude Code documents, and that no scripted server makes the real one send.

use jiff::Timestamp;
use proofrun_agents::Ending;
use serde_json::{Value, json};

use crate::bench::Bench;

/// How a call ends whose program prints `events`.
fn ending(events: &[Value]) -> Ending {
    let mut bench = Bench::with("kind = 'claude-code'\napi_key_env = 'TEST_KEY'");
    let lines: String = events.iter().map(|event| format!("{event}\n")).collect();
    bench.write("bin/claude", format!("#!/bin/sh\ncat <<'END'\n{lines}END\n"));
    bench.call()
}

fn said(error: Option<&str>) -> Value {
    json!({"type": "assistant", "error": error, "message": {"content": [{"type": "text", "text": "Words."}]}})
}

fn failed() -> Value {
    json!({"type": "result", "subtype": "success", "is_error": true})
}

#[test]
fn a_locked_account_stops_and_an_overloaded_service_parks() {
    for error in ["oauth_org_not_allowed", "account_on_hold", "cloud_credential_error"] {
        assert!(matches!(ending(&[said(Some(error)), failed()]), Ending::AuthFailed { .. }), "{error}");
    }
    assert!(matches!(ending(&[said(Some("overloaded")), failed()]), Ending::Unreachable { .. }));
}

#[test]
fn an_error_that_it_got_over_does_not_name_a_later_failure() {
    assert!(matches!(ending(&[said(Some("rate_limit")), said(None), failed()]), Ending::Crashed { .. }));
}

#[test]
fn a_wait_for_a_usage_limit_parks_the_run_instead() {
    let wait = json!({"type": "system", "subtype": "api_retry", "usage_limit": {"resets_at": 4_000_000_000_u64}});
    let reset = Timestamp::from_second(4_000_000_000).ok();
    assert!(matches!(ending(&[wait]), Ending::Limit { resets_at, .. } if resets_at == reset));
}

#[test]
fn a_policy_that_denies_every_edit_stops_the_run_and_one_that_denies_some_does_not() {
    let uses = ["Bash", "Edit", "Write"].map(|name| json!({"type": "tool_use", "id": name, "name": name, "input": {}}));
    let after_denying = |tools: &[&str]| {
        let denials: Value = tools.iter().map(|tool| json!({"tool_name": tool, "tool_use_id": tool})).collect();
        let result = json!({"type": "result", "subtype": "success", "permission_denials": denials});
        ending(&[json!({"type": "assistant", "message": {"content": uses}}), result])
    };
    assert!(
        matches!(after_denying(&["Edit", "Write"]), Ending::AuthFailed { advice } if advice.contains("administrator"))
    );
    assert!(matches!(after_denying(&["Bash", "Edit"]), Ending::Stopped { .. }));
}
