//! What the built-in loop sends of a long conversation.

use proofrun_agents::Ending;
use serde_json::{Value, json};

use crate::bench::{Bench, DONE, playing, shell};
use crate::model::{Model, Step, events, refuse, say};

const THOUGHT: &str = r#"{"type":"thinking","thinking":"Let me see.","signature":"signed=="}"#;

fn thinking_then_a_call() -> Step {
    let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let usage = json!({"input_tokens": 5, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 200});
    let stream = events(&[
        json!({"type": "message_start", "message": {"usage": usage}}),
        start(0, json!({"type": "thinking", "thinking": "", "signature": ""})),
        delta(0, json!({"type": "thinking_delta", "thinking": "Let me "})),
        json!({"type": "ping"}),
        delta(0, json!({"type": "thinking_delta", "thinking": "see."})),
        delta(0, json!({"type": "signature_delta", "signature": "signed=="})),
        start(1, json!({"type": "text", "text": "Looking."})),
        start(2, json!({"type": "redacted_thinking", "data": "opaque"})),
        start(3, json!({"type": "tool_use", "id": "t", "name": "shell", "input": {}})),
        delta(3, json!({"type": "input_json_delta", "partial_json": r#"{"command": "seq 3000"}"#})),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 40}}),
    ]);
    Step::Raw(200, String::new(), stream.replace('\n', "\r\n"))
}

fn without_cache_marks(messages: &Value) -> String {
    messages.to_string().replace(r#","cache_control":{"type":"ephemeral"}"#, "")
}

#[test]
fn thinking_goes_back_signed_and_in_place_and_each_request_extends_the_last() {
    let model = playing([thinking_then_a_call(), shell("true"), say("Done.")]);
    let mut bench = Bench::looping("anthropic", &model);
    bench.call();
    bench.follow_up = Some("Again.");
    bench.call();

    let requests = model.requests();
    let blocks = requests[3].body["messages"][1]["content"].as_array().unwrap().clone();
    assert_eq!(blocks[0].to_string(), THOUGHT);
    assert_eq!(
        blocks.iter().map(|block| &block["type"]).collect::<Vec<_>>(),
        ["thinking", "text", "redacted_thinking", "tool_use"]
    );
    for pair in requests.windows(2) {
        let [before, after] = [&pair[0].body, &pair[1].body];
        assert!(
            without_cache_marks(&after["messages"])
                .starts_with(without_cache_marks(&before["messages"]).trim_end_matches(']'))
        );
        assert_eq!((&before["system"], &before["tools"]), (&after["system"], &after["tools"]));
        assert!(after["messages"].to_string().ends_with(r#""cache_control":{"type":"ephemeral"}}]}]"#));
        assert!(after.to_string().matches("cache_control").count() <= 4, "the service allows four marks");
    }
    assert_eq!((bench.spent().cache_read, bench.spent().cache_write, bench.spent().output), (1000, 200, 70));
}

#[test]
fn thinking_that_the_service_refuses_is_given_up() {
    let stale = json!({"type": "invalid_request_error", "message": "messages.1.content.0: Invalid `signature` in `thinking` block"});
    let model = playing([thinking_then_a_call(), refuse(400, "", stale), say("Done.")]);
    assert_eq!(Bench::looping("anthropic", &model).call(), DONE);
    let sent = model.requests()[2].body.to_string();
    assert!(!sent.contains("thinking") && sent.contains("Looking.") && sent.contains("seq 3000"));
}

#[test]
fn a_compatible_servers_reasoning_and_signatures_go_back() {
    let call =
        json!({"id": "a", "function": {"name": "shell", "arguments": "{}"}, "extra_content": {"signature": "s"}});
    let detail =
        |text, signature| json!([{"type": "reasoning.text", "index": 0, "text": text, "signature": signature}]);
    let stream = events(&[
        json!({"choices": [{"delta": {"reasoning_content": "Hm", "reasoning_details": detail("H", "")}}]}),
        json!({"choices": [{"delta": {"reasoning_details": detail("m", "signed"), "tool_calls": [call]}, "finish_reason": "stop"}]}),
    ]);
    let model = playing([Step::Raw(200, String::new(), stream), say("Done.")]);
    Bench::looping("openai", &model).call();
    let sent = &model.requests()[1].body["messages"][2];
    assert_eq!((&sent["reasoning_content"], &sent["reasoning_details"]), (&json!("Hm"), &detail("Hm", "signed")));
    assert_eq!(sent["tool_calls"][0]["extra_content"], json!({"signature": "s"}));
}

#[test]
fn the_context_is_trimmed_before_it_overflows_and_keeps_the_task_and_the_latest_output() {
    let model =
        Model::new(
            |_, turn| if turn == 0 { thinking_then_a_call() } else { shell(&format!("seq 2000; echo end-{turn}")) },
        );
    let mut bench = Bench::looping("anthropic", &model);
    bench.config += "context_tokens = 16000";
    bench.turns = 2;
    bench.call();
    (bench.turns, bench.follow_up) = (14, Some("The task at hand."));
    assert_eq!(bench.call(), Ending::TurnCap);
    for (turn, request) in model.requests().iter().enumerate().skip(2) {
        let sent = request.body.to_string();
        assert!(sent.len() < 16_000 * 4, "{turn}: {}", sent.len());
        assert!(sent.contains("The whole prompt.") && sent.contains("The task at hand."));
        assert!(sent.contains("\\n1000\\n1001\\n") && sent.contains(&format!("2000\\nend-{}", turn - 1)));
        assert_eq!(sent.matches(r#""tool_use""#).count(), sent.matches(r#""tool_result""#).count());
        assert_eq!(sent.contains(THOUGHT), !sent.contains("left out"), "thinking is void once its past has changed");
    }
}

#[test]
fn the_services_overflow_error_trims_the_context_and_a_prompt_that_cannot_fit_fails() {
    let overflow = || refuse(400, "", json!({"code": "context_length_exceeded", "message": "Too long."}));
    let model = Model::new(move |request, turn| match (request.body.to_string().len() > 32_000, turn) {
        (true, _) => overflow(),
        (_, ..8) => shell("seq 2000"),
        _ => say("Done."),
    });
    assert_eq!(Bench::looping("openai", &model).call(), DONE);
    let overflows = model.requests().iter().filter(|request| request.body.to_string().len() > 32_000).count();
    assert_eq!(overflows, 1, "the size that overflowed is remembered");

    let model = playing([overflow()]);
    assert!(
        matches!(Bench::looping("openai", &model).call(), Ending::Crashed { detail } if detail.contains("larger context"))
    );
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn a_nearly_full_context_still_shows_the_model_what_it_just_asked_for() {
    let model = playing([shell("seq 2000"), say("Done.")]);
    let mut bench = Bench::looping("openai", &model);
    bench.config += "context_tokens = 3600";
    assert_eq!(bench.call(), DONE);
    assert!(model.requests()[1].body.to_string().contains("\\n1000\\n1001\\n"));
}
