//! The evaluator's state: names in scope, the conditions in force, and the events so far.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::collect::Pending;
use super::event::{Event, Role, Site, guard};
use super::files::Files;
use super::fold::truth;
use super::suites::Suite;
use crate::syntax::Language;
use crate::term::{Tag, Term};

/// How many terms one run of a test may have evaluated before helpers and tables are compared as they are written.
/// Each run starts with a full measure, so that its trace does not depend on what other tests stand before it.
pub(super) const FUEL: u32 = 200_000;

/// Whether the next statement is reached. All but the first also say how far a conditional exit holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Next,
    Continue,
    Break,
    Return,
    Stop,
}

#[derive(Clone)]
pub(super) struct Binding {
    pub(super) value: Term,
    /// The guards under which it was made.
    pub(super) when: Vec<Term>,
    /// How often the name has been set since it was first.
    pub(super) changes: u32,
}

/// A scope, a name in it, and what that name was bound to before.
type Overwritten = (usize, String, Option<Binding>);

#[derive(Default)]
pub(super) struct Scope {
    pub(super) parent: Option<usize>,
    pub(super) names: HashMap<String, Binding>,
}

#[derive(Clone)]
pub(super) struct Closure {
    pub(super) func: Term,
    pub(super) scope: usize,
    pub(super) site: Site,
    pub(super) decorators: Vec<Term>,
    /// The receiver that a method is bound to.
    pub(super) this: Option<Term>,
    /// The handle of the class that it is a method of.
    pub(super) class: u32,
}

#[derive(Clone)]
pub(super) struct Class {
    pub(super) syntax: Term,
    pub(super) scope: usize,
    pub(super) bases: Vec<Term>,
    pub(super) decorators: Vec<Term>,
}

#[derive(Clone)]
pub(super) struct Module {
    /// Its file or folder.
    pub(super) path: String,
    /// For Python, the name that it was imported by and the file that did so.
    pub(super) dotted: Option<(String, String)>,
    /// Its names, if it is test code.
    pub(super) scope: Option<usize>,
}

/// A call of a function of the test code that is being followed.
#[derive(Default)]
pub(super) struct Frame {
    pub(super) closure: u32,
    /// How many guards were in force at the call.
    pub(super) base: usize,
    pub(super) returns: Vec<(Vec<Term>, Term)>,
    /// Each value, and how many events there were by then.
    pub(super) yields: Vec<(Term, usize)>,
}

pub(super) struct Machine<'a> {
    pub(super) files: &'a Files<'a>,
    pub(super) language: Language,
    pub(super) fuel: u32,
    pub(super) depth: u32,
    /// How many loops over a range are being followed.
    pub(super) ranges: u32,

    pub(super) scopes: Vec<Scope>,
    pub(super) scope: usize,
    pub(super) closures: Vec<Closure>,
    pub(super) classes: Vec<Class>,
    pub(super) modules: Vec<Module>,
    /// The scope of each file of test code that has been loaded.
    pub(super) loaded: HashMap<String, usize>,
    /// Every file of test code that any test has loaded.
    pub(super) read: BTreeSet<String>,
    /// The file that each name of the code under test was imported from.
    pub(super) origins: HashMap<String, String>,
    /// What to undo when a test ends, for scopes older than it.
    pub(super) undo: Option<(usize, Vec<Overwritten>)>,

    pub(super) events: Vec<Event>,
    pub(super) guards: Vec<Term>,
    /// The guards that earlier conditional exits have left, each with how far it holds.
    pub(super) exits: Vec<(Flow, Term)>,
    pub(super) flow: Flow,
    /// Whether the branch being followed has already failed the test.
    pub(super) failed: bool,
    pub(super) frames: Vec<Frame>,
    /// How many guards were in force at the start of each enclosing loop's round.
    pub(super) loops: Vec<usize>,
    pub(super) site: Site,
    pub(super) origin: Site,
    pub(super) owner: u32,
    pub(super) objects: u32,
    /// Lists and records that something may have changed, so that their items are no longer known.
    pub(super) dirty: HashSet<u32>,
    /// Classes as values, by handle.
    pub(super) settled: HashMap<u32, Term>,
    /// Events that count only if their promise is awaited, and the names that such promises were given.
    pub(super) promised: Vec<usize>,
    pub(super) held: HashMap<String, Vec<usize>>,
    /// The scope that holds the attributes of the running test's `self` or `this`.
    pub(super) fields: usize,

    /// Whether a test that is met is one of the file being traced.
    pub(super) collecting: bool,
    pub(super) pending: Vec<Pending>,
    pub(super) suites: Vec<Suite>,
    /// The enclosing suites, as places in `suites`.
    pub(super) nesting: Vec<usize>,
}

impl<'a> Machine<'a> {
    pub(super) fn new(files: &'a Files<'a>, language: Language, path: &str) -> Self {
        let site = Site { file: path.into(), line: 1 };
        Self {
            files,
            language,
            fuel: FUEL,
            depth: 0,
            ranges: 0,
            scopes: vec![Scope::default(), Scope::default()],
            scope: 0,
            closures: Vec::new(),
            classes: Vec::new(),
            modules: Vec::new(),
            loaded: HashMap::new(),
            read: BTreeSet::new(),
            origins: HashMap::new(),
            undo: None,
            events: Vec::new(),
            guards: Vec::new(),
            exits: Vec::new(),
            flow: Flow::Next,
            failed: false,
            frames: Vec::new(),
            loops: Vec::new(),
            origin: site.clone(),
            site,
            owner: 0,
            objects: 0,
            dirty: HashSet::new(),
            settled: HashMap::new(),
            promised: Vec::new(),
            held: HashMap::new(),
            fields: 1,
            collecting: false,
            pending: Vec::new(),
            suites: vec![Suite::default()],
            nesting: vec![0],
        }
    }

    pub(super) fn new_scope(&mut self, parent: Option<usize>) -> usize {
        self.scopes.push(Scope { parent, names: HashMap::new() });
        self.scopes.len() - 1
    }

    pub(super) fn in_scope<T>(&mut self, scope: usize, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, scope);
        let result = run(self);
        self.scope = outer;
        result
    }

    pub(super) fn under<T>(&mut self, guards: impl IntoIterator<Item = Term>, run: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.guards.len();
        self.guards.extend(guards);
        let result = run(self);
        self.guards.truncate(before);
        result
    }

    /// The scope that holds `name`, from `scope` outwards.
    pub(super) fn holder(&self, scope: usize, name: &str) -> Option<usize> {
        let mut outwards = std::iter::successors(Some(scope), |scope| self.scopes[*scope].parent);
        outwards.find(|scope| self.scopes[*scope].names.contains_key(name))
    }

    pub(super) fn lookup(&self, scope: usize, name: &str) -> Option<Term> {
        self.get(self.holder(scope, name)?, name)
    }

    /// A name of exactly that scope.
    pub(super) fn get(&self, scope: usize, name: &str) -> Option<Term> {
        let mut value = &self.scopes[scope].names.get(name)?.value;
        while value.is_a(Tag::Choice, "assigned") && value[0].kids().iter().all(|guard| self.guards.contains(guard)) {
            value = &value[1];
        }
        Some(value.clone())
    }

    /// A scope's names in the order of the text, so that nothing depends on a hash map's order.
    pub(super) fn names(&self, scope: usize) -> Vec<(String, Term)> {
        let mut names: Vec<_> =
            self.scopes[scope].names.iter().map(|(name, b)| (name.clone(), b.value.clone())).collect();
        names.sort_by(|a, b| (a.1.marks().line, &a.0).cmp(&(b.1.marks().line, &b.0)));
        names
    }

    /// Gives a name a value. Under a condition that its old value was not under, it may have either.
    pub(super) fn set(&mut self, scope: usize, name: &str, value: Term) {
        let old = self.scopes[scope].names.get(name).cloned();
        let changes = old.as_ref().map_or(0, |old| old.changes + 1);
        let mut binding = Binding { value, when: self.guards.clone(), changes };
        if let Some(old) = &old {
            let conditional = |guard: &&Term| matches!(guard.text(), "if" | "each" | "span" | "callback" | "handler");
            let further: Vec<Term> =
                self.guards.iter().filter(conditional).filter(|guard| !old.when.contains(guard)).cloned().collect();
            if !further.is_empty() && old.value != binding.value {
                let either = vec![Term::of(Tag::And, further), binding.value, old.value.clone()];
                binding =
                    Binding { value: Term::new(Tag::Choice, "assigned", either), when: old.when.clone(), changes };
            }
        }
        self.scopes[scope].names.insert(name.to_owned(), binding);
        if let Some((_, log)) = self.undo.as_mut().filter(|(older, _)| scope < *older) {
            log.push((scope, name.to_owned(), old));
        }
    }

    /// Makes a value that is given a name an object, which later steps can be told to have acted on.
    pub(super) fn identified(&mut self, value: Term) -> Term {
        let plain = value.is_scalar() || matches!(value.tag(), Tag::Name | Tag::Nothing | Tag::Attr | Tag::Context);
        if plain || value.marks().object != 0 {
            return value;
        }
        let object = self.new_object();
        value.marked(|marks| marks.object = object)
    }

    pub(super) fn new_object(&mut self) -> u32 {
        self.objects += 1;
        self.objects
    }

    /// A term with no trace of a moved folder, nor of the fields that Go would fill in anyway.
    fn comparable(&self, term: &Term) -> Term {
        if self.language != Language::Go && self.files.moved_folders.is_empty() {
            return term.clone();
        }
        let is_zero = |value: &Term| truth(value) == Some(false) || (value.is(Tag::Record) && value.kids().is_empty());
        term.rewritten(&|part| match part.tag() {
            Tag::Record if self.language == Language::Go && !part.text().is_empty() => Some(part.with_kids(
                part.kids().iter().filter(|field| !(field.is(Tag::Pair) && is_zero(&field[1]))).cloned().collect(),
            )),
            _ => self.former_path(part),
        })
    }

    pub(super) fn emit(&mut self, role: Role, term: Term) {
        let guards = self.guards.iter().chain(self.exits.iter().map(|(_, guard)| guard));
        let guards = guards.map(|guard| self.comparable(guard)).collect();
        let term = self.comparable(&term);
        let (site, origin) = (self.site.clone(), self.origin.clone());
        self.events.push(Event {
            role,
            term,
            guards,
            site,
            origin,
            owner: self.owner,
            until: usize::MAX,
            involves: Default::default(),
            mentions: Default::default(),
        });
    }

    /// Leaves as far as `flow` says. If that happens only under conditions, all that follows is under their opposite.
    pub(super) fn exit(&mut self, flow: Flow, since: usize) {
        let conditions = &self.guards[since.min(self.guards.len())..];
        let conditions: Vec<&Term> =
            conditions.iter().filter(|guard| !matches!(guard.text(), "swallowed" | "raising")).collect();
        let left = match conditions.as_slice() {
            [] => None,
            [only] if only.text() == "if" => Some(guard("if", [only[0].clone().negated()])),
            several => Some(guard("unless", several.iter().copied().cloned().collect::<Vec<_>>())),
        };
        let left = left.filter(|_| !self.failed).map(|left| (flow, left));
        // An exit costs every later event a guard.
        self.fuel = self.fuel.saturating_sub(u32::try_from(self.exits.len()).unwrap_or(u32::MAX));
        self.exits.extend(left);
        self.flow = flow;
    }

    /// Forgets the exits of that reach which were made since there were `since` of them.
    pub(super) fn close(&mut self, reach: Flow, since: usize) {
        let later = self.exits.split_off(since.min(self.exits.len()));
        self.exits.extend(later.into_iter().filter(|(flow, _)| *flow != reach));
        if self.flow == reach {
            self.flow = Flow::Next;
        }
    }

    /// Follows clean-up code, of which only the checks matter.
    pub(super) fn checks_only(&mut self, run: impl FnOnce(&mut Self)) {
        let (mark, dirty) = (self.events.len(), self.dirty.clone());
        run(self);
        self.dirty = dirty;
        self.keep_checks(mark);
    }

    pub(super) fn keep_checks(&mut self, since: usize) {
        let later = self.events.split_off(since.min(self.events.len()));
        self.events.extend(later.into_iter().filter(|event| event.role == Role::Check));
    }

    pub(super) fn add_guard(&mut self, events: impl IntoIterator<Item = usize>, kind: &str) {
        for index in events {
            if let Some(event) = self.events.get_mut(index) {
                event.guards.push(guard(kind, []));
            }
        }
    }

    pub(super) fn closure(&self, value: &Term) -> Option<&Closure> {
        value.is(Tag::Closure).then(|| self.closures.get((value.marks().handle as usize).checked_sub(1)?)).flatten()
    }

    pub(super) fn class(&self, handle: u32) -> Option<&Class> {
        self.classes.get((handle as usize).checked_sub(1)?)
    }

    pub(super) fn add_closure(&mut self, closure: Closure) -> Term {
        let (digest, line) = (closure.func.digest(), closure.site.line);
        self.closures.push(closure);
        handle(Term::leaf(Tag::Closure, &format!("function {digest:x}")), self.closures.len())
            .marked(|marks| marks.line = line)
    }
}

/// A term that stands for entry `number` of one of the machine's tables, counted from 1.
pub(super) fn handle(term: Term, number: usize) -> Term {
    let live = !matches!(term.tag(), Tag::Name | Tag::Instance);
    term.marked(|marks| {
        marks.handle = u32::try_from(number).unwrap_or(0);
        marks.live = live;
    })
}

pub(super) fn own(term: Term) -> Term {
    term.marked(|marks| marks.own = true)
}
