//! Random histories of results, crashes, parks, edits and grants, checked against books kept apart from the engine's.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use proofrun_engine::*;

use crate::script::*;

const HISTORIES: u64 = 10_000;
const MOST_EVENTS: usize = 3_000;

struct World {
    random: Rng,
    state: State,
    history: Vec<Event>,
    /// How often, in a hundred, a step goes wrong.
    trouble: u32,
    /// How many names there are to draw from.
    names: u32,
    granted: u32,
    begun: BTreeMap<Task, u32>,
    widened: BTreeSet<String>,
    reviewed: BTreeSet<String>,
    /// The parts of the tree under review that came back clean.
    clean_parts: BTreeSet<(String, u32)>,
    /// Whether a pass has had a hollow test, and whether its author has yet to hear of the first such.
    was_hollow: bool,
    owes_rewrite: bool,
    /// The steps that have ended, from the local branch on.
    delivered: Vec<&'static str>,
}

impl World {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let (route, ticket) = [(Route::Run, Some("A")), (Route::Fix, Some("A")), (Route::Fix, None)][random.usize(..3)];
        let mut spec = spec(route, ticket, random.u32(1..=6));
        spec.options.approve = random.u32(..5) == 0;
        spec.limits.tokens = random.u64(500..20_000);
        spec.links = random.bool().then(|| "forge".into());
        if random.u32(..4) == 0 {
            let files =
                [None, Some("seen.py"), Some("cart.py")].into_iter().filter(|_| random.bool()).collect::<Vec<_>>();
            spec = following(spec, random.bool(), &files);
        }
        Self {
            state: State::new(spec.clone()),
            history: vec![Event::Started { spec: Box::new(spec) }],
            trouble: [5, 25, 50, 80][random.usize(..4)],
            names: [1, 2, 4, 4][random.usize(..4)],
            random,
            granted: 0,
            begun: BTreeMap::new(),
            widened: BTreeSet::new(),
            reviewed: BTreeSet::new(),
            clean_parts: BTreeSet::new(),
            was_hollow: false,
            owes_rewrite: false,
            delivered: Vec::new(),
        }
    }

    fn record(&mut self, event: Event) {
        if let Event::Began { step: Step::Agent(call) } = &event {
            let begun = self.begun.entry(call.task).or_default();
            *begun += 1;
            assert!(*begun <= self.state.spec.limits.attempts + self.granted, "a budget grew without a grant");
        }
        if event == Event::Finished && self.state.delivery.branch.is_some() {
            let wanted =
                if self.state.spec.links.is_some() { &["deliver", "publish", "announce"][..] } else { &["deliver"] };
            assert_eq!(self.delivered, wanted, "a step of the delivery was skipped, repeated or out of order");
        }
        self.history.push(event.clone());
        self.state.apply(event);
        assert!(self.history.len() < MOST_EVENTS, "the run does not end");
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    /// Few names, so that trees, signatures and findings recur.
    fn name(&mut self) -> String {
        self.random.u32(..self.names).to_string()
    }

    fn play(&mut self) {
        let mut visits = 3;
        loop {
            match decide(&self.state) {
                Decision::Record(event) => self.record(event),
                Decision::Take(step) => self.take(&step),
                Decision::Rest => {
                    let Some(reason) = self.state.halt().map(|halt| halt.reason) else { return };
                    if reason.parks() && self.chance(80) {
                        self.record(Event::Resumed { grant: Grant::default() });
                    } else if visits > 0 {
                        visits -= 1;
                        self.visit();
                    } else {
                        return;
                    }
                }
            }
        }
    }

    /// The user comes back.
    fn visit(&mut self) {
        if self.state.is_building() && self.chance(30) {
            let tree = self.name();
            self.record(Event::Edited { tree, reasons: Implemented::default() });
        }
        let attempts = if self.chance(50) { self.random.u32(1..3) } else { 0 };
        let grant = Grant { attempts, note: self.chance(20).then(|| "Try this.".into()), ..Grant::default() };
        if self.state.wakes_for(&grant) {
            self.granted += attempts;
            self.record(Event::Resumed { grant });
        }
    }

    fn take(&mut self, step: &Step) {
        if let Step::Agent(call) = step {
            assert!(self.state.total_spent().tokens < self.state.spec.limits.tokens, "a call past the token limit");
            let spent = Some(Spent { tokens: self.random.u64(..400), ..Spent::default() });
            self.record(Event::Heard { conversation: call.conversation, spent, record: ().into() });
        }
        if self.chance(5) {
            let reason = [Reason::LimitReached, Reason::Unreachable, Reason::Interrupted][self.random.usize(..3)];
            return self.record(Event::Halted { halt: Halt::new(reason, "") });
        }
        if matches!(step, Step::Publish | Step::Announce) && self.chance(self.trouble) {
            return self.record(Event::Halted { halt: Halt::new(Reason::PublishRefused, "") });
        }
        if self.chance(3) {
            return self.crash(step);
        }
        let outcome = if self.chance(self.trouble) { self.mishap(step) } else { self.success(step) };
        self.witness(step, &outcome);
        self.witness_hollow_tests(step, &outcome);
        self.record(Event::Ended { outcome });
    }

    /// The process dies, and the next one has only the journal.
    fn crash(&mut self, step: &Step) {
        let stored = self.history.iter().map(|event| serde_json::to_string(event).unwrap());
        let recovered = State::fold(stored.map(|text| serde_json::from_str(&text).unwrap())).unwrap();
        assert_eq!(recovered, self.state);
        if matches!(step, Step::Agent(_)) {
            self.record(Event::Ended { outcome: Outcome::AgentFailed { problem: "Killed.".into() } });
        }
        self.record(Event::Resumed { grant: Grant::default() });
    }

    fn parts(&self) -> u32 {
        1 + self.state.building.work.bytes().map(u32::from).sum::<u32>() % 2
    }

    fn success(&mut self, step: &Step) -> Outcome {
        let tree = self.name();
        match honest(&self.state, step, tree) {
            Outcome::Planned { .. } if self.chance(10) => Outcome::Planned { plan: tests_only() },
            Outcome::Planned { .. } => Outcome::Planned { plan: plan(self.random.u32(1..4)) },
            Outcome::Passed(pass) => Outcome::Passed(Pass { next_started: self.chance(30), ..pass }),
            Outcome::Reviewed { findings, .. } => Outcome::Reviewed { findings, parts: self.parts() },
            outcome => outcome,
        }
    }

    fn mishap(&mut self, step: &Step) -> Outcome {
        let name = self.name();
        match step {
            Step::Agent(_) if self.chance(25) => Outcome::AgentFailed { problem: name },
            Step::Agent(call) if call.job.role().reviews() => {
                let file = [None, Some("seen.py"), Some("unseen.py"), Some("cart.py")][self.random.usize(..4)];
                let Outcome::Reviewed { findings, .. } = objection(&name, file) else { unreachable!() };
                Outcome::Reviewed { findings, parts: self.parts() }
            }
            Step::Agent(_) if self.chance(5) => Outcome::Blocked { why: name },
            Step::Agent(call) if call.job == Job::Implement => {
                let disputed =
                    self.chance(50).then(|| Dispute { criterion: 1, why: name.clone() }).into_iter().collect();
                let result = Implemented { disputed, ..Implemented::default() };
                Outcome::Implemented { tree: name, result, capped: self.chance(50) }
            }
            Step::Probe => red(&name),
            Step::Verify(verify) if verify.full && self.has_tests() && self.chance(15) => {
                if self.state.testing.suite.is_some() && self.chance(30) {
                    Outcome::Failed(Failure { hollow: vec![1], ..failure(&name) })
                } else {
                    Outcome::Passed(Pass { proof: hollow(&[1]), ..pass(&self.state, true) })
                }
            }
            Step::Verify(verify) => {
                let held_out = [None, None, Some(HeldOut::Failed), Some(HeldOut::CannotLoad)][self.random.usize(..4)];
                Outcome::Failed(Failure {
                    held_out,
                    static_checks_only: verify.full && self.chance(20),
                    ..failure(&name)
                })
            }
            _ => self.success(step),
        }
    }

    fn has_tests(&self) -> bool {
        self.state.testing.suite.is_some() || self.state.planning.plan == Some(tests_only())
    }

    fn witness_hollow_tests(&mut self, step: &Step, outcome: &Outcome) {
        match (step, outcome) {
            (_, Outcome::Passed(Pass { proof: Some(_), .. })) if !self.was_hollow => {
                (self.was_hollow, self.owes_rewrite) = (true, self.state.spec.route != Route::FollowUp);
            }
            (_, Outcome::Probed { .. }) => self.owes_rewrite = false,
            (_, Outcome::Implemented { .. }) if self.state.testing.suite.is_none() => self.owes_rewrite = false,
            (Step::Agent(Call { job: Job::Review { .. }, .. }), _) if !self.state.delivery.edited => {
                assert!(!self.owes_rewrite, "a hollow test went to review before it went back to its author");
            }
            _ => {}
        }
    }

    fn witness(&mut self, step: &Step, outcome: &Outcome) {
        let tree = pass(&self.state, true).tree;
        if matches!(step, Step::Promote | Step::Publish | Step::Announce) {
            self.delivered.push(step.name());
        }
        match (step, outcome) {
            (Step::Verify(Verify { full: true, .. }), Outcome::Passed(_)) => drop(self.widened.insert(tree)),
            (Step::Agent(Call { job: Job::Review { part }, .. }), Outcome::Reviewed { findings, parts }) => {
                if *part == 0 {
                    self.clean_parts.clear();
                }
                if findings.is_empty() {
                    self.clean_parts.insert((tree.clone(), *part));
                }
                if (0..*parts).all(|part| self.clean_parts.contains(&(tree.clone(), part))) {
                    self.reviewed.insert(tree);
                }
            }
            (Step::Sign | Step::Commit | Step::Promote | Step::Publish | Step::Announce, _) => {
                assert_eq!(self.state.building.pass.as_ref().unwrap().evidence.as_ref(), Some(&tree));
                assert!(self.widened.contains(&tree), "delivering a tree that the gate did not pass");
                assert!(self.reviewed.contains(&tree), "delivering a tree that was not reviewed whole");
            }
            _ => {}
        }
    }
}

#[test]
fn every_history_ends_within_its_budgets_and_delivers_only_what_passed_and_was_reviewed() {
    let mut endings: BTreeMap<Option<Reason>, u32> = BTreeMap::new();
    for seed in 0..HISTORIES {
        let played = std::panic::catch_unwind(|| {
            let mut world = World::new(seed);
            world.play();
            world.state.halt().map(|halt| halt.reason)
        });
        *endings.entry(played.unwrap_or_else(|_| panic!("seed {seed}"))).or_default() += 1;
    }
    // A simulation that never met a bound, or never delivered, would prove nothing about them.
    let bounds = [
        Reason::AttemptsExhausted,
        Reason::SameFailure,
        Reason::CriterionUntestable,
        Reason::NoProgress,
        Reason::CostExhausted,
        Reason::Blocked,
        Reason::PublishRefused,
    ];
    assert!(endings[&None] > 1_000 && bounds.iter().all(|reason| endings.contains_key(&Some(*reason))), "{endings:?}");
}
