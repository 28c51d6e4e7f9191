//! Detection, given what the guard reads of a project's CI, tasks and hooks.

use proofrun_config::{Component, RepoConfig};
use proofrun_guard::{Memory, Snapshot, checks_not_run, invocations};
use proofrun_languages::{Files, Invocation, detect, origins};

const CI: &str = ".github/workflows/ci.yml";

struct Project(Memory, Vec<Invocation>);

impl Project {
    fn files(&self) -> Files<'_> {
        Files { paths: self.0.paths(), read: Box::new(|path| self.0.read(path)), invocations: &self.1 }
    }
}

/// A workflow with a job for each script.
fn project(files: &[(&str, &str)], jobs: &[&str]) -> (Project, Component) {
    let jobs = jobs.iter().enumerate().map(|(at, script)| format!("  job{at}:\n    steps:\n      - run: {script:?}\n"));
    let tree = Memory::of(files).with(&[(CI, &format!("on: pull_request\njobs:\n{}", jobs.collect::<String>()))]);
    let project = Project(tree.clone(), invocations(&tree));
    let component = detect(&project.files(), &RepoConfig::default(), None).expect("the project is detected").remove(0);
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
    let said = origins(&project.files(), &RepoConfig::default(), &it).into_iter().skip(1);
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
fn a_tool_that_only_a_hook_names_is_installed_at_the_hooks_release() {
    let hooks = "repos:\n- rev: 3f2a9c # frozen: v0.11.7\n  hooks:\n  - id: ruff\n- rev: 24.8.0\n  hooks:\n  - id: black\n\
        - rev: v1.15.0\n  hooks:\n  - id: mypy\n";
    let it = project(&[("test_a.py", "def test_a(): pass"), (".pre-commit-config.yaml", hooks)], &["pytest"]).1;
    assert!(it.prepare.as_ref().unwrap().starts_with("{ set -- 'black==24.8.0' 'ruff==0.11.7' pytest;"), "{it:?}");
    assert_eq!(
        [&it.typecheck, &it.lint, &it.format].map(Option::as_deref),
        [None, Some(".venv/bin/ruff check --no-fix"), Some(".venv/bin/black .")]
    );
}

#[test]
fn rubocop_is_a_check_only_where_the_project_runs_it() {
    let files = [("Gemfile", ""), (".rubocop.yml", ""), ("spec/a_spec.rb", "")];
    assert_eq!(project(&files, &["bundle exec rspec"]).1.lint, None);
    assert!(project(&files, &["bundle exec rubocop"]).1.lint.is_some());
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
