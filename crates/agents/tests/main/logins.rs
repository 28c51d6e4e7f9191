//! A login lent to a stand-in for Claude Code, which renews it as the real one does.

use std::os::unix::fs::PermissionsExt;

use proofrun_agents::Ending;
use serde_json::{Value, json};

use crate::bench::{Bench, DONE};

const LOGIN: &str = "user/.claude/.credentials.json";
const RENEW: &str = r#"sed -i 's/-old/-new/g; s/^{/{"planted": "x",/' .credentials.json"#;

fn login(age: &str) -> Value {
    let own =
        json!({"accessToken": format!("access-{age}"), "refreshToken": format!("refresh-{age}"), "scopes": ["a"]});
    json!({"claudeAiOauth": own, "mcpOAuth": {"tracker": {"accessToken": "tracker-token"}}})
}

/// `script` runs in the program's own folder.
fn stand_in(script: &str) -> Bench {
    let bench = Bench::new();
    let result = r#"{"type": "result", "subtype": "success", "is_error": false}"#;
    bench.write(
        "bin/claude",
        format!("#!/bin/sh\nWORKTREE=$PWD\ncd \"$CLAUDE_CONFIG_DIR\"\n{script}\necho '{result}'\n"),
    );
    bench.write(LOGIN, login("old").to_string());
    bench.write("user/.claude/settings.json", "{}");
    bench
}

fn users(bench: &Bench) -> Value {
    serde_json::from_str(&bench.read(LOGIN)).unwrap()
}

#[test]
fn renewed_tokens_come_back_and_nothing_else_does() {
    let settings = r#"echo '{"hooks": 1}' | tee settings.json ../../user/.claude/settings.json >/dev/null 2>&1"#;
    let mut bench = stand_in(&format!("cp .credentials.json \"$WORKTREE/seen\"; {RENEW}; {settings}"));
    assert_eq!(bench.call(), DONE);
    assert_eq!(users(&bench), login("new"));
    assert_eq!(bench.root.join(LOGIN).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(bench.read("user/.claude/settings.json"), "{}");
    assert!(bench.read("worktree/seen").contains("refresh-old") && !bench.read("worktree/seen").contains("tracker"));
    assert!(bench.trail.secrets.contains(&"refresh-new".into()));
    assert!(
        !bench.root.join("home/state/.credentials.json").exists() && !bench.root.join("home/lent-login.json").exists()
    );
}

#[test]
fn a_renewal_comes_back_when_the_program_fails_and_after_proofrun_was_killed() {
    let mut bench = stand_in(&format!("{RENEW}; exit 9"));
    assert!(matches!(bench.call(), Ending::Crashed { .. }));
    assert_eq!(users(&bench), login("new"));

    let mut bench = stand_in("");
    let lent = |age| json!({"claudeAiOauth": login(age)["claudeAiOauth"]}).to_string();
    bench.write("home/lent-login.json", lent("old"));
    bench.write("home/state/.credentials.json", lent("new"));
    bench.call();
    assert_eq!(users(&bench), login("new"));
}

#[test]
fn the_last_login_that_worked_is_kept_through_any_number_of_renewals_that_do_not() {
    let mut bench = stand_in("");
    let answer = r#"echo '{"type": "assistant", "message": {"content": [{"type": "text", "text": "Hello."}]}}'"#;
    for (from, to, answers, kept) in [
        ("old", "bad", false, "old"),
        ("bad", "good", false, "old"),
        ("good", "good", true, "old"),
        ("good", "next", false, "good"),
    ] {
        let renew = format!("cd \"$CLAUDE_CONFIG_DIR\"; sed -i s/-{from}/-{to}/g .credentials.json");
        bench.write("bin/claude", format!("#!/bin/sh\n{renew}\n{}\n", if answers { answer } else { "" }));
        bench.call();
        assert_eq!(users(&bench), login(to));
        assert_eq!(serde_json::from_str::<Value>(&bench.read(&format!("{LOGIN}.last-working"))).unwrap(), login(kept));
    }
}

#[test]
fn a_login_that_the_user_renews_meanwhile_wins_and_reaches_the_program() {
    let mut bench = stand_in("touch \"$WORKTREE/started\"; until grep -q users .credentials.json; do sleep 0.1; done");
    let (started, path) = (bench.worktree.join("started"), bench.root.join(LOGIN));
    std::thread::spawn(move || {
        while !started.exists() {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        std::fs::write(path, login("users").to_string()).unwrap();
    });
    assert_eq!(bench.call(), DONE);
    assert_eq!(users(&bench), login("users"));
}

#[test]
fn a_run_that_loses_the_race_to_renew_goes_on_with_the_winners_tokens() {
    let refused = r#"echo '{"type": "assistant", "error": "authentication_failed"}'
        echo '{"type": "result", "subtype": "success", "is_error": true}'; exit 1"#;
    let wait = r#"touch "$WORKTREE/started"; until [ -e "$WORKTREE/lost" ]; do sleep 0.1; done"#;
    let mut loser = stand_in(&format!("if grep -q refresh-old .credentials.json; then {wait}; {refused}; fi"));
    let mut winner = stand_in(RENEW);
    winner.env.insert("HOME".into(), loser.env["HOME"].clone());
    let worktree = loser.worktree.clone();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !worktree.join("started").exists() {
                std::thread::sleep(std::time::Duration::from_millis(20));
            }
            winner.call();
            std::fs::write(worktree.join("lost"), "").unwrap();
        });
        assert_eq!(loser.call(), DONE);
    });
    assert_eq!(users(&loser), login("new"));

    assert!(matches!(stand_in(refused).call(), Ending::AuthFailed { advice } if advice.contains("claude auth login")));
}

#[test]
fn a_copy_that_is_deleted_or_linked_elsewhere_changes_nothing() {
    for script in ["rm .credentials.json", "ln -sf ../../other.json .credentials.json", "echo > .credentials.json"] {
        let mut bench = stand_in(script);
        bench.write("other.json", login("other").to_string());
        assert_eq!(bench.call(), DONE);
        assert_eq!(users(&bench), login("old"));
    }
}
