//! Tokens and money: what was spent, and what is left.

use std::fmt;
use std::iter::Sum;
use std::ops::Add;

use proofrun_config::{AgentConfig, Price};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::count;
use crate::prices;

/// What some model calls used. The four counts do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// US dollars, for those of the tokens whose price is known.
    pub known_cost: f64,
    /// How many of the tokens have no known price. It is negative in a bill that prices tokens counted earlier.
    pub unpriced: i64,
    /// Some of the counts are proofrun's estimate, because the service gave none.
    pub estimated: bool,
}

impl Usage {
    /// Reads the four counts, in the order of the fields.
    pub(crate) fn of(counts: [&Value; 4]) -> Self {
        let [input, output, cache_read, cache_write] = counts.map(count);
        Self { input, output, cache_read, cache_write, ..Self::default() }
    }

    pub fn tokens(&self) -> u64 {
        self.context().saturating_add(self.output)
    }

    /// US dollars, or `None` where a price is unknown.
    pub fn cost(&self) -> Option<f64> {
        (self.unpriced <= 0).then_some(self.known_cost)
    }

    /// The tokens that the model was sent.
    pub(crate) fn context(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    /// What this running total holds beyond `counted`. Its cost replaces theirs, so the difference may be negative.
    pub(crate) fn beyond(self, counted: Self) -> Self {
        Self {
            input: self.input.saturating_sub(counted.input),
            output: self.output.saturating_sub(counted.output),
            cache_read: self.cache_read.saturating_sub(counted.cache_read),
            cache_write: self.cache_write.saturating_sub(counted.cache_write),
            known_cost: self.known_cost - counted.known_cost,
            unpriced: self.unpriced.saturating_sub(counted.unpriced),
            estimated: self.estimated,
        }
    }

    /// Anthropic's counts are running totals, and a later event may leave out those that have not changed.
    pub(crate) fn with_anthropic_totals(self, totals: &Value) -> Self {
        Self {
            input: count(&totals["input_tokens"]).max(self.input),
            output: count(&totals["output_tokens"]).max(self.output),
            cache_read: count(&totals["cache_read_input_tokens"]).max(self.cache_read),
            cache_write: count(&totals["cache_creation_input_tokens"]).max(self.cache_write),
            ..self
        }
    }

    /// The same counts, at the cost that an agent's program gives for them. The user's own `price` wins over that.
    pub(crate) fn billed(self, cost: Option<f64>, config: &AgentConfig, model: Option<&str>) -> Self {
        match cost.filter(|_| config.price.is_none()) {
            Some(known_cost) => Self { known_cost, ..self },
            None => self.priced(prices::of(config, model)),
        }
    }

    /// The same counts, at `price`.
    pub(crate) fn priced(self, price: Option<Price>) -> Self {
        let unpriced = self.tokens().try_into().unwrap_or(i64::MAX);
        let Some(price) = price else { return Self { known_cost: 0.0, unpriced, ..self } };
        let micro_dollars = self.input as f64 * price.input
            + self.output as f64 * price.output
            + self.cache_read as f64 * price.cache_read.unwrap_or(price.input)
            + self.cache_write as f64 * price.cache_write.unwrap_or(price.input);
        Self { known_cost: micro_dollars / 1e6, unpriced: 0, ..self }
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            output: self.output.saturating_add(other.output),
            cache_read: self.cache_read.saturating_add(other.cache_read),
            cache_write: self.cache_write.saturating_add(other.cache_write),
            known_cost: self.known_cost + other.known_cost,
            unpriced: self.unpriced.saturating_add(other.unpriced),
            estimated: self.estimated || other.estimated,
        }
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{} tokens, ", if self.estimated { "about " } else { "" }, self.tokens())?;
        match self.cost() {
            Some(cost) => write!(out, "${cost:.2}"),
            None if self.known_cost > 0.0 => write!(out, "${:.2} and more at an unknown price", self.known_cost),
            None => write!(out, "cost unknown"),
        }
    }
}

/// What a call may still spend.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Budget {
    pub tokens: u64,
    /// US dollars.
    pub cost: Option<f64>,
}

impl Budget {
    /// Whether `spent` leaves nothing for another request.
    pub fn is_used_up_by(&self, spent: &Usage) -> bool {
        spent.tokens() >= self.tokens || self.cost.is_some_and(|cost| spent.known_cost >= cost)
    }
}
