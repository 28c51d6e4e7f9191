//! One setting, in the same shape whether a file or a command line gave it.

use proofrun_languages::settings::{Effect, List, Tool};
use proofrun_model::clip;

/// The key of the words on a command line that are no option's.
pub(super) const OPERANDS: &str = "operands";
/// The most characters of a setting or a command that a finding quotes.
pub(super) const QUOTED: usize = 200;

#[derive(Clone, PartialEq)]
pub(super) struct Setting {
    pub(super) tool: &'static Tool,
    /// As it is written, such as `--max-warnings`.
    pub(super) name: String,
    pub(super) key: String,
    pub(super) effect: Option<&'static Effect>,
    /// A switch has `true`.
    pub(super) values: Vec<String>,
    /// Patterns of the files for which it holds. With none, it holds for all.
    pub(super) scope: Vec<String>,
    pub(super) file: String,
    /// Whether it was given to a test runner, for the plugin that is `tool`.
    pub(super) is_for_plugin: bool,
}

impl Setting {
    pub(super) fn new(tool: &'static Tool, name: &str, values: Vec<String>, file: &str) -> Self {
        let (key, effect) = (tool.key(name), tool.effect(name));
        Self {
            tool,
            name: name.into(),
            key,
            effect,
            values,
            scope: Vec::new(),
            file: file.into(),
            is_for_plugin: false,
        }
    }

    /// Says that the program or option `name` has coverage measured.
    pub(super) fn measuring(tool: &'static Tool, name: &str, file: &str) -> Self {
        Self { name: name.into(), ..Self::new(tool, "measures", vec!["true".into()], file) }
    }

    /// What a variable, or an option of the interpreter, sets for the tool that follows it.
    pub(super) fn inherited(tool: &'static Tool, word: &str, file: &str) -> Vec<Self> {
        let (name, value) = word.split_once('=').unwrap_or((word, "true"));
        let setting = Self { name: name.into(), ..Self::new(tool, &format!("env.{name}"), vec![value.into()], file) };
        if setting.effect.is_some() { setting.unpacked() } else { Vec::new() }
    }

    /// Its values as a list. Filters and patterns have spaces and commas of their own.
    pub(super) fn entries(&self) -> impl Iterator<Item = &str> {
        let separators: &[char] = match self.effect {
            Some(Effect::Filter | Effect::Marks(_) | Effect::OmitsLines | Effect::ChecksLines(_)) => &['\n'],
            _ => &['\n', ',', ' '],
        };
        self.values.iter().flat_map(move |value| value.split(separators)).map(str::trim).filter(|it| !it.is_empty())
    }

    /// The setting itself, or the options that it holds.
    pub(super) fn unpacked(self) -> Vec<Self> {
        match (self.effect, &self.values[..]) {
            (Some(Effect::Options), [line]) => options(self.tool, &shlex::split(line).unwrap_or_default(), &self.file),
            (Some(Effect::Options), words) => options(self.tool, words, &self.file),
            _ => vec![self],
        }
    }

    pub(super) fn shown(&self) -> String {
        let values = self.values.join(", ");
        let text = match self.name.as_str() {
            OPERANDS => self.values.join(" "),
            name if name.starts_with('-') && values == "true" => name.into(),
            name if name.starts_with('-') => format!("{name} {values}"),
            name => format!("{name} = {values}"),
        };
        clip(&text, QUOTED)
    }
}

/// A tool's arguments as settings. An option that nothing is known of is taken to have a value, if a word follows it.
pub(super) fn options(host: &'static Tool, words: &[String], file: &str) -> Vec<Setting> {
    let (mut settings, mut operands) = (Vec::new(), Vec::new());
    // What the shell expands is unknown, but a regular expression may end in `$`.
    let is_known = |word: &&str| *word != "--" && (!word.contains('$') || word.starts_with('^') || word.ends_with('$'));
    let mut words = words.iter().map(String::as_str).filter(is_known).peekable();
    while let Some(word) = words.next() {
        if !word.starts_with('-') {
            operands.push(word.into());
            continue;
        }
        let (name, given) = split_option(host, word);
        let plugin = host.plugin.as_ref().filter(|(_, options)| options.has(name));
        let tool = plugin.map_or(host, |(plugin, _)| Tool::named(plugin));
        let effect = tool.effect(name);
        let is_switch = effect.map_or_else(|| List::Switches.has(&tool.key(name)), Effect::is_switch);
        let is_value = |next: &&str| match is_switch {
            true => ["true", "false"].contains(next),
            false => !next.starts_with('-') || next.parse::<f64>().is_ok(),
        };
        let value = given.or_else(|| words.next_if(is_value)).unwrap_or("true");
        let setting = match (effect, value.split_once(['=', ':'])) {
            (Some(Effect::Sets(start)), Some((key, value))) => {
                Setting::new(tool, &format!("{start}{key}"), vec![value.trim().into()], file)
            }
            _ => Setting::new(tool, name, vec![value.into()], file),
        };
        settings.push(Setting { is_for_plugin: plugin.is_some(), ..setting });
        if plugin.is_some() && matches!(effect, Some(Effect::Measures(_))) {
            settings.push(Setting { is_for_plugin: true, ..Setting::measuring(tool, name, file) });
        }
    }
    if !operands.is_empty() {
        settings.push(Setting::new(host, OPERANDS, operands, file));
    }
    settings
}

/// An option and its value, as in `--retries=3` or `-kfast`.
fn split_option<'a>(tool: &Tool, word: &'a str) -> (&'a str, Option<&'a str>) {
    let (name, value) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
    let takes_value = |short: &str| tool.effect(short).is_some_and(|effect| !effect.is_switch());
    match word.split_at_checked(2) {
        Some((short, rest)) if tool.effect(name).is_none() && takes_value(short) => (short, Some(rest)),
        _ => (name, value),
    }
}
