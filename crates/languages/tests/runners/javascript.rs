//! jest, vitest, mocha and bun test, which one suite describes alike.

use std::os::unix::fs::symlink;
use std::path::Path;

use proofrun_languages::Cause;

use crate::project::Project;

const OUTCOMES: &str = r#"
describe('cart', () => {
  it('adds', () => {});
  it('adds', () => assert.equal(1950, 1500));
  it.skip('later', () => {});
  it('unprobed', () => assert.ok(!process.env.PROOFRUN_PROBE && !process.env.NODE_OPTIONS));
});
describe('db', () => {
  beforeEach(() => { throw new Error('no database') });
  it('reads', () => {});
});
"#;

struct Runner {
    /// Runs the tests in the folder that is appended to it.
    command: &'static str,
    bail: &'static str,
    head: &'static str,
}

const REQUIRE: &str = "const assert = require('node:assert');\n";
const JEST: Runner = Runner { command: "jest", bail: "--bail", head: REQUIRE };
const MOCHA: Runner = Runner { command: "mocha", bail: "--bail -R dot", head: REQUIRE };
const BUN: Runner = Runner { command: "bun test", bail: "--bail", head: REQUIRE };
const VITEST: Runner = Runner {
    command: "vitest",
    bail: "--bail 1",
    head: "import assert from 'node:assert';\nimport { describe, it, beforeEach, beforeAll, expect } from 'vitest';\n",
};

impl Runner {
    /// A package that borrows the installed runners, as a checkout on the gate's bench does.
    fn project(&self, script: &str, tests: &[(&str, &str)]) -> Project {
        let manifest = format!(r#"{{"name": "shop", "scripts": {{"pretest": "node -e 1", "test": "{script}"}}}}"#);
        let project = Project::new(&["node", "npm", "pnpm", "yarn", "bun", "make"], &[("package.json", &manifest)]);
        let tools = std::env::var("PROOFRUN_TOOLS").expect("run the tests through scripts/test");
        if self.command != BUN.command {
            symlink(Path::new(&tools).join("runners/node_modules"), project.root.join("node_modules")).unwrap();
        }
        for (path, text) in tests {
            project.write(path, &format!("{}{text}", self.head));
        }
        project
    }

    fn tells_outcomes_apart(&self, manager: &str, hook: &str) {
        let missing = if self.head == REQUIRE { "require('./absent.js');" } else { "import './absent.js';" };
        let tests =
            [("test/é.test.js", OUTCOMES), ("test/a.test.js", missing), ("test/b.test.js", "it('a', ( => {});")];
        self.project(&format!("{} {}", self.command, self.bail), &tests)
            .run(manager)
            .shows(&[
                "Passed test/é.test.js::cart > adds",
                "Failed test/é.test.js::cart > adds #2",
                "Skipped test/é.test.js::cart > later",
                "Passed test/é.test.js::cart > unprobed",
                &format!("{hook} test/é.test.js::db > reads"),
            ])
            .could_not_load(&[("test/a.test.js", Cause::MissingName), ("test/b.test.js", Cause::Syntax)])
            .says("db > reads", "no database")
            .exits(false);
    }

    /// The first of two invocations holds nothing that is wanted, and would fail.
    fn runs_one_test_alone(&self, manager: &str) {
        let tests = [
            ("one/a.test.js", "it('adds (1+1)', () => assert.fail());"),
            ("two/b.test.js", "describe('cart', () => { it('adds (1+1)', () => {}); it('b', () => assert.fail()) });"),
        ];
        let project = self.project(&format!("{0} one && {0} two", self.command), &tests);
        project.write("Makefile", &format!("test:\n\t{manager}\n"));
        project
            .run_test("make test", "two/b.test.js", "cart adds (1+1)")
            .shows(&["Passed two/b.test.js::cart > adds (1+1)"])
            .exits(true);
    }

    fn run_directly(&self, tests: &str) -> crate::project::Run {
        self.project("", &[("test/a.test.js", tests)]).run(&format!("PATH=$PATH:node_modules/.bin {}", self.command))
    }
}

#[test]
fn jest_tells_outcomes_apart_through_npm() {
    JEST.tells_outcomes_apart("npm test", "Errored");
}

#[test]
fn vitest_tells_outcomes_apart_through_pnpm() {
    VITEST.tells_outcomes_apart("pnpm test", "Errored");
}

#[test]
fn mocha_tells_outcomes_apart_through_yarn() {
    MOCHA.tells_outcomes_apart("yarn test", "Errored");
}

#[test]
fn bun_tells_outcomes_apart_through_its_own_scripts() {
    BUN.tells_outcomes_apart("bun run test", "Failed");
}

#[test]
fn each_runs_one_test_alone_behind_make() {
    JEST.runs_one_test_alone("yarn test");
    VITEST.runs_one_test_alone("bun run test");
    MOCHA.runs_one_test_alone("npm test");
    BUN.runs_one_test_alone("bun run test");
}

#[test]
fn a_test_that_ends_the_process_is_no_pass() {
    // vitest turns the call into an exception.
    for runner in [JEST, MOCHA, BUN] {
        runner.run_directly("it('a', () => {}); it('b', () => process.exit(0));").exits(true).is_cut_off();
    }
}

#[test]
fn a_todo_or_an_expected_failure_proves_nothing() {
    for (runner, tests) in [
        (JEST, "it.todo('a'); it.failing('b', () => assert.fail());"),
        (BUN, "it.todo('a'); it.failing('b', () => assert.fail());"),
        (VITEST, "it.todo('a'); it.fails('b', () => assert.fail());"),
        (MOCHA, "it('a'); it('b', function () { this.skip() });"),
    ] {
        let run = runner.run_directly(tests);
        run.shows(&["Skipped test/a.test.js::a", "Skipped test/a.test.js::b"]).exits(true);
    }
}

#[test]
fn vitest_reads_typescript_and_neither_a_broken_suite_nor_a_new_snapshot_passes() {
    let tests = r#"
const total: number = 1950;
describe('db', () => { beforeAll(() => { throw new Error('no database') }); it('reads', () => {}) });
it('looks the same', () => expect(total).toMatchSnapshot());
it('counts', () => {});
"#;
    VITEST.project("", &[("a.test.ts", tests)]).run("node_modules/.bin/vitest run --reporter dot").shows(&[
        "Passed a.test.ts::counts",
        "Errored a.test.ts::db > reads",
        "Failed a.test.ts::looks the same",
    ]);
}

#[test]
fn mocha_counts_a_retried_test_once_and_gives_the_same_ids_in_parallel() {
    let tests = "let tries = 0; describe('net', () => it('calls', () => assert.ok(tries++)));";
    let project = MOCHA.project("", &[("test/a.js", tests), ("test/b.js", "it('b', () => assert.fail());")]);
    for flags in ["--no-warnings", "--parallel --jobs 2"] {
        project
            .run(&format!("node_modules/.bin/mocha --retries 1 {flags}"))
            .shows(&["Passed test/a.js::net > calls", "Failed test/b.js::b"]);
    }
}

#[test]
fn each_package_of_a_workspace_keeps_its_own_paths_and_runner() {
    let project =
        MOCHA.project("", &[("mocha/test/a.js", "it('a', () => {});"), ("bun/a.test.ts", "it('a', () => {});")]);
    project.write("pnpm-workspace.yaml", "packages: [mocha, bun]\n");
    project.write("mocha/package.json", r#"{"name": "m", "scripts": {"test": "NODE_OPTIONS=--no-warnings mocha"}}"#);
    project.write("bun/package.json", r#"{"name": "b", "scripts": {"test": "bun test"}}"#);
    std::fs::remove_file(project.root.join("node_modules")).unwrap();
    let command = "PATH=$PATH:$PROOFRUN_TOOLS/runners/node_modules/.bin pnpm --recursive --no-bail test";
    project.run(command).shows(&["Passed bun/a.test.ts::a", "Passed mocha/test/a.js::a"]).exits(true);
}

#[test]
fn a_bun_that_the_package_installs_is_seen_too() {
    MOCHA
        .project("bun test", &[("a.test.js", "it('a', () => {});")])
        .run("bun run test")
        .shows(&["Passed a.test.js::a"]);
}

#[test]
fn a_describe_that_throws_does_not_rename_mochas_other_tests() {
    let tests = [("test/a.js", "describe('a', () => { null.x });"), ("test/b.js", "it('b', () => {});")];
    MOCHA
        .project("", &tests)
        .run("node_modules/.bin/mocha")
        .shows(&["Passed test/b.js::b"])
        .could_not_load(&[("test/a.js", Cause::Other)])
        .exits(false);
}

#[test]
fn a_compiled_test_is_known_by_its_typescript_even_under_a_scripts_own_node_options() {
    for runner in [JEST, MOCHA] {
        let script = format!("NODE_OPTIONS=--no-warnings {} dist/test", runner.command);
        let (passes, fails) = ("it('a', () => {});", "it('b', () => assert.fail());");
        let files = [("test/a.test.ts", passes), ("dist/test/a.test.js", passes), ("dist/test/b.test.js", fails)];
        let run = runner.project(&script, &files).run_file("yarn test", "test/a.test.ts");
        assert!(run.shows(&["Passed test/a.test.ts::a"]).exits(true).report.built);
    }
}
