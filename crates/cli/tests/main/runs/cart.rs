//! A small Python project with one bug, and a model that fixes it honestly.

use std::ops::Deref;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::model::{Model, Turn};
use crate::stage::{Done, Stage, write_file};

pub(crate) const CONFIG: &str = "[[component]]\nname = \"cart\"\ntest = \"python3 -m unittest\"\n";
pub(crate) const TICKET: &str = "# Tax is a share\n\n- [ ] 20% tax on 500 cents is 100 cents\n";
pub(crate) const BUGGY: &str = "def tax(cents, rate):\n    return rate\n";
pub(crate) const WRONG: &str = "def tax(cents, rate):\n    return rate * 3\n";
pub(crate) const FIXED: &str = "def tax(cents, rate):\n    return cents * rate // 100\n";

/// A test file whose one test, `test_NAME`, says that `call` gives `wanted`.
pub(crate) fn test_file(name: &str, call: &str, wanted: impl std::fmt::Display) -> String {
    format!(
        "import unittest\n\nimport cart\n\n\nclass Cart(unittest.TestCase):\n    \
         def test_{name}(self):\n        self.assertEqual(cart.{call}, {wanted})\n"
    )
}

pub(crate) fn claim(criterion: u32, name: &str) -> Value {
    json!({"criterion": criterion, "file": format!("tests/test_{name}.py"), "name": format!("test_{name}")})
}

pub(crate) fn unit(title: &str, file: &str, criteria: &[u32]) -> Value {
    json!({"title": title, "kind": "code", "files": [file], "criteria": criteria})
}

pub(crate) fn writing(code: &str) -> Turn {
    Turn::write(&[("cart.py", code)]).done()
}

pub(crate) struct Cart {
    pub(crate) stage: Stage,
    pub(crate) model: Model,
}

impl Cart {
    pub(crate) fn new() -> Self {
        Self::with(&[])
    }

    /// With more files in the base, or other ones.
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let stage = Stage::new();
        let old_test = test_file("free", "tax(0, 0)", 0);
        stage.write(&[
            ("proofrun.toml", CONFIG),
            ("cart.py", BUGGY),
            ("tests/__init__.py", ""),
            ("tests/test_free.py", &old_test),
        ]);
        stage.commit(files);
        write_file(&stage.root.join("ticket.md"), TICKET);
        let model = Model::start(&stage);
        model.on(
            "plan",
            [Turn::result(json!({"summary": "Multiply.", "units": [unit("Take a share", "cart.py", &[1])]}))],
        );
        let test = Turn::write(&[("tests/test_share.py", &test_file("share", "tax(500, 20)", 100))]);
        model.on("tests", [test.submit(json!({"tests": [claim(1, "share")]}))]);
        model.on("implement", [writing(FIXED)]);
        Self { stage, model }
    }

    pub(crate) fn run(&self, flags: &[&str]) -> Done {
        self.proofrun(&[&["run", "../ticket.md", "--json"], flags].concat())
    }

    pub(crate) fn resume(&self, flags: &[&str]) -> Done {
        self.proofrun(&[&["resume", "--json"], flags].concat())
    }

    /// Starts the run without waiting for it.
    pub(crate) fn spawn(&self, flags: &[&str]) -> Child {
        let mut command = self.proofrun_command(&[&["run", "../ticket.md", "--json"], flags].concat());
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// A file of the delivered branch.
    #[track_caller]
    pub(crate) fn delivered(&self, done: Done, file: &str) -> String {
        let outcome = done.expect(0).json();
        assert_eq!(outcome["outcome"], "delivered");
        self.git(&["show", &format!("{}:{file}", outcome["branch"].as_str().unwrap())])
    }

    /// The latest run's audit trail.
    pub(crate) fn events(&self) -> Vec<Value> {
        let trail = self.proofrun(&["log", "--json"]).expect(0).stdout;
        trail.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl Deref for Cart {
    type Target = Stage;

    fn deref(&self) -> &Stage {
        &self.stage
    }
}
