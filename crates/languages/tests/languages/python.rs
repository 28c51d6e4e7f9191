use std::collections::BTreeSet;
use std::path::Path;

use crate::project::{Project, outline};
use expect_test::expect;
use proofrun_languages::{Analysis, Edits, Ids, Lines, definitions, names};

const SOURCE: &str = r#""""Prices."""
from __future__ import annotations
import enum, logging
CURRENCY = "EUR"

class Size(enum.Enum):
    SMALL = 1
    def __hidden(self): "Only words."
    def twice(self): return self.value * 2

def postage(grams):
    """In cents."""
    if grams > 500: return 690
    elif (light := grams) == 7:
        logging.debug("light %d", light)
        raise ValueError("unlucky")
    return 270

async def stream():
    yield 1

def kind(row):
    match row:
        case {"count": 0}:
            return "none"
    with open(__file__) as file:
        row["seen"] = file.name
    return [
        "some",  # a comment
        *map(lambda it: it, []),
    ]
"#;

const TESTS: &str = r#"
from unittest import mock
import subprocess, sys
import prices

def test_postage():
    with mock.patch("os.open"), mock.patch("builtins.open"):
        assert (prices.postage(500), prices.postage(501)) == (270, 690)

def test_rest():
    assert prices.__doc__ == "Prices." and prices.postage.__doc__ == "In cents."
    assert list(prices.Size) == [prices.Size.SMALL] and prices.Size._Size__hidden.__doc__ == "Only words."
    assert prices.kind({"count": 0}) == "none" and prices.kind({}) == ["some"]

def test_child():
    subprocess.run([sys.executable, "-c", "import prices; prices.Size.SMALL.twice()"], check=True)
"#;

#[test]
fn instrumented_code_records_its_tests_and_switches_mutants() {
    let project = Project::new("prices.py", SOURCE, &[("test_prices.py", TESTS)]);
    expect![[r#"
        - -: {3, 4, 7}
        test_prices.py test_child: {3, 4, 7, 9}
        test_prices.py test_postage: {11, 13, 14, 17}
        test_prices.py test_rest: {22, 23, 25, 26, 27, 28, 29, 30}
        unrun: {16, 19, 20}
    "#]]
    .assert_eq(&project.hits("python3 -m pytest -q"));
    expect![[r#"
        missed 9: def twice(self): return None
        caught 11: def postage(grams): return None
        missed 19: async def stream(): return None
        caught 22: def kind(row): return None
        missed 4: CURRENCY = "EURX"
        missed 7: SMALL = 2
        missed 9: def twice(self): return self.value / 2
        caught 13: if grams >= 500: return 690
        caught 14: elif (light := grams) != 7:
        caught 17: return 269
        missed 20: pass
        caught 25: return "noneX"
        missed 27: pass
        caught 29: "someX",  # a comment
    "#]]
    .assert_eq(&project.mutants("python3 -c 'import test_prices as t; t.test_postage(); t.test_rest()'"));
}

#[test]
fn layout_comments_types_messages_and_moves_change_no_line() {
    let old = "def a(x):\n    return f(x, 'k')\n\ndef b():\n    raise E('one')\n";
    let new = "def b():\n  raise E('two')\n\ndef a(x: int) -> int:\n  # why\n  return f(\n    x,\n    \"k\",\n  )\n";
    assert_eq!(outline("a.py", new, Lines::ChangedFrom(old, &mut Default::default())), "lines []\n");
}

#[test]
fn only_the_changed_line_of_a_long_statement_counts() {
    let old = "RATES = {\n  'a': 5,\n  'b': 6,\n}\n";
    expect![[r#"
        lines [3]
        3: 'b': 8,
    "#]]
    .assert_eq(&outline("a.py", &old.replace('6', "9"), Lines::ChangedFrom(old, &mut Default::default())));
}

#[test]
fn a_statement_that_leaves_its_loop_is_changed() {
    let old = "def total(rows):\n    for row in rows:\n        add(row)\n        return done(rows)\n";
    let new = old.replace("        return", "    return");
    assert!(outline("a.py", &new, Lines::ChangedFrom(old, &mut Default::default())).starts_with("lines [4]\n"));
    let wrapped = old.replace("\n    ", "\n        ").replace("(rows):", "(rows):\n    if rows:");
    assert!(outline("a.py", &wrapped, Lines::ChangedFrom(old, &mut Default::default())).starts_with("lines [2]\n"));
}

#[test]
fn minor_mutants_serve_only_to_compare_tests() {
    let source = "top = rank(rows, 3)\ncart.owner = None\nok = low < high or spare\nbig = low > 500 or name.lower()\n";
    expect![[r#"
        lines [1, 2, 3, 4]
        3: ok = low >= high or spare
        4: big = low >= 500 or name.lower()
    "#]]
    .assert_eq(&outline("a.py", source, Lines::ChangedFrom("", &mut Default::default())));
    expect![[r#"
        lines [1, 2, 3, 4]
        1: top = rank(rows, 2)
        2: pass
        3: ok = low <= high or spare
        4: big = low >= 500 or name.lower()
        4: big = low > 500 or name
    "#]]
    .assert_eq(&outline("a.py", source, Lines::All));
}

#[test]
fn a_method_that_only_delegates_gets_a_stub_alone_unless_proof_is_required() {
    let method =
        |body: &str| format!("class A:\n    def a(self):\n        \"\"\"Why.\"\"\"\n{body}        self.db.run(sql)\n");
    let count = |body, is_strict| {
        Analysis::of("a.py", &method(body), Lines::ChangedFrom("", &mut Edits::new(is_strict))).unwrap().mutants.len()
    };
    assert_eq!([count("", false), count("", true), count("        sql = \"\"\"a b\"\"\"\n", false)], [1, 2, 2]);
}

#[test]
fn a_deleted_statement_is_put_back() {
    let old = "def a(rows):\n    rows.sort()\n    return sorted(rows)\n";
    expect![[r#"
        lines []
        2: rows.sort(); return sorted(rows)
    "#]]
    .assert_eq(&outline(
        "a.py",
        &old.replace("    rows.sort()\n", ""),
        Lines::ChangedFrom(old, &mut Default::default()),
    ));
}

#[test]
fn noise_and_equivalent_mutants_are_left_out() {
    let source = "def cap(n, top):\n    if verbose:\n        log.info('x')\n    if n > top:\n        return top\n    \
                  if n is None:  # pragma: no cover\n        return 3\n\ndef other():\n    return 4\n";
    expect![[r#"
        lines [1, 4, 5]
        1: def cap(n, top): return None
        4: if n <= top:
    "#]]
    .assert_eq(&outline("a.py", source, Lines::OfFunctions(&["cap".into()])));
}

#[test]
fn a_file_with_a_byte_order_mark_tabs_and_crlf_runs_and_its_lines_can_be_traced() {
    let source = "\u{feff}def a():\r\n\tif b\"\" == b'':\r\n\t\treturn b''\r\nraise KeyError(a())\r\n";
    let project = Project::new("a.py", source, &[]);
    assert_eq!(project.hits("python3 a.py 2>&1 | grep \"KeyError: b''\""), "- -: {1, 2, 3, 4}\nunrun: {}\n");

    let analysis = Analysis::of("a.py", source, Lines::ChangedFrom("", &mut Default::default())).unwrap();
    let written = analysis.instrument(Ids::default(), Path::new("/records"), &BTreeSet::from([3]), true);
    let (index, line) = written.text.lines().enumerate().find(|(_, line)| line.contains("return b")).unwrap();
    assert_eq!((written.original_line(index as u32 + 1), line), (3, "\t\treturn b''"));
}

#[test]
fn names_are_read_from_code_alone() {
    let defined = definitions("a.py", SOURCE);
    let defined: Vec<_> = defined.iter().map(|it| (it.name.as_str(), it.is_function, it.is_top_level)).collect();
    expect![[r#"[("CURRENCY", false, true), ("Size", false, true), ("__hidden", true, false), ("twice", true, false), ("postage", true, true), ("stream", true, true), ("kind", true, true)]"#]].assert_eq(&format!("{defined:?}"));
    expect![[r#"{"__file__", "count", "file", "it", "kind", "map", "name", "none", "open", "row", "seen", "some"}"#]]
        .assert_eq(&format!("{:?}", names("a.py", SOURCE, Some(22), true)));
}
