use proofrun_languages::Cause;

use crate::project::Project;

const UNITTEST: &str = "python3 -m unittest";
const TESTS: &str = r#"
import unittest
class Price(unittest.TestCase):
    def test_a_fails(self):
        """A docstring takes the result's line in unittest's own text."""
        self.assertEqual(1950, 1500)
    def test_nested(self):
        class Inner(unittest.TestCase):
            def runTest(self): self.fail()
        self.assertFalse(unittest.TextTestRunner().run(unittest.TestSuite([Inner()])).wasSuccessful())
    @unittest.skip("later")
    def test_skip(self): pass
    @unittest.expectedFailure
    def test_expected(self): self.fail()
    def test_sub(self):
        for n in (1, 2):
            with self.subTest(n=n): self.assertEqual(n, 2)
class NoClass(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("no database")
    def test_one(self): pass
class NoSetUp(unittest.TestCase):
    def setUp(self): raise OSError("no file")
    def test_one(self): pass
"#;

fn project() -> Project {
    let files = [
        ("tests/__init__.py", ""),
        ("tests/test_price.py", TESTS),
        ("tests/test_name.py", "from os import price\n"),
        ("tests/test_syntax.py", "def (:\n"),
    ];
    Project::new(&["python3"], &files)
}

#[test]
fn every_kind_of_outcome_is_told_apart_even_under_fail_fast() {
    let project = project();
    for command in
        ["python3 -m unittest -f", "python3 -m unittest tests.test_syntax tests/test_name.py tests.test_price"]
    {
        project
            .run(command)
            .shows(&[
                "Errored tests/test_price.py::NoClass::test_one",
                "Errored tests/test_price.py::NoSetUp::test_one",
                "Failed tests/test_price.py::Price::test_a_fails",
                "Skipped tests/test_price.py::Price::test_expected",
                "Passed tests/test_price.py::Price::test_nested",
                "Skipped tests/test_price.py::Price::test_skip",
                "Failed tests/test_price.py::Price::test_sub",
            ])
            .could_not_load(&[("tests/test_name.py", Cause::MissingName), ("tests/test_syntax.py", Cause::Syntax)])
            .says("Price::test_a_fails", "1950 != 1500")
            .says("Price::test_sub", "(n=1)");
    }
}

#[test]
fn one_test_runs_alone_by_the_name_that_its_author_gave() {
    project()
        .run_test(UNITTEST, "tests/test_price.py", "Price.test_nested")
        .shows(&["Passed tests/test_price.py::Price::test_nested"])
        .could_not_load(&[])
        .exits(true);
}

#[test]
fn a_run_that_ends_early_is_not_a_pass() {
    let tests = "import os, unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass\n    def test_b(self): os._exit(0)\n";
    Project::new(&["python3"], &[("test_a.py", tests)]).run(UNITTEST).exits(true).is_cut_off();
}

#[test]
fn a_script_with_doctests_is_seen_too() {
    let script = "'''\n>>> 1 + 1\n3\n'''\nimport doctest, unittest\ndef load_tests(*_): return doctest.DocTestSuite()\nunittest.main()\n";
    Project::new(&["python3"], &[("cart.py", script)])
        .run("python3 cart.py")
        .shows(&["Failed cart.py::doctest __main__"]);
}
