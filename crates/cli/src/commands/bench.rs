//! `proofrun bench`: one agent on SWE-bench tasks, bare and through proofrun.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use console::Color;
use proofrun_bench::{BenchError, Order, Report, Row, Tally, Verdict};
use proofrun_driver::{Host, Origin, Request};
use proofrun_engine::{Options, Route};

use super::run::{Start, session};
use crate::exit::{Exit, Failure};
use crate::terminal::display::{clip_lines, count, duration, indent, plural};
use crate::terminal::{inert, say, show, show_json, status};

/// How much of the reason why a task is unscored is shown. The report has all of it.
const REASON_LINES: usize = 6;

#[derive(Args)]
pub(crate) struct Bench {
    /// Tasks in SWE-bench's format, one JSON object a line
    #[arg(value_name = "TASKS.jsonl")]
    tasks: PathBuf,
    /// The folder for results and predictions; name it again to go on
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// A folder of clones, named OWNER__NAME, OWNER/NAME or NAME [default: clone from GitHub]
    #[arg(long, value_name = "DIR")]
    repos: Option<PathBuf>,
    #[command(flatten)]
    start: Start,
}

impl Bench {
    pub(crate) fn execute(self) -> Result<Exit, Failure> {
        let Request { limits, options, .. } =
            self.start.request(Route::Run, None, Origin::Given, Options::default())?;
        let order = Order { tasks: &self.tasks, out: &self.out, repos: self.repos.as_deref(), limits, options };
        let mut bench =
            proofrun_bench::Bench::open(session(Host::load(crate::terminal::tell)?, self.start.drive.wait)?, order)?;
        let status = |word: &str, text: &str| say(status(word, Color::Magenta, text));
        let outcome = bench.run(|task, step| status(step, task), |row| status("task", &line(row)));
        let report = bench.report();
        say("");
        if self.start.drive.json {
            say(table(&report));
            show_json(&report);
        } else {
            show(table(&report));
        }
        outcome.map_err(|error| Failure::from(error).hint("the same command goes on, and pays for nothing twice"))?;
        say(inert(&format!("The report and each arm's predictions are in {}", self.out.display())));
        Ok(if report.scored == 0 { Exit::Refused } else { Exit::Success })
    }
}

impl From<BenchError> for Failure {
    fn from(error: BenchError) -> Self {
        match error {
            BenchError::Input(problem) => Self::bad_input(problem),
            BenchError::Drive(error) => error.into(),
            BenchError::Halted(halt) => halt.into(),
            other => Self::fault(other),
        }
    }
}

fn line(row: &Row) -> String {
    if let Some(why) = &row.unscored {
        return format!("{}: unscored\n{}", row.instance_id, indent(&clip_lines(why, REASON_LINES), 13));
    }
    let arms = row.arms.iter().map(|(arm, result)| {
        let verdict = match result.verdict {
            Verdict::Resolved => "resolved it",
            Verdict::FalseDone => "was falsely done",
            Verdict::GaveUp => "gave up",
        };
        format!("{} {verdict}", arm.name())
    });
    format!("{}: {}", row.instance_id, arms.collect::<Vec<_>>().join(", "))
}

fn table(report: &Report) -> String {
    let Report { scored, unscored, pending, .. } = report;
    let pending = if *pending > 0 { format!(", {pending} still to run") } else { String::new() };
    let mut lines = vec![format!("{} scored, {unscored} unscored{pending}", plural(*scored as u64, "task"))];
    let mut add = |label: &str, cells: Vec<String>| {
        lines.push(cells.iter().fold(format!("{label:<20}"), |line, cell| format!("{line}{cell:>14}")));
    };
    if *scored > 0 {
        let each = |cell: fn(&Tally) -> String| report.arms.values().map(cell).collect::<Vec<_>>();
        add("", report.arms.keys().map(|arm| arm.name().into()).collect());
        add("resolved", each(|arm| arm.resolved.to_string()));
        add("false \"done\"", each(|arm| arm.false_done.to_string()));
        add("gave up", each(|arm| arm.gave_up.to_string()));
        add("  with a fix in hand", each(|arm| arm.gave_up_on_a_fix.to_string()));
        add("cost", each(|arm| arm.bill.cost.map_or("unknown".into(), |cost| format!("${cost:.2}"))));
        add("tokens", each(|arm| arm.bill.tokens.map_or("unknown".into(), count)));
        add("time", each(|arm| duration(Duration::from_secs_f64(arm.bill.seconds))));
    }
    lines.join("\n")
}
