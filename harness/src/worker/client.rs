//! The parent's side: starts a worker when one is needed, and outlives it.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Context;
use rustix::process::{Pid, Signal, kill_process_group};
use wattmatch_results::Status;

use super::protocol::{NOT_UNDERSTOOD, Setup};
use super::{Reply, Request, Worker};
use crate::experiment::Own;
use crate::interrupt;
use crate::jobs::Failure;

/// How soon Ctrl-C and a timeout are noticed.
const POLL: Duration = Duration::from_millis(200);

/// How long a killed worker is waited for. One that is stuck in a driver may never end.
const GRACE: Duration = Duration::from_secs(5);

pub struct ChildWorker {
    setup: Setup,
    process: Option<Process>,
}

struct Process {
    child: Child,
    replies: Receiver<String>,
    /// What the worker printed; a file, so that it never blocks on a full pipe.
    log: File,
}

impl ChildWorker {
    pub fn boxed(job: &str, own: &[Own], memory: u64) -> Box<dyn Worker> {
        let setup = Setup {
            job: job.into(),
            own: own.into(),
            memory,
        };
        Box::new(Self {
            setup,
            process: None,
        })
    }
}

impl Worker for ChildWorker {
    fn stop(&mut self) {
        self.process = None;
    }

    fn another(&self) -> Box<dyn Worker> {
        Self::boxed(&self.setup.job, &[], self.setup.memory)
    }

    fn request(&mut self, request: &Request, timeout: Option<Duration>) -> anyhow::Result<Reply> {
        let mut process = match self.process.take() {
            Some(process) => process,
            None => Process::start(&self.setup).context("cannot start the worker process")?,
        };
        let line = format!("{}\n", serde_json::to_string(request)?);
        if let Some(input) = &mut process.child.stdin {
            // A dead worker shows below, as the end of its replies.
            let _ = input.write_all(line.as_bytes());
        }
        let asked = Instant::now();
        let reply = loop {
            interrupt::check()?;
            match process.replies.recv_timeout(POLL) {
                Ok(reply) => break reply,
                Err(RecvTimeoutError::Disconnected) => {
                    interrupt::check()?;
                    return Ok(Err(Failure::Trial(Status::Crashed, process.last_words())));
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            if let Some(timeout) = timeout.filter(|&timeout| asked.elapsed() > timeout) {
                let reason = format!(
                    "no result within {:.1} s; raise --timeout if the engine is only slow",
                    timeout.as_secs_f64()
                );
                return Ok(Err(Failure::Trial(Status::Timeout, reason)));
            }
        };
        let mut reply: Reply = serde_json::from_str(&reply).context(NOT_UNDERSTOOD)?;
        if let Err(Failure::Trial(Status::Crashed, reason)) = &mut reply {
            *reason += &process.printed();
        }
        // After a fault the driver's state is not to be trusted.
        if !matches!(
            reply,
            Err(Failure::Trial(Status::Crashed | Status::Wrong, _))
        ) {
            self.process = Some(process);
        }
        Ok(reply)
    }
}

impl Process {
    fn start(setup: &Setup) -> anyhow::Result<Self> {
        let log = tempfile::tempfile()?;
        let mut child = this_program()?
            .arg("worker")
            .env("RUST_BACKTRACE", "0")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(log.try_clone()?)
            // Ctrl-C then reaches only the parent, and is never taken for a crash.
            .process_group(0)
            .spawn()?;
        if let Some(input) = &mut child.stdin {
            // A dead worker shows later, as the end of its replies.
            let _ = writeln!(input, "{}", serde_json::to_string(setup)?);
        }
        let output = BufReader::new(child.stdout.take().context("no pipe")?);
        let (sender, replies) = mpsc::channel();
        std::thread::spawn(move || {
            output
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        Ok(Self {
            child,
            replies,
            log,
        })
    }

    /// How the worker ended, with the last that it printed.
    fn last_words(&mut self) -> String {
        let ending = self.reap().map_or("stopped answering".into(), |status| {
            format!("ended with {status}")
        });
        format!("the worker {ending}{}", self.printed())
    }

    /// A colon and the last that the worker or a program under it printed, if they did.
    fn printed(&mut self) -> String {
        let mut tail = Vec::new();
        let length = self.log.metadata().map_or(0, |metadata| metadata.len());
        let _ = self
            .log
            .seek(SeekFrom::Start(length.saturating_sub(400)))
            .and_then(|_| self.log.read_to_end(&mut tail));
        let tail = String::from_utf8_lossy(&tail);
        let said: Vec<&str> = tail
            .lines()
            .filter(|line| !line.starts_with("note: run with"))
            .flat_map(str::split_whitespace)
            .collect();
        if said.is_empty() {
            String::new()
        } else {
            format!(": {}", said.join(" "))
        }
    }

    fn reap(&mut self) -> Option<std::process::ExitStatus> {
        let start = Instant::now();
        loop {
            match self.child.try_wait() {
                Ok(None) if start.elapsed() < GRACE => std::thread::sleep(Duration::from_millis(2)),
                outcome => return outcome.ok().flatten(),
            }
        }
    }
}

/// This program, behind the emulator that `WATTMATCH_EMULATOR` names, if any.
fn this_program() -> anyhow::Result<Command> {
    let words = shlex::split(&std::env::var("WATTMATCH_EMULATOR").unwrap_or_default());
    let words = words.context("WATTMATCH_EMULATOR has an unclosed quote")?;
    let Some((emulator, options)) = words.split_first() else {
        // Unlike the program's path, this link still names the same build after a rebuild.
        let mut command = Command::new("/proc/self/exe");
        command.arg0("wattmatch");
        return Ok(command);
    };
    let mut command = Command::new(emulator);
    command.args(options).arg(std::env::current_exe()?);
    Ok(command)
}

impl Drop for Process {
    fn drop(&mut self) {
        // The group holds the programs that the worker started. Once the worker has been waited
        // for, its number may be another's.
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        }
        self.reap();
    }
}
