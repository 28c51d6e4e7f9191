//! C and C++, which share a grammar. A shim keeps CTest's report, in which the output of GoogleTest and Catch2 is read.

mod canary;
mod declared;
mod detect;
mod ecosystem;
mod frameworks;
mod macros;
mod replay;
mod runner;

pub(crate) use ecosystem::ecosystem;

use crate::ecosystem::{Patterns, matches};
use crate::language::{Conventions, Language, LazyQuery, Runtime};
use crate::paths::{folder_of, name_of};

const HEADERS: Patterns = &["*.h", "*.hh", "*.hpp", "*.hxx"];

pub(crate) struct Cpp;

pub(crate) static CPP: Language = Language {
    family: "cpp",
    extensions: &["c", "cc", "cpp", "cxx", "h", "hh", "hpp", "hxx"],
    grammar: || tree_sitter_cpp::LANGUAGE.into(),
    proof: LazyQuery::new(&[include_str!("structure.scm"), include_str!("noise.scm"), include_str!("mutants.scm")]),
    source: LazyQuery::new(&[include_str!("source.scm")]),
    canaries: &Cpp,
    replay: &Cpp,
    build_scripts: &[],
    data: LazyQuery::new(&[]),
    attributes: &[],
    tests: LazyQuery::new(&[include_str!("tests.scm")]),
    conventions: Conventions {
        is_loaded_with: |file, test| is_header(file) && folder_of(test).starts_with(folder_of(file)),
        for_grammar: Some(macros::masked),
        is_only_tests: Some(|file| !file.is_among_source || !regex!("(^|/)(src|lib|include)/").is_match(file.path)),
        is_typed: true,
        ..Conventions::new(&["TEST", "TEST_F", "TEST_P", "TYPED_TEST", "TYPED_TEST_P", "int", "void", "override"])
    },
    is_out_of_reach: |path| {
        regex!(r"(?i)(^|[/_-])(win|win32|windows|darwin|macos|android|\w*bsd)[/_.-]").is_match(path)
    },
    runtime: Some(&Runtime {
        hit: "proofrun_hit_$first($id)",
        on: "(proofrun_mutant_$first() == $id)",
        up: "",
        banner: include_str!("banner.h.in"),
        code: include_str!("runtime.h.in"),
    }),
};

fn is_header(path: &str) -> bool {
    HEADERS.iter().any(|pattern| matches(pattern, name_of(path)))
}
