//! Detection, given what the guard reads of a project's CI, tasks and hooks.

use proofrun_config::{Component, RepoConfig};
use proofrun_guard::{Memory, Snapshot, checks_not_run, invocations};
use proofrun_languages::{Files, Invocation, detect, origins};

const CI: &str = ".github/workflows/ci.yml";

struct Project(Memory, Vec<Invocation>);

impl Files for Project {
    fn paths(&self) -> Vec<&str> {
        self.0.paths()
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.0.read(path)
    }

    fn invocations(&self) -> &[Invocation] {
        &self.1
    }
}

/// A workflow with a job for each script.
fn project(files: &[(&str, &str)], jobs: &[&str]) -> (Project, Component) {
    let jobs = jobs.iter().enumerate().map(|(at, script)| format!("  job{at}:\n    steps:\n      - run: {script:?}\n"));
    let tree = Memory::of(files).with(&[(CI, &format!("on: pull_request\njobs:\n{}", jobs.collect::<String>()))]);
    let project = Project(tree.clone(), invocations(&tree));
    let component = detect(&project, &RepoConfig::default(), None).expect("the project is detected").remove(0);
    (project, component)
}

#[test]
fn python_gets_the_extras_of_the_job_that_tests_and_the_paths_of_its_checkers() {
    let manifest = "[project]\nname = 'a'\n[build-system]\n[project.optional-dependencies]\nwide = ['w']\n\
        docs = ['d']\nlint = ['ruff', 'mypy']\nfast = ['f']\n";
    let files = [
        ("pyproject.toml", manifest),
        ("src/a/b.py", ""),
        ("vendored/c.py", ""),
        ("tests/test_a.py", "def test_a(): pass"),
        ("justfile", "types:\n  mypy src/a\n"),
        (".pre-commit-config.yaml", "repos:\n- hooks:\n  - id: ruff-format\n    exclude: ^vendored/\n"),
        (
            ".github/workflows/copilot-setup-steps.yml",
            "on: workflow_dispatch\njobs:\n  a:\n    steps:\n      - run: pip install .[fast]\n",
        ),
    ];
    let jobs = ["pip install .[docs]", "pip install tox -e '.[wide]'\npytest -n 2 tests", "ruff check src\npyright"];
    let (project, it) = project(&files, &jobs);
    assert!(it.prepare.as_ref().unwrap().starts_with("{ set -- -e '.[fast,wide]' mypy pytest ruff;"), "{it:?}");
    let said = origins(&project, &RepoConfig::default(), &it).into_iter().skip(1);
    assert_eq!(
        Vec::from_iter(said.map(|origin| format!("{} {}", origin.command, origin.source))),
        [
            ".venv/bin/python -m pytest tests from .github/workflows/ci.yml",
            ".venv/bin/mypy src/a from justfile",
            ".venv/bin/ruff check --no-fix src from .github/workflows/ci.yml",
            ".venv/bin/ruff format src tests from .pre-commit-config.yaml",
        ]
    );
    assert_eq!(checks_not_run(&project.0, &[it]), [(CI.into(), "pyright".into())]);
}

#[test]
fn prettier_formats_only_what_the_project_gives_it() {
    let manifest = r#"{"scripts": {"test": "jest"}, "devDependencies": {"prettier": "3"}}"#;
    let files = [("package.json", manifest), (".prettierrc", "{}"), ("src/a.js", "")];
    assert_eq!(project(&files, &["npm test"]).1.format, None);
    let format = project(&files, &["npx prettier --config .prettierrc --check src '*.json'"]).1.format;
    assert_eq!(format.as_deref(), Some("npx --no-install prettier --write src '*.json'"));
}

#[test]
fn rust_gets_the_packages_the_stable_features_and_the_lint_levels_of_its_ci() {
    let of = |library: &str, jobs: &[&str]| {
        let manifest = "[package]\nname = 'a'\n[workspace]\nmembers = ['b']\n";
        project(&[("Cargo.toml", manifest), ("src/lib.rs", &format!("{library}\n#[test] fn a() {{}}"))], jobs).1
    };
    assert_eq!(of("", &[]).test.unwrap(), "cargo test --workspace");
    let jobs = ["cargo test --all-features", "cargo test --features 'serde simd'"];
    assert_eq!(of("", &jobs).test.unwrap(), "cargo test --all-features");
    let nightly = "#![cfg_attr(feature = \"simd\", feature(portable_simd))]";
    assert_eq!(of(nightly, &jobs).test.unwrap(), "cargo test --features serde");
    let lint = of("", &["cargo clippy --all --all-targets -- -D warnings -A clippy::x"]).lint.unwrap();
    assert!(lint.contains("then cargo clippy --workspace --all-targets -- -D warnings -A clippy::x;"), "{lint}");
}

#[test]
fn go_gets_the_packages_and_tags_of_its_makefile() {
    let make = "test:\n\tgo test -race -tags=fake ./lib/...\nbench:\n\tgo test -bench=. ./...\n";
    let files = [("go.mod", "module a\nrequire b v1.0.0\n"), ("lib/a_test.go", ""), ("Makefile", make)];
    let it = project(&files, &["make test", "go vet ./..."]).1;
    assert_eq!(
        [it.prepare, it.test, it.lint].map(Option::unwrap),
        ["go mod download", "go test -tags=fake ./lib/...", "go vet ./..."]
    );
}
