//! The calls of GNU parallel.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};

use super::bundle::program_for;
use super::hosts::Host;
use super::ssh;
use crate::interrupt;
use crate::process::keeper;

/// The oldest release that is known to work. 20161222 lacks `--rsync-opts`.
const OLDEST: u32 = 20171222;
const MISSING: &str =
    "cannot start GNU parallel; install the packages parallel, rsync and openssh-client";
/// A job ends after this long with no sign of life from `link.sh`: no later than ssh gives up here.
pub(super) const SILENCE_S: u32 = 90;
/// Links are sent as the files behind them. Delayed updates put a returned folder in place whole.
const RSYNC: &str = "-rLtpzR --delay-updates";

/// Fails unless the `parallel` on the path can run a fleet.
pub fn check_parallel() -> anyhow::Result<()> {
    let mut command = Command::new("parallel");
    let output = command.args(["--plain", "--version"]).output();
    let said = output.context(MISSING)?.stdout;
    let version = String::from_utf8_lossy(&said)
        .lines()
        .find_map(|line| {
            line.strip_prefix("GNU parallel ")?
                .get(..8)?
                .parse::<u32>()
                .ok()
        })
        .context("`parallel` is not GNU parallel; install the package parallel")?;
    ensure!(
        version >= OLDEST,
        "GNU parallel {version} is too old for a fleet; install {OLDEST} or later on this machine, from https://www.gnu.org/software/parallel"
    );
    Ok(())
}

pub struct Parallel {
    folder: PathBuf,
    remote: String,
    /// Parallel inherits it, so a second fleet is refused until parallel has ended too.
    lock: File,
}

impl Parallel {
    pub fn new(folder: &Path, remote: String, lock: File) -> Self {
        Self {
            folder: folder.into(),
            remote,
            lock,
        }
    }

    /// Calls at the same time each have their own file of `logins`, which must outlast the command.
    fn command(&self, logins: &Path, send: &[&str]) -> anyhow::Result<Command> {
        let mut command = keeper::command(&["--foreground".as_ref()])?;
        command.args([
            "parallel",
            "--plain",
            "--rsync-opts",
            RSYNC,
            "--sshloginfile",
            &format!("./{}", logins.file_name().unwrap_or_default().display()),
            "--workdir",
            &self.remote,
        ]);
        command.args(send.iter().flat_map(|path| ["--basefile", path]));
        command
            .current_dir(&self.folder)
            .stdin(self.lock.try_clone()?);
        Ok(command)
    }

    fn logins(&self, text: &str) -> anyhow::Result<tempfile::TempPath> {
        let path =
            tempfile::NamedTempFile::with_prefix_in("logins-", &self.folder)?.into_temp_path();
        fs::write(&path, text)?;
        Ok(path)
    }

    /// Sends `send`, runs `line`, and returns what that printed.
    pub fn run_on(&self, host: &Host, send: &[&str], line: &str) -> anyhow::Result<String> {
        let mut said = String::new();
        self.call(&ssh::command(&host.login), send, &[], line, |line| {
            said += &format!("{line}\n");
        })?;
        Ok(said)
    }

    /// Runs `line` with signs of life on its input, and hands on what it prints as that comes.
    pub fn attend(
        &self,
        host: &Host,
        send: &[&str],
        line: &str,
        each_line: impl FnMut(&str),
    ) -> anyhow::Result<()> {
        self.call(&linked(host), send, &["--ungroup"], line, each_line)
    }

    /// Copies a file or folder from the host.
    pub fn fetch(&self, host: &Host, path: &str) -> anyhow::Result<()> {
        self.call(
            &ssh::command(&host.login),
            &[],
            &["--return", path],
            "true",
            |_| {},
        )?;
        ensure!(self.folder.join(path).exists(), "nothing came back from it");
        Ok(())
    }

    fn call(
        &self,
        login: &str,
        send: &[&str],
        flags: &[&str],
        line: &str,
        each_line: impl FnMut(&str),
    ) -> anyhow::Result<()> {
        let logins = self.logins(&format!("1/{login}\n"))?;
        let mut command = self.command(&logins, send)?;
        let mut errors = tempfile::tempfile()?;
        command
            .args(flags)
            .args(["-N0", line, ":::", "once"])
            .stderr(errors.try_clone()?);
        let succeeded = follow(command, each_line)?;
        let mut reason = String::new();
        errors
            .rewind()
            .and_then(|()| errors.read_to_string(&mut reason))?;
        ensure!(
            succeeded,
            "{}",
            Vec::from_iter(reason.lines().take(2)).join(" ")
        );
        Ok(())
    }

    /// Runs the job once for each part: as one of `shards` on any host, or with none on the host of
    /// the part's name. A host takes its next job only once the last one's folder has come back.
    pub fn run_parts(
        &self,
        hosts: &[Host],
        parts: &[String],
        shards: Option<u32>,
        each_line: impl FnMut(&str),
    ) -> anyhow::Result<()> {
        let pinned = shards.is_none();
        let login = |host: &Host| format!("@{}/1/{}\n", host.name, linked(host));
        let of = shards.map(|of| format!(" {of}")).unwrap_or_default();
        let logins = self.logins(&String::from_iter(hosts.iter().map(login)))?;
        let mut command = self.command(&logins, &["job.sh"])?;
        let argument = |part: &String| {
            if pinned {
                format!("{part}@{part}\n")
            } else {
                format!("{part}\n")
            }
        };
        fs::write(
            self.folder.join("parts"),
            String::from_iter(parts.iter().map(argument)),
        )?;
        command.args(pinned.then_some("--hostgroups"));
        command.args([
            "--retries",
            &(if pinned { 1 } else { hosts.len() + 1 }).to_string(),
        ]);
        command.args([
            "--return",
            "done/{}",
            "--joblog",
            "joblog",
            &format!("sh job.sh {SILENCE_S} {{}}{of}"),
            "::::",
            "parts",
        ]);
        // What failed shows in which folders are missing.
        follow(command, each_line).map(drop)
    }
}

/// The host's login behind `link.sh`.
fn linked(host: &Host) -> String {
    format!(
        "sh link.sh {} {} {}",
        host.name,
        program_for(&host.arch),
        ssh::command(&host.login)
    )
}

/// Hands on each line that `command` prints, and says whether it succeeded.
fn follow(mut command: Command, mut each_line: impl FnMut(&str)) -> anyhow::Result<bool> {
    interrupt::catch()?;
    let mut child = command.stdout(Stdio::piped()).spawn().context(MISSING)?;
    let output = BufReader::new(child.stdout.take().context("no pipe")?);
    let (sender, lines) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        output
            .lines()
            .map_while(Result::ok)
            .try_for_each(|line| sender.send(line))
    });
    loop {
        match lines.recv_timeout(std::time::Duration::from_millis(200)) {
            Ok(line) => each_line(&line),
            Err(std::sync::mpsc::RecvTimeoutError::Disconnected) => break,
            Err(_) if interrupt::check().is_err() => {
                keeper::end(&mut child);
                break;
            }
            Err(_) => {}
        }
    }
    let status = child.wait()?;
    interrupt::check()?;
    Ok(status.success())
}
