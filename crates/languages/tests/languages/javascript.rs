use expect_test::expect;
use proofrun_languages::{Lines, names, same_family};

use crate::project::{Project, outline};

const SCRIPT: &str = r#"#!/usr/bin/env node
"use strict"
const CURRENCY = "EUR"
const half = (n) => n / 2
function postage(grams) {
  if (grams > 500) return 690
  else if (!grams) throw new Error("no weight")
  console.log("light")
  return 270
}
function count(rows) {
  let total = 0
  outer: for (const row of rows)
    switch (row) {
      case 0: continue outer
      default: total += row
    }
  return { total, 1: isStrict() }
}
function isStrict() { return this === undefined }
module.exports = { CURRENCY, half, postage, count }
"#;

const CHECK: &str = r#"
const assert = require("assert"), { half, postage, count } = require("./prices.js");
require("fs").writeSync = () => { throw new Error("mocked") };
assert.deepEqual([postage(500), postage(501), count([0, 2])], [270, 690, { total: 2, 1: true }]);
assert.equal(require("vm").runInNewContext(`(${half})(4)`), 2);
"#;

#[test]
fn a_script_keeps_its_directives_labels_and_portable_functions() {
    let project = Project::new("prices.js", SCRIPT, &[("check.js", CHECK)]);
    expect![[r#"
        - -: {3, 5, 6, 7, 9, 11, 12, 13, 14, 15, 16, 18, 20, 21}
        unrun: {4}
    "#]]
    .assert_eq(&project.hits("node check.js"));
    expect![[r#"
        missed 4: const half = (n) => undefined
        caught 5: function postage(grams) { return; }
        caught 11: function count(rows) { return; }
        caught 20: function isStrict() { return; }
        missed 3: const CURRENCY = "EURX"
        missed 4: const half = (n) => n * 2
        caught 6: if (grams >= 500) return 690
        caught 7: else if (grams) throw new Error("no weight")
        caught 9: return 269
        missed 15: case 1: continue outer
        caught 16: default:
        caught 20: function isStrict() { return this !== undefined }
    "#]]
    .assert_eq(&project.mutants("node check.js"));
}

const TYPED: &str = r#"export type Size = 1 | 2;
export enum Kind { Small = 1 }
export const UNIT = "g";
export const LIMITS = { top: 5 } as const;
export function must(name: string | undefined) {
  if (!name) throw new Error("none");
  return name;
}
export class Scale {
  constructor(private readonly tare: number = 10) {}
  net(grams: number) {
    return grams - this.tare;
  }
}
"#;

const TYPED_CHECK: &str = r#"import { LIMITS, Scale, UNIT, must } from "./scale.js";
const all: ["g", 5, string, number] = [UNIT, LIMITS.top, must("a"), new Scale().net(30)];
if (all.join() !== "g,5,a,20") throw new Error(all.join());
"#;

#[test]
fn a_typed_module_keeps_the_types_that_others_see() {
    let project =
        Project::new("scale.ts", TYPED, &[("check.ts", TYPED_CHECK), ("package.json", r#"{"type":"module"}"#)]);
    expect![[r#"
        - -: {2, 3, 4, 5, 6, 7, 9, 10, 11, 12}
        unrun: {}
    "#]]
    .assert_eq(&project.hits("tsc --strict --module nodenext check.ts && node check.js"));
    expect![[r#"
        caught 5: export function must(name: string | undefined) { return; }
        caught 11: net(grams: number) { return; }
        caught 3: export const UNIT = "gX";
        caught 4: export const LIMITS = { top: 4 } as const;
        caught 10: constructor(private readonly tare: number = 9) {}
        caught 12: return grams + this.tare;
    "#]]
    .assert_eq(&project.mutants("node check.js"));
}

#[test]
fn vitest_names_its_own_tests() {
    let test = r#"import { describe, it } from "vitest"; import { Scale } from "./scale";
        describe("scale", () => it("weighs", () => { new Scale().net(1) }));"#;
    let project = Project::new("scale.tsx", TYPED, &[("scale.test.ts", test)]);
    expect![[r#"
        scale.test.ts -: {2, 3, 4, 9}
        scale.test.ts scale > weighs: {10, 11, 12}
        unrun: {5, 6, 7}
    "#]]
    .assert_eq(&project.hits("vitest run"));
}

#[test]
fn jest_may_mock_the_file_system_and_hoist_a_factory() {
    let setup = "jest.mock('./rate', () => ({ rate: () => 2 }));\nconst { rate } = require('./rate');\n\
                 exports.double = (n) => n * rate();\n";
    let test =
        "jest.mock('fs'); const { double } = require('./setup'); it('doubles', () => expect(double(3)).toBe(6));";
    let project = Project::new("setup.js", setup, &[("a.test.js", test), ("rate.js", ""), ("package.json", "{}")]);
    expect![[r#"
        - -: {1, 2, 3}
        unrun: {}
    "#]]
    .assert_eq(&project.hits("jest"));
}

#[test]
fn a_file_of_types_and_a_change_of_quotes_or_types_have_no_lines() {
    let types = "import { B } from './b';\nexport type A = B[];\n";
    assert_eq!(outline("a.ts", types, Lines::ChangedFrom("", &mut Default::default())), "lines []\n");
    let (old, new) =
        ("export function a(b) { return f(b, 'c') }", "export function a(b: B) {\n  return f(b!, \"c\");\n}");
    assert_eq!(outline("a.ts", new, Lines::ChangedFrom(old, &mut Default::default())), "lines []\n");
}

#[test]
fn a_test_call_is_read_with_its_title_and_callback() {
    let found = names("a.test.js", "other();\nit('adds', () => {\n  add(1); // sum\n});\n", Some(2), true);
    assert_eq!(Vec::from_iter(found), ["add", "adds", "it"]);
    assert!(same_family("a.js", "b.tsx") && !same_family("a.js", "b.py"));
}

#[test]
fn sentinels_indexes_loop_bounds_caches_and_most_rows_of_a_table_get_no_mutant() {
    let source = "let best = -1;\nconst first = rows[0];\nfor (let i = 0; i < 4; i++) {\n  cache.set(i, first);\n}\n\
                  if (rows.length > 0) {\n  rates = [\n    5,\n    6,\n    7,\n    8,\n  ];\n}\nexport * from './b';\n";
    expect![[r#"
        lines [1, 2, 3, 4, 6, 7, 8, 9, 10, 11]
        6: if (rows.length <= 0) {
        7:
        8: 4,
        9: 5,
    "#]]
    .assert_eq(&outline("a.js", source, Lines::ChangedFrom("", &mut Default::default())));
}
