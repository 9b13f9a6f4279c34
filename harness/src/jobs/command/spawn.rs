//! Runs one process to its end, reading what it prints meanwhile.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::{pty, termios};
use signal_hook::consts::SIGCHLD;
use wattmatch_power::now;

use super::output::Output;
use crate::process::{self, reap};

/// The tree's memory is looked at after this long, and then ever less often.
const FIRST_LOOK_S: f64 = 0.002;
const LOOK_EVERY_S: f64 = 0.1;

/// What to watch a process for.
#[derive(Clone, Copy, Default)]
pub struct Watch<'a> {
    /// The text that marks the start of its work.
    pub marker: Option<&'a str>,
    pub memory: bool,
    pub deadline: Option<f64>,
}

pub struct Ended {
    /// `None` if it ran past the deadline.
    pub status: Option<ExitStatus>,
    pub start: f64,
    pub marked: Option<f64>,
    pub end: f64,
    /// The user and the system time of its whole tree.
    pub cpu_s: [f64; 2],
    pub peak_bytes: Option<u64>,
    /// The processes that outlived it, and were ended.
    pub left_running: usize,
    /// Standard output and standard error.
    pub outputs: [Output; 2],
}

pub struct Spawner {
    /// Readable once a child has ended. An XU3's kernel has no pidfd.
    bell: UnixStream,
    buffer: Vec<u8>,
}

/// The two ends of a terminal that changes no byte.
fn terminal() -> io::Result<(OwnedFd, OwnedFd)> {
    let ours =
        pty::openpt(pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY | pty::OpenptFlags::CLOEXEC)?;
    pty::grantpt(&ours)?;
    pty::unlockpt(&ours)?;
    let theirs = rustix::fs::open(
        pty::ptsname(&ours, Vec::new())?,
        OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC,
        Mode::empty(),
    )?;
    let mut modes = termios::tcgetattr(&theirs)?;
    modes.make_raw();
    termios::tcsetattr(&theirs, termios::OptionalActions::Now, &modes)?;
    Ok((ours, theirs))
}

fn pipe() -> io::Result<(OwnedFd, OwnedFd)> {
    io::pipe().map(|(reader, writer)| (reader.into(), writer.into()))
}

impl Spawner {
    pub fn new() -> io::Result<Self> {
        let (bell, ringer) = UnixStream::pair()?;
        bell.set_nonblocking(true)?;
        signal_hook::low_level::pipe::register(SIGCHLD, ringer)?;
        Ok(Self {
            bell,
            buffer: vec![0; 1 << 16],
        })
    }

    /// Whatever the process leaves running is ended.
    pub fn run(
        &mut self,
        mut command: Command,
        watch: Watch,
        outputs: [Output; 2],
    ) -> io::Result<Ended> {
        // Never /dev/null, on which grep stops at its first match. Into a pipe, most programs would hold the marker back.
        let (stdout, their_stdout) = if watch.marker.is_some() {
            terminal()?
        } else {
            pipe()?
        };
        let (stderr, their_stderr) = pipe()?;
        let mut sources = [stdout, stderr].map(|source| Some(File::from(source)));
        for source in sources.iter().flatten() {
            rustix::fs::fcntl_setfl(source, OFlags::NONBLOCK)?;
        }
        command
            .stdin(Stdio::null())
            .stdout(their_stdout)
            .stderr(their_stderr);
        if watch.memory {
            // This makes it a true fork. After the quicker vfork, the child's peak would be at least this process's.
            command.gid(rustix::process::getegid().as_raw());
        }
        let cpu_before = reap::children_cpu_s();
        let start = now();
        let pid = command.spawn()?.id();
        drop(command);
        let mut ended = Ended {
            status: None,
            start,
            marked: None,
            end: start,
            cpu_s: [0.0; 2],
            peak_bytes: None,
            left_running: 0,
            outputs,
        };
        let mut peak = 0;
        let mut next_look = if watch.memory {
            start + FIRST_LOOK_S
        } else {
            f64::INFINITY
        };
        let deadline = watch.deadline.unwrap_or(f64::INFINITY);
        while ended.end < deadline {
            self.wait(&sources, next_look.min(deadline) - ended.end)?;
            let _ = self.bell.read(&mut self.buffer);
            let reaped = reap::try_reap(pid)?;
            ended.end = now();
            if let Some((status, largest)) = reaped {
                ended.status = Some(status);
                peak = peak.max(largest);
                break;
            }
            self.read(&mut sources, watch.marker, &mut ended);
            if ended.end >= next_look {
                peak = peak.max(process::resident_bytes());
                // The look itself may take a twentieth of the time at most.
                next_look = now()
                    + ((ended.end - start) / 4.0)
                        .min(LOOK_EVERY_S)
                        .max(20.0 * (now() - ended.end));
            }
        }
        ended.left_running = process::end_descendants();
        // One that could not be ended might write for ever, but no pipe holds more than this.
        for _ in 0..1024 {
            if !self.read(&mut sources, watch.marker, &mut ended) {
                break;
            }
        }
        let cpu_after = reap::children_cpu_s();
        ended.cpu_s = [0, 1].map(|kind| cpu_after[kind] - cpu_before[kind]);
        ended.peak_bytes = watch.memory.then_some(peak);
        Ok(ended)
    }

    fn wait(&self, sources: &[Option<File>; 2], seconds: f64) -> io::Result<()> {
        let outputs = sources
            .iter()
            .flatten()
            .map(|source| PollFd::new(source, PollFlags::IN));
        let mut waited = Vec::from_iter(outputs.chain([PollFd::new(&self.bell, PollFlags::IN)]));
        let timeout =
            Timespec::try_from(std::time::Duration::from_secs_f64(seconds.clamp(0.0, 60.0))).ok();
        match poll(&mut waited, timeout.as_ref()) {
            Ok(_) | Err(rustix::io::Errno::INTR) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// Takes what each output has ready, and says whether either had any.
    fn read(
        &mut self,
        sources: &mut [Option<File>; 2],
        marker: Option<&str>,
        ended: &mut Ended,
    ) -> bool {
        let mut has_read = false;
        for (source, output) in sources.iter_mut().zip(&mut ended.outputs) {
            match source.as_mut().map(|source| source.read(&mut self.buffer)) {
                Some(Ok(count @ 1..)) => {
                    has_read = true;
                    output.add(&self.buffer[..count]);
                    if ended.marked.is_none()
                        && marker.is_some_and(|marker| output.has_just_had(marker, count))
                    {
                        ended.marked = Some(ended.end);
                    }
                }
                Some(Err(error))
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                // A terminal ends with an error.
                _ => *source = None,
            }
        }
        has_read
    }
}
