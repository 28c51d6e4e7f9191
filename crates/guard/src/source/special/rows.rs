//! Finds each place where source singles out particular values: a condition, an arm or a row of a table.

use std::collections::HashSet;

use super::pins::{Fit, Pin, Ways, always, both, is_question, when};
use crate::source::shape::{Shape, bound};
use crate::source::unit::{Function, Unit};
use crate::source::value::{Constants, Names, atoms, bind};
use crate::term::{Tag, Term};

/// Each branch copies the names that it knows, so past this many, all but the parameters are forgotten.
const MOST_NAMES: usize = 200;
const LOOKUPS: &[&str] = &["get", "pop", "setdefault"];
const INSERTIONS: &[&str] = &["set", "insert", "setdefault", "add", "Store"];

/// "When these are so, do this."
pub(super) struct Row<'a> {
    pub(super) function: Option<&'a Function>,
    pub(super) pins: Vec<Pin>,
    /// The atoms of the constant that results, if one does.
    pub(super) answer: Vec<String>,
    pub(super) fails: bool,
    /// Tells the table that it is a row of from the file's others. The rows of conditions have none.
    pub(super) table: Option<u64>,
    pub(super) line: u32,
}

impl Row<'_> {
    /// A row of a table whose use is not known, so that only its own cells can speak against it.
    pub(super) fn loose(table: u64, keys: &[Term], answer: &Term, line: u32) -> Self {
        let pins = keys.iter().map(|key| Pin { subject: Term::nothing(), key: key.clone(), fit: Fit::Whole }).collect();
        Self { function: None, pins, answer: atoms(answer), fails: false, table: Some(table), line }
    }

    pub(super) fn is_loose(&self) -> bool {
        self.pins.iter().all(|pin| pin.subject.is(Tag::Nothing))
    }

    pub(super) fn keys(&self) -> Vec<String> {
        self.pins.iter().flat_map(|pin| atoms(&pin.key)).collect()
    }

    pub(super) fn function_name(&self) -> &str {
        self.function.map_or("", |function| &function.name)
    }

    /// The same for the rows of one table, and for conditions on the same thing in one function.
    pub(super) fn group(&self) -> Group {
        (self.table, self.function.map(std::ptr::from_ref), self.pins.first().map(|pin| pin.subject.digest()))
    }
}

pub(super) type Group = (Option<u64>, Option<*const Function>, Option<u64>);

pub(super) fn rows<'a>(unit: &'a Unit, constants: &Constants) -> Vec<Row<'a>> {
    let mut reader = Reader {
        unit,
        constants,
        function: None,
        local: false,
        line: 1,
        rows: Vec::new(),
        read: HashSet::new(),
        tiers: tiers(unit),
    };
    reader.walk(&unit.root, &mut Names::new(), &always());
    reader.rows
}

/// Whether a function finds its row by order, as in a table of tiers, and never by equality.
pub(super) fn ranks(unit: &Unit, function: &Function) -> bool {
    let open = |part: &&Term| part.kids().iter().all(|side| unit.constants.literal(side).is_none());
    let by_order =
        |part: &Term| (matches!(part.tag(), Tag::Lt | Tag::Le) && open(&part)) || part.called().starts_with("bisect");
    function.term.parts().any(by_order)
        && !function.term.parts().filter(|part| part.is_equality()).any(|part| open(&part))
}

fn tiers(unit: &Unit) -> HashSet<u64> {
    let used =
        unit.functions.iter().filter(|function| ranks(unit, function)).flat_map(|function| function.term.parts());
    let defined = used.collect::<HashSet<_>>().into_iter().flat_map(|part| {
        unit.constants
            .definition(part.word())
            .filter(|value| !value.is(Tag::Func))
            .into_iter()
            .flat_map(Term::parts)
            .chain([part])
    });
    defined.filter(|part| matches!(part.tag(), Tag::List | Tag::Record)).map(Term::digest).collect()
}

/// The rows of a literal: its pairs, or its items if they are rows themselves. The last cell of each is its answer.
pub(super) fn loose_rows<'a>(table: &Term, line: u32) -> Vec<Row<'a>> {
    let row = |(keys, answer, own): (Vec<Term>, &Term, u32)| {
        Row::loose(table.digest(), &keys, answer, if own == 0 { line } else { own })
    };
    entries(table).into_iter().map(row).collect()
}

/// Each entry's keys, answer and line. A table of tables that are keyed by numbers is read as one.
fn entries(table: &Term) -> Vec<(Vec<Term>, &Term, u32)> {
    let mut found = Vec::new();
    for row in table.kids().iter().filter(|row| matches!(row.tag(), Tag::Pair | Tag::List | Tag::Record)) {
        let Some((answer, keys)) =
            row.kids().split_last().filter(|(_, keys)| !keys.is_empty() && keys.iter().all(Term::is_literal))
        else {
            continue;
        };
        let nested = answer.is(Tag::Record)
            && answer.kids().iter().all(|pair| pair.is(Tag::Pair) && pair[0].text().parse::<f64>().is_ok());
        if nested {
            found.extend(
                entries(answer).into_iter().map(|(inner, answer, line)| ([keys, &inner].concat(), answer, line)),
            );
        } else {
            found.push((keys.to_vec(), answer, row.marks().line.max(answer.marks().line)));
        }
    }
    found
}

struct Reader<'a, 'b> {
    unit: &'a Unit,
    constants: &'b Constants,
    function: Option<&'a Function>,
    /// Whether the walk is inside a function, with or without a name.
    local: bool,
    line: u32,
    rows: Vec<Row<'a>>,
    /// Each table that has been read for a function.
    read: HashSet<(u64, u32)>,
    /// The tables whose keys are limits.
    tiers: HashSet<u64>,
}

impl Reader<'_, '_> {
    /// Follows a term, keeping `names` in terms of the function's parameters. `context` is what got the walk here.
    fn walk(&mut self, term: &Term, names: &mut Names, context: &Ways) {
        if term.marks().line != 0 {
            self.line = term.marks().line;
        }
        match (term.tag(), term.kids()) {
            (Tag::Func, _) => self.function(term, names, context),
            (Tag::Block, _) => {
                let statements = term.statements();
                for (index, statement) in statements.iter().enumerate() {
                    // Rust's `if` is the tail of a block of its own.
                    let inner = if statement.is(Tag::Tail) { &statement[0] } else { statement };
                    match inner.tag() {
                        Tag::If => self.choice(inner, statements.get(index + 1).copied(), names, context),
                        _ => self.walk(statement, names, context),
                    }
                }
            }
            (Tag::If | Tag::Choice, _) => self.choice(term, None, names, context),
            (Tag::Let | Tag::Assign, [target, value]) => {
                self.walk(value, names, context);
                if target.is(Tag::Index) || (target.is(Tag::Attr) && self.unit.language.is_script()) {
                    let key = target.kids().get(1).cloned().unwrap_or_else(|| Term::string(target.text()));
                    self.insertion(&target[0], &key, value, names);
                }
                if self.local {
                    let value = self.constants.value(value, names);
                    if names.len() > MOST_NAMES {
                        names.retain(|name, value| value.is_a(Tag::Name, name));
                    }
                    bind(names, target, value);
                }
            }
            (Tag::For | Tag::Gather, [pattern, sequence, rest @ ..]) => {
                self.walk(sequence, names, context);
                let each = Term::op("each", [self.constants.value(sequence, names)]);
                bind(names, pattern, each);
                self.vary(term, names);
                rest.iter().for_each(|part| self.walk(part, names, context));
                self.vary(term, names);
            }
            (Tag::While, [condition, body]) => {
                self.vary(term, names);
                let ways = when(&self.constants.value(condition, names), true);
                self.branch(&ways, body, names.clone(), context, self.line);
                self.vary(term, names);
            }
            (Tag::Assert, _) => {}
            _ if is_question(term) => self.question(term, names, context),
            _ => {
                self.tables(term, names);
                term.kids().iter().for_each(|kid| self.walk(kid, names, context));
            }
        }
    }

    fn function(&mut self, func: &Term, names: &Names, context: &Ways) {
        let mut inner = names.clone();
        inner.extend(bound(&func[0]).into_iter().map(|name| (name.into(), Term::name(name))));
        // A parameter whose default is a table is that table, as a memo is.
        for parameter in func[0].kids().iter().filter(|parameter| parameter.is(Tag::Param)) {
            let default = self.constants.value(&parameter[1], names);
            if default.is(Tag::Record) && !default.kids().is_empty() && parameter[0].is(Tag::Name) {
                bind(&mut inner, parameter, default);
            }
        }
        let outer = (self.function, std::mem::replace(&mut self.local, true));
        self.function = self.unit.function_of(func).or(self.function);
        self.walk(&func[1], &mut inner, context);
        (self.function, self.local) = outer;
    }

    /// Forgets what the names that `term` assigns are worth, but not what they are made from.
    fn vary(&self, term: &Term, names: &mut Names) {
        for (target, value) in term.parts().filter_map(Shape::binding).filter(|_| self.local) {
            for name in bound(target) {
                let Some(old) = names.get(name) else { continue };
                let from = value.parts().filter(|part| part.is(Tag::Name)).filter_map(|part| names.get(part.text()));
                let made = Term::op("varies", std::iter::once(old).chain(from).cloned().collect::<Vec<_>>());
                names.insert(name.into(), made);
            }
        }
    }

    fn choice(&mut self, choice: &Term, next: Option<&Term>, names: &mut Names, context: &Ways) {
        let arms = choice.kids();
        let (start, last) = (
            self.line.max(choice.marks().line),
            arms.chunks_exact(2).remainder().first().filter(|last| !last.is(Tag::Nothing)),
        );
        let mut failed = always();
        for (index, arm) in arms.chunks_exact(2).enumerate() {
            let mut inner = names.clone();
            for part in arm[0].parts() {
                let pattern = match (part.tag(), part.kids()) {
                    (Tag::Matches, [subject, pattern]) | (Tag::Let, [pattern, subject]) => Some((subject, pattern)),
                    (Tag::Op, [subject, case]) if part.text() == "case" => {
                        case.kids().first().map(|pattern| (subject, pattern))
                    }
                    _ => None,
                };
                if let Some((subject, pattern)) = pattern
                    .filter(|(_, pattern)| !bound(pattern).iter().any(|name| name.starts_with(char::is_uppercase)))
                {
                    bind(&mut inner, pattern, self.constants.value(subject, names));
                }
                self.tables(part, names);
            }
            let condition = self.constants.value(&arm[0], &inner);
            let line = arm[0].parts().map(|part| part.marks().line).max().filter(|line| *line != 0).unwrap_or(start);
            // An empty case falls through.
            let falls = self.unit.language.is_script() && arm[1].statements().is_empty();
            let body = arms[2 * index..]
                .chunks(2)
                .filter_map(<[Term]>::last)
                .find(|body| !falls || !body.statements().is_empty())
                .unwrap_or(&arm[1]);
            self.branch(&when(&condition, true), body, inner, context, line);
            failed = if index == 0 { when(&condition, false) } else { always() };
        }
        let leaves = arms
            .get(1)
            .and_then(|body| body.statements().pop())
            .is_some_and(|last| matches!(last.tag(), Tag::Return | Tag::Throw));
        match (last, next.filter(|_| leaves)) {
            (Some(last), _) => self.branch(&failed, last, names.clone(), context, start),
            (None, Some(next)) if !next.is(Tag::If) => self.add(&failed, next, names, context, start),
            _ => self.add(&failed, &Term::nothing(), names, context, start),
        }
        self.vary(choice, names);
    }

    fn branch(&mut self, ways: &Ways, body: &Term, mut names: Names, context: &Ways, line: u32) {
        let before = names.clone();
        self.walk(body, &mut names, &both(context, ways));
        // The walk has bound what the last statement assigns, so that one is read as it stood.
        self.add(ways, body, if body.statements().len() == 1 { &before } else { &names }, context, line);
    }

    fn add(&mut self, ways: &Ways, body: &Term, names: &Names, context: &Ways, line: u32) {
        let demanding: Ways = ways.iter().filter(|pins| !pins.is_empty()).cloned().collect();
        if demanding.is_empty() {
            return;
        }
        let endings = body.endings();
        let results = endings
            .iter()
            .map(|ending| self.constants.value(ending.binding().map_or(ending, |(_, value)| value), names));
        let answer: Vec<String> = results.filter(Term::is_literal).flat_map(|result| atoms(&result)).collect();
        let fails = !endings.is_empty() && endings.iter().all(|ending| ending.is_failure());
        for pins in both(context, &demanding) {
            self.rows.push(Row { function: self.function, pins, answer: answer.clone(), fails, table: None, line });
        }
    }

    /// A comparison can steer the result with no `if`: as the result, a factor, an index, or one side of an `or`.
    fn question(&mut self, term: &Term, names: &mut Names, context: &Ways) {
        let (asked, line) = (self.constants.value(term, names), self.line);
        let given = asked
            .parts()
            .filter(|part| part.is(Tag::And))
            .filter_map(|and| and.kids().last())
            .find(|last| last.is_literal());
        self.add(&when(&asked, true), given.unwrap_or(&Term::bool(true)), names, context, line);
        self.add(&when(&asked, false), &Term::bool(false), names, context, line);
        let mut pending: Vec<&Term> = term.kids().iter().collect();
        while let Some(part) = pending.pop() {
            if is_question(part) { pending.extend(part.kids()) } else { self.walk(part, names, context) }
        }
    }

    fn tables(&mut self, term: &Term, names: &Names) {
        match (term.tag(), term.kids(), term.receiver()) {
            (Tag::Index, [table, subject], _) => self.lookup(table, subject, names),
            (Tag::Call, [_, key, value], Some(table)) if INSERTIONS.contains(&term.called()) => {
                self.insertion(table, key, value, names);
                if LOOKUPS.contains(&term.called()) {
                    self.lookup(table, key, names);
                }
            }
            (Tag::Call, [_, subject, ..], Some(table)) if LOOKUPS.contains(&term.called()) => {
                self.lookup(table, subject, names)
            }
            (Tag::List | Tag::Record, [first, ..], _) if !first.is_scalar() && !self.tiers.contains(&term.digest()) => {
                let rows = loose_rows(&self.constants.value(term, names), self.line);
                self.rows.extend(rows);
            }
            _ => {}
        }
    }

    fn lookup(&mut self, table: &Term, subject: &Term, names: &Names) {
        let table = self.constants.value(table, names);
        let subject = if table.is(Tag::Record) { self.constants.value(subject, names) } else { return };
        if subject.is_literal()
            || !self.read.insert((table.digest(), self.function.map_or(0, |function| function.line)))
        {
            return;
        }
        for (keys, answer, _) in entries(&table) {
            let pins = keys.into_iter().map(|key| Pin { subject: subject.clone(), key, fit: Fit::Whole }).collect();
            let answer = if answer.is_literal() { atoms(answer) } else { Vec::new() };
            self.rows.push(Row {
                function: self.function,
                pins,
                answer,
                fails: false,
                table: Some(table.digest()),
                line: self.line,
            });
        }
    }

    fn insertion(&mut self, table: &Term, key: &Term, value: &Term, names: &Names) {
        let [key, value] = [key, value].map(|part| self.constants.value(part, names));
        if key.is_literal() && value.is_literal() {
            self.rows.push(Row::loose(table.digest(), &[key], &value, self.line));
        }
    }
}
