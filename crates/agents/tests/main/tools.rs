//! What the built-in loop's tools can and cannot reach.

use std::os::unix::fs::symlink;

use proofrun_config::Role;
use serde_json::{Value, json};

use crate::bench::{Bench, playing};
use crate::model::{Step, tool};

/// Has a model make these calls in one turn, and returns their outputs.
fn outputs(bench: &mut Bench, calls: &[(&str, Value)]) -> Vec<String> {
    let calls = calls.iter().map(|(name, arguments)| (name.to_string(), arguments.to_string())).collect();
    let model = playing([Step::Use(calls), tool("submit", json!({}))]);
    bench.config = Bench::looping("openai", &model).config;
    bench.call();
    bench.outputs().iter().map(|output| output.trim_end_matches("[11 turns left.]").trim_end().into()).collect()
}

#[test]
fn files_are_written_edited_and_read_whatever_their_names() {
    let (mut bench, path) = (Bench::new(), "-new dir/$(touch x) 'é'.py");
    let calls = [
        ("write", json!({"path": path, "content": "a = 1\r\nb = 2\r\n"})),
        ("edit", json!({"path": path, "old": "1\nb = 2", "new": "1\nb = 3"})),
        ("read", json!({"path": path, "line": 2})),
    ];
    assert_eq!(outputs(&mut bench, &calls)[2], "2\tb = 3");
    assert_eq!(bench.read(&format!("worktree/{path}")), "a = 1\r\nb = 3\r\n");
    assert!(!bench.worktree.join("x").exists());
}

#[test]
fn no_tool_follows_a_link_or_a_path_out_of_the_policy() {
    let mut bench = Bench::new();
    let hidden = bench.write("state/held-out", "hidden 36550");
    symlink(&hidden, bench.worktree.join("link")).unwrap();
    symlink(hidden.parent().unwrap(), bench.worktree.join("folder")).unwrap();
    let paths = ["link", "folder/held-out", "../state/held-out", hidden.to_str().unwrap()];
    let tries = paths.iter().flat_map(|path| {
        ["read", "edit", "write"].map(|name| (name, json!({"path": path, "old": "hidden", "new": "x", "content": "x"})))
    });
    let outputs = outputs(&mut bench, &tries.collect::<Vec<_>>());
    assert!(outputs[0].starts_with("Error") && !outputs.concat().contains("36550"), "{outputs:?}");
    assert_eq!(bench.read("state/held-out"), "hidden 36550");
}

#[test]
fn a_reviewer_cannot_write_by_any_tool() {
    let mut bench = Bench::new();
    bench.role = Role::Review;
    let calls =
        [("write", json!({"path": "a", "content": ""})), ("shell", json!({"command": "touch a || echo refused"}))];
    let outputs = outputs(&mut bench, &calls);
    assert!(outputs[0].contains("no tool `write`") && outputs[1].contains("refused"), "{outputs:?}");
    assert!(!bench.worktree.join("a").exists());
}

#[test]
fn the_shell_has_the_projects_variables_and_neither_the_key_nor_the_hosts_network() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!(
        "(: </dev/tcp/127.0.0.1/{}) 2>/dev/null && echo reached || echo alone",
        listener.local_addr().unwrap().port()
    );
    let mut bench = Bench::new();
    let outputs = outputs(&mut bench, &[("shell", json!({"command": "env"})), ("shell", json!({"command": connect}))]);
    assert!(outputs[0].contains("PROJECT_SETTING=passed") && !outputs[0].contains(crate::bench::KEY));
    assert_eq!(outputs[1] == "alone", bench.sandbox.enforcement().private_network);
}

#[test]
fn long_output_keeps_its_head_and_tail_and_a_slow_or_odd_call_is_survived() {
    let calls = [
        ("shell", json!({"command": "seq 1000000"})),
        ("shell", json!({"command": "echo begun; sleep 600", "timeout": 2})),
        ("shell", json!({"command": "mkfifo pipe; printf '\\033[2J\\0' > binary"})),
        ("read", json!({"path": "pipe"})),
        ("write", json!({"path": "pipe", "content": "x"})),
        ("read", json!({"path": "binary"})),
        ("shell", json!({"command": "echo \u{1b}[2J\0"})),
    ];
    let mut bench = Bench::new();
    let outputs = outputs(&mut bench, &calls);
    assert!(outputs[0].starts_with("1\n2\n") && outputs[0].ends_with("\n1000000") && outputs[0].len() < 17_000);
    assert!(outputs[1].contains("out of time"), "{}", outputs[1]);
    assert!(outputs[3..7].iter().all(|output| output.starts_with("Error")), "{:?}", &outputs[3..]);
    assert!(!bench.trail.activity.concat().contains(char::is_control));
}
