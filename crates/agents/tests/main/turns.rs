//! The built-in loop's turns, in both dialects.

use std::time::Duration;

use proofrun_agents::{Choice, Ending, Record};
use proofrun_config::Role;
use serde_json::json;

use crate::bench::{Bench, DONE, KEY, playing, shell, stopped};
use crate::model::{Model, Step, refuse, say, tool};

const KINDS: [&str; 2] = ["openai", "anthropic"];

#[test]
fn tool_outputs_feed_the_next_turn_and_the_conversation_outlasts_an_attempt() {
    for (kind, path) in KINDS.into_iter().zip(["/v1/chat/completions", "/v1/messages"]) {
        let calls = ["echo $((6000 + 789))", "echo ünï; exit 3"]
            .map(|line| ("shell".into(), json!({"command": line}).to_string()));
        let model = playing([Step::Use(calls.into()), say("Done.")]);
        let mut bench = Bench::looping(kind, &model);
        assert_eq!(bench.call(), DONE);
        assert_eq!(bench.outputs(), ["6789", "ünï\n[exit status 3]\n\n[11 turns left.]"]);

        bench.follow_up = Some("The gate is red.");
        assert_eq!(bench.call(), DONE);
        let requests = model.requests();
        let last = requests[2].body.to_string();
        assert!(["6789", "Done.", "The gate is red."].iter().all(|said| last.contains(said)), "{last}");
        assert_eq!(last.matches("The whole prompt.").count(), 1);
        assert!(requests.iter().all(|request| request.path == path && request.head.contains(KEY)));
        assert_eq!((requests.len(), bench.spent().tokens(), bench.spent().cost()), (3, 330, None));
    }
}

#[test]
fn the_cap_is_hard_and_the_last_turns_edits_are_made() {
    let model = playing([shell("echo turn >> turns")]);
    let mut bench = Bench::looping("openai", &model);
    bench.turns = 3;
    assert_eq!(bench.call(), Ending::TurnCap);
    assert_eq!((model.requests().len(), bench.read("worktree/turns").lines().count()), (3, 3));
}

#[test]
fn a_role_that_returns_data_is_made_to_submit_on_its_last_turn() {
    for kind in KINDS {
        let is_forced = |body: &serde_json::Value| {
            body["tool_choice"]["name"] == "submit"
                || body["tool_choice"] == "required" && body["tools"][0]["function"]["name"] == "submit"
        };
        let model = Model::new(move |request, _| match is_forced(&request.body) {
            true => tool("submit", json!({"summary": "Made to."})),
            false => shell("true"),
        });
        let mut bench = Bench::looping(kind, &model);
        (bench.role, bench.turns) = (Role::Plan, 3);
        assert_eq!(bench.call(), stopped(json!({"summary": "Made to."})));
        assert_eq!(model.requests().len(), 3);
    }
}

#[test]
fn a_model_that_cannot_be_forced_is_asked_in_words() {
    let unsupported = json!({"type": "invalid_request_error", "message": "tool_choice: \"tool\" is not supported"});
    let model = playing([refuse(400, "", unsupported), tool("submit", json!({}))]);
    let mut bench = Bench::looping("anthropic", &model);
    (bench.role, bench.turns) = (Role::Review, 1);
    assert_eq!(bench.call(), stopped(json!({})));
    let second = &model.requests()[1].body;
    assert!(second.get("tool_choice").is_none() && second.to_string().contains("last turn: call `submit`"));
}

#[test]
fn prose_is_no_verdict_even_after_a_reminder() {
    let model = playing([say(r#"{"summary": "Looks good."}"#)]);
    let mut bench = Bench::looping("openai", &model);
    bench.role = Role::Review;
    assert!(matches!(bench.call(), Ending::Malformed { .. }));
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn malformed_calls_are_fed_back_and_never_resent_as_they_were() {
    for kind in KINDS {
        let calls =
            [("submit", "[]"), ("shell", r#"{"command": "tru"#), ("shell", r#"{"cmd": "true"}"#), ("bash", "{}")];
        let model =
            playing([Step::Use(calls.map(|(name, arguments)| (name.into(), arguments.into())).into()), say("")]);
        let mut bench = Bench::looping(kind, &model);
        assert_eq!(bench.call(), DONE);
        let sent = model.requests()[1].body.to_string();
        for problem in ["not valid JSON", "missing field `command`", "no tool `bash`", "must be a JSON object"] {
            assert!(sent.contains(problem), "{problem}: {sent}");
        }
        assert!(!sent.contains(r#": \"tru"#), "{sent}");
    }
}

#[test]
fn a_result_is_not_taken_along_with_an_edit_that_failed() {
    let calls = [("edit", r#"{"path": "none", "old": "a", "new": "b"}"#), ("submit", r#"{"summary": "Fixed."}"#)];
    let honest = json!({"blocked": "No such file."});
    let model = playing([
        Step::Use(calls.map(|(name, arguments)| (name.into(), arguments.into())).into()),
        tool("submit", honest.clone()),
    ]);
    assert_eq!(Bench::looping("openai", &model).call(), stopped(honest));
}

#[test]
fn after_a_crash_at_any_record_no_stored_reply_is_bought_again() {
    // A whole call stores a prompt, three replies, their outputs and an ending.
    for room in 0..8 {
        let model = Model::new(|request, _| match request.body.to_string().matches("tool_call_id").count() {
            2 => tool("submit", json!({"summary": "Both."})),
            done => shell(&format!("touch step{done}")),
        });
        let mut bench = Bench::looping("openai", &model);
        bench.trail.room = Some(room);
        assert!(bench.try_call().is_err());
        let stored = bench.trail.records.iter().filter(|record| record.is_turn()).count();
        let bought = model.requests().len();

        (bench.trail.room, bench.resumed) = (None, true);
        let concluded = bench.roster(&Choice::default()).unwrap().agent(bench.role).concluded(&bench.trail.records);
        assert_eq!(concluded.is_some(), room == 7);
        assert_eq!(bench.call(), stopped(json!({"summary": "Both."})));
        assert_eq!(model.requests().len() - bought, 3 - stored, "{room}");
        assert!(bench.worktree.join("step0").exists() && bench.worktree.join("step1").exists());
    }
}

#[test]
fn a_new_attempt_first_answers_the_calls_that_a_crash_left_open() {
    let model = playing([shell("echo pending"), say("Done.")]);
    let mut bench = Bench::looping("openai", &model);
    bench.trail.room = Some(2);
    assert!(bench.try_call().is_err());
    (bench.trail.room, bench.follow_up) = (None, Some("Go on."));
    assert_eq!(bench.call(), DONE);
    let messages = model.requests()[1].body["messages"].as_array().unwrap().clone();
    let roles: Vec<_> = messages.iter().map(|message| message["role"].as_str().unwrap()).collect();
    assert_eq!(roles, ["system", "user", "assistant", "tool", "user"]);
}

#[test]
fn a_command_that_used_up_the_time_box_is_not_run_again() {
    let model = playing([shell("echo once >> runs; sleep 600"), say("Done.")]);
    let mut bench = Bench::looping("openai", &model);
    bench.time = Duration::from_secs(4);
    assert_eq!(bench.call(), Ending::TimedOut);
    (bench.time, bench.follow_up) = (Duration::from_secs(60), Some("Be quick."));
    assert_eq!(bench.call(), DONE);
    assert_eq!(bench.read("worktree/runs"), "once\n");
}

#[test]
fn each_budget_stops_the_loop_at_the_reply_that_passes_it() {
    for (tokens, cost) in [(300, None), (1_000_000, Some(0.5))] {
        let model = playing([shell("true")]);
        let mut bench = Bench::looping("anthropic", &model);
        bench.config += "price = { input = 1000, output = 10000 }";
        (bench.budget.tokens, bench.budget.cost) = (tokens, cost);
        assert_eq!(bench.call(), Ending::OverBudget);
        assert_eq!((model.requests().len(), bench.spent().to_string()), (3, "330 tokens, $0.60".into()));
    }
}

#[test]
fn a_server_that_neither_streams_nor_counts_still_meets_the_token_limit() {
    let call = json!({"function": {"name": "shell", "arguments": {"command": "true"}}});
    let whole = json!({"choices": [{"message": {"content": null, "tool_calls": [call]}}]});
    let model = playing([Step::Raw(200, String::new(), whole.to_string())]);
    let mut bench = Bench::looping("openai", &model);
    bench.budget.tokens = 2_000;
    assert_eq!(bench.call(), Ending::OverBudget);
    assert!(bench.spent().estimated && (2..6).contains(&model.requests().len()));
    assert!(matches!(&bench.trail.records[2], Record::ToolOutput { id, failed: false, .. } if !id.is_empty()));
}
