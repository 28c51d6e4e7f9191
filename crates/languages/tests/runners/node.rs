use proofrun_languages::{Cause, Outcome};

use crate::project::Project;

const HEAD: &str =
    "import assert from 'node:assert/strict';\nimport { test, describe, it, before, after } from 'node:test';\n";
const NODE: &str = "node --test";

fn project(files: &[(&str, &str)]) -> Project {
    let project = Project::new(&["node", "npm", "make"], &[("package.json", r#"{"type": "module"}"#)]);
    for (path, tests) in files {
        project.write(path, &format!("{HEAD}{tests}"));
    }
    project
}

#[test]
fn every_kind_of_outcome_is_told_apart() {
    let tests = r#"
describe('cart', () => {
  it('adds', () => {});
  it('adds', () => assert.equal(1950, 1500));
  it.skip('later', () => {});
  it('some day', { todo: true }, () => { throw new Error('no') });
});
describe('db', () => {
  before(() => { throw new Error('no database') });
  describe('rows', () => it('reads', () => {}));
});
describe('leak', () => {
  after(() => { throw new Error('left open') });
  it('opens', () => {});
});
test('outer', async (t) => { await t.test('inner \ud83d', () => {}) });
test('unprobed', () => assert.deepEqual([process.env.PROOFRUN_PROBE, process.env.NODE_OPTIONS], [undefined, undefined]));
"#;
    let project = project(&[
        ("test/é.js", tests),
        ("test/empty.js", ""),
        ("test/name.js", "import { discounted } from './empty.js';"),
        ("test/syntax.js", "test('a', ( => {});"),
        ("test/suite.js", "describe('a', () => { null.x });"),
    ]);
    project.write("test/script.js", "import assert from 'node:assert';\nassert.ok(false, 'bare');\n");
    project
        .run("node --test --test-reporter spec")
        .shows(&[
            "Failed test/script.js::script.js",
            "Passed test/é.js::cart > adds",
            "Failed test/é.js::cart > adds #2",
            "Skipped test/é.js::cart > later",
            "Skipped test/é.js::cart > some day",
            "Errored test/é.js::db > rows > reads",
            "Failed test/é.js::leak",
            "Passed test/é.js::leak > opens",
            "Passed test/é.js::outer",
            "Passed test/é.js::outer > inner \u{fffd}",
            "Passed test/é.js::unprobed",
        ])
        .could_not_load(&[
            ("test/name.js", Cause::MissingName),
            ("test/suite.js", Cause::Other),
            ("test/syntax.js", Cause::Syntax),
        ])
        .says("db > rows > reads", "no database")
        .says("script.js", "bare")
        .exits(false);
}

#[test]
fn empty_skipped_and_cut_off_runs_prove_nothing() {
    for tests in ["", "test.skip('a', () => {}); test.todo('b');"] {
        let run = project(&[("a.test.js", tests)]).run(NODE);
        assert!(run.exits(true).report.complete && !run.is_green(), "{:?}", run.report);
    }
    project(&[("a.test.js", "process.exit(0); test('a', () => {});")]).run(NODE).exits(true).is_cut_off();
    let run = project(&[("a.test.js", "test('a', () => {}); test('b', () => process.exit(0));")]).run(NODE);
    assert_eq!(run.exits(true).is_cut_off().test("b").outcome, Outcome::Failed);
}

#[test]
fn files_and_tests_run_alone_behind_make_and_npm() {
    let project = project(&[
        ("one/a.test.js", "test('a', () => assert.fail());"),
        ("two/b.test.js", "describe('cart', () => { it('adds (1+1)', () => {}); it('fails', () => assert.fail()) });"),
    ]);
    let scripts = r#"{"pretest": "node -e 1", "test": "node --test one/*.js && node --test two/*.js"}"#;
    project.write("package.json", &format!(r#"{{"type": "module", "scripts": {scripts}}}"#));
    project.write("Makefile", "test:\n\tnpm test\n");
    project
        .run_file("make test", "two/b.test.js")
        .shows(&["Passed two/b.test.js::cart > adds (1+1)", "Failed two/b.test.js::cart > fails"]);
    project
        .run_test("make test", "two/b.test.js", "adds (1+1)")
        .shows(&["Passed two/b.test.js::cart > adds (1+1)"])
        .exits(true);
}

#[test]
fn a_file_that_is_run_directly_or_through_the_api_has_the_same_ids() {
    let project = project(&[("a.test.js", "test('a', () => {});")]);
    project.write("run.js", "import { run } from 'node:test';\nrun({ files: ['a.test.js'] }).resume();\n");
    for command in ["node a.test.js", "node run.js", "NODE_OPTIONS=--no-warnings node --test"] {
        project.run(command).shows(&["Passed a.test.js::a"]).exits(true);
    }
}

#[test]
fn what_the_compiler_refuses_before_the_runner_starts_is_a_load_error() {
    let project = project(&[]);
    project.write("tsconfig.json", r#"{"compilerOptions": {"lib": ["es5"], "types": [], "outDir": "dist"}}"#);
    project.write("cart.ts", "export const total = 1;\n");
    project.write("a.test.ts", "import { discounted } from './cart.js';\ndiscounted();\n");
    let run = project.run("\"$PROOFRUN_TOOLS\"/runners/node_modules/.bin/tsc && node --test dist");
    run.could_not_load(&[("a.test.ts", Cause::MissingName)]).is_cut_off();
    let lint = "printf 'a.test.ts\\n  1:1  error  x is not defined  no-undef\\n'; false";
    project.run(lint).could_not_load(&[]).is_cut_off();
}

/// A project that has the installed runners.
fn with_runners(files: &[(&str, &str)]) -> Project {
    let project = Project::new(&["node", "npm"], files);
    let installed = format!("{}/runners/node_modules", std::env::var("PROOFRUN_TOOLS").unwrap());
    std::os::unix::fs::symlink(installed, project.root.join("node_modules")).unwrap();
    project
}

#[test]
fn ava_is_read_in_the_middle_of_a_script() {
    let tests = "const test = require('ava');
test('adds', (t) => t.is(2, 2));
test('rounds', (t) => t.is(1950, 1500));
test.skip('later', (t) => t.pass());";
    let manifest = r#"{"scripts": {"test": "true && ava && true"}}"#;
    let run = with_runners(&[("package.json", manifest), ("test.js", tests)]).run("npm test");
    run.shows(&["Passed test.js::adds", "Skipped test.js::later", "Failed test.js::rounds"]).says("rounds", "1950");
    assert!(run.report.complete, "{:?}", run.report);
}

#[test]
fn tape_is_read_whatever_starts_its_files() {
    let tests = "const test = require('tape');
test('adds', (t) => { t.test('twice', (t) => t.end()); t.end() });
test('rounds', (t) => { t.equal(1950, 1500); t.equal(2, 2); t.end() });
test('later', { skip: true }, (t) => t.end());";
    let project = with_runners(&[("test/a.js", tests), ("exits.js", "require('tape')('a', () => process.exit(0))")]);
    for command in ["node_modules/.bin/tape test/*.js | cat", "node --test test/a.js"] {
        let run = project.run(command);
        run.shows(&[
            "Passed test/a.js::adds",
            "Passed test/a.js::adds > twice",
            "Skipped test/a.js::later",
            "Failed test/a.js::rounds",
        ])
        .says("rounds", "1950");
        assert!(run.report.complete && run.report.load_errors.is_empty(), "{:?}", run.report);
    }
    assert!(!project.run("node exits.js").is_green());
}

#[test]
fn uvu_is_read_in_both_kinds_of_module() {
    let tests = "test('adds', () => {}); test('rounds', () => { throw new Error('1950') }); test.run();
const db = suite('db'); db.before(() => { throw new Error('no database') }); db('reads', () => {}); db.run();";
    let (module, script) = ("import { suite, test } from 'uvu';", "const { suite, test } = require('uvu');");
    let project = with_runners(&[
        ("test/a.mjs", &format!("{module}{tests}")),
        ("test/b.js", &format!("{script} test('later', () => {{}}); test.only('now', () => {{}}); test.run();")),
        ("broken/a.js", "require('./absent')"),
        ("exits.js", &format!("{script} test('a', () => process.exit(0)); test.run();")),
    ]);
    let run = project.run("node_modules/.bin/uvu test");
    run.shows(&[
        "Passed test/a.mjs::adds",
        "Errored test/a.mjs::db > reads",
        "Failed test/a.mjs::rounds",
        "Skipped test/b.js::later",
        "Passed test/b.js::now",
    ])
    .says("rounds", "1950")
    .says("db > reads", "no database");
    assert!(run.report.complete, "{:?}", run.report);
    assert_eq!(project.run("node_modules/.bin/uvu broken").report.load_errors[0].cause, Cause::MissingName);
    assert!(!project.run("node exits.js").is_green());
}

#[test]
fn an_old_mocha_is_read_with_its_retries() {
    let tests = "let tries = 0;
describe('cart', () => {
  it('adds', function () { this.retries(1); if (tries++ === 0) throw new Error('once') });
  it('rounds', () => { throw new Error('1950') });
});";
    let mocha = format!("{}/runners/old/node_modules/.bin/mocha", std::env::var("PROOFRUN_TOOLS").unwrap());
    let run = Project::new(&["node"], &[("test.js", tests)]).run(&mocha);
    run.shows(&["Passed test.js::cart > adds", "Failed test.js::cart > rounds"]);
    assert!(run.report.complete && run.report.retried.contains("test.js::cart > adds"), "{:?}", run.report);
}
