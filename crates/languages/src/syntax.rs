//! A parsed file, with what its language's query says of each node.

use std::collections::HashMap;
use std::ops::Range;

use tree_sitter::{Node, Parser, Query, QueryCursor, StreamingIterator, Tree};

use crate::language::Language;

const SIZE_LIMIT: usize = 1 << 20;

pub(crate) fn parse(language: &Language, text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&(language.grammar)()).ok()?;
    let text = Some(text).filter(|text| text.len() <= SIZE_LIMIT)?;
    parser.parse(language.conventions.for_grammar.map(|prepare| prepare(text)).as_deref().unwrap_or(text), None)
}

/// A node's place in [`Syntax::nodes`].
pub type Id = usize;

pub struct Syntax<'a> {
    pub language: &'static Language,
    pub text: &'a str,
    /// Each node comes before those inside it.
    pub nodes: Vec<Node<'a>>,
    parents: Vec<Option<Id>>,
    /// In the order of the query's patterns.
    matches: Vec<Match>,
    /// For each node, the names under which it is captured, and the match that does so.
    roles: Vec<Vec<(&'static str, usize)>>,
}

pub struct Match {
    query: &'static Query,
    pattern: usize,
    captures: Vec<(&'static str, Id)>,
}

impl Match {
    pub fn node(&self, name: &str) -> Option<Id> {
        self.captures.iter().find(|(own, _)| *own == name).map(|(_, id)| *id)
    }

    /// What the pattern's `#set!` says.
    pub fn setting(&self, key: &str) -> Option<&'static str> {
        let found = self.query.property_settings(self.pattern).iter().find(|setting| &*setting.key == key);
        found.map(|setting| setting.value.as_deref().unwrap_or_default())
    }
}

impl<'a> Syntax<'a> {
    pub(crate) fn new(language: &'static Language, text: &'a str, tree: &'a Tree) -> Self {
        Self::with_query(language, language.compiled(&language.proof), text, tree)
    }

    pub(crate) fn with_query(
        language: &'static Language,
        query: &'static Query,
        text: &'a str,
        tree: &'a Tree,
    ) -> Self {
        let (mut nodes, mut parents) = (Vec::new(), Vec::new());
        let (mut waiting, mut cursor) = (vec![(tree.root_node(), None)], tree.walk());
        while let Some((node, parent)) = waiting.pop() {
            let first = waiting.len();
            waiting.extend(node.children(&mut cursor).map(|child| (child, Some(nodes.len()))));
            waiting[first..].reverse();
            nodes.push(node);
            parents.push(parent);
        }
        let ids: HashMap<usize, Id> = nodes.iter().enumerate().map(|(id, node)| (node.id(), id)).collect();

        let (mut cursor, mut matches) = (QueryCursor::new(), Vec::new());
        cursor.matches(query, tree.root_node(), text.as_bytes()).for_each(|found| {
            let captures = found.captures().iter().filter_map(|capture| {
                Some((query.capture_names()[capture.index as usize], *ids.get(&capture.node.id())?))
            });
            matches.push(Match { query, pattern: found.pattern_index, captures: captures.collect() });
        });
        matches.sort_by_key(|found| found.pattern);
        let mut roles = vec![Vec::new(); nodes.len()];
        for (index, found) in matches.iter().enumerate() {
            found.captures.iter().for_each(|&(name, id)| roles[id].push((name, index)));
        }
        Self { language, text, nodes, parents, matches, roles }
    }

    /// The first match that captures the node under this name.
    pub fn role(&self, id: Id, name: &str) -> Option<&Match> {
        self.roles[id].iter().find(|(own, _)| *own == name).map(|(_, index)| &self.matches[*index])
    }

    pub fn is(&self, id: Id, name: &str) -> bool {
        self.role(id, name).is_some()
    }

    /// A whole string is one token.
    pub fn is_token(&self, id: Id) -> bool {
        self.is(id, "string") || (self.nodes[id].child_count() == 0 && !self.source(id).trim().is_empty())
    }

    /// A grammar that has another word for these marks them as `@identifier`.
    pub fn is_identifier(&self, id: Id) -> bool {
        self.nodes[id].kind().contains("identifier") || self.is(id, "identifier")
    }

    pub fn captured(&self, name: &'static str) -> impl Iterator<Item = (Id, &Match)> {
        self.matches.iter().filter_map(move |found| Some((found.node(name)?, found)))
    }

    pub fn parent(&self, id: Id) -> Option<Id> {
        self.parents[id]
    }

    /// The node itself, and then each one around it.
    pub fn ancestors(&self, id: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(id), |&id| self.parents[id])
    }

    /// The node itself, and all that are inside it.
    pub fn inside(&self, id: Id) -> Range<Id> {
        id..id + self.nodes[id].descendant_count()
    }

    pub fn children(&self, id: Id) -> impl Iterator<Item = Id> {
        let end = self.inside(id).end;
        let within = move |child: Id| (child < end).then_some(child);
        std::iter::successors(within(id + 1), move |&child| within(self.inside(child).end))
    }

    /// The next sibling that is neither a comment nor of the node's own kind: what an attribute or comment applies to.
    pub fn subject(&self, id: Id) -> Option<Id> {
        let siblings = std::iter::successors(Some(id), |&sibling| {
            Some(self.inside(sibling).end).filter(|&next| self.parents.get(next) == Some(&self.parents[id]))
        });
        siblings.map(|sibling| (sibling, self.nodes[sibling])).find_map(|(sibling, node)| {
            (node.is_named() && !node.is_extra() && node.kind_id() != self.nodes[id].kind_id()).then_some(sibling)
        })
    }

    pub fn source(&self, id: Id) -> &'a str {
        &self.text[self.nodes[id].byte_range()]
    }

    pub fn line(&self, id: Id) -> u32 {
        self.nodes[id].start_position().row as u32 + 1
    }

    /// What comes before the node on its line, if that is only white space.
    pub fn indent(&self, id: Id) -> Option<&'a str> {
        let before = self.text[..self.nodes[id].start_byte()].trim_end_matches([' ', '\t']);
        let is_first = before.is_empty() || before.ends_with(['\n', '\u{feff}']);
        is_first.then(|| &self.text[before.len()..self.nodes[id].start_byte()])
    }
}
