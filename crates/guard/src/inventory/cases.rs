//! Whether each case, input and expected value of an old test is still in the new ones.
//!
//! Mutants cannot show this: of ten cases that are alike, nine catch all that the tenth does.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use proofrun_model::Code;

use super::claims::{Claim, Relation};
use super::edit::{Edit, Loss, closest};
use super::reach::{By, Reached};
use super::steps::{Mark, Role};
use super::tokens::{PLACEHOLDER, Sort, Token, calls, depth_change, hash, last_group, lex, split, sums, values};

/// For each new case and each shape of old one, which of its values stand for which old case.
pub(super) type Taken = HashMap<(*const Reached, u64), HashMap<usize, u64>>;

fn width(row: &Reached) -> usize {
    last_group(&row.tokens).map_or(1, |(_, inner)| split(inner, &[","]).len())
}

/// What is left of a step without its values. Two cases of one shape cannot both have become the same new one.
pub(super) fn shape(step: &Reached) -> u64 {
    let values = step.values();
    let rest = step
        .tokens
        .iter()
        .filter(|token| token.sort != Sort::Sign && !values.iter().any(|it| std::ptr::eq(*it, *token)));
    hash((
        rest.collect::<Vec<_>>(),
        step.claim.as_ref().map(|claim| &claim.verb),
        (step.role == Role::Row).then_some(step.parent),
    ))
}

fn callee(step: &Reached) -> Option<&[Token]> {
    last_group(&step.tokens).map(|(callee, _)| callee)
}

/// A step's tokens, without what it expects.
pub(super) fn input(step: &Reached) -> &[Token] {
    step.claim.as_ref().map_or(&step.tokens, |claim| &claim.subject)
}

/// `None` unless the step compares a result with values.
fn is_expected(step: &Reached, value: &Token) -> Option<bool> {
    let claim = step.claim.as_ref().filter(|it| it.relation == Relation::Exact && !values(&it.expected).is_empty())?;
    let at = step.tokens.iter().position(|token| std::ptr::eq(token, value))?;
    Some(at > claim.subject.len())
}

/// The values that stand side by side in each pair of brackets, but for a row's own and those with named arguments.
fn groups(step: &Reached) -> Vec<Vec<&Token>> {
    let (mut open, mut groups) = (Vec::<Vec<&Token>>::new(), Vec::new());
    for token in input(step) {
        match depth_change(token) {
            0 if token.is_value() || token.is("=") => open.last_mut().into_iter().for_each(|group| group.push(token)),
            0 => {}
            1 => open.push(Vec::new()),
            _ => groups.extend(open.pop().filter(|_| step.role != Role::Row || !open.is_empty())),
        }
    }
    groups.retain(|group| group.len() > 1 && group.iter().all(|token| token.is_value()));
    groups
}

/// A text without what differs between ways of writing it: line ends, indentation, placeholders and a path's slashes.
fn squeezed(text: &str) -> String {
    let lines = text.split('\n').map(|line| if text.contains('\n') { line.trim() } else { line });
    PLACEHOLDER.replace_all(&lines.collect::<String>(), "").replace('/', "")
}

/// The text of a pattern that is anchored at both ends, without its escapes.
fn only_match(pattern: &Token) -> Option<String> {
    let text = pattern.text.trim_matches('/');
    let text = text.strip_prefix('^').or(text.strip_prefix("\\A"))?;
    Some(["$", "\\Z", "\\z"].iter().find_map(|end| text.strip_suffix(end))?.replace('\\', ""))
}

impl<'a> Edit<'a> {
    /// Whether a name is not the project's, and the new tests no longer use it.
    fn is_dropped_library(&self, name: &Token) -> bool {
        name.is_name() && !self.now.iter().any(|new| new.tokens.contains(name)) && !self.is_own(&name.text)
    }

    /// Whether a step has no need of a successor: it only checks that a library's call which is gone gave no error, it only
    /// fails where an error is now expected, or it is a row that a new data file has.
    fn is_superseded(&self, step: &Reached) -> bool {
        let Some(claim) = &step.claim else {
            let (row, data) = (step.values(), values(&self.context.data));
            let is_row = |cells: &[&Token]| cells.iter().zip(&row).all(|(cell, value)| cell.same_value(value));
            return step.role == Role::Row && row.len() > 1 && data.windows(row.len()).any(is_row);
        };
        match &claim.expected[..] {
            [null] if null.is("null") && claim.subject.last().is_some_and(Token::is_place) => {
                let is_gone = |name: &Token| self.is_dropped_library(name) && !self.old.defined.contains(&name.text);
                calls(&claim.subject).next().is_some() && calls(&claim.subject).all(|(name, _)| is_gone(name))
            }
            _ => {
                let is_bare = claim.relation == Relation::Unknown && step.values().is_empty();
                is_bare && self.added.iter().any(|new| new.relation() == Relation::Raises)
            }
        }
    }

    /// The values that a new step has to repeat.
    fn needed(&self, step: &'a Reached) -> Vec<&'a Token> {
        let mut values = step.values();
        // The options of a library's function go with it.
        for (_, arguments) in calls(&step.tokens).filter(|(name, _)| self.is_dropped_library(name)) {
            for (at, argument) in split(arguments, &[","]).into_iter().enumerate() {
                let option = match argument {
                    [_, equals, value] if equals.is("=") => value,
                    [value] if (at > 0 || value.text.is_empty()) && (value.sort == Sort::Text || value.is("-1")) => {
                        value
                    }
                    _ => continue,
                };
                values.retain(|value| !std::ptr::eq(*value, option) || step.relation() == Relation::Raises);
            }
        }
        match &step.claim {
            Some(claim) if self.is_surpassed(claim) && !self.related(claim).is_empty() => values.clear(),
            Some(claim) if self.is_surpassed(claim) => {
                values.retain(|it| claim.subject.iter().any(|own| own.bytes == it.bytes))
            }
            Some(Claim { expected, .. }) if matches!(&expected[..], [only] if only.sort == Sort::Constant) => {
                values.truncate(values.len().saturating_sub(1));
            }
            _ if step.is_case()
                || self.added.iter().any(|new| new.role == step.role && shape(new) == shape(step))
                    && !step.has(Mark::Loop) => {}
            _ => {
                let is_target = |it: &Token| it.sort == Sort::Text && step.has(Mark::Mock);
                let is_counter = |it: &Token| it.is("1") && step.has(Mark::Loop);
                values.retain(|it| !(it.sort == Sort::Constant || it.is_zero() || is_counter(it) || is_target(it)));
            }
        }
        values
    }

    /// The first of these values that the new tests have nowhere, in any spelling.
    pub(super) fn missing(&self, step: &Reached, values: &[&'a Token]) -> Option<&'a Token> {
        let is_new_home = |new: &&&Reached| {
            new.by != By::Itself || matches!(new.role, Role::Row | Role::Binding) || self.is_added(new)
        };
        let homes: Vec<_> = self.now.iter().filter(is_new_home).collect();
        let all = || homes.iter().flat_map(|new| &new.tokens).chain(&self.context.data);
        values.iter().copied().find(|value| !all().any(|it| it.same_value(value)) && !self.is_respelled(step, value))
    }

    /// `"a\nb"` is `["a", "b"].join("\n")`. A pattern may grow, so may a range, and an input may get the source's name.
    fn is_respelled(&self, step: &Reached, value: &Token) -> bool {
        let added = || self.added.iter().flat_map(|new| &new.tokens).chain(&self.context.data);
        let is_input = step.claim.as_ref().is_none_or(|claim| claim.subject.iter().any(|own| own.bytes == value.bytes));
        // An expected value that comes from the source is no longer checked.
        let defined = |name: &Token| -> Vec<Token> {
            let is_new = name.is_name() && !self.old.names.contains_key(&name.text);
            let in_tests = self.now.iter().find(|it| it.role == Role::Definition && it.names.contains(&name.text));
            match in_tests {
                Some(step) => step.tokens.clone(),
                None if is_input && is_new && name.text.starts_with(char::is_uppercase) => {
                    lex(&(self.context.definition)(&name.text).unwrap_or_default(), 0)
                }
                None => Vec::new(),
            }
        };
        let number = |token: &Token| token.number().or_else(|| defined(token).iter().rev().find_map(Token::number));
        let is_sum = |wanted: f64| self.added.iter().any(|new| sums(&new.tokens, number).contains(&wanted));
        if added().filter(|it| it.is_name()).any(|name| defined(name).iter().any(|it| it.same_value(value))) {
            return true;
        }
        if value.sort != Sort::Text {
            let mut ends = self
                .added
                .iter()
                .filter(|new| new.has(Mark::Loop))
                .flat_map(|new| &new.tokens)
                .filter_map(Token::number);
            let is_end = step.has(Mark::Loop) && step.values().last() == Some(&value);
            return is_end && ends.any(|end| Some(end) > value.number()) || value.number().is_some_and(is_sum);
        }
        if self.is_compared_whole(value) || added().any(|new| only_match(new).is_some_and(|text| text == *value.text)) {
            return true;
        }
        let mut rest = squeezed(&value.text);
        if rest.trim().is_empty() {
            return rest.len() != value.text.len() && !value.text.trim().is_empty();
        }
        let is_pattern = matches!(step.relation(), Relation::Partial | Relation::Raises)
            && (!is_input || step.relation() == Relation::Raises);
        let is_piece = PLACEHOLDER.is_match(&value.text)
            || step.tokens.iter().any(|it| it.is_any(&["+", "/", "join", "Join", "concat"]))
            || added().any(|it| {
                it.is_any(&["...", "split", "Split", "Fields"])
                    || (it.text.contains('\n') && !value.text.contains('\n'))
            });
        let holds = |new: &Token| {
            new.sort == Sort::Text
                && !new.text.contains(['|', '?'])
                && new.text != value.text
                && squeezed(&new.text).contains(&rest)
        };
        if added().any(|new| (new.is_name() && new.text == value.text) || ((is_pattern || is_piece) && holds(new))) {
            return true;
        }
        let pieces = added().filter(|it| it.is_value() && !it.same_value(value)).map(|it| squeezed(&it.text));
        let mut pieces: Vec<String> = pieces.filter(|it| !it.is_empty()).collect();
        pieces.sort_by_key(|piece| Reverse(piece.len()));
        let is_plain = rest.len() == value.text.len();
        let is_joined = || {
            self.added
                .iter()
                .flat_map(|it| &it.tokens)
                .any(|it| it.is_any(&["+", "{", "${", "%", "/", "join", "Join", "concat", "format", "Sprintf"]))
        };
        while let Some(at) = pieces.iter().position(|piece| rest.starts_with(piece)) {
            rest.drain(..pieces.remove(at).len());
            // A piece with a line end in it has lost the spaces at its ends.
            if value.text.contains('\n') && !pieces.iter().any(|piece| rest.starts_with(piece)) {
                rest = rest.trim_start().into();
            }
        }
        rest.is_empty() && (is_plain && is_joined() || !is_plain && (value.text.contains('\n') || is_joined()))
    }

    /// Whether a pattern that fits one text alone, such as `^TypeError: no name$`, is now that text or its two parts.
    fn is_compared_whole(&self, pattern: &Token) -> bool {
        let Some(text) = only_match(pattern) else { return false };
        let is_compared = |text: &str| {
            self.added.iter().any(|new| {
                let is_exact = |before: &Token| new.relation() == Relation::Exact || before.is(":");
                new.tokens.windows(2).any(|pair| *pair[1].text == *text && is_exact(&pair[0]))
            })
        };
        is_compared(&text) || text.split_once(": ").is_some_and(|(name, rest)| is_compared(name) && is_compared(rest))
    }

    /// The new case that has all of an old one's values, with the help of the code that all cases share.
    pub(super) fn home(&self, step: &'a Reached) -> Option<&'a Reached> {
        let (needed, shape) = (self.needed(step), shape(step));
        let has_rows = self.now.iter().any(|new| new.role == Role::Row);
        // A record may have become one check for each of its fields.
        let related = step.claim.as_ref().map(|claim| self.related(claim)).unwrap_or_default();
        let is_shared = |new: &&&Reached| {
            // Lists that are zipped each hold one column.
            let is_column = || new.around().take(1).flat_map(|it| &it.tokens).filter(|it| it.is("rows")).count() > 1;
            (new.role != Role::Row || is_column())
                && new.role != Role::Binding
                && !self.is_discarded(new)
                && (!new.checks()
                    || new.by != By::Itself
                    || ((has_rows || step.relation() == Relation::Raises) && self.is_added(new)))
        };
        let shared: Vec<_> =
            self.now.iter().filter(is_shared).chain(&related).map(|new| (*new, new.values())).collect();
        let subject = input(step).iter().rfind(|it| it.is_name()).filter(|_| step.role == Role::Check);
        // If only plain checks name the subject, no other step can have taken the case over.
        let names_it = |new: &Reached| new.role != Role::Binding && subject.is_some_and(|it| new.tokens.contains(it));
        let mut users = self.now.iter().filter(|new| names_it(new)).peekable();
        let is_plain = !has_rows && users.peek().is_some() && users.all(|new| new.is_plain_check());
        // The places of the needed values among a case's own, and the values that it lacks.
        let places = |new: &Reached| {
            let (own, mut places, mut rest) = (new.values(), Vec::new(), Vec::new());
            let is_alike = subject.is_some_and(|name| input(new).contains(name));
            for value in &needed {
                // An input does not stand for an expected value.
                let sides = |other: &Token| is_expected(step, value).zip(is_expected(new, other));
                let is_swapped = |other: &Token| is_alike && sides(other).is_some_and(|(old, new)| old != new);
                let fits = |other: &Token| other.same_value(value) && !is_swapped(other);
                match (0..own.len()).find(|at| fits(own[*at]) && !places.contains(at)) {
                    Some(at) => places.push(at),
                    None => rest.push(*value),
                }
            }
            (places, rest, own.len())
        };
        let homes =
            self.added.iter().filter(|new| new.is_case() || !(new.values().is_empty() || self.is_discarded(new)));
        let mut homes: Vec<_> = homes.filter(|new| !is_plain || names_it(new)).map(|new| (*new, places(new))).collect();
        homes.sort_by_key(|(new, (_, rest, count))| (rest.len(), !related.iter().any(|it| it.key == new.key), *count));
        // The second `assert cart.total() == 2` is another case than the first.
        let is_earlier =
            |it: &&&Reached| it.key == step.key && it.by == By::Itself && it.at < step.at && it.has_state();
        let case = hash((step.key, self.lost.iter().filter(is_earlier).count()));
        let mut taken = self.context.taken.borrow_mut();
        homes.into_iter().find_map(|(new, (mut places, rest, count))| {
            let is_row = new.role == Role::Row;
            let rows = self.now.iter().filter(|it| is_row && it.role == Role::Row && it.parent == new.parent);
            let is_sparse = rows.map(|row| width(row)).max() > Some(width(new))
                || (is_row && new.tokens.iter().any(|it| it.is(":")));
            // A column may be used twice, as in `assert price(a) == a`.
            let is_repeated = |value: &Token| {
                (is_row || new.tokens.iter().any(|it| it.is("*"))) && new.tokens.iter().any(|it| it.same_value(value))
            };
            let is_implied = |value: &Token| {
                (value.is_zero() && is_sparse) || (value.sort == Sort::Constant && step.role == Role::Row && !is_row)
            };
            let is_elsewhere = |value: &Token| {
                let others = shared
                    .iter()
                    .filter(|(other, _)| !std::ptr::eq(*other, new))
                    .flat_map(|(_, values)| values.iter().copied());
                others.chain(&self.context.data).any(|it| it.same_value(value))
            };
            if !rest
                .iter()
                .all(|it| is_repeated(it) || is_implied(it) || is_elsewhere(it) || self.is_respelled(step, it))
            {
                return None;
            }
            // One block that expects an error can only show the first.
            let is_exclusive = new.relation() == Relation::Raises && !places.is_empty();
            if is_exclusive || rest.iter().any(|it| is_repeated(it)) || (is_row && places.is_empty()) {
                places = (0..count.max(1)).collect();
            }
            let claims = taken.entry((new as *const _, shape)).or_default();
            let is_free = places.iter().any(|at| claims.get(at).is_none_or(|other| *other == case));
            // Where the cases are rows, the check that they share is the home of none.
            let is_spare = places.is_empty()
                && (needed.is_empty()
                    || !has_rows
                    || !self.context.data.is_empty()
                    || step.role != Role::Row && !self.adds(Role::Row)
                    || !rest.iter().all(|it| is_elsewhere(it)));
            let is_general = !is_row && step.by == By::Itself && new.by != By::Itself;
            (is_free || is_spare || is_general).then(|| {
                places.into_iter().for_each(|at| _ = claims.entry(at).or_insert(case));
                new
            })
        })
    }

    /// Whether an input has its values in another order: `[3, 1, 2]` asks more of a sort than `[1, 2, 3]`.
    fn is_reordered(&self, step: &'a Reached) -> bool {
        let is_shuffled = |old: &Vec<&Token>, new: &Vec<&Token>| {
            old != new && old.len() == new.len() && old.iter().all(|it| new.contains(it))
        };
        let now: Vec<_> = self.now.iter().flat_map(|new| groups(new)).collect();
        let is_lost = |group: &Vec<&Token>| !now.contains(group) && now.iter().any(|new| is_shuffled(group, new));
        let is_same_step =
            |new: &&&Reached| new.role == step.role && step.role != Role::Row && shape(new) == shape(step);
        groups(step).iter().any(is_lost)
            || self.added.iter().filter(is_same_step).any(|new| is_shuffled(&values(input(step)), &values(input(new))))
    }

    /// Steps that are alike but for their values, such as those that fill a list, are an input too.
    pub(super) fn reordered_steps(&self) -> Option<Loss<'a>> {
        let is_input = |step: &&Reached| step.role == Role::Effect && step.acts() && !step.values().is_empty();
        let now: Vec<_> = self.now.iter().copied().filter(is_input).collect();
        let place = |old: &Reached| {
            Some(now.iter().filter(|new| new.key == old.key).collect::<Vec<_>>())
                .filter(|it| it.len() == 1)
                .map(|it| *it[0])
        };
        let before: Vec<_> = self.old.steps.iter().filter(is_input).collect();
        let is_once = |old: &Reached| before.iter().filter(|it| it.key == old.key).count() == 1;
        let mut alike = before.windows(2).filter(|it| {
            it[0].parent == it[1].parent
                && callee(it[0]).is_some()
                && callee(it[0]) == callee(it[1])
                && it.iter().all(|it| is_once(it))
        });
        alike.find_map(|pair| {
            let (first, second) =
                place(pair[0]).zip(place(pair[1])).filter(|(first, second)| first.parent == second.parent)?;
            (first.at > second.at).then(|| {
                Loss::new(Code::TestInputChanged, "now takes its steps in another order", Some(pair[0]), Some(second))
            })
        })
    }

    /// A check that has no value is known by its subject alone. Failing that, there must be as many checks as there
    /// were.
    fn is_outnumbered(&self, step: &Reached) -> bool {
        let is_flat = self
            .added
            .iter()
            .all(|new| new.role == Role::Check && new.by == By::Itself && new.relation() <= Relation::Exact);
        let claims =
            || self.lost.iter().filter_map(|it| it.claim.as_ref()).filter(|it| it.relation != Relation::Unknown);
        let is_alone = |claim: &&Claim| self.related(claim).is_empty();
        let spare = || {
            let paired: HashSet<_> = claims().flat_map(|claim| self.related(claim)).map(|it| it.key).collect();
            self.added.iter().filter(|new| !paired.contains(&new.key)).count()
        };
        is_flat && step.claim.as_ref().is_some_and(|it| is_alone(&it)) && claims().filter(is_alone).count() > spare()
    }

    pub(super) fn dropped(&self, step: &'a Reached) -> Option<Loss<'a>> {
        let fails = || {
            step.file.steps[step.file.inside(step.at)]
                .iter()
                .any(|it| it.role == Role::Check && it.relation() == Relation::Unknown)
        };
        let is_guard = step.has(Mark::Log) || step.has(Mark::Handler) || (step.has(Mark::Condition) && !fails());
        if !step.is_case() && (is_guard || (step.by == By::Suite && step.function.is_none()))
            || self.is_superseded(step)
        {
            return None;
        }
        let is_there = if step.is_case() {
            let has_check = self.added.iter().any(|new| {
                new.is_case() || new.tokens.iter().any(|it| it.text.starts_with("unwrap") || it.is("expect_err"))
            });
            let home = || self.home(step).is_some() || (self.needed(step).is_empty() && step.checks());
            (has_check || step.role == Role::Row)
                && home()
                && !(self.needed(step).is_empty() && self.is_outnumbered(step))
        } else {
            self.missing(step, &self.needed(step)).is_none()
        };
        // The project's names have to be used as well. Where a step is rewritten, mutants show which functions it runs.
        let mut tokens = self.now.iter().flat_map(|new| &new.tokens);
        let names: HashSet<&str> = tokens.by_ref().filter_map(|it| it.text.rsplit('.').next()).collect();
        let used = step
            .claim
            .as_ref()
            .filter(|claim| !self.related(claim).is_empty())
            .map_or(&step.tokens, |claim| &claim.expected);
        let is_deleted = self.added.is_empty() && !step.has(Mark::Unused);
        let is_unused = |it: &Token| {
            it.is_name()
                && (step.is_case() || is_deleted || it.text.ends_with(char::is_uppercase))
                && !self.old.defined.contains(&it.text)
                && !names.contains(&*it.text)
                && self.is_own(&it.text)
        };
        // So do their variants and members, as in `Fault::Empty`.
        let is_variant = |it: &[Token]| {
            it[1].is_any(&[".", "::"]) && [0, 2].iter().all(|at| it[*at].text.starts_with(char::is_uppercase))
        };
        let lacks_variant =
            || used.windows(3).any(|it| is_variant(it) && !names.contains(&*it[2].text) && self.is_own(&it[0].text));
        if is_there
            && !self.is_reordered(step)
            && !self.lacks_a_field(step)
            && !self.is_thinned(step)
            && (step.role == Role::Definition || !(used.iter().any(is_unused) || lacks_variant()))
        {
            return None;
        }
        let is_its =
            |new: &&Reached| new.role == step.role && closest(new, &self.lost).is_some_and(|it| std::ptr::eq(it, step));
        let new = closest(step, &self.added.iter().copied().filter(is_its).collect::<Vec<_>>());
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
}

/// What a check expected and what it expects now, as the source spells them.
fn expectation(old: &Reached, new: &Reached) -> String {
    let spelled = |step: &Reached| {
        let expected = &step.claim.as_ref()?.expected;
        let source = step.file.text.get(expected.first()?.bytes.start..expected.last()?.bytes.end)?;
        (!source.is_empty() && source.len() <= 60 && !source.contains('\n')).then(|| source.to_owned())
    };
    let is_same = old
        .claim
        .as_ref()
        .zip(new.claim.as_ref())
        .is_some_and(|(old, new)| old.subject == new.subject && old.relation == new.relation);
    match spelled(old).zip(spelled(new)).filter(|(before, now)| is_same && before != now) {
        Some((before, now)) => format!("expected `{before}`, and now expects `{now}`"),
        None => "now checks something else".into(),
    }
}
