//! The parent's side: starts a worker when one is needed, and outlives it.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};

use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Context;

use wattmatch_results::Status;

use super::protocol::{NOT_UNDERSTOOD, Setup};
use super::{Reply, Request, Worker};
use crate::interrupt;
use crate::jobs::{Failure, Own};
use crate::process::keeper;

/// How soon Ctrl-C and a timeout are noticed.
const POLL: Duration = Duration::from_millis(200);

/// How long a killed worker is waited for. One that is stuck in a driver may never end.
const GRACE: Duration = Duration::from_secs(5);

pub struct ChildWorker {
    setup: Setup,
    process: Option<Process>,
}

struct Process {
    /// The worker's keeper.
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
            let polled = Instant::now();
            let reply = process.replies.recv_timeout(POLL);
            if polled.elapsed() > POLL + Duration::from_secs(2) {
                interrupt::note_stop();
            }
            match reply {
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
        let mut child = keeper::command(&[])?
            .args(keeper::this_program()?)
            .arg("worker")
            .env("RUST_BACKTRACE", "0")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(log.try_clone()?)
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

impl Drop for Process {
    fn drop(&mut self) {
        keeper::end(&mut self.child);
        self.reap();
    }
}
