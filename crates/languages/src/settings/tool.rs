//! One tool, and what each of its settings does to how much it checks.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Words;
use crate::Language;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tool {
    pub name: String,
    /// `None` for a tool of any language.
    #[serde(skip)]
    pub language: Option<&'static Language>,
    pub role: Role,
    /// Whether its whole job is coverage.
    pub measures: bool,
    /// Each is a program, and perhaps a word that has to follow it.
    pub programs: Vec<String>,
    /// Where it looks, as `FILE` or `FILE#PART`. Of each entry, only the first file that is there is read. A name that
    /// ends in a dot takes any ending, and a part that ends in `*` takes any section.
    pub files: Vec<Words>,
    /// Words in a project's settings that show that it is used, besides its name.
    pub signs: Words,
    /// Whether every project counts as using it. It never takes the place of another tool.
    pub is_standard: bool,
    /// Whether it checks nothing until it is configured.
    pub starts_empty: bool,
    /// The only extensions that it checks, unless the key that follows is set.
    pub checks_only: Option<(Words, String)>,
    /// Text that shows that a source file holds tests.
    pub inline_tests: Option<String>,
    /// Another tool, and the options that are handed on to it.
    pub plugin: Option<(String, Words)>,
    /// Other names of its keys.
    aliases: BTreeMap<String, String>,
    /// Keys that only group others, and keys that say for which files the rest of their object holds.
    pub groups: Words,
    pub scopes: Words,
    /// Keys that turn on a preset, besides `extends`, and rules that the usual presets make errors.
    pub presets: Words,
    pub preset_errors: Words,
    /// The key without which a warning fails nothing.
    pub warnings_fail_with: Option<String>,
    /// The rule codes that are on when none is selected, and those that stand for codes with more letters.
    pub default_codes: Words,
    pub code_families: Words,
    /// Rules that the tool has dropped, or merged into others.
    pub retired: Words,
    /// The first that fits counts. A key that has none is left to the runs.
    rules: Vec<(Effect, Words)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Test,
    Lint,
    Types,
    /// It changes how others run, or may check anything.
    #[default]
    Other,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// A switch that makes the tool check more.
    Strict,
    /// One that `strict` also turns on.
    PartOfStrict,
    /// One that is on unless it is turned off.
    OnByDefault,
    /// One that has coverage measured.
    Measuring,
    /// One that runs the tests which hold this text. It is on by default or not.
    Runs(String, bool),
    /// A switch that makes the tool check less, or pass whatever it finds.
    Lax,
    /// A value whose mere presence does so.
    Bypass,
    /// A number that has to be reached.
    Floor,
    /// The same for some files, which it takes out of the floor of the same name under this key.
    FloorInsteadOf(String),
    /// A number that may not be passed, and what it is if it is not set. The second matters only with this rule code.
    Ceiling(f64),
    CeilingOf(String, f64),
    /// One of these words, which go from the weakest to the strictest, and the default.
    Mode(Words, String),
    /// A rule's level: off, warning or error.
    Level,
    /// A list of what is checked.
    Checks,
    /// The same with an entry on each line, of which only those that start with this text count.
    ChecksLines(String),
    /// A list of what is not checked.
    Waives,
    /// Lists of rule codes, each of which stands for all that start with it.
    Selects,
    Ignores,
    /// Picks tests by their names, or by marks that the source spells after this text.
    Filter,
    Marks(String),
    /// The files that are checked, and those that are not.
    Includes(Paths),
    Excludes(Paths),
    /// The same for the source files whose coverage is measured.
    Measures(Paths),
    Omits(Paths),
    /// Regular expressions for the lines whose coverage is not measured.
    OmitsLines,
    /// Names another file of settings.
    Redirects,
    /// Holds options for the command line.
    Options,
    /// Holds `KEY=VALUE` for another setting, whose key starts with this text.
    Sets(String),
    /// Holds patterns of files, each with its value for this key.
    PerFile(String),
}

/// How a setting names files.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Paths {
    Glob,
    /// A glob in which a leading `*` crosses folders.
    Wildcard,
    /// A path, or a module's name with dots.
    Module,
    Regex,
}

impl Effect {
    pub fn is_switch(&self) -> bool {
        use Effect::{Lax, Measuring, OnByDefault, PartOfStrict, Runs, Strict};
        matches!(self, Strict | PartOfStrict | OnByDefault | Measuring | Runs(..) | Lax)
    }
}

impl Tool {
    pub(super) fn complete<'a>(
        &mut self,
        language: Option<&'static Language>,
        shared: impl Iterator<Item = &'a (Effect, Words)>,
    ) {
        self.language = language;
        self.rules.extend(shared.cloned());
        for keys in self.rules.iter_mut().map(|(_, keys)| keys).chain([&mut self.groups]) {
            *keys = Words(keys.iter().map(key_of).collect::<Vec<_>>().join(" "));
        }
    }

    pub fn named(name: &str) -> &'static Self {
        super::tools().find(|tool| tool.name == name).expect("a table has the tool")
    }

    /// Whether a project may switch to this tool from the other.
    pub fn may_replace(&self, other: &Self) -> bool {
        self != other && !self.is_standard && self.role == other.role && self.shares_language(other)
    }

    pub fn shares_language(&self, other: &Self) -> bool {
        self.language.zip(other.language).is_some_and(|(own, its)| own.family == its.family)
    }

    pub fn places(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files.iter().flat_map(|places| places.iter().map(Self::place))
    }

    /// A word of [`Self::files`], as a file and a part of it.
    pub fn place(entry: &str) -> (&str, &str) {
        entry.split_once('#').unwrap_or((entry, ""))
    }

    /// The extensions of the files that it reads.
    pub fn extensions(&self) -> impl Iterator<Item = &'static str> {
        let read = Language::all().filter(|language| self.language.is_none_or(|own| own.family == language.family));
        read.flat_map(|language| language.extensions).copied()
    }

    pub fn reads(&self, path: &str) -> bool {
        Language::of(path).is_some_and(|found| self.language.is_none_or(|own| own.family == found.family))
    }

    /// The key that an option, or a name in a file, stands for.
    pub fn key(&self, name: &str) -> String {
        let key = key_of(name);
        self.aliases.iter().find(|(alias, _)| key_of(alias) == key).map_or(key, |(_, meant)| key_of(meant))
    }

    pub fn effect(&self, name: &str) -> Option<&Effect> {
        let key = self.key(name);
        self.rules.iter().find(|(_, keys)| keys.has(&key)).map(|(effect, _)| effect)
    }
}

impl PartialEq for Tool {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// In lower case and without dashes or underscores, so that an option and its key in a file are alike. An option of one
/// letter keeps its case.
pub fn key_of(name: &str) -> String {
    let key = name.replace(['-', '_', ' '], "");
    if key.len() == 1 { key } else { key.to_lowercase() }
}
