//! What ended processes used, which the standard library and rustix do not tell.

#![allow(unsafe_code)]

use std::io;
use std::mem::MaybeUninit;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// If the child has ended: its status, and the peak resident bytes of the largest among it and those that it waited for.
pub fn try_reap(pid: u32) -> io::Result<Option<(ExitStatus, u64)>> {
    let mut status = 0;
    let mut usage = MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: both pointers are valid for writing, and zeros are a valid `rusage` if it is not written.
    let (ended, usage) = unsafe {
        (
            libc::wait4(
                pid as libc::pid_t,
                &mut status,
                libc::WNOHANG,
                usage.as_mut_ptr(),
            ),
            usage.assume_init(),
        )
    };
    match ended {
        ..0 => Err(io::Error::last_os_error()),
        0 => Ok(None),
        _ => Ok(Some((
            ExitStatus::from_raw(status),
            usage.ru_maxrss as u64 * 1024,
        ))),
    }
}

/// The user and the system seconds of all descendants that have been waited for.
pub fn children_cpu_s() -> [f64; 2] {
    let mut usage = MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: as above.
    let usage = unsafe {
        libc::getrusage(libc::RUSAGE_CHILDREN, usage.as_mut_ptr());
        usage.assume_init()
    };
    [usage.ru_utime, usage.ru_stime].map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6)
}
