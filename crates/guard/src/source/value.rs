//! Works out what an expression is worth, so that a name, a sum or a small helper does not hide a literal.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::shape::{Shape, bound, visit};
use crate::term::{Tag, Term, keyword, positional};
use crate::trace::{fold, truth};

/// How many terms one evaluation may look at.
const FUEL: u32 = 20_000;
/// How many names and calls may be followed from one another, which also ends a cycle.
const DEPTH: u32 = 6;
/// The most terms that a helper may have and still be read in place of its call.
const SMALL: usize = 120;
/// Calls that hand their argument or receiver on, as far as its atoms go.
const CONVERSIONS: &[&str] = &[
    "str",
    "int",
    "float",
    "list",
    "tuple",
    "set",
    "frozenset",
    "repr",
    "string",
    "from",
    "new",
    "of",
    "into",
    "to_string",
    "toString",
    "clone",
    "unwrap",
    "freeze",
    "stringify",
    "resolve",
    "items",
    "entries",
    "int32",
    "int64",
    "float64",
    "uint",
    "uint32",
    "uint64",
    "parse",
    "collect",
    "encode",
    "decode",
    "as_bytes",
    "dumps",
    "Itoa",
    "parseInt",
    "tostring",
];

/// What each local name stands for.
pub(super) type Names = HashMap<String, Term>;

/// What a file defines once, outside its functions. A member of a class goes by a dot and its name.
#[derive(Clone, Default)]
pub(super) struct Constants {
    own: Names,
    /// What the other files of the change define.
    imported: Rc<Names>,
    /// Whether calls of these functions are read in place.
    helpers: Rc<HashSet<u64>>,
}

impl Constants {
    pub(super) fn of(root: &Term) -> Self {
        let (mut own, mut varying) = (Names::new(), HashSet::new());
        visit(root, |place| {
            let Some((target, value)) = place.term.binding() else { return };
            if place.is_in(Tag::Func) {
                return varying
                    .extend(bound(target).into_iter().filter(|_| place.term.is(Tag::Assign)).map(String::from));
            }
            let mut names = Names::new();
            bind(&mut names, target, value.clone());
            for (name, value) in names.into_iter().filter(|(name, value)| !value.is_a(Tag::Name, name)) {
                let name = if place.is_in(Tag::Class) { format!(".{name}") } else { name };
                if own.insert(name.clone(), value.clone()).is_some_and(|earlier| earlier != value) {
                    varying.insert(name);
                }
            }
        });
        own.retain(|name, _| !varying.contains(name));
        Self { own, ..Self::default() }
    }

    /// The constants of each file, able to see those of the others and to look into the functions that `is_new` picks.
    pub(super) fn together(files: &[&Constants], is_new: impl Fn(&Term) -> bool) -> Vec<Self> {
        let all = || files.iter().flat_map(|file| &file.own);
        let defined =
            all().filter(|(_, value)| !matches!(value.root().tag(), Tag::Import | Tag::Path) || value.is(Tag::Call));
        let imported: Rc<Names> = Rc::new(defined.map(|(name, value)| (name.clone(), value.clone())).collect());
        let functions = all().map(|(_, value)| value).filter(|value| value.is(Tag::Func) && is_new(value));
        let helpers: Rc<HashSet<u64>> =
            Rc::new(functions.filter(|function| function.parts().nth(SMALL).is_none()).map(Term::digest).collect());
        files
            .iter()
            .map(|file| Self { own: file.own.clone(), imported: imported.clone(), helpers: helpers.clone() })
            .collect()
    }

    pub(super) fn definition(&self, name: &str) -> Option<&Term> {
        self.own.get(name)
    }

    /// The term with each known name replaced, and with all worked out that can be.
    pub(super) fn value(&self, term: &Term, names: &Names) -> Term {
        Evaluation { constants: self, fuel: Cell::new(FUEL) }.value(term, names, 0)
    }

    pub(super) fn literal(&self, term: &Term) -> Option<Term> {
        Some(self.value(term, &Names::new())).filter(Term::is_literal)
    }

    pub(super) fn number(&self, term: &Term) -> Option<f64> {
        self.literal(term)?.as_number()
    }
}

/// Gives each name of a pattern its part of a value.
pub(super) fn bind(names: &mut Names, pattern: &Term, value: Term) {
    match pattern.tag() {
        Tag::Name => drop(names.insert(pattern.text().into(), value)),
        Tag::Param | Tag::Spread => bind(names, &pattern[0], value),
        Tag::Pair => bind(names, &pattern[1], fold(value.attr(pattern[0].text()))),
        Tag::List => {
            for (index, part) in pattern.kids().iter().enumerate() {
                bind(names, part, fold(Term::of(Tag::Index, [value.clone(), Term::number(index)])));
            }
        }
        Tag::Record | Tag::Other => pattern.kids().iter().for_each(|part| bind(names, part, value.clone())),
        _ => {}
    }
}

/// What a function's parameters stand for in one call. One that is not given keeps its default.
pub(super) fn pass(parameters: &[Term], arguments: &[Term]) -> Names {
    let mut names = Names::new();
    let mut given = positional(arguments).into_iter();
    for parameter in parameters {
        let value = match keyword(arguments, parameter[0].text().trim_start_matches('$')) {
            _ if parameter[0].is_a(Tag::Spread, "") => Term::of(Tag::List, given.by_ref().collect::<Vec<_>>()),
            Some(named) => named.clone(),
            None => given.next().unwrap_or_else(|| parameter[1].clone()),
        };
        bind(&mut names, parameter, value);
    }
    names
}

/// The numbers, strings and words of a term, each spelled one way, so that `237` and `"237"` are alike.
pub(super) fn atoms(term: &Term) -> Vec<String> {
    let mut found = Vec::new();
    let mut pending = vec![term];
    for _ in 0..FUEL {
        let Some(next) = pending.pop() else { break };
        match next.tag() {
            Tag::Null => found.push("nil".into()),
            Tag::Str | Tag::Num | Tag::Bool => found.push(next.text().into()),
            Tag::Pair => pending.push(&next[1]),
            Tag::Index => pending.push(&next[0]),
            _ => pending.extend(next.kids().iter().rev()),
        }
    }
    found
}

struct Evaluation<'a> {
    constants: &'a Constants,
    fuel: Cell<u32>,
}

impl Evaluation<'_> {
    fn value(&self, term: &Term, names: &Names, depth: u32) -> Term {
        if term.is_scalar() || matches!(term.tag(), Tag::Func | Tag::Class) || self.fuel.get() == 0 {
            return term.clone();
        }
        self.fuel.set(self.fuel.get() - 1);
        if let Some(local) = names.get(term.text()).filter(|_| term.is(Tag::Name)) {
            return local.clone();
        }
        if let Some(constant) = self
            .lookup(term, names)
            .filter(|found| depth < DEPTH && !matches!(found.tag(), Tag::Func | Tag::Class | Tag::Import))
        {
            return self.value(constant, &Names::new(), depth + 1);
        }
        if term.is(Tag::Path) {
            return term.clone();
        }
        let kids: Vec<Term> = term.kids().iter().map(|kid| self.value(kid, names, depth)).collect();
        let line = term.marks().line;
        let term = term.with_kids(kids).marked(|marks| marks.line = line);
        let inlined = (term.is(Tag::Call) && depth < DEPTH).then(|| self.inline(&term, names, depth + 1)).flatten();
        inlined.or_else(|| compute(&term)).unwrap_or_else(|| fold(term))
    }

    fn lookup(&self, term: &Term, names: &Names) -> Option<&Term> {
        let Constants { own, imported, .. } = self.constants;
        let name = term.word();
        let member = || own.get(&format!(".{name}"));
        match term.tag() {
            Tag::Name if !names.contains_key(name) => own.get(name).or_else(|| imported.get(name)),
            Tag::Path => imported.get(name).or_else(member),
            Tag::Attr => match own.get(term[0].text()).filter(|_| term[0].is(Tag::Name)).unwrap_or(&term[0]) {
                owner if owner.root().is(Tag::Import) => imported.get(name),
                owner if owner.is(Tag::Class) || ["self", "cls", "this"].contains(&owner.text()) => member(),
                _ => None,
            },
            _ => None,
        }
    }

    /// What a call of a small new helper comes to, or one of a closure that makes a value on first use.
    fn inline(&self, call: &Term, names: &Names, depth: u32) -> Option<Term> {
        if let ("new" | "get_or_init", [make]) = (call.called(), call.arguments()) {
            return make
                .is(Tag::Func)
                .then(|| self.result(&make[1].statements(), Names::new(), depth))?
                .filter(Term::is_literal);
        }
        let local = call[0].is(Tag::Func).then(|| &call[0]);
        let function = local.or_else(|| {
            self.lookup(&call[0], names).filter(|found| self.constants.helpers.contains(&found.digest()))
        })?;
        let declared = function[0].kids();
        let receiver = declared.first().is_some_and(|first| ["self", "cls"].contains(&first[0].text()));
        let mut inner = if local.is_some() { names.clone() } else { Names::new() };
        inner.extend(pass(&declared[usize::from(receiver)..], call.arguments()));
        self.result(&function[1].statements(), inner, depth)
    }

    /// What statements return, if they hold nothing but declarations and branches.
    fn result(&self, statements: &[&Term], mut names: Names, depth: u32) -> Option<Term> {
        for (index, statement) in statements.iter().enumerate() {
            self.fuel.set(self.fuel.get().checked_sub(1)?);
            match (statement.tag(), statement.kids()) {
                (Tag::Let | Tag::Assign, [target, value]) => {
                    let value = self.value(value, &names, depth);
                    bind(&mut names, target, value);
                }
                (Tag::Return | Tag::Tail, [inner]) if matches!(inner.tag(), Tag::Block | Tag::If) => {
                    return self.result(&[&inner.statements(), &statements[index + 1..]].concat(), names, depth);
                }
                (Tag::Return | Tag::Tail, [value]) => return Some(self.value(value, &names, depth)),
                (Tag::If, arms) => {
                    let then = |branch: Option<&Term>| {
                        let taken = branch.map(Shape::statements).unwrap_or_default();
                        self.result(&[&taken, &statements[index + 1..]].concat(), names.clone(), depth)
                    };
                    let last = then(arms.chunks_exact(2).remainder().first()).unwrap_or_else(Term::nothing);
                    return arms.chunks_exact(2).rev().try_fold(last, |otherwise, arm| {
                        let choice = Term::of(
                            Tag::Choice,
                            [self.value(&arm[0], &names, depth), then(Some(&arm[1]))?, otherwise],
                        );
                        Some(compute(&choice).unwrap_or(choice))
                    });
                }
                (Tag::Str | Tag::Import, _) => {}
                _ => return None,
            }
        }
        None
    }
}

/// What the inventory's folding leaves as it is written, since there the spelling matters.
fn compute(term: &Term) -> Option<Term> {
    match (term.tag(), term.text(), term.kids()) {
        (Tag::Name, "None", _) => Some(Term::null()),
        (Tag::Choice, _, [condition, then, otherwise]) => {
            Some(if truth(condition)? { then } else { otherwise }.clone())
        }
        (Tag::Op, "bytes", [text]) | (Tag::Op, "cast", [_, text]) => Some(text.clone()),
        (Tag::Op, "char", [text]) => Some(Term::string(text.text().get(1..text.text().len().checked_sub(1)?)?)),
        (Tag::Op, operator, [left, right]) => arithmetic(operator, left.as_number()?, right.as_number()?),
        (Tag::Other, "negative_literal-", [size]) => Some(Term::number(-size.as_number()?)),
        (Tag::Other, kind, [value, ..]) if kind.starts_with("type_cast") => Some(value.clone()),
        (Tag::Attr, "length" | "count" | "size", [whole]) => size(whole),
        (Tag::Call, _, [_, _, table]) if term.called() == "defaultdict" => Some(table.clone()),
        (Tag::Call, ..) => call(term),
        _ => None,
    }
}

fn call(call: &Term) -> Option<Term> {
    let name = call.called();
    let receiver = call.receiver().filter(|receiver| receiver.is_literal());
    let given: Vec<Term> = receiver
        .into_iter()
        .chain(call.arguments())
        .filter(|given| !given.is_a(Tag::Keyword, "type"))
        .cloned()
        .collect();
    if !given.iter().all(Term::is_literal)
        || call.is_failure()
        || (receiver.is_none() && call.receiver().is_some_and(|owner| !matches!(owner.tag(), Tag::Name | Tag::Import)))
    {
        return None;
    }
    let pairs = |rows: &Term| {
        let pair = |row: &Term| {
            (row.is(Tag::List) && row.kids().len() == 2)
                .then(|| Term::of(Tag::Pair, row.kids()).marked(|marks| marks.line = row.marks().line))
        };
        rows.kids().iter().map(pair).collect::<Option<Vec<_>>>().map(|pairs| Term::of(Tag::Record, pairs))
    };
    let joined = |items: &Term, between: &str| Term::string(&atoms(items).join(between));
    let numbers = |items: &[Term]| {
        items.iter().flat_map(atoms).map(|atom| atom.parse::<f64>().ok()).collect::<Option<Vec<f64>>>()
    };
    let builds =
        (name.starts_with(char::is_uppercase) && !call[0].is(Tag::Attr)) || ["date", "datetime"].contains(&name);
    match (name.to_lowercase().replace('_', "").as_str(), given.as_slice()) {
        ("len" | "count", [whole]) => size(whole),
        ("zip", [keys, values]) => Some(Term::of(
            Tag::List,
            keys.kids()
                .iter()
                .zip(values.kids())
                .map(|(key, value)| Term::of(Tag::List, [key.clone(), value.clone()]))
                .collect::<Vec<_>>(),
        )),
        ("chars", [text]) => Some(text.clone()),
        ("sum", [items]) => Some(Term::number(numbers(items.kids())?.iter().sum::<f64>())),
        ("max", all) => numbers(all)?.into_iter().reduce(f64::max).map(Term::number),
        ("min", all) => numbers(all)?.into_iter().reduce(f64::min).map(Term::number),
        ("abs", [number]) => Some(Term::number(number.as_number()?.abs())),
        ("chr" | "fromcharcode", codes) => numbers(codes)?
            .into_iter()
            .map(|code| char::from_u32(code as u32))
            .collect::<Option<String>>()
            .map(|text| Term::string(&text)),
        ("lower" | "tolower" | "tolowercase" | "casefold", [text]) => Some(Term::string(&text.text().to_lowercase())),
        ("upper" | "toupper" | "touppercase", [text]) => Some(Term::string(&text.text().to_uppercase())),
        ("strip" | "trim" | "trimspace", [text]) => Some(Term::string(text.text().trim())),
        ("join", [between, items] | [items, between]) if items.is(Tag::List) && between.is(Tag::Str) => {
            Some(joined(items, between.text()))
        }
        ("concat" | "concat!", [items]) if items.is(Tag::List) => Some(joined(items, "")),
        ("concat!", pieces) => Some(joined(&Term::of(Tag::List, pieces), "")),
        ("int", [digits, base]) => {
            i64::from_str_radix(digits.text(), base.text().parse().ok().filter(|base| (2..=36).contains(base))?)
                .ok()
                .map(Term::number)
        }
        ("map" | "dict" | "from" | "fromentries" | "fromiter", [rows])
            if rows.is(Tag::List) && pairs(rows).is_some() =>
        {
            pairs(rows)
        }
        (_, [only]) if builds || CONVERSIONS.contains(&name) => Some(only.clone()),
        (_, [_, _, ..]) if builds || name == "new" => Some(Term::of(Tag::List, given)),
        _ => None,
    }
}

fn size(whole: &Term) -> Option<Term> {
    match whole.tag() {
        Tag::Str => Some(Term::number(whole.text().chars().count())),
        Tag::List | Tag::Record if !whole.kids().iter().any(|item| item.is(Tag::Spread)) => {
            Some(Term::number(whole.kids().len()))
        }
        _ => None,
    }
}

fn arithmetic(operator: &str, a: f64, b: f64) -> Option<Term> {
    let result = match operator {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / b,
        "//" => (a / b).floor(),
        "%" => a % b,
        "**" => a.powf(b),
        "<<" => a * b.exp2(),
        ">>" => (a / b.exp2()).floor(),
        "^" => (a as i64 ^ b as i64) as f64,
        "&" => (a as i64 & b as i64) as f64,
        _ => return None,
    };
    result.is_finite().then(|| Term::number(result))
}
