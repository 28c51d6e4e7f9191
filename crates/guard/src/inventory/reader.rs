//! Reads a file into steps, by the captures of its language's `tests.scm`. `crates/languages/README.md` lists them.

use std::collections::HashMap;
use std::rc::Rc;

use proofrun_languages::{Id, Language, Syntax};

use super::claims::{Dialect, Relation, failure, opaque};
use super::doctests;
use super::steps::{File, Mark, Role, Step};
use super::tokens::{Sort, Token, lex, push, unescaped};
use proofrun_languages::paths::{folder_of, join, name_of};

/// Deeper syntax is taken as one token.
const DEPTH_LIMIT: usize = 300;
#[rustfmt::skip]
const MARKS: &[(&str, Mark)] = &[
    ("condition", Mark::Condition), ("loop", Mark::Loop), ("exit", Mark::Exit),
    ("skip", Mark::Skip), ("focus", Mark::Focus), ("swallow", Mark::Swallow),
    ("swallow.all", Mark::SwallowAll), ("mock", Mark::Mock), ("subtest", Mark::Subtest),
    ("class", Mark::Class), ("member", Mark::Member), ("handler", Mark::Handler),
    ("log", Mark::Log),
];

/// What a file is read for.
pub(super) struct Reading<'a> {
    /// If not, it is source, in which only code that is marked as for tests counts.
    pub(super) is_suite: bool,
    pub(super) has_doctests: bool,
    /// Whether the project's settings make a function of this name a test.
    pub(super) is_test: &'a dyn Fn(&str) -> bool,
    /// The new names of helpers.
    pub(super) renamed: &'a HashMap<Rc<str>, Rc<str>>,
}

/// `None` if the language is not parsed, or the file is too long.
pub(super) fn read(path: &str, text: &str, reading: &Reading) -> Option<File> {
    let root = vec![Step::new(Role::Suite, 0, None, 0..text.len())];
    let Some(language) = Language::of(path) else {
        let mut steps = root;
        let add = if text.contains(">>>") { doctests::add_session } else { doctests::add_fenced };
        add(&mut steps, &[name_of(path).into()], text, 0..text.len());
        return (reading.has_doctests && steps.len() > 1).then(|| File::new(path, text, steps, HashMap::new(), None));
    };
    language.read(&language.tests, text, |syntax| {
        let (locals, attributes, occurrences, origins) = Default::default();
        let mut reader = Reader {
            syntax,
            reading,
            path,
            steps: root,
            locals,
            attributes,
            occurrences,
            origins,
            targets: Vec::new(),
        };
        for (id, _) in syntax.captured("attribute") {
            syntax.subject(id).into_iter().for_each(|subject| reader.attributes.entry(subject).or_default().push(id));
        }
        for id in (0..syntax.nodes.len()).filter(|id| syntax.is_identifier(*id)) {
            reader.occurrences.entry(syntax.source(id)).or_default().push(id);
        }
        if reading.is_suite {
            reader.contents(0, Place::default());
        } else {
            let mut end = 0;
            for id in 0..syntax.nodes.len() {
                if id >= end && (reader.is(id, "test_only") || reader.is_by_attribute(id, "test")) {
                    reader.visit(id, Place::default());
                    end = syntax.inside(id).end;
                }
            }
        }
        if reading.has_doctests {
            doctests::add(&mut reader.steps, syntax);
        }
        let broken = (0..syntax.nodes.len()).find(|id| syntax.nodes[*id].is_error() || syntax.nodes[*id].is_missing());
        let error_line = syntax.nodes[0].has_error().then(|| broken.map_or(1, |id| syntax.line(id)));
        File::new(path, text, reader.steps, reader.origins, error_line)
    })
}

/// A variable's step and value.
type Local = (usize, Rc<[Token]>);

pub(super) struct Reader<'a> {
    pub(super) syntax: &'a Syntax<'a>,
    reading: &'a Reading<'a>,
    path: &'a str,
    pub(super) steps: Vec<Step>,
    /// A parameter has no value.
    pub(super) locals: HashMap<Rc<str>, Option<Local>>,
    /// The patterns that are yet to be bound, each with its step.
    pub(super) targets: Vec<(usize, Vec<Token>)>,
    attributes: HashMap<Id, Vec<Id>>,
    pub(super) occurrences: HashMap<&'a str, Vec<Id>>,
    origins: HashMap<Rc<str>, String>,
}

#[derive(Clone, Copy, Default)]
struct Place {
    step: usize,
    function: Option<usize>,
    /// In an assertion or a table, statements are no steps of their own.
    is_flat: bool,
    is_in_table: bool,
    depth: usize,
}

impl Reader<'_> {
    fn is_by_attribute(&self, id: Id, capture: &str) -> bool {
        self.attributes.get(&id).is_some_and(|all| all.iter().any(|it| self.syntax.is(*it, &format!("{capture}.next"))))
    }

    fn is(&self, id: Id, capture: &str) -> bool {
        self.syntax.is(id, capture) || self.is_by_attribute(id, capture)
    }

    fn name(&self, id: Id) -> Rc<str> {
        let source = self.syntax.role(id, "word").and_then(|it| it.setting("as")).unwrap_or(self.syntax.source(id));
        let name: Rc<str> =
            if self.syntax.language.conventions.ignores_case { source.to_lowercase().into() } else { source.into() };
        self.reading.renamed.get(&name).cloned().unwrap_or(name)
    }

    /// The node that names a suite, test or definition.
    fn name_of(&self, id: Id) -> Option<Id> {
        ["test", "suite", "definition"].iter().find_map(|role| self.syntax.role(id, role)?.node("name"))
    }

    /// Whether nothing of a check has been read yet, but for the keyword that opens it.
    fn is_at_head(&self, check: usize) -> bool {
        self.steps[check].tokens.iter().all(|token| token.is("with"))
    }

    /// The module and the original name of a call's first word, if that is imported from a module of assertions.
    fn imported_assertion(&self, id: Id) -> Option<(&str, &str)> {
        let found = self.syntax.role(id, "imported")?;
        let origin = self.origins.get(self.syntax.source(found.node("callee")?))?.split_once(' ')?;
        found.setting("from")?.split(' ').any(|module| module == origin.0).then_some(origin)
    }

    fn role(&self, id: Id, place: Place) -> Option<Role> {
        let (syntax, is) = (self.syntax, |capture| self.is(id, capture));
        let within = place.function.map(|function| self.steps[function].role);
        let is_named =
            || is("test.named") && self.name_of(id).is_some_and(|name| (self.reading.is_test)(syntax.source(name)));
        let is_statement =
            syntax.nodes[id].is_named() && !is("block") && syntax.parent(id).is_some_and(|it| syntax.is(it, "block"));
        // `expect(a).to.have.property("b").that.equals(1)` is one check.
        let is_check = is("check") || self.imported_assertion(id).is_some();
        if is_check && !(self.steps[place.step].role == Role::Check && self.is_at_head(place.step)) {
            return Some(Role::Check);
        }
        if place.is_flat {
            return None;
        }
        let is_test = is("test") || is_named();
        let is_row = || place.is_in_table || syntax.role(id, "row").is_some_and(|it| it.setting("always").is_some());
        // The first that fits counts.
        let roles = [
            (Role::Import, is("import")),
            (Role::Hook, is("hook") && within.is_none()),
            (Role::Definition, is("definition") && (within.is_some() || is("fixture") || !is_test)),
            (Role::Test, is_test && within != Some(Role::Test)),
            (Role::Suite, is("suite") && within != Some(Role::Test)),
            (Role::Definition, is("member") && within == Some(Role::Hook)),
            (if within.is_some() { Role::Binding } else { Role::Definition }, is("binding")),
            (Role::Row, is("row") && is_row()),
            (Role::Call, is("call")),
            (Role::Effect, is_statement || is("step") || is("test") || is("subtest")),
        ];
        roles.into_iter().find_map(|(role, fits)| fits.then_some(role))
    }

    fn visit(&mut self, id: Id, place: Place) {
        let syntax = self.syntax;
        let is_applied = syntax.is(id, "attribute") && syntax.subject(id).is_some();
        let is_comment = syntax.nodes[id].is_extra() && !syntax.nodes[id].is_error() && !syntax.is(id, "step");
        if syntax.is(id, "output") {
            doctests::add_output(&mut self.steps, syntax, id, place.step, place.function);
        } else if !is_applied && !is_comment && !syntax.is(id, "ignore") && !syntax.is(id, "title") {
            match self.role(id, place).or(self.attributes.get(&id).filter(|_| !place.is_flat).map(|_| Role::Effect)) {
                Some(role) => self.step(id, role, place),
                None if syntax.is(id, "bracketed") => {
                    self.steps[place.step].tokens.push(Token::sign("("));
                    self.contents(id, place);
                    push(&mut self.steps[place.step].tokens, Token::sign(")"));
                }
                None => self.contents(id, place),
            }
        }
    }

    pub(super) fn add(&mut self, step: Step) -> usize {
        let at = self.steps.len();
        self.steps[step.parent].children.push(at);
        self.steps.push(step);
        at
    }

    fn step(&mut self, id: Id, role: Role, outer: Place) {
        let syntax = self.syntax;
        let at = self.add(Step::new(role, outer.step, outer.function, syntax.nodes[id].byte_range()));
        let is_function = matches!(role, Role::Test | Role::Hook | Role::Definition) && !syntax.is(id, "class");
        let function = if role == Role::Test { Some(at) } else { outer.function.or(is_function.then_some(at)) };
        let place =
            Place { step: at, function, is_flat: outer.is_flat || role == Role::Check, is_in_table: false, ..outer };
        if role == Role::Import {
            return self.import(id, at);
        }
        if let Some(name) = self.name_of(id) {
            let name = if syntax.is(name, "title") { title(syntax, name).into() } else { self.name(name) };
            // A symbol, as in `let(:cart)`, defines the name that it spells.
            let name: Rc<str> = name.strip_prefix(':').map_or(name.clone(), Into::into);
            let qualifier = syntax.role(id, "test").and_then(|found| found.node("qualifier"));
            let name: Rc<str> = qualifier.map_or(name.clone(), |it| format!("{}.{name}", syntax.source(it)).into());
            self.locals.remove(&name);
            // Whatever else has a test's name may take its place.
            self.steps[at].mentions.extend((role == Role::Test).then(|| (name.clone(), false)));
            self.steps[at].names.push(name);
        }
        if role == Role::Test && syntax.is(id, "definition") {
            self.steps[at].marks.push(Mark::Helper);
        } else if role == Role::Effect && syntax.is(id, "block") {
            self.steps[at].tokens.push(Token::sign("else"));
        }
        let owner = syntax
            .children(id)
            .take(2)
            .flat_map(|it| syntax.inside(it))
            .filter(|_| role == Role::Definition)
            .find(|it| syntax.is(*it, "owner"));
        let owner = owner.and_then(|it| syntax.source(it).trim_start_matches('*').split('[').next());
        if let Some(owner) = owner {
            self.steps[at].names = vec![owner.into()];
        }
        if role == Role::Effect && syntax.is(id, "test") {
            self.steps[at].marks.push(Mark::Subtest);
        }
        for attribute in self.attributes.get(&id).cloned().unwrap_or_default() {
            if !syntax.is(attribute, "ignore") {
                let inner = self.steps.len();
                self.step(attribute, self.role(attribute, place).unwrap_or(Role::Effect), place);
                // A fixture may be named in a string.
                let named: Vec<_> = self.steps[inner].values().iter().map(|it| (it.text.clone(), false)).collect();
                if syntax.is(attribute, "fixture.next") && syntax.source(attribute).contains("name=") {
                    self.steps[at].names.extend(named.iter().map(|(name, _)| name.clone()));
                }
                self.steps[inner].mentions.extend(named);
            }
        }
        self.contents(id, place);
        self.bind(at);
        let step = &mut self.steps[at];
        let embedded = syntax.role(id, "embedded").and_then(|found| syntax.source(found.node("path")?).split_once(' '));
        step.tokens.extend(embedded.map(|(_, path)| Token::new(Sort::Text, path.trim(), 0..0)));
        match role {
            Role::Check => self.claims(id, at),
            _ if matches!(role, Role::Test | Role::Suite | Role::Hook)
                || step.has(Mark::Subtest)
                || step.has(Mark::Class) =>
            {
                // What is left of a head is what changes how it runs, such as `async` or `each`.
                let name = step.names.first().cloned();
                let is_usual = |token: &Token| {
                    syntax.language.conventions.usual_words.contains(&&*token.text)
                        || Some(&token.text) == name.as_ref()
                };
                let is_punctuation =
                    |token: &Token| token.sort == Sort::Sign && !token.text.contains(char::is_alphabetic);
                step.tokens.retain(|token| !is_usual(token) && !is_punctuation(token));
            }
            Role::Effect
                if step.marks.is_empty() && step.tokens.iter().all(|it| it.is_any(&["await", ",", "return"])) =>
            {
                step.role = Role::Nothing
            }
            Role::Effect if syntax.is(id, "plain") => (step.role, step.marks) = (Role::Nothing, Vec::new()),
            _ => {}
        }
    }

    fn contents(&mut self, id: Id, mut place: Place) {
        let (syntax, at) = (self.syntax, place.step);
        place.depth += 1;
        self.steps[at].marks.extend(MARKS.iter().filter(|(capture, _)| syntax.is(id, capture)).map(|(_, mark)| *mark));
        if syntax.is(id, "exit") && (place.is_flat || ends_its_function(syntax, id) || is_in_callback(syntax, id)) {
            self.steps[at].marks.retain(|mark| *mark != Mark::Exit);
        }
        if syntax.is(id, "suspend")
            && place.function.is_some_and(|it| self.steps[it].role == Role::Test)
            && syntax.ancestors(id).filter(|it| syntax.is(*it, "function")).count() == 1
        {
            self.steps[at].marks.push(Mark::SwallowAll);
        }
        let leaves = || syntax.inside(id).filter(|it| syntax.nodes[*it].child_count() == 0);
        let is_head =
            matches!(self.steps[at].role, Role::Test | Role::Suite | Role::Hook) || self.steps[at].has(Mark::Subtest);
        if syntax.is(id, "target") && !place.is_flat && self.steps[at].role != Role::Effect
            || syntax.is(id, "target.loop") && !place.is_flat
        {
            let word = |it: Id| Token::word(&self.name(it), syntax.nodes[it].is_named(), 0..0);
            return self.targets.push((at, leaves().map(word).collect()));
        }
        if syntax.is(id, "mention") {
            let words = syntax.source(id).split(|it: char| !it.is_alphanumeric() && it != '_');
            return self.steps[at].mentions.extend(words.map(|word| (word.into(), true)));
        }
        if syntax.is(id, "parameters") {
            // Those of a test or a fixture may name fixtures.
            let asks = is_head || syntax.parent(id).is_some_and(|function| self.is(function, "fixture"));
            let mut is_name = true;
            for leaf in leaves() {
                is_name = syntax.source(leaf) == "," || (is_name && !matches!(syntax.source(leaf), "=" | ":"));
                if is_name && syntax.is_identifier(leaf) {
                    let name = self.name(leaf);
                    self.locals.extend((!syntax.nodes[leaf].kind().contains("type")).then(|| (name.clone(), None)));
                    self.steps[at].mentions.extend(asks.then_some((name, false)));
                }
            }
            if is_head {
                return;
            }
        }
        if syntax.is(id, "rows") {
            return self.rows_in_strings(id, at, place.function);
        }
        if syntax.is_token(id)
            || syntax.nodes[id].is_extra() && !syntax.nodes[id].is_error()
            || place.depth > DEPTH_LIMIT
        {
            return self.token(id, place);
        }
        let is_list = !place.is_flat && syntax.is(id, "list");
        let mut is_table = is_list
            && (place.is_in_table || syntax.is(id, "table") || self.is_named_table(id) || self.is_passed_table(id));
        if is_list && !is_table && self.is_table_for_others(id) {
            self.steps[at].marks.push(Mark::Ordered);
            is_table = true;
        }
        place.is_in_table |= syntax.is(id, "table");
        place.is_flat |= is_table;
        if syntax.is(id, "block") && !place.is_flat && self.steps[at].has(Mark::Loop) {
            self.bind(at);
        }
        let outer = (syntax.is(id, "function") || syntax.is(id, "class")).then(|| self.locals.clone());
        let start = self.steps[at].tokens.len();
        for child in syntax.children(id) {
            if place.is_flat || syntax.nodes[child].is_named() || !syntax.is(id, "block") {
                self.visit(child, place);
            }
        }
        if let Some(outer) = outer {
            self.locals = outer;
        }
        if is_table {
            self.rows(at, start, place.function);
        }
    }

    fn token(&mut self, id: Id, place: Place) {
        let (syntax, at) = (self.syntax, place.step);
        let (source, bytes) = (syntax.source(id), syntax.nodes[id].byte_range());
        if syntax.is(id, "string") && syntax.children(id).any(|it| syntax.is(it, "interpolation")) {
            for part in syntax.children(id).filter(|it| syntax.nodes[*it].is_named()) {
                let text = syntax.source(part);
                if syntax.is(part, "interpolation") {
                    self.contents(part, place);
                } else if !syntax.is(part, "ignore") {
                    self.steps[at].tokens.push(Token::new(
                        if text.trim().is_empty() { Sort::Sign } else { Sort::Text },
                        &unescaped(text),
                        0..0,
                    ));
                }
            }
            return;
        }
        if syntax.is(id, "string") {
            self.steps[at].tokens.extend(source.starts_with(['b', 'B', '/']).then(|| Token::sign(&source[..1])));
            return push(&mut self.steps[at].tokens, Token::string(source, bytes));
        }
        let token = Token::word(&self.name(id), syntax.nodes[id].is_named() || syntax.is(id, "word"), bytes);
        let step = &mut self.steps[at];
        let is_member = step.tokens.last().is_some_and(|last| last.is_any(&[".", "?.", "::"]));
        let is_field = syntax.is(id, "field");
        let local = self.locals.get(&token.text).filter(|_| token.is_name() && !is_member && !is_field);
        if token.is_name() && !is_field && local.is_none() {
            step.mentions.push((token.text.clone(), is_member));
        }
        match local.and_then(Option::as_ref) {
            Some((binding, value)) => {
                step.uses.push(*binding);
                step.tokens.extend(value.iter().map(|it| Token { local: it.local.or(Some(*binding)), ..it.clone() }));
            }
            None if token.is(";") => {}
            None => push(&mut step.tokens, token),
        }
    }

    /// Leaves one check for each claim of an assertion.
    fn claims(&mut self, id: Id, at: usize) {
        let (syntax, mut step) = (self.syntax, self.steps[at].clone());
        let setting = |key: &str| syntax.role(id, "check").and_then(|found| found.setting(key)).is_some();
        let mut is_loose = setting("loose") && syntax.captured("strict").next().is_none();
        if let Some((module, original)) = self.imported_assertion(id).filter(|_| !syntax.is(id, "check"))
            && let [first, second, ..] = &mut step.tokens[..]
        {
            is_loose = !module.ends_with("strict") && original != "strict";
            first.text = if second.is(".") { "assert" } else { original }.into();
            // It may be one that has to be awaited.
            step.tokens
                .extend(self.steps[step.parent].tokens.iter().find(|it| it.is_any(&["await", "return"])).cloned());
        }
        let tests = &syntax.language.conventions;
        let dialect = Dialect { is_typed: tests.is_typed, has_loose_operator: tests.has_loose_operator, is_loose };
        let claims = match ["unless", "raises", "fails", "unknown", "body"].into_iter().find(|key| setting(key)) {
            Some("unless") => dialect.truth(&step.tokens, false),
            Some("raises") => vec![opaque(Relation::Raises, &step.tokens)],
            Some("fails") => vec![failure(&step.tokens)],
            Some("unknown") => vec![opaque(Relation::Unknown, &step.tokens)],
            Some(_) => dialect.assertions_in(&step.tokens),
            None => dialect.assertion(&step.tokens),
        };
        self.steps[at].role = if setting("body") { Role::Effect } else { Role::Nothing };
        for (index, claim) in claims.into_iter().enumerate() {
            let own = if index == 0 && !setting("body") {
                at
            } else {
                self.add(Step { children: Vec::new(), ..step.clone() })
            };
            let tokens = [&claim.subject[..], &[Token::sign(",")], &claim.expected].concat();
            (self.steps[own].role, self.steps[own].tokens, self.steps[own].claim) = (Role::Check, tokens, Some(claim));
        }
    }

    fn import(&mut self, id: Id, at: usize) {
        let syntax = self.syntax;
        let module = syntax.role(id, "import").and_then(|found| found.node("module"));
        let source = module.map_or("", |module| syntax.source(module));
        let source = source.split(['"', '\'', '`']).nth(1).unwrap_or(source);
        // A test that moves to another module needs another number of steps up to the same item.
        let source =
            &source.split("::").skip_while(|part| ["super", "crate"].contains(part)).collect::<Vec<_>>().join("::");
        let mut origin =
            if source.contains("./") { join(folder_of(self.path), source) } else { source.replace("node:", "") };
        origin.truncate(origin.rfind('.').filter(|_| source.contains("./")).unwrap_or(origin.len()));
        let tokens = lex(&syntax.source(id).replacen(module.map_or("", |it| syntax.source(it)), "", 1), 0);
        for (index, token) in tokens.iter().enumerate().filter(|(_, token)| token.is_name()) {
            let is_alias = index > 1 && tokens[index - 1].is_any(&["as", ":"]);
            let original = if is_alias { &tokens[index - 2].text } else { &token.text };
            self.origins.insert(token.text.clone(), format!("{origin} {original}"));
        }
        let step = &mut self.steps[at];
        step.marks.push(Mark::Import);
        step.names = syntax
            .source(id)
            .split(|it: char| !it.is_alphanumeric() && it != '_' && it != '-')
            .map(Into::into)
            .collect();
        // Nothing says which names this brings, so it counts for every test.
        if syntax.is(id, "glob") {
            (step.role, step.tokens) = (Role::Effect, vec![Token::sign(&origin)]);
        }
    }
}

/// Whether a `return` is the last statement of a function, and so skips nothing.
fn ends_its_function(syntax: &Syntax, exit: Id) -> bool {
    let is_last = |id: Id| {
        syntax.parent(id).is_some_and(|outer| {
            syntax.children(outer).filter(|it| syntax.nodes[*it].is_named() && !syntax.nodes[*it].is_extra()).last()
                == Some(id)
        })
    };
    let is_wrapper = |id: Id| id == exit || syntax.is(id, "block") || syntax.nodes[id].named_child_count() == 1;
    syntax
        .ancestors(exit)
        .find(|it| !is_wrapper(*it) || !is_last(*it))
        .is_some_and(|outer| syntax.is(outer, "function"))
}

/// Whether a `return` is in a function inside another, and all that it can skip there is another `return`.
fn is_in_callback(syntax: &Syntax, exit: Id) -> bool {
    let mut functions = syntax.ancestors(exit).filter(|it| syntax.is(*it, "function"));
    let (Some(own), Some(_)) = (functions.next(), functions.next()) else { return false };
    let is_statement = |id: &Id| {
        syntax.nodes[*id].is_named()
            && syntax.parent(*id).is_some_and(|it| syntax.is(it, "block"))
            && syntax.ancestors(*id).skip(1).find(|it| syntax.is(*it, "function")) == Some(own)
    };
    let later = syntax.inside(exit).end..syntax.inside(own).end;
    !later.clone().any(|id| syntax.is(id, "check")) && later.filter(is_statement).all(|id| syntax.is(id, "exit"))
}

/// A title as a runner reports it, with `%s` for what is computed.
fn title(syntax: &Syntax, id: Id) -> String {
    if !syntax.is(id, "string") {
        return "%s".into();
    }
    let holes = syntax.children(id).filter(|it| syntax.is(*it, "interpolation"));
    let source = holes.fold(syntax.source(id).to_owned(), |text, hole| text.replacen(syntax.source(hole), "%s", 1));
    Token::string(&source, 0..0).text.to_string()
}
