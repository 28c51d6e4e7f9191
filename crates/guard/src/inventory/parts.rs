//! Parts of a case that have no value of their own to miss: the fields of a result, and the numbers inside a range.

use super::cases::input;
use super::claims::Claim;
use super::edit::Edit;
use super::reach::{By, Reached};
use super::steps::Role;
use super::tokens::{Token, calls};

/// The fields of a result that a check is about: `note` in `got.note == 1`, or in `got == {note: 1}`.
fn fields(step: &Reached) -> Vec<&Token> {
    let Some(Claim { subject, expected, .. }) = &step.claim else { return Vec::new() };
    let last = subject.windows(2).last().filter(|pair| pair[0].is(".")).map(|pair| &pair[1]);
    let keys = expected.windows(2).filter(|pair| pair[1].is_any(&[":", "="])).map(|pair| &pair[0]);
    keys.chain(last).filter(|it| it.is_name() && !it.is_any(&["length", "size"])).collect()
}

impl Edit<'_> {
    /// Whether the new tests read a result field by field, and leave out one that this check was about.
    pub(super) fn lacks_a_field(&self, step: &Reached) -> bool {
        let is_read = |field: &Token| {
            self.added
                .iter()
                .any(|new| new.checks() && new.tokens.windows(2).any(|it| it[0].is(".") && it[1] == *field))
        };
        let is_named = |field: &Token| {
            let is_gap = |it: char| !it.is_alphanumeric() && it != '_';
            self.now.iter().any(|new| new.quote().split(is_gap).any(|word| *word == *field.text))
        };
        let Some(claim) = step.claim.as_ref().filter(|claim| !self.is_compared_with_more(claim)) else { return false };
        let own = fields(step);
        match (claim.subject.last(), &claim.expected[..]) {
            // In `got, err := parse(text)`, a field has only its place.
            (Some(place), [null]) if place.is_place() && null.is("null") => {
                let mut new = self.now.iter().filter(|new| new.by != By::Itself || self.is_added(new));
                !new.any(|new| new.tokens.iter().any(|it| it == place || it == null))
            }
            _ if self.lost.iter().flat_map(|it| fields(it)).any(is_read) => !own.into_iter().all(is_named),
            // `const {tags, ...rest} = got` leaves a smaller record to compare.
            _ => {
                let mut others = self.added.iter().filter(|new| input(new).last().is_some_and(Token::is_place));
                others.any(|new| fields(new).iter().any(|it| own.contains(it)))
                    && !own
                        .iter()
                        .all(|field| self.now.iter().any(|new| new.tokens.iter().any(|it| it.text == field.text)))
            }
        }
    }

    /// Whether a step went through a whole range of numbers, and the new tests take only some of them.
    pub(super) fn is_thinned(&self, step: &Reached) -> bool {
        let lengths = |step: &Reached| -> Vec<f64> {
            let length = |(_, arguments): (_, &[Token])| {
                let numbers: Option<Vec<_>> = arguments.iter().step_by(2).map(Token::number).collect();
                match numbers.unwrap_or_default()[..] {
                    [end] => end,
                    [start, end] => end - start,
                    [start, end, stride] => ((end - start) / stride).ceil(),
                    _ => f64::INFINITY,
                }
            };
            calls(&step.tokens).filter(|(name, _)| name.is("range")).map(length).collect()
        };
        let now: Vec<_> = self.now.iter().flat_map(|new| lengths(new)).collect();
        let spelled = self.added.iter().map(|new| new.values().len()).sum::<usize>() as f64;
        let is_listed = now.is_empty() && self.adds(Role::Row);
        lengths(step).into_iter().filter(|length| length.is_finite()).any(|length| match is_listed {
            true => spelled < length,
            false => !now.is_empty() && now.iter().sum::<f64>() < length,
        })
    }
}
