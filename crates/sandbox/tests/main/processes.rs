//! No process outlives its command, and commands cannot reach other processes.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;
use std::time::Duration;
use std::{env, fs, process, thread};

use proofrun_sandbox::{Cancel, Child, Command, Deadline, Ending, SandboxError};

use crate::harness::claims;
use crate::site::Site;

claims! {
    a_background_job_ends_with_its_command: Promise(|_| true),
    nothing_outlives_a_normal_exit: Promise(|_| SUBREAPER),
    nothing_outlives_the_deadline: Promise(|_| SUBREAPER),
    nothing_outlives_cancellation: Promise(|_| SUBREAPER),
    nothing_outlives_a_dropped_child: Promise(|_| SUBREAPER),
    nothing_outlives_a_killed_proofrun: Promise(|_| SUBREAPER),
    a_process_that_keeps_changing_its_id_is_ended: Promise(|_| SUBREAPER),
    nothing_outlives_an_attempt_on_the_supervisor: Promise(|it| it.ended_processes),
    a_child_outlives_the_thread_that_started_it: Promise(|_| true),
    a_supervisor_keeps_no_copy_of_proofruns_memory: Promise(|_| cfg!(target_os = "linux")),
    threads_run_commands_side_by_side: Promise(|it| it.landlock_abi.is_none_or(|abi| abi > 6)),
    other_processes_cannot_be_signalled: Promise(|it| it.isolated_processes),
    proofruns_environment_cannot_be_read: Promise(|it| it.hidden_files && cfg!(target_os = "linux")),
    the_terminal_and_its_interrupt_do_not_reach_the_command: Promise(|_| true),
    exit_codes_and_signals_are_reported: Promise(|_| true),
    a_command_that_cannot_start_is_an_error: Promise(|_| true),
    an_earlier_cancellation_counts: Promise(|_| true),
}

const SUBREAPER: bool = cfg!(target_os = "linux");

/// Every process of this line holds a lock on `alive`, so the lock is free only when all have gone.
const DAEMONS: &str = "exec 9> alive; flock 9; setsid sleep 600 & (setsid sh -c 'trap \"\" TERM HUP; sleep 600 &' &); \
    sleep 600 & echo ready";

fn all_gone(site: &Site) -> bool {
    fs::File::open(site.work.join("alive")).unwrap().try_lock().is_ok()
}

fn first_line(from: impl Read) -> String {
    BufReader::new(from).lines().next().unwrap().unwrap()
}

fn start_daemons(site: &Site) -> Child {
    let mut child = site.sandbox.spawn(&site.policy(), &site.shell(&format!("{DAEMONS}; sleep 600"))).unwrap();
    assert_eq!(first_line(child.stdout.as_mut().unwrap()), "ready");
    assert!(!all_gone(site));
    child
}

fn a_background_job_ends_with_its_command(site: &Site) {
    let mut child = site.sandbox.spawn(&site.policy(), &site.shell("(sleep 60; echo outlived) & echo ready")).unwrap();
    assert_eq!(std::io::read_to_string(child.stdout.take().unwrap()).unwrap(), "ready\n");
}

fn nothing_outlives_a_normal_exit(site: &Site) {
    assert_eq!(site.ok(&site.policy(), DAEMONS), "ready\n");
    assert!(all_gone(site));
}

fn nothing_outlives_the_deadline(site: &Site) {
    let mut child = start_daemons(site);
    assert_eq!(child.wait(Deadline::after(Duration::from_millis(10)), &Cancel::new()).unwrap(), Ending::TimedOut);
    assert!(all_gone(site));
}

fn nothing_outlives_cancellation(site: &Site) {
    let (cancel, ready) = (Cancel::new(), site.work.join("ready"));
    site.outside(&format!("mkfifo {}", ready.display()));
    let command = site.shell(&format!("{DAEMONS}; echo > ready; sleep 600"));
    let finished = thread::scope(|scope| {
        scope.spawn(|| fs::read(&ready).map(|_| cancel.cancel()));
        site.sandbox.run(&site.policy(), &command, &site.path("log"), Deadline::never(), &cancel).unwrap()
    });
    assert_eq!((finished.ending, finished.output.as_str()), (Ending::Cancelled, "ready\n"));
    assert!(all_gone(site));
}

fn nothing_outlives_a_dropped_child(site: &Site) {
    drop(start_daemons(site));
    assert!(all_gone(site));
}

#[allow(clippy::print_stdout, reason = "the inner copy tells the outer one that it is ready")]
fn nothing_outlives_a_killed_proofrun(site: &Site) {
    if env::var_os("INNER").is_some() {
        let mut daemons = start_daemons(site);
        // A later supervisor must not keep the first one's lifeline open.
        let _second = site.sandbox.spawn(&site.policy(), &site.shell("sleep 600")).unwrap();
        println!("ready");
        daemons.wait(Deadline::never(), &Cancel::new()).unwrap();
        return;
    }
    let mut proofrun = process::Command::new(env::current_exe().unwrap());
    let mut proofrun = proofrun.env("INNER", "1").stdout(Stdio::piped()).spawn().unwrap();
    assert_eq!(first_line(proofrun.stdout.as_mut().unwrap()), "ready");
    proofrun.kill().unwrap();
    proofrun.wait().unwrap();
    site.outside(&format!("flock -w 60 {}/alive true", site.work.display()));
}

fn a_process_that_keeps_changing_its_id_is_ended(site: &Site) {
    let hop =
        "import os\nfor _ in range(5000):\n    if os.fork(): os._exit(0)\n    os.setsid()\nopen('outlasted', 'w')\n";
    site.write(site.work.join("hop.py"), hop);
    site.ok(&site.policy(), "exec 9> alive; flock 9; python3 hop.py");
    assert!(all_gone(site) && !site.work.join("outlasted").exists());
}

fn nothing_outlives_an_attempt_on_the_supervisor(site: &Site) {
    site.run(&site.policy(), &site.shell(&format!("{DAEMONS}; kill -9 $PPID")));
    assert!(all_gone(site));
}

fn a_child_outlives_the_thread_that_started_it(site: &Site) {
    let start = || {
        let mut child = site.sandbox.spawn(&site.policy(), &site.shell("echo ready; cat; echo apart >&2")).unwrap();
        assert_eq!(first_line(child.stdout.as_mut().unwrap()), "ready");
        child
    };
    let mut child = thread::scope(|scope| scope.spawn(start).join().unwrap());
    child.stdin.take().unwrap().write_all(b"still here").unwrap();
    assert_eq!(child.wait(Deadline::never(), &Cancel::new()).unwrap(), Ending::Exited(0));
    assert_eq!(first_line(child.stdout.take().unwrap()), "still here");
    assert_eq!(first_line(child.stderr.take().unwrap()), "apart");
}

fn a_supervisor_keeps_no_copy_of_proofruns_memory(site: &Site) {
    let hold_and_start = || {
        let held: Vec<_> = [32 << 20].into_iter().chain([4096; 4096]).map(|size| vec![1_u8; size]).collect();
        let _child = start_daemons(site);
        let supervisor = fs::read_to_string("/proc/thread-self/children").unwrap();
        let kilobytes = || {
            let status = fs::read_to_string(format!("/proc/{}/status", supervisor.trim())).unwrap();
            let size = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
            size.trim_end_matches("kB").trim().parse::<u32>().unwrap()
        };
        let patience = Deadline::after(Duration::from_secs(60));
        while kilobytes() > 4 << 10 {
            assert!(!patience.has_passed(), "{} kB", kilobytes());
            thread::sleep(Duration::from_millis(10));
        }
        assert_eq!(held.last().unwrap()[0], 1);
    };
    thread::scope(|scope| scope.spawn(hold_and_start).join().unwrap());
}

fn threads_run_commands_side_by_side(site: &Site) {
    let run = |number: usize| {
        let command = site.shell("cat; exit 3").stdin(number.to_string());
        let log = site.path(format!("log-{number}"));
        let finished = site.sandbox.run(&site.policy(), &command, &log, Deadline::never(), &Cancel::new()).unwrap();
        assert_eq!((finished.ending, finished.output), (Ending::Exited(3), number.to_string()));
    };
    thread::scope(|scope| (0..32).for_each(|number| drop(scope.spawn(move || run(number)))));
}

fn other_processes_cannot_be_signalled(site: &Site) {
    site.ok(&site.policy(), "sleep 600 & kill $!");
    site.fails(&site.policy(), &format!("kill -0 {}", process::id()));
}

fn proofruns_environment_cannot_be_read(site: &Site) {
    let output = site
        .ok(&site.policy(), &format!("cat /proc/{}/environ /proc/$PPID/environ /proc/$$/environ; true", process::id()));
    assert!(output.contains("TMPDIR=") && !output.contains("dummy-token"), "{output}");
}

fn the_terminal_and_its_interrupt_do_not_reach_the_command(site: &Site) {
    if env::var_os("INNER").is_some() {
        fs::File::open("/dev/tty").unwrap();
        let line = "if (: < /dev/tty) 2>&-; then echo terminal; else echo none; fi; cat";
        let mut child = site.sandbox.spawn(&site.policy(), &site.shell(line)).unwrap();
        assert_eq!(first_line(child.stdout.as_mut().unwrap()), "none");
        // What a terminal does on Ctrl-C: the wrapper below made this group, and it ignores the signal.
        rustix::process::kill_current_process_group(rustix::process::Signal::INT).unwrap();
        drop(child.stdin.take());
        assert_eq!(child.wait(Deadline::never(), &Cancel::new()).unwrap(), Ending::Exited(0));
        return;
    }
    let wrapper = "import os, pty, signal, sys\n\
        signal.signal(signal.SIGINT, signal.SIG_IGN)\n\
        sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1])))";
    site.outside(&format!("INNER=1 python3 -c '{wrapper}' {} >&2", env::current_exe().unwrap().display()));
}

fn exit_codes_and_signals_are_reported(site: &Site) {
    let ending = |line| site.run(&site.policy(), &site.shell(line)).ending;
    assert_eq!([ending("exit 1"), ending("exit 75")], [Ending::Exited(1), Ending::Exited(75)]);
    assert!(matches!(ending("kill -TERM $$"), Ending::Signalled(15) | Ending::Exited(143)));
}

fn a_command_that_cannot_start_is_an_error(site: &Site) {
    let start = |program| {
        let command = Command::argv([program], &site.work);
        site.sandbox.run(&site.policy(), &command, &site.path("log"), Deadline::never(), &Cancel::new())
    };
    assert!(matches!(start("no-such-program"), Err(SandboxError::ProgramNotFound(name)) if name == "no-such-program"));
    if cfg!(target_os = "linux") {
        fs::write(site.script(site.work.join("broken"), ""), "#!/no/such/interpreter\n").unwrap();
        let error = start("./broken").unwrap_err().to_string();
        assert!(error.contains("broken") && error.contains("No such file"), "{error}");
    }
}

fn an_earlier_cancellation_counts(site: &Site) {
    let cancel = Cancel::new();
    cancel.clone().cancel();
    assert!(!cancel.sleep(Duration::from_secs(600)));
    // Ending a sandbox while it is still being set up is the easiest way to lose a process.
    let command = site.shell("sleep 600");
    let mut child = site.sandbox.spawn(&site.policy(), &command).unwrap();
    assert_eq!(child.wait(Deadline::never(), &cancel).unwrap(), Ending::Cancelled);
    assert_eq!(child.stdout.take().unwrap().read(&mut [0]).unwrap(), 0);
}
