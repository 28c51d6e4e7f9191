//! Reads the data files that source names as rows, since a table of answers can be kept in one.

use super::rows::{Row, loose_rows};
use crate::lower::lower;
use crate::source::value::{Constants, Names};
use crate::syntax::{Language, Parsed};
use crate::term::{Tag, Term};

const TABULAR: &[&str] =
    &["csv", "tsv", "txt", "dat", "toml", "yaml", "yml", "ini", "cfg", "conf", "properties", "psd1"];
/// A longer file is a data set, which no one writes for a test.
const LONGEST: usize = 200_000;

pub(super) fn is_data(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, ending)| ending == "json" || TABULAR.contains(&ending))
}

pub(super) fn data_rows<'a>(path: &str, text: &str) -> Vec<Row<'a>> {
    if text.len() > LONGEST {
        return Vec::new();
    }
    if path.ends_with(".json") {
        let root = lower(&Parsed::new(Language::JavaScript, format!("({text})")), true);
        let tables = root.parts().filter(|part| matches!(part.tag(), Tag::List | Tag::Record));
        return tables.flat_map(|table| loose_rows(&Constants::default().value(table, &Names::new()), 1)).collect();
    }
    let row = |(line, number): (&str, u32)| {
        let between = |character: char| {
            ",;=:|\t".contains(character) || (character == ' ' && !line.contains([',', ';', '=', ':', '|', '\t']))
        };
        let cells = line
            .split(between)
            .map(|cell| cell.trim().trim_matches(['"', '\'', '>', ' ']))
            .filter(|cell| !cell.is_empty());
        let cells: Vec<Term> = cells.map(Term::string).collect();
        let (answer, keys) = cells.split_last().filter(|(_, keys)| !keys.is_empty())?;
        Some(Row::loose(0, keys, answer, number))
    };
    text.lines().zip(1..).filter_map(row).collect()
}
