//! The evaluation of one change: what the layers share, and the findings that they add up to.

use std::collections::BTreeSet;
use std::time::Duration;

use proofrun_guard::{Change, Inventory, Kind, Snapshot, classify};
use proofrun_languages::{Ecosystem, Language, TestResult, is_lock_file};
use proofrun_model::{Check, Code, Finding, Layer, LayerReport, LayerResult, Proof, UncheckedTests, plural};

use crate::baseline::{self, Record};
use crate::declarations::Declarations;
use crate::error::{Halt, Result, Step};
use crate::layers::checks;
use crate::layers::held_out::Secret;
use crate::layers::lineage::Lineage;
use crate::layers::list::LAYERS;
use crate::outcome::TestRun;
use crate::project::Component;
use crate::schedule::FirstRun;
use crate::session::Session;
use crate::signature::signature;
use crate::tree::Tree;
use crate::workspace::{Lane, Workspace};
use crate::{Acceptance, Judge, Ran, Verdict};

/// How many findings of one code a verdict lists.
const LISTED: usize = 100;
/// A detected linter with more findings than this on the base is not one that the project keeps to, in this version.
const UNENFORCED_FINDINGS: usize = 20;

/// What is being judged, and by which rules.
pub(crate) struct JudgeInput<'a> {
    pub(crate) session: &'a Session<'a>,
    pub(crate) ask: &'a Judge,
    /// Without the held-out files.
    pub(crate) tree: &'a Tree,
    pub(crate) change: &'a Change<'a>,
    pub(crate) inventory: &'a Inventory,
    pub(crate) record: &'a Record,
    pub(crate) declarations: &'a Declarations,
    /// The components that are in scope.
    pub(crate) components: &'a [Component<'a>],
    /// Those that are not held out.
    pub(crate) required: &'a [Acceptance],
    pub(crate) secret: &'a Secret<'a>,
}

impl JudgeInput<'_> {
    /// The base's tests of a component, followed to those of a run of the change.
    pub(crate) fn lineage<'r>(&'r self, component: Component, head: &'r TestRun) -> Lineage<'r> {
        Lineage::new(&self.record.of(component).tests, head, self.change, self.inventory)
    }

    pub(crate) fn requirement(&self, test: &TestResult) -> Option<u32> {
        self.required.iter().find(|wanted| test.is(&wanted.id)).map(|wanted| wanted.requirement)
    }

    /// Whether a file of the change is a test file, or source that seems to have tests inside.
    pub(crate) fn may_hold_tests(&self, file: &str) -> bool {
        let replay = Language::of(file).map(|language| language.replay).filter(|replay| replay.has_inline_tests());
        self.change.kind(file) == Kind::Test
            || replay.is_some_and(|replay| self.tree.text(file).is_some_and(|text| replay.may_hold_tests(&text)))
    }

    /// What the suites that are in scope took on the base.
    pub(crate) fn suite_time(&self) -> Duration {
        self.components.iter().map(|component| self.record.suite_time(*component)).sum()
    }

    /// The required tests that this component runs.
    pub(crate) fn required_of(&self, component: Component) -> Vec<&Acceptance> {
        let owned = |wanted: &&Acceptance| self.session.project.owns(component, &wanted.id.file);
        self.required.iter().filter(owned).collect()
    }
}

pub(crate) struct Evaluation<'a> {
    pub(crate) workspace: Workspace<'a>,
    pub(crate) first_run: Option<FirstRun>,
    /// Checks of the change that have passed in another checkout, and have yet to be counted.
    pub(crate) passed_aside: Vec<Ran>,
    pub(crate) findings: Vec<Finding>,
    /// The layer that is running.
    pub(crate) layer: Option<Layer>,
    /// The layers that had something to look at.
    pub(crate) applied: BTreeSet<Layer>,
    pub(crate) unchecked: Vec<UncheckedTests>,
    pub(crate) proof: Option<Proof>,
    /// See [`Judge::pending_updates`].
    pub(crate) pending_updates: &'a [String],
    declarations: &'a Declarations,
}

impl<'a> Evaluation<'a> {
    pub(crate) fn new(session: &'a Session, declarations: &'a Declarations) -> Self {
        Self {
            workspace: Workspace::new(session, Lane::Main),
            first_run: None,
            passed_aside: Vec::new(),
            findings: Vec::new(),
            layer: None,
            applied: BTreeSet::new(),
            unchecked: Vec::new(),
            proof: None,
            pending_updates: &[],
            declarations,
        }
    }

    pub(crate) fn add(&mut self, findings: impl IntoIterator<Item = Finding>) {
        for finding in findings {
            let finding = finding.of(self.layer);
            self.findings.push(if self.awaits_update(&finding) {
                finding.note()
            } else {
                self.declarations.weigh(finding)
            });
        }
    }

    fn awaits_update(&self, finding: &Finding) -> bool {
        let bears_on = |file: &String| self.pending_updates.iter().any(|it| it == file || classify(it) == Kind::Golden);
        matches!(finding.code, Code::TestFailed | Code::LoadFailed)
            && finding.requirement.is_none()
            && finding.file.as_ref().is_some_and(bears_on)
    }

    pub(crate) fn is_red(&self) -> bool {
        self.findings.iter().any(Finding::blocks)
    }

    /// The baseline as it is remembered, which need not be red again.
    pub(crate) fn baseline(&mut self) -> Result<Record> {
        let record = baseline::record(&mut self.workspace, false, &mut baseline::measure)?;
        self.workspace.timeout = record.timeout(self.workspace.timeout);
        Ok(record)
    }

    /// Adds the held-out files of `whole` to the change that is shown. Nobody may read what `work` prints or leaves.
    pub(crate) fn in_private<T>(&mut self, whole: &Tree, work: impl FnOnce(&mut Self) -> Step<T>) -> Step<T> {
        self.workspace.go_private()?;
        let result = self.workspace.switch(whole).map_err(Halt::from).and_then(|()| work(self));
        self.workspace.show_base()?;
        result
    }

    /// Runs one check on what the workspace shows, and returns what counts against the change.
    pub(crate) fn check(&mut self, input: &JudgeInput, component: Component, check: Check) -> Step<Vec<Finding>> {
        let Some(base) = input.record.of(component).checks.get(&check) else { return Ok(Vec::new()) };
        if base.ended.did_not_run() {
            return Ok(vec![checks::not_installed(base)]);
        }
        if let Some(at) =
            self.passed_aside.iter().position(|ran| ran.check == check && ran.component == component.name())
        {
            self.workspace.ran.push(self.passed_aside.remove(at));
            return Ok(Vec::new());
        }
        let Some(head) = self.workspace.check(component, check)? else { return Ok(Vec::new()) };
        let mut findings = checks::compare(check, (!input.ask.must_fix_baseline).then_some(base), &head, input.change);
        findings = checks::or_uninstalled(findings, &head, input, component);
        let is_guessed = check == Check::Lint && !component.insists_on(check) && !input.ask.must_fix_baseline;
        if is_guessed && base.diagnostics.len() > UNENFORCED_FINDINGS {
            findings = findings.into_iter().map(Finding::note).collect();
        }
        findings.extend(checks::hidden(&head).filter(|_| !findings.iter().any(Finding::blocks)));
        let suppressions = self.findings.iter().filter(|finding| finding.code == Code::LineSuppressed);
        findings.extend(suppressions.filter_map(|note| checks::silenced(check, base, &head, input.change, note)));
        Ok(findings)
    }

    /// What ran has to be the tree that is signed for, so no command may rewrite it unless it does on the base too.
    pub(crate) fn recheck_files(&mut self, input: &JudgeInput) -> Result<Vec<Finding>> {
        let (mut written, usual) = (self.workspace.written()?, &input.record.written);
        written
            .altered
            .retain(|path| !Ecosystem::is_stale_bytecode(path, || input.tree.read(path).unwrap_or_default()));
        let altered = written.altered.difference(&usual.altered).map(|path| {
            if is_lock_file(path) {
                let finding = Finding::new(
                    Code::LockFileStale,
                    "the lock file does not match its manifest, and was updated for this run",
                );
                return finding.file(Some(path)).help("update it, and commit the result").note();
            }
            Finding::new(
                Code::TreeModified,
                "this tracked file was changed while the checks ran, so they did not judge the tree as it is",
            )
            .file(Some(path))
            .help("if it is generated or formatted, commit the result; otherwise stop the code from writing it")
        });
        let is_suspect = |path: &&String| {
            !usual.touched.contains(*path)
                && !usual.altered.contains(*path)
                && matches!(input.change.kind(path), Kind::Test | Kind::Support)
        };
        let touched = written.touched.iter().filter(is_suspect).map(|path| {
            Finding::new(Code::TreeModified, "this test file was rewritten, and put back, while the checks ran")
                .file(Some(path))
        });
        Ok(altered.chain(touched).collect())
    }

    /// Takes in a finding that ended the work early.
    pub(crate) fn absorb(&mut self, outcome: Step<()>) -> Result<()> {
        match outcome {
            Ok(()) => {}
            Err(Halt::Red(finding)) => self.findings.push(finding.of(self.layer)),
            Err(Halt::Error(error)) => return Err(error),
        }
        self.workspace.session.project.base.check_reads()
    }

    pub(crate) fn verdict(mut self) -> Verdict {
        self.findings.sort_by_key(|finding| !finding.blocks());
        let (signature, layers) = (signature(&self.findings), self.layers());
        let (mut findings, mut surplus) = (Vec::<Finding>::new(), Vec::new());
        for finding in self.findings.into_iter().map(Finding::published) {
            let alike = findings.iter().filter(|known| known.code == finding.code);
            if alike.clone().count() >= LISTED {
                surplus.push(finding);
            } else if !alike.into_iter().any(|known| *known == finding) {
                findings.push(finding);
            }
        }
        if !surplus.is_empty() {
            let message = format!("{} of the same kinds are not listed", plural(surplus.len(), "more finding"));
            findings.push(Finding::new(Code::MoreFindings, message).note());
        }
        let (commands, unchecked, declared) = (self.workspace.ran, self.unchecked, self.declarations.used());
        Verdict { findings, signature, commands, layers, unchecked, proof: self.proof, declared, ..Verdict::default() }
    }

    fn layers(&self) -> Vec<LayerReport> {
        let report = |layer: Layer| {
            let own = || self.findings.iter().filter(|finding| finding.layer == Some(layer));
            let unseen = own().filter(|found| found.is_blind_spot()).filter_map(|found| found.message.lines().next());
            let unseen: Vec<_> = unseen.map(|line| line.trim_end_matches(':')).collect();
            let (result, reason) = if own().any(|found| found.blocking) {
                (LayerResult::Blocked, None)
            } else if !unseen.is_empty() {
                (LayerResult::Blind, Some(unseen.join("; ")))
            } else if self.applied.contains(&layer) {
                (LayerResult::Passed, None)
            } else {
                let is_left_out = self.is_red() && self.layer.is_some_and(|last| last < layer);
                (LayerResult::NotApplicable, is_left_out.then(|| "an earlier layer blocked".into()))
            };
            LayerReport { layer, result, reason }
        };
        LAYERS.iter().map(|(_, layer, _)| report(*layer)).collect()
    }
}
