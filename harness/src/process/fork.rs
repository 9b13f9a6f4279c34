//! A copy of this process that works on the data which is already in memory, and can be killed at any moment.

use std::fs::File;
use std::io::{self, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::process::{
    Pid, Signal, WaitOptions, kill_process, set_parent_process_death_signal, waitpid,
};

/// Threads that were told to end may take this long to go.
const LEAVING: Duration = Duration::from_secs(5);

/// Starts copies. It stands for the knowledge that this process has one thread.
pub struct Forker(());

impl Forker {
    /// Waits until every other thread has ended. None may be started while the result lives.
    pub fn new() -> io::Result<Self> {
        let start = Instant::now();
        // An emulator has a thread of its own, and looks after that itself.
        let allowed = 1 + usize::from(std::env::var_os("WATTMATCH_EMULATOR").is_some());
        while std::fs::read_dir("/proc/self/task")?.count() > allowed {
            if start.elapsed() > LEAVING {
                return Err(io::Error::other(
                    "the worker has other threads, so it cannot be forked",
                ));
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(Self(()))
    }

    /// Runs `work` in a copy, and sends that SIGKILL after `lifetime`. Returns what the work gave, or `None` if it was killed.
    #[allow(unsafe_code)]
    pub fn run(
        &self,
        lifetime: Option<Duration>,
        work: impl FnOnce() -> Vec<u8>,
    ) -> io::Result<Option<Vec<u8>>> {
        let (reader, writer) = rustix::pipe::pipe()?;
        let (mut reader, mut writer) = (File::from(reader), File::from(writer));
        // SAFETY: there is no other thread, so no lock is held in the copy, which may then do anything.
        let child = match unsafe { libc::fork() } {
            ..0 => return Err(io::Error::last_os_error()),
            0 => {
                let _ = set_parent_process_death_signal(Some(Signal::KILL));
                let has_failed = !catch_unwind(AssertUnwindSafe(work))
                    .is_ok_and(|said| writer.write_all(&said).is_ok());
                // SAFETY: it ends the copy at once, with none of the destructors that are the parent's to run.
                unsafe { libc::_exit(has_failed.into()) }
            }
            child => Pid::from_raw(child).expect("it is above 0"),
        };
        drop(writer);
        let timeout = lifetime.and_then(|lifetime| Timespec::try_from(lifetime).ok());
        let is_done =
            retry_on_intr(|| poll(&mut [PollFd::new(&reader, PollFlags::IN)], timeout.as_ref()))?
                > 0;
        let mut said = Vec::new();
        if is_done {
            reader.read_to_end(&mut said)?;
        } else {
            kill_process(child, Signal::KILL)?;
        }
        let ended = retry_on_intr(|| waitpid(Some(child), WaitOptions::empty()))?;
        match ended.and_then(|(_, status)| status.exit_status()) {
            _ if !is_done => Ok(None),
            Some(0) => Ok(Some(said)),
            _ => Err(io::Error::other("the computation's process crashed")),
        }
    }
}
