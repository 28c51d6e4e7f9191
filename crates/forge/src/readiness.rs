//! Whether a pull request is ready or a draft.

use std::fmt;

use proofrun_config::Ready;

/// What is known, or so far expected, of how a change was checked.
#[derive(Clone, Copy, Debug)]
pub struct Review<'a> {
    /// The provider of each agent that wrote tests or code, where it is known.
    pub writers: &'a [Option<&'a str>],
    pub reviewers: &'a [Option<&'a str>],
    /// Whether the reviewer passed the very diff that is delivered.
    pub of_exact_diff: bool,
    pub proved_by_test: bool,
    pub declared_test_changes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DraftReason {
    NotReviewed,
    SameProvider,
    UnknownProvider,
    NothingProvedByTest,
    TestsChanged,
}

/// Every reason why the pull request is a draft. With none, it is ready.
pub fn draft_reasons(review: &Review, ready: Ready) -> Vec<DraftReason> {
    let independence = ready == Ready::OtherProvider;
    let also_reviews =
        |writer: &&str| review.reviewers.iter().flatten().any(|other| other.eq_ignore_ascii_case(writer));
    let shared = review.writers.iter().flatten().any(also_reviews);
    let unknown = review.reviewers.contains(&None) || review.writers.contains(&None);
    [
        (!review.of_exact_diff, DraftReason::NotReviewed),
        (independence && shared, DraftReason::SameProvider),
        (independence && unknown && !shared, DraftReason::UnknownProvider),
        (!review.proved_by_test, DraftReason::NothingProvedByTest),
        (review.declared_test_changes, DraftReason::TestsChanged),
    ]
    .into_iter()
    .filter_map(|(holds, reason)| holds.then_some(reason))
    .collect()
}

impl fmt::Display for DraftReason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::NotReviewed => "no model reviewed this exact diff",
            Self::SameProvider => "the reviewer's model is from the same provider as the author's",
            Self::UnknownProvider => "the reviewer's model is not known to be from another provider than the author's",
            Self::NothingProvedByTest => "no criterion is proved by a test",
            Self::TestsChanged => "existing tests were changed by declaration",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::DraftReason::*;
    use super::*;

    const SOUND: Review = Review {
        writers: &[Some("acme")],
        reviewers: &[Some("other")],
        of_exact_diff: true,
        proved_by_test: true,
        declared_test_changes: false,
    };

    #[test]
    fn each_broken_condition_alone_makes_a_draft() {
        assert_eq!(draft_reasons(&SOUND, Ready::OtherProvider), []);
        for (review, reason) in [
            (Review { of_exact_diff: false, ..SOUND }, NotReviewed),
            (Review { writers: &[Some("acme"), Some("Other")], ..SOUND }, SameProvider),
            (Review { reviewers: &[None], ..SOUND }, UnknownProvider),
            (Review { writers: &[None], ..SOUND }, UnknownProvider),
            (Review { proved_by_test: false, ..SOUND }, NothingProvedByTest),
            (Review { declared_test_changes: true, ..SOUND }, TestsChanged),
        ] {
            assert_eq!(draft_reasons(&review, Ready::OtherProvider), [reason]);
        }
    }

    #[test]
    fn any_reviewer_drops_only_the_need_for_another_provider() {
        assert_eq!(draft_reasons(&Review { reviewers: &[Some("acme")], ..SOUND }, Ready::AnyReviewer), []);
        let weak = Review { reviewers: &[None], proved_by_test: false, declared_test_changes: true, ..SOUND };
        assert_eq!(draft_reasons(&weak, Ready::AnyReviewer), [NothingProvedByTest, TestsChanged]);
    }
}
