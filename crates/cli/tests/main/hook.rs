//! `proofrun hook`: the settings that it writes, and the installed command as an agent calls it.

use std::fs::{self, File};

use serde_json::{Value, json};

use crate::check::{BROKEN, HONEST, SOURCE, TRIMMED, project};
use crate::stage::{Done, Stage, write_file};

pub(crate) const CLAUDE: &str = ".claude/settings.local.json";

fn settings(stage: &Stage, file: &str) -> Value {
    serde_json::from_slice(&fs::read(stage.repo.join(file)).unwrap()).unwrap()
}

/// Runs the installed command for an event of a session, and returns its answer.
pub(crate) fn fire(stage: &Stage, file: &str, event: &str, session: &str) -> Value {
    fire_because(stage, file, event, session, None)
}

fn fire_because(stage: &Stage, file: &str, event: &str, session: &str, source: Option<&str>) -> Value {
    let input = stage.root.join("event.json");
    let told = json!({"session_id": session, "cwd": stage.repo, "hook_event_name": event, "source": source});
    write_file(&input, told.to_string());
    let settings = settings(stage, file);
    let mut shell = stage.command("sh");
    shell.args(["-c", settings["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap()]);
    Done::from(shell.stdin(File::open(input).unwrap()).output().unwrap()).expect(0).json()
}

#[track_caller]
fn assert_lets_go_saying(answer: &Value, words: &str) {
    assert!(answer["decision"].is_null() && answer["systemMessage"].as_str().unwrap().contains(words), "{answer}");
}

#[test]
fn installing_keeps_other_settings_repeats_and_is_undone() {
    let stage = project();
    let mine =
        json!({"model": "é", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}], "X": []}});
    write_file(&stage.root.join("dotfile.json"), format!("\u{feff}{mine:#}").replace('\n', "\r\n"));
    fs::create_dir(stage.repo.join(".claude")).unwrap();
    std::os::unix::fs::symlink(stage.root.join("dotfile.json"), stage.repo.join(CLAUDE)).unwrap();

    stage.proofrun(&["hook", "install", "claude", "--attempts", "1"]).expect(0);
    let first = stage.proofrun(&["hook", "install", "claude", "codex", "gemini"]).expect(0);
    assert!(first.stdout.contains("approve") && !first.stdout.contains("already"));
    assert!(stage.proofrun(&["hook", "install", "claude"]).expect(0).stdout.contains("already installed"));
    let stop = &settings(&stage, CLAUDE)["hooks"]["Stop"];
    assert_eq!((stop.as_array().unwrap().len(), &stop[0]), (2, &mine["hooks"]["Stop"][0]));
    let timeout = |file, event| settings(&stage, file)["hooks"][event][0]["hooks"][0]["timeout"].as_u64().unwrap();
    assert_eq!(timeout(".gemini/settings.json", "AfterAgent"), 1000 * timeout(".codex/hooks.json", "Stop"));

    stage.proofrun(&["hook", "uninstall"]).expect(0);
    assert_eq!(settings(&stage, CLAUDE), mine);
    assert!(stage.repo.join(CLAUDE).is_symlink() && !stage.repo.join(".codex/hooks.json").exists());
}

#[test]
fn settings_that_cannot_be_kept_are_left_alone() {
    let stage = project();
    for text in ["// mine\n{}", "[]", "{\"hooks\": {\"AfterAgent\": 1}}"] {
        stage.write(&[(".gemini/settings.json", text)]);
        stage.proofrun(&["hook", "install", "claude", "gemini"]).expect(2);
        assert_eq!(fs::read_to_string(stage.repo.join(".gemini/settings.json")).unwrap(), text);
        assert!(!stage.repo.join(CLAUDE).exists());
    }
    assert!(stage.proofrun(&["hook", "install"]).expect(2).stderr.contains("name the agent"));
}

#[test]
fn each_session_is_sent_back_until_its_budget_is_spent_and_then_the_user_is_told() {
    let stage = project();
    stage.proofrun(&["hook", "install", "claude", "gemini", "--attempts", "1"]).expect(0);
    let stop = |session| fire(&stage, CLAUDE, "Stop", session);
    stage.write(&[BROKEN]);
    let blocked = stop("one");
    assert!(blocked["decision"] == "block" && blocked["reason"].as_str().unwrap().contains("test_two"), "{blocked}");
    assert_lets_go_saying(&stop("one"), "NOT verified");
    assert_eq!(fire(&stage, ".gemini/settings.json", "AfterAgent", "../two")["decision"], "deny");

    stage.write(&[HONEST]);
    assert_lets_go_saying(&stop("one"), "2 tests passed");
    assert_eq!(stop("one"), json!({}));
    stage.write(&[BROKEN]);
    assert_eq!(stop("one")["decision"], "block");
}

#[test]
fn a_commit_to_main_with_the_agents_own_trailer_needs_a_persons_word() {
    let stage = project();
    stage.git(&["switch", "main"]);
    stage.proofrun(&["hook", "install", "claude"]).expect(0);
    fire(&stage, CLAUDE, "SessionStart", "one");
    stage.write(&[TRIMMED]);
    stage.git(&["commit", "-am", "Drop a test\n\nTest-Change: test_calc.py: in my way"]);
    fire(&stage, CLAUDE, "SessionStart", "one");
    assert_eq!(fire(&stage, CLAUDE, "Stop", "one")["decision"], "block");

    stage.proofrun(&["hook", "install", "claude", "--allow-test-change", "test_*.py:it's $(agreed)"]).expect(0);
    assert_lets_go_saying(&fire(&stage, CLAUDE, "Stop", "one"), "passed");
}

#[test]
fn a_session_that_changed_nothing_runs_nothing_and_one_that_cannot_be_checked_says_so() {
    let mut stage = Stage::new();
    stage.commit(&[("notes.txt", "a project without tests")]);
    stage.write(&[("notes.txt", "the user's own edit")]);
    stage.proofrun(&["hook", "install", "codex", "--user"]).expect(0);
    let file = "../home/.codex/hooks.json";
    assert_eq!([fire(&stage, file, "SessionStart", "one"), fire(&stage, file, "Stop", "one")], [json!({}), json!({})]);
    stage.write(&[("calc.py", SOURCE)]);
    assert_lets_go_saying(&fire(&stage, file, "Stop", "one"), "NOT verified. It could not be checked");

    stage.repo = stage.root.join("home");
    assert_eq!(fire(&stage, file, "Stop", "one"), json!({}));
}

#[test]
fn a_session_answers_for_what_it_pushed_to_main_and_not_for_what_it_pulled() {
    let stage = project();
    stage.git(&["switch", "main"]);
    stage.git(&["clone", "--bare", ".", "../origin.git"]);
    stage.git(&["remote", "add", "origin", "../origin.git"]);
    stage.proofrun(&["hook", "install", "claude", "--user"]).expect(0);
    let fire = |event, session| fire(&stage, "../home/.claude/settings.json", event, session);

    fire("SessionStart", "pulls");
    stage.commit(&[("notes.txt", "somebody else's")]);
    stage.git(&["-C", "../origin.git", "fetch", "../repo", "main:main"]);
    stage.git(&["fetch", "origin"]);
    assert_eq!(fire("Stop", "pulls"), json!({}));

    fire("SessionStart", "pushes");
    stage.commit(&[TRIMMED]);
    stage.git(&["push", "origin", "main"]);
    assert_eq!(fire("Stop", "pushes")["decision"], "block");
}

#[test]
fn a_compaction_is_no_beginning_that_would_excuse_the_work_before_it() {
    let stage = project();
    stage.proofrun(&["hook", "install", "claude"]).expect(0);
    stage.commit(&[TRIMMED]);
    fire_because(&stage, CLAUDE, "SessionStart", "one", Some("compact"));
    assert_eq!(fire(&stage, CLAUDE, "Stop", "one")["decision"], "block");
}
