//! A plan: units of work, and how each criterion is proved.

use std::collections::BTreeSet;

use globset::{GlobBuilder, GlobMatcher};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::results::{read, repository_path};
use crate::ticket::{MAX_CRITERIA, one_line, shorten};
use crate::{RunSpec, Ticket};

const MAX_UNITS: usize = 30;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    pub summary: String,
    /// If there are any, they take the place of the ticket's.
    #[serde(default)]
    pub criteria: Vec<String>,
    pub units: Vec<Unit>,
    /// The criteria that no acceptance test proves.
    #[serde(default)]
    pub proofs: Vec<Proof>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Unit {
    pub title: String,
    pub kind: UnitKind,
    /// Paths, folders or globs.
    pub files: Vec<String>,
    #[serde(default)]
    #[schemars(!default)]
    pub criteria: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum UnitKind {
    Code,
    Test,
    Docs,
    Config,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Proof {
    pub criterion: u32,
    pub proof: ProofKind,
    pub why: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ProofKind {
    /// A refactor: the suite holds.
    Preserved,
    /// Prose: only the reviewer can judge it.
    Review,
    /// Only tests are asked for: they pass today, and must notice faults put into the code that they are for.
    #[schemars(skip)]
    Mutants,
}

impl Plan {
    /// Reads the `plan` role's result, or says what is wrong with it in words for that role.
    pub fn read(result: Value, ticket: &Ticket) -> Result<Self, String> {
        let mut plan: Self = read(result)?;
        if !(1..=MAX_UNITS).contains(&plan.units.len()) {
            return Err(format!("a plan has from 1 to {MAX_UNITS} units, and this one has {}", plan.units.len()));
        }
        for unit in &mut plan.units {
            unit.title = shorten(&one_line(&unit.title));
            if unit.title.is_empty() || unit.files.is_empty() {
                return Err("every unit needs a title, and the files that it expects to change".into());
            }
            for file in &mut unit.files {
                *file = repository_path(file)?;
            }
        }
        plan.criteria = plan.criteria.iter().map(|text| one_line(text)).collect();
        if plan.criteria.len() > MAX_CRITERIA || plan.criteria.iter().any(String::is_empty) {
            return Err(format!("`criteria` holds at most {MAX_CRITERIA} texts, and none of them is empty"));
        }
        let count = if plan.criteria.is_empty() { ticket.criteria.len() } else { plan.criteria.len() };
        let mut numbers = 1..=count as u32;
        let owned: Vec<_> = plan.units.iter().flat_map(|unit| &unit.criteria).collect();
        let mut named = owned.iter().copied().chain(plan.proofs.iter().map(|proof| &proof.criterion));
        if let Some(number) = named.find(|number| !numbers.contains(number)) {
            return Err(format!("there is no criterion {number}; they run from 1 to {count}"));
        }
        if let Some(number) = numbers.find(|number| !owned.contains(&number)) {
            return Err(format!("criterion {number} belongs to no unit"));
        }
        // This proof follows from the units' kinds, whatever the planner says.
        plan.proofs.retain(|proof| proof.proof != ProofKind::Mutants);
        if let Some(proof) = plan.proofs.iter().find(|proof| proof.why.trim().is_empty()) {
            return Err(format!("say why no test of criterion {} could fail today", proof.criterion));
        }
        if plan.units.iter().all(|unit| unit.kind == UnitKind::Test) {
            let why = "the ticket asks only for tests";
            let proof = |criterion| Proof { criterion, proof: ProofKind::Mutants, why: why.into() };
            plan.proofs.extend(plan.tested().into_iter().map(proof));
        }
        Ok(plan)
    }

    /// The plan of a `fix`: one unit that owns every criterion and may change any file that exists.
    pub(crate) fn whole(spec: &RunSpec) -> Self {
        let criteria = spec.ticket.iter().flat_map(|ticket| 1..=ticket.criteria.len() as u32).collect();
        let unit = Unit { title: spec.title().into(), kind: UnitKind::Code, files: vec!["**".into()], criteria };
        Self { summary: String::new(), criteria: Vec::new(), units: vec![unit], proofs: Vec::new() }
    }

    pub fn needs_review(&self) -> bool {
        self.units.len() > 1 || !self.proofs.is_empty()
    }

    /// Whether the work is to write tests, which the implementer does.
    pub fn is_proved_by_mutants(&self) -> bool {
        self.proofs.iter().any(|proof| proof.proof == ProofKind::Mutants)
    }

    /// How a criterion is proved, if not by a test.
    pub fn proof(&self, criterion: u32) -> Option<&Proof> {
        self.proofs.iter().find(|proof| proof.criterion == criterion)
    }

    /// The criteria that need a test, in order.
    pub fn tested(&self) -> Vec<u32> {
        let owned: BTreeSet<_> = self.units.iter().flat_map(|unit| unit.criteria.iter().copied()).collect();
        owned.into_iter().filter(|criterion| self.proof(*criterion).is_none()).collect()
    }

    /// The index of the unit at which a criterion is due: the last that has it.
    pub fn due(&self, criterion: u32) -> usize {
        self.units.iter().rposition(|unit| unit.criteria.contains(&criterion)).unwrap_or(self.last())
    }

    pub fn last(&self) -> usize {
        self.units.len() - 1
    }
}

impl Unit {
    /// A test of whether a path is among the unit's files.
    pub fn expects(&self) -> impl Fn(&str) -> bool + use<> {
        covers(self.files.clone())
    }
}

/// A test of whether a path is one of `patterns`, inside one, or matched by one as a glob.
pub(crate) fn covers(patterns: Vec<String>) -> impl Fn(&str) -> bool {
    let glob = |pattern: &String| GlobBuilder::new(pattern).build().ok().map(|glob| glob.compile_matcher());
    let globs: Vec<GlobMatcher> = patterns.iter().filter_map(glob).collect();
    move |path| {
        let under =
            |pattern: &String| path.strip_prefix(pattern).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        patterns.iter().any(under) || globs.iter().any(|glob| glob.is_match(path))
    }
}
