//! `cargo test`, with its doctests. The same shim serves nextest.

use std::io;
use std::path::Path;

use super::{Invocation, Modules, libtest_text, nextest, shim};
use crate::run::Runner;
use crate::run::context::Context;
use crate::run::session::Session;
use crate::run::setup::Setup;

const NAME: &str = "cargo test";

pub(crate) struct Cargo;

impl Runner for Cargo {
    fn arm(&mut self, context: &Context, setup: &mut Setup) -> io::Result<()> {
        shim::arm(context, setup)
    }

    fn read(&self, context: &Context, _: &Path) -> Vec<Session> {
        let mut modules = Modules::new(context);
        let mut sessions = Vec::new();
        for out in context.outputs("cargo") {
            let call = Invocation::open(context, &out, NAME);
            sessions.extend(call.binaries.iter().map(|binary| binary.read(&mut modules, None, NAME)));
            sessions.extend(printed_sections(context, &call, &mut modules));
            sessions.push(call.session);
        }
        sessions.extend(nextest::sessions(context, &mut modules));
        sessions
    }
}

/// Doctests are known only from cargo's text, as are binaries that the project starts through a runner of its own.
fn printed_sections(context: &Context, call: &Invocation, modules: &mut Modules) -> Vec<Session> {
    let heading = regex!(r"(?m)^ +(?:Doc-tests (\S+)|Running (?:unittests )?(.+\.rs) \(.*\))$");
    let headings: Vec<_> = heading.captures_iter(&call.text).collect();
    let mut sessions = Vec::new();
    for (found, text) in headings.iter().zip(heading.split(&call.text).skip(1)) {
        let mut session = Session::new(NAME);
        let mut printed = libtest_text(text);
        if found.get(2).is_some() && (printed.announced.is_empty() || !call.binaries.is_empty()) {
            continue;
        }
        let crate_root = found.get(2).and_then(|path| context.locate_upwards(&call.cwd, path.as_str()));
        if printed.announced.is_empty() || printed.announced.iter().sum::<usize>() != printed.results.len() {
            session.gaps.push(format!("did not finish `{}`", found[0].trim().split(" (").next().unwrap_or_default()));
        }
        // A doctest's name holds a line number, which any edit above it moves. Repeats are numbered in its order instead.
        let doctest = regex!(r"^(.+?) - (?:(.*) )?\(line (\d+)\)");
        printed
            .results
            .sort_by_cached_key(|(name, _)| doctest.captures(name).and_then(|part| part[3].parse::<u32>().ok()));
        for (name, outcome) in &printed.results {
            let message = printed.messages.get(name).map_or("", String::as_str);
            match doctest.captures(name).filter(|_| found.get(1).is_some()) {
                Some(part) => {
                    let title = part.get(2).map_or("doctest".into(), |item| format!("doctest {}", item.as_str()));
                    session.test(context.locate_upwards(&call.cwd, &part[1]), title.trim_end(), *outcome, message);
                }
                None => {
                    session.test(crate_root.as_ref().map(|root| modules.file_of(root, name)), name, *outcome, message)
                }
            }
        }
        sessions.push(session);
    }
    sessions
}
