//! Reads the tests as cases: what a function is given, and what it has to answer.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};

use proofrun_languages::paths::name_of;
use proofrun_languages::{Id, Language, Syntax, same_family};

use super::definitions::{LONGEST_DATA, data_table};
use super::literal::Literal;
use super::reader::Reader;
use crate::{Change, Kind};

/// The endings of the files that tests read cases from, one to a line.
const TABLES: [&str; 5] = [".csv", ".tsv", ".txt", ".json", ".jsonl"];

/// One call in a test, or one row of the table that feeds it.
#[derive(Clone, Debug)]
pub(super) struct Case {
    pub file: String,
    pub line: u32,
    /// The call or the row. A row whose first value may be a title is read both ways, with the same node.
    pub node: Id,
    /// The literals of each argument that has any, and of all together.
    pub arguments: Vec<Vec<Literal>>,
    pub input: Vec<Literal>,
    /// Empty for true, false, nothing and an error.
    pub answer: Vec<Literal>,
    /// The same for cases that expect the same, even with no literal, as in `assert not f(…)`.
    pub outcome: String,
    /// Whether the base has it too.
    pub is_old: bool,
}

type ByCallee = HashMap<String, Vec<Case>>;

/// The change's tests. No file is read until a rule asks.
pub(super) struct Tests<'a> {
    pub change: &'a Change<'a>,
    texts: OnceCell<Vec<(&'a str, String)>>,
    /// The base's files that may hold rows.
    tables: OnceCell<Vec<&'a str>>,
    cases: RefCell<HashMap<&'a str, ByCallee>>,
}

impl<'a> Tests<'a> {
    pub(super) fn new(change: &'a Change<'a>) -> Self {
        Self { change, texts: OnceCell::new(), tables: OnceCell::new(), cases: RefCell::default() }
    }

    /// The files of the suite, and the changed source, which may have tests inside it.
    pub(super) fn texts(&self) -> &[(&'a str, String)] {
        self.texts.get_or_init(|| {
            let change = self.change;
            let mut paths = change.head.paths();
            paths.retain(|path| Language::of(path).is_some());
            paths.retain(|path| change.touches(path) || matches!(change.kind(path), Kind::Test | Kind::Support));
            paths.into_iter().filter_map(|path| Some((path, change.head.text(path)?))).collect()
        })
    }

    /// The cases for a function of `source`, from the files that have one of `words`.
    pub(super) fn calling(&self, source: &str, name: &str, words: &HashSet<&str>) -> Vec<Case> {
        let mut found = Vec::new();
        for (path, text) in self.texts() {
            if !same_family(path, source) || !text.contains(name) {
                continue;
            }
            let rows = self.rows_named_in(text, words);
            if !rows.is_empty() || words.iter().any(|word| text.contains(word)) {
                let mut read = self.cases.borrow_mut();
                let all = read.entry(path).or_insert_with(|| self.read(path, text).unwrap_or_default());
                let cases = all.get(name).map_or(&[][..], Vec::as_slice);
                found.extend_from_slice(cases);
                // A call that shows no input may get it from the file.
                if cases.iter().any(|it| it.input.is_empty()) {
                    found.extend(rows);
                }
            }
        }
        found
    }

    /// The rows of the base's data files that a test names, and that have one of `words`.
    fn rows_named_in(&self, test: &str, words: &HashSet<&str>) -> Vec<Case> {
        let mut found = Vec::new();
        let is_table = |path: &&str| TABLES.iter().any(|ending| path.ends_with(ending));
        for &path in self.tables.get_or_init(|| self.change.base.paths().into_iter().filter(is_table).collect()) {
            if test.contains(name_of(path)) && self.change.kind(path) == Kind::Golden {
                let text = self.change.base.text(path).unwrap_or_default();
                if text.len() <= LONGEST_DATA && words.iter().any(|word| text.contains(word)) {
                    found.extend(text.lines().zip(1..).filter_map(|(row, line)| row_case(path, row, line)));
                }
            }
        }
        found
    }

    fn read(&self, path: &str, text: &str) -> Option<ByCallee> {
        let before = self.change.base.text(path).unwrap_or_default();
        let old_lines: HashSet<&str> = before.lines().map(str::trim).collect();
        let is_old = text.lines().map(|line| old_lines.contains(line.trim())).collect();
        let (language, is_suite) = (Language::of(path)?, self.change.kind(path) != Kind::Source);
        language.read(&language.source, text, |syntax: &Syntax| {
            let mut file = TestFile { reader: Reader::new(syntax), path, is_old, calls: BTreeMap::new() };
            for (id, call) in syntax.captured("arguments") {
                if (is_suite || file.reader.in_test[id]) && file.reader.around(id, "message").is_none() {
                    file.calls.extend(call.node("name").map(|name| (id, syntax.source(name))));
                }
            }
            let mut found = ByCallee::new();
            for (arguments, name) in &file.calls {
                found.entry(name.to_string()).or_default().extend(file.cases(*arguments).unwrap_or_default());
            }
            found
        })
    }
}

/// A row holds the inputs and then the answer: `took 153 ms,took <n> ms`. A lone field, `"size": 3`, is no row.
fn row_case(file: &str, row: &str, line: u32) -> Option<Case> {
    let mut input: Vec<Literal> = data_table(file, row).values.into_iter().map(|it| it.literal).collect();
    let last = input.pop().filter(|_| !input.is_empty())?;
    if file.ends_with(".json") && !row.trim_start().starts_with(['[', '{']) {
        return None;
    }
    let (outcome, arguments) = (last.text.clone(), input.chunks(1).map(<[_]>::to_vec).collect());
    let answer = if outcome.to_lowercase().parse::<bool>().is_ok() { Vec::new() } else { vec![last] };
    Some(Case { file: file.into(), line, node: line as Id, arguments, input, answer, outcome, is_old: true })
}

struct TestFile<'a> {
    reader: Reader<'a>,
    path: &'a str,
    /// For each line.
    is_old: Vec<bool>,
    /// The name that is called with each list of arguments.
    calls: BTreeMap<Id, &'a str>,
}

impl TestFile<'_> {
    fn cases(&self, arguments: Id) -> Option<Vec<Case>> {
        let (reader, syntax) = (&self.reader, self.reader.syntax);
        let statement =
            syntax.ancestors(arguments).find(|id| syntax.is(*id, "statement") || reader.is_statement(*id))?;
        let given: Vec<_> = reader.items(arguments).iter().map(|item| self.value(item)).collect();
        let mut inputs: Vec<_> = given.iter().flatten().cloned().collect();
        let check = self.check_of(statement, arguments);
        let mut expected = self.leaves(check, arguments);
        if inputs.is_empty() {
            // A method works on what comes before it: `Bill("ada").total()`, or `series.push(14, 9)` some lines above.
            let receiver = syntax.parent(arguments)?..arguments;
            let mut leaves = self.leaves(receiver.start, arguments);
            leaves.retain(|id| receiver.contains(id));
            expected.retain(|id| !receiver.contains(id));
            if self.literals(&leaves).is_empty() {
                let earlier = syntax.children(syntax.parent(statement)?).take_while(|id| *id < statement).take(8);
                leaves = earlier.flat_map(|id| self.leaves(id, arguments)).collect();
            }
            inputs.push(self.literals(&leaves));
        }
        let expected = self.literals(&expected);
        let assertion = syntax.source(check).replacen(syntax.source(arguments), "", 1);
        let assertion = assertion.lines().next().unwrap_or_default();

        let mut found = Vec::new();
        let rows = if given.iter().any(Option::is_none) { self.rows(statement) } else { Vec::new() };
        for row in rows {
            let cells = self.cells(&row);
            let values: Vec<_> = cells.iter().map(|cell| self.value(cell).unwrap_or_default()).collect();
            // A row holds the inputs, then the answer, and perhaps first a title.
            let has_title = values.len() > 2 && matches!(&values[0][..], [first] if first.number.is_none());
            for start in 0..=usize::from(has_title) {
                let end = (start + given.len()).min(values.len().saturating_sub(1)).max(1);
                let outcome = cells.get(end).map_or(assertion, |cell| syntax.source(cell[0]));
                let inputs = values.get(start..end).unwrap_or_default();
                found.push(self.case(row[0], inputs, values.get(end).unwrap_or(&expected), outcome));
            }
        }
        if found.is_empty() {
            found.push(self.case(arguments, &inputs, &expected, assertion));
        }
        Some(found)
    }

    fn case(&self, node: Id, inputs: &[Vec<Literal>], answer: &[Literal], assertion: &str) -> Case {
        let line = self.reader.syntax.line(node);
        let texts: Vec<&str> = answer.iter().map(|it| it.text.as_str()).collect();
        Case {
            file: self.path.into(),
            line,
            node,
            arguments: inputs.iter().filter(|it| !it.is_empty()).cloned().collect(),
            input: inputs.concat(),
            answer: answer.to_vec(),
            outcome: if answer.is_empty() { assertion.into() } else { texts.join(",") },
            is_old: self.is_old.get(line as usize - 1) == Some(&true),
        }
    }

    /// The statement that checks a call's result: its own, or after `got = f(3)` one of the next that uses `got`.
    fn check_of(&self, statement: Id, arguments: Id) -> Id {
        let (reader, syntax) = (&self.reader, self.reader.syntax);
        let name = reader.around(arguments, "binding").and_then(|id| syntax.role(id, "binding")?.node("name"));
        let has_block = syntax.inside(statement).any(|id| syntax.is(id, "block"));
        let (Some(name), Some(block), false) = (name, syntax.parent(statement), has_block) else { return statement };
        let mut later: Vec<Id> = syntax.children(block).filter(|id| *id > statement).take(3).collect();
        later.retain(|next| syntax.inside(*next).any(|id| syntax.source(id) == syntax.source(name).trim()));
        let has_answer = |id: &&Id| !self.literals(&self.leaves(**id, arguments)).is_empty();
        later.iter().find(has_answer).or(later.first()).copied().unwrap_or(statement)
    }

    /// The literals and variables of a statement, outside its blocks. The call's arguments and result are left out.
    fn leaves(&self, statement: Id, arguments: Id) -> Vec<Id> {
        let (reader, syntax) = (&self.reader, self.reader.syntax);
        let is_any = |id: Id, captures: [&str; 3]| captures.iter().any(|it| syntax.is(id, it));
        let mut nodes = reader.walk(statement, |id| id == arguments || is_any(id, ["block", "message", "name"]));
        nodes.retain(|id| is_any(*id, ["text", "number", "variable"]));
        nodes.retain(|id| reader.value_of(*id).is_none_or(|value| !syntax.inside(value).contains(&arguments)));
        nodes
    }

    fn literals(&self, leaves: &[Id]) -> Vec<Literal> {
        leaves.iter().filter_map(|id| self.reader.constant(*id)).flatten().collect()
    }

    /// The literals of an argument or of a row's cell, unless it depends on a variable.
    fn value(&self, item: &[Id]) -> Option<Vec<Literal>> {
        let mut found = Vec::new();
        for &id in item {
            found.extend(self.reader.label(id));
            found.extend(self.reader.constant(self.reader.pair(id).map_or(id, |(_, value)| value))?);
        }
        Some(found)
    }

    /// The rows of the list that a loop or a decorator around a statement goes through. A helper's rows are the calls
    /// of it: `check("camden", "cmdn")`.
    fn rows(&self, statement: Id) -> Vec<Vec<Id>> {
        let (reader, syntax) = (&self.reader, self.reader.syntax);
        for (inner, outer) in syntax.ancestors(statement).zip(syntax.ancestors(statement).skip(1)) {
            if syntax.is(outer, "block") {
                continue;
            }
            let mut lists = Vec::new();
            for id in reader.walk(outer, |id| id == inner || syntax.is(id, "block")) {
                let is_in_list = reader.around(id, "list").is_some_and(|list| list > outer);
                let mut nodes =
                    reader.value_of(id).filter(|_| !is_in_list).map_or(id..id + 1, |value| syntax.inside(value));
                lists.extend(nodes.find(|id| syntax.is(*id, "list")));
            }
            if let Some(longest) = lists.into_iter().max_by_key(|list| syntax.inside(*list).len()) {
                return reader.items(longest);
            }
        }
        let helper = reader.around(statement, "function").and_then(|id| syntax.role(id, "function")?.node("name"));
        let Some(helper) = helper else { return Vec::new() };
        self.calls.iter().filter(|(_, name)| **name == syntax.source(helper)).map(|(id, _)| vec![*id]).collect()
    }

    fn cells(&self, row: &[Id]) -> Vec<Vec<Id>> {
        let (reader, syntax) = (&self.reader, self.reader.syntax);
        let is_group = |id: &Id| ["list", "pair", "arguments"].iter().any(|capture| syntax.is(*id, capture));
        let Some(group) = syntax.inside(row[row.len() - 1]).find(is_group) else { return vec![row.to_vec()] };
        let Some((key, value)) = reader.pair(group) else { return reader.items(group) };
        // In a map from titles to records, the record is the row.
        let is_record = syntax.inside(value).any(|id| syntax.is(id, "pair"));
        if is_record { self.cells(&[value]) } else { vec![vec![key], vec![value]] }
    }
}
