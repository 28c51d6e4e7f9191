//! Reads the lines of JSON that the probes inside Python and JavaScript runners write.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde::Deserialize;

use crate::Outcome;
use crate::session::{CUT_OFF, Session};
use crate::site::{Site, open};

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
enum Record {
    Test(Test),
    LoadError { file: String, message: String },
    Gap { message: String },
    Foreign { file: String },
    Tampering { message: String },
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
pub(super) fn sessions(site: &Site, stem: &str, runner: &'static str) -> Vec<Session> {
    site.outputs(stem).iter().map(|path| read(site, path, runner)).collect()
}

fn read(site: &Site, path: &Path, runner: &'static str) -> Session {
    let mut session = Session::new(runner);
    let mut tests: Vec<Test> = Vec::new();
    let mut positions = HashMap::new();
    let mut ended = false;
    let locate = |file: &str| Some(file).filter(|file| !file.is_empty()).and_then(|file| site.locate(&site.dir, file));
    for line in open(path).into_iter().flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok)) {
        match serde_json::from_slice(&line) {
            Ok(Record::Test(test)) => {
                let position = *positions.entry(test.key.clone()).or_insert(tests.len());
                match tests.get_mut(position) {
                    Some(known) if test.outcome > known.outcome => *known = test,
                    Some(_) => {}
                    None => tests.push(test),
                }
            }
            Ok(Record::LoadError { file, message }) => session.load_error(locate(&file), &message),
            Ok(Record::Gap { message }) => session.gaps.push(message),
            Ok(Record::Foreign { file }) => session.foreign.push(file),
            Ok(Record::Tampering { message }) => session.tampering.push(message),
            Ok(Record::Built) => session.built = true,
            Ok(Record::End) => ended = true,
            Err(_) => session.gaps.push("left a record that cannot be read".into()),
        }
    }
    for test in tests {
        match test.outcome {
            State::Ended(outcome) => session.test(locate(&test.file), test.name, outcome, &test.message),
            State::Started => {
                session.gaps.push(format!("gave no result for {}", test.name));
                session.test(locate(&test.file), test.name, Outcome::Failed, CUT_OFF);
            }
        }
    }
    if !ended && session.gaps.is_empty() {
        session.gaps.push("was cut off before it finished".into());
    }
    session
}
