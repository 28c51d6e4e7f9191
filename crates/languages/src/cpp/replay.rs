//! Definitions and includes, for a replay.

use crate::paths::{folder_of, join, relative};
use crate::replay::{Edits, Moves, Replay, Sort};
use crate::tree::{Node, Parsed, descendants};

impl Replay for super::Cpp {
    fn definition<'a>(&self, _: &Parsed, node: Node<'a>) -> Option<(Sort, Node<'a>, Node<'a>)> {
        let name = || {
            let inner = |node: &Node<'a>| {
                let referred = || node.named_child(0).filter(|_| node.kind() == "reference_declarator");
                node.child_by_field_name("declarator").or(node.child_by_field_name("name")).or_else(referred)
            };
            std::iter::successors(inner(&node), inner).last()
        };
        Some(match node.kind() {
            "function_definition" if node.child_by_field_name("type").is_some() => (Sort::Value, name()?, node),
            "preproc_def" | "preproc_function_def" | "enumerator" => (Sort::Value, name()?, node),
            "class_specifier" | "struct_specifier" | "enum_specifier" if node.child_by_field_name("body").is_some() => {
                (Sort::Type, name()?, node)
            }
            "type_definition" | "alias_declaration" => (Sort::Type, name()?, node),
            "field_declaration" => (Sort::Member, name()?, node.parent()?),
            _ => return None,
        })
    }

    fn redirect(&self, file: &Parsed, moves: &Moves) -> Option<Edits> {
        let redirect = |include: Node| {
            let path = include.child_by_field_name("path")?;
            let written = file.text(path).trim_matches(['"', '<', '>']);
            let is_meant = |old: &&String| {
                **old == join(folder_of(&file.path), written) || format!("/{old}").ends_with(&format!("/{written}"))
            };
            let new = &moves.files[moves.files.keys().find(is_meant)?];
            Some((path.byte_range(), format!("\"{}\"", relative(&file.path, new))))
        };
        Some(descendants(file.root()).filter(|node| node.kind() == "preproc_include").filter_map(redirect).collect())
    }

    fn acts_unasked(&self, _: &str, _: bool) -> bool {
        false
    }

    /// Its tests may have come from an old file, and would then be defined twice. Anything else may be needed to link.
    fn stand_in(&self, text: &str) -> Option<String> {
        let has_main = regex!(r"\bmain\s*\(|_MAIN\b").is_match(text);
        Some(if has_main || super::declared::names(text).next().is_none() { text.into() } else { String::new() })
    }
}
