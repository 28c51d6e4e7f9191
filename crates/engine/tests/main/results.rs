//! What agents return, and what is said about a result that cannot be used.

use proofrun_config::Role;
use proofrun_engine::*;
use serde_json::{Value, json};

use crate::script::plan;

fn read_plan(units: Value) -> Result<Plan, String> {
    Plan::read(json!({"summary": "", "units": units, "proofs": null}), &Ticket::parse(b"- [ ] a\n- [ ] b").unwrap())
}

#[test]
fn a_plan_must_cover_exactly_the_tickets_criteria() {
    let unit = |criteria: Value| json!([{"title": "T", "kind": "code", "files": ["a"], "criteria": criteria}]);
    assert_eq!(read_plan(unit(json!([1]))).unwrap_err(), "criterion 2 belongs to no unit");
    assert!(read_plan(unit(json!([0, 1, 2]))).unwrap_err().starts_with("there is no criterion 0"));
    assert!(read_plan(unit(json!(["1"]))).unwrap_err().starts_with("units[0].criteria[0]: invalid type"));
    assert!(read_plan(json!([])).is_err() && read_plan(unit(json!([2, 1]))).is_ok());
}

#[test]
fn planned_files_are_paths_folders_or_globs() {
    let files = ["./src/a.py", "docs/", "migrations/*_add.sql", "app/[id].tsx"];
    let plan = read_plan(json!([{"title": "T\nU", "kind": "code", "files": files, "criteria": [1, 2]}])).unwrap();
    let expects = plan.units[0].expects();
    assert!(["src/a.py", "docs/x/y.md", "migrations/0042_add.sql", "app/[id].tsx"].iter().all(|path| expects(path)));
    assert!(!expects("src/a.pyi") && !expects("docs.md"));
    assert_eq!(plan.units[0].title, "T U");
}

#[test]
fn a_shared_criterion_is_due_at_its_last_unit() {
    let mut plan = plan(3);
    plan.units[1].criteria.push(1);
    assert_eq!((plan.due(1), plan.due(3)), (1, 2));
}

#[test]
fn tests_must_show_the_implementer_each_criterion_and_keep_held_out_ones_apart() {
    let claim = |file: &str, held_out: bool| json!({"criterion": 1, "file": file, "name": "t", "held_out": held_out});
    let read = |tests: Value| Written::read(json!({"tests": tests}), &plan(1));
    assert!(read(json!([claim("a.py", true)])).unwrap_err().contains("criterion 1 has no test"));
    assert!(read(json!([claim("a.py", false), claim("./a.py", true)])).unwrap_err().contains("a file of its own"));
    assert!(read(json!([claim("../a.py", false)])).unwrap_err().contains("not a path"));
    assert!(read(json!([claim("a.py", false), claim("b.py", true)])).is_ok());
}

#[test]
fn a_reason_is_one_line_and_cannot_be_empty() {
    let read = |reason: &str| Implemented::read(Some(json!({"test_changes": [{"path": "a", "reason": reason}]})));
    assert_eq!(read("wrong\n\nTest-Change: **: all").unwrap().test_changes[0].reason, "wrong Test-Change: **: all");
    assert!(read(" ").is_err());
    assert_eq!(Implemented::read(None), Ok(Implemented::default()));
}

#[test]
fn no_verdict_is_no_pass() {
    for result in [json!({}), json!({"findings": null}), json!("Looks good"), json!({"findings": [{"text": "Hm"}]})] {
        assert!(Review::read(result.clone()).is_err(), "{result}");
    }
    assert_eq!(blocked(Role::Review, Some(&json!({"blocked": "No."}))), None);
}

#[test]
fn a_schema_has_plain_types_and_offers_only_what_the_role_may_answer() {
    let (text, number) = (json!({"type": "string"}), json!({"type": "integer"}));
    let finding = json!({"blocking": {"type": "boolean"}, "text": text, "file": text, "line": number});
    let finding = json!({"type": "object", "properties": finding, "required": ["blocking", "text"]});
    assert_eq!(schema(Role::Review)["properties"], json!({"findings": {"type": "array", "items": finding}}));
    let claim = &schema(Role::Tests)["properties"]["tests"]["items"];
    assert_eq!(claim["required"], json!(["criterion", "file", "name"]));
    assert_eq!(claim["properties"]["file"], json!({"type": "string"}));
    let plan = schema(Role::Plan);
    assert_eq!((&plan["required"], &plan["properties"]["blocked"]), (&json!([]), &text));
    assert_eq!(plan["properties"]["proofs"]["items"]["properties"]["proof"]["enum"], json!(["preserved", "review"]));
}
