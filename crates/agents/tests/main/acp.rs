//! The ACP client, against a stand-in that has no profile and does the least that the protocol allows.

use proofrun_agents::Ending;
use proofrun_config::Role;
use serde_json::{Value, json};

use crate::bench::{Bench, DONE, stopped};

/// For each line that it is sent, it prints the next group of messages. It keeps what it is sent in `heard`.
fn stand_in(after_session: &[&[Value]]) -> Bench {
    able_stand_in(json!({}), json!([]), after_session)
}

fn able_stand_in(capabilities: Value, settings: Value, after_session: &[&[Value]]) -> Bench {
    let opening: [&[Value]; 2] = [
        &[result(1, json!({"protocolVersion": 1, "agentCapabilities": capabilities}))],
        &[result(2, json!({"sessionId": "s", "configOptions": settings}))],
    ];
    let group = |messages: &&[Value]| {
        let lines: String = messages.iter().map(|message| format!("{message}\n")).collect();
        format!(
            "read -r line || exit; printf '%s\\n' \"$line\" >> \"$XDG_STATE_HOME-heard\"\ncat <<'END'\n{lines}END\n"
        )
    };
    let script: String = opening.iter().chain(after_session).map(group).collect();
    let mut bench = Bench::new();
    let path = bench.write("bin/stand-in", format!("#!/bin/sh\necho Welcome!\n{script}"));
    bench.config = format!("[agents.any]\nkind = 'acp'\ncommand = [{path:?}]\n");
    bench
}

fn heard(bench: &Bench) -> Vec<Value> {
    bench.read("home/state/state-heard").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn result(id: u64, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

fn end(id: u64) -> Value {
    result(id, json!({"stopReason": "end_turn"}))
}

fn update(update: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": "session/update", "params": {"sessionId": "s", "update": update}})
}

fn chunk(text: &str) -> Value {
    update(json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}))
}

#[test]
fn permission_is_given_and_proofruns_own_files_are_not() {
    let options = json!([{"optionId": "no", "kind": "reject_once"}, {"optionId": "yes", "kind": "allow_once"}]);
    // The agent numbers its requests by itself, so an id can be the same as the prompt's.
    let ask = json!({"id": 3, "method": "session/request_permission", "params": {"options": options}});
    let read = json!({"id": "r", "method": "fs/read_text_file", "params": {"path": "notes.txt"}});
    let mut bench = stand_in(&[&[ask], &[read], &[chunk("Done."), end(3)]]);
    assert_eq!(bench.call(), DONE);
    let heard = heard(&bench);
    assert_eq!(heard[3]["result"]["outcome"], json!({"outcome": "selected", "optionId": "yes"}));
    assert_eq!((&heard[4]["id"], &heard[4]["error"]["code"]), (&json!("r"), &json!(-32601)));
    assert!(bench.spent().estimated && bench.spent().cost().is_none());
}

#[test]
fn a_reviewer_that_gives_no_result_is_reminded_once() {
    let mut bench = stand_in(&[&[chunk("Looks fine."), end(3)], &[chunk("{\"summ"), chunk("ary\": \"x\"}"), end(4)]]);
    bench.role = Role::Review;
    assert_eq!(bench.call(), stopped(json!({"summary": "x"})));
}

#[test]
fn an_agent_that_keeps_no_conversation_is_given_the_whole_prompt_again() {
    let mut bench = stand_in(&[&[chunk("Done."), end(3)]]);
    bench.follow_up = Some("Only the failure.");
    assert_eq!([bench.call(), bench.call()], [DONE, DONE]);
    let last = heard(&bench).pop().unwrap().to_string();
    assert!(last.contains("The whole prompt.") && !last.contains("Only the failure."));
}

#[test]
fn an_agent_that_can_only_resume_goes_on_with_its_conversation_and_the_tables_model() {
    let groups = json!([{"group": "small", "options": [{"value": "usual"}, {"value": "wanted"}]}]);
    let settings = json!([{"id": "m", "category": "model", "currentValue": "usual", "options": groups}]);
    let resumes = json!({"sessionCapabilities": {"resume": {}}});
    let mut bench = able_stand_in(resumes, settings, &[&[result(3, json!({}))], &[chunk("Done."), end(4)]]);
    bench.config += "model = 'wanted'";
    bench.follow_up = Some("Only the failure.");
    assert_eq!([bench.call(), bench.call()], [DONE, DONE]);
    let heard = heard(&bench);
    assert_eq!((&heard[5]["method"], &heard[6]["params"]["value"]), (&json!("session/resume"), &json!("wanted")));
    assert!(heard[7].to_string().contains("Only the failure."));
}

#[test]
fn a_reported_cost_stops_the_call_at_the_limit() {
    let cost = json!({"amount": 2.5, "currency": "USD"});
    let mut bench = stand_in(&[&[update(json!({"sessionUpdate": "usage_update", "used": 900, "cost": cost}))], &[]]);
    bench.budget.cost = Some(2.0);
    assert_eq!(bench.call(), Ending::OverBudget);
    assert_eq!(bench.spent().to_string(), "about 900 tokens, $2.50");
}

#[test]
fn an_agent_that_counts_nothing_is_stopped_by_an_estimate() {
    let mut bench = stand_in(&[&[chunk(&"and on ".repeat(1_000))], &[]]);
    bench.budget.tokens = 1_000;
    assert_eq!(bench.call(), Ending::OverBudget);
    assert!(bench.spent().estimated && bench.spent().tokens() > 1_000);
}

#[test]
fn an_agent_whose_context_is_full_has_not_done_its_work() {
    let full = || result(3, json!({"stopReason": "max_tokens"}));
    assert!(matches!(stand_in(&[&[full()]]).call(), Ending::Crashed { detail } if detail.contains("context")));
    assert_eq!(stand_in(&[&[chunk("Nearly done."), full()]]).call(), DONE);
}

#[test]
fn an_error_is_classified_by_its_code_and_a_vanished_agent_has_crashed() {
    let ending = |code: i64| stand_in(&[&[json!({"id": 3, "error": {"code": code, "message": "usage limit"}})]]).call();
    assert!(matches!(ending(-32000), Ending::AuthFailed { .. }));
    assert!(matches!(ending(429), Ending::Limit { .. }));
    assert!(matches!(ending(503), Ending::Unreachable { .. }));
    assert!(matches!(ending(-32603), Ending::Crashed { .. }));
    assert!(matches!(stand_in(&[&[chunk("Done.")]]).call(), Ending::Crashed { detail } if detail.contains("Welcome!")));
}
