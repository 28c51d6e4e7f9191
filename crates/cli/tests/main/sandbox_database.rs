//! A suite that needs a PostgreSQL on this machine's loopback and an ignored `.env`, through the gate.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, geteuid, kill_process};

use crate::stage::{Done, Stage};

const BACKENDS: &[&str] = if cfg!(target_os = "macos") { &["seatbelt"] } else { &["bubblewrap", "landlock"] };

const PRICES: &str = r#"import subprocess


def ask(query):
    with open(".env") as file:
        url = dict(line.strip().split("=", 1) for line in file)["DATABASE_URL"]
    done = subprocess.run(["psql", "-XtAc", query, url], capture_output=True, text=True)
    if done.returncode:
        raise ConnectionError(done.stderr)
    return done.stdout.strip()


def total(cents):
    return int(ask(f"select sum(n) from unnest(array{cents}) n"))
"#;
const OLD_TESTS: &str = "from prices import total\n\n\ndef test_total():\n    assert total([150, 250]) == 400\n";
const NEW_TESTS: &str = "from prices import total\n\n\ndef test_refund():\n    assert total([500, -200]) == 300\n";

struct Postgres {
    server: Child,
    url: String,
}

impl Postgres {
    fn start(stage: &Stage) -> Self {
        let command = |program: &str| -> Command {
            // PostgreSQL refuses to run as root, so root goes by another id in a namespace of its own.
            let mut command = stage.command(if geteuid().is_root() { "unshare" } else { "env" });
            command.args(geteuid().is_root().then_some("--map-user=65534")).arg(program);
            command.arg("-D").arg(stage.root.join("database"));
            command
        };
        let made = command("initdb").args(["--no-sync", "--no-locale", "--auth=trust", "--username=shop"]).output();
        let made = Done::from(made.unwrap());
        assert_eq!(made.code, 0, "initdb failed; scripts/test installs PostgreSQL: {}", made.stderr);

        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
        let options = ["-F", "-h", "127.0.0.1", "-k", "", "-p", &port];
        let server = command("postgres").args(options).stderr(Stdio::piped()).spawn().unwrap();
        let mut postgres = Self { server, url: format!("postgresql://shop@127.0.0.1:{port}/postgres") };
        let mut log = BufReader::new(postgres.server.stderr.as_mut().unwrap()).lines();
        assert!(log.any(|line| line.unwrap().contains("ready to accept connections")), "PostgreSQL did not start");
        postgres
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.server), Signal::QUIT);
        let _ = self.server.wait();
    }
}

/// A project with these settings at its base, and a new test that is not committed yet.
fn shop(backend: &str, settings: &str) -> (Stage, Postgres) {
    let mut stage = Stage::new();
    stage.env.insert("PROOFRUN_SANDBOX".into(), backend.into());
    let postgres = Postgres::start(&stage);
    stage.commit(&[
        ("proofrun.toml", &format!("[[component]]\nname = \"shop\"\ntest = \"python3 -m pytest\"\n{settings}")),
        (".gitignore", ".env\n__pycache__/\n.pytest_cache/\n"),
        (".env", &format!("DATABASE_URL={}\n", postgres.url)),
        ("prices.py", PRICES),
        ("tests/test_total.py", OLD_TESTS),
    ]);
    stage.write(&[("tests/test_refund.py", NEW_TESTS)]);
    (stage, postgres)
}

fn check(stage: &Stage) -> Done {
    stage.proofrun(&["check", "--base", "HEAD"])
}

#[test]
fn with_network_and_copy_the_suite_judges_a_change_on_each_back_end() {
    for backend in BACKENDS {
        let (stage, _postgres) = shop(backend, "network = \"host\"\ncopy = [\".env\"]\n");
        check(&stage).expect(0);
        stage.write(&[("prices.py", &PRICES.replace("sum(n)", "max(n)"))]);
        let refused = check(&stage).expect(1);
        assert!((refused.stdout + &refused.stderr).contains("test_total"), "{backend}");
    }
}

#[test]
fn without_copy_the_failure_names_that_setting() {
    let (stage, _postgres) = shop(BACKENDS[0], "network = \"host\"\n");
    let refused = check(&stage).expect(1);
    assert!(format!("{}{}", refused.stdout, refused.stderr).contains("copy = [\".env\"]"), "{refused:#?}");
}

/// Only bubblewrap gives tests a loopback of their own.
#[cfg(target_os = "linux")]
#[test]
fn without_network_the_failure_names_that_setting() {
    let (stage, _postgres) = shop("bubblewrap", "copy = [\".env\"]\n");
    let refused = check(&stage).expect(1);
    assert!(format!("{}{}", refused.stdout, refused.stderr).contains("network = \"host\""), "{refused:#?}");
}
