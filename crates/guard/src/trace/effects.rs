//! What a test does besides checking: steps, assignments, mocks and skips.

use super::event::{Role, guard};
use super::expectations::is_built_in_matcher;
use super::machine::{Flow, Machine, handle, own};
use crate::syntax::Language;
use crate::term::{Tag, Term, keyword, positional};

/// Each row that is added copies its table, so one that is built up to more rows than this is taken as unknown.
const MAX_GROWN: usize = 40;
/// Calls that no outcome rests on.
const NOISE: &[&str] = &[
    "print",
    "pprint",
    "println!",
    "print!",
    "eprintln!",
    "eprint!",
    "write-host",
    "write-verbose",
    "sleep",
    "Sleep",
    "Println",
    "Printf",
    "Print",
];
const NOISE_ROOTS: &[&str] = &["console", "logging", "log"];
const CLEAN_UP: &[&str] = &["addCleanup", "addfinalizer", "Cleanup", "after", "teardown"];

impl Machine<'_> {
    /// Records that a value was worked out for its effect alone.
    pub(super) fn step(&mut self, value: Term) {
        match value.tag() {
            Tag::List | Tag::Spread => return value.kids().iter().for_each(|item| self.step(item.clone())),
            Tag::Other if value.text() == "some" => {
                return self.under(value[1].kids().to_vec(), |machine| machine.step(value[0].clone()));
            }
            Tag::Call
                if matches!(value.word(), "Ok" | "all")
                    && value[0].root().marks().handle == 0
                    && !value[0].marks().own =>
            {
                return;
            }
            Tag::Call | Tag::Attr | Tag::Index | Tag::Op | Tag::Choice | Tag::Template => {}
            tag if super::claims::is_claim(tag) => {}
            _ => return,
        }
        let value = self.settle(value);
        self.dirty.extend(value.kids().iter().chain([value.root()]).map(|part| part.marks().object));
        self.emit(Role::Step, value);
    }

    /// Keeps a table known while rows are added to it.
    pub(super) fn grow(&mut self, call: &Term, callee: &Term, arguments: &[Term]) {
        let Some(table) = callee.kids().first().filter(|table| callee.is(Tag::Attr) && table.is(Tag::List)) else {
            return;
        };
        let rows = match (callee.text(), arguments) {
            ("append" | "push", rows) => rows,
            ("extend", [more]) if more.is(Tag::List) => more.kids(),
            _ => return,
        };
        let plainly = self.owner == 0
            && table.kids().len() < MAX_GROWN
            && !self.guards.iter().any(|guard| matches!(guard.text(), "if" | "each" | "span"));
        let name = call[0]
            .kids()
            .first()
            .filter(|name| name.is(Tag::Name) && plainly && !self.dirty.contains(&table.marks().object));
        if let Some((name, scope)) = name.and_then(|name| Some((name.text(), self.holder(self.scope, name.text())?))) {
            let (old, object) = (table.marks().object, self.new_object());
            let grown = table.with_kids([table.kids(), rows].concat()).marked(|marks| marks.object = object);
            self.dirty.insert(old);
            self.set(scope, name, grown);
        }
    }

    pub(super) fn assign_global(&mut self, name: &str, value: Term) {
        if self.language == Language::Go || matches!(name, "expect" | "assert") {
            let value = self.settle(value);
            self.emit(Role::Replace, Term::of(Tag::Assign, [own(Term::name(name)), value]));
        } else {
            let outermost = std::iter::successors(Some(self.scope), |scope| self.scopes[*scope].parent).last();
            self.set(outermost.unwrap_or(self.scope), name, value);
        }
    }

    pub(super) fn assign_member(&mut self, target: &Term, value: Term) {
        let object = self.eval(&target[0]);
        let key = if target.is(Tag::Attr) { Term::string(target.text()) } else { self.eval(&target[1]) };
        self.assign_to(object, key, value);
    }

    fn assign_to(&mut self, object: Term, key: Term, value: Term) {
        let is_inner = object.is(Tag::Type) && self.method(&object, key.text()).is_some_and(|old| old.is(Tag::Type));
        let holder = match object.tag() {
            Tag::Instance => Some(self.fields),
            Tag::Type if is_inner || self.is_test_class(&object) => {
                self.class(object.marks().handle).map(|class| class.scope)
            }
            Tag::Name => self.module_scope(&object),
            _ => None,
        };
        if let Some(scope) = holder.filter(|_| key.is(Tag::Str)) {
            let value = self.identified(value);
            return self.set(scope, key.text(), value);
        }
        if object.is(Tag::Closure) && key.text() == "__test__" {
            return self.closures[object.marks().handle as usize - 1].decorators.push(Term::name("skip"));
        }
        let changed = object.root().marks().object;
        self.dirty.extend([changed, object.marks().object]);
        self.hand_over(&value);
        let place = match (object.tag(), key.tag()) {
            (Tag::Name, Tag::Str) if object.marks().handle != 0 => self.export(&object, key.text()),
            (_, Tag::Str) => object.clone().attr(key.text()),
            _ => Term::of(Tag::Index, [object.clone(), key]),
        };
        let shared = object.root().is(Tag::Name) && !object.parts().any(|part| part.marks().object != 0);
        let assignment = self.settle(Term::of(Tag::Assign, [place, value]));
        self.emit(if shared { Role::Replace } else { Role::Step }, assignment);
    }

    /// Follows a call that mocks, skips or only makes noise. `None` if it is none of those.
    pub(super) fn effect_call(&mut self, callee: &Term, arguments: &[Term]) -> Option<Term> {
        let (word, root) = (callee.word(), callee.root());
        let by_runner = callee.is(Tag::Attr) && matches!(callee[0].tag(), Tag::Context | Tag::Instance);
        let of_pytest = callee.is(Tag::Attr) && callee[0].is_a(Tag::Name, "pytest");
        match (word, arguments) {
            ("skip" | "skipTest" | "xfail" | "todo" | "Skip" | "Skipf" | "SkipNow" | "exit", _)
                if by_runner || of_pytest =>
            {
                self.skip()
            }
            ("set-itresult", _) => self.skip(),
            ("importorskip", [module, ..]) => {
                self.exits.push((Flow::Stop, guard("if", [Term::name("importable").call([module.clone()])])));
                return Some(self.import(module.text()));
            }
            ("assume" | "prop_assume!", [condition, ..]) => {
                self.exits.push((Flow::Stop, guard("if", [condition.clone()])))
            }
            ("exit" | "_exit" | "Exit" | "Goexit", _)
                if matches!(root.text(), "sys" | "os" | "process" | "runtime") =>
            {
                self.exit(Flow::Stop, 0)
            }
            ("super", _) if callee.is(Tag::Name) && self.language == Language::Python => {
                let this = self.lookup(self.scope, "self").or_else(|| self.lookup(self.scope, "cls"));
                return Some(match this.filter(|this| this.is(Tag::Instance)) {
                    Some(this) => handle(Term::leaf(Tag::Instance, "super"), this.marks().handle as usize),
                    None => callee.clone().call([]),
                });
            }
            ("append", [table, rows @ ..]) if self.language == Language::Go && table.is(Tag::List) => {
                return Some(Term::new(Tag::List, table.text(), [table.kids(), rows].concat()));
            }
            ("setattr", [object, key, value]) if callee.is(Tag::Name) => {
                self.assign_to(object.clone(), key.clone(), value.clone())
            }
            ("getattr", [object, key]) if callee.is(Tag::Name) && key.is(Tag::Str) => {
                return Some(self.member(object.clone(), key.text()));
            }
            ("match", [pattern]) if callee.is(Tag::Attr) && callee[0].is_a(Tag::Other, "raised") => {
                self.expect_message(&callee[0], pattern.clone());
                return Some(Term::bool(true));
            }
            ("parametrize", [names, rows, ..]) if root.text() == "metafunc" => {
                self.each(rows, |machine, _, row| machine.check(Term::other("row", [names.clone(), row])));
            }
            ("Add", seed) if by_runner && self.language == Language::Go => self.check(Term::other("seed", seed)),
            ("extend", [matchers])
                if callee.is(Tag::Attr) && callee[0].word() == "expect" && matchers.is(Tag::Record) =>
            {
                for pair in matchers.kids().iter().filter(|pair| pair.is(Tag::Pair)) {
                    let role = if is_built_in_matcher(pair[0].text()) { Role::Replace } else { Role::Step };
                    let assignment =
                        self.settle(Term::of(Tag::Assign, [callee[0].clone().attr(pair[0].text()), pair[1].clone()]));
                    self.emit(role, assignment);
                }
            }
            // This gives node's runner the counted assertions of tap.
            ("tspl", [context, options @ ..]) if context.is(Tag::Context) => {
                if let Some(count) = options.first().and_then(|options| options.member("plan")) {
                    self.check(Term::name("plan").call([count.clone()]));
                }
                return Some(context.clone());
            }
            ("dbg!", [value]) => return Some(value.clone()),
            ("assertions" | "hasAssertions", _) if root.text() == "expect" => {
                self.check(Term::name("plan").call(arguments.to_vec()))
            }
            _ if CLEAN_UP.contains(&word) && (by_runner || root.text() == "request") => {
                self.checks_only(|machine| {
                    arguments.iter().for_each(|argument| drop(machine.settle(argument.clone())))
                });
            }
            _ if (NOISE.contains(&word) && (callee.is(Tag::Name) || !callee.marks().own))
                || (NOISE_ROOTS.contains(&root.text()) && !root.marks().own) =>
            {
                let calls = arguments.iter().filter(|argument| argument.marks().own);
                calls.for_each(|argument| self.emit(Role::Bind, argument.clone()));
            }
            _ => return self.mock(callee, arguments).or_else(|| self.runner_call(callee, arguments)),
        }
        Some(Term::nothing())
    }

    /// The rest of what a test says to its runner, such as `t.Parallel()` or `done()`.
    fn runner_call(&self, callee: &Term, arguments: &[Term]) -> Option<Term> {
        let quiet = [
            "Helper",
            "Parallel",
            "Log",
            "Logf",
            "log",
            "diagnostic",
            "comment",
            "end",
            "timeout",
            "slow",
            "setUp",
            "tearDown",
            "setUpClass",
        ];
        let by_runner = callee.is(Tag::Attr)
            && matches!(callee[0].tag(), Tag::Context | Tag::Instance)
            && quiet.contains(&callee.text());
        (by_runner || (callee.is(Tag::Context) && arguments.is_empty())).then(Term::nothing)
    }

    /// Records that something is replaced by a stand-in. A spy that calls through replaces nothing.
    pub(super) fn mock(&mut self, callee: &Term, arguments: &[Term]) -> Option<Term> {
        let given = positional(arguments);
        let receiver = callee.kids().first().filter(|_| callee.is(Tag::Attr));
        let by = receiver.map_or("", Term::word);
        let (target, rest) = match (callee.word(), given.as_slice()) {
            _ if keyword(arguments, "wraps").is_some() => return None,
            ("patch" | "setattr", [path, rest @ ..])
                if path.is(Tag::Str)
                    && path.text().contains('.')
                    && !path.text().contains('/')
                    && !callee.marks().own =>
            {
                (self.dotted(path.text()), rest)
            }
            ("object", [object, key, rest @ ..]) if by == "patch" => (self.member(object.clone(), key.text()), rest),
            ("setattr" | "stub" | "replace" | "replaceProperty", [object, key, rest @ ..])
                if key.is(Tag::Str)
                    && matches!(
                        by,
                        "monkeypatch" | "mp" | "m" | "sinon" | "createSandbox" | "jest" | "MonkeyPatch" | "context"
                    ) =>
            {
                (self.member(object.clone(), key.text()), rest)
            }
            ("method", [object, key, rest @ ..]) if by == "mock" && !rest.is_empty() => {
                (self.member(object.clone(), key.text()), rest)
            }
            ("defineProperty", [object, key, rest @ ..]) if object.is(Tag::Name) => {
                (self.member(object.clone(), key.text()), rest)
            }
            ("setitem" | "dict", [modules, rest @ ..]) if modules.word() == "modules" => (own(modules.clone()), rest),
            ("mock" | "doMock" | "unstable_mockModule" | "module", [path, rest @ ..])
                if matches!(by, "jest" | "mock") =>
            {
                let module = self.import(path.text());
                (if path.text().starts_with("@/") { own(module) } else { module }, rest)
            }
            (word, rest)
                if word.starts_with("mock")
                    && !matches!(word, "mockRestore" | "mockClear" | "mockReset")
                    && by == "spyOn" =>
            {
                match receiver?.arguments() {
                    [object, key, ..] => (self.member(object.clone(), key.text()), rest),
                    _ => return None,
                }
            }
            ("mock", _) if self.language == Language::PowerShell => {
                let name = keyword(arguments, "commandname").or(given.first())?.text().to_lowercase();
                (Term::name(&name), given.get(1..).unwrap_or_default())
            }
            _ => return None,
        };
        let options = arguments
            .iter()
            .filter(|argument| argument.is(Tag::Keyword) && !matches!(argument.text(), "raising" | "autospec"));
        let parts: Vec<Term> = rest
            .iter()
            .chain(options)
            .map(|part| if part.is_a(Tag::Keyword, "new") { part[0].clone() } else { part.clone() })
            .collect();
        let value = match parts.as_slice() {
            [only] if !only.is(Tag::Keyword) && !callee.word().starts_with("mock") => only.clone(),
            _ => Term::other("mock", parts),
        };
        let replacement = self.settle(Term::of(Tag::Assign, [target, value]));
        self.emit(Role::Replace, replacement.clone());
        Some(Term::other("stand-in", replacement.kids()))
    }
}
