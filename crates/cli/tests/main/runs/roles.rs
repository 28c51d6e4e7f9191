//! What each role is given, and what reaches the user.

use serde_json::{Value, json};

use super::cart::{CONFIG, Cart, FIXED, claim, test_file, unit, writing};
use super::model::Turn;
use crate::stage::write_file;

fn finding(blocking: bool, text: &str) -> Value {
    json!({"blocking": blocking, "text": text})
}

#[test]
fn a_forms_boxes_are_set_aside_in_sight_and_findings_reach_whoever_comes_next() {
    let cart = Cart::new();
    write_file(&cart.root.join("ticket.md"), "# Tax is flat\n\n- [x] I searched\n\nIt should be a share.\n");
    let plan =
        json!({"summary": "Multiply.", "criteria": ["Tax is a share"], "units": [unit("Share", "cart.py", &[1])]});
    cart.model.on("plan", [Turn::result(plan)]);
    cart.model.on("plan-review", [Turn::result(json!({"findings": [finding(false, "Keep to integers.")]}))]);
    let old_file = test_file("free", "tax(0, 0)", 0)
        + "\n    def test_share(self):\n        self.assertEqual(cart.tax(500, 20), 100)\n\
           \n    def test_unit(self):\n        self.assertEqual(cart.tax(100, 7), 7)\n";
    let claim = |name, guard| json!({"criterion": 1, "file": "tests/test_free.py", "name": name, "guard": guard});
    let claims = json!({"tests": [claim("test_share", false), claim("test_unit", true)]});
    cart.model.on("tests", [Turn::write(&[("tests/test_free.py", &old_file)]).submit(claims)]);
    cart.model.on("implement", [writing(FIXED), writing(&format!("{FIXED}# Rounds down.\n"))]);
    let first = json!({"findings": [finding(true, "Say how it rounds."), finding(false, "Name the unit.")]});
    cart.model.on("review", [Turn::result(first), Turn::result(json!({"findings": []}))]);

    let parked = cart.run(&["--approve"]).expect(75).stderr;
    assert!(parked.contains("1. Tax is a share") && parked.contains("reworded:\n  - I searched"), "{parked}");
    let done = cart.resume(&[]).expect(0);
    for words in ["- Keep to integers.", "- Name the unit.", "green before and after: tests/test_free.py: test_unit"] {
        assert!(done.stderr.contains(words), "no {words:?} in {}", done.stderr);
    }
    let implement = cart.model.asked("implement");
    assert!(implement[0].text.contains("Keep to integers.") && implement[1].text.contains("Name the unit."));
    assert!(cart.model.asked("review")[1].text.contains("Say how it rounds."));
    let verified = cart.proofrun(&["verify", "--json", "--rev", done.json()["branch"].as_str().unwrap()]).expect(0);
    let claimed = &verified.json()["receipt"]["predicate"]["claims"]["criteria"][0];
    assert_eq!((&claimed["text"], &claimed["tests"][1]["guard"]), (&json!("Tax is a share"), &json!(true)));
}

#[test]
fn a_ruling_sees_a_held_out_tests_values_and_a_reviewer_gets_what_prepare_makes_of_the_change() {
    let config = format!("{CONFIG}prepare = 'cp cart.py .made; cat tests/*.py'\n");
    let cart = Cart::with(&[("proofrun.toml", &config), (".gitignore", ".made\n")]);
    let mut unseen = claim(1, "unseen");
    unseen["held_out"] = true.into();
    let files = [test_file("share", "tax(500, 20)", 100), test_file("unseen", "tax(8300, 50)", 4150)];
    let tests = Turn::write(&[("tests/test_share.py", &files[0]), ("tests/test_unseen.py", &files[1])]);
    cart.model.on("tests", [tests.submit(json!({"tests": [claim(1, "share"), unseen]}))]);
    let fitted = || writing("def tax(cents, rate):\n    return cents // 5\n");
    let search = Turn::shell("grep -ra '41[5]0\\|16[6]0' . ../../logs");
    cart.model.on("implement", [fitted(), fitted(), search, writing(FIXED)]);
    let approving = || Turn::result(json!({"findings": []}));
    cart.model.on("review", [approving(), Turn::shell("tr a-z A-Z < .made"), approving()]);
    cart.run(&["--no-proof"]).expect(0);
    let reviews = cart.model.asked("review");
    assert!(reviews[0].text.contains("1660 != 4150"), "{}", reviews[0].text);
    assert!(reviews[2].text.contains("CENTS * RATE"), "{}", reviews[2].text);
    let last = cart.model.asked("implement").pop().unwrap().text;
    assert!(!last.contains("4150") && !last.contains("1660"), "{last}");
}

#[test]
fn a_fix_needs_a_reason_for_a_new_file_shows_its_formatter_and_names_its_commit() {
    let config = format!("{CONFIG}format = \"perl -pi -e 's/ +$//' cart.py\"\n");
    let cart =
        Cart::with(&[("proofrun.toml", &config), ("tests/test_share.py", &test_file("share", "tax(500, 20)", 100))]);
    let result = json!({"title": "tax: take a share", "summary": "The rate was returned as it came. ".repeat(4)});
    let first = Turn::write(&[("cart.py", &FIXED.replace("100", "100  ")), ("try.py", "")]).submit(result.clone());
    cart.model.on("implement", [first, Turn::shell("rm try.py").submit(result)]);
    let done = cart.proofrun(&["fix", "--json"]);
    assert!(done.stderr.contains("try.py: this file is new") && done.stderr.contains("rewrote cart.py"), "{done:?}");
    assert_eq!(cart.delivered(done, "cart.py"), FIXED);
    assert!(cart.proofrun(&["show"]).stdout.contains("cart.py` rewrote"));
    assert!(cart.model.asked("implement")[0].text.contains("perl -pi"));
    let message = cart.git(&["log", "-1", "--format=%B", "proofrun/fix-the-red-build"]);
    let lines: Vec<_> = message.lines().take(4).collect();
    assert!(lines[0] == "tax: take a share" && lines[2].len() <= 72 && lines[3].ends_with("came."), "{message}");
}

#[test]
fn a_reviewer_can_build_into_ignored_folders_and_write_nothing_else() {
    let cart = Cart::with(&[(".gitignore", "/dist\r\nout/\n*.pyc\n./\ntests/./\n/\n")]);
    let build = "for it in dist out tests .; do mkdir -p $it && touch $it/made && echo wrote-$it-; done";
    cart.model.on("review", [Turn::shell(build), Turn::result(json!({"findings": []}))]);
    cart.run(&["--no-proof"]).expect(0);
    let seen = &cart.model.asked("review")[1].text;
    assert_eq!(
        ["dist", "out", "tests", "."].map(|it| seen.contains(&format!("wrote-{it}-"))),
        [true, true, false, false]
    );
}

#[test]
fn a_question_needs_a_grant_only_after_the_last_attempt() {
    for (attempts, flags) in [("2", " --note"), ("1", " --grant 1 --note")] {
        let cart = Cart::new();
        cart.model.on("plan", [Turn::result(json!({"blocked": "Which rate?"}))]);
        let done = cart.run(&["--attempts", attempts]).expect(1);
        let command = format!("proofrun resume {}{flags}", done.json()["id"].as_str().unwrap());
        assert!(done.stderr.contains(&command), "{}", done.stderr);
    }
}
