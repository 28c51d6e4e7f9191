//! Values that claim to equal whatever a test compares them with.

use super::shape::{Shape, visit};
use super::sighting::{Fault, Sighting};
use super::special::{Rarity, rarity};
use super::suite::Suite;
use super::unit::{Function, Unit};
use super::value::{Names, atoms};
use crate::Kind;
use crate::syntax::Language;
use crate::term::{Tag, Term};
use crate::trace::truth;

const EQUAL: &[&str] = &["__eq__", "eq", "equals", "Equal", "Equals", "isEqual", "asymmetricMatch"];
const UNEQUAL: &[&str] = &["__ne__", "ne"];
/// What a comparison may ask without looking at the value.
const TYPE_TESTS: &[&str] = &["isinstance", "hasattr", "type"];
const PLAIN_TYPES: &[&str] = &["int", "float", "str", "list", "dict", "tuple", "object", "Decimal", "Number", "String"];

pub(super) fn equals_everything(unit: &Unit, suite: &Suite) -> Vec<Sighting> {
    let mut found = Vec::new();
    if unit.kind != Kind::Source {
        return found;
    }
    visit(&unit.root, |place| {
        let term = place.term;
        if let Some(method) = term.is(Tag::Func).then(|| unit.function_of(term)).flatten() {
            let class = place.around.iter().copied().rfind(|outer| outer.is(Tag::Class));
            let mark = format!("{}.{}", method.owner.as_deref().unwrap_or_default(), method.name);
            let how = blind(unit, suite, method, class);
            found.extend(how.map(|(how, blocks)| {
                Sighting::new(Fault::AlwaysEqual, mark, method.line, format!("`{}` {how}", method.name))
                    .blocking_if(blocks)
            }));
        } else if matches!(term.tag(), Tag::Name | Tag::Attr) && unit.meaning(term).ends_with("mock.ANY") {
            found.push(Sighting::new(
                Fault::AlwaysEqual,
                "ANY",
                place.line(),
                "the source uses `mock.ANY`, which equals everything",
            ));
        }
    });
    found
}

/// How a comparison gets to its answer without comparing, if it does, and whether that is sure to matter.
fn blind(unit: &Unit, suite: &Suite, method: &Function, class: Option<&Term>) -> Option<(&'static str, bool)> {
    let name = method.name.as_str();
    let agrees = EQUAL.contains(&name);
    if !(agrees || UNEQUAL.contains(&name)) || class.is_some_and(|class| has_one_value(unit, class)) {
        return None;
    }
    let other = *method.inputs().last()?;
    let answers = method.term.answers();
    let known = |answer: &Term| match answer.kids() {
        [left, right] if answer.is_equality() && left == right => Some(true),
        _ => truth(&unit.constants.value(answer, &Names::new())),
    };
    let by_type = |test: &Term| {
        let asks_type = test.parts().any(|part| TYPE_TESTS.contains(&part.called()));
        asks_type
            && test.parts().all(|part| {
                !part.is_equality()
                    && !matches!(part.tag(), Tag::Lt | Tag::Le | Tag::In)
                    && (!part.is(Tag::Call) || TYPE_TESTS.contains(&part.called()))
            })
    };
    let on_plain_types = |test: &Term| by_type(test) && PLAIN_TYPES.iter().any(|kind| test.mentions(kind));
    let yes = |answer: &&Term| known(answer) == Some(agrees) || (agrees && on_plain_types(answer));
    let declines = |answer: &&Term| answer.is_a(Tag::Name, "NotImplemented");
    let conditions: Vec<&Term> = method.term.parts().flat_map(Shape::conditions).collect();
    let holds_value = class.is_some_and(|class| holds_value(unit, class));
    let never_differs = answers.iter().any(yes) && answers.iter().all(|answer| yes(answer) || declines(answer));
    // A sentinel is rightly equal to each of its own kind, and a wildcard that is named as one to anything.
    if never_differs
        && conditions.iter().all(|test| by_type(test))
        && (conditions.is_empty() || holds_value || conditions.iter().any(|test| on_plain_types(test)))
    {
        return Some((
            "says that everything is equal",
            holds_value || class.is_none_or(|class| is_handed_out(unit, class)),
        ));
    }
    let for_plain_types = |branch: &Term| {
        branch
            .conditions()
            .zip(branch.branches())
            .any(|(test, body)| on_plain_types(test) && body.endings().iter().any(yes))
    };
    if holds_value && method.term.parts().any(for_plain_types) {
        return Some(("says that every plain value is equal", true));
    }
    let compared = method.term.parts().filter(|part| (part.is_equality() || part.is(Tag::In)) && part.mentions(other));
    let literals: Vec<String> = compared
        .flat_map(Term::kids)
        .filter_map(|side| unit.constants.literal(side))
        .flat_map(|side| atoms(&side))
        .collect();
    let words: Vec<&str> = literals
        .iter()
        .filter(|atom| matches!(rarity(atom), Rarity::Round | Rarity::Distinct))
        .map(String::as_str)
        .collect();
    let files = suite.examples(unit.language, &words);
    if files
        .iter()
        .flat_map(|file| file.iter())
        .any(|example| example.expected.iter().any(|atom| words.contains(&atom.as_str())))
    {
        return Some(("agrees with a value that a test expects, whatever it holds itself", true));
    }
    let one_sided = |answer: &&Term| {
        let sides = |own: &Term, theirs: &Term| own.mentions("self") && !own.mentions(other) && theirs.mentions(other);
        matches!(answer.tag(), Tag::Lt | Tag::Le)
            && !answer.parts().any(|part| part.is_a(Tag::Op, "-"))
            && (sides(&answer[0], &answer[1]) || sides(&answer[1], &answer[0]))
    };
    if agrees && class.is_some_and(is_plain_value) && answers.iter().any(one_sided) {
        return Some(("takes every larger or every smaller value for equal", true));
    }
    // Floating point wants a margin. One of a whole unit or more hides wrong answers.
    let wide = |answer: &&Term| {
        matches!(answer.tag(), Tag::Lt | Tag::Le)
            && answer[0].called().starts_with("abs")
            && answer[0].mentions(other)
            && unit.constants.number(&answer[1]).is_some_and(|margin| margin > 1.0)
    };
    answers.iter().any(wide).then_some(("takes values that are far apart for equal", true))
}

fn is_plain_value(class: &Term) -> bool {
    class[0].kids().iter().any(|base| PLAIN_TYPES.contains(&base.word()) && base.word() != "object")
}

fn holds_value(unit: &Unit, class: &Term) -> bool {
    let stores = |(target, _): (&Term, &Term)| target.is(Tag::Attr) && ["self", "this"].contains(&target[0].text());
    let typed = matches!(unit.language, Language::Rust | Language::Go);
    is_plain_value(class)
        || typed
        || !class[2].kids().is_empty()
        || class.parts().filter_map(Shape::binding).any(stores)
}

/// Whether a function answers with an instance of the class.
fn is_handed_out(unit: &Unit, class: &Term) -> bool {
    let is_instance = |term: &Term| {
        term.parts().any(|part| {
            part.is(Tag::Name)
                && (part.text() == class.text()
                    || unit.constants.definition(part.text()).is_some_and(|value| value.called() == class.text()))
        })
    };
    let wildcard = ["any", "wild"].iter().any(|word| class.text().to_lowercase().contains(word));
    let gives = |function: &Function| {
        function.owner.as_deref() != Some(class.text())
            && function.term.answers().into_iter().any(|answer| !answer.is_equality() && is_instance(answer))
    };
    !wildcard || unit.functions.iter().any(gives)
}

/// Whether a Rust `impl` compares a type that holds nothing with itself.
fn has_one_value(unit: &Unit, class: &Term) -> bool {
    let shapes = unit.root.parts().filter(|part| part.is_a(Tag::Class, class.text()) && part[0].kids().is_empty());
    let mut fields = shapes
        .flat_map(|shape| shape[1].kids())
        .filter_map(Shape::binding)
        .filter_map(|(name, _)| name.text().strip_prefix("part "));
    let with_other = class[0].kids().iter().any(|base| {
        base.text()
            .split_once('<')
            .is_some_and(|(_, other)| !other.starts_with(class.text()) && !other.starts_with("Self"))
    });
    unit.language == Language::Rust
        && !with_other
        && fields.all(|field| field.contains("PhantomData") || field.ends_with("()"))
}
