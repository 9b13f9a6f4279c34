//! `fleet --trace`: places k-means jobs on real hosts, and moves them by checkpoint, copy and resume.

pub mod agent;
mod cluster;
mod replay;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use wattmatch_engines::tasks::KMeans;

use super::hosts::Host;
use super::parallel::Parallel;
use crate::fault::usage;
use crate::studies::placement::measured::Record;
use crate::studies::placement::{Policy, read_trace};
use agent::Settings;
use cluster::Cluster;
use replay::{Jobs, replay};

const RECORD: &str = "placement.json";
const MOST_ITERATIONS: f64 = 100_000.0;

/// What to replay.
pub struct Request {
    pub trace: PathBuf,
    pub hosts: Vec<Host>,
    pub binaries: HashMap<String, PathBuf>,
    pub remote: String,
    pub settings: Settings,
    /// With none, all that the hosts' sensors allow.
    pub policies: Vec<Policy>,
    pub repeats: usize,
}

/// The trace's jobs, each of a whole number of iterations, as yet without their answers.
fn jobs(request: &Request) -> anyhow::Result<Jobs> {
    let iteration_mb = request.settings.points()?.coordinates.len() as f64 / 1e6;
    let mut arrivals = read_trace(&request.trace, iteration_mb)?;
    let first_s = arrivals[0].at_s;
    for job in &mut arrivals {
        let iterations = (job.megabytes / iteration_mb).round().max(1.0);
        if iterations > MOST_ITERATIONS {
            return Err(usage(format!(
                "a job of {} MB needs over {MOST_ITERATIONS} iterations; make it smaller, or give more points with --traffic",
                job.megabytes
            )));
        }
        job.megabytes = iterations * iteration_mb;
        job.at_s -= first_s;
    }
    Ok(Jobs {
        arrivals,
        iteration_mb,
        answers: Vec::new(),
    })
}

/// The record in `out`, or a new one.
fn open_record(out: &Path, request: &Request, jobs: &Jobs) -> anyhow::Result<Record> {
    let arrivals = Vec::from_iter(jobs.arrivals.iter().map(|job| [job.at_s, job.megabytes]));
    let names = Vec::from_iter(request.hosts.iter().map(|host| &host.name));
    let identity = crate::digest::of(&(arrivals, names, &request.settings));
    let path = out.join(RECORD);
    if !path.exists() {
        return Ok(Record {
            identity,
            jobs: jobs.arrivals.len(),
            mock_sensors: request.settings.sysfs_root.is_some(),
            ..Record::default()
        });
    }
    let record: Record = serde_json::from_slice(&fs::read(&path)?)
        .with_context(|| format!("cannot read {}", path.display()))?;
    if record.identity != identity {
        return Err(usage(format!(
            "{} holds another trace, or other hosts or sensors; choose another --out",
            out.display()
        )));
    }
    Ok(record)
}

fn save(out: &Path, record: &Record) -> anyhow::Result<()> {
    let draft = out.join(".fleet").join(RECORD);
    fs::write(&draft, serde_json::to_vec(record)?)?;
    fs::File::open(&draft)?.sync_all()?;
    Ok(fs::rename(draft, out.join(RECORD))?)
}

/// The replays that `record` lacks, in shuffled rounds.
fn left(record: &Record, policies: &[Policy], repeats: usize) -> Vec<Policy> {
    let done = |policy: &Policy| {
        record
            .replays
            .iter()
            .filter(|replay| replay.is_sound() && replay.policy == policy.to_string())
            .count()
    };
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let round = |round| {
        let mut order = policies.to_vec();
        order.shuffle(&mut rng);
        order.retain(|policy| done(policy) <= round);
        order
    };
    (0..repeats).flat_map(round).collect()
}

/// The policies to replay, given the hosts that have no watts.
fn policies(asked: &[Policy], unmetered: &[&str]) -> anyhow::Result<Vec<Policy>> {
    let mut policies = if asked.is_empty() {
        Policy::all()
    } else {
        asked.into()
    };
    if !unmetered.is_empty() && policies.iter().any(|policy| policy.needs_energy()) {
        let problem = format!(
            "no power was measured on {}, so only blind and 0 can be policies; see --meter",
            unmetered.join(", ")
        );
        if !asked.is_empty() {
            return Err(usage(problem));
        }
        eprintln!("warning: {problem}");
        policies.retain(|policy| !policy.needs_energy());
    }
    Ok(policies)
}

/// Takes the replays that `out` lacks. Returns its record, and what stopped it from becoming whole.
pub fn run(out: &Path, mut request: Request) -> anyhow::Result<(Record, Option<String>)> {
    let mut jobs = jobs(&request)?;
    let (folder, lock) = super::claim(out, &request.remote)?;
    let mut record = open_record(out, &request, &jobs)?;
    if left(&record, &policies(&request.policies, &[])?, request.repeats).is_empty() {
        return Ok((record, None));
    }
    eprintln!("Working out the right answers.");
    let longest = (0..jobs.arrivals.len())
        .map(|job| jobs.iterations(job))
        .max();
    jobs.answers = KMeans::references(&request.settings.points()?, longest.unwrap_or(0));

    let _ = fs::remove_dir_all(folder.join("jobs"));
    fs::create_dir_all(folder.join("send"))?;
    fs::write(
        folder.join(agent::SETTINGS),
        serde_json::to_vec(&request.settings)?,
    )?;
    super::bundle::write_scripts(&folder)?;
    let token = crate::digest::of(&(&folder, &record.identity));
    let parallel = Parallel::new(
        &folder,
        format!("{}/{}", request.remote, &token[..12]),
        lock,
    );
    let names = Vec::from_iter(request.hosts.iter().map(|host| host.name.clone()));
    let (ready, _) = super::prepare(
        &parallel,
        &folder,
        request.hosts.drain(..),
        &request.binaries,
    )?;
    let absent = Vec::from_iter(
        names
            .into_iter()
            .filter(|name| ready.iter().all(|host| host.name != *name)),
    );
    anyhow::ensure!(
        absent.is_empty(),
        "every policy needs the same hosts; fix {}, or take it out of the list",
        absent.join(", ")
    );

    let shortfall = std::thread::scope(|scope| {
        let mut cluster = Cluster::start(scope, &parallel, &ready)?;
        record.shares_machine = cluster.shares_machine;
        let unmetered = cluster
            .members
            .iter()
            .filter(|member| member.profile.idle_w.and(member.profile.busy_w).is_none());
        let policies = policies(
            &request.policies,
            &Vec::from_iter(unmetered.map(|member| &*member.host.name)),
        )?;
        let left = left(&record, &policies, request.repeats);
        for (done, &policy) in left.iter().enumerate() {
            eprintln!(
                "{}/{}: {} jobs under {policy}",
                done + 1,
                left.len(),
                jobs.arrivals.len()
            );
            let replayed = replay(&mut cluster, &jobs, policy)?;
            let shortfall = match (replayed.wrong.len(), &replayed.missing[..]) {
                (0, []) => None,
                (0, lost) => Some(format!(
                    "every job ended with the right answer, but without {}; once it is back, the same command goes on",
                    lost.join(", ")
                )),
                (count, _) => Some(format!(
                    "{count} jobs gave a wrong answer under {policy}; {RECORD} names them and their hosts"
                )),
            };
            record.replays.push(replayed);
            save(out, &record)?;
            if shortfall.is_some() {
                return Ok(shortfall);
            }
        }
        anyhow::Ok(None)
    })?;
    Ok((record, shortfall))
}
