//! Java's definitions and packages, for a replay.

use super::ecosystem::source_set;
use crate::paths::{folder_of, name_of};
use crate::replay::{Edits, Moves, Replay, Sort};
use crate::tree::{Node, Parsed, children};

impl Replay for super::Java {
    fn definition<'a>(&self, _: &Parsed, node: Node<'a>) -> Option<(Sort, Node<'a>, Node<'a>)> {
        let name = node.child_by_field_name("name")?;
        Some(match node.kind() {
            "class_declaration" | "interface_declaration" | "enum_declaration" | "record_declaration" => {
                (Sort::Type, name, node)
            }
            "method_declaration" => (Sort::Member, name, node),
            "enum_constant" => (Sort::Member, name, node.parent()?),
            "variable_declarator" => (Sort::Member, name, node.parent().filter(|it| it.kind() == "field_declaration")?),
            _ => return None,
        })
    }

    fn redirect(&self, file: &Parsed, moves: &Moves) -> Option<Edits> {
        let own = package_of(&file.path).unwrap_or_default();
        let home = moved_package(&own, moves).unwrap_or_else(|| own.clone());
        let mut edits = Edits::new();
        for node in children(file.root()) {
            let text = file.text(node);
            if node.kind() == "package_declaration" {
                // What was in the test's package, and is no longer, needs an import.
                let left = moved(moves).filter(|it| it.from == own && it.to != home && file.source.contains(it.class));
                let imports: String = left.map(|it| format!(" import {}.{};", it.to, it.class)).collect();
                let declaration = if home == own { text.to_owned() } else { format!("package {home};") };
                edits.push((node.byte_range(), declaration + &imports));
            } else if node.kind() == "import_declaration" {
                let redirected = moved(moves).find_map(|Moved { class, from, to }| {
                    let is_named = [';', '.'].iter().any(|end| text.contains(&format!(" {from}.{class}{end}")));
                    let is_whole = text.contains(&format!(" {from}.*")) && moved_package(&from, moves).is_some();
                    (is_named || is_whole).then(|| text.replacen(&format!(" {from}."), &format!(" {to}."), 1))
                });
                edits.extend(redirected.map(|text| (node.byte_range(), text)));
            }
        }
        Some(edits)
    }

    fn new_path(&self, test: &str, moves: &Moves) -> Option<String> {
        let own = package_of(test)?;
        let root = folder_of(test).strip_suffix(&own.replace('.', "/"))?;
        Some(format!("{root}{}/{}", moved_package(&own, moves)?.replace('.', "/"), name_of(test)))
    }
}

/// A class that went from one package to another, under its old name.
struct Moved<'a> {
    class: &'a str,
    from: String,
    to: String,
}

fn moved<'a>(moves: &'a Moves) -> impl Iterator<Item = Moved<'a>> {
    let all = moves.files.iter().filter_map(|(old, new)| {
        Some(Moved { class: name_of(old).strip_suffix(".java")?, from: package_of(old)?, to: package_of(new)? })
    });
    all.filter(|it| it.from != it.to)
}

/// Where a package went, if none of its source is left.
fn moved_package(package: &str, moves: &Moves) -> Option<String> {
    let to = moved(moves).find(|it| it.from == package)?.to;
    let is_left = |path: &&str| path.contains("src/main/") && package_of(path).is_some_and(|own| own == package);
    (!moves.head.iter().any(is_left)).then_some(to)
}

fn package_of(path: &str) -> Option<String> {
    let folders: Vec<_> = folder_of(path).split('/').collect();
    Some(folders[source_set(&folders)?.0 + 2..].join(".")).filter(|package| !package.is_empty())
}
