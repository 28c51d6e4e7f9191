//! The runners that Node starts. One preloaded script holds a probe for each, and they write the same records.

use std::io;
use std::path::Path;

use crate::run::context::Context;
use crate::run::session::Session;
use crate::run::setup::Setup;
use crate::run::{Runner, records};

macro_rules! probes {
    ($($name:literal),*) => {
        [$((concat!("node/", $name), include_str!(concat!("probes/", $name)))),*]
    };
}

/// What the files of a runner's records are named, and what the runner is called.
const RUNNERS: [(&str, &str); 7] = [
    ("node", "node --test"),
    ("jest", "jest"),
    ("vitest", "vitest"),
    ("mocha", "mocha"),
    ("ava", "ava"),
    ("tape", "tape"),
    ("uvu", "uvu"),
];

pub(crate) struct JavaScript;

impl Runner for JavaScript {
    fn arm(&mut self, _: &Context, setup: &mut Setup) -> io::Result<()> {
        for (name, text) in probes!(
            "preload.cjs",
            "session.cjs",
            "running.cjs",
            "mutants.cjs",
            "on-node-test.cjs",
            "on-ava.cjs",
            "on-tape.cjs",
            "on-uvu.cjs",
            "on-jest.cjs",
            "on-mocha.cjs",
            "on-vitest.cjs",
            "vitest-reporter.mjs"
        ) {
            setup.file(name, text)?;
        }
        // Runners load these themselves, and compile whatever is not under `node_modules`.
        for (name, text) in probes!("running.cjs", "mutants.cjs", "jest-runner.cjs", "vitest-setup.cjs") {
            setup.file(&name.replace("node/", "node/node_modules/proofrun/"), text)?;
        }
        setup.prepend("NODE_OPTIONS", ' ', format!("--require \"{}\"", setup.path("node/preload.cjs")));
        setup.shim("node", include_str!("probes/node.sh"))
    }

    fn read(&self, context: &Context, _: &Path) -> Vec<Session> {
        RUNNERS.into_iter().flat_map(|(stem, runner)| records::sessions(context, stem, runner)).collect()
    }
}
