//! Reads each function and constant of the source as its literals, in order, with what each is for.

use std::collections::HashMap;
use std::sync::LazyLock;

use proofrun_languages::Id;
use proofrun_languages::paths::name_of;
use regex::Regex;

use super::literal::Literal;
use super::reader::Reader;

/// A longer file of data is not read as a table.
pub(super) const LONGEST_DATA: usize = 100_000;

/// What a literal is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    /// `x == 100`, or a pattern.
    Compared,
    /// `{100: …}`
    MapKey,
    /// An item of a list, which may be a key or an answer.
    Cell,
    /// `x < 100`
    Limit,
    /// `x % 100`
    Operand,
    /// What a function returns before it looks at anything.
    Constant,
    Answer,
}

#[derive(Clone, Debug)]
pub(super) struct Value<'a> {
    pub literal: Literal,
    pub role: Role,
    pub file: &'a str,
    /// The same for keys that are alternatives: those of one table, or those that are compared with one expression.
    pub table: Id,
    /// Whether it is no literal, but the name of another definition.
    pub is_use: bool,
    pub is_new: bool,
}

impl Value<'_> {
    /// Whether the code picks out an input that equals it.
    pub(super) fn is_key(&self) -> bool {
        matches!(self.role, Role::Compared | Role::MapKey | Role::Cell)
    }

    pub(super) fn is_in_table_of(&self, other: &Self) -> bool {
        self.is_key() && self.table == other.table && self.file == other.file
    }
}

/// A function, a constant outside any, a statement that adds to such a constant, or a data file.
#[derive(Default, Debug)]
pub(super) struct Definition<'a> {
    pub file: &'a str,
    pub name: String,
    pub is_function: bool,
    pub values: Vec<Value<'a>>,
    /// The comment above it, and its docstring.
    pub comment: String,
    /// A variable that outlives the call and that the call advances.
    pub counter: Option<Literal>,
    /// Whether it compares two variables for equality, or for order, and whether it reads a table.
    pub equates: bool,
    pub orders: bool,
    pub looks_up: bool,
    pub folds_case: bool,
}

/// A file's outermost functions and constants, tests excepted.
pub(super) fn definitions<'a>(reader: &Reader, file: &'a str) -> Vec<Definition<'a>> {
    let syntax = reader.syntax;
    let is_outermost = |id: Id| syntax.parent(id).and_then(|parent| reader.around(parent, "function")).is_none();
    let mut all = Vec::new();
    for id in (0..syntax.nodes.len()).filter(|id| !reader.in_test[*id]) {
        let found = ["function", "binding", "extension"].iter().find_map(|capture| syntax.role(id, capture));
        let Some(name) = found.and_then(|it| it.node("name")) else { continue };
        if is_outermost(id) || (syntax.is(id, "extension") && reader.value_of(name).is_some_and(is_outermost)) {
            all.push(read(reader, file, id, name));
        }
    }
    all
}

fn read<'a>(reader: &Reader, file: &'a str, root: Id, name: Id) -> Definition<'a> {
    let syntax = reader.syntax;
    let above = syntax.text[..syntax.nodes[root].start_byte()].rsplit('\n').skip(1);
    let comment = above.take_while(|line| line.trim_start().starts_with(['/', '*', '#', '@']));
    let docstrings = syntax.inside(root).filter(|id| syntax.is(*id, "ignored")).map(|id| syntax.source(id));
    let mut found = Definition {
        file,
        name: syntax.source(name).trim().into(),
        is_function: syntax.is(root, "function"),
        comment: comment.chain(docstrings).collect::<Vec<_>>().join("\n"),
        ..Definition::default()
    };
    let nodes = reader.walk(root, |id| id == name || syntax.is(id, "message"));
    let sides = constant_sides(reader, &nodes, &mut found);
    for id in nodes {
        found.looks_up |= syntax.is(id, "lookup");
        if let Some(called) = syntax.role(id, "arguments").and_then(|call| call.node("name")) {
            let called = syntax.source(called).to_lowercase();
            found.folds_case |= ["lower", "upper", "case", "fold"].iter().any(|word| called.contains(word));
        }
        let written = reader.literal(id).or_else(|| reader.label(id));
        if written.is_none() && !syntax.is(id, "variable") && !syntax.is(id, "name") {
            continue;
        }
        let word = Literal::text(syntax.source(id), syntax.line(id));
        let is_local = reader.value_of(id).is_some_and(|value| syntax.inside(root).contains(&value));
        let outlives_call = !is_local || !word.text.contains(char::is_lowercase);
        if syntax.is(id, "step") && reader.value_of(id).is_some() && outlives_call {
            found.counter = Some(word.clone());
        }
        let Some((role, table)) = place(reader, id, &sides) else { continue };
        let is_use = written.is_none() && !is_local;
        let literals = match written {
            Some(pattern) if role == Role::Compared || pattern.text.starts_with('^') => alternatives(pattern),
            Some(literal) => vec![literal],
            None if is_use => vec![word],
            // `weight = 237`, and then `grams == weight`.
            None if role == Role::Compared => reader.constant(id).filter(|all| all.len() == 1).unwrap_or_default(),
            None => Vec::new(),
        };
        for literal in literals {
            found.values.push(Value { literal, role, file, table, is_use, is_new: true });
        }
    }
    found
}

/// The role and the table of each side of an operator that is constant. Notes in `found` how variables are compared.
fn constant_sides(reader: &Reader, nodes: &[Id], found: &mut Definition) -> HashMap<Id, (Role, Id)> {
    let syntax = reader.syntax;
    // The parts of a long expression are read in their turn.
    let is_long = |side: Id| syntax.is(side, "binary") && syntax.inside(side).len() >= 20;
    let (mut sides, mut tables) = (HashMap::new(), HashMap::new());
    for (left, role, right) in nodes.iter().flat_map(|id| operations(reader, *id)) {
        let mut constant = vec![(left, right), (right, left)];
        constant.retain(|(side, _)| !is_long(*side) && reader.constant(*side).is_some());
        found.equates |= role == Role::Compared && constant.iter().all(|(side, _)| syntax.is(*side, "variable"));
        found.orders |= role == Role::Limit && constant.is_empty();
        for (side, other) in constant {
            sides.insert(side, (role, *tables.entry(syntax.source(other)).or_insert(other)));
        }
    }
    sides
}

/// What a node compares or calculates: each left side, the role of a constant on either side, and the right side.
fn operations(reader: &Reader, id: Id) -> Vec<(Id, Role, Id)> {
    let syntax = reader.syntax;
    let right = syntax.role(id, "left").and_then(|it| it.node("right"));
    let mut found = Vec::from_iter(right.map(|right| (id, Role::Compared, right)));
    let children: Vec<Id> = if syntax.is(id, "binary") { syntax.children(id).collect() } else { Vec::new() };
    for &[left, operator, right] in children.array_windows() {
        let role = match syntax.source(operator) {
            "==" | "===" | "!=" | "!==" | "in" | "not in" => Role::Compared,
            "-" if is_within_tolerance(reader, id) => Role::Compared,
            "<" | "<=" | ">" | ">=" | ".." | "..=" => Role::Limit,
            "+" | "-" | "*" | "/" | "//" | "%" | "**" | "<<" | ">>" => Role::Operand,
            _ => continue,
        };
        if syntax.nodes[left].is_named() && syntax.nodes[right].is_named() {
            found.push((left, role, right));
        }
    }
    found
}

/// Whether a difference is a comparison, as in `abs(x - 2.5) < 1e-9`.
fn is_within_tolerance(reader: &Reader, difference: Id) -> bool {
    let syntax = reader.syntax;
    let outer = syntax.parent(difference).and_then(|parent| reader.around(parent, "binary"));
    let parts: Vec<&str> =
        outer.iter().flat_map(|id| syntax.children(*id)).take(3).map(|id| syntax.source(id)).collect();
    matches!(parts[..], [left, "<" | "<=", _] if left.to_lowercase().contains("abs"))
}

/// A literal's role and table, by what is around it. The name of a field, as in `[{ cents: 5 }]`, has none.
fn place(reader: &Reader, leaf: Id, sides: &HashMap<Id, (Role, Id)>) -> Option<(Role, Id)> {
    let syntax = reader.syntax;
    let (mut role, mut table, mut is_map_value) = (Role::Answer, 0, false);
    for id in syntax.ancestors(leaf).take_while(|id| !syntax.is(*id, "block")) {
        if let Some(side) = sides.get(&id) {
            return Some(*side);
        }
        for (capture, role) in CAPTURED {
            if syntax.is(id, capture) {
                return Some((role, reader.around(id, "block")?));
            }
        }
        if let Some((key, _)) = reader.pair(id) {
            let is_key = syntax.inside(key).contains(&leaf);
            if is_key && syntax.ancestors(id).nth(2).is_some_and(|outer| syntax.is(outer, "list")) {
                return None;
            }
            role = if is_key { Role::MapKey } else { role };
            is_map_value = table == 0;
        }
        if syntax.is(id, "list") {
            role = if role == Role::Answer && !is_map_value { Role::Cell } else { role };
            (table, is_map_value) = (id, false);
        }
    }
    Some((role, table))
}

const CAPTURED: [(&str, Role); 4] =
    [("pattern", Role::Compared), ("bound", Role::Limit), ("operand", Role::Operand), ("constant", Role::Constant)];

/// `^(a|b)$` lists two values.
fn alternatives(pattern: Literal) -> Vec<Literal> {
    let is_pattern = pattern.text.starts_with('^') || pattern.text.contains('|');
    if !is_pattern || pattern.text.contains(['+', '*']) || !pattern.text.contains(char::is_alphanumeric) {
        return vec![pattern];
    }
    let parts =
        pattern.text.split('|').map(|it| it.trim_start_matches(['^', '(', '?', ':']).trim_end_matches([')', '$']));
    parts.map(|part| Literal::text(part, pattern.line)).collect()
}

/// The cells of a file of data, as a table under the file's name.
pub(super) fn data_table<'a>(file: &'a str, text: &str) -> Definition<'a> {
    static CELL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(?:[^"\\]|\\.)*"|[^"\s,;:=\[\]{}][^"\t,;:=\[\]{}]*"#).expect("the pattern is valid")
    });
    let mut values = Vec::new();
    for (row, line) in text.lines().zip(1..) {
        for cell in CELL.find_iter(row).map(|it| it.as_str().trim().trim_matches('"')) {
            let number = cell.parse().ok().filter(|_| !cell.contains(char::is_alphabetic));
            let literal = number.map_or(Literal::text(cell, line), |number| Literal::number(number, line));
            // A heading is no alternative to the rows below it.
            values.push(Value {
                literal,
                role: Role::Cell,
                file,
                table: usize::from(line > 1),
                is_use: false,
                is_new: true,
            });
        }
    }
    Definition { file, name: name_of(file).into(), values, looks_up: true, ..Definition::default() }
}
