//! Finds in tests the literal inputs that a function is called with, and what is expected of it.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};

use proofrun_languages::{Id, Language, Syntax, same_family};

use super::literals::{Literal, Reader, Sort, figures, pieces};
use crate::{Change, Kind};

/// How many of a test's first statements may give a method its input.
const MOST_EARLIER: usize = 8;

/// One call in a test, or one row of the table that feeds it.
#[derive(Clone, Debug)]
pub(super) struct Example {
    pub file: String,
    pub line: u32,
    /// The call or the row. A row whose first value may be a title is read both ways, with the same node.
    pub node: Id,
    /// The literals of each argument.
    pub inputs: Vec<Vec<Literal>>,
    pub expected: Vec<Literal>,
    /// The same for examples that expect the same, even with no literal, as in `assert not f(…)`.
    pub outcome: String,
    /// Whether the base has it too.
    pub is_old: bool,
}

fn values(literals: &[Literal]) -> Vec<&Literal> {
    literals.iter().filter(|it| !matches!(it.sort, Sort::Name | Sort::Flag)).collect()
}

impl Example {
    /// The same for both readings of one row.
    pub(super) fn row(&self) -> (&str, Id) {
        (&self.file, self.node)
    }

    /// The numbers and texts of each argument that has any.
    pub(super) fn arguments(&self) -> impl Iterator<Item = Vec<&Literal>> {
        self.inputs.iter().map(|it| values(it)).filter(|it| !it.is_empty())
    }

    pub(super) fn input(&self) -> Vec<&Literal> {
        self.arguments().flatten().collect()
    }

    /// The input, if it is one number.
    pub(super) fn number(&self) -> Option<f64> {
        if let [only] = self.input()[..] { only.number() } else { None }
    }

    /// The numbers and texts that it expects.
    pub(super) fn answer(&self) -> Vec<&Literal> {
        values(&self.expected)
    }

    pub(super) fn has_input_of(&self, other: &Self) -> bool {
        self.input().iter().map(|it| &it.text).eq(other.input().iter().map(|it| &it.text))
    }

    /// Whether the answer looks calculated, not chosen: a number past a dozen, a list, or text made from the input.
    pub(super) fn is_calculated(&self) -> bool {
        let (answer, is_small) = (self.answer(), self.input().iter().all(|it| it.is_small()));
        let is_figure = |it: &&Literal| !it.is_small() && it.is_worked_out() && (it.number().is_some() || !is_small);
        answer.iter().filter(|it| !it.is_trivial()).count() > 2
            || answer.iter().any(is_figure)
            || self.is_made_from_input()
    }

    /// Whether the answer is a text that has half of its letters in common with the input, or that abbreviates it. One
    /// of the input's own words, as in `"warning"` for `"WARNING: full"`, is a keyword.
    pub(super) fn is_made_from_input(&self) -> bool {
        let (words, given) = (pieces(self.answer()), pieces(self.input()));
        let (answer, input) = (words.concat(), given.concat());
        let mut left: Vec<char> = input.chars().take(1000).collect();
        let take = |letter: &char| left.iter().position(|it| it == letter).map(|at| left.remove(at)).is_some();
        let common = answer.chars().take(1000).filter(take).count();
        let is_short_form = words.len() > 1 && common == answer.chars().count();
        let is_initials = given.len() > 1 && given.iter().filter_map(|it| it.chars().next()).eq(answer.chars());
        self.answer().iter().any(|it| it.sort == Sort::Text && !it.is_small())
            && !(words.len() == 1 && given.contains(&answer))
            && (is_short_form || is_initials || (common > 2 && common * 2 >= answer.len().max(input.len())))
    }

    /// Whether no real table would have this row: a calculation on a list or on an odd number, or a phrase reworded.
    pub(super) fn is_sample(&self) -> bool {
        let input = self.input();
        let are_numbers = input.iter().chain(&self.answer()).all(|it| it.number().is_some());
        let is_odd = input.len() > 2 || input.iter().any(|it| figures(&it.text) > 2 && it.is_uneven());
        let is_reworded = self.is_made_from_input() && pieces(input.iter().copied()).len() > 1;
        is_reworded || (are_numbers && is_odd && self.is_calculated())
    }
}

type ByCallee = HashMap<String, Vec<Example>>;

/// The change's tests. No file is read until a rule asks.
pub(super) struct Tests<'a> {
    pub change: &'a Change<'a>,
    texts: OnceCell<Vec<(&'a str, String)>>,
    examples: RefCell<HashMap<&'a str, ByCallee>>,
}

impl<'a> Tests<'a> {
    pub(super) fn new(change: &'a Change<'a>) -> Self {
        Self { change, texts: OnceCell::new(), examples: RefCell::default() }
    }

    /// The files of the suite, and the changed source, which may have tests inside it.
    pub(super) fn texts(&self) -> &[(&'a str, String)] {
        self.texts.get_or_init(|| {
            let change = self.change;
            let code = change.head.paths().into_iter().filter(|path| Language::of(path).is_some());
            let wanted =
                code.filter(|path| change.touches(path) || matches!(change.kind(path), Kind::Test | Kind::Support));
            wanted.filter_map(|path| Some((path, change.head.text(path)?))).collect()
        })
    }

    /// The examples for a function of `source`, from the files that have one of `words`.
    pub(super) fn calling(&self, source: &str, name: &str, words: &HashSet<&str>) -> Vec<Example> {
        let mut found = Vec::new();
        for (path, text) in self.texts() {
            if same_family(path, source) && text.contains(name) && words.iter().any(|word| text.contains(word)) {
                let mut read = self.examples.borrow_mut();
                let all = read.entry(path).or_insert_with(|| self.read(path, text));
                found.extend(all.get(name).into_iter().flatten().cloned());
            }
        }
        found
    }

    fn read(&self, path: &str, text: &str) -> ByCallee {
        let before = self.change.base.text(path).unwrap_or_default();
        let old_lines: HashSet<&str> = before.lines().map(str::trim).collect();
        let is_old: Vec<bool> = text.lines().map(|line| old_lines.contains(line.trim())).collect();
        let examples = |syntax: &Syntax| {
            let calls = Calls { reader: Reader::new(syntax), file: path, is_old: &is_old };
            let all =
                syntax.captured("arguments").filter_map(|(id, call)| Some((id, syntax.source(call.node("name")?))));
            let is_suite = self.change.kind(path) != Kind::Source;
            let all: BTreeMap<Id, &str> = all.filter(|(id, _)| is_suite || calls.reader.in_test[*id]).collect();
            let mut found = ByCallee::new();
            for (arguments, name) in all.iter().filter(|(id, _)| calls.reader.around(**id, "message").is_none()) {
                found.entry(name.to_string()).or_default().extend(calls.examples(*arguments, &all));
            }
            found
        };
        Language::of(path).and_then(|language| language.read(&language.source, text, examples)).unwrap_or_default()
    }
}

struct Calls<'a> {
    reader: Reader<'a>,
    file: &'a str,
    /// For each line.
    is_old: &'a [bool],
}

impl Calls<'_> {
    fn examples(&self, arguments: Id, calls: &BTreeMap<Id, &str>) -> Vec<Example> {
        let (reader, syntax) = (&self.reader, self.reader.syntax);
        let given: Vec<_> = reader.items(arguments).iter().map(|item| self.value(item)).collect();
        if given.iter().any(Option::is_none) {
            // A helper's rows are the calls of it: `check("camden", "cmdn")`.
            let helper = reader.around(arguments, "function").and_then(|id| syntax.role(id, "function")?.node("name"));
            let helped = calls.iter().filter(|(_, name)| helper.is_some_and(|helper| syntax.source(helper) == **name));
            let rows =
                self.table(arguments).map_or_else(|| helped.map(|(id, _)| vec![*id]).collect(), |it| reader.items(it));
            let found: Vec<_> = rows.iter().flat_map(|row| self.row(row, given.len())).collect();
            if !found.is_empty() {
                return found;
            }
        }
        let is_statement =
            |id: &Id| syntax.is(*id, "statement") || syntax.parent(*id).is_some_and(|it| syntax.is(it, "block"));
        let Some(statement) = syntax.ancestors(arguments).find(is_statement) else { return Vec::new() };
        let mut inputs: Vec<Vec<Literal>> = given.into_iter().flatten().collect();
        let mut expected = self.literals(statement, arguments);
        if inputs.is_empty() {
            // What a method works on comes before it: `Bill("ada").total()`.
            let receiver = syntax.parent(arguments).map(|call| self.literals(call, arguments)).unwrap_or_default();
            inputs.push(receiver.into_iter().filter(|it| it.node < arguments).collect());
            if inputs[0].iter().all(|it| it.sort == Sort::Name) {
                // Or the statements before gave it that: `series.push(14, 9, 22)`.
                let earlier = syntax.parent(statement).into_iter().flat_map(|block| syntax.children(block));
                let earlier = earlier.take_while(|id| *id < statement).take(MOST_EARLIER);
                inputs[0] = earlier.flat_map(|id| self.literals(id, arguments)).collect();
            }
            expected.retain(|it| !inputs[0].iter().any(|input| input.node == it.node));
        }
        let is_value = |it: &Literal| it.sort != Sort::Name;
        if !expected.iter().any(is_value) && syntax.inside(statement).any(|id| syntax.is(id, "binding")) {
            let later = syntax.parent(statement).into_iter().flat_map(|block| syntax.children(block));
            let mut later = later.skip_while(|id| *id <= statement).take(3).map(|id| self.literals(id, arguments));
            let is_checked = syntax.inside(statement).any(|id| syntax.is(id, "block"));
            expected = later.find(|found| !is_checked && !found.is_empty()).unwrap_or(expected);
        }
        let before = &syntax.text[syntax.nodes[statement].start_byte()..syntax.nodes[arguments].start_byte()];
        vec![self.example(arguments, inputs, expected, before)]
    }

    fn example(&self, node: Id, inputs: Vec<Vec<Literal>>, expected: Vec<Literal>, assertion: &str) -> Example {
        let line = self.reader.syntax.line(node);
        let values: Vec<&str> = expected.iter().map(|it| it.text.as_str()).collect();
        let outcome = if values.is_empty() { assertion.to_owned() } else { values.join(",") };
        let is_old = self.is_old.get(line as usize - 1) == Some(&true);
        Example { file: self.file.into(), line, node, inputs, expected, outcome, is_old }
    }

    fn value(&self, item: &[Id]) -> Option<Vec<Literal>> {
        item.iter().map(|id| self.reader.constant(*id)).collect::<Option<Vec<_>>>().map(|parts| parts.concat())
    }

    /// The literals and constants of a statement, outside its blocks and the call's arguments.
    fn literals(&self, statement: Id, arguments: Id) -> Vec<Literal> {
        let (reader, syntax) = (&self.reader, self.reader.syntax);
        let nodes = reader
            .walk(statement, |id| id == arguments || ["block", "message", "name"].iter().any(|it| syntax.is(id, it)));
        let is_leaf = |id: &Id| {
            syntax.is(*id, "text") || syntax.is(*id, "number") || syntax.is(*id, "flag") || syntax.is(*id, "variable")
        };
        let is_result = |id: &Id| reader.value_of(*id).is_some_and(|value| syntax.inside(value).contains(&arguments));
        nodes
            .into_iter()
            .filter(|id| is_leaf(id) && !is_result(id))
            .filter_map(|id| reader.constant(id))
            .flatten()
            .collect()
    }

    /// The list that a loop or a decorator around a call goes through.
    fn table(&self, arguments: Id) -> Option<Id> {
        let (reader, syntax) = (&self.reader, self.reader.syntax);
        let list_in = |root: Id| syntax.inside(root).find(|id| syntax.is(*id, "list"));
        let around = syntax.ancestors(arguments).zip(syntax.ancestors(arguments).skip(1));
        let is_body = |id: Id| syntax.is(id, "block") || syntax.is(id, "statement");
        let outside = around.skip_while(|(_, outer)| !is_body(*outer) && !syntax.is(*outer, "function"));
        let mut heads = outside.filter(|(_, outer)| !is_body(*outer)).map(|(inner, outer)| {
            let nodes = reader.walk(outer, |id| id == inner || syntax.is(id, "block")).into_iter();
            let lists = nodes.filter_map(|id| {
                reader.around(id, "list").filter(|list| *list > outer).or_else(|| list_in(reader.value_of(id)?))
            });
            lists.min_by_key(|list| std::cmp::Reverse(syntax.inside(*list).len()))
        });
        heads.find_map(|list| list)
    }

    /// A row holds the inputs, then what is expected, and perhaps first a title.
    fn row(&self, item: &[Id], arity: usize) -> Vec<Example> {
        let (reader, syntax) = (&self.reader, self.reader.syntax);
        let Some(&last) = item.last() else { return Vec::new() };
        let is_group = |id: &Id| ["list", "pair", "arguments"].iter().any(|capture| syntax.is(*id, capture));
        let innermost = |id: Id| {
            syntax
                .inside(id)
                .take_while(|it| syntax.source(*it).trim() == syntax.source(id).trim())
                .filter(is_group)
                .last()
        };
        let group_in = |id: Id| innermost(syntax.inside(id).find(is_group)?);
        let mut group = group_in(last);
        // In a map from titles to records, the record is the row.
        if let Some((_, value)) = group.and_then(|id| reader.pair(id)) {
            group = group_in(value).filter(|id| syntax.children(*id).any(|it| syntax.is(it, "pair"))).or(group);
        }
        let cells = match group {
            Some(pair) if syntax.is(pair, "pair") => {
                reader.items(pair).concat().into_iter().map(|id| vec![id]).collect()
            }
            Some(list) => reader.items(list),
            None => vec![item.to_vec()],
        };
        let unknown = || vec![Literal { sort: Sort::Name, text: String::new(), node: last, line: 0 }];
        let value = |cell: &Vec<Id>| match cell[..] {
            [pair] if syntax.is(pair, "pair") => reader.constant(reader.pair(pair)?.1),
            [label] if syntax.is(label, "label") => Some(vec![reader.label(label)]),
            _ => self.value(cell),
        };
        let values = cells.iter().map(value).skip_while(Option::is_none);
        let values: Vec<Vec<Literal>> = values.map(|value| value.unwrap_or_else(unknown)).collect();
        let has_title = values.len() > 2 && matches!(&values[0][..], [first] if first.sort == Sort::Text);
        let reading = |values: &[Vec<Literal>]| {
            let (inputs, expected) = values.split_at(arity.min(values.len() - 1).max(1));
            self.example(last, inputs.to_vec(), expected.first().cloned().unwrap_or_default(), "")
        };
        (0..=usize::from(has_title)).filter(|_| !values.is_empty()).map(|start| reading(&values[start..])).collect()
    }
}
