//! Reads from source the values that each function picks out, and the answers that it writes out.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use proofrun_languages::Id;

use super::literals::{Literal, Reader, Sort};

/// A value that a comparison, a pattern or a table picks out.
#[derive(Clone, Debug)]
pub(super) struct Key {
    pub literal: Literal,
    /// The other end of a narrow range, as in `236 < x < 238`.
    pub up_to: Option<f64>,
    /// Whether it is compared with the result of arithmetic, as in `x % 100 == 37`.
    pub is_derived: bool,
    /// The literals of its branch or row. `None` if the comparison is itself the answer.
    pub answers: Option<Vec<Literal>>,
}

/// Keys that are alternatives to each other.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Group {
    /// Those that are compared with the same expression.
    Compared(String),
    /// The keys of a map, which count if the code looks something up.
    Map(Id),
    /// The cells of a list, which count if the code searches by equality.
    List(Id),
}

/// A function, a constant outside any, or a statement that adds to a table, as `cache[237] = 255` does.
#[derive(Default, Debug)]
pub(super) struct Definition {
    pub file: String,
    pub name: String,
    pub is_function: bool,

    pub groups: BTreeMap<Group, Vec<Key>>,
    /// The literals that are neither compared nor calculated with.
    pub answers: Vec<Literal>,
    /// The literals that are calculated with, or that are limits.
    pub operands: Vec<Literal>,
    /// The variables that are calculated with.
    pub calculated: BTreeSet<String>,
    /// What it returns before it looks at anything.
    pub constant: Vec<Literal>,
    /// The identifiers in it, and the names of the files that it mentions.
    pub names: BTreeSet<String>,
    /// A variable that outlives the call and that the call advances, and the line where it does so.
    pub counter: Option<(String, u32)>,
    pub looks_up: bool,
    pub searches: bool,
    pub folds_case: bool,
    pub can_fail: bool,
}

/// A file's outermost functions and constants, tests excepted.
pub(super) fn definitions(reader: &Reader, file: &str) -> Vec<Definition> {
    let syntax = reader.syntax;
    let is_outermost = |id: Id| syntax.parent(id).and_then(|parent| reader.around(parent, "function")).is_none();
    let read = |id: Id| {
        let found = ["function", "binding", "extension"].iter().find_map(|capture| syntax.role(id, capture))?;
        let is_extension = syntax.is(id, "extension");
        if reader.in_test[id] || !(is_extension || is_outermost(id)) {
            return None;
        }
        let name = syntax.source(found.node("name")?).trim().to_owned();
        let is_function = syntax.is(id, "function");
        Some(Definition { file: file.into(), name, is_function, ..Builder::read(reader, id) })
    };
    (0..syntax.nodes.len()).filter_map(read).collect()
}

struct Builder<'a> {
    reader: &'a Reader<'a>,
    found: Definition,
    /// Each key's group, the comparison or pattern that has it, and whether it is derived.
    keys: Vec<(Group, Id, Literal, bool)>,
    limits: Vec<(Id, Literal)>,
    /// The literals that are keys or operands.
    used: HashSet<Id>,
}

impl<'a> Builder<'a> {
    fn read(reader: &'a Reader<'a>, root: Id) -> Definition {
        let syntax = reader.syntax;
        let mut this =
            Self { reader, found: Definition::default(), keys: Vec::new(), limits: Vec::new(), used: HashSet::new() };
        let nodes = reader.walk(root, |id| syntax.is(id, "message"));
        nodes.iter().for_each(|id| this.visit(root, *id));
        let mut table_end = 0;
        for &id in nodes.iter().filter(|id| syntax.is(**id, "list")) {
            if id >= table_end {
                table_end = syntax.inside(id).end;
                this.table(id);
            }
        }
        let mut branches = HashMap::<Id, Vec<Literal>>::new();
        let mut answers_at = |id: Id| {
            let branch = syntax.ancestors(id).find(|it| syntax.is(*it, "branch") || syntax.is(*it, "block"));
            let branch = branch.filter(|branch| syntax.is(*branch, "branch"))?;
            let own = || this.answers(&reader.walk(branch, |it| syntax.is(it, "branch") || syntax.is(it, "message")));
            Some(branches.entry(branch).or_insert_with(own).clone())
        };
        let mut keys = Vec::new();
        for (group, place, literal, is_derived) in &this.keys {
            let key =
                Key { literal: literal.clone(), up_to: None, is_derived: *is_derived, answers: answers_at(*place) };
            keys.push((group.clone(), key));
        }
        for [(place, one), (next, other)] in this.limits.array_windows() {
            let (Some(low), Some(high)) = (one.number(), other.number()) else { continue };
            let is_narrow = low <= high && high - low <= (high / 20.0).min(10.0) && low > 100.0;
            if is_narrow && reader.around(*place, "branch").is_some_and(|it| Some(it) == reader.around(*next, "branch"))
            {
                let key =
                    Key { literal: one.clone(), up_to: Some(high), is_derived: false, answers: answers_at(*place) };
                keys.push((Group::Compared(String::new()), key));
            }
        }
        this.found.answers = this.answers(&nodes);
        this.found.can_fail = syntax.inside(root).any(|id| syntax.is(id, "message"));
        keys.into_iter().for_each(|(group, key)| this.found.groups.entry(group).or_default().push(key));
        this.found
    }

    fn visit(&mut self, root: Id, id: Id) {
        let (reader, syntax) = (self.reader, self.reader.syntax);
        if syntax.is(id, "variable") || syntax.is(id, "name") || syntax.is(id, "text") {
            let name = syntax.source(id).trim_matches(['"', '\'']);
            self.found.names.insert(name.rsplit('/').next().unwrap_or(name).to_owned());
        }
        self.found.looks_up |= syntax.is(id, "lookup");
        self.found.searches |= syntax.is(id, "search");
        if let Some(callee) = syntax.role(id, "arguments").and_then(|call| call.node("name")) {
            let callee = syntax.source(callee).to_lowercase();
            self.found.folds_case |=
                ["lower", "upper", "fold", "ignore_ascii_case"].iter().any(|word| callee.contains(word));
        }
        if syntax.is(id, "constant") {
            self.found.constant = reader.constant(id).unwrap_or_default();
        }
        let outlives =
            |value: Id| !syntax.inside(root).contains(&value) || syntax.source(id).chars().all(|it| !it.is_lowercase());
        if syntax.is(id, "step") && reader.value_of(id).is_some_and(outlives) {
            self.found.counter = Some((syntax.source(id).to_owned(), syntax.line(id)));
        }
        if let Some(right) = syntax.role(id, "left").and_then(|found| found.node("right")) {
            self.compare(id, right);
        }
        if syntax.is(id, "bound") || syntax.is(id, "operand") {
            self.operand(id, syntax.is(id, "bound"));
        }
        if syntax.is(id, "pattern") {
            self.pattern(id);
        }
        let children: Vec<Id> = if syntax.is(id, "binary") { syntax.children(id).collect() } else { Vec::new() };
        for &[left, operator, right] in children.array_windows() {
            match syntax.source(operator) {
                _ if !syntax.nodes[left].is_named() || !syntax.nodes[right].is_named() => {}
                "==" | "===" | "!=" | "!==" | "in" | "not in" => self.compare(left, right),
                "<" | "<=" | ">" | ">=" | ".." | "..=" => {
                    [left, right].into_iter().for_each(|it| self.operand(it, true))
                }
                "+" | "-" | "*" | "/" | "//" | "%" | "**" | "<<" | ">>" => {
                    [left, right].into_iter().for_each(|it| self.operand(it, false))
                }
                _ => {}
            }
        }
    }

    fn operand(&mut self, id: Id, is_limit: bool) {
        if !is_limit && self.reader.syntax.is(id, "variable") {
            self.found.calculated.insert(self.reader.syntax.source(id).into());
        }
        // The parts of a longer expression are visited in their turn.
        let is_simple = !self.reader.syntax.is(id, "binary") || self.reader.syntax.inside(id).len() < 20;
        for literal in is_simple.then(|| self.reader.constant(id)).flatten().unwrap_or_default() {
            self.used.insert(literal.node);
            self.limits.extend(is_limit.then(|| (id, literal.clone())));
            self.found.operands.push(literal);
        }
    }

    fn compare(&mut self, left: Id, right: Id) {
        let (reader, syntax) = (self.reader, self.reader.syntax);
        let is_calculated = |side: Id| {
            let is_operator = |id: Id| ["%", "*", "/", "//", "-"].contains(&syntax.source(id));
            syntax.inside(side).any(|id| is_operator(id) && syntax.parent(id).is_some_and(|it| syntax.is(it, "binary")))
        };
        let has_variable = |side: Id| syntax.inside(side).any(|id| syntax.is(id, "variable"));
        let (subject, literals) = match (reader.constant(left), reader.constant(right)) {
            (None, Some(literals)) => (left, literals),
            (Some(literals), None) => (right, literals),
            (None, None) => return self.found.searches |= !is_calculated(left) && !is_calculated(right),
            // A variable that starts as a constant may have changed since.
            (Some(_), Some(literals)) if !has_variable(right) => (left, literals),
            (Some(_), Some(_)) => return,
        };
        // A map, or a table of another file, has its keys where it is defined.
        let is_table =
            |it: &Literal| it.sort == Sort::Name || syntax.ancestors(it.node).take(2).any(|id| syntax.is(id, "pair"));
        if literals.iter().any(is_table) {
            self.found.searches |=
                literals.iter().all(|it| !it.text.contains(char::is_lowercase) || it.sort != Sort::Name);
            return;
        }
        self.add(Group::Compared(syntax.source(subject).into()), left, literals, is_calculated(subject));
    }

    fn pattern(&mut self, id: Id) {
        let (reader, syntax) = (self.reader, self.reader.syntax);
        let is_range =
            |it: Id| syntax.is(it, "binary") && !syntax.source(it).contains(',') && syntax.source(it).contains("..");
        let nodes = if is_range(id) { Vec::new() } else { reader.walk(id, is_range) };
        let literals = reader.constant(id).filter(|_| nodes.len() == syntax.inside(id).len());
        let literals = literals.unwrap_or_else(|| nodes.iter().filter_map(|it| reader.literal(*it)).collect());
        let switch = reader.around(id, "branch").and_then(|branch| syntax.parent(branch));
        self.add(Group::Compared(format!("{switch:?}")), id, literals, false);
    }

    fn add(&mut self, group: Group, place: Id, literals: Vec<Literal>, is_derived: bool) {
        for literal in literals.into_iter().filter(|it| it.sort != Sort::Name) {
            self.used.insert(literal.node);
            // `a|b` lists two values, in a regular expression or in a key that is joined from several.
            let parts = literal.text.split('|').map(|part| Literal { text: part.into(), ..literal.clone() });
            self.keys.extend(parts.map(|part| (group.clone(), place, part, is_derived)));
        }
    }

    fn table(&mut self, table: Id) {
        let (reader, syntax) = (self.reader, self.reader.syntax);
        let cells = |nodes: &[Id]| -> Vec<Literal> {
            let all = nodes.iter().flat_map(|id| reader.walk(*id, |_| false));
            all.filter_map(|id| reader.literal(id)).filter(|it| !self.used.contains(&it.node)).collect()
        };
        let mut keys = Vec::new();
        let is_indexed = self.found.operands.is_empty() && !self.found.searches;
        for (index, item) in reader.items(table).into_iter().enumerate() {
            // In `[1, 1, 0, 0, 0, 120][n]`, with nothing calculated, each place is a key.
            if let ([cell], true) = (&cells(&item)[..], is_indexed && !syntax.is(item[0], "pair"))
                && !cell.is_trivial()
            {
                let literal = Literal { sort: Sort::Number(index as f64), text: index.to_string(), ..cell.clone() };
                keys.push((
                    Group::Map(table),
                    Key { literal, up_to: None, is_derived: false, answers: Some(vec![cell.clone()]) },
                ));
            }
            let (group, literals, answers) = match &reader.pair(item[0]) {
                Some((key, value)) => {
                    let label = syntax.inside(*key).find(|id| syntax.is(*id, "label")).map(|id| vec![reader.label(id)]);
                    (
                        Group::Map(table),
                        label.unwrap_or_else(|| cells(&[*key])),
                        reader.constant(*value).or(Some(Vec::new())),
                    )
                }
                _ => (Group::List(table), cells(&item), Some(cells(&item)).filter(|row| row.len() > 1)),
            };
            let key =
                |literal| (group.clone(), Key { literal, up_to: None, is_derived: false, answers: answers.clone() });
            keys.extend(literals.into_iter().map(key));
        }
        keys.into_iter().for_each(|(group, key)| self.found.groups.entry(group).or_default().push(key));
    }

    /// The literals among some nodes, and those of the constants that they name, less keys and operands.
    fn answers(&self, nodes: &[Id]) -> Vec<Literal> {
        let (reader, syntax) = (self.reader, self.reader.syntax);
        let named = |id: Id| {
            reader.value_of(id).filter(|value| syntax.inside(*value).len() < 20).and_then(|it| reader.constant(it))
        };
        let all = nodes
            .iter()
            .flat_map(|id| reader.literal(*id).map(|it| vec![it]).or_else(|| named(*id)).unwrap_or_default());
        all.filter(|it| !self.used.contains(&it.node)).collect()
    }
}

/// A JSON object as a table, under its file's name.
pub(super) fn data_table(file: &str, text: &str) -> Option<Definition> {
    let object: serde_json::Map<String, serde_json::Value> = serde_json::from_str(text).ok()?;
    let literal = |text: &str| {
        let sort = text.parse().map_or(Sort::Text, |number: f64| Sort::Number(number.abs()));
        Literal { sort, text: text.trim_matches(['"', '-']).into(), node: 0, line: 1 }
    };
    let answers: Vec<Literal> = object.values().map(|value| literal(&value.to_string())).collect();
    let key = |(key, answer): (&String, &Literal)| Key {
        literal: literal(key),
        up_to: None,
        is_derived: false,
        answers: Some(vec![answer.clone()]),
    };
    let groups = [(Group::Map(0), object.keys().zip(&answers).map(key).collect())].into();
    Some(Definition {
        file: file.into(),
        name: file.rsplit('/').next()?.into(),
        groups,
        answers,
        ..Definition::default()
    })
}
