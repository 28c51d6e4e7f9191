//! A function's literals, with those of the constants and functions that it uses, and which of them are new.

use std::collections::{HashMap, HashSet};

use proofrun_languages::Id;
use proofrun_languages::paths::name_of;

use super::definitions::{Definition, Place, Role};
use super::literals::{Literal, Sort, pieces};

/// How many definitions one function is read with, and how many steps away they may be.
const MOST_PARTS: usize = 60;
const DEEPEST: usize = 3;

pub(super) type ByName<'a> = HashMap<&'a str, Vec<&'a Definition>>;

pub(super) struct Value<'a> {
    pub literal: &'a Literal,
    pub role: Role,
    pub file: &'a str,
    pub group: Id,
    pub is_new: bool,
}

pub(super) struct Function<'a> {
    /// Its own definition comes first.
    pub parts: Vec<&'a Definition>,
    /// In the order of the source, with a constant's literals where the constant is used.
    pub values: Vec<Value<'a>>,
    /// The places in `values` of the literals that start with each piece.
    starts: HashMap<String, Vec<usize>>,
}

impl<'a> Function<'a> {
    pub(super) fn new(own: &'a Definition, named: &ByName<'a>) -> Self {
        let mut this = Self { parts: vec![own], values: Vec::new(), starts: HashMap::new() };
        this.read(own, None, named, DEEPEST);
        // A table is searched for a key, unless the code goes through it for a limit, as in `score >= least`.
        let any = |has: fn(&Definition) -> bool| this.parts.iter().copied().any(has);
        if !(any(|it| it.equates) || (any(|it| it.looks_up) && !any(|it| it.orders))) {
            let tabled = this.values.iter_mut().filter(|it| matches!(it.role, Role::MapKey | Role::Cell));
            tabled.for_each(|it| it.role = Role::Answer);
        }
        this
    }

    /// `used_as` is the place of the name that stands for a constant.
    fn read(&mut self, part: &'a Definition, used_as: Option<Place>, named: &ByName<'a>, room: usize) {
        let mut callees = Vec::new();
        for (literal, own) in &part.values {
            let Place { role, group } = used_as.filter(|_| own.role == Role::Answer && own.group == 0).unwrap_or(*own);
            if literal.sort != Sort::Name {
                // A limit that has a name is a constant of the rule.
                let role = if role == Role::Limit && used_as.is_some() { Role::Operand } else { role };
                self.values.push(Value { literal, role, file: &part.file, group, is_new: true });
            }
            let is_use = literal.sort == Sort::Name || literal.text.contains('.');
            for &other in named.get(name_of(&literal.text)).filter(|_| is_use && room > 0).into_iter().flatten() {
                let is_read = self.parts.iter().any(|known| std::ptr::eq(*known, other));
                let is_scalar = !other.is_function && other.values.len() == 1;
                if (is_scalar || !is_read) && self.parts.len() < MOST_PARTS {
                    self.parts.extend((!is_read).then_some(other));
                    match other.is_function {
                        true => callees.push(other),
                        false => self.read(other, Some(Place { role, group }), named, room - 1),
                    }
                }
            }
        }
        callees.into_iter().for_each(|callee| self.read(callee, None, named, room - 1));
    }

    /// Makes it ready for [`Self::find`].
    pub(super) fn indexed(mut self, is_new: impl Fn(&Value) -> bool) -> Self {
        for (at, value) in self.values.iter_mut().enumerate() {
            value.is_new = is_new(value);
            self.starts.entry(pieces([value.literal]).swap_remove(0)).or_default().push(at);
        }
        self
    }

    /// The places of `wanted` values that stand together and spell some literals, in any order: `"2,10"` spells 10 and 2.
    /// A single word or number has to be the same as it is written.
    pub(super) fn find(&self, literals: &[&Literal], wanted: impl Fn(usize, &Value) -> bool) -> Option<Vec<usize>> {
        let mut needed = pieces(literals.iter().copied());
        needed.sort();
        let spells = |start: usize| {
            let (mut found, mut end) = (Vec::new(), start);
            while found.len() < needed.len() {
                found.extend(pieces([self.values.get(end).filter(|it| wanted(end, it))?.literal]));
                end += 1;
            }
            found.sort();
            let is_same = needed.len() > 1 || self.values[start].literal.text == literals[0].text;
            (found == needed && is_same).then(|| (start..end).collect())
        };
        let firsts: HashSet<&String> = needed.iter().collect();
        let mut starts: Vec<usize> =
            firsts.into_iter().filter_map(|it| self.starts.get(it)).flatten().copied().collect();
        starts.sort_unstable();
        starts.into_iter().find_map(spells)
    }

    pub(super) fn calculates(&self) -> bool {
        self.values
            .iter()
            .any(|it| it.role == Role::Operand && it.literal.number().is_some() && !it.literal.is_trivial())
    }
}
