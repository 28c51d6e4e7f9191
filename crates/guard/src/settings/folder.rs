//! Compares the settings that one folder's files and tasks give each tool with the base's.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use proofrun_languages::settings::{Effect, List, Role, Tool, key_of, tools};
use proofrun_model::{Code, Finding};

use super::ci::is_ci_file;
use super::commands::Started;
use super::compare::{Loss, losses};
use super::configs::Configs;
use super::coverage::is_started_anew;
use super::setting::Setting;
use super::suppressions::is_generated;
use super::tasks::{Task, tasks};
use crate::source::is_tooling;
use crate::{Change, Kind, classify};
use proofrun_languages::paths::{folder_of, join, name_of};

/// A change, with the paths of both its trees.
pub(super) struct Trees<'a> {
    pub(super) change: &'a Change<'a>,
    pub(super) base: BTreeSet<&'a str>,
    pub(super) head: Vec<&'a str>,
}

impl Trees<'_> {
    /// The first line that the change wrote and that holds one of `words`, or else the first that differs at all.
    pub(super) fn line(&self, file: &str, words: &[&str]) -> Option<u32> {
        let [old, new] = [self.change.base, self.change.head].map(|tree| tree.text(file).unwrap_or_default());
        let (known, mut in_order) = (old.lines().collect::<BTreeSet<_>>(), old.lines());
        let numbered = || new.lines().zip(1..);
        let named =
            words.iter().find_map(|word| numbered().find(|(line, _)| line.contains(word) && !known.contains(line)));
        Some(named.or_else(|| numbered().find(|(line, _)| *line != in_order.next().unwrap_or_default()))?.1)
    }
}

pub(super) struct Version {
    configs: Configs,
    pub(super) tasks: Vec<Task>,
}

pub(super) struct Folder<'a> {
    pub(super) trees: &'a Trees<'a>,
    path: &'a str,
    /// Shell scripts that count as its tasks.
    scripts: &'a [&'a String],
    versions: OnceCell<[Version; 2]>,
}

/// The settings that a command gave a tool, and those that it gives it now.
type Given = [Vec<Setting>; 2];

fn given(tool: &Tool, old: &Started, new: &Started) -> Option<Given> {
    let both = [old, new].map(|started| {
        let runs = || started.iter().filter(|(own, _)| *own == tool).map(|(_, settings)| settings);
        // Of several runs, only what all have in common is sure to hold. Coverage is measured in one and judged in another.
        let holds = |it: &&Setting| tool.measures || runs().all(|run| run.iter().any(|other| other.key == it.key));
        runs().next().map(|_| runs().flatten().filter(holds).cloned().collect())
    });
    let wanted = if tool.measures { 1 } else { 2 };
    (both.iter().flatten().count() >= wanted).then(|| both.map(Option::unwrap_or_default))
}

impl<'a> Folder<'a> {
    pub(super) fn new(trees: &'a Trees<'a>, path: &'a str, scripts: &'a [&'a String]) -> Self {
        Self { trees, path, scripts, versions: OnceCell::new() }
    }

    /// The base's, and the change's.
    pub(super) fn versions(&self) -> &[Version; 2] {
        let Self { path, scripts, .. } = *self;
        let read = |tree| Version { configs: Configs::new(tree, path, tools()), tasks: tasks(tree, path, scripts) };
        self.versions.get_or_init(|| [self.trees.change.base, self.trees.change.head].map(read))
    }

    /// The files that configure a tool, on the base and in the change.
    fn files_of(&self, tool: &Tool) -> [Vec<&String>; 2] {
        self.versions().each_ref().map(|version| version.configs.files_of(tool))
    }

    fn inside<'p>(&self, path: &'p str) -> Option<&'p str> {
        if self.path.is_empty() { Some(path) } else { path.strip_prefix(self.path)?.strip_prefix('/') }
    }

    pub(super) fn is_new(&self) -> bool {
        !self.trees.base.iter().any(|path| self.inside(path).is_some())
    }

    pub(super) fn is_gone(&self) -> bool {
        !self.trees.head.iter().any(|path| self.inside(path).is_some()) && !self.is_new()
    }

    /// The base's tasks that check something, each with the change's of the same name.
    pub(super) fn checks(&self) -> impl Iterator<Item = (&Task, Option<&Task>)> {
        let [before, after] = self.versions();
        let successor = |old: &Task| after.tasks.iter().find(|new| (&new.file, &new.name) == (&old.file, &old.name));
        before.tasks.iter().filter(|task| task.role().is_some()).map(move |old| (old, successor(old)))
    }

    pub(super) fn loosened(&self) -> Vec<Finding> {
        let commands: Vec<_> = self.checks().filter_map(|(old, new)| Some((old.tools(), new?.tools()))).collect();
        let is_readable = |tool: &&Tool| self.versions().iter().all(|version| !version.configs.broken.contains(tool));
        let mut findings = Vec::new();
        for tool in tools().filter(is_readable) {
            let mut runs: Vec<_> = commands.iter().filter_map(|(old, new)| given(tool, old, new)).collect();
            let is_by_files_alone = runs.is_empty();
            if is_by_files_alone {
                runs.push(Given::default());
            }
            let found: Vec<_> = runs.iter().flat_map(|given| self.compared(tool, given)).collect();
            let is_moot = || {
                self.is_first_configured(tool)
                    || (is_by_files_alone && (self.is_replaced(tool) || !self.was_used(tool)))
            };
            if !found.is_empty() && !is_moot() {
                findings.extend(found);
            }
        }
        findings
    }

    /// How a command that starts tools in this folder has them check less.
    pub(super) fn between(&self, old: &Started, new: &Started) -> Vec<Finding> {
        tools().filter_map(|tool| Some(self.compared(tool, &given(tool, old, new)?))).flatten().collect()
    }

    fn compared(&self, tool: &'static Tool, given: &Given) -> Vec<Finding> {
        let [old, new] = [0, 1].map(|side| {
            let configured = self.versions()[side].configs.settings.iter().filter(|setting| setting.tool == tool);
            configured.chain(&given[side]).collect::<Vec<_>>()
        });
        if old == new || (tool.measures && !self.was_used(tool)) {
            return Vec::new();
        }
        losses(tool, &old, &new, self).iter().filter_map(|loss| self.finding(tool, loss)).collect()
    }

    fn is_above(&self, path: &str) -> bool {
        self.path.starts_with(folder_of(path))
    }

    /// The first settings of a tool that has no rules of its own take nothing away.
    fn is_first_configured(&self, tool: &Tool) -> bool {
        let [was, now] = self.files_of(tool);
        let is_inherited = || self.trees.base.iter().any(|path| self.is_above(path) && path.contains(&tool.name));
        tool.starts_empty && was.is_empty() && !now.is_empty() && !is_inherited()
    }

    /// Whether the base ran a tool. The first settings of a new one take nothing away.
    fn was_used(&self, tool: &Tool) -> bool {
        let names_it = |text: &str| tool.signs.iter().chain([&*tool.name]).any(|sign| text.contains(sign));
        let mut files = self.trees.base.iter().filter(|path| {
            (self.is_above(path) && (classify(path) == Kind::Settings || List::Requirements.has(path)))
                || (tool.measures && is_ci_file(path))
        });
        tool.is_standard
            || !self.files_of(tool)[0].is_empty()
            || files.any(|path| names_it(path) || self.trees.change.base.text(path).is_some_and(|text| names_it(&text)))
    }

    /// Whether a tool's settings are gone because another has its job, or because they moved to another folder.
    fn is_replaced(&self, tool: &Tool) -> bool {
        let ([was, now], after, change) = (self.files_of(tool), &self.versions()[1], self.trees.change);
        let job = |tool: &Tool| tool.language.map(|language| (language.family, tool.role));
        let started = after.tasks.iter().flat_map(Task::tools).map(|(tool, _)| tool);
        let mut others = after.configs.files.iter().map(|(tool, _)| *tool).chain(started);
        let is_rival =
            |other: &Tool| other != tool && !other.is_standard && job(tool).is_some() && job(other) == job(tool);
        let has_moved = |old: &&String| {
            change.head.read(old).is_none()
                && change.paths.iter().any(|new| name_of(new) == name_of(old) && change.is_new(new))
        };
        now.is_empty() && (was.iter().any(has_moved) || others.any(is_rival))
    }

    /// The change's files that a tool reads and that are `wanted`, as paths from this folder.
    fn files(&self, tool: &Tool, wanted: impl Fn(&str, Kind) -> bool) -> Vec<&'a str> {
        let own = self.trees.head.iter().filter(|path| self.inside(path).is_some() && tool.reads(path));
        own.filter(|path| wanted(path, self.trees.change.kind(path))).filter_map(|path| self.inside(path)).collect()
    }

    /// The files that a tool with these settings is there to check. A new test is not among them.
    pub(super) fn checked_files(&self, tool: &Tool, settings: &[&Setting]) -> Vec<&'a str> {
        let only = tool.checks_only.as_ref().filter(|(_, unless)| settings.iter().all(|it| it.key != key_of(unless)));
        let holds_tests = |path: &str| Some(self.trees.change.base.text(path)?.contains(tool.inline_tests.as_ref()?));
        self.files(tool, |path, kind| match kind {
            _ if only.is_some_and(|(names, _)| !names.has(path)) => false,
            Kind::Source if tool.role == Role::Test => tool.inline_tests.is_some() && holds_tests(path) == Some(true),
            Kind::Source => !is_generated(path),
            kind => kind == Kind::Test && self.trees.base.contains(path),
        })
    }

    /// The source files whose coverage counts.
    pub(super) fn measured_files(&self, tool: &Tool) -> Vec<&'a str> {
        let is_product = |path: &str| !is_generated(path) && !is_tooling(path) && !List::Unmeasured.has(path);
        self.files(tool, |path, kind| kind == Kind::Source && is_product(path))
    }

    pub(super) fn text(&self, path: &str) -> Option<String> {
        self.trees.change.head.text(&join(self.path, path))
    }

    /// Whether one of the base's files that a tool reads holds this text.
    pub(super) fn had(&self, tool: &Tool, text: &str) -> bool {
        let own = self.trees.base.iter().filter(|path| self.inside(path).is_some() && tool.reads(path));
        own.filter_map(|path| self.trees.change.base.text(path)).any(|held| held.contains(text))
    }

    /// Whether a file that configured the tool is still there, and is not the one named.
    pub(super) fn bypasses(&self, tool: &Tool, named: &str) -> bool {
        let named = join(self.path, named);
        let is_other = |file: &&String| **file != named && folder_of(file) != named;
        self.files_of(tool)[0].iter().any(|file| is_other(file) && self.trees.change.head.read(file).is_some())
    }

    fn finding(&self, tool: &Tool, loss: &Loss) -> Option<Finding> {
        let (change, [was, now], setting) = (self.trees.change, self.files_of(tool), loss.after.or(loss.before)?);
        let own = loss.after.into_iter().chain(loss.before).map(|setting| &setting.file);
        let file = own.chain(now.iter().copied()).chain(&change.paths).find(|file| change.touches(file))?;
        let is_of_tests = tool.role == Role::Test || setting.is_for_plugin;
        let code = if is_of_tests { Code::TestSettingsLoosened } else { Code::CheckLoosened };
        let words: Vec<_> = setting.name.rsplit('.').take(1).chain(setting.values.iter().map(String::as_str)).collect();
        let is_migration = was.iter().any(|file| !now.contains(file) && change.touches(file))
            && now.iter().any(|file| !was.contains(file));
        let has_moved = loss.after.is_none() && setting.effect == Some(&Effect::Measuring) && is_started_anew(change);
        Some(Finding {
            blocking: !(has_moved || (is_migration && loss.is_detail)),
            line: self.trees.line(file, &words),
            before: loss.before.map(Setting::shown),
            after: loss.after.map(Setting::shown),
            ..Finding::in_file(code, file, format!("{} {}", tool.name, loss.how))
                .help("put the setting back, and fix what the check finds")
        })
    }
}
