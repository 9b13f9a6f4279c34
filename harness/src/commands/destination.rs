//! What `run` and `search` do around their measuring: the folder before, the report after.

use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::Context;
use wattmatch_datasets::View;
use wattmatch_plots::ReportOptions;
use wattmatch_results::{DataSet, Journal, Lock, Run, Shard, overview};

use super::flags::MethodFlags;
use crate::jobs::Inputs;
use crate::process::lock::MachineLock;
use crate::runner::{Folder, RunKind, Runner, Session};

/// The folder of `--out`, locked at once if it exists, so that a busy one is refused without a wait.
/// The machine is then waited for.
pub struct Destination {
    given: Option<(PathBuf, Option<Lock>)>,
    shard: Option<Shard>,
    reports: bool,
    force: bool,
    /// Held until the report is written, as drawing it would disturb the next run.
    _machine: Option<MachineLock>,
}

/// A run that has ended, with what its work gave.
pub struct Ended<T> {
    pub outcome: T,
    pub run: Run,
    pub status: ExitCode,
}

impl Destination {
    pub fn claim(method: &MethodFlags, shard: Option<Shard>) -> anyhow::Result<Self> {
        let lock = |path: &Path| path.exists().then(|| Journal::lock(path)).transpose();
        let path = method.out.as_deref().filter(|_| !method.dry_run);
        Ok(Self {
            given: path
                .map(|path| lock(path).map(|lock| (path.into(), lock)))
                .transpose()?,
            shard,
            reports: !method.no_report,
            force: method.force,
            _machine: (!method.dry_run).then(MachineLock::wait).transpose()?,
        })
    }

    /// Gives traffic that names no view the one that the folder's run took of it.
    pub fn with_stored_views(&self, mut inputs: Vec<Inputs>) -> anyhow::Result<Vec<Inputs>> {
        let lock = self.given.as_ref().and_then(|(_, lock)| lock.as_ref());
        let stored = lock
            .map(Lock::existing)
            .transpose()?
            .flatten()
            .unwrap_or_default();
        for Inputs { traffic, .. } in &mut inputs {
            let is_payload = |set: &DataSet| {
                set.name == traffic.name() && set.view.as_deref() == Some("payload")
            };
            if traffic.view.is_none() && stored.data_sets.iter().any(is_payload) {
                traffic.view = Some(View::Payload);
            }
        }
        Ok(inputs)
    }

    /// Runs `work` in the folder, and writes the report.
    pub fn measure<T>(
        self,
        mut runner: Runner,
        kind: RunKind,
        work: impl FnOnce(&mut Session) -> anyhow::Result<T>,
    ) -> anyhow::Result<Ended<T>> {
        runner.claim_controls()?;
        let mut words: Vec<String> = std::env::args_os()
            .map(|word| word.to_string_lossy().into())
            .collect();
        let (path, lock) = match self.given {
            Some(given) => given,
            None => {
                let path = new_folder(&runner.experiment.name)?;
                // Straight after the verb, as the last words may be those of a program to measure.
                words.splice(2..2, ["--out".into(), path.display().to_string()]);
                let again = quoted(&words);
                eprintln!("Writing to {}. To resume: {again}", path.display());
                (path, None)
            }
        };
        let lock = lock.map_or_else(|| Journal::lock(&path), Ok)?;
        let folder = Folder {
            path,
            kind,
            shard: self.shard,
        };
        let mut session = Session::open(runner, lock, &folder)?;
        let outcome = work(&mut session).inspect_err(|error| {
            if error.is::<crate::fault::Interrupted>() {
                let again = quoted(&words);
                eprintln!("\nStopped; every finished sample is kept. To resume: {again}");
            }
        })?;
        let status = ExitCode::from(u8::from(session.any_failed()));
        let _still_locked = session.close()?;
        // The session has brought the folder to the present format.
        let run = Run::open(&folder.path, &|_| {})?;
        if self.reports {
            write_report(&run, self.force)?;
        }
        Ok(Ended {
            outcome,
            run,
            status,
        })
    }
}

/// Reports with the choices that are kept in the folder. A fault in those must not cost the report.
pub fn write_report(run: &Run, force: bool) -> anyhow::Result<()> {
    let write = |options| {
        anyhow::Ok(crate::studies::report(
            run,
            &ReportOptions { force, ..options },
        )?)
    };
    let warnings = match super::report::choices::read(&run.dir) {
        Ok(None) => write(ReportOptions::default())?,
        kept => kept
            .and_then(|kept| write(kept.unwrap_or_default()))
            .or_else(|error| {
                eprintln!("warning: the report's kept choices are not used: {error:#}");
                write(ReportOptions::default())
            })?,
    };
    super::warn(warnings);
    Ok(())
}

/// Prints a run's first findings and its table, and where its report is.
pub fn show(run: &Run) {
    // A closed pipe must not hide a wrong answer from the exit status.
    let _ = writeln!(stdout(), "{}\n", first_findings(run).join("\n"));
    let _ = write!(stdout(), "{}", overview(run).to_text());
    point_to_report(&run.dir);
}

fn first_findings(run: &Run) -> Vec<String> {
    let summaries = run.summaries();
    let mut findings = wattmatch_plots::findings(&run.manifest, &Vec::from_iter(&summaries));
    findings.truncate(4);
    findings
}

pub fn point_to_report(folder: &Path) {
    let [page, charts] = ["report.html", "plots"].map(|name| folder.join(name));
    if page.exists() {
        eprintln!("Report: {}; charts in {}", page.display(), charts.display());
    }
}

fn quoted(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).expect("arguments hold no NUL")
}

/// Makes `runs/DATE-TIME-NAME`, with a number if that is taken.
pub fn new_folder(name: &str) -> anyhow::Result<PathBuf> {
    let time = humantime::format_rfc3339_seconds(SystemTime::now())
        .to_string()
        .replace(['-', ':', 'Z'], "")
        .replace('T', "-");
    let words: Vec<&str> = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let stem: String = format!("runs/{time}-{}", words.join("-"))
        .chars()
        .take(60)
        .collect();
    let remedy = "cannot make a folder under runs/; choose another with --out";
    std::fs::create_dir_all("runs").context(remedy)?;
    let mut path = PathBuf::from(&stem);
    for number in 2.. {
        match std::fs::create_dir(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {
                path = format!("{stem}-{number}").into()
            }
            made => return made.map(|()| path).context(remedy),
        }
    }
    unreachable!("the numbers outlast any folder")
}
