//! Divides a file into units: its functions and statements, each with the tokens that are its own.

use std::collections::HashSet;

use crate::syntax::{Id, Syntax};

pub(crate) struct Unit {
    pub node: Id,
    pub is_function: bool,
    /// The unit of the function around it.
    pub function: Option<usize>,
    /// The nearest unit around it, such as the loop that it is in.
    pub outer: Option<usize>,
    /// Less noise, comments, layout and the tokens of the units inside it.
    pub tokens: Vec<Id>,
}

/// What holds for a node, because of itself or of those around it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Context {
    pub is_test: bool,
    /// Nothing can be added here.
    pub is_opaque: bool,
    /// Its lines do not count.
    pub is_noise: bool,
    /// It gets no mutant.
    pub is_fixed: bool,
    /// It gets none that would be reported.
    pub is_minor: bool,
    /// Unless proof is required, it gets no mutant but a stub, and counts only if it is run.
    pub is_trivial: bool,
    /// It is worked out when its function is defined, and not when that is called.
    pub is_early: bool,
    pub unit: Option<usize>,
    /// The last unit that was entered, even where a block has begun since.
    pub outer: Option<usize>,
    pub function: Option<usize>,
    pub modules: usize,
}

pub(crate) struct Outline {
    pub units: Vec<Unit>,
    /// For each node.
    pub contexts: Vec<Context>,
}

impl Outline {
    pub(crate) fn new(syntax: &Syntax) -> Self {
        let marked = |own: &'static str, next: &'static str| -> HashSet<Id> {
            let subjects = syntax.captured(next).filter_map(|(id, _)| syntax.subject(id));
            syntax.captured(own).map(|(id, _)| id).chain(subjects).collect()
        };
        let (tests, opaque) = (marked("test", "test.next"), marked("opaque", "opaque.next"));
        let noise = with_guards(syntax, marked("noise", "noise.next"));
        let noisy_lines: HashSet<u32> = syntax.captured("noise.line").map(|(id, _)| syntax.line(id)).collect();

        let mut outline = Self { units: Vec::new(), contexts: Vec::with_capacity(syntax.nodes.len()) };
        for (id, node) in syntax.nodes.iter().enumerate() {
            let parent = syntax.parent(id);
            let mut context = parent.map_or_else(Context::default, |parent| outline.contexts[parent]);
            let is_in_string = parent.is_some_and(|parent| syntax.is(parent, "string"));
            context.is_test |= tests.contains(&id);
            context.is_opaque |= context.is_test || opaque.contains(&id) || node.is_extra() || is_in_string;
            context.is_noise |= context.is_opaque || noise.contains(&id);
            context.is_noise |= !syntax.is(id, "block") && noisy_lines.contains(&syntax.line(id));
            context.is_fixed |= context.is_noise || syntax.is(id, "fixed");
            context.is_minor |= syntax.is(id, "minor");
            context.is_trivial |= syntax.is(id, "trivial");
            context.is_early |= syntax.is(id, "early");
            context.modules += usize::from(syntax.is(id, "module"));
            if !context.is_noise && syntax.is(id, "statement") {
                context.unit = Some(outline.add(id, false, context));
            } else if syntax.is(id, "block") {
                context.unit = None;
            }
            if !context.is_opaque && syntax.is(id, "function") {
                context.function = Some(outline.add(id, true, context));
                context.unit = context.function;
            }
            context.outer = context.unit.or(context.outer);
            let is_token = syntax.is_token(id);
            if let Some(unit) = context.unit.filter(|_| is_token && !context.is_noise && !syntax.is(id, "layout")) {
                outline.units[unit].tokens.push(id);
            }
            outline.contexts.push(context);
        }
        outline
    }

    fn add(&mut self, node: Id, is_function: bool, context: Context) -> usize {
        self.units.push(Unit {
            node,
            is_function,
            function: context.function,
            outer: context.outer,
            tokens: Vec::new(),
        });
        self.units.len() - 1
    }

    pub(crate) fn keys(&self, syntax: &Syntax) -> Vec<String> {
        self.units.iter().map(|unit| key(syntax, &unit.tokens)).collect()
    }

    /// The source of each function and statement that does not count, but could.
    pub(crate) fn left_out<'a>(&'a self, syntax: &'a Syntax) -> impl Iterator<Item = &'a str> {
        let noise = self.contexts.iter().enumerate().filter(|(_, it)| it.is_noise && !it.is_opaque).map(|(id, _)| id);
        noise.filter(|id| syntax.is(*id, "statement") || syntax.is(*id, "function")).map(|id| syntax.source(id))
    }

    /// The function that a unit is or is in, and then each one around that.
    pub(crate) fn functions_around(&self, unit: usize) -> impl Iterator<Item = usize> {
        let first = if self.units[unit].is_function { Some(unit) } else { self.units[unit].function };
        std::iter::successors(first, |&function| self.units[function].function)
    }
}

impl Unit {
    pub(crate) fn name(&self, syntax: &Syntax) -> Option<Id> {
        syntax.role(self.node, "function").filter(|_| self.is_function)?.node("name")
    }
}

/// What tokens are compared by.
pub(crate) fn key(syntax: &Syntax, tokens: &[Id]) -> String {
    tokens.iter().flat_map(|token| ["\0", syntax.source(*token), "\0"]).collect::<String>().replace('\'', "\"")
}

/// Adds each `@guard` that holds nothing but noise, such as `if verbose: log(…)`.
fn with_guards(syntax: &Syntax, mut noise: HashSet<Id>) -> HashSet<Id> {
    let mut holds_noise = vec![false; syntax.nodes.len()];
    let mut holds_code = holds_noise.clone();
    for id in (0..syntax.nodes.len()).rev() {
        if syntax.is(id, "guard") && holds_noise[id] && !holds_code[id] {
            noise.insert(id);
        }
        let (is_noise, is_statement) = (noise.contains(&id), syntax.is(id, "statement"));
        if let Some(parent) = syntax.parent(id) {
            holds_noise[parent] |= holds_noise[id] || (is_noise && is_statement);
            holds_code[parent] |= !is_noise && (holds_code[id] || is_statement);
        }
    }
    noise
}
