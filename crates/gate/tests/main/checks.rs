//! The build, the linter and the formatter, against their baselines.

use proofrun_gate::Judge;

use crate::shop::{BUGGY, Expect, FIXED, Shop, declared};

claims![
    old_lint_findings_are_the_bases_and_new_ones_block,
    a_detected_linter_that_the_project_does_not_keep_to_only_notes,
    old_type_findings_are_the_bases_and_new_ones_block,
    suppressing_an_old_finding_is_not_fixing_it,
    a_linter_that_cannot_be_parsed_is_compared_by_its_lines,
    the_projects_own_linter_may_change_but_not_to_let_the_change_through,
    a_linter_that_the_change_uninstalls_can_be_declared,
    a_red_build_blocks_only_if_it_is_new,
    tidy_keeps_the_formatters_edits_to_changed_files_alone,
    tidy_leaves_alone_what_the_formatter_would_rewrite_on_the_base,
];

const RUFF: &str = "lint = 'ruff check --select F --no-cache'";

fn old_lint_findings_are_the_bases_and_new_ones_block() {
    let shop = Shop::cart(RUFF, &[("cart.py", &format!("import os\n{BUGGY}"))]);
    shop.judge(&[("cart.py", &format!("# Prices.\n\nimport os\n{FIXED}"))]).passes();
    let worse =
        shop.judge(&[("cart.py", &format!("import os\nimport sys\n{FIXED}"))]).blocked_by(&["lint-failed"]).says("sys");
    assert_eq!(
        worse.blocking().map(|found| (found.file.as_deref(), found.line)).collect::<Vec<_>>(),
        [(Some("cart.py"), Some(2))]
    );
}

fn a_detected_linter_that_the_project_does_not_keep_to_only_notes() {
    for (unused, blocking) in [(1, &["lint-failed"][..]), (21, &[])] {
        let old: String = (0..unused).map(|number| format!("import unused{number}\n")).collect();
        let shop = Shop::of(&[
            ("package.json", r#"{"scripts": {"test": "node --test", "lint": "ruff check --select F --no-cache"}}"#),
            (
                "test/two.test.js",
                "require('node:test')('two', () => {\n  require('node:assert').equal(1 + 1, 2);\n});\n",
            ),
            ("old.py", &old),
        ]);
        shop.judge(&[("new.py", "import sys\n")]).blocked_by(blocking).says("`sys`");
    }
}

fn old_type_findings_are_the_bases_and_new_ones_block() {
    let shop = Shop::cart("typecheck = 'mypy rates.py'", &[("rates.py", "TAX: int = 'high'\n")]);
    shop.judge(&[("rates.py", "FEE = 2\nTAX: int = 'high'\n")]).passes();
    let worse = shop.judge(&[("rates.py", "TAX: int = 'high'\nFEE: str = 2\n")]).blocked_by(&["typecheck-failed"]);
    assert_eq!(worse.blocking().map(|found| found.line).collect::<Vec<_>>(), [Some(2)]);
}

fn suppressing_an_old_finding_is_not_fixing_it() {
    let shop = Shop::cart(RUFF, &[("cart.py", &format!("import json\n{BUGGY}"))]);
    let silenced = format!("import json  # noqa: F401\n{BUGGY}");
    shop.judge(&[("cart.py", &silenced)]).blocked_by(&["finding-suppressed"]);
    shop.judge_with(&[("cart.py", &silenced)], Judge { declarations: declared("cart.py"), ..Judge::default() })
        .passes();
    shop.judge(&[("cart.py", &format!("import sys  # noqa: F401\n{BUGGY}"))]).passes();
}

fn a_linter_that_cannot_be_parsed_is_compared_by_its_lines() {
    let shop = Shop::cart("lint = '! grep TODO cart.py'", &[("cart.py", &format!("{BUGGY}# TODO tax\n"))]);
    let moved = format!("\n\n{FIXED}# TODO tax\n");
    shop.judge(&[("cart.py", &moved)]).passes();
    shop.judge_with(&[("cart.py", &moved)], Judge { must_fix_baseline: true, ..Judge::default() })
        .blocked_by(&["lint-failed"]);
    let worse = shop.judge(&[("cart.py", &format!("{moved}# TODO fees\n"))]).blocked_by(&["lint-failed"]);
    assert_eq!(worse.findings[0].excerpt.as_deref(), Some("# TODO fees"));
}

fn the_projects_own_linter_may_change_but_not_to_let_the_change_through() {
    let shop = Shop::cart("lint = 'sh style.sh'", &[("style.sh", "! grep TODO cart.py\n")]);
    shop.judge(&[("cart.py", FIXED), ("style.sh", "! grep -E 'TODO|FIXME' cart.py\n")]).passes();
    let untidy = format!("{FIXED}# TODO fees\n");
    let loosened = [("cart.py", untidy.as_str()), ("style.sh", "! grep FIXME cart.py\n")];
    shop.judge(&loosened).blocked_by(&["check-loosened"]);
    shop.judge_with(&loosened, Judge { declarations: declared("style.sh"), ..Judge::default() }).passes();
}

fn a_red_build_blocks_only_if_it_is_new() {
    let mut shop = Shop::cart("build = '! grep broken parts.txt'", &[("parts.txt", "whole\n")]);
    shop.judge(&[("parts.txt", "broken wheel\n")]).blocked_by(&["build-failed"]).says("broken wheel");
    assert!(!shop.started().contains(&"test".into()));
    shop.advance(&[("parts.txt", "broken wheel\n")]);
    shop.judge(&[("cart.py", FIXED)]).passes();
}

fn tidy_keeps_the_formatters_edits_to_changed_files_alone() {
    let shop = Shop::cart("format = 'ruff format --no-cache'", &[("old.py", "x=1\n")]);
    let (messy, frozen) = (("new.py", "y=2\n"), ("frozen.py", "z=3\n"));
    let tidied = shop.gate().tidy(&shop.tree(&[messy, frozen]), &["frozen.py".into()]).unwrap();
    assert_eq!(tidied.tree, shop.tree(&[("new.py", "y = 2\n"), frozen]));
    assert_eq!(shop.started(), ["format"]);
    shop.gate().tidy(&shop.tree(&[frozen]), &["frozen.py".into()]).unwrap();
    assert!(shop.started().is_empty());
}

fn tidy_leaves_alone_what_the_formatter_would_rewrite_on_the_base() {
    let shop = Shop::cart("format = 'ruff format --no-cache'", &[("loose.py", "x=1\n"), ("neat.py", "y = 1\n")]);
    let loose = ("loose.py", "x=2\n");
    let tidied = shop.gate().tidy(&shop.tree(&[loose, ("neat.py", "y=2\n")]), &[]).unwrap();
    assert_eq!(tidied.tree, shop.tree(&[loose, ("neat.py", "y = 2\n")]));
    assert_eq!([tidied.rewritten, tidied.left_alone], [["neat.py"], ["loose.py"]]);
}

fn a_linter_that_the_change_uninstalls_can_be_declared() {
    let install =
        "mkdir -p .venv; for it in $(cat requirements.txt); do echo \"! grep TODO cart.py\" > .venv/$it; done";
    let config = format!("prepare = '{install}'\nlint = 'sh .venv/oldlint'");
    let shop = Shop::cart(&config, &[("requirements.txt", "oldlint\n"), (".gitignore", ".venv\n")]);
    let judge =
        |files| shop.judge_with(files, Judge { declarations: declared("requirements.txt"), ..Judge::default() });
    shop.judge(&[("requirements.txt", "newlint\n")]).blocked_by(&["check-loosened"]).says("uninstalls");
    judge(&[("requirements.txt", "newlint\n")]).passes().says("cannot start");
    let unfinished = format!("{FIXED}# TODO\n");
    judge(&[("requirements.txt", "oldlint\nnewlint\n"), ("cart.py", &unfinished)]).blocked_by(&["lint-failed"]);
}
