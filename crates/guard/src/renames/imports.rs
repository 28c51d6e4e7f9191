//! Points the imports of the base's tests at where the change has put what they import.

use std::ops::Range;

use super::Renames;
use super::rewrite::is_patch_target;
use crate::syntax::{Language, Node, Parsed, children, descendants};
use crate::trace::{Files, folder_of};
use crate::{Change, Kind};

type Edits = Vec<(Range<usize>, String)>;

/// One file of the base, whose imports are being followed.
struct Importer<'a> {
    renames: &'a Renames,
    change: &'a Change<'a>,
    files: Files<'a>,
    path: &'a str,
    parsed: &'a Parsed,
}

impl Renames {
    pub(super) fn redirect(&self, change: &Change, path: &str, parsed: &Parsed) -> Edits {
        if (self.files.is_empty() && self.homes.is_empty()) || change.kind(path) == Kind::Source {
            return Vec::new();
        }
        let kind = |path: &str| change.kind(path);
        let importer = Importer { renames: self, change, files: Files::new(change.base, &kind, &[]), path, parsed };
        let nodes = descendants(parsed.root());
        match parsed.language {
            Language::Python => nodes.filter_map(|node| importer.python(node)).collect(),
            Language::Go => nodes.filter_map(|node| importer.go(node)).collect(),
            Language::PowerShell => importer.powershell(),
            Language::Rust => Vec::new(),
            _ => nodes.filter_map(|node| importer.script(node)).collect(),
        }
    }

    /// The folder that a Go package moved to.
    pub(crate) fn package(&self, change: &Change, folder: &str) -> Option<String> {
        let (_, new) = self
            .files
            .iter()
            .find(|(old, new)| old.ends_with(".go") && folder_of(old) == folder && folder_of(new) != folder)?;
        let stays = change.head.paths().iter().any(|path| folder_of(path) == folder && path.ends_with(".go"));
        (!stays).then(|| folder_of(new).to_owned())
    }
}

/// A replacement that takes up as many lines as what it replaces.
fn in_place(parsed: &Parsed, node: Node, text: String) -> (Range<usize>, String) {
    (node.byte_range(), text + &"\n".repeat(parsed.text(node).matches('\n').count()))
}

fn relative(from: &str, to: &str) -> String {
    let (from, to): (Vec<&str>, Vec<&str>) = (folder_of(from).split_terminator('/').collect(), to.split('/').collect());
    let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    let up = if shared == from.len() { "./".to_owned() } else { "../".repeat(from.len() - shared) };
    up + &to[shared..].join("/")
}

impl Importer<'_> {
    /// Where a name of that file now is, unless the file still offers it.
    fn home(&self, file: &str, name: &str) -> Option<&String> {
        self.renames.homes.get(&(file.to_owned(), name.to_owned())).or(self.renames.files.get(file))
    }

    /// What Python now imports a file as, given what it imported the file that was moved as.
    fn dotted(&self, file: &str, old_file: &str, old_name: &str) -> String {
        let plain = |path: &str| path.trim_end_matches(".py").trim_end_matches("/__init__").replace('/', ".");
        let (old, new) = (plain(old_file), plain(file));
        let root =
            old.strip_suffix(old_name).filter(|root| !root.is_empty() && new.starts_with(root)).unwrap_or("src.");
        new.strip_prefix(root).unwrap_or(&new).to_owned()
    }

    fn moved_module(&self, dotted: &str) -> Option<String> {
        let file = self.files.python_module(self.path, dotted)?;
        Some(self.dotted(self.renames.files.get(&file)?, &file, dotted))
    }

    fn python(&self, node: Node) -> Option<(Range<usize>, String)> {
        let parsed = self.parsed;
        let items = || {
            let mut cursor = node.walk();
            let items: Vec<Node> = node.children_by_field_name("name", &mut cursor).collect();
            items.into_iter().map(|item| match parsed.field(item, "alias") {
                "" => (parsed.text(item), parsed.text(item)),
                alias => (parsed.field(item, "name"), alias),
            })
        };
        let statements: Vec<(bool, String)> = match node.kind() {
            "import_from_statement" => {
                let module = parsed.field(node, "module_name");
                let file = self.files.python_module(self.path, module)?;
                let statement = |(name, alias): (&str, &str)| {
                    let home = self.home(&file, name).map(|home| self.dotted(home, &file, module));
                    match (self.moved_module(&format!("{module}.{name}")), home) {
                        (Some(inner), _) => (true, format!("import {inner} as {alias}")),
                        (None, home) => (
                            home.is_some(),
                            format!(
                                "from {} import {name}{}",
                                home.as_deref().unwrap_or(module),
                                if name == alias { String::new() } else { format!(" as {alias}") }
                            ),
                        ),
                    }
                };
                let all = parsed.text(node).ends_with('*').then_some(("*", "*"));
                items().chain(all).map(statement).collect()
            }
            "import_statement" => {
                let statement = |(name, alias): (&str, &str)| match self.moved_module(name) {
                    Some(new) if alias.contains('.') => (true, format!("import {new}")),
                    Some(new) => (true, format!("import {new} as {alias}")),
                    None if name == alias => (false, format!("import {name}")),
                    None => (false, format!("import {name} as {alias}")),
                };
                items().map(statement).collect()
            }
            "attribute" if parsed.source.contains(&format!("import {}\n", parsed.text(node))) => {
                return Some((node.byte_range(), self.moved_module(parsed.text(node))?));
            }
            "string_content" if is_patch_target(parsed, node) => {
                let text = parsed.text(node);
                let (at, new) =
                    text.rmatch_indices('.').find_map(|(at, _)| Some((at, self.moved_module(&text[..at])?)))?;
                return Some((node.byte_range(), format!("{new}{}", &text[at..])));
            }
            _ => return None,
        };
        let text = statements.iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>().join("; ");
        statements.iter().any(|(moved, _)| *moved).then(|| in_place(parsed, node, text))
    }

    fn specifier(&self, written: &str, file: &str) -> String {
        let ending = written.rsplit('/').next().and_then(|name| name.rsplit_once('.')).map_or("", |(_, ending)| ending);
        let path = relative(self.path, file);
        let (stem, own) = path.rsplit_once('.').unwrap_or((&path, ""));
        // TypeScript is imported with no ending, or by the one that it is compiled to.
        match (own.ends_with("ts") || own == "tsx", ending) {
            (true, "") => stem.to_owned(),
            (true, ending) => format!("{stem}.{ending}"),
            (false, _) => path.clone(),
        }
    }

    fn script(&self, node: Node) -> Option<(Range<usize>, String)> {
        let parsed = self.parsed;
        if node.kind() == "string_fragment" && parsed.text(node).starts_with('.') {
            let file = self.files.script_module(self.path, parsed.text(node))?;
            return Some((node.byte_range(), self.specifier(parsed.text(node), self.renames.files.get(&file)?)));
        }
        let required = node.kind() == "lexical_declaration"
            && node.named_child_count() == 1
            && parsed.text(node).contains("= require(");
        if node.kind() != "import_statement" && !required {
            return None;
        }
        let written = parsed.text(descendants(node).find(|part| part.kind() == "string_fragment")?);
        let file = self.files.script_module(self.path, written)?;
        let list = descendants(node).find(|part| matches!(part.kind(), "named_imports" | "object_pattern"))?;
        let name = |item: &Node| parsed.text(*item).split([' ', ':']).next().unwrap_or_default().to_owned();
        let items = children(list);
        if list.prev_named_sibling().is_some()
            || !items.iter().any(|item| self.renames.homes.contains_key(&(file.clone(), name(item))))
        {
            return None;
        }
        let statement = |item: &Node| {
            let from =
                self.home(&file, &name(item)).map_or_else(|| written.to_owned(), |home| self.specifier(written, home));
            let item = parsed.text(*item);
            if required {
                format!("const {{ {item} }} = require({from:?});")
            } else {
                format!("import {{ {item} }} from {from:?};")
            }
        };
        Some(in_place(parsed, node, items.iter().map(statement).collect::<Vec<_>>().join(" ")))
    }

    fn go(&self, node: Node) -> Option<(Range<usize>, String)> {
        let parsed = self.parsed;
        if node.kind() == "package_clause" {
            let folder = self.renames.package(self.change, folder_of(self.path))?;
            let source = self.renames.files.values().find(|path| folder_of(path) == folder)?;
            let clause = self.change.head.text(source)?.lines().find(|line| line.starts_with("package "))?.to_owned();
            return Some((node.byte_range(), clause + if parsed.text(node).ends_with("_test") { "_test" } else { "" }));
        }
        let written = (node.kind() == "import_spec").then(|| parsed.field(node, "path").trim_matches('"'))?;
        let old = self
            .renames
            .files
            .keys()
            .map(|path| folder_of(path))
            .find(|folder| written.ends_with(&format!("/{folder}")))?;
        let new = self.renames.package(self.change, old)?;
        let name = node.child_by_field_name("name").map_or(written.rsplit('/').next()?, |name| parsed.text(name));
        Some((node.byte_range(), format!("{name} \"{}{new}\"", written.strip_suffix(old)?)))
    }

    fn powershell(&self) -> Edits {
        let written = |(old, new): (&String, &String)| {
            let [old, new] = [old, new].map(|file| relative(self.path, file).trim_start_matches("./").to_owned());
            let found = self.parsed.source.match_indices(&old).map(|(at, _)| (at..at + old.len(), new.clone()));
            found.collect::<Vec<_>>()
        };
        self.renames.files.iter().flat_map(written).collect()
    }
}
