//! A throwaway project whose test command is run as the gate would run it.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use proofrun_config::Component;
use proofrun_languages::{Cause, Outcome, Report, Selection, TestCommand, TestResult};
use proofrun_model::TestId;
use tempfile::TempDir;

pub(crate) struct Project {
    home: TempDir,
    pub(crate) root: PathBuf,
    pub(crate) component: Component,
    pub(crate) fails_fast: bool,
    pub(crate) forces_exit: bool,
    pub(crate) variables: Vec<(&'static str, String)>,
}

pub(crate) struct Run {
    pub(crate) report: Report,
    pub(crate) exit: Option<i32>,
    pub(crate) log: String,
}

impl Project {
    pub(crate) fn new(programs: &[&str], files: &[(&str, &str)]) -> Self {
        for program in programs {
            assert!(which::which(program).is_ok(), "{program} is not installed; run the tests through scripts/test");
        }
        // Every probe has to cope with a space and a letter outside ASCII in its paths.
        let home = tempfile::Builder::new().prefix("café au ").tempdir().unwrap();
        let root = home.path().canonicalize().unwrap().join("tree");
        fs::create_dir(&root).unwrap();
        let project = Self {
            home,
            root,
            component: Component { path: ".".into(), ..Component::default() },
            fails_fast: false,
            forces_exit: false,
            variables: Vec::new(),
        };
        for (path, text) in files {
            project.write(path, text);
        }
        project
    }

    pub(crate) fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub(crate) fn run(&self, test: &str) -> Run {
        self.select(test, &Selection::All)
    }

    pub(crate) fn run_file(&self, test: &str, file: &str) -> Run {
        self.select(test, &Selection::Files(vec![file.into()]))
    }

    pub(crate) fn run_test(&self, test: &str, file: &str, name: &str) -> Run {
        self.select(test, &Selection::Tests(vec![TestId::new(file, name)]))
    }

    pub(crate) fn select(&self, test: &str, selection: &Selection) -> Run {
        let component = Component { test: Some(test.into()), ..self.component.clone() };
        let instrumented = TestCommand::new(&component, &self.root, &self.home.path().join("work"), selection).unwrap();
        let instrumented = if self.fails_fast { instrumented.fail_fast().unwrap() } else { instrumented };
        let instrumented = if self.forces_exit { instrumented.force_exit().unwrap() } else { instrumented };
        let (exit, log) = self.shell(instrumented.command());
        Run { report: instrumented.collect(&self.home.path().join("log"), exit), exit, log }
    }

    pub(crate) fn shell(&self, command: &str) -> (Option<i32>, String) {
        let path = self.home.path().join("log");
        let log = File::create(&path).unwrap();
        let is_inherited = |name: &str| {
            !["CARGO", "RUSTC", "NEXTEST", "PYTEST", "PYTHON", "NODE_OPTIONS", "CI", "GITHUB"]
                .iter()
                .any(|start| name.starts_with(start))
                || name == "CARGO_HOME"
        };
        let status = Command::new("sh")
            .args(["-c", command])
            .current_dir(self.root.join(&self.component.path))
            .env_clear()
            .envs(std::env::vars().filter(|(name, _)| is_inherited(name)))
            .envs(self.variables.iter().cloned())
            .stdin(Stdio::null())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .status()
            .unwrap();
        (status.code(), String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned())
    }
}

impl Run {
    /// Asserts that the run was whole and showed exactly these tests, each as `Outcome id`, in the order of their ids.
    #[track_caller]
    pub(crate) fn shows(&self, expected: &[&str]) -> &Self {
        let found: Vec<_> = self.report.tests.iter().map(|test| format!("{:?} {}", test.outcome, test.id)).collect();
        assert_eq!(found, expected, "{}", self.context());
        assert!(self.report.complete, "{}", self.context());
        self
    }

    #[track_caller]
    pub(crate) fn could_not_load(&self, expected: &[(&str, Cause)]) -> &Self {
        let errors = self.report.load_errors.iter();
        let found: Vec<_> = errors.map(|error| (error.file.as_deref().unwrap_or_default(), error.cause)).collect();
        assert_eq!(found, expected, "{}", self.context());
        self
    }

    #[track_caller]
    pub(crate) fn says(&self, name: &str, words: &str) -> &Self {
        assert!(self.test(name).message.contains(words), "{}", self.context());
        self
    }

    #[track_caller]
    pub(crate) fn exits(&self, success: bool) -> &Self {
        assert_eq!(self.exit == Some(0), success, "{}", self.context());
        self
    }

    #[track_caller]
    pub(crate) fn is_cut_off(&self) -> &Self {
        assert!(!self.report.complete && !self.report.gaps.is_empty(), "{}", self.context());
        self
    }

    #[track_caller]
    pub(crate) fn test(&self, name: &str) -> &TestResult {
        let found = self.report.tests.iter().find(|test| test.name == name);
        found.unwrap_or_else(|| panic!("no test is named {name}: {}", self.context()))
    }

    /// The run is whole, a test passed, and nothing failed.
    pub(crate) fn is_green(&self) -> bool {
        let Report { complete, load_errors, tests, .. } = &self.report;
        let is_red = tests.iter().any(|test| test.outcome.is_red()) || !load_errors.is_empty();
        *complete && !is_red && self.report.count(Outcome::Passed) > 0
    }

    fn context(&self) -> String {
        format!("\n{:#?}\nexit {:?}\n{}", self.report, self.exit, self.log)
    }
}
