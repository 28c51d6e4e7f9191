//! Real denials are explained, and ordinary failures are not.

use std::net::TcpListener;

use proofrun_sandbox::{Network, explain_denial};

use crate::harness::claims;
use crate::site::Site;

claims! {
    a_refused_write_names_the_folder_that_then_works: Promise(|it| it.confined_writes),
    a_hidden_file_names_the_read_setting: Promise(|it| it.hidden_files),
    an_unreachable_server_names_the_network_setting: Promise(|it| it.private_network),
    an_ignored_file_names_the_copy_setting: Any,
    a_withheld_variable_names_the_env_setting: Any,
    an_ordinary_failure_is_not_blamed_on_the_sandbox: Any,
}

fn explained(site: &Site, line: &str) -> String {
    let output = site.fails(&site.policy(), line);
    explain_denial(&output, &site.policy()).unwrap_or_else(|| panic!("no explanation of: {output}"))
}

fn a_refused_write_names_the_folder_that_then_works(site: &Site) {
    let (folder, line) =
        (site.path("home/my data"), "python3 -c 'import sys; open(sys.argv[1], \"w\")' $ROOT/home/'my data'/new");
    site.write(folder.join("old"), "");
    let policy = site.policy().read(&folder);
    let hint = explain_denial(&site.fails(&policy, line), &policy).unwrap();
    assert!(hint.contains(&format!("`write = [{folder:?}]` under `[sandbox]`")), "{hint}");
    site.ok(&site.policy().write(folder), line);
}

fn a_hidden_file_names_the_read_setting(site: &Site) {
    let file = site.write("home/.kube/config", "");
    let hint = explained(site, "cat ~/.kube/config");
    assert!(hint.contains(&format!("`read = [{file:?}]`")), "{hint}");
    site.ok(&site.policy().read(file), "cat ~/.kube/config");
}

fn an_unreachable_server_names_the_network_setting(site: &Site) {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    let hint =
        explained(site, &format!("python3 -c 'import socket; socket.create_connection((\"127.0.0.1\", {port}))'"));
    assert!(hint.contains("`network = \"host\"`"), "{hint}");
}

fn an_ignored_file_names_the_copy_setting(site: &Site) {
    site.write("checkout/.env", "");
    for line in ["python3 -c 'open(\".env\")'", "cat $PWD/.env", ". ./.env"] {
        let hint = explained(site, line);
        assert!(hint.contains("`copy = [\".env\"]`"), "{hint}");
    }
}

fn a_withheld_variable_names_the_env_setting(site: &Site) {
    for line in ["python3 -c 'import os; os.environ[\"DATABASE_URL\"]'", "set -u; echo $DATABASE_URL"] {
        let hint = explained(site, line);
        assert!(hint.contains("`env = [\"DATABASE_URL\"]`"), "{hint}");
    }
}

fn an_ordinary_failure_is_not_blamed_on_the_sandbox(site: &Site) {
    site.write("checkout/code.py", "");
    site.write(site.work.join("code.py"), "");
    let policy = site.policy().network(Network::Host);
    for output in [
        "E   assert 1 == 2",
        "ConnectionRefusedError: [Errno 111] Connection refused",
        "FileNotFoundError: [Errno 2] No such file or directory: 'never-existed.txt'",
        "FileNotFoundError: [Errno 2] No such file or directory: '/tmp/pytest-0/never-existed.txt'",
        "code.py:3: name not found",
        "/bin/sh: 1: ./script: Permission denied",
        "PermissionError: [Errno 13] Permission denied: '/tmp/pytest-of-me/pytest-0/locked'",
        "KeyError: 'NEVER_SET_ANYWHERE'",
        "KeyError: 'HOME'",
    ] {
        assert_eq!(explain_denial(output, &policy), None, "{output}");
    }
}
