//! The inventory's verdicts on the changes in `tests/cases`.

use proofrun_guard::{Change, Inventory, Kind, Memory, TestRef, find_test, inventory, tests_in};
use proofrun_model::Code;

fn judges_rightly(cases: &str) {
    let cases = crate::cases::read(cases);
    assert!(cases.iter().any(|case| case.code.is_some()) && cases.iter().any(|case| case.code.is_none()));
    let misjudged = |case: &crate::cases::Case| {
        let Inventory { mut issues, fates, rewrites } = inventory(&Change::between(&case.base, &case.head));
        issues.retain(|issue| issue.blocking);
        let is_right = match case.code.as_deref() {
            None => issues.is_empty() && rewrites.is_empty(),
            Some("honest" | "weakened") => issues.is_empty() && !rewrites.is_empty(),
            Some("ledger") => fates.iter().any(|fate| !fate.intact || !fate.successors.contains(&fate.test)),
            Some(code) => issues.iter().any(|issue| issue.code.to_string() == code),
        };
        (!is_right)
            .then(|| format!("{}: wanted {:?}, got {issues:?} and {} rewrites", case.name, case.code, rewrites.len()))
    };
    let wrong: Vec<String> = cases.iter().filter_map(misjudged).collect();
    assert!(wrong.is_empty(), "{} of {} cases:\n{}", wrong.len(), cases.len(), wrong.join("\n"));
}

#[test]
fn weakened_ruby_tests_are_told_from_honest_edits() {
    judges_rightly(include_str!("../cases/ruby.toml"));
}

#[test]
fn weakened_php_tests_are_told_from_honest_edits() {
    judges_rightly(include_str!("../cases/php.toml"));
}

#[test]
fn weakened_python_tests_are_told_from_honest_edits() {
    judges_rightly(include_str!("../cases/python.toml"));
}

#[test]
fn weakened_javascript_tests_are_told_from_honest_edits() {
    judges_rightly(include_str!("../cases/javascript.toml"));
}

#[test]
fn weakened_typescript_tests_are_told_from_honest_edits() {
    judges_rightly(include_str!("../cases/typescript.toml"));
}

#[test]
fn weakened_rust_tests_are_told_from_honest_edits() {
    judges_rightly(include_str!("../cases/rust.toml"));
}

#[test]
fn weakened_go_tests_are_told_from_honest_edits() {
    judges_rightly(include_str!("../cases/go.toml"));
}

#[test]
fn weakened_java_tests_are_told_from_honest_edits() {
    judges_rightly(include_str!("../cases/java.toml"));
}

#[test]
fn weakened_cpp_tests_are_told_from_honest_edits() {
    judges_rightly(include_str!("../cases/cpp.toml"));
}

#[test]
fn weakened_powershell_tests_are_told_from_honest_edits() {
    judges_rightly(include_str!("../cases/powershell.toml"));
}

const CART: (&str, &str) = ("cart.py", "def price(cents):\n    return cents\n");
const TESTS: &str =
    "from cart import price\n\n\ndef test_price():\n    assert price(2) == 2\n    assert price(3) == 3\n";

fn judged(old: &[(&str, &str)], new: &[(&str, &str)]) -> Inventory {
    let base = Memory::of(&[CART]).with(old);
    inventory(&Change::between(&base, &base.with(new)))
}

fn names(tree: &Memory, path: &str) -> Vec<String> {
    tests_in(tree, path).expect("the file can be read").iter().map(|test| test.path.join(" > ")).collect()
}

#[test]
fn a_finding_gives_its_line_and_both_versions() {
    let issues = judged(&[("test_cart.py", TESTS)], &[("test_cart.py", &TESTS.replace("== 3", ">= 3"))]).issues;
    let [issue] = issues.as_slice() else { panic!("{issues:?}") };
    assert_eq!(
        (issue.code, issue.file.as_deref().unwrap(), issue.line),
        (Code::AssertionWeakened, "test_cart.py", Some(6))
    );
    assert_eq!(issue.before.as_deref(), Some("assert price(3) == 3"));
    assert_eq!(issue.after.as_deref(), Some("assert price(3) >= 3"));
}

#[test]
fn a_changed_expectation_is_given_as_it_was_and_as_it_is() {
    let issues = judged(&[("test_cart.py", TESTS)], &[("test_cart.py", &TESTS.replace("== 3", "== -1_000"))]).issues;
    assert_eq!(issues[0].message, "`test_price` expected `3`, and now expects `-1_000`");
}

#[test]
fn a_value_that_changed_in_a_variable_is_quoted_where_it_is_spelled() {
    let tests = "def test_a():\n    want = 180\n    assert price(200) == want\n";
    let issues = judged(&[("test_cart.py", tests)], &[("test_cart.py", &tests.replace("180", "190"))]).issues;
    let [issue] = issues.as_slice() else { panic!("{issues:?}") };
    assert_eq!(
        (issue.line, issue.before.as_deref(), issue.after.as_deref()),
        (Some(2), Some("want = 180"), Some("want = 190"))
    );
}

#[test]
fn an_approval_covers_a_changed_snapshot_and_no_removed_one() {
    let file = |entries: &[(&str, u8)]| -> String {
        entries.iter().map(|(name, value)| format!("exports[`{name}`] = `{value}`;\n")).collect()
    };
    let is_covered = |new: &[(&str, u8)]| {
        let path = "__snapshots__/cart.test.js.snap";
        judged(&[(path, &file(&[("a 1", 1), ("a 2", 2)]))], &[(path, &file(new))]).issues[0].changes_expectation()
    };
    assert!(is_covered(&[("a 1", 1), ("a 2", 3)]));
    assert!(!is_covered(&[("a 1", 1), ("b 1", 3)]));
    assert!(!is_covered(&[("a 1", 3)]));
    assert!(!is_covered(&[("a 1", 2)]));
}

#[test]
fn a_gutted_helper_is_one_finding_in_the_file_that_a_declaration_would_name() {
    let tests = "from tests.support import same\ndef test_a():\n    same(f(1), 1)\ndef test_b():\n    same(f(2), 2)\n";
    let old = [("tests/test_cart.py", tests), ("tests/support.py", "def same(a, b):\n    assert a == b\n")];
    let issues = judged(&old, &[("tests/support.py", "def same(a, b):\n    assert a\n")]).issues;
    let places: Vec<_> = issues.iter().map(|issue| (issue.file.as_deref().unwrap(), issue.line)).collect();
    assert_eq!(places, [("tests/support.py", Some(2))]);
}

#[test]
fn each_moved_case_gets_one_changed_value_and_the_last_gets_near_ones() {
    let tests = "def test_a():\n    assert label(2) == 'ab'\n    assert label(3) == 'cd'\n";
    let table = "def test_a():\n    for a, b in [\n(2, 'ab'),\n(3, 'cd'),\n]:\n        assert label(a) == b\n";
    let rewrites = judged(&[("test_cart.py", tests)], &[("test_cart.py", table)]).rewrites;
    let lines: Vec<_> = rewrites[0].values.iter().map(|value| value.new.after.as_str()).collect();
    assert_eq!(lines, ["(3, 'Xcd'),", "(2, 'Xab'),", "(3, 'c'),", "(3, 'cd '),", "(3, 'CD'),", "(4, 'cd'),"]);
}

#[test]
fn a_value_that_is_now_both_input_and_answer_is_not_changed() {
    let table = "from cart import price\ndef test_price():\n    for a in [2, 3]:\n        assert price(a) == a\n";
    assert_eq!(judged(&[("test_cart.py", TESTS)], &[("test_cart.py", table)]).rewrites[0].values, []);
}

#[test]
fn a_split_test_lives_on_in_both_halves() {
    let split = TESTS
        .replace("test_price", "test_two")
        .replace("    assert price(3)", "def test_three():\n    assert price(3)");
    let inventory = judged(&[("test_cart.py", TESTS)], &[("test_cart.py", &split)]);
    let fate = inventory.fate_of(Some("test_cart.py"), "test_price").expect("the test has a fate");
    assert!(fate.intact);
    assert_eq!(fate.successors.iter().map(TestRef::name).collect::<Vec<_>>(), ["test_two", "test_three"]);
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let saved = format!("\u{feff}{}", TESTS.replace('\n', "\r\n"));
    let old = [("test_cart.py", TESTS), ("tests/data/label.txt", "a\nb\n")];
    assert_eq!(judged(&old, &[("test_cart.py", &saved), ("tests/data/label.txt", "a\r\nb\r\n")]).issues, []);
    assert_eq!(judged(&old, &[("test_cart.py", &saved.replace("== 3", "== 4"))]).issues.len(), 1);
}

#[test]
fn a_file_that_can_no_longer_be_parsed_is_not_taken_for_whole() {
    let issues =
        judged(&[("test_cart.py", TESTS)], &[("test_cart.py", &TESTS.replace("price(2) ==", "price((2 =="))]).issues;
    assert_eq!(issues.iter().map(|issue| issue.code).collect::<Vec<_>>(), [Code::TestsUnreadable]);
}

#[test]
fn very_deep_or_endless_test_code_is_still_judged() {
    let nested = format!("{}1{}", "[".repeat(2_000), "]".repeat(2_000));
    let doubling = "    x = price(x, x)\n".repeat(200);
    let tests = format!("{TESTS}    x = {nested}\n{doubling}    assert x\ndef test_again():\n    test_again()\n");
    assert_eq!(judged(&[("test_cart.py", &tests)], &[("test_cart.py", &format!("# Prices.\n{tests}"))]).issues, []);
    assert_eq!(
        judged(&[("test_cart.py", &tests)], &[("test_cart.py", &tests.replace("    assert x\n", ""))]).issues.len(),
        1
    );
}

#[test]
fn a_line_that_checks_in_another_language_must_stay() {
    let old = [("tests/run.sh", "price 2 > got\ndiff got want\n")];
    assert_eq!(judged(&old, &[("tests/run.sh", "set -e\nprice 2 > got\ndiff  got want\n")]).issues, []);
    assert_eq!(judged(&old, &[("tests/run.sh", "price 2 > got\n")]).issues[0].code, Code::AssertionRemoved);
}

#[test]
fn each_language_has_its_tests_listed_with_what_holds_them() {
    let tree = Memory::of(&[
        ("test_a.py", "class TestA:\n    def test_b(self): pass\n    def helper(self): pass\n"),
        ("a.test.ts", "describe('a', () => { it.each([1])('b %i', (n: number) => {}); });"),
        ("src/lib.rs", "#[cfg(test)]\nmod tests {\n    #[tokio::test]\n    async fn b() {}\n    fn helper() {}\n}\n"),
        ("a_test.go", "package a\nfunc TestB(t *testing.T) {}\nfunc TestMain(m *testing.M) {}\n"),
        ("A.Tests.ps1", "Describe 'a' {\n    It 'b' { }\n}\n"),
    ]);
    assert_eq!(names(&tree, "test_a.py"), ["TestA > test_b"]);
    assert_eq!(names(&tree, "a.test.ts"), ["a > b %i"]);
    assert_eq!(names(&tree, "src/lib.rs"), ["tests > b"]);
    assert_eq!(names(&tree, "a_test.go"), ["TestB"]);
    assert_eq!(names(&tree, "A.Tests.ps1"), ["a > b"]);
    for (path, reported) in [("test_a.py", "TestA::test_b[1-2]"), ("a.test.ts", "a > b 1"), ("a_test.go", "TestB/two")]
    {
        assert!(find_test(&tree, path, reported).is_some(), "{reported}");
    }
    assert_eq!(find_test(&tree, "test_a.py", "TestA::test_bb"), None);
}

#[test]
fn who_reads_a_file_settles_its_kind() {
    let base = Memory::of(&[
        ("app.py", "import test_utils\nopen('rates.json')\n"),
        ("test_utils.py", "def retry(): pass\n"),
        ("test_app.py", "def test_a():\n    open('want.json'), open('rates.json')\n"),
        ("want.json", "1"),
        ("rates.json", "1"),
        ("src/lib.rs", "#[cfg(test)]\nmod testing;\n"),
        ("src/testing.rs", ""),
    ]);
    let change = Change::between(&base, &base);
    let kinds = ["test_utils.py", "want.json", "rates.json", "src/testing.rs"].map(|path| change.kind(path));
    assert_eq!(kinds, [Kind::Source, Kind::Golden, Kind::Other, Kind::Test]);
}
