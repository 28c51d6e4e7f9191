//! The process that stands between proofrun and a command, and makes sure that nothing outlives it.
//!
//! It holds one end of a socket, the lifeline. When the command exits, or the other end is shut down or
//! closed (as it is when proofrun is killed), it kills every descendant, reaps them, and only then
//! sends back the command's wait status. A parent-death signal could not do this: it follows the
//! spawning thread, not the process, and reaches only one child.
//!
//! All of this runs between `fork` and `exec` in a program that has threads. It must not allocate,
//! take a lock or panic.

use std::os::fd::RawFd;
use std::{io, mem, ptr};

use libc::{c_int, pid_t};

/// The supervisor keeps its lifeline on this descriptor and closes all the others.
const LIFELINE: RawFd = 0;

/// Splits the calling process. Only the half that is to become the command returns.
///
/// # Safety
/// The caller is a freshly forked child, and `lifeline` and `keep` are open descriptors.
pub(crate) unsafe fn fork_command(lifeline: RawFd, keep: Option<RawFd>) -> io::Result<()> {
    // SAFETY: these are async-signal-safe system calls on this process's own state and on live locals.
    unsafe {
        let (mut all, mut none) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut all);
        libc::sigemptyset(&mut none);
        // proofrun's signal handlers were inherited, and must never run here.
        libc::sigprocmask(libc::SIG_SETMASK, &all, ptr::null_mut());
        checked(libc::setsid())?;
        #[cfg(target_os = "linux")]
        checked(libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))?;
        let mut on_exit: libc::sigaction = mem::zeroed();
        on_exit.sa_sigaction = wake as extern "C" fn(c_int) as usize;
        libc::sigaction(libc::SIGCHLD, &on_exit, ptr::null_mut());

        let command = checked(libc::fork())?;
        if command != 0 {
            supervise(command, lifeline);
        }

        // With no controlling terminal there is no Ctrl-C to receive and no TIOCSTI to send.
        checked(libc::setsid())?;
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL, 0, 0, 0);
        // Ignoring a signal first discards one that the terminal sent before the session was left.
        for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGHUP, libc::SIGTERM, libc::SIGTSTP] {
            libc::signal(signal, libc::SIG_IGN);
            libc::signal(signal, libc::SIG_DFL);
        }
        libc::sigprocmask(libc::SIG_SETMASK, &none, ptr::null_mut());
        give_up_descriptors(3, Closing::OnExec);
        if let Some(keep) = keep {
            checked(libc::fcntl(keep, libc::F_SETFD, 0))?;
        }
    }
    Ok(())
}

extern "C" fn wake(_: c_int) {}

pub(crate) fn checked(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

fn supervise(command: pid_t, lifeline: RawFd) -> ! {
    // SAFETY: system calls on live locals. Nothing in this process uses the closed descriptors again.
    unsafe {
        libc::dup2(lifeline, LIFELINE);
        give_up_descriptors(LIFELINE + 1, Closing::Now);
        // Under its own name it survives `killall -9 proofrun` for long enough to clean up.
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_NAME, c"supervisor".as_ptr(), 0, 0, 0);

        wait_for_exit_or_lifeline(command);
        // The command is not reaped yet, so its id cannot have passed to another process.
        libc::kill(-command, libc::SIGKILL);
        libc::kill(command, libc::SIGKILL);
        let mut status: c_int = libc::SIGKILL;
        libc::waitpid(command, &mut status, 0);
        #[cfg(target_os = "linux")]
        orphans::end_all();
        libc::write(LIFELINE, (&raw const status).cast(), size_of::<c_int>());
        libc::_exit(0)
    }
}

fn wait_for_exit_or_lifeline(command: pid_t) {
    // SAFETY: system calls on live, zeroed locals.
    unsafe {
        let mut all_but_child = mem::zeroed();
        libc::sigfillset(&mut all_but_child);
        libc::sigdelset(&mut all_but_child, libc::SIGCHLD);
        loop {
            let mut exited: libc::siginfo_t = mem::zeroed();
            libc::waitid(libc::P_ALL, 0, &mut exited, libc::WEXITED | libc::WNOHANG | libc::WNOWAIT);
            match exited.si_pid() {
                0 => {}
                pid if pid == command => return,
                orphan => {
                    libc::waitpid(orphan, ptr::null_mut(), 0);
                    continue;
                }
            }
            let mut readable = mem::zeroed();
            libc::FD_SET(LIFELINE, &mut readable);
            let none = ptr::null_mut();
            if libc::pselect(LIFELINE + 1, &mut readable, none, none, ptr::null(), &all_but_child) > 0 {
                return;
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Closing {
    Now,
    OnExec,
}

/// # Safety
/// With `Closing::Now`, nothing may use a descriptor from `first` on afterwards.
unsafe fn give_up_descriptors(first: RawFd, when: Closing) {
    // SAFETY: the caller's promise. Closing or flagging a descriptor that is not open does nothing.
    unsafe {
        #[cfg(target_os = "linux")]
        {
            let flags = if when == Closing::Now { 0 } else { libc::CLOSE_RANGE_CLOEXEC };
            if libc::syscall(libc::SYS_close_range, first, c_int::MAX, flags) == 0 {
                return;
            }
        }
        // Descriptors are handed out lowest first, so a vast limit need not be walked to its end.
        for descriptor in first..libc::getdtablesize().min(16_384) {
            match when {
                Closing::Now => libc::close(descriptor),
                Closing::OnExec => libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC),
            };
        }
    }
}

/// A subreaper inherits each descendant whose parent dies, so killing its children until it has none
/// ends the whole tree, whatever sessions it has made.
#[cfg(target_os = "linux")]
mod orphans {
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
}
