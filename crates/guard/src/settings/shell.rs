//! Reads a shell script as the programs that it starts, and whether the failure of each fails the script.

use std::collections::BTreeMap;

use proofrun_languages::paths::join;
use tree_sitter::{Node, Parser};

use super::command::Command;
use super::context::{Context, Script};

/// What is nested deeper is not read, and neither are further early exits. Each `&&` nests.
const DEEPEST: usize = 200;
/// After so many calls, a function's body is no longer read where it is called.
const MOST_CALLS: usize = 500;
/// A program before `&&` that makes the next one conditional.
const QUESTIONS: &[&str] = &["test", "[", "[[", "false", "command", "grep"];

pub(super) fn commands(Script { text, context }: &Script) -> Vec<Command> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar is built for this tree-sitter");
    let tree = parser.parse(text, None).expect("a parser with a language and no time limit gives a tree");
    let stops = text.starts_with("#!") && text.lines().next().is_some_and(|line| line.contains(" -e"));
    let mut shell = Shell { script: text, context: context.clone(), stops, ..Shell::default() };
    let top = Flow { status: Status::Decides, errexit: true, when: Vec::new(), depth: 0 };
    shell.read(tree.root_node(), &top);

    // Another script may call a function that this one does not.
    for (name, body) in shell.functions.clone() {
        if !shell.called.contains(&name) {
            shell.context = context.clone();
            shell.read(body, &top.only_if("a call from another script".into()));
        }
    }
    settled(shell.commands)
}

/// Waives each command whose status the rest of the script does nothing with.
fn settled(mut commands: Vec<(Command, Status)>) -> Vec<Command> {
    let last_failure = commands.iter().rposition(|(it, _)| fails(it) || ["test", "["].contains(&it.name()));
    let last_wait = commands.iter().rposition(|(it, _)| it.name() == "wait" && it.words.len() > 1);
    // `status=$?` may be used later. `echo $?` is not.
    let keeps = |word: &String| word.contains("$?") || word.contains("PIPESTATUS");
    let last_kept = commands.iter().rposition(|(it, _)| it.name() != "echo" && it.words.iter().any(keeps));
    for (index, (command, status)) in commands.iter_mut().enumerate() {
        let counts = match status {
            Status::Decides => true,
            Status::Tested => last_failure > Some(index),
            Status::Background => last_wait > Some(index),
            Status::Lost => false,
        };
        let is_kept = last_kept > Some(index) && last_failure >= last_kept;
        if !counts && !is_kept {
            command.context.waive("its exit status is ignored".into());
        }
    }
    commands.into_iter().map(|(command, _)| command).collect()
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

/// What holds for a part of the script.
#[derive(Clone)]
struct Flow {
    status: Status,
    /// Whether `set -e` would end the script here.
    errexit: bool,
    when: Vec<String>,
    depth: usize,
}

impl Flow {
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
    /// That of the next command, after each `cd`, `export` and `exit` so far.
    context: Context,
    /// The folder before the last `cd`.
    previous: String,
    functions: BTreeMap<String, Node<'a>>,
    called: Vec<String>,
    commands: Vec<(Command, Status)>,
}

impl<'a> Shell<'a> {
    fn text(&self, node: Node) -> String {
        self.script[node.byte_range()].split_whitespace().take(DEEPEST).collect::<Vec<_>>().join(" ")
    }

    fn word(&self, node: Node) -> String {
        let text = &self.script[node.byte_range()];
        shlex::split(text).map_or_else(|| text.into(), |words| words.join(" "))
    }

    fn status(&self, flow: &Flow) -> Status {
        if flow.errexit && self.stops { Status::Decides } else { flow.status }
    }

    fn read(&mut self, node: Node<'a>, flow: &Flow) {
        let flow = &Flow { depth: flow.depth + 1, ..flow.clone() };
        let parts: Vec<Node> = node.children(&mut node.walk()).filter(|part| part.kind() != "comment").collect();
        let is_substitution = |value: Node| value.kind() == "command_substitution";
        match (node.kind(), &parts[..]) {
            _ if flow.depth > DEEPEST => {}
            ("variable_assignment", [.., value]) if is_substitution(*value) => self.read(*value, flow),
            ("command" | "declaration_command" | "variable_assignment" | "test_command", _) => {
                self.command(node, &parts, flow)
            }
            ("list", [left, operator, right]) => self.list(*left, operator.kind(), *right, flow),
            ("pipeline", [earlier @ .., last]) => {
                let status = if self.pipefail { self.status(flow) } else { Status::Lost };
                earlier.iter().for_each(|stage| self.read(*stage, &flow.exempt(status)));
                self.read(*last, flow);
            }
            ("negated_command", _) => self.sequence(&parts, &flow.exempt(Status::Tested)),
            ("redirected_statement", [body, redirects @ ..]) => self.redirected(*body, redirects, flow),
            ("function_definition", [.., body]) => {
                let name = node.child_by_field_name("name").map(|name| self.text(name));
                self.functions.extend(name.map(|name| (name, *body)));
            }
            ("if_statement" | "elif_clause" | "while_statement", _) => self.branches(&parts, flow),
            ("case_statement", [_, subject, items @ ..]) => {
                let inner = flow.only_if(format!("case {}", self.text(*subject)));
                items.iter().for_each(|item| self.read(*item, &inner));
            }
            ("subshell", _) => {
                let outer = self.context.clone();
                self.sequence(&parts, flow);
                self.context = outer;
            }
            _ => self.sequence(&parts, flow),
        }
    }

    /// Only the last statement gives its status to the whole.
    fn sequence(&mut self, parts: &[Node<'a>], flow: &Flow) {
        let last = parts.iter().rposition(Node::is_named);
        for (index, part) in parts.iter().enumerate().filter(|(_, part)| part.is_named()) {
            match parts.get(index + 1).map(Node::kind) {
                Some("&") => self.read(*part, &flow.exempt(Status::Background)),
                // These stand here only beside a syntax error.
                Some("|" | "||") => self.read(*part, &flow.exempt(Status::Lost)),
                _ if Some(index) == last => self.read(*part, flow),
                _ => self.read(*part, &Flow { status: Status::Lost, ..flow.clone() }),
            }
        }
    }

    fn list(&mut self, left: Node<'a>, operator: &str, right: Node<'a>, flow: &Flow) {
        let first = self.commands.len();
        let is_and = operator == "&&";
        self.read(left, &flow.exempt(if is_and { flow.status } else { Status::Decides }));
        let (middle, before) =
            (self.commands.len(), self.commands.last().map(|(command, _)| command.clone()).unwrap_or_default());
        let is_conditional = !is_and || QUESTIONS.contains(&before.name());
        let condition = format!("{} {operator}", before.words.join(" "));
        self.read(right, &if is_conditional { flow.only_if(condition) } else { flow.clone() });
        let (tried, handler) = self.commands[first..].split_at_mut(middle - first);
        if is_and || handler.iter().any(|(command, _)| fails(command)) {
            return;
        }
        // As in `check || failed=1`.
        let is_noted = handler.first().is_some_and(|(command, _)| command.words.iter().any(|word| word.contains('=')));
        for (_, status) in tried.iter_mut().filter(|(_, status)| *status == Status::Decides) {
            *status = if is_noted { Status::Tested } else { Status::Lost };
        }
    }

    /// The grammar puts the rest of the line into a redirect: more arguments after `> log`, and an operator after `<<END`.
    fn redirected(&mut self, body: Node<'a>, redirects: &[Node<'a>], flow: &Flow) {
        let parts: Vec<_> = redirects.iter().flat_map(|it| it.children(&mut it.walk()).collect::<Vec<_>>()).collect();
        let is_caught = parts.iter().any(|part| ["||", "pipeline"].contains(&part.kind()));
        self.read(body, &if is_caught { flow.exempt(Status::Tested) } else { flow.clone() });
        for redirect in redirects {
            let mut cursor = redirect.walk();
            let arguments: Vec<_> =
                redirect.children_by_field_name("destination", &mut cursor).skip(1).map(|it| self.word(it)).collect();
            if let Some((command, _)) = self.commands.last_mut() {
                command.words.extend(arguments);
            }
        }
    }

    fn branches(&mut self, parts: &[Node<'a>], flow: &Flow) {
        let is_other = |part: &Node| ["elif_clause", "else_clause"].contains(&part.kind());
        let (own, others) = parts.split_at(parts.iter().position(is_other).unwrap_or(parts.len()));
        let (asked, body) =
            own.split_at(own.iter().position(|part| ["then", "do_group"].contains(&part.kind())).unwrap_or(0));
        let condition = asked.iter().filter(|part| part.is_named()).map(|part| self.text(*part)).collect::<String>();
        self.sequence(asked, &flow.exempt(Status::Tested));
        self.sequence(body, &flow.only_if(format!("if {condition}")));
        others.iter().for_each(|other| self.read(*other, &flow.only_if(format!("not if {condition}"))));
    }

    fn command(&mut self, node: Node<'a>, parts: &[Node<'a>], flow: &Flow) {
        let words = match node.kind() {
            "variable_assignment" => vec![self.word(node)],
            _ => parts.iter().filter(|part| !part.kind().ends_with("redirect")).map(|part| self.word(*part)).collect(),
        };
        let mut command = Command { words, context: self.context.clone(), ..Command::default() };
        if let Some(body) = self.functions.get(command.name()).copied().filter(|_| self.called.len() < MOST_CALLS) {
            self.called.push(command.name().into());
            return self.read(body, flow);
        }
        flow.when.iter().for_each(|condition| command.context.only_if_any([condition]));
        let is_sure = flow.when.is_empty() && node.prev_sibling().is_none_or(|it| it.kind() != "&&");
        match Vec::from_iter(command.program().iter().map(String::as_str))[..] {
            ["set", ref options @ ..] => self.set(options),
            ["export", ..] => self.context.env.extend_from_slice(&command.program()[1..]),
            ["popd"] | ["cd", "-"] => self.context.folder = self.previous.clone(),
            ["cd" | "pushd", to] => {
                self.previous = self.context.folder.clone();
                self.context.folder = join(&self.previous, to);
            }
            ["trap", ..] if command.words.iter().any(|word| word.ends_with("exit 0")) => {
                self.context.waive(command.shown())
            }
            ["exit", ..] if is_sure => self.context.waive("the script ends before it".into()),
            ["exit", ..] if !fails(&command) && self.context.conditions.len() < DEEPEST => {
                self.context.only_if_any([format!("not {}", flow.when.join(" "))])
            }
            _ => {}
        }
        self.commands.push((command, self.status(flow)));
    }

    /// As in `set -eu`, `set +e` or `set -o pipefail`.
    fn set(&mut self, options: &[&str]) {
        for (at, option) in options.iter().enumerate().filter(|(_, option)| option.starts_with(['-', '+'])) {
            let (is_on, named) = (option.starts_with('-'), options.get(at + 1));
            if option.contains('e') || named == Some(&"errexit") {
                self.stops = is_on;
            }
            if named == Some(&"pipefail") {
                self.pipefail = is_on;
            }
        }
    }
}

fn fails(command: &Command) -> bool {
    command.name() == "false" || (command.name() == "exit" && command.words.last().is_some_and(|status| status != "0"))
}
