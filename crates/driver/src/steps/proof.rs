//! What a run asks of the proof layer, and what it keeps of the answer.

use std::collections::BTreeSet;

use proofrun_engine::{ProofKind, Proved};
use proofrun_gate::{Finding, ProofRequest, Verdict};
use proofrun_model::Code;

use crate::run::Run;

impl Run<'_> {
    pub(super) fn proof_request(&self) -> Option<ProofRequest> {
        let (spec, plan) = (&self.state().spec, self.plan());
        let subject = plan.is_proved_by_mutants().then(|| {
            let texts = spec.ticket.iter().map(|ticket| &ticket.text).chain([&plan.summary]);
            texts.chain(plan.units.iter().map(|unit| &unit.title)).cloned().collect::<Vec<_>>().join("\n")
        });
        let required = self.project.config.require_proof;
        (!spec.options.no_proof).then_some(ProofRequest { required, timeout: spec.limits.proof, subject })
    }

    pub(super) fn proved(&self, verdict: &Verdict) -> Option<Box<Proved>> {
        let counts = verdict.proof.clone()?;
        let mut hollow = hollow_criteria(&verdict.findings);
        // Where only tests are asked for, none is claimed for a criterion, so all of them answer for each.
        if verdict.findings.iter().any(|finding| finding.code == Code::TestProvesNothing)
            || (counts.mutants_caught == 0 && (counts.mutants > 0 || counts.lines_run < counts.lines))
        {
            let by_mutants = self.plan().proofs.iter().filter(|proof| proof.proof == ProofKind::Mutants);
            hollow.extend(by_mutants.map(|proof| proof.criterion));
        }
        Some(Box::new(Proved { counts, gaps: verdict.gaps().collect(), hollow }))
    }
}

/// The criteria that have an acceptance test which proves nothing.
pub(super) fn hollow_criteria<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<u32> {
    let hollow = findings.into_iter().filter(|finding| finding.code == Code::TestProvesNothing);
    Vec::from_iter(hollow.filter_map(|finding| finding.requirement).collect::<BTreeSet<_>>())
}
