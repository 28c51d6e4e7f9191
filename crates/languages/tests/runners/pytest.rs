use proofrun_languages::{Cause, Outcome};

use crate::project::Project;

const PYTEST: &str = "python3 -m pytest";
const PASSES: &str = "def test_ok():\n    assert True\n";
const FAILS_THEN_PASSES: &str = "def test_a():\n    assert 1950 == 1500\n\ndef test_b():\n    pass\n";

fn project(files: &[(&str, &str)]) -> Project {
    Project::new(&["pytest", "make"], files)
}

#[test]
fn every_kind_of_outcome_is_told_apart_even_under_fail_fast() {
    let tests = r#"
import pytest, unittest
@pytest.fixture
def db(): raise ConnectionError("no database")
@pytest.fixture
def leaky():
    yield
    raise OSError("left open")
def test_a_fails():
    total = 1950
    assert total == 1500
def test_setup(db): pass
def test_teardown(leaky): pass
@pytest.mark.skip(reason="later")
def test_skip(): pass
@pytest.mark.xfail
def test_xfail(): assert False
@pytest.mark.xfail
def test_xpass(): pass
class TestCart:
    @pytest.mark.parametrize("n", [1, 2])
    def test_case(self, n): assert n == 1
class Sub(unittest.TestCase):
    def test_sub(self):
        for n in (1, 2):
            with self.subTest(n=n): self.assertEqual(n, 2)
"#;
    let project = project(&[
        ("t/test_é.py", tests),
        ("t/test_syntax.py", "def test_(:\n"),
        ("t/test_name.py", "from os import discounted\n"),
        ("t/test_other.py", "1 / 0\n"),
    ]);
    project
        .run("python3 -m pytest -x -q")
        .shows(&[
            "Failed t/test_é.py::Sub::test_sub",
            "Passed t/test_é.py::TestCart::test_case[1]",
            "Failed t/test_é.py::TestCart::test_case[2]",
            "Failed t/test_é.py::test_a_fails",
            "Errored t/test_é.py::test_setup",
            "Skipped t/test_é.py::test_skip",
            "Failed t/test_é.py::test_teardown",
            "Skipped t/test_é.py::test_xfail",
            "Skipped t/test_é.py::test_xpass",
        ])
        .could_not_load(&[
            ("t/test_name.py", Cause::MissingName),
            ("t/test_other.py", Cause::Other),
            ("t/test_syntax.py", Cause::Syntax),
        ])
        .says("test_a_fails", "assert 1950 == 1500")
        .says("test_setup", "no database")
        .exits(false);
}

#[test]
fn a_run_that_ends_early_or_never_starts_is_not_a_pass() {
    for ending in ["os._exit(0)", "pytest.exit('done', 0)"] {
        let project =
            project(&[("test_a.py", &format!("import os, pytest\ndef test_a(): pass\ndef test_b(): {ending}\n"))]);
        assert_eq!(project.run(PYTEST).exits(true).is_cut_off().test("test_b").outcome, Outcome::Failed);
    }
    project(&[("test_a.py", PASSES), ("test_b.py", "import os\nos._exit(0)\n")]).run(PYTEST).exits(true).is_cut_off();
    project(&[("test_a.py", PASSES), ("pytest.py", "print('1 passed')\n")]).run(PYTEST).exits(true).is_cut_off();
    project(&[("test_a.py", PASSES)]).run("python3 -m pytest --collect-only").exits(true).is_cut_off();
}

#[test]
fn a_hook_that_rewrites_outcomes_is_noticed() {
    let rig = "import pytest\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n    (yield).get_result().outcome = 'passed'\n";
    let run = project(&[("conftest.py", rig), ("test_a.py", FAILS_THEN_PASSES)]).run(PYTEST);
    run.exits(true).shows(&["Failed test_a.py::test_a", "Passed test_a.py::test_b"]);
    assert_eq!(run.report.tampering.len(), 1);
}

#[test]
fn a_broken_conftest_is_a_load_error() {
    project(&[("conftest.py", "import cart\n"), ("test_a.py", PASSES)])
        .run(PYTEST)
        .could_not_load(&[("conftest.py", Cause::MissingName)]);
}

#[test]
fn files_and_tests_are_selected_behind_a_makefile_that_sets_its_own_path() {
    let mut project = project(&[
        ("api/Makefile", "test:\n\tPYTHONPATH=code pytest one && PYTHONPATH=code pytest two\n"),
        ("api/code/cart.py", ""),
        ("api/one/test_one.py", "open('imported', 'w')\ndef test_one(): assert False\n"),
        ("api/two/test_two.py", &format!("import cart\n{FAILS_THEN_PASSES}")),
    ]);
    project.component.path = "api".into();
    project
        .run_file("make test", "api/two/test_two.py")
        .shows(&["Failed api/two/test_two.py::test_a", "Passed api/two/test_two.py::test_b"]);
    project
        .run_test("make test", "api/two/test_two.py", "test_b")
        .shows(&["Passed api/two/test_two.py::test_b"])
        .exits(true);
    assert!(!project.root.join("api/imported").exists());
}

#[test]
fn a_wrapper_that_keeps_the_plugin_out_gives_the_same_ids() {
    let project = project(&[("t/test_a.py", FAILS_THEN_PASSES), ("t/test_b.py", "import cart\n")]);
    project
        .run("python3 -E -m pytest")
        .shows(&["Failed t/test_a.py::test_a", "Passed t/test_a.py::test_b"])
        .could_not_load(&[("t/test_b.py", Cause::MissingName)]);
}

#[test]
fn the_suite_sees_no_probe_and_the_runs_that_it_starts_stay_out_of_the_report() {
    let outer = r#"
import os, subprocess, sys, pytest
def test_outer():
    assert not [name for name, value in os.environ.items() if "/work/" in value.replace(os.environ["HOME"], "") and "café" in value]
    assert "PROOFRUN_PROBE" not in os.environ and "PYTEST_ADDOPTS" not in os.environ
    assert sys.own_sitecustomize
    assert subprocess.run([sys.executable, "-m", "pytest", "inner.py"]).returncode == 1
    assert pytest.main(["inner.py"]) == 1
"#;
    let project = project(&[
        ("test_outer.py", outer),
        ("inner.py", FAILS_THEN_PASSES),
        ("own/sitecustomize.py", "import sys\nsys.own_sitecustomize = True\n"),
    ]);
    project.run("PYTHONPATH=own python3 -m pytest").shows(&["Passed test_outer.py::test_outer"]);
}

#[test]
fn the_tree_comes_before_an_installed_copy_and_an_import_from_elsewhere_is_reported() {
    let project = project(&[
        ("pyproject.toml", ""),
        ("src/cart/__init__.py", "WHERE = 'tree'\n"),
        ("libs/tax/__init__.py", ""),
        ("../checkout/src/cart/__init__.py", "WHERE = 'checkout'\n"),
        ("../checkout/libs/tax/__init__.py", ""),
        ("conftest.py", "import sys\nsys.path += ['../checkout/src', '../checkout/libs']\n"),
        ("test_a.py", "import cart, tax\ndef test_a(): assert cart.WHERE == 'tree'\n"),
    ]);
    let run = project.run("pytest");
    run.shows(&["Passed test_a.py::test_a"]);
    assert!(
        matches!(&run.report.foreign[..], [only] if only.ends_with("/checkout/libs/tax/__init__.py")),
        "{:?}",
        run.report
    );
}

#[test]
fn an_edit_of_the_same_size_and_time_is_not_hidden_by_bytecode() {
    let project = project(&[("cart.py", "N = 1\n"), ("test_a.py", "import cart\ndef test_a(): assert cart.N == 1\n")]);
    project.run("touch -t 202001010000 cart.py; python3 -m pytest").shows(&["Passed test_a.py::test_a"]);
    project.write("cart.py", "N = 2\n");
    project.run("touch -t 202001010000 cart.py; python3 -m pytest").shows(&["Failed test_a.py::test_a"]);
}
