//! Reads a script as commands, with the tasks and the shell scripts that it calls in their place.

use std::collections::{BTreeSet, HashMap};

use proofrun_languages::paths::join;
use proofrun_languages::settings::List;

use super::command::Command;
use super::context::{Context, Script};
use super::shell;
use super::tasks::{Task, tasks};
use crate::Snapshot;

/// How deep tasks and scripts may call one another, and how many calls of one script are followed.
const DEEPEST: usize = 6;
const MOST_CALLS: usize = 500;

pub(super) struct Reader<'a> {
    tree: &'a dyn Snapshot,
    /// The tasks of each folder that was asked for.
    tasks: HashMap<String, Vec<Task>>,
    calls: usize,
    /// Each file that a command has run.
    pub(super) files_run: BTreeSet<String>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(tree: &'a dyn Snapshot) -> Self {
        Self { tree, tasks: HashMap::new(), calls: 0, files_run: BTreeSet::new() }
    }

    pub(super) fn task(&mut self, task: &Task) -> Vec<Command> {
        let context = Context { job: task.name.clone(), folder: task.folder.clone(), ..Context::default() };
        self.read(task.scripts(&context.calling(&task.file)), task.lints())
    }

    /// `lints` is for [`Command::identify`].
    pub(super) fn read(&mut self, scripts: Vec<Script>, lints: bool) -> Vec<Command> {
        let mut found = Vec::new();
        for script in scripts {
            self.calls = 0;
            self.expand(&script, 0, &mut found);
        }
        found.iter_mut().for_each(|command| command.identify(lints));
        found
    }

    fn expand(&mut self, script: &Script, depth: usize, found: &mut Vec<Command>) {
        for mut command in shell::commands(script) {
            if command.name().is_empty() || List::Inert.has(command.name()) {
                continue;
            }
            if command.name() == "make" && ["-i", "--ignore-errors", "-n", "--dry-run"].iter().any(|it| command.has(it))
            {
                command.context.waive("make is told to pass".into());
            }
            self.files_run.extend(command.script().map(|file| join(&command.context.folder, file)));
            let measuring = command.take_measuring();
            let called = if depth < DEEPEST && self.calls < MOST_CALLS { self.called(&command) } else { None };
            let Some(called) = called else {
                command.start_with(measuring);
                found.push(command);
                continue;
            };
            self.calls += called.len();
            let start = found.len();
            called.iter().for_each(|inner| self.expand(inner, depth + 1, found));
            // What follows `--` is handed on to the last program.
            if let Some(last) = found[start..].last_mut() {
                last.start_with(measuring);
                last.words.extend(command.words.iter().skip_while(|word| *word != "--").skip(1).cloned());
            }
            if command.script().is_some() && found[start..].iter().all(|inner| inner.context.waived.is_some()) {
                found.push(Command { is_hollow: true, ..command });
            }
        }
    }

    /// The scripts that a command runs, if the tree has them: `sh -c '…'`, `./test.sh`, `make test`.
    fn called(&mut self, command: &Command) -> Option<Vec<Script>> {
        let (mut context, program) = (command.context.clone(), command.program());
        context.env.extend(command.words.iter().take_while(|word| word.contains('=')).cloned());
        if let [shell, option, text, ..] = program
            && shell.ends_with("sh")
            && option.starts_with('-')
            && option.ends_with('c')
        {
            return Some(vec![Script { text: text.clone(), context }]);
        }
        let path = join(&context.folder, command.script().unwrap_or(command.name()));
        if let Some(text) = self.tree.text(&path).filter(|text| is_shell_script(&path, text)) {
            return Some(vec![Script { text, context: context.calling(&path) }]);
        }
        let known = self.tasks.entry(context.folder.clone()).or_insert_with(|| tasks(self.tree, &context.folder));
        let called: Vec<&Task> = known.iter().filter(|task| task.is_called_by(program)).collect();
        let scripts = called.iter().flat_map(|task| task.scripts(&context.calling(&task.file)));
        (!called.is_empty()).then(|| scripts.collect())
    }
}

fn is_shell_script(path: &str, text: &str) -> bool {
    path.ends_with("sh") || text.lines().next().is_some_and(|line| line.starts_with("#!") && line.contains("sh"))
}
