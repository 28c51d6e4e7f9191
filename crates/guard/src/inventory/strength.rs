//! Whether the checks that took an old one's place accept more than it did.

use std::collections::HashSet;

use proofrun_model::Code;

use super::claims::{Claim, Dialect, Relation, lossy};
use super::edit::{Edit, Loss, closest};
use super::reach::{By, Reached};
use super::steps::{Mark, Role};
use super::tokens::{Token, contains, hash, last_group, outermost, plain, split};

/// Conversions that keep all of a value.
const LOSSLESS: &str = "list tuple dict str string cast from into some ok err unwrap unwraperr expect expecterr \
    clone cloned copied asstr asref asslice asderef tovec tostring toowned iter intoiter collect map error \
    splitlines lines items asdict astuple";

const TEXTUAL: &[&str] = &["string", "str", "tostring", "sprint", "stringify"];

/// The names of errors in a step.
fn errors(step: &Reached) -> HashSet<&str> {
    let is_error = |name: &&str| ["Error", "Exception", "Warning", "Exit"].iter().any(|ending| name.ends_with(ending));
    let names = step.tokens.iter().map(|token| &*token.text);
    names.filter(|name| name.starts_with(char::is_uppercase) && !name.contains(' ')).filter(is_error).collect()
}

/// By how much `new` is the wider of two tolerances, or of two bounds on one side.
fn widening(old: &Claim, new: &Claim) -> Option<f64> {
    let is_alike = old.relation == Relation::Near || old.verb.contains('<') == new.verb.contains('<');
    let (before, now) = old.limit.zip(new.limit).filter(|_| old.relation == new.relation && is_alike)?;
    Some(now - before - before.abs() * 1e-12)
}

/// Whether `old` asked for the very object that a variable holds, or for `true` itself, and `new` takes an equal one.
fn loses_identity(old: &Claim, new: &Claim) -> bool {
    let opens_object =
        |it: &Token| it.is_any(&["[", "{", "new"]) || it.is_name() && it.text.starts_with(char::is_uppercase);
    let is_object = old.expected.first().is_some_and(opens_object) && old.expected.iter().all(|it| it.local.is_some());
    old.expected == new.expected
        && match (&*old.verb, &*new.verb) {
            ("is", "") => is_object || matches!(&old.expected[..], [only] if only.is_any(&["true", "false"])),
            _ => {
                is_object
                    && new.verb.split(' ').any(|word| matches!(word, "deep" | "expect"))
                    && matches!(&*old.verb, "" | "strict" | "be")
            }
        }
}

/// Whether `new` compares all of a value of which `old` looked at a part, such as a field or the length.
fn is_whole(old: &Claim, new: &Claim) -> bool {
    let is_other = |side: &[Token]| side.len() > 2 && side != old.subject;
    // Where both sides are worked out, either may be the result.
    new.relation == Relation::Exact
        && ((is_other(&new.subject) && (contains(&old.subject, &new.subject) || lists_as_many(old, new)))
            || (is_other(&new.expected) && old.subject.starts_with(&new.expected)))
}

/// `len(rows) == 2` follows from `[row.name for row in rows] == ["a", "b"]`.
fn lists_as_many(old: &Claim, new: &Claim) -> bool {
    let is_measure = |it: &Token| it.is_any(&["len", "length", "size", ".", "(", ")"]);
    let start = old.subject.iter().position(|it| !is_measure(it));
    let end = old.subject.iter().rposition(|it| !is_measure(it));
    let (Some(start), Some(end), [count], Some(([], items))) =
        (start, end, &old.expected[..], last_group(&new.expected))
    else {
        return false;
    };
    let listed = split(items, &[","]).iter().filter(|item| !item.is_empty()).count();
    lossy(&old.subject).contains(&"len".into())
        && count.number() == Some(listed as f64)
        && contains(&new.subject, &old.subject[start..=end])
        && !new.subject.iter().any(|it| it.is_any(&["if", "filter"]))
}

impl<'a> Edit<'a> {
    /// The new checks of the same thing, of a part of it, or of a whole that it is a part of.
    pub(super) fn related(&self, old: &Claim) -> Vec<&'a Reached> {
        let is_related = |new: &&Reached| {
            let Some(claim) = &new.claim else { return false };
            (claim.relation == Relation::Raises) == (old.relation == Relation::Raises)
                && (contains(&new.tokens, &old.subject) || is_whole(old, claim))
        };
        self.added.iter().copied().filter(|_| old.subject.iter().any(Token::is_name)).filter(is_related).collect()
    }

    /// The checks that may stand for an old one. That there is no error says nothing of a result.
    fn rivals(&self, old: &Claim) -> Vec<&'a Reached> {
        let is_null = |claim: &Claim| matches!(&claim.expected[..], [only] if only.is("null"));
        let is_rival = |step: &&Reached| {
            let is_used =
                self.is_added(step) || (step.by != By::Itself && self.added.iter().any(|it| it.role != Role::Check));
            is_used && step.claim.as_ref().is_some_and(|claim| !is_null(claim) || is_null(old))
        };
        let all: Vec<_> = self.now.iter().copied().filter(is_rival).collect();
        let last = outermost(&old.subject).into_iter().map(|at| &old.subject[at]).rfind(|token| token.is_name());
        let found = [
            self.related(old),
            all.iter().copied().filter(|new| last.is_some_and(|it| new.tokens.contains(it))).collect(),
            all,
        ];
        found.into_iter().find(|steps| !steps.is_empty()).unwrap_or_default()
    }

    /// The steps of the new helpers that a check calls.
    fn helpers(&self, check: &Reached) -> Vec<&'a Reached> {
        let is_called =
            |step: &&Reached| matches!(&step.by, By::Name(name) if check.tokens.iter().any(|it| it.text == *name));
        self.added.iter().copied().filter(|step| step.role == Role::Effect).filter(is_called).collect()
    }

    /// What the last step of a new helper would claim, if it were asserted.
    fn returned(&self, call: &Reached) -> Option<Vec<Claim>> {
        let tokens = &self.helpers(call).pop()?.tokens;
        Some(Dialect::default().truth(tokens.strip_prefix(&[Token::sign("return")]).unwrap_or(tokens), true))
    }

    /// Whether a statement of the test compares something, and does nothing with the answer.
    pub(super) fn is_discarded(&self, step: &Reached) -> bool {
        let compares = |claims: Vec<Claim>| {
            claims.iter().any(|claim| claim.relation > Relation::Weak && !claim.expected.is_empty())
        };
        let is_statement = step.role == Role::Effect && step.by == By::Itself && step.children.is_empty();
        let is_helpers_check = |check: &&Reached| {
            check.checks() && matches!(&check.by, By::Name(name) if step.tokens.iter().any(|it| it.text == *name))
        };
        is_statement
            && !self.now.iter().any(is_helpers_check)
            && (compares(Dialect::default().truth(&step.tokens, true)) || self.returned(step).is_some_and(compares))
    }

    /// Whether the result now goes through something that keeps only a part of it, before it is compared.
    fn keeps_less(&self, old: &Claim, new: &Claim, step: &Reached) -> bool {
        let is_same = contains(&new.subject, &old.subject);
        let known: Vec<String> = match is_same {
            true => lossy(&[&old.subject[..], &old.expected].concat()),
            false => self.old.steps.iter().flat_map(|step| lossy(&step.tokens)).collect(),
        };
        let helpers = self.helpers(step).into_iter().filter(|_| is_same);
        let is_lossy = helpers.chain([step]).flat_map(|it| lossy(&it.tokens)).any(|word| !known.contains(&word));
        let new_calls = |tokens: &[Token]| -> Vec<Token> {
            let calls =
                tokens.windows(2).filter(|pair| pair[0].is_name() && pair[1].is("(")).map(|pair| pair[0].clone());
            calls.filter(|name| !self.old.steps.iter().any(|step| step.tokens.contains(name))).collect()
        };
        let is_harmless = |name: &Token| {
            let is_helper =
                self.now.iter().any(|step| step.names.contains(&name.text) && step.role == Role::Definition);
            is_helper || LOSSLESS.split(' ').any(|word| word == plain(&name.text)) || self.is_own(&name.text)
        };
        let after =
            new.subject.windows(old.subject.len() + 1).find(|it| it.starts_with(&old.subject)).and_then(<[_]>::last);
        let is_divided = after.is_some_and(|it| it.is_any(&["%", "//", "/", "&", ">>"]));
        // `String(got) === String(want)` no longer checks the type.
        let is_converted =
            |name: &Token| TEXTUAL.contains(&&*plain(&name.text)) && new_calls(&new.expected).contains(name);
        is_lossy
            || is_divided
            || new_calls(&new.subject).iter().any(|it| is_converted(it) || (is_same && !is_harmless(it)))
    }

    /// Whether a whole is now compared by one of its fields, or item by item with nothing to say that it has no more.
    fn is_by_parts(&self, old: &Claim) -> bool {
        let indexed = [&old.subject[..], &[Token::sign("[")]].concat();
        let is_item = |step: &&Reached| contains(&step.tokens, &indexed) || step.has(Mark::Loop);
        let uses: Vec<_> = self.added.iter().copied().filter(|step| contains(&step.tokens, &old.subject)).collect();
        let is_field =
            |claim: &Claim| matches!(claim.subject.strip_prefix(&old.subject[..]), Some([dot, _]) if dot.is("."));
        let is_one_field = matches!(&uses[..], [only] if only.claim.as_ref().is_some_and(is_field));
        old.relation == Relation::Exact && !uses.is_empty() && (uses.iter().all(is_item) || is_one_field)
    }

    fn is_weaker(&self, old: &Claim, step: &Reached) -> bool {
        let Some(new) = step.claim.as_ref().filter(|new| new.relation != Relation::Unknown) else { return false };
        // `assert near(got, 2)` claims what its helper returns.
        if let (Some(claims), []) = (self.returned(step), &new.expected[..]) {
            return claims
                .iter()
                .all(|new| new.relation < old.relation.min(Relation::Exact) || widening(old, new) > Some(0.0));
        }
        match (old.relation, new.relation) {
            // Only the first error in a block is seen.
            (Relation::Raises, Relation::Raises) => {
                let has_more =
                    |it: &Reached| it.has(Mark::Loop) || it.tokens.iter().any(|it| it.is_any(&["raise", "throw"]));
                has_more(step) && !self.lost.iter().any(|it| it.relation() == Relation::Raises && has_more(it))
            }
            (_, Relation::Raises) => false,
            // A handler's checks are not made if nothing is raised, so something else has to fail then.
            (Relation::Raises, _) if step.around().any(|outer| outer.has(Mark::Handler)) => {
                self.added.iter().all(|it| it.role != Role::Check || it.around().any(|outer| outer.has(Mark::Handler)))
            }
            (Relation::Raises, _) => false,
            (Relation::Unknown, now) => {
                now == Relation::Weak && new.verb.contains(" true") && old.verb.contains(" true")
            }
            (before, now) if now > before => before > Relation::Partial && self.keeps_less(old, new, step),
            // `len(got) == 0` and `not got` differ too little to be plain.
            (before, now) if now < before => {
                !(lossy(&old.subject).contains(&"len".into()) && new.subject.len() < old.subject.len())
            }
            _ => {
                let is_same = contains(&new.subject, &old.subject);
                let has_choice =
                    |claim: &Claim| claim.verb == "or" || claim.subject.iter().any(|it| it.is_any(&["or", "||"]));
                let is_circular = |claim: &Claim| contains(&claim.expected, &old.subject) && !has_choice(claim);
                (is_same && has_choice(new) && !has_choice(old))
                    || (is_same && is_circular(new) && !is_circular(old) && old.subject.len() > 2)
                    || (is_same && loses_identity(old, new))
                    || (old.verb == "strict expect" && new.verb == " expect")
                    || widening(old, new).is_some_and(|by| by > 0.0)
                    || ((is_same || old.relation > Relation::Weak) && self.keeps_less(old, new, step))
            }
        }
    }

    pub(super) fn weakened(&self, step: &'a Reached) -> Option<Loss<'a>> {
        let claim = step.claim.as_ref()?;
        let rivals = self.rivals(claim);
        let new = closest(step, &rivals)?;
        // If its values are gone too, it was removed, and the new check is of something else.
        let values: Vec<_> = step.values().into_iter().filter(|value| !value.is("null")).collect();
        let is_replaced =
            || !self.related(claim).is_empty() || self.missing(step, &values).is_none() || self.home(step).is_some();
        let is_weaker =
            (rivals.iter().all(|new| self.is_weaker(claim, new)) || self.is_by_parts(claim)) && is_replaced();
        let is_wider = || claim.relation == Relation::Raises && self.accepts_more_errors(step, new);
        (is_weaker || is_wider())
            .then(|| Loss::new(Code::AssertionWeakened, "now accepts more than it did", Some(step), Some(new)))
    }

    /// An error that the project defines is narrower than a library's that the same call raises.
    fn accepts_more_errors(&self, old: &Reached, new: &Reached) -> bool {
        let (before, named) = (errors(old), errors(new));
        let now: HashSet<_> =
            self.now.iter().filter(|it| self.is_added(it) || it.role == Role::Row).flat_map(|it| errors(it)).collect();
        let is_narrowed = named.iter().any(|name| !before.contains(name) && self.is_own(name));
        let is_lost = |name: &&str| {
            !now.contains(name) && (!is_narrowed || self.is_own(name)) && !["Error", "Exception"].contains(name)
        };
        let is_listed = new
            .tokens
            .windows(3)
            .any(|it| it[1].is_any(&[",", "||"]) && [0, 2].iter().all(|at| named.contains(&*it[*at].text)));
        before.iter().any(is_lost) || (is_listed && named.len() > before.len())
    }

    /// Whether a new check need not repeat what the old one expected. It may be stronger. Or it compares the same
    /// result, or the whole of it, with something that is worked out: if both pass, they expect the same.
    pub(super) fn is_surpassed(&self, old: &Claim) -> bool {
        let form = |tokens: &[Token]| tokens.iter().filter(|it| !it.is_value()).map(hash).collect::<Vec<_>>();
        self.is_compared_with_more(old)
            || self.rivals(old).iter().filter_map(|new| new.claim.as_ref()).any(|new| {
                let is_higher =
                    old.relation < new.relation && new.relation <= Relation::Exact && old.relation != Relation::Loose;
                let expected = [(&new.subject, &new.expected), (&new.expected, &new.subject)]
                    .into_iter()
                    .find_map(|(subject, expected)| (*subject == old.subject).then_some(expected));
                let is_worked_out = |expected: &Vec<Token>| {
                    (old.relation, new.relation) == (Relation::Exact, Relation::Exact)
                        && form(&old.expected) != form(expected)
                        && expected.iter().any(|it| it.is_name() || it.is_any(&["+", "*", "{", "${"]))
                        && !expected.iter().any(|it| self.is_new_in_project(it, &old.expected))
                };
                is_higher || expected.is_some_and(is_worked_out) || widening(old, new).is_some_and(|by| by <= 0.0)
            })
    }

    /// Whether a new check compares the whole of a result of which the old one looked at a part.
    pub(super) fn is_compared_with_more(&self, old: &Claim) -> bool {
        let mut claims = self.added.iter().filter_map(|new| new.claim.as_ref());
        let is_dropped = |it: &Token, new: &Claim| {
            self.is_new_in_project(it, &new.subject) && !new.expected.iter().any(|own| own.text == it.text)
        };
        claims.any(|new| is_whole(old, new) && !old.subject.iter().any(|it| is_dropped(it, new)))
    }

    fn is_new_in_project(&self, token: &Token, known: &[Token]) -> bool {
        token.is_name() && !known.contains(token) && self.is_own(&token.text)
    }
}
