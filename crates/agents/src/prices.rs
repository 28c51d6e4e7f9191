//! List prices of well-known models, as of December 2026. `price` in the user's file wins over them.

use proofrun_config::{AgentConfig, Price};

/// US dollars for a million tokens: input, output, cache read, cache write.
const PRICES: &[(&str, [f64; 4])] = &[
    ("claude-fable-5-2", [8.0, 40.0, 0.2, 10.0]),
    ("claude-fable-5-1", [10.0, 50.0, 0.25, 12.5]),
    ("claude-fable-5", [10.0, 50.0, 1.0, 12.5]),
    ("claude-opus-5-5", [4.0, 20.0, 0.2, 5.0]),
    ("claude-opus-5", [5.0, 25.0, 0.5, 6.25]),
    ("claude-opus-4-8", [5.0, 25.0, 0.5, 6.25]),
    ("claude-opus-4-7", [5.0, 25.0, 0.5, 6.25]),
    ("claude-opus-4-6", [5.0, 25.0, 0.5, 6.25]),
    ("claude-opus-4-5", [5.0, 25.0, 0.5, 6.25]),
    ("claude-sonnet-5-5", [2.0, 10.0, 0.1, 2.5]),
    ("claude-sonnet-5", [2.0, 10.0, 0.2, 2.5]),
    ("claude-sonnet-4-6", [3.0, 15.0, 0.3, 3.75]),
    ("claude-sonnet-4-5", [3.0, 15.0, 0.3, 3.75]),
    ("claude-haiku-5-5", [0.1, 0.5, 0.01, 0.125]),
    ("claude-haiku-4-5", [1.0, 5.0, 0.1, 1.25]),
    ("gpt-6.2-astra", [8.0, 40.0, 0.4, 10.0]),
    ("gpt-6.2-sol", [2.0, 10.0, 0.1, 2.5]),
    ("gpt-6.1-sol", [2.0, 10.0, 0.1, 2.5]),
    ("gpt-6.1-terra", [1.0, 5.0, 0.05, 1.25]),
    ("gpt-6-astra", [10.0, 50.0, 1.0, 12.5]),
    ("gpt-6-sol", [2.0, 10.0, 0.2, 2.5]),
    ("gpt-6-luna", [0.1, 0.5, 0.01, 0.125]),
    ("gpt-5.6-sol", [5.0, 30.0, 0.5, 6.25]),
    ("gpt-5.6-terra", [2.0, 12.0, 0.2, 2.5]),
    ("gpt-5.6-luna", [0.2, 1.2, 0.02, 0.25]),
    ("gpt-5.5", [5.0, 30.0, 0.5, 5.0]),
    ("gpt-5.4", [2.5, 15.0, 0.25, 2.5]),
    ("gpt-5.4-mini", [0.75, 4.5, 0.075, 0.75]),
    ("gpt-5.3-codex", [1.75, 14.0, 0.175, 1.75]),
    ("gpt-5.2", [1.75, 14.0, 0.175, 1.75]),
];

/// What the agent pays for `model`.
pub(crate) fn of(config: &AgentConfig, model: Option<&str>) -> Option<Price> {
    config.price.or_else(|| listed(model?))
}

/// A name matches alone or with a date after it. A mere prefix would price `gpt-5.5-pro` as `gpt-5.5`.
pub(crate) fn listed(model: &str) -> Option<Price> {
    let is_date = |rest: &str| rest.starts_with("-20") && rest.chars().all(|c| c.is_ascii_digit() || c == '-');
    let (_, [input, output, read, write]) = *PRICES
        .iter()
        .find(|(name, _)| model.strip_prefix(name).is_some_and(|rest| rest.is_empty() || is_date(rest)))?;
    Some(Price { input, output, cache_read: Some(read), cache_write: Some(write) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Usage;

    #[test]
    fn a_dated_name_has_its_models_price_and_a_sibling_does_not() {
        assert_eq!(listed("claude-haiku-4-5-20251001").unwrap().input, 1.0);
        assert_eq!(listed("gpt-5.4-2026-03-05").unwrap().input, 2.5);
        assert_eq!([listed("gpt-5.5-pro"), listed("claude-opus-5-9")], [None, None]);
    }

    #[test]
    fn an_unknown_price_never_adds_up_to_a_known_cost() {
        let counts = Usage { input: 1_000_000, output: 100_000, cache_read: 2_000_000, ..Usage::default() };
        let (known, unknown) = (counts.priced(listed("claude-opus-5")), counts.priced(None));
        assert_eq!(known.cost(), Some(8.5));
        assert_eq!(unknown.to_string(), "3100000 tokens, cost unknown");
        assert_eq!((known + unknown).cost(), None);
        assert_eq!((known + unknown).known_cost, 8.5);
    }
}
