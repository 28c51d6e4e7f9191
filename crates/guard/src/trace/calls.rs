//! Follows calls into the test code's own functions, and looks into those that are handed to other code.

use super::event::{Role, guard};
use super::fold::fold;
use super::machine::{Flow, Frame, Machine, handle, own};
use crate::syntax::Language;
use crate::term::{Tag, Term, keyword, positional};

const MAX_FRAMES: usize = 12;
/// Decorators that make a generator set something up, yield it, and then clean up.
const MANAGERS: &[&str] = &["fixture", "yield_fixture", "contextmanager", "asynccontextmanager"];

/// What makes a Rust iterator do its work.
const CONSUMERS: &[&str] =
    &["collect", "count", "sum", "last", "for_each", "all", "any", "fold", "unzip", "max", "min"];

impl Machine<'_> {
    pub(super) fn call(&mut self, call: &Term) -> Term {
        let (mark, promises) = (self.events.len(), self.promised.len());
        let callee = self.eval(&call[0]);
        if self.language == Language::Rust && CONSUMERS.contains(&callee.word()) {
            self.promised.truncate(promises);
        }
        if self.is_failure(&callee) {
            self.fail(!matches!(callee.word(), "Error" | "Errorf" | "Fail"));
            return Term::nothing();
        }
        if let Some(value) = self.suite_call(&callee, call.arguments()) {
            return value;
        }
        let mut arguments = self.eval_all(call.arguments());
        for argument in arguments.iter_mut().filter(|given| given.is(Tag::Pair) && given[0].is(Tag::Str)) {
            *argument = Term::new(Tag::Keyword, argument[0].text(), vec![argument[1].clone()]);
        }
        if callee.is(Tag::Attr) && matches!(callee.text(), "then" | "catch") && self.language.is_script() {
            return self.chained(&callee, arguments, mark);
        }
        self.grow(call, &callee, &arguments);
        self.apply(callee, arguments)
    }

    pub(super) fn apply(&mut self, callee: Term, arguments: Vec<Term>) -> Term {
        let callee =
            if callee.is(Tag::Name) && callee.marks().handle != 0 { self.export(&callee, "default") } else { callee };
        let known = match callee.tag() {
            Tag::Closure => {
                let wrappers = self.wrappers(&callee);
                self.under(wrappers, |machine| machine.inline(&callee, &arguments))
            }
            Tag::Call if callee.word() == "partial" && !callee[0].marks().own && !callee.arguments().is_empty() => {
                Some(self.apply(callee[1].clone(), [&callee.arguments()[1..], &arguments].concat()))
            }
            Tag::Type => self.construct(&callee, &arguments),
            _ => (self.assertion(&callee, &arguments))
                .or_else(|| self.effect_call(&callee, &arguments))
                .or_else(|| self.data_call(&callee, &arguments))
                .or_else(|| self.iteration(&callee, &arguments)),
        };
        known.unwrap_or_else(|| self.opaque(callee, arguments))
    }

    /// A decorator that the test code defines may keep a helper from running, or from failing.
    fn wrappers(&mut self, helper: &Term) -> Vec<Term> {
        let decorators =
            self.closure(helper).filter(|_| !self.frames.is_empty()).map(|closure| closure.decorators.clone());
        let own = decorators.into_iter().flatten().filter(|decorator| decorator.is(Tag::Closure));
        own.map(|decorator| guard("decorated", [self.settle(decorator)])).collect()
    }

    /// A call of code that is not followed. A function that it is given may be called any number of times, or never.
    pub(super) fn opaque(&mut self, callee: Term, arguments: Vec<Term>) -> Term {
        let callee = self.default_export(&callee).unwrap_or(callee);
        let callee = self.settle(callee);
        let signatures = self.files.signatures.filter(|_| callee.marks().own && !callee.is(Tag::Call));
        let spelled = signatures.map(|known| arguments.iter().map(|given| known.spelled_out(given)).collect());
        let arguments: Vec<Term> = spelled.unwrap_or(arguments);
        let signatures = signatures.filter(|_| self.language == Language::Python || self.language.is_script());
        let arguments = signatures.and_then(|known| known.plain(&callee, &arguments)).unwrap_or(arguments);
        let arguments = if arguments.iter().any(|argument| argument.marks().live) {
            let plain = arguments.iter().filter(|argument| !argument.marks().live).cloned();
            let context = guard("callback", [callee.clone().call(plain)]);
            arguments.into_iter().map(|argument| self.settle_under(argument, &context)).collect()
        } else {
            arguments
        };
        let call = callee.call(arguments.into_iter().map(|argument| {
            if argument.is(Tag::Str) && argument.text().contains(['/', '.']) {
                self.data_path(argument)
            } else {
                argument
            }
        }));
        self.hand_over(&call);
        let unknown = call.kids().iter().chain(call[0].kids()).any(|part| self.is_unknown(part));
        self.data_path(if unknown && call.word() != "len" { call } else { fold(call) })
    }

    /// Follows a call of the test code's own function. `None` if it calls itself or the evaluator is out of room.
    pub(super) fn inline(&mut self, callee: &Term, arguments: &[Term]) -> Option<Term> {
        let closure = self.closure(callee)?.clone();
        let running = |frame: &Frame| self.closures[frame.closure as usize - 1].func == closure.func;
        let helper = !self.frames.is_empty();
        if (helper && self.fuel == 0) || self.frames.len() > MAX_FRAMES || self.frames.iter().any(running) {
            return None;
        }
        let scope = self.new_scope(Some(closure.scope));
        let caller = std::mem::replace(&mut self.site, closure.site.clone());
        let (mark, exits, loops) = (self.events.len(), self.exits.len(), std::mem::take(&mut self.loops));
        self.frames.push(Frame { closure: callee.marks().handle, base: self.guards.len(), ..Frame::default() });
        let count = closure.func[0].kids().len().saturating_sub(usize::from(closure.this.is_some()));
        let arguments = match arguments {
            // Go passes the several results of one call on as so many arguments.
            [results] if self.language == Language::Go && count > 1 && results.is(Tag::Call) => {
                (0..count).map(|place| self.index(results.clone(), Term::number(place))).collect()
            }
            _ => arguments.to_vec(),
        };
        let arguments: Vec<Term> = closure.this.iter().cloned().chain(arguments).collect();
        self.in_scope(scope, |machine| {
            machine.bind_parameters(closure.func[0].kids(), &arguments);
            machine.exec(&closure.func[1]);
        });
        let mut frame = self.frames.pop()?;
        let fell_through = self.flow == Flow::Next;
        self.close(Flow::Return, exits);
        (self.site, self.loops) = (caller, loops);
        let decorated = |words: &[&str]| closure.decorators.iter().any(|decorator| words.contains(&decorator.word()));
        if let Some((value, mark)) = frame.yields.first().filter(|_| decorated(MANAGERS)) {
            self.keep_checks(*mark);
            return Some(value.clone());
        }
        if closure.decorators.contains(&Term::string("async")) {
            self.promised.extend((mark..self.events.len()).filter(|index| self.events[*index].role == Role::Check));
        }
        if !frame.yields.is_empty() {
            self.promised.extend((mark..self.events.len()).filter(|index| self.events[*index].role == Role::Check));
            return Some(Term::of(Tag::List, frame.yields.into_iter().map(|(value, _)| value).collect::<Vec<_>>()));
        }
        let last = if fell_through { None } else { frame.returns.pop() };
        let either = |otherwise: Term, (conditions, value): (Vec<Term>, Term)| match conditions.as_slice() {
            _ if value == otherwise => value,
            [only] if only.text() == "if" => Term::of(Tag::Choice, [only[0].clone(), value, otherwise]),
            _ => Term::of(Tag::Choice, [Term::of(Tag::And, conditions), value, otherwise]),
        };
        Some(frame.returns.into_iter().rev().fold(last.map_or_else(Term::nothing, |(_, value)| value), either))
    }

    fn bind_parameters(&mut self, parameters: &[Term], arguments: &[Term]) {
        let named: Vec<Term> = arguments.iter().filter(|argument| argument.is(Tag::Keyword)).cloned().collect();
        let name_of = |parameter: &Term| parameter[0].text().trim_start_matches('$').to_owned();
        let mut given = positional(arguments).into_iter().filter(|argument| !argument.is(Tag::Pair)).peekable();
        for (index, parameter) in parameters.iter().enumerate() {
            let pattern = &parameter[0];
            if pattern.is_a(Tag::Spread, "named") {
                let spare = named
                    .iter()
                    .filter(|argument| parameters.iter().all(|parameter| name_of(parameter) != argument.text()));
                let spare =
                    spare.map(|argument| Term::of(Tag::Pair, [Term::string(argument.text()), argument[0].clone()]));
                self.bind(&pattern[0], Term::of(Tag::Record, spare.chain(given.by_ref()).collect::<Vec<_>>()), true);
            } else if pattern.is(Tag::Spread) {
                let rest = std::iter::from_fn(|| given.next_if(|argument| !argument.is_a(Tag::Spread, "named")));
                self.bind(&pattern[0], Term::of(Tag::List, rest.collect::<Vec<_>>()), true);
            } else {
                let spread = given.peek().filter(|argument| argument.is(Tag::Spread));
                let spread = spread.map(|spread| Term::of(Tag::Index, [spread.clone(), Term::number(index)]));
                let value = keyword(&named, &name_of(parameter)).cloned().or(spread).or_else(|| given.next());
                let missing =
                    if self.language.is_script() { Term::leaf(Tag::Null, "undefined") } else { Term::nothing() };
                self.bind(parameter, value.unwrap_or(missing), true);
            }
        }
        if self.language.is_script() && !arguments.is_empty() {
            self.set(self.scope, "arguments", Term::of(Tag::List, arguments));
        }
    }

    /// An instance of a class that only lists fields is a record of them.
    fn construct(&mut self, class: &Term, arguments: &[Term]) -> Option<Term> {
        let found = self.class(class.marks().handle)?.clone();
        let plain =
            found.decorators.iter().chain(&found.bases).any(|part| matches!(part.word(), "dataclass" | "NamedTuple"));
        let fields = found.syntax[1].kids().iter().flat_map(Term::kids).filter(|statement| statement.is(Tag::Let));
        let fields: Vec<&str> = fields.filter(|field| !field[1].is(Tag::Func)).map(|field| field[0].text()).collect();
        let mut given = positional(arguments).into_iter();
        let pairs = fields.iter().filter_map(|field| {
            let value =
                keyword(arguments, field).cloned().or_else(|| given.next()).or_else(|| self.get(found.scope, field))?;
            Some(Term::of(Tag::Pair, [Term::string(field), value]))
        });
        let record = Term::of(Tag::Record, pairs.collect::<Vec<_>>());
        (plain && !fields.is_empty()).then(|| handle(record, class.marks().handle as usize))
    }

    /// `forEach` and its kin are loops.
    fn iteration(&mut self, callee: &Term, arguments: &[Term]) -> Option<Term> {
        let [body] = arguments else { return None };
        let sequence = callee
            .kids()
            .first()
            .filter(|_| callee.is(Tag::Attr) && (body.is(Tag::Closure) || callee[0].is(Tag::List)))?;
        if !matches!(callee.text(), "forEach" | "for_each" | "map" | "every" | "all") {
            return None;
        }
        let (before, mark) = (self.guards.len(), self.events.len());
        let mut items = Vec::new();
        self.each(sequence, |machine, index, item| {
            let position =
                if item.is(Tag::Other) { Term::other("position", [item.clone()]) } else { Term::number(index) };
            let value =
                machine.apply(body.clone(), if body.is(Tag::Closure) { vec![item, position] } else { vec![item] });
            if callee.text().to_lowercase().ends_with("each") {
                machine.step(value);
            } else {
                items.push(machine.some(value, before));
            }
        });
        if self.language == Language::Rust && callee.text() == "map" && sequence.is(Tag::List) {
            self.promised.extend((mark..self.events.len()).filter(|index| self.events[*index].role == Role::Check));
        }
        let items = Term::of(Tag::List, items);
        Some(if matches!(callee.text(), "every" | "all") { Term::name("all").call([items]) } else { items })
    }

    /// `promise.then(f)` is `f(await promise)`, so long as somebody waits for it.
    fn chained(&mut self, callee: &Term, arguments: Vec<Term>, mark: usize) -> Term {
        let mut value = callee[0].clone();
        let mut handlers = arguments.into_iter();
        let success = if callee.text() == "then" { handlers.next() } else { None };
        if let Some(handler) = handlers.next().filter(|handler| handler.is(Tag::Closure)) {
            let (caught, context) = (self.events.len(), guard("handler", [value.clone()]));
            let passes_on = self.closure(&handler).is_some_and(|closure| self.fails(&closure.func[1]));
            self.under([context], |machine| machine.inline(&handler, &[Term::other("raised", [value.clone()])]));
            self.flow = Flow::Next;
            if !passes_on {
                self.add_guard(mark..caught, "swallowed");
            }
        }
        if let Some(success) = success.filter(|success| success.is(Tag::Closure)) {
            self.emit(Role::Bind, value.clone());
            value = self.apply(success, vec![value]);
            self.flow = Flow::Next;
        }
        self.promised.extend((mark..self.events.len()).filter(|index| self.events[*index].role == Role::Check));
        value
    }

    pub(super) fn settle(&mut self, value: Term) -> Term {
        if value.marks().live { self.settle_under(value, &guard("callback", [])) } else { value }
    }

    /// Replaces each function and class of the test code in a value by what it does, whatever it is called.
    fn settle_under(&mut self, value: Term, context: &Term) -> Term {
        if !value.marks().live {
            return value;
        }
        self.fuel = self.fuel.saturating_sub(1);
        match value.tag() {
            _ if self.fuel == 0 => value.marked(|marks| marks.live = false),
            Tag::Closure => {
                let object = self.new_object();
                self.settle_function(&value, context, object).marked(|marks| marks.object = object)
            }
            Tag::Type => self.settle_class(value.marks().handle),
            _ => {
                let class = (value.is(Tag::Record) && value.marks().handle != 0)
                    .then(|| self.settle_class(value.marks().handle));
                let kids = value.kids().iter().map(|kid| self.settle_under(kid.clone(), context)).collect();
                let plain = value.with_kids(kids);
                class.map_or(plain.clone(), |class| Term::other("instance", [class, plain]))
            }
        }
    }

    /// A function as what it returns. Its steps and checks join the trace, as parts of `owner`.
    fn settle_function(&mut self, function: &Term, context: &Term, owner: u32) -> Term {
        let count = self.closure(function).map_or(0, |closure| closure.func[0].kids().len());
        let nesting = self.guards.iter().filter(|guard| guard.text() == "callback").count();
        let parameters: Vec<Term> =
            (0..count).map(|index| Term::leaf(Tag::Other, &format!("argument {nesting}.{index}"))).collect();
        let saved = (self.owner, self.failed, self.flow, self.promised.len(), self.exits.len());
        (self.owner, self.flow) = (owner, Flow::Next);
        let result = self.under([context.clone()], |machine| {
            let closure = machine.closure(function)?.clone();
            machine.vary(&closure.func[1], closure.scope);
            let result = machine.inline(function, &parameters)?;
            // The function is among the frames again, so that one which returns itself is followed only once.
            machine.frames.push(Frame { closure: function.marks().handle, ..Frame::default() });
            let result = machine.settle_under(result, context);
            machine.frames.pop();
            Some(result)
        });
        (self.owner, self.failed, self.flow) = (saved.0, saved.1, saved.2);
        self.promised.truncate(saved.3);
        self.exits.truncate(saved.4);
        Term::other("function", [result.unwrap_or_else(|| Term::leaf(Tag::Other, self.recursive_name(function)))])
    }

    /// What stands for a function that is not followed: one that is calling itself needs no name.
    fn recursive_name<'t>(&self, function: &'t Term) -> &'t str {
        if self.fuel == 0 || self.frames.len() > MAX_FRAMES { function.text() } else { "itself" }
    }

    fn settle_class(&mut self, number: u32) -> Term {
        if let Some(known) = self.settled.get(&number) {
            return known.clone();
        }
        let Some(class) = self.class(number).cloned() else { return Term::nothing() };
        let object = self.new_object();
        let named = |parts: Vec<Term>| Term::other("class", parts).marked(|marks| marks.object = object);
        self.settled.insert(number, named(Vec::new()));
        let for_types =
            |part: &Term| matches!(part.root().text(), "object" | "typing") || matches!(part.word(), "final");
        let parts = class.bases.iter().chain(&class.decorators).filter(|part| !for_types(part));
        let value = named(parts.map(|part| self.settle(part.clone())).collect());
        self.settled.insert(number, value.clone());
        let saved = (std::mem::take(&mut self.guards), std::mem::take(&mut self.exits), self.owner);
        for (name, member) in self.names(class.scope) {
            let context = guard("callback", [Term::string(&name)]);
            let member = if member.is(Tag::Closure) {
                self.settle_function(&member, &context, object)
            } else {
                self.settle(member)
            };
            self.owner = object;
            self.emit(Role::Define, Term::of(Tag::Pair, [Term::string(&name), member]));
        }
        (self.guards, self.exits, self.owner) = saved;
        if self.language == Language::Python { value } else { own(value) }
    }
}
