//! Ruby's definitions and `require` paths, for a replay.

use std::ops::Range;

use crate::paths::{folder_of, join, relative};
use crate::replay::{Edits, Moves, Replay, Sort};
use crate::tree::{Node, Parsed, descendants};

impl Replay for super::Ruby {
    fn definition<'a>(&self, _: &Parsed, node: Node<'a>) -> Option<(Sort, Node<'a>, Node<'a>)> {
        let name = node.child_by_field_name("name").or(node.child_by_field_name("left"))?;
        Some(match node.kind() {
            "method" | "singleton_method" => (Sort::Member, name, node),
            "class" | "module" => (Sort::Type, name.child_by_field_name("name").unwrap_or(name), node),
            "assignment" if name.kind() == "constant" => (Sort::Value, name, node),
            _ => return None,
        })
    }

    fn redirect(&self, file: &Parsed, moves: &Moves) -> Option<Edits> {
        Some(descendants(file.root()).filter_map(|node| redirect(file, moves, node)).collect())
    }

    fn is_in_names(&self, character: char) -> bool {
        character.is_alphanumeric() || "_?".contains(character)
    }

    /// All files of a run share one process, so a new one can reopen any class.
    fn acts_unasked(&self, text: &str, is_support: bool) -> bool {
        is_support && !text.trim().is_empty() || text.contains("RSpec.configure")
    }
}

fn redirect(file: &Parsed, moves: &Moves, call: Node) -> Option<(Range<usize>, String)> {
    let method = Some(file.field(call, "method")).filter(|method| method.starts_with("require"))?;
    let content = call.child_by_field_name("arguments")?.named_child(0)?.named_child(0)?;
    let written = format!("{}.rb", file.text(content).trim_end_matches(".rb"));
    let new = if method == "require_relative" {
        relative(&file.path, moves.files.get(&join(folder_of(&file.path), &written))?)
    } else {
        let from_lib = |path: &str| Some(format!("/{path}").split_once("/lib/")?.1.to_owned());
        from_lib(moves.files.iter().find(|(old, _)| from_lib(old).as_ref() == Some(&written))?.1)?
    };
    Some((content.byte_range(), new.trim_start_matches("./").trim_end_matches(".rb").into()))
}
