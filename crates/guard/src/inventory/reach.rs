//! The tests of one side of a change, each with all the test code that it reaches: hooks, helpers, fixtures and tables.

use std::cell::{OnceCell, RefCell};
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Deref;
use std::rc::Rc;

use proofrun_languages::{Language, same_family};

use super::reader::{Reading, read};
use super::steps::{File, Mark, Role, Step};
use super::{TestRef, is_test_name, runs_examples};
use crate::classify::is_in_helper_folder;
use crate::{Change, Kind, Snapshot};
use proofrun_languages::paths::{folder_of, module_of, name_of, stem};

/// A step that a test reaches.
#[derive(Clone)]
pub(super) struct Reached {
    pub(super) file: Rc<File>,
    pub(super) at: usize,
    pub(super) by: By,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum By {
    Itself,
    /// It runs whatever the test says, as a hook does.
    Suite,
    Name(Rc<str>),
}

impl Deref for Reached {
    type Target = Step;

    fn deref(&self) -> &Step {
        &self.file.steps[self.at]
    }
}

impl Reached {
    pub(super) fn around(&self) -> impl Iterator<Item = &Step> {
        self.file.around(self.at).map(|outer| &self.file.steps[outer])
    }

    /// Whether it is in the test's own body.
    pub(super) fn is_own(&self) -> bool {
        self.by == By::Itself
    }

    pub(super) fn is_outside_tests(&self) -> bool {
        self.by == By::Suite && self.function.is_none()
    }

    pub(super) fn is_in_handler(&self) -> bool {
        self.around().any(|outer| outer.has(Mark::Handler))
    }

    /// Whether it is a row of a list that may be no table of cases.
    pub(super) fn is_listed(&self) -> bool {
        self.is_row() && self.file.steps[self.parent].has(Mark::Ordered)
    }

    /// Whether it is a row of one of several lists that are zipped.
    pub(super) fn is_in_a_column(&self) -> bool {
        self.file.steps[self.parent].tokens.iter().filter(|token| token.is("rows")).count() > 1
    }

    /// Whether it only logs, handles an error, or decides if other steps run. The `if` of a bare `fail()` is a check,
    /// and so is an arm beside one that fails.
    pub(super) fn only_guards(&self) -> bool {
        let fails = self.file.subtree(if self.is_arm() { self.parent } else { self.at }).iter().any(Step::only_fails);
        self.has(Mark::Log) || self.has(Mark::Handler) || (self.has(Mark::Condition) && !fails)
    }

    pub(super) fn source(&self) -> &str {
        &self.file.text[self.bytes.clone()]
    }

    /// Whether its source, or the value of a variable in it, has this word.
    pub(super) fn names_word(&self, word: &str) -> bool {
        self.source().split(|it: char| !it.is_alphanumeric() && it != '_').any(|own| own == word)
            || self.tokens.iter().any(|token| token.is(word))
    }

    /// Whether it is a check that its test makes once, whatever happens.
    pub(super) fn is_plain_check(&self) -> bool {
        let mut around = self.around().take_while(|outer| outer.role != Role::Test);
        let only_wraps = |it: &Step| it.role == Role::Nothing || (it.role == Role::Call && it.tokens.is_empty());
        self.role == Role::Check && self.by == By::Itself && around.all(only_wraps)
    }

    pub(super) fn quote(&self) -> String {
        self.file.quote(self.at)
    }

    pub(super) fn line(&self) -> u32 {
        self.file.line(self.bytes.start)
    }
}

pub(super) struct Test {
    /// Its path is empty if it stands for a file that checks things outside any test.
    pub(super) reference: TestRef,
    pub(super) file: Rc<File>,
    pub(super) steps: Vec<Reached>,
    /// The names that those use, each with whether it is always after a dot.
    pub(super) names: HashMap<Rc<str>, bool>,
    /// Those of the names that test code defines.
    pub(super) defined: HashSet<Rc<str>>,
}

pub(super) struct Side<'a> {
    change: &'a Change<'a>,
    tree: &'a dyn Snapshot,
    renamed: HashMap<Rc<str>, Rc<str>>,
    files: RefCell<HashMap<String, Option<Rc<File>>>>,
    suite: OnceCell<Vec<&'a str>>,
    modules: OnceCell<HashMap<&'a str, Vec<&'a str>>>,
}

fn is_loaded_with(file: &str, test: &str) -> bool {
    same_family(file, test)
        && Language::of(file).is_some_and(|language| (language.conventions.is_loaded_with)(file, test))
}

/// Whether a source file may have tests in it.
fn has_inline_tests(path: &str, text: &str) -> bool {
    Language::of(path)
        .is_some_and(|language| language.conventions.always_runs_doctests && language.replay.may_hold_tests(text))
}

pub(super) fn read_file(
    tree: &dyn Snapshot,
    path: &str,
    is_suite: bool,
    is_run: bool,
    renamed: &HashMap<Rc<str>, Rc<str>>,
) -> Option<File> {
    let (text, is_named) = (tree.text(path)?, is_test_name(tree, path));
    let is_test = |name: &str| is_suite && is_named(name);
    let has_doctests = is_run || Language::of(path).is_some_and(|language| language.conventions.always_runs_doctests);
    read(path, &text, &Reading { is_suite, has_doctests, is_test: &is_test, renamed })
}

/// Whether a step is only `test_total()`, which the runner calls anyway.
fn calls_a_test(file: &File, step: &Step) -> bool {
    let [name, _, _] = &step.tokens[..] else { return false };
    file.definitions.get(&name.text).is_some_and(|places| places.iter().all(|at| file.steps[*at].role == Role::Test))
}

/// Each test's step and name. Of two definitions that have one name, only the last exists.
pub(super) fn tests_of(file: &File) -> Vec<(usize, TestRef)> {
    let (mut line, mut counted) = (1, 0);
    let mut reference = |at: usize| {
        let holders = file.around(at).filter(|outer| !file.steps[*outer].has(Mark::Helper));
        let mut path: Vec<String> =
            [at].into_iter().chain(holders).filter_map(|it| Some(file.steps[it].names.first()?.to_string())).collect();
        path.reverse();
        let start = file.steps[at].bytes.start;
        if start < counted {
            (line, counted) = (1, 0);
        }
        (line, counted) = (line + file.text[counted..start].matches('\n').count() as u32, start);
        (at, TestRef { file: file.path.clone(), path, line })
    };
    let mut tests: Vec<_> =
        (0..file.steps.len()).filter(|at| file.steps[*at].role == Role::Test).map(&mut reference).collect();
    let last: HashMap<_, _> = tests.iter().map(|(at, test)| (test.path.clone(), *at)).collect();
    tests.retain(|(at, test)| last[&test.path] == *at || !file.steps[*at].has(Mark::Helper));
    tests
}

impl<'a> Side<'a> {
    pub(super) fn new(change: &'a Change<'a>, tree: &'a dyn Snapshot, renamed: HashMap<Rc<str>, Rc<str>>) -> Self {
        Self { change, tree, renamed, files: RefCell::default(), suite: OnceCell::new(), modules: OnceCell::new() }
    }

    fn is_suite(&self, path: &str) -> bool {
        // Its path does not say that a new `support/carts.js` is for tests, but no source may use it.
        let is_new_helper =
            || is_in_helper_folder(path) && self.change.is_new(path) && !self.change.is_used_by_source(path);
        Language::of(path).is_some()
            && (matches!(self.change.kind(path), Kind::Test | Kind::Support) || is_new_helper())
    }

    /// `None` if it cannot hold test code.
    pub(super) fn file(&self, path: &str) -> Option<Rc<File>> {
        let load = || {
            let (is_suite, is_run) = (self.is_suite(path), self.change.test_files.contains(path));
            let is_prose = [".md", ".rst", ".txt"].iter().any(|ending| path.ends_with(ending));
            let is_run = is_run
                || ((is_prose || Language::of(path).is_some_and(|it| !it.conventions.always_runs_doctests))
                    && runs_examples(self.change.base, path));
            let is_inline = || {
                self.change.kind(path) != Kind::Golden
                    && self.tree.text(path).is_some_and(|text| has_inline_tests(path, &text))
            };
            (is_suite || is_run || (Language::of(path).is_some() && is_inline()))
                .then(|| read_file(self.tree, path, is_suite, is_run, &self.renamed))?
                .map(Rc::new)
        };
        self.files.borrow_mut().entry(path.into()).or_insert_with(load).clone()
    }

    pub(super) fn suite(&self) -> &[&'a str] {
        self.suite.get_or_init(|| self.tree.paths().into_iter().filter(|path| self.is_suite(path)).collect())
    }

    /// The changed files, and the others of this side that may use changed test code.
    pub(super) fn affected(&self) -> BTreeSet<String> {
        let mut files: BTreeSet<String> = self.change.paths.iter().cloned().collect();
        let mut pending: Vec<&str> =
            self.change.paths.iter().map(String::as_str).filter(|path| self.is_suite(path)).collect();
        if pending.is_empty() {
            return files;
        }
        let imports = |path: &str| {
            let is_import = |line: &&str| {
                ["import", "require", "from ", "use ", "mod ", "::", "$", "\t\""].iter().any(|it| line.contains(it))
            };
            self.tree.text(path).unwrap_or_default().lines().filter(is_import).collect::<Vec<_>>().join("\n")
        };
        let is_shared_with_source =
            pending.iter().any(|path| self.change.kind(path) == Kind::Support || !path.contains("tests/"));
        let may_hold = |path: &&str| {
            is_shared_with_source
                && Language::of(path).is_some_and(|it| it.conventions.always_runs_doctests)
                && !self.is_suite(path)
        };
        let others = self.suite().iter().copied().chain(self.tree.paths().into_iter().filter(may_hold));
        let mut others: Vec<_> =
            others.filter(|path| !files.contains(*path)).map(|path| (path, OnceCell::new())).collect();
        while let Some(changed) = pending.pop() {
            let is_imported = !self.change.is_new(changed);
            let uses = |(path, text): &mut (&str, OnceCell<String>)| {
                is_loaded_with(changed, path)
                    || (is_imported
                        && same_family(changed, path)
                        && text.get_or_init(|| imports(path)).contains(module_of(changed)))
            };
            for (path, _) in others.extract_if(.., uses) {
                files.insert(path.into());
                pending.extend(self.is_suite(path).then_some(path));
            }
        }
        files
    }

    /// The file, and the other test code that is loaded with it.
    fn visible(&self, file: Rc<File>) -> Vec<Rc<File>> {
        let beside = self.suite().iter().filter(|other| **other != file.path && is_loaded_with(other, &file.path));
        let mut files: Vec<_> = [file.clone()].into_iter().chain(beside.filter_map(|path| self.file(path))).collect();
        let mut next = 0;
        while let Some(file) = files.get(next).cloned() {
            for import in file.steps.iter().filter(|step| step.has(Mark::Import)) {
                for path in self.imported(&file.path, import) {
                    if files.iter().all(|known| known.path != path) {
                        files.extend(self.file(path));
                    }
                }
            }
            next += 1;
        }
        files
    }

    /// The test code that an import in the file `from` can mean. Of files with one name, those are the nearest, and any
    /// whose folder it names.
    fn imported(&self, from: &str, import: &Step) -> Vec<&'a str> {
        let has = |word: &str| import.names.iter().any(|name| **name == *word);
        let shared = |path: &str| path.split('/').zip(from.split('/')).take_while(|(one, other)| one == other).count();
        let mut found = Vec::new();
        for namesakes in import.names.iter().filter_map(|name| self.modules().get(&**name)) {
            let mut named = namesakes.clone();
            // `./cart.js` is not `cart.test.js`.
            named.retain(|path| name_of(path).rsplit('.').skip(1).all(|part| has(part) || part == stem(path)));
            named.retain(|path| *path != from && same_family(path, from));
            let nearest = named.iter().map(|path| shared(path)).max();
            found.extend(
                named.into_iter().filter(|path| Some(shared(path)) == nearest || has(name_of(folder_of(path)))),
            );
        }
        found
    }

    /// The files of the suite, by the name that they are imported by.
    fn modules(&self) -> &HashMap<&'a str, Vec<&'a str>> {
        self.modules.get_or_init(|| {
            let mut modules = HashMap::<_, Vec<_>>::new();
            self.suite().iter().for_each(|path| modules.entry(module_of(path)).or_default().push(*path));
            modules
        })
    }

    fn inherits_tests(&self, file: &Rc<File>, class: &Step) -> bool {
        let has_tests = |other: &Rc<File>| {
            let mut bases = class.tokens.iter().filter_map(|base| other.definitions.get(&base.text)).flatten();
            bases.any(|at| other.steps[*at].role == Role::Suite)
        };
        class.tokens.iter().any(|base| file.origins.contains_key(&base.text))
            && self.visible(file.clone())[1..].iter().any(has_tests)
    }

    pub(super) fn tests(&self, path: &str) -> Vec<Test> {
        let Some(file) = self.file(path) else { return Vec::new() };
        let mut tests = tests_of(&file);
        // Checks outside any test, and classes whose tests are in another file, count as one more test.
        let is_loose = |at: &usize| {
            let step = &file.steps[*at];
            let is_heir = || step.has(Mark::Class) && step.role == Role::Definition && self.inherits_tests(&file, step);
            step.function.is_none() && !calls_a_test(&file, step) && (step.checks() || is_heir())
        };
        let loose: Vec<usize> =
            (0..file.steps.len()).filter(|_| self.change.kind(path) != Kind::Support).filter(is_loose).collect();
        tests.extend(loose.first().map(|_| (0, TestRef { file: path.into(), path: Vec::new(), line: 1 })));
        let files = if tests.is_empty() { Vec::new() } else { self.visible(file.clone()) };
        let focused: Vec<_> = (0..file.steps.len()).filter(|at| file.steps[*at].has(Mark::Focus)).collect();
        let ambient = RefCell::default();
        let test = |(at, reference)| {
            let (steps, taken, suites, names, defined) = Default::default();
            let mut walk = Walk { files: &files, ambient: &ambient, steps, taken, suites, names, defined };
            walk.test(if at == 0 { &loose } else { std::slice::from_ref(&at) });
            focused.iter().for_each(|step| walk.take(0, *step, &By::Suite));
            Test { reference, file: file.clone(), steps: walk.steps, names: walk.names, defined: walk.defined }
        };
        tests.into_iter().map(test).collect()
    }
}

/// A step, by its file's place in [`Walk::files`] and its own place there.
type At = (usize, usize);

struct Walk<'a> {
    /// The test's own is the first.
    files: &'a [Rc<File>],
    /// For each suite, the steps that run for all its tests.
    ambient: &'a RefCell<HashMap<At, Vec<usize>>>,
    steps: Vec<Reached>,
    taken: HashSet<At>,
    /// The suites, base classes and files whose hooks and definitions the test has.
    suites: HashSet<At>,
    names: HashMap<Rc<str>, bool>,
    defined: HashSet<Rc<str>>,
}

impl Walk<'_> {
    fn take(&mut self, file: usize, at: usize, by: &By) {
        if self.taken.insert((file, at)) {
            self.steps.push(Reached { file: self.files[file].clone(), at, by: by.clone() });
        }
    }

    fn test(&mut self, roots: &[usize]) {
        let own = self.files[0].clone();
        roots.iter().flat_map(|root| own.inside(*root)).for_each(|at| self.take(0, at, &By::Itself));
        let around = || roots.iter().flat_map(|root| own.around(*root)).filter(|at| own.steps[*at].role == Role::Suite);
        (0..self.files.len()).for_each(|file| self.enter((file, 0)));
        around().for_each(|suite| self.enter((0, suite)));
        // A class that inherits the test runs it with its own hooks and attributes.
        for class in around().filter(|at| own.steps[*at].has(Mark::Class)) {
            let inherits = |at: &usize| {
                own.steps[*at].has(Mark::Class)
                    && own.steps[*at].tokens.iter().any(|it| own.steps[class].names.contains(&it.text))
            };
            own.steps[0].children.iter().copied().filter(inherits).for_each(|heir| self.enter((0, heir)));
        }
        let mut next = 0;
        while let Some(step) = self.steps.get(next).cloned() {
            next += 1;
            if step.role == Role::Import {
                continue;
            }
            // A fixture that a test asks for runs whether or not the test uses it.
            let is_asked_for = step.role == Role::Test || (step.by == By::Suite && step.role == Role::Hook);
            for (name, is_member) in &step.mentions {
                self.mention(name, *is_member, is_asked_for);
                if let Some(original) = step.file.origins.get(name).and_then(|origin| origin.rsplit(' ').next()) {
                    self.mention(&original.into(), *is_member, is_asked_for);
                }
            }
        }
    }

    fn mention(&mut self, name: &Rc<str>, is_member: bool, is_asked_for: bool) {
        match self.names.get(name) {
            Some(was_member) if is_member || !was_member => return,
            _ => self.names.insert(name.clone(), is_member),
        };
        let by = if is_asked_for { By::Suite } else { By::Name(name.clone()) };
        for (file, definition) in self.find(name, is_member) {
            self.defined.insert(name.clone());
            let source = self.files[file].clone();
            // A test's own name leads to what takes its place, and not to the test whose place it took.
            let step = &source.steps[definition];
            if step.role == Role::Definition
                || (step.has(Mark::Helper) && !is_asked_for && (!is_member || step.may_be_a_member()))
            {
                source.inside(definition).for_each(|at| self.take(file, at, &by));
            }
        }
    }

    /// The definitions of a name in the test's suites. Failing those, any that it can mean.
    fn find(&self, name: &str, is_member: bool) -> Vec<At> {
        let all = self
            .files
            .iter()
            .enumerate()
            .flat_map(|(index, file)| file.definitions.get(name).into_iter().flatten().map(move |at| (index, *at)));
        let is_near = |(index, at): &At| {
            let file = &self.files[*index];
            let holder = file
                .around(*at)
                .find(|outer| file.steps[*outer].role == Role::Suite || file.steps[*outer].has(Mark::Class));
            self.suites.contains(&(*index, holder.unwrap_or(0)))
        };
        let mut near: Vec<_> = all.clone().filter(is_near).collect();
        // The nearest file's hides the others, unless it builds on them, as a fixture that asks for its own name does.
        let distance = |(index, _): &At| (*index > 0, Reverse(self.files[*index].path.matches('/').count()));
        let extends = |(index, at): &At| {
            self.files[*index].steps[*at].mentions.iter().filter(|(used, _)| **used == *name).count() > 1
        };
        let is_ambient = |(index, _): &At| *index == 0 || is_loaded_with(&self.files[*index].path, &self.files[0].path);
        if let Some(nearest) = near
            .iter()
            .map(distance)
            .min()
            .filter(|_| !is_member && !near.iter().any(extends) && near.iter().all(is_ambient))
        {
            near.retain(|found| distance(found) == nearest);
        }
        // A member can be imported from its class, by name or with all the others.
        let is_imported = |class: &Step| {
            let own = &self.files[0];
            own.steps[0].children.iter().any(|at| {
                let (step, has) = (&own.steps[*at], |word: &str| own.steps[*at].names.iter().any(|it| **it == *word));
                let takes_it = || has(name) || own.text[step.bytes.clone()].contains(".*");
                step.has(Mark::Import) && class.names.iter().any(|it| has(it)) && takes_it()
            })
        };
        let is_in_class = |(index, at): &At| {
            let mut around = self.files[*index].around(*at).map(|it| &self.files[*index].steps[it]);
            around.find(|it| it.has(Mark::Class)).is_some_and(|class| !is_imported(class))
        };
        if near.is_empty() { all.filter(|found| !is_in_class(found)).collect() } else { near }
    }

    fn enter(&mut self, (index, suite): At) {
        if !self.suites.insert((index, suite)) {
            return;
        }
        let file = self.files[index].clone();
        let find = || {
            let (mut found, mut pending) = (vec![suite], file.steps[suite].children.clone());
            while let Some(at) = pending.pop() {
                let is_loose = index == 0 && file.steps[at].checks() && file.steps[at].function.is_none();
                if !matches!(file.steps[at].role, Role::Suite | Role::Test | Role::Definition) && !is_loose {
                    found.push(at);
                    pending.extend(&file.steps[at].children);
                } else if file.steps[at].role == Role::Definition
                    && file.steps[at].function.is_some()
                    && !file.steps[at].has(Mark::Member)
                {
                    found.extend(file.inside(at));
                }
            }
            found.sort_unstable();
            found
        };
        let ambient = self.ambient.borrow_mut().entry((index, suite)).or_insert_with(find).clone();
        ambient.into_iter().for_each(|at| self.take(index, at, &By::Suite));
        for base in file.steps[suite].tokens.iter().filter(|_| file.steps[suite].has(Mark::Class)) {
            for (other, at) in self.find(&base.text, false) {
                if self.files[other].steps[at].has(Mark::Class) {
                    self.names.insert(base.text.clone(), false);
                    self.defined.insert(base.text.clone());
                    self.enter((other, at));
                }
            }
        }
    }
}
