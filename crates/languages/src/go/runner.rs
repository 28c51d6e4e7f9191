//! Arms the `go` shim, and reads what each call of it left.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use super::NAME;
use super::package::{self, test_functions};
use crate::Selection;
use crate::run::Runner;
use crate::run::context::{Context, children, read_text};
use crate::run::session::Session;
use crate::run::setup::Setup;

pub(crate) struct Go;

impl Runner for Go {
    fn arm(&mut self, context: &Context, setup: &mut Setup) -> io::Result<()> {
        setup.shim("go", include_str!("probes/go.sh"))?;
        setup.program("go-binary", include_str!("probes/go-binary.sh"))?;
        let files = context.selection.files().unwrap_or_default();
        let folders =
            files.iter().filter_map(|file| Some(format!("{}\n", context.root.join(file).parent()?.display())));
        setup.file("go-packages", &folders.collect::<BTreeSet<_>>().into_iter().collect::<String>())?;
        setup.file("go-left-out", &format!("{}\n", context.selection.left_out().join("|")))?;
        setup.file("go-names", &format!("{}\n", functions(context).unwrap_or_default().join("|")))
    }

    fn read(&self, context: &Context, _: &Path) -> Vec<Session> {
        let mut sessions = Vec::new();
        for out in context.outputs("go") {
            sessions.extend(children(&out, "package").iter().map(|run| package::read(context, run)));
            sessions.push(build(context, &out));
        }
        sessions
    }
}

/// The only test functions that need to run, if that is known.
fn functions(context: &Context) -> Option<Vec<String>> {
    let in_file = |file: &str| Some(test_functions(&context.root.join(file))).filter(|found| !found.is_empty());
    let lists: Option<Vec<_>> = match &context.selection {
        Selection::All | Selection::AllBut(_) => None,
        Selection::Files(files) => files.iter().map(|file| in_file(file)).collect(),
        Selection::Tests(tests) => (tests.iter())
            .map(|test| {
                let all = in_file(test.file.as_deref()?)?;
                // A name that is no function's is a subtest's, or that of a suite's method.
                let named = test.name.trim().split(['/', '.', ':', '(']).find(|part| all.iter().any(|own| own == part));
                Some(named.map_or(all, |name| vec![name.into()]))
            })
            .collect(),
    };
    Some(lists?.concat())
}

/// The packages that did not compile or that `go vet` refused, and whether `go test` ended.
fn build(context: &Context, out: &Path) -> Session {
    let mut session = Session::new(NAME);
    let text = |name: &str| read_text(&out.join(name)).unwrap_or_default();
    match text("status").trim() {
        "" => session.gaps.push("was cut off before it finished".into()),
        "0" => {}
        _ => {
            let (cwd, stdout) = (PathBuf::from(text("cwd").trim_end()), text("stdout"));
            let events = stdout.lines().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
            let events = events.filter(|event| event["Action"] == "build-output");
            let complaints: String =
                events.filter_map(|event| event["Output"].as_str().map(String::from)).chain([text("stderr")]).collect();
            let mut by_file: BTreeMap<_, String> = BTreeMap::new();
            for found in regex!(r"(?m)^(?:vet: |\t)?(\S.*?\.go):\d+:(?:\d+:)? .*(?:\n\t.*)*").captures_iter(&complaints)
            {
                by_file.entry(context.locate(&cwd, &found[1])).or_default().extend([&found[0], "\n"]);
            }
            let unbuilt = regex!(r"\[(build|setup) failed\]").is_match(&stdout) || children(out, "package").is_empty();
            if by_file.is_empty() && unbuilt {
                by_file.insert(None, complaints);
            }
            for (file, message) in by_file {
                session.load_error(file, &message);
            }
        }
    }
    session
}
