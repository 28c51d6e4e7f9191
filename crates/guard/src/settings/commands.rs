//! One program that a command starts, and the tools that it stands for.

use proofrun_languages::Language;
use proofrun_languages::settings::{List, Tool, tools};

use super::setting::{Setting, options};
use proofrun_languages::paths::name_of;

/// Words that pick what a tool does, rather than what it does it to.
const VERBS: &[&str] = &["run", "check", "ci", "lint", "discover"];
/// The word after one of these is a package or a file, even if it has a tool's name.
const NAMING_OPTIONS: &[&str] = &["--with", "--from", "--group", "--extra", "-p", "-c", "--config"];

/// Tools, each with the settings that a command gives it.
pub(super) type Started = Vec<(&'static Tool, Vec<Setting>)>;

#[derive(Clone, Default)]
pub(super) struct Step {
    pub(super) words: Vec<String>,
    /// Whether the command fails if this does.
    pub(super) counts: bool,
    /// The shell's conditions under which it is started.
    pub(super) when: Vec<String>,
}

impl Step {
    /// Makes it part of a task or script that `caller` starts.
    pub(super) fn run_by(&mut self, caller: &Self) {
        self.counts &= caller.counts;
        self.when.extend(caller.when.iter().cloned());
    }

    /// The words from the program's name on.
    pub(super) fn program(&self) -> &[String] {
        let start = self.words.iter().position(|word| !word.contains('=') && !List::Wrappers.has(word));
        &self.words[start.unwrap_or(self.words.len())..]
    }

    pub(super) fn name(&self) -> &str {
        self.program().first().map_or("", String::as_str)
    }

    pub(super) fn has(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }

    /// The file that it runs, itself or through an interpreter.
    pub(super) fn script(&self) -> Option<&str> {
        let words = self.program().iter().take(if List::Interpreters.has(self.name()) { 4 } else { 1 });
        words.map(String::as_str).find(|word| word.ends_with(".sh") || Language::of(word).is_some())
    }

    /// The words after the program, or after the file that it runs.
    pub(super) fn arguments(&self) -> &[String] {
        let at = self.program().iter().position(|word| Some(word.as_str()) == self.script());
        self.program().get(at.unwrap_or(0) + 1..).unwrap_or_default()
    }

    pub(super) fn is_inert(&self) -> bool {
        self.name().is_empty() || List::Inert.has(self.name())
    }

    /// Each tool that it starts. One that measures coverage may start the next.
    pub(super) fn tools(&self, file: &str) -> Started {
        let words = &self.words;
        if self.is_inert() || ["install", "add", "sync"].iter().any(|word| self.has(word)) {
            return Vec::new();
        }
        let places = (0..words.len()).filter(|at| *at == 0 || !NAMING_OPTIONS.contains(&words[at - 1].as_str()));
        let mut starts: Vec<_> = places
            .filter_map(|at| tools().find_map(|tool| Some((at, tool, started_by(&tool.programs, &words[at..])?))))
            .take(2)
            .collect();
        starts.truncate(if starts.first().is_some_and(|(_, tool, _)| tool.measures) { 2 } else { 1 });
        let mut started = Started::new();
        for (index, &(at, tool, verb)) in starts.iter().enumerate() {
            let end = starts.get(index + 1).map_or(words.len(), |next| next.0);
            let is_argument =
                |word: &&String| *word != verb && !VERBS.contains(&word.as_str()) && !word.starts_with('+');
            let mut settings =
                options(tool, &Vec::from_iter(words[at + 1..end].iter().filter(is_argument).cloned()), file);
            settings.extend(words[..at].iter().flat_map(|word| inherited(tool, word, file)));
            if tool.measures && !self.has("report") {
                settings.push(Setting::measuring(tool, &words[at], file));
            }
            let (of_plugin, own): (Vec<_>, Vec<_>) = settings.into_iter().partition(|setting| setting.is_for_plugin);
            started.extend(of_plugin.first().map(|setting| (setting.tool, of_plugin.clone())));
            started.push((tool, own));
        }
        started
    }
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

/// What a variable, or an option of the interpreter, sets for the tool that follows it.
fn inherited(tool: &'static Tool, word: &str, file: &str) -> Vec<Setting> {
    let (name, value) = word.split_once('=').unwrap_or((word, "true"));
    let setting = Setting { name: name.into(), ..Setting::new(tool, &format!("env.{name}"), vec![value.into()], file) };
    if setting.effect.is_some() { setting.unpacked() } else { Vec::new() }
}
