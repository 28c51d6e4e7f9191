//! Measures the CPU time that the sandbox adds to a command, and what restoring a large folder costs.

#![allow(clippy::print_stdout, reason = "a benchmark reports")]

use std::error::Error;
use std::path::Path;
use std::time::Duration;
use std::{fs, process};

use proofrun_sandbox::{Backend, Cancel, Command, Deadline, Network, Policy, Restorable, Sandbox};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

fn main() -> Outcome {
    proofrun_sandbox::supervise_if_asked();
    let root = tempfile::tempdir()?;
    commands(root.path())?;
    restoring(root.path())
}

/// Of this process and all that it has waited for. Unlike the clock, it hardly depends on the machine's other work.
fn cpu_time() -> Duration {
    let times = [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN].into_iter().flat_map(|whose| {
        // SAFETY: all zeros is a valid `rusage`, and the call writes nothing else.
        let usage = unsafe {
            let mut usage = std::mem::zeroed();
            libc::getrusage(whose, &mut usage);
            usage
        };
        [usage.ru_utime, usage.ru_stime]
    });
    times.map(|time| Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64)).sum()
}

fn median(rounds: usize, mut work: impl FnMut() -> Outcome) -> Outcome<Duration> {
    let mut times = Vec::new();
    for _ in 0..rounds {
        let before = cpu_time();
        work()?;
        times.push(cpu_time() - before);
    }
    times.sort();
    Ok(times[rounds / 2])
}

fn shell(line: &str) -> Outcome {
    let status = process::Command::new("/bin/sh").args(["-c", line]).status()?;
    if status.success() { Ok(()) } else { Err(format!("{line}: {status}").into()) }
}

fn commands(root: &Path) -> Outcome {
    let work = root.join("state/work");
    fs::create_dir_all(&work)?;
    let policy = Policy::new(root.join("state/scratch")).hide(root.join("state")).write(&work);
    for backend in [Backend::None, Backend::Landlock, Backend::Bubblewrap, Backend::Seatbelt] {
        let Ok(sandbox) = Sandbox::try_backend(backend) else { continue };
        let plain = median(51, || shell(":"))?;
        let (command, log) = (Command::shell(":", &work), root.join("log"));
        let cost = |network| {
            let policy = policy.clone().network(network);
            median(51, || Ok(sandbox.run(&policy, &command, &log, Deadline::never(), &Cancel::new()).map(drop)?))
        };
        let (private, listed) = (cost(Network::Private)?, cost(Network::Listed)?);
        let ratio = private.div_duration_f32(plain);
        println!("{backend:10} {private:.1?} a command, {ratio:.1} times {plain:.1?}; with the proxy {listed:.1?}");
    }
    Ok(())
}

fn restoring(root: &Path) -> Outcome {
    let folder = Restorable::new(root.join("large"), root.join("store"));
    let file = |index: usize| folder.dir().join(format!("package-{}/file-{index}.js", index / 20));
    for index in 0..20_000 {
        fs::create_dir_all(file(index).parent().ok_or("a file has a folder")?)?;
        fs::write(file(index), [b'x'; 2000])?;
    }
    let walk = median(5, || shell(&format!("find '{}' -type f -size +9", folder.dir().display())))?;
    let copy = median(1, || shell(&format!("cp -a '{0}' '{0}-copy'", folder.dir().display())))?;
    let first = median(1, || Ok(folder.save()?))?;
    let untouched = median(5, || Ok(folder.restore().map(drop)?))?;
    let changed = median(5, || {
        (0..100).try_for_each(|index| fs::write(file(index * 200), "changed"))?;
        Ok(folder.restore().map(drop)?)
    })?;
    println!(
        "20,000 files: find {walk:.0?}, cp {copy:.1?}, first save {first:.1?}, restore {untouched:.0?}, with 100 changed {changed:.0?}"
    );
    Ok(())
}
