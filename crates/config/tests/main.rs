//! Both files, as the manual shows them and as people mistype them.

#![allow(clippy::unwrap_used, reason = "a failed set-up should fail the test")]

use std::time::Duration;

use proofrun_config::{LimitOverrides, Limits, Network, RepoConfig, UserConfig};

fn user(text: &str) -> Result<UserConfig, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    UserConfig::load(file.path()).map_err(|error| error.to_string())
}

#[test]
fn the_manuals_examples_are_valid() {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/configuration.md")).unwrap();
    let examples: Vec<_> = manual.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert_eq!(RepoConfig::parse(examples[0].as_bytes()).unwrap().components[0].network, Network::Host);
    assert_eq!(user(examples[1]).unwrap().agent.as_deref(), Some("local"));
}

#[test]
fn flags_win_over_the_repository_which_wins_over_the_user() {
    let flags = LimitOverrides { attempts: Some(1), ..LimitOverrides::default() };
    let repo = RepoConfig::parse(b"[limits]\nattempts = 2\nturns = 2\ncost = 5").unwrap().limits;
    let user = user("[limits]\nattempts = 3\nturns = 3\nverify = \"1h 30m\"").unwrap().limits;
    let limits = Limits::resolve(9, &[&flags, &repo, &user]);
    assert_eq!((limits.attempts, limits.turns, limits.cost), (1, 2, Some(5.0)));
    assert_eq!((limits.verify, limits.tokens), (Duration::from_secs(5400), 20_000_000));
}

#[test]
fn a_path_is_the_same_however_it_is_spelled() {
    for path in ["api/v1", "./api/v1/", r".\api\v1", " api//v1 "] {
        let config = RepoConfig::parse(format!("[[component]]\nname = 'a'\npath = '{path}'").as_bytes()).unwrap();
        assert_eq!(config.components[0].path, "api/v1");
    }
}

#[test]
fn what_cannot_work_is_refused_by_name() {
    let cases = [
        ("[[component]]\nname = 'a'\npath = '../up'", "outside the repository"),
        ("[[component]]\nname = 'a'\ncopy = ['/etc/passwd']", "outside the repository"),
        ("[[component]]\nname = 'a'\nenv = ['GITHUB_TOKEN']", "GITHUB_TOKEN"),
        ("[[component]]\nname = 'a'\n[[component]]\nname = 'a'", "a name of its own"),
        ("[[component]]\nname = 'a'\ntests = 'pytest'", "unknown field `tests`"),
        ("agent = 'theirs'", "unknown field `agent`"),
        ("[limits]\nattempts = 0", "limits.attempts"),
        ("[limits]\ncost = nan", "limits.cost"),
        ("[limits]\nverify = '0s'", "limits.verify"),
        ("[limits]\nverify = 15", "duration"),
    ];
    for (text, named) in cases {
        let error = RepoConfig::parse(text.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(named) && error.contains("proofrun.toml"), "{text}: {error}");
    }
}

#[test]
fn a_token_that_is_pasted_into_the_users_file_is_refused_and_not_repeated() {
    let token = format!("ghp_{}", "a1B2".repeat(9));
    for (table, named) in [
        ("[forge]\nkind = 'github'\ntoken", "line 3: unknown field `token`"),
        ("[forge]\nkind = 'github'\ntoken_env", "only the name"),
        ("[tracker]\ntoken_env", "only the name"),
        ("[agents.mine]\nkind = 'openai'\napi_key", "line 3: unknown field `api_key`"),
        ("[agents.mine]\nkind = 'openai'\napi_key_env", "only the names"),
    ] {
        let error = user(&format!("{table} = '{token}'")).unwrap_err();
        assert!(error.contains(named) && !error.contains(&token), "{error}");
    }
    user("[forge]\nkind = 'github'\ntoken_env = 'THE_PLATFORM_TEAMS_OWN_GITHUB_TOKEN_2'").unwrap();
}
