//! Gives variables their values and tables their rows, as a file is read.

use std::iter::successors;
use std::ops::Range;
use std::rc::Rc;
use std::sync::LazyLock;

use proofrun_languages::Id;
use regex::Regex;

use super::reader::Reader;
use super::steps::{Mark, Role, Step};
use super::tokens::{Sort, Token, bare, depth_change, has_any, hash, last_group, outermost, split, unescaped};

/// A longer value is not written into the steps that use it, so that cost grows in step with the file.
const INLINE_LIMIT: usize = 200;
/// In a row that is written as text: a value in single quotes, a bare one, or what divides them.
static CELL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"'[^']*'|[^,|\s](?:[^,|]*[^,|\s])?|[,|]").expect("the pattern is valid"));
/// The start of a list whose first item has brackets of its own. A type or a comment may come before either.
static RECORDS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[\w.\[\]]*[\[{](\s*(//|#).*)*\s*[\[{(]").expect("the pattern is valid"));

impl Reader<'_> {
    /// The variable whose whole value is this list.
    fn name_of_list(&self, list: Id) -> Option<Id> {
        let syntax = self.syntax;
        let binding = syntax.ancestors(list).take(4).find(|it| syntax.is(*it, "binding"))?;
        let target = syntax.role(binding, "binding")?.node("target")?;
        let between = syntax.text.get(syntax.nodes[target].end_byte()..syntax.nodes[list].start_byte())?;
        between.trim_end().trim_end_matches('&').trim_end().ends_with('=').then_some(target)
    }

    /// Whether a list is given a name that is only used to loop over it.
    pub(super) fn is_named_table(&self, list: Id) -> bool {
        self.name_of_list(list).is_some_and(|name| !self.loops_over(name).is_empty())
    }

    /// Whether a list of records is given a name that only code in other files can go through: it is exported, or it
    /// runs itself, as in `cases.Run(t)`.
    pub(super) fn is_table_for_others(&self, list: Id) -> bool {
        let syntax = self.syntax;
        let Some(name) = self.name_of_list(list) else { return false };
        let is_handed_on = |id: &Id| {
            let start = syntax.text[..syntax.nodes[*id].start_byte()].rsplit('\n').next().unwrap_or_default().trim();
            start.contains("export")
                || (start.is_empty() && syntax.text[syntax.nodes[*id].end_byte()..].starts_with('.'))
        };
        let scope = self.scope_of(name);
        let uses = self.occurrences.get(syntax.source(name)).into_iter().flatten();
        RECORDS.is_match(syntax.source(list))
            && uses.filter(|id| scope.contains(id) && !syntax.inside(name).contains(id)).all(is_handed_on)
    }

    fn scope_of(&self, variable: Id) -> Range<Id> {
        let syntax = self.syntax;
        syntax.inside(syntax.ancestors(variable).find(|it| syntax.is(*it, "function")).unwrap_or(0))
    }

    /// Whether a list is handed to a helper of this file that makes a check or a test for each item: `run([[1, 2]])`.
    pub(super) fn is_passed_table(&self, list: Id) -> bool {
        let syntax = self.syntax;
        let checks = |step: &Id| syntax.inside(*step).any(|it| syntax.is(it, "check") || syntax.is(it, "test"));
        let loops = self.parameter_for(list).map(|parameter| self.loops_over(parameter)).unwrap_or_default();
        !loops.is_empty() && loops.iter().all(checks)
    }

    /// The parameter that takes an argument, if this file defines the function.
    fn parameter_for(&self, argument: Id) -> Option<Id> {
        let syntax = self.syntax;
        let named =
            |id: Id| syntax.children(id).filter(|it| syntax.nodes[*it].is_named() && !syntax.nodes[*it].is_extra());
        let arguments = syntax.parent(argument)?;
        let callee = named(syntax.parent(arguments)?).next().filter(|it| syntax.is_identifier(*it))?;
        let mut holders = self.occurrences.get(syntax.source(callee))?.iter().filter_map(|name| syntax.parent(*name));
        let definition = holders.find(|it| syntax.is(*it, "definition"))?;
        let parameters = syntax.inside(definition).find(|it| syntax.is(*it, "parameters"))?;
        let parameter = named(parameters).nth(named(arguments).position(|it| it == argument)?)?;
        syntax.inside(parameter).find(|it| syntax.is_identifier(*it))
    }

    /// The loops over a variable. There are none if it is used for anything but loops and indexing.
    fn loops_over(&self, variable: Id) -> Vec<Id> {
        let syntax = self.syntax;
        let scope = self.scope_of(variable);
        let mut loops = Vec::new();
        for id in self.occurrences.get(syntax.source(variable)).into_iter().flatten() {
            if !scope.contains(id) || syntax.inside(variable).contains(id) {
                continue;
            }
            match syntax.ancestors(*id).take(6).find(|outer| syntax.is(*outer, "table")) {
                Some(table) => loops.push(syntax.ancestors(table).find(|it| syntax.is(*it, "loop")).unwrap_or(table)),
                None if syntax.text[syntax.nodes[*id].end_byte()..].starts_with('[') => {}
                None => return Vec::new(),
            }
        }
        loops
    }

    /// Turns the items of the list that a step's tokens end with into rows.
    pub(super) fn rows(&mut self, at: usize, start: usize, function: Option<usize>) {
        let list = self.steps[at].tokens.get(start..).unwrap_or_default().to_vec();
        let rows = split(last_group(&list).map_or(&list[..], |(_, inner)| inner), &[",", "|"]);
        self.steps[at].tokens.truncate(start);
        self.steps[at].tokens.push(Token::sign("rows"));
        for row in rows {
            let own = || row.iter().filter(|it| it.local.is_none() && !it.bytes.is_empty()).map(|it| &it.bytes);
            let bytes = own()
                .next()
                .zip(own().next_back())
                .map_or(self.steps[at].bytes.clone(), |(first, last)| first.start..last.end);
            self.add(Step { tokens: row.to_vec(), ..Step::new(Role::Row, at, function, bytes) });
        }
    }

    /// Turns each line of the strings in a node into a row, such as `60, 250`. Its values go to a function's parameters.
    pub(super) fn rows_in_strings(&mut self, id: Id, at: usize, function: Option<usize>) {
        let syntax = self.syntax;
        let owner = syntax.ancestors(id).find(|it| syntax.is(*it, "function"));
        let list = owner.and_then(|owner| syntax.children(owner).find(|it| syntax.is(*it, "parameters")));
        let parameters =
            list.into_iter().flat_map(|list| syntax.children(list)).filter(|it| syntax.nodes[*it].is_named());
        let is_text: Vec<bool> = parameters.map(|it| syntax.is(it, "column.text")).collect();
        let place = |part: &str| {
            let start = part.as_ptr() as usize - syntax.text.as_ptr() as usize;
            start..start + part.len()
        };
        self.steps[at].tokens.push(Token::sign("rows"));
        let strings = syntax.inside(id).filter(|it| syntax.is(*it, "string"));
        let lines = strings.flat_map(|it| syntax.source(it).trim_matches('"').lines()).map(str::trim);
        for line in lines.filter(|line| !line.is_empty()) {
            let (mut tokens, mut column) = (vec![Token::sign("(")], 0);
            for cell in CELL.find_iter(line).map(|found| found.as_str()) {
                let word = Token::word(cell.trim_start_matches('-'), true, place(cell));
                let is_value = word.number().is_some() || word.sort == Sort::Constant;
                column += usize::from(matches!(cell, "," | "|"));
                tokens.push(match cell {
                    "," | "|" => Token::sign(","),
                    _ if cell.starts_with('\'') => Token::string(cell, place(cell)),
                    _ if !is_value || is_text.get(column) == Some(&true) => {
                        Token::new(Sort::Text, &unescaped(cell), place(cell))
                    }
                    _ if cell.starts_with('-') => Token { text: format!("-{}", word.text).into(), ..word },
                    _ => word,
                });
            }
            tokens.push(Token::sign(")"));
            self.add(Step { tokens, ..Step::new(Role::Row, at, function, place(line)) });
        }
    }

    /// Gives a step's variables their values, or its definitions their names.
    pub(super) fn bind(&mut self, at: usize) {
        let Some((_, pattern)) = self.targets.pop_if(|(step, _)| *step == at) else { return };
        let step = &mut self.steps[at];
        if matches!(step.role, Role::Binding | Role::Definition) {
            let value = step.tokens.iter().position(|it| it.is_any(&["=", ":="])).map_or(0, |equals| equals + 1);
            step.tokens = bare(&step.tokens[value..]).to_vec();
        }
        if step.role == Role::Definition {
            step.names.extend(variables(&pattern));
            // What a definition that has no name, or is a mock, does when it is loaded is all that it is for.
            if (step.names.is_empty() || step.has(Mark::Mock) || step.has(Mark::Skip)) && step.children.is_empty() {
                step.role = Role::Effect;
                step.tokens.extend(pattern);
            }
        } else if step.function.is_none() && step.role != Role::Binding {
            step.tokens.extend(pattern);
        } else {
            self.assign(at, &pattern);
        }
    }

    fn assign(&mut self, at: usize, pattern: &[Token]) {
        let (step, names) = (self.steps[at].clone(), variables(pattern));
        let is_simple = step.children.iter().all(|child| self.steps[*child].is_row());
        let is_inlined = step.role == Role::Binding && is_simple && step.tokens.len() <= INLINE_LIMIT;
        let mut is_effect = !is_inlined || step.has(Mark::Mock);
        for (target, value) in parts(pattern, &step.tokens, is_inlined) {
            let others = self.locals.iter().filter(|(name, _)| !names.contains(name)).flat_map(|(_, local)| local);
            self.steps[at].ordinal += others.filter(|(_, other)| **other == *value).count();
            for (nth, name) in variables(target).into_iter().enumerate() {
                let value = value.iter().cloned().chain((nth > 0).then(|| place(nth as u64))).collect();
                let earlier = self.locals.insert(name, Some((at, value))).flatten();
                is_effect |= earlier.is_some_and(|(earlier, _)| self.may_not_run(at, self.steps[earlier].parent));
            }
        }
        if step.role == Role::Binding && is_effect {
            self.steps[at].role = Role::Effect;
        }
    }

    /// Whether a condition, loop or handler stands between a step and a block that it is in.
    fn may_not_run(&self, at: usize, block: usize) -> bool {
        let around: Vec<_> = successors(Some(at), |it| (*it > 0).then(|| self.steps[*it].parent)).skip(1).collect();
        let mut between = around.iter().take_while(|outer| **outer != block).map(|outer| &self.steps[*outer]);
        around.contains(&block) && between.any(|outer| !outer.has(Mark::Subtest) && !outer.marks.is_empty())
    }
}

/// The names that a pattern binds: `a` and `b` of `Pair(a, mut b)`.
fn variables(pattern: &[Token]) -> Vec<Rc<str>> {
    let is_type = |at: usize| pattern.get(at + 1).is_some_and(|next| depth_change(next) > 0 || next.is("::"));
    let places = (0..pattern.len()).filter(|at| pattern[*at].is_name() && !pattern[*at].is("mut") && !is_type(*at));
    places.map(|at| pattern[at].text.clone()).collect()
}

fn place(which: u64) -> Token {
    Token::sign(&format!("#{which}"))
}

/// Each target of a pattern, with the tokens that stand for it: in `got, err := parse(text)`, `err` is `parse(text) #1`.
fn parts<'p>(pattern: &'p [Token], value: &[Token], is_inlined: bool) -> Vec<(&'p [Token], Vec<Token>)> {
    let targets = split(last_group(pattern).filter(|(before, _)| before.is_empty()).map_or(pattern, |it| it.1), &[","]);
    let values = split(value, &[","]);
    let is_keyed = has_any(pattern, &["{", "*", "..."]);
    let is_paired = targets.len() == values.len() && targets.iter().all(|it| it.len() == 1) && !is_keyed;
    let is_single = variables(pattern).len() == 1 && pattern.len() <= 2 && !is_keyed;
    let part = |index: usize| {
        if !is_inlined {
            vec![Token::new(Sort::Name, &format!("#{}", hash((value, index))), 0..0)]
        } else if is_paired || is_single {
            bracketed(if is_paired { values[index] } else { value }.to_vec())
        } else {
            let rest = pattern.iter().position(|it| it.is_any(&["*", "..."]));
            let which = if is_keyed { hash((targets[index], rest, index)) } else { index as u64 };
            bracketed([value, &[place(which)]].concat())
        }
    };
    (0..targets.len()).map(|index| (targets[index], part(index))).collect()
}

/// In parentheses if it has an operator, so that it can stand in a variable's place.
fn bracketed(value: Vec<Token>) -> Vec<Token> {
    let is_operator =
        |it: &Token| it.sort == Sort::Sign && depth_change(it) == 0 && !it.text.starts_with(['.', ':', '#', '&', 'r']);
    match outermost(&value).iter().any(|at| is_operator(&value[*at])) {
        true => [&[Token::sign("(")], &value[..], &[Token::sign(")")]].concat(),
        false => value,
    }
}
