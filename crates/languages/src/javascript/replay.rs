//! The definitions and imports of JavaScript and TypeScript, for a replay.

use std::ops::Range;

use crate::paths::{folder_of, join, name_of, relative};
use crate::replay::{Edits, Moves, Replay, Sort, in_place, is_local};
use crate::tree::{Node, Parsed, children, descendants};

const ENDINGS: &[&str] = &["js", "ts", "mjs", "cjs", "jsx", "tsx", "mts", "cts"];

impl Replay for super::JavaScript {
    fn definition<'a>(&self, _: &Parsed, node: Node<'a>) -> Option<(Sort, Node<'a>, Node<'a>)> {
        let field = |name| node.child_by_field_name(name);
        Some(match node.kind() {
            "function_declaration" | "generator_function_declaration" | "method_definition" => {
                (Sort::Value, field("name")?, node)
            }
            "variable_declarator" if !is_local(node) => (Sort::Value, field("name")?, node),
            kind if kind.ends_with("_declaration") => (Sort::Type, field("name")?, node),
            "public_field_definition" => (Sort::Member, field("name")?, node),
            "property_signature" => (Sort::Member, field("name")?, node.parent()?),
            "pair" => (Sort::Member, field("key")?, node),
            "assignment_expression" => (Sort::Member, field("left")?.child_by_field_name("property")?, node),
            _ => return None,
        })
    }

    fn redirect(&self, file: &Parsed, moves: &Moves) -> Option<Edits> {
        Some(descendants(file.root()).filter_map(|node| redirect(file, moves, node)).collect())
    }
}

/// The base's file that a relative import means.
fn resolve(from: &str, written: &str, moves: &Moves) -> Option<String> {
    let path = join(folder_of(from), written);
    let stem = path.rsplit_once('.').filter(|(_, ending)| ENDINGS.contains(ending)).map_or(&*path, |(stem, _)| stem);
    let stems = [stem.to_owned(), join(stem, "index")];
    let guesses = stems.iter().flat_map(|stem| ENDINGS.iter().map(move |ending| format!("{stem}.{ending}")));
    std::iter::once(path.clone()).chain(guesses).find(|guess| moves.base.contains(guess.as_str()))
}

/// TypeScript is imported with no ending, or by the one that it is compiled to.
fn specifier(from: &str, written: &str, file: &str) -> String {
    let path = relative(from, file);
    let (stem, own) = path.rsplit_once('.').unwrap_or((&path, ""));
    match name_of(written).rsplit_once('.') {
        _ if !own.contains("ts") => path.clone(),
        Some((_, ending)) if !ending.is_empty() => format!("{stem}.{ending}"),
        _ => stem.to_owned(),
    }
}

fn redirect(file: &Parsed, moves: &Moves, node: Node) -> Option<(Range<usize>, String)> {
    let text = file.text(node);
    if node.kind() == "string_fragment" && text.starts_with('.') {
        let new = moves.files.get(&resolve(&file.path, text, moves)?)?;
        return Some((node.byte_range(), specifier(&file.path, text, new)));
    }
    let is_required =
        node.kind() == "lexical_declaration" && node.named_child_count() == 1 && text.contains("= require(");
    if node.kind() != "import_statement" && !is_required {
        return None;
    }
    let written = file.text(descendants(node).find(|part| part.kind() == "string_fragment")?);
    let origin = resolve(&file.path, written, moves)?;
    let list = descendants(node).find(|part| matches!(part.kind(), "named_imports" | "object_pattern"))?;
    let items: Vec<&str> = children(list).into_iter().map(|item| file.text(item)).collect();
    let name = |item: &str| item.split([' ', ':']).next().unwrap_or_default().to_owned();
    let has_moved = items.iter().any(|item| moves.homes.contains_key(&(origin.clone(), name(item))));
    let statement = |item: &&str| {
        let from = moves
            .home(&origin, &name(item))
            .map_or_else(|| written.to_owned(), |home| specifier(&file.path, written, home));
        if is_required {
            format!("const {{ {item} }} = require({from:?});")
        } else {
            format!("import {{ {item} }} from {from:?};")
        }
    };
    (has_moved && list.prev_named_sibling().is_none())
        .then(|| in_place(file, node, items.iter().map(statement).collect::<Vec<_>>().join(" ")))
}
