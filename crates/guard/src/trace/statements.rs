//! Follows statements: blocks, bindings, branches and loops.

use super::claims::normal;
use super::event::{Role, guard};
use super::fold::{fold, is_binder, truth};
use super::machine::{Flow, Machine};
use crate::syntax::Language;
use crate::term::{Tag, Term};

/// A longer range is followed this far, and the rest of it as one round. So is all of one inside two others.
const UNROLLED: i64 = 10;

/// An item of a sequence, and the guard that it is under if it stands for items that are not known.
pub(super) type Row = (Term, Option<Term>);

impl Machine<'_> {
    /// Follows a statement, or an expression whose value is not used.
    pub(super) fn exec(&mut self, term: &Term) {
        self.statement(term, false);
    }

    pub(super) fn statement(&mut self, term: &Term, wanted: bool) -> Term {
        if self.flow != Flow::Next {
            return Term::nothing();
        }
        if !matches!(term.tag(), Tag::Block | Tag::Nothing) {
            self.reach(term);
        }
        match term.tag() {
            Tag::Block => return self.block(term, wanted),
            Tag::Tail => return self.statement(&term[0], wanted),
            Tag::If => return self.branch(term.kids(), wanted),
            Tag::Let | Tag::Assign => return self.assignment(term),
            Tag::For => {
                let outside = self.guards.len();
                self.repeat(&term[0], &term[1], |machine| {
                    if machine.guards.len() > outside {
                        machine.vary(&term[2], machine.scope);
                    }
                    machine.exec(&term[2]);
                });
            }
            Tag::While => self.repeat_while(term),
            Tag::Try => self.attempt(term),
            Tag::With => self.with(term),
            Tag::Return => self.give_back(term),
            Tag::Break | Tag::Continue => {
                let flow = if term.is(Tag::Break) { Flow::Break } else { Flow::Continue };
                self.exit(flow, self.loops.last().copied().unwrap_or(0));
            }
            Tag::Throw => self.throw(&term[0]),
            Tag::Assert if truth(&term[0]) == Some(false) && term[0].is_scalar() => self.fail(true),
            Tag::Assert => {
                let claim = self.eval(&term[0]);
                self.check(claim);
            }
            Tag::Glob => self.import_all(&term[0]),
            Tag::Mod => self.module(term),
            _ if wanted => return self.eval(term),
            _ => self.effect(term),
        }
        Term::nothing()
    }

    pub(super) fn reach(&mut self, term: &Term) {
        if term.marks().line != 0 {
            self.site.line = term.marks().line;
            if self.frames.len() <= 1 {
                self.origin = self.site.clone();
            }
        }
    }

    fn effect(&mut self, term: &Term) {
        // `ready && assert(x)` is a branch.
        if matches!(term.tag(), Tag::And | Tag::Or) && term.kids().len() == 2 {
            let condition = if term.is(Tag::And) { term[0].clone() } else { term[0].clone().negated() };
            self.branch(&[condition, term[1].clone()], false);
            return;
        }
        let promises = self.promised.len();
        let value = self.eval(term);
        self.step(value);
        let dropped = self.promised.split_off(promises.min(self.promised.len()));
        self.add_guard(dropped, "unawaited");
    }

    fn block(&mut self, block: &Term, wanted: bool) -> Term {
        let scope = if block.text() == "scope" { self.new_scope(Some(self.scope)) } else { self.scope };
        self.in_scope(scope, |machine| {
            machine.hoist(block);
            let mut value = Term::nothing();
            for statement in block.kids().iter().filter(|statement| statement.text() != "hoisted") {
                value = machine.statement(statement, wanted && statement.is(Tag::Tail));
            }
            value
        })
    }

    /// Functions and types come first, so that imports and constants can be told from them wherever they stand.
    pub(super) fn hoist(&mut self, block: &Term) {
        let hoisted = || {
            block
                .kids()
                .iter()
                .filter(|statement| matches!(statement.tag(), Tag::Let | Tag::Block) && statement.text() == "hoisted")
        };
        let defines =
            |statement: &&Term| statement.is(Tag::Let) && matches!(statement[1].tag(), Tag::Func | Tag::Class);
        let (imports, constants): (Vec<&Term>, Vec<&Term>) =
            hoisted().filter(|s| !defines(s)).partition(|s| s.is(Tag::Block));
        // A constant may use one that is written after it, so constants are worked out twice.
        let again = constants.iter().copied().filter(|_| constants.len() > 1);
        for statement in hoisted().filter(defines).chain(imports).chain(constants.iter().copied()).chain(again) {
            self.exec(statement);
        }
    }

    fn assignment(&mut self, term: &Term) -> Term {
        let promises = self.promised.len();
        let value = self.eval(&term[1]);
        let value = self.identified(value);
        let held = self.promised.split_off(promises.min(self.promised.len()));
        if !held.is_empty() {
            self.held.insert(term[0].text().to_owned(), held);
        }
        if matches!(value.tag(), Tag::Call | Tag::Index) && matches!(term[1].tag(), Tag::Call | Tag::Await | Tag::Index)
        {
            self.emit(Role::Bind, value.clone());
        }
        self.bind(&term[0], value.clone(), term.is(Tag::Let));
        value
    }

    /// Matches a value with a pattern. `declare` makes new names, where otherwise old ones are assigned to.
    pub(super) fn bind(&mut self, pattern: &Term, value: Term, declare: bool) {
        match pattern.tag() {
            Tag::Nothing | Tag::Path => {}
            Tag::Name if pattern.text() == "_" => {}
            Tag::Name => {
                let value = self.identified(value);
                match if declare { Some(self.scope) } else { self.holder(self.scope, pattern.text()) } {
                    Some(scope) => self.set(scope, pattern.text(), value),
                    None => self.assign_global(pattern.text(), value),
                }
            }
            Tag::Param => {
                let missing = value.is(Tag::Nothing) || value.is_a(Tag::Null, "undefined");
                let value = if missing && !pattern[1].is(Tag::Nothing) { self.eval(&pattern[1]) } else { value };
                self.bind(&pattern[0], value, declare);
            }
            Tag::List => {
                let star = pattern.kids().iter().position(|part| part.is(Tag::Spread));
                for (index, part) in pattern.kids().iter().enumerate() {
                    // What follows a star is counted from the end.
                    let after = pattern.kids().len() - 1 - index;
                    let end = value.kids().len().saturating_sub(after);
                    let item = match (part.is(Tag::Spread), value.kids().get(index..end)) {
                        (false, _) if star.is_some_and(|star| star < index) => {
                            self.index(value.clone(), Term::number(-1.0 - after as f64))
                        }
                        (true, Some(rest)) if value.is(Tag::List) => Term::of(Tag::List, rest),
                        (true, _) => Term::op("rest", [value.clone(), Term::number(index)]),
                        (false, _) => self.index(value.clone(), Term::number(index)),
                    };
                    self.bind(if part.is(Tag::Spread) { &part[0] } else { part }, item, declare);
                }
            }
            Tag::Record => {
                for part in pattern.kids() {
                    match part.kids() {
                        [key, inner] => {
                            let member = self.member(value.clone(), key.text());
                            self.bind(inner, member, declare);
                        }
                        [rest] => self.bind(rest, Term::op("rest", [value.clone()]), declare),
                        _ => {}
                    }
                }
            }
            Tag::Attr | Tag::Index => self.assign_member(pattern, value),
            _ => {
                for (index, part) in
                    pattern.kids().iter().enumerate().filter(|(_, part)| !part.is(Tag::Name) || is_binder(part))
                {
                    let inner = match pattern.text() {
                        name if value.is(Tag::Call) && value.word() == name && index < value.arguments().len() => {
                            value[index + 1].clone()
                        }
                        "Some" | "Ok" => value.clone().attr("unwrap").call([]),
                        "Err" => value.clone().attr("unwrap_err").call([]),
                        name => Term::op(name, [value.clone(), Term::number(index)]),
                    };
                    self.bind(part, inner, declare);
                }
            }
        }
    }

    /// Follows each arm that can be taken. A failing arm leaves no condition on the others: it is a check.
    pub(super) fn branch(&mut self, arms: &[Term], wanted: bool) -> Term {
        let before = self.guards.len();
        let mut values: Vec<(Term, Term)> = Vec::new();
        let mut flows = Vec::new();
        let mut exhaustive = false;
        for arm in arms.chunks(2) {
            let (condition, body) = match arm {
                [condition, body] => {
                    self.reach(condition);
                    let condition = self.eval(condition);
                    (normal(&self.settle(condition), self.language), body)
                }
                _ => (Term::bool(true), &arm[0]),
            };
            // The last arm of a `match` on a result takes what the one before it left.
            let is_rest = self.guards[before..].iter().any(|earlier| earlier[0] == condition);
            let known = if is_rest { Some(true) } else { self.known(&condition) };
            if known == Some(false) {
                continue;
            }
            exhaustive = known == Some(true);
            if exhaustive && flows.is_empty() {
                return self.statement(body, wanted);
            }
            let outer = std::mem::take(&mut self.failed);
            let taken = (!exhaustive).then(|| guard("if", [condition.clone()]));
            let value = self.under(taken, |machine| machine.statement(body, wanted));
            let failed = std::mem::replace(&mut self.failed, outer);
            let flow = std::mem::replace(&mut self.flow, Flow::Next);
            values.extend((flow == Flow::Next).then(|| (condition.clone(), value)));
            flows.push(flow);
            if exhaustive {
                break;
            }
            self.guards.push(guard(if failed { "checked" } else { "if" }, [condition.negated()]));
        }
        self.guards.truncate(before);
        if exhaustive && !flows.contains(&Flow::Next) {
            self.flow = flows.into_iter().find(|flow| *flow != Flow::Stop).unwrap_or(Flow::Stop);
        }
        let either = |otherwise, (condition, value)| Term::of(Tag::Choice, [condition, value, otherwise]);
        let last = values.pop().map_or_else(Term::nothing, |(_, value)| value);
        if wanted { values.into_iter().rev().fold(last, either) } else { Term::nothing() }
    }

    /// A condition's value, where it rests on nothing that a step may have changed.
    pub(super) fn known(&self, condition: &Term) -> Option<bool> {
        truth(condition).filter(|_| !condition.parts().any(|part| self.is_unknown(part)))
    }

    /// Whether this is a list or record whose items may have changed since it was written down.
    pub(super) fn is_unknown(&self, value: &Term) -> bool {
        let object = value.marks().object;
        matches!(value.tag(), Tag::List | Tag::Record) && object != 0 && self.dirty.contains(&object)
    }

    /// An empty list that has a name, and is given to other code, is there to be filled.
    pub(super) fn hand_over(&mut self, value: &Term) {
        let is_empty = |part: &&Term| matches!(part.tag(), Tag::List | Tag::Record) && part.kids().is_empty();
        self.dirty.extend(value.parts().filter(is_empty).map(|part| part.marks().object));
    }

    pub(super) fn rows(&mut self, sequence: &Term) -> Vec<Row> {
        let unknown =
            |sequence: &Term| (Term::other("item", [sequence.clone()]), Some(guard("each", [sequence.clone()])));
        let numbered = |rows: Vec<Row>| {
            let row = |(index, (item, guard)): (usize, Row)| {
                let index = if guard.is_some() { Term::other("position", [item.clone()]) } else { Term::number(index) };
                (Term::of(Tag::List, [index, item]), guard)
            };
            rows.into_iter().enumerate().map(row).collect()
        };
        let unrolled = if self.ranges < 2 { UNROLLED } else { 0 };
        let inner = sequence.kids().last().filter(|inner| !self.is_unknown(inner));
        let method =
            (sequence.is(Tag::Call) && sequence.kids().len() == 1).then(|| sequence[0].kids().first()).flatten();
        let inner = method.filter(|inner| !self.is_unknown(inner)).or(inner);
        let pairs = |record: &Term, pick: &dyn Fn(&Term) -> Term| {
            let row = |pair: &Term| if pair.is(Tag::Pair) { (pick(pair), None) } else { unknown(pair) };
            record.kids().iter().map(row).collect()
        };
        let name = if sequence.is(Tag::Op) { sequence.text() } else { sequence.word() };
        match (sequence.tag(), name, inner) {
            _ if self.is_unknown(sequence) => vec![unknown(sequence)],
            (Tag::List, ..) => {
                let row =
                    |item: &Term| if item.is(Tag::Spread) { self.rows(&item[0]) } else { vec![(item.clone(), None)] };
                sequence.kids().iter().flat_map(row).collect()
            }
            (Tag::Record, ..) => pairs(sequence, &|pair| pair[0].clone()),
            (Tag::Op, "range", _) => range(sequence, unrolled),
            (Tag::Op, "entries", Some(none)) if none.is(Tag::Null) => Vec::new(),
            (Tag::Str, ..) => sequence.text().chars().map(|letter| (Term::string(&letter.to_string()), None)).collect(),
            (Tag::Op, "Map", Some(entries)) => self.rows(entries),
            (Tag::Call | Tag::Op, "items" | "entries" | "keys" | "values", Some(record)) if record.is(Tag::Record) => {
                pairs(record, &|pair| match name {
                    "keys" => pair[0].clone(),
                    "values" => pair[1].clone(),
                    _ => Term::of(Tag::List, pair.kids()),
                })
            }
            (Tag::Op, "entries", Some(count)) if count.is(Tag::Num) => {
                let rounds = range(&Term::op("range", [Term::number(0), count.clone()]), unrolled);
                rounds.into_iter().map(|(index, guard)| (Term::of(Tag::List, [index]), guard)).collect()
            }
            (Tag::Call | Tag::Op, "enumerate" | "entries", Some(list)) if list.is(Tag::List) => {
                numbered(self.rows(list))
            }
            (Tag::Call, "sorted" | "list" | "tuple" | "freeze", Some(table))
                if sequence.kids().len() == 2 && !table.is(Tag::Name) =>
            {
                self.rows(table)
            }
            (Tag::Call, "zip" | "product", _) => self.combined(sequence).unwrap_or_else(|| vec![unknown(sequence)]),
            _ => vec![unknown(sequence)],
        }
    }

    fn combined(&mut self, call: &Term) -> Option<Vec<Row>> {
        let receiver = call[0].kids().iter().filter(|receiver| receiver.is(Tag::List));
        let mut rows: Vec<Vec<Term>> = vec![Vec::new()];
        for (place, column) in receiver.chain(call.arguments()).enumerate() {
            let items: Vec<Term> = self
                .rows(column)
                .into_iter()
                .map(|(item, guard)| guard.is_none().then_some(item))
                .collect::<Option<_>>()?;
            let extended = |row: &Vec<Term>, item: &Term| row.iter().chain([item]).cloned().collect();
            rows = if call.word() == "zip" && place > 0 {
                rows.iter().zip(&items).map(|(row, item)| extended(row, item)).collect()
            } else if rows.len() * items.len() < 10_000 {
                rows.iter().flat_map(|row| items.iter().map(move |item| extended(row, item))).collect()
            } else {
                return None;
            };
        }
        Some(rows.into_iter().map(|row| (Term::new(Tag::List, "tuple", row), None)).collect())
    }

    pub(super) fn repeat(&mut self, pattern: &Term, sequence: &Term, mut body: impl FnMut(&mut Self)) {
        let sequence = self.eval(sequence);
        self.each(&sequence, |machine, _, item| {
            machine.bind(pattern, item, true);
            body(machine);
        });
    }

    pub(super) fn each(&mut self, sequence: &Term, mut body: impl FnMut(&mut Self, usize, Term)) {
        let exits = self.exits.len();
        let rows = self.rows(sequence);
        let counts = u32::from(sequence.is_a(Tag::Op, "range"));
        self.ranges += counts;
        for (index, (item, unknown)) in rows.into_iter().enumerate() {
            if self.fuel == 0 && index > 0 {
                self.emit(Role::Check, Term::other("row", [item]));
                continue;
            }
            let uncertain = unknown.is_some();
            let (outer, round) = (self.failed, self.exits.len());
            self.under(unknown, |machine| {
                machine.loops.push(machine.guards.len());
                body(machine, index, item);
                machine.loops.pop();
            });
            self.failed = outer;
            self.close(Flow::Continue, round);
            if uncertain && self.flow == Flow::Break {
                let mark = self
                    .events
                    .iter()
                    .rposition(|event| event.guards.len() <= self.guards.len())
                    .map_or(0, |at| at + 1);
                self.add_guard(mark..self.events.len(), "first round only");
            }
            if uncertain {
                self.flow = Flow::Next;
            } else if self.flow != Flow::Next {
                break;
            }
        }
        self.ranges -= counts;
        self.close(Flow::Break, exits);
    }

    /// Code that may run many times is followed once, so the counters and flags that it sets have no one value.
    pub(super) fn vary(&mut self, body: &Term, scope: usize) {
        let sets = |part: &&Term| {
            part.is(Tag::Assign) || (part.is(Tag::Let) && self.language == Language::Python && scope == self.scope)
        };
        for name in
            body.parts().filter(sets).map(|part| &part[0]).filter(|target| target.is(Tag::Name)).collect::<Vec<_>>()
        {
            let Some(holder) = self.holder(scope, name.text()) else { continue };
            if let Some(start) = self.get(holder, name.text()).filter(Term::is_scalar) {
                self.set(holder, name.text(), Term::other("varying", [start]));
            }
        }
    }

    fn repeat_while(&mut self, term: &Term) {
        self.vary(&term[1], self.scope);
        let condition = self.eval(&term[0]);
        let condition = self.settle(condition);
        if self.known(&condition) != Some(false) {
            self.each(&Term::op("while", [condition]), |machine, _, _| machine.exec(&term[1]));
        }
    }

    fn give_back(&mut self, term: &Term) {
        let value = self.statement(&term[0], true);
        if self.flow != Flow::Next {
            return;
        }
        let base = self.frames.last().map_or(0, |frame| frame.base).min(self.guards.len());
        let conditions = self.guards[base..].to_vec();
        if let Some(frame) = self.frames.last_mut().filter(|_| !self.failed) {
            frame.returns.push((conditions, value));
        }
        self.exit(Flow::Return, base);
    }
}

fn range(range: &Term, unrolled: i64) -> Vec<Row> {
    let length = |end: &Term| match end.arguments() {
        [table] if end.word() == "len" && table.is(Tag::List) && !table.kids().is_empty() => {
            Some(table.kids().len() as i64)
        }
        _ => None,
    };
    let span = |start: Term, end: Term| (Term::other("counter", [start.clone()]), Some(guard("span", [start, end])));
    match (range[0].as_integer(), fold(range[1].clone()).as_integer(), length(&range[1])) {
        (Some(start), _, Some(end)) => (start..end).take(100_000).map(|index| (Term::number(index), None)).collect(),
        (Some(start), Some(end), _) => {
            let far = start.saturating_add(unrolled);
            let first = (start..end.min(far)).map(|index| (Term::number(index), None));
            first.chain((end > far).then(|| span(Term::number(far), Term::number(end)))).collect()
        }
        _ => vec![(Term::other("item", [range.clone()]), Some(guard("each", [range.clone()])))],
    }
}
