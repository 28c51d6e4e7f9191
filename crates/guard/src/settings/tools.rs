//! The runners, linters and type checkers whose settings are understood.

use crate::syntax::Language;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tool {
    Pytest,
    Unittest,
    Coverage,
    Ruff,
    Flake8,
    Pylint,
    Mypy,
    Pyright,
    Node,
    Jest,
    Vitest,
    Mocha,
    Ava,
    Bun,
    Nyc,
    Codecov,
    Eslint,
    Biome,
    Tsc,
    Npm,
    CargoTest,
    Clippy,
    GoTest,
    GoVet,
    Golangci,
    Pester,
    ScriptAnalyzer,
    /// One of the project's own, or any other that is not known here.
    Linter,
    Proofrun,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Test,
    Lint,
    Types,
    /// It changes how others run.
    Aid,
}

/// The words that start each tool, and its name in a message. The first is the program.
const PROGRAMS: &[(Tool, &[&str])] = &[
    (Tool::Pytest, &["pytest"]),
    (Tool::Pytest, &["py.test"]),
    (Tool::Unittest, &["unittest"]),
    (Tool::Coverage, &["coverage", "report"]),
    (Tool::Coverage, &["coverage", "run"]),
    (Tool::Ruff, &["ruff", "check"]),
    (Tool::Flake8, &["flake8"]),
    (Tool::Pylint, &["pylint"]),
    (Tool::Mypy, &["mypy"]),
    (Tool::Pyright, &["pyright"]),
    (Tool::Node, &["node", "--test"]),
    (Tool::Node, &["tsx", "--test"]),
    (Tool::Jest, &["jest"]),
    (Tool::Vitest, &["vitest"]),
    (Tool::Mocha, &["mocha"]),
    (Tool::Mocha, &["_mocha"]),
    (Tool::Ava, &["ava"]),
    (Tool::Bun, &["bun", "test"]),
    (Tool::Nyc, &["nyc"]),
    (Tool::Nyc, &["c8"]),
    (Tool::Eslint, &["eslint"]),
    (Tool::Biome, &["biome"]),
    (Tool::Tsc, &["tsc"]),
    (Tool::CargoTest, &["cargo", "test"]),
    (Tool::CargoTest, &["cargo", "nextest"]),
    (Tool::CargoTest, &["cargo", "llvm-cov"]),
    (Tool::CargoTest, &["cargo", "tarpaulin"]),
    (Tool::Clippy, &["cargo", "clippy"]),
    (Tool::GoTest, &["go", "test"]),
    (Tool::GoVet, &["go", "vet"]),
    (Tool::Golangci, &["golangci-lint"]),
    (Tool::Pester, &["Invoke-Pester"]),
    (Tool::ScriptAnalyzer, &["Invoke-ScriptAnalyzer"]),
];

impl Tool {
    /// The tool that `program` starts if these words follow it, and the word among them that says so.
    pub(super) fn started_by(program: &str, rest: &[String]) -> Option<(Self, Option<&'static str>)> {
        let program = program.rsplit('/').next()?.trim_end_matches(".js");
        let fits = |words: &[&str]| {
            words[0].eq_ignore_ascii_case(program)
                && words.get(1).is_none_or(|second| rest.iter().any(|word| word == second))
        };
        PROGRAMS.iter().find(|(_, words)| fits(words)).map(|(tool, words)| (*tool, words.get(1).copied()))
    }

    pub(super) fn name(self) -> String {
        let started = PROGRAMS.iter().find(|(tool, _)| *tool == self && !matches!(self, Self::Ruff | Self::Coverage));
        started.map_or_else(|| format!("{self:?}").to_lowercase(), |(_, words)| words.join(" "))
    }

    pub(super) fn role(self) -> Role {
        match self {
            Self::Mypy | Self::Pyright | Self::Tsc => Role::Types,
            Self::Ruff
            | Self::Flake8
            | Self::Pylint
            | Self::Eslint
            | Self::Biome
            | Self::Clippy
            | Self::GoVet
            | Self::Golangci
            | Self::ScriptAnalyzer
            | Self::Linter => Role::Lint,
            Self::Coverage | Self::Nyc | Self::Codecov | Self::Npm | Self::Proofrun => Role::Aid,
            _ => Role::Test,
        }
    }

    /// Whether its whole job is coverage.
    pub(super) fn measures(self) -> bool {
        matches!(self, Self::Coverage | Self::Nyc | Self::Codecov)
    }

    pub(super) fn reads(self, language: Language) -> bool {
        match self {
            Self::Pytest
            | Self::Unittest
            | Self::Coverage
            | Self::Ruff
            | Self::Flake8
            | Self::Pylint
            | Self::Mypy
            | Self::Pyright => language == Language::Python,
            Self::CargoTest | Self::Clippy => language == Language::Rust,
            Self::GoTest | Self::GoVet | Self::Golangci => language == Language::Go,
            Self::Pester | Self::ScriptAnalyzer => language == Language::PowerShell,
            Self::Linter | Self::Proofrun | Self::Codecov => true,
            _ => language.is_script(),
        }
    }
}
