//! The tests that a project's files declare. CTest knows no test's file, and a disabled test prints none.

use std::collections::HashMap;
use std::path::Path;

use walkdir::WalkDir;

use crate::run::context::{Context, read_text};
use crate::{Ecosystem, Language};

#[derive(Default)]
pub(super) struct Declared {
    /// The files of each `Suite.Name` or title.
    pub(super) tests: HashMap<String, Vec<String>>,
    /// The files of tests that have a `main`, by their stem. CTest may also start a program that ships.
    pub(super) programs: HashMap<String, Vec<String>>,
}

impl Declared {
    pub(super) fn find(context: &Context) -> Self {
        let walk = WalkDir::new(&context.dir).min_depth(1).sort_by_file_name().into_iter().filter_entry(|entry| {
            let name = entry.file_name().to_string_lossy();
            let is_built = entry.file_type().is_dir() && entry.path().join("CMakeCache.txt").exists();
            !name.starts_with('.') && !Ecosystem::is_package_folder(entry.file_name()) && !is_built
        });
        let files = walk.flatten().filter_map(|entry| context.locate(&context.dir, entry.path()));
        let mut declared = Self::default();
        for file in files.filter(|file| Language::of(file).is_some_and(|it| it.family == super::CPP.family)) {
            let text = read_text(&context.root.join(&file)).unwrap_or_default();
            for name in names(&text) {
                declared.tests.entry(name).or_default().push(file.clone());
            }
            if regex!(r"(?m)^(int\s+)?main\s*\(").is_match(&text) && regex!("(?i)test|check|spec").is_match(&file) {
                declared.programs.entry(stem(&file)).or_default().push(file);
            }
        }
        declared
    }

    /// Of several files with one test, the one that its program is named for.
    pub(super) fn file_of(&self, name: &str, program: &str) -> Option<String> {
        let files = self.tests.get(name).or_else(|| self.tests.get(name.split('[').next()?))?;
        files.iter().find(|file| stem(file) == stem(program)).or(files.first()).cloned()
    }

    pub(super) fn source_of(&self, program: &str) -> Option<String> {
        self.programs.get(&stem(program)).filter(|files| files.len() == 1).map(|files| files[0].clone())
    }
}

fn stem(path: &str) -> String {
    Path::new(path).file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

pub(super) fn names(text: &str) -> impl Iterator<Item = String> {
    let google = regex!(r"(?m)(?:^|\})[ \t]*(?:TYPED_)?TEST(?:_[FP])?\s*\(\s*(\w+)\s*,\s*(\w+)\s*\)");
    let titled =
        regex!(r#"(?m)(?:^|\})[ \t]*(TEST_CASE|SCENARIO)(?:_METHOD|_FIXTURE)?\s*\([^"()]*"((?:\\.|[^"\\])*)""#);
    let google =
        google.captures_iter(text).map(|found| format!("{}.{}", &found[1], &found[2]).replace("DISABLED_", ""));
    google.chain(titled.captures_iter(text).map(|found| {
        let prefix = if &found[1] == "SCENARIO" { "Scenario: " } else { "" };
        format!("{prefix}{}", found[2].replace("\\\"", "\"").replace("\\\\", "\\").trim())
    }))
}
