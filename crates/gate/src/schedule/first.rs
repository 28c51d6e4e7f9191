//! Runs a change's suite in a second checkout while a slow baseline is measured, so that a first check need not wait for
//! both in turn.

use std::thread;

use proofrun_languages::Selection;
use proofrun_model::Check;
use proofrun_sandbox::Cancel;

use super::{SLOW, aside, join};
use crate::Ran;
use crate::baseline::{self, Record};
use crate::error::{Halt, Result, Step};
use crate::evaluation::Evaluation;
use crate::outcome::TestRun;
use crate::project::Component;
use crate::tree::Tree;
use crate::workspace::{Lane, Workspace};

/// The change's install and suite, which the layers have yet to weigh.
pub(crate) struct FirstRun {
    pub(super) commands: Vec<Ran>,
    pub(super) suite: Step<TestRun>,
}

/// The baseline for judging `tree`. If its suite has been run meanwhile, the evaluation goes on in that checkout.
pub(crate) fn baseline<'s>(eval: &mut Evaluation<'s>, tree: &Tree, confirm: bool) -> Result<Record> {
    let mut ahead = None;
    let record = baseline::record(&mut eval.workspace, confirm, &mut |workspace: &mut Workspace<'s>| {
        let record;
        (record, ahead) = measure_both(workspace, tree)?;
        // A test may have failed only because it shared the machine, and would then excuse a real failure.
        if ahead.is_some() && !record.is_still_red(workspace)? { baseline::measure(workspace) } else { Ok(record) }
    })?;
    let timeout = record.timeout(eval.workspace.timeout);
    let had_its_time = |(workspace, suite): &(Workspace, Step<TestRun>)| suite.is_ok() || workspace.timeout >= timeout;
    if let Some((mut workspace, suite)) = ahead.filter(had_its_time) {
        eval.first_run = Some(FirstRun { commands: std::mem::take(&mut workspace.ran), suite });
        eval.workspace = workspace;
    }
    eval.workspace.set_timeout(timeout);
    Ok(record)
}

/// A checkout that shows the change, and its suite's run or timeout.
type Ahead<'s> = (Workspace<'s>, Step<TestRun>);

fn measure_both<'s>(workspace: &mut Workspace<'s>, tree: &Tree) -> Result<(Record, Option<Ahead<'s>>)> {
    let session = workspace.session;
    workspace.show_base()?;
    let components: Vec<_> = session.project.each_component().collect();
    let is_possible =
        |component: Component| component.config.test.is_some() && aside::is_possible(workspace, component);
    let component = match components[..] {
        [only] if !tree.is_base() && is_possible(only) => only,
        _ => return Ok((baseline::measure(workspace)?, None)),
    };
    // The second checkout needs an install too, so it waits until the baseline has proved slower than that.
    let (delay, measured) = (workspace.install_time().unwrap_or_default().max(SLOW), Cancel::new());
    thread::scope(|scope| {
        let ahead = scope.spawn(|| {
            let mut workspace = measured.sleep(delay).then(|| Workspace::new(session, Lane::Aside))?;
            // Whatever goes wrong here is met again in the main checkout, and reported there.
            workspace.show(tree).ok()?;
            let suite = workspace.tests(component, Check::Test, &Selection::All);
            (!matches!(suite, Err(Halt::Error(_)))).then_some((workspace, suite))
        });
        let record = baseline::measure(workspace).inspect_err(|_| session.cancels.aside.cancel());
        measured.cancel();
        let ahead = join(ahead);
        Ok((record?, ahead))
    })
}
