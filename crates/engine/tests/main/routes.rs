//! Which steps a run takes, and where each failure goes back to.

use proofrun_engine::*;

use crate::script::*;

#[test]
fn one_unit_takes_four_agent_calls() {
    assert_eq!(Script::run(3).play().steps(), "plan tests probe implement verify review deliver");
}

#[test]
fn several_units_get_a_plan_review_and_only_the_last_is_widened() {
    let script = Script::run(3).on("plan", [Outcome::Planned { plan: plan(2) }]).play();
    assert_eq!(script.steps(), "plan plan-review tests probe implement verify implement verify review deliver");
    assert_eq!(script.state.building.milestones, ["tree4", "tree5"]);
}

#[test]
fn a_plan_without_tests_is_reviewed_and_skips_the_test_author() {
    let proofs = vec![Proof { criterion: 1, proof: ProofKind::Preserved, why: "A refactor.".into() }];
    let script = Script::run(3).on("plan", [Outcome::Planned { plan: Plan { proofs, ..plan(1) } }]).play();
    assert_eq!(script.steps(), "plan plan-review implement verify review deliver");
}

#[test]
fn a_unit_that_its_sibling_did_is_skipped() {
    let started = Outcome::Passed(Pass { work: "both".into(), next_started: true, ..Pass::default() });
    let script = Script::run(3).on("plan", [Outcome::Planned { plan: plan(2) }]).on("verify", [started]).play();
    assert_eq!(script.steps(), "plan plan-review tests probe implement verify verify review deliver");
}

#[test]
fn a_green_base_leaves_fix_nothing_to_do() {
    let script = Script::fix(5).on("baseline", [Outcome::Measured { red: None, unusable: None }]).play();
    assert_eq!((script.steps().as_str(), &script.state.rest), ("", &Some(Rest::Finished)));
}

#[test]
fn a_bug_report_is_reproduced_first_even_on_an_unusable_base() {
    let unusable = Outcome::Measured { red: None, unusable: Some("no database".into()) };
    let script = Script::new(spec(Route::Fix, Some("It crashes"), 5)).on("baseline", [unusable]).play();
    assert_eq!(script.steps(), "tests probe implement verify review deliver");
}

#[test]
fn a_red_lint_at_the_widen_is_paid_for_by_the_repair() {
    let lint = Outcome::Failed(Failure { static_checks_only: true, ..failure("lint") });
    let script = Script::run(1).on("verify", [lint]).play();
    assert_eq!(script.steps(), "plan tests probe implement verify implement widen review deliver");
}

#[test]
fn a_finding_on_a_frozen_test_goes_to_the_test_author() {
    let script = Script::run(3).on("review", [objection("Too weak.", Some("seen.py"))]).play();
    assert!(script.steps().ends_with("review tests probe widen review deliver"), "{}", script.steps());
    assert_eq!(script.state.attempts[&Task::Repair].spent, 1);
}

#[test]
fn a_tree_that_was_refused_gets_no_second_opinion() {
    let same = || Outcome::Implemented { tree: "same".into(), result: Implemented::default(), capped: false };
    let script = Script::run(3).on("implement", (0..4).map(|_| same())).on("review", [objection("No.", None)]).play();
    assert_eq!((script.count("review"), script.reason()), (1, Some(Reason::NoProgress)));
}

#[test]
fn a_long_diff_is_reviewed_in_every_part() {
    let clean = || Outcome::Reviewed { findings: Vec::new(), parts: 3 };
    let Outcome::Reviewed { findings, .. } = objection("In the middle.", None) else { unreachable!() };
    let script = Script::fix(5).on("review", [clean(), Outcome::Reviewed { findings, parts: 3 }, clean()]).play();
    assert_eq!(script.steps(), "implement verify review review review implement widen review deliver");
}

fn disputing() -> Outcome {
    let disputed = vec![Dispute { criterion: 1, why: "It contradicts the ticket.".into() }];
    Outcome::Implemented {
        tree: "work".into(),
        result: Implemented { disputed, ..Implemented::default() },
        capped: false,
    }
}

#[test]
fn an_upheld_dispute_has_the_test_rewritten() {
    let script = Script::run(3).on("implement", [disputing()]).on("verify", [red("a")]);
    let script = script.on("review", [objection("The test is wrong.", Some("seen.py"))]).play();
    assert!(
        script.steps().ends_with("implement verify review tests probe verify review deliver"),
        "{}",
        script.steps()
    );
}

#[test]
fn an_overruled_dispute_is_not_heard_twice() {
    let script = Script::run(3).on("implement", [disputing(), disputing()]).on("verify", [red("a"), red("b")]);
    let script = script.on("review", [objection("The code is wrong.", Some("cart.py"))]).play();
    assert_eq!(
        script.steps(),
        "plan tests probe implement verify review implement verify implement verify review deliver"
    );
}

#[test]
fn a_held_out_test_that_fails_alike_twice_goes_to_the_reviewer() {
    let unseen = || Outcome::Failed(Failure { held_out: Some(HeldOut::Failed), ..failure("unseen") });
    let script = Script::run(3).on("verify", [unseen(), unseen()]).on("review", [objection("Wrong sum.", None)]).play();
    assert!(script.steps().ends_with("verify implement verify review tests probe verify review deliver"));
}

#[test]
fn a_held_out_test_that_keeps_failing_to_load_is_rewritten() {
    let unloadable = || Outcome::Failed(Failure { held_out: Some(HeldOut::CannotLoad), ..failure("load") });
    let script = Script::run(3).on("verify", [unloadable(), unloadable()]).play();
    assert!(script.steps().ends_with("verify review implement verify tests probe verify review deliver"));
}

#[test]
fn a_note_at_approval_plans_again_and_a_plain_resume_goes_on() {
    let mut spec = spec(Route::Run, Some("One"), 1);
    spec.options.approve = true;
    let script = Script::new(spec).play().resume(Grant { note: Some("Smaller.".into()), ..Grant::default() });
    assert_eq!((script.steps().as_str(), script.reason()), ("plan plan", Some(Reason::AwaitingApproval)));
    assert_eq!(script.resume(Grant::default()).steps(), "plan plan tests probe implement verify review deliver");
}

#[test]
fn the_users_edits_go_through_the_gate_and_the_review_without_a_grant() {
    let mut script = Script::fix(1).on("verify", [red("a")]).play();
    assert!(!script.state.wakes_for(&Grant::default()));
    script.state.apply(Event::Edited { tree: "mine".into(), reasons: Implemented::default() });
    assert!(script.state.wakes_for(&Grant::default()));
    let script = script.resume(Grant::default());
    assert_eq!(script.steps(), "implement verify verify review deliver");
    assert_eq!(script.state.reviewing.approved.as_deref(), Some("mine+base"));
}
