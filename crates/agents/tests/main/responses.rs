//! The built-in loop over OpenAI's Responses API.

use proofrun_agents::Ending;
use proofrun_config::Role;
use serde_json::{Value, json};

use crate::bench::{Bench, DONE, playing, stopped};
use crate::model::{Model, Step, events, refuse, say};

fn bench(model: &Model) -> Bench {
    Bench::with(&format!("kind = 'openai'\nbase_url = '{}/v1/responses'\nmodel = 'scripted'", model.url))
}

fn streamed(event: Value) -> Step {
    Step::Raw(200, String::new(), events(&[event]))
}

fn reasoning() -> Value {
    json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"})
}

fn calling(name: &str, arguments: Value) -> Step {
    let content = json!([{"type": "output_text", "text": "Looking."}]);
    let output = json!([
        reasoning(),
        {"type": "message", "id": "msg_1", "role": "assistant", "phase": "commentary", "content": content},
        {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": name, "arguments": arguments.to_string()},
    ]);
    let usage = json!({"input_tokens": 100, "input_tokens_details": {"cached_tokens": 60}, "output_tokens": 10});
    streamed(json!({"type": "response.completed", "response": {"error": null, "output": output, "usage": usage}}))
}

#[test]
fn reasoning_goes_back_with_its_call_and_the_last_turn_must_submit() {
    let model = playing([calling("shell", json!({"command": "echo 7"})), calling("submit", json!({"summary": "A"}))]);
    let mut bench = bench(&model);
    (bench.role, bench.turns) = (Role::Plan, 2);
    assert_eq!(bench.call(), stopped(json!({"summary": "A"})));
    let request = &model.requests()[1];
    let expected = [
        json!({"type": "reasoning", "summary": [], "encrypted_content": "sealed"}),
        json!({"role": "assistant", "content": "Looking.", "phase": "commentary"}),
        json!({"type": "function_call", "call_id": "call_1", "name": "shell", "arguments": r#"{"command":"echo 7"}"#}),
        json!({"type": "function_call_output", "call_id": "call_1", "output": bench.outputs()[0]}),
    ];
    assert_eq!(request.body["input"].as_array().unwrap()[1..], expected);
    assert_eq!(request.body["tool_choice"], json!({"type": "function", "name": "submit"}));
    assert_eq!([&request.body["store"], &request.body["tools"][0]["strict"]], [false, false]);
    assert_eq!((request.path.as_str(), bench.spent().tokens(), bench.spent().cache_read), ("/v1/responses", 220, 120));
}

#[test]
fn it_goes_on_after_a_cut_reply_stale_reasoning_and_a_model_that_does_not_reason() {
    let cut = json!({"output": [reasoning()], "incomplete_details": {"reason": "max_output_tokens"}});
    let model = playing([
        streamed(json!({"type": "response.incomplete", "response": cut})),
        refuse(400, "", json!({"code": "invalid_encrypted_content"})),
        refuse(400, "", json!({"param": "include"})),
        say("Done."),
    ]);
    assert_eq!(bench(&model).call(), DONE);
    let bodies: Vec<_> = model.requests().into_iter().map(|request| request.body).collect();
    assert_eq!([&bodies[1]["input"][1]["type"], &bodies[1]["input"][2]["role"]], ["reasoning", "assistant"]);
    assert!(
        !bodies[2].to_string().contains("sealed") && bodies[2]["include"].is_array() && bodies[3]["include"].is_null()
    );
}

#[test]
fn an_error_inside_the_stream_is_read_in_both_its_forms() {
    for event in [
        json!({"type": "response.failed", "response": {"error": {"code": "insufficient_quota", "message": "No"}}}),
        json!({"type": "error", "code": "insufficient_quota", "message": "No"}),
    ] {
        assert!(matches!(bench(&playing([streamed(event)])).call(), Ending::Limit { .. }));
    }
}
