//! Where a test that proves nothing goes.

use proofrun_engine::*;
use serde_json::json;

use crate::script::*;

fn passed(criteria: &[u32]) -> Outcome {
    Outcome::Passed(Pass { work: "work".into(), proof: hollow(criteria), ..Pass::default() })
}

fn refused() -> Outcome {
    Outcome::Failed(Failure { hollow: vec![1], ..failure("hollow") })
}

#[test]
fn a_hollow_test_is_rewritten_at_its_authors_cost_and_the_implementer_must_then_meet_it() {
    let script = Script::run(3).on("verify", [passed(&[1])]).on("widen", [red("still wrong")]).play();
    assert_eq!(script.steps(), "plan tests probe implement verify tests probe widen implement widen review deliver");
    let spent = [Task::Tests, Task::Unit(0), Task::Repair].map(|task| script.state.attempts[&task].spent);
    assert_eq!(spent, [2, 1, 1]);
}

#[test]
fn each_criterions_test_goes_back_once_and_then_to_the_reviewer() {
    let script = Script::run(9).on("verify", [passed(&[1])]).on("widen", [passed(&[1, 2]), passed(&[1, 2])]).play();
    assert_eq!(script.steps(), "plan tests probe implement verify tests probe widen tests probe widen review deliver");
    assert_eq!(script.state.proof().unwrap().hollow, [1, 2]);
}

#[test]
fn a_hollow_test_with_no_attempt_left_waits_for_a_grant() {
    let script = Script::run(1).on("verify", [passed(&[1])]).play();
    assert_eq!((script.reason(), script.count("review")), (Some(Reason::AttemptsExhausted), 0));
    let script = script.resume(Grant { attempts: 1, ..Grant::default() });
    assert!(script.steps().ends_with("verify tests probe widen review deliver"));
}

#[test]
fn required_proof_sends_a_hollow_test_back_until_it_is_untestable_and_the_rest_to_the_implementer() {
    let script = Script::run(9).on("verify", [refused(), refused(), refused()]).play();
    assert_eq!((script.reason(), script.count("implement")), (Some(Reason::CriterionUntestable), 1));
    let script = Script::run(3).on("verify", [refused(), red("line-not-run")]).play();
    assert_eq!(script.steps(), "plan tests probe implement verify tests probe verify implement verify review deliver");
}

#[test]
fn a_follow_up_leaves_a_published_test_to_the_reviewer() {
    let script = Script::new(following(spec(Route::Run, Some("A"), 3), true, &[None]));
    let script = script.on("widen", [passed(&[1])]).play();
    assert_eq!((script.count("tests"), script.count("review")), (0, 1));
}

#[test]
fn a_ticket_for_tests_alone_is_written_by_the_implementer_who_gets_hollow_ones_back_once() {
    let planned = || Script::run(3).on("plan", [Outcome::Planned { plan: tests_only() }]);
    assert_eq!(planned().play().steps(), "plan plan-review implement verify review deliver");
    let script = planned().on("verify", [passed(&[1])]).on("widen", [passed(&[1])]).play();
    assert_eq!(script.steps(), "plan plan-review implement verify implement widen review deliver");
}

#[test]
fn only_a_plan_of_test_units_is_proved_by_mutants() {
    let proofs = |second: &str, proof: &str| {
        let unit = |kind, number| json!({"title": "T", "kind": kind, "files": ["a"], "criteria": [number]});
        let proofs = [json!({"criterion": 1, "proof": proof, "why": "So."})];
        let result = json!({"summary": "", "units": [unit("test", 1), unit(second, 2)], "proofs": proofs});
        let plan = Plan::read(result, &Ticket::parse(b"- [ ] a\n- [ ] b").unwrap()).unwrap();
        [1, 2].map(|number| plan.proof(number).map(|proof| proof.proof))
    };
    assert_eq!(proofs("test", "preserved"), [Some(ProofKind::Preserved), Some(ProofKind::Mutants)]);
    assert_eq!(proofs("code", "mutants"), [None, None]);
}
