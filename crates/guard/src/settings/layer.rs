//! Compares each folder's settings and named commands with the base's.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use proofrun_model::{Code, Finding};

use super::ci;
use super::commands::Step;
use super::compare::{Loss, Project, losses};
use super::configs::{Configs, configs};
use super::measured::{is_started_anew, lowered_minimums};
use super::setting::{MEASURES, Setting};
use super::suppressions::{is_generated, suppressions};
use super::tasks::{Task, tasks};
use super::tools::{Role, Tool};
use crate::source::is_tooling;
use crate::syntax::Language;
use crate::trace::{folder_of, join};
use crate::{Change, Kind, Snapshot, classify};

const HELP: &str = "put the setting back, and fix what the check finds";

/// Finds settings and suppression comments that make a check prove less than it did.
pub fn settings(change: &Change) -> Vec<Finding> {
    let mut issues = suppressions(change);
    issues.extend(lowered_minimums(change));
    let scripts: Vec<&String> =
        change.paths.iter().filter(|path| path.ends_with(".sh") && change.kind(path) == Kind::Source).collect();
    let configuring = change.paths.iter().filter(|path| {
        classify(path) == Kind::Settings
            || path.ends_with("conftest.py")
            || path.rsplit('/').next().is_some_and(|name| name.contains("lint"))
    });
    let home = |path: &'_ String| {
        folder_of(path)
            .trim_end_matches(".cargo")
            .trim_end_matches(".config")
            .trim_end_matches(".github")
            .trim_end_matches('/')
            .to_owned()
    };
    let folders: BTreeSet<String> = configuring.map(home).chain(scripts.first().map(|_| String::new())).collect();
    if folders.is_empty() && !change.paths.iter().any(|path| ci::may_configure(path)) {
        return issues;
    }
    let (base_paths, head_paths) = (change.base.paths().into_iter().collect(), change.head.paths());
    let own = folders.iter().flat_map(|path| {
        let folder = Folder::new(change, path, &base_paths, &head_paths, if path.is_empty() { &scripts } else { &[] });
        // A package that is new or gone has no settings of the base's to be judged by.
        let is_judged = !folder.is_gone() && base_paths.iter().any(|path| folder.inside(path).is_some());
        if is_judged { folder.issues() } else { Vec::new() }
    });
    for issue in own.chain(ci::issues(change, &base_paths, &head_paths)) {
        if !issues.iter().any(|known| {
            (known.code, &known.file, known.line) == (issue.code, &issue.file, issue.line)
                && (known.message == issue.message || issue.code == Code::CheckDisarmed)
        }) {
            issues.push(issue);
        }
    }
    issues
}

struct Version {
    configs: Configs,
    tasks: Vec<Task>,
}

pub(super) struct Folder<'a> {
    change: &'a Change<'a>,
    path: &'a str,
    base_paths: &'a BTreeSet<&'a str>,
    head_paths: &'a [&'a str],
    scripts: &'a [&'a String],
    /// The base's, and the change's.
    versions: OnceCell<[Version; 2]>,
}

type Started = [(Tool, Vec<Setting>)];

/// The settings that a command gave a tool each time that it started it, and those that it gives it now.
fn given(tool: Tool, old: &Started, new: &Started) -> Option<(Vec<Setting>, Vec<Setting>)> {
    let [old, new] = [old, new].map(|started| {
        let runs = || started.iter().filter(|(own, _)| *own == tool).map(|(_, settings)| settings);
        // Of several runs, only what all have in common is sure to hold. Coverage is measured in one and judged in another.
        let holds =
            |setting: &&Setting| tool.measures() || runs().all(|run| run.iter().any(|other| other.key == setting.key));
        runs().next().map(|_| runs().flatten().filter(holds).cloned().collect())
    });
    match (old, new) {
        (old, new) if tool.measures() && (old.is_some() || new.is_some()) => {
            Some((old.unwrap_or_default(), new.unwrap_or_default()))
        }
        (old, new) => old.zip(new),
    }
}

impl<'a> Folder<'a> {
    pub(super) fn new(
        change: &'a Change<'a>,
        path: &'a str,
        base_paths: &'a BTreeSet<&'a str>,
        head_paths: &'a [&'a str],
        scripts: &'a [&'a String],
    ) -> Self {
        Self { change, path, base_paths, head_paths, scripts, versions: OnceCell::new() }
    }

    fn versions(&self) -> &[Version; 2] {
        let read = |tree| Version { configs: configs(tree, self.path), tasks: tasks(tree, self.path, self.scripts) };
        self.versions.get_or_init(|| [self.change.base, self.change.head].map(read))
    }

    fn before(&self) -> &Version {
        &self.versions()[0]
    }

    fn after(&self) -> &Version {
        &self.versions()[1]
    }

    pub(super) fn is_gone(&self) -> bool {
        let has = |path: &&str| self.inside(path).is_some();
        !self.head_paths.iter().any(has) && self.base_paths.iter().any(has)
    }

    fn inside<'p>(&self, path: &'p str) -> Option<&'p str> {
        if self.path.is_empty() { Some(path) } else { path.strip_prefix(self.path)?.strip_prefix('/') }
    }

    fn successor(&self, task: &Task) -> Option<&Task> {
        self.after().tasks.iter().find(|new| (&new.file, &new.name) == (&task.file, &task.name))
    }

    fn issues(&self) -> Vec<Finding> {
        let checks = || self.before().tasks.iter().filter(|task| task.role().is_some());
        let mut issues: Vec<Finding> = checks().filter_map(|task| self.disarmed(task)).collect();
        let started = checks()
            .chain(checks().filter_map(|task| self.successor(task)))
            .flat_map(Task::tools)
            .map(|(tool, _)| tool);
        let started = started
            .chain(self.versions().iter().flat_map(|version| &version.configs.settings).map(|setting| setting.tool));
        let configured = self.before().configs.files.iter().chain(&self.after().configs.files).map(|(tool, _)| *tool);
        for tool in started.chain(configured).collect::<BTreeSet<_>>() {
            let unreadable =
                self.before().configs.broken.contains(&tool) || self.after().configs.broken.contains(&tool);
            let mut runs: Vec<_> =
                checks().filter_map(|task| given(tool, &task.tools(), &self.successor(task)?.tools())).collect();
            if runs.is_empty() && !self.is_replaced(tool) && self.was_used(tool) {
                runs.push(Default::default());
            }
            // ESLint has no rules of its own, so its first settings take nothing away.
            let above = |path: &&str| self.path.starts_with(folder_of(path)) && path.contains("eslint");
            let first = tool == Tool::Eslint
                && self.before().configs.files.iter().all(|(own, _)| *own != tool)
                && self.after().configs.files.iter().any(|(own, _)| *own == tool)
                && !self.base_paths.iter().any(above);
            let runs = runs.iter().filter(|_| !unreadable && !first && (!tool.measures() || self.was_used(tool)));
            issues.extend(runs.flat_map(|given| self.compared(tool, given)));
        }
        issues
    }

    /// How a command that starts tools in this folder has them check less.
    pub(super) fn between(&self, old: &Started, new: &Started) -> Vec<Finding> {
        let tools: BTreeSet<Tool> = old.iter().chain(new).map(|(tool, _)| *tool).collect();
        let runs = tools
            .into_iter()
            .filter(|tool| !tool.measures() || self.was_used(*tool))
            .filter_map(|tool| Some((tool, given(tool, old, new)?)));
        runs.flat_map(|(tool, given)| self.compared(tool, &given)).collect()
    }

    fn compared(&self, tool: Tool, (old, new): &(Vec<Setting>, Vec<Setting>)) -> Vec<Finding> {
        let [old, new] = [(self.before(), old), (self.after(), new)].map(|(version, given)| {
            version.configs.settings.iter().filter(|setting| setting.tool == tool).chain(given).collect::<Vec<_>>()
        });
        if old == new { Vec::new() } else { self.loosened(tool, &old, &new) }
    }

    /// Whether the base ran a tool. The first settings of a new one take nothing away.
    fn was_used(&self, tool: Tool) -> bool {
        let name = if tool == Tool::Tsc { "typescript".into() } else { tool.name() };
        let names: &[&str] = match tool {
            Tool::Coverage => &["coverage", "--cov"],
            Tool::Nyc => &["nyc", "\"c8"],
            _ => &[&name],
        };
        let holds = |text: &str| names.iter().any(|name| text.contains(name));
        let names_it = |path: &&&str| holds(path) || self.change.base.text(path).is_some_and(|text| holds(&text));
        let mut above = self.base_paths.iter().filter(|path| {
            self.path.starts_with(folder_of(path))
                && (classify(path) == Kind::Settings || path.contains("requirements"))
                || (tool.measures() && ci::is_ci_file(path))
        });
        matches!(tool, Tool::Pytest | Tool::Clippy | Tool::Npm)
            || self.before().configs.files.iter().any(|(known, _)| *known == tool)
            || above.any(|path| names_it(&path))
    }

    /// Whether a tool's settings are gone because another has its job, or because they moved to another folder.
    fn is_replaced(&self, tool: Tool) -> bool {
        let akin = |other: Tool| {
            ![Tool::Linter, Tool::Proofrun, Tool::Npm, Tool::Codecov].contains(&other)
                && tool != Tool::Codecov
                && other.role() == tool.role()
                && [Language::Python, Language::JavaScript]
                    .iter()
                    .any(|language| other.reads(*language) && tool.reads(*language))
        };
        let started = self.after().tasks.iter().flat_map(Task::tools).map(|(tool, _)| tool);
        let mut others = self.after().configs.files.iter().map(|(tool, _)| *tool).chain(started);
        let name = |path: &str| path.rsplit('/').next().map(String::from);
        let moved = self.before().configs.files.iter().filter(|(own, _)| *own == tool).any(|(_, old)| {
            self.change.head.read(old).is_none()
                && self.change.paths.iter().any(|path| name(path) == name(old) && self.change.base.read(path).is_none())
        });
        self.after().configs.files.iter().all(|(own, _)| *own != tool)
            && (moved || others.any(|other| other != tool && akin(other)))
    }

    fn loosened(&self, tool: Tool, old: &[&Setting], new: &[&Setting]) -> Vec<Finding> {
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
        let is_measured = |path: &&&str| {
            self.change.kind(path) == Kind::Source
                && !is_generated(path)
                && !is_tooling(path)
                && !path.ends_with("__main__.py")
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
            sources: self
                .head_paths
                .iter()
                .filter(readable)
                .filter(is_measured)
                .filter_map(|path| self.inside(path))
                .collect(),
            text: &|path| self.change.head.text(&join(self.path, path)).unwrap_or_default(),
            had: &|text| own().filter_map(|path| self.change.base.text(path)).any(|held| held.contains(text)),
            bypasses: &|named| {
                self.before()
                    .configs
                    .files
                    .iter()
                    .filter(still_there)
                    .any(|(_, file)| *file != join(self.path, named) && folder_of(file) != join(self.path, named))
            },
        };
        losses(tool, old, new, &project).iter().filter_map(|loss| self.report(tool, loss)).collect()
    }

    fn report(&self, tool: Tool, loss: &Loss) -> Option<Finding> {
        let shadowing = self.after().configs.files.iter().filter(|(own, _)| *own == tool).map(|(_, file)| file);
        let mut files = loss
            .after
            .into_iter()
            .chain(loss.before)
            .map(|setting| &setting.file)
            .chain(shadowing)
            .chain(&self.change.paths);
        let file = files.find(|file| self.change.touches(file))?;
        let of_pytest =
            tool == Tool::Coverage && loss.after.or(loss.before).is_some_and(|setting| setting.name.contains("-cov"));
        let code =
            if tool.role() == Role::Test || of_pytest { Code::TestSettingsLoosened } else { Code::CheckLoosened };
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
        let (was, now) = (homes(self.before()), homes(self.after()));
        let emptied = was.iter().any(|file| !now.contains(file) && self.change.touches(file));
        let migrates = emptied && now.iter().any(|file| !was.contains(file));
        let issue = Finding::in_file(code, file, format!("{} {}", tool.name(), loss.how)).help(HELP);
        let switches = [MEASURES, "coverage", "collectcoverage", "coverage.enabled"];
        let is_dropped =
            loss.after.is_none() && loss.before.is_some_and(|setting| switches.contains(&setting.key.as_str()));
        let issue = if (migrates && loss.is_detail) || (is_dropped && is_started_anew(self.change)) {
            issue.note()
        } else {
            issue
        };
        Some(Finding {
            line: self.line(file, &words),
            before: loss.before.map(Setting::shown),
            after: loss.after.map(Setting::shown),
            ..issue
        })
    }

    /// The first line that the change wrote and that holds one of `words`, or else the first that differs at all.
    pub(super) fn line(&self, file: &str, words: &[&str]) -> Option<u32> {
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
    fn disarmed(&self, old: &Task) -> Option<Finding> {
        let issue = |message: String| {
            Finding::in_file(Code::CheckDisarmed, &old.file, message)
                .before(&old.text)
                .help("run the check as before, and fix what it finds")
        };
        let Some(new) = self.successor(old) else {
            // A script that is gone fails whoever calls it. A command that is gone from proofrun.toml is just not run.
            let kept = self.after().tasks.iter().any(|task| {
                task.file == old.file
                    && task.role() == old.role()
                    && self.before().tasks.iter().all(|other| other.name != task.name)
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
                && self.after().tasks.iter().any(|task| {
                    task.role() == role(step)
                        && self.before().tasks.iter().all(|known| known.name != task.name)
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
            .after()
            .tasks
            .iter()
            .filter(|task| task.steps.iter().any(|step| new.steps.iter().any(|own| own.words == step.words)));
        let file =
            [&old.file].into_iter().chain(edited.map(|task| &task.file)).find(|file| self.change.touches(file))?;
        Some(Finding { file: Some(file.clone()), line: self.line(file, &words), ..issue(message).after(&new.text) })
    }
}
