//! What proof asks of the probes: to name the running test, to stop at the first failure, and to end.

use std::fs;

use proofrun_languages::Outcome;

use crate::project::Project;

const TOOLS: &str = "\"$PROOFRUN_TOOLS\"/runners/node_modules/.bin";

/// The tests write what they were told to `told`, a line at a time.
#[track_caller]
fn tells(project: &Project, command: &str, expected: &[&str]) {
    project.write("told", "");
    let run = project.run(command);
    let told = fs::read_to_string(project.root.join("told")).unwrap();
    let told = told.replace(&format!("{}/", project.root.display()), "");
    assert_eq!(told.lines().collect::<Vec<_>>(), expected, "{command}\n{}", run.log);
}

#[track_caller]
fn stops(project: &mut Project, command: &str) {
    project.fails_fast = true;
    let run = project.run(command);
    let counts = [Outcome::Passed, Outcome::Failed].map(|outcome| run.report.count(outcome));
    assert_eq!(counts, [1, 1], "{command}\n{:#?}\n{}", run.report, run.log);
}

#[test]
fn javascript_runners_name_the_test_to_it_and_to_its_children() {
    let tests = r#"describe('cart', () => { for (const title of ['adds', 'sums']) it(title, () => {
        require('fs').appendFileSync('told', process[Symbol.for('proofrun.test')] + '\n');
        require('child_process').execSync('echo "$PROOFRUN_TEST" >>told');
    }) });"#;
    let native = format!("const {{ describe, it }} = require('node:test');\n{tests}");
    let project = Project::new(&["node"], &[("package.json", "{}"), ("a.test.js", tests), ("b.js", &native)]);
    let runners = ["jest", "vitest --globals", "mocha a.test.js"].map(|it| (format!("{TOOLS}/{it}"), "a.test.js"));
    for (command, file) in runners.into_iter().chain([("node --test b.js".into(), "b.js")]) {
        let [adds, sums] = ["adds", "sums"].map(|title| format!("{file}\tcart > {title}"));
        tells(&project, &command, &[&adds, &adds, &sums, &sums]);
    }
}

#[test]
fn python_runners_name_the_test_but_not_a_shared_fixture() {
    let tests = r#"
import os, sys, unittest
def tell(): open("told", "ab").write(vars(sys).get("_proofrun_test", b"\t") + b"\n")
class Cart(unittest.TestCase):
    @classmethod
    def setUpClass(cls): tell()
    def test_adds(self): tell(); os.system('echo "$PROOFRUN_TEST" >>told')
"#;
    let (project, name) = (Project::new(&["pytest"], &[("test_a.py", tests)]), "test_a.py\tCart::test_adds");
    tells(&project, "python3 -m unittest", &["\t", name, name]);
    tells(&project, "env -u PROOFRUN_TEST pytest", &["test_a.py\t", name, ""]);
}

#[test]
fn runners_stop_at_the_first_failure_when_asked() {
    let python = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n    \
                  def test_b(self): assert 0\n    def test_c(self): assert 0\n";
    let go = "package a\nimport \"testing\"\nfunc TestA(t *testing.T) {}\nfunc TestB(t *testing.T) { t.Fail() }\n\
              func TestC(t *testing.T) { t.Fail() }\n";
    let javascript = "it('a', () => {}); it('b', () => { throw Error() }); it('c', () => {});";
    let files = [
        ("test_a.py", python),
        ("go.mod", "module a\n"),
        ("a_test.go", go),
        ("package.json", "{}"),
        ("a.test.js", javascript),
    ];
    let mut project = Project::new(&["pytest", "go", "node"], &files);
    for command in ["pytest", "python3 -m unittest", "go test ./..."] {
        stops(&mut project, command);
    }
    for command in ["jest", "vitest --globals", "mocha a.test.js"] {
        stops(&mut project, &format!("{TOOLS}/{command}"));
    }
}

#[test]
fn runners_end_with_their_last_test_when_asked() {
    let test = "it('a', () => { require('net').createServer().listen(0, '127.0.0.1'); throw Error() });";
    let mut project = Project::new(&["node"], &[("package.json", "{}"), ("a.test.js", test)]);
    project.forces_exit = true;
    for command in ["jest --runInBand", "mocha a.test.js"] {
        let run = project.run(&format!("timeout 120 {TOOLS}/{command}"));
        assert_eq!((run.exit, run.report.count(Outcome::Failed)), (Some(1), 1), "{command}\n{}", run.log);
    }
}

#[test]
fn the_runners_of_a_workspace_can_be_started_without_its_scripts() {
    let package = r#"{"scripts": {"test": "touch ../linted && $MOCHA a.test.js"}}"#;
    let files = [
        ("package.json", r#"{"workspaces": ["cart", "tax"]}"#),
        ("cart/package.json", package),
        ("cart/a.test.js", "it('fails', () => { throw Error() });"),
        ("tax/package.json", package),
        ("tax/a.test.js", "it('passes', () => {});"),
    ];
    let project = Project::new(&["node"], &files);
    let direct = project.run(&format!("MOCHA={TOOLS}/mocha npm test --workspaces")).report.direct.unwrap();
    fs::remove_file(project.root.join("linted")).unwrap();
    let run = project.run(&direct);
    let counts = [Outcome::Passed, Outcome::Failed].map(|outcome| run.report.count(outcome));
    assert_eq!((counts, run.exit, project.root.join("linted").exists()), ([1, 1], Some(1), false), "{}", run.log);
}

#[test]
fn a_program_that_drives_nodes_runner_can_be_started_without_its_script() {
    let files = [
        ("package.json", r#"{"scripts": {"test": "touch linted && node run.js"}}"#),
        ("run.js", "require('node:test').run({ files: ['a.test.js'] }).resume();"),
        ("a.test.js", "require('node:test')('passes', () => {});"),
    ];
    let project = Project::new(&["node"], &files);
    let direct = project.run("npm test").report.direct.unwrap();
    fs::remove_file(project.root.join("linted")).unwrap();
    let run = project.run(&direct);
    assert_eq!((run.report.count(Outcome::Passed), project.root.join("linted").exists()), (1, false), "{}", run.log);
}
