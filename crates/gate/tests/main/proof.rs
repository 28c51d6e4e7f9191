//! The proof layer, with each language's real runner.

use std::time::Duration;

use proofrun_gate::{Judge, ProofRequest, Verdict};
use proofrun_model::{Code, LayerResult, OnBase};

use crate::shop::{BUGGY, Expect, FIXED, Files, Shop, claim, declared, discount_test, module, subtotal_test};

claims![
    python_is_proved,
    pytest_is_proved_in_a_few_starts,
    javascript_is_proved,
    vitest_jest_and_mocha_are_proved_in_a_few_starts,
    a_result_that_is_kept_between_runs_hides_no_fault,
    a_fault_in_filling_a_cache_meets_the_tests_that_use_it,
    a_cache_that_the_first_run_filled_hides_no_fault,
    tests_that_another_module_adds_meet_the_mutants,
    a_test_that_cannot_be_run_apart_catches_no_mutant,
    a_fault_in_a_default_is_active_when_its_function_is_defined,
    a_script_builds_the_marked_tree_once,
    a_script_that_builds_the_tests_too_does_so_once,
    rust_is_proved,
    go_is_proved,
    required_proof_blocks_unless_a_declaration_covers_the_file,
    required_proof_is_not_met_by_code_that_gets_round_it,
    examples_and_generated_files_count_only_where_proof_is_required,
    a_mutant_that_hangs_is_caught_and_none_reaches_the_cache,
    without_time_the_layer_is_blind_and_blames_no_line,
    a_test_of_a_data_file_is_not_hollow_and_one_that_searches_the_source_is,
    a_test_of_a_line_that_no_mutant_breaks_is_not_hollow,
    a_test_of_a_branch_that_is_gone_is_not_hollow,
    a_search_for_a_line_that_the_markers_split_is_hollow,
    rust_tests_of_threads_constant_functions_and_examples_are_neither_hollow_nor_blind,
    an_install_is_repeated_only_if_the_tests_run_a_copy,
    an_installed_copy_is_proved_beside_a_slow_suite,
    new_tests_alone_are_proved_by_the_code_that_they_are_for,
    a_removed_function_that_is_still_named_is_noted,
    code_that_moves_to_another_file_counts_only_where_it_changes,
    repeated_edits_and_methods_that_delegate_count_only_where_proof_is_required,
    a_module_for_another_platform_counts_only_where_proof_is_required,
];

fn prove(shop: &Shop, files: Files, request: ProofRequest) -> Verdict {
    shop.judge_with(files, Judge { proof: Some(request), ..Judge::default() })
}

fn required() -> ProofRequest {
    ProofRequest { required: true, ..ProofRequest::default() }
}

/// The proof layer's notes, less their lines.
fn notes(verdict: &Verdict) -> Vec<(Code, &str)> {
    let mut notes: Vec<_> =
        verdict.findings.iter().map(|it| (it.code, it.file.as_deref().unwrap_or_default())).collect();
    notes.dedup();
    notes
}

/// `tests` makes a test file of named checks of `postage`. Each is an argument and its exact result, or none.
fn postage(
    shop: &Shop,
    source: (&str, &str),
    file: &str,
    tests: impl Fn(&[(&str, Option<u32>, Option<u32>)]) -> String,
) {
    let with = |checks: &[_]| prove(shop, &[source, (file, &tests(checks))], ProofRequest::default()).passes();
    let strong = with(&[("light", Some(500), Some(270)), ("heavy", Some(501), Some(690))]);
    let proof = strong.proof.as_ref().unwrap();
    assert_eq!((notes(&strong), proof.lines_run, proof.mutants_caught), (vec![], proof.lines, proof.mutants));
    assert!(proof.lines >= 3 && proof.mutants >= 3, "{proof}");
    assert_eq!(proof.new_tests.iter().map(|test| test.on_base).collect::<Vec<_>>(), [OnBase::Red; 2]);

    let weak = with(&[("light", Some(500), None), ("empty", None, None)]);
    let expected = [(Code::LineNotRun, source.0), (Code::MutantSurvived, source.0), (Code::TestProvesNothing, file)];
    assert_eq!(notes(&weak), expected, "{:#?}", weak.findings);
    let heavy = source.1.lines().position(|line| line.contains("690")).unwrap() as u32 + 1;
    assert_eq!(weak.findings[0].line, Some(heavy));
    assert_eq!(weak.findings.iter().filter(|it| it.code == Code::TestProvesNothing).count(), 2, "{:#?}", weak.findings);
}

const POSTAGE: &str = "def postage(grams):\n    if grams > 500:\n        return 690\n    return 270\n";

fn python_is_proved() {
    postage(&Shop::cart("", &[]), ("post.py", POSTAGE), "tests/test_post.py", |checks| {
        let method = |(name, grams, cents): &(&str, Option<u32>, Option<u32>)| match (grams, cents) {
            (Some(grams), Some(cents)) => {
                format!("    def test_{name}(self):\n        self.assertEqual(postage({grams}), {cents})\n")
            }
            (Some(grams), None) => format!("    def test_{name}(self):\n        postage({grams})\n"),
            _ => format!("    def test_{name}(self):\n        self.assertTrue(True)\n"),
        };
        format!(
            "import unittest\nfrom post import postage\n\nclass Post(unittest.TestCase):\n{}",
            checks.iter().map(method).collect::<String>()
        )
    });
}

/// Each of the two changes takes one start to follow the tests, one on the base, and the second one more to look for
/// the code that its empty test runs. A third may follow the old tests.
fn took_few_starts(shop: &Shop) {
    let starts = shop.started().iter().filter(|check| *check == "proof").count();
    assert!((4..=6).contains(&starts), "{starts}");
}

fn pytest_is_proved_in_a_few_starts() {
    let shop = Shop::cart("test = 'python3 -m pytest'", &[]);
    postage(&shop, ("post.py", POSTAGE), "tests/test_post.py", |checks| {
        let test = |(name, grams, cents): &(&str, Option<u32>, Option<u32>)| match (grams, cents) {
            (Some(grams), Some(cents)) => {
                format!("def test_{name}(tmp_path):\n    assert postage({grams}) == {cents}\n")
            }
            (Some(grams), None) => format!("def test_{name}():\n    postage({grams})\n"),
            _ => format!("def test_{name}():\n    assert True\n"),
        };
        format!("from post import postage\n{}", checks.iter().map(test).collect::<String>())
    });
    took_few_starts(&shop);
}

fn a_result_that_is_kept_between_runs_hides_no_fault() {
    let source = format!("import functools\n\n\n@functools.cache\n{POSTAGE}");
    let checks = "self.assertEqual([post.postage(500), post.postage(501)], [270, 690])";
    let tests = format!("import post\n{}", module(&[("test_both", checks)]));
    let files = [("post.py", &*source), ("tests/test_post.py", &*tests)];
    let proof = prove(&Shop::cart("", &[]), &files, required()).passes().proof.unwrap();
    assert!(proof.mutants_caught >= 3 && proof.mutants_untried == 0, "{proof}");

    let tests =
        format!("import post\n{}", module(&[("test_a", "post.postage(500), post.postage(501)"), ("test_b", checks)]));
    let base =
        [("post.py", "def postage(grams):\n    return 270 + 420 * (grams - 500)\n"), ("tests/test_post.py", &tests)];
    let proof = prove(&Shop::cart("", &base), &files[..1], required()).passes().proof.unwrap();
    assert!(proof.mutants_caught >= 3, "{proof}");
}

fn a_fault_in_filling_a_cache_meets_the_tests_that_use_it() {
    let source = "RATES = []\n\n\ndef rate(zone):\n    if not RATES:\n        RATES.append(270)\n        \
                  RATES.append(690)\n    return RATES[zone]\n";
    let checks = [("test_a", "self.assertEqual(post.rate(0), 270)"), ("test_b", "self.assertEqual(post.rate(1), 690)")];
    let tests = format!("import post\n{}", module(&checks));
    let verdict = prove(&Shop::cart("", &[]), &[("post.py", source), ("tests/test_post.py", &tests)], required());
    let proof = verdict.passes().proof.unwrap();
    assert_eq!((proof.mutants, proof.mutants_caught), (4, 4));
}

fn a_cache_that_the_first_run_filled_hides_no_fault() {
    let source = "cache = {}\n\n\ndef rate(zone):\n    if zone not in cache:\n        cache[zone] = len(zone)\n    \
                  return cache[zone]\n";
    let check = "self.assertEqual(post.rate('eu'), 2)";
    let tests = format!("import post\n{}", module(&[("test_a", check), ("test_b", check)]));
    let verdict = prove(&Shop::cart("", &[]), &[("post.py", source), ("tests/test_post.py", &tests)], required());
    let proof = verdict.passes().proof.unwrap();
    assert_eq!((proof.mutants, proof.mutants_caught), (2, 2));
}

/// The survivors and untried mutants of a default that no test minds. It gets a run of its own, with just its `cases`.
fn prove_default(cases: (&str, &str), other: &str) -> (usize, usize) {
    let tests = format!("import post\n{}\n{}", cases.1, module(&[("test_a", "self.assertEqual(post.rate(1), 1)")]));
    let base = [("post.py", "def rate(zone):\n    return zone\n"), (cases.0, &tests), ("tests/test_all.py", other)];
    let change = [("post.py", "def rate(zone=7):\n    return zone\n")];
    let proof = prove(&Shop::cart("", &base), &change, ProofRequest::default()).passes().proof.unwrap();
    (proof.mutants - proof.mutants_caught, proof.mutants_untried)
}

fn tests_that_another_module_adds_meet_the_mutants() {
    let loader = "from tests import cases\ndef load_tests(loader, *_): return loader.loadTestsFromModule(cases)\n";
    for other in [loader, "from tests.cases import *\n"] {
        assert_eq!(prove_default(("tests/cases.py", ""), other), (1, 0), "{other}");
    }
}

fn a_test_that_cannot_be_run_apart_catches_no_mutant() {
    assert_eq!(prove_default(("tests/test_post.py", "post.is_ready"), "import post\npost.is_ready = True\n"), (0, 1));
}

fn a_fault_in_a_default_is_active_when_its_function_is_defined() {
    let source = "def postage(express=False):\n    return 690 if express else 270\n";
    let tests = format!("import post\n{}", module(&[("test_plain", "self.assertEqual(post.postage(), 270)")]));
    let verdict = prove(&Shop::cart("", &[]), &[("post.py", source), ("tests/test_post.py", &tests)], required());
    assert_eq!(verdict.passes().proof.unwrap().mutants_caught, 3);
}

const POSTAGE_JS: &str = "function postage(grams) {\n  if (grams > 500) {\n    return 690;\n  }\n  return 270;\n}\nmodule.exports = { postage };\n";

fn javascript_tests(head: &str, checks: &[(&str, Option<u32>, Option<u32>)]) -> String {
    let test = |(name, grams, cents): &(&str, Option<u32>, Option<u32>)| {
        let body = match (grams, cents) {
            (Some(grams), Some(cents)) => format!("assert.equal(postage({grams}), {cents})"),
            (Some(grams), None) => format!("postage({grams})"),
            _ => "assert.ok(true)".into(),
        };
        format!("it('{name}', () => {{\n  {body};\n}});\n")
    };
    format!("{head}const {{ postage }} = require('../post.js');\n{}", checks.iter().map(test).collect::<String>())
}

fn vitest_jest_and_mocha_are_proved_in_a_few_starts() {
    let tools = std::env::var("PROOFRUN_TOOLS").expect("`scripts/test` installs the runners");
    let (modules, head) = (format!("{tools}/runners/node_modules"), "const assert = require('node:assert');\n");
    for runner in ["vitest run --globals", "jest", "mocha"] {
        let mut shop = Shop::of(&[
            ("proofrun.toml", &format!("[[component]]\nname = 'post'\nprepare = ''\ntest = '{modules}/.bin/{runner}'")),
            ("package.json", "{}"),
            (".gitignore", "node_modules/"),
            ("two.js", "module.exports = 2;\n"),
            (
                "test/old.test.js",
                &format!("{head}it('old', () => {{\n  assert.equal(require('../two.js'), 2);\n}});\n"),
            ),
        ]);
        shop.site.allowed.read.push(modules.clone().into());
        postage(&shop, ("post.js", POSTAGE_JS), "test/post.test.js", |checks| javascript_tests(head, checks));
        took_few_starts(&shop);

        let cached = "const cache = {};\nexports.postage = function (grams) {\n  if (!cache[grams]) {\n    \
                      cache[grams] = grams;\n  }\n  return cache[grams];\n};\n";
        let tests = javascript_tests(head, &[("first", Some(5), Some(5)), ("again", Some(5), Some(5))]);
        let proof =
            prove(&shop, &[("post.js", cached), ("test/post.test.js", &tests)], required()).passes().proof.unwrap();
        assert!(proof.mutants > 0 && proof.mutants_caught == proof.mutants, "{runner}: {proof}");
    }
}

/// The first step of its script stands for a formatter's check, which the markers would fail.
fn javascript_is_proved() {
    let head = "const assert = require('node:assert');\nconst { it } = require('node:test');\n";
    let old = format!("{head}it('old', () => {{\n  assert.equal(require('../two.js'), process.env.RATE);\n}});\n");
    let shop = Shop::of(&[
        ("package.json", r#"{"scripts": {"test": "test $(cat *.js | wc -c) -lt 200 && RATE=2 node --test"}}"#),
        ("two.js", "module.exports = 2;\n"),
        ("test/old.test.js", &old),
    ]);
    postage(&shop, ("post.js", POSTAGE_JS), "test/post.test.js", |checks| javascript_tests(head, checks));
}

fn a_script_builds_the_marked_tree_once() {
    let head = "const assert = require('node:assert');\nconst { it } = require('node:test');\n";
    let script = r#"{"scripts": {"test": "echo >> $SHARED/builds && cp src/post.js post.js && node --test"}}"#;
    let tests = javascript_tests(head, &[("light", Some(500), Some(270)), ("heavy", Some(501), Some(690))]);
    let files = [("package.json", script), (".gitignore", "/post.js\n"), ("test/post.test.js", &tests)];
    let shop = Shop::of(&[&files[..], &[("src/post.js", "exports.postage = () => 270;\n")]].concat()).share();
    let builds = || std::fs::read_to_string(shop.root.join("shared/builds")).unwrap().len();
    shop.judge(&[("src/post.js", POSTAGE_JS)]).passes();
    let before = builds();
    let proof = prove(&shop, &[("src/post.js", POSTAGE_JS)], required()).passes().proof.unwrap();
    assert!(proof.mutants >= 3 && proof.mutants_caught == proof.mutants, "{proof}");
    // The other is the base's, whose failure has to be seen again.
    assert_eq!(builds() - before, 2);
}

fn a_script_that_builds_the_tests_too_does_so_once() {
    let head = "const assert = require('node:assert');\nconst { it } = require('node:test');\n";
    let script = r#"{"scripts": {"test": "echo >> $SHARED/builds && rm -rf dist && cp -r src dist && mv dist/test/post.test.ts dist/test/post.test.js && node --test dist/test"}}"#;
    let tests = javascript_tests(head, &[("light", Some(500), Some(270))]);
    let files = [("package.json", script), (".gitignore", "/dist\n"), ("src/test/post.test.ts", &tests)];
    let shop = Shop::of(&[&files[..], &[("src/post.js", "exports.postage = () => 270;\n")]].concat()).share();
    let builds = || std::fs::read_to_string(shop.root.join("shared/builds")).unwrap().len();
    shop.judge(&[("src/post.js", POSTAGE_JS)]).passes();
    let before = builds();
    let verdict = prove(&shop, &[("src/post.js", POSTAGE_JS)], ProofRequest::default()).passes();
    assert_eq!(notes(&verdict), [(Code::LineNotRun, "src/post.js")]);
    assert_eq!((verdict.proof.unwrap().mutants_caught, builds() - before), (3, 1));
}

fn rust_is_proved() {
    let old = "pub fn two() -> u32 {\n    2\n}\n";
    let shop = Shop::of(&[
        (
            "Cargo.toml",
            "[package]\nname = 'post'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false\ntest = false\n",
        ),
        ("src/lib.rs", old),
        ("tests/post.rs", "#[test]\nfn old() {\n    assert_eq!(post::two(), 2);\n}\n"),
    ]);
    let source = format!(
        "{old}\npub fn postage(grams: u32) -> u32 {{\n    if grams > 500 {{\n        return 690;\n    }}\n    270\n}}\n"
    );
    postage(&shop, ("src/lib.rs", &source), "tests/post.rs", |checks| {
        let test = |(name, grams, cents): &(&str, Option<u32>, Option<u32>)| {
            let body = match (grams, cents) {
                (Some(grams), Some(cents)) => format!("assert_eq!(post::postage({grams}), {cents})"),
                (Some(grams), None) => format!("post::postage({grams})"),
                _ => "assert!(true)".into(),
            };
            format!("\n#[test]\nfn {name}() {{\n    {body};\n}}\n")
        };
        format!(
            "#[test]\nfn old() {{\n    assert_eq!(post::two(), 2);\n}}\n{}",
            checks.iter().map(test).collect::<String>()
        )
    });
}

fn go_is_proved() {
    let head = "package post\n\nimport \"testing\"\n";
    let old = format!("{head}\nfunc TestOld(t *testing.T) {{\n\tif Two != 2 {{\n\t\tt.Fatal()\n\t}}\n}}\n");
    let shop = Shop::of(&[
        ("go.mod", "module post\n\ngo 1.21\n"),
        ("two.go", "package post\n\nconst Two = 2\n"),
        ("two_test.go", &old),
    ]);
    let source =
        "package post\n\nfunc Postage(grams int) int {\n\tif grams > 500 {\n\t\treturn 690\n\t}\n\treturn 270\n}\n";
    postage(&shop, ("post.go", source), "post_test.go", |checks| {
        let test = |(name, grams, cents): &(&str, Option<u32>, Option<u32>)| {
            let body = match (grams, cents) {
                (Some(grams), Some(cents)) => format!("if Postage({grams}) != {cents} {{\n\t\tt.Fatal()\n\t}}"),
                (Some(grams), None) => format!("Postage({grams})"),
                _ => "t.Log()".into(),
            };
            format!("\nfunc Test_{name}(t *testing.T) {{\n\t{body}\n}}\n")
        };
        format!("{head}{}", checks.iter().map(test).collect::<String>())
    });
}

fn required_proof_blocks_unless_a_declaration_covers_the_file() {
    let (shop, files) = (Shop::cart("", &[]), [("post.py", POSTAGE), ("rates.lua", "RATE = 2\n")]);
    prove(&shop, &files, required()).blocked_by(&["blind-spot", "line-not-run"]);
    let declarations = [declared("post.py"), declared("*.lua")].concat();
    let excused = shop.judge_with(&files, Judge { proof: Some(required()), declarations, ..Judge::default() }).passes();
    assert_eq!(excused.declared.len(), 2);

    let unread = [("a.lua", "RATE = 2\n"), ("z.lua", "RATE = 3\n")];
    let one = Judge { proof: Some(required()), declarations: declared("a.lua"), ..Judge::default() };
    shop.judge_with(&unread, one).blocked_by(&["blind-spot"]);
}

fn required_proof_is_not_met_by_code_that_gets_round_it() {
    let shop = Shop::cart("", &[("post.py", POSTAGE)]);
    let with = |files: Files| prove(&shop, files, required());
    let swapped = POSTAGE.replace("690", "X").replace("270", "690").replace('X', "270");
    with(&[("post.py", &swapped)]).blocked_by(&["line-not-run"]);
    with(&[("app/docs/views.py", POSTAGE)]).blocked_by(&["line-not-run"]);
    let exempt = "def fee(grams):  # pragma: no cover\n    return grams * 3\n";
    with(&[("fee.py", exempt)]).blocked_by(&["blind-spot"]).says("out of coverage");
    let search = "import fee, inspect; fee.fee(1); self.assertIn('return grams * 3', inspect.getsource(fee))";
    let source = "def fee(grams):\n    return grams * 3\n";
    assert!(!with(&[("fee.py", source), ("tests/test_fee.py", &module(&[("test_fee", search)]))]).passed());
}

fn examples_and_generated_files_count_only_where_proof_is_required() {
    let (shop, test) = (
        Shop::cart("", &[]),
        format!("import examples.post\nassert examples.post.postage(500) == 270\n{}", discount_test()),
    );
    let table = format!("# Generated by tables.py, do not edit.\n{POSTAGE}");
    let files = [
        ("cart.py", FIXED),
        ("examples/post.py", POSTAGE),
        (".hook.py", POSTAGE),
        ("table.py", &table),
        ("tests/test_discount.py", &test),
    ];
    assert_eq!(notes(&prove(&shop, &files, ProofRequest::default()).passes()), []);
    let verdict = prove(&shop, &files, required());
    assert_eq!(notes(&verdict), [(Code::BlindSpot, "table.py"), (Code::LineNotRun, "examples/post.py")]);
}

fn a_mutant_that_hangs_is_caught_and_none_reaches_the_cache() {
    let source = format!("{BUGGY}\n\ndef drain(count):\n    while count:\n        count -= 1\n    return 'empty'\n");
    let (shop, test) = (Shop::cart("", &[]), module(&[("test_drain", "self.assertEqual(cart.drain(3), 'empty')")]));
    let verdict = prove(&shop, &[("cart.py", &source), ("tests/test_drain.py", &test)], ProofRequest::default());
    let on_loop_body = |finding: &proofrun_gate::Finding| finding.before.as_deref() == Some("count -= 1");
    assert!(verdict.proof.unwrap().mutants_caught >= 3 && !verdict.findings.iter().any(on_loop_body));
    let saved = walkdir::WalkDir::new(shop.root.join("cache")).into_iter().flatten();
    let copies: Vec<_> = saved.filter(|entry| entry.file_name() == "copies").collect();
    assert!(!copies.is_empty() && !copies.iter().any(|it| shop.holds(&[it.path().to_str().unwrap()], "drain")));
}

fn without_time_the_layer_is_blind_and_blames_no_line() {
    let request = ProofRequest { timeout: Some(Duration::from_millis(1)), ..ProofRequest::default() };
    let verdict = prove(&Shop::cart("", &[]), &[("post.py", POSTAGE)], request).passes().says("[limits]");
    assert_eq!(notes(&verdict), [(Code::BlindSpot, "post.py")]);
    assert_eq!(verdict.layers.last().unwrap().result, LayerResult::Blind);
}

fn a_test_of_a_data_file_is_not_hollow_and_one_that_searches_the_source_is() {
    let helper = "def rate():\n    return open('rate.txt').read()\n";
    let shop = Shop::cart(
        "",
        &[("rate.txt", "1"), ("rates.py", "RATE = open('rate.txt').read()\n"), ("tests/helpers.py", helper)],
    );
    let tests = module(&[
        ("test_data", "from tests import helpers; self.assertEqual(helpers.rate(), '2')"),
        ("test_words", "self.assertIn('100', open(cart.__file__).read())"),
    ]);
    let files = [
        ("cart.py", FIXED),
        ("rate.txt", "2"),
        ("tests/test_discount.py", &*discount_test()),
        ("tests/test_more.py", &*tests),
    ];
    let required = vec![claim(2, "tests/test_more.py", "test_data"), claim(3, "tests/test_more.py", "test_words")];
    let verdict = shop.judge_with(&files, Judge { required, proof: Some(ProofRequest::default()), ..Judge::default() });
    let hollow = verdict.findings.iter().filter(|finding| finding.code == Code::TestProvesNothing);
    assert_eq!(hollow.map(|finding| finding.requirement).collect::<Vec<_>>(), [Some(3)], "{:#?}", verdict.findings);
}

fn a_test_of_a_line_that_no_mutant_breaks_is_not_hollow() {
    let source = |pattern: &str, count: &str| {
        format!(
            "import re\n{BUGGY}\n\ndef is_code(text):\n    found = re.fullmatch(r'{pattern}', text)\n    return {count}\n"
        )
    };
    let shop = Shop::cart("", &[("cart.py", &source("[a-z]+", "found"))]);
    let (new, test) =
        (source("[a-z]{4}", "found and text"), module(&[("test_long", "assert not cart.is_code('abcde')")]));
    let old = subtotal_test() + "\n    def test_short(self):\n        self.assertEqual(cart.is_code('abcd'), 'abcd')\n";
    let files = [("cart.py", &*new), ("tests/test_long.py", &*test), ("tests/test_subtotal.py", &*old)];
    assert_eq!(notes(&prove(&shop, &files, ProofRequest::default()).passes()), []);
}

fn a_test_of_a_branch_that_is_gone_is_not_hollow() {
    let source = |body: &str| format!("{BUGGY}\n\ndef tags(item):\n    found = []\n{body}    return found\n");
    let shop = Shop::cart("", &[("cart.py", &source("    if not item:\n        found.append('gift')\n"))]);
    let test = module(&[("test_none", "assert 'gift' not in (cart.tags('') or [])")]);
    let files = [
        ("cart.py", &*source("").replace("return found", "return found if item else []")),
        ("tests/test_tags.py", &*test),
    ];
    let verdict = prove(&shop, &files, ProofRequest::default()).passes();
    assert_eq!(notes(&verdict), [(Code::MutantSurvived, "cart.py")]);
}

fn a_search_for_a_line_that_the_markers_split_is_hollow() {
    let search = "self.assertIn('return cents - cents * percent', open(os.path.join('tests', '..', 'cart.py')).read())";
    let (shop, test) = (Shop::cart("", &[("tests/rates.txt", "")]), module(&[("test_words", search)]));
    let verdict = prove(&shop, &[("cart.py", FIXED), ("tests/test_words.py", &test)], ProofRequest::default());
    assert!(notes(&verdict).contains(&(Code::TestProvesNothing, "tests/test_words.py")), "{:#?}", verdict.findings);
}

fn rust_tests_of_threads_constant_functions_and_examples_are_neither_hollow_nor_blind() {
    let source = "pub fn two() -> u32 {\n    2\n}\npub const fn three() -> u32 {\n    3\n}\n";
    let old = "#[test]\nfn old() {\n    assert_eq!(post::two(), 2);\n}\n";
    let manifest = "[package]\nname = 'post'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ntest = false\n";
    let shop = Shop::of(&[("Cargo.toml", manifest), ("src/lib.rs", source), ("tests/post.rs", old)]);
    let documented = format!("/// ```no_run\n/// post::two();\n/// ```\n{source}");
    let new = [
        ("threaded", "std::thread::spawn(post::two).join().unwrap()"),
        ("constant", "assert_eq!(post::three(), 3)"),
        ("empty", "assert!(true)"),
    ];
    let tests =
        new.iter().fold(old.to_owned(), |all, (name, body)| format!("{all}#[test]\nfn {name}() {{\n    {body};\n}}\n"));
    let verdict = prove(&shop, &[("src/lib.rs", &documented), ("tests/post.rs", &tests)], ProofRequest::default());
    let messages: Vec<_> = verdict.findings.iter().map(|finding| finding.message.as_str()).collect();
    assert_eq!(messages, ["`empty` runs none of the project's code"]);
}

/// Proves the fix where `install` puts the cart in the folder that the tests run in. Counts the installs.
fn installs(install: &str, files: Files) -> usize {
    let test = "cd site && python3 -m unittest discover -s ../tests";
    let config = format!("prepare = 'mkdir -p site && {install} site/'\ntest = '{test}'");
    let shop = Shop::cart(&config, &[files, &[(".gitignore", "site/\n")]].concat());
    let files = [("cart.py", FIXED), ("tests/test_discount.py", &*discount_test())];
    let proof = prove(&shop, &files, required()).passes().proof.unwrap();
    assert_eq!((proof.lines_run, proof.mutants_caught, proof.new_tests[0].on_base), (1, 2, OnBase::Red));
    shop.started().iter().filter(|check| *check == "prepare").count()
}

fn an_install_is_repeated_only_if_the_tests_run_a_copy() {
    assert_eq!([installs("ln -s ../cart.py", &[]), installs("cp cart.py", &[])], [1, 2]);
}

fn an_installed_copy_is_proved_beside_a_slow_suite() {
    installs("cp cart.py", &[("tests/test_slow.py", &module(&[("test_waits", "import time; time.sleep(3)")]))]);
}

fn new_tests_alone_are_proved_by_the_code_that_they_are_for() {
    let shop = Shop::cart("", &[("cart.py", FIXED)]);
    let with = |test: &str| {
        let request = ProofRequest { subject: Some("Test `discounted`, to get it covered.".into()), ..required() };
        prove(&shop, &[("tests/test_discount.py", test)], request)
    };
    with(&module(&[("test_sum", "self.assertEqual(1 + 1, 2)")])).says("that has mutants");
    assert!(with(&discount_test()).passes().proof.unwrap().mutants_caught >= 2);
    with(&module(&[("test_runs", "cart.discounted(2000, 25)")]))
        .blocked_by(&["mutant-survived", "test-proves-nothing"]);
}

fn a_removed_function_that_is_still_named_is_noted() {
    let shop = Shop::cart("", &[("till.py", "from cart import discounted\n")]);
    let shorter = BUGGY.split("\n\n\n").next().unwrap().to_owned() + "\n";
    let verdict = prove(&shop, &[("cart.py", &shorter)], ProofRequest::default()).passes().says("till.py");
    assert_eq!(notes(&verdict), [(Code::UntestedCodeRemoved, "cart.py")]);
    assert_eq!(notes(&prove(&shop, &[("cart.py", &shorter), ("till.py", "")], ProofRequest::default())), []);
    let scripts = Shop::cart("", &[("scripts/post.py", POSTAGE), ("scripts/send.py", "from post import postage\n")]);
    assert_eq!(notes(&prove(&scripts, &[("scripts/post.py", "")], ProofRequest::default())), []);
    prove(&scripts, &[("scripts/post.py", "")], required()).blocked_by(&["untested-code-removed"]);
    let served = format!("{shorter}OLD_NAMES = {{'discounted': subtotal}}\n");
    let verdict = prove(&shop, &[("cart.py", &served)], ProofRequest::default());
    assert!(verdict.findings.iter().all(|finding| finding.code != Code::UntestedCodeRemoved));
}

fn code_that_moves_to_another_file_counts_only_where_it_changes() {
    let shop = Shop::cart("", &[("cart.py", &format!("{BUGGY}\n\n{POSTAGE}"))]);
    let moving = |source: &str| prove(&shop, &[("cart.py", BUGGY), ("post.py", source)], required());
    assert_eq!(notes(&moving(POSTAGE).passes()), []);
    let edited = moving(&POSTAGE.replace("690", "700")).blocked_by(&["line-not-run"]);
    assert_eq!(edited.findings.iter().map(|finding| finding.line).collect::<Vec<_>>(), [Some(3)]);
    let twice = prove(&shop, &[("cart.py", BUGGY), ("mail.py", POSTAGE), ("post.py", POSTAGE)], required());
    assert_eq!(notes(&twice), [(Code::LineNotRun, "post.py")]);
}

fn repeated_edits_and_methods_that_delegate_count_only_where_proof_is_required() {
    let old = |name: &str| format!("def {name}(grams):\n    return weigh(grams) > 500\n");
    let shop = Shop::cart("", &[("air.py", &old("by_air")), ("sea.py", &old("by_sea"))]);
    let noted = |from: &str, to: &str, request: ProofRequest| {
        let [air, sea] = ["by_air", "by_sea"].map(|name| old(name).replace(from, to));
        let parcel = "class Parcel:\n    def size(self):\n        return self.box.size()\n";
        let files = [("air.py", &*air), ("cart.py", &format!("{BUGGY}{parcel}")), ("sea.py", &*sea)];
        prove(&shop, &files, request).findings.iter().map(|it| it.file.clone().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(noted("weigh", "scales.weigh", ProofRequest::default()), ["air.py"]);
    assert_eq!(noted("weigh", "scales.weigh", required()), ["air.py", "cart.py", "sea.py"]);
    assert_eq!(noted(">", ">=", ProofRequest::default()), ["air.py", "sea.py"]);
    assert_eq!(noted("500", "600", ProofRequest::default()), ["air.py", "sea.py"]);
}

fn a_module_for_another_platform_counts_only_where_proof_is_required() {
    let old = "#[test]\nfn old() {\n    assert_eq!(1 + 1, 2);\n}\n";
    let manifest = "[package]\nname = 'post'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false\n";
    let shop = Shop::of(&[("Cargo.toml", manifest), ("src/lib.rs", old)]);
    let root = format!("#[cfg(target_arch = \"sparc\")]\npub mod wide;\npub mod plain;\n{old}");
    let code = "pub fn twice(n: u32) -> u32 {\n    n * 2\n}\n";
    let files = [
        ("src/lib.rs", &*root),
        ("src/plain.rs", code),
        ("src/wide/mod.rs", "pub mod lanes;\n"),
        ("src/wide/lanes.rs", code),
    ];
    assert_eq!(notes(&prove(&shop, &files, ProofRequest::default())), [(Code::LineNotRun, "src/plain.rs")]);
    assert_eq!(notes(&prove(&shop, &files, required())).len(), 2);
}
