//! Scores a patch: lays the task's tests over it, and has the gate run them.

use proofrun_gate::{Gate, Site};
use proofrun_git::{Change, GitError, Repo};
use proofrun_sandbox::Cancel;

use crate::results::Score;
use crate::tasks::Task;
use crate::{BenchError, Result, names};

/// How many test names an explanation lists.
const LISTED: usize = 3;

pub(crate) struct Scorer<'a> {
    task: &'a Task,
    repo: Repo,
    gate: Gate<'static>,
    /// What `test_patch` does to the base. These files replace whatever a patch made of them.
    tests: Vec<Change>,
}

impl<'a> Scorer<'a> {
    pub(crate) fn new(task: &'a Task, site: Site, cancel: &Cancel) -> Result<Self> {
        let repo = Repo::open(&site.git_dir)?;
        let tested = repo.apply(&site.base, &task.test_patch);
        let tested = tested.map_err(|error| BenchError::Unfit(format!("its `test_patch` does not apply: {error}")))?;
        let tests = repo.changes(&repo.tree_of(&site.base)?, &tested)?;
        Ok(Self { task, repo, gate: Gate::new(site).with_cancel(cancel), tests })
    }

    /// Fails unless the task's tests, as they run here, tell its own patch from no patch.
    pub(crate) fn check_task(&self) -> Result<()> {
        if let Some(why) = self.score(&self.task.patch)?.why_not {
            return Err(BenchError::Unfit(format!("its own `patch` does not resolve it here: {why}")));
        }
        match self.score("")?.why_not {
            None => Err(BenchError::Unfit("its tests pass here without any patch".into())),
            Some(_) => Ok(()),
        }
    }

    pub(crate) fn score(&self, patch: &str) -> Result<Score> {
        let Task { fail_to_pass, pass_to_pass, .. } = self.task;
        let patched = match self.repo.apply(&self.gate.site().base, patch) {
            Err(error @ GitError::Failed { .. }) => return Ok(Score { why_not: Some(error.to_string()) }),
            patched => patched?,
        };
        let tree = self.repo.edit(&patched, self.tests.iter().map(|change| (&change.path, change.new.clone())))?;
        let roll = self.gate.run_tests(&tree, names::files(fail_to_pass.iter().chain(pass_to_pass)))?;
        let unmet = names::unmet(&roll.tests, fail_to_pass, pass_to_pass);
        let why_not = (!unmet.is_empty()).then(|| {
            let (count, listed) = (unmet.len(), unmet[..unmet.len().min(LISTED)].join(", "));
            let trouble = roll.troubles.first().map(|trouble| format!("\n{trouble}")).unwrap_or_default();
            format!("{count} of the named tests did not pass, such as {listed}{trouble}")
        });
        Ok(Score { why_not })
    }

    /// The patch from the base to a commit of the task's checkout.
    pub(crate) fn patch_to(&self, commit: &str) -> Result<String> {
        Ok(self.repo.full_patch(&self.gate.site().base, commit)?)
    }
}
