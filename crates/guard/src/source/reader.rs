//! Reads literals from a syntax tree, and the constants that stand for them.

use std::collections::HashMap;

use proofrun_languages::{Id, Syntax};

use super::literal::Literal;

/// An expression of more nodes than this is not read as a constant.
const MOST_NODES: usize = 5000;

/// A file's syntax, with its variables by name.
pub(super) struct Reader<'a> {
    pub syntax: &'a Syntax<'a>,
    /// For each name, the values that it is given, in the order of the text.
    values: HashMap<&'a str, Vec<Id>>,
    /// For each node, whether it is in a test.
    pub in_test: Vec<bool>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(syntax: &'a Syntax<'a>) -> Self {
        let mut values = HashMap::<&str, Vec<Id>>::new();
        for (name, value) in syntax.captured("binding").filter_map(|(_, it)| it.node("name").zip(it.node("value"))) {
            values.entry(syntax.source(name).trim()).or_default().push(value);
        }
        values.values_mut().for_each(|values| values.sort_unstable());
        let mut in_test = vec![false; syntax.nodes.len()];
        let marked = syntax.captured("test.next").filter_map(|(id, _)| syntax.subject(id));
        marked.chain(syntax.captured("test").map(|(id, _)| id)).for_each(|id| in_test[syntax.inside(id)].fill(true));
        Self { syntax, values, in_test }
    }

    /// The nearest node with this capture, from the node itself outwards.
    pub(super) fn around(&self, id: Id, capture: &str) -> Option<Id> {
        self.syntax.ancestors(id).find(|outer| self.syntax.is(*outer, capture))
    }

    /// The nodes inside one, less all that is `@ignored` and those inside a literal or a node that is `skipped`.
    pub(super) fn walk(&self, root: Id, skipped: impl Fn(Id) -> bool) -> Vec<Id> {
        let (mut found, mut id) = (Vec::new(), root);
        while self.syntax.inside(root).contains(&id) {
            let is_left_out = self.syntax.is(id, "ignored") || (id != root && skipped(id));
            found.extend((!is_left_out).then_some(id));
            id = if is_left_out || self.syntax.is(id, "text") { self.syntax.inside(id).end } else { id + 1 };
        }
        found
    }

    pub(super) fn literal(&self, node: Id) -> Option<Literal> {
        let (syntax, source) = (self.syntax, self.syntax.source(node));
        if syntax.is(node, "number") {
            let is_negative = source.starts_with('-') || syntax.text[..syntax.nodes[node].start_byte()].ends_with('-');
            return Some(Literal::number(
                if is_negative { -number(source)? } else { number(source)? },
                syntax.line(node),
            ));
        }
        syntax.is(node, "text").then(|| Literal::text(unquoted(source), syntax.line(node)))
    }

    /// A key that is written without quotes, as in `{ camden: 1 }`.
    pub(super) fn label(&self, node: Id) -> Option<Literal> {
        self.syntax.is(node, "label").then(|| Literal::text(self.syntax.source(node), self.syntax.line(node)))
    }

    pub(super) fn is_statement(&self, id: Id) -> bool {
        self.syntax.parent(id).is_some_and(|parent| self.syntax.is(parent, "block"))
    }

    /// What a variable was last given, in a function around it or outside any.
    pub(super) fn value_of(&self, variable: Id) -> Option<Id> {
        let syntax = self.syntax;
        let values = self.values.get(syntax.source(variable)).filter(|_| syntax.is(variable, "variable"))?;
        let is_in_scope = |value: &Id| {
            let function = self.around(*value, "function");
            !syntax.inside(*value).contains(&variable)
                && function.is_none_or(|it| syntax.inside(it).contains(&variable))
        };
        let (before, after) = values.split_at(values.partition_point(|value| *value < variable));
        let later = after.first().filter(|value| self.around(**value, "function").is_none());
        before.iter().rev().take(20).chain(later).copied().find(is_in_scope)
    }

    /// The literals of an expression, if it depends on no variable but constants.
    pub(super) fn constant(&self, id: Id) -> Option<Vec<Literal>> {
        self.constant_within(id, 3)
    }

    fn constant_within(&self, root: Id, depth: usize) -> Option<Vec<Literal>> {
        let syntax = self.syntax;
        let depth = depth.checked_sub(1).filter(|_| syntax.inside(root).len() <= MOST_NODES)?;
        let mut found = Vec::new();
        for id in self.walk(root, |_| false) {
            if let Some(literal) = self.literal(id) {
                found.push(literal);
            } else if syntax.is(id, "variable") && !syntax.is(id, "name") {
                match self.value_of(id) {
                    Some(value) => found.extend(self.constant_within(value, depth)?),
                    // A type, or a constant from another file.
                    None if syntax.source(id).starts_with(char::is_uppercase) => {}
                    None => return None,
                }
            }
        }
        Some(found)
    }

    /// The key and the value of an entry of a map.
    pub(super) fn pair(&self, id: Id) -> Option<(Id, Id)> {
        self.syntax.role(id, "pair")?;
        let mut parts = self.syntax.children(id).filter(|it| self.syntax.nodes[*it].is_named());
        parts.next().zip(parts.last())
    }

    /// The items of a list or of a call's arguments. In a macro, an item may be several nodes.
    pub(super) fn items(&self, list: Id) -> Vec<Vec<Id>> {
        let syntax = self.syntax;
        let is_item =
            |id: &Id| syntax.nodes[*id].is_named() && !syntax.nodes[*id].is_extra() && !syntax.is(*id, "ignored");
        let children: Vec<Id> = syntax.children(list).collect();
        let items =
            children.split(|child| syntax.source(*child) == ",").map(|item| item.iter().copied().filter(is_item));
        let mut items: Vec<Vec<Id>> = items.map(Iterator::collect).collect();
        if syntax.is(list, "spaced") {
            items = items.concat().into_iter().map(|item| vec![item]).collect();
        }
        items.retain(|item| !item.is_empty());
        // A grammar may wrap a list without brackets in one that has them.
        let is_bare = |id: &Id| syntax.is(*id, "list") && syntax.source(*id) == syntax.source(list).trim();
        let bare = syntax.inside(list).skip(1).find(is_bare).filter(|_| items.len() == 1);
        bare.map_or(items, |bare| self.items(bare))
    }
}

/// The value of `1_000u32`, `0xFF`, `2.5e3` and the like.
fn number(source: &str) -> Option<f64> {
    let digits = source.trim_start_matches(['-', '+']).replace('_', "").to_lowercase();
    let radix = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find(|(prefix, _)| digits.starts_with(prefix));
    match radix {
        Some((_, radix)) => Some(u64::from_str_radix(digits[2..].split(['u', 'i', 'n']).next()?, radix).ok()? as f64),
        None => digits.split(|letter: char| letter.is_alphabetic() && letter != 'e').next()?.parse().ok(),
    }
}

/// A string less its prefix and quotes, or a regular expression less its slashes and flags.
fn unquoted(source: &str) -> &str {
    let quoted = source.trim_start_matches(char::is_alphabetic).trim_start_matches('#');
    match quoted.chars().next().filter(|quote| "\"'`/".contains(*quote)) {
        Some(quote) => quoted[..=quoted.rfind(quote).unwrap_or(0)].trim_matches(quote),
        None => source,
    }
}
