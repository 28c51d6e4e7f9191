//! The process that stands between proofrun and a command, and makes sure that nothing outlives it.
//!
//! It holds one end of a socket, the lifeline. When the command exits, or the other end is shut down or
//! closed (as it is when proofrun is killed), it kills every descendant, reaps them, and only then
//! sends back the command's wait status. A parent-death signal could not do this: it follows the
//! spawning thread, not the process, and reaches only one child.
//!
//! All of this runs between `fork` and `exec` in a program that has threads. It must not allocate,
//! take a lock or panic.

#[cfg(target_os = "linux")]
mod orphans;

use std::ffi::CStr;
use std::io::Write;
use std::os::fd::RawFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, io, mem, ptr};

use libc::{c_int, pid_t};

/// The supervisor keeps its lifeline on this descriptor and closes all the others.
const LIFELINE: RawFd = 0;
/// Under a name of its own it survives `killall -9 proofrun` for long enough to clean up.
const NAME: &CStr = c"supervisor";

static CAN_EXECUTE: AtomicBool = AtomicBool::new(false);

/// Call this first in `main`. In a supervisor it does not return.
///
/// A plain fork would keep a copy of each page that proofrun changes while the command runs. So on Linux, once this has
/// been called, each supervisor executes the program again, with `NAME` and the command's process id as its arguments.
pub fn supervise_if_asked() {
    let mut arguments = env::args_os();
    if arguments.next().is_some_and(|name| name.as_encoded_bytes() == NAME.to_bytes())
        && let Some(command @ 2..) = arguments.next().and_then(|id| id.to_str()?.parse().ok())
    {
        supervise(command);
    }
    CAN_EXECUTE.store(cfg!(target_os = "linux"), Ordering::Relaxed);
}

/// Splits the calling process. Only the half that is to become the command returns.
///
/// # Safety
/// The caller is a freshly forked child, and `lifeline` and `keep` are open descriptors.
pub(crate) unsafe fn fork_command(lifeline: RawFd, keep: [Option<RawFd>; 2]) -> io::Result<()> {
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
        handle_sigchld();

        let command = checked(libc::fork())?;
        if command != 0 {
            become_supervisor(command, lifeline);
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
        give_up_descriptors(3, Closing::OnExec)?;
        for keep in keep.into_iter().flatten() {
            checked(libc::fcntl(keep, libc::F_SETFD, 0))?;
        }
    }
    Ok(())
}

/// With a handler, a child's exit interrupts `pselect`, and the child is not reaped unasked.
fn handle_sigchld() {
    extern "C" fn wake(_: c_int) {}
    // SAFETY: all zeros is a valid `sigaction`, and the handler does nothing.
    unsafe {
        let mut on_exit: libc::sigaction = mem::zeroed();
        on_exit.sa_sigaction = wake as extern "C" fn(c_int) as usize;
        libc::sigaction(libc::SIGCHLD, &on_exit, ptr::null_mut());
    }
}

pub(crate) fn checked(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

fn become_supervisor(command: pid_t, lifeline: RawFd) -> ! {
    let mut id = [0_u8; 16];
    let _ = write!(&mut id[..], "{command}");
    // SAFETY: system calls on live locals, of which `id` ends in a NUL. Nothing uses the closed descriptors again.
    unsafe {
        libc::dup2(lifeline, LIFELINE);
        // If this fails, so does the command's own call, and the command never starts.
        give_up_descriptors(LIFELINE + 1, Closing::Now).ok();
        // The loader may search the current folder for libraries, and that is the command's.
        if libc::chdir(c"/".as_ptr()) == 0 && CAN_EXECUTE.load(Ordering::Relaxed) {
            libc::execv(c"/proc/self/exe".as_ptr(), [NAME.as_ptr(), id.as_ptr().cast(), ptr::null()].as_ptr());
        }
    }
    supervise(command)
}

fn supervise(command: pid_t) -> ! {
    // `exec` keeps the children, the blocked signals and the role of subreaper, but no handler.
    handle_sigchld();
    // SAFETY: system calls on live locals.
    unsafe {
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_NAME, NAME.as_ptr(), 0, 0, 0);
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
#[cfg(target_os = "linux")]
unsafe fn give_up_descriptors(first: RawFd, when: Closing) -> io::Result<c_int> {
    let flags = if when == Closing::Now { 0 } else { libc::CLOSE_RANGE_CLOEXEC };
    // SAFETY: the caller's promise.
    checked(unsafe { libc::syscall(libc::SYS_close_range, first, c_int::MAX, flags) } as c_int)
}

/// # Safety
/// As on Linux.
#[cfg(not(target_os = "linux"))]
unsafe fn give_up_descriptors(first: RawFd, when: Closing) -> io::Result<c_int> {
    // SAFETY: the caller's promise. Closing or flagging a descriptor that is not open does nothing.
    unsafe {
        // Descriptors are handed out lowest first, so a vast limit need not be walked to its end.
        for descriptor in first..libc::getdtablesize().min(16_384) {
            match when {
                Closing::Now => libc::close(descriptor),
                Closing::OnExec => libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC),
            };
        }
    }
    Ok(0)
}
