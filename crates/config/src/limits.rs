//! The bounds of a run.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The limits in force. A run copies them into its journal when it starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    /// Attempts for each step.
    pub attempts: u32,
    /// Model calls in one attempt of the built-in loop.
    pub turns: u32,
    /// The timeout of `plan`, `plan-review` and `tests`, each.
    #[serde(with = "humantime_serde")]
    pub design: Duration,
    #[serde(with = "humantime_serde")]
    pub implement: Duration,
    #[serde(with = "humantime_serde")]
    pub verify: Duration,
    #[serde(with = "humantime_serde")]
    pub review: Duration,
    /// `None` leaves it to the gate.
    #[serde(default, with = "humantime_serde", skip_serializing_if = "Option::is_none")]
    pub proof: Option<Duration>,
    /// US dollars for the whole run.
    pub cost: Option<f64>,
    /// Tokens for the whole run.
    pub tokens: u64,
}

/// A `[limits]` table, or the flags of the same names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct LimitOverrides {
    /// Attempts at each step. The default is 3 in `run`, and 5 in `fix`.
    pub attempts: Option<u32>,
    /// Model calls in one attempt of the built-in loop. The default is 12.
    pub turns: Option<u32>,
    /// The time for each attempt at plan, plan-review or tests. The default is `"1h"`.
    #[serde(with = "humantime_serde")]
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub design: Option<Duration>,
    /// The time for each attempt at implement. The default is `"30m"`.
    #[serde(with = "humantime_serde")]
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub implement: Option<Duration>,
    /// The time for each command of the gate, and at least three times what the baseline took. The default is `"15m"`.
    #[serde(with = "humantime_serde")]
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub verify: Option<Duration>,
    /// The time for each attempt at review. The default is `"1h"`.
    #[serde(with = "humantime_serde")]
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub review: Option<Duration>,
    /// The time for trying mutants. The default is what the baseline took, or `"30s"` if that is longer.
    #[serde(with = "humantime_serde")]
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub proof: Option<Duration>,
    /// US dollars for the run, where prices are known. By default there is no such limit.
    pub cost: Option<f64>,
    /// Tokens for the run. The default is 20000000.
    pub tokens: Option<u64>,
}

impl Limits {
    /// Takes each limit from the first of `layers` that sets it, or else its default.
    pub fn resolve(default_attempts: u32, layers: &[&LimitOverrides]) -> Self {
        let minutes = |count: u64| Duration::from_secs(count * 60);
        let layers = || layers.iter();
        Self {
            attempts: layers().find_map(|layer| layer.attempts).unwrap_or(default_attempts),
            turns: layers().find_map(|layer| layer.turns).unwrap_or(12),
            design: layers().find_map(|layer| layer.design).unwrap_or(minutes(60)),
            implement: layers().find_map(|layer| layer.implement).unwrap_or(minutes(30)),
            verify: layers().find_map(|layer| layer.verify).unwrap_or(minutes(15)),
            review: layers().find_map(|layer| layer.review).unwrap_or(minutes(60)),
            proof: layers().find_map(|layer| layer.proof),
            cost: layers().find_map(|layer| layer.cost),
            tokens: layers().find_map(|layer| layer.tokens).unwrap_or(20_000_000),
        }
    }
}

impl LimitOverrides {
    /// Refuses a limit under which nothing could run, or one that bounds nothing.
    pub fn check(&self) -> Result<(), String> {
        const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
        let counts = [("attempts", self.attempts), ("turns", self.turns)];
        if let Some((name, _)) =
            counts.iter().find(|(_, count)| count.is_some_and(|count| !(1..=10_000).contains(&count)))
        {
            return Err(format!("limits.{name} must be from 1 to 10000"));
        }
        let timeouts = [
            ("design", self.design),
            ("implement", self.implement),
            ("verify", self.verify),
            ("review", self.review),
            ("proof", self.proof),
        ];
        if let Some((name, _)) =
            timeouts.iter().find(|(_, time)| time.is_some_and(|time| time.is_zero() || time > YEAR))
        {
            return Err(format!("limits.{name} must be more than zero and at most a year, such as \"30m\""));
        }
        if self.tokens == Some(0) {
            return Err("limits.tokens must be more than zero".into());
        }
        if self.cost.is_some_and(|cost| !(cost.is_finite() && cost > 0.0)) {
            return Err("limits.cost must be more than zero US dollars, such as 20.0".into());
        }
        Ok(())
    }
}
