//! Go. A shim puts each package's test binary under a wrapper, which keeps its verbose output.

mod caches;
mod canary;
mod detect;
mod ecosystem;
mod package;
mod replay;
mod runner;
mod verbose;

pub(crate) use ecosystem::ecosystem;

use crate::language::{Conventions, Language, LazyQuery, Runtime};

const NAME: &str = "go test";

pub(crate) struct Go;

pub(crate) static GO: Language = Language {
    family: "go",
    extensions: &["go"],
    grammar: || tree_sitter_go::LANGUAGE.into(),
    proof: LazyQuery::new(&[include_str!("structure.scm"), include_str!("noise.scm"), include_str!("mutants.scm")]),
    source: LazyQuery::new(&[include_str!("source.scm")]),
    canaries: &Go,
    replay: &Go,
    build_scripts: &["magefile.go"],
    data: LazyQuery::new(&[]),
    attributes: &[],
    tests: LazyQuery::new(&[include_str!("tests.scm")]),
    conventions: Conventions {
        is_loaded_with: |file, test| {
            file.ends_with("_test.go") && std::path::Path::new(file).parent() == std::path::Path::new(test).parent()
        },
        is_imported_as_folder: |path| !path.ends_with("_test.go"),
        is_typed: true,
        ..Conventions::new(&["func", "t", "Run"])
    },
    is_out_of_reach: |path| {
        let suffixes = path.rsplit('/').next().unwrap_or(path).split(['_', '.']).skip(1);
        let platforms = ["windows", "darwin", "freebsd", "openbsd", "netbsd", "solaris", "plan9", "js", "wasm", "aix"];
        suffixes.into_iter().any(|suffix| platforms.contains(&suffix))
    },
    // Each file has a runtime of its own, so that it shares the file's package and build constraints.
    runtime: Some(&Runtime {
        hit: "proofrunHit$first($id)",
        on: "(proofrunMutant$first == $id)",
        up: "",
        banner: "",
        code: include_str!("runtime.go.in"),
    }),
};
