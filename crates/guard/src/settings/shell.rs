//! Reads a shell script as the programs that it starts, and whether the failure of each fails the script.

use std::collections::BTreeMap;

use tree_sitter::{Node, Parser};

use super::commands::Step;

/// What is nested deeper is not read, and neither are further early exits. Each `&&` nests.
const DEEPEST: usize = 200;
/// After so many calls, a function's body is no longer read where it is called.
const MOST_CALLS: usize = 500;
/// A program before `&&` that makes the next one conditional.
const QUESTIONS: &[&str] = &["test", "[", "[[", "false", "command", "grep"];

pub(super) fn steps(script: &str) -> Vec<Step> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar is built for this tree-sitter");
    let tree = parser.parse(script, None).expect("a parser with a language and no time limit gives a tree");
    let stops = script.starts_with("#!") && script.lines().next().is_some_and(|line| line.contains(" -e"));
    let mut shell = Shell { script, stops, ..Shell::default() };
    let top = Context { status: Status::Decides, errexit: true, when: Vec::new(), depth: 0 };
    shell.read(tree.root_node(), &top);

    // Another script may call a function that this one does not.
    for (name, body) in shell.functions.clone() {
        if !shell.called.contains(&name) {
            (shell.is_over, shell.stayed) = (false, Vec::new());
            shell.read(body, &top.only_if(format!("{name}()")));
        }
    }

    let last = |wanted: &dyn Fn(&Step) -> bool| shell.steps.iter().rposition(|(step, _)| wanted(step));
    let last_failure = last(&|step| fails(step) || ["test", "["].contains(&step.name()));
    let last_wait = last(&|step| step.name() == "wait" && step.words.len() > 1);
    // `status=$?` may be used later. `echo $?` is not.
    let keeps = |word: &String| word.contains("$?") || word.contains("PIPESTATUS");
    let last_kept = last(&|step| step.name() != "echo" && step.words.iter().any(keeps));
    let settled = |(index, (step, status)): (usize, (Step, Status))| {
        let counts = match status {
            Status::Decides => true,
            Status::Tested => last_failure > Some(index),
            Status::Background => last_wait > Some(index),
            Status::Lost => false,
        };
        Step { counts: step.counts && (counts || (last_kept > Some(index) && last_failure >= last_kept)), ..step }
    };
    shell.steps.into_iter().enumerate().map(settled).collect()
}

/// What becomes of an exit status.
#[derive(Clone, Copy, PartialEq)]
enum Status {
    Decides,
    /// It is looked at, so it counts if the script can fail later.
    Tested,
    Background,
    Lost,
}

#[derive(Clone)]
struct Context {
    status: Status,
    /// Whether `set -e` would end the script here.
    errexit: bool,
    when: Vec<String>,
    depth: usize,
}

impl Context {
    /// For a command whose failure `set -e` passes over.
    fn exempt(&self, status: Status) -> Self {
        Self { status, errexit: false, ..self.clone() }
    }

    fn only_if(&self, condition: String) -> Self {
        Self { when: [&self.when[..], &[condition]].concat(), ..self.clone() }
    }
}

#[derive(Default)]
struct Shell<'a> {
    script: &'a str,
    /// `set -e`, and `set -o pipefail`.
    stops: bool,
    pipefail: bool,
    /// Whether the script has left, or has trapped its exit to succeed.
    is_over: bool,
    /// The conditions under which it has not yet left with success.
    stayed: Vec<String>,
    functions: BTreeMap<String, Node<'a>>,
    called: Vec<String>,
    steps: Vec<(Step, Status)>,
}

impl<'a> Shell<'a> {
    fn text(&self, node: Node) -> String {
        self.script[node.byte_range()].split_whitespace().take(DEEPEST).collect::<Vec<_>>().join(" ")
    }

    fn word(&self, node: Node) -> String {
        let text = &self.script[node.byte_range()];
        shlex::split(text).map_or_else(|| text.into(), |words| words.join(" "))
    }

    fn status(&self, context: &Context) -> Status {
        if context.errexit && self.stops { Status::Decides } else { context.status }
    }

    fn read(&mut self, node: Node<'a>, context: &Context) {
        let context = &Context { depth: context.depth + 1, ..context.clone() };
        let parts: Vec<Node> = node.children(&mut node.walk()).filter(|part| part.kind() != "comment").collect();
        let is_substitution = |value: Node| value.kind() == "command_substitution";
        match (node.kind(), &parts[..]) {
            _ if context.depth > DEEPEST => {}
            ("variable_assignment", [.., value]) if is_substitution(*value) => self.read(*value, context),
            ("command" | "declaration_command" | "variable_assignment" | "test_command", _) => {
                self.command(node, &parts, context)
            }
            ("list", [left, operator, right]) => self.list(*left, operator.kind(), *right, context),
            ("pipeline", [earlier @ .., last]) => {
                let status = if self.pipefail { self.status(context) } else { Status::Lost };
                earlier.iter().for_each(|stage| self.read(*stage, &context.exempt(status)));
                self.read(*last, context);
            }
            ("negated_command", _) => self.sequence(&parts, &context.exempt(Status::Tested)),
            ("redirected_statement", [body, redirects @ ..]) => self.redirected(*body, redirects, context),
            ("function_definition", [.., body]) => {
                let name = node.child_by_field_name("name").map(|name| self.text(name));
                self.functions.extend(name.map(|name| (name, *body)));
            }
            ("if_statement" | "elif_clause" | "while_statement", _) => self.branches(&parts, context),
            ("case_statement", [_, subject, items @ ..]) => {
                let inner = context.only_if(format!("case {}", self.text(*subject)));
                items.iter().for_each(|item| self.read(*item, &inner));
            }
            _ => self.sequence(&parts, context),
        }
    }

    /// Only the last statement gives its status to the whole.
    fn sequence(&mut self, parts: &[Node<'a>], context: &Context) {
        let last = parts.iter().rposition(Node::is_named);
        for (index, part) in parts.iter().enumerate().filter(|(_, part)| part.is_named()) {
            match parts.get(index + 1).map(Node::kind) {
                Some("&") => self.read(*part, &context.exempt(Status::Background)),
                // These stand here only beside a syntax error.
                Some("|" | "||") => self.read(*part, &context.exempt(Status::Lost)),
                _ if Some(index) == last => self.read(*part, context),
                _ => self.read(*part, &Context { status: Status::Lost, ..context.clone() }),
            }
        }
    }

    fn list(&mut self, left: Node<'a>, operator: &str, right: Node<'a>, context: &Context) {
        let first = self.steps.len();
        let is_and = operator == "&&";
        self.read(left, &context.exempt(if is_and { context.status } else { Status::Decides }));
        let (middle, before) = (self.steps.len(), self.steps.last().map(|(step, _)| step.clone()).unwrap_or_default());
        let is_conditional = !is_and || QUESTIONS.contains(&before.name());
        let condition = format!("{} {operator}", before.words.join(" "));
        self.read(right, &if is_conditional { context.only_if(condition) } else { context.clone() });
        let (tried, handler) = self.steps[first..].split_at_mut(middle - first);
        if is_and || handler.iter().any(|(step, _)| fails(step)) {
            return;
        }
        let is_noted = handler.first().is_some_and(|(step, _)| step.words.iter().any(|word| word.contains('=')));
        for (_, status) in tried.iter_mut().filter(|(_, status)| *status == Status::Decides) {
            *status = if is_noted { Status::Tested } else { Status::Lost };
        }
        if ["true", "echo"].contains(&before.name()) {
            handler.iter_mut().for_each(|(step, _)| step.counts = false);
        }
    }

    /// The grammar puts the rest of the line into a redirect: more arguments after `> log`, and an operator after `<<END`.
    fn redirected(&mut self, body: Node<'a>, redirects: &[Node<'a>], context: &Context) {
        let parts: Vec<_> = redirects.iter().flat_map(|it| it.children(&mut it.walk()).collect::<Vec<_>>()).collect();
        let is_caught = parts.iter().any(|part| ["||", "pipeline"].contains(&part.kind()));
        self.read(body, &if is_caught { context.exempt(Status::Tested) } else { context.clone() });
        for redirect in redirects {
            let mut cursor = redirect.walk();
            let arguments: Vec<_> =
                redirect.children_by_field_name("destination", &mut cursor).skip(1).map(|it| self.word(it)).collect();
            self.steps.last_mut().into_iter().for_each(|(step, _)| step.words.extend(arguments.clone()));
        }
    }

    fn branches(&mut self, parts: &[Node<'a>], context: &Context) {
        let is_other = |part: &Node| ["elif_clause", "else_clause"].contains(&part.kind());
        let (own, others) = parts.split_at(parts.iter().position(is_other).unwrap_or(parts.len()));
        let (asked, body) =
            own.split_at(own.iter().position(|part| ["then", "do_group"].contains(&part.kind())).unwrap_or(0));
        let condition = asked.iter().filter(|part| part.is_named()).map(|part| self.text(*part)).collect::<String>();
        self.sequence(asked, &context.exempt(Status::Tested));
        self.sequence(body, &context.only_if(format!("if {condition}")));
        others.iter().for_each(|other| self.read(*other, &context.only_if(format!("not if {condition}"))));
    }

    fn command(&mut self, node: Node<'a>, parts: &[Node<'a>], context: &Context) {
        let words = match node.kind() {
            "variable_assignment" => vec![self.word(node)],
            _ => parts.iter().filter(|part| !part.kind().ends_with("redirect")).map(|part| self.word(*part)).collect(),
        };
        let step = Step { words, counts: !self.is_over, when: [&context.when[..], &self.stayed].concat() };
        if let Some(body) = self.functions.get(step.name()).copied().filter(|_| self.called.len() < MOST_CALLS) {
            self.called.push(step.name().into());
            return self.read(body, context);
        }
        match step.name() {
            "set" => {
                let sets = |sign: char| step.words.iter().any(|word| word.starts_with(sign) && word.contains('e'));
                let named =
                    |option| step.words.windows(2).rfind(|pair| pair[1] == option).map(|pair| pair[0].starts_with('-'));
                self.stops = named("errexit").unwrap_or((self.stops || sets('-')) && !sets('+'));
                self.pipefail = named("pipefail").unwrap_or(self.pipefail);
            }
            "trap" => self.is_over |= step.words.iter().any(|word| word.ends_with("exit 0")),
            "exit" => {
                self.is_over |= context.when.is_empty() && node.prev_sibling().is_none_or(|it| it.kind() != "&&");
                if !fails(&step) && self.stayed.len() < DEEPEST {
                    self.stayed.push(format!("not {}", context.when.join(" ")));
                }
            }
            _ => {}
        }
        self.steps.push((step, self.status(context)));
    }
}

fn fails(step: &Step) -> bool {
    step.name() == "false" || (step.name() == "exit" && step.words.last().is_some_and(|status| status != "0"))
}
