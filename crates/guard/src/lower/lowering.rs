//! The walk that every language shares, and what becomes of a node that its language has no rule for.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use super::{go, literal, powershell, python, rust, rust_macros, script};
use crate::syntax::{Language, Node, Parsed, children, descendants, is_comment, line};
use crate::term::{Tag, Term};

/// Deeper syntax is compared token by token.
const MAX_DEPTH: u32 = 64;
const MAX_EXPANSIONS: u32 = 20_000;
const PUNCTUATION: &[&str] = &["(", ")", "[", "]", "{", "}", ",", ";"];

/// A file as a block of statements. Of a file that is not `suite`, only the test code is kept.
pub(crate) fn lower(parsed: &Parsed, suite: bool) -> Term {
    lower_among(parsed, suite, &[])
}

/// The same, of a file that may use the Rust macros or the Go structs of its `neighbours`, of which the last is nearest.
pub(crate) fn lower_among(parsed: &Parsed, suite: bool, neighbours: &[Rc<Parsed>]) -> Term {
    file(parsed, suite, false, neighbours)
}

fn file(parsed: &Parsed, suite: bool, shipped: bool, neighbours: &[Rc<Parsed>]) -> Term {
    let (mut macros, mut layouts) = (HashMap::new(), HashMap::new());
    if parsed.language == Language::Rust {
        macros.extend(neighbours.iter().flat_map(|other| rust_macros::definitions(other, false, false)));
        macros.extend(rust_macros::definitions(parsed, true, shipped));
    } else if parsed.language == Language::Go {
        layouts.extend(neighbours.iter().map(Rc::as_ref).chain([parsed]).flat_map(go::layouts));
    }
    let lowering = Lowering {
        parsed,
        suite: Cell::new(suite),
        shipped,
        depth: Cell::new(0),
        pinned: None,
        expansions: &Cell::new(0),
        macros: &macros,
        layouts: &layouts,
        outer: RefCell::default(),
    };
    lowering.term(parsed.root())
}

pub(super) struct Lowering<'a> {
    pub(super) parsed: &'a Parsed,
    /// Whether the walk is inside test code.
    pub(super) suite: Cell<bool>,
    /// Whether the code that ships is wanted, rather than the tests.
    pub(super) shipped: bool,
    depth: Cell<u32>,
    /// The line of the macro whose text is being read.
    pinned: Option<u32>,
    expansions: &'a Cell<u32>,
    pub(super) macros: &'a HashMap<String, Vec<rust_macros::Rule>>,
    pub(super) layouts: &'a HashMap<String, go::Layout>,
    /// The names that the Python function being read has declared `global` or `nonlocal`.
    pub(super) outer: RefCell<Vec<String>>,
}

impl<'a> Lowering<'a> {
    /// Goes on in text that was parsed apart, such as a macro's arguments.
    pub(super) fn within<'b>(&self, parsed: &'b Parsed, at: Node) -> Lowering<'b>
    where
        'a: 'b,
    {
        Lowering {
            parsed,
            suite: self.suite.clone(),
            shipped: self.shipped,
            depth: Cell::new(self.depth.get() + 2),
            pinned: Some(self.line(at)),
            expansions: self.expansions,
            macros: self.macros,
            layouts: self.layouts,
            outer: RefCell::default(),
        }
    }

    /// Counts one more expansion, since a macro that calls itself twice would otherwise never end.
    pub(super) fn may_expand(&self) -> bool {
        self.expansions.set(self.expansions.get() + 1);
        self.expansions.get() < MAX_EXPANSIONS && self.depth.get() < MAX_DEPTH / 2
    }

    pub(super) fn line(&self, node: Node) -> u32 {
        self.pinned.unwrap_or_else(|| line(node))
    }

    pub(super) fn term(&self, node: Node) -> Term {
        let depth = self.depth.get();
        self.depth.set(depth + 1);
        let term = if node.is_error() {
            self.lines(node)
        } else if depth > MAX_DEPTH {
            self.tokens(node)
        } else {
            match self.parsed.language {
                Language::Python => python::term(self, node),
                Language::Rust => rust::term(self, node),
                Language::Go => go::term(self, node),
                Language::PowerShell => powershell::term(self, node),
                Language::JavaScript | Language::TypeScript | Language::Tsx => script::term(self, node),
            }
            .unwrap_or_else(|| self.generic(node))
        };
        self.depth.set(depth);
        self.placed(term, node)
    }

    pub(super) fn placed(&self, term: Term, node: Node) -> Term {
        if term.marks().line == 0 { term.marked(|marks| marks.line = self.line(node)) } else { term }
    }

    pub(super) fn text(&self, node: Node) -> &'a str {
        self.parsed.text(node)
    }

    pub(super) fn word(&self, node: Node, field: &str) -> &'a str {
        self.parsed.field(node, field)
    }

    pub(super) fn field(&self, node: Node, field: &str) -> Term {
        node.child_by_field_name(field).map_or_else(Term::nothing, |child| self.term(child))
    }

    pub(super) fn all(&self, node: Node) -> Vec<Term> {
        children(node).into_iter().map(|child| self.term(child)).collect()
    }

    pub(super) fn all_in(&self, node: Node, field: &str) -> Vec<Term> {
        node.child_by_field_name(field).map_or_else(Vec::new, |child| self.all(child))
    }

    pub(super) fn first(&self, node: Node) -> Term {
        children(node).first().map_or_else(Term::nothing, |child| self.term(*child))
    }

    pub(super) fn binary(&self, node: Node) -> Term {
        literal::binary(self.word(node, "operator"), self.field(node, "left"), self.field(node, "right"))
    }

    /// `left = right`, or `left += right` and its kin.
    pub(super) fn assignment(&self, operator: &str, left: Term, right: Term) -> Term {
        let value = match operator.strip_suffix('=') {
            Some(operator) if !operator.is_empty() => literal::binary(operator, left.clone(), right),
            _ => right,
        };
        Term::of(Tag::Assign, [left, value])
    }

    /// A C-style loop. One that counts up by one is a loop over a range.
    pub(super) fn counted(&self, start: Term, condition: Term, update: Term, body: Term) -> Term {
        let declared: Vec<&Term> = start.parts().filter(|part| matches!(part.tag(), Tag::Let | Tag::Assign)).collect();
        if let Some(first) = declared.first()
            && matches!(condition.tag(), Tag::Lt | Tag::Le)
            && condition[0] == first[0]
            && update == self.assignment("+=", first[0].clone(), Term::number(1))
        {
            let end = condition[1].clone();
            let end = if condition.is(Tag::Le) { Term::op("+", [end, Term::number(1)]) } else { end };
            let each = Term::of(Tag::For, [first[0].clone(), Term::op("range", [first[1].clone(), end]), body]);
            return scope([start.clone(), each]);
        }
        scope([start, Term::of(Tag::While, [condition, Term::of(Tag::Block, [body, update])])])
    }

    pub(super) fn generic(&self, node: Node) -> Term {
        if node.child_count() == 0 {
            return Term::leaf(Tag::Other, self.text(node));
        }
        let mut cursor = node.walk();
        let words = node.children(&mut cursor).filter(|child| !child.is_named()).map(|child| self.text(child));
        let words: Vec<&str> = words.filter(|word| !PUNCTUATION.contains(word)).collect();
        Term::other(&format!("{}{}", node.kind(), words.join(" ")), self.all(node))
    }

    /// A node as its tokens. Names are still resolved.
    pub(super) fn tokens(&self, node: Node) -> Term {
        let mut tokens: Vec<Term> = Vec::new();
        let mut end = 0;
        for token in descendants(node) {
            let whole = token.kind().contains("string") || is_comment(token);
            if token.start_byte() < end || !(whole || token.child_count() == 0) {
                continue;
            }
            end = token.end_byte();
            let text = self.text(token);
            if matches!(text, ")" | "]" | "}") && tokens.last().is_some_and(|last| last.is_a(Tag::Other, ",")) {
                tokens.pop();
            }
            if !is_comment(token) {
                tokens.push(Term::leaf(if token.kind() == "identifier" { Tag::Name } else { Tag::Other }, text));
            }
        }
        Term::other("tokens", tokens)
    }

    /// What the grammar could not read may hold anything, so each of its lines counts as a check.
    fn lines(&self, node: Node) -> Term {
        let lines =
            self.text(node).lines().zip(self.line(node)..).filter(|(text, _)| text.contains(char::is_alphanumeric));
        let checks = lines.map(|(text, line)| {
            let text = Term::leaf(Tag::Other, &text.split_whitespace().collect::<String>());
            Term::of(Tag::Assert, [text]).marked(|marks| marks.line = line)
        });
        Term::of(Tag::Block, checks.collect::<Vec<_>>())
    }
}

pub(super) fn scope(statements: impl Into<Vec<Term>>) -> Term {
    Term::new(Tag::Block, "scope", statements.into())
}

pub(super) fn bind(name: &str, value: Term) -> Term {
    Term::of(Tag::Let, [Term::name(name), value])
}

pub(super) fn hoisted(name: &str, value: Term) -> Term {
    Term::new(Tag::Let, "hoisted", vec![Term::name(name), value])
}

pub(super) fn param(pattern: Term, default: Term) -> Term {
    Term::of(Tag::Param, [pattern, default])
}

pub(super) fn func(name: &str, params: Vec<Term>, body: Term, decorators: Vec<Term>) -> Term {
    Term::new(Tag::Func, name, vec![Term::of(Tag::List, params), body, Term::of(Tag::List, decorators)])
}

pub(super) fn class(name: &str, bases: Vec<Term>, body: Term, decorators: Vec<Term>) -> Term {
    Term::new(Tag::Class, name, vec![Term::of(Tag::List, bases), body, Term::of(Tag::List, decorators)])
}

pub(super) fn pair(key: &str, value: Term) -> Term {
    Term::of(Tag::Pair, [Term::string(key), value])
}

pub(super) fn fields<'t>(node: Node<'t>, field: &str) -> Vec<Node<'t>> {
    let mut cursor = node.walk();
    node.children_by_field_name(field, &mut cursor).collect()
}

pub(super) fn child<'t>(node: Node<'t>, kind: &str) -> Option<Node<'t>> {
    let mut cursor = node.walk();
    node.children(&mut cursor).find(|child| child.kind() == kind)
}
