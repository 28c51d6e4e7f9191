//! Whether a function computes with a parameter, or only chooses by it.
//!
//! Singling out one value of something that is otherwise computed with is a special case. Choosing among the values of
//! something that is only ever compared is what such a parameter is for.

use std::collections::HashSet;

use super::pins::is_question;
use crate::source::shape::{Shape, bound, visit};
use crate::source::unit::Function;
use crate::term::{Tag, Term};

/// Calls that give the same thing in another spelling.
const SPELLINGS: &[&str] = &[
    "lower",
    "upper",
    "strip",
    "trim",
    "casefold",
    "toLowerCase",
    "toUpperCase",
    "to_lowercase",
    "to_uppercase",
    "to_ascii_lowercase",
    "to_ascii_uppercase",
    "to_string",
    "toString",
    "ToLower",
    "ToUpper",
    "TrimSpace",
    "tolower",
    "toupper",
    "str",
    "String",
    "repr",
    "tuple",
    "list",
    "stringify",
    "Sprint",
    "dumps",
];
const QUESTIONS: &[&str] = &["get", "isinstance", "is_empty"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::source) enum Usage {
    /// It is compared, looked up or handed back.
    Chosen,
    /// It is also held against limits.
    Ranked,
    Computed,
}

pub(super) fn usage(function: &Function, parameter: &str) -> Usage {
    *function.usages.borrow_mut().entry(parameter.into()).or_insert_with(|| follow(function, parameter))
}

fn follow(function: &Function, parameter: &str) -> Usage {
    let mut names = HashSet::from([parameter]);
    let mut most = Usage::Chosen;
    visit(function.body(), |place| {
        if !place.term.is(Tag::Name)
            || !names.contains(place.term.text())
            || place.around.iter().any(|outer| outer.is_failure())
        {
            return;
        }
        let mut inner = place.term;
        for outer in place.around.iter().rev() {
            let first = std::ptr::eq(&outer[0], inner);
            match outer.tag() {
                Tag::Attr | Tag::List | Tag::Pair | Tag::Keyword | Tag::And | Tag::Or | Tag::Tail | Tag::Block => {}
                Tag::Call if SPELLINGS.contains(&outer.called()) => {}
                Tag::Call if QUESTIONS.contains(&outer.called()) => return,
                Tag::Op if ["typeof", "case"].contains(&outer.text()) => return,
                Tag::Lt | Tag::Le => return most = most.max(Usage::Ranked),
                Tag::If | Tag::Choice | Tag::Return => return,
                Tag::Index if !first => return,
                Tag::Let | Tag::Assign => return names.extend(bound(&outer[0])),
                _ if is_question(outer) => return,
                _ => return most = Usage::Computed,
            }
            inner = outer;
        }
    });
    most
}

/// Whether a subject's name says that it tells one person from another, and so is no kind that has a rule of its own.
pub(super) fn is_person(subject: &Term) -> bool {
    ["customer", "client", "user", "username", "owner", "author", "guest", "email"].contains(&subject.word())
}

/// Whether a subject's name says that its numbers are codes from a fixed list.
pub(super) fn is_code(subject: &Term) -> bool {
    const WORDS: &[&str] = &[
        "code", "status", "errno", "port", "level", "version", "month", "weekday", "hour", "kind", "type", "signal",
        "mode", "tag", "base", "radix", "byte", "zone", "tier",
    ];
    let name = subject.path().to_lowercase();
    WORDS.iter().any(|word| name.ends_with(word))
}
