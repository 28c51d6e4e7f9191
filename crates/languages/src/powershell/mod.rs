//! PowerShell, under Pester. It has no mutants.

mod canary;
mod ecosystem;
mod replay;
mod runner;

pub(crate) use ecosystem::ecosystem;

use crate::language::{Conventions, Language, LazyQuery};

pub(crate) struct PowerShell;

pub(crate) static POWERSHELL: Language = Language {
    family: "powershell",
    extensions: &["ps1", "psm1"],
    grammar: || tree_sitter_powershell::LANGUAGE.into(),
    proof: LazyQuery::new(&[]),
    source: LazyQuery::new(&[include_str!("source.scm")]),
    canaries: &PowerShell,
    replay: &PowerShell,
    build_scripts: &["build.ps1"],
    data: LazyQuery::new(&[include_str!("data.scm")]),
    attributes: &["attribute"],
    tests: LazyQuery::new(&[include_str!("tests.scm")]),
    conventions: Conventions {
        has_titles: true,
        ignores_case: true,
        ..Conventions::new(&["it", "describe", "context", "-tag"])
    },
    is_out_of_reach: |_| false,
    runtime: None,
};
