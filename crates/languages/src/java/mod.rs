//! Java, under Maven or Gradle. Kotlin, Groovy and Scala share the builds and their reports, and are not parsed.

mod build_files;
mod canary;
mod classes;
mod detect;
mod ecosystem;
mod logins;
mod replay;
mod runner;

pub(crate) use ecosystem::ecosystem;

use crate::language::{Conventions, Language, LazyQuery, Runtime};
use crate::paths::folder_of;

pub(crate) struct Java;

pub(crate) static JAVA: Language = Language {
    family: "java",
    extensions: &["java"],
    grammar: || tree_sitter_java::LANGUAGE.into(),
    proof: LazyQuery::new(&[include_str!("structure.scm"), include_str!("noise.scm"), include_str!("mutants.scm")]),
    source: LazyQuery::new(&[include_str!("source.scm")]),
    canaries: &Java,
    replay: &Java,
    build_scripts: &["mavenwrapperdownloader.java"],
    data: LazyQuery::new(&[]),
    attributes: &["annotation"],
    tests: LazyQuery::new(&[include_str!("tests.scm")]),
    conventions: Conventions {
        is_loaded_with: |file, test| folder_of(file) == folder_of(test),
        is_typed: true,
        ..Conventions::new(&["class", "interface", "extends", "implements", "TestCase"])
    },
    is_out_of_reach: |path| path.split('/').any(|name| matches!(name, "buildSrc" | "build-logic" | "jmh")),
    // Each file has a runtime of its own, so that it needs no import and no entry in a module's descriptor.
    runtime: Some(&Runtime {
        hit: "ProofrunRuntime$first.hit($id)",
        on: "(ProofrunRuntime$first.MUTANT == $id)",
        up: "",
        banner: "",
        code: include_str!("runtime.java.in"),
    }),
};
