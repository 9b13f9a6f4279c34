//! The process of a user's program, and the lines that it answers with.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Signal, set_parent_process_death_signal};

use crate::{EngineError, Metric};

/// The longest line of a reply.
const LINE_BYTES: u64 = 1000;
/// How long a program may take to end once its input is closed.
const GRACE: Duration = Duration::from_secs(2);

pub(super) struct Pipes {
    child: Child,
    /// `None` once closed.
    requests: Option<BufWriter<ChildStdin>>,
    replies: BufReader<ChildStdout>,
    name: String,
    /// Each declared metric, and the latest value that was reported of it.
    metrics: Vec<(Metric, Option<f64>)>,
}

impl Pipes {
    pub fn start(words: &[String], folder: &Path, metrics: &[Metric]) -> Result<Self, EngineError> {
        let name = words.first().cloned().unwrap_or_default();
        let failed = |error| {
            let remedy = "check `command`, and that the program is built";
            EngineError::Failed(format!("cannot start `{name}`: {error}; {remedy}"))
        };
        let folder = std::path::absolute(folder.join(".")).map_err(failed)?;
        let mut command = match name.contains('/') {
            true => Command::new(folder.join(&name)),
            false => Command::new(&name),
        };
        command.args(words.iter().skip(1)).current_dir(folder);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        die_with_parent(&mut command);
        let mut child = command.spawn().map_err(failed)?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (requests, replies) = pipes.expect("both were piped");
        Ok(Self {
            child,
            requests: Some(BufWriter::new(requests)),
            replies: BufReader::with_capacity(1 << 16, replies),
            name,
            metrics: metrics
                .iter()
                .map(|metric| (metric.clone(), None))
                .collect(),
        })
    }

    pub fn send(
        &mut self,
        write: impl FnOnce(&mut BufWriter<ChildStdin>) -> io::Result<()>,
    ) -> Result<(), EngineError> {
        let sent = match &mut self.requests {
            Some(out) => write(out).and_then(|()| out.flush()),
            None => Err(io::ErrorKind::BrokenPipe.into()),
        };
        sent.map_err(|_| self.ended())
    }

    pub fn expect_ok(&mut self) -> Result<(), EngineError> {
        match self.line()? {
            line if line == "ok" => Ok(()),
            line => Err(self.unexpected(&line, "`ok`")),
        }
    }

    /// The number of matches that follow, or `None` after the last.
    pub fn next_batch(&mut self) -> Result<Option<u64>, EngineError> {
        let line = self.line()?;
        match line.strip_prefix("matches ").map(str::parse) {
            Some(Ok(count)) => Ok(Some(count)),
            _ if line == "ok" => Ok(None),
            _ => Err(self.unexpected(&line, "`matches COUNT` or `ok`")),
        }
    }

    pub fn read(&mut self, bytes: &mut [u8]) -> Result<(), EngineError> {
        self.replies.read_exact(bytes).map_err(|_| self.ended())
    }

    pub fn metrics(&self) -> Vec<(Metric, f64)> {
        self.metrics
            .iter()
            .filter_map(|(metric, value)| Some((metric.clone(), (*value)?)))
            .collect()
    }

    /// The next line that reports no metric.
    fn line(&mut self) -> Result<String, EngineError> {
        loop {
            let line = self.any_line()?;
            let ["metric", name, value] = Vec::from_iter(line.split_whitespace())[..] else {
                return Ok(line);
            };
            let known = self
                .metrics
                .iter_mut()
                .find(|(metric, _)| metric.name == name);
            match known.zip(value.parse().ok()) {
                Some(((_, latest), value)) => *latest = Some(value),
                None => return Err(self.unexpected(&line, "a number for one of its `metrics`")),
            }
        }
    }

    fn any_line(&mut self) -> Result<String, EngineError> {
        let mut line = Vec::new();
        let mut limited = (&mut self.replies).take(LINE_BYTES);
        if !matches!(limited.read_until(b'\n', &mut line), Ok(1..)) {
            return Err(self.ended());
        }
        let line = String::from_utf8_lossy(line.trim_ascii());
        match line.strip_prefix("unsupported ") {
            Some(reason) => Err(EngineError::Unsupported(reason.into())),
            None => Ok(line.into()),
        }
    }

    fn unexpected(&self, line: &str, wanted: &str) -> EngineError {
        let start: String = line.chars().take(80).collect();
        EngineError::Failed(format!(
            "`{}` printed {start:?} where {wanted} was due; other output belongs on standard error, and a whole program in `job = \"command\"`",
            self.name
        ))
    }

    fn ended(&mut self) -> EngineError {
        let how = match self.stop() {
            Some(status) => format!("ended with {status}"),
            None => "closed its pipes".into(),
        };
        EngineError::Failed(format!("`{}` {how} before it had answered", self.name))
    }

    /// Closes its input. Returns its status, unless it then has to be killed.
    fn stop(&mut self) -> Option<std::process::ExitStatus> {
        // Unsent bytes are dropped: flushing them to a program that does not read would block.
        drop(self.requests.take().map(BufWriter::into_parts));
        let since = Instant::now();
        while since.elapsed() < GRACE {
            match self.child.try_wait() {
                Ok(None) => std::thread::sleep(Duration::from_millis(1)),
                outcome => return outcome.ok().flatten(),
            }
        }
        let _ = self.child.kill().and_then(|()| self.child.wait());
        None
    }
}

impl Drop for Pipes {
    fn drop(&mut self) {
        self.stop();
    }
}

/// A program that hangs must not outlive a killed run, and heat the next one.
#[allow(unsafe_code)]
fn die_with_parent(command: &mut Command) {
    let ask = || Ok(set_parent_process_death_signal(Some(Signal::KILL))?);
    // SAFETY: between fork and exec this makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(ask) };
}
