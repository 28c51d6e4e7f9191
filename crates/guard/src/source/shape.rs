//! The questions that rules ask of a term's syntax.

use crate::term::{Tag, Term};
use crate::trace::fold;

/// Calls that raise, panic or build an error.
const FAILURES: &[&str] =
    &["Err", "panic", "panic!", "bail!", "unreachable!", "todo!", "unimplemented!", "Errorf", "reject", "write-error"];

/// A term, and the terms around it with the outermost first.
#[derive(Clone, Copy)]
pub(super) struct Place<'a, 'b> {
    pub(super) term: &'a Term,
    pub(super) around: &'b [&'a Term],
}

impl<'a> Place<'a, '_> {
    pub(super) fn parent(self) -> Option<&'a Term> {
        self.around.last().copied()
    }

    pub(super) fn line(self) -> u32 {
        let outward = std::iter::once(&self.term).chain(self.around.iter().rev());
        outward.map(|term| term.marks().line).find(|line| *line != 0).unwrap_or(1)
    }

    pub(super) fn is_in(self, tag: Tag) -> bool {
        self.around.iter().any(|outer| outer.is(tag))
    }

    /// The conditions of the branches that it stands in.
    pub(super) fn guards(self) -> impl Iterator<Item = &'a Term> {
        self.around.iter().flat_map(|outer| outer.conditions())
    }

    /// Whether it runs only when its file is the program, rather than when the file is imported.
    pub(super) fn is_under_main_guard(self) -> bool {
        let signs = ["require.main", "module.parent", "import.meta.main", "import.meta.url", "$myinvocation"];
        self.guards().any(|guard| {
            let named = guard.mentions("__name__") && guard.strings().any(|text| text == "__main__");
            named || guard.parts().any(|part| signs.contains(&part.path().as_str()))
        })
    }
}

pub(super) fn visit<'a>(root: &'a Term, mut see: impl FnMut(Place<'a, '_>)) {
    fn walk<'a>(term: &'a Term, around: &mut Vec<&'a Term>, see: &mut dyn FnMut(Place<'a, '_>)) {
        see(Place { term, around });
        around.push(term);
        term.kids().iter().for_each(|kid| walk(kid, around, see));
        around.pop();
    }
    walk(root, &mut Vec::new(), &mut see);
}

pub(super) trait Shape {
    /// A chain such as `os.environ.get`, read through calls and constant indexes.
    fn path(&self) -> String;
    /// The name of the function or method that this calls, or nothing if it is no call.
    fn called(&self) -> &str;
    /// The `a` of `a.b(…)`.
    fn receiver(&self) -> Option<&Term>;
    /// The target and the value of a declaration or an assignment.
    fn binding(&self) -> Option<(&Term, &Term)>;
    fn mentions(&self, name: &str) -> bool;
    fn strings(&self) -> impl Iterator<Item = &str>;
    fn is_equality(&self) -> bool;
    fn is_failure(&self) -> bool;
    /// The conditions of an `If` or a `Choice`.
    fn conditions(&self) -> impl Iterator<Item = &Term>;
    /// The branches of an `If` or a `Choice`, with the last resort.
    fn branches(&self) -> impl Iterator<Item = &Term>;
    /// The statements of a body, with the blocks in it opened.
    fn statements(&self) -> Vec<&Term>;
    /// The expressions that a body can end in.
    fn endings(&self) -> Vec<&Term>;
    /// All that a function can answer with.
    fn answers(&self) -> Vec<&Term>;
}

impl Shape for Term {
    fn path(&self) -> String {
        match (self.tag(), self.kids()) {
            (Tag::Name, _) => self.text().into(),
            (Tag::Import, _) => self.text().trim_start_matches("node:").into(),
            (Tag::Path, segments) => segments.iter().map(Term::text).collect::<Vec<_>>().join("."),
            (Tag::Attr, [owner]) if self.text() == "default" => owner.path(),
            (Tag::Attr, [owner]) => format!("{}.{}", owner.path(), self.text()),
            (Tag::Index, [owner, key]) if key.is(Tag::Str) => format!("{}.{}", owner.path(), key.text()),
            (Tag::Call, [callee, module]) if matches!(callee.word(), "__import__" | "import_module") => {
                fold(module.clone()).text().into()
            }
            (Tag::Call, [callee, owner, key, ..]) if callee.is_a(Tag::Name, "getattr") && key.is(Tag::Str) => {
                format!("{}.{}", owner.path(), key.text())
            }
            (Tag::Call | Tag::Index | Tag::Await, [first, ..]) => first.path(),
            _ => String::new(),
        }
    }

    fn called(&self) -> &str {
        if self.is(Tag::Call) && !self[0].is(Tag::Call) { self.word() } else { "" }
    }

    fn receiver(&self) -> Option<&Term> {
        (self.is(Tag::Call) && self[0].is(Tag::Attr)).then(|| &self[0][0])
    }

    fn binding(&self) -> Option<(&Term, &Term)> {
        match (self.tag(), self.kids()) {
            (Tag::Let | Tag::Assign, [target, value]) => Some((target, value)),
            _ => None,
        }
    }

    fn mentions(&self, name: &str) -> bool {
        self.parts().any(|part| part.is_a(Tag::Name, name))
    }

    fn strings(&self) -> impl Iterator<Item = &str> {
        self.parts().filter(|part| part.is(Tag::Str)).map(Term::text)
    }

    fn is_equality(&self) -> bool {
        matches!(self.tag(), Tag::Same | Tag::Exact | Tag::Eq | Tag::Loose) || self.is_a(Tag::Op, "-ceq")
    }

    fn is_failure(&self) -> bool {
        match self.tag() {
            Tag::Call => FAILURES.contains(&self.called()) || self.path() == "errors.New",
            Tag::List => {
                self.text() == "tuple"
                    && self.kids().last().is_some_and(|last| last.is_failure() || last.word().starts_with("Err"))
            }
            tag => tag == Tag::Throw,
        }
    }

    fn conditions(&self) -> impl Iterator<Item = &Term> {
        arms(self).chunks_exact(2).map(|arm| &arm[0])
    }

    fn branches(&self) -> impl Iterator<Item = &Term> {
        arms(self).chunks(2).filter_map(<[Term]>::last)
    }

    fn statements(&self) -> Vec<&Term> {
        match self.tag() {
            Tag::Block => self.kids().iter().flat_map(Shape::statements).collect(),
            Tag::Mod => self[0].statements(),
            Tag::Nothing => Vec::new(),
            _ => vec![self],
        }
    }

    fn endings(&self) -> Vec<&Term> {
        match self.tag() {
            Tag::Block => self.statements().pop().map(Shape::endings).unwrap_or_default(),
            Tag::Return | Tag::Tail => self.kids().iter().flat_map(Shape::endings).collect(),
            Tag::If | Tag::Choice => self.branches().flat_map(Shape::endings).collect(),
            Tag::Nothing => Vec::new(),
            _ => vec![self],
        }
    }

    fn answers(&self) -> Vec<&Term> {
        let mut answers = Vec::new();
        visit(&self[1], |place| {
            if place.term.is(Tag::Return) && !place.is_in(Tag::Func) {
                answers.extend(place.term.endings());
            }
        });
        answers
    }
}

fn arms(choice: &Term) -> &[Term] {
    if matches!(choice.tag(), Tag::If | Tag::Choice) { choice.kids() } else { &[] }
}

/// The names that a pattern binds.
pub(super) fn bound(pattern: &Term) -> Vec<&str> {
    match pattern.tag() {
        Tag::Name => vec![pattern.text()],
        Tag::Param => bound(&pattern[0]),
        Tag::Attr | Tag::Index | Tag::Call | Tag::Path => Vec::new(),
        _ => pattern.kids().iter().flat_map(bound).collect(),
    }
}
