//! Cargo packages and workspaces.

use std::collections::BTreeSet;

use proofrun_config::Component;

use crate::Invocation;
use crate::detect::folder::{Folder, split};
use crate::detect::{Detected, spaced, values};

pub(super) fn outputs(folder: &Folder) -> Vec<String> {
    let below = folder.files().map(split).filter(|(path, name)| *name == "Cargo.toml" && *path != ".");
    let packages =
        folder.upwards().filter(|above| above.has("Cargo.toml")).chain(below.map(|(path, _)| folder.child(path)));
    let own = packages.map(|package| [package.untracked(&["Cargo.lock"]), vec![format!("/{}target/", package.prefix)]]);
    own.flatten().flatten().collect()
}

pub(super) fn covers(outer: &Folder, inner: &Folder) -> bool {
    let workspace = &outer.data("Cargo.toml")["workspace"];
    let path = &inner.prefix[outer.prefix.len()..];
    let mut excluded = workspace["exclude"].as_array().into_iter().flatten().filter_map(|folder| folder.as_str());
    !workspace.is_null()
        && inner.data("Cargo.toml")["workspace"].is_null()
        && !excluded.any(|folder| path.starts_with(&format!("{}/", folder.trim_end_matches(['/', '*']))))
}

pub(super) fn commands(folder: &Folder, _: Option<&str>) -> Detected {
    if !folder.has("Cargo.toml") {
        return Detected::default();
    }
    let manifest = folder.data("Cargo.toml");
    // A workspace that names its default members has others that do not build everywhere.
    let whole = manifest["workspace"]["members"].is_array() && manifest["workspace"]["default-members"].is_null();
    let runs = |command: &'static str| folder.invocations().filter(move |run| run.after(command).is_some());
    let tests: Vec<_> = runs("cargo test").chain(runs("cargo nextest run")).collect();
    let scope = format!("{}{}", packages(folder, &tests, whole), features(folder, &tests));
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

    let with_verb = |verb| folder.invocations().find(|run| run.has("cargo") && run.has(verb));
    let (clippy, fmt) = (with_verb("clippy"), with_verb("fmt"));
    let lints = !manifest["lints"]["clippy"].is_null() || !manifest["workspace"]["lints"]["clippy"].is_null();
    let lint = (clippy.is_some() || lints || anywhere(&["clippy.toml", ".clippy.toml"])).then(|| {
        let own = Vec::from_iter(clippy);
        let scope = format!("{}{}", packages(folder, &own, whole), features(folder, &own));
        let targets = if clippy.is_some_and(|run| run.has("--all-targets")) { " --all-targets" } else { "" };
        let levels = clippy.and_then(|run| run.after("--")).unwrap_or_default();
        let is_known = !levels.is_empty() && !levels.iter().any(|word| word.contains('$'));
        let deny = if is_known { format!(" --{}", spaced(levels)) } else { String::new() };
        if_installed("clippy", &format!("cargo clippy{scope}{targets}{deny}"))
    });
    let formats = anywhere(&["rustfmt.toml", ".rustfmt.toml"]) || fmt.is_some();
    let format = if fmt.is_none_or(|run| run.has("--all")) { "cargo fmt --all" } else { "cargo fmt" };
    let own = [("test", tests.first().copied()), ("lint", clippy), ("format", fmt)];
    let sources = own.into_iter().filter_map(|(key, run)| Some((key, run?.file.clone()))).collect();
    let mut code = folder.files().filter(|file| file.ends_with(".rs"));
    let has_tests = folder.has_starting("tests/")
        || code.any(|file| regex!(r"#\[(\w+::)?test\b|//[/!] ```").is_match(&folder.text(file)));
    let component = Component {
        prepare: Some("cargo fetch".into()),
        test: Some(test),
        lint,
        format: formats.then(|| if_installed("fmt", format)),
        ..Component::default()
    };
    Detected { component, sources, has_tests, borrowable: None }
}

/// The whole workspace, unless these commands only ever take the package at its root.
fn packages(folder: &Folder, runs: &[&Invocation], whole: bool) -> String {
    let widens = |word: &String| regex!(r"^(--workspace|--all|-p|--package.*|--manifest-path.*)$|\$").is_match(word);
    let wide = runs.iter().find(|run| run.words.iter().any(widens));
    let mut members = folder.files().map(split).filter(|(path, name)| *name == "Cargo.toml" && *path != ".");
    let is_entered = members.any(|(path, _)| folder.child(path).invocations().next().is_some());
    if !whole || !runs.is_empty() && wide.is_none() && !is_entered {
        return String::new();
    }
    let excluded = wide.map(|run| values(&run.words, &["--exclude"])).unwrap_or_default();
    format!(" --workspace{}", spaced(excluded.iter().flat_map(|name| ["--exclude", name])))
}

/// The most features that one of these commands turns on, less those that need a nightly compiler.
fn features(folder: &Folder, runs: &[&Invocation]) -> String {
    let roots =
        folder.files().filter(|file| file.ends_with("lib.rs")).map(|file| folder.text(file)).collect::<String>();
    let gates =
        regex!(r"#!\[cfg_attr\(([^\]]*),\s*feature\(").captures_iter(&roots).map(|found| found.extract::<1>().1[0]);
    let named = gates.flat_map(|gate| regex!(r#"feature *= *"([^"]+)""#).captures_iter(gate));
    let unstable: BTreeSet<_> = named.map(|found| found.extract::<1>().1[0]).collect();
    let is_plain =
        |run: &&&Invocation| !["--target", "-p", "--package", "--manifest-path"].iter().any(|it| run.has(it));
    let runs: Vec<_> = runs.iter().filter(is_plain).collect();
    if unstable.is_empty() && runs.iter().any(|run| run.has("--all-features")) {
        return " --all-features".into();
    }
    let lists = runs.iter().filter(|run| !run.has("--no-default-features")).map(|run| {
        let names = values(&run.words, &["--features", "-F"]).into_iter().flat_map(|list| list.split([',', ' ']));
        names.filter(|name| !name.is_empty() && !unstable.contains(name)).collect::<Vec<_>>()
    });
    let most = lists.max_by_key(Vec::len).filter(|names| !names.is_empty());
    most.map(|names| spaced(["--features", &names.join(",")])).unwrap_or_default()
}

/// A toolchain need not have clippy or rustfmt, and no manifest installs them.
fn if_installed(tool: &str, command: &str) -> String {
    format!("if cargo {tool} --version >/dev/null 2>&1; then {command}; else echo 'cargo {tool} is not installed'; fi")
}
