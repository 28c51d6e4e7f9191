//! What the built-in loop does when its service fails.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use proofrun_agents::Ending;
use serde_json::{Value, json};

use crate::bench::{Bench, DONE, KEY, playing, shell};
use crate::model::{Model, Step, events, refuse, say};

fn chunk(text: &str) -> String {
    events(&[json!({"choices": [{"delta": {"content": text}}]})])
}

fn busy(status: u16) -> Step {
    refuse(status, "Retry-After: 0", json!({"type": "overloaded_error"}))
}

#[test]
fn a_passing_fault_is_retried_and_costs_no_turn() {
    let model = playing([busy(529), busy(429), busy(503), say("Done.")]);
    let mut bench = Bench::looping("anthropic", &model);
    bench.turns = 1;
    assert_eq!(bench.call(), DONE);
    assert_eq!(model.requests().len(), 4);
}

#[test]
fn half_a_reply_is_paid_for_and_never_acted_on() {
    let call =
        json!({"index": 0, "id": "a", "function": {"name": "shell", "arguments": r#"{"command": "touch half"}"#}});
    let half = events(&[json!({"choices": [{"delta": {"tool_calls": [call]}}]})]);
    let failed = half.clone() + &events(&[json!({"error": {"type": "server_error"}})]);
    for broken in [Step::Raw(200, String::new(), half.clone()), Step::Raw(200, String::new(), failed), Step::Hang(half)]
    {
        let model = playing([broken, say("Done.")]);
        let mut bench = Bench::looping("openai", &model);
        bench.config += "stall = '2s'";
        assert_eq!(bench.call(), DONE);
        assert!(!bench.worktree.join("half").exists());
        assert!(bench.spent().estimated && bench.spent().tokens() > 110);
    }
}

#[test]
fn a_reply_that_the_service_declines_is_never_acted_on_and_its_turns_are_not_sent_again() {
    let arguments = json!({"command": "touch declined"});
    let block = json!({"type": "tool_use", "id": "a", "name": "shell", "input": arguments});
    let stop = json!({"stop_reason": "refusal", "stop_details": {"explanation": "Against the rules."}});
    let call = json!({"index": 0, "id": "a", "function": {"name": "shell", "arguments": arguments.to_string()}});
    let anthropic = events(&[
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "message_delta", "delta": stop, "usage": {"input_tokens": 100}}),
    ]);
    let openai = events(&[json!({"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "content_filter"}]})]);
    for (kind, stream, why) in [("anthropic", anthropic, "Against the rules"), ("openai", openai, "content_filter")] {
        let model = playing([shell("echo $((6000 + 789))"), Step::Raw(200, String::new(), stream), say("Done.")]);
        let mut bench = Bench::looping(kind, &model);
        let ending = bench.call();
        assert!(matches!(&ending, Ending::Crashed { detail } if detail.contains(why)), "{ending}");
        assert!(!bench.worktree.join("declined").exists() && bench.spent().tokens() > 110);

        bench.follow_up = Some("Try again.");
        assert_eq!(bench.call(), DONE);
        let sent = model.requests()[2].body.to_string();
        assert!(sent.contains("The whole prompt.") && sent.contains("Try again.") && !sent.contains("6789"), "{sent}");
    }
}

#[test]
fn every_kind_of_retry_comes_from_one_count() {
    let refused = |name: &str| refuse(400, "", json!({"param": name}));
    let model = playing([busy(500), refused("stream_options"), busy(429), refused("reasoning_effort"), busy(503)]);
    assert!(matches!(Bench::looping("openai", &model).call(), Ending::Unreachable { .. }));
    let requests = model.requests();
    assert_eq!(requests.len(), 6);
    assert!(requests[5].body.get("stream_options").is_none() && requests[5].body["reasoning_effort"] == "none");
}

#[test]
fn a_limit_parks_with_its_reset_time_and_the_same_request_is_made_afterwards() {
    let model =
        playing([shell("true"), refuse(429, "Retry-After: 3600", json!({"type": "rate_limit_error"})), say("Done.")]);
    let mut bench = Bench::looping("anthropic", &model);
    let earliest = Timestamp::now() + SignedDuration::from_hours(1);
    assert!(matches!(bench.call(), Ending::Limit { resets_at: Some(time), .. } if time >= earliest));
    (bench.resumed, bench.turns, bench.follow_up) = (true, 11, Some("Unsaid."));
    assert_eq!(bench.call(), DONE);
    assert_eq!(model.requests()[1].body, model.requests()[2].body);
}

#[test]
fn a_bad_key_stops_at_once_with_the_cure_and_is_not_repeated() {
    let model = playing([refuse(401, "", json!({"message": format!("Incorrect key: {KEY}")}))]);
    let Ending::AuthFailed { advice } = Bench::looping("openai", &model).call() else { panic!() };
    assert!(advice.contains("set TEST_KEY") && !advice.contains(KEY), "{advice}");
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn a_model_that_talks_of_limits_has_merely_stopped() {
    let model = playing([say("429 rate_limit_error: You've hit your usage limit. insufficient_quota")]);
    assert_eq!(Bench::looping("openai", &model).call(), DONE);
}

#[test]
fn a_redirect_is_not_followed_with_the_key() {
    let elsewhere = playing([say("Done.")]);
    let model = playing([refuse(307, &format!("Location: {}/v1/messages", elsewhere.url), Value::Null)]);
    assert!(matches!(Bench::looping("anthropic", &model).call(), Ending::Crashed { .. }));
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn cancelling_the_deadline_and_the_budget_each_break_into_a_stream() {
    let mut bench = Bench::new();
    let cancel = bench.cancel.clone();
    let model = Model::new(move |_, _| {
        cancel.cancel();
        Step::Hang(chunk("Let me"))
    });
    bench.config = Bench::looping("openai", &model).config;
    assert_eq!(bench.call(), Ending::Cancelled);

    let model = playing([Step::Hang(chunk("and on ").repeat(5_000))]);
    let mut bench = Bench::looping("openai", &model);
    bench.budget.tokens = 5_000;
    assert_eq!(bench.call(), Ending::OverBudget);
    assert!((5_000..5_100).contains(&bench.spent().tokens()), "{}", bench.spent());

    (bench.budget.tokens, bench.time) = (1_000_000, Duration::from_millis(300));
    assert_eq!(bench.call(), Ending::TimedOut);
}

#[test]
fn a_forced_tool_that_is_refused_with_404_is_asked_for_in_words() {
    let refused =
        refuse(404, "", json!({"message": "No endpoints found that support the provided 'tool_choice' value."}));
    let model = playing([refused, crate::model::tool("submit", json!({}))]);
    let mut bench = Bench::looping("openai", &model);
    (bench.role, bench.turns) = (proofrun_config::Role::Plan, 1);
    assert!(matches!(bench.call(), Ending::Stopped { .. }));
    assert!(model.requests()[1].body["tool_choice"].is_null());
}

#[test]
fn a_model_that_cannot_stop_reasoning_is_pointed_to_the_responses_api() {
    let model = playing([refuse(400, "", json!({"param": "reasoning_effort"}))]);
    let ending = Bench::looping("openai", &model).call();
    assert!(ending.to_string().ends_with("`base_url` with /responses"), "{ending}");
}

#[test]
fn a_server_that_reads_only_part_of_the_conversation_is_reported() {
    for (counted, is_reported) in [(2_050, true), (7_000, false)] {
        let reply = json!({"choices": [{"message": {"content": "Done."}}], "usage": {"prompt_tokens": counted}});
        let model = playing([say("word ".repeat(6_000)), Step::Raw(200, String::new(), reply.to_string())]);
        let mut bench = Bench::looping("openai", &model);
        assert_eq!([bench.call(), bench.call()], [DONE; 2]);
        assert_eq!(format!("{:?}", bench.trail.records).contains("OLLAMA_CONTEXT_LENGTH"), is_reported);
    }
}
