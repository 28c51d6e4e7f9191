//! `cargo nextest run`. It takes any exit status of 0 for a pass, so each test's own process is asked instead.

use std::collections::{BTreeMap, BTreeSet};

use super::{Binary, Invocation, Modules};
use crate::Outcome;
use crate::run::context::Context;
use crate::run::session::Session;

const NAME: &str = "nextest";

pub(super) fn sessions(context: &Context, modules: &mut Modules) -> Vec<Session> {
    let mut sessions = Vec::new();
    for out in context.outputs("nextest") {
        let mut call = Invocation::open(context, &out, NAME);
        let (lists, runs): (Vec<&Binary>, _) =
            call.binaries.iter().partition(|binary| binary.arguments.iter().any(|argument| argument == "--list"));
        let mut tries = BTreeMap::<_, Vec<Session>>::new();
        for run in runs {
            let name = run.arguments.iter().find(|argument| !argument.starts_with('-')).map(String::as_str);
            tries.entry((&run.crate_root, name)).or_default().push(run.read(modules, name, NAME));
        }
        // Each try is a process of its own, and the one that passes is the last.
        for mut tries in tries.into_values() {
            let passed =
                |run: &Session| run.gaps.is_empty() && run.tests.iter().all(|test| test.outcome == Outcome::Passed);
            match tries.iter().position(passed).filter(|_| !tries.iter().all(passed)) {
                Some(last) => sessions.push(Session { retried: [0].into(), ..tries.swap_remove(last) }),
                None => sessions.append(&mut tries),
            }
        }
        // Whatever was listed counts as skipped, until a run of it says otherwise.
        let listed = lists.iter().flat_map(|list| {
            list.text.lines().filter_map(|line| Some((&list.crate_root, line.strip_suffix(": test")?)))
        });
        let listed: BTreeSet<_> = listed.map(|(root, name)| (modules.file_of(root, name), name)).collect();
        for (file, name) in listed {
            call.session.test(Some(file), name, Outcome::Skipped, "");
        }
        sessions.push(call.session);
    }
    sessions
}
