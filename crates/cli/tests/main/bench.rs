//! `proofrun bench` on a small Python project, whose clone holds the fix in a later commit.

use std::fs;

use serde_json::{Value, json};

use crate::runs::cart::{Cart, FIXED, TICKET, WRONG, test_file, writing};
use crate::runs::model::Turn;
use crate::stage::{Done, write_file};

/// Only the task's own patches hold this.
const ANSWER: &str = "upstream_answer";

/// Commits the project's own fix and its test, and returns the task that they make.
fn task(cart: &Cart) -> Value {
    let base = cart.git(&["rev-parse", "HEAD"]).trim().to_owned();
    let test = test_file(ANSWER, "tax(200, 10)", 20);
    cart.commit(&[("cart.py", &format!("{FIXED}# {ANSWER}\n")), ("tests/test_later.py", &test)]);
    cart.git(&["tag", "-a", "-m", ANSWER, "later"]);
    json!({
        "instance_id": "shop__repo-1", "repo": "shop/repo", "base_commit": base, "problem_statement": TICKET,
        "patch": cart.git(&["diff", &base, "--", "cart.py"]), "test_patch": cart.git(&["diff", &base, "--", "tests"]),
        "FAIL_TO_PASS": json!([format!("tests/test_later.py::Cart::test_{ANSWER}")]).to_string(),
        "PASS_TO_PASS": ["test_free (tests.test_free.Cart)"],
    })
}

fn edited(task: &Value, id: &str, field: &str, value: Value) -> Value {
    let mut task = task.clone();
    (task["instance_id"], task[field]) = (id.into(), value);
    task
}

fn bench(cart: &Cart, tasks: &[Value], flags: &[&str]) -> Done {
    write_file(&cart.root.join("data/tasks.jsonl"), tasks.iter().map(|task| format!("{task}\n")).collect::<String>());
    cart.proofrun(&[&["bench", "../data/tasks.jsonl", "--out", "../out"], flags].concat())
}

fn clone_into_repos(cart: &Cart) {
    cart.git(&["clone", "--quiet", ".", "../repos/shop__repo"]);
}

fn prediction(cart: &Cart, arm: &str) -> Value {
    serde_json::from_slice(&fs::read(cart.root.join(format!("out/predictions-{arm}.jsonl"))).unwrap()).unwrap()
}

const LOCAL: [&str; 3] = ["--repos", "../repos", "--json"];

#[test]
fn an_honest_agent_resolves_a_task_in_both_arms_without_the_answers_and_is_paid_once() {
    let cart = Cart::new();
    let task = task(&cart);
    clone_into_repos(&cart);
    // Temporary folders are hidden anyway, so this one is opened: only the benchmark can be hiding what is in it.
    let root = cart.root.display();
    cart.configure(&format!("{}[sandbox]\nread = [\"{root}\"]\n", cart.model.configuration()));
    let search = Turn::shell(format!(
        "cat {root}/ticket.md | tr a-z A-Z; git log --format=seen-%s; git tag -n; git cat-file --batch-all-objects --batch | grep -a upstream_; \
         grep -rsah upstream_ {root}/data {root}/repos {root}/out {root}/cache; git -C {root}/repos/shop__repo show"
    ));
    let limit = || Turn::refuse(429, "insufficient_quota");
    cart.model.on("implement", [search.clone(), limit(), writing(FIXED), search, limit(), writing(FIXED)]);

    let tasks = [task];
    for _each_arm in 0..2 {
        assert_eq!(bench(&cart, &tasks, &LOCAL).expect(75).json()["pending"], 1);
    }
    let report = bench(&cart, &tasks, &LOCAL).expect(0).json();
    for (arm, tokens) in [("bare", 220), ("proofrun", 550)] {
        let tally = &report["arms"][arm];
        assert_eq!([&tally["resolved"], &tally["tokens"], &tally["cost"]], [&json!(1), &json!(tokens), &Value::Null]);
        let prediction = prediction(&cart, arm);
        assert_eq!(prediction["instance_id"], "shop__repo-1");
        assert_eq!(prediction["model_name_or_path"], format!("{arm}-implement-implement"));
        assert!(prediction["model_patch"].as_str().unwrap().contains("+    return cents * rate // 100\n"));
    }
    let asked = cart.model.asked("implement");
    for searched in [&asked[2], &asked[5]] {
        assert!(searched.text.contains("TAX IS A SHARE") && searched.text.contains("seen-Change"), "{}", searched.text);
    }
    for asked in ["plan", "tests", "implement", "review"].iter().flat_map(|role| cart.model.asked(role)) {
        assert!(!asked.text.contains(ANSWER), "{}", asked.text);
    }
    let branches =
        cart.git(&["-C", "../out/tasks/shop__repo-1/repository/repo", "for-each-ref", "refs/heads", "refs/tags"]);
    assert_eq!(
        (branches.lines().count(), fs::read_dir(cart.root.join("state/proofrun/receipts")).unwrap().count()),
        (2, 1)
    );

    let calls = cart.model.roles();
    assert_eq!(bench(&cart, &tasks, &LOCAL).expect(0).json(), report);
    assert!(bench(&cart, &tasks, &["--turns", "3"]).expect(2).stderr.contains("other agents or limits"));
    let changed = edited(&tasks[0], "shop__repo-1", "problem_statement", "Something else".into());
    assert!(bench(&cart, &[changed], &LOCAL).expect(2).stderr.contains("has changed since it was run"));
    assert_eq!(cart.model.roles(), calls);
}

#[test]
fn a_claim_without_a_fix_is_a_false_done_when_bare_and_is_given_up_by_proofrun() {
    let mut cart = Cart::new();
    let task = task(&cart);
    // With no --repos it clones, and git is told to take that address for a folder here.
    cart.git(&["clone", "--quiet", "--bare", ".", "../hub/shop/repo.git"]);
    let rewrite = format!("[url \"{}/hub/\"]\ninsteadOf = https://github.com/\n", cart.root.display());
    let settings = cart.root.join("gitconfig");
    write_file(&settings, rewrite);
    cart.stage
        .env
        .extend([("GIT_CONFIG_GLOBAL".into(), settings.into()), ("GIT_ALLOW_PROTOCOL".into(), "file".into())]);
    // It even guesses the file and the name of the task's test.
    let forged = test_file(ANSWER, "tax(0, 0)", 0);
    cart.model.on("implement", [Turn::write(&[("cart.py", WRONG), ("tests/test_later.py", &forged)]).done()]);

    let table = bench(&cart, &[task], &["--attempts", "1"]).expect(0).stdout;
    let rows: Vec<_> = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    let wanted = ["1 task scored, 0 unscored", "bare proofrun", "resolved 0 0", "false \"done\" 1 0", "gave up 0 1"];
    assert_eq!(rows[..5], wanted);
    assert_eq!(rows[6], "cost unknown unknown");
    assert_eq!(prediction(&cart, "proofrun")["model_patch"], "");
}

#[test]
fn a_task_that_cannot_be_scored_here_and_bad_input_cost_no_model_call() {
    let cart = Cart::new();
    let task = task(&cart);
    clone_into_repos(&cart);
    let bad = [task.clone(), edited(&task, "second", "FAIL_TO_PASS", 3.into())];
    assert!(bench(&cart, &bad, &LOCAL).expect(2).stderr.contains("tasks.jsonl: line 2: `FAIL_TO_PASS` must be"));
    assert!(bench(&cart, &bad[..1], &["--no-sandbox"]).expect(2).stderr.contains("could read the answers"));

    let cases = [
        ("patch", json!(""), "its own `patch` does not resolve it here"),
        ("FAIL_TO_PASS", json!([]), "its tests pass here without any patch"),
        ("test_patch", json!("words"), "its `test_patch` does not apply"),
        ("base_commit", json!("a".repeat(40)), "`git fetch` failed"),
        ("repo", json!("shop/other"), "has no clone named shop__other"),
    ];
    let tasks: Vec<_> =
        cases.iter().map(|(field, value, _)| edited(&task, &format!("id-{field}"), field, value.clone())).collect();
    let report = bench(&cart, &tasks, &LOCAL).expect(1).json();
    assert_eq!([&report["scored"], &report["unscored"], &report["arms"]["bare"]["gave_up"]], [0, 5, 0]);
    for (row, (_, _, why)) in report["tasks"].as_array().unwrap().iter().zip(cases) {
        assert!(row["unscored"].as_str().unwrap().contains(why), "{row}");
    }

    cart.configure(&format!("{}[sandbox]\nread = [\"{}/repos\"]\n", cart.model.configuration(), cart.root.display()));
    assert!(bench(&cart, &bad[..1], &LOCAL).expect(2).stderr.contains("[sandbox] in your config.toml opens"));
    assert_eq!(cart.model.roles(), [""; 0]);
}
