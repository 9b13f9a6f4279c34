//! Spreads a sweep over several machines. GNU parallel does the scheduling and the transfers.
//!
//! A fleet's state is the folder `.fleet` in its run: `send` goes to the hosts, and each finished
//! part comes back under `done`.

mod bundle;
mod hosts;
mod parallel;
pub mod placing;
mod ssh;

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use wattmatch_results::Run;

use crate::experiment::Experiment;
use crate::fault::usage;
use hosts::{Findings, Host};
pub use hosts::{Hardware, read_hosts};
use parallel::Parallel;
pub use parallel::check_parallel;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// One grid, split across identical boards
    Split,
    /// All of it on every board
    Compare,
}

#[derive(Serialize, Deserialize)]
struct State {
    experiment: String,
    mode: Mode,
    shards: u32,
    /// The name of this fleet's folder on the hosts.
    token: String,
}

pub struct Fleet {
    folder: PathBuf,
    state: State,
    parallel: Parallel,
}

/// The folder of the fleet in `out`, and its lock.
fn claim(out: &Path, remote: &str) -> anyhow::Result<(PathBuf, File)> {
    if remote.is_empty() || remote.starts_with('-') || !remote.split('/').all(hosts::is_plain) {
        return Err(usage(
            "--remote-dir passes through several shells; use letters, digits, `.`, `-`, `_` and `/`",
        ));
    }
    let folder = std::path::absolute(out.join(".fleet"))?;
    fs::create_dir_all(&folder)?;
    let lock = File::options()
        .create(true)
        .append(true)
        .read(true)
        .open(folder.join("lock"))?;
    ensure!(
        lock.try_lock().is_ok(),
        "a fleet is still at work in {}; wait for it",
        out.display()
    );
    Ok((folder, lock))
}

impl Fleet {
    /// Starts a fleet in `out`, or takes up the one that is there, with its own number of shards.
    pub fn open(
        out: &Path,
        experiment: &Experiment,
        mode: Mode,
        shards: u32,
        remote: &str,
    ) -> anyhow::Result<Self> {
        let (folder, lock) = claim(out, remote)?;
        fs::create_dir_all(folder.join("done"))?;
        let path = folder.join("state.json");
        let identity = experiment.identity();
        if !path.exists() {
            let token = crate::digest::of(&(&folder, std::time::SystemTime::now()))[..12].into();
            let state = State {
                experiment: identity.clone(),
                mode,
                shards,
                token,
            };
            fs::write(&path, serde_json::to_string(&state)?)?;
        }
        let state: State = serde_json::from_slice(&fs::read(&path)?)
            .with_context(|| path.display().to_string())?;
        if (&state.experiment, state.mode) != (&identity, mode) {
            return Err(usage(format!(
                "{} holds another experiment or mode; choose another --out",
                out.display()
            )));
        }
        bundle::write(&folder.join("send"), experiment)?;
        let parallel = Parallel::new(&folder, format!("{remote}/{}", state.token), lock);
        Ok(Self {
            folder,
            state,
            parallel,
        })
    }

    /// Runs what is left to run. Returns the finished folders, and names the parts still missing.
    pub fn run(
        &self,
        hosts: Vec<Host>,
        binaries: &HashMap<String, PathBuf>,
    ) -> anyhow::Result<(Vec<PathBuf>, Vec<String>)> {
        let parts: Vec<String> = match self.state.mode {
            Mode::Split => (1..=self.state.shards)
                .map(|index| format!("shard-{index}"))
                .collect(),
            Mode::Compare => hosts.iter().map(|host| host.name.clone()).collect(),
        };
        let folder = |part: &String| self.folder.join("done").join(part);
        let is_done =
            |part: &String| Run::open(folder(part), &|_| {}).is_ok_and(|run| run.manifest.finished);
        let mut left: Vec<String> = parts
            .iter()
            .filter(|part| !is_done(part))
            .cloned()
            .collect();
        if !left.is_empty() {
            let is_needed =
                |host: &Host| self.state.mode == Mode::Split || left.contains(&host.name);
            let ready = self.prepare(hosts.into_iter().filter(is_needed), binaries)?;
            let shards = (self.state.mode == Mode::Split).then_some(self.state.shards);
            bundle::write_scripts(&self.folder)?;
            let mut done = parts.len() - left.len();
            left.retain(|part| shards.is_some() || ready.iter().any(|host| host.name == *part));
            self.parallel.run_parts(&ready, &left, shards, |line| {
                done += 1;
                eprintln!("{done}/{}: {line}", parts.len());
            })?;
        }
        let (done, missing): (Vec<_>, Vec<_>) = parts.into_iter().partition(is_done);
        Ok((done.iter().map(folder).collect(), missing))
    }

    /// The hosts that are ready. For a split they must be alike.
    fn prepare(
        &self,
        hosts: impl Iterator<Item = Host>,
        binaries: &HashMap<String, PathBuf>,
    ) -> anyhow::Result<Vec<Host>> {
        let (ready, kinds) = prepare(&self.parallel, &self.folder, hosts, binaries)?;
        if let Some(odd) = kinds
            .iter()
            .position(|kind| *kind != kinds[0])
            .filter(|_| self.state.mode == Mode::Split)
        {
            return Err(usage(format!(
                "a grid is split only across identical boards, but {} has {} and {} has {}; leave one out, or use --mode compare",
                ready[0].name, kinds[0], ready[odd].name, kinds[odd]
            )));
        }
        Ok(ready)
    }
}

/// Sends each host its program and the data, and keeps those on which `doctor` then runs.
fn prepare(
    parallel: &Parallel,
    folder: &Path,
    hosts: impl Iterator<Item = Host>,
    binaries: &HashMap<String, PathBuf>,
) -> anyhow::Result<(Vec<Host>, Vec<Hardware>)> {
    let (mut ready, mut kinds) = (Vec::new(), Vec::new());
    for mut host in hosts {
        let checked = parallel
                .run_on(&host, &[], "uname -m")
                .and_then(|arch| {
                    host.arch = arch.lines().last().unwrap_or_default().trim().into();
                    let program = bundle::link_program(folder, &host.arch, binaries)?;
                    let said = parallel.run_on(
                        &host,
                        &["send", &program],
                        &format!("{program} doctor --json"),
                    )?;
                    serde_json::from_str::<Findings>(
                        said.lines().last().unwrap_or_default(),
                    )
                    .context("`doctor` gave no findings that this release can read; send the same release with --binary")
                });
        crate::interrupt::check()?;
        match checked {
            Ok(findings) => {
                findings.report(&host);
                kinds.push(findings.hardware);
                ready.push(host);
            }
            Err(error) => eprintln!("warning: {} is left out: {error:#}", host.name),
        }
    }
    ensure!(
        !ready.is_empty(),
        "no host is ready; check that `ssh` reaches each with no password"
    );
    Ok((ready, kinds))
}
