//! PHP's definitions and `use` lines, for a replay.

use std::ops::Range;

use crate::paths::{name_of, relative};
use crate::replay::{Edits, Moves, Replay, Sort};
use crate::tree::{Node, Parsed, descendants};

impl Replay for super::Php {
    fn definition<'a>(&self, _: &Parsed, node: Node<'a>) -> Option<(Sort, Node<'a>, Node<'a>)> {
        let sort = match node.kind() {
            "function_definition" => Sort::Value,
            "class_declaration" | "interface_declaration" | "trait_declaration" | "enum_declaration" => Sort::Type,
            "method_declaration" | "enum_case" | "const_element" => Sort::Member,
            _ => return None,
        };
        Some((sort, node.child_by_field_name("name").or(node.named_child(0))?, node))
    }

    fn redirect(&self, file: &Parsed, moves: &Moves) -> Option<Edits> {
        let required = moves.files.iter().flat_map(|(old, new)| {
            let [old, new] = [old, new].map(|path| relative(&file.path, path));
            file.source.match_indices(&old).map(|(at, _)| (at..at + old.len(), new.clone())).collect::<Vec<_>>()
        });
        Some(descendants(file.root()).filter_map(|node| moved_class(file, moves, node)).chain(required).collect())
    }
}

/// A class is in a file of its own name, in a folder that is named like the end of its namespace.
fn moved_class(file: &Parsed, moves: &Moves, node: Node) -> Option<(Range<usize>, String)> {
    let written = (node.kind() == "qualified_name").then(|| file.text(node))?;
    let (namespace, class) = written.rsplit_once('\\')?;
    let name = format!("{class}.php");
    let shared = |path: &str| path.rsplit('/').skip(1).zip(namespace.rsplit('\\')).take_while(|(a, b)| a == b).count();
    let old = moves.base.iter().filter(|path| name_of(path) == name).max_by_key(|path| shared(path))?;
    let text = (moves.text)(moves.files.get(*old)?)?;
    let new = regex!(r"(?m)^(?:<\?php )?namespace ([\w\\]+)").captures(&text)?;
    let root = if written.starts_with('\\') { "\\" } else { "" };
    Some((node.byte_range(), format!("{root}{}\\{class}", &new[1])))
}
