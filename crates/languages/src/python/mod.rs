//! Python, under pytest or unittest.

mod canary;
mod detect;
mod ecosystem;
mod environment;
mod own;
mod replay;
mod requirements;
mod runner;
mod suite;
mod task_runners;
mod test_files;

pub(crate) use ecosystem::{conda, ecosystem};

use crate::language::{Conventions, Language, LazyQuery, Runtime};

pub(crate) struct Python;

pub(crate) static PYTHON: Language = Language {
    family: "python",
    extensions: &["py"],
    grammar: || tree_sitter_python::LANGUAGE.into(),
    proof: LazyQuery::new(&[include_str!("structure.scm"), include_str!("noise.scm"), include_str!("mutants.scm")]),
    source: LazyQuery::new(&[include_str!("source.scm")]),
    canaries: &Python,
    replay: &Python,
    build_scripts: &["setup.py", "tasks.py", "manage.py", "dodo.py", "fabfile.py", "pytest_", "run_pytest"],
    data: LazyQuery::new(&[include_str!("data.scm")]),
    attributes: &[],
    tests: LazyQuery::new(&[include_str!("tests.scm")]),
    conventions: Conventions {
        is_loaded_with: |file, test| {
            ["conftest.py", "__init__.py"]
                .iter()
                .any(|name| file.strip_suffix(name).is_some_and(|it| test.starts_with(it)))
        },
        is_imported_as_folder: |path| path.ends_with("__init__.py"),
        doctest_signs: &["doctest-modules", "-m doctest", "import doctest", "from doctest"],
        test_names_option: Some(("pytest", "python_functions")),
        is_only_tests: Some(test_files::is_only_tests),
        ..Conventions::new(&["def", "class", "unittest", "TestCase", "object", "with"])
    },
    is_out_of_reach: |path| path == "setup.py" || path == "noxfile.py" || path.ends_with("docs/conf.py"),
    runtime: Some(&Runtime {
        // A class does not mangle such names. They are built in, so that no module gains a name.
        hit: "__proofrun_hit__($id)",
        on: "(__proofrun_mutant__ == $id)",
        up: "",
        banner: "",
        code: include_str!("runtime.py"),
    }),
};
