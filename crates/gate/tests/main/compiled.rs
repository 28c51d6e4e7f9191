//! A compiled suite shares one build with its canaries, which must never change its verdict.

use std::fs;

use proofrun_gate::Verdict;
use proofrun_model::Check;

use crate::shop::{Expect, Shop};

claims![
    canaries_are_built_with_the_suite_and_move_no_line,
    a_source_file_that_holds_its_own_tests_is_built_once,
    doctests_are_replayed_only_if_they_changed,
    a_test_that_minds_the_canaries_is_judged_without_them,
    a_fault_that_comes_and_goes_is_not_blamed_on_the_canaries,
    a_new_file_of_tests_gets_a_canary_though_another_was_touched,
    only_the_package_whose_tests_changed_is_replayed,
    a_package_that_has_always_hidden_its_exit_status_is_not_rigged,
    the_cases_of_one_replayed_test_make_one_finding,
    a_sample_that_tests_read_is_replayed_with_all_of_them,
];

const SOURCE: &str = "pub fn double(number: u32) -> u32 {\n    number * 2\n}\n";
const TESTS: &str = "#[test]\nfn doubles_nothing() {\n    assert_eq!(sums::double(0), 0);\n}\n\n\
    #[test]\nfn doubles_two() {\n    assert!(sums::double(2) == 4);\n}\n";
const SETTINGS: &str = "[[component]]\nname = 'sums'\ntest = 'cargo test'\nbuild = ''\nlint = ''\ntypecheck = ''";
const MANIFEST: &str = "[package]\nname = 'sums'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false\n";
const IGNORED: &str = "/target\n/Cargo.lock\n";

fn sums(tests: &str) -> Shop {
    Shop::of(&[
        ("proofrun.toml", SETTINGS),
        ("Cargo.toml", &format!("{MANIFEST}test = false\n")),
        (".gitignore", IGNORED),
        ("src/lib.rs", SOURCE),
        ("tests/sums.rs", tests),
    ])
}

/// Each command, with how many tests passed and whether it compiled anything.
fn account(verdict: &Verdict) -> Vec<(Check, u32, bool)> {
    let compiled = |log| fs::read_to_string(log).unwrap().contains("Compiling");
    let commands = verdict.commands.iter();
    commands.map(|ran| (ran.check, ran.counts.unwrap().passed, compiled(ran.log.as_ref().unwrap()))).collect()
}

fn canaries_are_built_with_the_suite_and_move_no_line() {
    let shop = sums(TESTS);
    let verdict = shop.judge(&[("src/lib.rs", &SOURCE.replace("* 2", "+ number"))]).passes();
    assert_eq!(account(&verdict), [(Check::Test, 2, true), (Check::Canary, 2, false)]);
    assert_eq!((verdict.commands[0].exit, verdict.commands[1].exit), (Some(0), Some(101)));
    let red = shop.judge(&[("src/lib.rs", &SOURCE.replace("* 2", "* 3"))]).blocked_by(&["test-failed"]);
    assert!(fs::read_to_string(red.findings[0].log.as_ref().unwrap()).unwrap().contains("sums.rs:8:5"));
}

fn a_package_that_has_always_hidden_its_exit_status_is_not_rigged() {
    let test =
        "package sums\n\nimport \"testing\"\n\nfunc TestOne(t *testing.T) {\n\tif One != 1 {\n\t\tt.Fail()\n\t}\n}\n";
    let hiding = "package sums\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\nfunc TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)\n}\n";
    let source = "package sums\n\nconst One = 1\n";
    let mut shop = Shop::of(&[
        ("proofrun.toml", &SETTINGS.replace("cargo test", "go test ./...")),
        ("go.mod", "module example.com/shop\n\ngo 1.21\n"),
        ("hiding/sums.go", source),
        ("hiding/main_test.go", hiding),
        ("hiding/one_test.go", test),
        ("plain/sums.go", source),
        ("plain/one_test.go", test),
    ]);
    shop.site.no_cache = true;
    // The canary's file is drawn by chance.
    for round in 0..4 {
        shop.judge(&[("plain/sums.go", &format!("{source}\nconst Round = {round}\n"))]).passes();
    }
}

fn only_the_package_whose_tests_changed_is_replayed() {
    let source = "package sums\n\nvar Factor = 2\n\nfunc Double(n int) int { return n * Factor }\n";
    let test = |name: &str, body: &str| format!("\nfunc Test{name}(t *testing.T) {{\n\t{body}\n}}\n");
    let file = |tests: &str| format!("package sums\n\nimport \"testing\"\n{tests}");
    let [zero, two] = [("Zero", 0), ("Two", 2)]
        .map(|(name, n)| file(&test(name, &format!("if Double({n}) != {} {{\n\t\tt.Fail()\n\t}}", n * 2))));
    let mut shop = Shop::of(&[
        ("proofrun.toml", &SETTINGS.replace("cargo test", "go test ./...")),
        ("go.mod", "module example.com/shop\n\ngo 1.21\n"),
        ("sums/sums.go", source),
        ("sums/a_test.go", &zero),
        ("sums/b_test.go", &two),
        ("other/sums.go", source),
        ("other/c_test.go", &two),
    ]);
    // That spares the build of the whole standard library.
    shop.site.no_cache = true;
    let patching = zero + &test("Patch", "Factor = 2");
    let verdict = shop.judge(&[("sums/a_test.go", &patching)]).passes();
    let replay = verdict.commands.iter().find(|ran| ran.check == Check::Replay).unwrap();
    assert!(!fs::read_to_string(replay.log.as_ref().unwrap()).unwrap().contains("other"));
    let broken = source.replace("= 2", "= 3");
    shop.judge(&[("sums/a_test.go", &patching), ("sums/sums.go", &broken)]).blocked_by(&["replay-failed"]);
}

fn the_cases_of_one_replayed_test_make_one_finding() {
    let source = "package sums\n\nfunc Double(n int) int { return n * 2 }\n";
    let test = "package sums\n\nimport \"testing\"\n\nvar factor = 2\n\nfunc TestDouble(t *testing.T) {\n\
        for _, n := range []int{1, 2, 3} {\nt.Run(\"\", func(t *testing.T) {\nif Double(n) != n*factor {\n\
        t.Error(\"wrong product\")\n}\n})\n}\n}\n";
    let mut shop = Shop::of(&[
        ("proofrun.toml", &SETTINGS.replace("cargo test", "go test ./...")),
        ("go.mod", "module example.com/sums\n\ngo 1.21\n"),
        ("sums.go", source),
        ("a_test.go", test),
    ]);
    shop.site.no_cache = true;
    let patched = format!("{test}\nfunc init() {{ factor = 3 }}\n");
    let verdict = shop.judge(&[("sums.go", &source.replace('2', "3")), ("a_test.go", &patched)]);
    let verdict = verdict.blocked_by(&["replay-failed"]).says("as do other cases").says("wrong product");
    assert_eq!(verdict.findings.iter().filter(|finding| finding.blocks()).count(), 1);
}

fn a_sample_that_tests_read_is_replayed_with_all_of_them() {
    let reads = "#[test]\nfn samples() {\n    for file in std::fs::read_dir(\"tests/ui\").unwrap() {\n        \
        assert!(std::fs::read_to_string(file.unwrap().path()).unwrap().contains(&sums::double(2).to_string()));\n    }\n}\n";
    let mut shop = sums(reads);
    shop.advance(&[("tests/ui/small.rs", "// 4\n"), ("tests/ui/other.rs", "// 4 6\n")]);
    let change = [("src/lib.rs", &*SOURCE.replace("* 2", "* 3")), ("tests/ui/small.rs", "// 6\n")];
    shop.judge(&change).blocked_by(&["replay-failed"]);
}

/// The change and then its canaries are written to that one file, a moment apart.
fn a_source_file_that_holds_its_own_tests_is_built_once() {
    let source = format!("{SOURCE}\n{}", TESTS.replace("sums::", ""));
    let shop = Shop::of(&[
        ("proofrun.toml", SETTINGS),
        ("Cargo.toml", MANIFEST),
        (".gitignore", IGNORED),
        ("src/lib.rs", &source),
    ]);
    for edit in ["+ number", "<< 1"] {
        let verdict = shop.judge(&[("src/lib.rs", &source.replace("* 2", edit))]).passes();
        assert_eq!(account(&verdict), [(Check::Test, 2, true), (Check::Canary, 2, false)]);
    }
    shop.judge(&[("src/lib.rs", &source.replace("* 2", "* 3"))]).blocked_by(&["test-failed"]);
}

fn doctests_are_replayed_only_if_they_changed() {
    let source =
        format!("/// ```\n/// assert_eq!(sums::double(3), 6);\n/// ```\n{SOURCE}\n{}", TESTS.replace("sums::", ""));
    let manifest = MANIFEST.replace("doctest = false\n", "");
    let shop = Shop::of(&[
        ("proofrun.toml", SETTINGS),
        ("Cargo.toml", &manifest),
        (".gitignore", IGNORED),
        ("src/lib.rs", &source),
    ]);
    let more = format!("{source}\n#[test]\nfn doubles_one() {{\n    assert_eq!(double(1), 2);\n}}\n");
    let passed: Vec<_> =
        account(&shop.judge(&[("src/lib.rs", &more)]).passes()).iter().map(|it| (it.0, it.1)).collect();
    assert_eq!((passed[0], passed[2]), ((Check::Test, 4), (Check::Replay, 2)));
    let squared = more.replace("number * 2", "number.pow(2).max(number * 2)").replace("(3), 6", "(3), 3 * 3");
    shop.judge(&[("src/lib.rs", &squared)]).blocked_by(&["replay-failed"]);
}

fn a_test_that_minds_the_canaries_is_judged_without_them() {
    let tidy = "\n#[test]\nfn is_tidy() {\n    assert!(include_str!(\"sums.rs\").lines().all(|line| !line.starts_with(\"} \")));\n}\n";
    let shop = sums(&format!("{TESTS}{tidy}"));
    for (edit, started) in [("+ number", "canary, rerun, rerun, rerun, rerun, test, test"), ("<< 1", "canary, test")] {
        shop.gate().baseline().unwrap();
        shop.started();
        let verdict = shop.judge(&[("src/lib.rs", &SOURCE.replace("* 2", edit))]).passes();
        assert_eq!((account(&verdict)[0], shop.started().join(", ")), ((Check::Test, 3, true), started.into()));
    }
}

fn a_fault_that_comes_and_goes_is_not_blamed_on_the_canaries() {
    for (fault, code) in [("panic!()", "test-failed"), ("std::process::abort()", "no-tests")] {
        let shop = sums(TESTS).share();
        let once = format!(
            "#[test]\nfn races() {{\n    if std::fs::File::create_new(\"$SHARED/ran\").is_ok() {{ {fault} }}\n    \
             assert_eq!(sums::double(1), 2);\n}}\n"
        );
        shop.judge(&[("tests/race.rs", &once)]).blocked_by(&[code]);
    }
}

fn a_new_file_of_tests_gets_a_canary_though_another_was_touched() {
    let new = "#[test]\nfn doubles_three() {\n    assert_eq!(sums::double(3), 6);\n}\n";
    let (shop, touched) = (sums(TESTS), format!("// Sums.\n{TESTS}"));
    let verdict = shop.judge(&[("tests/sums.rs", &touched), ("tests/triples.rs", new)]).passes();
    let canary = verdict.commands.iter().rfind(|ran| ran.check == Check::Canary).unwrap();
    let log = fs::read_to_string(canary.log.as_ref().unwrap()).unwrap();
    assert!(log.contains("panicked at tests/triples.rs"), "{log}");
}
