//! Which tests a replay puts on the change's source.

use proofrun_guard::{Change, Memory, Snapshot, replay};

const CART: (&str, &str) = ("cart.py", "def price(cents):\n    return cents - 1\n");
const TEST: (&str, &str) = ("tests/test_cart.py", "from cart import price\ndef test_a():\n    assert price(2) == 2\n");

/// The tree that is replayed, if one is.
fn replayed(base: &Memory, head: &Memory, declared: &[&str]) -> Option<Memory> {
    let mut tree = head.clone();
    for (path, content) in replay(&Change::between(base, head), &|path| declared.contains(&path))? {
        match content {
            Some(content) => tree.0.insert(path, content),
            None => tree.0.remove(&path),
        };
    }
    Some(tree)
}

fn edited(tree: &Memory, edits: &[(&str, &str)]) -> Memory {
    let edit = |text: String| edits.iter().fold(text, |text, (old, new)| text.replace(old, new));
    Memory(
        tree.paths().into_iter().filter_map(|path| Some((edit(path.into()), edit(tree.text(path)?).into()))).collect(),
    )
}

#[test]
fn nothing_is_replayed_for_new_source_and_new_tests() {
    let base = Memory::of(&[CART, TEST]);
    let head = edited(&base, &[(" - 1", "")]).with(&[("tests/test_new.py", "def test_b(): pass\n")]);
    assert_eq!(replayed(&base, &head, &[]), None);
}

#[test]
fn tests_and_golden_files_come_back_and_a_new_conftest_goes() {
    let base = Memory::of(&[CART, TEST, ("tests/data/a.txt", "== 2")]);
    let head = edited(&base, &[("== 2", "== 1"), (" - 1", " - 2")]).with(&[("conftest.py", "import os\n")]);
    assert_eq!(replayed(&base, &head, &[]), Some(edited(&base, &[(" - 1", " - 2")])));
}

#[test]
fn the_tests_of_the_base_call_a_crate_by_its_new_name() {
    let base = Memory::of(&[
        ("Cargo.toml", "[package]\nname = \"cart\"\n"),
        ("src/lib.rs", "pub fn price() -> u8 { 2 }\n"),
        ("tests/a.rs", "#[test]\nfn a() {\n    let cart = cart::price();\n    assert_eq!(cart, 3);\n}\n"),
    ]);
    let renamed = edited(&base, &[("\"cart\"", "\"big-cart\""), ("cart::", "big_cart::")]);
    assert_eq!(replayed(&base, &renamed, &[]), None);
    assert_eq!(replayed(&base, &edited(&renamed, &[("3", "2")]), &[]), Some(renamed));
}

#[test]
fn a_declared_file_stays_as_the_change_has_it() {
    let base = Memory::of(&[CART, TEST]);
    assert_eq!(replayed(&base, &edited(&base, &[("== 2", "== 1")]), &[TEST.0]), None);
}

#[test]
fn tests_inside_source_come_back_and_the_source_around_them_stays() {
    let rust = "/// ```\n/// assert_eq!(a::f(), 22);\n/// ```\npub fn f() -> u8 { 11 }\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() { assert_eq!(super::f(), 22); }\n}\n";
    let python = "def f():\n    '''\n    >>> f()\n    22\n    '''\n    return 11\n";
    let base = Memory::of(&[
        ("src/lib.rs", rust),
        ("a.py", python),
        ("pytest.ini", "[pytest]\naddopts = --doctest-modules\n"),
    ]);
    let head = edited(&base, &[("11", "33"), ("22", "33")]);
    assert_eq!(replayed(&base, &head, &[]), Some(edited(&base, &[("11", "33")])));
}

#[test]
fn a_rename_is_made_in_the_tests_of_the_base_and_no_other_edit_is() {
    let projects: [&[(&str, &str)]; 4] = [
        &[CART, TEST],
        &[
            ("cart.js", "export function price(a) { return a - 1; }"),
            ("test/a.js", "import { price } from '../cart.js';\ntest('a', () => assert(price(2) == 2));"),
        ],
        &[
            ("src/lib.rs", "pub fn price(a: u8) -> u8 { a - 1 }"),
            ("tests/a.rs", "#[test]\nfn a() { assert!(shop::price(2) == 2); }"),
        ],
        &[
            ("a.go", "package a\nfunc price(a int) int { return a - 1 }\n"),
            ("a_test.go", "package a\nfunc TestA(t *testing.T) { ok(t, price(2) == 2) }\n"),
        ],
    ];
    for base in projects.map(Memory::of) {
        let renamed = edited(&base, &[("price", "net")]);
        assert_eq!(replayed(&base, &renamed, &[]), None, "{:?}", base.paths());
        assert_eq!(replayed(&base, &edited(&renamed, &[("== 2", "== 1")]), &[]), Some(renamed));
    }
}

#[test]
fn the_tests_of_the_base_import_a_module_from_where_it_moved_to() {
    let script = ("test/a.js", "import { price } from '../cart.js';\ntest('a', () => assert(price(2) == 2));");
    let base = Memory::of(&[CART, TEST, ("cart.js", "export function price(a) { return a - 1; }"), script]);
    let moved = edited(
        &base,
        &[("cart.py", "shop.py"), ("test_shop", "test_cart"), ("from cart", "from shop"), ("cart.js", "shop.js")],
    );
    assert_eq!(replayed(&base, &edited(&moved, &[("== 2", "== 1")]), &[]), Some(moved));
}

#[test]
fn code_that_moves_into_src_is_where_the_settings_of_the_base_look_for_it() {
    let base = Memory::of(&[CART, TEST, ("pytest.ini", "[pytest]\n")]);
    let source = ("src/cart.py", "def price(cents):\n    return cents\n");
    let head = base.without(CART.0).with(&[source, ("pytest.ini", "[pytest]\npythonpath = src\n")]);
    assert_eq!(replayed(&base, &head, &[]), Some(base.with(&[source, (CART.0, source.1)])));
}

#[test]
fn the_tests_of_the_base_import_a_function_from_the_module_that_now_has_it() {
    let projects = [
        ("cart.py", "shop.py", "def price(cents):\n    return cents - 1\n", TEST, ("from cart", "from shop")),
        (
            "cart.ts",
            "shop.ts",
            "export function price(a: number) { return a - 1; }\n",
            ("test/a.ts", "import { price } from \"../cart.js\";\ntest('a', () => assert(price(2) == 2));"),
            ("cart.js", "shop.js"),
        ),
    ];
    for (old, new, code, test, import) in projects {
        let base = Memory::of(&[(old, code), test]);
        let moved = edited(&base, &[import]).with(&[(old, "\n"), (new, code)]);
        assert_eq!(replayed(&base, &edited(&moved, &[("== 2", "== 1")]), &[]), Some(moved));
    }
}

#[test]
fn the_tests_of_the_base_move_with_their_package() {
    let base = Memory::of(&[
        ("cart/a.go", "package cart\nfunc Price(a int) int { return a - 1 }\n"),
        ("cart/a_test.go", "package cart\nfunc TestA(t *testing.T) { ok(t, Price(2) == 2) }\n"),
    ]);
    let moved = edited(&base, &[("cart", "shop")]);
    assert_eq!(replayed(&base, &edited(&moved, &[("== 2", "== 1")]), &[]), Some(moved));
}
