//! `prepare`, borrowing, and what else a real suite is handed.

use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::process::Command;

use proofrun_gate::Provision;
use proofrun_git::Worktree;

use crate::shop::{BUGGY, Expect, FIXED, Shop, discount_test, module, subtotal_test};

claims![
    prepare_runs_again_only_for_a_changed_manifest,
    a_detected_prepare_installs_what_the_change_lists_for_tox,
    a_changed_manifest_updates_its_lock_file_through_tidy,
    the_bases_tests_are_replayed_with_a_package_that_the_change_drops,
    a_rewrite_is_settled_with_a_package_that_the_change_drops,
    an_editable_install_is_borrowed_where_prepare_fails_and_leads_to_the_tree_under_test,
    node_modules_are_borrowed_read_only_and_workspace_links_follow_the_change,
    copy_and_env_reach_the_tests_but_a_withheld_variable_does_not,
    the_log_of_prepare_never_holds_a_secret,
    a_pass_that_could_use_a_folder_of_the_users_serves_only_its_own_run,
    the_hosts_network_is_reached_only_when_it_is_asked_for,
    another_checkout_is_provisioned_for_the_manifests_that_it_holds,
];

const INSTALL: &str = "prepare = 'grep -v missing requirements.txt > installed.txt'";

fn prepare_runs_again_only_for_a_changed_manifest() {
    let test = module(&[(
        "test_installed",
        "self.assertEqual(open('installed.txt').read(), open('requirements.txt').read())",
    )]);
    let mut shop = Shop::cart(
        &format!("{INSTALL}\nprepare_inputs = []"),
        &[("requirements.txt", "a\n"), ("tests/test_installed.py", &test)],
    );
    let prepared =
        |shop: &Shop| shop.started().into_iter().filter(|check| check.ends_with("prepare")).collect::<Vec<_>>();
    assert_eq!(shop.gate().provision().unwrap(), Provision::Ready);
    shop.judge(&[("requirements.txt", "a\nb\n")]).passes();
    assert_eq!(prepared(&shop), ["base prepare", "prepare"]);
    shop.judge(&[("requirements.txt", "missing\n")]).blocked_by(&["prepare-failed"]);
    shop.started();

    shop.advance(&[("README.md", "Carts.\n")]);
    shop.judge(&[("cart.py", FIXED)]).passes();
    assert!(prepared(&shop).is_empty());
}

fn a_detected_prepare_installs_what_the_change_lists_for_tox() {
    let tox = "[testenv]\ncommands = pytest\ndeps =\n    pytest\n";
    let shop = Shop::of(&[
        ("requirements.txt", ""),
        ("tox.ini", tox),
        ("cart.py", BUGGY),
        ("test_subtotal.py", &subtotal_test()),
    ]);
    shop.judge(&[("tox.ini", &format!("{tox}    pytest-absent==0.0.0\n"))])
        .blocked_by(&["prepare-failed"])
        .says("absent");
}

fn a_changed_manifest_updates_its_lock_file_through_tidy() {
    let shop =
        Shop::cart("prepare = 'cp requirements.txt uv.lock'", &[("requirements.txt", "a\n"), ("uv.lock", "a\n")]);
    let manifest = ("requirements.txt", "b\n");
    assert_eq!(
        shop.gate().tidy(&shop.tree(&[manifest]), &[]).unwrap().tree,
        shop.tree(&[manifest, ("uv.lock", "b\n")])
    );
    shop.judge(&[manifest]).passes().says("lock-file-stale");
}

fn the_bases_tests_are_replayed_with_a_package_that_the_change_drops() {
    let install = "prepare = 'rm -f legacy.py modern.py; touch $(cat requirements.txt).py'";
    let test = |package: &str| format!("import {package}\n{}", subtotal_test());
    let shop = Shop::cart(install, &[("requirements.txt", "legacy\n"), ("tests/test_subtotal.py", &test("legacy"))]);
    let swap = [("requirements.txt", "modern\n"), ("tests/test_subtotal.py", &test("modern"))];
    shop.judge(&swap).passes();
    assert_eq!(shop.started().iter().filter(|check| *check == "replay").count(), 2);
    let needs_it = format!("import modern\n{BUGGY}");
    shop.judge(&[swap[0], swap[1], ("cart.py", &needs_it)]).blocked_by(&["replay-unloadable"]);
}

fn a_rewrite_is_settled_with_a_package_that_the_change_drops() {
    let install = "prepare = 'rm -f legacy.py modern.py; cp $(cat requirements.txt).txt $(cat requirements.txt).py'";
    let (file, check) = ("tests/test_off.py", "self.assertEqual(cart.discounted(cents, 25), 1500)");
    let test = |package: &str, set_up: &str| {
        format!("import {package}\n{}", module(&[("test_off", &format!("{set_up}\n        {check}"))]))
    };
    let packages = [("legacy.txt", "cents = int\n"), ("modern.txt", "class Money(int):\n    pass\n")];
    let base =
        [("requirements.txt", "legacy\n"), ("cart.py", FIXED), (file, &*test("legacy", "cents = legacy.cents(2000)"))];
    let shop = Shop::cart(install, &[&base[..], &packages].concat());
    let swap = |set_up: &str| shop.judge(&[("requirements.txt", "modern\n"), (file, &test("modern", set_up))]);
    swap("cents = modern.Money(2000).real").passes().says("test-rewritten");
    let mock = "self.addCleanup(setattr, cart, 'discounted', cart.discounted)\n        cart.discounted = lambda cents, off: cents * (100 - off) // 100";
    swap(&format!("cents = modern.Money(2000).real\n        {mock}")).blocked_by(&["assertion-weakened"]);
}

fn an_editable_install_is_borrowed_where_prepare_fails_and_leads_to_the_tree_under_test() {
    let uses = module(&[("test_dependency", "import only_in_the_venv")]);
    let shop = Shop::of(&[
        ("proofrun.toml", "[[component]]\nname = 'cart'\ntest = 'python -m unittest discover -s tests'"),
        (
            "pyproject.toml",
            "[project]\nname = 'cart'\nversion = '1'\ndependencies = ['only-in-the-venv @ file:///nowhere']\n",
        ),
        (".gitignore", ".venv/\n"),
        ("code/cart.py", BUGGY),
        ("tests/test_subtotal.py", &subtotal_test()),
        ("tests/test_dependency.py", &uses),
    ]);
    let venv = shop.site.checkout.join(".venv");
    assert!(Command::new("python3").args(["-m", "venv", "--without-pip"]).arg(&venv).status().unwrap().success());
    let version = venv.join("lib").read_dir().unwrap().next().unwrap().unwrap().file_name();
    let packages = format!(".venv/lib/{}/site-packages", version.to_str().unwrap());
    shop.install(&[
        (&format!("{packages}/only_in_the_venv.py"), ""),
        (&format!("{packages}/_cart.pth"), "$CHECKOUT/code\n"),
    ]);

    assert_eq!(shop.gate().baseline().unwrap().red, []);
    let change = [("code/cart.py", FIXED), ("tests/test_discount.py", &*discount_test())];
    shop.judge(&change).passes().says("`.venv` was borrowed");
    assert_eq!(shop.started().iter().filter(|check| check.ends_with("prepare")).count(), 1);
}

fn node_modules_are_borrowed_read_only_and_workspace_links_follow_the_change() {
    let manifest = |version| {
        format!(
            r#"{{"version": "{version}", "scripts": {{"test": "node --test"}}, "dependencies": {{"lent": "no-such-protocol:1"}}}}"#
        )
    };
    let test = "const assert = require('node:assert');\nconst test = require('node:test');\n\
        test('adds up', () => {\n  assert.equal(require('lent') + require('@shop/rate'), 3);\n});\n\
        test('cannot write', () => {\n  assert.throws(() => require('node:fs').writeFileSync(require.resolve('lent'), ''));\n});\n";
    let shop = Shop::of(&[
        ("package.json", &manifest(1)),
        (".gitignore", "node_modules/\n"),
        ("rate/index.js", "module.exports = 2;\n"),
        ("test/sum.test.js", test),
    ]);
    shop.install(&[("node_modules/lent/index.js", "module.exports = 1;\n"), ("node_modules/@shop/.keep", "")]);
    symlink("../../rate", shop.site.checkout.join("node_modules/@shop/rate")).unwrap();

    shop.judge(&[("package.json", &manifest(2))]).passes().says("`node_modules` was borrowed");
    shop.judge(&[("rate/index.js", "module.exports = 5;\n")]).blocked_by(&["test-failed"]).says("adds up");
    shop.install(&[("node_modules/lent/index.js", "module.exports = 7;\n")]);
    shop.judge(&[("package.json", &manifest(2))]).passes().says("red on the base too: test/sum.test.js::adds up");
}

fn copy_and_env_reach_the_tests_but_a_withheld_variable_does_not() {
    // Cargo sets all three for the tests that it runs.
    let seen = "self.assertEqual([name for name in ('CARGO_PKG_NAME', 'CARGO_PKG_VERSION', 'CARGO_PKG_LICENSE') if name in os.environ], ['CARGO_PKG_NAME'])";
    let test = module(&[("test_env", seen), ("test_copy", "self.assertEqual(open('.env').read(), 'RATE=2')")]);
    let mut shop =
        Shop::cart("env = ['CARGO_PKG_NAME', 'CARGO_PKG_VERSION']\ncopy = ['.env']", &[(".gitignore", ".env\n")]);
    shop.site.withheld.push("CARGO_PKG_VERSION".into());
    shop.install(&[(".env", "RATE=2")]);
    shop.judge(&[("tests/test_given.py", &test)]).passes();
}

fn the_log_of_prepare_never_holds_a_secret() {
    // It prints more than a pipe holds, so the secret has been read by the time that it looks at its own log.
    let prepare = "cat .env; head -c 200000 /dev/zero; grep -ra made-up $SHARED/logs > $SHARED/seen; true";
    let mut shop = Shop::cart(&format!("prepare = '{prepare}'\ncopy = ['.env']"), &[]).share();
    shop.install(&[(".env", "API_TOKEN=made-up-5d09c7e41b\n")]);
    shop.site.logs = shop.root.join("shared/logs");
    std::fs::create_dir(&shop.site.logs).unwrap();
    shop.site.allowed.read.push(shop.site.logs.clone());
    assert_eq!(shop.gate().provision().unwrap(), Provision::Ready);
    assert_eq!(std::fs::read_to_string(shop.root.join("shared/seen")).unwrap(), "");
    assert!(shop.holds(&["shared/logs"], "API_TOKEN=[redacted]"));
}

fn a_pass_that_could_use_a_folder_of_the_users_serves_only_its_own_run() {
    for (mut shop, runs_again) in [(Shop::cart("", &[]), false), (Shop::cart("", &[]).share(), true)] {
        shop.judge(&[("cart.py", FIXED)]).passes();
        shop.started();
        shop.site.evidence = shop.root.join("later");
        shop.judge(&[("cart.py", FIXED)]).passes();
        assert_eq!(shop.started().contains(&"test".into()), runs_again);
    }
}

fn the_hosts_network_is_reached_only_when_it_is_asked_for() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!(
        "import socket; socket.create_connection(('127.0.0.1', {})).close()",
        server.local_addr().unwrap().port()
    );
    let test = module(&[("test_database", &connect)]);
    Shop::cart("network = 'host'", &[]).judge(&[("tests/test_database.py", &test)]).passes();
    let shop = Shop::cart("", &[]);
    if shop.site.sandbox.enforcement().private_network {
        shop.judge(&[("tests/test_database.py", &test)]).blocked_by(&["test-failed"]).says("network");
    }
}

fn another_checkout_is_provisioned_for_the_manifests_that_it_holds() {
    let shop = Shop::cart(&format!("{INSTALL}\ncopy = ['.env']"), &[("requirements.txt", "a\n")]);
    shop.install(&[(".env", "RATE=2")]);
    let worktree = Worktree::new(&shop.repo, shop.root.join("work"), shop.root.join("work.index"));
    worktree.reset(&shop.tree(&[("requirements.txt", "b\n")])).unwrap();
    assert_eq!(shop.gate().provision_worktree(&worktree.dir, &shop.root.join("scratch")).unwrap(), Provision::Ready);
    let read = |name| std::fs::read_to_string(worktree.dir.join(name)).unwrap();
    assert_eq!((read("installed.txt"), read(".env")), ("b\n".into(), "RATE=2".into()));
}
