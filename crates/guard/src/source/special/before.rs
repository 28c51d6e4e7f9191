//! The base's version of the changed source.

use std::collections::HashMap;

use crate::source::unit::{Function, Unit};

pub(super) struct Before<'a> {
    units: HashMap<&'a str, &'a Unit>,
    functions: HashMap<&'a str, Vec<&'a Function>>,
}

impl<'a> Before<'a> {
    pub(super) fn of(units: &[&'a Unit]) -> Self {
        let mut functions = HashMap::<_, Vec<_>>::new();
        for function in units.iter().flat_map(|unit| &unit.functions) {
            functions.entry(function.name.as_str()).or_default().push(function);
        }
        Self { units: units.iter().map(|unit| (unit.path.as_str(), *unit)).collect(), functions }
    }

    pub(super) fn unit(&self, path: &str) -> Option<&'a Unit> {
        self.units.get(path).copied()
    }

    /// Those of this name, in any of the files.
    pub(super) fn functions(&self, name: &str) -> impl Iterator<Item = &'a Function> {
        self.functions.get(name).into_iter().flatten().copied()
    }
}
