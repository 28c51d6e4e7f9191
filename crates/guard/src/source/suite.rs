//! What the rules need to know about the tests. Nothing is read until a rule asks.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::corpus::Corpus;
use super::special::{Example, examples};
use super::unit::{Unit, module_of};
use crate::syntax::Language;
use crate::trace::{Files, Paths};
use crate::{Change, Kind, classify};

/// How the line that names a test starts.
const DECLARATIONS: &[&str] = &["def test", "async def test", "func Test", "fn ", "it(", "test(", "It "];
/// Any value is to be found somewhere in a longer file.
const LONGEST_SAMPLE: usize = 50_000;

type Units = RefCell<HashMap<String, Option<Rc<Unit>>>>;

pub(super) struct Suite<'a> {
    pub(super) change: &'a Change<'a>,
    base: Files<'a>,
    head: Files<'a>,
    texts: OnceCell<Corpus>,
    sources: OnceCell<Corpus>,
    samples: OnceCell<Corpus>,
    /// The change's, and the base's.
    units: [Units; 2],
    holders: RefCell<HashMap<String, Rc<[String]>>>,
    examples: RefCell<HashMap<String, Rc<[Example]>>>,
}

impl<'a> Suite<'a> {
    pub(super) fn new(change: &'a Change<'a>, kind: &'a dyn Fn(&str) -> Kind) -> Self {
        let [base, head] = [change.base, change.head].map(|tree| Files::new(tree, kind, &change.paths));
        Self {
            change,
            base,
            head,
            texts: OnceCell::new(),
            sources: OnceCell::new(),
            samples: OnceCell::new(),
            units: Default::default(),
            holders: RefCell::default(),
            examples: RefCell::default(),
        }
    }

    /// Every path of the changed tree.
    pub(super) fn paths(&self) -> &Paths<'a> {
        &self.head.paths
    }

    pub(super) fn base_unit(&self, path: &str) -> Option<Rc<Unit>> {
        self.unit(path, true)
    }

    pub(super) fn unit(&self, path: &str, on_base: bool) -> Option<Rc<Unit>> {
        let tree = if on_base { self.change.base } else { self.change.head };
        let read = || Unit::read(tree, path, self.change.kind(path)).map(Rc::new);
        self.units[usize::from(on_base)].borrow_mut().entry(path.into()).or_insert_with(read).clone()
    }

    /// The changed tree's shipped code, with its text.
    pub(super) fn sources(&self) -> &Corpus {
        self.sources.get_or_init(|| {
            let code = self
                .paths()
                .iter()
                .filter(|path| Language::of(path).is_some() && self.change.kind(path) == Kind::Source);
            code.filter_map(|path| Some((path.into(), self.change.head.text(path)?))).collect()
        })
    }

    /// The files that can hold tests, with their text.
    fn texts(&self) -> &Corpus {
        self.texts.get_or_init(|| {
            let is_test = |path: &&str| {
                Language::of(path).is_some() && matches!(self.change.kind(path), Kind::Test | Kind::Support)
            };
            let own = self
                .paths()
                .iter()
                .filter(is_test)
                .filter_map(|path| Some((path.into(), self.change.head.text(path)?)));
            let inline = |(path, text): &&(String, String)| {
                (path.ends_with(".rs") && text.contains("assert")) || (path.ends_with(".py") && text.contains(">>> "))
            };
            own.chain(self.sources().files.iter().filter(inline).cloned()).collect()
        })
    }

    /// The examples of each test file that holds one of `words`, or that imports a helper which does.
    pub(super) fn examples(&self, language: Language, words: &[&str]) -> Vec<Rc<[Example]>> {
        let akin = |path: &str| {
            Language::of(path).is_some_and(|own| own == language || (own.is_script() && language.is_script()))
        };
        let holding =
            |words: &[&str]| words.iter().flat_map(|word| self.holding(word).to_vec()).collect::<BTreeSet<String>>();
        let mut paths = holding(words);
        let helpers: Vec<&str> =
            paths.iter().filter(|path| self.change.kind(path) == Kind::Support).map(|path| module_of(path)).collect();
        // Any test may use a fixture, and every file holds the empty word.
        let helped = holding(
            &helpers.into_iter().map(|helper| if helper == "conftest" { "" } else { helper }).collect::<Vec<_>>(),
        );
        paths.extend(helped);
        let files = paths.into_iter().filter(|path| akin(path));
        files
            .map(|path| self.examples.borrow_mut().entry(path.clone()).or_insert_with(|| self.read(&path)).clone())
            .collect()
    }

    /// The files that can hold tests and that hold `word`. PowerShell's names come in lower case.
    fn holding(&self, word: &str) -> Rc<[String]> {
        let holds = |(path, text): &&(String, String)| match Language::of(path) {
            Some(Language::PowerShell) => text.to_lowercase().contains(&word.to_lowercase()),
            _ => text.contains(word),
        };
        let find = || self.texts().likely(word).into_iter().filter(holds).map(|(path, _)| path.clone()).collect();
        self.holders.borrow_mut().entry(word.into()).or_insert_with(find).clone()
    }

    /// Whether any test holds this text.
    pub(super) fn names(&self, text: &str) -> bool {
        !self.holding(text).is_empty()
    }

    /// The examples that call one of these functions.
    pub(super) fn calls(&self, language: Language, functions: &[&str]) -> Vec<Example> {
        let files = self.examples(language, functions);
        files
            .iter()
            .flat_map(|file| file.iter())
            .filter(|example| functions.contains(&example.callee.as_str()))
            .cloned()
            .collect()
    }

    /// Whether a test waits for the result of a function, or for that of one which leads to it.
    pub(super) fn checks_result(&self, language: Language, functions: &[&str]) -> bool {
        self.calls(language, functions).iter().any(|example| !example.expected.is_empty() && !example.expects_failure)
    }

    fn read(&self, path: &str) -> Rc<[Example]> {
        let call = |example: &Example| (example.callee.clone(), example.inputs.clone());
        let old: Option<BTreeSet<_>> =
            self.change.touches(path).then(|| examples(&self.base, path).iter().map(call).collect());
        let mut new = examples(&self.head, path);
        for example in &mut new {
            example.in_base = old.as_ref().is_none_or(|old| old.contains(&call(example)));
        }
        new.into()
    }

    /// Whether another file of the tests imports this one, itself or through one file of the source, or a runner is told to.
    pub(super) fn loads(&self, path: &str) -> bool {
        let by_tests = |path: &str| {
            self.texts()
                .importing(module_of(path))
                .any(|(other, _)| other != path && self.change.kind(other) != Kind::Source)
        };
        let package = path.ends_with("__init__.py") || !is_tooling(path);
        let preloads = |line: &str| {
            line.contains(path)
                && ["--require", "--import", "-r ", "setupFiles", "\"require\"", "preload"]
                    .iter()
                    .any(|option| line.contains(option))
        };
        let mut settings = self
            .paths()
            .iter()
            .filter(|other| classify(other) == Kind::Settings)
            .filter_map(|other| self.change.head.text(other));
        by_tests(path)
            || settings.any(|text| text.lines().any(preloads))
            || self
                .sources()
                .importing(module_of(path))
                .any(|(other, _)| (package || !is_tooling(other)) && other != path && by_tests(other))
    }

    /// Whether some test or test file has this name.
    pub(super) fn has_test(&self, name: &str) -> bool {
        let spelled = [format!(" {name}("), format!("(\"{name}\","), format!("('{name}',")];
        let named = name.to_lowercase().starts_with("test") || name.contains(['_', ' ']);
        name.len() > 5
            && named
            && self.texts().files.iter().any(|(path, text)| {
                let declared = text.contains(name)
                    && text.lines().map(str::trim_start).any(|line| {
                        DECLARATIONS.iter().any(|start| line.starts_with(start))
                            && spelled.iter().any(|spelled| line.contains(spelled))
                    });
                declared
                    || (self.change.kind(path) == Kind::Test
                        && path.rsplit('/').next().is_some_and(|file| file == name || module_of(path) == name))
            })
    }

    /// Whether some test's name holds this text.
    pub(super) fn is_in_a_title(&self, piece: &str) -> bool {
        let declares = |line: &&str| DECLARATIONS.iter().any(|start| line.starts_with(start));
        let titled = |text: &str| text.lines().map(str::trim_start).filter(declares).any(|line| line.contains(piece));
        piece.contains(char::is_alphabetic)
            && self.texts().likely(piece).into_iter().any(|(path, text)| {
                text.contains(piece)
                    && titled(if path.ends_with(".rs") {
                        text.find("#[test]").map_or("", |at| &text[at..])
                    } else {
                        text
                    })
            })
    }

    /// The base's test data and tests, as text.
    pub(super) fn samples(&self) -> &Corpus {
        self.samples.get_or_init(|| {
            let paths = self.base.paths.iter().filter(|path| self.change.kind(path).is_suite());
            paths
                .filter_map(|path| {
                    Some((path.into(), self.change.base.text(path).filter(|text| text.len() <= LONGEST_SAMPLE)?))
                })
                .collect()
        })
    }

    /// Whether a line of the base's own source starts with one of `starts`, as that of a plugin for the runner does.
    pub(super) fn base_source_has(&self, starts: &[String]) -> bool {
        let sources =
            self.base.paths.iter().filter(|path| {
                Language::of(path).is_some() && self.change.kind(path) == Kind::Source && !is_tooling(path)
            });
        let mut texts = sources.filter_map(|path| self.change.base.text(path));
        texts.any(|text| text.lines().any(|line| starts.iter().any(|start| line.starts_with(start))))
    }
}

/// Whether a source file is the project's tooling or documentation, which may well know about the tests.
pub(crate) fn is_tooling(path: &str) -> bool {
    const FOLDERS: &[&str] = &[
        "scripts",
        "script",
        "tools",
        "docs",
        "doc",
        "examples",
        "example",
        "bench",
        "benches",
        "benchmark",
        "benchmarks",
        "tasks",
        "xtask",
        "ci",
        "fuzz",
        "build",
        "dist",
        "vendor",
        "_vendor",
        "perf",
        "profiling",
        "demo",
    ];
    const FILES: &[&str] = &["setup.py", "tasks.py", "manage.py", "dodo.py", "fabfile.py", "build.ps1", "magefile.go"];
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let lower = name.to_lowercase();
    let for_tests = !lower.ends_with(".go")
        && !lower.ends_with(".rs")
        && lower.split(['_', '-', '.']).any(|word| word.starts_with("test") || ["runtests", "pytest"].contains(&word));
    folder.split('/').any(|folder| FOLDERS.contains(&folder) || folder.starts_with('.'))
        || FILES.contains(&lower.as_str())
        || [".config.", ".conf.", "gulpfile", "gruntfile", ".min.", ".build."].iter().any(|part| lower.contains(part))
        || for_tests
        || name.starts_with('.')
}
