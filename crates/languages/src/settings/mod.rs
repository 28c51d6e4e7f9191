//! What is known of runners, linters and type checkers: how each is started, and what its settings do.
//!
//! The data is each language's `settings.toml`, which has the form of [`Table`].

mod data;
mod tool;

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use serde::Deserialize;

pub use data::xml;
pub use tool::{Effect, Paths, Role, Tool, key_of};

use crate::ecosystem::matches;
use crate::{Ecosystem, Language};

static TABLES: LazyLock<Vec<Table>> = LazyLock::new(|| {
    let parse = |text: &str| toml::from_str::<Table>(text).expect("the table is valid");
    let mut common = parse(include_str!("common.toml"));
    let own = Ecosystem::all().map(|it| Table { language: it.languages.first().copied(), ..parse(it.settings) });
    let shared = common.rules.clone();
    let mut tables: Vec<_> = own.collect();
    for linter in common.tool.iter_mut().filter(|tool| tool.name == "linter") {
        linter.files.extend(tables.iter().map(|table| table.linter_files.clone()));
    }
    tables.push(common);
    for Table { language, tool: tools, rules, .. } in &mut tables {
        tools.iter_mut().for_each(|tool| tool.complete(*language, rules.iter().chain(&shared)));
    }
    tables
});

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Table {
    #[serde(skip)]
    language: Option<&'static Language>,
    tool: Vec<Tool>,
    /// These hold for each of its tools, after the tool's own.
    rules: Vec<(Effect, Words)>,
    /// Where in its manifests a project's own linter may keep its settings, in the form of [`Tool::files`].
    linter_files: Words,
    tasks: Vec<TaskFile>,
    words: BTreeMap<List, Words>,
    patterns: BTreeMap<Clue, LazyRegex>,
    /// A source file with none of these has no directive, and is not parsed.
    pub directive_signs: Words,
    /// Comments and attributes for a checker, as they are without spaces. The first that fits counts.
    pub directives: Vec<(Directive, LazyRegex)>,
    /// An attribute that stands for one directive for each entry of the list in its first group.
    pub directive_list: Option<LazyRegex>,
}

impl Table {
    pub fn of(language: &Language) -> Option<&'static Self> {
        TABLES.iter().find(|table| table.language.is_some_and(|own| own.family == language.family))
    }
}

pub fn tools() -> impl Iterator<Item = &'static Tool> {
    TABLES.iter().flat_map(|table| &table.tool)
}

pub fn task_files() -> impl Iterator<Item = &'static TaskFile> {
    TABLES.iter().flat_map(|table| &table.tasks)
}

/// A file of named commands.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TaskFile {
    pub file: String,
    /// The key of the table of tasks, if that is not the whole file, and which of its keys are tasks.
    pub table: String,
    pub names: Words,
    /// The key under which a task lists its commands, a line each. Without one, a task is one script.
    pub commands: Option<String>,
    /// The key that lets all of those fail.
    pub may_fail: String,
    /// With one of these before its name, a task is run before or after another.
    pub hooks: [String; 2],
    /// What runs a task by its name, in the form of [`Tool::programs`].
    pub callers: Vec<String>,
}

/// What a comment or an attribute asks of a checker. The pattern's first group, if it has one, is its subject.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Directive {
    /// More checks.
    Demand,
    /// To pass over a line or an item, or the whole file.
    Line,
    File,
    /// The whole file if it stands above all code, if it has its line to itself, or unless this text comes later.
    FileAtTop,
    FileIfAlone,
    FileUntil(String),
    /// To leave a line or an item out of coverage, or a longer stretch.
    Uncovered,
    UncoveredStretch,
}

/// Lists of words, to which each table adds its own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum List {
    /// Programs that check nothing, that only start the next word, and that run a script.
    Inert,
    Wrappers,
    Interpreters,
    /// Programs whose first arguments say what they do, and those that run tests in order to build.
    Launchers,
    Builders,
    /// What CI services call a step that runs a script, besides `script`, `sh` and the like.
    CiSteps,
    /// Programs to which `ci` means a clean install.
    CleanInstallers,
    /// Words in the name of a task or program that tests, lints, checks types, or runs whatever it is set to.
    Tests,
    Lints,
    Types,
    AnyCheck,
    /// Options with which a program that is no [`Tool`] picks some tests.
    Filters,
    /// Options that take no value, though no rule is about them.
    Switches,
    /// Files whose ending does not name their format.
    Ini,
    Json,
    Toml,
    IgnoreFiles,
    /// Files of XML, and files that hold a command line's options.
    Xml,
    Arguments,
    /// Folders whose settings are those of the folder above.
    SettingsFolders,
    /// Files that name the tools which a project installs.
    Requirements,
    /// Runner settings, which replay takes from the base, in the form of [`Tool::files`].
    Replayed,
    /// Of those files, the ones that make a package. A package that is new or gone is left as it is.
    Packages,
    /// Paths of generated or vendored code, and of source whose coverage is not asked for.
    Generated,
    Unmeasured,
    /// Files that may hold a [`Clue::Minimum`].
    Minimums,
    /// Subjects of directives that turn off every rule.
    Blankets,
    /// Tools whose other directives matter only in a project that configures them.
    Optional,
}

impl List {
    pub fn has(self, word: &str) -> bool {
        TABLES.iter().filter_map(|table| table.words.get(&self)).any(|words| words.has(word))
    }

    pub fn iter(self) -> impl Iterator<Item = &'static str> {
        TABLES.iter().filter_map(move |table| table.words.get(&self)).flat_map(Words::iter)
    }
}

/// Regular expressions, to which each table adds its own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Clue {
    /// A line that no test run can reach, or that holds nothing to test.
    NeverRun,
    /// A command or setting that fails on too little coverage.
    Enforcing,
    /// The least coverage, as the first group, in a file that is not parsed.
    Minimum,
    /// An option with which a program that is no [`Tool`] runs no test, or passes whatever they do.
    Disabling,
}

impl Clue {
    pub fn patterns(self) -> impl Iterator<Item = &'static Regex> {
        TABLES.iter().filter_map(move |table| table.patterns.get(&self)).map(LazyRegex::get)
    }

    pub fn is_in(self, text: &str) -> bool {
        self.patterns().any(|pattern| pattern.is_match(text))
    }
}

/// Words, apart by white space. In each, a `*` stands for any text.
#[derive(Clone, Default, PartialEq, Deserialize)]
pub struct Words(String);

impl Words {
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_ascii_whitespace()
    }

    pub fn has(&self, word: &str) -> bool {
        self.iter().any(|pattern| matches(pattern, word))
    }
}

#[derive(Deserialize)]
#[serde(transparent)]
pub struct LazyRegex {
    text: String,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

impl LazyRegex {
    pub fn get(&self) -> &Regex {
        self.compiled.get_or_init(|| Regex::new(&self.text).expect("the pattern is valid"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles_and_every_plugin_is_a_tool() {
        for table in TABLES.iter() {
            let patterns = table.directives.iter().map(|(_, pattern)| pattern).chain(table.patterns.values());
            patterns.chain(&table.directive_list).for_each(|pattern| assert!(!pattern.get().is_match("plain")));
        }
        assert!(tools().flat_map(|tool| &tool.plugin).all(|(name, _)| Tool::named(name).measures));
    }
}
