//! The gate as a process: its timeout, its end, and what it will sign.

use std::time::Duration;

use proofrun_gate::{Gate, GateError, Judge, Pool, Progress};
use proofrun_model::Check;
use proofrun_receipt::Envelope;
use proofrun_sandbox::Cancel;
use serde_json::json;

use crate::shop::{BUGGY, Expect, FIXED, Shop};

claims![
    a_change_that_hangs_is_stopped_and_refused,
    cancelling_ends_the_gate_and_frees_its_bench,
    a_gate_that_is_killed_is_a_crash_and_no_verdict,
    one_process_answers_question_after_question_but_never_signs,
    only_the_gates_own_evidence_is_signed,
];

fn hanging() -> String {
    BUGGY.replace("return sum", "__import__('time').sleep(600)\n    return sum")
}

fn a_change_that_hangs_is_stopped_and_refused() {
    let mut shop = Shop::cart("", &[]);
    // The base is not held to it, and it grows to three times what the base took.
    shop.site.timeout = Duration::from_millis(1);
    shop.judge(&[("cart.py", &hanging())]).blocked_by(&["timed-out"]);
}

/// Judges a change that never ends, and calls `interrupt` once its tests have begun.
fn interrupted(shop: &Shop, cancel: &Cancel, interrupt: impl Fn() + Send + Sync) -> GateError {
    let gate = Gate::new(shop.site.clone()).with_cancel(cancel).with_progress(|progress| {
        if matches!(progress, Progress::Started { on_base: false, check, .. } if *check == Check::Test) {
            interrupt();
        }
    });
    gate.judge(Judge { tree: shop.tree(&[("cart.py", &hanging())]), ..Judge::default() }).unwrap_err()
}

fn cancelling_ends_the_gate_and_frees_its_bench() {
    let (shop, cancel) = (Shop::cart("", &[]), Cancel::new());
    assert_eq!(interrupted(&shop, &cancel, || cancel.cancel()), GateError::Cancelled);
    shop.judge(&[("cart.py", FIXED)]).passes();
    assert!(
        !walkdir::WalkDir::new(&shop.site.dirs.cache).into_iter().flatten().any(|entry| entry.file_name() == "bench-2")
    );
}

fn a_gate_that_is_killed_is_a_crash_and_no_verdict() {
    if !cfg!(target_os = "linux") {
        return;
    }
    let shop = Shop::cart("", &[]);
    // The listener runs on the thread that started the gate, whose only child it is.
    let kill = || {
        let child = std::fs::read_to_string("/proc/thread-self/children").unwrap();
        std::process::Command::new("sh").args(["-c", &format!("kill -9 {child}")]).status().unwrap();
    };
    assert!(matches!(interrupted(&shop, &Cancel::new(), kill), GateError::Crashed(_)));
    shop.judge(&[("cart.py", FIXED)]).passes();
}

fn one_process_answers_question_after_question_but_never_signs() {
    if !cfg!(target_os = "linux") {
        return;
    }
    let (shop, pool) = (Shop::cart("", &[]), Pool::default());
    let children = || std::fs::read_to_string("/proc/thread-self/children").unwrap();
    let gate = || shop.gate().with_pool(&pool);
    let judge = |source| gate().judge(Judge { tree: shop.tree(&[("cart.py", source)]), ..Judge::default() }).unwrap();
    let broken = BUGGY.replace("sum(", "max(");
    judge(&broken).blocked_by(&["test-failed"]);
    let first = children();
    // The red verdict called off its canary, which must not reach the next one.
    let passed = judge(FIXED).passes();
    assert!(passed.commands.iter().any(|ran| ran.check == Check::Canary));
    assert_eq!((first.split_whitespace().count(), children()), (1, first.clone()));

    std::process::Command::new("sh").args(["-c", &format!("kill -STOP {first}")]).status().unwrap();
    gate().sign(&passed.evidence.unwrap(), json!({}), &shop.root.join("receipt.json")).unwrap();
    std::process::Command::new("sh").args(["-c", &format!("kill -CONT {first}")]).status().unwrap();
    drop(pool);
    assert_eq!(children(), "");
}

fn only_the_gates_own_evidence_is_signed() {
    let shop = Shop::cart("", &[]);
    let (gate, path) = (shop.gate(), shop.root.join("receipt.json"));
    let evidence = shop.judge(&[("cart.py", FIXED)]).passes().evidence.unwrap();
    assert!(gate.sign(&"0".repeat(64), json!({}), &path).is_err() && !path.exists());

    gate.sign(&evidence, json!({"ticket": "T-1"}), &path).unwrap();
    let (receipt, _) = Envelope::read(&path)
        .unwrap()
        .verify(&[proofrun_gate::public_key(&shop.site.dirs).unwrap().parse().unwrap()])
        .unwrap();
    assert_eq!((&receipt.tree, &receipt.predicate.base), (&shop.tree(&[("cart.py", FIXED)]), &shop.site.base));
    assert_eq!(receipt.predicate.claims["ticket"], "T-1");
    assert_eq!(receipt.predicate.commands[0].counts.unwrap().passed, 1);

    let stored = shop.site.evidence.join(format!("pass-{evidence}.json"));
    let forged = std::fs::read_to_string(&stored).unwrap().replace(&receipt.tree, &shop.tree(&[]));
    std::fs::write(stored, forged).unwrap();
    assert!(gate.sign(&evidence, json!({}), &path).is_err());
}
