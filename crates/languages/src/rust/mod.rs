//! Rust, under `cargo test` or nextest.

mod binary;
mod caches;
mod canary;
mod cargo;
mod compile;
mod detect;
mod ecosystem;
mod modules;
mod nextest;
mod replay;
mod shim;
mod test_files;

pub(crate) use ecosystem::ecosystem;

use binary::{Binary, libtest_text};
use modules::Modules;
use shim::Invocation;

use crate::language::{Conventions, Language, LazyQuery, Runtime};
use crate::paths::{folder_of, name_of};

pub(crate) struct Rust;

pub(crate) static RUST: Language = Language {
    family: "rust",
    extensions: &["rs"],
    grammar: || tree_sitter_rust::LANGUAGE.into(),
    proof: LazyQuery::new(&[include_str!("structure.scm"), include_str!("noise.scm"), include_str!("mutants.scm")]),
    source: LazyQuery::new(&[include_str!("source.scm")]),
    canaries: &Rust,
    replay: &Rust,
    build_scripts: &[],
    data: LazyQuery::new(&[]),
    attributes: &["attribute_item", "inner_attribute_item"],
    tests: LazyQuery::new(&[include_str!("tests.scm")]),
    conventions: Conventions {
        // A module in `tests/` has all of `tests.rs` or `tests/mod.rs` as `super`.
        is_loaded_with: |file, test| {
            let folder = folder_of(test);
            file != test
                && [".rs", "/mod.rs", "/main.rs"].iter().any(|ending| file.strip_suffix(ending) == Some(folder))
        },
        is_imported_as_folder: |path| path.ends_with("/mod.rs"),
        always_runs_doctests: true,
        is_typed: true,
        is_conditional: test_files::is_conditional,
        is_only_tests: Some(test_files::is_only_tests),
        ..Conventions::new(&["fn", "mod"])
    },
    is_out_of_reach: |path| {
        let is_build_script = name_of(path) == "build.rs" && !path.contains("src/");
        is_build_script || path.split(['/', '.']).any(|part| matches!(part, "windows" | "macos" | "wasm" | "benches"))
    },
    runtime: Some(&Runtime {
        hit: "$upproofrun_$first::hit($id)",
        on: "$upproofrun_$first::on($id)",
        up: "super::",
        banner: "",
        code: include_str!("runtime.rs.in"),
    }),
};
