//! Runs the tests of a tree and gives each one's result, for a caller that has its own idea of a pass.

use proofrun_languages::{Selection, TestResult};
use proofrun_model::Check;
use serde::{Deserialize, Serialize};

use crate::error::{Halt, Result, Step};
use crate::session::Session;
use crate::workspace::{Lane, Workspace};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestResults {
    pub tests: Vec<TestResult>,
    /// Why tests may be missing, such as a file that did not load or a command that passed its timeout.
    pub troubles: Vec<String>,
}

pub(crate) fn take(session: &Session, tree: &str, files: Option<&[String]>, private: bool) -> Result<TestResults> {
    let (mut results, mut workspace) = (TestResults::default(), Workspace::new(session, Lane::Main));
    let tree = session.project.base.open(tree)?;
    let shown = if private { workspace.show_in_private(&tree) } else { workspace.show(&tree) };
    let ran = shown.and_then(|()| call(&mut workspace, files, &mut results));
    if private {
        workspace.show_base()?;
    }
    match ran {
        Ok(()) => {}
        Err(Halt::Red(finding)) => results.troubles.push(finding.message),
        Err(Halt::Error(error)) => return Err(error),
    }
    session.project.base.check_reads()?;
    Ok(results)
}

fn call(workspace: &mut Workspace, files: Option<&[String]>, results: &mut TestResults) -> Step<()> {
    let project = &workspace.session.project;
    workspace.build()?;
    for component in project.each_component() {
        let is_own = |file: &&String| project.owns(component, file);
        let own: Option<Vec<_>> = files.map(|files| files.iter().filter(is_own).cloned().collect());
        if component.config.test.is_none() || own.as_ref().is_some_and(Vec::is_empty) {
            continue;
        }
        let run = workspace.tests(component, Check::Test, &own.map_or(Selection::All, Selection::Files))?;
        results.troubles.extend(run.report.load_errors.into_iter().map(|error| error.message));
        results.troubles.extend(run.report.tests.is_empty().then(|| run.ended.account()));
        results.tests.extend(run.report.tests);
    }
    Ok(())
}
