//! What a verdict costs, counted in commands and in memory.

use std::sync::Mutex;
use std::{fs, thread};

use proofrun_gate::{Gate, Judge, Progress, Provision, Scope};
use proofrun_model::Check;

use crate::shop::{BUGGY, Expect, FIXED, Shop, claim, discount_test, module};

claims![
    a_first_check_runs_the_suite_twice_and_a_later_one_once,
    runs_that_start_together_share_one_prepare_and_one_baseline,
    more_runs_than_cores_take_turns_in_the_same_folders,
    a_slow_suite_is_spared_while_the_tests_that_were_failing_still_are,
    a_test_that_prints_without_end_costs_the_gate_no_memory,
];

fn a_first_check_runs_the_suite_twice_and_a_later_one_once() {
    let counted = module(&[("test_count", "print('ran', file=open('$SHARED/runs', 'a'), flush=True)")]);
    // The canary keeps a few real tests for company, and this one is in a form that gets no canary.
    let counted = counted.replace("def test_count", "def runTest");
    let shop = Shop::cart("", &[("tests/test_count.py", &counted)]).share();
    let runs = |source: &str, strict| {
        shop.judge_with(&[("cart.py", source)], Judge { strict, ..Judge::default() }).passes();
        (shop.started().join(", "), fs::read_to_string(shop.root.join("shared/runs")).unwrap().lines().count())
    };
    assert_eq!(runs(FIXED, false), ("base test, canary, test".into(), 2));
    assert_eq!(runs(&format!("{FIXED}# Later.\n"), false), ("canary, test".into(), 3));
    assert_eq!(runs(FIXED, true), (String::new(), 3));
}

fn together(count: usize, work: impl Fn(usize) + Sync) {
    let work = &work;
    thread::scope(|scope| (0..count).for_each(|number| drop(scope.spawn(move || work(number)))));
}

fn runs_that_start_together_share_one_prepare_and_one_baseline() {
    let shop = Shop::cart("prepare = 'sleep 0.2'", &[]);
    together(8, |_| {
        assert_eq!(shop.gate().provision().unwrap(), Provision::Ready);
        assert_eq!(shop.gate().baseline().unwrap().commands[0].counts.unwrap().passed, 1);
    });
    assert_eq!(shop.started(), ["base prepare", "base test"]);
}

fn more_runs_than_cores_take_turns_in_the_same_folders() {
    let shop = Shop::cart("prepare = 'true'\nbuild = 'sleep 0.2; ! cat parts.txt'", &[]);
    let folders = thread::available_parallelism().unwrap().get().max(2);
    together(folders + 2, |number| {
        let own = format!("part-{}", "i".repeat(number + 1));
        let verdict = shop.judge(&[("parts.txt", &own)]).blocked_by(&["build-failed"]);
        assert_eq!(verdict.findings[0].excerpt, Some(own));
    });
    let started = shop.started();
    let count = |check: &str| started.iter().filter(|it| *it == check).count();
    assert!(count("base test") == 1 && count("base prepare") <= folders, "{started:?}");
}

fn a_slow_suite_is_spared_while_the_tests_that_were_failing_still_are() {
    let slow = module(&[("test_slow", "os.path.exists('$SHARED/slow') and __import__('time').sleep(3)")]);
    let shop = Shop::cart("", &[("tests/test_slow.py", &slow)]).share();
    fs::write(shop.root.join("shared/slow"), "").unwrap();
    shop.gate().baseline().unwrap();
    fs::remove_file(shop.root.join("shared/slow")).unwrap();
    shop.started();

    let attempt = |source: &str, codes: &[&str]| {
        let required = vec![claim(1, "tests/test_discount.py", "test_percent_off")];
        let files = [("cart.py", source), ("tests/test_discount.py", &discount_test())];
        let verdict = shop.judge_with(&files, Judge { scope: Scope::Touched, required, ..Judge::default() });
        (verdict.blocked_by(codes).signature, shop.started().join(", "))
    };
    assert_eq!(attempt(BUGGY, &["test-failed"]).1, "targets");
    let breaking = FIXED.replace("sum(", "max(");
    let (signature, started) = attempt(&breaking, &["test-failed"]);
    assert_eq!(started, "rerun, rerun, rerun, targets, test");
    assert_eq!(attempt(&format!("{breaking}# Again.\n"), &["test-failed"]), (signature, "targets".into()));
    assert_eq!(attempt(FIXED, &[]).1, "canary, targets, test");
}

fn a_test_that_prints_without_end_costs_the_gate_no_memory() {
    let shop = Shop::cart("", &[]);
    let peak_after_printing = |mebibytes: u32| {
        let peak = Mutex::new(None);
        // The listener runs on the thread that started the gate. The reruns keep the gate alive to be measured.
        let gate = Gate::new(shop.site.clone()).with_progress(|progress| {
            if matches!(progress, Progress::Started { check, .. } if *check == Check::Rerun) {
                let child = fs::read_to_string("/proc/thread-self/children").unwrap();
                let status = fs::read_to_string(format!("/proc/{}/status", child.trim())).unwrap_or_default();
                let kibibytes = status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next());
                let mut peak = peak.lock().unwrap();
                *peak = kibibytes.map(|number| number.parse::<u64>().unwrap() >> 10).max(*peak);
            }
        });
        let noisy = module(&[("test_noisy", &format!("[os.write(1, b'x' * 2**20) for _ in range({mebibytes})]"))]);
        let tree = shop.tree(&[("cart.py", &BUGGY.replace("sum(", "max(")), ("tests/test_noisy.py", &noisy)]);
        gate.judge(Judge { tree, ..Judge::default() }).unwrap().blocked_by(&["test-failed"]).says("250");
        drop(gate);
        peak.into_inner().unwrap().unwrap()
    };
    let (quiet, noisy) = (peak_after_printing(0), peak_after_printing(200));
    assert!(noisy < quiet + 25, "{quiet} MiB, then {noisy} MiB");
}
