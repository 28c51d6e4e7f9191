//! Input, output and the bound on the log.

use std::fs;
use std::time::Duration;

use proofrun_sandbox::{Backend, Cancel, Deadline, Ending, LOG_LIMIT};

use crate::harness::claims;
use crate::site::Site;

claims! {
    both_streams_reach_the_log_in_order: Promise(|_| true),
    input_larger_than_a_pipe_arrives_or_may_be_ignored: Promise(|_| true),
    a_command_that_never_stops_printing_times_out: Promise(|it| it.backend != Backend::Landlock),
    a_command_that_closes_its_output_is_still_waited_for: Any,
    a_large_suites_log_is_whole: Any,
    a_flood_keeps_its_head_and_tail_in_bounded_memory: Any,
    a_link_in_the_logs_place_is_not_followed: Any,
}

fn both_streams_reach_the_log_in_order(site: &Site) {
    assert_eq!(site.ok(&site.policy(), "echo 1; echo 2 >&2; cat; printf '3 é \\377'"), "1\n2\n3 é \u{fffd}");
    assert_eq!(fs::read(site.path("log")).unwrap(), b"1\n2\n3 \xc3\xa9 \xff");
}

fn input_larger_than_a_pipe_arrives_or_may_be_ignored(site: &Site) {
    let given = |line| site.run(&site.policy(), &site.shell(line).stdin(vec![b'x'; 1 << 20]));
    assert_eq!(given("wc -c").output.trim(), "1048576");
    assert_eq!(given("exit 3").ending, Ending::Exited(3));
}

fn a_command_that_never_stops_printing_times_out(site: &Site) {
    let deadline = Deadline::after(Duration::from_millis(100));
    let finished = site.sandbox.run(&site.policy(), &site.shell("yes"), &site.path("log"), deadline, &Cancel::new());
    assert_eq!(finished.unwrap().ending, Ending::TimedOut);
}

fn a_command_that_closes_its_output_is_still_waited_for(site: &Site) {
    assert_eq!(site.run(&site.policy(), &site.shell("exec >&- 2>&-; sleep 0.1; exit 4")).ending, Ending::Exited(4));
}

fn a_large_suites_log_is_whole(site: &Site) {
    for size in [256 << 10, (256 << 10) + 1, LOG_LIMIT] {
        let line = format!("(seq 99999; yes 'tests/test_a.py::test_b PASSED') | head -c {size}");
        let finished = site.run(&site.policy(), &site.shell(&line));
        assert_eq!(finished.output.contains("left out"), size > 256 << 10);
        site.outside(&format!("{line} | cmp - log"));
    }
}

fn a_flood_keeps_its_head_and_tail_in_bounded_memory(site: &Site) {
    let finished = site.run(&site.policy(), &site.shell("echo first; head -c 500000000 /dev/zero; echo last"));
    assert!(finished.output.starts_with("first\n") && finished.output.ends_with("last\n"));
    assert!(finished.output.len() < 257 << 10);
    if let Ok(status) = fs::read_to_string("/proc/self/status") {
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        assert!(peak.trim_end_matches("kB").trim().parse::<u32>().unwrap() < 48 << 10, "{peak}");
    }
    let note = format!("\n[proofrun: {} bytes of output are left out here]\n", 500_000_011 - LOG_LIMIT);
    assert_eq!(fs::metadata(site.path("log")).unwrap().len(), LOG_LIMIT + note.len() as u64);
    assert_eq!(site.outside("tr -d '\\0' < log"), format!("first\n{note}last\n"));
}

fn a_link_in_the_logs_place_is_not_followed(site: &Site) {
    let log = site.link("log", site.write("home/notes", "mine"));
    assert!(site.sandbox.run(&site.policy(), &site.shell("echo x"), &log, Deadline::never(), &Cancel::new()).is_err());
    assert_eq!(site.read("home/notes"), "mine");
}
