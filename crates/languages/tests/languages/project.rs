//! A small project with one instrumented file, which real tools are run on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::{Command, Output};
use std::{env, fs};

use proofrun_languages::{Analysis, Ids, Lines, Mutant, Records, arm};
use tempfile::TempDir;

const IDS: Ids = Ids { first_point: 100, first_mutant: 200 };

pub(crate) struct Project {
    scratch: TempDir,
    analysis: Analysis,
}

impl Project {
    pub(crate) fn new(path: &str, source: &str, others: &[(&str, &str)]) -> Self {
        let analysis =
            Analysis::of(path, source, Lines::ChangedFrom("", &mut Default::default())).expect("the sample parses");
        let project = Self { scratch: TempDir::new().expect("a folder is made"), analysis };
        let instrumented = project.analysis.instrument(IDS, &project.folder(), &BTreeSet::new(), true);
        assert_eq!(instrumented.mutants.len(), project.analysis.mutants.len());
        for (path, text) in others.iter().chain([&(path, instrumented.text.as_str())]) {
            let path = project.root().join(path);
            fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(path, text)).expect("it is written");
        }
        project
    }

    fn root(&self) -> PathBuf {
        self.scratch.path().join("tree")
    }

    fn folder(&self) -> PathBuf {
        self.scratch.path().join("the \"records\"")
    }

    fn run(&self, command: &str, mutant: Option<usize>) -> Output {
        arm(&self.folder(), mutant.map(|index| IDS.first_mutant + index)).expect("the switch is set");
        let tools = env::var("PROOFRUN_TOOLS").unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/../../.tools").into());
        let command = format!("PATH=\"$0/python/bin:$0/runners/node_modules/.bin:$PATH\"; {command}");
        let output = Command::new("sh").args(["-c", &command, &tools]).current_dir(self.root()).output();
        let output = output.expect("the shell starts");
        let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
        assert!(mutant.is_some() || output.status.success(), "{said}");
        output
    }

    /// The counted lines that each test runs, and those that none does.
    pub(crate) fn hits(&self, command: &str) -> String {
        self.run(command, None);
        let mut unrun: BTreeSet<u32> = self.analysis.points.iter().flat_map(|point| point.lines.clone()).collect();
        let mut tests: BTreeMap<String, BTreeSet<u32>> = BTreeMap::new();
        for hit in Records::read(&self.folder(), &self.root()).hits {
            let lines = &self.analysis.points[hit.number - IDS.first_point].lines;
            let test = format!("{} {}", hit.place.as_deref().unwrap_or("-"), hit.test.as_deref().unwrap_or("-"));
            tests.entry(test).or_default().extend(lines);
            unrun.retain(|line| !lines.contains(line));
        }
        tests.insert("unrun".into(), unrun);
        tests.iter().map(|(test, lines)| format!("{test}: {lines:?}\n")).collect()
    }

    /// Each mutant, and whether the command fails with it.
    pub(crate) fn mutants(&self, command: &str) -> String {
        self.run(command, None);
        let fate = |index| if self.run(command, Some(index)).status.success() { "missed" } else { "caught" };
        self.analysis.mutants.iter().enumerate().map(|(index, it)| format!("{} {}", fate(index), show(it))).collect()
    }
}

/// The counted lines and the mutants.
pub(crate) fn outline(path: &str, source: &str, lines: Lines) -> String {
    let analysis = Analysis::of(path, source, lines).expect("the sample parses");
    let mut lines: Vec<u32> = analysis.points.iter().flat_map(|point| point.lines.clone()).collect();
    lines.sort_unstable();
    format!("lines {lines:?}\n{}", analysis.mutants.iter().map(show).collect::<String>())
}

fn show(mutant: &Mutant) -> String {
    format!("{}: {}", mutant.line, mutant.after).trim_end().to_owned() + "\n"
}
