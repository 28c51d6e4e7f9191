//! What a change's commands can reach, through the gate. Every server is the test's own.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use crate::stage::{Stage, write_file};

const SETTINGS: &str = "[[component]]\nname = 'app'\nprepare = 'sh install.sh'\ntest = 'python3 -m pytest'\n";

/// A server's `host:port`, and how many requests it has had.
fn server() -> (String, impl Fn() -> usize) {
    let (server, requests) = (tiny_http::Server::http("127.0.0.1:0").unwrap(), Arc::new(AtomicUsize::new(0)));
    let (host, counted) = (server.server_addr().to_string(), Arc::clone(&requests));
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            counted.fetch_add(1, Ordering::SeqCst);
            let _ = request.respond(tiny_http::Response::empty(200));
        }
    });
    (host, move || requests.load(Ordering::SeqCst))
}

fn project(install: &str) -> Stage {
    let stage = Stage::new();
    let test = "def test_sum():\n    assert sum([1, 2]) == 3\n";
    let ignored = "__pycache__/\n.pytest_cache/\n";
    stage.commit(&[
        ("proofrun.toml", SETTINGS),
        ("install.sh", install),
        ("test_sum.py", test),
        (".gitignore", ignored),
    ]);
    stage.git(&["switch", "-c", "change"]);
    stage
}

#[test]
fn a_changes_prepare_reaches_what_the_bases_did_and_what_the_user_lists() {
    let ((mirror, _), (other, requests)) = (server(), server());
    let stage = project(&format!("curl -fs {mirror}"));
    let check = || stage.proofrun(&["check", "--base", "main", "--json"]);
    stage.commit(&[("install.sh", &format!("curl -fs {mirror} || exit; curl -fs {other}; true"))]);
    let done = check().expect(0);
    let cure = format!("`hosts = [\"{other}\"]` under `[sandbox]`");
    assert!(done.stderr.contains(&cure), "{}", done.stderr);
    assert_eq!(done.json()["commands"][0]["refused"], json!([other]));

    // The base's `prepare` does not run again, and where it went is still known.
    stage.commit(&[("install.sh", &format!("curl -fs {mirror} && curl -fs {other}"))]);
    let done = check().expect(1);
    assert!(
        done.json()["findings"].to_string().contains(&format!("refused to connect to {other}.")),
        "{}",
        done.stdout
    );
    assert_eq!(requests(), 0);

    stage.configure(&format!("[sandbox]\nhosts = ['{other}']"));
    check().expect(0);
    assert_ne!(requests(), 0);
}

/// Its base installs Python's packages and npm's, the second from a mirror.
fn project_with_mirror() -> Stage {
    let stage = project("");
    stage.git(&["switch", "main"]);
    let npmrc = "registry=https://mirror.example:8443/\n//mirror.example:8443/a/:_authToken=${MIRROR}\n";
    stage.commit(&[("web/package.json", "{}"), ("web/.npmrc", npmrc), ("docs/requirements.txt", "")]);
    stage.git(&["switch", "-C", "change"]);
    stage
}

#[test]
fn logins_in_variables_reach_prepare_alone_and_nothing_that_it_wrote_keeps_one() {
    let mut stage = project_with_mirror();
    write_file(&stage.root.join("home/.npmrc"), "//mirror.example:8443/b/:_authToken=${GITHUB_TOKEN}\n");
    for (name, value) in [
        ("MIRROR", "made-up-1d09c7e41b"),
        ("UV_INDEX_OURS_PASSWORD", "made-up-2d09c7e41b"),
        ("GITHUB_TOKEN", "made-up-3d09c7e41b"),
        ("OTHER", "made-up-4d09c7e41b"),
        ("CARGO_REGISTRIES_OURS_TOKEN", "made-up-5d09c7e41b"),
        ("HTTPS_PROXY", &format!("http://me:made-up-6d09c7e41b@{}", server().0)),
    ] {
        stage.env.insert(name.into(), value.into());
    }
    let install = "test \"$GITHUB_TOKEN$OTHER$CARGO_REGISTRIES_OURS_TOKEN\" = '' &&
        echo $MIRROR $UV_INDEX_OURS_PASSWORD made-up-6d09$(echo c7e41b) | tee kept.txt >~/debug.log";
    let test = "import os\nfrom pathlib import Path\n\n\ndef test_swept():
    assert Path('kept.txt').read_text().split() == ['[redacted]'] * 3
    assert not (Path.home() / 'debug.log').exists() and 'MIRROR' not in os.environ\n";
    let npmrc = "//mirror.example:8443/:_authToken=${OTHER}\n";
    stage.commit(&[("install.sh", install), ("test_swept.py", test), ("web/.npmrc", npmrc)]);
    stage.proofrun(&["check", "--base", "main"]).expect(0);
}

#[test]
fn a_mirrors_password_reaches_prepare_and_is_masked_in_what_it_prints() {
    let mut stage = project_with_mirror();
    write_file(&stage.root.join("home/.npmrc"), "//mirror.example:8443/:_authToken=made-up-5d09c7e41b\n");
    stage.env.insert("PIP_INDEX_URL".into(), "https://me:made-up-e41b5d09c7@mirror.example/simple".into());
    stage.commit(&[("install.sh", "echo error: $(cat ~/.npmrc) $PIP_INDEX_URL; false")]);
    let done = stage.proofrun(&["check", "--base", "main"]).expect(1);
    assert!(done.stdout.contains("_authToken=[redacted] https://me:[redacted]@"), "{}", done.stdout);
}

#[test]
fn what_one_change_writes_to_its_home_does_not_reach_the_next() {
    let stage = project("");
    for name in ["first", "second"] {
        let body = format!("    (Path.home() / '{name}').touch()\n    assert (Path.home() / 'first').exists()\n");
        stage.write(&[("test_home.py", &format!("from pathlib import Path\n\n\ndef test_home():\n{body}"))]);
        stage.proofrun(&["check", "--base", "main"]).expect(i32::from(name == "second"));
    }
}
