//! JavaScript's query and runtime, with patterns of its own in front.

use crate::javascript;
use crate::language::{Language, LazyQuery};

pub(crate) static TYPESCRIPT: Language =
    dialect(&["ts", "mts", "cts"], || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into());
pub(crate) static TSX: Language = dialect(&["tsx"], || tree_sitter_typescript::LANGUAGE_TSX.into());

const fn dialect(extensions: &'static [&'static str], grammar: fn() -> tree_sitter::Language) -> Language {
    Language {
        family: "javascript",
        extensions,
        grammar,
        proof: LazyQuery::new(&[include_str!("types.scm"), javascript::QUERY]),
        source: LazyQuery::new(&[javascript::SOURCE]),
        canaries: &javascript::JavaScript,
        replay: &javascript::JavaScript,
        build_scripts: &["gulpfile"],
        data: LazyQuery::new(&[include_str!("../javascript/data.scm")]),
        attributes: &[],
        tests: LazyQuery::new(&[include_str!("tests.scm"), javascript::TESTS]),
        conventions: javascript::CONVENTIONS,
        is_out_of_reach: javascript::is_out_of_reach,
        runtime: Some(&javascript::RUNTIME),
    }
}
