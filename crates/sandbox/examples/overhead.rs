//! Measures what the sandbox adds to a command, and what restoring a large folder costs.

#![allow(clippy::print_stdout, reason = "a benchmark reports")]

use std::error::Error;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, process};

use proofrun_sandbox::{Backend, Cancel, Command, Deadline, Policy, Restorable, Sandbox};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

fn main() -> Outcome {
    let root = tempfile::tempdir()?;
    commands(root.path())?;
    restoring(root.path())
}

fn median(rounds: usize, mut work: impl FnMut() -> Outcome) -> Outcome<Duration> {
    let mut times = Vec::new();
    for _ in 0..rounds {
        let started = Instant::now();
        work()?;
        times.push(started.elapsed());
    }
    times.sort();
    Ok(times[rounds / 2])
}

fn shell(prefix: &str, line: &str) -> Outcome {
    let mut words = prefix.split_whitespace().chain(["/bin/sh", "-c", line]);
    let status = process::Command::new(words.next().unwrap_or_default()).args(words).status()?;
    if status.success() { Ok(()) } else { Err(format!("{prefix} {line}: {status}").into()) }
}

fn commands(root: &Path) -> Outcome {
    const LEAST_BWRAP: &str = "bwrap --ro-bind / / --dev /dev --proc /proc --unshare-user --unshare-pid --unshare-net";
    let work = root.join("state/work");
    fs::create_dir_all(&work)?;
    let policy = Policy::new(root.join("state/scratch")).hide(root.join("state")).write(&work);
    for backend in [Backend::None, Backend::Landlock, Backend::Bubblewrap, Backend::Seatbelt] {
        let Ok(sandbox) = Sandbox::try_backend(backend) else { continue };
        let plain = median(101, || shell(if backend == Backend::Bubblewrap { LEAST_BWRAP } else { "" }, ":"))?;
        let (command, log) = (Command::shell(":", &work), root.join("log"));
        let ours =
            median(101, || Ok(sandbox.run(&policy, &command, &log, Deadline::never(), &Cancel::new()).map(drop)?))?;
        let trial = median(21, || Ok(Sandbox::try_backend(backend).map(drop)?))?;
        println!(
            "{backend:10} {ours:.1?} a command, {:.1} times {plain:.1?}; trial {trial:.1?}",
            ours.div_duration_f32(plain)
        );
    }
    Ok(())
}

fn restoring(root: &Path) -> Outcome {
    let folder = Restorable::new(root.join("large"), root.join("store"));
    let file = |index: usize| folder.dir().join(format!("package-{}/file-{index}.js", index / 20));
    for index in 0..50_000 {
        fs::create_dir_all(file(index).parent().ok_or("a file has a folder")?)?;
        fs::write(file(index), [b'x'; 2000])?;
    }
    let walk = median(5, || shell("", &format!("find '{}' -type f -size +9", folder.dir().display())))?;
    let copy = median(1, || shell("", &format!("cp -a '{0}' '{0}-copy'", folder.dir().display())))?;
    let first = median(1, || Ok(folder.save()?))?;
    let untouched = median(5, || Ok(folder.restore().map(drop)?))?;
    let changed = median(5, || {
        (0..100).try_for_each(|index| fs::write(file(index * 500), "changed"))?;
        Ok(folder.restore().map(drop)?)
    })?;
    println!(
        "50,000 files: find {walk:.0?}, cp {copy:.1?}, first save {first:.1?}, restore {untouched:.0?}, with 100 changed {changed:.0?}"
    );
    Ok(())
}
