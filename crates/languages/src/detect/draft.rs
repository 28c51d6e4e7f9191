//! Writes what is detected as a `proofrun.toml` that a person can go on from.

use std::fmt::Write;

use proofrun_config::{Component, RepoConfig};

use super::components::complete;
use super::{DetectError, detect};
use crate::Files;

const OPENING: &str = r#"# How proofrun builds and tests this repository. It is read from the base commit, so commit it.
# Commands run in a shell, in their component's path. One that is left out is detected, and an empty one is off.

# Whose receipts `proofrun verify` accepts, as `proofrun key` prints them.
# trusted_keys = []
# The subject of each commit that proofrun makes.
# commit_message = "feat: {title}"
"#;

const PREPARE: &str = "# While `prepare` is left out, it follows the manifests, and your checkout's installed dependencies are borrowed\n\
                       # where they match.";

const EXTRAS: &str = r#"# env = ["DATABASE_URL"]  # variables that are passed through
# copy = [".env"]  # ignored files that the tests need
# network = "host"  # for tests that need more than a loopback of their own
# exclusive = true  # its tests share something, so they never run twice at once
# flaky = []  # tests whose failure is excused when a rerun passes
"#;

const CLOSING: &str = r#"
# [limits]
# attempts = 3  # at each step
# verify = "15m"  # for each command
# cost = 20.0  # US dollars for a run
"#;

/// The detected components, and a commented file that gives the same ones. `test` is the `--test` flag.
pub fn draft(files: &Files, test: Option<&str>) -> Result<(Vec<Component>, String), DetectError> {
    let components = detect(files, &RepoConfig::default(), test)?;
    let tables: String = components.iter().map(|component| table(files, component)).collect();
    Ok((components, format!("{OPENING}{tables}{CLOSING}")))
}

fn table(files: &Files, component: &Component) -> String {
    let mut text = format!("\n[[component]]\nname = {}\npath = {}\n", string(&component.name), string(&component.path));
    // What reading the table back would fill in.
    let implied = complete(files, Component { prepare: None, prepare_inputs: None, ..component.clone() });
    let _ = match &component.prepare {
        own if *own != implied.prepare => writeln!(text, "prepare = {}", string(own.as_deref().unwrap_or_default())),
        Some(own) => writeln!(text, "{PREPARE}\n# prepare = {}", string(own).replace('\n', "\n# ")),
        None => writeln!(text, "# prepare = \"\"  # installs dependencies"),
    };
    for (key, own, implied, purpose) in [
        ("build", &component.build, &implied.build, "runs before the tests"),
        ("test", &component.test, &implied.test, "runs the whole suite once"),
        ("report", &component.report, &implied.report, "the JUnit XML or TAP of a runner that proofrun does not know"),
        ("typecheck", &component.typecheck, &implied.typecheck, "only findings that the base lacks count"),
        ("lint", &component.lint, &implied.lint, "only findings that the base lacks count"),
        ("format", &component.format, &implied.format, "only its edits to changed files are kept"),
    ] {
        let _ = match (own, implied) {
            (None, None) => writeln!(text, "# {key} = \"\"  # {purpose}"),
            _ => writeln!(text, "{key} = {}", string(own.as_deref().unwrap_or_default())),
        };
    }
    text + EXTRAS
}

fn string(text: &str) -> String {
    toml::Value::from(text).to_string()
}
