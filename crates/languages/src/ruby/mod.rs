//! Ruby, under RSpec or minitest.

mod canary;
mod detect;
mod ecosystem;
mod replay;
mod runner;

pub(crate) use ecosystem::ecosystem;

use crate::language::{Conventions, Language, LazyQuery, Runtime};
use crate::paths::folder_of;

pub(crate) struct Ruby;

pub(crate) static RUBY: Language = Language {
    family: "ruby",
    extensions: &["rb"],
    grammar: || tree_sitter_ruby::LANGUAGE.into(),
    proof: LazyQuery::new(&[include_str!("structure.scm"), include_str!("noise.scm"), include_str!("mutants.scm")]),
    source: LazyQuery::new(&[include_str!("source.scm")]),
    canaries: &Ruby,
    replay: &Ruby,
    build_scripts: &["extconf.rb", "gems.rb"],
    data: LazyQuery::new(&[]),
    attributes: &[],
    tests: LazyQuery::new(&[include_str!("tests.scm")]),
    conventions: Conventions {
        // `.rspec` names the helper, and the helper requires all of `support`.
        is_loaded_with: |file, test| {
            let helped = file.ends_with("helper.rb").then(|| folder_of(file));
            let folder = file.split_once("/support/").map(|(folder, _)| folder).or(helped);
            folder.is_some_and(|folder| test.starts_with(folder))
        },
        has_titles: true,
        ..Conventions::new(&[
            "def", "class", "end", "it", "specify", "example", "test", "describe", "context", "RSpec", "Minitest",
            "Test",
        ])
    },
    is_out_of_reach: |path| {
        path.ends_with("extconf.rb") || path.contains("db/migrate/") || path.ends_with("db/schema.rb")
    },
    runtime: Some(&Runtime {
        hit: "::ProofrunMarkers.hit($id)",
        on: "(::ProofrunMarkers::MUTANT == $id)",
        up: "",
        banner: "",
        code: include_str!("runtime.rb"),
    }),
};
