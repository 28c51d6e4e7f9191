//! Reads the lines of JSON that the probes inside Python and JavaScript runners write.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde::Deserialize;

use crate::Outcome;
use crate::run::context::{Context, open};
use crate::run::session::{CUT_OFF, Session};

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
enum Record {
    Test(Test),
    LoadError { file: String, message: String },
    Gap { message: String },
    Foreign { file: String },
    Tampering { message: String },
    Retried { key: String },
    Built,
    End,
}

#[derive(Deserialize)]
struct Test {
    /// Records with one key are about one test: its start, its phases and its subtests.
    key: String,
    file: String,
    name: String,
    outcome: State,
    message: String,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "kebab-case")]
enum State {
    Started,
    #[serde(untagged)]
    Ended(Outcome),
}

/// The sessions whose files are named `stem.something`.
pub(crate) fn sessions(context: &Context, stem: &str, runner: &'static str) -> Vec<Session> {
    context.outputs(stem).iter().map(|path| read(context, path, runner)).collect()
}

fn read(context: &Context, path: &Path, runner: &'static str) -> Session {
    let mut session = Session::new(runner);
    // For each key, its place among the session's tests, and the worst that has been said of it.
    let mut known: HashMap<String, (usize, State)> = HashMap::new();
    let (mut ended, mut files) = (false, HashMap::new());
    let mut locate = |file: &str| {
        let find = || Some(file).filter(|file| !file.is_empty()).and_then(|file| context.locate(&context.dir, file));
        files.entry(file.to_owned()).or_insert_with(find).clone()
    };
    for line in open(path).into_iter().flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok)) {
        match serde_json::from_slice(&line) {
            Ok(Record::Test(test)) => {
                let earlier = known.get(&test.key).copied();
                if earlier.is_some_and(|(_, state)| test.outcome <= state) {
                    continue;
                }
                known.insert(test.key, (earlier.map_or(session.tests.len(), |(place, _)| place), test.outcome));
                match test.outcome {
                    State::Ended(outcome) => session.test(locate(&test.file), test.name, outcome, &test.message),
                    State::Started => session.test(locate(&test.file), test.name, Outcome::Failed, CUT_OFF),
                }
                if let Some((place, _)) = earlier {
                    session.tests.swap_remove(place);
                }
            }
            Ok(Record::LoadError { file, message }) => session.load_error(locate(&file), &message),
            Ok(Record::Gap { message }) => session.gaps.push(message),
            Ok(Record::Foreign { file }) => session.foreign.push(file),
            Ok(Record::Tampering { message }) => session.tampering.push(message),
            Ok(Record::Retried { key }) => session.retried.extend(known.get(&key).map(|(place, _)| *place)),
            Ok(Record::Built) => session.built = true,
            Ok(Record::End) => ended = true,
            Err(_) => session.gaps.push("left a record that cannot be read".into()),
        }
    }
    let mut unfinished: Vec<_> = known.into_values().filter(|(_, state)| *state == State::Started).collect();
    unfinished.sort_unstable();
    session
        .gaps
        .extend(unfinished.iter().map(|(place, _)| format!("gave no result for {}", session.tests[*place].name)));
    if !ended && session.gaps.is_empty() {
        session.gaps.push("was cut off before it finished".into());
    }
    session
}
