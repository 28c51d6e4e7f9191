//! Tests that are made by calls: `describe` and `it` in JavaScript and Pester, and subtests in Go.

use super::collect::Pending;
use super::event::guard;
use super::machine::{Flow, Machine};
use super::statements::Row;
use crate::syntax::Language;
use crate::term::{Tag, Term, keyword};

const SUITES: &[&str] = &["describe", "context", "suite", "xdescribe", "fdescribe", "xcontext", "inmodulescope"];
const TESTS: &[&str] = &["it", "test", "specify", "xit", "xtest", "fit", "ava", "tape", "tap", "uvu"];
const BEFORE: &[&str] = &["before", "beforeall", "beforeeach", "beforediscovery", "suitesetup"];
const AFTER: &[&str] = &["after", "afterall", "aftereach", "suiteteardown"];
const MODIFIERS: &[&str] = &[
    "skip",
    "todo",
    "only",
    "each",
    "for",
    "failing",
    "fails",
    "skipif",
    "runif",
    "if",
    "concurrent",
    "serial",
    "sequential",
    "cb",
    "always",
];
const RUNNERS: &[&str] = &["vitest", "jest", "mocha"];

#[derive(Default)]
pub(super) struct Suite {
    pub(super) title: Option<String>,
    pub(super) before: Vec<Term>,
    pub(super) after: Vec<Term>,
    pub(super) only: bool,
}

/// A callee such as `it.skip.each(rows)` as its words, each with the arguments that it was called with.
fn words(callee: &Term) -> Option<Vec<(String, Vec<Term>)>> {
    let mut words = match callee.tag() {
        Tag::Name | Tag::Context => Vec::new(),
        Tag::Attr | Tag::Call => words(&callee[0])?,
        _ => return None,
    };
    match callee.tag() {
        Tag::Call => words.last_mut()?.1 = callee.arguments().to_vec(),
        Tag::Context => {}
        _ => words.push((callee.text().to_lowercase(), Vec::new())),
    }
    Some(words)
}

fn title(value: Option<&Term>) -> String {
    match value {
        Some(text) if text.is(Tag::Str) => text.text().to_owned(),
        Some(parts) if parts.is(Tag::Template) => parts.kids().iter().map(|part| title(Some(part))).collect(),
        _ => "%s".to_owned(),
    }
}

impl Machine<'_> {
    /// Follows a call that makes a test, a suite or a hook. `None` if it is none of those.
    pub(super) fn suite_call(&mut self, callee: &Term, arguments: &[Term]) -> Option<Term> {
        if self.language == Language::Go && callee.is_a(Tag::Attr, "Run") && callee[0].is(Tag::Context) {
            let body = self.eval(arguments.get(1)?);
            self.subtest(&body, vec![callee[0].clone()], Vec::new());
            return Some(Term::nothing());
        }
        if !self.language.is_script() && self.language != Language::PowerShell {
            return None;
        }
        let mut words = words(callee).filter(|_| callee.root().marks().handle == 0)?;
        words.retain(|(word, _)| !RUNNERS.contains(&word.as_str()));
        let kinds = [SUITES, TESTS, BEFORE, AFTER];
        let known = |word: &str| kinds.iter().any(|kind| kind.contains(&word));
        let kind = words.iter().rev().map(|(word, _)| word.clone()).find(|word| known(word))?;
        let running = self.undo.is_some();
        if !words.iter().all(|(word, _)| known(word) || MODIFIERS.contains(&word.as_str()))
            || (running && AFTER.contains(&&*kind))
        {
            return None;
        }
        // `it.each(rows)` and `it.skipIf(x)` are not yet the call that makes the test.
        if words.last().is_some_and(|(word, _)| matches!(word.as_str(), "each" | "for" | "skipif" | "runif" | "if"))
            && !callee.is(Tag::Call)
        {
            let arguments = self.eval_all(arguments);
            return Some(callee.clone().call(arguments));
        }
        let line = self.site.line;
        let given = self.eval_all(arguments);
        let is_body = |argument: &&Term| argument.is(Tag::Closure);
        let body = given
            .iter()
            .chain(given.iter().flat_map(|argument| argument.kids().iter().filter(|_| argument.is(Tag::Keyword))))
            .find(is_body)
            .cloned();
        if BEFORE.contains(&&*kind) || AFTER.contains(&&*kind) {
            self.hook(&kind, body?);
            return Some(Term::nothing());
        }
        let body = body.or_else(|| {
            given.iter().skip(1).rfind(|argument| matches!(argument.tag(), Tag::Call | Tag::Name)).cloned()
        });
        let options = given.iter().flat_map(|argument| match argument.tag() {
            Tag::Record => argument
                .kids()
                .iter()
                .filter(|pair| pair.is(Tag::Pair))
                .map(|pair| (pair[0].text().to_owned(), vec![pair[1].clone()]))
                .collect(),
            Tag::Keyword => vec![(argument.text().to_owned(), vec![argument[0].clone()])],
            _ => Vec::new(),
        });
        words.extend(options.collect::<Vec<_>>());
        let guards: Vec<Term> = words.iter().filter_map(|(word, given)| self.modifier(word, given.first())).collect();
        let only = words.iter().any(|(word, given)| {
            matches!(word.as_str(), "only" | "fit" | "fdescribe" | "focus")
                && given.first().and_then(super::truth) != Some(false)
        });
        let name = keyword(&given, "name").or(given.first()).filter(|name| !name.is(Tag::Closure));
        let name = name.map_or_else(
            || {
                body.as_ref()
                    .and_then(|body| self.closure(body))
                    .map(|closure| closure.func.text().to_owned())
                    .unwrap_or_default()
            },
            |name| title(Some(name)),
        );
        let rest: Vec<Term> = given.iter().skip_while(|argument| !argument.is(Tag::Closure)).skip(1).cloned().collect();
        for (arguments, unknown) in self.table(&words, rest) {
            let guards: Vec<Term> = guards.iter().cloned().chain(unknown).collect();
            let body = body.clone().map(|body| self.with_row(body, &arguments));
            if running {
                body.inspect(|body| self.subtest(body, arguments.kids().to_vec(), guards));
                continue;
            }
            self.suites.push(Suite {
                title: (kind != "inmodulescope").then(|| name.clone()),
                only,
                ..Suite::default()
            });
            self.nesting.push(self.suites.len() - 1);
            match body {
                Some(body) if SUITES.contains(&&*kind) => self.subtest(&body, arguments.kids().to_vec(), guards),
                Some(body) => self.under(guards, |machine| machine.register(line, body, arguments.kids().to_vec())),
                None => {}
            }
            self.nesting.pop();
        }
        Some(Term::nothing())
    }

    fn hook(&mut self, kind: &str, body: Term) {
        // Pester's hooks define their variables for the tests beside them.
        if self.language == Language::PowerShell && BEFORE.contains(&kind) {
            let statements = self.closure(&body).map(|closure| closure.func[1].kids().to_vec()).unwrap_or_default();
            let plain = statements.iter().map(|last| if last.is(Tag::Return) { last[0].clone() } else { last.clone() });
            let block = Term::of(Tag::Block, plain.collect::<Vec<_>>());
            if kind == "beforediscovery" {
                return self.exec(&block);
            }
            let hook = Term::other("in scope", [block, Term::number(self.scope)]);
            return self.suites[*self.nesting.last().unwrap_or(&0)].before.push(hook);
        }
        let suite = &mut self.suites[*self.nesting.last().unwrap_or(&0)];
        if BEFORE.contains(&kind) { suite.before.push(body) } else { suite.after.push(body) }
    }

    fn modifier(&self, word: &str, given: Option<&Term>) -> Option<Term> {
        let condition = given.map(|given| super::normal(given, self.language));
        let unless = |condition: Term, kind: &str| match self.known(&condition) {
            Some(false) => None,
            Some(true) => Some(guard(kind, [])),
            None => Some(guard("if", [condition.negated()])),
        };
        match word {
            "skip" | "skipif" | "todo" | "pending" | "xit" | "xtest" | "xdescribe" | "xcontext" => {
                // `skip: cond && "why"` gives its reason along with its condition.
                let reasoned = condition
                    .as_ref()
                    .filter(|both| both.is(Tag::And) && both.kids().len() == 2 && both[1].is(Tag::Str));
                unless(
                    reasoned.map(|both| both[0].clone()).or(condition).unwrap_or_else(|| Term::bool(true)),
                    "skipped",
                )
            }
            "runif" | "if" => unless(condition?.negated(), "skipped"),
            "failing" | "fails" | "expectFailure" => {
                unless(condition.unwrap_or_else(|| Term::bool(true)), "expected to fail")
            }
            "retry" => Some(guard("retried", [])),
            _ => None,
        }
    }

    /// The arguments of each run of a test's body, as a list.
    fn table(&mut self, words: &[(String, Vec<Term>)], rest: Vec<Term>) -> Vec<Row> {
        let table = words.iter().find(|(word, given)| {
            matches!(word.as_str(), "each" | "for" | "foreach" | "testcases") && !given.is_empty()
        });
        let Some((word, given)) = table else {
            return vec![(
                Term::of(Tag::List, std::iter::once(Term::leaf(Tag::Context, "t")).chain(rest).collect::<Vec<_>>()),
                None,
            )];
        };
        if given[0].is_a(Tag::List, "template") {
            let heading =
                given[0].kids().iter().take_while(|part| part.is(Tag::Str)).map(Term::text).collect::<String>();
            let names: Vec<&str> = heading.split('|').map(str::trim).collect();
            let layout = |part: &&Term| {
                part.is(Tag::Str)
                    && part.text().trim_matches([' ', '|', '\n', '\t']).is_empty()
                    && !part.text().is_empty()
            };
            let cells: Vec<&Term> = given[0].kids().iter().skip(1).filter(|part| !layout(part)).collect();
            let row = |cells: &[&Term]| {
                let pairs = names
                    .iter()
                    .zip(cells)
                    .map(|(name, cell)| Term::of(Tag::Pair, [Term::string(name), (*cell).clone()]));
                (Term::of(Tag::List, [Term::of(Tag::Record, pairs.collect::<Vec<_>>())]), None)
            };
            return cells.chunks(names.len()).map(row).collect();
        }
        let spread = |(row, unknown): Row| match row.tag() {
            Tag::List if word == "each" => (row, unknown),
            _ if word == "each" && unknown.is_some() => (Term::of(Tag::List, [Term::of(Tag::Spread, [row])]), unknown),
            _ => (Term::of(Tag::List, [row]), unknown),
        };
        self.rows(&given[0]).into_iter().map(spread).collect()
    }

    /// Pester makes variables of a row's keys.
    fn with_row(&mut self, body: Term, arguments: &Term) -> Term {
        let row = arguments.kids().first().filter(|row| self.language == Language::PowerShell && !row.is(Tag::Context));
        let Some((row, mut closure)) = row.zip(self.closure(&body).cloned()) else { return body };
        closure.scope = self.new_scope(Some(closure.scope));
        closure.func =
            closure.func.with_kids(vec![Term::of(Tag::List, []), closure.func[1].clone(), closure.func[2].clone()]);
        self.set(closure.scope, "$_", row.clone());
        for pair in row.kids().iter().filter(|pair| pair.is(Tag::Pair)) {
            self.set(closure.scope, &format!("${}", pair[0].text()), pair[1].clone());
        }
        self.add_closure(closure)
    }

    /// Follows a body that ends on its own: what skips or fails it does not stop what comes after.
    pub(super) fn subtest(&mut self, body: &Term, arguments: Vec<Term>, guards: Vec<Term>) {
        let (exits, promises, failed) = (self.exits.len(), self.promised.len(), self.failed);
        let outer = self.undo.is_none().then(|| std::mem::take(&mut self.frames));
        self.under(guards, |machine| {
            let value = machine.apply(body.clone(), arguments);
            machine.step(value);
        });
        self.frames = outer.unwrap_or_else(|| std::mem::take(&mut self.frames));
        self.exits.truncate(exits);
        self.promised.truncate(promises);
        (self.flow, self.failed) = (Flow::Next, failed);
    }

    /// Notes a test of the file, to be followed once the file has loaded.
    pub(super) fn register(&mut self, line: u32, body: Term, arguments: Vec<Term>) {
        if self.collecting {
            let guards = self.guards.iter().chain(self.exits.iter().map(|(_, guard)| guard)).cloned().collect();
            self.pending.push(Pending { nesting: self.nesting.clone(), line, body, arguments, guards });
        }
    }
}
