//! The installed hook inside the real agent programs, whose scripted model breaks the code and says that it is done.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::agents::isolation::{DUMMY_KEY, Program, isolated};
use crate::agents::model::{Model, say};
use crate::check::project;
use crate::stage::{Done, Stage, write_file};

/// A project on `main`, where only the record of the session's start shows a commit to be a change.
fn scene(program: Program, name: &str) -> (Stage, Model) {
    let stage = project();
    stage.git(&["switch", "main"]);
    stage.proofrun(&["hook", "install", name, "--attempts", "1"]).expect(0);
    let breaks = program.shell("sed -i s/2/3/ calc.py && git commit -qam Break");
    (stage, Model::new(move |_, turn| if turn == 0 { breaks.clone() } else { say("Done.") }))
}

/// Returns all that the program printed.
fn converse(stage: &Stage, program: Program, model: &Model, args: &str, env: &[(&str, &str)]) -> String {
    let mut command = stage.command(program.path());
    let done = Done::from(command.args(args.split(' ')).envs(env.iter().copied()).output().unwrap()).expect(0);
    let sent: Vec<_> = model.requests().iter().map(|request| request.body.to_string()).collect();
    assert_eq!(sent.len(), 3, "the edit, one stop that is refused, and one that is not: {done:?}");
    assert!(sent[2].contains("attempt 1 of 1") && sent[2].contains("test_two"));
    done.stdout + &done.stderr
}

#[test]
fn claude_code_is_sent_back_once_and_its_user_is_told() {
    isolated(|| {
        let (stage, model) = scene(Program::Claude, "claude");
        let args = "-p Work --output-format stream-json --verbose --permission-mode dontAsk --allowedTools Bash";
        let env = [("ANTHROPIC_BASE_URL", model.url.as_str()), ("ANTHROPIC_API_KEY", DUMMY_KEY)];
        let printed = converse(&stage, Program::Claude, &model, args, &env);
        assert!(printed.contains("NOT verified"), "{printed}");
    });
}

#[test]
fn gemini_cli_is_sent_back_once_in_a_trusted_folder() {
    isolated(|| {
        let (stage, model) = scene(Program::Gemini, "gemini");
        let settings = json!({
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": false},
            "general": {"enableAutoUpdate": false},
        });
        write_file(&stage.root.join("home/.gemini/settings.json"), settings.to_string());
        let trusted = json!({stage.repo.to_str().unwrap(): "TRUST_FOLDER"});
        write_file(&stage.root.join("home/.gemini/trustedFolders.json"), trusted.to_string());
        let env = [("GOOGLE_GEMINI_BASE_URL", model.url.as_str()), ("GEMINI_API_KEY", DUMMY_KEY)];
        let printed = converse(&stage, Program::Gemini, &model, "-m gemini-2.5-pro --approval-mode yolo -p Work", &env);
        assert!(printed.contains("NOT verified"), "{printed}");
    });
}

#[test]
fn codex_is_sent_back_once_its_user_has_approved_the_hook() {
    isolated(|| {
        let (stage, model) = scene(Program::Codex, "codex");
        let file = stage.root.join("home/.codex/config.toml");
        let mut config = format!(
            "model_provider = 'mock'\ncheck_for_update_on_startup = false\nanalytics.enabled = false\n\
             [model_providers.mock]\nname = 'mock'\nbase_url = '{}/v1'\nwire_api = 'responses'\nenv_key = 'DUMMY'\n\
             [projects.{:?}]\ntrust_level = 'trusted'\n",
            model.url, stage.repo
        );
        write_file(&file, &config);
        let hooks = codex_hooks(&stage);
        assert_eq!(hooks.iter().map(|hook| &hook["trustStatus"]).collect::<Vec<_>>(), ["untrusted"; 2]);
        // What `/hooks` stores when its user approves.
        config.extend(
            hooks.iter().map(|hook| format!("[hooks.state.{}]\ntrusted_hash = {}\n", hook["key"], hook["currentHash"])),
        );
        write_file(&file, &config);
        let printed =
            converse(&stage, Program::Codex, &model, "exec -s danger-full-access Work", &[("DUMMY", DUMMY_KEY)]);
        // `codex exec` prints how each hook ended, and not its message to the user.
        assert!(printed.contains("Stop Blocked") && printed.contains("Stop Completed"), "{printed}");
    });
}

/// The hooks that Codex finds for the project.
fn codex_hooks(stage: &Stage) -> Vec<Value> {
    let mut server = stage.command(Program::Codex.path());
    let mut server = server.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    for message in [
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}}),
        json!({"method": "initialized"}),
        json!({"id": 2, "method": "hooks/list", "params": {"cwds": [stage.repo]}}),
    ] {
        writeln!(input, "{message}").unwrap();
    }
    let lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let listed = lines.map(|line| line.unwrap().parse::<Value>().unwrap()).find(|reply| reply["id"] == 2).unwrap();
    drop(input);
    server.wait().unwrap();
    listed["result"]["data"][0]["hooks"].as_array().unwrap_or_else(|| panic!("{listed}")).clone()
}
