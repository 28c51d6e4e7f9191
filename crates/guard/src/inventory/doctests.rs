//! Examples in documentation that a runner executes. They have no syntax tree, so each line or prompt is a step.

use std::ops::Range;
use std::rc::Rc;

use proofrun_languages::{Ecosystem, Id, Syntax};

use super::claims::{Claim, Dialect, Relation, opaque};
use super::steps::{Mark, Role, Step};
use super::tokens::{Sort, Token, lex};

/// Words after a fence that leave its example a test.
const FENCE_WORDS: &[&str] = &["should_panic", "compile_fail", "no_run", "edition", "E0"];

fn add_step(steps: &mut Vec<Step>, step: Step) -> usize {
    let at = steps.len();
    steps[step.parent].children.push(at);
    steps.push(step);
    at
}

fn add_test(steps: &mut Vec<Step>, path: &[Rc<str>], bytes: Range<usize>) -> usize {
    let test = path.iter().fold(0, |parent, name| {
        add_step(steps, Step { names: vec![name.clone()], ..Step::new(Role::Nothing, parent, None, bytes.clone()) })
    });
    let test = if test == 0 { add_step(steps, Step::new(Role::Nothing, 0, None, bytes)) } else { test };
    steps[test].role = Role::Test;
    test
}

fn add_line(
    steps: &mut Vec<Step>,
    test: usize,
    bytes: Range<usize>,
    tokens: Vec<Token>,
    claim: Option<Claim>,
) -> usize {
    let role = if claim.is_some() { Role::Check } else { Role::Effect };
    let tokens = claim.as_ref().map_or(tokens, |it| [&it.subject[..], &[Token::sign(",")], &it.expected].concat());
    add_step(steps, Step { tokens, claim, ..Step::new(role, test, Some(test), bytes) })
}

/// Each line without its indentation, with the byte at which that leaves it.
fn lines(text: &str, bytes: Range<usize>) -> impl Iterator<Item = (usize, &str)> {
    text[bytes].lines().map(str::trim).map(|line| (line.as_ptr() as usize - text.as_ptr() as usize, line))
}

pub(super) fn add(steps: &mut Vec<Step>, syntax: &Syntax) {
    let owners = |id: Id| -> Vec<Rc<str>> {
        let names = syntax.ancestors(id).filter_map(|outer| syntax.role(outer, "documented")?.node("name"));
        let mut names: Vec<_> =
            names.map(|name| syntax.source(name).split('<').next().unwrap_or_default().into()).collect();
        names.reverse();
        names
    };
    for (id, _) in syntax.captured("doc.session") {
        add_session(steps, &owners(id), syntax.text, syntax.nodes[id].byte_range());
    }
    let comments: Vec<Id> = syntax.captured("doc.comment").map(|(id, _)| id).collect();
    for run in comments.chunk_by(|one, next| syntax.inside(*one).end == *next) {
        let item = (run[run.len() - 1]..syntax.nodes.len()).find(|id| {
            syntax.parent(*id) == syntax.parent(run[0]) && !syntax.nodes[*id].is_extra() && !syntax.is(*id, "attribute")
        });
        let owner = item.filter(|_| syntax.role(run[0], "doc.comment").is_some_and(|it| it.setting("outer").is_some()));
        let bytes = syntax.nodes[run[0]].start_byte()..syntax.nodes[run[run.len() - 1]].end_byte();
        add_fenced(steps, &owners(owner.unwrap_or(run[0])), syntax.text, bytes);
    }
}

/// An interactive session. An example that shows output claims to give it.
pub(super) fn add_session(steps: &mut Vec<Step>, path: &[Rc<str>], text: &str, bytes: Range<usize>) {
    let (all, mut test): (Vec<_>, _) = (lines(text, bytes.clone()).collect(), None);
    for (index, (start, first)) in all.iter().enumerate().filter(|(_, (_, line))| line.starts_with(">>>")) {
        let test = *test.get_or_insert_with(|| add_test(steps, path, bytes.clone()));
        let ends =
            |line: &str| line.is_empty() || [">>>", "```", "\"\"\"", "'''"].iter().any(|it| line.starts_with(it));
        let rest: Vec<_> = all[index + 1..].iter().take_while(|(_, line)| !ends(line)).collect();
        let (more, mut output) =
            rest.split_at(rest.iter().take_while(|(_, line)| line.starts_with("... ") || *line == "...").count());
        let code = [&all[index]].into_iter().chain(more.iter().copied());
        let code: Vec<_> =
            code.flat_map(|(at, line)| lex(line[3..].split(" # ").next().unwrap_or_default(), at + 3)).collect();
        if output.first().is_some_and(|(_, line)| line.starts_with("Traceback")) {
            output = &output[output.len() - 1..];
        }
        let shown = output.iter().flat_map(|(at, line)| lex(line.trim_end_matches("\"\"\""), *at));
        let expected: Vec<_> =
            shown.map(|it| if it.is_name() { Token { sort: Sort::Text, bytes: 0..0, ..it } } else { it }).collect();
        let is_partial = first.contains("+IGNORE") || output.iter().any(|(_, line)| line.contains("..."));
        let claim = Claim { expected, ..opaque(if is_partial { Relation::Partial } else { Relation::Exact }, &code) };
        let end = rest.last().map_or(start + first.len(), |(at, line)| at + line.len());
        let at = add_line(steps, test, *start..end, code.clone(), (!output.is_empty()).then_some(claim));
        steps[at].marks.extend(first.contains("+SKIP").then_some(Mark::Skip));
        if matches!(code.first(), Some(word) if word.is_any(&["import", "from"])) {
            steps[at].role = Role::Nothing;
        }
    }
}

/// The fenced examples of a doc comment.
pub(super) fn add_fenced(steps: &mut Vec<Step>, path: &[Rc<str>], text: &str, bytes: Range<usize>) {
    let uncommented = lines(text, bytes).map(|(at, line)| {
        let code = line.trim_start_matches(['/', '!', '*']).trim_start();
        let code = code.strip_prefix("# ").unwrap_or(code);
        (at + line.len() - code.len(), code)
    });
    let (mut rest, is_fence) = (uncommented, |line: &str| line.starts_with("```") || line.starts_with("~~~"));
    while let Some((start, fence)) = rest.find(|(_, line)| is_fence(line)) {
        let body: Vec<_> = rest.by_ref().take_while(|(_, line)| !is_fence(line)).collect();
        let words = lex(fence.trim_start_matches(['`', '~']), 0);
        if !words.iter().all(|word| {
            !word.is_name()
                || Ecosystem::all().any(|it| word.is(it.name) && it.compiles())
                || FENCE_WORDS.iter().any(|known| word.text.starts_with(known))
        }) {
            continue;
        }
        let test = add_test(steps, path, start..start + fence.len());
        steps[test].marks.extend(fence.contains("no_run").then_some(Mark::Skip));
        steps[test].tokens = words.into_iter().filter(|word| word.is_any(&["should_panic", "compile_fail"])).collect();
        let ends = |line: &str| line.is_empty() || line.ends_with([';', '{', '}']) || line.contains("//");
        for statement in body.split_inclusive(|(_, line)| ends(line)) {
            let tokens: Vec<_> =
                statement.iter().flat_map(|(at, line)| lex(line.split("//").next().unwrap_or_default(), *at)).collect();
            let ((first, _), (last, line)) = (statement[0], statement[statement.len() - 1]);
            let dialect = Dialect { is_typed: true, ..Dialect::default() };
            match tokens.first() {
                Some(word) if word.text.starts_with("assert") => {
                    dialect
                        .assertion(&tokens)
                        .into_iter()
                        .for_each(|claim| _ = add_line(steps, test, first..last + line.len(), Vec::new(), Some(claim)));
                }
                Some(word) if !word.is_any(&["use", "extern", "#"]) => {
                    let is_exit = word.is("return");
                    let at = add_line(steps, test, first..last + line.len(), tokens, None);
                    steps[at].marks.extend(is_exit.then_some(Mark::Exit));
                }
                _ => {}
            }
        }
    }
}

/// A comment that gives a test's output, and those after it: one check for each line.
pub(super) fn add_output(steps: &mut Vec<Step>, syntax: &Syntax, first: Id, parent: usize, function: Option<usize>) {
    let comments = (first..syntax.nodes.len()).take_while(|id| syntax.nodes[*id].is_extra());
    let (heading, _) = syntax.source(first).split_once(':').unwrap_or_default();
    for id in comments {
        let line = syntax.source(id).trim_start_matches(heading).trim_start_matches([':', '/']).trim();
        let relation = if heading.contains("nordered") { Relation::Partial } else { Relation::Exact };
        let claim = opaque(relation, &[Token::new(Sort::Text, line, 0..0)]);
        let step = Step::new(Role::Check, parent, function, syntax.nodes[id].byte_range());
        if !line.is_empty() {
            add_step(steps, Step { tokens: claim.subject.clone(), claim: Some(claim), ..step });
        }
    }
}
