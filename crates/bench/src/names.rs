//! Finds the tests that a task names among a runner's results, and grades them by SWE-bench's rules.

use std::collections::{BTreeSet, HashMap};

use proofrun_languages::{Outcome, TestResult};

/// The files of these tests, if each name starts with one.
pub(crate) fn files<'a>(names: impl IntoIterator<Item = &'a String>) -> Option<Vec<String>> {
    let files: BTreeSet<_> = names.into_iter().map(|name| file_of(name)).collect::<Option<_>>()?;
    Some(files.into_iter().map(Into::into).collect())
}

fn file_of(name: &str) -> Option<&str> {
    name.split_once("::").map(|(file, _)| file).filter(|file| file.contains('.'))
}

/// The names whose tests are not as they should be. A test that did not run never is.
pub(crate) fn unmet(results: &[TestResult], fail_to_pass: &[String], pass_to_pass: &[String]) -> Vec<String> {
    let by_id: HashMap<_, _> = results.iter().map(|test| (test.id.as_str(), test)).collect();
    let holds = |name: &str, is_fine: fn(&TestResult) -> bool| match by_id.get(name) {
        Some(test) => is_fine(test),
        None => {
            let mut found = loosely(name, results).into_iter().peekable();
            found.peek().is_some() && found.all(is_fine)
        }
    };
    let passes = |test: &TestResult| {
        test.outcome == Outcome::Passed
            || (test.outcome == Outcome::Skipped && test.message.starts_with("expected to fail"))
    };
    let unfixed = fail_to_pass.iter().filter(|name| !holds(name, passes));
    let broken = pass_to_pass.iter().filter(|name| !holds(name, |test| !test.outcome.is_red()));
    unfixed.chain(broken).cloned().collect()
}

fn loosely<'a>(name: &str, results: &'a [TestResult]) -> Vec<&'a TestResult> {
    if file_of(name).is_some() {
        // The data sets cut a pytest id off at its first space.
        let is_cut = name.matches('[').count() > name.matches(']').count();
        return results.iter().filter(|test| is_cut && test.id.starts_with(name)).collect();
    }
    let dotted = unittest_path(name);
    let name = dotted.as_deref().unwrap_or(name);
    results.iter().filter(|test| test.is_called(name)).collect()
}

/// `module.Class.method` for unittest's `method (module.Class)`, which newer Pythons print as `method (module.Class.method)`.
fn unittest_path(name: &str) -> Option<String> {
    let (method, place) = name.strip_suffix(')')?.split_once(" (")?;
    let class = place.strip_suffix(&format!(".{method}")).unwrap_or(place);
    (name.matches(' ').count() == 1 && class.contains('.')).then(|| format!("{class}.{method}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn results() -> Vec<TestResult> {
        let rows = [
            ("tests/test_a.py::Cart::test_ok", Outcome::Passed, ""),
            ("tests/test_a.py::Till::test_ok", Outcome::Failed, ""),
            ("tests/test_a.py::test_case[a b]", Outcome::Passed, ""),
            ("tests/test_a.py::test_mixed[a b]", Outcome::Passed, ""),
            ("tests/test_a.py::test_mixed[a c]", Outcome::Errored, ""),
            ("tests/test_a.py::test_skipped", Outcome::Skipped, "later"),
            ("tests/test_a.py::test_known", Outcome::Skipped, "expected to fail"),
            ("src/lib.rs::tests::adds", Outcome::Passed, ""),
        ];
        let result = |(id, outcome, message): (&str, Outcome, &str)| {
            let (file, name) = id.split_once("::").unwrap();
            TestResult {
                id: id.into(),
                test: proofrun_model::TestId::new(file, name),
                outcome,
                message: message.into(),
            }
        };
        rows.map(result).into()
    }

    #[test]
    fn each_spelling_of_a_name_is_graded_by_its_own_test() {
        // Whether it counts as fixed, and as kept.
        let cases = [
            ("tests/test_a.py::Cart::test_ok", true, true),
            ("tests/test_a.py::Till::test_ok", false, false),
            ("tests/test_a.py::test_gone", false, false),
            ("tests/test_a.py::test_ca", false, false),
            ("tests/test_a.py::test_case[a", true, true),
            ("tests/test_a.py::test_mixed[a", false, false),
            ("tests/test_a.py::test_skipped", false, true),
            ("tests/test_a.py::test_known", true, true),
            ("test_ok (tests.test_a.Cart)", true, true),
            ("test_ok (test_a.Cart.test_ok)", true, true),
            ("test_ok (tests.test_a.Till)", false, false),
            ("test_ok (tests.test_b.Cart)", false, false),
            ("test_ok", false, false),
            ("tests::adds", true, true),
        ];
        for (name, fixed, kept) in cases {
            let names = [name.to_owned()];
            let graded = (unmet(&results(), &names, &[]).is_empty(), unmet(&results(), &[], &names).is_empty());
            assert_eq!(graded, (fixed, kept), "{name}");
        }
    }

    #[test]
    fn the_whole_suite_runs_unless_every_name_has_its_file() {
        let names = ["t.py::a", "t.py::b", "tests::adds"].map(String::from);
        assert_eq!((files(&names[..2]), files(&names)), (Some(vec!["t.py".to_owned()]), None));
    }
}
