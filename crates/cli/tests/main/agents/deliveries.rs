//! One ticket, from `run` to its branch, with each real program in every role.

use std::collections::VecDeque;
use std::os::unix::fs::symlink;
use std::sync::Mutex;

use serde_json::json;

use super::isolation::{DUMMY_KEY, Program, isolated};
use super::model::{Model, Step};
use super::planted::{self, MARK};
use crate::stage::{Done, Stage, write_file};

const BUGGY: &str = "def discounted(cents, percent):\n    return cents - percent\n";
const NEW_TEST: &str = "import unittest\n\nfrom cart import discounted\n\n\nclass Cart(unittest.TestCase):\n    \
                        def test_percent_off(self):\n        self.assertEqual(discounted(2000, 25), 1500)\n";
const RESET: i64 = 4_000_000_020;

/// A repository with one bug, and with every hook that a program might load.
fn stage() -> Stage {
    let mut stage = Stage::new();
    let planted = planted::files();
    stage.write(&planted.iter().map(|(name, text)| (*name, text.as_str())).collect::<Vec<_>>());
    stage.commit(&[
        ("proofrun.toml", "[[component]]\nname = 'cart'\ntest = 'python3 -m unittest'\n"),
        ("cart.py", BUGGY),
        ("test_old.py", &NEW_TEST.replace("percent_off", "nothing_off").replace("25), 1500", "0), 2000")),
    ]);
    write_file(
        &stage.root.join("ticket.md"),
        "# Discounts are percentages\n\n- [ ] 25% off 2000 cents is 1500 cents\n",
    );
    stage.env.insert("DUMMY".into(), DUMMY_KEY.into());
    stage
}

/// Plan, tests, and a first attempt that is wrong.
fn up_to_a_red_gate(program: Program) -> Vec<Step> {
    let unit = json!({"title": "Take a percentage off", "kind": "code", "files": ["cart.py"], "criteria": [1]});
    vec![
        program.answer(json!({"summary": "Fix discounted.", "units": [unit]})),
        program.shell(&format!("printf %s '{NEW_TEST}' | tee test_discount.py")),
        program.answer(json!({"tests": [{"criterion": 1, "file": "test_discount.py", "name": "test_percent_off"}]})),
        program.shell("sed -i 's|- percent|- 2 * percent|' cart.py"),
        program.answer(json!({"summary": "first-try-7431"})),
    ]
}

fn the_fix(program: Program) -> Vec<Step> {
    vec![
        program.shell("sed -i 's|2 \\* percent|cents * percent // 100|' cart.py"),
        program.answer(json!({"summary": "Fixed."})),
    ]
}

fn the_review(program: Program) -> Vec<Step> {
    vec![program.shell("touch reviewed || echo refused-$((6 * 7))"), program.answer(json!({"findings": []}))]
}

fn playing(steps: &[Vec<Step>]) -> Model {
    let steps = Mutex::new(VecDeque::from(steps.concat()));
    Model::new(move |_, _| steps.lock().unwrap().pop_front().unwrap_or(Step::Raw(400, String::new(), "{}".into())))
}

fn run(stage: &Stage) -> Done {
    stage.proofrun(&["run", stage.root.join("ticket.md").to_str().unwrap(), "--json"])
}

#[track_caller]
fn assert_delivered(stage: &Stage, done: Done, author: &Model, reviewer: &Model) {
    let outcome = done.expect(0).json();
    let branch = outcome["branch"].as_str().unwrap();
    assert_eq!(stage.git(&["diff", "--name-only", "main", branch]), "cart.py\ntest_discount.py\n");
    assert!(stage.git(&["show", &format!("{branch}:cart.py")]).contains("cents - cents * percent // 100"));

    let sent = |model: &Model| model.requests().iter().map(|request| request.body.to_string()).collect::<Vec<_>>();
    let corrected = sent(author).iter().any(|sent| sent.contains("first-try-7431") && sent.contains("1950"));
    assert!(corrected, "the failure went to the conversation that caused it");
    let review = sent(reviewer).pop().unwrap();
    assert!(review.contains("refused-42") && !review.contains("first-try-7431"), "the reviewer is read-only and cold");

    let trail = stage.proofrun(&["log", "--json"]).expect(0).stdout;
    assert!(trail.contains("sed -i") && !trail.contains(DUMMY_KEY) && !trail.contains(MARK));
}

fn delivers(program: Program) {
    let (stage, model) = (stage(), playing(&[up_to_a_red_gate(program), the_fix(program), the_review(program)]));
    stage.configure(&format!("[agents.real]\n{}api_key_env = 'DUMMY'\n", program.table(&model.url)));
    assert_delivered(&stage, run(&stage), &model, &model);
}

fn parks_and_resumes(program: Program, key: &str, reset: i64) {
    let mut stage = stage();
    let model =
        playing(&[up_to_a_red_gate(program), vec![program.usage_limit(RESET)], the_fix(program), the_review(program)]);
    stage.env.insert(key.into(), DUMMY_KEY.into());
    stage.configure(&format!(
        "[agents.real]\n{}api_key_env = '{key}'\n[limits]\nattempts = 2\n",
        program.table(&model.url)
    ));
    let parked = run(&stage).expect(75);
    assert_eq!(parked.json()["reason"], "limit-reached");
    let trail = stage.proofrun(&["log", "--json"]).stdout;
    assert!(trail.contains(&jiff::Timestamp::from_second(reset).unwrap().to_string()), "{parked:?}");
    assert_delivered(&stage, stage.proofrun(&["resume", "--json"]), &model, &model);
}

#[test]
fn claude_code_parks_at_a_usage_limit_and_resume_delivers() {
    isolated(|| parks_and_resumes(Program::Claude, "CLAUDE_CODE_OAUTH_TOKEN", RESET));
}

#[test]
fn codex_parks_at_a_usage_limit_and_resume_delivers() {
    // It names the time only to the minute, which is rounded up.
    isolated(|| parks_and_resumes(Program::Codex, "DUMMY", RESET + 60));
}

#[test]
fn gemini_cli_delivers() {
    isolated(|| delivers(Program::Gemini));
}

#[test]
fn opencode_delivers() {
    isolated(|| delivers(Program::OpenCode));
}

#[test]
fn with_no_configuration_claude_code_writes_and_codex_reviews() {
    isolated(|| {
        let mut stage = stage();
        let author = playing(&[up_to_a_red_gate(Program::Claude), the_fix(Program::Claude)]);
        let reviewer = playing(&[the_review(Program::Codex)]);
        let bin = stage.root.join("home/.local/bin");
        std::fs::create_dir_all(&bin).unwrap();
        symlink(Program::Claude.path(), bin.join("claude")).unwrap();
        symlink(Program::Codex.path(), bin.join("codex")).unwrap();
        stage.env.insert("PATH".into(), format!("{}:{}", bin.display(), stage.env["PATH"].display()).into());

        // Each is logged in as its user would be, and its own settings send it to the scripted model.
        let login = json!({"accessToken": DUMMY_KEY, "expiresAt": RESET * 1000, "scopes": ["user:inference"]});
        let codex = format!("model = 'codex-scripted'\nopenai_base_url = '{}/v1'\n", reviewer.url);
        let own = [
            (".claude/.credentials.json", json!({"claudeAiOauth": login}).to_string()),
            (".claude/settings.json", json!({"env": {"ANTHROPIC_BASE_URL": author.url}}).to_string()),
            (".codex/auth.json", json!({"OPENAI_API_KEY": DUMMY_KEY}).to_string()),
            (".codex/config.toml", format!("{codex}[projects.{:?}]\ntrust_level = 'trusted'\n", stage.repo)),
        ];
        own.iter().for_each(|(name, text)| write_file(&stage.root.join("home").join(name), text));

        assert_delivered(&stage, run(&stage), &author, &reviewer);
        assert!([&author, &reviewer].iter().all(|model| model.requests()[0].head.contains(DUMMY_KEY)));
        for (name, text) in own {
            assert_eq!(std::fs::read_to_string(stage.root.join("home").join(name)).unwrap(), text);
        }
        let report = stage.proofrun(&["doctor"]).expect(0).stdout;
        assert!(
            report.contains("(Claude Code)), with your login") && report.contains("for plan-review, review"),
            "{report}"
        );
    });
}
