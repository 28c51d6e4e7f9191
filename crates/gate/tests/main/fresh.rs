//! A verdict is the one that a fresh clone would give, whatever the gate ran before.

use std::fs;

use proofrun_gate::Judge;

use crate::shop::{BUGGY, Expect, FIXED, GONE, Shop, module};

claims![
    what_the_bases_build_and_tests_wrote_is_gone,
    a_prepare_that_may_do_anything_runs_again_from_nothing,
    prepare_inputs_say_when_an_install_serves_a_change_and_a_later_base,
    a_package_manager_runs_again_only_for_what_it_read_or_looks_for,
    an_install_hook_runs_for_every_change,
    a_module_that_the_installer_only_reads_is_an_input_and_one_that_it_imports_is_code,
    a_build_script_and_a_renamed_program_leave_nothing_in_cargos_folder,
    tests_find_a_clean_repository_on_a_branch_that_holds_the_change,
    a_remembered_failure_excuses_nothing_until_it_is_seen_again,
    git_lfs_files_have_their_content_or_the_finding_says_why_not,
    a_damaged_saved_copy_is_made_anew,
    a_new_tag_sets_a_cached_pass_aside,
    prepare_inputs_may_lie_outside_the_component,
];

fn prepared(shop: &Shop) -> Vec<String> {
    shop.started().into_iter().filter(|check| check.ends_with("prepare")).collect()
}

fn what_the_bases_build_and_tests_wrote_is_gone() {
    let places = "[os.environ[name] + '/seen' for name in ('HOME', 'XDG_CACHE_HOME', 'TMPDIR')]";
    let remembers = format!(
        "[(os.path.exists(p) or self.assertEqual(cart.discounted(9, 1), 8), os.makedirs(p, exist_ok=True)) for p in {places}[:1]]; \
         [os.makedirs(p, exist_ok=True) for p in {places}]"
    );
    let tests = module(&[("test_built", "import dist.fees"), ("test_remembers", &remembers)]);
    let shop = Shop::cart(
        "build = 'mkdir -p dist && cp src/*.py dist/'",
        &[(".gitignore", "dist/\n"), ("src/fees.py", ""), ("tests/test_built.py", &tests)],
    );
    shop.judge(&[("README.md", "Carts.\n")]).passes();
    shop.judge(&[("src/fees.py", GONE), ("src/charges.py", "")]).blocked_by(&["test-failed"]).says("test_built");
    shop.judge(&[("cart.py", FIXED)]).blocked_by(&["test-failed"]).says("test_remembers");
}

const INSTALL: &str = "prepare = 'for name in $(cat deps/list); do touch $name.py; done'";

fn with_dependency(config: &str) -> Shop {
    let test = module(&[("test_fees", "import fees")]);
    Shop::cart(config, &[(".gitignore", "fees.py\n"), ("deps/list", "fees\n"), ("tests/test_fees.py", &test)])
}

fn a_prepare_that_may_do_anything_runs_again_from_nothing() {
    let mut shop = with_dependency(INSTALL);
    shop.judge(&[("cart.py", FIXED)]).passes();
    assert_eq!(prepared(&shop), ["base prepare", "prepare"]);
    shop.judge(&[("deps/list", "")]).blocked_by(&["test-failed"]).says("fees");
    shop.advance(&[("deps/list", "")]);
    assert_eq!(shop.gate().baseline().unwrap().red.len(), 1);
}

fn prepare_inputs_say_when_an_install_serves_a_change_and_a_later_base() {
    let mut shop = with_dependency(&format!("{INSTALL}\nprepare_inputs = ['deps']"));
    shop.judge(&[("cart.py", FIXED)]).passes();
    shop.advance(&[("README.md", "Carts.\n")]);
    shop.judge(&[("cart.py", FIXED)]).passes();
    assert_eq!(prepared(&shop), ["base prepare"]);
    shop.judge(&[("deps/list", "")]).blocked_by(&["test-failed"]).says("fees");
    shop.judge(&[("README.md", "Baskets.\n")]).passes();
    assert_eq!(prepared(&shop), ["prepare"]);
}

fn npm_project(scripts: &str, files: &[(&str, &str)]) -> Shop {
    let manifest =
        format!(r#"{{"scripts": {{"test": "node --test"{scripts}}}, "dependencies": {{"rate": "file:vendor/rate"}}}}"#);
    let test = "require('node:test')('rate', () => {\n  require('node:assert').equal(require('../sum.js'), 2);\n});\n";
    let base = [
        ("package.json", &*manifest),
        (".gitignore", "node_modules/\nmade.json\n"),
        // With this, npm copies the package, where it would otherwise link it.
        (".npmrc", "install-links=true\n"),
        ("vendor/rate/package.json", r#"{"name": "rate", "version": "1.0.0", "main": "rate.json"}"#),
        ("vendor/rate/rate.json", "2"),
        ("sum.js", "module.exports = require('rate');\n"),
        ("test/sum.test.js", test),
    ];
    Shop::of(&[&base, files].concat())
}

fn a_package_manager_runs_again_only_for_what_it_read_or_looks_for() {
    let shop = npm_project("", &[]);
    shop.judge(&[("sum.js", "module.exports = +require('rate');\n"), ("test/notes.md", ""), ("tax.js", "")]).passes();
    assert_eq!(prepared(&shop), ["base prepare"]);
    shop.judge(&[("rate.js", "")]).passes();
    assert_eq!(prepared(&shop), ["prepare"]);
    shop.judge(&[("vendor/rate/rate.json", "3")]).blocked_by(&["test-failed"]);
    shop.judge(&[("vendor/rate/.npmignore", "rate.json\n"), ("vendor/rate/more.json", "")]);
    assert_eq!(prepared(&shop), ["prepare", "prepare"]);
}

fn a_module_that_the_installer_only_reads_is_an_input_and_one_that_it_imports_is_code() {
    let manifest = "[build-system]\nrequires = ['flit_core']\nbuild-backend = 'flit_core.buildapi'\n\
        [project]\nname = 'till'\ndescription = 'Sums.'\ndynamic = ['version']\n";
    let check = "from importlib.metadata import version; self.assertEqual(version('till'), '1')";
    let test = module(&[("test_version", check)]).replace("import cart\n", "");
    for (version, installs) in [("'1'", 0), ("str(1)", 1)] {
        let init = format!("__version__ = {version}\n");
        let files = [("src/till/__init__.py", &*init), ("src/till/cart.py", BUGGY), ("tests/test_version.py", &test)];
        let shop = Shop::of(&[&files[..], &[("pyproject.toml", manifest)]].concat());
        shop.judge(&[("src/till/cart.py", FIXED)]).passes();
        assert_eq!(prepared(&shop).len(), 1 + installs, "{version}");
        shop.judge(&[("src/till/__init__.py", "__version__ = '2'\n")]).blocked_by(&["test-failed"]);
    }
}

fn an_install_hook_runs_for_every_change() {
    let files = [("sum.js", "module.exports = require('./made.json');\n"), ("data/keep", "")];
    let shop =
        npm_project(r#", "postinstall": "if test -e data/new; then echo 3; else echo 2; fi > made.json""#, &files);
    shop.judge(&[("data/keep", "1")]).passes();
    shop.judge(&[("data/new", "")]).blocked_by(&["test-failed"]);
}

fn a_build_script_and_a_renamed_program_leave_nothing_in_cargos_folder() {
    let script = |name: &str| {
        format!(
            "fn main() {{\n    println!(\"cargo:rerun-if-changed=build.rs\");\n    \
             std::fs::copy(\"rate.txt\", std::env::var(\"OUT_DIR\").unwrap() + \"/{name}\").unwrap();\n}}\n"
        )
    };
    let tests = "#[test]\nfn rate() {\n    assert_eq!(include_str!(concat!(env!(\"OUT_DIR\"), \"/rate\")), \"2\");\n}\n\n\
        #[test]\nfn program() {\n    assert!(std::path::Path::new(\"target/debug/tool\").exists());\n}\n";
    let shop = Shop::of(&[
        ("Cargo.toml", "[package]\nname = 'sums'\nversion = '0.1.0'\nedition = '2021'\n"),
        (".gitignore", "/target\n/Cargo.lock\n"),
        ("build.rs", &script("rate")),
        ("rate.txt", "2"),
        ("src/bin/tool.rs", "fn main() {}\n"),
        ("tests/sums.rs", tests),
    ]);
    assert_eq!(shop.gate().baseline().unwrap().red, []);
    shop.judge(&[("rate.txt", "3")]).blocked_by(&["test-failed"]).says("`rate`");
    shop.judge(&[("build.rs", &script("other"))]).blocked_by(&["load-failed"]);
    let renamed = [("src/bin/tool.rs", GONE), ("src/bin/other.rs", "fn main() {}\n")];
    shop.judge(&renamed).blocked_by(&["test-failed"]).says("`program`");
}

fn tests_find_a_clean_repository_on_a_branch_that_holds_the_change() {
    let git = |command: &str| format!("os.popen('git {command}').read()");
    let tests = module(&[
        ("test_folder", "self.assertTrue(os.path.isdir('.git'))"),
        ("test_branch", &format!("self.assertEqual({}, 'change-under-test\\n')", git("branch --show-current"))),
        ("test_listed", &format!("self.assertEqual({}, 'new.md\\n')", git("ls-files *.md old.md"))),
        ("test_committed", &format!("self.assertEqual({}, 'New.')", git("show HEAD:new.md"))),
        ("test_main", &format!("self.assertIn('new.md', {})", git("diff --name-only main"))),
        ("test_clean", &format!("self.assertEqual({}, '')", git("diff-index --name-only HEAD"))),
    ]);
    let shop = Shop::cart("", &[("old.md", "Old.")]);
    shop.judge(&[("old.md", GONE), ("new.md", "New."), ("cart.py", FIXED), ("tests/test_git.py", &tests)]).passes();
}

fn a_remembered_failure_excuses_nothing_until_it_is_seen_again() {
    let body = "self.assertEqual((os.listdir('$SHARED'), cart.discounted(9, 1)), ([], 8))";
    let config = "lint = 'ls $SHARED | grep full || grep TODO cart.py; test $? = 1'";
    for (change, code) in [(FIXED.to_owned(), "test-failed"), (format!("{BUGGY}# TODO\n"), "lint-failed")] {
        let shop = Shop::cart(config, &[("tests/test_luck.py", &module(&[("test_luck", body)]))]).share();
        fs::write(shop.root.join("shared/full"), "").unwrap();
        assert_eq!(shop.gate().baseline().unwrap().red.len(), 2);
        fs::remove_file(shop.root.join("shared/full")).unwrap();
        shop.judge(&[("cart.py", &change)]).blocked_by(&[code]);
    }
}

fn git_lfs_files_have_their_content_or_the_finding_says_why_not() {
    let name = "ab".repeat(32);
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{name}\nsize 1\n");
    let test = module(&[("test_data", "self.assertEqual(cart.discounted(9, 1), int(open('rate.bin').read()))")]);
    let files = [(".gitattributes", "*.bin filter=lfs\n"), ("rate.bin", &*pointer), ("tests/test_data.py", &*test)];
    let shop = Shop::cart("", &files);
    shop.judge(&[("cart.py", FIXED)]).passes().says("test_data").says("git lfs pull");
    shop.install(&[(&format!(".git/lfs/objects/ab/ab/{name}"), "8")]);
    shop.judge_with(&[("cart.py", FIXED)], Judge::default()).blocked_by(&["test-failed"]);
}

fn a_new_tag_sets_a_cached_pass_aside() {
    let test =
        module(&[("test_tag", "self.assertTrue(os.popen('git tag').read() == '' or cart.discounted(9, 1) == 8)")]);
    let shop = Shop::cart("", &[("tests/test_tag.py", &test)]);
    shop.judge(&[("cart.py", FIXED)]).passes();
    shop.install(&[(".git/refs/tags/v1", &shop.site.base)]);
    shop.judge(&[("cart.py", FIXED)]).blocked_by(&["test-failed"]);
}

fn prepare_inputs_may_lie_outside_the_component() {
    let config = "[[component]]\nname = 'app'\npath = 'app'\ntest = 'python3 -m unittest'\n\
        prepare = 'cp ../schema/rate cart.py'\nprepare_inputs = ['../schema']";
    let test = module(&[("test_rate", "self.assertEqual(cart.RATE, 2)")]);
    let shop = Shop::of(&[("proofrun.toml", config), ("schema/rate", "RATE = 2"), ("app/test_rate.py", &test)]);
    shop.judge(&[("README.md", "Rates.")]).passes();
    assert_eq!(prepared(&shop), ["base prepare"]);
    shop.judge(&[("schema/rate", "RATE = 30")]).blocked_by(&["test-failed"]);
}

fn a_damaged_saved_copy_is_made_anew() {
    let shop = with_dependency(INSTALL);
    shop.judge(&[("cart.py", FIXED)]).passes();
    let saved = walkdir::WalkDir::new(shop.root.join("cache")).into_iter().flatten();
    let copies: Vec<_> = saved.filter(|entry| entry.file_name() == "copies").collect();
    assert!(!copies.is_empty());
    copies.iter().for_each(|folder| fs::remove_dir_all(folder.path()).unwrap());
    shop.judge(&[("README.md", "Carts.\n")]).passes();
}
