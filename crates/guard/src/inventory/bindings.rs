//! Gives variables their values and tables their rows, as a file is read.

use std::rc::Rc;
use std::sync::LazyLock;

use proofrun_languages::Id;
use regex::Regex;

use super::reader::Reader;
use super::steps::{Mark, Role, Step};
use super::tokens::{Sort, Token, bare, depth_change, hash, last_group, outermost, split, unescaped};

/// A longer value is not written into the steps that use it, so that cost grows in step with the file.
const INLINE_LIMIT: usize = 200;
/// In a row that is written as text: a value in single quotes, a bare one, or what divides them.
static CELL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"'[^']*'|[^,|\s](?:[^,|]*[^,|\s])?|[,|]").expect("the pattern is valid"));

impl Reader<'_> {
    /// Whether a list is given a name that is only used to loop over it.
    pub(super) fn is_named_table(&self, list: Id) -> bool {
        let syntax = self.syntax;
        let binding = syntax.ancestors(list).take(4).find(|it| syntax.is(*it, "binding"));
        let Some(target) = binding.and_then(|it| syntax.role(it, "binding")?.node("target")) else { return false };
        let between = &syntax.text
            [syntax.nodes[target].end_byte()..syntax.nodes[list].start_byte().max(syntax.nodes[target].end_byte())];
        let scope = syntax.inside(syntax.ancestors(list).find(|it| syntax.is(*it, "function")).unwrap_or(0));
        let all = self.occurrences.get(syntax.source(target)).into_iter().flatten();
        let uses: Vec<Id> =
            all.copied().filter(|it| scope.contains(it) && !syntax.inside(target).contains(it)).collect();
        let is_looped = |id: &Id| syntax.ancestors(*id).take(6).any(|outer| syntax.is(outer, "table"));
        let is_indexed = |id: &Id| syntax.text[syntax.nodes[*id].end_byte()..].starts_with('[');
        between.trim_end().trim_end_matches('&').trim_end().ends_with('=')
            && uses.iter().any(is_looped)
            && uses.iter().all(|it| is_looped(it) || is_indexed(it))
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
        let names = |tokens: &[Token]| -> Vec<Rc<str>> {
            let is_variable = |at: &usize| {
                tokens[*at].is_name() && !tokens.get(at + 1).is_some_and(|next| depth_change(next) > 0 || next.is("::"))
            };
            (0..tokens.len())
                .filter(is_variable)
                .map(|at| tokens[at].text.clone())
                .filter(|name| &**name != "mut")
                .collect()
        };
        let step = &mut self.steps[at];
        if matches!(step.role, Role::Binding | Role::Definition) {
            let value = step.tokens.iter().position(|it| it.is_any(&["=", ":="])).map_or(0, |equals| equals + 1);
            step.tokens = bare(&step.tokens[value..]).to_vec();
        }
        if step.role == Role::Definition || (step.function.is_none() && step.role != Role::Binding) {
            if step.role == Role::Definition {
                step.names.extend(names(&pattern));
            }
            // What a definition that has no name, or is a mock, does when it is loaded is all that it is for.
            if step.role == Role::Definition
                && (step.names.is_empty() || step.has(Mark::Mock) || step.has(Mark::Skip))
                && step.children.is_empty()
            {
                step.role = Role::Effect;
            }
            return step.tokens.extend(if step.role == Role::Definition { Vec::new() } else { pattern });
        }
        let (tokens, parent) = (step.tokens.clone(), step.parent);
        let is_compound = step.children.clone().into_iter().any(|child| self.steps[child].role != Role::Row);
        let is_inlined = self.steps[at].role == Role::Binding && !is_compound && tokens.len() <= INLINE_LIMIT;
        let (targets, values) = (
            split(last_group(&pattern).filter(|(before, _)| before.is_empty()).map_or(&pattern[..], |it| it.1), &[","]),
            split(&tokens, &[","]),
        );
        let is_paired = is_inlined
            && targets.len() == values.len()
            && targets.iter().all(|it| it.len() == 1)
            && !pattern[0].is("{");
        let is_keyed = pattern.iter().any(|it| it.is_any(&["{", "*", "..."]));
        let mut is_effect = !is_inlined || self.steps[at].has(Mark::Mock);
        for (index, target) in targets.iter().enumerate() {
            let mut value = match () {
                _ if is_paired
                    || (is_inlined
                        && targets.len() == 1
                        && names(&pattern).len() == 1
                        && !is_keyed
                        && pattern.len() <= 2) =>
                {
                    values.get(index).filter(|_| is_paired).map_or(&tokens[..], |it| it).to_vec()
                }
                _ if is_inlined => [
                    &tokens[..],
                    &[Token::sign(&format!(
                        "#{}",
                        if is_keyed {
                            hash((target, pattern.iter().position(|it| it.is_any(&["*", "..."])), index))
                        } else {
                            index as u64
                        }
                    ))],
                ]
                .concat(),
                _ => vec![Token::new(Sort::Name, &format!("#{}", hash((&tokens, index))), 0..0)],
            };
            if outermost(&value).iter().any(|it| {
                value[*it].sort == Sort::Sign
                    && depth_change(&value[*it]) == 0
                    && !value[*it].text.starts_with(['.', ':', '#', '&', 'r'])
            }) {
                value = [&[Token::sign("(")], &value[..], &[Token::sign(")")]].concat();
            }
            self.steps[at].ordinal += self
                .locals
                .iter()
                .filter(|(name, other)| {
                    !names(&pattern).contains(name) && other.as_ref().is_some_and(|(_, other)| **other == *value)
                })
                .count();
            for (nth, name) in names(target).into_iter().enumerate() {
                let value: Vec<_> =
                    value.iter().cloned().chain((nth > 0).then(|| Token::sign(&format!("#{nth}")))).collect();
                // To set a variable of an outer block again may or may not happen.
                let earlier = self
                    .locals
                    .insert(name.clone(), Some((at, value.into())))
                    .flatten()
                    .map(|(earlier, _)| self.steps[earlier].parent);
                let mut around = std::iter::successors(Some(parent), |it| (*it > 0).then(|| self.steps[*it].parent));
                let is_guarded =
                    |outer: &usize| !self.steps[*outer].has(Mark::Subtest) && !self.steps[*outer].marks.is_empty();
                is_effect |= earlier.is_some_and(|it| {
                    around.clone().any(|outer| outer == it)
                        && around.by_ref().take_while(|outer| *outer != it).any(|it| is_guarded(&it))
                });
            }
        }
        if self.steps[at].role == Role::Binding && is_effect {
            self.steps[at].role = Role::Effect;
        }
    }
}
