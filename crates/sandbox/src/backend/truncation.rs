//! Before version 3, Landlock lets a process empty any file that its user may write. This seccomp
//! filter refuses the ways to do so without opening the file for writing, which Landlock does check.

use std::io;

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter};

use crate::supervisor::checked;

/// The kernel's name for the architecture, and the number of `open` where there is one.
const MACHINE: Option<(u32, u32)> = if cfg!(target_arch = "x86_64") {
    Some((0xC000_003E, 2))
} else if cfg!(target_arch = "aarch64") {
    Some((0xC000_00B7, u32::MAX))
} else {
    None
};

pub(super) const SUPPORTED: bool = MACHINE.is_some();

const fn step(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

/// Skips `yes` steps if the test holds, and `no` steps otherwise.
const fn jump(test: u32, k: u32, yes: u8, no: u8) -> sock_filter {
    sock_filter { code: (BPF_JMP | test | BPF_K) as u16, jt: yes, jf: no, k }
}

/// Called between `fork` and `exec`.
pub(super) fn forbid() -> io::Result<()> {
    // Offsets into `seccomp_data`, and the bit that marks a call of the x32 interface.
    const NUMBER: u32 = 0;
    const ARCHITECTURE: u32 = 4;
    const SECOND_ARGUMENT: u32 = 24;
    const THIRD_ARGUMENT: u32 = 32;
    const X32: u32 = 0x4000_0000;
    const LOAD: u32 = BPF_LD | BPF_W | BPF_ABS;

    let Some((architecture, open)) = MACHINE else { return Ok(()) };
    let mut filter = [
        step(LOAD, ARCHITECTURE),
        jump(BPF_JEQ, architecture, 0, 15),
        step(LOAD, NUMBER),
        // The filter cannot see these calls' flags. Programs fall back when a kernel lacks them.
        jump(BPF_JGE, X32, 13, 0),
        jump(BPF_JEQ, libc::SYS_openat2 as u32, 12, 0),
        jump(BPF_JEQ, libc::SYS_io_uring_setup as u32, 11, 0),
        jump(BPF_JEQ, libc::SYS_truncate as u32, 9, 0),
        jump(BPF_JEQ, open, 0, 2),
        step(LOAD, SECOND_ARGUMENT),
        step(BPF_JMP | libc::BPF_JA, 2),
        jump(BPF_JEQ, libc::SYS_openat as u32, 0, 4),
        step(LOAD, THIRD_ARGUMENT),
        step(BPF_ALU | BPF_AND | BPF_K, (libc::O_TRUNC | libc::O_WRONLY | libc::O_RDWR) as u32),
        jump(BPF_JEQ, libc::O_TRUNC as u32, 2, 0),
        // Both mode bits together ask for neither reading nor writing.
        jump(BPF_JEQ, (libc::O_TRUNC | libc::O_WRONLY | libc::O_RDWR) as u32, 1, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW),
        step(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EACCES as u32),
        step(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
    ];
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    // SAFETY: `program` and the filter that it points to outlive the call, which copies them.
    checked(unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &raw const program) })?;
    Ok(())
}
