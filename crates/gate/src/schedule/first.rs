//! Runs a change's suite in a second checkout while a slow baseline is measured, so that a first check need not wait for
//! both in turn.

use std::thread;
use std::time::Duration;

use proofrun_languages::Selection;
use proofrun_model::Check;
use proofrun_sandbox::Cancel;

use super::{SLOW, lanes};
use crate::Ran;
use crate::baseline::{self, Record};
use crate::error::Result;
use crate::evaluation::Evaluation;
use crate::outcome::TestRun;
use crate::project::Component;
use crate::tree::Tree;
use crate::workspace::{Lane, Workspace};

/// The change's install and suite, which the layers have yet to weigh.
pub(crate) struct FirstRun {
    pub(super) commands: Vec<Ran>,
    pub(super) suite: TestRun,
}

/// A checkout that shows the change, and its suite's run.
type Ahead<'s> = (Workspace<'s>, TestRun);

/// The baseline for judging `tree`. If its suite has been run meanwhile, the evaluation goes on in that checkout.
pub(crate) fn baseline<'s>(eval: &mut Evaluation<'s>, tree: &Tree, confirm: bool) -> Result<Record> {
    let mut ahead = None;
    let record = baseline::record(&mut eval.workspace, confirm, &mut |workspace: &mut Workspace<'s>| {
        let record;
        (record, ahead) = measure_both(workspace, tree)?;
        // A test may have failed only because it shared the machine, and would then excuse a real failure.
        if ahead.is_some() && !record.is_still_red(workspace)? { baseline::measure(workspace) } else { Ok(record) }
    })?;
    if let Some((mut workspace, suite)) = ahead {
        eval.first_run = Some(FirstRun { commands: std::mem::take(&mut workspace.ran), suite });
        eval.workspace.go_on_in(workspace);
    }
    eval.workspace.set_timeout(record.timeout(eval.workspace.timeout));
    Ok(record)
}

fn measure_both<'s>(workspace: &mut Workspace<'s>, tree: &Tree) -> Result<(Record, Option<Ahead<'s>>)> {
    let session = workspace.session;
    workspace.show_base()?;
    let components: Vec<_> = session.project.each_component().collect();
    let is_light = |it: Component| it.config.test.is_some() && it.config.build.is_none() && !it.compiles();
    let component = match components[..] {
        [only] if !tree.is_base() && is_light(only) && lanes::are_possible(workspace) => only,
        _ => return Ok((baseline::measure(workspace)?, None)),
    };
    // The second checkout needs an install too, so it waits until the baseline has proved slower than that.
    let delay = workspace.install_time().unwrap_or_default().max(SLOW);
    let (measured, finished) = (Cancel::new(), Cancel::new());
    let run_suite = || {
        let mut workspace = measured.sleep(delay).then(|| Workspace::new(session, Lane::Aside))?;
        // Whatever goes wrong here is met again in the main checkout, and reported there.
        workspace.show(tree).ok()?;
        let suite = workspace.tests(component, Check::Test, &Selection::All).ok()?;
        Some((workspace, suite))
    };
    thread::scope(|scope| {
        let ahead = scope.spawn(|| {
            let ahead = run_suite();
            finished.cancel();
            ahead
        });
        let record = baseline::measure(workspace);
        measured.cancel();
        // Other checks may be waiting for this baseline, and the change may hang.
        let wait = record.as_ref().map_or(Duration::ZERO, |record| record.time() * 2 + SLOW);
        if finished.sleep(wait) {
            session.cancels.aside.cancel();
        }
        let ahead = ahead.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Ok((record?, ahead.filter(|_| !session.cancels.aside.is_cancelled())))
    })
}
