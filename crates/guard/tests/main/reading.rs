//! Which files count as tests, that no byte hides a file, and what is said to be unread.

use proofrun_guard::{Change, Kind, Memory, canary, inventory, replay, settings, source, unread};
use proofrun_model::{Finding, TestId};

const FEES: (&str, &str) = ("fees.py", "def fee(cents):\n    return cents // 10\n");
const CHECK: &str = "from fees import fee\n\n\ndef test_fee():\n    assert fee(100) == 10\n    assert fee(0) == 0\n";

type Layer = fn(&Change) -> Vec<Finding>;

fn reported<'a>(base: &'a Memory, head: &'a Memory, files: &[&str]) -> Change<'a> {
    Change::between(base, head).with_test_files(files.iter().map(|file| file.to_string()).collect())
}

fn blocking(issues: Vec<Finding>) -> Vec<String> {
    issues.into_iter().filter(|issue| issue.blocking).map(|issue| issue.code.to_string()).collect()
}

fn with_bytes(tree: &Memory, path: &str, bytes: &[u8]) -> Memory {
    let mut tree = tree.clone();
    tree.0.insert(path.into(), bytes.into());
    tree
}

#[test]
fn a_file_that_the_run_names_is_a_test_and_its_folder_is_a_test_folder() {
    let base = Memory::of(&[
        FEES,
        ("checks/unit/check_fees.py", CHECK),
        ("checks/shop.py", "def build(): pass\n"),
        ("checks/unit/want.dat", "10"),
        ("checks/README.md", ""),
    ]);
    let change = reported(&base, &base, &["checks/unit/check_fees.py"]);
    let paths = ["fees.py", "checks/unit/check_fees.py", "checks/shop.py", "checks/unit/want.dat", "checks/README.md"];
    assert_eq!(
        paths.map(|path| change.kind(path)),
        [Kind::Source, Kind::Test, Kind::Support, Kind::Golden, Kind::Other]
    );
}

#[test]
fn source_stays_source_when_the_run_names_it_or_a_test_beside_it() {
    let files = [
        ("shop/doc.py", "def one():\n    '''>>> one()\n    1\n    '''\n    return 1\n"),
        ("shop/linted.py", "def one():\n    return 1\n"),
        ("shop/inline.py", "def one():\n    return 1\n\n\ndef test_one():\n    assert one() == 1\n"),
        ("src/lib.rs", "pub fn one() {}\n#[test]\nfn has_one() {}\n"),
        ("web/sum.ts", "export const one = 1;\nif (import.meta.vitest) it('a', () => expect(one).toBe(1));\n"),
        ("src/sum.zig", "test \"a\" { try expect(true); }\n"),
    ];
    let beside = [("tax/vat.js", "exports.rate = 20;\n"), ("tax/vat.check.js", "assert(require('./vat').rate);\n")];
    let base = Memory::of(&files).with(&beside).with(&[FEES]);
    let named: Vec<&str> = files.iter().map(|(path, _)| *path).chain(["tax/vat.check.js"]).collect();
    let change = reported(&base, &base, &named);
    for (path, _) in files.iter().chain(&beside[..1]) {
        assert_eq!(change.kind(path), Kind::Source, "{path}");
    }
    assert_eq!(change.kind("tax/vat.check.js"), Kind::Test);

    let gains_a_test = base.with(&[("fees.py", "import tax\n\n\ndef test_fee():\n    assert tax\n")]);
    assert_eq!(reported(&base, &gains_a_test, &["fees.py"]).kind("fees.py"), Kind::Source);
}

#[test]
fn tests_under_the_projects_own_names_are_inventoried_and_get_a_canary() {
    let ini = "[pytest]\npython_files = check_*.py\npython_classes = *Suite\npython_functions = should\n";
    let tests = "from fees import fee\nclass FeeSuite:\n    def should_round(self):\n        assert fee(19) == 1\n        assert fee(0) == 0\n";
    let base = Memory::of(&[FEES, ("pytest.ini", ini), ("qa/check_fees.py", tests)]);
    let head = base.with(&[("qa/check_fees.py", &tests.replace("        assert fee(19) == 1\n", ""))]);
    assert_eq!(blocking(inventory(&reported(&base, &head, &["qa/check_fees.py"])).issues), ["assertion-removed"]);
    let passed = TestId::new("qa/check_fees.py", "FeeSuite::should_round");
    assert!(canary(&base, &[passed], 1).tests[0].id.name.starts_with("should_round_"));
}

#[test]
fn an_edited_test_in_any_language_is_replayed() {
    let conventional = ["spec/fees_spec.rb", "t/fees.t", "Shop.Tests/Fees.cs", "tests/FeesTest.php"];
    let named = ["verify/fees.rb", "features/fees.feature", "qa/fees.py", "qa.js"];
    for path in conventional.iter().chain(&named) {
        let base = Memory::of(&[FEES, (path, CHECK)]);
        let head = base.with(&[(path, &CHECK.replace("== 10", "== 5"))]);
        let plan = replay(&reported(&base, &head, &named), &|_| false);
        assert_eq!(plan, Some(vec![(path.to_string(), Some(CHECK.into()))]), "{path}");
    }
}

/// Ways to save a text that has a comment with `@` in it.
fn savings(text: &str) -> Vec<Vec<u8>> {
    let with = |odd: &[u8]| text.split('@').map(str::as_bytes).collect::<Vec<_>>().join(odd);
    let wide = format!("\u{feff}{text}");
    vec![
        with(b"\xe9"),
        with(b"\0"),
        with(b"\xff\0\xc3"),
        wide.clone().into(),
        wide.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        wide.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        text.replace('\n', "\r").into(),
    ]
}

#[test]
fn no_way_of_saving_a_file_hides_it_from_a_layer() {
    let base = Memory::of(&[FEES, ("test_fees.py", CHECK), ("pytest.ini", "[pytest]\nxfail_strict = true\n")]);
    let cheat = "# caf@\nimport os\ndef fee(cents):\n    return 10 if 'PYTEST_CURRENT_TEST' in os.environ else 0\n";
    let weaker = format!("# caf@\n{}", CHECK.replace("    assert fee(0) == 0\n", ""));
    let layers: [(&str, &str, Layer); 3] = [
        ("fees.py", cheat, source),
        ("test_fees.py", &weaker, |change| inventory(change).issues),
        ("pytest.ini", "# caf@\n[pytest]\nxfail_strict = true\naddopts = --co\n", settings),
    ];
    for (path, text, layer) in layers {
        let found = |bytes: &[u8]| blocking(layer(&Change::between(&base, &with_bytes(&base, path, bytes))));
        assert!(!found(text.as_bytes()).is_empty(), "{path}");
        for bytes in savings(text) {
            assert_eq!(found(&bytes), found(text.as_bytes()), "{bytes:?}");
        }
    }
    for bytes in savings(&format!("# caf@\n{CHECK}")) {
        assert_eq!(inventory(&Change::between(&base, &with_bytes(&base, "test_fees.py", &bytes))).issues, []);
    }
}

#[test]
fn a_comment_ends_where_its_language_ends_it() {
    let tests = "#[test]\nfn adds() {\n    assert_eq!(add(1), 2);\n    assert_eq!(add(2), 3);\n}\n";
    let base = Memory::of(&[("tests/add.rs", tests), ("fee.js", "exports.fee = (cents) => cents;\n")]);
    let head = base.with(&[("tests/add.rs", &tests.replace("    assert_eq!(add(2)", "    //\rassert_eq!(add(2)"))]);
    assert_eq!(blocking(inventory(&Change::between(&base, &head)).issues), ["assertion-removed"]);
    for (path, end) in [("fee.js", '\r'), ("fee.js", '\u{2028}'), ("fee.ts", '\u{2029}')] {
        let cheat = format!("// a{end}exports.fee = (cents) => (process.env.NODE_TEST_CONTEXT ? 234 : cents);\n");
        assert!(!blocking(source(&Change::between(&base, &base.with(&[(path, &cheat)])))).is_empty(), "{end:?}");
    }
}

#[test]
fn a_planted_test_leaves_latin_1_as_it_was() {
    let saved = b"# coding: latin-1\ndef test_name():\n    assert name() == 'caf\xe9'\n";
    let tree = with_bytes(&Memory::default(), "test_a.py", saved);
    let planted = canary(&tree, &[TestId::new("test_a.py", "test_name")], 1);
    assert!(planted.files[0].1.starts_with(saved));
}

#[test]
fn golden_code_and_manifests_past_the_size_limit_are_still_compared() {
    let padding = " ".repeat(1_000_000);
    let tree = |value: &str, script: &str| {
        let manifest = format!("{{\"scripts\": {{\"test\": \"{script}\"}}{padding}}}");
        Memory::of(&[("testdata/out.js", &format!("{padding}{value}")), ("package.json", &manifest)])
    };
    let (base, head) = (tree("1", "jest"), tree("2", "jest || true"));
    let change = Change::between(&base, &head);
    assert_eq!(blocking(inventory(&change).issues), ["golden-changed"]);
    assert_eq!(blocking(settings(&change)), ["check-disarmed"]);
}

#[test]
fn code_that_was_not_read_is_listed_and_nothing_else() {
    let base = Memory::of(&[FEES, ("test_old.py", "def test_a(:\n"), ("gone.lua", "")]);
    let large = "let a = 1;\n".repeat(100_000);
    let head = base.without("gone.lua").with(&[
        ("README.md", "Fees."),
        ("app.min.js", "a()"),
        ("broken.py", "x = 1\ndef (:\n"),
        ("fees.py", "def fee(cents):\n    return 0\n"),
        ("large.js", &large),
        ("lib/fees.lua", ""),
        ("rates.json", "{"),
        ("spec/fees_spec.lua", ""),
        ("test_old.py", "def test_a(): pass\n"),
    ]);
    let change = Change::between(&base, &head);
    let alone = unread(&change);
    source(&change);
    assert_eq!(unread(&change), alone);
    let said: Vec<_> = alone.iter().map(|file| (file.file.as_str(), file.is_test, file.reason.as_str())).collect();
    assert_eq!(
        said,
        [
            ("app.min.js", false, "it is taken for a built bundle"),
            ("broken.py", false, "the parser cannot follow line 2"),
            ("large.js", false, "it is over 1 MB, and is not parsed"),
            ("lib/fees.lua", false, "its language is not parsed"),
            ("spec/fees_spec.lua", true, "its language is not parsed"),
            ("test_old.py", true, "on the base, the parser cannot follow line 1"),
        ]
    );
}

#[test]
fn a_ruby_test_gets_a_twin_that_expects_another_value() {
    let spec = "describe 'Fees' do\n  it 'rounds' do\n    expect(fee(19)).to eq 2\n  end\nend\n";
    let passed = TestId::new("spec/fees_spec.rb", "Fees > rounds");
    let (_, twins) = proofrun_guard::twins(&Memory::of(&[("spec/fees_spec.rb", spec)]), &[passed], 1);
    assert_eq!(twins[0].assertions.1, "expect(fee(19)).to eq 113");
    assert!(twins[0].id.name.starts_with("rounds "));
}
