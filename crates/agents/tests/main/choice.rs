//! Which agent serves which role, on a machine that the test makes up.

use proofrun_agents::Choice;
use proofrun_config::Role;

use crate::bench::Bench;

/// These programs are installed and logged in, and these variables set.
fn machine(programs: &[&str], keys: &[&str], config: &str) -> Bench {
    let mut bench = Bench::new();
    programs.iter().for_each(|name| drop(bench.write(&format!("bin/{name}"), "#!/bin/sh\nexit 1\n")));
    bench.write("user/.claude/.credentials.json", r#"{"claudeAiOauth": {"accessToken": "claude-token"}}"#);
    bench.write("user/.codex/auth.json", r#"{"tokens": {"access_token": "codex-token"}}"#);
    bench.env.extend(keys.iter().map(|name| (name.to_string(), format!("value-of-{name}"))));
    bench.config = config.into();
    bench
}

/// The agents of plan, plan-review, tests, implement and review.
fn names(bench: &Bench, choice: &Choice) -> String {
    let roster = bench.roster(choice).unwrap();
    Role::ALL.map(|role| roster.agent(role).identity().name.clone()).join(" ")
}

fn problem(bench: &Bench, choice: &Choice) -> String {
    bench.roster(choice).and_then(|roster| roster.preflight()).unwrap_err().to_string()
}

fn agent(name: &str) -> Choice {
    Choice { agent: Some(name.into()), ..Choice::default() }
}

const LOCAL: &str = "[agents.local]\nkind = 'openai'\nbase_url = 'http://127.0.0.1:1/v1'\nmodel = 'qwen3'\n";

#[test]
fn with_two_providers_present_the_reviewer_is_the_other_one() {
    let none = Choice::default();
    let both = machine(&["codex", "claude"], &[], "");
    assert_eq!(names(&both, &none), "claude codex claude claude codex");
    assert_eq!(names(&both, &agent("codex")), "codex claude codex codex claude");
    assert_eq!(both.roster(&none).unwrap().secrets(), ["claude-token", "codex-token"]);
    let keys = machine(&["claude"], &["ANTHROPIC_API_KEY", "OPENAI_API_KEY"], "");
    assert_eq!(names(&keys, &none), "claude openai claude claude openai");
    assert_eq!(names(&machine(&[], &["ANTHROPIC_API_KEY"], ""), &none), ["anthropic"; 5].join(" "));
}

#[test]
fn a_program_that_is_not_logged_in_is_passed_over_or_else_explained() {
    let bench = machine(&["gemini"], &["OPENAI_API_KEY"], "");
    assert_eq!(names(&bench, &Choice::default()), ["openai"; 5].join(" "));
    assert!(problem(&machine(&["gemini"], &[], ""), &Choice::default()).contains("run `gemini` once to log in"));
}

#[test]
fn a_codex_that_keeps_its_login_in_a_keyring_is_told_how_to_share_it() {
    let bench = machine(&["codex"], &[], "");
    std::fs::remove_file(bench.root.join("user/.codex/auth.json")).unwrap();
    bench.write("user/.codex/config.toml", "cli_auth_credentials_store = 'keyring'");
    assert!(problem(&bench, &Choice::default()).contains("cli_auth_credentials_store = \"file\""));
}

#[test]
fn what_is_missing_is_named_with_the_next_step() {
    let bare = machine(&[], &[], "");
    assert!(problem(&bare, &Choice::default()).starts_with("no agent found; install"));
    assert!(problem(&bare, &agent("cluade")).contains("choose one of claude, codex"));
    assert!(problem(&bare, &agent("claude-code")).contains("`claude` was not found"));
    assert!(problem(&bare, &agent("openai")).contains("OPENAI_API_KEY is not set"));
    let two = machine(&[], &[], &format!("{LOCAL}{}", LOCAL.replace(".local", ".other")));
    assert!(problem(&two, &Choice::default()).contains("choose one of local, other"));
}

#[test]
fn a_server_of_the_users_own_is_not_paired_with_a_service_that_they_did_not_name() {
    let bench = machine(&["claude"], &["OPENAI_API_KEY"], LOCAL);
    assert_eq!(names(&bench, &Choice::default()), ["local"; 5].join(" "));
    assert!(bench.roster(&Choice::default()).unwrap().secrets().is_empty(), "nor is it sent OpenAI's key");
}

#[test]
fn flags_win_over_roles_and_roles_over_the_rest() {
    let bench = machine(
        &["claude", "codex"],
        &[],
        &format!("agent = 'claude'\n[roles]\ntests = 'local'\nplan-review = 'claude'\n{LOCAL}"),
    );
    assert_eq!(names(&bench, &Choice::default()), "claude claude local claude local");
    let flags = Choice { reviewer: Some("local".into()), model: Some("gpt-5.5".into()), ..agent("codex") };
    assert_eq!(names(&bench, &flags), "codex local codex codex local");
    let roster = bench.roster(&flags).unwrap();
    let shown = [Role::Implement, Role::Review].map(|role| roster.agent(role).identity().to_string());
    assert_eq!(shown, ["codex (openai, gpt-5.5)", "local (alibaba, qwen3)"]);
}

#[test]
fn a_programs_own_choice_of_model_and_gateway_is_kept() {
    let bench = machine(&["claude", "codex"], &["HOUSE_KEY"], "");
    let gateway = r#"{"model": "glm-5", "env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1", "ANTHROPIC_AUTH_TOKEN": "gateway-token"}}"#;
    bench.write("user/.claude/settings.json", format!("\u{feff}{gateway}"));
    let provider = "[model_providers.house]\nbase_url = 'http://127.0.0.1:1'\nenv_key = 'HOUSE_KEY'";
    bench.write("user/.codex/config.toml", format!("model = 'gpt-5.4'\r\nmodel_provider = 'house'\r\n{provider}"));
    let roster = bench.roster(&Choice::default()).unwrap();
    let shown = [Role::Implement, Role::Review].map(|role| roster.agent(role).identity().to_string());
    assert_eq!(shown, ["claude (zhipu, glm-5)", "codex (openai, gpt-5.4)"]);
    assert_eq!(roster.secrets(), ["gateway-token", "value-of-HOUSE_KEY"]);
}

#[test]
fn a_codex_that_is_set_to_another_provider_gives_it_no_login_and_does_not_fall_back_to_openai() {
    let bench = machine(&["codex"], &["OPENAI_API_KEY"], "");
    bench.write(
        "user/.codex/config.toml",
        "model_provider = 'own'\n[model_providers.own]\nbase_url = 'http://127.0.0.1:1'",
    );
    assert!(bench.roster(&agent("codex")).unwrap().agent(Role::Plan).secrets() == ["proofrun-no-key"]);
    bench.write("user/.codex/config.toml", "model_provider = 'ollama'");
    assert!(problem(&bench, &agent("codex")).contains("`base_url`"));
}
