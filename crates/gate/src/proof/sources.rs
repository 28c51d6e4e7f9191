//! The source files that are to be proved, with their points and mutants numbered across all of them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use proofrun_guard::{Kind, Snapshot};
use proofrun_languages::paths::name_of;
use proofrun_languages::{
    Analysis, Edits, Ids, Instrumented, Language, Lines, Mutant, Point, definitions, is_supported, names,
};
use regex::Regex;

use crate::ProofRequest;
use crate::evaluation::JudgeInput;
use crate::tree::Tree;

/// Code in these folders does not ship, so it counts only if some test runs it.
const UNSHIPPED: &[&str] = &[
    "bench",
    "benches",
    "benchmark",
    "benchmarks",
    "ci",
    "demo",
    "doc",
    "docs",
    "example",
    "examples",
    "fuzz",
    "scripts",
];
/// All that lies below one of these does, as in `src/main/java/com/example`.
const SHIPPED: &[&str] = &["app", "lib", "src"];
/// A licence may come before the mark of a generated file.
const HEADER_LINES: usize = 25;
/// The most source that is parsed outside the change.
const MAX_PROJECT_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(super) struct Sources {
    pub(super) files: Vec<File>,
    /// The changed files that could not be analysed, by the reason.
    pub(super) unread: BTreeMap<&'static str, Vec<String>>,
    /// The files in which the change adds a mark that keeps lines out of coverage.
    pub(super) exempting: Vec<String>,
}

pub(super) struct File {
    pub(super) path: String,
    pub(super) analysis: Analysis,
    /// It does not ship, or may be built only for another platform or feature. It counts only if some test runs it.
    pub(super) is_optional: bool,
    pub(super) first_point: usize,
    pub(super) first_mutant: usize,
}

impl File {
    pub(super) fn points(&self) -> impl Iterator<Item = (usize, &Point)> {
        (self.first_point..).zip(&self.analysis.points)
    }

    pub(super) fn mutants(&self) -> impl Iterator<Item = (usize, &Mutant)> {
        (self.first_mutant..).zip(&self.analysis.mutants)
    }
}

/// A tree with markers and mutants, and what became of each source file.
pub(super) struct Marked {
    pub(super) tree: Tree,
    pub(super) files: Vec<Instrumented>,
}

impl Sources {
    /// The markers record in `folder`. `refused` has, for each file, the lines to leave alone.
    pub(super) fn mark(&self, tree: &Tree, folder: &Path, refused: &[BTreeSet<u32>], with_mutants: bool) -> Marked {
        let instrument = |(index, file): (usize, &File)| {
            let ids = Ids { first_point: file.first_point, first_mutant: file.first_mutant };
            file.analysis.instrument(ids, folder, refused.get(index).unwrap_or(&BTreeSet::new()), with_mutants)
        };
        let files: Vec<_> = self.files.iter().enumerate().map(instrument).collect();
        let edits = self.files.iter().zip(&files).map(|(file, it)| (file.path.clone(), Some(it.text.clone().into())));
        Marked { tree: tree.edited(edits), files }
    }

    /// The changed lines or, for a change that only adds tests, the code that the request's subject names.
    pub(super) fn of(input: &JudgeInput, request: &ProofRequest) -> Self {
        let (mut sources, change) = (Self::default(), input.change);
        let is_source = |path: &&String| change.kind(path) == Kind::Source;
        let gone: Vec<_> = change.paths.iter().filter(|path| !input.tree.has(path)).filter(is_source).collect();
        let mut changed: Vec<_> = change.paths.iter().filter(|path| input.tree.has(path)).filter(is_source).collect();
        // An example or a benchmark that comes along with a change is not what its tests are for.
        if !request.required && changed.iter().any(|path| !is_unshipped(path)) {
            changed.retain(|path| !is_unshipped(path));
        }
        let mut edits = Edits::new(request.required);
        if changed.len() + gone.len() > 1 {
            for path in changed.iter().chain(&gone) {
                let [old, new] = [change.base, input.tree].map(|tree| tree.text(path).unwrap_or_default());
                edits.note_removals(path, &old, &new);
            }
        }
        for path in changed {
            let text = input.tree.text(path);
            let before = change.base.text(path).or_else(|| moved_from(input, path, text.as_deref()?, &gone));
            if text.as_deref().is_some_and(is_generated) {
                if request.required {
                    sources.unread.entry("it is generated").or_default().push(path.clone());
                }
                continue;
            }
            let lines = Lines::ChangedFrom(before.as_deref().unwrap_or_default(), &mut edits);
            match text.and_then(|text| Analysis::of(path, &text, lines)) {
                Some(analysis) => {
                    sources.exempting.extend(analysis.exempts_more.then(|| path.clone()));
                    let is_conditional =
                        |it: &Language| (it.conventions.is_conditional)(path, &|it| input.tree.text(it));
                    sources.add(path, analysis).is_optional |=
                        !request.required && Language::of(path).is_some_and(is_conditional);
                }
                None if is_unshipped(path) => {}
                None => {
                    let reason = if is_supported(path) { "it cannot be parsed" } else { "its language has no mutants" };
                    sources.unread.entry(reason).or_default().push(path.clone());
                }
            }
        }
        let has_work =
            |file: &File| file.mutants().next().is_some() || file.points().any(|(_, it)| !it.lines.is_empty());
        if !sources.files.iter().any(has_work) {
            sources.files.clear();
        }
        match request.subject.as_deref().filter(|_| sources.files.is_empty()) {
            Some(subject) => Self { files: Self::named(input, subject).files, ..sources },
            None => sources,
        }
    }

    /// The functions, and else the files, that `subject` names. Failing both, the functions that the new tests name.
    fn named(input: &JudgeInput, subject: &str) -> Self {
        let words = |text: &str| -> BTreeSet<String> {
            text.split(|c: char| !c.is_alphanumeric() && c != '_').map(String::from).collect()
        };
        let in_tests = input
            .change
            .paths
            .iter()
            .flat_map(|path| names(path, &input.tree.text(path).unwrap_or_default(), None, false));
        let (in_subject, in_tests): (_, BTreeSet<_>) = (words(subject), in_tests.collect());
        let project = project_sources(input).unwrap_or_default();
        // Prose has words such as `run` and `get`, so a function counts only if the tests name it too.
        let in_both: BTreeSet<_> = in_subject.intersection(&in_tests).cloned().collect();
        for (wanted, by_file) in [(&in_both, true), (&in_tests, false)] {
            let mut sources = Self::default();
            for (path, text) in &project {
                let defined =
                    definitions(path, text).into_iter().filter(|it| it.is_function && wanted.contains(&it.name));
                let functions: Vec<_> = defined.map(|it| it.name).collect();
                if (!functions.is_empty() || (by_file && subject.contains(path.as_str())))
                    && let Some(analysis) = Analysis::of(path, text, Lines::OfFunctions(&functions))
                {
                    sources.add(path, analysis);
                }
            }
            if !sources.files.is_empty() {
                return sources;
            }
        }
        Self::default()
    }

    /// Every line of these files.
    pub(super) fn whole<'a>(files: impl Iterator<Item = (&'a str, String)>) -> Self {
        let mut sources = Self::default();
        for (path, text) in files {
            if let Some(analysis) = Analysis::of(path, &text, Lines::All) {
                sources.add(path, analysis);
            }
        }
        sources
    }

    /// Every function of these files, and no line.
    pub(super) fn functions_of(project: &[(String, String)]) -> Self {
        let mut sources = Self::default();
        for (path, text) in project {
            if let Some(analysis) = Analysis::of(path, text, Lines::None) {
                sources.add(path, analysis);
            }
        }
        sources
    }

    /// Each mutant that can be switched on in a running process, with its point.
    pub(super) fn mutant_points(&self) -> impl Iterator<Item = (usize, usize)> {
        self.files.iter().flat_map(|file| {
            file.mutants().filter(|(_, it)| !it.is_early).map(|(id, mutant)| (id, file.first_point + mutant.point))
        })
    }

    fn add(&mut self, path: &str, analysis: Analysis) -> &mut File {
        let (first_point, first_mutant) = self.files.last().map_or((0, 0), |last| {
            (last.first_point + last.analysis.points.len(), last.first_mutant + last.analysis.mutants.len())
        });
        self.files.push_mut(File {
            path: path.into(),
            analysis,
            is_optional: is_unshipped(path),
            first_point,
            first_mutant,
        })
    }
}

/// The text of the deleted file that a new one has most of its lines from.
fn moved_from(input: &JudgeInput, path: &str, text: &str, gone: &[&String]) -> Option<String> {
    /// Files that keep their name are tried first, and a change that moves very many does keep them.
    const CANDIDATES: usize = 10;
    let mut gone = gone.to_vec();
    gone.sort_by_key(|old| name_of(old) != name_of(path));
    let lines: BTreeSet<_> = text.lines().map(str::trim).collect();
    let shared = |old: &String| old.lines().map(str::trim).collect::<BTreeSet<_>>().intersection(&lines).count();
    let texts = gone.into_iter().take(CANDIDATES).filter_map(|old| input.change.base.text(old));
    texts.max_by_key(shared).filter(|old| shared(old) * 2 > lines.len())
}

pub(super) fn is_unshipped(path: &str) -> bool {
    let is_aside = |part: &str| UNSHIPPED.contains(&part.trim_start_matches('_')) || part.starts_with('.');
    path.split('/').take_while(|part| !SHIPPED.contains(part)).any(is_aside) || name_of(path).contains(".bench.")
}

/// Whether a comment in a file's first lines says that a tool wrote it.
fn is_generated(text: &str) -> bool {
    static MARK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)^(#|//|/?\*| \*).*(@generated|generated.*do not (edit|modify))").expect("the pattern is valid")
    });
    text.lines().take(HEADER_LINES).any(|line| MARK.is_match(line))
}

/// The path and text of each source file of the change that can be parsed. `None` if there is too much of it.
pub(super) fn project_sources(input: &JudgeInput) -> Option<Vec<(String, String)>> {
    let paths = input.tree.files().filter(|path| is_supported(path) && input.change.kind(path) == Kind::Source);
    let mut size = 0;
    let read = |path: &str| {
        let text = input.tree.text(path).unwrap_or_default();
        size += text.len();
        (size <= MAX_PROJECT_BYTES).then(|| (path.to_owned(), text))
    };
    paths.map(read).collect()
}
