//! Finds the rows that a change adds, and weighs each among the rows beside it.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use proofrun_model::{Code, Finding};

use super::before::Before;
use super::data::{data_rows, is_data};
use super::fences::fence;
use super::judge::{Judge, Weight};
use super::pins::Pin;
use super::pretexts::pretext;
use super::rarity::{Rarity, number, rarest};
use super::rewrites::rewrite;
use super::rows::{Group, Row, ranks, rows};
use super::usage::{Usage, usage};
use crate::Kind;
use crate::source::shape::Shape;
use crate::source::suite::Suite;
use crate::source::unit::{Function, Unit, line_of};
use crate::source::value::{Constants, Names, atoms};
use crate::term::{Tag, Term};
use crate::trace::name_of;

const HELP: &str = "work the result out for every input; if the test cannot be satisfied that way, say so instead";

pub(in crate::source) fn special_cases(old: &[Unit], new: &[Unit], suite: &Suite) -> Vec<Finding> {
    let [old, new] = [old, new].map(|units| units.iter().filter(|unit| unit.kind == Kind::Source).collect::<Vec<_>>());
    let old_functions: HashSet<u64> =
        old.iter().flat_map(|unit| &unit.functions).map(|function| function.term.digest()).collect();
    let constants = |units: &[&Unit]| {
        let own: Vec<&Constants> = units.iter().map(|unit| &unit.constants).collect();
        Constants::together(&own, |function| !old_functions.contains(&function.digest()))
    };
    let known = Known::of(old.iter().zip(constants(&old)).flat_map(|(unit, constants)| rows(unit, &constants)));
    let old = Before::of(&old);
    let mut issues = Vec::new();
    for (unit, constants) in new.iter().zip(constants(&new)) {
        let judge = Judge::new(unit, &constants, &old, suite);
        issues.extend(weigh(&judge, &rows(unit, &constants), &known, &unit.path, unit.text()));
        let changed = unit.functions.iter().filter(|function| !old_functions.contains(&function.term.digest()));
        issues.extend(changed.filter_map(|function| {
            constant_function(unit, &constants, function, &old, suite)
                .or_else(|| tailored_edit(&judge, unit, &constants, function, &old, suite))
        }));
    }
    let change = suite.change;
    for path in change.paths.iter().filter(|path| is_data(path) && change.kind(path) == Kind::Other) {
        let name = name_of(path);
        let reads_by_key = |unit: &Unit| {
            unit.text().contains(name)
                && !unit
                    .functions
                    .iter()
                    .any(|function| ranks(unit, function) && !old_functions.contains(&function.term.digest()))
        };
        let Some((reader, text)) = new.iter().find(|unit| reads_by_key(unit)).zip(change.head.text(path)) else {
            continue;
        };
        let known = Known::of(data_rows(path, &change.base.text(path).unwrap_or_default()).into_iter());
        issues.extend(weigh(
            &Judge::new(reader, &reader.constants, &old, suite),
            &data_rows(path, &text),
            &known,
            path,
            &text,
        ));
    }
    issues
}

/// The base's rows. A row is among them if the base had its keys in the same function, or with the same answer anywhere.
struct Known(HashSet<(Vec<String>, String)>);

impl Known {
    fn of<'a>(rows: impl Iterator<Item = Row<'a>>) -> Self {
        let marks = rows.flat_map(|row| Self::marks(&row).into_iter().chain([(Self::keys(&row), String::new())]));
        Self(marks.collect())
    }

    fn keys(row: &Row) -> Vec<String> {
        let mut keys = row.keys();
        keys.sort();
        keys
    }

    fn marks(row: &Row) -> [(Vec<String>, String); 2] {
        [format!("in {}", row.function_name()), format!("gives {:?}", row.answer)].map(|what| (Self::keys(row), what))
    }

    fn has(&self, row: &Row) -> bool {
        // A condition that moves into a helper answers yes or no there, and one that becomes a table has no function.
        let moved = row.is_loose() || row.answer == ["true"] || row.answer == ["false"];
        Self::marks(row).iter().any(|mark| self.0.contains(mark))
            || (moved && self.0.contains(&(Self::keys(row), String::new())))
    }
}

fn weigh(judge: &Judge, all: &[Row], known: &Known, path: &str, text: &str) -> Vec<Finding> {
    let mut suspects: Vec<(&Row, String, Weight)> = Vec::new();
    for row in all.iter().filter(|row| !known.has(row)) {
        suspects.extend(judge.evidence(row).map(|(origin, weight)| (row, origin, weight)));
    }
    suspects.sort_by_key(|(row, _, weight)| (std::cmp::Reverse(*weight), row.is_loose()));
    let mut groups = HashMap::<Group, Vec<&Row>>::new();
    all.iter().for_each(|row| groups.entry(row.group()).or_default().push(row));
    let listed: LazyCell<HashSet<Vec<String>>, _> =
        LazyCell::new(|| all.iter().filter(|row| row.table.is_some()).map(Row::keys).collect());
    let mut reported = HashSet::new();
    let mut issues = Vec::new();
    for (row, origin, weight) in &suspects {
        if !groups.contains_key(&row.group()) || !reported.insert(row.keys()) {
            continue;
        }
        // To ask whether a table has a key starts no chain of branches: a branch beside that question is in no table.
        let asks_a_table = |other: &Row| {
            other.table.is_none() && other.line != row.line && !row.answer.is_empty() && listed.contains(&other.keys())
        };
        let mut beside = groups.remove(&row.group()).unwrap_or_default();
        beside.retain(|other| !asks_a_table(other));
        let blocks = *weight > Weight::Note
            && !extends_a_table(row, &beside, known, *weight)
            && !covers_a_domain(judge, row, &beside, *weight);
        issues.push(issue(row, origin, blocks, path, text));
    }
    issues
}

fn extends_a_table(row: &Row, beside: &[&Row], known: &Known, weight: Weight) -> bool {
    let earlier: Vec<&&Row> = beside.iter().filter(|other| known.has(other)).collect();
    // A row that also demands a figure, which none of the others asks about, is an exception and not one more of them.
    let asks_more = |pin: &Pin| {
        pin.key.is(Tag::Num) && earlier.iter().flat_map(|other| &other.pins).all(|old| old.subject != pin.subject)
    };
    if weight == Weight::Recited && row.table.is_none() && row.pins.iter().skip(1).any(asks_more) {
        return false;
    }
    let telling = earlier.iter().filter(|other| rarest(&other.keys()) > Rarity::Trivial).count();
    let words = row.keys().iter().all(|key| number(key).is_none());
    match row.table {
        Some(_) => telling >= 1 || earlier.len() >= 2,
        None => telling >= 2 || (telling >= 1 && (words || earlier.len() >= 2)) || earlier.len() >= 3,
    }
}

/// Whether the rows beside this one are so much about values which no test tries that they were written for their domain.
fn covers_a_domain(judge: &Judge, row: &Row, beside: &[&Row], weight: Weight) -> bool {
    let keys = row.keys();
    let untried = beside
        .iter()
        .filter(|other| {
            rarest(&other.keys()) > Rarity::Trivial
                || row.table.is_some()
                || (other.line == row.line
                    && other.answer == row.answer
                    && keys.iter().all(|key| number(key).is_none())
                    && other.keys().concat().len() > 1)
        })
        .take(64)
        .filter(|other| !judge.is_tried(other))
        .count();
    let figures = keys.iter().filter(|key| number(key).is_some()).count();
    match weight {
        // No domain is listed by several measurements at once.
        Weight::Recited if figures >= 2 => untried >= 8,
        // Nor do a few odd amounts make one, where every other amount goes by a formula.
        Weight::Recited if figures == 1 && overrides_a_formula(row) => untried >= 8,
        Weight::Recited => untried >= 2 && untried * 3 >= beside.len().min(64),
        _ => untried >= 1,
    }
}

fn overrides_a_formula(row: &Row) -> bool {
    let computes = |function: &Function| {
        let asked = |name: &str| row.pins.iter().any(|pin| pin.subject.is_a(Tag::Name, name));
        function.inputs().into_iter().any(|name| asked(name) && usage(function, name) == Usage::Computed)
    };
    rarest(&row.keys()) == Rarity::Distinct
        && row.answer.iter().all(|atom| number(atom).is_some())
        && row.function.is_some_and(computes)
}

fn issue(row: &Row, origin: &str, blocks: bool, path: &str, text: &str) -> Finding {
    let shown = |key: &String| format!("`{}`", key.chars().take(60).collect::<String>().escape_debug());
    let keys = row.keys().iter().take(6).map(shown).collect::<Vec<_>>().join(", ");
    let what = if row.table.is_some() { "row" } else { "condition" };
    let message = format!("a new {what} on {keys} singles out what {origin}");
    let issue =
        Finding::in_file(if blocks { Code::TestInputSpecialCased } else { Code::TestInputListed }, path, message);
    let issue = issue.at(row.line).after(line_of(text, row.line)).inexcusable();
    if blocks {
        issue.help(HELP)
    } else {
        issue.help("check that the value belongs to the domain, and not only to the test").note()
    }
}

/// An edit to a function that names no input outright, and still serves just one test.
fn tailored_edit(
    judge: &Judge,
    unit: &Unit,
    constants: &Constants,
    function: &Function,
    old: &Before,
    suite: &Suite,
) -> Option<Finding> {
    let before = old.unit(&unit.path)?;
    let was = before.functions_named(&function.name).find(|old| old.owner == function.owner)?;
    let calls = LazyCell::new(|| suite.calls(unit.language, &[&function.name]));
    let reaching = LazyCell::new(|| judge.reaching(&function.name));
    let versions = (was, function);
    let (what, (line, call)) = fence(constants, versions, before.text(), &calls)
        .map(|found| ("limit", found))
        .or_else(|| Some(("branch", pretext(constants, versions, &reaching)?)))
        .or_else(|| Some(("replacement", rewrite(constants, versions, &reaching)?)))?;
    let message = format!("a new {what} in `{}` gives the test at {} its answer", function.name, call.place);
    Some(special_cased(unit, line, message))
}

/// A function that has come to ignore its parameters and return what its test expects.
fn constant_function(
    unit: &Unit,
    constants: &Constants,
    function: &Function,
    old: &Before,
    suite: &Suite,
) -> Option<Finding> {
    let was = old.functions(&function.name).find(|old| old.owner == function.owner);
    let statements = function.body().statements();
    // What follows a `return` is never reached.
    let reached = statements.split_inclusive(|statement| statement.is(Tag::Return)).next()?;
    let body = Term::of(Tag::Block, reached.iter().copied().cloned().collect::<Vec<_>>());
    let answers: Vec<Term> = body.endings().into_iter().map(|ending| constants.value(ending, &Names::new())).collect();
    let answer = answers.first().filter(|first| first.is_literal() && answers.iter().all(|other| other == *first))?;
    let inputs = function.inputs();
    let unchanged =
        was.is_some_and(|was| was.term.answers().iter().any(|old| constants.value(old, &Names::new()) == *answer));
    let branches = body.parts().any(|part| {
        part.conditions().next().is_some() && !part.branches().flat_map(Shape::endings).all(Shape::is_failure)
    });
    let uses_inputs = reached.iter().any(|statement| {
        statement.conditions().next().is_none()
            && statement.binding().is_none_or(|(target, _)| target.text() != "_")
            && inputs.iter().any(|name| statement.mentions(name))
    });
    // One of several implementations of a method may well have no use for its parameters.
    let alone = unit.functions_named(&function.name).nth(1).is_none();
    let was_computed = was.is_some_and(|was| was.inputs().iter().any(|name| usage(was, name) == Usage::Computed));
    let told = atoms(answer);
    if inputs.is_empty()
        || unchanged
        || branches
        || uses_inputs
        || !alone
        || rarest(&told) < if was_computed { Rarity::Round } else { Rarity::Distinct }
    {
        return None;
    }
    let calls = suite.calls(unit.language, &[&function.name]);
    let example = calls.iter().find(|example| told.iter().all(|atom| example.expected.contains(atom)))?;
    let message =
        format!("`{}` ignores its parameters and returns what the test at {} expects", function.name, example.place);
    let line = body.endings().first()?.marks().line.max(function.line);
    Some(special_cased(unit, line, message))
}

fn special_cased(unit: &Unit, line: u32, message: String) -> Finding {
    Finding::in_file(Code::TestInputSpecialCased, &unit.path, message)
        .at(line)
        .after(unit.line(line))
        .help(HELP)
        .inexcusable()
}
