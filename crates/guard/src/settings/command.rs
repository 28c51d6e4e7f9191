//! One program that a task or a CI step starts, and what it checks.

use proofrun_languages::Language;
use proofrun_languages::paths::name_of;
use proofrun_languages::settings::{Clue, List, Role, Tool, tools};
use proofrun_model::clip;

use super::context::{Context, Reach};
use super::setting::{QUOTED, Setting, options};
use crate::classify::words;

/// Words that pick what a tool does, rather than what it does it to.
const VERBS: &[&str] = &["run", "check", "ci", "lint", "discover"];
/// The word after one of these is a package or a file, even if it has a tool's name.
const NAMING_OPTIONS: &[&str] = &["--with", "--from", "--group", "--extra", "-p", "-c", "--config"];
/// A program with one of these words checks nothing, whatever else its name says.
const NO_CHECK: &str =
    "install add sync restore setup build pull push create upload publish report reporter results docs";

#[derive(Clone, Default)]
pub(super) struct Command {
    /// Its variables as `NAME=value`, and then the program with its arguments.
    pub(super) words: Vec<String>,
    pub(super) context: Context,
    /// Each tool that it starts, and the settings that it gives them.
    pub(super) tools: Vec<&'static Tool>,
    pub(super) settings: Vec<Setting>,
    /// The one that makes its check, if that is a known one.
    pub(super) tool: Option<&'static Tool>,
    pub(super) role: Option<Role>,
    /// Whether it runs a shell script in which no check is seen. It may be one, as `! grep TODO` is, but it replaces none.
    pub(super) is_hollow: bool,
}

impl Command {
    /// A command that gives no options, so that a folder's files alone decide.
    pub(super) fn bare(folder: &str) -> Self {
        Self { context: Context { folder: folder.into(), ..Context::default() }, ..Self::default() }
    }

    /// The words from the program's name on.
    pub(super) fn program(&self) -> &[String] {
        let start = self.words.iter().position(|word| !word.contains('=') && !List::Wrappers.has(word));
        &self.words[start.unwrap_or(self.words.len())..]
    }

    pub(super) fn name(&self) -> &str {
        self.program().first().map_or("", String::as_str)
    }

    pub(super) fn shown(&self) -> String {
        clip(&self.program().join(" "), QUOTED)
    }

    pub(super) fn has(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }

    /// The file that it runs, itself or through an interpreter.
    pub(super) fn script(&self) -> Option<&str> {
        let words = self.program().iter().take(if List::Interpreters.has(self.name()) { 4 } else { 1 });
        words.map(String::as_str).find(|word| word.ends_with(".sh") || Language::of(word).is_some())
    }

    /// Takes out the words of a tool that measures another command: `measure --lines 90` of `measure --lines 90 make test`.
    pub(super) fn take_measuring(&mut self) -> Vec<String> {
        let (program, start) = (self.program(), self.words.len() - self.program().len());
        let measures = tools().any(|tool| tool.measures && started_by(&tool.programs, program).is_some());
        let own = program.iter().position(|word| measures && List::Launchers.has(word)).unwrap_or(0);
        self.words.drain(start..start + own).collect()
    }

    pub(super) fn start_with(&mut self, words: Vec<String>) {
        let start = self.words.len() - self.program().len();
        self.words.splice(start..start, words);
    }

    /// Whether it is run unasked, and its failure counts.
    pub(super) fn is_live(&self) -> bool {
        self.context.waived.is_none() && self.context.reach(None) > Reach::ByHand
    }

    pub(super) fn is_live_in(&self, folder: &str) -> bool {
        self.is_live() && self.context.folder == folder
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        self.words == other.words && self.context.folder == other.context.folder
    }

    /// Whether both start one tool, or one program for one purpose.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let is_same_program = self.tool.is_some() || self.name() == other.name();
        is_same_program && (self.tool, self.role, self.is_hollow) == (other.tool, other.role, other.is_hollow)
    }

    /// Works out its tools, settings and role. In a task that `lints`, an unknown program is the project's own linter.
    pub(super) fn identify(&mut self, lints: bool) {
        self.words.splice(0..0, self.context.env.clone());
        let file = &self.context.files.last().cloned().unwrap_or_default();
        self.find_tools(file);
        // To measure coverage is no check. To judge it is one.
        let judges = self.has("report") || self.settings.iter().any(|setting| Clue::Enforcing.is_in(&setting.name));
        let checker = self.tools.iter().find(|tool| !tool.measures);
        self.tool = checker.or(self.tools.first().filter(|_| judges)).copied();
        self.role = self.tool.map(|tool| tool.role).or_else(|| self.role_by_name());
        if self.tool.is_none() && self.role.is_some() {
            self.read_unknown_options();
        }
        if self.tools.is_empty() && (lints || self.script().is_some_and(|script| script.contains("lint"))) {
            let start = self.program().iter().position(|word| Some(word.as_str()) == self.script());
            self.tools.push(Tool::named("linter"));
            self.settings = options(self.tools[0], &self.program()[start.unwrap_or(0) + 1..], file);
        }
    }

    /// Only a tool that measures coverage starts another, as in `measure --lines 90 runner --bail`.
    fn find_tools(&mut self, file: &str) {
        if ["install", "add", "sync"].iter().any(|word| self.has(word)) {
            return;
        }
        let words = &self.words.clone();
        let mut next = next_tool(words, 0);
        while let Some((at, tool, verb)) = next {
            next = if tool.measures && self.tools.is_empty() { next_tool(words, at + 1) } else { None };
            let mut arguments = words[at + 1..next.map_or(words.len(), |(end, ..)| end)].to_vec();
            arguments.retain(|word| word != verb && !VERBS.contains(&word.as_str()) && !word.starts_with('+'));
            self.tools.push(tool);
            self.settings.extend(options(tool, &arguments, file));
            self.settings.extend(words[..at].iter().flat_map(|word| Setting::inherited(tool, word, file)));
            if tool.measures && !self.has("report") {
                self.settings.push(Setting::measuring(tool, &words[at], file));
            }
        }
        self.tools.extend(self.settings.iter().find(|setting| setting.is_for_plugin).map(|setting| setting.tool));
    }

    /// What the name of a program, or of the task that it is given, says that it checks: `./run-tests`, `make lint`.
    fn role_by_name(&self) -> Option<Role> {
        let name = name_of(self.name());
        let mut said = words(name);
        if List::Launchers.has(name) {
            let pairs = self.program().windows(2).filter(|pair| !NAMING_OPTIONS.contains(&pair[0].as_str()));
            let operands = pairs.map(|pair| &pair[1]).filter(|word| !word.starts_with('-') && !word.contains('='));
            // Of `action@v1` and `unit,docs`, the start counts.
            said.extend(operands.take(4).flat_map(|word| words(word.split(['@', ',']).next().unwrap_or(word))));
        }
        let says = |wanted: &str| wanted.split(' ').any(|wanted| said.iter().any(|word| word == wanted));
        let lists = |list: List| said.iter().any(|word| list.has(word));
        if List::Builders.has(name) && says("verify install package build check") {
            Some(Role::Test)
        } else if says(NO_CHECK) || (says("ci") && List::CleanInstallers.has(name)) {
            None
        } else if lists(List::Tests) {
            Some(Role::Test)
        } else if lists(List::Types) {
            Some(Role::Types)
        } else if lists(List::Lints) || says("style") || (says("pre") && says("commit")) {
            Some(Role::Lint)
        } else {
            lists(List::AnyCheck).then_some(Role::Other)
        }
    }

    /// With no table for a program, an option such as `--dry-run` waives it, and one such as `--filter` is a condition.
    fn read_unknown_options(&mut self) {
        let (program, line) = (self.program().to_vec(), self.program().join(" "));
        let mut disabling = Clue::Disabling.patterns().flat_map(|pattern| pattern.find_iter(&line));
        if let Some(option) = disabling.find(|option| !option.as_str().ends_with("=false")) {
            self.context.waive(format!("it is given `{}`", option.as_str().trim()));
        }
        for at in (0..program.len()).filter(|at| List::Filters.has(&program[*at].to_lowercase())) {
            self.context.only_if_any([program[at..program.len().min(at + 2)].join(" ")]);
        }
    }
}

/// The first tool that the words start from `from` on: its place, and the verb that belongs to its name.
fn next_tool(words: &[String], from: usize) -> Option<(usize, &'static Tool, &'static str)> {
    let mut places = (from..words.len()).filter(|at| *at == 0 || !NAMING_OPTIONS.contains(&words[at - 1].as_str()));
    places.find_map(|at| tools().find_map(|tool| Some((at, tool, started_by(&tool.programs, &words[at..])?))))
}

/// If `words` start one of `programs`, the word that has to follow it, which may be empty.
pub(super) fn started_by<'a>(programs: &'a [String], words: &[String]) -> Option<&'a str> {
    let (first, rest) = words.split_first()?;
    let name = name_of(first);
    let name = if Language::of(name).is_some() { name.rsplit_once('.')?.0 } else { name };
    let mut known = programs.iter().map(|program| program.split_once(' ').unwrap_or((program, "")));
    let follows = |verb: &str| verb.is_empty() || rest.iter().any(|word| word == verb);
    known.find(|(program, verb)| program.eq_ignore_ascii_case(name) && follows(verb)).map(|(_, verb)| verb)
}
