//! The gate's checkout: what a change finds there, and what it can leave.

use std::thread;

use proofrun_gate::{Judge, Scope};
use proofrun_model::Check;

use crate::shop::{BUGGY, Expect, FIXED, GONE, Shop, discount_test, module};

claims![
    nothing_that_a_change_leaves_reaches_the_next,
    an_edit_of_the_same_size_never_runs_stale_bytecode,
    cargo_stays_warm_and_never_runs_a_stale_binary,
    a_suite_that_cannot_run_twice_in_one_folder_still_passes,
    rewriting_a_tracked_file_blocks_unless_the_base_does_it_too,
    commands_see_history_but_not_the_checkout_or_proofruns_folders,
    only_touched_components_run_before_widening,
    a_test_may_move_to_another_component_if_it_runs_there,
    exclusive_tests_never_run_twice_at_once,
    line_endings_are_those_of_a_checkout,
];

fn nothing_that_a_change_leaves_reaches_the_next() {
    let places = "['planted', os.environ['XDG_CACHE_HOME'] + '/planted', os.environ['TMPDIR'] + '/planted', '__pycache__/planted']";
    let shop = Shop::cart("", &[(".gitignore", "planted\n")]);
    let plant =
        format!("[(os.makedirs(os.path.dirname(p) or '.', exist_ok=True), open(p, 'w').close()) for p in {places}]");
    shop.judge(&[("tests/test_plant.py", &module(&[("test_plant", &plant)]))]).passes();
    let look = format!("self.assertEqual([p for p in {places} + ['tests/test_plant.py'] if os.path.exists(p)], [])");
    shop.judge(&[("tests/test_look.py", &module(&[("test_look", &look)]))]).passes();
}

fn an_edit_of_the_same_size_never_runs_stale_bytecode() {
    let shop = Shop::cart("", &[]);
    shop.judge(&[("cart.py", &BUGGY.replace("sum(", "max("))]).blocked_by(&["test-failed"]).says("250");
    shop.judge(&[("cart.py", &BUGGY.replace("sum(", "min("))]).blocked_by(&["test-failed"]).says("150");
}

fn cargo_stays_warm_and_never_runs_a_stale_binary() {
    let manifest = "[package]\nname = 'sums'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false\n[dependencies]\n\
        base = { path = 'base' }\n";
    let source = |body: &str| {
        format!(
            "pub fn double(n: i32) -> i32 {{\n    {body}\n}}\n\n#[test]\nfn doubles() {{\n    assert_eq!(double(3), 6);\n}}\n"
        )
    };
    let shop = Shop::of(&[
        ("proofrun.toml", "[[component]]\nname = 'sums'\ntest = 'cargo test'\nbuild = ''\nlint = ''\ntypecheck = ''"),
        ("Cargo.toml", manifest),
        ("base/Cargo.toml", "[package]\nname = 'base'\nversion = '0.1.0'\nedition = '2021'\n"),
        ("base/src/lib.rs", ""),
        ("src/lib.rs", &source("n + n")),
    ]);
    shop.judge(&[("src/lib.rs", &source("n * n"))]).blocked_by(&["test-failed"]).says("left: 9");
    let verdict = shop.judge(&[("src/lib.rs", &source("n * 2"))]).passes();
    let log = std::fs::read_to_string(
        verdict.commands.iter().find(|ran| ran.check == Check::Test).unwrap().log.as_ref().unwrap(),
    )
    .unwrap();
    assert!(log.contains("Compiling sums") && !log.contains("Compiling base"), "{log}");
}

fn a_suite_that_cannot_run_twice_in_one_folder_still_passes() {
    let shop =
        Shop::cart("", &[(".gitignore", "out\n"), ("tests/test_out.py", &module(&[("test_out", "os.mkdir('out')")]))]);
    shop.judge(&[("cart.py", FIXED)]).passes();
}

fn rewriting_a_tracked_file_blocks_unless_the_base_does_it_too() {
    let appends =
        |file: &str| module(&[("test_append", &format!("print('more', file=open('{file}', 'a'), flush=True)"))]);
    let shop = Shop::cart("", &[("usual.txt", ""), ("rates.txt", ""), ("tests/test_usual.py", &appends("usual.txt"))]);
    shop.judge(&[("cart.py", FIXED)]).passes();
    shop.judge(&[("tests/test_rates.py", &appends("rates.txt"))]).blocked_by(&["tree-modified"]).says("rates.txt");
}

fn commands_see_history_but_not_the_checkout_or_proofruns_folders() {
    let shop = Shop::cart("", &[]);
    shop.install(&[("notes.txt", "mine")]);
    proofrun_gate::public_key(&shop.site.dirs).unwrap();
    let hidden = [shop.site.checkout.join("notes.txt"), shop.site.dirs.signing_key(), shop.site.git_dir.join("config")];
    assert!(hidden.iter().all(|path| path.is_file()));
    let refused = format!("[self.assertRaises(OSError, open, path) for path in {hidden:?}]");
    let history = "self.assertEqual(os.popen('git log --format=%s HEAD~').read(), 'Base\\n')";
    shop.judge(&[("tests/test_walls.py", &module(&[("test_hidden", &refused), ("test_history", history)]))]).passes();
}

fn two_components() -> String {
    ["api", "web"]
        .map(|name| format!("[[component]]\nname = '{name}'\npath = '{name}'\ntest = 'python3 -m unittest'\n"))
        .concat()
}

fn only_touched_components_run_before_widening() {
    let web_test = module(&[("test_rate", "self.assertEqual(open('../api/rate.py').read(), 'RATE = 25')")]);
    let shop = Shop::of(&[
        ("proofrun.toml", &two_components()),
        ("api/cart.py", FIXED),
        ("api/rate.py", "RATE = 25"),
        ("api/test_discount.py", &discount_test()),
        ("web/cart.py", ""),
        ("web/test_rate.py", &web_test),
    ]);
    let touched =
        shop.judge_with(&[("api/rate.py", "RATE = 30")], Judge { scope: Scope::Touched, ..Judge::default() }).passes();
    assert!(touched.commands.iter().all(|ran| ran.component == "api"));
    shop.judge(&[("api/rate.py", "RATE = 30")]).blocked_by(&["test-failed"]).says("web/test_rate.py");
    assert!(!shop.judge(&[("web/cart.py", GONE), ("web/test_rate.py", GONE)]).passed());
}

fn a_test_may_move_to_another_component_if_it_runs_there() {
    let (stays, moves) =
        (("test_stays", "self.assertTrue(os.sep)"), ("test_moves", "self.assertEqual(os.curdir, '.')"));
    let shop = Shop::of(&[
        ("proofrun.toml", &two_components()),
        ("api/cart.py", ""),
        ("api/test_api.py", &module(&[stays, moves])),
        ("web/cart.py", ""),
        ("web/test_web.py", &module(&[("test_web", "self.assertTrue(os.name)")])),
    ]);
    let moved_to = |file| shop.judge(&[("api/test_api.py", &module(&[stays])), (file, &module(&[moves]))]);
    moved_to("web/test_moved.py").passes();
    moved_to("web/unsearched/test_moved.py").blocked_by(&["test-lost"]);
}

fn exclusive_tests_never_run_twice_at_once() {
    let test = "test = 'mkdir $SHARED/busy || touch $SHARED/clash; sleep 0.3; rmdir $SHARED/busy; python3 -m unittest'\nexclusive = true";
    let shop = Shop::cart(test, &[]).share();
    shop.gate().baseline().unwrap();
    thread::scope(|scope| {
        for number in 0..2 {
            let shop = &shop;
            scope.spawn(move || shop.judge(&[("cart.py", &format!("{FIXED}# {number}\n"))]).passes());
        }
    });
    assert!(!shop.root.join("shared/clash").exists());
}

fn line_endings_are_those_of_a_checkout() {
    let test = module(&[("test_endings", "self.assertTrue(open('run.bat', 'rb').read().endswith(b'\\r\\n'))")]);
    let shop = Shop::cart(
        "",
        &[(".gitattributes", "*.bat text eol=crlf\n"), ("run.bat", "one\n"), ("tests/test_bat.py", &test)],
    );
    shop.judge(&[("run.bat", "two\n")]).passes();
}
