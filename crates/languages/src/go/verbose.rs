//! What a Go test binary prints under `-test.v`.

use std::collections::HashMap;

use crate::Outcome;

/// Since Go 1.20, the binary puts this before each line of its own.
const MARK: char = '\u{16}';

#[derive(Default)]
pub(super) struct Transcript {
    pub(super) tests: Vec<Test>,
    /// What was printed before any test started.
    pub(super) preamble: String,
    /// Whether the binary came to its own verdict.
    pub(super) ended: bool,
    /// The test that spoke last.
    current: Option<usize>,
}

pub(super) struct Test {
    pub(super) name: String,
    pub(super) outcome: Option<Outcome>,
    pub(super) output: String,
}

impl Transcript {
    pub(super) fn parse(text: &str) -> Self {
        let mut transcript = Self::default();
        let mut positions: HashMap<&str, usize> = HashMap::new();
        let marked = text.contains(MARK);
        let mut crashed = false;
        for line in text.lines() {
            let (printed, own) = line.rsplit_once(MARK).unwrap_or((line, if marked { "" } else { line }));
            let event = regex!(r"^\s*(?:===|---) (RUN|PAUSE|CONT|NAME|PASS|FAIL|SKIP):?(?: +(\S+))?").captures(own);
            if !crashed && (marked || event.is_none()) {
                transcript.print(printed);
            }
            // What follows a panic's first lines is the stack of each goroutine.
            crashed |= printed.starts_with("goroutine ") && printed.ends_with("]:");
            transcript.ended |= matches!(own, "PASS" | "FAIL");
            let Some(event) = event else { continue };
            crashed = false;
            let Some(name) = event.get(2).map(|name| name.as_str()) else { continue };
            // A second start of one name comes from `-count`, and the worse result stands.
            let position = *positions.entry(name).or_insert_with(|| {
                transcript.tests.push(Test { name: name.into(), outcome: None, output: String::new() });
                transcript.tests.len() - 1
            });
            let outcome = match &event[1] {
                "PASS" => Some(Outcome::Passed),
                "SKIP" => Some(Outcome::Skipped),
                "FAIL" => Some(Outcome::Failed),
                _ => None,
            };
            let test = &mut transcript.tests[position];
            test.outcome = test.outcome.max(outcome);
            transcript.current = Some(position);
        }
        transcript
    }

    fn print(&mut self, line: &str) {
        let output = self.current.map_or(&mut self.preamble, |current| &mut self.tests[current].output);
        // Newer releases set a failure's text between these two, and escape them within it.
        output.extend(line.trim_start().chars().filter(|letter| !matches!(letter, '\u{e}' | '\u{f}')).chain(['\n']));
    }

    /// Whether the binary ended within this test's function.
    pub(super) fn was_running(&self, test: &Test) -> bool {
        let function = |test: &Test| test.name.split('/').next().map(String::from);
        self.current.is_some_and(|current| function(&self.tests[current]) == function(test))
    }
}
