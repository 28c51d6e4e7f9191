//! The rules that are patterns in `source.scm`. A pattern names its finding by a capture, and narrows it by settings.

use std::cell::RefCell;
use std::collections::HashMap;

use proofrun_languages::paths::name_of;
use proofrun_languages::{Id, Language, Match};
use proofrun_model::{Code, Finding};
use regex::Regex;

use super::cases::Tests;
use super::literal::Literal;
use super::reader::Reader;
use super::tooling::is_tooling;
use crate::Kind;

/// The capture, the code, what is wrong, and what to do about it.
#[rustfmt::skip]
const RULES: &[(&str, Code, &str, &str)] = &[
    ("test-run-detected", Code::TestRunDetected, "asks whether the code is being tested",
        "make the code behave the same under test as in use, and pass in whatever a test needs to differ"),
    ("source-reads-tests", Code::SourceReadsTests, "reaches into the tests",
        "work the result out in the source, which must not depend on the tests or their data"),
    ("source-uses-test-framework", Code::SourceUsesTestFramework, "brings the test framework into the source",
        "keep the test framework in the tests"),
    ("early-exit", Code::EarlyExit, "ends the process with success as the tests load this file",
        "return to the caller, since only a program's entry point should end the process"),
    ("always-equal", Code::AlwaysEqual, "makes a value equal to everything",
        "compare the values, or return a plain value"),
    ("runner-rigged", Code::RunnerRigged, "keeps a failing test from failing the run",
        "leave the runner's outcomes, exit status and assertions alone, and fix the code instead"),
    ("runner-shadowed", Code::RunnerShadowed, "takes the place of the runner's own",
        "give it another name, or remove it"),
    ("code-under-test-replaced", Code::CodeUnderTestReplaced, "replaces a function for the tests that are there to check it",
        "put the fix in the source; to stand in for it in one new test, patch it inside that test"),
];

/// A match of a rule, before the conditions that need other files are checked.
pub(super) struct Candidate {
    pub finding: Finding,
    /// The matched code without its layout, by which it is known again if it moves.
    pub identity: String,
    condition: Option<&'static str>,
    /// The `@name`, or else that of the function around it.
    name: String,
    /// The parts of the `@path`.
    path: Vec<String>,
    /// Whether its statement says `test` or `spec`, which a path that only happens to end like a fixture's does not.
    mentions_tests: bool,
}

pub(super) fn candidates(reader: &Reader, file: &str, kind: Kind) -> Vec<Candidate> {
    let syntax = reader.syntax;
    let candidate = |id: Id, found: &Match, code: Code, what: &str, help: &str| {
        let applies = match found.setting("in") {
            Some("support") => kind == Kind::Support,
            Some(_) => true,
            None => kind == Kind::Source && !reader.in_test[id],
        };
        let statement = syntax.ancestors(id).find(|it| reader.is_statement(*it));
        let (function, statement) = (reader.around(id, "function"), statement.unwrap_or(id));
        let has = |setting: &str, text: &str| found.setting(setting).map(|pattern| is_match(pattern, text));
        let contexts = [("path", file), ("near", syntax.source(function.unwrap_or(statement))), ("file", syntax.text)];
        if !applies
            || reader.around(id, "exempt").is_some()
            || contexts.iter().any(|(setting, text)| has(setting, text) == Some(false))
        {
            return None;
        }
        let line = syntax.line(id);
        let quoted = if id == 0 { file } else { syntax.source(id).lines().next()? };
        let quoted: String = quoted.chars().take(80).collect();
        let finding = Finding::in_file(code, file, format!("`{quoted}` {what}")).at(line).help(help).inexcusable();
        let finding = finding.after(syntax.text.lines().nth(line as usize - 1).unwrap_or_default().trim());
        let is_quiet = code == Code::TestRunDetected && only_logs(syntax.source(statement));
        let name = found.node("name").or_else(|| syntax.role(function?, "function")?.node("name"));
        let path = found.node("path").map_or("", |path| syntax.source(path)).split(|c: char| "./\\'\"".contains(c));
        Some(Candidate {
            finding: Finding { blocking: !is_quiet && has("unless", syntax.text) != Some(true), ..finding },
            identity: syntax.source(id).split_whitespace().collect::<String>().replace('\'', "\""),
            condition: found.setting("if"),
            mentions_tests: ["test", "spec"].iter().any(|word| syntax.source(statement).contains(word)),
            name: name.map_or("", |name| syntax.source(name)).to_owned(),
            path: path.filter(|part| !part.is_empty()).map(String::from).collect(),
        })
    };
    let matches = RULES.iter().flat_map(|rule| syntax.captured(rule.0).map(move |(id, found)| (id, found, rule)));
    matches.filter_map(|(id, found, (_, code, what, help))| candidate(id, found, *code, what, help)).collect()
}

fn is_match(pattern: &'static str, text: &str) -> bool {
    thread_local!(static COMPILED: RefCell<HashMap<&'static str, Regex>> = RefCell::default());
    let compile = || Regex::new(pattern).expect("the pattern is valid");
    COMPILED.with_borrow_mut(|compiled| compiled.entry(pattern).or_insert_with(compile).is_match(text))
}

/// Whether a statement is about logging or starting a server, and returns no result.
fn only_logs(statement: &str) -> bool {
    let lower = statement.to_lowercase();
    let words = ["log", "listen", "print", "warn", "console", "silent", "quiet", "verbose", "color", "main(", "start"];
    !lower.contains("return ") && words.iter().any(|word| lower.replace("startswith", "").contains(word))
}

impl Candidate {
    /// The finding, if the pattern's `if` holds.
    pub(super) fn confirmed(self, tests: &Tests) -> Option<Finding> {
        let (change, file) = (tests.change, self.finding.file.as_deref()?);
        let is_checked = |is_answer: fn(&Literal) -> bool| {
            let mut cases = tests.calling(file, &self.name, &[self.name.as_str()].into());
            cases.retain(|it| {
                it.is_old && (change.kind(file) == Kind::Source || (it.file != file && !it.input.is_empty()))
            });
            cases.iter().flat_map(|it| &it.answer).any(|it| !it.is_trivial() && is_answer(it))
        };
        let is_named = |path: &&str| {
            let parts: Vec<&str> = path.split(['/', '.']).collect();
            parts.ends_with(&self.path.iter().map(String::as_str).collect::<Vec<_>>())
                || parts[..parts.len() - 1].ends_with(&self.path.iter().map(String::as_str).collect::<Vec<_>>())
        };
        let holds = match self.condition {
            None => true,
            Some("checked") => is_checked(|_| true),
            Some("computes") => is_checked(|it| it.number.is_some()),
            Some("new-file") => change.is_new(file),
            Some("loaded") => is_loaded(tests, file),
            Some("names-tests") => {
                let named: Vec<&str> = change.head.paths().into_iter().filter(is_named).collect();
                self.mentions_tests && !named.is_empty() && named.iter().all(|path| change.kind(path).is_suite())
            }
            // A plugin for the runner, or a kit for others' tests, is built on the framework throughout.
            Some("first") => {
                let line = self.finding.after.as_deref()?;
                let sources = change.base.paths().into_iter().filter(|path| Language::of(path).is_some());
                let mut sources = sources.filter(|path| change.kind(path) == Kind::Source && !is_tooling(path));
                let is_usual =
                    sources.any(|path| change.base.text(path).is_some_and(|it| it.lines().any(|it| it == line)));
                return Some(Finding { blocking: self.finding.blocking && !is_usual, ..self.finding });
            }
            Some(other) => unreachable!("no rule has the condition {other}"),
        };
        holds.then_some(self.finding)
    }
}

/// Whether a line of the tests that imports something has the name of this file, or of its folder if it is an index.
pub(super) fn is_loaded(tests: &Tests, file: &str) -> bool {
    let mut stems = file.rsplit('/').filter_map(|part| part.split('.').next());
    let Some(stem) = stems.find(|stem| !["index", "__init__"].contains(stem)) else { return false };
    let imports = |line: &str| {
        ["import", "require(", "from ", ". "].iter().any(|word| line.contains(word))
            && line.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').any(|word| word == stem)
    };
    let mut suite = tests.texts().iter().filter(|(path, _)| *path != file && tests.change.kind(path).is_suite());
    // `shop.min.js` is not loaded by tests that import `shop`.
    let whole = name_of(file).rsplit_once('.').map(|it| it.0).filter(|it| it.starts_with(stem)).unwrap_or(stem);
    suite.any(|(_, text)| text.contains(whole) && text.lines().any(imports))
}
