//! `bun test`, through the JUnit report that a shim asks it for.

use std::io;
use std::path::{Path, PathBuf};

use crate::Outcome;
use crate::reports::junit;
use crate::run::Runner;
use crate::run::context::{Context, read_text};
use crate::run::session::Session;
use crate::run::setup::Setup;

const NAME: &str = "bun test";
const FALLBACK: &str = "bun.xml";

pub(crate) struct Bun;

impl Runner for Bun {
    fn arm(&mut self, context: &Context, setup: &mut Setup) -> io::Result<()> {
        setup.shim("bun", include_str!("probes/bun.sh"))?;
        let files = context.selection.files().unwrap_or_default();
        setup.file(
            "bun-files",
            &files.iter().map(|file| format!("{}\n", context.root.join(file).display())).collect::<String>(),
        )?;
        setup.file("bun-pattern", &format!("{}\n", context.selection.title_pattern().unwrap_or_default()))?;
        // A package's scripts find this one before the shim.
        if context.dir.join("node_modules/.bin/bun").exists() {
            setup.prepend(
                "BUN_OPTIONS",
                ' ',
                format!("--reporter=junit \"--reporter-outfile={}\"", setup.path(FALLBACK)),
            );
        }
        Ok(())
    }

    fn read(&self, context: &Context, _: &Path) -> Vec<Session> {
        let calls = context.outputs("bun").into_iter().map(|out| {
            let cwd = PathBuf::from(read_text(&out.join("cwd")).unwrap_or_default().trim_end());
            (cwd, read_text(&out.join("report")))
        });
        let fallback = read_text(&context.work.join(FALLBACK)).map(|xml| (context.dir.clone(), Some(xml)));
        calls.chain(fallback).map(|(cwd, xml)| session(context, &cwd, xml.as_deref())).collect()
    }
}

fn session(context: &Context, cwd: &Path, xml: Option<&str>) -> Session {
    let Some(xml) = xml else {
        return Session { gaps: vec!["ended without writing its report".into()], ..Session::new(NAME) };
    };
    let mut session = junit::read(context, cwd, xml, NAME);
    for tests in session.tests.chunk_by_mut(|left, right| left.file == right.file) {
        // The report shows an expected failure as a pass.
        let text = tests[0].file.as_ref().and_then(|file| read_text(&context.root.join(file))).unwrap_or_default();
        let failing = regex!(r#"\.failing\(\s*(?:"(.*?)"|'(.*?)'|`(.*?)`)"#).captures_iter(&text);
        let failing: Vec<_> = failing.map(|found| found.extract::<1>().1[0]).collect();
        for test in tests {
            match (test.outcome, test.name.rsplit(" > ").next().unwrap_or_default()) {
                (Outcome::Passed, title) if failing.contains(&title) => test.outcome = Outcome::Skipped,
                // This stands for a hook, and the tests that it kept from running are left out.
                (Outcome::Failed, "(unnamed)") => test.outcome = Outcome::Errored,
                _ => {}
            }
        }
    }
    session
}
