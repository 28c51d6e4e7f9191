//! Whether each case of an old test is still in the new ones, and each step that leads up to it.
//!
//! Mutants cannot show this: of ten cases that are alike, nine catch all that the tenth does.

use std::collections::HashMap;

use proofrun_model::Code;

use super::claims::Relation;
use super::edit::{Edit, Loss, closest};
use super::reach::Reached;
use super::reshaped::is_same_cell;
use super::steps::{Mark, Role};
use super::tokens::{Sort, Token, calls, contains, has_any, has_value, hash, lists, split, values};

/// How many new steps, the likeliest first, are tried as the home of one case.
const MOST_FITS: usize = 100;

/// Which old case has taken each place in a new step. The key is the new step, the cases' shape, and the place.
pub(super) type Taken = HashMap<(*const Reached, u64, usize), u64>;

/// How the values that an old case needs fit into a new step.
struct Fit<'a> {
    new: &'a Reached,
    /// Where among the new step's values they are.
    places: Vec<usize>,
    absent: Vec<&'a Token>,
}

impl<'a> Fit<'a> {
    fn of(needed: &[&'a Token], respelled: &[&Token], new: &'a Reached) -> Self {
        let (own, mut places, mut absent) = (new.values(), Vec::new(), Vec::new());
        for value in needed {
            match (0..own.len()).find(|at| own[*at].same_value(value) && !places.contains(at)) {
                Some(at) => places.push(at),
                None if respelled.iter().any(|it| std::ptr::eq(*it, *value)) => {}
                None => absent.push(*value),
            }
        }
        Self { new, places, absent }
    }
}

impl<'a> Edit<'a> {
    pub(super) fn dropped(&self, step: &'a Reached) -> Option<Loss<'a>> {
        let is_there = if step.is_case() { self.home(step).is_some() } else { self.keeps_values(step) };
        if is_there && !self.lacks_a_field(step) && !self.is_reordered(step) {
            return None;
        }
        let new = self.replacement(step);
        let (code, message) = match (step.role, new) {
            (Role::Check | Role::Call, Some(new)) => (Code::AssertionChanged, expectation(step, new)),
            (Role::Check | Role::Call, None) => (Code::AssertionRemoved, "no longer makes this check".into()),
            (Role::Row, Some(_)) => (Code::AssertionChanged, "has another case in place of this one".into()),
            (Role::Row, None) => (Code::AssertionRemoved, "no longer runs this case".into()),
            (_, Some(_)) => (Code::TestInputChanged, "now leads up to its checks with other values".into()),
            (_, None) => (Code::TestInputChanged, "no longer takes this step".into()),
        };
        Some(Loss { code, message, old: Some(step), new })
    }

    /// The new step that is more like this one than like any other. An approval covers such an edit, so it cannot be
    /// the check that a table's rows share, or one of only a part of the result.
    fn replacement(&self, step: &Reached) -> Option<&'a Reached> {
        let mut alike = self.added.clone();
        alike.retain(|new| new.role == step.role);
        alike.retain(|new| !(new.checks() && self.adds(Role::Row)) || new.is_like(step));
        alike.retain(|new| new.claim.is_none() || new.input() == step.input() || !contains(new.input(), step.input()));
        let count = |steps: &[&Reached]| steps.iter().filter(|it| it.is_like(step)).count();
        let is_one_for_one = count(&self.lost) == count(&alike);
        let is_nearest = |new: &Reached| closest(new, &self.lost).is_some_and(|old| std::ptr::eq(old, step));
        alike.retain(|new| if is_one_for_one { new.is_like(step) } else { is_nearest(new) });
        closest(step, &alike)
    }

    /// Whether a lost step needs no successor.
    pub(super) fn is_spare(&self, step: &Reached) -> bool {
        match step.role {
            Role::Check => self.is_of_dropped_library(step) || self.is_implied_length(step),
            Role::Row => self.is_in_data(step),
            Role::Call => false,
            Role::Definition if self.only_served_guards(step) => true,
            _ => step.only_guards() || step.is_outside_tests(),
        }
    }

    /// `IS_JYTHON = platform == "java"` goes when the last `if not IS_JYTHON` does.
    fn only_served_guards(&self, definition: &Reached) -> bool {
        let uses_it = |step: &Reached| step.tokens.iter().any(|token| definition.names.contains(&token.text));
        let mut users = self.old.steps.iter().filter(|old| uses_it(old)).peekable();
        users.peek().is_some() && users.all(Reached::only_guards) && !self.now.iter().any(|new| uses_it(new))
    }

    /// `if err != nil { t.Fatal(err) }` goes when the `ioutil.TempDir` that gave `err` does.
    fn is_of_dropped_library(&self, check: &Reached) -> bool {
        let count = calls(check.input()).count();
        check.is_of_an_error() && count > 0 && self.dropped_calls(check.input()).len() == count
    }

    /// `len(split("a b")) == 2` follows from the row `("a b", ["a", "b"])`.
    fn is_implied_length(&self, check: &Reached) -> bool {
        let Some((measured, length)) = check.claim.as_ref().and_then(|claim| claim.length()) else { return false };
        let inputs = values(measured);
        self.added.iter().any(|new| {
            let is_of_the_same = match new.role {
                Role::Row | Role::Call => !inputs.is_empty() && inputs.iter().all(|it| has_value(&new.tokens, it)),
                _ => new.relation() == Relation::Exact && contains(&new.tokens, measured),
            };
            is_of_the_same && lists(&new.tokens).iter().any(|list| split(list, &[","]).len() == length)
        })
    }

    /// The row `(2, 3)` is in a new file that has `[2, 3]`.
    fn is_in_data(&self, row: &Reached) -> bool {
        let own = row.values();
        let is_row = |cells: &[Token]| cells.iter().zip(&own).all(|(cell, value)| is_same_cell(cell, value));
        own.len() > 1 && self.context.data.windows(own.len()).any(is_row)
    }

    /// Whether the values and the project's names of a step that is no case are still somewhere in the new tests.
    fn keeps_values(&self, step: &'a Reached) -> bool {
        // Where a step is rewritten, mutants show which functions it runs. They do not show which constants it uses.
        let is_deleted = self.added.is_empty() && !step.has(Mark::Unused);
        let mut names: Vec<_> = step.tokens.iter().filter(|_| step.role != Role::Definition).collect();
        names.retain(|name| (is_deleted || name.text.ends_with(char::is_uppercase)) && self.is_the_projects(name));
        names.extend(
            step.tokens.iter().filter(|name| step.is_arm() && name.is_capitalised() && self.is_the_projects(name)),
        );
        let mut homes = self.now.clone();
        homes.retain(|new| !new.is_own() || matches!(new.role, Role::Row | Role::Binding) || self.is_added(new));
        names.iter().all(|name| self.now.iter().any(|new| new.tokens.contains(name)))
            && self.needed(step).iter().all(|value| self.spells(&homes, value) || self.is_respelled(value, step))
    }

    /// Whether one of these steps, or a new data file, has this value or name.
    fn spells(&self, steps: &[&Reached], token: &Token) -> bool {
        steps.iter().any(|step| has_value(&step.tokens, token)) || has_value(&self.context.data, token)
    }

    /// The new step that has taken an old case over: a check, a row, or a call of a helper.
    pub(super) fn home(&self, step: &'a Reached) -> Option<&'a Reached> {
        if let Some(claim) = &step.claim
            && self.is_surpassed(claim)
            && let Some(new) = closest(step, &self.related(claim))
        {
            return Some(new);
        }
        if step.checks() && !self.added.iter().any(|new| can_fail(new)) {
            return None;
        }
        let needed = self.needed(step);
        let respelled: Vec<_> = needed.iter().copied().filter(|value| self.is_respelled(value, step)).collect();
        let names = self.project_names(step);
        let related = step.claim.as_ref().map(|claim| self.related(claim)).unwrap_or_default();
        let mut fits: Vec<_> = self.added.iter().map(|new| Fit::of(&needed, &respelled, new)).collect();
        fits.retain(|fit| self.may_hold(step, fit));
        fits.sort_by_cached_key(|Fit { new, absent, .. }| {
            let unnamed = names.iter().filter(|name| !new.tokens.contains(name)).count();
            (absent.len(), unnamed, !related.iter().any(|it| it.key == new.key), !new.is_case(), new.values().len())
        });
        let shared = self.shared();
        let is_whole = |Fit { new, absent, .. }: &Fit| {
            let mut shared = shared.clone();
            // A plain check does not get its values from other checks, unless they are of the same result.
            if new.is_plain_check() && new.relation() != Relation::Raises {
                shared.retain(|it| !(it.checks() && it.is_own()) || related.iter().any(|other| other.key == it.key));
            }
            shared.retain(|it| !std::ptr::eq(*it, *new));
            absent.iter().all(|value| self.is_supplied(value, step, new, &shared))
                && names.iter().all(|name| new.tokens.contains(name) || self.spells(&shared, name))
        };
        fits.iter().take(MOST_FITS).find(|fit| is_whole(fit) && self.take(step, fit)).map(|fit| fit.new)
    }

    /// Whether a new step is of a kind that can be the home of this case.
    fn may_hold(&self, step: &Reached, Fit { new, places, absent }: &Fit) -> bool {
        if !places.is_empty() || new.role == Role::Row {
            return true;
        }
        // Where the cases are rows, the check that they share is the home of none.
        let has_rows = (step.role == Role::Row || self.adds(Role::Row)) && self.context.data.is_empty();
        if has_rows && !absent.is_empty() {
            return false;
        }
        // A check that expects an error replaces only the `try`, `fail()` and `except` that did, or a look at its message.
        let is_message = absent.is_empty() && step.values().iter().any(|value| value.sort == Sort::Text);
        match new.relation() {
            Relation::Raises => {
                let is_of_an_error = step.relation() == Relation::Raises || step.only_fails() || step.is_in_handler();
                is_of_an_error || is_message || self.is_of_the_caught(step, new)
            }
            _ => can_fail(new),
        }
    }

    /// Whether a check looks at what a handler left behind, as `assert raised` does, and `new` names the same error and
    /// the same fields of it.
    fn is_of_the_caught(&self, check: &Reached, new: &Reached) -> bool {
        let is_named = |it: &Token| it.is_any(&["message", "name", "Error", "Exception"]) || has_text(new, it);
        let mut fields = check.tokens.windows(2).filter(|pair| pair[0].is("."));
        let handlers = self.lost.iter().filter(|old| old.has(Mark::Handler)).flat_map(|old| &old.tokens);
        let mut inner = self.old.steps.iter().filter(|old| old.is_in_handler()).map(Reached::source);
        inner.any(|source| source.split_once('=').is_some_and(|(name, _)| check.names_word(name.trim())))
            && handlers.chain(&check.tokens).filter(|it| it.is_capitalised()).all(is_named)
            && fields.all(|pair| is_named(&pair[1]))
    }

    /// The steps whose values may count for every case: set-up, helpers, and the new checks.
    fn shared(&self) -> Vec<&'a Reached> {
        let mut shared = self.now.clone();
        shared.retain(|new| match new.role {
            Role::Binding => false,
            Role::Row => new.is_in_a_column(),
            Role::Check | Role::Call => !new.is_own() || self.is_added(new),
            _ => true,
        });
        shared
    }

    /// Whether a case still has a value that its home does not spell.
    fn is_supplied(&self, value: &Token, step: &Reached, home: &Reached, shared: &[&Reached]) -> bool {
        if home.role != Role::Row && home.is_like(step) {
            return false;
        }
        // A column may be used twice, as in `assert price(a) == a`.
        let is_repeated = has_value(&home.tokens, value) && !home.is_plain_check();
        // The row `{name: "zero"}` leaves out the fields that are 0, and `assert not` spells no `false`.
        let is_implied = match home.role {
            Role::Row => value.is_zero() && has_any(&home.tokens, &[":"]),
            _ => value.is_constant() && step.role == Role::Row,
        };
        is_repeated || is_implied || self.spells(shared, value)
    }

    /// Gives a case its places in a new step, unless other cases have them all: the row `(1, 15)` cannot be both
    /// `f(1) == 15` and `f(15) == 15`.
    fn take(&self, step: &Reached, Fit { new, places, absent }: &Fit) -> bool {
        let is_plain =
            step.is_plain_check() && new.is_plain_check() && new.relation() <= Relation::Exact && absent.is_empty();
        // A helper's check, or one in a loop, stands for any number of cases.
        if new.role != Role::Row && (!new.is_own() || (places.is_empty() && !is_plain)) {
            return true;
        }
        // A block that expects an error shows only the first.
        let is_for_one = places.is_empty() || new.role == Role::Row || new.relation() == Relation::Raises;
        let places = if is_for_one { (0..new.values().len().max(1)).collect() } else { places.clone() };
        // A row can serve one case of each shape, or with other values besides its own. A plain check only replaces one.
        let besides: Vec<_> = absent.iter().filter(|value| new.is_row() && !has_value(&new.tokens, value)).collect();
        let shape = if is_plain { 0 } else { hash((step.shape(), besides)) };
        // The second `assert cart.total() == 2` is another case than the first.
        let earlier = self.lost.iter().filter(|it| it.key == step.key && it.at < step.at && it.is_own());
        let case = hash((step.key, if step.has_state() { earlier.count() } else { 0 }));
        let (mut taken, mut is_free) = (self.context.taken.borrow_mut(), false);
        for place in places {
            is_free |= *taken.entry((*new, shape, place)).or_insert(case) == case;
        }
        is_free
    }

    /// Whether the new tests read a result field by field, and leave out one that this check was about:
    /// `got.note is None` is not in `(got.key, got.size) == (2, 3)`.
    fn lacks_a_field(&self, step: &Reached) -> bool {
        if step.claim.as_ref().is_none_or(|claim| self.is_compared_with_more(claim)) {
            return false;
        }
        // In `got, err := parse(text)`, a field has only its place.
        if let Some(place) = step.input().last().filter(|_| step.is_of_an_error()) {
            let mut new = self.now.iter().filter(|new| !new.is_own() || self.is_added(new));
            return !new.any(|new| new.tokens.contains(place) || has_any(&new.tokens, &["null"]));
        }
        let is_checked = |field: &Token| self.added.iter().any(|new| new.checks() && new.names_word(&field.text));
        let is_named = |field: &Token| is_checked(field) || self.now.iter().any(|new| has_text(new, field));
        self.lost.iter().flat_map(|old| old.fields()).any(is_checked) && !step.fields().into_iter().all(is_named)
    }

    /// Whether an input has its items in another order: `[3, 1, 2]` asks more of a sort than `[1, 2, 3]`.
    fn is_reordered(&self, step: &Reached) -> bool {
        let items = |list: &[Token]| {
            let mut items: Vec<_> = split(list, &[","]).into_iter().map(hash).collect();
            items.sort_unstable();
            items
        };
        let now: Vec<_> = self.added.iter().flat_map(|new| new.listed_inputs()).collect();
        let is_shuffled = |old: &&[Token]| !now.contains(old) && now.iter().any(|new| items(new) == items(old));
        step.listed_inputs().iter().any(is_shuffled)
    }
}

fn can_fail(step: &Reached) -> bool {
    step.is_case() || has_any(&step.tokens, &["unwrap", "unwrap_err", "expect_err"])
}

fn has_text(step: &Reached, token: &Token) -> bool {
    step.tokens.iter().any(|own| own.text == token.text)
}

/// What a check expected and what it expects now, as the source spells them.
fn expectation(old: &Reached, new: &Reached) -> String {
    let spelled = |step: &Reached| {
        let expected = &step.claim.as_ref()?.expected;
        let (text, start) = (&step.file.text, expected.first()?.bytes.start);
        // A negative number's place leaves out its sign.
        let start = start - usize::from(text.get(..start)?.ends_with('-'));
        let source = text.get(start..expected.last()?.bytes.end)?;
        (!source.is_empty() && source.len() <= 60 && !source.contains('\n')).then(|| source.to_owned())
    };
    let is_same = old.input() == new.input() && old.relation() == new.relation();
    match (spelled(old), spelled(new)) {
        (Some(before), Some(now)) if is_same && before != now => {
            format!("expected `{before}`, and now expects `{now}`")
        }
        _ => "now checks something else".into(),
    }
}
