//! Finds a replacement of text that turns one test's whole input into another, or a wrong result into its whole answer.

use std::cell::LazyCell;

use super::examples::Example;
use super::rarity::{Rarity, rarity};
use crate::source::shape::{Shape, visit};
use crate::source::unit::Function;
use crate::source::value::{Constants, Names};
use crate::term::{Tag, Term};

const REPLACERS: &[&str] = &["replace", "replaceAll", "replacen", "Replace", "ReplaceAll", "NewReplacer", "sub"];

struct Rewrite {
    from: String,
    to: String,
}

/// The line of a new replacement in `function`, and the call that it is there for.
pub(super) fn rewrite<'a>(
    constants: &Constants,
    (was, function): (&Function, &Function),
    calls: &'a LazyCell<Vec<Example>, impl FnOnce() -> Vec<Example>>,
) -> Option<(u32, &'a Example)> {
    // One more in a chain of replacements is a row in an old table. Patterns make no such table.
    let old = rewrites(constants, was);
    if old.iter().any(|(_, rewrite)| !rewrite.from.contains(['[', '\\', '+', '*'])) {
        return None;
    }
    let served = |(line, rewrite): &(u32, Rewrite)| {
        let inside = |call: &Example| call.inputs.iter().any(|input| is_piece(&rewrite.from, input));
        let given = |call: &Example| call.expected.iter().any(|wanted| is_piece(&rewrite.to, wanted));
        let general = calls.iter().any(|call| inside(call) && given(call));
        calls.iter().find(|call| call.in_base && !general && rewrite.serves(call)).map(|call| (*line, call))
    };
    // Where one of them is for no single test, they were written as a set of rules.
    let mut new = rewrites(constants, function);
    new.retain(|(_, rewrite)| old.iter().all(|(_, known)| known.from != rewrite.from));
    new.iter().map(served).collect::<Option<Vec<_>>>()?.into_iter().next()
}

impl Rewrite {
    fn serves(&self, call: &Example) -> bool {
        let (asked, answered) = (call.inputs.contains(&self.from), call.expected == [self.to.as_str()]);
        // Zero has several spellings, such as `-0.00`.
        let telling = rarity(&self.to) > Rarity::Trivial && self.to.contains(|c: char| c.is_alphanumeric() && c != '0');
        let in_the_input = call.inputs.iter().any(|input| is_piece(&self.from, input));
        (asked && rarity(&self.from) == Rarity::Distinct && !self.to.is_empty())
            || (answered && telling && !in_the_input)
    }
}

fn is_piece(piece: &str, whole: &str) -> bool {
    whole != piece && whole.contains(piece)
}

/// The replacements of more than a sign, each with its line.
fn rewrites(constants: &Constants, function: &Function) -> Vec<(u32, Rewrite)> {
    let mut found = Vec::new();
    visit(function.body(), |place| {
        if !REPLACERS.contains(&place.term.called()) {
            return;
        }
        let texts: Vec<String> = place.term.arguments().iter().filter_map(|given| text(constants, given)).collect();
        let pairs = texts.chunks_exact(2).filter(|pair| rarity(&pair[0]) > Rarity::Trivial);
        let line = place.line().max(function.line);
        found.extend(pairs.map(|pair| (line, Rewrite { from: pair[0].clone(), to: pair[1].clone() })));
    });
    found
}

/// A string, or the text of a pattern less its anchors.
fn text(constants: &Constants, given: &Term) -> Option<String> {
    let given = constants.value(if given.is_a(Tag::Op, "regex") { &given[0] } else { given }, &Names::new());
    let text = given.is(Tag::Str).then(|| given.text())?;
    Some(text.strip_prefix('^').and_then(|rest| rest.strip_suffix('$')).unwrap_or(text).into())
}
