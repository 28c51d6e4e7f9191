//! How pytest and unittest find a file's tests, and what they do before each: marks, parameters, fixtures and set-up.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::event::{Role, guard};
use super::files::{folders_above, join};
use super::machine::{Flow, Machine, handle};
use super::normal;
use crate::term::{Tag, Term, keyword, positional};

/// More combinations of parameters than this are followed one parameter at a time.
const MAX_CASES: usize = 2_000;
const SET_UP: &[&str] = &["setUpClass", "setup_class", "setUp", "asyncSetUp", "setup_method", "setup"];
const TEAR_DOWN: &[&str] = &["tearDown", "asyncTearDown", "teardown_method", "tearDownClass"];
/// The members of a `TestCase` that decide what becomes of a failure.
const RUNNING: &[&str] = &["run", "__call__", "_callTestMethod", "failureException"];
/// Decorators that neither keep a test from running nor from failing.
const HARMLESS: &[&str] = &[
    "staticmethod",
    "classmethod",
    "parametrize",
    "expand",
    "given",
    "settings",
    "example",
    "override",
    "final",
    "wraps",
];

/// One run of a test.
#[derive(Clone)]
pub(super) struct Plan {
    function: Term,
    /// The instance of its class, if it is a method.
    this: Option<Term>,
    marks: Vec<Term>,
    /// The values of its parameters, and under `param NAME` those of its fixtures.
    given: Vec<(String, Term)>,
    guards: Vec<Term>,
    /// Where fixtures are looked for, the nearest first.
    scopes: Vec<usize>,
    /// The fixtures of those scopes, in that order.
    fixtures: Rc<[Fixture]>,
}

/// Its name, its function and its mark.
type Fixture = (String, Term, Term);

type Choice = (Vec<(String, Term)>, Vec<Term>);

impl Machine<'_> {
    pub(super) fn is_test_class(&self, class: &Term) -> bool {
        self.lineage(class.marks().handle).iter().filter_map(|number| self.class(*number)).any(|class| {
            let outside = class.bases.iter().any(|base| base.word().contains("Test"));
            outside || self.files.naming(&self.site.file).is_class(class.syntax.text())
        })
    }

    /// The mixins of a lineage that come after `TestCase`, whose own methods therefore win over theirs.
    pub(super) fn behind_test_case(&self, lineage: &[u32]) -> Vec<u32> {
        let is_case = |base: &Term| !base.is(Tag::Type) && base.word().ends_with("TestCase");
        let bases =
            |lineage: Vec<u32>| lineage.into_iter().filter_map(|class| self.class(class)).map(|class| &class.bases);
        let derives = |class: u32| bases(self.lineage(class)).flatten().any(is_case);
        let is_before = |base: &&Term| !(is_case(base) || (base.is(Tag::Type) && derives(base.marks().handle)));
        let later = bases(lineage.to_vec())
            .flat_map(|bases| bases.iter().skip_while(is_before).skip(1))
            .filter(|base| base.is(Tag::Type));
        later.flat_map(|base| self.lineage(base.marks().handle)).filter(|class| !derives(*class)).collect()
    }

    pub(super) fn python_tests(&mut self, path: &str) -> Vec<(Vec<String>, u32, Plan)> {
        let configured =
            folders_above(path).filter_map(|folder| self.loaded.get(&join(folder, "conftest.py")).copied());
        let scopes: Vec<usize> = std::iter::once(self.scope).chain(configured).collect();
        let plan = Plan {
            function: Term::nothing(),
            this: None,
            marks: self.marks_in(self.scope),
            given: Vec::new(),
            guards: Vec::new(),
            fixtures: scopes.iter().flat_map(|scope| self.fixtures(*scope)).collect(),
            scopes,
        };
        for hook in plan.scopes.iter().filter_map(|scope| self.get(*scope, "pytest_generate_tests")).collect::<Vec<_>>()
        {
            self.apply(hook, vec![Term::name("metafunc")]);
        }
        let mut found = Vec::new();
        self.gather_tests(self.names(self.scope), &[], &plan, &mut found);
        if found.is_empty() {
            // The project's settings may give tests another prefix.
            for (name, function) in self.names(self.scope) {
                let here = self.closure(&function).is_some_and(|closure| {
                    *closure.site.file == *path
                        && closure.func[0].kids().is_empty()
                        && closure.func.parts().any(|part| part.is(Tag::Assert))
                }) && self.fixture_mark(&function).is_none();
                let plan = Plan { function, guards: vec![guard("not named as a test", [])], ..plan.clone() };
                found.extend(here.then(|| (vec![name], plan)));
            }
        }
        let mut tests = Vec::new();
        for (name, plan) in found {
            let line = plan.function.marks().line;
            tests.extend(self.expand(plan).into_iter().map(|plan| (name.clone(), line, plan)));
        }
        tests
    }

    fn marks_in(&self, scope: usize) -> Vec<Term> {
        let marks = self.get(scope, "pytestmark").into_iter();
        let hidden =
            self.get(scope, "__test__").filter(|shown| super::truth(shown) != Some(true)).map(|_| Term::name("skip"));
        marks
            .flat_map(|marks| if marks.is(Tag::List) { marks.kids().to_vec() } else { vec![marks] })
            .chain(hidden)
            .collect()
    }

    fn gather_tests(
        &mut self,
        names: Vec<(String, Term)>,
        outer: &[String],
        plan: &Plan,
        found: &mut Vec<(Vec<String>, Plan)>,
    ) {
        for (name, mut value) in names {
            let path: Vec<String> = outer.iter().chain([&name]).cloned().collect();
            let mut plan = plan.clone();
            plan.guards.extend(self.conditions_of(&plan, &name));
            while value.is_a(Tag::Choice, "assigned") {
                plan.guards.push(guard("if", [value[0].clone()]));
                value = value[1].clone();
            }
            if value.is(Tag::Closure)
                && (self.files.naming(&self.site.file).is_function(&name) || name == "runTest")
                && self.fixture_mark(&value).is_none()
            {
                found.push((path, Plan { function: value, ..plan }));
            } else if value.is(Tag::Type) && outer.len() < 4 && self.is_test_class(&value) {
                let lineage: Vec<_> =
                    self.lineage(value.marks().handle).iter().filter_map(|class| self.class(*class).cloned()).collect();
                let mut members: Vec<(String, Term)> = Vec::new();
                let mut named = HashSet::new();
                for class in &lineage {
                    members.extend(self.names(class.scope).into_iter().filter(|(name, _)| named.insert(name.clone())));
                    plan.marks.extend(class.decorators.iter().cloned());
                }
                plan.marks.extend(lineage.first().map(|class| self.marks_in(class.scope)).unwrap_or_default());
                plan.scopes.splice(0..0, lineage.iter().map(|class| class.scope));
                let own = lineage.iter().flat_map(|class| self.fixtures(class.scope));
                plan.fixtures = own.chain(plan.fixtures.iter().cloned()).collect();
                plan.this = Some(handle(Term::leaf(Tag::Instance, ""), value.marks().handle as usize));
                self.gather_tests(members, &path, &plan, found);
            }
        }
    }

    /// The conditions under which a test or its class is defined at all.
    fn conditions_of(&self, plan: &Plan, name: &str) -> Vec<Term> {
        let binding = plan.scopes.iter().find_map(|scope| self.scopes[*scope].names.get(name));
        binding.map(|binding| binding.when.clone()).unwrap_or_default()
    }

    fn fixture_mark(&self, function: &Term) -> Option<Term> {
        self.closure(function)?.decorators.iter().find(|decorator| decorator.word().ends_with("fixture")).cloned()
    }

    fn fixtures(&self, scope: usize) -> Vec<Fixture> {
        let all = self.scopes[scope].names.iter().map(|(name, binding)| (name, &binding.value));
        let mut marked: Vec<_> =
            all.filter_map(|(name, function)| Some((name, function, self.fixture_mark(function)?))).collect();
        marked.sort_by_key(|(name, ..)| *name);
        let named = |(name, function, mark): (&String, &Term, Term)| {
            (keyword(mark.arguments(), "name").map_or(name.as_str(), Term::text).to_owned(), function.clone(), mark)
        };
        marked.into_iter().map(named).collect()
    }

    fn parameters(&self, function: &Term) -> Vec<String> {
        let Some(closure) = self.closure(function) else { return Vec::new() };
        let is_static = closure.decorators.iter().any(|decorator| decorator.word() == "staticmethod");
        let wanted = closure.func[0].kids().iter().skip(usize::from(closure.class != 0 && !is_static));
        wanted
            .filter(|parameter| parameter[0].is(Tag::Name) && parameter[1].is(Tag::Nothing))
            .map(|parameter| parameter[0].text().to_owned())
            .collect()
    }

    /// The fixtures that a test uses without taking them as parameters.
    fn implicit(&self, plan: &Plan) -> Vec<String> {
        let automatic = plan.fixtures.iter().rev().filter(|(.., mark)| {
            keyword(mark.arguments(), "autouse").is_some_and(|on| super::truth(on) != Some(false))
        });
        let used = plan.marks.iter().filter(|mark| mark.word() == "usefixtures").flat_map(Term::arguments);
        automatic.map(|(name, ..)| name.clone()).chain(used.map(|name| name.text().to_owned())).collect()
    }

    /// One plan for each combination of a test's parameters and its fixtures'.
    fn expand(&mut self, mut plan: Plan) -> Vec<Plan> {
        let own = self.closure(&plan.function).map(|closure| closure.decorators.clone()).unwrap_or_default();
        plan.marks.splice(0..0, own.into_iter().rev());
        let parameters = self.parameters(&plan.function);
        let mut axes: Vec<Vec<Choice>> = Vec::new();
        for mark in plan.marks.clone() {
            let given = positional(mark.arguments());
            let part = |index: usize, name: &str| given.get(index).or(keyword(mark.arguments(), name));
            match (mark.word(), part(0, "argnames"), part(1, "argvalues")) {
                ("parametrize", Some(names), Some(rows)) => {
                    let listed = if names.is(Tag::List) {
                        names.kids().iter().map(Term::text).collect()
                    } else {
                        vec![names.text()]
                    };
                    let prefix =
                        if keyword(mark.arguments(), "indirect").is_some_and(|on| super::truth(on) == Some(true)) {
                            "param "
                        } else {
                            ""
                        };
                    let split =
                        listed.iter().flat_map(|names| names.split(',')).map(str::trim).filter(|name| !name.is_empty());
                    let split: Vec<String> = split.map(|name| format!("{prefix}{name}")).collect();
                    axes.push(self.axis(&split, rows, split.len() > 1 || names.is(Tag::List)));
                }
                ("expand", Some(rows), _) => axes.push(self.axis(&parameters, rows, true)),
                _ => {}
            }
        }
        let fixtures = plan.fixtures.clone();
        let mut wanted: Vec<String> = parameters.into_iter().chain(self.implicit(&plan)).collect();
        let mut seen = Vec::new();
        while let Some(name) = wanted.pop() {
            let Some((_, function, mark)) = fixtures.iter().find(|(known, ..)| *known == name && !seen.contains(&name))
            else {
                continue;
            };
            wanted.extend(self.parameters(function));
            axes.extend(
                keyword(mark.arguments(), "params").map(|rows| self.axis(&[format!("param {name}")], rows, false)),
            );
            seen.push(name);
        }
        let with = |plan: &Plan, (given, marks): &Choice| {
            let (guards, marks): (Vec<Term>, Vec<Term>) = marks.iter().cloned().partition(|mark| mark.is(Tag::Guard));
            let mut plan = plan.clone();
            plan.given.extend(given.iter().cloned());
            plan.marks.extend(marks);
            plan.guards.extend(guards);
            plan
        };
        if axes
            .iter()
            .try_fold(1usize, |count, axis| count.checked_mul(axis.len()))
            .is_none_or(|count| count > MAX_CASES)
        {
            let first = axes.iter().filter_map(|axis| axis.first()).fold(plan, |plan, choice| with(&plan, choice));
            return axes.iter().flatten().map(|choice| with(&first, choice)).collect();
        }
        axes.iter().fold(vec![plan], |plans, axis| {
            plans.iter().flat_map(|plan| axis.iter().map(|choice| with(plan, choice))).collect()
        })
    }

    fn axis(&mut self, names: &[String], rows: &Term, tuples: bool) -> Vec<Choice> {
        let mut choices = Vec::new();
        for (row, unknown) in self.rows(rows) {
            let wrapped = row.is(Tag::Call) && row.word() == "param";
            let marks = keyword(row.arguments(), "marks").filter(|_| wrapped).into_iter();
            let marks =
                marks.flat_map(|marks| if marks.is(Tag::List) { marks.kids().to_vec() } else { vec![marks.clone()] });
            let values = if wrapped {
                Term::of(Tag::List, positional(row.arguments()))
            } else if tuples {
                row.clone()
            } else {
                Term::of(Tag::List, [row.clone()])
            };
            let given = names
                .iter()
                .enumerate()
                .map(|(index, name)| (name.clone(), self.index(values.clone(), Term::number(index))));
            choices.push((given.collect(), marks.chain(unknown).collect()));
        }
        choices
    }

    fn mark_guard(&mut self, mark: &Term) -> Option<Term> {
        let arguments = mark.arguments();
        let condition =
            positional(arguments).first().or(keyword(arguments, "condition")).map(|given| normal(given, self.language));
        let is_mark = mark.parts().any(|part| part.is_a(Tag::Attr, "mark"));
        match (mark.word(), condition) {
            ("skipif" | "skipIf", Some(condition)) if !condition.is(Tag::Str) => {
                (self.known(&condition) != Some(false)).then(|| guard("if", [condition.negated()]))
            }
            ("skipUnless", Some(condition)) => (self.known(&condition) != Some(true)).then(|| guard("if", [condition])),
            ("skipif", condition) => Some(guard("skipped", Vec::from_iter(condition))),
            ("skip", _) => Some(guard("skipped", [])),
            ("xfail" | "expectedFailure", condition) => Some(guard("expected to fail", Vec::from_iter(condition))),
            ("flaky", _) => Some(guard("retried", [])),
            ("given", _) => None,
            (word, _) if is_mark || HARMLESS.contains(&word) || mark.is(Tag::Str) => None,
            _ => Some(guard("decorated", [self.settle(mark.clone())])),
        }
    }

    pub(super) fn python_case(&mut self, plan: &Plan) {
        let Some(closure) = self.closure(&plan.function).cloned() else { return };
        (self.site, self.origin) = (closure.site.clone(), closure.site.clone());
        let mut guards = plan.guards.clone();
        let mut leading = Vec::new();
        let mut values: HashMap<String, Term> = plan.given.iter().cloned().collect();
        for mark in &plan.marks {
            if mark.is(Tag::Call)
                && let Some(stand_in) = self.mock(&mark[0], mark.arguments())
            {
                leading.extend(stand_in[1].is_a(Tag::Other, "mock").then(|| self.identified(stand_in.clone())));
            } else if mark.is(Tag::Call) && mark[0].is_a(Tag::Attr, "dict") && mark[0][0].word() == "patch" {
                self.emit(Role::Bind, mark.clone());
            } else {
                guards.extend(self.mark_guard(mark));
            }
            guards.extend(self.examples(mark, plan, &mut values));
        }
        for name in RUNNING {
            if let Some(own) = plan.this.as_ref().and_then(|this| self.method(this, name)) {
                let mark = self.events.len();
                let value = self.settle(own);
                let steps = self
                    .events
                    .split_off(mark)
                    .into_iter()
                    .flat_map(|event| [event.term].into_iter().chain(event.guards));
                guards.push(guard(
                    "decorated",
                    [Term::other(name, [value, Term::of(Tag::List, steps.collect::<Vec<_>>())])],
                ));
            }
        }
        self.under(guards, |machine| {
            for name in machine.implicit(plan) {
                machine.fixture(&name, plan, &mut values, 0);
            }
            machine.hooks(plan, &["setUpModule", "setup_module", "setup_function"], SET_UP);
            let parameters = machine.parameters(&plan.function).into_iter().skip(leading.len());
            let named = parameters.map(|name| {
                let value = machine.fixture(&name, plan, &mut values, 0);
                Term::new(Tag::Keyword, &name, vec![value])
            });
            let arguments: Vec<Term> = named.collect::<Vec<_>>().into_iter().chain(leading).collect();
            let mark = machine.events.len();
            machine.call_as(&plan.function, plan, arguments);
            // No runner runs the body of a generator, and a plain `TestCase` does not run that of a coroutine.
            let is_plain = |this: &Term| {
                let classes = machine.lineage(this.marks().handle).into_iter().filter_map(|class| machine.class(class));
                classes
                    .flat_map(|class| &class.bases)
                    .filter(|base| !base.is(Tag::Type))
                    .map(Term::word)
                    .eq(["TestCase"])
            };
            let is_async = closure.decorators.contains(&Term::string("async"));
            if yields(&closure.func[1]) || (is_async && plan.this.as_ref().is_some_and(is_plain)) {
                machine.add_guard(mark..machine.events.len(), "unawaited");
            }
            machine.flow = Flow::Next;
            machine.checks_only(|machine| machine.hooks(plan, &["teardown_function"], TEAR_DOWN));
        });
    }

    /// What Hypothesis gives a test. More examples are more rounds of a loop.
    fn examples(&mut self, mark: &Term, plan: &Plan, values: &mut HashMap<String, Term>) -> Option<Term> {
        if mark.word() == "example" {
            self.emit(Role::Check, Term::other("example", mark.arguments()));
        }
        let strategies = positional(mark.arguments());
        let by_place = self.parameters(&plan.function).into_iter().rev().zip(strategies.into_iter().rev());
        let by_name = mark
            .arguments()
            .iter()
            .filter(|given| given.is(Tag::Keyword))
            .map(|given| (given.text().to_owned(), given[0].clone()));
        (mark.word() == "given").then(|| {
            for (place, (name, strategy)) in by_place.chain(by_name).enumerate() {
                values.insert(name, Term::other("drawn", [strategy, Term::number(place)]));
            }
            let count = plan
                .marks
                .iter()
                .filter(|mark| mark.word() == "settings")
                .find_map(|mark| keyword(mark.arguments(), "max_examples"));
            guard("span", [Term::number(0), count.cloned().unwrap_or_else(|| Term::number(100))])
        })
    }

    fn hooks(&mut self, plan: &Plan, functions: &[&str], methods: &[&str]) {
        let mut hooks: Vec<Term> = functions.iter().filter_map(|name| self.get(self.scope, name)).collect();
        hooks.extend(methods.iter().filter_map(|name| self.method(plan.this.as_ref()?, name)));
        for hook in hooks.into_iter().filter(|hook| hook.is(Tag::Closure)) {
            if self.fixture_mark(&hook).is_none() {
                self.apply(hook, Vec::new());
            }
        }
    }

    fn call_as(&mut self, function: &Term, plan: &Plan, mut arguments: Vec<Term>) -> Term {
        let takes_self = self
            .closure(function)
            .is_some_and(|closure| closure.class != 0 && closure.decorators.iter().all(|d| d.word() != "staticmethod"));
        arguments.splice(0..0, plan.this.clone().filter(|_| takes_self));
        self.apply(function.clone(), arguments)
    }

    /// A fixture's value. `skipped` is how many nearer fixtures of that name are asking for it.
    fn fixture(&mut self, name: &str, plan: &Plan, values: &mut HashMap<String, Term>, skipped: usize) -> Term {
        if let Some(value) = values.get(name).filter(|_| skipped == 0) {
            return value.clone();
        }
        let object = if name == "monkeypatch" { 0 } else { self.new_object() };
        let built_in = if name == "tmpdir" {
            self.temporary_folder()
        } else {
            Term::name(name).marked(|marks| marks.object = object)
        };
        values.insert(name.to_owned(), built_in.clone());
        let Some((_, function, _)) = plan.fixtures.iter().filter(|(known, ..)| known == name).nth(skipped) else {
            return built_in;
        };
        let mut arguments = Vec::new();
        for wanted in self.parameters(function) {
            let value = match values.get(&format!("param {name}")) {
                Some(param) if wanted == "request" => {
                    Term::of(Tag::Record, [Term::of(Tag::Pair, [Term::string("param"), param.clone()])])
                }
                _ => self.fixture(&wanted, plan, values, if wanted == name { skipped + 1 } else { 0 }),
            };
            arguments.push(Term::new(Tag::Keyword, &wanted, vec![value]));
        }
        let value = self.call_as(function, plan, arguments);
        let value = self.identified(value);
        values.insert(name.to_owned(), value.clone());
        value
    }
}

fn yields(syntax: &Term) -> bool {
    syntax.is(Tag::Yield) || (!syntax.is(Tag::Func) && syntax.kids().iter().any(yields))
}
