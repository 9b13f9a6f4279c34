//! What runs on a host during `fleet --trace`: its monitor, and the jobs. Both print lines of JSON.
//!
//! Files are their only other input, since standard input carries the signs of life.

use std::io::{Read, Write, stdin, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::{Deserialize, Serialize};
use sysinfo::System;
use wattmatch_datasets::{Points, TrafficSpec};
use wattmatch_engines::Config;
use wattmatch_engines::tasks::faults::{Checkpoints, Level, Storage};
use wattmatch_engines::tasks::{Answer, Cores, Engine, KMeans, Scheduler, Work};
use wattmatch_power::{Gpu, Host, Meter, Options, Sampler, allowed_cpus, now};

use crate::fleet::parallel::SILENCE_S;
use crate::process::lock::MachineLock;
use crate::studies::placement::measured::{Profile, Usage};
use crate::{interrupt, power};

pub const SETTINGS: &str = "send/settings.json";

const BLOCK_BYTES: usize = 16_384;
const TICK_S: f64 = 0.25;
const LEAST_PROBE_S: f64 = 1.0;

/// What every host is sent.
#[derive(Serialize, Deserialize)]
pub struct Settings {
    /// A source of `synthetic:points`.
    pub points: String,
    /// In these two, `{host}` stands for the host's name.
    pub sysfs_root: Option<PathBuf>,
    pub meters: Vec<Meter>,
    pub rails: Vec<String>,
    pub step_test: bool,
}

impl Settings {
    fn read() -> anyhow::Result<Self> {
        Ok(serde_json::from_slice(&std::fs::read(SETTINGS)?)?)
    }

    pub fn points(&self) -> anyhow::Result<Points> {
        let points = Points::generate(&TrafficSpec::new(&self.points))?;
        let points = points.ok_or_else(|| {
            crate::fault::usage("a trace's jobs are k-means, so --traffic must be synthetic:points")
        })?;
        Ok(Points {
            iterations: 1,
            ..points
        })
    }
}

/// A line of the monitor's.
#[derive(Serialize, Deserialize)]
pub enum Report {
    Ready(Profile),
    /// Its time is on the host's clock.
    Usage(Usage),
    /// Of the span that was asked for, or why there is none.
    Energy(Result<f64, String>),
}

/// A job's line.
#[derive(Serialize, Deserialize)]
pub struct Progress {
    /// Its iterations when it began here, and when it stopped.
    pub iterations: [usize; 2],
    /// With none, it has left a checkpoint.
    pub answer: Option<Answer>,
}

#[derive(clap::Args)]
pub struct MonitorArgs {
    host: String,
    /// A file in which a start and an end ask for their energy, or `end` ends the monitor
    requests: PathBuf,
    /// Another monitor holds this machine's lock
    #[arg(long)]
    shares_machine: bool,
}

#[derive(clap::Args)]
pub struct JobArgs {
    iterations: usize,
    /// Where its checkpoint goes, once a file of this name with `.stop` appears
    folder: PathBuf,
    /// A checkpoint to go on from
    from: Option<PathBuf>,
}

fn say(line: &impl Serialize) -> anyhow::Result<()> {
    Ok(writeln!(stdout(), "{}", serde_json::to_string(line)?)?)
}

/// Acts as Ctrl-C once the input has closed or fallen silent, as in an outage.
fn end_with_the_link() -> anyhow::Result<()> {
    interrupt::catch()?;
    std::thread::spawn(|| {
        let patience = Timespec {
            tv_sec: SILENCE_S.into(),
            tv_nsec: 0,
        };
        while rustix::io::retry_on_intr(|| {
            poll(&mut [PollFd::new(&stdin(), PollFlags::IN)], Some(&patience))
        })
        .is_ok_and(|ready| ready > 0)
            && stdin().read(&mut [0; 8192]).is_ok_and(|bytes| bytes > 0)
        {}
        let _ = signal_hook::low_level::raise(signal_hook::consts::SIGTERM);
    });
    Ok(())
}

/// One iteration of k-means, as a pass of `fastest` on all the host's cores.
fn kmeans(settings: &Settings) -> anyhow::Result<(Arc<KMeans>, Scheduler)> {
    let cores = Cores::new(
        &allowed_cpus(),
        &Host::probe(None).slow_cpus,
        &Config::default(),
    );
    let work = Arc::new(KMeans::new(
        settings.points()?.into(),
        BLOCK_BYTES,
        cores.count(),
        cores.count(),
    ));
    Ok((
        work.clone(),
        Scheduler::new(Engine::Fastest, work, cores, None)?,
    ))
}

pub fn job(args: JobArgs) -> anyhow::Result<ExitCode> {
    end_with_the_link()?;
    let (work, mut scheduler) = kmeans(&Settings::read()?)?;
    let mut first = 0;
    if let Some(from) = &args.from {
        let mut state = work.state();
        first =
            Checkpoints::new(&Storage::new(from, Level::Local), false).restore(&mut state) as usize;
        ensure!(
            first > 0,
            "the checkpoint in {} is missing or damaged",
            from.display()
        );
        work.restore(&state);
    }
    let stop = args.folder.with_extension("stop");
    for done in first + 1..args.iterations {
        scheduler.pass();
        interrupt::check()?;
        if stop.exists() {
            Checkpoints::new(&Storage::new(&args.folder, Level::Local), false)
                .save(done as u64, &work.state())?;
            return say(&Progress {
                iterations: [first, done],
                answer: None,
            })
            .map(|()| ExitCode::SUCCESS);
        }
    }
    scheduler.pass();
    say(&Progress {
        iterations: [first, args.iterations],
        answer: Some(work.answer()),
    })
    .map(|()| ExitCode::SUCCESS)
}

fn sampler(settings: &Settings, host: &str) -> anyhow::Result<Sampler> {
    // A host's name is a plain word, so it can stand anywhere in JSON's strings.
    let text =
        serde_json::to_string(&(&settings.sysfs_root, &settings.meters))?.replace("{host}", host);
    let (sysfs_root, meters) = serde_json::from_str(&text)?;
    let mut sampler = power::start(&Options {
        sysfs_root,
        meters,
        gpu: if settings.rails.is_empty() {
            Gpu::None
        } else {
            Gpu::All
        },
        rails: settings.rails.clone(),
        launcher: crate::process::keeper::launcher(&[])?,
        ..Options::default()
    })?;
    if settings.step_test && sampler.needs_step_test(false) {
        sampler.step_test(false, |load| anyhow::Ok(load.apply(None)))?;
    }
    Ok(sampler)
}

fn probe(settings: &Settings, sampler: &Sampler) -> anyhow::Result<Profile> {
    let needs = sampler.resolution();
    let lag_s = needs.map_or(0.0, |needs| needs.lag_s);
    let window_s = needs.map_or(0.0, |needs| needs.window_s).max(LEAST_PROBE_S);
    let watts = |start, end| Some(sampler.steady(start, end).total().ok()?.0 / (end - start));
    let (_, mut scheduler) = kmeans(settings)?;
    let mut idle_w = None;
    if needs.is_some() {
        interrupt::sleep(lag_s)?;
        let start = now();
        interrupt::sleep(window_s)?;
        idle_w = watts(start, now());
    }
    let [_warm_up, (start, end, passes)] = [lag_s.max(0.1), window_s].map(|seconds| {
        let (start, mut passes) = (now(), 0.0);
        while now() - start < seconds {
            scheduler.pass();
            passes += 1.0;
        }
        (start, now(), passes)
    });
    Ok(Profile {
        seconds_per_mb: (end - start)
            / passes
            / (settings.points()?.coordinates.len() as f64 / 1e6),
        idle_w,
        busy_w: needs.and_then(|_| watts(start, end)),
        quiet_s: power::isolating_pause_s(sampler),
        scope: sampler.scope(),
        processor: crate::runner::processor()?.0,
    })
}

/// The whole line in a file, which is then deleted.
fn take_request(path: &Path) -> Option<String> {
    let text = std::fs::read_to_string(path).ok()?;
    let line = text.strip_suffix('\n')?;
    std::fs::remove_file(path).ok().map(|()| line.into())
}

pub fn monitor(args: MonitorArgs) -> anyhow::Result<ExitCode> {
    let _machine = (!args.shares_machine).then(MachineLock::wait).transpose()?;
    end_with_the_link()?;
    let settings = Settings::read()?;
    let sampler = sampler(&settings, &args.host)?;
    let profile = probe(&settings, &sampler)?;
    let quiet_s = profile.quiet_s;
    say(&Report::Ready(profile))?;
    let mut system = System::new()?;
    loop {
        system.refresh_cpu_usage();
        system.refresh_memory();
        say(&Report::Usage(Usage {
            time_s: now(),
            cpu: system.global_cpu_usage().into(),
            memory: 100.0 * system.used_memory() as f64 / system.total_memory() as f64,
        }))?;
        match take_request(&args.requests).as_deref() {
            Some("end") => return Ok(ExitCode::SUCCESS),
            Some(span) => {
                let [start, end] = serde_json::from_str(&format!("[{span}]"))
                    .context("a request is not two times")?;
                say(&Report::Energy(
                    sampler
                        .span(start, end, quiet_s)
                        .total()
                        .map(|joules| joules.0),
                ))?;
                sampler.forget_before(end);
            }
            None => {}
        }
        std::thread::sleep(Duration::from_secs_f64(TICK_S));
        interrupt::check()?;
    }
}
