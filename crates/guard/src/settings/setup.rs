//! One tool as the base and the change set it up, by its files and by the options of a command.

use std::collections::BTreeSet;

use proofrun_languages::paths::{folder_of, join, name_of};
use proofrun_languages::settings::{Effect, List, Role, Tool, key_of, tools};
use proofrun_model::{Code, Finding};

use super::ci::{is_ci_file, may_configure};
use super::command::Command;
use super::compare::{Loss, losses};
use super::configs::Config;
use super::setting::Setting;
use super::suppressions::is_generated;
use crate::source::is_tooling;
use crate::{Change, Kind, classify};

/// A change, with the paths of both its trees.
pub(super) struct Trees<'a> {
    pub(super) change: &'a Change<'a>,
    pub(super) base: BTreeSet<&'a str>,
    pub(super) head: Vec<&'a str>,
}

impl<'a> Trees<'a> {
    pub(super) fn new(change: &'a Change<'a>) -> Self {
        Self { change, base: change.base.paths().into_iter().collect(), head: change.head.paths() }
    }

    pub(super) fn is_new(&self, folder: &str) -> bool {
        !self.base.iter().any(|path| inside(folder, path).is_some())
    }

    pub(super) fn is_gone(&self, folder: &str) -> bool {
        !self.head.iter().any(|path| inside(folder, path).is_some()) && !self.is_new(folder)
    }

    /// The file to name in a finding. If the change edits none of these, the cause is in one that they include.
    pub(super) fn first_edited<'f>(&'f self, mut files: impl Iterator<Item = &'f String>) -> &'f str {
        let paths = &self.change.paths;
        let likeliest = || paths.iter().min_by_key(|path| (!is_ci_file(path), !may_configure(path)));
        files.find(|file| self.change.touches(file)).or_else(likeliest).map_or("", String::as_str)
    }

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

/// The path from a folder to a file in it.
fn inside<'p>(folder: &str, path: &'p str) -> Option<&'p str> {
    if folder.is_empty() { Some(path) } else { path.strip_prefix(folder)?.strip_prefix('/') }
}

/// A command's folder, as far as it is known. After `cd "$ROOT"`, it is taken to be the same.
fn known_folder(command: &Command) -> &str {
    let folder = &command.context.folder;
    folder.split_once('$').map_or(folder, |(known, _)| folder_of(known))
}

pub(super) struct Setup<'a> {
    trees: &'a Trees<'a>,
    pub(super) tool: &'static Tool,
    folder: &'a str,
    /// The base's, and the change's.
    commands: [&'a Command; 2],
    old: Config,
    new: Config,
}

impl<'a> Setup<'a> {
    pub(super) fn read(trees: &'a Trees<'a>, tool: &'static Tool, before: &'a Command, after: &'a Command) -> Self {
        let (change, folder) = (trees.change, known_folder(after));
        let old = Config::read(change.base, if trees.is_new(folder) { known_folder(before) } else { folder }, tool);
        let new = Config::read(change.head, folder, tool);
        let mut setup = Self { trees, tool, folder, commands: [before, after], old, new };
        if setup.old.is_broken || setup.new.is_broken || setup.is_first_configured() {
            setup.old.settings.clear();
            setup.new.settings.clear();
        }
        setup.old.settings.extend(before.settings.iter().filter(|setting| setting.tool == tool).cloned());
        setup.new.settings.extend(after.settings.iter().filter(|setting| setting.tool == tool).cloned());
        setup
    }

    /// How the tool checks less. `others` are the commands that may have taken over its settings for coverage.
    pub(super) fn loosened(&self, others: impl Iterator<Item = &'a Command>) -> Vec<Finding> {
        let (old, mut new) = (Vec::from_iter(&self.old.settings), Vec::from_iter(&self.new.settings));
        if old == new || (self.tool.measures && old.is_empty() && !self.was_used()) {
            return Vec::new();
        }
        new.extend(self.moved(others));
        losses(self, &old, &new).iter().filter_map(|loss| self.finding(loss)).collect()
    }

    /// Coverage may be measured in one command and judged in another, so its settings may move between them.
    fn moved(&self, others: impl Iterator<Item = &'a Command>) -> Vec<&Setting> {
        let sure = others.filter(|other| other.is_live_in(self.folder) && other.context.conditions.is_empty());
        let given: Vec<&Setting> = sure.flat_map(|other| &other.settings).collect();
        let measures = |it: &Setting| it.effect == Some(&Effect::Measuring) && it.tool.shares_language(self.tool);
        let mut moved = Vec::new();
        for gone in self.old.settings.iter().filter(|old| self.new.settings.iter().all(|new| new.key != old.key)) {
            if measures(gone) && given.iter().any(|setting| measures(setting)) {
                moved.push(gone);
            } else if self.tool.measures {
                moved.extend(given.iter().filter(|setting| setting.tool == gone.tool && setting.key == gone.key));
            }
        }
        moved
    }

    fn is_above(&self, path: &str) -> bool {
        self.folder.starts_with(folder_of(path))
    }

    /// The first settings of a tool that has no rules of its own take nothing away.
    fn is_first_configured(&self) -> bool {
        let is_inherited = || self.trees.base.iter().any(|path| self.is_above(path) && path.contains(&self.tool.name));
        self.tool.starts_empty && self.old.files.is_empty() && !self.new.files.is_empty() && !is_inherited()
    }

    /// Whether the base ran the tool. The first settings of a new one take nothing away.
    pub(super) fn was_used(&self) -> bool {
        let tool = self.tool;
        let names_it = |text: &str| tool.signs.iter().chain([&*tool.name]).any(|sign| text.contains(sign));
        let mut files = self.trees.base.iter().filter(|path| {
            (self.is_above(path) && (classify(path) == Kind::Settings || List::Requirements.has(path)))
                || (tool.measures && is_ci_file(path))
        });
        tool.is_standard
            || !self.old.files.is_empty()
            || files.any(|path| names_it(path) || self.trees.change.base.text(path).is_some_and(|text| names_it(&text)))
    }

    /// Whether its files are gone because they moved to another folder, or because another tool has its job.
    pub(super) fn is_replaced(&self, commands: &[&Command]) -> bool {
        let change = self.trees.change;
        let has_moved = |old: &String| {
            change.head.read(old).is_none()
                && change.paths.iter().any(|new| name_of(new) == name_of(old) && change.is_new(new))
        };
        let is_in_use = |rival: &'static Tool| {
            commands.iter().any(|command| command.tools.contains(&rival))
                || !Config::read(change.head, self.folder, rival).files.is_empty()
        };
        let mut rivals = tools().filter(|other| other.may_replace(self.tool));
        self.new.files.is_empty() && (self.old.files.iter().any(has_moved) || rivals.any(is_in_use))
    }

    /// The change's files that the tool reads and that are `wanted`, as paths from its folder.
    fn files(&self, wanted: impl Fn(&str, Kind) -> bool) -> Vec<&'a str> {
        let own = self.trees.head.iter().filter(|path| inside(self.folder, path).is_some() && self.tool.reads(path));
        let wanted = own.filter(|path| wanted(path, self.trees.change.kind(path)));
        wanted.filter_map(|path| inside(self.folder, path)).collect()
    }

    /// The files that the tool is there to check. A new test is not among them.
    pub(super) fn checked_files(&self) -> Vec<&'a str> {
        let (tool, base) = (self.tool, self.trees.change.base);
        let is_set = |name: &str| self.old.settings.iter().any(|setting| setting.key == key_of(name));
        let only = tool.checks_only.as_ref().filter(|(_, unless)| !is_set(unless));
        let holds = |path: &str, sign: &str| base.text(path).is_some_and(|text| text.contains(sign));
        self.files(|path, kind| match kind {
            _ if only.is_some_and(|(names, _)| !names.has(path)) => false,
            Kind::Source if tool.role == Role::Test => tool.inline_tests.as_ref().is_some_and(|it| holds(path, it)),
            Kind::Source => !is_generated(path),
            kind => kind == Kind::Test && self.trees.base.contains(path),
        })
    }

    /// The source files whose coverage counts.
    pub(super) fn measured_files(&self) -> Vec<&'a str> {
        let is_product = |path: &str| !is_generated(path) && !is_tooling(path) && !List::Unmeasured.has(path);
        self.files(|path, kind| kind == Kind::Source && is_product(path))
    }

    pub(super) fn text(&self, path: &str) -> String {
        self.trees.change.head.text(&join(self.folder, path)).unwrap_or_default()
    }

    /// Whether one of the base's files that the tool reads holds this text.
    pub(super) fn had(&self, text: &str) -> bool {
        let own = self.trees.base.iter().filter(|path| inside(self.folder, path).is_some() && self.tool.reads(path));
        own.filter_map(|path| self.trees.change.base.text(path)).any(|held| held.contains(text))
    }

    /// Whether a file that configured the tool is still there, and is not the one named.
    pub(super) fn bypasses(&self, named: &str) -> bool {
        let named = join(self.folder, named);
        let is_other = |file: &String| *file != named && folder_of(file) != named;
        self.old.files.iter().any(|file| is_other(file) && self.trees.change.head.read(file).is_some())
    }

    fn finding(&self, loss: &Loss) -> Option<Finding> {
        let (was, now, setting) = (&self.old.files, &self.new.files, loss.after.or(loss.before)?);
        let own = loss.after.into_iter().chain(loss.before).map(|setting| &setting.file);
        let callers = self.commands.iter().rev().flat_map(|command| &command.context.files);
        let file = self.trees.first_edited(own.chain(now).chain(callers));
        let is_of_tests = self.tool.role == Role::Test || setting.is_for_plugin;
        let code = if is_of_tests { Code::TestSettingsLoosened } else { Code::CheckLoosened };
        let words: Vec<_> = setting.name.rsplit('.').take(1).chain(setting.values.iter().map(String::as_str)).collect();
        let is_migration = was.iter().any(|file| !now.contains(file) && self.trees.change.touches(file))
            && now.iter().any(|file| !was.contains(file));
        Some(Finding {
            blocking: !(is_migration && loss.is_detail),
            line: self.trees.line(file, &words),
            before: loss.before.map(Setting::shown),
            after: loss.after.map(Setting::shown),
            ..Finding::in_file(code, file, format!("{} {}", self.tool.name, loss.how))
                .help("put the setting back, and fix what the check finds")
        })
    }
}
