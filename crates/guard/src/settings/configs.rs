//! Finds the settings that one folder's files give a tool.

use proofrun_languages::settings::{Effect, Paths, Tool, key_of};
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
pub(super) struct Configs {
    pub(super) settings: Vec<Setting>,
    /// Each file that configures a tool, even with nothing.
    pub(super) files: Vec<(&'static Tool, String)>,
    /// The tools whose file cannot be read.
    pub(super) broken: Vec<&'static Tool>,
}

impl Configs {
    pub(super) fn new(tree: &dyn Snapshot, folder: &str, tools: impl Iterator<Item = &'static Tool>) -> Self {
        let mut found = Self::default();
        for (tool, places) in tools.flat_map(|tool| tool.files.iter().map(move |places| (tool, places))) {
            let endings = tool.extensions().chain(ENDINGS.iter().copied()).collect::<Vec<_>>();
            let paths = places.iter().map(Tool::place).flat_map(|(name, part)| {
                let endings = if name.ends_with('.') { &endings[..] } else { &[""] };
                endings.iter().map(move |ending| (join(folder, &format!("{name}{ending}")), part))
            });
            for (path, part) in paths {
                let Some(text) = tree.text(&path) else { continue };
                let Some(whole) = parse(&path, &text, tool.language) else {
                    found.broken.push(tool);
                    break;
                };
                if let Some(own) = section(&whole, part) {
                    Reader { tool, file: &path, settings: &mut found.settings }.extended(tree, &own, EXTENSIONS);
                    found.files.push((tool, path));
                    break;
                }
            }
        }
        found
    }

    pub(super) fn files_of(&self, tool: &Tool) -> Vec<&String> {
        self.files.iter().filter(|(own, _)| *own == tool).map(|(_, file)| file).collect()
    }
}

/// The values of one of a tool's options, from the nearest folder at or above `folder` that sets it.
pub(crate) fn option_of(tree: &dyn Snapshot, folder: &str, tool: &str, option: &str) -> Vec<String> {
    let (tool, inner) = (Tool::named(tool), join(folder, "file"));
    let names = || tool.files.iter().flat_map(|places| places.iter().map(Tool::place));
    let sets_it =
        |folder: &&str| names().filter_map(|(name, _)| tree.text(&join(folder, name))).any(|it| it.contains(option));
    let Some(folder) = folders_above(&inner).find(sets_it) else { return Vec::new() };
    let mut settings = Configs::new(tree, folder, [tool].into_iter()).settings.into_iter();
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
