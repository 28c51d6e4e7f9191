//! A subreaper inherits each descendant whose parent dies, so killing its children until it has none
//! ends the whole tree, whatever sessions it has made.

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::os::fd::AsFd;

use rustix::fs::{CWD, Mode, OFlags, RawDir, openat};
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, wait};

pub(super) fn end_all() {
    loop {
        match wait(WaitOptions::NOHANG) {
            Err(_) => return,
            Ok(Some(_)) => {}
            Ok(None) => {
                let mut killed = false;
                let mut kill = |child| killed |= kill_process(child, Signal::KILL).is_ok();
                if listed_children(&mut kill).is_none() {
                    scanned_children(&mut kill);
                }
                // Only a child that became another user, which takes an unconfined command, resists.
                if !killed || wait(WaitOptions::empty()).is_err() {
                    return;
                }
            }
        }
    }
}

fn listed_children(found: &mut impl FnMut(Pid)) -> Option<()> {
    let mut buffer = [0; 4096];
    let text = read(CWD, c"/proc/thread-self/children", &mut buffer)?;
    // A full buffer may end in half a number. The rest is read in the next round.
    text.split_inclusive(|byte| *byte == b' ').filter_map(|word| pid(word.strip_suffix(b" ")?)).for_each(found);
    Some(())
}

/// For kernels that were built without the `children` file.
fn scanned_children(found: &mut impl FnMut(Pid)) -> Option<()> {
    let processes = openat(CWD, c"/proc", OFlags::DIRECTORY, Mode::empty()).ok()?;
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut entries = RawDir::new(&processes, &mut buffer);
    while let Some(Ok(entry)) = entries.next() {
        if let Some(process) = pid(entry.file_name().to_bytes())
            && parent(&processes, entry.file_name()) == Some(getpid())
        {
            found(process);
        }
    }
    Some(())
}

fn parent(processes: impl AsFd, name: &CStr) -> Option<Pid> {
    let mut buffer = [0; 256];
    let stat = read(openat(processes, name, OFlags::DIRECTORY, Mode::empty()).ok()?, c"stat", &mut buffer)?;
    // The line reads "PID (NAME) STATE PARENT ...", and a name may hold brackets of its own.
    pid(stat.rsplit(|byte| *byte == b')').next()?.split(|byte| *byte == b' ').nth(2)?)
}

fn read<'a>(folder: impl AsFd, name: &CStr, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    let length = rustix::io::read(openat(folder, name, OFlags::RDONLY, Mode::empty()).ok()?, &mut *buffer).ok()?;
    buffer.get(..length)
}

fn pid(digits: &[u8]) -> Option<Pid> {
    Pid::from_raw(str::from_utf8(digits).ok()?.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scan_finds_a_child_and_not_the_process_itself() {
        let mut child = std::process::Command::new("sleep").arg("30").spawn().unwrap();
        let mut found = Vec::new();
        scanned_children(&mut |pid| found.push(pid));
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(found.contains(&Pid::from_child(&child)) && !found.contains(&getpid()), "{found:?}");
    }
}
