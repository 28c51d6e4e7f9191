//! `proofrun submit`. Every ticket is read before any is sent, so that a typing error submits nothing.

use std::collections::BTreeSet;
use std::path::Path;

use proofrun_driver::Host;
use proofrun_engine::Route;
use proofrun_fleet::{Origin, Submitted};
use proofrun_sandbox::Cancel;

use super::Submit;
use super::reach::{follow, print};
use crate::commands::run::parse;
use crate::exit::{Exit, Failure};
use crate::terminal::{inert, say};

impl Submit {
    pub(crate) fn execute(self) -> Result<Exit, Failure> {
        let Self { mut tickets, message, label, server, round, course, start } = self;
        let (host, here) = (Host::load(crate::terminal::tell)?, Path::new("."));
        let options = course.options();
        let (origin, secrets) = Origin::of(here)?;
        if let Some(label) = label {
            tickets.extend(host.labelled_tickets(here, &label, &Cancel::new())?.into_iter().map(|ticket| ticket.name));
        }
        let mut requests = Vec::new();
        for name in tickets {
            requests.push((start.read(&name, &options)?, Some(name)));
        }
        if let Some(text) = message {
            requests
                .push((start.request(Route::Run, Some(parse(text.as_bytes())?), Default::default(), options)?, None));
        }
        if requests.iter().any(|(request, _)| request.options.no_sandbox) {
            return Err(Failure::bad_input("--no-sandbox is for a worker's owner to give, to `proofrun worker`"));
        }

        let fleet = server.connect(host)?;
        let (mut ids, mut awaited) = (BTreeSet::new(), Vec::new());
        for (request, name) in requests {
            let Submitted { report, is_new } = fleet.submit(&origin, &secrets, request, round)?;
            if !ids.insert(report.id.clone()) {
                continue;
            }
            let what = if is_new { format!("queued on {}", fleet.task_queue()) } else { "submitted before".into() };
            say(inert(&format!("{} {what}: {}", report.id, report.title)));
            if start.drive.wait {
                awaited.push((report.id, name));
            } else {
                print(&report, name.as_deref(), start.drive.json);
            }
        }
        follow(&fleet, &awaited, start.drive.json)
    }
}
