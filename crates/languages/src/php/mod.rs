//! PHP, under PHPUnit.

mod canary;
mod detect;
mod ecosystem;
mod replay;
mod runner;

pub(crate) use ecosystem::ecosystem;

use crate::language::{Conventions, Language, LazyQuery, Runtime};
use crate::paths::folder_of;

pub(crate) struct Php;

pub(crate) static PHP: Language = Language {
    family: "php",
    extensions: &["php"],
    grammar: || tree_sitter_php::LANGUAGE_PHP.into(),
    proof: LazyQuery::new(&[include_str!("structure.scm"), include_str!("noise.scm"), include_str!("mutants.scm")]),
    source: LazyQuery::new(&[include_str!("source.scm")]),
    canaries: &Php,
    replay: &Php,
    build_scripts: &["rector.php", ".php-cs-fixer", "robofile.php"],
    data: LazyQuery::new(&[]),
    attributes: &["attribute"],
    tests: LazyQuery::new(&[include_str!("tests.scm")]),
    conventions: Conventions {
        // A class of the same namespace needs no `use`, and nor does the bootstrap.
        is_loaded_with: |file, test| !file.ends_with("Test.php") && test.starts_with(&format!("{}/", folder_of(file))),
        has_loose_operator: true,
        ..Conventions::new(&["class", "extends", "TestCase", "PHPUnit", "Framework", "public", "protected", "function"])
    },
    is_out_of_reach: |path| path.ends_with(".blade.php"),
    runtime: Some(&Runtime {
        hit: r"\proofrun_hit($id)",
        on: r"(\proofrun_mutant() === $id)",
        up: "",
        banner: "",
        code: include_str!("runtime.php.in"),
    }),
};
