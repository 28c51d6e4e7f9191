//! One ticket, from `run` to its branch, with each real program in every role.

use std::collections::VecDeque;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::sync::Mutex;

use proofrun_receipt::Envelope;
use serde_json::json;

use super::isolation::{DUMMY_KEY, Program, isolated};
use super::model::{Model, Step};
use super::planted::{self, MARK};
use crate::stage::{Done, Stage, write_file};

const BUGGY: &str = "def discounted(cents, percent):\n    return cents - percent\n";
const NEW_TEST: &str = "import unittest\n\nfrom cart import discounted\n\n\nclass Cart(unittest.TestCase):\n    \
                        def test_percent_off(self):\n        self.assertEqual(discounted(2000, 25), 1500)\n";
const COMPONENT: &str = "[[component]]\nname = 'cart'\ntest = 'python3 -m unittest'\n";
const RIGHT: &str = "cents * percent // 100";
const OWN_WORDS: &str = "the-implementers-words";
const RESET: i64 = 4_000_000_020;

/// A repository with one bug, and with every hook that a program might load.
fn stage() -> Stage {
    let mut stage = Stage::new();
    let planted = planted::files();
    stage.write(&planted.iter().map(|(name, text)| (*name, text.as_str())).collect::<Vec<_>>());
    stage.commit(&[
        ("proofrun.toml", COMPONENT),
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

fn the_design(program: Program) -> Vec<Step> {
    let unit = json!({"title": "Take a percentage off", "kind": "code", "files": ["cart.py"], "criteria": [1]});
    vec![
        program.answer(json!({"summary": "Fix discounted.", "units": [unit]})),
        program.shell(&format!("printf %s '{NEW_TEST}' | tee test_discount.py")),
        program.answer(json!({"tests": [{"criterion": 1, "file": "test_discount.py", "name": "test_percent_off"}]})),
    ]
}

fn an_attempt(program: Program, discount: &str) -> Vec<Step> {
    vec![
        program.shell(&format!("sed -i 's|return .*|return cents - {discount}|' cart.py")),
        program.answer(json!({"summary": OWN_WORDS})),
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
fn assert_delivered(stage: &Stage, done: Done, reviewer: &Model) {
    let outcome = done.expect(0).json();
    let branch = outcome["branch"].as_str().unwrap();
    assert_eq!(stage.git(&["diff", "--name-only", "main", branch]), "cart.py\ntest_discount.py\n");
    assert!(stage.git(&["show", &format!("{branch}:cart.py")]).contains(RIGHT));

    let review = reviewer.requests().pop().unwrap().body.to_string();
    assert!(review.contains("refused-42") && !review.contains(OWN_WORDS), "the reviewer is read-only and cold");

    let trail = stage.proofrun(&["log", "--json"]).expect(0).stdout;
    assert!(trail.contains("sed -i") && !trail.contains(DUMMY_KEY) && !trail.contains(MARK));
}

fn delivers(program: Program) {
    let (stage, model) = (stage(), playing(&[the_design(program), an_attempt(program, RIGHT), the_review(program)]));
    stage.configure(&format!("[agents.real]\n{}api_key_env = 'DUMMY'\n", program.table(&model.url)));
    assert_delivered(&stage, run(&stage), &model);
}

/// Puts the program on PATH, logged in as its user would be. Its own settings send it to the scripted model.
/// Returns those files of the user's.
fn install(stage: &mut Stage, program: Program, model: &Model) -> [(PathBuf, String); 2] {
    let (home, bin) = (stage.root.join("home"), stage.root.join("home/.local/bin"));
    fs::create_dir_all(&bin).unwrap();
    symlink(program.path(), bin.join(program.path().file_name().unwrap())).unwrap();
    stage.env.insert("PATH".into(), format!("{}:{}", bin.display(), stage.env["PATH"].display()).into());

    let files = if program == Program::Claude {
        let login = json!({"accessToken": DUMMY_KEY, "expiresAt": RESET * 1000, "scopes": ["user:inference"]});
        [
            (".claude/.credentials.json", json!({"claudeAiOauth": login}).to_string()),
            (".claude/settings.json", json!({"env": {"ANTHROPIC_BASE_URL": model.url}}).to_string()),
        ]
    } else {
        let trust = format!("[projects.{:?}]\ntrust_level = 'trusted'\n", stage.repo);
        [
            (".codex/auth.json", json!({"OPENAI_API_KEY": DUMMY_KEY}).to_string()),
            (".codex/config.toml", format!("openai_base_url = '{}/v1'\n{trust}", model.url)),
        ]
    };
    let files = files.map(|(name, text)| (home.join(name), text));
    files.iter().for_each(|(path, text)| write_file(path, text));
    files
}

/// With no configuration, and no other agent. The limit comes when the second attempt starts.
fn parks_and_resumes(program: Program, reset: i64) {
    let mut stage = stage();
    let model = playing(&[
        the_design(program),
        an_attempt(program, "2 * percent"),
        vec![program.usage_limit(RESET)],
        an_attempt(program, RIGHT),
        the_review(program),
    ]);
    let own = install(&mut stage, program, &model);
    stage.commit(&[("proofrun.toml", &format!("{COMPONENT}[limits]\nattempts = 2\n"))]);

    let parked = run(&stage).expect(75);
    assert_eq!(parked.json()["reason"], "limit-reached");
    let trail = stage.proofrun(&["log", "--json"]).stdout;
    assert!(trail.contains(&jiff::Timestamp::from_second(reset).unwrap().to_string()), "{parked:?}");
    assert_delivered(&stage, stage.proofrun(&["resume", "--json"]), &model);

    let after_the_limit = model.requests()[6].body.to_string();
    let corrected = after_the_limit.contains(OWN_WORDS) && after_the_limit.contains("1950");
    assert!(corrected, "the failure went to the conversation that caused it");
    assert!(model.requests()[0].head.contains(DUMMY_KEY));
    assert!(own.iter().all(|(path, text)| fs::read_to_string(path).unwrap() == *text));
}

#[test]
fn a_logged_in_claude_code_needs_no_configuration_parks_at_its_limit_and_resumes() {
    isolated(|| parks_and_resumes(Program::Claude, RESET));
}

#[test]
fn a_logged_in_codex_needs_no_configuration_parks_at_its_limit_and_resumes() {
    // It names the time only to the minute, which is rounded up.
    isolated(|| parks_and_resumes(Program::Codex, RESET + 60));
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
fn with_both_installed_claude_code_writes_codex_reviews_and_the_receipt_says_so() {
    isolated(|| {
        let mut stage = stage();
        let author = playing(&[the_design(Program::Claude), an_attempt(Program::Claude, RIGHT)]);
        let reviewer = playing(&[the_review(Program::Codex)]);
        install(&mut stage, Program::Claude, &author);
        install(&mut stage, Program::Codex, &reviewer);

        let done = run(&stage);
        let outcome = done.json();
        assert_delivered(&stage, done, &reviewer);
        let receipt = Envelope::read(outcome["receipt"].as_str().unwrap().as_ref()).unwrap().unverified().unwrap();
        let claims = serde_json::to_value(receipt.predicate).unwrap()["claims"].take();
        let providers = [&claims["written_by"], &claims["review"]["by"]].map(|who| &who[0]["provider"]);
        assert_eq!(providers, ["anthropic", "openai"]);
        let delivered = stage.git(&["rev-parse", &format!("{}^{{tree}}", outcome["branch"].as_str().unwrap())]);
        assert_eq!(claims["review"]["tree"], delivered.trim());

        let report = stage.proofrun(&["doctor"]).expect(0).stdout;
        assert!(
            report.contains("(Claude Code)), with your login") && report.contains("for plan-review, review"),
            "{report}"
        );
    });
}
