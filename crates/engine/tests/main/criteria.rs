//! Criteria that a plan states, and the tests that guard them.

use proofrun_engine::*;
use serde_json::{Value, json};

use crate::script::*;

fn planned(ticket: &str, criteria: &[&str]) -> Script {
    let plan = Plan { criteria: criteria.iter().map(ToString::to_string).collect(), ..plan(1) };
    Script::new(spec(Route::Run, Some(ticket), 3)).on("plan", [Outcome::Planned { plan }]).play()
}

#[test]
fn only_a_plan_that_drops_or_rewords_a_checklist_item_is_reviewed_for_its_criteria() {
    let checklist = "- [ ] one\n- [x] two";
    for (ticket, criteria, set_aside) in [
        ("Prose alone.", &["one", "two"][..], &[][..]),
        (checklist, &["two", "one", "three"], &[]),
        (checklist, &["one"], &["two"]),
        (checklist, &["one", "Two, mostly"], &["two"]),
    ] {
        let script = planned(ticket, criteria);
        assert_eq!(script.state.criteria(), criteria);
        assert_eq!(script.state.set_aside(), set_aside);
        assert_eq!(script.count("plan-review"), set_aside.len());
    }
    assert_eq!(planned(checklist, &[]).state.criteria(), ["one", "two"]);
}

#[test]
fn a_plans_numbers_refer_to_the_criteria_that_it_states() {
    let read = |criteria: Value, numbers: Value| {
        let units = json!([{"title": "T", "kind": "code", "files": ["a"], "criteria": numbers}]);
        Plan::read(json!({"summary": "", "criteria": criteria, "units": units}), &Ticket::parse(b"Prose.").unwrap())
    };
    assert_eq!(read(json!(["a\nb", "c"]), json!([1, 2])).unwrap().criteria, ["a b", "c"]);
    assert_eq!(read(json!(["a", "b"]), json!([1])).unwrap_err(), "criterion 2 belongs to no unit");
    assert!(read(json!(["a", " "]), json!([1, 2])).is_err() && read(json!([]), json!([1, 2])).is_err());
}

#[test]
fn a_guard_proves_no_criterion_and_may_hold_one_that_needs_no_test() {
    let claim = |criterion, guard| json!({"criterion": criterion, "file": "a.py", "name": "t", "guard": guard});
    let proofs = vec![Proof { criterion: 2, proof: ProofKind::Preserved, why: "A refactor.".into() }];
    let read = |tests: Value| Written::read(json!({"tests": tests}), &Plan { proofs: proofs.clone(), ..plan(2) });
    assert!(read(json!([claim(1, true)])).unwrap_err().contains("criterion 1 has no test that fails today"));
    assert!(read(json!([claim(1, false), claim(2, true)])).is_ok());
    assert!(read(json!([claim(1, false), claim(3, true)])).is_err());
}
