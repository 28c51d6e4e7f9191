//! Cargo packages and workspaces.

use crate::detect::Commands;
use crate::detect::folder::{Folder, split};

pub(super) fn outputs(folder: &Folder) -> Vec<String> {
    let below = folder.files().map(split).filter(|(path, name)| *name == "Cargo.toml" && *path != ".");
    let packages =
        folder.upwards().filter(|above| above.has("Cargo.toml")).chain(below.map(|(path, _)| folder.child(path)));
    let own = packages.flat_map(|package| {
        let lock = (!package.has("Cargo.lock")).then(|| format!("/{}Cargo.lock", package.prefix));
        lock.into_iter().chain([format!("/{}target/", package.prefix)])
    });
    own.collect()
}

pub(super) fn covers(outer: &Folder, inner: &Folder) -> bool {
    let workspace = &outer.data("Cargo.toml")["workspace"];
    let path = &inner.prefix[outer.prefix.len()..];
    let mut excluded = workspace["exclude"].as_array().into_iter().flatten().filter_map(|folder| folder.as_str());
    !workspace.is_null()
        && inner.data("Cargo.toml")["workspace"].is_null()
        && !excluded.any(|folder| path.starts_with(&format!("{}/", folder.trim_end_matches(['/', '*']))))
}

pub(super) fn commands(folder: &Folder, _: Option<&str>) -> Commands {
    if !folder.has("Cargo.toml") {
        return Commands::default();
    }
    let manifest = folder.data("Cargo.toml");
    // A workspace that names its default members has others that do not build everywhere.
    let whole = manifest["workspace"]["members"].is_array() && manifest["workspace"]["default-members"].is_null();
    let scope = if whole { " --workspace" } else { "" };
    let automation = folder.automation();
    let anywhere = |names: &[&str]| folder.upwards().any(|above| above.has_any(names));

    let mut test = format!("cargo test{scope}");
    if folder.has(".config/nextest.toml") {
        let has_library = folder.has("src/lib.rs") || whole && folder.files().any(|file| file.ends_with("/src/lib.rs"));
        let doctests =
            if has_library { format!("; ran=$?; cargo test{scope} --doc && exit $ran") } else { String::new() };
        test = format!(
            "if cargo nextest --version >/dev/null 2>&1; then cargo nextest run{scope}{doctests}; else {test}; fi"
        );
    }

    let clippy = regex!(r"cargo (?:\+\S+ )?clippy.*").find(&automation).map(|line| line.as_str());
    let lints = !manifest["lints"]["clippy"].is_null() || !manifest["workspace"]["lints"]["clippy"].is_null();
    let lint = (clippy.is_some() || lints || anywhere(&["clippy.toml", ".clippy.toml"])).then(|| {
        let asked = |pattern: &regex::Regex, flag| {
            if clippy.is_some_and(|line| pattern.is_match(line)) { flag } else { "" }
        };
        let (targets, deny) =
            (asked(regex!("--all-targets"), " --all-targets"), asked(regex!("-D ?warnings"), " -- -D warnings"));
        if_installed("clippy", &format!("cargo clippy{scope}{targets}{deny}"))
    });
    let formats = anywhere(&["rustfmt.toml", ".rustfmt.toml"]) || regex!(r"cargo (?:\+\S+ )?fmt").is_match(&automation);
    let mut sources = folder.files().filter(|file| file.ends_with(".rs"));
    Commands {
        prepare: Some("cargo fetch".into()),
        test: Some(test),
        lint,
        format: formats.then(|| if_installed("fmt", "cargo fmt --all")),
        has_tests: folder.has_starting("tests/")
            || sources.any(|file| regex!(r"#\[(\w+::)?test\b|//[/!] ```").is_match(&folder.text(file))),
        ..Commands::default()
    }
}

/// A toolchain need not have clippy or rustfmt, and no manifest installs them.
fn if_installed(tool: &str, command: &str) -> String {
    format!("if cargo {tool} --version >/dev/null 2>&1; then {command}; else echo 'cargo {tool} is not installed'; fi")
}
