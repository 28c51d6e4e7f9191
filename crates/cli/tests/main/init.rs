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
