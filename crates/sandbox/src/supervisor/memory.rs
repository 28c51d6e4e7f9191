//! Gives back the copy of proofrun's memory that a supervisor is born with.
//!
//! Otherwise each running command would pin every page that proofrun has changed since it started, and a
//! process that drives many runs would be as large as all its supervisors together.

use std::ops::Range;

use rustix::fs::{Mode, OFlags, open};

/// One line of `/proc/self/maps`.
struct Mapping {
    addresses: Range<usize>,
    writable: bool,
    of_file: bool,
}

impl Mapping {
    fn parse(line: &[u8]) -> Option<Self> {
        let mut fields = line.split(|byte| *byte == b' ');
        let (start, end) = str::from_utf8(fields.next()?).ok()?.split_once('-')?;
        Some(Self {
            addresses: usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?,
            writable: fields.next()? == b"rw-p",
            of_file: fields.nth(2)? != b"0",
        })
    }
}

/// Empties the heap and the other threads' stacks. This thread's stack and all static data stay.
///
/// # Safety
/// The process has one thread, and never again reads anything that was allocated.
pub(super) unsafe fn release() {
    // The start of a line is enough. The rest is a path.
    let (mut line, mut length) = ([0; 96], 0);
    // SAFETY: both only return an address.
    let in_use = unsafe { [line.as_ptr().addr(), libc::__errno_location().addr(), libc::pthread_self() as usize] };
    let Ok(maps) = open(c"/proc/self/maps", OFlags::RDONLY, Mode::empty()) else { return };
    let (mut buffer, mut end_of_file) = ([0; 4096], 0);
    while let Ok(read @ 1..) = rustix::io::read(&maps, &mut buffer) {
        for &byte in buffer.iter().take(read) {
            if byte != b'\n' {
                if let Some(place) = line.get_mut(length) {
                    (*place, length) = (byte, length + 1);
                }
                continue;
            }
            let Some(Mapping { addresses, writable, of_file }) =
                line.get(..std::mem::take(&mut length)).and_then(Mapping::parse)
            else {
                return;
            };
            // A program's or library's zeroed statics follow its file directly.
            let is_static = of_file || addresses.start == end_of_file;
            if of_file {
                end_of_file = addresses.end;
            }
            if writable && !is_static && !in_use.iter().any(|address| addresses.contains(address)) {
                // SAFETY: the caller's promise.
                unsafe { libc::madvise(addresses.start as *mut _, addresses.len(), libc::MADV_DONTNEED) };
            }
        }
    }
}
