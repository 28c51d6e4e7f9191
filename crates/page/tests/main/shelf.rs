//! A state folder whose runs are written event by event, and a site that serves it.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread;

use proofrun_config::{Dirs, Limits, UserConfig};
use proofrun_driver::Host;
use proofrun_journal::{Journal, Listing};
use proofrun_page::{Site, standalone};
use serde_json::{Value, json};

pub(crate) struct Shelf {
    pub(crate) host: Host,
    /// That of the list, token included.
    pub(crate) address: String,
    _folder: tempfile::TempDir,
}

/// A run that is being written. It counts as driven until it is dropped.
pub(crate) struct Run {
    id: String,
    /// What stands in every field that a ticket, an agent, a test or a forge can fill.
    text: String,
    pub(crate) summary: Value,
    journal: Journal,
    _lock: File,
}

impl Shelf {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [state, cache, config] = ["state", "cache", "config"].map(|name| folder.path().join(name));
        let host =
            Host { dirs: Dirs { state, cache, config, ..Dirs::default() }, user: UserConfig::default(), tell: |_| {} };
        let site = Site::bind(host.clone(), 0).unwrap();
        let address = site.address();
        thread::spawn(move || site.serve());
        Self { host, address, _folder: folder }
    }

    /// A run of a ticket with two criteria.
    pub(crate) fn start(&self, id: &str, text: &str) -> Run {
        self.start_with(id, text, "run", json!({"title": text, "text": text, "criteria": [text, text]}))
    }

    pub(crate) fn start_with(&self, id: &str, text: &str, route: &str, ticket: Value) -> Run {
        let folder = self.host.dirs.state.join("runs").join(id);
        fs::create_dir_all(&folder).unwrap();
        let lock = File::create(folder.join("lock")).unwrap();
        lock.lock().unwrap();
        let summary = json!({
            "id": id, "outcome": "running", "title": text, "command": route, "repository": format!("/{text}"),
            "started_at": "2020-01-01T00:00:00Z", "tokens": 0,
        });
        let charter = json!({
            "route": route, "ticket": ticket, "key": id,
            "repository": text, "base": "0123456789abcdef", "base_tree": "base", "branch": text,
            "limits": Limits::resolve(3, &[]), "options": {},
        });
        let listing = Listing { id: id.into(), repository: text.into(), key: id.into(), summary: summary.to_string() };
        let journal = Journal::open(&self.host.dirs.state).unwrap();
        journal.start(&listing, json!({"event": "started", "charter": charter}).to_string()).unwrap();
        Run { id: id.into(), text: text.into(), summary, journal, _lock: lock }
    }

    pub(crate) fn standalone(&self, id: &str) -> String {
        standalone(&self.host, &self.host.named(id).unwrap()).unwrap()
    }

    /// The site's host and port, and its token.
    pub(crate) fn parts(&self) -> (&str, &str) {
        self.address["http://".len()..].trim_end_matches('/').split_once('/').unwrap()
    }

    /// The status, and the whole response.
    pub(crate) fn send(&self, method: &str, path: &str, headers: &str) -> (u16, String) {
        let (mut stream, mut response) = (TcpStream::connect(self.parts().0).unwrap(), String::new());
        stream.write_all(format!("{method} {path} HTTP/1.0\r\n{headers}\r\n").as_bytes()).unwrap();
        stream.read_to_string(&mut response).unwrap();
        (response[9..12].parse().unwrap(), response)
    }

    pub(crate) fn get(&self, page: &str) -> (u16, String) {
        let (host, token) = self.parts();
        self.send("GET", &format!("/{token}/{page}"), &format!("Host: {host}\r\n"))
    }
}

impl Run {
    pub(crate) fn push(&mut self, event: Value) -> &mut Self {
        let (id, summary) = (self.id.clone(), self.summary.to_string());
        let listing = Listing { key: id.clone(), id, repository: self.text.clone(), summary };
        self.journal.append(&listing, event.to_string()).unwrap();
        self
    }

    pub(crate) fn note(&mut self, about: &str, detail: Value) -> &mut Self {
        self.push(json!({"event": "noted", "about": about, "detail": detail}))
    }

    pub(crate) fn hear(&mut self, record: Value, spent: Value) -> &mut Self {
        self.push(json!({"event": "heard", "conversation": 0, "record": record, "spent": spent}))
    }

    pub(crate) fn end(&mut self, outcome: Value) -> &mut Self {
        self.push(json!({"event": "ended", "outcome": outcome}))
    }

    /// Begins an agent's step, in which 110 tokens are spent. Only the planner's price is known.
    pub(crate) fn call(&mut self, job: Value, task: Value) -> &mut Self {
        let text = &self.text.clone();
        let spent =
            json!({"tokens": 110, "cost": if job == "plan" { 0.25 } else { 0.0 }, "unpriced": u8::from(job != "plan")});
        let call = json!({"id": "1", "name": text, "arguments": json!({"command": text}).to_string()});
        self.begin(json!({"name": "agent", "job": job, "task": task, "attempt": 1, "conversation": 0}))
            .push(json!({"event": "assigned", "who": {"name": text, "kind": "openai", "model": text}}))
            .hear(json!({"type": "prompt", "role": "plan", "text": format!("{text}\n").repeat(9)}), Value::Null)
            .hear(json!({"type": "reply", "text": text, "calls": [call]}), spent)
            .hear(json!({"type": "tool-output", "id": "1", "text": text, "failed": true}), Value::Null)
    }

    /// Steps 1 to 3: a plan with a unit for each criterion, their tests, and the probe.
    pub(crate) fn design(&mut self) -> &mut Self {
        let text = &self.text.clone();
        let units = [1, 2].map(|number| json!({"title": text, "kind": "code", "files": [text], "criteria": [number]}));
        let claims =
            [1, 2].map(|n| json!({"criterion": n, "file": format!("{n}{text}"), "name": text, "held_out": n == 2}));
        let suite = json!({"tree": "tests", "claims": claims, "test_changes": [], "frozen": []});
        self.call(json!("plan"), json!({"plan": 0}))
            .end(json!({"is": "planned", "plan": {"summary": text, "units": units}}));
        self.call(json!("tests"), json!("tests")).end(json!({"is": "wrote", "suite": suite}));
        self.begin(json!({"name": "probe"})).end(json!({"is": "probed", "suite": suite}))
    }

    pub(crate) fn implement(&mut self, unit: usize) -> &mut Self {
        self.call(json!("implement"), json!({"unit": unit}))
    }

    /// Ends the implementer's step, and takes the gate's. It refuses if some `red` criteria are named.
    pub(crate) fn verify(&mut self, unit: usize, red: &[u32]) -> &mut Self {
        let text = &self.text.clone();
        let patch = format!("diff --git a/{text} b/{text}\n@@ -1,2 +1,2 @@ {text}\n {text}\n-{text}\n+{text}\n");
        let command =
            json!({"component": text, "check": "test", "command": text, "exit": 1, "millis": 5, "output": text});
        let finding = json!({
            "code": "mutant-survived", "blocking": !red.is_empty(), "file": text, "line": 1, "message": text, "before": text,
            "after": text, "excerpt": text, "help": text, "requirement": 1,
        });
        let pass = json!({
            "is": "passed", "work": "work", "tree": "work", "test_changes": [{"path": text, "reason": text}],
            "extra_files": [], "notes": [], "next_started": false,
        });
        let failure = json!({"is": "failed", "signature": "", "text": text, "criteria": red, "widen_only": false});
        self.end(json!({"is": "implemented", "tree": "work", "result": {"summary": text}, "capped": false}))
            .begin(json!({"name": "verify", "task": {"unit": unit}, "full": unit == 1, "occasion": "round"}))
            .note("diff", json!({"patch": patch}))
            .note("commands", json!([command]))
            .note("verdict", json!({"findings": [finding]}))
            .end(if red.is_empty() { pass } else { failure })
    }

    pub(crate) fn deliver(&mut self, pull_request: &str) {
        let text = &self.text.clone();
        self.call(json!({"review": {"part": 0}}), json!({"review": 0}))
            .end(json!({"is": "reviewed", "parts": 1, "findings": [{"blocking": false, "text": text, "file": text}]}))
            .begin(json!({"name": "publish"}))
            .note("warning", json!(text))
            .end(json!({"is": "published", "publication": {"url": pull_request, "draft": [text], "ci": text}}));
        for (name, value) in [("outcome", "delivered"), ("branch", text), ("pull_request", pull_request)] {
            self.summary[name] = json!(value);
        }
        self.push(json!({"event": "finished"}));
    }

    pub(crate) fn halt(&mut self, outcome: &str, reason: &str) -> &mut Self {
        let text = &self.text.clone();
        for (name, value) in [("outcome", outcome), ("reason", reason), ("detail", text), ("unverified", text)] {
            self.summary[name] = json!(value);
        }
        self.push(json!({"event": "halted", "halt": {"reason": reason, "detail": text}}))
    }

    pub(crate) fn begin(&mut self, step: Value) -> &mut Self {
        self.push(json!({"event": "began", "step": step}))
    }
}

/// The words of the element with this id, up to the first `until`.
#[track_caller]
pub(crate) fn words_of(page: &str, id: &str, until: &str) -> String {
    let (_, from) = page.split_once(&format!("id=\"{id}\"")).unwrap_or_else(|| panic!("no {id} in {page}"));
    let pieces = from.split(until).next().unwrap().split('<').filter_map(|piece| Some(piece.split_once('>')?.1));
    pieces.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ").replace("&#x2f;", "/")
}
