//! One real Gitea for all the tests, with a private repository for each.

use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};

use crate::stage::{Done, Stage, write_file};

const NOBODY: u32 = 65534;
const SCOPES: &str = "write:repository,write:issue,read:user";

pub(super) struct Gitea {
    pub(super) url: String,
    /// Owns the repositories, and reviews.
    pub(super) owner: String,
    /// proofrun's account, which has write access.
    pub(super) bot: String,
    /// The same account, without the scope to write to issues.
    pub(super) narrow: String,
    /// Has read access.
    pub(super) reader: String,
    /// Stops the server and removes its folder when this process ends, which closes its input.
    _keeper: Child,
}

pub(super) static GITEA: LazyLock<Gitea> = LazyLock::new(|| {
    let tools = PathBuf::from(std::env::var_os("PROOFRUN_TOOLS").expect("run the tests through scripts/test"));
    let home = tempfile::tempdir().unwrap().keep();
    // The account that it runs as may not be able to reach the tools folder.
    let program = tools.join("bin/gitea").canonicalize().expect("scripts/test installs Gitea");
    if fs::hard_link(&program, home.join("gitea")).is_err() {
        assert!(Command::new("cp").arg(&program).arg(&home).status().unwrap().success());
    }
    if rustix::process::geteuid().is_root() {
        std::os::unix::fs::chown(&home, Some(NOBODY), Some(NOBODY)).unwrap();
    }
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let url = format!("http://127.0.0.1:{port}");
    let settings = format!(
        "[server]\nHTTP_ADDR=127.0.0.1\nHTTP_PORT={port}\nROOT_URL={url}/\nDISABLE_SSH=true\nOFFLINE_MODE=true\n\
         [database]\nDB_TYPE=sqlite3\nSQLITE_JOURNAL_MODE=WAL\nSQLITE_TIMEOUT=30000\n\
         [indexer]\nISSUE_INDEXER_TYPE=db\n[log]\nLEVEL=Warn\n\
         [security]\nINSTALL_LOCK=true\n[cron.update_checker]\nENABLED=false\n[api]\nMAX_RESPONSE_ITEMS=2\n"
    );
    let run = |script: &str| Done::from(shell(&home, script).env("SETTINGS", &settings).output().unwrap()).expect(0);
    run("mkdir -p custom/conf && echo \"$SETTINGS\" >custom/conf/app.ini && ./gitea migrate");
    let token = |command: String| {
        run(&format!("./gitea admin user {command}")).stdout.split_whitespace().last().unwrap().to_owned()
    };
    let account = |name: &str, scopes: &str| {
        let create = "create --random-password --must-change-password=false --access-token";
        token(format!("{create} --access-token-scopes {scopes} --username {name} --email {name}@example.com"))
    };
    let (owner, bot, reader) = (account("owner", "all"), account("bot", SCOPES), account("reader", SCOPES));
    let narrow =
        token("generate-access-token -u bot -t narrow --scopes write:repository,read:issue,read:user --raw".into());
    let mut keeper = shell(&home, "./gitea web >log 2>&1 & read -r _; kill -9 $!; wait; rm -rf \"$HOME\"");
    let _keeper = keeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually("Gitea starts", || client().get(format!("{url}/api/healthz")).call().is_ok());
    Gitea { url, owner, bot, narrow, reader, _keeper }
});

fn shell(home: &Path, script: &str) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", script]).current_dir(home).env_clear().env("PATH", "/usr/local/bin:/usr/bin:/bin");
    shell.env("HOME", home).env("GITEA_WORK_DIR", home).env("USER", "gitea");
    // Each push starts the program three more times, as hooks, and each would collect garbage on every core.
    shell.env("GOGC", "400").env("GOMAXPROCS", "1");
    // Gitea refuses to run as root.
    if rustix::process::geteuid().is_root() {
        shell.uid(NOBODY).gid(NOBODY);
    }
    shell
}

pub(super) fn client() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into()
}

/// Waits for something that Gitea does in the background.
#[track_caller]
pub(super) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    for _ in 0..1200 {
        if holds() {
            return;
        }
        thread::sleep(Duration::from_millis(100));
    }
    panic!("gave up waiting until {what}");
}

#[track_caller]
fn call(token: &str, method: &str, route: &str, body: &Value) -> Value {
    let request = ureq::http::Request::builder().method(method).uri(format!("{}/api/v1{route}", GITEA.url));
    let request = request.header("authorization", format!("token {token}")).header("content-type", "application/json");
    let mut response = client().run(request.body(body.to_string()).unwrap()).unwrap();
    let text = response.body_mut().read_to_string().unwrap();
    assert!(response.status().is_success(), "{method} {route}: {} {text}", response.status());
    serde_json::from_str(&text).unwrap_or_default()
}

/// A repository on the server, and a stage whose repository has it as `origin`.
pub(super) struct Hosted {
    pub(super) stage: Stage,
    /// `owner/name`.
    pub(super) path: String,
}

impl Hosted {
    pub(super) fn new(files: &[(&str, &str)]) -> Self {
        let stage = Stage::new();
        stage.commit(files);
        Self::of(stage)
    }

    pub(super) fn of(stage: Stage) -> Self {
        let hosted = Self::empty(stage);
        hosted.git_as_owner(&["push", "origin", "main"]);
        eventually("the first push is seen", || hosted.get("")["empty"] == false);
        hosted
    }

    pub(super) fn empty(stage: Stage) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!("app{}", COUNT.fetch_add(1, Ordering::Relaxed));
        call(&GITEA.owner, "POST", "/user/repos", &json!({"name": name, "private": true, "default_branch": "main"}));
        let mut hosted = Self { stage, path: format!("owner/{name}") };
        hosted.call("PUT", "/collaborators/bot", json!({"permission": "write"}));
        hosted.call("PUT", "/collaborators/reader", json!({"permission": "read"}));
        hosted.stage.env.insert("GITEA_TOKEN".into(), GITEA.bot.clone().into());
        hosted.stage.git(&["remote", "add", "origin", &format!("{}/{}.git", GITEA.url, hosted.path)]);
        hosted
    }

    #[track_caller]
    pub(super) fn git_as_owner(&self, arguments: &[&str]) -> String {
        let header = format!("http.extraHeader=Authorization: token {}", GITEA.owner);
        self.stage.git(&[&["-c", &header], arguments].concat())
    }

    /// Pushes a commit to a branch from a clone of the owner's own, and gives its id.
    pub(super) fn push_as_owner(&self, branch: &str, files: &[(&str, &str)]) -> String {
        let clone = self.clone_afresh();
        let git =
            |arguments: &[&str]| self.git_as_owner(&[&["-C", clone.path().to_str().unwrap()], arguments].concat());
        git(&["checkout", branch]);
        files.iter().for_each(|(name, text)| write_file(&clone.path().join(name), text));
        git(&["add", "-A"]);
        git(&["-c", "user.name=Owner", "-c", "user.email=owner@example.com", "commit", "-m", "Edit by hand"]);
        git(&["push", "origin", branch]);
        git(&["rev-parse", "HEAD"]).trim().into()
    }

    pub(super) fn clone_afresh(&self) -> tempfile::TempDir {
        let folder = tempfile::tempdir_in(&self.stage.root).unwrap();
        self.git_as_owner(&["clone", &format!("{}/{}.git", GITEA.url, self.path), folder.path().to_str().unwrap()]);
        folder
    }

    #[track_caller]
    pub(super) fn call_as(&self, token: &str, method: &str, route: &str, body: Value) -> Value {
        call(token, method, &format!("/repos/{}{route}", self.path), &body)
    }

    #[track_caller]
    pub(super) fn call(&self, method: &str, route: &str, body: Value) -> Value {
        self.call_as(&GITEA.owner, method, route, body)
    }

    #[track_caller]
    pub(super) fn get(&self, route: &str) -> Value {
        self.call("GET", route, Value::Null)
    }

    /// One field of each item of a list.
    #[track_caller]
    pub(super) fn each(&self, route: &str, field: &str) -> Vec<Value> {
        self.get(route).as_array().unwrap().iter().map(|item| item[field].clone()).collect()
    }

    pub(super) fn review(&self, token: &str, pull: u64, summary: &str, comments: &[(&str, u32, &str)]) {
        let comment = |&(path, line, body)| json!({"path": path, "new_position": line, "body": body});
        let comments: Vec<_> = comments.iter().map(comment).collect();
        let review = json!({"event": "COMMENT", "body": summary, "comments": comments});
        self.call_as(token, "POST", &format!("/pulls/{pull}/reviews"), review);
    }
}
