//! What Perl's `prove` prints: a line for each test file, and with `-v` that file's TAP after it.

use super::tap;
use crate::Outcome;
use crate::run::context::Context;
use crate::run::session::Session;

/// `None` if the text is not prove's.
pub(super) fn read(context: &Context, text: &str) -> Option<Session> {
    let headings = regex!(r"(?m)^(?:\[[\d:]+\] )?(\S+) \.{2,}(?: |$)").captures_iter(text);
    let files: Vec<_> = headings
        .filter_map(|found| Some((context.locate_upwards(&context.dir, &found[1])?, found.get_match())))
        .collect();
    if files.is_empty() || regex!(r"(?m)^(TAP version|1\.\.|(not )?ok\b)").is_match(&text[..files[0].1.start()]) {
        return None;
    }
    let mut session = Session::new("prove");
    let Some(end) = regex!(r"(?m)^(All tests successful|Test Summary Report|Files=\d+, Tests=)")
        .find_iter(text)
        .find(|end| end.start() > files[files.len() - 1].1.start())
    else {
        session.gaps.push("ended without its summary".into());
        return Some(session);
    };
    let ends = files.iter().skip(1).map(|(_, heading)| heading.start()).chain([end.start()]);
    for ((file, heading), end) in files.iter().zip(ends) {
        // A test's diagnostics go to the error stream, and may come out under another file.
        let lines = text[heading.end()..end]
            .lines()
            .filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
        let said = &*lines.collect::<Vec<_>>().join("\n");
        let verdict =
            regex!(r"(?m)^(?:(Dubious|Failed \d|No subtests|All \d+ subtests)|(skipped:)|ok(?: +\d+ ms.*)?$)");
        let verdict = verdict.captures_iter(said).last();
        let outcome = match &verdict {
            Some(found) if found.get(2).is_some() => Outcome::Skipped,
            Some(found) if found.get(1).is_none() => Outcome::Passed,
            _ => Outcome::Failed,
        };
        let mut tests =
            tap::read(context, &said[..verdict.map_or(said.len(), |found| found.get_match().start())]).tests;
        tests.iter_mut().for_each(|result| result.test.file = Some(file.clone()));
        let is_explained = !tests.is_empty() && outcome.is_red() == tests.iter().any(|test| test.outcome.is_red());
        session.tests.append(&mut tests);
        if !is_explained {
            session.test(Some(file.clone()), file, outcome, said.trim());
        }
    }
    Some(session)
}
