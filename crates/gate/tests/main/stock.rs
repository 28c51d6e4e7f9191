//! Fresh worktrees share one run of `prepare`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use proofrun_gate::Provision;
use proofrun_git::Worktree;

use crate::shop::Shop;

claims![
    a_virtual_environment_is_installed_once_and_works_in_each_worktree,
    what_cannot_be_moved_is_installed_again_from_the_shared_downloads,
    another_base_is_prepared_afresh_and_a_failure_is_not_kept,
];

fn provision(shop: &Shop, name: &str) -> (PathBuf, Provision) {
    let folder = shop.root.join(name);
    let worktree = Worktree::new(&shop.repo, folder.join("work"), folder.join("index"));
    worktree.reset(&shop.site.base).unwrap();
    let provision = shop.gate().provision_fresh_worktree(&worktree.dir, &folder.join("scratch")).unwrap();
    (worktree.dir, provision)
}

fn a_virtual_environment_is_installed_once_and_works_in_each_worktree() {
    let install = r#"python3 -m venv --without-pip .venv
        echo "$PWD" > "$(echo .venv/lib/*/site-packages)/cart.pth"
        printf '#!%s\nimport sys, cart\nprint(sys.prefix, cart.__file__)\n' "$PWD/.venv/bin/python" > .venv/bin/where
        chmod +x .venv/bin/where
        ln -s "$PWD/cart.py" .venv/link"#;
    let shop = Shop::cart("prepare = 'sh install.sh'", &[("install.sh", install)]);
    for name in ["one", "two"] {
        let (dir, provision) = provision(&shop, name);
        assert_eq!(provision, Provision::Ready);
        let said = Command::new(dir.join(".venv/bin/where")).output().unwrap().stdout;
        assert_eq!(String::from_utf8(said).unwrap(), format!("{0}/.venv {0}/cart.py\n", dir.display()));
        assert_eq!(fs::read_link(dir.join(".venv/link")).unwrap(), dir.join("cart.py"));
        // What one run does to its dependencies is its own.
        fs::write(dir.join(".venv/bin/where"), "broken").unwrap();
    }
    assert_eq!(shop.started(), ["base prepare"]);
}

fn what_cannot_be_moved_is_installed_again_from_the_shared_downloads() {
    let download = r#"mkdir -p "$PIP_CACHE_DIR"; ls "$PIP_CACHE_DIR" > found; touch "$PIP_CACHE_DIR/wheel""#;
    let binary = r#"printf '\0%s' "$PWD" > built"#;
    let elsewhere = "mkdir -p $POETRY_CACHE_DIR/cart-1234; touch $POETRY_CACHE_DIR/cart-1234/pyvenv.cfg";
    for (install, name) in [(binary, "one"), (elsewhere, "one"), ("pwd > built", "with space")] {
        let shop = Shop::cart("prepare = 'sh install.sh'", &[("install.sh", &format!("{download}\n{install}"))]);
        let (dir, _) = provision(&shop, name);
        assert_eq!(fs::read_to_string(dir.join("found")).unwrap(), "wheel\n", "{install}");
        assert_eq!(shop.started(), ["base prepare", "base prepare"]);
    }
}

fn another_base_is_prepared_afresh_and_a_failure_is_not_kept() {
    let mut shop = Shop::cart("prepare = 'cat schema > made && ls $SHARED/up'", &[("schema", "1")]).share();
    assert!(matches!(provision(&shop, "down").1, Provision::Failed { .. }));
    fs::write(shop.root.join("shared/up"), "").unwrap();
    let made = |shop: &Shop, name| fs::read_to_string(provision(shop, name).0.join("made")).unwrap();
    let first = shop.site.base.clone();
    assert_eq!(made(&shop, "one"), "1");
    shop.advance(&[("schema", "2")]);
    assert_eq!(made(&shop, "two"), "2");
    shop.site.base = first;
    assert_eq!(made(&shop, "three"), "1");
}
