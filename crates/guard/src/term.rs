//! One small tree for every language. It holds a test's syntax, and the values that evaluating it gives.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Index;
use std::rc::Rc;

/// A deeper part is replaced by its digest, so that no walk can overflow the stack.
const MAX_DEPTH: u16 = 160;

/// To walk a term of fewer parts again is quicker than to remember it.
const SMALL: u32 = 64;

/// What a term is. The comments give its text, then its children.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Tag {
    /// A part that was left out, or a statement with no value.
    Nothing,
    Str,
    Num,
    Bool,
    Null,
    Name,
    /// member; object
    Attr,
    /// object, key
    Index,
    /// callee, arguments…
    Call,
    /// name; value
    Keyword,
    Spread,
    /// flavour; items…
    List,
    /// type; pairs…
    Record,
    Pair,
    Template,
    /// operator; operands…
    Op,
    /// condition, then, otherwise
    Choice,
    Await,
    /// pattern, sequence, condition, element
    Gather,
    /// Anything with no meaning of its own here. It equals only what is written alike.
    Other,

    Not,
    And,
    Or,
    /// From the strongest to the weakest: identity, structure with types, structure, and with coercion.
    Same,
    Exact,
    Eq,
    Loose,
    Lt,
    Le,
    /// item, container
    In,
    /// value, value, absolute tolerance, relative tolerance
    Near,
    /// kind; action
    Raises,
    /// value, pattern
    Matches,

    /// `scope` if it has its own; statements…
    Block,
    /// The expression that gives a Rust block its value.
    Tail,
    /// `hoisted` if it holds from the top of its block; pattern, value
    Let,
    /// target, value
    Assign,
    /// condition, block, condition, block, … and perhaps a last block
    If,
    /// pattern, sequence, body
    For,
    /// condition, body
    While,
    /// body, else, finally, handlers…
    Try,
    /// types, pattern, body
    Handler,
    /// manager, pattern, body
    With,
    Return,
    Break,
    Continue,
    Throw,
    Yield,
    Assert,
    /// name; parameters, body, decorators
    Func,
    /// role; pattern, default
    Param,
    /// name; bases, body, decorators
    Class,
    /// specifier
    Import,
    /// Brings in every name of a module.
    Glob,
    /// name; body, attributes
    Mod,
    /// segments…
    Path,

    /// A function, class or instance of the test code. Its handle says which.
    Closure,
    Type,
    Instance,
    /// What the runner hands to a test, such as Go's `t`.
    Context,
    /// kind; details… Something that stands between a test's start and one of its checks.
    Guard,
}

/// What a term carries besides its meaning. None of it takes part in comparisons.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Marks {
    pub(crate) line: u32,
    /// Tells apart two objects that were built alike. Zero for none.
    pub(crate) object: u32,
    /// The evaluator's number for a function, class or module of the test code. Zero for none.
    pub(crate) handle: u32,
    /// Whether it involves the code under test.
    pub(crate) own: bool,
    /// Whether it holds a function or class of the test code that has not been looked into yet.
    pub(crate) live: bool,
}

#[derive(Clone)]
struct Inner {
    tag: Tag,
    text: Box<str>,
    kids: Vec<Term>,
    digest: u64,
    depth: u16,
    /// How many parts it has, counting a shared one each time.
    size: u32,
    marks: Marks,
}

#[derive(Clone)]
pub(crate) struct Term(Rc<Inner>);

impl Term {
    pub(crate) fn new(tag: Tag, text: &str, mut kids: Vec<Term>) -> Self {
        for kid in kids.iter_mut().filter(|kid| kid.0.depth >= MAX_DEPTH) {
            *kid = Self::leaf(Tag::Other, &format!("{:x}", kid.digest())).marked(|short| short.own = kid.marks().own);
        }
        let mut hasher = DefaultHasher::new();
        (tag, text, kids.len()).hash(&mut hasher);
        let symmetric = matches!(tag, Tag::Same | Tag::Exact | Tag::Eq | Tag::Loose | Tag::Record | Tag::Or)
            || (tag == Tag::List && text == "set");
        let mut unordered = 0u64;
        let mut marks = Marks::default();
        let mut depth = 0;
        for kid in &kids {
            if symmetric || kid.is(Tag::Keyword) {
                unordered = unordered.wrapping_add(kid.digest());
            } else {
                hasher.write_u64(kid.digest());
            }
            marks.own |= kid.0.marks.own;
            marks.live |= kid.0.marks.live;
            depth = depth.max(kid.0.depth + 1);
        }
        hasher.write_u64(unordered);
        let digest = hasher.finish();

        let size = kids.iter().fold(1u32, |size, kid| size.saturating_add(kid.0.size));
        Self(Rc::new(Inner { tag, text: text.into(), kids, digest, depth, size, marks }))
    }

    pub(crate) fn leaf(tag: Tag, text: &str) -> Self {
        Self::new(tag, text, Vec::new())
    }

    pub(crate) fn of(tag: Tag, kids: impl Into<Vec<Term>>) -> Self {
        Self::new(tag, "", kids.into())
    }

    pub(crate) fn nothing() -> Self {
        Self::leaf(Tag::Nothing, "")
    }

    pub(crate) fn null() -> Self {
        Self::leaf(Tag::Null, "null")
    }

    pub(crate) fn name(name: &str) -> Self {
        Self::leaf(Tag::Name, name)
    }

    pub(crate) fn string(text: &str) -> Self {
        Self::leaf(Tag::Str, text)
    }

    pub(crate) fn bool(value: bool) -> Self {
        Self::leaf(Tag::Bool, if value { "true" } else { "false" })
    }

    pub(crate) fn number(value: impl fmt::Display) -> Self {
        Self::leaf(Tag::Num, &value.to_string())
    }

    pub(crate) fn op(operator: &str, operands: impl Into<Vec<Term>>) -> Self {
        Self::new(Tag::Op, operator, operands.into())
    }

    pub(crate) fn other(kind: &str, kids: impl Into<Vec<Term>>) -> Self {
        Self::new(Tag::Other, kind, kids.into())
    }

    pub(crate) fn attr(self, member: &str) -> Self {
        Self::new(Tag::Attr, member, vec![self])
    }

    pub(crate) fn call(self, arguments: impl IntoIterator<Item = Term>) -> Self {
        Self::of(Tag::Call, std::iter::once(self).chain(arguments).collect::<Vec<_>>())
    }

    pub(crate) fn negated(self) -> Self {
        match self.tag() {
            Tag::Not => self[0].clone(),
            Tag::Bool => Self::bool(self.text() != "true"),
            Tag::Lt => Self::of(Tag::Le, [self[1].clone(), self[0].clone()]),
            Tag::Le => Self::of(Tag::Lt, [self[1].clone(), self[0].clone()]),
            Tag::And => Self::of(Tag::Or, self.kids().iter().cloned().map(Self::negated).collect::<Vec<_>>()),
            Tag::Or => Self::of(Tag::And, self.kids().iter().cloned().map(Self::negated).collect::<Vec<_>>()),
            _ => Self::of(Tag::Not, [self]),
        }
    }

    pub(crate) fn marked(mut self, edit: impl FnOnce(&mut Marks)) -> Self {
        edit(&mut Rc::make_mut(&mut self.0).marks);
        self
    }

    /// The same kind of term over other children.
    pub(crate) fn with_kids(&self, kids: Vec<Term>) -> Self {
        let old = self.marks();
        Self::new(self.tag(), self.text(), kids).marked(|new| {
            new.object = old.object;
            new.own |= old.own;
        })
    }

    pub(crate) fn tag(&self) -> Tag {
        self.0.tag
    }

    pub(crate) fn is(&self, tag: Tag) -> bool {
        self.0.tag == tag
    }

    pub(crate) fn is_a(&self, tag: Tag, text: &str) -> bool {
        self.is(tag) && self.text() == text
    }

    pub(crate) fn text(&self) -> &str {
        &self.0.text
    }

    pub(crate) fn kids(&self) -> &[Term] {
        &self.0.kids
    }

    pub(crate) fn digest(&self) -> u64 {
        self.0.digest
    }

    pub(crate) fn marks(&self) -> Marks {
        self.0.marks
    }

    pub(crate) fn as_number(&self) -> Option<f64> {
        self.is(Tag::Num).then(|| self.text().parse().ok()).flatten()
    }

    pub(crate) fn as_integer(&self) -> Option<i64> {
        self.is(Tag::Num).then(|| self.text().parse().ok()).flatten()
    }

    pub(crate) fn is_scalar(&self) -> bool {
        matches!(self.tag(), Tag::Str | Tag::Num | Tag::Bool | Tag::Null)
    }

    pub(crate) fn is_literal(&self) -> bool {
        self.is_scalar()
            || (matches!(self.tag(), Tag::List | Tag::Record | Tag::Pair) && self.kids().iter().all(Self::is_literal))
    }

    /// The last name in `a.b.c` or `a.b.c(…)`.
    pub(crate) fn word(&self) -> &str {
        match self.tag() {
            Tag::Name | Tag::Attr => self.text(),
            Tag::Call => self[0].word(),
            Tag::Path => self.kids().last().map_or("", Self::text),
            _ => "",
        }
    }

    /// The `a` of `a.b(…)[c]`.
    pub(crate) fn root(&self) -> &Term {
        match self.tag() {
            Tag::Attr | Tag::Index | Tag::Call => self[0].root(),
            _ => self,
        }
    }

    /// A call's arguments.
    pub(crate) fn arguments(&self) -> &[Term] {
        if self.is(Tag::Call) { &self.kids()[1..] } else { &[] }
    }

    /// A record's value under a string key.
    pub(crate) fn member(&self, key: &str) -> Option<&Term> {
        let pairs = if self.is(Tag::Record) { self.kids() } else { &[] };
        pairs.iter().rev().find(|pair| pair.is(Tag::Pair) && pair[0].is_a(Tag::Str, key)).map(|pair| &pair[1])
    }

    /// This term and everything in it. Values share their parts, so of a large one each is visited only once.
    pub(crate) fn parts(&self) -> impl Iterator<Item = &Term> {
        let mut seen = HashSet::new();
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let term = pending.pop()?;
            for kid in term.kids().iter().rev() {
                if kid.0.size < SMALL || seen.insert(Rc::as_ptr(&kid.0)) {
                    pending.push(kid);
                }
            }
            Some(term)
        })
    }

    /// This term with `edit` applied to each part, from the inside out.
    pub(crate) fn rewritten(&self, edit: &dyn Fn(&Term) -> Option<Term>) -> Term {
        self.rewritten_once(edit, &mut HashMap::new())
    }

    fn rewritten_once(&self, edit: &dyn Fn(&Term) -> Option<Term>, done: &mut HashMap<*const Inner, Term>) -> Term {
        if let Some(known) = done.get(&Rc::as_ptr(&self.0)) {
            return known.clone();
        }
        let kids: Vec<Term> = self.kids().iter().map(|kid| kid.rewritten_once(edit, done)).collect();
        let whole = if kids == self.kids() { self.clone() } else { self.with_kids(kids) };
        let whole = edit(&whole).unwrap_or(whole);
        done.insert(Rc::as_ptr(&self.0), whole.clone());
        whole
    }

    pub(crate) fn contains(&self, part: &Term) -> bool {
        self == part || (self.0.size > part.0.size && self.parts().any(|term| term == part))
    }
}

/// The value of the argument that is given by that name.
pub(crate) fn keyword<'a>(arguments: &'a [Term], name: &str) -> Option<&'a Term> {
    arguments.iter().find(|argument| argument.is_a(Tag::Keyword, name)).map(|argument| &argument[0])
}

pub(crate) fn positional(arguments: &[Term]) -> Vec<Term> {
    arguments.iter().filter(|argument| !argument.is(Tag::Keyword)).cloned().collect()
}

impl Index<usize> for Term {
    type Output = Term;

    fn index(&self, index: usize) -> &Term {
        &self.0.kids[index]
    }
}

impl PartialEq for Term {
    fn eq(&self, other: &Self) -> bool {
        self.digest() == other.digest()
    }
}

impl Eq for Term {}

impl Hash for Term {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.digest());
    }
}

impl fmt::Display for Term {
    /// A short reading in no particular language.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const ROOM: usize = 200;
        let mut text = String::new();
        self.spell(&mut text, ROOM);
        match text.char_indices().nth(ROOM) {
            Some((end, _)) => write!(f, "{}…", &text[..end]),
            None => f.write_str(&text),
        }
    }
}

impl Term {
    fn spell(&self, out: &mut String, room: usize) {
        if out.len() > room * 4 {
            return;
        }
        let list = |out: &mut String, open: &str, items: &[Term], between: &str, close: &str| {
            out.push_str(open);
            for (index, item) in items.iter().filter(|item| !item.is(Tag::Nothing)).enumerate() {
                out.push_str(if index > 0 { between } else { "" });
                item.spell(out, room);
            }
            out.push_str(close);
        };
        let kids = self.kids();
        match self.tag() {
            Tag::Str => out.push_str(&format!("{:?}", self.text())),
            Tag::Instance => out.push_str("self"),
            Tag::Attr => list(out, "", kids, "", &format!(".{}", self.text())),
            Tag::Index => list(out, "", kids, "[", "]"),
            Tag::Call => {
                self[0].spell(out, room);
                list(out, "(", self.arguments(), ", ", ")");
            }
            Tag::Keyword => list(out, &format!("{}=", self.text()), kids, "", ""),
            Tag::List => list(out, "[", kids, ", ", "]"),
            Tag::Record => list(out, "{", kids, ", ", "}"),
            Tag::Pair => list(out, "", kids, ": ", ""),
            Tag::Not => list(out, "not (", kids, "", ")"),
            Tag::And => list(out, "", kids, " and ", ""),
            Tag::Or => list(out, "", kids, " or ", ""),
            Tag::Same | Tag::Exact | Tag::Eq | Tag::Loose => list(out, "", kids, " == ", ""),
            Tag::Lt => list(out, "", kids, " < ", ""),
            Tag::Le => list(out, "", kids, " <= ", ""),
            Tag::In => list(out, "", kids, " in ", ""),
            Tag::Assign => list(out, "", kids, " = ", ""),
            Tag::Op if kids.len() == 2 => list(out, "(", kids, &format!(" {} ", self.text()), ")"),
            _ if kids.is_empty() => out.push_str(self.text()),
            tag if self.text().is_empty() => list(out, &format!("{tag:?}(").to_lowercase(), kids, ", ", ")"),
            _ => list(out, &format!("{}(", self.text()), kids, ", ", ")"),
        }
    }
}
