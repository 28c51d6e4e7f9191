//! The findings of real linters and type checkers.

use proofrun_languages::diagnostics;

use crate::project::Project;

const NODE_TOOLS: &str = "\"$PROOFRUN_TOOLS\"/runners/node_modules/.bin";

/// Asserts each finding as `file:line rule words`, where the words are somewhere in its message.
#[track_caller]
fn finds(project: &Project, command: &str, expected: &[(&str, &str)]) {
    let (exit, log) = project.shell(command);
    let found = diagnostics(&log, &project.root, &project.component.path);
    let places =
        found.iter().map(|it| format!("{}:{} {}", it.file, it.line.unwrap_or(0), it.rule.as_deref().unwrap_or("-")));
    assert_eq!(places.collect::<Vec<_>>(), expected.iter().map(|it| it.0).collect::<Vec<_>>(), "{found:#?}\n{log}");
    assert!(found.iter().zip(expected).all(|(it, (_, words))| it.message.contains(words)), "{found:#?}");
    assert_ne!(exit, Some(0));
}

fn component(programs: &[&str], files: &[(&str, &str)]) -> Project {
    let mut project = Project::new(programs, files);
    project.component.path = "api".into();
    project
}

#[test]
fn ruff_and_mypy() {
    let cart = "import os\ndef total() -> int:\n    return 'none'\nreveal_type(total)\n";
    let project = component(&["ruff", "mypy"], &[("api/my cart/cart.py", cart), ("api/broken/a.py", "x = \n")]);
    let unused = ("api/my cart/cart.py:1 F401", "`os` imported but unused");
    for format in ["full", "concise"] {
        let command = format!("ruff check --select F401 --output-format {format}");
        finds(&project, &command, &[("api/broken/a.py:1 invalid-syntax", "Expected"), unused]);
    }
    let command = "mypy --cache-dir /dev/null --pretty 'my cart'";
    finds(&project, command, &[("api/my cart/cart.py:3 return-value", "got \"str\", expected \"int\"")]);
}

#[test]
fn eslint_and_tsc() {
    let project = component(
        &["node"],
        &[
            ("api/eslint.config.mjs", "export default [{ rules: { 'no-undef': 'error', eqeqeq: 'warn' } }];"),
            ("api/a.js", "total == 1;\n"),
            ("api/b.js", "(;\n"),
            ("api/tsconfig.json", r#"{"compilerOptions": {"lib": ["es5"], "types": [], "skipLibCheck": true}}"#),
            ("api/src/(shop)/c.ts", "\nconst total: number = 'none';\n"),
        ],
    );
    finds(
        &project,
        &format!("{NODE_TOOLS}/eslint ."),
        &[
            ("api/a.js:1 no-undef", "'total' is not defined"),
            ("api/a.js:1 eqeqeq", "==="),
            ("api/b.js:1 -", "Parsing error"),
        ],
    );
    for pretty in [false, true] {
        let command = format!("{NODE_TOOLS}/tsc --noEmit --pretty {pretty}");
        finds(&project, &command, &[("api/src/(shop)/c.ts:2 TS2322", "not assignable")]);
    }
}

#[test]
fn a_workspace_runners_prefix_places_a_finding_in_its_package() {
    let project = Project::new(&[], &[("packages/a/src/c.ts", ""), ("packages/b/src/c.ts", "")]);
    let finding = "src/c.ts(2,7): error TS2322: not assignable";
    let printed = |prefix: &str| format!("echo '{prefix}{finding}'; false");
    finds(&project, &printed("packages/b typecheck: "), &[("packages/b/src/c.ts:2 TS2322", "not assignable")]);
    finds(&project, &printed("@shop/b:typecheck: "), &[("src/c.ts:2 TS2322", "not assignable")]);
}

#[test]
fn clippy_counts_a_finding_once_for_all_targets() {
    let project = component(
        &["cargo-clippy"],
        &[
            ("Cargo.toml", "[workspace]\nmembers = [\"api\"]\nresolver = \"2\"\n"),
            ("api/Cargo.toml", "[package]\nname = \"api\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"),
            ("api/src/lib.rs", "pub fn total() -> u32 {\n    return 1;\n}\n"),
        ],
    );
    finds(&project, "cargo clippy --all-targets -- -D warnings", &[("api/src/lib.rs:2 -", "unneeded `return`")]);
}

#[test]
fn go_vet() {
    let cart = "package cart\nimport \"fmt\"\nfunc Show() { fmt.Printf(\"%d\", \"none\") }\n";
    let project = component(&["go"], &[("api/go.mod", "module shop\n\ngo 1.19\n"), ("api/cart/cart.go", cart)]);
    finds(&project, "go vet ./...", &[("api/cart/cart.go:3 -", "wrong type string")]);
}
