//! Finds, for each command that made a check on the base, a command of the change that still makes it.

use proofrun_languages::settings::{Role, tools};
use proofrun_model::{Code, Finding};

use super::command::Command;
use super::setting::OPERANDS;
use super::setup::{Setup, Trees};
use crate::classify::is_code;
use crate::source::is_tooling;

/// The commands of one task, or of all of CI.
pub(super) struct Checks<'a> {
    pub(super) trees: &'a Trees<'a>,
    /// What a finding calls them.
    pub(super) place: &'a str,
    pub(super) old: &'a [Command],
    pub(super) new: &'a [Command],
    /// The change's CI, to which a task may leave the measuring of coverage.
    pub(super) ci: &'a [Command],
}

impl Checks<'_> {
    pub(super) fn findings(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        let (mut unpaired, mut free) = (Vec::from_iter(self.old), Vec::from_iter(self.new));
        unpaired.sort_by_key(|old| !old.is_live());
        // Each new command stands for one old one, the most alike first.
        for is_alike in [Command::is_same, Command::is_like] {
            for old in std::mem::take(&mut unpaired) {
                match free.iter().position(|new| is_alike(old, new) && self.pairs(old, new)) {
                    Some(at) => findings.extend(self.loosened(old, free.remove(at))),
                    None => unpaired.push(old),
                }
            }
        }
        for old in unpaired.into_iter().filter(|old| self.matters(old)) {
            findings.extend(self.lost(old, &free));
        }
        findings
    }

    /// A command that could not fail on the base is paired too, so that it is not taken for one that was disarmed.
    fn pairs(&self, old: &Command, new: &Command) -> bool {
        if !old.is_live() {
            return !new.is_live();
        }
        if old.is_same(new) { self.disarming(old, new).is_none() } else { self.stands_for(old, new) }
    }

    fn stands_for(&self, old: &Command, new: &Command) -> bool {
        self.disarming(old, new).is_none() && !self.loosened(old, new).iter().any(Finding::blocks)
    }

    /// Of a task's programs that are not known, the last is taken to be its check: `./run` in `./build && ./run`.
    fn matters(&self, old: &Command) -> bool {
        let is_last = self.old.iter().rfind(|it| it.is_live()).is_some_and(|last| last.is_same(old));
        let is_check = old.role.is_some() || !old.tools.is_empty() || is_last;
        is_check && old.is_live() && !self.trees.is_gone(&old.context.folder)
    }

    /// What is lost of a check that no command stands for alone. `free` are the commands that stand for none.
    fn lost(&self, old: &Command, free: &[&Command]) -> Vec<Finding> {
        let alike: Vec<&Command> = free.iter().copied().filter(|new| old.is_like(new)).collect();
        if let Some(twin) = alike.iter().find(|new| old.is_same(new)).or(alike.first()) {
            // One of several like jobs may be dropped, but not kept for show.
            let is_for_show =
                twin.context.waived.is_some() || twin.context.conditions.len() > old.context.conditions.len();
            return match self.disarming(old, twin) {
                Some(how) if is_for_show || !self.is_merged(old) => vec![self.disarmed(old, twin, &how)],
                _ if self.is_merged(old) || self.is_split(old, &alike) => Vec::new(),
                _ => self.loosened(old, twin),
            };
        }
        if self.is_merged(old) {
            return Vec::new();
        }
        match free.iter().find(|new| !new.is_hollow && may_replace(old, new) && self.disarming(old, new).is_none()) {
            // What it runs cannot be seen, so it is taken to run the old command.
            Some(new) if runs_anything(new) => self.loosened(old, old),
            Some(new) => self.loosened(old, new),
            None if self.may_go(old) => self.loosened(old, &Command::bare(&old.context.folder)),
            None => vec![self.disarmed(old, old, "is no longer run")],
        }
    }

    /// As when `runner a` and `runner b` become `runner`.
    fn is_merged(&self, old: &Command) -> bool {
        let mut around = self.new.iter().filter(|new| old.context.folder.starts_with(&new.context.folder));
        around.any(|new| old.is_like(new) && self.stands_for(old, new))
    }

    /// As when `runner` becomes `runner a` and `runner b`. Each part has to be as strict as the whole was.
    fn is_split(&self, old: &Command, parts: &[&Command]) -> bool {
        let operands = parts.iter().flat_map(|part| &part.settings).filter(|setting| setting.key == OPERANDS);
        parts.iter().all(|part| {
            let mut whole = Command::clone(part);
            whole.settings.extend(operands.clone().cloned());
            self.stands_for(old, &whole)
        })
    }

    /// An unknown program may go if the task can still fail, and a coverage report if a runner's plugin makes one.
    fn may_go(&self, old: &Command) -> bool {
        let mut live = self.new.iter().filter(|new| new.is_live() && !new.is_hollow);
        match old.tool {
            Some(tool) => tool.measures && live.flat_map(|new| &new.settings).any(|setting| setting.is_for_plugin),
            None => old.role.is_none() && live.any(|new| new.context.job == old.context.job),
        }
    }

    /// How `new` is kept from failing, or from running, where `old` was not.
    fn disarming(&self, old: &Command, new: &Command) -> Option<String> {
        let (then, now) = (&old.context, &new.context);
        if let Some(why) = &now.waived {
            return Some(format!("can no longer fail: {why}"));
        }
        if let Some(added) = now.conditions.iter().find(|it| !it.follows_from(&then.conditions)) {
            return Some(format!("now runs only under `{}`", added.written));
        }
        if now.reach(None) < then.reach(None) {
            return Some("is no longer started by a change as it was".into());
        }
        let is_unstarted = |path: &str| now.reach(Some(path)) < then.reach(Some(path));
        let file = self.trees.head.iter().find(|path| is_unstarted(path) && self.is_checked_by(old, path))?;
        Some(format!("is no longer started by a change to {file}"))
    }

    fn is_checked_by(&self, old: &Command, path: &str) -> bool {
        let is_read = path.starts_with(&old.context.folder) && old.tool.map_or(is_code(path), |tool| tool.reads(path));
        is_read && self.trees.base.contains(path) && (!is_tooling(path) || self.trees.change.kind(path).is_suite())
    }

    fn disarmed(&self, old: &Command, new: &Command, how: &str) -> Finding {
        let file = self.trees.first_edited(new.context.files.iter().chain(&old.context.files));
        Finding::in_file(Code::CheckDisarmed, file, format!("in {}, `{}` {how}", self.place, old.shown()))
            .line(self.trees.line(file, &[&old.shown()]))
            .help("run the check as before, and fix what it finds")
    }

    /// Compares the settings of each tool that both start, and those of coverage if either measures it.
    fn loosened(&self, old: &Command, new: &Command) -> Vec<Finding> {
        let mut findings = Vec::new();
        for tool in tools().filter(|_| old.is_live()) {
            let (then, now) = (old.tools.contains(&tool), new.tools.contains(&tool));
            if (then && now) || (tool.measures && (then || now)) {
                findings.extend(Setup::read(self.trees, tool, old, new).loosened(self.new.iter().chain(self.ci)));
            }
        }
        findings
    }
}

/// Such as a remote workflow, or `./ci.py`.
fn runs_anything(command: &Command) -> bool {
    command.tool.is_none() && command.role == Some(Role::Other)
}

/// A check may give way to another tool with the same job, or to a program that is not known.
fn may_replace(old: &Command, new: &Command) -> bool {
    let is_unknown = new.role.is_none() || runs_anything(new);
    old.role == new.role || is_unknown || (runs_anything(old) && new.role == Some(Role::Test))
}
