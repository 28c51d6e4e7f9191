//! What the pages say.

use serde_json::{Value, json};

use crate::shelf::{Shelf, words_of};

#[test]
fn a_criterion_turns_green_only_when_the_gate_has_passed_its_own_tests() {
    let shelf = Shelf::new();
    let mut run = shelf.start("abc", "Tax");
    let marks = |number| words_of(&shelf.get("abc").1, &format!("criterion-{number}"), "<ul");
    assert_eq!(marks(1), "1. Tax");
    run.design().implement(0).verify(0, &[1]).implement(0).verify(0, &[]);
    assert_eq!(marks(1), "1. Tax red on the base · step 3 red · step 5 green · step 7");
    assert_eq!(marks(2), "2. Tax red on the base · step 3");
    let page = shelf.standalone("abc");
    let is_green = |step| page.split(step).nth(1).unwrap().split("</summary").next().unwrap().contains("icon good");
    assert_eq!(["id=\"step-6", "id=\"step-7"].map(is_green), [false, true], "an agent's word is no pass");
    run.implement(1).verify(1, &[1]);
    assert!(marks(1).ends_with("green · step 7 red · step 9"));
    assert!(words_of(&shelf.get("abc").1, "criteria", "<ol").contains("0 of 2"));
    run.implement(1).verify(1, &[]);
    assert_eq!(marks(2), "2. Tax red on the base · step 3 not checked · step 9 green · step 11");
}

#[test]
fn in_a_refused_attempt_a_criterion_is_green_only_if_its_tests_were_seen_to_pass() {
    let ran = |component, check| {
        let counts = json!({"passed": 2, "failed": 1, "skipped": 0});
        json!({"component": component, "check": check, "command": "test", "exit": 1, "millis": 5, "counts": counts})
    };
    let both = [ran("api", "test"), ran("web", "targets")];
    for (commands, code, red, expected) in [
        (&both[..], "test-failed", None, ["green", "held-out test not run"]),
        (&both, "test-failed", Some(2), ["green", "red"]),
        (&both[..1], "test-failed", None, ["not checked"; 2]),
        (&both, "runner-rigged", None, ["not checked"; 2]),
        (&[], "build-failed", None, ["not checked"; 2]),
        (&both, "lint-failed", Some(1), ["green"; 2]),
    ] {
        let shelf = Shelf::new();
        let mut run = shelf.start("abc", "Tax");
        run.begin(json!({"name": "baseline"})).note("commands", json!([ran("api", "test"), ran("web", "test")]));
        let (red, is_lint) = (Vec::from_iter(red), code == "lint-failed");
        run.end(json!({"is": "measured"}))
            .design()
            .begin(json!({"name": "verify", "task": "repair", "full": true, "occasion": "round"}))
            .note("commands", json!(commands))
            .note("verdict", json!({"findings": [{"code": code, "blocking": true, "message": "No"}]}))
            .end(json!({"is": "failed", "signature": "", "text": "No", "criteria": red, "widen_only": is_lint}));
        let page = shelf.standalone("abc");
        for (number, words) in (1..).zip(expected) {
            let marks = words_of(&page, &format!("criterion-{number}"), "<ul");
            assert!(marks.ends_with(&format!("step 4 {words} · step 5")), "{code}: {marks}");
        }
    }
}

#[test]
fn a_fix_with_no_ticket_shows_what_was_red_and_calls_it_green_only_once_delivered() {
    let shelf = Shelf::new();
    let mut run = shelf.start_with("abc", "Fix", "fix", Value::Null);
    run.begin(json!({"name": "baseline"})).end(json!({"is": "measured", "red": "test_tax fails"}));
    let criteria = || words_of(&shelf.standalone("abc"), "criteria", "</section");
    assert_eq!(criteria(), "Criteria These are red on the base test_tax fails");
    run.deliver("https://forge.example/1");
    assert_eq!(criteria(), "Criteria These were red, and are green test_tax fails");
}

#[test]
fn an_unknown_price_is_never_shown_as_zero() {
    let shelf = Shelf::new();
    shelf.start("abc", "Tax").design();
    let page = shelf.standalone("abc");
    assert!(words_of(&page, "step-1", "</summary").ends_with("110 tokens · $0.25"));
    assert!(words_of(&page, "step-2", "</summary").ends_with("110 tokens · cost unknown"));
    assert_eq!(words_of(&page, "cost-Total", "</tr"), "Total 220 $0.25 and more at an unknown price");
    assert!(words_of(&shelf.get("").1, "run-abc", "</tr").ends_with("unknown"));
    assert!(!page.contains("$0.00"));
}

#[test]
fn a_step_that_was_parked_goes_on_in_a_row_of_its_own_and_one_that_crashed_is_not_under_way() {
    let shelf = Shelf::new();
    let mut run = shelf.start("abc", "Tax");
    run.design().implement(0).halt("parked", "limit-reached").summary["outcome"] = json!("running");
    run.push(json!({"event": "resumed", "grant": {}}));
    let row = |number| words_of(&shelf.get("abc").1, &format!("step-{number}"), "<small");
    assert_eq!(row(4), "4 implement did not finish");
    assert_eq!(row(5), "5 parked the model&#x27;s usage limit was reached (limit-reached)");
    assert_eq!(row(7), "7 implement under way");
    drop(run);
    assert_eq!(row(7), "7 implement did not finish");
    assert!(words_of(&shelf.get("abc").1, "next", "</div").contains("proofrun resume abc"));
}

#[test]
fn huge_diffs_outputs_and_transcripts_are_cut_and_the_page_says_so() {
    let shelf = Shelf::new();
    let mut run = shelf.start("abc", "Tax");
    run.design().implement(0);
    let call = json!({"id": "1", "name": "shell", "arguments": "x".repeat(8000)});
    run.hear(json!({"type": "reply", "calls": vec![call; 400]}), Value::Null);
    let output = format!("first{}last", "x".repeat(100_000));
    run.hear(json!({"type": "tool-output", "id": "1", "text": output, "failed": false}), Value::Null);
    let file = |number| format!("diff --git a/{number} b/{number}\n@@ -0,0 +1,1 @@\n");
    let patch = file(0) + &"+line\n".repeat(30_000) + &(1..250).map(file).collect::<String>();
    run.note("diff", json!({"patch": patch}));
    let page = shelf.standalone("abc");
    for said in ["91818 bytes left out", "xlast", "+30,000", "29,001 more lines", "50 more files", "earlier items"] {
        assert!(page.contains(said), "no {said}");
    }
    assert!(page.len() < 3 << 20, "{}", page.len());
}

#[test]
fn only_a_web_address_becomes_a_link() {
    let shelf = Shelf::new();
    let urls = ["https://forge.example/1", "http://forge.example/1", "javascript:go()//https://", "//forge.example/1"];
    for (number, url) in urls.into_iter().enumerate() {
        shelf.start(&number.to_string(), "https://ticket.example/").deliver(url);
        let page = shelf.standalone(&number.to_string()).replace("&#x2f;", "/");
        let links = page.split("<a ").skip(1).filter_map(|link| link.split("href=\"").nth(1)?.split('"').next());
        let links: Vec<_> = links.filter(|link| !link.starts_with('#')).collect();
        assert_eq!(links, Vec::from_iter((number < 2).then_some(url)));
        assert!(page.contains(url) && !page.contains("<script"));
    }
}

#[test]
fn the_list_is_paged_and_each_filter_finds_all_of_its_runs_and_no_others() {
    let shelf = Shelf::new();
    assert!(shelf.get("").1.contains("No runs yet"));
    let _driven = shelf.start("driven", "Tax");
    shelf.start("stopped", "Tax").halt("stopped", "blocked");
    let mut crashed: Vec<_> = (0..60).map(|number| format!("crashed{number}")).collect();
    crashed.iter().for_each(|id| drop(shelf.start(id, "Tax")));
    crashed.reverse();
    let pages = |query: &str| {
        let (mut query, mut pages) = (Some(query.to_owned()), Vec::new());
        while let Some((_, page)) = query.map(|query| shelf.get(&query)) {
            let after =
                |start| page.split(start).skip(1).map(|rest| rest.split('"').next().unwrap().replace("amp;", ""));
            pages.push(after("id=\"run-").collect::<Vec<_>>());
            query = after("rel=\"next\" href=\"./").next();
        }
        pages
    };
    assert_eq!(pages("").iter().map(Vec::len).collect::<Vec<_>>(), [50, 12]);
    assert_eq!(pages("?outcome=crashed"), [&crashed[..50], &crashed[50..]]);
    assert_eq!(pages("?outcome=running"), [["driven"]]);
    assert_eq!(pages("?outcome=stopped"), [["stopped"]]);
    assert_eq!(pages("?outcome=needs-you").concat(), [&crashed[..], &["stopped".into()]].concat());
    assert_eq!(
        words_of(&shelf.get("").1, "filters", "</nav"),
        "All 62 Needs you 61 Running 1 Delivered 0 Stopped 1 Parked 0 Crashed 60 Nothing to do 0"
    );
    assert!(words_of(&shelf.get("?outcome=stopped").1, "run-stopped", "</tr").contains("cannot go on without you"));
    assert!(shelf.get("?outcome=delivered").1.contains("No run matches"));
    shelf.start("cancelled", "Tax").halt("stopped", "cancelled");
    assert_eq!(pages("?outcome=needs-you").concat().len(), 61);
    assert!(words_of(&shelf.get("").1, "filters", "</nav").starts_with("All 63 Needs you 61 "));
}

#[test]
fn the_formatter_is_a_step_before_the_one_that_judges_its_work() {
    let shelf = Shelf::new();
    let mut run = shelf.start("abc", "Tax");
    let command = json!({"component": "a", "check": "format", "command": "tidy .", "exit": 0, "millis": 5});
    run.design()
        .begin(json!({"name": "verify", "task": {"unit": 0}, "full": false, "occasion": "round"}))
        .note("commands", json!([command]))
        .note("format", json!("tidy rewrote a.py"));
    let page = shelf.standalone("abc");
    assert!(words_of(&page, "step-4", "<small").ends_with("4 format tidy rewrote a.py"));
    assert!(words_of(&page, "step-4", "</details").contains("$ tidy ."));
    assert!(words_of(&page, "step-5", "<small").contains("5 verify"));
}

#[test]
fn what_the_tests_do_not_prove_is_marked_under_its_line() {
    let shelf = Shelf::new();
    let mut run = shelf.start("abc", "Tax");
    let finding = |code, line| json!({"code": code, "blocking": false, "file": "a.py", "line": line, "message": "not run", "before": "one", "after": "<b>"});
    let proof = json!({"counts": {"lines": 2, "lines_run": 1}, "gaps": [], "hollow": [1]});
    run.design()
        .begin(json!({"name": "verify", "task": "repair", "full": true, "occasion": "round"}))
        .note("diff", json!({"patch": "diff --git a/a.py b/a.py\n@@ -1 +1,2 @@\n-old\n+one\n+two\n"}))
        .note("verdict", json!({"findings": [finding("line-not-run", 2), finding("mutant-survived", 1)]}))
        .end(json!({
            "is": "passed", "work": "work", "tree": "work", "test_changes": [], "extra_files": [], "notes": [],
            "next_started": false, "proof": proof,
        }));
    let page = shelf.standalone("abc");
    let file = words_of(&page, "file:a.py", "</details");
    assert!(file.ends_with("− old 1 + one ! no test notices `one` → `&lt;b&gt;` 2 + two ! not run"), "{file}");
    assert!(words_of(&page, "criterion-1", "<ul").ends_with("green, but proves nothing · step 4"));
    assert!(page.contains("1 of 2 changed lines run"));
}
