use std::sync::OnceLock;

use crate::language::{Language, Runtime};

pub(crate) static PYTHON: Language = Language {
    family: "python",
    extensions: &["py"],
    grammar: || tree_sitter_python::LANGUAGE.into(),
    queries: &[include_str!("structure.scm"), include_str!("noise.scm"), include_str!("mutants.scm")],
    compiled: OnceLock::new(),
    is_out_of_reach: |path| path == "setup.py" || path == "noxfile.py" || path.ends_with("docs/conf.py"),
    runtime: &Runtime {
        // One underscore, since a class would mangle a name with two.
        hit: "_proofrun_hit($id)",
        on: "(_proofrun_mutant == $id)",
        up: "",
        banner: "",
        code: include_str!("runtime.py"),
    },
};
