//! Drives a state with outcomes from a script, and with those of an honest agent where the script is silent.

use std::collections::VecDeque;

use proofrun_config::{LimitOverrides, Limits};
use proofrun_engine::*;
use proofrun_model::TestId;

pub(crate) fn spec(route: Route, ticket: Option<&str>, attempts: u32) -> RunSpec {
    RunSpec {
        route,
        ticket: ticket.map(|text| Ticket::parse(text.as_bytes()).unwrap()),
        key: "key".into(),
        repository: "/repo".into(),
        base: "commit".into(),
        base_tree: "base".into(),
        branch: "proofrun/ticket".into(),
        limits: Limits::resolve(attempts, &[&LimitOverrides::default()]),
        options: Options::default(),
        links: None,
        follow_up: None,
    }
}

/// The charter of a follow-up to a pull request, with one request about each of `files`.
pub(crate) fn following(mut spec: RunSpec, signed: bool, files: &[Option<&str>]) -> RunSpec {
    let request = |file: &Option<&str>| Objection {
        blocking: true,
        text: "Change it.".into(),
        file: file.map(Into::into),
        line: None,
    };
    let follow_up = FollowUp {
        head: "head".into(),
        signed,
        merging: false,
        tree: "proposed".into(),
        requests: files.iter().map(request).collect(),
        plan: plan(1),
        suite: spec.ticket.as_ref().map(|_| suite("published".into())),
        test_changes: Vec::new(),
        extra_files: Vec::new(),
        authors: Default::default(),
        judge_only: false,
        earlier: Earlier::default(),
    };
    (spec.route, spec.links, spec.follow_up) = (Route::FollowUp, Some("forge".into()), Some(follow_up));
    spec
}

/// A plan whose unit `n` owns criterion `n`.
pub(crate) fn plan(units: u32) -> Plan {
    let unit =
        |number| Unit { title: "A".into(), kind: UnitKind::Code, files: vec!["a".into()], criteria: vec![number] };
    Plan { summary: "Do it.".into(), criteria: Vec::new(), units: (1..=units).map(unit).collect(), proofs: Vec::new() }
}

pub(crate) fn suite(tree: String) -> Suite {
    let claim = |file: &str, held_out| Claim { criterion: 1, id: TestId::new(file, "test"), held_out, guard: false };
    let claims = vec![claim("seen.py", false), claim("unseen.py", true)];
    Suite { tree, claims, test_changes: Vec::new(), frozen: vec!["seen.py".into(), "unseen.py".into()] }
}

pub(crate) fn failure(signature: &str) -> Failure {
    Failure { signature: signature.into(), text: signature.into(), criteria: vec![1], ..Failure::default() }
}

pub(crate) fn red(signature: &str) -> Outcome {
    Outcome::Failed(failure(signature))
}

pub(crate) fn objection(text: &str, file: Option<&str>) -> Outcome {
    let finding = Objection { blocking: true, text: text.into(), file: file.map(Into::into), line: None };
    Outcome::Reviewed { findings: vec![finding], parts: 1 }
}

pub(crate) fn pass(state: &State, full: bool) -> Pass {
    let work = state.building.work.clone();
    let tree = format!("{work}+{}", state.testing.tree);
    Pass { evidence: full.then(|| tree.clone()), work, tree, ..Pass::default() }
}

/// A proof that finds a hollow test for each of these criteria.
pub(crate) fn hollow(criteria: &[u32]) -> Option<Box<Proved>> {
    Some(Box::new(Proved { hollow: criteria.into(), ..Proved::default() }))
}

/// A plan whose criterion 1 asks only for tests.
pub(crate) fn tests_only() -> Plan {
    Plan { proofs: vec![Proof { criterion: 1, proof: ProofKind::Mutants, why: "Only tests.".into() }], ..plan(1) }
}

/// What a step comes to when everything goes well. `tree` is a name that no tree has had.
pub(crate) fn honest(state: &State, step: &Step, tree: String) -> Outcome {
    match step {
        Step::Provision => Outcome::Provisioned,
        Step::Baseline => Outcome::Measured { red: Some("red".into()), unusable: None },
        Step::Agent(call) => match call.job {
            Job::Plan => Outcome::Planned { plan: plan(1) },
            Job::Tests => Outcome::Wrote { suite: suite(tree) },
            Job::Implement => Outcome::Implemented { tree, result: Implemented::default(), capped: false },
            _ => Outcome::Reviewed { findings: Vec::new(), parts: 1 },
        },
        Step::Probe => Outcome::Probed { suite: state.testing.draft.clone().unwrap() },
        Step::Verify(verify) => Outcome::Passed(pass(state, verify.full)),
        Step::Sign => Outcome::Signed { receipt: "receipt.json".into() },
        Step::Commit => Outcome::Committed { commit: "tip".into() },
        Step::Promote => Outcome::Promoted { branch: "proofrun/ticket".into() },
        Step::Publish => Outcome::Published { publication: None },
        Step::Announce => Outcome::Announced { told: None },
    }
}

pub(crate) struct Script {
    pub(crate) state: State,
    /// The steps taken, from the plan on, and each change of approach.
    pub(crate) taken: Vec<&'static str>,
    pub(crate) calls: Vec<Call>,
    outcomes: VecDeque<(&'static str, Outcome)>,
}

impl Script {
    pub(crate) fn new(spec: RunSpec) -> Self {
        Self { state: State::new(spec), taken: Vec::new(), calls: Vec::new(), outcomes: VecDeque::new() }
    }

    pub(crate) fn run(attempts: u32) -> Self {
        Self::new(spec(Route::Run, Some("- [ ] one\n- [ ] two"), attempts))
    }

    pub(crate) fn fix(attempts: u32) -> Self {
        Self::new(spec(Route::Fix, None, attempts))
    }

    /// Queues outcomes for the next steps of this name.
    pub(crate) fn on(mut self, step: &'static str, outcomes: impl IntoIterator<Item = Outcome>) -> Self {
        self.outcomes.extend(outcomes.into_iter().map(|outcome| (step, outcome)));
        self
    }

    pub(crate) fn play(mut self) -> Self {
        loop {
            let event = match decide(&self.state) {
                Decision::Rest => return self,
                Decision::Record(event) => event,
                Decision::Take(step) => Event::Ended { outcome: self.take(step) },
            };
            if matches!(event, Event::ChangedApproach { .. }) {
                self.taken.push("change");
            }
            self.state.apply(event);
        }
    }

    fn take(&mut self, step: Step) -> Outcome {
        if !matches!(step, Step::Provision | Step::Baseline | Step::Sign | Step::Commit) {
            self.taken.push(step.name());
        }
        self.calls.extend(self.state.open_call().cloned());
        let scripted = self.outcomes.iter().position(|(name, _)| *name == step.name());
        match scripted.and_then(|index| self.outcomes.remove(index)) {
            Some((_, outcome)) => outcome,
            None => honest(&self.state, &step, format!("tree{}", self.calls.len())),
        }
    }

    pub(crate) fn resume(mut self, grant: Grant) -> Self {
        self.state.apply(Event::Resumed { grant });
        self.play()
    }

    pub(crate) fn reason(&self) -> Option<Reason> {
        self.state.halt().map(|halt| halt.reason)
    }

    pub(crate) fn steps(&self) -> String {
        self.taken.join(" ")
    }

    pub(crate) fn count(&self, step: &str) -> usize {
        self.taken.iter().filter(|name| **name == step).count()
    }
}
