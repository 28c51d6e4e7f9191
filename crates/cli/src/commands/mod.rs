//! The commands, each in the module of its kind.

mod batch;
mod bench;
mod check;
mod demo;
mod doctor;
mod ending;
mod fleet;
mod follow_up;
mod hook;
mod init;
mod inspect;
mod manual;
mod page;
mod retire;
mod run;
mod verify;

use std::path::PathBuf;

use clap::Subcommand;

use crate::exit::{Exit, Failure};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Take a ticket to a verified, signed branch and its pull request
    Run(run::Run),
    /// Make a red build green, or fix a reported bug
    Fix(run::Fix),
    /// Judge anybody's change with the gate alone, and no model
    Check(check::Args),
    /// Go on with a run that crashed, parked or stopped
    Resume(run::Resume),
    /// Revise a delivery: from your words or commits, review comments, failed CI or conflicts
    FollowUp(follow_up::FollowUp),
    /// Queue tickets for workers on other machines
    Submit(fleet::Submit),
    /// Take submitted tickets, until told to stop
    Worker(fleet::Worker),
    /// List runs, newest first
    Ls(inspect::Ls),
    /// Say where a run stands, and what to do next
    Show {
        #[command(flatten)]
        run: inspect::Anywhere,
        /// Write the run's web page as one file [default: to stdout]
        #[arg(long, value_name = "FILE", conflicts_with_all = ["json", "temporal"])]
        html: Option<Option<PathBuf>>,
    },
    /// Serve a live, read-only page of this machine's runs
    Ui(page::Ui),
    /// Print a run's audit trail
    Log(inspect::Log),
    /// Print a run's change so far
    Diff(inspect::Target),
    /// Stop a run, and keep its work
    Cancel(inspect::Anywhere),
    /// Remove caches, and the files of runs whose work is safe elsewhere
    Clean(retire::Clean),
    /// Write what is detected as a commented proofrun.toml
    Init(init::Init),
    /// Check git, the sandbox, agents, logins, components and the forge, without calling a model
    Doctor(doctor::Doctor),
    /// Check that a trusted key signed a commit's tree as having passed
    Verify(verify::Args),
    /// Print your public key
    Key,
    /// Make `check` the stop hook of Claude Code, Codex or Gemini CLI
    #[command(subcommand)]
    Hook(hook::Command),
    /// Measure an agent on SWE-bench tasks, bare and through proofrun
    Bench(bench::Bench),
    /// Watch a scripted agent cheat, get refused, and then fix the code
    Demo(demo::Demo),
    /// Print the script that completes proofrun's commands in a shell
    Completions(manual::Completions),
    /// Write the man pages into a folder
    Man(manual::Man),
}

impl Command {
    pub(crate) fn execute(self) -> Result<Exit, Failure> {
        match self {
            Self::Run(run) => run.execute(),
            Self::Fix(fix) => fix.execute(),
            Self::Resume(resume) => resume.execute(),
            Self::FollowUp(follow_up) => follow_up.execute(),
            Self::Submit(submit) => submit.execute(),
            Self::Worker(worker) => worker.execute(),
            Self::Ls(ls) => ls.execute(),
            Self::Show { run, html: None } => run.show(),
            Self::Show { run, html: Some(file) } => page::write(&run.target, file),
            Self::Ui(ui) => ui.execute(),
            Self::Log(log) => log.execute(),
            Self::Diff(target) => target.diff(),
            Self::Cancel(target) => retire::cancel(&target),
            Self::Clean(clean) => clean.execute(),
            Self::Init(init) => init.execute(),
            Self::Doctor(doctor) => doctor.execute(),
            Self::Check(args) => check::execute(&args),
            Self::Verify(args) => verify::execute(&args),
            Self::Key => verify::show_key(),
            Self::Hook(hook) => hook.execute(),
            Self::Bench(bench) => bench.execute(),
            Self::Demo(demo) => demo.execute(),
            Self::Completions(completions) => completions.execute(),
            Self::Man(man) => man.execute(),
        }
    }
}
