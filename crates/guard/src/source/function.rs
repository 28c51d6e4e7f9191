//! A function's literals, with those of the constants and functions that it uses.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use proofrun_languages::paths::name_of;

use super::definitions::{Definition, Role, Value};
use super::literal::{Literal, words};

/// How many definitions one function is read with.
const MOST_PARTS: usize = 60;

pub(super) type ByName<'a> = HashMap<&'a str, Vec<&'a Definition<'a>>>;

pub(super) struct Function<'a> {
    /// Its own definition comes first.
    pub parts: Vec<&'a Definition<'a>>,
    /// In the order of the source.
    pub values: Vec<Value<'a>>,
    /// The numbers other than 0 and 1 that it calculates with, or has as limits.
    pub terms: HashSet<String>,
    /// The places in `values` of the literals that start with each word.
    starts: OnceCell<HashMap<String, Vec<usize>>>,
}

impl<'a> Function<'a> {
    pub(super) fn new(own: &'a Definition, named: &ByName<'a>) -> Self {
        let (mut parts, mut values, mut done) = (vec![own], Vec::new(), 0);
        while let Some(&part) = parts.get(done) {
            done += 1;
            for value in &part.values {
                values.extend((!value.is_use).then(|| value.clone()));
                let may_be_name = value.is_use || value.literal.text.contains('.');
                for &used in named.get(name_of(&value.literal.text)).filter(|_| may_be_name).into_iter().flatten() {
                    if let Some(constant) = in_place(used, value) {
                        values.push(constant);
                    } else if parts.len() < MOST_PARTS && !parts.iter().any(|known| std::ptr::eq(*known, used)) {
                        parts.push(used);
                    }
                }
            }
        }
        // A table has no keys if nothing searches it, or if the code goes through it for a limit: `score >= least`.
        let is_indexed = parts.iter().any(|it| it.looks_up) && !parts.iter().any(|it| it.orders);
        if !is_indexed && !parts.iter().any(|it| it.equates) {
            for value in values.iter_mut().filter(|it| matches!(it.role, Role::MapKey | Role::Cell)) {
                value.role = Role::Answer;
            }
        }
        let is_term = |it: &&Value| matches!(it.role, Role::Operand | Role::Limit) && it.literal.number.is_some();
        let terms = values.iter().filter(is_term).filter(|it| !it.literal.is_trivial());
        Self { terms: terms.map(|it| it.literal.text.clone()).collect(), parts, values, starts: OnceCell::new() }
    }

    /// Where each run of `wanted` values starts and ends that spells some literals, in any order: `"2,10"` spells 10
    /// and 2. A single word has to be the same as it is written.
    pub(super) fn runs(&self, literals: &[Literal], wanted: impl Fn(&Value) -> bool) -> Vec<(usize, usize)> {
        let mut needed = words(literals);
        needed.sort();
        let starts: BTreeSet<usize> =
            needed.iter().filter_map(|word| self.starts().get(word)).flatten().copied().collect();
        let mut runs = Vec::new();
        for start in starts {
            let (mut found, mut end) = (Vec::new(), start);
            while found.len() < needed.len() && self.values.get(end).is_some_and(&wanted) {
                found.extend(words([&self.values[end].literal]));
                end += 1;
            }
            found.sort();
            if found == needed && (needed.len() > 1 || self.values[start].literal.text == literals[0].text) {
                runs.push((start, end));
            }
        }
        runs
    }

    /// Whether it holds an answer, or half of the parts of one, besides the keys.
    pub(super) fn writes(&self, answer: &[Literal], keys: &[Value]) -> bool {
        let is_answer = |it: &Value| {
            !matches!(it.role, Role::Operand | Role::Limit) && !keys.iter().any(|key| std::ptr::eq(key, it))
        };
        let holds = |literals: &[Literal]| !self.runs(literals, is_answer).is_empty();
        holds(answer) || answer.chunks(1).filter(|part| holds(part)).count() * 2 >= answer.len()
    }

    fn starts(&self) -> &HashMap<String, Vec<usize>> {
        self.starts.get_or_init(|| {
            let mut starts = HashMap::<String, Vec<usize>>::new();
            for (at, value) in self.values.iter().enumerate() {
                starts.entry(words([&value.literal]).swap_remove(0)).or_default().push(at);
            }
            starts
        })
    }
}

/// A constant of one value, in the role of its use: `WEIGHT = 237`, and then `grams == WEIGHT`.
fn in_place<'a>(constant: &Definition<'a>, used_as: &Value) -> Option<Value<'a>> {
    let [only] = &constant.values[..] else { return None };
    // A limit that has a name is a part of the rule.
    let role = if used_as.role == Role::Limit { Role::Operand } else { used_as.role };
    let is_plain = !constant.is_function && !only.is_use && only.role == Role::Answer;
    is_plain.then(|| Value { role, table: used_as.table, ..only.clone() })
}
