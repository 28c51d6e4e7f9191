//! Takes each task through its steps, and stores the result of each step before the next.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use proofrun_config::{LimitOverrides, Role};
use proofrun_driver::{Session, new_id};
use proofrun_engine::{Halt, Options, Reason};
use proofrun_sandbox::remove_tree;
use serde_json::json;

use crate::arms::Assignment;
use crate::results::Progress;
use crate::scorer::Scorer;
use crate::sources::{Sources, git_dir_around};
use crate::store::Store;
use crate::tasks::{self, Task};
use crate::{Arm, BenchError, Report, Result, Row};

/// What `bench` was asked to do.
pub struct Order<'a> {
    pub tasks: &'a Path,
    pub out: &'a Path,
    pub repos: Option<&'a Path>,
    pub limits: LimitOverrides,
    pub options: Options,
}

pub struct Bench {
    tasks: Vec<(Task, Progress)>,
    shared: Shared,
    agents: BTreeMap<String, String>,
}

/// What all tasks share.
struct Shared {
    session: Session,
    store: Store,
    sources: Sources,
    limits: LimitOverrides,
    options: Options,
}

impl Bench {
    /// Checks all the input, and reads what is stored already. It calls no model.
    pub fn open(mut session: Session, order: Order) -> Result<Self> {
        let Order { limits, options, .. } = order;
        if options.no_sandbox {
            return Err(BenchError::Input(
                "without the sandbox, agents could read the answers; drop --no-sandbox".into(),
            ));
        }
        let (tasks, sources) = (tasks::read(order.tasks)?, Sources::new(order.repos)?);
        let agents = session.cast(&options)?;
        let store = Store::open(order.out)?;

        let file = order.tasks.canonicalize().map_err(BenchError::at(order.tasks))?;
        let mut hide = sources.places(&tasks);
        // The tasks file may have been committed.
        hide.extend(file.parent().and_then(git_dir_around));
        hide.extend([file, store.root.clone()]);
        refuse_openings(&session, &hide)?;
        // A run keeps what it was started with, and the files may have moved since.
        session.host.user.sandbox.hide.extend(hide.clone());

        let tasks = tasks.into_iter().map(|task| recall(&store, &task).map(|progress| (task, progress)));
        let tasks = tasks.collect::<Result<Vec<_>>>()?;
        let setup = json!({"agents": agents, "flags": limits, "limits": session.host.user.limits});
        store.record_setup(&setup, tasks.iter().any(|(_, progress)| !progress.arms.is_empty()))?;
        let options = Options { hide, no_pr: true, ..options };
        Ok(Self { tasks, agents, shared: Shared { session, store, sources, limits, options } })
    }

    /// Works on each task that has no score yet. `began` hears a task's id and step, and `ended` its result.
    pub fn run(&mut self, began: impl Fn(&str, &str), ended: impl Fn(&Row)) -> Result<()> {
        self.publish()?;
        for index in 0..self.tasks.len() {
            let (task, progress) = &mut self.tasks[index];
            if !progress.row(&task.id).arms.is_empty() {
                continue;
            }
            progress.unscored = None;
            match self.shared.work(task, progress, &|step| began(&task.id, step)) {
                Ok(()) => {}
                // Ctrl-C also reaches the git commands in the terminal's process group.
                Err(_) if self.shared.session.interruption.is_cancelled() => return Err(interrupted()),
                Err(error) if error.is_the_tasks_own() => progress.unscored = Some(error.to_string()),
                Err(error) => return Err(error),
            }
            self.shared.store.save(&result_file(task), progress)?;
            self.shared.remove_checkouts(task, progress)?;
            ended(&progress.row(&task.id));
            self.publish()?;
        }
        Ok(())
    }

    pub fn report(&self) -> Report {
        Report::of(self.agents.clone(), self.tasks.iter().map(|(task, progress)| progress.row(&task.id)).collect())
    }

    /// Writes the report, and each arm's predictions.
    fn publish(&self) -> Result<()> {
        // The harness makes a folder of this name.
        let words = self.agents[Role::Implement.name()].split(|c: char| !c.is_ascii_alphanumeric() && c != '.');
        let author = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
        for arm in Arm::BOTH {
            let name = format!("{}-{author}", arm.name());
            let lines = self.tasks.iter().filter_map(|(task, progress)| {
                let line = json!({"instance_id": task.id, "model_name_or_path": name, "model_patch": progress.prediction(arm)?});
                Some(format!("{line}\n"))
            });
            self.shared.store.write(&format!("predictions-{}.jsonl", arm.name()), &lines.collect::<String>())?;
        }
        self.shared.store.save("report.json", &self.report())
    }
}

impl Shared {
    fn folder(&self, task: &Task) -> PathBuf {
        self.store.root.join("tasks").join(&task.id)
    }

    fn work(&mut self, task: &Task, progress: &mut Progress, began: &dyn Fn(&str)) -> Result<()> {
        let folder = self.folder(task);
        let Self { session, store, sources, limits, options } = self;
        let begin = |step| {
            began(step);
            if session.interruption.is_cancelled() { Err(interrupted()) } else { Ok(()) }
        };
        begin("set-up")?;
        if progress.arms.is_empty() {
            // What is there may be from an earlier version of the task.
            remove_tree(&folder).map_err(BenchError::at(&folder))?;
        }
        let checkout = sources.checkout(session, task, &folder.join("repository"))?;
        let mut site = session.site_in(&folder.join("scorer"), &checkout, limits, options)?;
        // The gate of the task's run must never work in a checkout that has held the answers.
        site.allowed.hide.push(std::mem::replace(&mut site.dirs.cache, folder.join("scorer/cache")));
        let scorer = Scorer::new(task, site, &session.interruption)?;
        scorer.check_task()?;

        let assignment = Assignment { session, checkout: &checkout, ticket: &task.ticket, limits, options };
        for arm in Arm::BOTH {
            if progress.arms.entry(arm).or_default().work.is_some() {
                continue;
            }
            begin(arm.name())?;
            store.save(&result_file(task), progress)?;
            let start = Instant::now();
            let ended = match arm {
                Arm::Bare => assignment.bare(&folder.join("bare")),
                Arm::Proofrun => assignment.through_proofrun(&progress.run, &scorer),
            };
            let effort = progress.arms.entry(arm).or_default();
            effort.time += start.elapsed();
            let ended = ended.map(|(work, spent)| (effort.work, effort.spent) = (Some(work), spent));
            store.save(&result_file(task), progress)?;
            ended?;
        }
        // Only now does an agent's code meet the task's tests.
        begin("score")?;
        for effort in progress.arms.values_mut() {
            effort.score = effort.work.as_ref().map(|work| scorer.score(&work.patch)).transpose()?;
        }
        Ok(())
    }

    /// Removes the checkouts and environments that nothing needs any more. Logs and transcripts stay.
    fn remove_checkouts(&self, task: &Task, progress: &Progress) -> Result<()> {
        let bare = progress.prediction(Arm::Bare).map(|_| ["bare/desk", "bare/desk.saved"]);
        for name in bare.into_iter().flatten().chain(["scorer/cache"]) {
            let path = self.folder(task).join(name);
            remove_tree(&path).map_err(BenchError::at(&path))?;
        }
        Ok(())
    }
}

fn result_file(task: &Task) -> String {
    format!("tasks/{}/result.json", task.id)
}

fn recall(store: &Store, task: &Task) -> Result<Progress> {
    let digest = task.digest();
    match store.load::<Progress>(&result_file(task))? {
        Some(stored) if stored.digest == digest => Ok(stored),
        Some(stored) if !stored.arms.is_empty() => Err(BenchError::Input(format!(
            "the task {} has changed since it was run; remove {} to run it again",
            task.id,
            store.root.join("tasks").join(&task.id).display()
        ))),
        _ => Ok(Progress { digest, run: new_id(), ..Progress::default() }),
    }
}

/// In the sandbox, a path that the user has opened wins over a hidden one at or above it.
fn refuse_openings(session: &Session, hidden: &[PathBuf]) -> Result<()> {
    let allowed = &session.host.user.sandbox;
    let mut opened = allowed.read.iter().chain(&allowed.write).filter_map(|path| path.canonicalize().ok());
    match opened.find(|path| hidden.iter().any(|place| path.starts_with(place))) {
        Some(path) => Err(BenchError::Input(format!(
            "[sandbox] in your config.toml opens {}, where agents could read the answers; take it out",
            path.display()
        ))),
        None => Ok(()),
    }
}

fn interrupted() -> BenchError {
    BenchError::Halted(Halt::new(Reason::Interrupted, "The benchmark was interrupted."))
}
