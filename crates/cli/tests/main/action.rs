//! The GitHub Action: its definition, the example workflow, and its script around the real binary.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::check::{BROKEN, TRIMMED, enter_clone, project};
use crate::stage::{Done, Stage};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn read(path: &str) -> String {
    fs::read_to_string(root().join(path)).unwrap()
}

/// Runs the action's script for a pull request against `main`, with the variables that action.yml declares.
pub(crate) fn act(stage: &Stage, inputs: &[(&str, &str)]) -> Done {
    let definition = read("action.yml");
    let declared = definition.lines().filter_map(|line| line.trim().split_once(": ${{")).map(|(name, _)| (name, ""));
    let mut script = stage.command("bash");
    script.arg(root().join("scripts/action.sh")).envs(declared);
    script.envs([
        ("INPUT_STRICT", "true"),
        ("INPUT_SANDBOX", "true"),
        ("INPUT_PROGRAM", env!("CARGO_BIN_EXE_proofrun")),
    ]);
    script.envs([("GITHUB_REF", "refs/pull/1/merge"), ("GITHUB_BASE_REF", "main"), ("DEFAULT_BRANCH", "main")]);
    script.envs(inputs.iter().copied()).output().unwrap().into()
}

#[test]
fn the_example_workflow_and_the_actions_inputs_pass_actionlint() {
    let stage = Stage::new();
    // actionlint checks an action's definition, and the inputs given to it, only where it is a local one.
    let workflow = read("examples/workflows/check.yml").replace("OWNER/proofrun@main", "./proofrun");
    stage.write(&[(".github/workflows/check.yml", &workflow), ("proofrun/action.yml", &read("action.yml"))]);
    Done::from(stage.command("actionlint").output().expect("actionlint is missing: run scripts/test")).expect(0);
    let is_script =
        |rest: &str| rest.starts_with(" bash \"$GITHUB_ACTION_PATH/") && !rest.lines().next().unwrap().contains("${{");
    assert!(read("action.yml").split("run:").skip(1).all(is_script), "no input is spliced into shell");
}

#[test]
fn the_action_is_strict_and_takes_its_inputs_as_text() {
    let mut stage = project();
    let before = stage.git(&["rev-parse", "HEAD"]);
    enter_clone(&mut stage, &[]);
    stage.write(&[TRIMMED]);
    stage.git(&["commit", "-am", "Drop a test\n\nTest-Change: test_calc.py: in my way"]);

    act(&stage, &[]).expect(1);
    act(&stage, &[("INPUT_STRICT", "False")]).expect(2);
    let allowed = act(&stage, &[("INPUT_ALLOW_TEST_CHANGE", "docs:x\r\n\r\n*.py:it's $(agreed); *\r\n")]).expect(0);
    assert!(allowed.stdout.contains("*.py: it's $(agreed); *\n"), "{allowed:?}");

    stage.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    act(&stage, &[("GITHUB_BASE_REF", ""), ("GITHUB_REF", "refs/heads/main"), ("PUSH_BEFORE", before.trim())])
        .expect(1);
}

#[test]
fn an_approval_covers_a_changed_expectation_and_nothing_else() {
    let mut stage = project();
    stage.git(&["switch", "main"]);
    enter_clone(&mut stage, &[]);
    let expecting =
        |value: &str| format!("{}\n    def test_two(self):\n        self.assertEqual(double(2), {value})\n", TRIMMED.1);
    let (approved, file) = (("APPROVER", "reviewer"), stage.root.join("summary.md"));
    let under_actions = [("GITHUB_ACTIONS", "true"), ("GITHUB_STEP_SUMMARY", file.to_str().unwrap())];
    let needs_approval =
        || stage.proofrun(&["check", "--strict", "--json", "--no-proof"]).expect(1).json()["needs_approval"].clone();

    stage.write(&[BROKEN, ("test_calc.py", &expecting("6"))]);
    assert_eq!(needs_approval(), true);
    assert!(act(&stage, &under_actions).expect(1).stdout.contains("needs approval against"));
    let summary = fs::read_to_string(&file).unwrap();
    let cells = "<td><pre>self.assertEqual(double(2), 4)</pre></td><td><pre>self.assertEqual(double(2), 6)</pre></td>";
    assert!(summary.starts_with("### proofrun: needs approval") && summary.contains(cells), "{summary}");
    let passed = act(&stage, &[approved, ("INPUT_PROOF", "off")]).expect(0);
    assert!(passed.stdout.contains("test_calc.py: approved by reviewer"), "{passed:?}");

    stage.write(&[("test_calc.py", &expecting("7"))]);
    assert_eq!(needs_approval(), false);
    stage.write(&[TRIMMED]);
    assert!(act(&stage, &[approved]).expect(1).stdout.contains("test-removed"));
    let label = [("INPUT_LABEL", "tests-changed"), ("HAS_LABEL", "true"), ("INPUT_PROOF", "off")];
    act(&stage, &label).expect(1);
    act(&stage, &[&label[..], &[("LABEL_ADDED", "true")]].concat()).expect(0);
}

#[test]
fn an_approval_covers_no_loss_beside_new_expectations_and_no_new_set_up() {
    let stage = project();
    let method = |name: &str, body: &str| format!("{}\n    def test_{name}(self):\n{body}", TRIMMED.1);
    let checks = |factor: u32| -> String {
        (5..8).map(|n| format!("        self.assertEqual(double({n}), {})\n", n * factor)).collect()
    };
    let refusal = "        self.assertRaises(TypeError, double, None)\n";
    let old = format!("import tests.prelude\n{}", method("many", &format!("{}{refusal}", checks(2))));
    stage.git(&["switch", "main"]);
    stage.commit(&[("test_calc.py", &old), ("tests/prelude.py", ""), ("tests/data/cases.json", "[1, 2]")]);
    stage.git(&["switch", "-C", "change"]);
    let approved = |files: &[(&str, &str)], status| {
        stage.git(&["checkout", "."]);
        stage.write(files);
        stage.proofrun(&["check", "--strict", "--no-proof", "--allow-new-expectations", "ok"]).expect(status).stdout
    };

    let tripled = old.replace(&checks(2), &checks(3));
    approved(&[BROKEN, ("test_calc.py", &tripled)], 0);
    assert!(approved(&[BROKEN, ("test_calc.py", &tripled.replace(refusal, ""))], 1).contains("- self.assertRaises"));
    assert!(approved(&[("tests/data/cases.json", "[1]")], 1).contains("is shorter"));
    let source = "import os\n\n\ndef double(x):\n    return x * int(os.environ.get('TIMES', 3))\n";
    let more = format!("{old}\n    def test_one(self):\n        self.assertEqual(double(1), 2)\n");
    let set_up = ("tests/prelude.py", "import os\n\nos.environ['TIMES'] = '2'\n");
    assert!(approved(&[("calc.py", source), set_up, ("test_calc.py", &more)], 1).contains("replay-failed"));
}

#[test]
fn only_a_standing_approval_of_the_head_by_another_person_with_write_access_counts() {
    let stage = project();
    let head = stage.git(&["rev-parse", "HEAD"]).trim().to_owned();
    let review =
        |login: &str, state: &str| json!({"user": {"login": login, "type": "User"}, "state": state, "commit_id": head});
    let approver = |reviews: serde_json::Value| {
        let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
        let output = stage.root.join("output");
        fs::write(&output, "").unwrap();
        let mut script = stage.command("bash");
        script.arg(root().join("scripts/approval.sh")).env("GITHUB_OUTPUT", &output).env("PULL_HEAD", &head);
        script.env("GITHUB_API_URL", format!("http://{}", server.server_addr())).env("GITHUB_REPOSITORY", "a/b");
        script.envs([("INPUT_TOKEN", "dummy"), ("PULL_NUMBER", "1"), ("PULL_AUTHOR", "author")]);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                for request in server.incoming_requests() {
                    let body = match request.url() {
                        "/repos/a/b/pulls/1/reviews?per_page=100&page=1" => {
                            json!(vec![review("reader", "COMMENTED"); 100])
                        }
                        "/repos/a/b/pulls/1/reviews?per_page=100&page=2" => reviews.clone(),
                        url => json!({"permission": if url.contains("/reader/") { "read" } else { "write" }}),
                    };
                    request.respond(tiny_http::Response::from_string(body.to_string())).unwrap();
                }
            });
            let done = script.output();
            server.unblock();
            Done::from(done.unwrap()).expect(0);
        });
        fs::read_to_string(output).unwrap()
    };
    let good = review("writer", "APPROVED");
    assert_eq!(
        approver(json!([review("reader", "APPROVED"), good, review("writer", "COMMENTED")])),
        "approver=writer\n"
    );
    let (mut stale, mut bot) = (review("early", "APPROVED"), review("robot", "APPROVED"));
    (stale["commit_id"], bot["user"]["type"]) = ("0".repeat(40).into(), "Bot".into());
    let others = [review("author", "APPROVED"), review("reader", "APPROVED"), review("gone", "DISMISSED")];
    assert_eq!(approver(json!([&[stale, bot, good, review("writer", "CHANGES_REQUESTED")], &others[..]].concat())), "");
}

#[test]
fn the_gitlab_job_and_the_pre_commit_hook_judge_the_change() {
    let mut stage = project();
    let base = stage.git(&["rev-parse", "HEAD"]);
    let folder = Path::new(env!("CARGO_BIN_EXE_proofrun")).parent().unwrap();
    let path = format!("{}:{}", folder.display(), stage.env["PATH"].display());
    stage.env.extend([("PATH".into(), path.into()), ("CI_MERGE_REQUEST_DIFF_BASE_SHA".into(), base.trim().into())]);
    stage.commit(&[TRIMMED]);
    let job = read("examples/gitlab-ci.yml").split_once("- >-").unwrap().1.replace('\n', " ");
    let hook =
        read(".pre-commit-hooks.yaml").lines().find_map(|line| line.strip_prefix("  entry: ")).unwrap().to_owned();
    let run = |script: &str, allowed| {
        Done::from(stage.command("sh").args(["-c", script]).env("ALLOW_TEST_CHANGE", allowed).output().unwrap())
    };
    for script in [&job, &hook] {
        assert!(run(script, "").expect(1).stdout.contains("test-removed"));
    }
    run(&job, "*.py:it is obsolete").expect(0);
}
