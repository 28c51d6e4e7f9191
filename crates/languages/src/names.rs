//! The names that a file defines and uses.

use std::collections::BTreeSet;

use crate::language::Language;
use crate::outline::Outline;
use crate::syntax::{Syntax, parse};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    pub name: String,
    pub line: u32,
    /// Whether it is a function that can be marked. One that a compiler may evaluate is not.
    pub is_function: bool,
    pub is_top_level: bool,
}

/// The names that a file defines at its top level, and its methods, tests excepted.
pub fn definitions(path: &str, text: &str) -> Vec<Definition> {
    read(path, text, |syntax| {
        let outline = Outline::new(syntax);
        let definition = |id| {
            let found = syntax.role(id, "definition").filter(|_| !outline.contexts[id].is_test)?;
            let mut around = syntax.ancestors(id).skip(1).filter(|outer| !syntax.children(*outer).any(|it| it == id));
            if around.any(|outer| syntax.is(outer, "function")) {
                return None;
            }
            Some(Definition {
                name: syntax.source(id).to_owned(),
                line: syntax.line(id),
                is_function: found.setting("function").is_some() && !outline.contexts[id].is_opaque,
                is_top_level: !syntax.ancestors(id).any(|outer| syntax.is(outer, "members")),
            })
        };
        (0..syntax.nodes.len()).filter_map(definition).collect()
    })
}

/// The identifiers in a file's code, or only those in the smallest function, or the test call, that starts on `line`.
/// With `strings`, the contents of its string literals too.
pub fn names(path: &str, text: &str, line: Option<u32>, strings: bool) -> BTreeSet<String> {
    read(path, text, |syntax| {
        let smallest = |role| {
            let starting = syntax.captured(role).map(|(id, _)| id).filter(|id| Some(syntax.line(*id)) == line);
            starting.min_by_key(|id| syntax.source(*id).len())
        };
        let scope = if line.is_some() { smallest("scope").or_else(|| smallest("function")) } else { Some(0) };
        let name = |id| {
            let source = syntax.source(id);
            if syntax.is(id, "string") {
                let quoted = source.trim_start_matches(char::is_alphabetic).trim_matches('#');
                return strings.then(|| quoted.trim_matches(['"', '\'', '`']));
            }
            (syntax.nodes[id].child_count() == 0 && syntax.is_identifier(id)).then_some(source)
        };
        let found = scope.into_iter().flat_map(|scope| syntax.inside(scope)).filter_map(name);
        found.filter(|name| !name.is_empty()).map(str::to_owned).collect()
    })
}

fn read<T: Default>(path: &str, text: &str, with: impl FnOnce(&Syntax) -> T) -> T {
    let parsed = Language::with_runtime(path).and_then(|language| Some((language, parse(language, text)?)));
    parsed.map(|(language, tree)| with(&Syntax::new(language, text, &tree))).unwrap_or_default()
}
