//! A project's secrets reach no prompt, log, receipt or branch.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::cart::{CONFIG, Cart, FIXED, claim, test_file, unit, writing};
use super::model::Turn;

const IN_FILE: &str = "made-up-7c41e09b5d";
const IN_VARIABLE: &str = "made-up-3f9a61c2e8";
const TRACKED: &str = "shared-5d1e7a90b3";

/// A project with a secret in `.env` and one in a variable, and a test that prints both, and fails on the base.
fn cart() -> Cart {
    let noisy = "import os, unittest\n\n\nclass Noisy(unittest.TestCase):\n    def test_noisy(self):\n        \
                 print(open('.env').read())\n        self.fail(os.environ['DATABASE_URL'])\n";
    let mut cart = Cart::with(&[
        ("proofrun.toml", &format!("{CONFIG}copy = ['.env']\nenv = ['DATABASE_URL']\n")),
        (".gitignore", ".env\n"),
        ("compose.yml", &format!("password: {TRACKED}\n")),
        ("tests/test_noisy.py", noisy),
    ]);
    cart.write(&[(".env", &format!("export API_KEY='{IN_FILE}'\r\nDB_PASSWORD={TRACKED}\r\nREGION=eu-central-1\r\n"))]);
    cart.stage.env.insert("DATABASE_URL".into(), format!("postgres://app:{IN_VARIABLE}@localhost/shop").into());
    cart
}

#[track_caller]
fn assert_clean(text: &str) {
    assert!(!text.contains(IN_FILE) && !text.contains(IN_VARIABLE), "{text}");
}

fn read_all(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| read_all(&entry.unwrap().path())).collect(),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap()).into(),
    }
}

#[test]
fn what_a_test_prints_is_masked_and_what_an_agent_copies_is_refused() {
    let cart = cart();
    cart.model.on("plan", [Turn::result(json!({"summary": "Fix.", "units": [unit("Take a share", "*", &[1])]}))]);
    let test = test_file("share", "tax(500, 20)", "100, open('.env').read()");
    cart.model
        .on("tests", [Turn::write(&[("tests/test_share.py", &test)]).submit(json!({"tests": [claim(1, "share")]}))]);
    let leak = Turn::shell("(printf '\\0'; echo $DATABASE_URL) > data.bin; cat .env");
    let harmless = format!("API_KEY=your-key-here\nDB_PASSWORD={TRACKED}\nREGION=eu-central-1\n");
    let mend = Turn::write(&[("cart.py", FIXED), ("data.bin", &harmless)]).done();
    cart.model.on("implement", [Turn::default(), leak, Turn::default(), mend]);

    let done = cart.run(&[]).expect(0);
    assert!(done.stderr.contains("data.bin: this file holds a secret from DATABASE_URL"), "{}", done.stderr);
    let heard = cart.model.asked("implement").pop().unwrap().text;
    assert!(heard.matches("API_KEY='[redacted]'").count() >= 2 && heard.contains(TRACKED), "{heard}");
    assert_clean(&[heard, done.stderr.clone(), done.stdout.clone(), read_all(&cart.root.join("state"))].concat());
    assert_clean(&cart.git(&["cat-file", "--batch-all-objects", "--batch"]));
    assert_eq!(cart.delivered(done, "data.bin"), harmless);
}

#[test]
fn a_stopped_runs_branch_and_diff_hold_no_secret_and_the_user_can_mend_it() {
    let cart = cart();
    cart.model.on("implement", [Turn::shell("grep API .env >> cart.py").done()]);
    let branch = cart.run(&["--attempts", "1"]).expect(1).json()["unverified"].as_str().unwrap().to_owned();
    assert!(cart.git(&["show", &format!("{branch}:cart.py")]).contains("[redacted]"));
    assert_clean(
        &(cart.git(&["cat-file", "--batch-all-objects", "--batch"]) + &cart.proofrun(&["diff"]).expect(0).stdout),
    );
    cart.git(&["switch", &branch]);
    cart.commit(&[("cart.py", FIXED)]);
    assert_eq!(cart.delivered(cart.resume(&[]), "cart.py"), FIXED);
}

#[test]
fn a_secret_that_is_learned_late_stops_the_delivery() {
    let mut cart = Cart::new();
    cart.model.on("implement", [writing(&format!("{FIXED}# {IN_FILE}\n"))]);
    cart.model.on("review", [Turn::refuse(429, "insufficient_quota"), Turn::result(json!({"findings": []}))]);
    cart.run(&[]).expect(75);
    cart.stage.env.insert("GITHUB_TOKEN".into(), IN_FILE.into());
    let outcome = cart.resume(&[]).expect(1).json();
    assert!(outcome["detail"].as_str().unwrap().contains("GITHUB_TOKEN"), "{outcome}");
    assert_clean(&cart.git(&["log", "--branches", "--patch"]));
}

#[test]
fn check_masks_what_tests_print_and_rejects_a_change_that_holds_a_secret() {
    let cart = cart();
    cart.git(&["switch", "-c", "change"]);
    let failing = test_file("new", "tax(1, 1)", "5, open('.env').read()");
    for (text, code) in [(failing, "test-failed"), (format!("KEY = '{IN_FILE}'\n"), "secret-in-change")] {
        cart.write(&[("tests/test_new.py", &text)]);
        let done = cart.proofrun(&["check", "--json"]).expect(1);
        assert_eq!(done.json()["findings"][0]["code"], code);
        assert_clean(&[done.stdout, done.stderr, read_all(&cart.root.join("state"))].concat());
    }
}
