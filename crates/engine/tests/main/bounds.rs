//! Each row of the table of bounds.

use proofrun_engine::*;

use crate::script::*;

fn agent_failure() -> Outcome {
    Outcome::AgentFailed { problem: "It crashed.".into() }
}

fn attempts(count: u32) -> Grant {
    Grant { attempts: count, ..Grant::default() }
}

#[test]
fn a_step_stops_when_its_attempts_are_used_and_a_grant_adds_exactly_that_many() {
    let script = Script::fix(5).on("verify", (0..9).map(|number| red(&number.to_string()))).play();
    assert_eq!((script.count("implement"), script.reason()), (5, Some(Reason::AttemptsExhausted)));
    let script = script.resume(Grant::default());
    assert_eq!(script.count("implement"), 5);
    let script = script.resume(attempts(2));
    assert_eq!((script.count("implement"), script.reason()), (7, Some(Reason::AttemptsExhausted)));
}

#[test]
fn the_same_failure_changes_the_approach_once_and_then_stops() {
    let script = Script::fix(9).on("verify", [red("a"), red("a"), red("a")]).play();
    assert_eq!(script.steps(), "implement verify implement verify change implement verify");
    assert_eq!(script.reason(), Some(Reason::SameFailure));
    let conversations: Vec<_> = script.calls.iter().map(|call| call.conversation.0).collect();
    assert_eq!(conversations, [0, 0, 1]);
}

#[test]
fn a_change_of_approach_rolls_the_edits_back() {
    let script = Script::fix(9).on("verify", [red("a"), red("a")]);
    let honest = Outcome::Implemented { tree: "edits".into(), result: Implemented::default(), capped: false };
    let script = script.on("implement", [honest.clone(), honest, Outcome::Blocked { why: "No.".into() }]).play();
    assert_eq!((script.state.building.work.as_str(), script.reason()), ("base", Some(Reason::Blocked)));
}

#[test]
fn three_rounds_without_a_new_failure_stop() {
    let script = Script::fix(9).on("verify", ["a", "b", "a", "b", "a", "b"].map(red)).play();
    assert_eq!((script.count("implement"), script.reason()), (5, Some(Reason::NoProgress)));
}

#[test]
fn a_capped_attempt_is_spent_but_is_no_round() {
    let capped = |_| Outcome::Implemented { tree: "part".into(), result: Implemented::default(), capped: true };
    let script = Script::fix(6).on("implement", (0..6).map(capped)).on("verify", (0..6).map(|_| red("a"))).play();
    assert_eq!((script.count("change"), script.reason()), (0, Some(Reason::AttemptsExhausted)));
    assert!(script.calls.iter().all(|call| call.conversation == Conversation(0)));
}

#[test]
fn a_crash_spends_an_attempt_of_any_role() {
    for role in ["plan", "tests", "implement", "review"] {
        let script = Script::run(3).on(role, [agent_failure(), agent_failure(), agent_failure()]).play();
        assert_eq!((script.count(role), script.reason()), (3, Some(Reason::AttemptsExhausted)), "{role}");
    }
}

#[test]
fn a_criterion_gets_two_rewrites() {
    let script = Script::run(9).on("probe", ["a", "b", "c", "d"].map(red)).play();
    assert_eq!((script.count("tests"), script.reason()), (3, Some(Reason::CriterionUntestable)));
    assert_eq!(script.resume(attempts(1)).count("tests"), 4);
}

#[test]
fn reviews_that_close_nothing_stop() {
    let script = Script::run(9).on("review", (0..9).map(|_| objection("No.", None))).play();
    assert_eq!((script.count("review"), script.reason()), (4, Some(Reason::NoProgress)));
}

#[test]
fn every_blocking_review_draws_on_one_repair_step() {
    let script = Script::run(3).on("review", ["a", "b", "c", "d", "e"].map(|text| objection(text, None))).play();
    assert_eq!((script.count("review"), script.reason()), (4, Some(Reason::AttemptsExhausted)));
}

#[test]
fn a_blocking_plan_review_spends_an_attempt_of_the_plan() {
    let script = Script::run(2).on("plan", (0..3).map(|_| Outcome::Planned { plan: plan(2) }));
    let script = script.on("plan-review", ["a", "b"].map(|text| objection(text, None))).play();
    assert_eq!(script.steps(), "plan plan-review plan plan-review");
    assert_eq!(script.reason(), Some(Reason::AttemptsExhausted));
}

#[test]
fn an_unusable_baseline_stops_before_any_call_unless_accepted() {
    let unusable = Outcome::Measured { red: None, unusable: Some("no database".into()) };
    let script = Script::run(3).on("baseline", [unusable]).play();
    assert_eq!((script.calls.len(), script.reason()), (0, Some(Reason::BaselineUnusable)));
    assert_eq!(script.resume(Grant { accept_baseline: true, ..Grant::default() }).count("deliver"), 1);
}

#[test]
fn spending_past_a_limit_stops_and_only_a_grant_lifts_it() {
    for spent in [Spent { tokens: 20_000_000, ..Spent::default() }, Spent { cost: 5.0, ..Spent::default() }] {
        let mut spec = spec(Route::Fix, None, 1);
        spec.limits.cost = Some(5.0);
        let mut script = Script::new(spec);
        while script.state.open_call().is_none() {
            let event = match decide(&script.state) {
                Decision::Record(event) => event,
                Decision::Take(step) => Event::Ended { outcome: honest(&script.state, &step, String::new()) },
                Decision::Rest => unreachable!(),
            };
            script.state.apply(event);
        }
        script.state.apply(Event::Heard { conversation: Conversation(0), spent: Some(spent), record: ().into() });
        let script = script.play().resume(attempts(3));
        assert_eq!((script.calls.len(), script.reason()), (0, Some(Reason::CostExhausted)));
        assert_eq!(script.resume(Grant { tokens: 1, cost: 1.0, ..Grant::default() }).count("deliver"), 1);
    }
}
