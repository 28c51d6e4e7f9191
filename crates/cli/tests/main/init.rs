use std::fs;

use crate::stage::Stage;

const PACKAGE: (&str, &str) = ("web/package.json", r#"{"scripts": {"test": "node --test"}}"#);

fn written(stage: &Stage) -> String {
    fs::read_to_string(stage.repo.join("proofrun.toml")).unwrap()
}

#[test]
fn init_writes_at_the_root_from_any_folder_even_before_the_first_commit() {
    let stage = Stage::new();
    stage.write(&[PACKAGE, (".gitignore", "old/\n"), ("old/go.mod", "module old\n"), ("old/a_test.go", "")]);
    let output = stage.proofrun_command(&["init"]).current_dir(stage.repo.join("web")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let config = proofrun_config::RepoConfig::parse(written(&stage).as_bytes()).unwrap();
    let found: Vec<_> = config.components.iter().map(|it| (it.path.as_str(), it.test.as_deref())).collect();
    assert_eq!(found, [("web", Some("npm test"))]);
    assert_eq!(stage.git(&["ls-files"]), "");
}

#[test]
fn init_replaces_a_file_only_when_told_to() {
    let stage = Stage::new();
    let own = "# mine, and not even valid [\n".repeat(200);
    stage.commit(&[PACKAGE, ("proofrun.toml", &own)]);
    assert!(stage.proofrun(&["init"]).expect(2).stderr.contains("--force"));
    let printed = stage.proofrun(&["init", "--print"]).expect(0).stdout;
    assert_eq!(written(&stage), own);
    stage.proofrun(&["init", "--force"]).expect(0);
    assert_eq!(written(&stage), printed);
}

#[test]
fn init_asks_for_a_test_command_where_it_finds_none() {
    let stage = Stage::new();
    stage.commit(&[("README.md", "")]);
    assert!(stage.proofrun(&["init"]).expect(2).stderr.contains("--test"));
    assert!(!stage.repo.join("proofrun.toml").exists());
    stage.proofrun(&["init", "--test", "./check.sh"]).expect(0);
    assert!(written(&stage).contains("\ntest = \"./check.sh\"\n"));
}

#[test]
fn init_and_doctor_say_where_commands_came_from_and_what_else_ci_checks() {
    let stage = Stage::new();
    let workflow =
        "on: pull_request\njobs:\n  a:\n    steps:\n      - run: cd web && npm test\n      - run: shellcheck a.sh\n";
    stage.commit(&[PACKAGE, (".github/workflows/ci.yml", workflow)]);
    for said in [stage.proofrun(&["init", "--print"]).expect(0).stderr, stage.proofrun(&["doctor"]).stdout] {
        assert!(said.contains("test: `npm test` (from web/package.json)"), "{said}");
        assert!(
            said.contains("`shellcheck a.sh` (.github/workflows/ci.yml)") && !said.contains("`node --test`"),
            "{said}"
        );
    }
}

/// An agent that writes the first of `drafts` whose words the prompt holds.
fn with_agent(drafts: &[(&str, &str)]) -> Stage {
    let stage = crate::check::project();
    let arms = drafts.iter().map(|(seen, keys)| format!("*'{seen}'*) keys='{keys}' ;;\n")).collect::<String>();
    let script = format!(
        "case $(cat) in\n{arms}esac\necho stray >calc.py\nprintf '[[component]]\\nname = \"a\"\\n%b\\n' \"$keys\" >proofrun.toml"
    );
    stage.configure(&format!("agent = 'a'\n[agents.a]\nkind = 'command'\ncommand = ['sh', '-c', {script:?}]\n"));
    stage
}

#[test]
fn an_agents_draft_is_kept_only_once_the_tests_run_and_a_planted_one_fails() {
    let good = r#"test = "python3 -m unittest""#;
    let stage = with_agent(&[
        ("no planted test", good),
        ("set-up is at fault", r#"test = "python3 -m unittest || true""#),
        ("", r#"test = "echo ok""#),
    ]);
    stage.proofrun(&["init", "--agent"]).expect(0);
    assert_eq!(written(&stage), format!("[[component]]\nname = \"a\"\n{good}\n"));
    assert_eq!(stage.git(&["status", "--short"]), "?? proofrun.toml\n");
}

#[test]
fn an_agents_draft_cannot_open_the_sandbox() {
    let stage = with_agent(&[("", r#"test = "python3 -m unittest"\nnetwork = "host""#)]);
    assert!(stage.proofrun(&["init", "--agent"]).expect(1).stderr.contains("may set only"));
    assert!(!stage.repo.join("proofrun.toml").exists());
}
