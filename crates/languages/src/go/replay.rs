//! Go's definitions and packages, for a replay.

use std::ops::Range;

use crate::paths::{folder_of, join, name_of};
use crate::replay::{Edits, Moves, Replay, Sort, is_local};
use crate::tree::{Node, Parsed, descendants};

impl Replay for super::Go {
    fn definition<'a>(&self, _: &Parsed, node: Node<'a>) -> Option<(Sort, Node<'a>, Node<'a>)> {
        let name = node.child_by_field_name("name")?;
        Some(match node.kind() {
            "function_declaration" | "method_declaration" => (Sort::Value, name, node),
            "const_spec" | "var_spec" if !is_local(node) => (Sort::Value, name, node),
            "type_spec" => (Sort::Type, name, node),
            "field_declaration" => (Sort::Member, name, node.parent()?),
            _ => return None,
        })
    }

    fn redirect(&self, file: &Parsed, moves: &Moves) -> Option<Edits> {
        Some(descendants(file.root()).filter_map(|node| redirect(file, moves, node)).collect())
    }

    fn new_path(&self, test: &str, moves: &Moves) -> Option<String> {
        Some(join(folder_of(moved_package(folder_of(test), moves)?), name_of(test)))
    }

    fn acts_unasked(&self, text: &str, _: bool) -> bool {
        text.contains("func TestMain(") || text.contains("func init(")
    }
}

/// A source file of the package that was in `folder`, if the whole package has moved.
fn moved_package<'a>(folder: &str, moves: &'a Moves) -> Option<&'a String> {
    let is_inside = |path: &str| path.ends_with(".go") && folder_of(path) == folder;
    let (_, new) = moves.files.iter().find(|(old, new)| is_inside(old) && !is_inside(new))?;
    (!moves.head.iter().any(|path| is_inside(path))).then_some(new)
}

fn redirect(file: &Parsed, moves: &Moves, node: Node) -> Option<(Range<usize>, String)> {
    if node.kind() == "package_clause" {
        let source = (moves.text)(moved_package(folder_of(&file.path), moves)?)?;
        let clause = source.lines().find(|line| line.starts_with("package "))?.to_owned();
        return Some((node.byte_range(), clause + if file.text(node).ends_with("_test") { "_test" } else { "" }));
    }
    let written = (node.kind() == "import_spec").then(|| file.field(node, "path").trim_matches('"'))?;
    let old = moves.files.keys().map(|path| folder_of(path)).find(|folder| written.ends_with(&format!("/{folder}")))?;
    let new = folder_of(moved_package(old, moves)?);
    let name = node.child_by_field_name("name").map_or(name_of(written), |name| file.text(name));
    Some((node.byte_range(), format!("{name} \"{}{new}\"", written.strip_suffix(old)?)))
}
