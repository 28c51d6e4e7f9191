//! Data that a rewritten test now keeps in another form: with named fields, in another format, or in its own code.
//!
//! That is no loss if all its values are still there, in order. A run then shows that they are still used.

use proofrun_languages::paths::name_of;

use super::edit::Edit;
use super::fate::MovedValue;
use super::reach::{Reached, Test};
use super::steps::Role;
use super::tokens::{Sort, Token, lex};
use super::values::changed;
use crate::{Change, Kind};

/// The first of these that is in every line of a table divides its columns.
const SEPARATORS: &[&str] = &["\t", " | ", " = ", " -> ", ", ", ",", "|", ";", "=", " "];
/// How many of a file's values a run changes.
const SAMPLE: usize = 8;

/// A value, with the path and text of its file.
type Cell<'a> = (Token, &'a str, &'a str);

/// Whether a test spells a file's name, with or without its ending, or uses what it imports from the file.
pub(super) fn reads(test: &Test, path: &str) -> bool {
    let module = path.rsplit_once('.').map_or(path, |(module, _)| module);
    let names_it = |it: &Token| it.sort == Sort::Text && [name_of(path), name_of(module)].contains(&name_of(&it.text));
    // `with open("rows.json") as f: ROWS = load(f)` runs for every test, but counts for those that use `ROWS`.
    let only_defines = |step: &Reached| {
        step.is_outside_tests() && step.children.iter().any(|at| step.file.steps[*at].role == Role::Definition)
    };
    let steps = test.steps.iter().filter(|step| !only_defines(step));
    let mut tokens = steps.flat_map(|step| step.around().chain([&**step])).flat_map(|step| &step.tokens);
    let mut origins = test.names.keys().filter_map(|name| test.file.origins.get(name)?.split(' ').next());
    tokens.any(names_it) || origins.any(|it| it == module)
}

/// Changes to some values of a data file of the base, and to the same ones where they are now. `None` if one is gone.
pub(super) fn carried(change: &Change, edit: &Edit, path: &str) -> Option<Vec<MovedValue>> {
    let text = change.base.text(path)?;
    let (mut old, labels) = cells(&text);
    let is_spelled = |label: &Token| edit.old.steps.iter().flat_map(|it| &it.tokens).any(|it| it.text == label.text);
    old.retain(|cell| !labels.contains(&cell.bytes.start) || !is_spelled(cell));
    let is_gone = change.head.read(path).is_none();
    let is_home = |it: &&String| *it == path || (is_gone && change.is_new(it) && change.kind(it) == Kind::Golden);
    for home in change.paths.iter().filter(is_home) {
        let now = change.head.text(home).unwrap_or_default();
        let (mut new, labels) = cells(&now);
        new.retain(|cell| !labels.contains(&cell.bytes.start) || old.iter().any(|it| it.text == cell.text));
        if new.len() == old.len() {
            return paired(&old, path, &text, new.into_iter().map(|cell| (cell, &**home, &*now)).collect());
        }
    }
    let whole = |text: &str| vec![Token::new(Sort::Name, text, 0..text.len())];
    let readings = [old, columns(&text, "\n"), whole(&text), whole(text.trim_end())];
    readings.iter().filter(|_| is_gone).find_map(|old| paired(old, path, &text, in_code(edit)))
}

/// Finds each old value among the new ones, in order.
fn paired(old: &[Token], path: &str, text: &str, new: Vec<Cell>) -> Option<Vec<MovedValue>> {
    let (mut later, mut moved) = (new.into_iter(), Vec::new());
    for (at, cell) in old.iter().enumerate() {
        let (found, new_path, new_text) = later.find(|(it, ..)| is_same_cell(cell, it))?;
        if (old.len() - 1 - at).is_multiple_of(old.len().div_ceil(SAMPLE)) {
            let typed = |it: &Token, other: &Token| match other.sort {
                Sort::Number => Token { sort: Sort::Number, ..it.clone() },
                _ => it.clone(),
            };
            let (before, now) =
                (changed(path, text, &typed(cell, &found)), changed(new_path, new_text, &typed(&found, cell)));
            moved.extend(before.into_iter().zip(now).take(1).map(|(old, new)| MovedValue {
                is_doubtful: true,
                old,
                new,
            }));
        }
    }
    (!moved.is_empty()).then_some(moved)
}

/// The values in the new steps, in the order of their source.
fn in_code<'a>(edit: &Edit<'a>) -> Vec<Cell<'a>> {
    let mut found = Vec::new();
    for step in &edit.added {
        found.extend(leaves(&step.tokens).into_iter().map(|it| (it, &*step.file.path, &*step.file.text)));
    }
    found.sort_by_key(|(token, path, _)| (*path, token.bytes.start));
    found.dedup_by_key(|(token, path, _)| (*path, token.bytes.start));
    found
}

/// A cell of a table has no type, and so its sort is `Name`: `7` there may become `7` or `"7"`.
pub(super) fn is_same_cell(one: &Token, other: &Token) -> bool {
    one.same_value(other) || ((one.is_name() || other.is_name()) && one.text == other.text)
}

/// The values of JSON or of a table, without the keys that several records have. With them comes the start of each
/// that may only name a field: any other key, or a word in a table's first line.
pub(super) fn cells(text: &str) -> (Vec<Token>, Vec<usize>) {
    if text.trim_start().starts_with(['[', '{']) {
        let tokens = lex(text, 0);
        let keys: Vec<_> = tokens.windows(2).filter(|pair| pair[1].is(":")).map(|pair| &pair[0]).collect();
        let counts = super::data::counted(keys.iter().map(|key| &*key.text));
        let labels: Vec<_> = keys.iter().map(|key| key.bytes.start).collect();
        let mut found = leaves(&tokens);
        found.retain(|it| labels.binary_search(&it.bytes.start).is_err() || counts[&*it.text] == 1);
        return (found, labels);
    }
    let divides = |sign: &&&str| text.lines().all(|line| line.is_empty() || line.contains(**sign));
    let found = columns(text, SEPARATORS.iter().find(divides).unwrap_or(&"\n"));
    let header = text.lines().next().filter(|line| !line.contains(char::is_numeric)).unwrap_or_default();
    let labels = found.iter().map(|it| it.bytes.start).take_while(|start| *start < header.len()).collect();
    (found, labels)
}

fn columns(text: &str, separator: &str) -> Vec<Token> {
    let cell = |part: &str| {
        let start = part.as_ptr() as usize - text.as_ptr() as usize;
        Token::new(Sort::Name, part, start..start + part.len())
    };
    text.lines().filter(|line| !line.is_empty()).flat_map(|line| line.split(separator)).map(cell).collect()
}

/// Each value or bare word, and the end of each empty list or record.
fn leaves(tokens: &[Token]) -> Vec<Token> {
    let is_empty = |at: usize| at > 0 && tokens[at - 1].is_any(&["[", "{"]) && tokens[at].is_any(&["]", "}"]);
    let places = (0..tokens.len()).filter(|at| tokens[*at].is_value() || tokens[*at].is_name() || is_empty(*at));
    places.map(|at| tokens[at].clone()).collect()
}
