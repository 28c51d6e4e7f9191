//! Loads a file, finds its tests, and follows each from a clean start.

use std::collections::{BTreeSet, HashMap};

use super::event::{Case, Event, Role, Site, Test, guard};
use super::files::{Files, folder_of, folders_above, join};
use super::machine::{FUEL, Flow, Machine};
use super::suites::Suite;
use crate::lower::{doctests, lower};
use crate::syntax::{Language, Parsed};
use crate::term::{Tag, Term, keyword};
use crate::{Kind, TestRef};

/// A test that has been found and not yet followed.
#[derive(Clone)]
pub(super) struct Pending {
    /// Its suites and itself, as places in the machine's `suites`.
    pub(super) nesting: Vec<usize>,
    pub(super) line: u32,
    pub(super) body: Term,
    pub(super) arguments: Vec<Term>,
    pub(super) guards: Vec<Term>,
}

#[derive(Default)]
pub(crate) struct Traced {
    pub(crate) tests: Vec<Test>,
    /// The files of test code that the tests lean on.
    pub(crate) read: BTreeSet<String>,
    /// The file that each name of the code under test is imported from.
    pub(crate) origins: HashMap<String, String>,
}

/// The tests of one file, doctests included.
pub(crate) fn trace(files: &Files, path: &str) -> Traced {
    let Some(text) = files.snapshot.text(path) else { return Traced::default() };
    let language = Language::of(path);
    let inline = match language {
        Some(Language::Rust) => text.contains("test"),
        _ => {
            files.kind(path) == Kind::Source
                && files.reported.is_some_and(|files| files.contains(path))
                && text.contains("test")
        }
    };
    let mut traced = match language.filter(|_| files.kind(path) == Kind::Test || inline).zip(files.lowered(path)) {
        Some((language, body)) => Machine::new(files, language, path).file(path, &body),
        None => Traced::default(),
    };
    let examples = [">>>", "```", "~~~"].iter().any(|mark| text.contains(mark));
    let parsed = language.filter(|_| examples).map(|language| Parsed::new(language, text.as_str()));
    for doctest in if examples { doctests(path, &text, parsed.as_ref()) } else { Vec::new() } {
        let mut machine = Machine::new(files, doctest.code.language, path);
        machine.collecting = true;
        machine.exec(&lower(&doctest.code, true));
        let mut cases: Vec<Case> = machine.tests(path).into_iter().flat_map(|test| test.cases).collect();
        for event in cases.iter_mut().flat_map(|case| &mut case.events) {
            event.site.line = (event.site.line + doctest.line).saturating_sub(2);
            event.origin.line = (event.origin.line + doctest.line).saturating_sub(2);
        }
        let reference = TestRef { file: path.to_owned(), path: doctest.path, line: doctest.line };
        let reference =
            if reference.path.is_empty() { TestRef { path: vec![String::new()], ..reference } } else { reference };
        traced.tests.push(Test { reference, cases, doctest: true });
    }
    Traced { tests: merged(traced.tests), ..traced }
}

/// Tests of one name are one test with several cases.
fn merged(runs: Vec<Test>) -> Vec<Test> {
    let mut places = HashMap::new();
    let mut tests: Vec<Test> = Vec::new();
    for run in runs {
        let place = *places.entry((run.reference.path.clone(), run.doctest)).or_insert(tests.len());
        match tests.get_mut(place).filter(|_| !run.reference.path.is_empty()) {
            Some(known) => known.cases.extend(run.cases),
            None => tests.push(run),
        }
    }
    tests
}

impl Machine<'_> {
    fn file(mut self, path: &str, body: &Term) -> Traced {
        let scope = self.surroundings(path);
        let scope = self.new_scope(scope);
        self.loaded.insert(path.to_owned(), scope);
        self.follow(path, body, scope, true);
        self.scope = scope;
        let tests = self.tests(path);
        Traced { tests, read: self.read, origins: self.origins }
    }

    /// Loads what the runner loads before the file, and gives the scope that the file shares with it, if any.
    fn surroundings(&mut self, path: &str) -> Option<usize> {
        let files = self.files;
        if self.language == Language::Go {
            let scope = self.new_scope(None);
            let package: Vec<&str> =
                files.paths.in_folder(folder_of(path)).filter(|other| other.ends_with("_test.go")).collect();
            // Twice, since a variable may be used in a file that is read before the one that declares it.
            for other in package.iter().chain(&package) {
                self.events.clear();
                let Some(body) = files.lowered(other) else { continue };
                self.follow(other, &body, scope, false);
            }
            let set_up = package.iter().filter_map(|other| files.lowered(other)).collect::<Vec<_>>();
            let set_up = set_up.iter().flat_map(|file| file.kids().iter().take(1).flat_map(Term::kids));
            for function in set_up.filter(|item| item.is(Tag::Let) && matches!(item[0].text(), "init" | "TestMain")) {
                let body = self.in_scope(scope, |machine| machine.eval(&function[1]));
                let mark = self.events.len();
                self.subtest(&body, vec![Term::name("m")], Vec::new());
                let later = self.events.split_off(mark);
                self.events.extend(later.into_iter().filter(|event| event.role == Role::Replace));
            }
            return Some(scope);
        }
        let mut folders: Vec<&str> = folders_above(path).collect();
        folders.reverse();
        for folder in folders {
            if self.language == Language::Python {
                for name in ["__init__.py", "conftest.py"] {
                    self.load(&join(folder, name));
                }
            } else if self.language.is_script() {
                for other in files.set_up_in(folder) {
                    self.load(&other);
                }
            }
        }
        None
    }

    /// A Rust module or a Go file, whose tests are those of its functions that are marked or named as tests.
    pub(super) fn module(&mut self, module: &Term) {
        let name = module.text();
        let scope = if name.is_empty() { self.scope } else { self.new_scope(Some(self.scope)) };
        if !name.is_empty() {
            self.name_module(name, scope);
        }
        let attributes = self.decorators(&module[1]);
        self.suites.push(Suite { title: (!name.is_empty()).then(|| name.to_owned()), ..Suite::default() });
        self.nesting.push(self.suites.len() - 1);
        let first = self.closures.len();
        self.under(self.attribute_guards(&attributes), |machine| {
            // Inner modules come last, since they see all that this one defines.
            let (inner, items): (Vec<Term>, Vec<Term>) =
                module[0].kids().iter().cloned().partition(|item| item.is(Tag::Mod));
            machine.in_scope(scope, |machine| machine.exec(&Term::of(Tag::Block, items)));
            for (_, function) in
                machine.names(scope).into_iter().filter(|(_, value)| value.marks().handle as usize > first)
            {
                machine.offer(function, scope);
            }
            machine.in_scope(scope, |machine| inner.iter().for_each(|inner| machine.exec(inner)));
        });
        self.nesting.pop();
    }

    /// A feature that is on by default keeps no test from running.
    fn attribute_guards(&self, attributes: &[Term]) -> Vec<Term> {
        let is_on = |guard: &Term| {
            let feature = guard.kids().first().and_then(|condition| condition.text().strip_prefix("feature="));
            guard.text() == "built only for"
                && feature.is_some_and(|name| self.files.is_default_feature(&self.site.file, name.trim_matches('"')))
        };
        attributes.iter().flat_map(attribute_guards).filter(|guard| !is_on(guard)).collect()
    }

    fn offer(&mut self, function: Term, scope: usize) {
        let Some(closure) = self.closure(&function).cloned().filter(|closure| closure.scope == scope) else { return };
        let name = closure.func.text();
        let named = |prefix: &&str| name.strip_prefix(prefix).is_some_and(|rest| !rest.starts_with(char::is_lowercase));
        let is_go_test =
            self.language == Language::Go && name != "TestMain" && ["Test", "Example", "Fuzz"].iter().any(named);
        if !is_go_test && !closure.decorators.contains(&Term::string("test")) {
            return;
        }
        let cases = closure.decorators.iter().filter(|attribute| {
            matches!(attribute.word(), "case" | "test_case") || attribute.text().starts_with("case")
        });
        let mut rows: Vec<Vec<Term>> = cases.map(|case| case.arguments().to_vec()).collect();
        if rows.is_empty() {
            let unknown = (0..closure.func[0].kids().len())
                .map(|index| Term::other("any", [Term::number(index), closure.func[0][index][1].clone()]));
            rows.push(if is_go_test { vec![Term::leaf(Tag::Context, "t")] } else { unknown.collect() });
        }
        self.suites.push(Suite { title: Some(name.to_owned()), ..Suite::default() });
        self.nesting.push(self.suites.len() - 1);
        self.under(self.attribute_guards(&closure.decorators), |machine| {
            rows.into_iter().for_each(|row| machine.register(closure.site.line, function.clone(), row));
        });
        self.nesting.pop();
    }

    fn tests(&mut self, path: &str) -> Vec<Test> {
        let mut tests = Vec::new();
        let mut loading = std::mem::take(&mut self.events);
        let shared: Vec<Event> = loading
            .iter()
            .filter(|event| matches!(event.role, Role::Step | Role::Replace | Role::Define))
            .cloned()
            .collect();
        let reference = |path_in_file: Vec<String>, line| TestRef { file: path.to_owned(), path: path_in_file, line };
        if self.language == Language::Python {
            let found = self.python_tests(path);
            let rows = std::mem::take(&mut self.events).into_iter().filter(|event| event.role == Role::Check);
            loading.extend(rows.map(|row| Event { origin: Site { file: path.into(), line: 1 }, ..row }));
            for (name, line, plan) in found {
                let case = self.case(&shared, |machine| machine.python_case(&plan));
                tests.push(Test { reference: reference(name, line), cases: vec![case], doctest: false });
            }
        }
        let pending = std::mem::take(&mut self.pending);
        let focused = |machine: &Self, test: &Pending| test.nesting.iter().any(|suite| machine.suites[*suite].only);
        let any_focused = pending.iter().any(|test| focused(self, test));
        for mut test in pending {
            test.guards.extend((any_focused && !focused(self, &test)).then(|| guard("left out by only", [])));
            let name = test.nesting.iter().filter_map(|suite| self.suites[*suite].title.clone()).collect();
            self.origin = Site { file: path.into(), line: test.line };
            let case =
                self.case(&shared, |machine| machine.under(test.guards.clone(), |machine| machine.registered(&test)));
            tests.push(Test { reference: reference(name, test.line), cases: vec![case], doctest: false });
        }
        let here = |event: &Event| *event.origin.file == *path || event.role != Role::Check && event.role != Role::Step;
        let events: Vec<Event> = loading.into_iter().filter(here).collect();
        tests.push(Test { reference: reference(Vec::new(), 1), cases: vec![Case::new(events, 0)], doctest: false });
        tests
    }

    fn registered(&mut self, test: &Pending) {
        let hooks = |machine: &Self, pick: fn(&Suite) -> &Vec<Term>| -> Vec<Term> {
            test.nesting.iter().flat_map(|suite| pick(&machine.suites[*suite])).cloned().collect()
        };
        let context = || vec![Term::leaf(Tag::Context, "t")];
        for hook in hooks(self, |suite| &suite.before) {
            match hook.kids() {
                [block, scope] => self.in_scope(scope.text().parse().unwrap_or(0), |machine| machine.exec(block)),
                _ => drop(self.apply(hook, context())),
            }
        }
        let attributes = self.closure(&test.body).map(|closure| closure.decorators.clone()).unwrap_or_default();
        let run = |machine: &mut Self| {
            let value = machine.apply(test.body.clone(), test.arguments.clone());
            machine.step(value);
        };
        match attributes.iter().find(|attribute| attribute.word() == "should_panic") {
            Some(expected) => {
                let message = keyword(expected.arguments(), "expected").or(expected.arguments().first());
                self.site = self.closure(&test.body).map_or(self.site.clone(), |closure| closure.site.clone());
                self.raising("raises", Term::nothing(), message.cloned().unwrap_or_else(Term::nothing), run);
            }
            None => run(self),
        }
        self.flow = Flow::Next;
        for hook in hooks(self, |suite| &suite.after) {
            self.checks_only(|machine| drop(machine.apply(hook, context())));
        }
    }

    /// Follows one run of a test, and then puts back all that it changed.
    fn case(&mut self, shared: &[Event], run: impl FnOnce(&mut Self)) -> Case {
        let saved = (self.loaded.clone(), self.settled.clone(), self.dirty.clone(), self.exits.clone());
        self.undo = Some((self.scopes.len(), Vec::new()));
        self.events = shared.to_vec();
        self.fields = self.new_scope(None);
        (self.flow, self.failed, self.fuel) = (Flow::Next, false, FUEL);
        run(self);
        let forgotten: Vec<usize> = self.held.drain().flat_map(|(_, events)| events).collect();
        self.add_guard(forgotten, "unawaited");
        self.promised.clear();
        // To count the checks adds nothing if each is sure to be made.
        let is_count =
            |event: &Event| event.role == Role::Check && event.term.word() == "plan" && !event.term.marks().own;
        for count in (0..self.events.len()).filter(|index| is_count(&self.events[*index])).collect::<Vec<_>>() {
            let is_sure = |guard: &Term| guard.text() == "checked" || self.events[count].guards.contains(guard);
            if self.events[count..]
                .iter()
                .filter(|event| event.role == Role::Check)
                .flat_map(|event| &event.guards)
                .all(is_sure)
            {
                self.events[count].role = Role::Bind;
            }
        }
        for (scope, name, old) in self.undo.take().into_iter().flat_map(|(_, log)| log).rev() {
            match old {
                Some(old) => self.scopes[scope].names.insert(name, old),
                None => self.scopes[scope].names.remove(&name),
            };
        }
        (self.loaded, self.settled, self.dirty, self.exits) = saved;
        Case::new(std::mem::take(&mut self.events), shared.len())
    }
}

fn attribute_guards(attribute: &Term) -> Vec<Term> {
    let conditions = attribute.arguments().iter().filter(|condition| condition.text() != "test");
    match attribute.word() {
        "ignore" => vec![guard("skipped", [])],
        "no_run" | "compile_fail" => vec![guard("not run", [Term::name(attribute.word())])],
        "cfg" => conditions.map(|condition| guard("built only for", [condition.clone()])).collect(),
        // Miri is not how a suite is run, and is far too slow for some tests.
        "cfg_attr" if attribute.arguments().first().is_some_and(|condition| condition.text() == "miri") => Vec::new(),
        "cfg_attr"
            if attribute
                .arguments()
                .iter()
                .skip(1)
                .any(|what| what.text().starts_with("ignore") || what.text().starts_with("should_panic")) =>
        {
            vec![guard("skipped", attribute.arguments().iter().take(1).cloned().collect::<Vec<_>>())]
        }
        _ => Vec::new(),
    }
}
