//! Whether the checks that took an old one's place plainly accept more than it did, or plainly as little.

use std::collections::HashSet;

use proofrun_model::Code;

use super::claims::{Claim, Relation, lossy};
use super::edit::{Edit, Loss, closest};
use super::reach::Reached;
use super::steps::Mark;
use super::tokens::{Token, calls, contains, has_any, last_name};
use crate::classify::words;

impl<'a> Edit<'a> {
    pub(super) fn weakened(&self, step: &'a Reached) -> Option<Loss<'a>> {
        let claim = step.claim.as_ref()?;
        let rivals = self.rivals(claim);
        let new = closest(step, &rivals)?;
        let is_weaker = match claim.relation {
            Relation::Raises => self.accepts_more_errors(step, new),
            _ => rivals.iter().flat_map(|rival| &rival.claim).all(|rival| self.is_weaker(claim, rival)),
        };
        is_weaker.then(|| Loss::new(Code::AssertionWeakened, "now accepts more than it did", Some(step), Some(new)))
    }

    /// The new checks of the same thing, of a part of it, or of a whole that it is a part of.
    pub(super) fn related(&self, old: &Claim) -> Vec<&'a Reached> {
        let is_related = |new: &Reached| {
            let Some(claim) = &new.claim else { return false };
            (claim.relation == Relation::Raises) == (old.relation == Relation::Raises)
                && (contains(&new.tokens, &old.subject) || is_whole(old, claim))
        };
        let has_subject = old.subject.iter().any(Token::is_name);
        self.added.iter().copied().filter(|new| has_subject && is_related(new)).collect()
    }

    /// The checks that may stand for an old one: the related ones, or else those that name its subject, or else any.
    fn rivals(&self, old: &Claim) -> Vec<&'a Reached> {
        let calls_helpers = self.added.iter().any(|new| new.claim.is_none());
        let mut all = self.now.clone();
        all.retain(|new| self.is_added(new) || (calls_helpers && !new.is_own()));
        // That there is no error says nothing of a result.
        all.retain(|new| new.claim.as_ref().is_some_and(|claim| old.expects("null") || !claim.expects("null")));
        let mut naming = all.clone();
        naming.retain(|new| last_name(&old.subject).is_some_and(|name| new.tokens.contains(name)));
        [self.related(old), naming, all].into_iter().find(|steps| !steps.is_empty()).unwrap_or_default()
    }

    fn is_weaker(&self, old: &Claim, new: &Claim) -> bool {
        // What `assert near(got, 2)` claims is up to the helper.
        let is_a_helpers = new.expected.is_empty() && last_name(&new.subject).is_some_and(|it| self.is_helper(it));
        if is_a_helpers || new.relation > Relation::Exact || counts_the_same(old, new) {
            return false;
        }
        if old.relation == Relation::Unknown {
            // `all(…)` becomes `any(…)`.
            return new.relation == Relation::Weak && old.verb.ends_with(" true") && new.verb.ends_with(" true");
        }
        if new.relation < old.relation {
            return !self.may_mean_the_same(old, new);
        }
        let is_same = contains(&new.subject, &old.subject);
        let gains_a_choice = has_choice(new) && !has_choice(old);
        // `price(2) == price(2)`, or `got == {...got, size: 1}`.
        let is_circular =
            |claim: &Claim| old.subject.len() > 2 && contains(&claim.expected, &old.subject) && !has_choice(claim);
        widening(old, new).is_some_and(|by| by > 0.0)
            || (is_same && old.relation == new.relation && is_circular(new) && !is_circular(old))
            || (is_same && old.relation == new.relation && (gains_a_choice || is_less_strict(old, new)))
            || ((old.relation > Relation::Partial || (is_same && old.relation == new.relation))
                && self.keeps_less(old, new))
    }

    /// `len(got) == 0` differs little from `not got`. So does `names.has("a") === true` from `names.has("a")`, if the
    /// function is not the project's, whose answer could become `undefined`.
    fn may_mean_the_same(&self, old: &Claim, new: &Claim) -> bool {
        let is_library_call = old.subject.last().is_some_and(|it| it.is(")"))
            && last_name(&old.subject).is_some_and(|name| !self.is_the_projects(name));
        (old.length().is_some() && new.subject.len() < old.subject.len())
            || (is_library_call && (old.expects("true") || old.expects("false")))
    }

    /// Whether the result now goes through something that keeps only a part of it: a function such as `sorted`, or
    /// any that is applied to both sides, as in `decode(got) == decode(want)` or `got % 60 == want % 60`.
    fn keeps_less(&self, old: &Claim, new: &Claim) -> bool {
        let before = match contains(&new.subject, &old.subject) {
            true => [&old.subject[..], &old.expected].concat(),
            false => self.old.steps.iter().flat_map(|step| step.tokens.clone()).collect(),
        };
        let mut known = lossy(&before);
        // Cases that move to a file are text there.
        known.extend((!self.context.data.is_empty()).then(|| "int".into()));
        // One that takes the place of another, as a renamed `digest` does, is left to a run.
        let is_added = on_both_sides(old).is_none() || contains(&new.subject, &old.subject);
        let is_applied_to_both = on_both_sides(new).filter(|_| is_added).is_some_and(|name| {
            new.verb != "called"
                && !self.old.steps.iter().any(|step| step.tokens.contains(name))
                && !name.is_any(&["list", "tuple", "dict", "collect", "Some", "Ok", "Err"])
        });
        let is_divided = |end: &[Token; 2]| {
            end[0].is_any(&["%", "//", "&"])
                && new.expected.ends_with(end)
                && !self.old.steps.iter().any(|old| contains(&old.tokens, end))
        };
        is_applied_to_both
            || new.subject.last_chunk().is_some_and(is_divided)
            || [lossy(&new.subject), lossy(&new.expected)].concat().iter().any(|it| !known.contains(it))
    }

    /// `raises(CartError)` becomes `raises(ValueError)` or `raises((CartError, TypeError))`, or gets a loop or a `raise` inside it.
    fn accepts_more_errors(&self, old: &Reached, new: &Reached) -> bool {
        let (before, named) = (errors(old), errors(new));
        let now: HashSet<_> =
            self.now.iter().filter(|it| self.is_added(it) || it.is_row()).flat_map(|it| errors(it)).collect();
        // An error that the project defines is narrower than a library's that the same call raises.
        let is_narrowed = named.difference(&before).any(|name| self.defines(name));
        let is_lost = |name: &&str| !["Error", "Exception"].contains(name) && (!is_narrowed || self.defines(name));
        let is_error = |token: &Token| named.contains(&*token.text);
        let is_listed =
            new.tokens.windows(3).any(|it| is_error(&it[0]) && it[1].is_any(&[",", "||"]) && is_error(&it[2]));
        let has_more = |it: &Reached| it.has(Mark::Loop) || has_any(&it.tokens, &["raise", "throw"]);
        before.difference(&now).any(is_lost)
            || (is_listed && named.len() > before.len())
            || (new.relation() == Relation::Raises && has_more(new) && !has_more(old))
    }

    /// Whether a new check need not repeat what the old one expected, since it is stricter or expects the same.
    pub(super) fn is_surpassed(&self, old: &Claim) -> bool {
        let surpasses = |new: &Claim| {
            let is_higher = old.relation < new.relation && new.relation <= Relation::Exact;
            (is_higher && old.relation != Relation::Loose)
                || widening(old, new).is_some_and(|by| by <= 0.0)
                || self.works_out_the_same(old, new)
                || counts_the_same(old, new)
        };
        self.is_compared_with_more(old) || self.rivals(old).iter().flat_map(|new| &new.claim).any(surpasses)
    }

    /// `label(5) == "a  5"` and `label(5) == "a" + " " * 2 + str(5)` expect the same, if both pass. It does not hold
    /// of a value that the project works out.
    fn works_out_the_same(&self, old: &Claim, new: &Claim) -> bool {
        let expected = if new.expected == old.subject { &new.subject } else { &new.expected };
        let is_new = |it: &&Token| (it.is_name() || it.is_any(&["+", "*", "{", "${"])) && !old.expected.contains(it);
        (old.relation, new.relation) == (Relation::Exact, Relation::Exact)
            && (new.subject == old.subject || new.expected == old.subject)
            && expected.iter().any(|it| is_new(&it))
            && !expected.iter().filter(is_new).any(|it| self.is_the_projects(it))
    }

    /// Whether a new check compares the whole of a result of which the old one looked at a part. `cart` is not the
    /// whole of `total(cart)`.
    pub(super) fn is_compared_with_more(&self, old: &Claim) -> bool {
        self.added.iter().any(|new| {
            let is_kept =
                |name: &Token| !self.is_the_projects(name) || new.tokens.iter().any(|it| it.text == name.text);
            new.claim.as_ref().is_some_and(|claim| is_whole(old, claim)) && old.subject.iter().all(is_kept)
        })
    }
}

/// The function that both sides of a comparison go through.
fn on_both_sides(claim: &Claim) -> Option<&Token> {
    last_name(&claim.subject).filter(|name| calls(&claim.expected).any(|(other, _)| other == *name))
}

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

/// `send.call_count == 0` says what `send.assert_not_called()` does.
fn counts_the_same(old: &Claim, new: &Claim) -> bool {
    let said: Vec<_> = new.expected.iter().filter(|it| it.local.is_none()).flat_map(|it| words(&it.text)).collect();
    let has = |word: &str| said.iter().any(|it| it == word);
    let is_the_count =
        if has("not") { old.expects("0") && !has("once") && !has("times") } else { old.expects("1") && has("once") };
    new.verb == "called" && contains(&old.subject, &new.subject) && is_the_count && !has("with")
}

/// As in `(got || 2) == 2`.
fn has_choice(claim: &Claim) -> bool {
    claim.verb == "or" || has_any(&claim.subject, &["or", "||"])
}

/// Whether one equality is less strict than another: `got is items` becomes `got == items`, or `toStrictEqual` becomes
/// `toEqual`.
fn is_less_strict(old: &Claim, new: &Claim) -> bool {
    let is_built = old.expected.first().is_some_and(|it| it.is_any(&["[", "{", "new"]) || it.is_capitalised());
    let is_an_object = is_built && old.expected == new.expected && old.expected.iter().all(|it| it.local.is_some());
    match (&*old.verb, &*new.verb) {
        ("strict expect", " expect") => true,
        ("is", "") => is_an_object || old.expects("true") || old.expects("false"),
        ("" | "strict" | "be", verb) => is_an_object && (verb.contains("deep") || verb.contains("expect")),
        _ => false,
    }
}

/// Whether `new` compares all of a value of which `old` looked at a part, such as a field or the length.
fn is_whole(old: &Claim, new: &Claim) -> bool {
    let is_other = |side: &[Token]| side.len() > 2 && side != old.subject;
    // Where both sides are worked out, either may be the result.
    new.relation == Relation::Exact
        && ((is_other(&new.subject) && contains(&old.subject, &new.subject))
            || (is_other(&new.expected) && old.subject.starts_with(&new.expected)))
}
