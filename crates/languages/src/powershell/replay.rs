//! PowerShell's functions and script paths, for a replay.

use crate::paths::relative;
use crate::replay::{Edits, Moves, Replay, Sort};
use crate::tree::{Node, Parsed};

impl Replay for super::PowerShell {
    fn definition<'a>(&self, _: &Parsed, node: Node<'a>) -> Option<(Sort, Node<'a>, Node<'a>)> {
        (node.kind() == "function_statement").then_some((Sort::Value, node.named_child(0)?, node))
    }

    fn redirect(&self, file: &Parsed, moves: &Moves) -> Option<Edits> {
        let written = |(old, new): (&String, &String)| {
            let [old, new] = [old, new].map(|path| relative(&file.path, path).trim_start_matches("./").to_owned());
            file.source.match_indices(&old).map(|(at, _)| (at..at + old.len(), new.clone())).collect::<Vec<_>>()
        };
        Some(moves.files.iter().flat_map(written).collect())
    }

    fn is_in_names(&self, character: char) -> bool {
        character.is_alphanumeric() || "_-".contains(character)
    }
}
