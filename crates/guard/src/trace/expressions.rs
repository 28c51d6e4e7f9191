//! Evaluates expressions: names become what they stand for, and what can be worked out is.

use super::assertions::is_unittest_method;
use super::event::{Role, guard};
use super::fold::{fold, shape};
use super::machine::{Class, Closure, Machine, handle, own};
use crate::syntax::Language;
use crate::term::{Tag, Term};

/// Deeper evaluation, which only calls within calls reach, leaves terms as they are written.
const MAX_DEPTH: u32 = 96;

/// Names that need no import and are not the code under test.
const BUILT_IN: &[&str] = &[
    "print",
    "len",
    "str",
    "int",
    "float",
    "list",
    "dict",
    "set",
    "tuple",
    "bytes",
    "range",
    "open",
    "repr",
    "type",
    "object",
    "isinstance",
    "sorted",
    "setattr",
    "getattr",
    "super",
    "__file__",
    "console",
    "process",
    "JSON",
    "Object",
    "Array",
    "Math",
    "Date",
    "Promise",
    "Buffer",
    "Error",
    "Map",
    "Set",
    "String",
    "Number",
    "Symbol",
    "URL",
    "require",
    "module",
    "global",
    "globalThis",
    "import.meta",
    "setTimeout",
    "clearTimeout",
    "setImmediate",
    "__dirname",
    "jest",
    "Ok",
    "Err",
    "Some",
    "None",
    "Vec",
    "Box",
    "drop",
    "make",
    "append",
    "new",
    "string",
    "recover",
];

impl Machine<'_> {
    pub(super) fn eval(&mut self, term: &Term) -> Term {
        if term.is_scalar() || self.depth > MAX_DEPTH {
            return term.clone();
        }
        self.fuel = self.fuel.saturating_sub(1);
        self.depth += 1;
        let value = self.evaluate(term);
        self.depth -= 1;
        value
    }

    fn evaluate(&mut self, term: &Term) -> Term {
        match term.tag() {
            Tag::Name => self.resolve(term.text()),
            Tag::Path => self.path(term.kids()),
            Tag::Import => self.import(term.text()),
            Tag::Call | Tag::Attr if self.expectation(term) => Term::nothing(),
            Tag::Call => self.call(term),
            Tag::Attr => {
                let object = self.eval(&term[0]);
                self.member(object, term.text())
            }
            Tag::Index => {
                let (object, key) = (self.eval(&term[0]), self.eval(&term[1]));
                self.index(object, key)
            }
            Tag::Func => self.function(term),
            Tag::Class => self.define_class(term),
            Tag::Choice => self.branch(term.kids(), true),
            Tag::Await => {
                let promises = self.promised.len();
                let value = self.eval(&term[0]);
                self.promised.truncate(promises);
                value
            }
            Tag::Yield => self.give(term),
            Tag::Gather => self.gather(term),
            Tag::Matches => {
                let value = self.eval(&term[0]);
                if !term[1].is(Tag::Name) || super::fold::is_binder(&term[1]) {
                    self.bind(&term[1], value.clone(), true);
                }
                Term::of(Tag::Matches, [value, shape(&term[1])])
            }
            Tag::Other if matches!(term.text(), "defer" | "go" | "async") && term.kids().len() == 1 => self.later(term),
            Tag::Block
            | Tag::Tail
            | Tag::If
            | Tag::Let
            | Tag::Assign
            | Tag::For
            | Tag::While
            | Tag::Try
            | Tag::With
            | Tag::Return
            | Tag::Break
            | Tag::Continue
            | Tag::Throw
            | Tag::Assert
            | Tag::Glob
            | Tag::Mod => self.statement(term, true),
            _ => self.compose(term),
        }
    }

    fn compose(&mut self, term: &Term) -> Term {
        if term.kids().is_empty() && !term.is(Tag::Record) && !term.is(Tag::Template) {
            return term.clone();
        }
        let kids = self.eval_all(term.kids());
        if term.is(Tag::Record)
            && let Some(class) = self.lookup(self.scope, term.text()).filter(|class| class.is(Tag::Type))
        {
            return handle(Term::of(Tag::Record, kids), class.marks().handle as usize);
        }
        let value = term.with_kids(kids);
        let unknown = value.kids().iter().any(|kid| self.is_unknown(kid));
        self.data_path(if unknown && value.is(Tag::Op) { value } else { fold(value) })
    }

    /// Evaluates a list of items or arguments, opening each spread whose items are known.
    pub(super) fn eval_all(&mut self, terms: &[Term]) -> Vec<Term> {
        let mut values = Vec::with_capacity(terms.len());
        for term in terms {
            let value = self.eval(term);
            match value.kids() {
                [inner]
                    if value.is(Tag::Spread)
                        && matches!(inner.tag(), Tag::List | Tag::Record)
                        && !self.is_unknown(inner) =>
                {
                    values.extend(inner.kids().iter().cloned());
                }
                [inner] if value.is(Tag::Spread) && inner.is(Tag::Null) => {}
                _ => values.push(value),
            }
        }
        values
    }

    fn resolve(&mut self, name: &str) -> Term {
        self.held.remove(name);
        self.lookup(self.scope, name).unwrap_or_else(|| self.free(name))
    }

    pub(super) fn free(&self, name: &str) -> Term {
        match name {
            "None" if self.language == Language::Rust => Term::null(),
            "this" if self.language.is_script() => Term::leaf(Tag::Instance, ""),
            "vi" => Term::name("jest"),
            "NaN" => Term::number("NaN"),
            "__name__" => Term::string("a module"),
            _ if BUILT_IN.contains(&name) => Term::name(name),
            _ => own(Term::name(name)),
        }
    }

    pub(super) fn member(&mut self, object: Term, name: &str) -> Term {
        if name == "default"
            && self.language.is_script()
            && !object.is(Tag::Name)
            && object.member(name).is_none()
            && (object.is_literal() || object.is_a(Tag::Other, "file"))
        {
            return object;
        }
        if object.word() == "readouterr"
            && let Some(place) = ["out", "err"].iter().position(|stream| *stream == name)
        {
            return self.index(object, Term::number(place));
        }
        let class = object.marks().handle;
        let found = match object.tag() {
            Tag::Name if class != 0 => Some(self.export(&object, name)),
            Tag::Instance => self.get(self.fields, name).or_else(|| self.method(&object, name)),
            Tag::Type => self.method(&object, name).filter(|found| {
                matches!(found.tag(), Tag::Closure | Tag::Type)
                    || self.language != Language::Python
                    || self.is_test_class(&object)
            }),
            Tag::Record if !self.is_unknown(&object) && object.member(name).is_some() => object.member(name).cloned(),
            Tag::Record if class != 0 => self.method(&object, name),
            Tag::Record
                if self.language.is_script()
                    && !self.is_unknown(&object)
                    && object.kids().iter().all(|pair| pair.is(Tag::Pair)) =>
            {
                (!["hasOwnProperty", "toString"].contains(&name)).then(|| Term::leaf(Tag::Null, "undefined"))
            }
            Tag::Other if object.text() == "raised" && matches!(name, "value" | "exception") => Some(object.clone()),
            Tag::Name if object.text() == "tmp_path" && name == "name" => Some(object.clone()),
            Tag::Name if object.text() == "vitest" && name == "vi" => Some(Term::name("jest")),
            Tag::Name if object.text() == "jest" && name == "jest" => Some(object.clone()),
            Tag::Name if self.language.is_script() && name == "default" => Some(object.clone()),
            Tag::Context if self.language.is_script() && name == "mock" => Some(Term::name("test").attr(name)),
            Tag::Name if object.text() == "unittest" && name == "mock" => Some(Term::name("mock")),
            _ => None,
        };
        let counts = (name == "length" && self.language.is_script())
            || (name == "count" && self.language == Language::PowerShell);
        found.unwrap_or_else(|| if counts { Term::name("len").call([object]) } else { object.attr(name) })
    }

    pub(super) fn index(&mut self, object: Term, key: Term) -> Term {
        // This gives a generic function or class its types.
        let is_type = |name: &Term| {
            name.is(Tag::Name)
                && name.text().starts_with(char::is_uppercase)
                && name.text().contains(char::is_lowercase)
        };
        let names_types = || {
            key.parts().all(|part| {
                part.is(Tag::List)
                    || is_type(part)
                    || ["int", "str", "float", "bytes", "bool"].contains(&part.text()) && part.is(Tag::Name)
            })
        };
        if matches!(object.tag(), Tag::Closure)
            || object.is(Tag::Type) && !key.is(Tag::Str)
            || (self.language == Language::Python && is_type(&object) && names_types())
        {
            return object;
        }
        let whole = Term::of(Tag::Index, [object.clone(), key]);
        if self.is_unknown(&object) { whole } else { fold(whole) }
    }

    /// A class and those that it derives from in the test code, the nearest first.
    pub(super) fn lineage(&self, class: u32) -> Vec<u32> {
        let mut order = Vec::new();
        let mut pending = vec![class];
        while let Some(next) = pending.pop() {
            if let Some(found) = self.class(next).filter(|_| !order.contains(&next)) {
                order.push(next);
                pending
                    .extend(found.bases.iter().rev().filter(|base| base.is(Tag::Type)).map(|base| base.marks().handle));
            }
        }
        order
    }

    /// A member that a class of the test code gives `object`. A method comes bound to it.
    pub(super) fn method(&mut self, object: &Term, name: &str) -> Option<Term> {
        let after = object.is_a(Tag::Instance, "super").then(|| {
            self.frames.iter().rev().find_map(|frame| {
                Some(self.closures.get((frame.closure as usize).checked_sub(1)?)?.class).filter(|class| *class != 0)
            })
        });
        let lineage = self.lineage(object.marks().handle);
        let skipped =
            after.flatten().and_then(|class| lineage.iter().position(|found| *found == class)).map_or(0, |at| at + 1);
        let shadowed = if is_unittest_method(name) { self.behind_test_case(&lineage) } else { Vec::new() };
        let found = lineage
            .iter()
            .skip(skipped)
            .filter(|class| !shadowed.contains(class))
            .find_map(|class| self.get(self.class(*class)?.scope, name))?;
        let Some(mut closure) = self.closure(&found).cloned().filter(|closure| closure.class != 0) else {
            return Some(found);
        };
        let decorated = |word: &str| closure.decorators.iter().any(|decorator| decorator.word() == word);
        let takes_self = match self.language {
            Language::Python => !decorated("staticmethod") && (!object.is(Tag::Type) || decorated("classmethod")),
            _ => !object.is(Tag::Type) && !self.language.is_script(),
        };
        let property = decorated("property");
        let this = if object.is(Tag::Instance) {
            handle(Term::leaf(Tag::Instance, ""), object.marks().handle as usize)
        } else {
            object.clone()
        };
        closure.this = takes_self.then_some(this);
        let bound = self.add_closure(closure);
        Some(if property { self.apply(bound, Vec::new()) } else { bound })
    }

    fn function(&mut self, func: &Term) -> Term {
        let mut site = self.site.clone();
        site.line = if func.marks().line == 0 { site.line } else { func.marks().line };
        let decorators = self.decorators(&func[2]);
        self.add_closure(Closure { func: func.clone(), scope: self.scope, site, decorators, this: None, class: 0 })
    }

    /// Decorators and attributes. They act when their test runs, so they are not called here.
    pub(super) fn decorators(&mut self, list: &Term) -> Vec<Term> {
        let mut values = Vec::new();
        for decorator in list.kids() {
            if !decorator.is(Tag::Call) {
                values.push(self.eval(decorator));
                continue;
            }
            let (callee, arguments) = (self.eval(&decorator[0]), self.eval_all(decorator.arguments()));
            let helper = callee.is(Tag::Closure).then(|| self.apply(callee.clone(), arguments.clone()));
            values.push(helper.filter(|made| !made.is(Tag::Closure)).unwrap_or_else(|| callee.call(arguments)));
        }
        values
    }

    fn define_class(&mut self, syntax: &Term) -> Term {
        let outer = self.scope;
        let scope = self.new_scope(Some(outer));
        let (bases, decorators) = (self.eval_all(syntax[0].kids()), self.decorators(&syntax[2]));
        self.classes.push(Class { syntax: syntax.clone(), scope, bases, decorators });
        let number = self.classes.len();
        let value =
            handle(Term::leaf(Tag::Type, syntax.text()), number).marked(|marks| marks.line = syntax.marks().line);
        let (first, line) = (self.closures.len(), self.site.line);
        self.in_scope(scope, |machine| machine.exec(&syntax[1]));
        self.site.line = line;
        // A method sees the names around its class, not those in it.
        let methods = self.new_scope(Some(outer));
        self.set(methods, "Self", value.clone());
        for closure in self.closures[first..].iter_mut().filter(|closure| closure.scope == scope) {
            closure.scope = methods;
            closure.class = value.marks().handle;
        }
        value
    }

    fn give(&mut self, term: &Term) -> Term {
        let value = self.eval(&term[0]);
        let base = self.frames.last().map_or(0, |frame| frame.base).min(self.guards.len());
        let conditions: Vec<Term> =
            self.guards[base..].iter().filter(|guard| guard.text() != "swallowed").cloned().collect();
        let value = if conditions.is_empty() {
            value
        } else {
            Term::of(Tag::Spread, [Term::other("some", [value, Term::of(Tag::And, conditions)])])
        };
        let mark = self.events.len();
        if let Some(frame) = self.frames.last_mut() {
            frame.yields.push((value, mark));
        }
        Term::nothing()
    }

    fn gather(&mut self, term: &Term) -> Term {
        let scope = self.new_scope(Some(self.scope));
        let before = self.guards.len();
        let mut items = Vec::new();
        self.in_scope(scope, |machine| {
            machine.repeat(&term[0], &term[1], |machine| {
                let condition = machine.eval(&term[2]);
                let known = machine.known(&condition);
                if known != Some(false) {
                    machine.under(known.is_none().then(|| guard("if", [condition])), |machine| {
                        let values = machine.eval_all(&term.kids()[3..]);
                        items.extend(values.into_iter().map(|value| machine.some(value, before)));
                    });
                }
            });
        });
        Term::of(Tag::List, items)
    }

    /// A gathered item. If it is made only under guards, it stands for an unknown number of items.
    pub(super) fn some(&self, value: Term, since: usize) -> Term {
        match &self.guards[since..] {
            [] => value,
            guards => Term::of(Tag::Spread, [Term::other("some", [value, Term::of(Tag::And, guards)])]),
        }
    }

    /// Go's `defer` and `go`, and Rust's `async` block.
    fn later(&mut self, term: &Term) -> Term {
        let mark = self.events.len();
        match term.text() {
            "defer" => {
                self.checks_only(|machine| machine.exec(&term[0]));
                let recovers = term.parts().any(|part| part.is_a(Tag::Name, "recover"));
                if recovers && self.events.len() == mark {
                    self.exits.push((super::machine::Flow::Return, guard("swallowed", [])));
                }
            }
            "go" => self.under([guard("callback", [Term::name("go")])], |machine| machine.exec(&term[0])),
            _ => {
                let value = self.eval(&term[0]);
                self.promised.extend((mark..self.events.len()).filter(|index| self.events[*index].role == Role::Check));
                return value;
            }
        }
        Term::nothing()
    }
}
