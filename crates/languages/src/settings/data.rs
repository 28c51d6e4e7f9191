//! Reads settings that are written as a program, and finds a source file's comments.

use std::ops::Range;

use serde_json::{Map, Value, json};

use crate::syntax::parse;
use crate::{Id, Language, Syntax};

/// What is nested deeper is read as text.
const DEEPEST: usize = 100;

impl Language {
    /// The records and settings that a program spells out, in order. `None` if it does not parse.
    pub fn data(&'static self, text: &str) -> Option<Value> {
        self.read(&self.data, text, |syntax| {
            let (mut found, mut id) = (Vec::new(), 0);
            while id < syntax.nodes.len() {
                let record = syntax.is(id, "record").then(|| value(syntax, id, DEEPEST));
                let setting = || entry(syntax, id, "setting", DEEPEST).map(|(key, value)| json!({ key: value }));
                let outermost = record.or_else(setting);
                id = if outermost.is_some() { syntax.inside(id).end } else { id + 1 };
                found.extend(outermost);
            }
            (!syntax.nodes[0].has_error()).then(|| found.into())
        })?
    }

    /// Where its comments and attributes are, and where its first code is. This compiles no query.
    pub fn annotations(&self, text: &str) -> Option<(Vec<Range<usize>>, usize)> {
        let tree = parse(self, text)?;
        let (mut found, mut first_code, mut cursor) = (Vec::new(), text.len(), tree.walk());
        let mut waiting = vec![tree.root_node()];
        while let Some(node) = waiting.pop() {
            if node.kind().ends_with("comment") || self.attributes.contains(&node.kind()) {
                found.push(node.byte_range());
            } else if node.child_count() == 0 {
                first_code = first_code.min(node.start_byte());
            } else {
                waiting.extend(node.children(&mut cursor));
            }
        }
        found.reverse();
        Some((found, first_code))
    }
}

/// What the root element of an XML file holds. An element with children is a record, with a list for each of their names.
pub fn xml(text: &str) -> Option<Value> {
    fn element(node: roxmltree::Node, room: usize) -> Value {
        let mut record: Map<_, _> = node.attributes().map(|it| (it.name().into(), it.value().into())).collect();
        for child in node.children().filter(|child| child.is_element() && room > 0) {
            let text = child.text().map(str::trim).filter(|text| !text.is_empty());
            if let Value::Array(items) = record.entry(child.tag_name().name()).or_insert(json!([])) {
                items.push(text.map_or_else(|| element(child, room - 1), Value::from));
            }
        }
        record.into()
    }
    Some(element(roxmltree::Document::parse(text).ok()?.root_element(), DEEPEST))
}

fn entry(syntax: &Syntax, id: Id, role: &str, room: usize) -> Option<(String, Value)> {
    let found = syntax.role(id, role)?;
    let key = found.setting("key").map(String::from).or_else(|| Some(text(syntax, found.node("key")?)))?;
    Some((key, value(syntax, found.node("value")?, room)))
}

/// A record or a list may be wrapped, as in `[1] as const`.
fn value(syntax: &Syntax, id: Id, room: usize) -> Value {
    let named = |id: Id| syntax.children(id).filter(|id| syntax.nodes[*id].is_named() && !syntax.nodes[*id].is_extra());
    let mut wrapped = std::iter::successors(Some(id), |id| named(*id).next());
    match wrapped.find(|id| room > 0 && (syntax.is(*id, "record") || syntax.is(*id, "list"))) {
        Some(list) if syntax.is(list, "list") => named(list).map(|item| value(syntax, item, room - 1)).collect(),
        Some(record) => {
            let pairs = named(record).flat_map(|child| [child].into_iter().chain(named(child)));
            pairs.filter_map(|pair| entry(syntax, pair, "pair", room - 1)).collect::<Map<_, _>>().into()
        }
        None => text(syntax, id).into(),
    }
}

/// A string's content. Any other expression is given without its spaces and quotes, which a formatter may change.
fn text(syntax: &Syntax, id: Id) -> String {
    let source = syntax.source(id).trim();
    let string =
        syntax.inside(id).find_map(|inner| syntax.role(inner, "string").filter(|_| syntax.source(inner) == source));
    match string.map(|found| found.setting("text")) {
        Some(Some(given)) => given.into(),
        Some(None) => source.trim_matches(['\'', '"', '`']).replace("\\\\", "\\"),
        None => source.trim_start_matches("...").replace(|c: char| c.is_whitespace() || "'\"".contains(c), ""),
    }
}
