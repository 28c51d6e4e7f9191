//! Finds the settings that one folder's files give a tool.

use proofrun_languages::settings::{Effect, Paths, Tool, key_of, tools};
use serde_json::Value;

use super::formats::{items, leaves, members, parse, read};
use super::patterns::glob;
use super::setting::Setting;
use crate::Snapshot;
use proofrun_languages::paths::{folder_of, folders_above, join};

/// What a name that ends in a dot may end in, besides its language's extensions.
const ENDINGS: &[&str] = &["json", "jsonc", "yaml", "yml", "toml"];
/// How many files may extend one another.
const EXTENSIONS: usize = 5;

#[derive(Default)]
pub(super) struct Config {
    pub(super) settings: Vec<Setting>,
    /// Each file that configures the tool, even with nothing.
    pub(super) files: Vec<String>,
    /// Whether one cannot be read, which the tool will say better.
    pub(super) is_broken: bool,
}

impl Config {
    pub(super) fn read(tree: &dyn Snapshot, folder: &str, tool: &'static Tool) -> Self {
        let mut config = Self::of_own_files(tree, folder, tool);
        // A runner's files may hold options for its plugin.
        for host in tools().filter(|host| host.plugin.as_ref().is_some_and(|(plugin, _)| *plugin == tool.name)) {
            config.settings.extend(Self::of_own_files(tree, folder, host).settings);
        }
        config.settings.retain(|setting| setting.tool == tool);
        config
    }

    fn of_own_files(tree: &dyn Snapshot, folder: &str, tool: &'static Tool) -> Self {
        let mut config = Self::default();
        let endings: Vec<_> = tool.extensions().chain(ENDINGS.iter().copied()).collect();
        for places in &tool.files {
            let paths = places.iter().map(Tool::place).flat_map(|(name, part)| {
                let endings = if name.ends_with('.') { &endings[..] } else { &[""] };
                endings.iter().map(move |ending| (join(folder, &format!("{name}{ending}")), part))
            });
            for (path, part) in paths {
                let Some(text) = tree.text(&path) else { continue };
                let Some(whole) = parse(&path, &text, tool.language) else {
                    config.is_broken = true;
                    break;
                };
                if let Some(own) = section(&whole, part) {
                    Reader { tool, file: &path, settings: &mut config.settings }.extended(tree, &own, EXTENSIONS);
                    config.files.push(path);
                    break;
                }
            }
        }
        config
    }
}

/// The values of one of a tool's options, from the nearest folder at or above `folder` that sets it.
pub(crate) fn option_of(tree: &dyn Snapshot, folder: &str, tool: &str, option: &str) -> Vec<String> {
    let (tool, inner) = (Tool::named(tool), join(folder, "file"));
    let sets_it = |folder: &&str| {
        tool.places().filter_map(|(name, _)| tree.text(&join(folder, name))).any(|it| it.contains(option))
    };
    let Some(folder) = folders_above(&inner).find(sets_it) else { return Vec::new() };
    let mut settings = Config::read(tree, folder, tool).settings.into_iter();
    settings.rfind(|setting| setting.key == key_of(option)).map(|setting| setting.values).unwrap_or_default()
}

fn section(whole: &Value, part: &str) -> Option<Value> {
    let Some(start) = part.strip_suffix('*') else {
        return if part.is_empty() { Some(whole) } else { whole.pointer(&format!("/{part}")) }.cloned();
    };
    let sections = members(whole).filter_map(|(name, values)| {
        let mut values = values.clone();
        // As in `[checker-shop.cart]`.
        if let Some(modules) = name.strip_prefix(start)?.strip_prefix('-') {
            values["module"] = modules.split(',').map(str::trim).collect();
        }
        Some(values)
    });
    Some(sections.collect::<Value>()).filter(|sections| !items(sections).is_empty())
}

struct Reader<'a> {
    tool: &'static Tool,
    file: &'a str,
    settings: &'a mut Vec<Setting>,
}

impl Reader<'_> {
    /// Reads a file's settings, after those of any file of the project that it extends.
    fn extended(&mut self, tree: &dyn Snapshot, own: &Value, room: usize) {
        let parents = ["extends", "extend"].iter().flat_map(|key| leaves(&own[key]));
        for parent in parents.filter(|_| room > 0).flat_map(|parent| [format!("{parent}.json"), parent]) {
            let file = &join(folder_of(self.file), &parent);
            Reader { tool: self.tool, file, settings: self.settings }.extended(tree, &read(tree, file), room - 1);
        }
        self.read("", own, &[]);
    }

    fn read(&mut self, name: &str, value: &Value, scope: &[String]) {
        match (self.tool.effect(name), value) {
            (Some(Effect::PerFile(key)), Value::Object(files)) => {
                files.iter().for_each(|(pattern, codes)| self.read(key, codes, std::slice::from_ref(pattern)));
            }
            (Some(Effect::PerFile(key)), Value::String(lines)) => {
                let entries = lines.replace(": ", ":").replace(", ", ",");
                for (pattern, codes) in entries.split_whitespace().filter_map(|entry| entry.split_once(':')) {
                    self.read(key, &codes.into(), &[pattern.into()]);
                }
            }
            // A rule's level may stand in a table, beside its options.
            (_, Value::Object(own)) if own.contains_key("level") => self.read(name, &own["level"], scope),
            (_, Value::Object(own)) => own.iter().for_each(|(member, inner)| self.member(name, member, inner, scope)),
            (effect, Value::Array(blocks)) if blocks.iter().any(Value::is_object) && effect != Some(&Effect::Level) => {
                blocks.iter().for_each(|block| self.block(name, block, scope));
            }
            _ if name.is_empty() => {}
            _ => {
                let setting =
                    Setting { scope: scope.to_vec(), ..Setting::new(self.tool, name, leaves(value), self.file) };
                self.settings.extend(setting.unpacked());
            }
        }
    }

    fn member(&mut self, outer: &str, member: &str, value: &Value, scope: &[String]) {
        let is_group = member.is_empty() || self.tool.groups.has(&key_of(member));
        match outer {
            "" if is_group && (value.is_object() || value[0].is_object()) => self.read("", value, scope),
            "" => self.read(member, value, scope),
            _ => self.read(&format!("{outer}.{member}"), value, scope),
        }
    }

    /// One object of a list, which may hold for some files only.
    fn block(&mut self, name: &str, block: &Value, outer: &[String]) {
        let by = self.tool.scopes.iter().find(|key| block.get(key).is_some());
        let scope = match by {
            Some("module") => leaves(&block["module"]).iter().map(|module| glob(module, Paths::Module)).collect(),
            Some(key) => leaves(&block[key]),
            None => outer.to_vec(),
        };
        for (member, value) in members(block).filter(|(member, _)| Some(member.as_str()) != by) {
            self.member(name, member, value, &scope);
        }
    }
}
