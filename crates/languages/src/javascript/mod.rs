//! JavaScript, under the runners of Node and bun.

mod bun;
mod canary;
mod detect;
mod ecosystem;
mod node;
mod replay;

pub(crate) use ecosystem::ecosystem;

use crate::language::{Conventions, Language, LazyQuery, Runtime};

pub(crate) struct JavaScript;

pub(crate) const QUERY: &str =
    concat!(include_str!("structure.scm"), include_str!("noise.scm"), include_str!("mutants.scm"));
pub(crate) const SOURCE: &str = include_str!("source.scm");

pub(crate) const TESTS: &str = include_str!("tests.scm");

pub(crate) const CONVENTIONS: Conventions = Conventions {
    is_loaded_with: |file, _| {
        let name = file.rsplit('/').next().unwrap_or(file).to_lowercase();
        file.contains("__mocks__/") || (name.contains("setup") && !name.contains(".test.") && !name.contains(".spec."))
    },
    is_imported_as_folder: |path| path.contains("/index."),
    is_only_tests: Some(|file| {
        regex!(r"(?i)assert|expect|should|must|check|verify|test|\b(it|ok|is|describe|require)\b").is_match(file.text)
            && !file.text.contains("import.meta.vitest")
    }),
    has_titles: true,
    has_loose_operator: true,
    ..Conventions::new(&[
        "it", "test", "specify", "describe", "context", "suite", "function", "t", "tap", "only", "skip",
    ])
};

pub(crate) static JAVASCRIPT: Language = Language {
    family: "javascript",
    extensions: &["js", "jsx", "mjs", "cjs"],
    grammar: || tree_sitter_javascript::LANGUAGE.into(),
    proof: LazyQuery::new(&[include_str!("untyped.scm"), QUERY]),
    source: LazyQuery::new(&[SOURCE]),
    canaries: &JavaScript,
    replay: &JavaScript,
    build_scripts: &["gulpfile", "gruntfile"],
    data: LazyQuery::new(&[include_str!("data.scm")]),
    attributes: &[],
    tests: LazyQuery::new(&[TESTS]),
    conventions: CONVENTIONS,
    is_out_of_reach,
    runtime: Some(&RUNTIME),
};

/// A `jest.mock` factory may use only outside names that start with `mock`. A function that is sent to a worker or a
/// page as text finds no runtime there, hence `typeof`.
pub(crate) static RUNTIME: Runtime = Runtime {
    hit: r#"typeof mockProofrun=="function"&&mockProofrun($id)"#,
    on: r#"(typeof mockProofrun=="function"&&mockProofrun($id,true))"#,
    up: "",
    banner: "/* eslint-disable */ // @ts-nocheck\n",
    code: include_str!("runtime.js"),
};

/// Declarations, bundles, stories and the settings of tools.
pub(crate) fn is_out_of_reach(path: &str) -> bool {
    let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
    let is_setting = stem.ends_with(".config") && !path.contains("src/");
    is_setting || [".d", ".min", ".stories"].iter().any(|kind| stem.ends_with(kind))
}
