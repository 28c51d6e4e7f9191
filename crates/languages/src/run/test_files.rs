//! Finds the file of a test whose report gives none: by its class, or by its title in a file that the command names.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use globset::Glob;
use walkdir::WalkDir;

use crate::run::context::{Context, read_text};
use crate::{Ecosystem, TestResult};

/// Folders of dependencies and of build output.
const SKIPPED: &[&str] = &["vendor", "target", "build", "obj", "dist", "out", "_build", "deps"];
/// Endings of what a runner writes, which is often named for a class too.
const WRITTEN: &[&str] = &["xml", "html", "txt", "json", "log", "class", "o", "md", "trx", "dll", "snap"];
/// What a file's name adds to that of the class which it tests.
const MARKS: &[&str] = &["test", "tests", "spec"];

/// Ids stay as the report gave them, so that one is the same on both sides whatever is found here.
pub(crate) fn resolve(tests: &mut [TestResult], context: &Context, command: &str) {
    let files = LazyCell::new(|| files(context));
    let stems = LazyCell::new(|| {
        let mut stems = HashMap::<String, Vec<&str>>::new();
        for file in files.iter() {
            let name = file.rsplit('/').next().unwrap_or(file);
            stems.entry(plain(name.rsplit_once('.').map_or(name, |(stem, _)| stem))).or_default().push(file);
        }
        stems
    });
    let titles = LazyCell::new(|| titles(context, &files, command));
    let mut classes = HashMap::new();
    for TestResult { test, .. } in tests.iter_mut().filter(|test| test.file.is_none()) {
        let in_titles = || test.name.rsplit_once(" > ");
        let (class, title) =
            in_titles().or_else(|| test.name.split('(').next()?.rsplit_once('.')).unwrap_or(("", &test.name));
        let by_class = *classes
            .entry(class.to_owned())
            .or_insert_with(|| if class.is_empty() { None } else { of_class(&stems, class) });
        let by_title = || [test.name.as_str(), title].iter().find_map(|title| *titles.get(*title)?);
        test.file = by_class.or_else(by_title).and_then(|file| context.locate(&context.dir, file));
    }
}

/// From the component's folder.
fn files(context: &Context) -> Vec<String> {
    let walk = WalkDir::new(&context.dir).min_depth(1).into_iter().filter_entry(|entry| {
        entry.file_name().to_str().is_some_and(|name| {
            !name.starts_with('.') && !SKIPPED.contains(&name) && !Ecosystem::is_package_folder(name)
        })
    });
    let files = walk.flatten().filter(|entry| entry.file_type().is_file());
    let paths = files.filter_map(|entry| Some(entry.path().strip_prefix(&context.dir).ok()?.to_str()?.to_owned()));
    let is_bytecode = |ending: &str| Ecosystem::bytecodes().any(|it| it.extension == ending);
    paths
        .filter(|path| path.rsplit_once('.').is_some_and(|(_, end)| !WRITTEN.contains(&end) && !is_bytecode(end)))
        .collect()
}

fn plain(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The one file that is named for the class: `shop.CartTest$Empty` is in `shop/CartTest.java`, `Cart` in `cart_spec.rb`.
fn of_class<'a>(stems: &HashMap<String, Vec<&'a str>>, class: &str) -> Option<&'a str> {
    let parts: Vec<String> =
        class.split(['.', '\\', '/', '$', '+', ':', '>']).map(plain).filter(|part| !part.is_empty()).collect();
    parts.iter().rev().find_map(|part| {
        let marked = MARKS.iter().flat_map(|mark| [format!("{part}{mark}"), format!("{mark}{part}")]);
        let mut found: Vec<&str> = marked.filter_map(|stem| stems.get(&stem)).flatten().copied().collect();
        // A class that is named for its subject alone must not lead to that subject's file.
        if regex!("test|spec|check|should|suite|facts|it$").is_match(part) && !MARKS.contains(&part.as_str()) {
            found = stems.get(part).cloned().unwrap_or(found);
        }
        let shared = |file: &&str| file.split(['/', '.']).filter(|folder| parts.contains(&plain(folder))).count();
        let most = found.iter().map(shared).max()?;
        found.retain(|file| shared(file) == most);
        (found.len() == 1).then(|| found[0])
    })
}

/// Each quoted text and function name of the files that the command names, with its file if only one has it.
fn titles<'a>(context: &Context, files: &'a [String], command: &str) -> HashMap<String, Option<&'a str>> {
    let words = shlex::split(command).unwrap_or_default();
    let operands =
        words.iter().map(|word| word.trim_start_matches("./").trim_end_matches('/')).filter(|word| !word.is_empty());
    let globs: Vec<_> =
        operands.filter_map(|word| Some(Glob::new(&format!("{{{word},{word}/**}}")).ok()?.compile_matcher())).collect();
    let mut titles = HashMap::new();
    for file in files.iter().filter(|file| globs.iter().any(|glob| glob.is_match(file))) {
        let text = read_text(&context.dir.join(file)).unwrap_or_default();
        let found = regex!(r#""([^"\n]+)"|'([^'\n]+)'|\b((?i:test)\w+)"#).captures_iter(&text);
        for title in found.map(|found| found.extract::<1>().1[0]).collect::<HashSet<_>>() {
            titles.entry(title.to_owned()).and_modify(|file| *file = None).or_insert(Some(file.as_str()));
        }
    }
    titles
}
