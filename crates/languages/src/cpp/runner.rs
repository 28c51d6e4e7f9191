//! Arms the `ctest` shim, and reads the report of each call.

use std::io;
use std::path::Path;

use proofrun_model::TestId;
use roxmltree::Node;

use super::declared::Declared;
use super::frameworks::{Transcript, google, google_name};
use crate::reports::junit;
use crate::run::Runner;
use crate::run::context::{Context, read_text};
use crate::run::session::Session;
use crate::run::setup::Setup;
use crate::{Outcome, Selection};

pub(super) const NAME: &str = "ctest";
/// The longest filter that is put in a variable.
const FILTER_LIMIT: usize = 30_000;

pub(crate) struct CTest;

fn is_cmake(context: &Context) -> bool {
    context.dir.join("CMakeLists.txt").is_file()
}

impl Runner for CTest {
    fn arm(&mut self, context: &Context, setup: &mut Setup) -> io::Result<()> {
        setup.shim("ctest", include_str!("probes/ctest.sh"))?;
        setup.program("ctest-test", include_str!("probes/ctest-test.sh"))?;
        setup.file("ctest.cmake", include_str!("probes/ctest.cmake"))?;
        let declared = if is_cmake(context) { Declared::find(context) } else { Declared::default() };
        let is_wanted = |name: &String, file: &String| {
            let test = TestId::new(file, name);
            let cases = context.selection.names().unwrap_or_default();
            context.selection.includes(&test) || cases.iter().any(|case| case.split('[').next() == Some(&test.name))
        };
        let (wanted, left_out): (Vec<_>, Vec<_>) =
            declared.tests.iter().partition(|(name, files)| files.iter().any(|file| is_wanted(name, file)));
        setup.file("ctest-left-out", &left_out.iter().fold("\n".into(), |all: String, (name, _)| all + name + "\n"))?;
        let places = wanted.iter().map(|(name, files)| format!("{}\t{name}\n", context.root.join(&files[0]).display()));
        setup.file("ctest-places", &places.collect::<String>())?;
        // Tests that a project's own macros declare are not known here, so only known ones are left out.
        let unwanted =
            left_out.iter().map(|(name, _)| name.as_str()).filter(|name| regex!(r"^\w+\.\w+$").is_match(name));
        let filter = unwanted.map(|name| format!("{name}:*/{name}/*")).collect::<Vec<_>>().join(":");
        let is_narrowed = context.selection != Selection::All && !filter.is_empty() && filter.len() < FILTER_LIMIT;
        setup.file("ctest-filter", &if is_narrowed { format!("-{filter}\n") } else { "\n".into() })
    }

    fn read(&self, context: &Context, log: &Path) -> Vec<Session> {
        let calls = context.outputs(NAME);
        if !calls.is_empty() {
            let declared = Declared::find(context);
            return calls.iter().map(|out| call(context, &declared, out)).collect();
        }
        // The command may start a program of GoogleTest's by itself.
        let is_alone = crate::ecosystem::entries(context.work.join("out")).next().is_none();
        let Some(transcript) = is_alone.then(|| google(&read_text(log)?)).flatten() else { return Vec::new() };
        let mut session = Session::new("GoogleTest");
        add(&mut session, context, &Declared::find(context), "its program", transcript);
        vec![session]
    }
}

fn call(context: &Context, declared: &Declared, out: &Path) -> Session {
    let mut session = Session::new(NAME);
    let Some(xml) = read_text(&out.join("report.xml")) else {
        if read_text(&out.join("status")).is_none_or(|status| status.trim() != "0") || out.join("programs").exists() {
            session.gaps.push("left no report: it was cut off, or is older than CMake 3.21".into());
        }
        return session;
    };
    let Some(document) = junit::parse(&xml, &mut session) else { return session };
    let programs = read_text(&out.join("programs")).unwrap_or_default();
    let programs: std::collections::HashMap<_, _> = programs.lines().filter_map(|line| line.split_once('\t')).collect();
    for test in document.descendants().filter(|node| node.has_tag_name("testcase")) {
        let name = test.attribute("name").unwrap_or_default();
        let program = programs.get(name).copied().unwrap_or(name);
        let output = child(test, "system-out").and_then(|out| out.text()).unwrap_or_default();
        let (outcome, why) = verdict(test);
        let first = session.tests.len();
        let is_whole = !output.contains("was removed since it exceeds the threshold");
        let transcript = Transcript::parse(output).filter(|_| is_whole);
        let has_cases = transcript.is_some();
        transcript.into_iter().for_each(|transcript| add(&mut session, context, declared, program, transcript));
        // A program may fail after its cases have passed, as one does that leaks under a sanitizer.
        let is_unexplained = outcome.is_red() && !session.tests[first..].iter().any(|case| case.outcome.is_red());
        if !has_cases || is_unexplained {
            let name = google_name(name);
            let file = declared.file_of(&name, program).or_else(|| declared.source_of(program));
            let own = session.tests[first..].iter().position(|case| case.name == name);
            own.into_iter().for_each(|place| drop(session.tests.remove(first + place)));
            session.test(file, name, outcome, format!("{why}\n{output}").trim());
        }
    }
    session
}

fn add(session: &mut Session, context: &Context, declared: &Declared, program: &str, transcript: Transcript) {
    for case in transcript.cases {
        let said = case.file.and_then(|file| context.locate_upwards(&context.dir, &file));
        let file = said.or_else(|| declared.file_of(&case.name, program));
        session.test(file, case.name, case.outcome, &case.message);
    }
    if !transcript.ended && session.tests.last().is_none_or(|last| last.outcome != Outcome::Failed) {
        session.gaps.push(format!("did not finish {program}"));
    }
}

fn child<'a>(node: Node<'a, 'a>, name: &str) -> Option<Node<'a, 'a>> {
    node.children().find(|child| child.has_tag_name(name))
}

/// CTest calls a test whose program is missing skipped, like one that asked to be.
fn verdict<'a>(test: Node<'a, 'a>) -> (Outcome, &'a str) {
    let why =
        child(test, "skipped").or(child(test, "failure")).and_then(|it| it.attribute("message")).unwrap_or_default();
    let outcome = match test.attribute("status").unwrap_or_default() {
        "run" => Outcome::Passed,
        "disabled" => Outcome::Skipped,
        "notrun" if why.starts_with("SKIP_") => Outcome::Skipped,
        "notrun" => Outcome::Errored,
        _ => Outcome::Failed,
    };
    (outcome, why)
}
