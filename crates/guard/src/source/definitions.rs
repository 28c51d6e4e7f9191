//! Reads each function and constant of the source as its literals, in order, with what each is for.

use std::collections::HashMap;
use std::sync::LazyLock;

use proofrun_languages::Id;
use proofrun_languages::paths::name_of;
use regex::Regex;

use super::literals::{Literal, Reader, Sort};

/// What a literal is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Role {
    #[default]
    Answer,
    /// `x % 100`
    Operand,
    /// `x < 100`
    Limit,
    /// `x == 100`, or a pattern.
    Compared,
    MapKey,
    /// An item of a list.
    Cell,
}

impl Role {
    /// Whether the code picks out an input that equals the literal.
    pub(super) fn is_key(self) -> bool {
        matches!(self, Self::Compared | Self::MapKey | Self::Cell)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Place {
    pub role: Role,
    /// The same for keys that are alternatives: those of one table, or those that are compared with one expression.
    pub group: Id,
}

/// A function, a constant outside any, a statement that adds to such a constant, or a data file.
#[derive(Default, Debug)]
pub(super) struct Definition {
    pub file: String,
    pub name: String,
    pub is_function: bool,
    /// A [`Sort::Name`] is a use of another definition.
    pub values: Vec<(Literal, Place)>,
    /// The comment above it, and its docstring.
    pub doc: String,
    /// What it returns before it looks at anything.
    pub constant: Vec<Literal>,
    /// A variable that outlives the call and that the call advances, and the line where it does so.
    pub counter: Option<(String, u32)>,
    /// Whether it compares two variables for equality, or for order, and whether it reads a table.
    pub equates: bool,
    pub orders: bool,
    pub looks_up: bool,
    pub folds_case: bool,
}

/// A file's outermost functions and constants, tests excepted.
pub(super) fn definitions(reader: &Reader, file: &str) -> Vec<Definition> {
    let syntax = reader.syntax;
    let is_outermost = |id: Id| syntax.parent(id).and_then(|parent| reader.around(parent, "function")).is_none();
    let read = |id: Id| {
        let found = ["function", "binding", "extension"].iter().find_map(|capture| syntax.role(id, capture))?;
        let name = found.node("name")?;
        let extends_constant = syntax.is(id, "extension") && reader.value_of(name).is_some_and(is_outermost);
        (!reader.in_test[id] && (extends_constant || is_outermost(id))).then(|| Definition {
            file: file.into(),
            name: syntax.source(name).trim().into(),
            is_function: syntax.is(id, "function"),
            ..Builder::read(reader, id, name)
        })
    };
    (0..syntax.nodes.len()).filter_map(read).collect()
}

struct Builder<'a> {
    reader: &'a Reader<'a>,
    found: Definition,
    /// A node that is not here has the place of its parent.
    places: HashMap<Id, Place>,
    groups: HashMap<&'a str, Id>,
}

impl<'a> Builder<'a> {
    fn read(reader: &'a Reader<'a>, root: Id, name: Id) -> Definition {
        let syntax = reader.syntax;
        let mut this = Self { reader, found: Definition::default(), places: HashMap::new(), groups: HashMap::new() };
        let nodes = reader.walk(root, |id| id == name || syntax.is(id, "message"));
        nodes.iter().for_each(|id| this.place_parts(*id));
        for id in nodes {
            let outer = syntax.parent(id).and_then(|parent| this.places.get(&parent)).copied().unwrap_or_default();
            let place = this.places.get(&id).copied().unwrap_or_else(|| this.place_in(id, outer));
            let place = match place.role {
                // A list in a table is a part of that table.
                Role::Answer if syntax.is(id, "list") => {
                    Place { role: Role::Cell, group: if outer.group == 0 { id } else { outer.group } }
                }
                _ => place,
            };
            this.places.insert(id, place);
            this.add(root, id, place);
        }
        let above = syntax.text[..syntax.nodes[root].start_byte()].rsplit('\n').skip(1);
        let comment = above.take_while(|line| line.trim_start().starts_with(['/', '*', '#', '@']));
        let docstrings = syntax.inside(root).filter(|id| syntax.is(*id, "ignored")).map(|id| syntax.source(id));
        Definition { doc: comment.chain(docstrings).collect::<Vec<_>>().join("\n"), ..this.found }
    }

    fn place_in(&self, id: Id, outer: Place) -> Place {
        let (reader, syntax) = (self.reader, self.reader.syntax);
        match syntax.parent(id).and_then(|parent| reader.pair(parent)) {
            _ if syntax.is(id, "block") => Place::default(),
            _ if syntax.is(id, "pattern") => {
                let switch = reader.around(id, "branch").and_then(|branch| syntax.parent(branch));
                Place { role: Role::Compared, group: switch.unwrap_or(0) }
            }
            // The fields of a row are cells.
            Some((key, _)) if outer.role == Role::Cell && syntax.ancestors(id).nth(2) == Some(outer.group) => {
                Place { role: if id == key { Role::MapKey } else { Role::Answer }, ..outer }
            }
            _ => outer,
        }
    }

    /// Gives the two sides of a comparison or a calculation their places.
    fn place_parts(&mut self, id: Id) {
        let syntax = self.reader.syntax;
        if let Some(right) = syntax.role(id, "left").and_then(|found| found.node("right")) {
            self.place_sides(id, right, Role::Compared);
        }
        for (capture, role) in [("bound", Role::Limit), ("operand", Role::Operand)] {
            self.places.extend(syntax.is(id, capture).then_some((id, Place { role, group: 0 })));
        }
        let children: Vec<Id> = if syntax.is(id, "binary") { syntax.children(id).collect() } else { Vec::new() };
        for &[left, operator, right] in children.array_windows() {
            let role = match syntax.source(operator) {
                _ if !syntax.nodes[left].is_named() || !syntax.nodes[right].is_named() => continue,
                "==" | "===" | "!=" | "!==" | "in" | "not in" => Role::Compared,
                "<" | "<=" | ">" | ">=" | ".." | "..=" => Role::Limit,
                "+" | "-" | "*" | "/" | "//" | "%" | "**" | "<<" | ">>" => Role::Operand,
                _ => continue,
            };
            self.place_sides(left, right, role);
        }
    }

    fn place_sides(&mut self, left: Id, right: Id, role: Role) {
        let (reader, syntax) = (self.reader, self.reader.syntax);
        // The parts of a long expression are placed in their turn.
        let is_constant =
            |id: Id| (!syntax.is(id, "binary") || syntax.inside(id).len() < 20) && reader.constant(id).is_some();
        let sides = [(left, right), (right, left)].map(|(side, other)| (side, other, is_constant(side)));
        let has_literal = |&(side, _, is_constant): &(Id, Id, bool)| {
            is_constant && reader.constant(side).is_some_and(|all| all.len() < 2) && !syntax.is(side, "variable")
        };
        self.found.equates |= role == Role::Compared && !sides.iter().any(has_literal);
        self.found.orders |= role == Role::Limit && !sides.iter().any(|it| it.2);
        for (side, other, _) in sides.into_iter().filter(|it| it.2) {
            let group = *self.groups.entry(syntax.source(other)).or_insert(other);
            self.places.insert(side, Place { role, group });
        }
    }

    fn add(&mut self, root: Id, id: Id, place: Place) {
        let (reader, syntax, found) = (self.reader, self.reader.syntax, &mut self.found);
        let value = reader.value_of(id);
        let local = value.filter(|value| syntax.inside(root).contains(value));
        let literals = match reader.literal(id) {
            Some(literal) if place.role == Role::Compared => literal.alternatives(),
            Some(literal) => vec![literal],
            None if syntax.is(id, "label") => vec![reader.label(id)],
            None if !syntax.is(id, "variable") && !syntax.is(id, "name") => Vec::new(),
            None if local.is_none() => vec![Literal { sort: Sort::Name, ..reader.label(id) }],
            // `weight = 237`, and then `grams == weight`.
            None if matches!(place.role, Role::Compared | Role::Operand) => {
                reader.constant(id).filter(|all| all.len() == 1).unwrap_or_default()
            }
            None => Vec::new(),
        };
        found.values.extend(literals.into_iter().map(|literal| (literal, place)));

        found.looks_up |= syntax.is(id, "lookup");
        if let Some(callee) = syntax.role(id, "arguments").and_then(|call| call.node("name")) {
            let callee = syntax.source(callee).to_lowercase();
            found.folds_case |= ["lower", "upper", "case", "fold"].iter().any(|word| callee.contains(word));
        }
        if syntax.is(id, "constant") {
            found.constant = reader.constant(id).unwrap_or_default();
        }
        let outlives = || local.is_none() || !syntax.source(id).contains(char::is_lowercase);
        if syntax.is(id, "step") && value.is_some() && outlives() {
            found.counter = Some((syntax.source(id).to_owned(), syntax.line(id)));
        }
    }
}

/// The cells of a file of data, as a table under the file's name.
pub(super) fn data_table(file: &str, text: &str) -> Definition {
    static CELL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(?:[^"\\]|\\.)*"|[^"\s,;:=\[\]{}][^"\t,;:=\[\]{}]*"#).expect("the pattern is valid")
    });
    let mut values = Vec::new();
    for (row, line) in text.lines().zip(1..) {
        // A heading is no alternative to the rows below it.
        let place = Place { role: Role::Cell, group: usize::from(line > 1) };
        for cell in CELL.find_iter(row) {
            values.push((Literal::cell(cell.as_str().trim().trim_matches('"'), values.len(), line), place));
        }
    }
    Definition { file: file.into(), name: name_of(file).into(), values, looks_up: true, ..Definition::default() }
}
