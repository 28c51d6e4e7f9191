//! A file of tests as a tree of steps: its statements, assertions and table rows.
//!
//! Two steps with one `key` read the same. Two with one `signature` also run the same: under the same conditions, and
//! after the same effects.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use super::claims::{Claim, Relation};
use super::tokens::{Sort, Token, calls, has_any, hash, is_variable, last_group, lists, plain, split, values};

/// Words of a condition that asks which platform this is.
const PLATFORM: &str = "platform goos goarch versioninfo windows iswindows islinux ismacos win32 nt unix linux \
    darwin macos targetos targetarch targetfamily targetpointerwidth pypy tinygo miri win mac go1 wasm";
/// Names of the column that only says what a row is for.
const LABELS: &[&str] =
    &["name", "title", "desc", "description", "label", "why", "msg", "message", "reason", "scenario", "id"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Role {
    /// The file, or anything else that has tests in it.
    Suite,
    Test,
    /// It runs around each test of its suite.
    Hook,
    /// A helper, fixture, class or constant, which counts where its name is used.
    Definition,
    Import,
    /// A local variable. Its value is written into the steps that use it.
    Binding,
    Check,
    /// A call of a helper that has checks in it.
    Call,
    Row,
    /// Any other statement, or the head of a compound one.
    Effect,
    /// It only wraps other steps, or is an assertion that cannot fail.
    #[default]
    Nothing,
}

/// Most are the capture of that name in a language's query.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Mark {
    Condition,
    Loop,
    Exit,
    Skip,
    /// It makes the runner skip the file's other tests.
    Focus,
    /// It catches the failures of the steps inside it.
    Swallow,
    /// It catches those of the whole test.
    SwallowAll,
    /// It runs when something has raised an error.
    Handler,
    Mock,
    Log,
    /// It gives a value to a variable that nothing uses.
    Unused,
    Subtest,
    Import,
    /// Its rows may be one input, so their order counts.
    Ordered,
    /// It sets an attribute of the test's own object.
    Member,
    /// A `Definition` that has members.
    Class,
    /// A `Suite` or a `Test` that is a function which other code can call.
    Helper,
}

#[derive(Clone, Default)]
pub(super) struct Step {
    pub(super) role: Role,
    pub(super) marks: Vec<Mark>,
    pub(super) parent: usize,
    pub(super) children: Vec<usize>,
    /// The outermost function that it is in.
    pub(super) function: Option<usize>,
    pub(super) bytes: Range<usize>,
    /// Without those of the steps inside it, and without messages.
    pub(super) tokens: Vec<Token>,
    /// A suite's or test's name, or the names that it defines or imports.
    pub(super) names: Vec<Rc<str>>,
    /// The names that it uses, each with whether it follows a dot.
    pub(super) mentions: Vec<(Rc<str>, bool)>,
    /// The bindings that it uses.
    pub(super) uses: Vec<usize>,
    pub(super) claim: Option<Claim>,
    /// The token that is only a row's title.
    pub(super) label: Option<usize>,
    /// Tells a binding from others that have the same value.
    pub(super) ordinal: usize,
    pub(super) key: u64,
    /// The conditions that it is under, and the effects that come before it.
    pub(super) setting: u64,
    pub(super) signature: u64,
    pub(super) shape: OnceCell<u64>,
}

impl Step {
    pub(super) fn new(role: Role, parent: usize, function: Option<usize>, bytes: Range<usize>) -> Self {
        Self { role, parent, function, bytes, ..Self::default() }
    }

    pub(super) fn has(&self, mark: Mark) -> bool {
        self.marks.contains(&mark)
    }

    pub(super) fn checks(&self) -> bool {
        matches!(self.role, Role::Check | Role::Call)
    }

    /// `set.clear()` does not call a test that is named `clear`, unless that is a method.
    pub(super) fn may_be_a_member(&self) -> bool {
        self.role != Role::Test || self.has(Mark::Member)
    }

    pub(super) fn is_row(&self) -> bool {
        self.role == Role::Row
    }

    pub(super) fn is_case(&self) -> bool {
        self.checks() || self.is_row()
    }

    pub(super) fn only_fails(&self) -> bool {
        self.claim.as_ref().is_some_and(|claim| claim.relation == Relation::Unknown && claim.verb == "fail")
    }

    /// Whether it is one alternative of a `match` or a `switch`.
    pub(super) fn is_arm(&self) -> bool {
        has_any(&self.tokens, &["case", "default"]) || self.tokens.iter().rev().take(2).any(|it| it.is("=>"))
    }

    /// Whether it checks that `err` is `nil`, after `got, err := parse(text)`.
    pub(super) fn is_of_an_error(&self) -> bool {
        self.claim.as_ref().is_some_and(|claim| claim.expects("null"))
            && self.input().last().is_some_and(Token::is_place)
    }

    /// Its tokens, without what it expects.
    pub(super) fn input(&self) -> &[Token] {
        &self.tokens[..self.claim.as_ref().map_or(self.tokens.len(), |claim| claim.subject.len())]
    }

    /// The lists and records among its inputs. A row is not one itself.
    pub(super) fn listed_inputs(&self) -> Vec<&[Token]> {
        lists(last_group(&self.tokens).filter(|_| self.is_row()).map_or(self.input(), |(_, cells)| cells))
    }

    /// The fields of a result that a check is about: `note` in `got.note == 1`, or in `got == {note: 1}`.
    pub(super) fn fields(&self) -> Vec<&Token> {
        let claim = self.claim.as_ref().filter(|claim| claim.relation <= Relation::Exact);
        let Some(Claim { subject, expected, .. }) = claim else { return Vec::new() };
        let last = subject.windows(2).last().filter(|pair| pair[0].is(".")).map(|pair| &pair[1]);
        let keys = expected.windows(2).filter(|pair| pair[1].is_any(&[":", "="])).map(|pair| &pair[0]);
        keys.chain(last).filter(|it| it.is_name() && !it.is_any(&["length", "size"])).collect()
    }

    /// What is left of it without its values.
    pub(super) fn shape(&self) -> u64 {
        *self.shape.get_or_init(|| {
            let values = self.values();
            let mut rest: Vec<_> = self.tokens.iter().filter(|it| it.sort != Sort::Sign || it.is_place()).collect();
            rest.retain(|token| !token.is_value() || !values.iter().any(|it| std::ptr::eq(*it, *token)));
            hash((rest, self.claim.as_ref().map(|claim| &claim.verb), self.is_row().then_some(self.parent)))
        })
    }

    /// Whether two steps differ in their values at most.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.role == other.role && self.shape() == other.shape()
    }

    pub(super) fn relation(&self) -> Relation {
        self.claim.as_ref().map_or(Relation::Unknown, |claim| claim.relation)
    }

    /// Whether it may change what later steps see.
    pub(super) fn acts(&self) -> bool {
        match self.role {
            Role::Effect => self.children.is_empty() || self.has(Mark::Exit),
            Role::Call => self.tokens.iter().any(|token| token.local.is_some() && token.is("(")),
            _ => false,
        }
    }

    /// Whether it looks at an object that other steps can use too.
    pub(super) fn has_state(&self) -> bool {
        let is_call =
            |at: usize| matches!(&self.tokens[at + 1..], [open, first, ..] if open.is("(") && first.is_value());
        self.tokens.iter().enumerate().any(|(at, it)| it.local.is_some() || (it.is_name() && !is_call(at)))
    }

    pub(super) fn values(&self) -> Vec<&Token> {
        let is_key =
            |value: &&Token| self.tokens.windows(2).any(|pair| std::ptr::eq(&pair[0], *value) && pair[1].is(":"));
        let is_record = self.role == Role::Row && self.tokens.first().is_some_and(|first| first.is("{"));
        let mut found = values(&self.tokens);
        let is_label = |value: &Token| self.label.is_some_and(|at| std::ptr::eq(&self.tokens[at], value));
        found.retain(|value| !(is_label(value) || (is_record && value.sort == Sort::Text && is_key(value))));
        found
    }
}

#[derive(Default)]
pub(super) struct File {
    pub(super) path: String,
    pub(super) text: String,
    /// The first is the file itself. Each comes before those inside it.
    pub(super) steps: Vec<Step>,
    /// Where each imported name comes from.
    pub(super) origins: HashMap<Rc<str>, String>,
    pub(super) error_line: Option<u32>,
    /// The definitions that are not local to a function, by name.
    pub(super) definitions: HashMap<Rc<str>, Vec<usize>>,
}

impl File {
    pub(super) fn new(
        path: &str,
        text: &str,
        steps: Vec<Step>,
        origins: HashMap<Rc<str>, String>,
        error_line: Option<u32>,
    ) -> Self {
        let mut file =
            Self { path: path.into(), text: text.into(), steps, origins, error_line, definitions: HashMap::new() };
        file.settle_roles();
        file.drop_labels();
        file.sign();
        file
    }

    /// The steps around one, from the inside out.
    pub(super) fn around(&self, at: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(at), |at| (*at > 0).then(|| self.steps[*at].parent)).skip(1)
    }

    /// A step and all that are inside it.
    pub(super) fn inside(&self, at: usize) -> Range<usize> {
        at..std::iter::successors(Some(at), |at| self.steps[*at].children.last().copied()).last().unwrap_or(at) + 1
    }

    pub(super) fn subtree(&self, at: usize) -> &[Step] {
        &self.steps[self.inside(at)]
    }

    pub(super) fn line(&self, byte: usize) -> u32 {
        self.text.as_bytes()[..byte].iter().filter(|it| **it == b'\n').count() as u32 + 1
    }

    /// A step's source. Of a compound statement, it is the first line.
    pub(super) fn quote(&self, at: usize) -> String {
        let Step { role, bytes, children, .. } = &self.steps[at];
        let start = self.text[..bytes.start].rfind('\n').map_or(0, |at| at + 1);
        let from = if children.is_empty() || *role == Role::Check {
            bytes.end.saturating_sub(1).max(bytes.start)
        } else {
            bytes.start
        };
        let end =
            self.text.as_bytes()[from..].iter().position(|it| *it == b'\n').map_or(self.text.len(), |at| from + at);
        let indent = self.text[start..end].len() - self.text[start..end].trim_start_matches([' ', '\t']).len();
        let lines = self.text[start..end]
            .lines()
            .map(|line| line.strip_prefix(&self.text[start..start + indent]).unwrap_or(line));
        lines.collect::<Vec<_>>().join("\n").trim_end().into()
    }

    /// Whether a step, or a condition around it, names a platform or a build's feature in each of its alternatives.
    pub(super) fn is_for_a_platform(&self, at: usize) -> bool {
        let is_word = |token: &Token| {
            let is_listed = |word: &str| PLATFORM.split(' ').any(|it| it == word);
            token.text.contains("os.name")
                || (token.sort == Sort::Text && matches!(&*token.text, "PyPy" | "tinygo"))
                || (token.is_name() && plain(&token.text).split(['$', ' ', ':', '!', '.']).any(is_listed))
        };
        let names_one = |part: &[Token]| {
            part.iter().any(is_word)
                || part.windows(3).any(|it| it[0].is("os") && it[2].is("name"))
                || part.windows(2).any(|it| it[0].is("feature") && it[1].is("="))
        };
        let around = self.around(at).filter(|it| self.steps[*it].has(Mark::Condition));
        around.chain([at]).map(|it| &self.steps[it].tokens).any(|tokens| {
            let is_unless = tokens.iter().any(|it| plain(&it.text).ends_with("unless"));
            tokens.split(|it| it.is_any(if is_unless { &["and", "&&"] } else { &["or", "||"] })).all(names_one)
        })
    }

    fn settle_roles(&mut self) {
        let used: HashSet<usize> = self.steps.iter().flat_map(|step| step.uses.iter().copied()).collect();
        for at in 1..self.steps.len() {
            let step = &self.steps[at];
            if step.role == Role::Test {
                for outer in self.around(at).collect::<Vec<_>>() {
                    let outer = &mut self.steps[outer];
                    // A function that registers tests is no part of their names.
                    outer
                        .marks
                        .extend((outer.role == Role::Definition && !outer.has(Mark::Class)).then_some(Mark::Helper));
                    outer.role = Role::Suite;
                }
            } else if step.role == Role::Binding && !used.contains(&at) {
                self.steps[at].role = Role::Effect;
                self.steps[at].marks.push(Mark::Unused);
            } else if let (Role::Definition, Some(function), Some(name)) =
                (step.role, step.function, step.names.first())
            {
                // Nothing calls a local function that nothing names.
                let mut mentions =
                    self.inside(function).filter(|other| *other != at).flat_map(|other| &self.steps[other].mentions);
                if !mentions.any(|(used, _)| used == name) {
                    self.steps[at].marks.push(Mark::Condition);
                }
            }
        }
        // Each name that checks, and whether it may be called as a member.
        let mut checking = HashMap::new();
        for (at, step) in self.steps.iter().enumerate() {
            let is_local =
                step.function.is_some_and(|it| self.steps[it].role != Role::Suite && self.steps[it].role != Role::Hook);
            if step.role == Role::Definition || step.has(Mark::Class) || step.has(Mark::Helper) {
                step.names
                    .iter()
                    .filter(|_| !is_local)
                    .for_each(|name| self.definitions.entry(name.clone()).or_default().push(at));
                let checks =
                    !step.has(Mark::Class) && self.inside(at).any(|inner| self.steps[inner].role == Role::Check);
                for name in step.names.iter().filter(|_| checks) {
                    *checking.entry(name.clone()).or_default() |= step.may_be_a_member();
                }
            }
        }
        for at in 1..self.steps.len() {
            let is_simple = self.steps[at].children.iter().all(|child| self.steps[*child].is_row());
            let step = &mut self.steps[at];
            if step.role != Role::Effect || !is_simple || step.has(Mark::Loop) {
                continue;
            }
            let callee = last_group(&step.tokens)
                .and_then(|(callee, _)| callee.iter().rfind(|it| it.is_name()))
                .or(step.tokens.first());
            let is_bare = |name: &Token| !step.tokens.windows(2).any(|pair| pair[0].is(".") && pair[1] == *name);
            if callee.is_some_and(|name| checking.get(&name.text).is_some_and(|is_member| *is_member || is_bare(name)))
                && !step.tokens.iter().take(4).any(|it| it.is("="))
            {
                step.role = Role::Call;
            }
        }
    }

    /// A row's title is no input, unless a step uses it. One that has no key is still a part of the row's text.
    fn drop_labels(&mut self) {
        let mut unused: HashMap<usize, Vec<&str>> = HashMap::new();
        for at in (0..self.steps.len()).filter(|at| self.steps[*at].role == Role::Row).collect::<Vec<_>>() {
            let owner = self.steps[at].function.unwrap_or(0);
            let labels = unused.entry(owner).or_insert_with(|| {
                let steps = self
                    .inside(owner)
                    .map(|it| &self.steps[it])
                    .filter(|it| it.role != Role::Row && !it.has(Mark::Loop));
                let steps = steps.filter(|it| it.children.is_empty() || it.role == Role::Check);
                let used: HashSet<String> =
                    steps.flat_map(|it| &it.tokens).filter(|it| it.is_name()).map(|it| plain(&it.text)).collect();
                let start =
                    self.steps[owner].children.first().map_or(usize::MAX, |first| self.steps[*first].bytes.start);
                let source = &self.text[start.min(self.steps[owner].bytes.start)..self.steps[owner].bytes.end];
                let said: HashSet<String> = source.split(|it: char| !it.is_alphanumeric()).map(plain).collect();
                LABELS.iter().copied().filter(|label| said.contains(*label) && !used.contains(*label)).collect()
            });
            let tokens = &mut self.steps[at].tokens;
            let fields = last_group(tokens).map(|(_, inner)| split(inner, &[","])).unwrap_or_default();
            let keyed = fields.iter().find_map(|field| match field {
                [key, colon, text] if colon.is_any(&[":", "="]) && labels.contains(&&*plain(&key.text)) => {
                    Some(text.bytes.clone())
                }
                _ => None,
            });
            let first = match (&tokens[..], fields.first()) {
                ([text, colon, ..], _) if colon.is(":") => Some(text),
                (_, Some([text])) if fields.len() > 1 => Some(text),
                _ => None,
            };
            let first = first.filter(|_| labels.iter().any(|label| *label != "id")).map(|text| text.bytes.clone());
            let is_label = |it: &Token| it.sort == Sort::Text && Some(&it.bytes) == keyed.as_ref().or(first.as_ref());
            match tokens.iter().position(is_label) {
                Some(label) if keyed.is_some() => tokens[label] = Token::sign(""),
                label => self.steps[at].label = label,
            }
        }
    }

    fn sign(&mut self) {
        let count = self.steps.len();
        let (mut guards, mut histories, mut states) = (vec![0; count], vec![0; count], vec![0; count]);
        let (mut history, mut seen, mut subtests) = (0, HashMap::new(), Vec::<(usize, u64)>::new());
        let mut passed = HashSet::new();
        for at in 1..count {
            while let Some((_, before)) = subtests.pop_if(|(end, _)| *end <= at) {
                history = before;
            }
            let (step, parent) = (&self.steps[at], &self.steps[self.steps[at].parent]);
            let claim = step.claim.as_ref().map(|claim| (claim.relation, &claim.verb));
            let named = matches!(step.role, Role::Definition).then_some(&step.names);
            let key = hash((&step.tokens, claim, named, step.has(Mark::Swallow), step.role == Role::Binding));
            let is_plain = parent.role == Role::Nothing
                || (parent.tokens.is_empty()
                    && parent.role != Role::Definition
                    && !parent.has(Mark::Condition)
                    && !parent.has(Mark::Swallow));
            guards[at] = if parent.role == Role::Suite {
                0
            } else if is_plain || (parent.has(Mark::Subtest) && parent.tokens.is_empty()) {
                guards[step.parent]
            } else {
                hash((guards[step.parent], parent.key))
            };
            if step.function.is_none() || step.role == Role::Test {
                (history, seen) = (0, HashMap::new());
            }
            // It matters when, and under which conditions, a variable got its value.
            for &binding in step.uses.iter().filter(|it| self.steps[**it].tokens.len() > 1) {
                let is_around =
                    self.around(at).any(|outer| guards[outer] == guards[binding]) || guards[binding] == guards[at];
                let earlier = (histories[binding] != history).then_some(histories[binding]);
                let state =
                    (earlier, (!is_around).then_some(guards[binding]), self.steps[binding].ordinal, states[binding]);
                if state != (None, None, 0, 0) {
                    states[at] = hash((states[at], state));
                }
            }
            // `out = sort(items)` may change `items`, so a later check of that is another than an earlier one.
            if step.role == Role::Binding && calls(&step.tokens).next().is_some() {
                passed.extend(step.uses.iter().copied().filter(|it| self.steps[*it].tokens.len() > 1));
            }
            if step.checks()
                && is_variable(step.input())
                && step.uses.iter().max().is_some_and(|it| passed.contains(it))
            {
                states[at] = hash((states[at], "passed"));
            }
            histories[at] = history;
            let setting = hash((guards[at], states[at], if step.is_row() { 0 } else { history }));
            let mut signature = hash((key, setting));
            if step.checks() && !step.tokens.is_empty() {
                // The second `assert queue.pop() == 2` is another check than the first.
                signature = hash((signature, *seen.entry(signature).and_modify(|count| *count += 1).or_insert(0)));
            }
            if step.acts() && !step.has(Mark::Skip) {
                history = hash(signature);
            }
            if step.has(Mark::Subtest) || step.role == Role::Definition {
                subtests.push((self.inside(at).end, history));
            }
            (self.steps[at].key, self.steps[at].setting, self.steps[at].signature) = (key, setting, signature);
        }
    }
}
