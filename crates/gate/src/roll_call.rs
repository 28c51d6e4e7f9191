//! Runs the tests of a tree and says how each fared, for a caller that has its own idea of a pass.

use proofrun_model::Check;
use proofrun_runners::{Selection, TestResult};
use serde::{Deserialize, Serialize};

use crate::bench::{Bench, Lane};
use crate::error::{Halt, Result, Step};
use crate::session::Session;
use crate::tree::Tree;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RollCall {
    pub tests: Vec<TestResult>,
    /// Why tests may be missing, such as a file that did not load or a command that passed its time box.
    pub troubles: Vec<String>,
}

pub(crate) fn take(session: &Session, tree: &str, files: Option<&[String]>) -> Result<RollCall> {
    let mut roll = RollCall::default();
    match call(session, &session.project.base.open(tree)?, files, &mut roll) {
        Ok(()) => {}
        Err(Halt::Red(flag)) => roll.troubles.push(flag.finding.message),
        Err(Halt::Error(error)) => return Err(error),
    }
    session.project.base.check_reads()?;
    Ok(roll)
}

fn call(session: &Session, tree: &Tree, files: Option<&[String]>, roll: &mut RollCall) -> Step<()> {
    let project = &session.project;
    let mut bench = Bench::new(session, Lane::Main);
    bench.show(tree)?;
    bench.build()?;
    for part in project.parts() {
        let is_own = |file: &&String| project.owner(file).is_some_and(|owner| owner.name() == part.name());
        let own: Option<Vec<_>> = files.map(|files| files.iter().filter(is_own).cloned().collect());
        if part.component.test.is_none() || own.as_ref().is_some_and(Vec::is_empty) {
            continue;
        }
        let run = bench.tests(part, Check::Test, &own.map_or(Selection::All, Selection::Files))?;
        roll.troubles.extend(run.report.load_errors.into_iter().map(|error| error.message));
        roll.troubles.extend(run.report.tests.is_empty().then(|| run.ended.account()));
        roll.tests.extend(run.report.tests);
    }
    Ok(())
}
