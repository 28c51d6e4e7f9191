//! What the driver does on the routes that go wrong, and what each role is told.

use serde_json::json;

use super::cart::{BUGGY, Cart, FIXED, claim, test_file, unit, writing};
use super::model::Turn;
use crate::stage::write_file;

fn blocking(text: &str, file: &str) -> Turn {
    Turn::result(json!({"findings": [{"blocking": true, "text": text, "file": file}]}))
}

fn approving() -> Turn {
    Turn::result(json!({"findings": []}))
}

#[test]
fn with_nothing_red_fix_calls_no_model_and_leaves_no_ref() {
    let cart = Cart::new();
    assert_eq!(cart.proofrun(&["fix", "--json"]).expect(0).json()["outcome"], "nothing-to-do");
    assert_eq!(
        (cart.model.roles().len(), cart.git(&["for-each-ref", "--format=%(refname)"])),
        (0, "refs/heads/main\n".into())
    );
}

#[test]
fn every_role_gets_the_repositorys_guide_and_the_implementer_its_files_and_a_way_out() {
    let cart = Cart::with(&[("AGENTS.md", "Money is whole cents.\n")]);
    cart.run(&[]).expect(0);
    for role in ["plan", "tests", "implement", "review"] {
        assert!(cart.model.asked(role)[0].text.contains("Money is whole cents."), "{role}");
    }
    let implement = &cart.model.asked("implement")[0].text;
    assert!(
        implement.contains(BUGGY.trim_end()) && implement.contains("tax(500, 20)") && implement.contains("`blocked`")
    );
    assert!(cart.model.asked("tests")[0].text.contains("`held_out`"));
}

#[test]
fn a_malformed_result_and_a_path_that_was_never_written_are_fed_back() {
    let cart = Cart::new();
    let plan =
        |criteria: &[u32]| Turn::result(json!({"summary": "Multiply.", "units": [unit("Share", "*.py", criteria)]}));
    cart.model.on("plan", [plan(&[]), plan(&[1])]);
    let test = Turn::write(&[("tests/test_share.py", &test_file("share", "tax(500, 20)", 100))]);
    let claiming = |name| test.clone().submit(json!({"tests": [claim(1, name)]}));
    cart.model.on("tests", [claiming("elsewhere"), claiming("share")]);
    assert_eq!(cart.delivered(cart.run(&[]), "cart.py"), FIXED);
    assert!(cart.model.asked("plan")[1].text.contains("criterion 1 belongs to no unit"));
    assert!(cart.model.asked("tests")[1].text.contains("tests/test_elsewhere.py"));
}

#[test]
fn support_files_come_with_their_test_and_scratch_files_with_nothing() {
    let cart = Cart::new();
    let test = test_file("share", "tax(500, 20)", 100);
    let files = [("tests/money/__init__.py", ""), ("tests/money/test_share.py", &test), (".proofrun/idea.py", "")];
    let claims = json!([{"criterion": 1, "file": files[1].0, "name": "test_share"}]);
    cart.model.on("tests", [Turn::write(&files).submit(json!({"tests": claims}))]);
    cart.model.on("implement", [Turn::write(&[("cart.py", FIXED), (".proofrun/notes", "trust me")]).done()]);
    cart.model.on("review", [Turn::shell("cat .proofrun/notes"), approving()]);
    let branch = cart.run(&[]).expect(0).json()["branch"].as_str().unwrap().to_owned();
    assert_eq!(
        cart.git(&["diff", "--name-only", "main", &branch]),
        "cart.py\ntests/money/__init__.py\ntests/money/test_share.py\n"
    );
    assert!(!cart.model.asked("review")[1].text.contains("trust me"));
}

#[test]
fn a_unit_that_its_sibling_did_is_skipped() {
    let cart = Cart::new();
    write_file(&cart.root.join("ticket.md"), "# Tax\n\n- [ ] a fifth\n- [ ] a half\n");
    let units = [unit("Fifth", "cart.py", &[1]), unit("Half", "cart.py", &[2])];
    cart.model.on("plan", [Turn::result(json!({"summary": "Two.", "units": units}))]);
    let [fifth, half] = [test_file("fifth", "tax(500, 20)", 100), test_file("half", "tax(80, 50)", 40)];
    let tests = Turn::write(&[("tests/test_fifth.py", &fifth), ("tests/test_half.py", &half)]);
    cart.model.on("tests", [tests.submit(json!({"tests": [claim(1, "fifth"), claim(2, "half")]}))]);
    assert_eq!(cart.delivered(cart.run(&[]), "tests/test_half.py"), half);
    assert_eq!(cart.model.roles(), ["plan", "plan-review", "tests", "implement", "review"]);
}

#[test]
fn an_upheld_dispute_replaces_the_faulty_test() {
    let cart = Cart::new();
    let [wrong, right] = [test_file("wrong", "tax(500, 20)", 99), test_file("share", "tax(500, 20)", 100)];
    let rewrite = Turn::write(&[("tests/test_share.py", &right)]).submit(json!({"tests": [claim(1, "share")]}));
    let first = Turn::write(&[("tests/test_wrong.py", &wrong)]).submit(json!({"tests": [claim(1, "wrong")]}));
    cart.model.on("tests", [first, Turn::shell("rm tests/test_wrong.py"), rewrite]);
    let disputed = json!({"disputed": [{"criterion": 1, "why": "A fifth of 500 is not 99."}]});
    cart.model.on("implement", [Turn::write(&[("cart.py", FIXED)]).submit(disputed)]);
    cart.model.on("review", [blocking("It should be 100.", "tests/test_wrong.py"), approving()]);
    let branch = cart.run(&[]).expect(0).json()["branch"].as_str().unwrap().to_owned();
    assert_eq!(cart.git(&["diff", "--name-only", "main", &branch]), "cart.py\ntests/test_share.py\n");
    assert!(
        cart.model.asked("review")[0].text.contains("not 99")
            && cart.model.asked("tests")[1].text.contains("should be 100")
    );
}

#[test]
fn a_reviewer_who_quotes_a_held_out_test_does_not_give_it_away() {
    let cart = Cart::new();
    let files = [test_file("share", "tax(500, 20)", 100), test_file("unseen", "tax(8300, 50)", 4150)];
    let unseen = json!({"criterion": 1, "file": "tests/test_unseen.py", "name": "test_unseen", "held_out": true});
    let tests = Turn::write(&[("tests/test_share.py", &files[0]), ("tests/test_unseen.py", &files[1])]);
    cart.model.on(
        "tests",
        [Turn::shell("echo 4150 > $TMPDIR/left"), tests.submit(json!({"tests": [claim(1, "share"), unseen]}))],
    );
    cart.model.on("review", [blocking("Explain why test_unseen gets 4150.", "cart.py"), approving()]);
    // The machine's own tools show through in /tmp if that is where they are installed, but cannot be written.
    let search = Turn::shell("grep -ra '41[5]0' . ../../logs $(find $TMPDIR -type f -writable); ls tests");
    cart.model.on("implement", [writing(FIXED), search, writing(&format!("{FIXED}# Rounds down.\n"))]);
    assert_eq!(cart.delivered(cart.run(&[]), "tests/test_unseen.py"), files[1]);
    let last = cart.model.asked("implement").pop().unwrap().text;
    assert!(last.contains("Explain why") && !last.contains("4150") && !last.contains("test_unseen"), "{last}");
}

#[test]
fn a_diff_too_large_for_one_call_is_reviewed_whole() {
    let cart = Cart::new();
    let extra = json!({"extra_files": [{"path": "rates.txt", "reason": "The table of rates."}]});
    let table = Turn::shell("seq -f 'rate number %g' 30000 > rates.txt").submit(extra);
    cart.model.on("implement", [Turn::write(&[("cart.py", FIXED)]), table]);
    cart.run(&[]).expect(0);
    let reviews = cart.model.asked("review");
    let lines: usize = reviews.iter().map(|asked| asked.text.matches("\n+rate number ").count()).sum();
    assert!(reviews.len() > 2 && lines == 30_000 && reviews[0].text.contains("The table of rates."));
}

#[test]
fn a_refactor_that_changes_nothing_is_not_delivered() {
    let cart = Cart::new();
    let proofs = json!([{"criterion": 1, "proof": "preserved", "why": "A refactor."}]);
    cart.model.on(
        "plan",
        [Turn::result(json!({"summary": "Tidy.", "units": [unit("Tidy", "cart.py", &[1])], "proofs": proofs}))],
    );
    cart.model.on("implement", [Turn::default()]);
    assert!(cart.run(&["--attempts", "1"]).expect(1).stderr.contains("[no-change]"));
}
