//! Pushing, to a bare repository behind a stand-in for `ssh`, and to scripted HTTP servers.

use std::fs;
use std::path::Path;
use std::process::Command;

use proofrun_forge::{ForgeError, Remote};
use serde_json::Value;
use tempfile::TempDir;

use crate::server::{Server, TOKEN, on, services};

struct Clone(TempDir);

fn git(root: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(root).env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    // Git passes the host and then the command, which this runs here.
    git.env("GIT_SSH_COMMAND", "sh -c 'eval \"$2\"' ssh").env("GIT_SSH_VARIANT", "simple");
    git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]);
    git
}

impl Clone {
    fn new() -> Self {
        let clone = Self(tempfile::tempdir().unwrap());
        clone.git(&["init", "-b", "main"]);
        clone.git(&["init", "--bare", "team/app.git"]);
        clone
    }

    fn git(&self, arguments: &[&str]) -> String {
        let output = git(self.0.path()).args(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    fn commit(&self, content: &str, message: &str) -> String {
        fs::write(self.0.path().join("file"), content).unwrap();
        self.git(&["add", "file"]);
        self.git(&["commit", "--allow-empty", "-m", message]);
        self.git(&["rev-parse", "HEAD"])
    }

    fn remote(&self, kind: &str, site: &str, url: &str) -> Remote {
        self.git(&["remote", "add", "origin", url]);
        let services = services(
            &format!("[forge]\nkind = '{kind}'\nurl = '{site}'\ntoken_env = 'MY_TOKEN'"),
            &[("MY_TOKEN", TOKEN)],
        );
        let root = self.0.path().to_owned();
        services.remote(&services.project(url).unwrap(), "origin", url, move || git(&root)).unwrap()
    }

    fn over_ssh(&self) -> Remote {
        self.remote("gitea", "http://127.0.0.1", "git@127.0.0.1:team/app.git")
    }
}

#[test]
fn a_push_may_be_repeated_but_replaces_only_the_tip_that_it_was_told_of() {
    let clone = Clone::new();
    let (remote, ours) = (clone.over_ssh(), clone.commit("1", "Ours"));
    remote.check_access(&ours, "work").unwrap();
    assert_eq!(remote.fetch("work").unwrap(), None);
    for _ in 0..2 {
        remote.push(&ours, "work", None).unwrap();
    }
    let theirs = clone.commit("2", "Theirs");
    clone.git(&["push", "team/app.git", "HEAD:work"]);
    clone.git(&["checkout", "--orphan", "again"]);
    let rerun = clone.commit("3", "Rerun");
    for replacing in [None, Some(ours.as_str())] {
        assert!(matches!(remote.push(&rerun, "work", replacing), Err(ForgeError::Overtaken { .. })));
    }
    assert_eq!(remote.fetch("work").unwrap(), Some(theirs.clone()));
    remote.push(&rerun, "work", Some(&theirs)).unwrap();
    assert_eq!(clone.git(&["-C", "team/app.git", "rev-parse", "work"]), rerun);
}

#[test]
fn over_http_the_token_replaces_a_checkouts_own_header_and_follows_no_redirect() {
    let elsewhere = Server::start(None, []);
    let refs = |status| on("GET /info/refs?service=git-receive-pack", status, Value::Null);
    let moved =
        refs(302).header("location", &format!("{}/team/app.git/info/refs?service=git-receive-pack", elsewhere.url));
    let server = Server::start(None, [moved, refs(401), refs(403), refs(503), refs(503), refs(503)]);
    let clone = Clone::new();
    clone.git(&["config", &format!("http.{}/.extraheader", server.url), "Authorization: left by a checkout"]);
    let (remote, commit) =
        (clone.remote("gitea", &server.url, &format!("{}/team/app.git", server.url)), clone.commit("1", "One"));
    let error = || remote.check_access(&commit, "work").unwrap_err();
    assert!(matches!(error(), ForgeError::Git { .. }));
    assert!(matches!(error(), ForgeError::WrongToken { .. }));
    assert!(matches!(error(), ForgeError::MissingScope { .. }));
    assert!(error().is_transient());
    assert!(server.seen().iter().all(|seen| seen.authorization.as_ref().unwrap().starts_with("Basic ")));
    assert!(elsewhere.seen().is_empty());
}

#[test]
fn a_gitlab_remote_without_its_ending_is_reached_where_no_redirect_is_needed() {
    for ending in ["", "/", ".git"] {
        let server =
            Server::start(None, [on("GET /team/app.git/info/refs?service=git-receive-pack", 403, Value::Null)]);
        let clone = Clone::new();
        let remote = clone.remote("gitlab", &server.url, &format!("{}/team/app{ending}", server.url));
        let commit = clone.commit("1", "One");
        assert!(matches!(remote.check_access(&commit, "work"), Err(ForgeError::MissingScope { .. })));
        assert!(server.seen()[0].authorization.is_some());
    }
}

#[test]
fn a_fetch_gives_the_tip_while_another_run_is_updating_the_same_ref() {
    let (clone, other) = (Clone::new(), Clone::new());
    let (remote, tip) = (clone.over_ssh(), other.commit("1", "Theirs"));
    other.git(&["push", clone.0.path().join("team/app.git").to_str().unwrap(), "main"]);
    let refs = clone.0.path().join(".git/refs/remotes/origin");
    fs::create_dir_all(&refs).unwrap();
    fs::write(refs.join("main.lock"), "").unwrap();
    assert_eq!(remote.fetch("main").unwrap().as_ref(), Some(&tip));
    assert_eq!(clone.git(&["show", &format!("{tip}:file")]), "1");
}
