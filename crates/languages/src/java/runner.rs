//! Reads Surefire's reports, what a listener inside Gradle records, and the compiler's errors in either's output.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use super::classes::{Classes, test_name};
use crate::ecosystem::entries;
use crate::reports::{Reports, junit};
use crate::run::context::{Context, read_text};
use crate::run::session::Session;
use crate::run::setup::{Setup, quote};
use crate::run::{Runner, records};
use crate::{Outcome, TestResult};

const MAVEN: &str = "mvn";
const GRADLE: &str = "gradle";
const REPORTS: &str = "**/{surefire,failsafe}-reports/**/TEST-*.xml";
/// What JUnit 4 and Gradle call a failure of a whole class. Surefire gives it no name, or the class's.
const SET_UP: &str = "initializationError";

#[derive(Default)]
pub(super) struct Build {
    /// `None` where neither tool is used, which spares other projects a search of their whole tree.
    reports: Option<Reports>,
}

impl Runner for Build {
    fn arm(&mut self, context: &Context, setup: &mut Setup) -> io::Result<()> {
        let is_manifest = |path: &Path| regex!(r"/(pom\.xml|\w+\.gradle(\.kts)?)$").is_match(&path.to_string_lossy());
        if !regex!(r"\b(mvn|gradle)w?\b").is_match(&setup.command) && !entries(&context.dir).any(|it| is_manifest(&it))
        {
            return Ok(());
        }
        self.reports.insert(Reports::if_written(REPORTS)).arm(context, setup)?;

        let left_out = context.selection.files().map(|files| Classes::of(context).all_but(&files)).unwrap_or_default();
        setup.file("jvm-left-out", &left_out)?;
        setup.file("proofrun.gradle", include_str!("probes/proofrun.gradle"))?;
        setup.file("jvm.sh", include_str!("probes/jvm.sh"))?;
        setup.command = format!(". {}\n(\n{}\n)\nproofrun_status $?", quote(&setup.path("jvm.sh")), setup.command);
        Ok(())
    }

    fn read(&self, context: &Context, log: &Path) -> Vec<Session> {
        let Some(reports) = &self.reports else { return Vec::new() };
        let classes = Classes::of(context);
        // A project may have reports among its tests' data.
        let written =
            reports.written(context).into_iter().filter(|(path, _)| !path.iter().any(|it| it == "test-classes"));
        let mut sessions: Vec<_> = written.map(|(path, xml)| surefire(context, &classes, &path, &xml)).collect();
        for mut session in records::sessions(context, GRADLE, GRADLE) {
            for TestResult { test, outcome, .. } in &mut session.tests {
                let (class, method) = test.name.split_once('#').unwrap_or_default();
                if [SET_UP, "classMethod"].contains(&method) && outcome.is_red() {
                    *outcome = Outcome::Errored;
                }
                test.file = classes.file(class, test.file.as_deref().unwrap_or_default());
                test.name = test_name(class, method);
            }
            sessions.push(session);
        }
        sessions.extend(broken_build(context, &read_text(log).unwrap_or_default()));
        sessions
    }
}

fn surefire(context: &Context, classes: &Classes, path: &Path, xml: &str) -> Session {
    let mut session = Session::new(MAVEN);
    let Some(document) = junit::parse(xml, &mut session) else { return session };
    let near = context.locate(&context.dir, path).unwrap_or_default();
    let suite = document.root_element().attribute("name").unwrap_or_default();
    for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
        // A project may have a title written in place of the class.
        let named = case.attribute("classname").unwrap_or(suite);
        let found = [named, suite].into_iter().find_map(|class| Some((class, classes.file(class, &near)?)));
        let (class, file) = found.map_or((named, None), |(class, file)| (class, Some(file)));
        let (mut outcome, message) = junit::verdict(case);
        let method = case.attribute("name").filter(|name| !name.is_empty() && *name != class).unwrap_or(SET_UP);
        if method == SET_UP && outcome.is_red() {
            outcome = Outcome::Errored;
        }
        session.retried.extend(junit::was_retried(case).then_some(session.tests.len()));
        session.test(file, test_name(class, method), outcome, &message);
    }
    session
}

/// What stopped the build, other than a test that failed.
fn broken_build(context: &Context, log: &str) -> Option<Session> {
    let log = regex!(r"\x1b\[[\d;]*m").replace_all(log, "");
    let crash =
        regex!("(The forked VM terminated|There was (an error|a timeout) in the fork|Process 'Gradle Test Executor).*");
    let ending = regex!(r"(?ms)^(\[ERROR\] Failed to execute goal|\* What went wrong:\n)").find_iter(&log);
    let mut failures = ending.map(|found| log[found.start()..].split("\n* Try:").next().unwrap_or_default());
    let is_of_tests = |text: &str| regex!("for the individual test results|There were failing tests").is_match(text);
    let failure = failures.find(|text| !is_of_tests(text)).or_else(|| Some(crash.find(&log)?.as_str()))?;

    let mut session = Session::new(if failure.contains("Gradle") || failure.starts_with('*') { GRADLE } else { MAVEN });
    let said: Vec<_> = failure.lines().filter(|line| !line.starts_with('*')).take(2).collect();
    session.gaps.push(format!("did not finish the build: {}", said.join(" ").trim_start_matches("[ERROR] ")));
    if regex!("(?i)compil").is_match(failure) {
        let error = regex!(concat!(
            r"(?m)^(?:\[ERROR\] |e: )?(?:file://)?(/.*?\.(?:java|kt|groovy|scala))",
            r"(?::\[\d+,\d+\] |:\d+: error: |:\d+:\d+ |: \(\d+, \d+\): )(.*(?:\n  .*)*)",
        ));
        let mut by_file: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for found in error.captures_iter(&log) {
            let Some(file) = context.locate(&context.dir, &found[1]) else { continue };
            let said = by_file.entry(file).or_default();
            // Maven prints each error twice.
            let first_line = found[0].lines().next().unwrap_or_default().to_owned();
            if !said.iter().any(|it: &String| it.starts_with(&first_line)) {
                said.push(found[0].to_owned());
            }
        }
        by_file.into_iter().for_each(|(file, said)| session.load_error(Some(file), &said.join("\n")));
    }
    Some(session)
}
