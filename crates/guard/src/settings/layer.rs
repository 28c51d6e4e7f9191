//! Compares each folder's settings and named commands with the base's.

use std::collections::BTreeSet;

use proofrun_model::Code;

use super::commands::Step;
use super::compare::{Loss, Project, losses};
use super::configs::{Configs, configs};
use super::setting::Setting;
use super::suppressions::{is_generated, suppressions};
use super::tasks::{Task, tasks};
use super::tools::{Role, Tool};
use crate::syntax::Language;
use crate::trace::{folder_of, join};
use crate::{Change, Issue, Kind, Snapshot, classify};

const HELP: &str = "put the setting back, and fix what the check finds";

/// Finds settings and suppression comments that make a check prove less than it did.
pub fn settings(change: &Change) -> Vec<Issue> {
    let mut issues = suppressions(change);
    let scripts: Vec<&String> =
        change.paths.iter().filter(|path| path.ends_with(".sh") && change.kind(path) == Kind::Source).collect();
    let configuring = change.paths.iter().filter(|path| {
        classify(path) == Kind::Settings
            || path.ends_with("conftest.py")
            || path.rsplit('/').next().is_some_and(|name| name.contains("lint"))
    });
    let home = |path: &'_ String| {
        folder_of(path).trim_end_matches(".cargo").trim_end_matches(".config").trim_end_matches('/').to_owned()
    };
    let folders: BTreeSet<String> = configuring.map(home).chain(scripts.first().map(|_| String::new())).collect();
    if folders.is_empty() {
        return issues;
    }
    let (base_paths, head_paths) = (change.base.paths().into_iter().collect(), change.head.paths());
    for folder in &folders {
        let scripts = if folder.is_empty() { scripts.as_slice() } else { &[] };
        let [old, new] = [change.base, change.head]
            .map(|tree| Version { configs: configs(tree, folder), tasks: tasks(tree, folder, scripts) });
        let folder = Folder { change, path: folder, base_paths: &base_paths, head_paths: &head_paths, old, new };
        // A package that is new or gone has no settings of the base's to be judged by.
        if base_paths.iter().any(|path| folder.inside(path).is_some())
            && head_paths.iter().any(|path| folder.inside(path).is_some())
        {
            for issue in folder.issues() {
                if !issues.iter().any(|known| {
                    (known.code, &known.file, known.line) == (issue.code, &issue.file, issue.line)
                        && (known.message == issue.message || issue.code == Code::CheckDisarmed)
                }) {
                    issues.push(issue);
                }
            }
        }
    }
    issues
}

struct Version {
    configs: Configs,
    tasks: Vec<Task>,
}

struct Folder<'a> {
    change: &'a Change<'a>,
    path: &'a str,
    base_paths: &'a BTreeSet<&'a str>,
    head_paths: &'a [&'a str],
    old: Version,
    new: Version,
}

/// The settings that a task gives a tool each time that it starts it.
fn given(task: &Task, tool: Tool) -> Option<Vec<Setting>> {
    let runs: Vec<Vec<Setting>> =
        task.tools().into_iter().filter(|(started, _)| *started == tool).map(|(_, settings)| settings).collect();
    // Of several runs, only what all have in common is sure to hold.
    let everywhere = |setting: &&Setting| runs.iter().all(|run| run.iter().any(|other| other.key == setting.key));
    (!runs.is_empty()).then(|| runs.iter().flatten().filter(everywhere).cloned().collect())
}

impl Folder<'_> {
    fn inside<'p>(&self, path: &'p str) -> Option<&'p str> {
        if self.path.is_empty() { Some(path) } else { path.strip_prefix(self.path)?.strip_prefix('/') }
    }

    fn successor(&self, task: &Task) -> Option<&Task> {
        self.new.tasks.iter().find(|new| (&new.file, &new.name) == (&task.file, &task.name))
    }

    fn issues(&self) -> Vec<Issue> {
        let checks = || self.old.tasks.iter().filter(|task| task.role().is_some());
        let mut issues: Vec<Issue> = checks().filter_map(|task| self.disarmed(task)).collect();
        let started = checks().flat_map(Task::tools).map(|(tool, _)| tool);
        let configured = self.old.configs.files.iter().chain(&self.new.configs.files).map(|(tool, _)| *tool);
        for tool in started.chain(configured).collect::<BTreeSet<_>>() {
            let unreadable = self.old.configs.broken.contains(&tool) || self.new.configs.broken.contains(&tool);
            let mut runs: Vec<_> =
                checks().filter_map(|task| given(task, tool).zip(given(self.successor(task)?, tool))).collect();
            if runs.is_empty() && !self.is_replaced(tool) && self.was_used(tool) {
                runs.push(Default::default());
            }
            // ESLint has no rules of its own, so its first settings take nothing away.
            let above = |path: &&str| self.path.starts_with(folder_of(path)) && path.contains("eslint");
            let first = tool == Tool::Eslint
                && self.old.configs.files.iter().all(|(own, _)| *own != tool)
                && self.new.configs.files.iter().any(|(own, _)| *own == tool)
                && !self.base_paths.iter().any(above);
            for (old, new) in runs.iter().filter(|_| !unreadable && !first) {
                let [old, new] = [(&self.old, old), (&self.new, new)].map(|(version, given)| {
                    version
                        .configs
                        .settings
                        .iter()
                        .filter(|setting| setting.tool == tool)
                        .chain(given)
                        .collect::<Vec<_>>()
                });
                if old != new {
                    issues.extend(self.loosened(tool, &old, &new));
                }
            }
        }
        issues
    }

    /// Whether the base ran a tool. The first settings of a new one take nothing away.
    fn was_used(&self, tool: Tool) -> bool {
        let name = if tool == Tool::Tsc { "typescript".into() } else { tool.name() };
        let names_it =
            |path: &&&str| path.contains(&name) || self.change.base.text(path).is_some_and(|text| text.contains(&name));
        let mut above = self.base_paths.iter().filter(|path| {
            self.path.starts_with(folder_of(path))
                && (classify(path) == Kind::Settings || path.contains("requirements"))
        });
        matches!(tool, Tool::Pytest | Tool::Clippy | Tool::Npm)
            || self.old.configs.files.iter().any(|(known, _)| *known == tool)
            || above.any(|path| names_it(&path))
    }

    /// Whether a tool's settings are gone because another has its job, or because they moved to another folder.
    fn is_replaced(&self, tool: Tool) -> bool {
        let akin = |other: Tool| {
            other != Tool::Linter
                && other.role() == tool.role()
                && [Language::Python, Language::JavaScript]
                    .iter()
                    .any(|language| other.reads(*language) && tool.reads(*language))
        };
        let started = self.new.tasks.iter().flat_map(Task::tools).map(|(tool, _)| tool);
        let mut others = self.new.configs.files.iter().map(|(tool, _)| *tool).chain(started);
        let name = |path: &str| path.rsplit('/').next().map(String::from);
        let moved = self.old.configs.files.iter().filter(|(own, _)| *own == tool).any(|(_, old)| {
            self.change.head.read(old).is_none()
                && self.change.paths.iter().any(|path| name(path) == name(old) && self.change.base.read(path).is_none())
        });
        self.new.configs.files.iter().all(|(own, _)| *own != tool)
            && (moved || others.any(|other| other != tool && akin(other)))
    }

    fn loosened(&self, tool: Tool, old: &[&Setting], new: &[&Setting]) -> Vec<Issue> {
        let readable = |path: &&&str| Language::of(path).is_some_and(|language| tool.reads(language));
        let checked = |path: &&&str| match (tool.role(), self.change.kind(path)) {
            (Role::Test, Kind::Source) => {
                path.ends_with(".rs") && self.change.base.text(path).is_some_and(|text| text.contains("#[test]"))
            }
            (Role::Test, kind) => kind == Kind::Test && self.base_paths.contains(*path),
            (_, Kind::Source) => {
                !is_generated(path)
                    && (tool != Tool::Tsc || path.contains(".ts") || old.iter().any(|setting| setting.key == "checkjs"))
            }
            (_, kind) => {
                kind == Kind::Test && self.base_paths.contains(*path) && (tool != Tool::Tsc || path.contains(".ts"))
            }
        };
        let own = || self.base_paths.iter().filter(readable).filter(|path| self.inside(path).is_some());
        let still_there = |(own, file): &&(Tool, String)| *own == tool && self.change.head.read(file).is_some();
        let project = Project {
            files: self
                .head_paths
                .iter()
                .filter(readable)
                .filter(checked)
                .filter_map(|path| self.inside(path))
                .collect(),
            had: &|text| own().filter_map(|path| self.change.base.text(path)).any(|held| held.contains(text)),
            bypasses: &|named| {
                self.old
                    .configs
                    .files
                    .iter()
                    .filter(still_there)
                    .any(|(_, file)| *file != join(self.path, named) && folder_of(file) != join(self.path, named))
            },
        };
        losses(tool, old, new, &project).iter().filter_map(|loss| self.report(tool, loss)).collect()
    }

    fn report(&self, tool: Tool, loss: &Loss) -> Option<Issue> {
        let shadowing = self.new.configs.files.iter().filter(|(own, _)| *own == tool).map(|(_, file)| file);
        let mut files = loss
            .after
            .into_iter()
            .chain(loss.before)
            .map(|setting| &setting.file)
            .chain(shadowing)
            .chain(&self.change.paths);
        let file = files.find(|file| self.change.touches(file))?;
        let code = if tool.role() == Role::Test { Code::TestSettingsLoosened } else { Code::CheckLoosened };
        let words: Vec<&str> = loss
            .after
            .or(loss.before)
            .into_iter()
            .flat_map(|setting| setting.name.rsplit('.').take(1).chain(setting.values.iter().map(String::as_str)))
            .collect();
        let homes = |version: &Version| {
            version
                .configs
                .files
                .iter()
                .filter(|(own, _)| *own == tool)
                .map(|(_, file)| file.clone())
                .collect::<Vec<_>>()
        };
        let (was, now) = (homes(&self.old), homes(&self.new));
        let emptied = was.iter().any(|file| !now.contains(file) && self.change.touches(file));
        let migrates = emptied && now.iter().any(|file| !was.contains(file));
        let issue = Issue::new(code, file, format!("{} {}", tool.name(), loss.how)).help(HELP);
        let issue = if migrates && loss.is_detail { issue.note() } else { issue };
        Some(Issue {
            line: self.line(file, &words),
            before: loss.before.map(Setting::shown),
            after: loss.after.map(Setting::shown),
            ..issue
        })
    }

    /// The first line that the change wrote and that holds one of `words`, or else the first that differs at all.
    fn line(&self, file: &str, words: &[&str]) -> Option<u32> {
        let text = |tree: &dyn Snapshot| tree.text(file).unwrap_or_default();
        let (old, new) = (text(self.change.base), text(self.change.head));
        let written = || new.lines().zip(1..).filter(|(line, _)| !old.lines().any(|known| known == *line));
        let named = words.iter().find_map(|word| written().find(|(line, _)| line.contains(word)));
        named.map(|(_, number)| number).or_else(|| {
            new.lines()
                .zip(old.lines().chain(std::iter::repeat("")))
                .zip(1..)
                .find(|((new, old), _)| new != old)
                .map(|(_, number)| number)
        })
    }

    /// A task that used to fail when one of its checks did, and that now does not.
    fn disarmed(&self, old: &Task) -> Option<Issue> {
        let issue = |message: String| {
            Issue::new(Code::CheckDisarmed, &old.file, message)
                .before(&old.text)
                .help("run the check as before, and fix what it finds")
        };
        let Some(new) = self.successor(old) else {
            // A script that is gone fails whoever calls it. A command that is gone from proofrun.toml is just not run.
            let kept = self.new.tasks.iter().any(|task| {
                task.file == old.file
                    && task.role() == old.role()
                    && self.old.tasks.iter().all(|other| other.name != task.name)
            });
            return (old.file.ends_with("proofrun.toml") && !kept)
                .then(|| issue(format!("the {} is no longer set", old.name)));
        };
        let role = |step: &Step| {
            let named = |word: &str| step.words.iter().any(|own| own.contains(word));
            let by_name = [("lint", Role::Lint), ("typecheck", Role::Types)]
                .into_iter()
                .find(|(word, _)| named(word))
                .map(|(_, role)| role);
            step.tools("").last().map(|(tool, _)| tool.role()).or(by_name)
        };
        let live = |task: &'_ Task| {
            task.steps.iter().filter(|step| step.counts && !step.is_inert()).cloned().collect::<Vec<_>>()
        };
        let (before, now) = (live(old), live(new));
        let unknown = |step: &Step| role(step).is_none() && before.iter().all(|old| old.program() != step.program());
        let lost = before.iter().find(|step| {
            let same =
                |other: &Step| other.program() == step.program() || (role(step).is_some() && role(other) == role(step));
            let silenced = new.steps.iter().any(|other| !other.counts && same(other));
            // A linter may move to a task of its own, and any check may give way to a program that is not known here.
            let moved = role(step) != old.role()
                && self.new.tasks.iter().any(|task| {
                    task.role() == role(step)
                        && self.old.tasks.iter().all(|known| known.name != task.name)
                        && live(task).iter().any(same)
                });
            let matters = role(step).is_some_and(|role| role != Role::Aid)
                || now.is_empty()
                || (silenced && before.last().is_some_and(|last| last.words == step.words));
            matters && !now.iter().any(same) && (silenced || !(moved || now.iter().any(unknown)))
        })?;
        let message = format!("`{}` no longer fails when `{}` does", old.name, lost.program().join(" "));
        let words: Vec<&str> =
            [old.name.as_str()].into_iter().chain(lost.program().iter().map(String::as_str)).collect();
        // The task may be as it was, and call one in another file that is not.
        let edited = self
            .new
            .tasks
            .iter()
            .filter(|task| task.steps.iter().any(|step| new.steps.iter().any(|own| own.words == step.words)));
        let file =
            [&old.file].into_iter().chain(edited.map(|task| &task.file)).find(|file| self.change.touches(file))?;
        Some(Issue { file: file.clone(), line: self.line(file, &words), ..issue(message).after(&new.text) })
    }
}
