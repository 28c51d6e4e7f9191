//! Everything that fails a test, expects a failure, or keeps one from counting.

use super::claims::{is_claim, search};
use super::event::{Event, Role, guard};
use super::machine::{Flow, Machine};
use crate::syntax::Language;
use crate::term::{Tag, Term, keyword, positional};

const GO_FAILURES: &[&str] = &["Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow"];

impl Machine<'_> {
    pub(super) fn is_failure(&self, callee: &Term) -> bool {
        let root = callee.root();
        match (self.language, callee.word()) {
            (Language::Go, word) if GO_FAILURES.contains(&word) => {
                let handed_in = root.is(Tag::Other) && root.text().starts_with("argument") && word != "Error";
                callee.is(Tag::Attr)
                    && (callee[0].is(Tag::Context) || handed_in || matches!(root.text(), "log" | "assert" | "require"))
            }
            (Language::Go, "panic") | (Language::Rust, "panic!" | "unreachable!") => callee.is(Tag::Name),
            (_, "fail") => {
                matches!(root.tag(), Tag::Instance | Tag::Context) && callee.is(Tag::Attr) && callee[0] == *root
                    || matches!(root.text(), "pytest" | "assert" | "expect" | "chai" | "fail")
            }
            _ => false,
        }
    }

    /// Whether a block ends by failing the test or passing an error on, by its syntax.
    pub(super) fn fails(&self, block: &Term) -> bool {
        match block.tag() {
            Tag::Block | Tag::Return => {
                let early = block
                    .kids()
                    .iter()
                    .rev()
                    .skip(1)
                    .any(|statement| statement.parts().any(|part| part.is(Tag::Return)));
                !early && block.kids().last().is_some_and(|last| self.fails(last))
            }
            Tag::Throw => true,
            Tag::Assert => block[0].is_a(Tag::Bool, "false") || block[0].is_a(Tag::Num, "0"),
            Tag::Call => {
                block.word() == "fail" || (matches!(block.word(), "done" | "end") && !block.arguments().is_empty())
            }
            _ => false,
        }
    }

    /// A failure under a condition is a check of that condition's opposite.
    pub(super) fn fail(&mut self, stops: bool) {
        let innermost =
            self.guards.iter().rposition(|guard| !matches!(guard.text(), "checked" | "swallowed" | "raising"));
        let base = self.frames.last().map_or(0, |frame| frame.base);
        let in_branch = innermost.is_some_and(|at| at >= base && matches!(self.guards[at].text(), "if" | "handler"));
        // `if fine { return }` and then a failure is a check that it is fine.
        if let Some((flow, left)) =
            self.exits.pop_if(|(flow, left)| !in_branch && *flow != Flow::Stop && left.text() == "if")
        {
            self.check(left[0].clone().negated());
            self.flow = flow;
            return;
        }
        let innermost = innermost.map(|at| (at, self.guards[at].clone()));
        match innermost {
            Some((at, condition)) if condition.text() == "if" => {
                self.guards.remove(at);
                self.check(condition[0].clone().negated());
                self.guards.insert(at, condition);
            }
            // Failing on an error is what would have happened with no handler.
            Some((_, handler)) if handler.text() == "handler" => {}
            _ => self.emit(Role::Check, Term::bool(false)),
        }
        self.failed = true;
        if stops {
            self.flow = Flow::Stop;
        }
    }

    /// An error that test code raises fails the test, unless it is there for the code under test to meet.
    pub(super) fn throw(&mut self, error: &Term) {
        let value = self.eval(error);
        if value.word().contains("Skip") {
            return self.skip();
        }
        if self.owner == 0 && !self.guards.iter().any(|guard| guard.text() == "raising") {
            return self.fail(true);
        }
        let value = self.settle(value);
        self.emit(Role::Step, Term::of(Tag::Throw, [value]));
        self.flow = Flow::Stop;
    }

    /// What follows a skip is still recorded, so that the report can say that it is skipped rather than gone.
    pub(super) fn skip(&mut self) {
        let (exits, flow) = (self.exits.len(), self.flow);
        let conditional = |guard: &Term| matches!(guard.text(), "if" | "each" | "span" | "handler" | "callback");
        self.exit(Flow::Stop, self.guards.iter().position(conditional).unwrap_or(self.guards.len()));
        if self.exits.len() == exits {
            self.exits.push((Flow::Stop, guard("skipped", [])));
        }
        self.flow = flow;
    }

    /// Checks that the last thing `body` does raises. Returns the error, for later checks to look at.
    pub(super) fn raising(&mut self, kind: &str, error: Term, message: Term, body: impl FnOnce(&mut Self)) -> Term {
        let (mark, site, origin) = (self.events.len(), self.site.clone(), self.origin.clone());
        let inside = guard("raising", []);
        self.under([inside.clone()], body);
        self.flow = Flow::Next;
        (self.site, self.origin) = (site, origin);
        let acts = |index: &usize| {
            matches!(self.events[*index].role, Role::Step | Role::Bind) && self.events[*index].owner == self.owner
        };
        let mut steps: Vec<usize> = (mark..self.events.len()).filter(acts).collect();
        // A failing assertion does not pass for an error of another type, so that comes from the call inside it.
        let is_other = self.language == Language::Python
            && !["", "Exception", "BaseException", "AssertionError"].contains(&error.word());
        let asserted = self.events[mark..].first().filter(|_| is_other).and_then(|check| {
            let call = check.term.parts().find(|part| part.is(Tag::Call) && part[0].marks().own)?;
            Some(Event { term: call.clone(), ..check.clone() })
        });
        let last = steps.pop().map(|index| self.events[index].clone()).or(asserted);
        let action = last.as_ref().map_or_else(Term::nothing, |last| last.term.clone());
        // Any other step of the block could be the one that raises.
        let earlier = steps.iter().map(|index| &self.events[*index].term).filter(|step| !action.contains(step));
        let mut guards: Vec<Term> = earlier.map(|step| guard("after", [step.clone()])).collect();
        guards.extend(
            last.into_iter()
                .flat_map(|last| last.guards)
                .filter(|guard| *guard != inside && !self.guards.contains(guard)),
        );
        for event in self.events[mark..].iter_mut().filter(|event| event.role != Role::Check) {
            event.guards.retain(|guard| *guard != inside);
            if event.role == Role::Step && event.term == action {
                event.role = Role::Bind;
            }
        }
        let raised = Term::other("raised", [action.clone()]);
        self.under(guards, |machine| {
            machine.check(Term::new(Tag::Raises, kind, vec![action]));
            machine.expect_error(&raised, error);
            machine.expect_message(&raised, message);
        });
        raised
    }

    /// What is expected of an error is a check of its own, as it is when a test catches the error and looks at it.
    fn expect_error(&mut self, raised: &Term, error: Term) {
        match error.tag() {
            Tag::Nothing => {}
            Tag::Name if matches!(error.text(), "Exception" | "Error") => {}
            Tag::List if error.kids().len() == 1 => self.expect_error(raised, error[0].clone()),
            Tag::Closure => {
                let accepts = self.apply(error, vec![raised.clone()]);
                if !accepts.is(Tag::Nothing) {
                    self.check(accepts);
                }
            }
            Tag::Record if error.kids().iter().all(|pair| pair.is(Tag::Pair)) => {
                for pair in error.kids() {
                    let (field, wanted) = (self.member(raised.clone(), pair[0].text()), pair[1].clone());
                    let is_pattern = wanted.is_a(Tag::Op, "regex");
                    self.check(if is_pattern { search(wanted, field) } else { Term::of(Tag::Eq, [field, wanted]) });
                }
            }
            _ => self.check(Term::name("isinstance").call([raised.clone(), error])),
        }
    }

    pub(super) fn expect_message(&mut self, raised: &Term, expected: Term) {
        let message = raised.clone().attr("message");
        if expected.is(Tag::Str) && self.language != Language::Python {
            self.check(Term::of(Tag::In, [expected, message]));
        } else if !matches!(expected.tag(), Tag::Nothing | Tag::Null) {
            self.check(search(expected, message));
        }
    }

    /// The same, of a function to call or of a promise that has been made.
    pub(super) fn raising_call(
        &mut self,
        kind: &str,
        error: Term,
        message: Term,
        action: Term,
        arguments: Vec<Term>,
    ) -> Term {
        self.raising(kind, error, message, |machine| {
            let promises = machine.promised.len();
            let made = kind == "rejects" && !action.is(Tag::Closure);
            let value = if made { action } else { machine.apply(action, arguments) };
            machine.step(value);
            machine.promised.truncate(promises);
        })
    }

    pub(super) fn attempt(&mut self, term: &Term) {
        let (body, otherwise, finally, handlers) = (&term[0], &term[1], &term[2], &term.kids()[3..]);
        let imports = body.parts().any(|part| part.is(Tag::Import))
            && !body.parts().any(|part| matches!(part.tag(), Tag::Call | Tag::Assert));
        let demands = self.fails(otherwise) || (self.fails(body) && body.kids().len() > 1);
        match handlers {
            // The first of several places to import a name from stands for them all.
            _ if imports => self.exec(&Term::of(Tag::Block, [body.clone(), otherwise.clone()])),
            [handler] if demands && !(handler[0].is(Tag::Nothing) && handler[2].kids().is_empty()) => {
                let acting = if self.fails(otherwise) { body.kids() } else { &body.kids()[..body.kids().len() - 1] };
                let error = self.eval(&handler[0]);
                let awaits = self.language.is_script() && body.parts().any(|part| part.is(Tag::Await));
                let raised =
                    self.raising(if awaits { "rejects" } else { "raises" }, error, Term::nothing(), |machine| {
                        machine.exec(&body.with_kids(acting.to_vec()))
                    });
                self.bind(&handler[1], raised, true);
                self.exec(&handler[2]);
            }
            _ => self.guarded(body, otherwise, handlers),
        }
        let flow = std::mem::replace(&mut self.flow, Flow::Next);
        self.checks_only(|machine| machine.exec(finally));
        // A `return` in `finally` drops the error that was on its way.
        if self.flow == Flow::Return {
            self.add_guard(0..self.events.len(), "swallowed");
        } else {
            self.flow = flow;
        }
    }

    /// `None` unless a handler is sure to fail the test or raise again. If it first tests some names, that holds only
    /// while they keep their values, so this gives how often each has been set.
    fn passes_on(&mut self, handler: &Term) -> Option<Vec<Option<u32>>> {
        if self.fails(&handler[2]) {
            return Some(Vec::new());
        }
        let mut statements = std::iter::successors(Some(&handler[2]), |block| block.kids().first());
        let block = statements.find(|block| !block.is(Tag::Block) || block.kids().len() != 1)?;
        let (branch, rest) = if block.is(Tag::Block) { block.kids().split_first()? } else { (block, &[][..]) };
        let [condition, then, otherwise @ ..] = branch.kids() else { return None };
        let is_plain = |part: &Term| {
            part.is_literal()
                || (part.is(Tag::Name) && *part != handler[1])
                || matches!(part.tag(), Tag::And | Tag::Or)
                || is_claim(part.tag())
        };
        if !branch.is(Tag::If) || otherwise.len() > 1 || !condition.parts().all(is_plain) {
            return None;
        }
        let value = self.eval(condition);
        let taken = if self.known(&value)? { std::slice::from_ref(then) } else { otherwise };
        let fails =
            taken.iter().any(|arm| self.fails(arm)) || (taken.is_empty() && self.fails(&Term::of(Tag::Block, rest)));
        let names = condition.parts().filter(|part| part.is(Tag::Name)).map(Term::text);
        let changes = |name| Some(self.scopes[self.holder(self.scope, name)?].names[name].changes);
        fails.then(|| names.map(changes).collect())
    }

    fn guarded(&mut self, body: &Term, otherwise: &Term, handlers: &[Term]) {
        let verdicts: Vec<_> = handlers.iter().map(|handler| self.passes_on(handler)).collect();
        let quiet = handlers.iter().zip(&verdicts).filter(|(_, verdict)| verdict.is_none());
        let swallowing: Vec<Term> = quiet.map(|(handler, _)| guard("swallowed", [self.eval(&handler[0])])).collect();
        let mark = self.events.len();
        self.under(swallowing.clone(), |machine| {
            machine.exec(body);
            machine.exec(otherwise);
        });
        if handlers.iter().zip(verdicts).any(|(handler, before)| before.is_some() && self.passes_on(handler) != before)
        {
            self.add_guard(mark..self.events.len(), "swallowed");
        }
        let flow = std::mem::replace(&mut self.flow, Flow::Next);
        for handler in handlers {
            let (error, failed) = (self.eval(&handler[0]), self.failed);
            self.bind(&handler[1], Term::other("caught", [error.clone()]), true);
            self.under([guard("handler", [error])], |machine| machine.exec(&handler[2]));
            (self.flow, self.failed) = (Flow::Next, failed);
        }
        self.flow = if swallowing.is_empty() { flow } else { Flow::Next };
    }

    pub(super) fn with(&mut self, term: &Term) {
        let (mark, yields) = (self.events.len(), self.frames.last().map(|frame| frame.yields.len()));
        let helper = term[0].is(Tag::Call).then(|| self.eval(&term[0][0]));
        let swallows = helper.is_some_and(|helper| self.may_swallow(&helper));
        let manager = self.eval(&term[0]);
        let patches = mark..self.events.len();
        let arguments = manager.arguments();
        match expected_error(manager.word()).filter(|_| manager.is(Tag::Call)) {
            Some(kind) => {
                let given = positional(arguments);
                let message = ["match", "expected_regex", "check"]
                    .iter()
                    .find_map(|name| keyword(arguments, name))
                    .or(given.get(1));
                let error = given.first().or_else(|| keyword(arguments, "expected_exception"));
                let [error, message] = [error, message].map(|part| part.cloned().unwrap_or_else(Term::nothing));
                let raised = self.raising(kind, error, message, |machine| machine.exec(&term[2]));
                self.bind(&term[1], raised, true);
            }
            None => {
                let manager = self.identified(manager);
                let suppresses = swallows || manager.word() == "suppress";
                if manager.word().starts_with("assert") {
                    self.check(manager.clone());
                } else if !suppresses
                    && manager.is(Tag::Call)
                    && !matches!(manager.word(), "subTest" | "test" | "nullcontext")
                {
                    self.emit(Role::Bind, manager.clone());
                }
                self.bind(&term[1], manager, true);
                self.under(suppresses.then(|| guard("swallowed", [])), |machine| machine.exec(&term[2]));
            }
        }
        // A fixture that yields inside the block keeps its patches for the whole test.
        if yields == self.frames.last().map(|frame| frame.yields.len()) {
            let end = self.events.len();
            self.events.iter_mut().take(patches.end).skip(patches.start).for_each(|event| event.until = end);
        }
    }

    /// Whether a context manager of the test code can keep an error from leaving its block.
    fn may_swallow(&self, manager: &Term) -> bool {
        let catches = |syntax: &Term| syntax.parts().any(|part| part.is(Tag::Handler) && !self.fails(&part[2]));
        let exit = self
            .class(manager.marks().handle)
            .filter(|_| manager.is(Tag::Type))
            .and_then(|class| self.get(class.scope, "__exit__"));
        let returns =
            |syntax: &Term| syntax.parts().any(|part| part.is(Tag::Return) && super::truth(&part[0]) != Some(false));
        self.closure(manager).is_some_and(|closure| catches(&closure.func))
            || exit.is_some_and(|exit| self.closure(&exit).is_some_and(|closure| returns(&closure.func)))
    }
}

/// What a Python function of this name expects of its block.
pub(super) fn expected_error(name: &str) -> Option<&'static str> {
    match name {
        "raises" | "assert_raises" | "assertRaises" | "assertRaisesRegex" | "assertRaisesRegexp" => Some("raises"),
        "warns" | "assertWarns" | "assertWarnsRegex" | "deprecated_call" => Some("warns"),
        _ => None,
    }
}
