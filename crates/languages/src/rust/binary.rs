//! One run of one test binary, as `cargo-binary.sh` recorded it.

use std::collections::HashMap;
use std::path::Path;

use super::Modules;
use crate::Outcome;
use crate::output::strip_colour;
use crate::run::context::{Context, read_text};
use crate::run::session::{CUT_OFF, Session};

pub(crate) struct Binary {
    pub(crate) crate_root: String,
    pub(crate) arguments: Vec<String>,
    pub(crate) text: String,
    /// libtest's log file. Another harness has none.
    outcomes: Option<String>,
    status: Option<i32>,
}

impl Binary {
    /// `None` for a binary whose source is not in the tree, such as the stand-in for one that did not compile.
    pub(super) fn open(context: &Context, run: &Path) -> Option<Self> {
        let about = read_text(&run.join("about"))?;
        let mut lines = about.lines();
        let (package, sources) = (Path::new(lines.next()?), lines.next()?);
        let source = regex!(r"\.d: ((?:\\ |\S)+)").captures(sources)?[1].replace("\\ ", " ");
        let text = strip_colour(&read_text(&run.join("text")).unwrap_or_default());
        Some(Self {
            crate_root: context.locate_upwards(package, &source)?,
            arguments: lines.skip(1).map(String::from).collect(),
            text: regex!(r"\A.*--logfile. is deprecated.*\n").replace(&text, "").into_owned(),
            outcomes: read_text(&run.join("outcomes")),
            status: read_text(&run.join("status")).and_then(|status| status.trim().parse().ok()),
        })
    }

    /// `alone` names the one test that the binary was started for.
    pub(crate) fn read(&self, modules: &mut Modules, alone: Option<&str>, runner: &'static str) -> Session {
        let mut session = Session::new(runner);
        let printed = libtest_text(&self.text);
        let (results, announced) = match (&self.outcomes, printed.announced.first()) {
            (Some(log), announced) => (logged(log), announced.copied()),
            (None, Some(_)) => (printed.results, Some(printed.announced.iter().sum())),
            // A harness of the project's own has only its exit status to show.
            (None, None) => {
                let outcome = if self.status == Some(0) { Outcome::Passed } else { Outcome::Failed };
                (vec![(alone.unwrap_or("main").to_owned(), outcome)], Some(1))
            }
        };
        let tail = || crate::excerpt(&self.text);
        for (name, outcome) in &results {
            let message = match (outcome, printed.messages.get(name)) {
                (Outcome::Failed, Some(message)) => message.clone(),
                (Outcome::Failed, None) => panic_of(&self.text).unwrap_or_else(tail),
                _ => String::new(),
            };
            session.test(Some(modules.file_of(&self.crate_root, name)), name, *outcome, &message);
        }
        let root = &self.crate_root;
        let failed = results.iter().any(|(_, outcome)| outcome.is_red());
        if announced != Some(results.len()) {
            session.gaps.push(match announced {
                Some(count) => format!("ended {root} after {} of its {count} tests", results.len()),
                None => format!("ended {root} before its first test"),
            });
            if let Some(name) = alone {
                session.test(Some(modules.file_of(root, name)), name, Outcome::Failed, CUT_OFF);
            }
        } else if self.status != Some(0) && !failed {
            session.gaps.push(format!("saw {root} crash after its last test"));
        }
        session
    }
}

/// Each record is `outcome name` or `outcome: reason name`, and a reason may run over several lines.
fn logged(log: &str) -> Vec<(String, Outcome)> {
    let mut results: Vec<(String, Outcome)> = Vec::new();
    for line in log.lines() {
        let name = line.rsplit(' ').next().unwrap_or_default().to_owned();
        match line.split([' ', ':']).next() {
            Some("ok") => results.push((name, Outcome::Passed)),
            Some("failed") => results.push((name, Outcome::Failed)),
            Some("ignored") => results.push((name, Outcome::Skipped)),
            _ => results.last_mut().into_iter().for_each(|last| last.0.clone_from(&name)),
        }
    }
    results
}

#[derive(Default)]
pub(crate) struct Printed {
    /// The count in each `running N tests`.
    pub(crate) announced: Vec<usize>,
    pub(crate) results: Vec<(String, Outcome)>,
    pub(crate) messages: HashMap<String, String>,
}

/// Reads libtest's text, for doctests and other binaries that leave no log file.
pub(crate) fn libtest_text(text: &str) -> Printed {
    let mut printed = Printed::default();
    let mut in_failures = false;
    let mut waiting: Option<String> = None;
    let mut section: Option<(String, String)> = None;
    for line in text.lines() {
        let heading = regex!(r"^---- (.+?)(?: stdout)? ----$").captures(line);
        if heading.is_some() || line == "failures:" {
            in_failures = true;
            printed.messages.extend(section.take().map(|(name, body)| (name, panic_of(&body).unwrap_or(body))));
            section = heading.map(|found| (found[1].to_owned(), String::new()));
        } else if let Some((_, body)) = &mut section {
            *body += line;
            body.push('\n');
        } else if in_failures {
            in_failures = !line.starts_with("test result: ");
        } else if let Some(found) = regex!(r"^running (\d+) tests?$").captures(line) {
            printed.announced.push(found[1].parse().unwrap_or(usize::MAX >> 16));
        } else {
            let started =
                regex!(r"^test (.+?)(?: - (?:should panic|compile fail|compile))? +\.\.\. (.*)").captures(line);
            let rest = started.as_ref().and_then(|found| found.get(2)).map_or(line, |rest| rest.as_str());
            waiting = started.as_ref().map(|found| found[1].to_owned()).or(waiting);
            let outcome = match rest.split([' ', ',']).next() {
                Some("ok") => Outcome::Passed,
                Some("FAILED") => Outcome::Failed,
                Some("ignored") => Outcome::Skipped,
                _ => continue,
            };
            printed.results.extend(waiting.take().map(|name| (name, outcome)));
        }
    }
    printed
}

/// The message of the first panic, without the test's own output or a backtrace.
fn panic_of(output: &str) -> Option<String> {
    let found = regex!(r"(?m)^thread '.*panicked at (.*):\d+:$").captures(output)?;
    let lines = output[found.get(0)?.end()..].lines().skip(1).take_while(|line| {
        !["stack backtrace:", "thread '", "test ", "failures:"].iter().any(|end| line.starts_with(end))
    });
    let message: Vec<_> = lines.filter(|line| !line.contains("RUST_BACKTRACE") && *line != "FAILED").collect();
    Some(message.join("\n"))
}
