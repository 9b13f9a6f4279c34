//! A trace, once under one policy, on real hosts.

use std::collections::{HashMap, VecDeque};

use anyhow::ensure;
use wattmatch_engines::tasks::Answer;
use wattmatch_power::now;

use super::agent::{Progress, Report};
use super::cluster::{Cluster, Event, Member};
use crate::studies::placement::measured::{HostRecord, Replay, Stay, Totals, Usage};
use crate::studies::placement::{Arrival, Cost, Host, Placer, Policy, Seat, simulate};

/// A move takes about this many calls of a host: to stop the job, to fetch its checkpoint, to send that, and to start.
const CALLS_OF_A_MOVE: f64 = 4.0;

/// The jobs, whose arrivals count from the first.
pub struct Jobs {
    pub arrivals: Vec<Arrival>,
    pub iteration_mb: f64,
    /// After one iteration, after two, and so on.
    pub answers: Vec<Answer>,
}

impl Jobs {
    pub fn iterations(&self, job: usize) -> usize {
        (self.arrivals[job].megabytes / self.iteration_mb).round() as usize
    }
}

fn profiled(member: &Member) -> Host {
    let profile = &member.profile;
    let seconds = profile.seconds_per_mb;
    Host {
        idle_w: profile.idle_w.unwrap_or(f64::NAN),
        costs: vec![Cost {
            seconds,
            joules: profile.busy_w.unwrap_or(f64::NAN) * seconds,
        }],
        launch_s: member.launch_s,
    }
}

/// A job that is on a host.
struct Guest {
    job: usize,
    since: f64,
    /// The host that is kept free for it.
    moves_to: Option<usize>,
}

struct Replaying<'a, 'scope, 'env> {
    cluster: &'a mut Cluster<'scope, 'env>,
    jobs: &'a Jobs,
    placer: Placer,
    seats: Vec<Seat>,
    guests: HashMap<usize, Guest>,
    /// The oldest first, and before them those whose host was lost.
    waiting: VecDeque<usize>,
    /// By job: the folder of its latest checkpoint that is here, and the iterations in that.
    checkpoints: HashMap<usize, (String, usize)>,
    start: f64,
    totals: Totals,
    wrong: Vec<usize>,
    stays: Vec<Stay>,
}

impl Replaying<'_, '_, '_> {
    fn time(&self) -> f64 {
        now() - self.start
    }

    fn begin(&mut self, job: usize, host: usize) {
        let (from, done) = self.checkpoints.get(&job).cloned().unzip();
        let megabytes =
            (self.jobs.iterations(job) - done.unwrap_or(0)) as f64 * self.jobs.iteration_mb;
        let since = self.time();
        self.seats[host] = Seat::Busy(self.placer.running(
            job,
            host,
            megabytes,
            since + self.cluster.members[host].launch_s,
        ));
        self.guests.insert(
            host,
            Guest {
                job,
                since,
                moves_to: None,
            },
        );
        self.cluster.launch(host, self.jobs.iterations(job), from);
    }

    /// Starts and moves what the policy wants to now.
    fn place(&mut self) {
        while let Some(&job) = self.waiting.front()
            && self.jobs.arrivals[job].at_s <= self.time()
            && let Some(host) = self.placer.host_for(job, &self.seats)
        {
            self.waiting.pop_front();
            self.begin(job, host);
        }
        while let Some(moved) = self.placer.best_move(&self.seats, self.time()) {
            (self.seats[moved.from], self.seats[moved.to]) = (Seat::Away, Seat::Away);
            self.guests
                .get_mut(&moved.from)
                .expect("a busy host has a job")
                .moves_to = Some(moved.to);
            self.cluster.stop(moved.from);
        }
    }

    fn vacate(&mut self, host: usize) {
        self.seats[host] = if self.cluster.members[host].is_lost {
            Seat::Away
        } else {
            Seat::Free { since: self.time() }
        };
    }

    /// A host's job has stopped, or with no `stopped` the host is lost.
    fn leave(&mut self, host: usize, stopped: Option<(Progress, String)>) {
        self.vacate(host);
        let Some(Guest {
            job,
            since,
            moves_to,
        }) = self.guests.remove(&host)
        else {
            return;
        };
        moves_to.into_iter().for_each(|other| self.vacate(other));
        self.stays.push(Stay {
            job,
            host: self.cluster.members[host].host.name.clone(),
            start_s: since,
            end_s: self.time(),
            iterations: stopped.as_ref().map(|(progress, _)| progress.iterations),
        });
        match stopped {
            Some((
                Progress {
                    answer: Some(answer),
                    ..
                },
                _,
            )) => {
                self.wrong.extend(
                    (answer != self.jobs.answers[self.jobs.iterations(job) - 1]).then_some(job),
                );
                self.totals.runtime_s = self.time();
                self.totals.response_s +=
                    (self.time() - self.jobs.arrivals[job].at_s) / self.jobs.arrivals.len() as f64;
            }
            Some((progress, folder)) => {
                self.checkpoints
                    .insert(job, (folder, progress.iterations[1]));
                match moves_to.filter(|&other| !self.cluster.members[other].is_lost) {
                    Some(other) => {
                        self.totals.migrations += 1;
                        self.begin(job, other);
                    }
                    None => self.waiting.push_front(job),
                }
            }
            None => self.waiting.push_front(job),
        }
    }

    fn run(&mut self) -> anyhow::Result<()> {
        while !(self.waiting.is_empty() && self.guests.is_empty()) {
            ensure!(
                self.cluster.members.iter().any(|member| !member.is_lost),
                "every host is lost; once they are back, the same command goes on"
            );
            self.place();
            let has_room = self
                .seats
                .iter()
                .any(|seat| matches!(seat, Seat::Free { .. }));
            let arrival = self
                .waiting
                .front()
                .filter(|_| has_room)
                .map(|&job| self.start + self.jobs.arrivals[job].at_s);
            match self.cluster.next(arrival.unwrap_or(f64::INFINITY))? {
                Some((host, Event::Stopped(progress, folder))) => {
                    self.leave(host, Some((progress, folder)))
                }
                Some((host, Event::Lost(_))) => self.leave(host, None),
                _ => {}
            }
        }
        Ok(())
    }
}

/// Leaves the hosts idle for as long as their sensors need.
fn rest(cluster: &mut Cluster) -> anyhow::Result<()> {
    let until = now()
        + cluster
            .members
            .iter()
            .map(|member| member.profile.quiet_s)
            .fold(0.5, f64::max);
    while cluster.next(until)?.is_some() {}
    Ok(())
}

/// Each host's energy from `span`'s start to its end, or why there is none.
fn energies(cluster: &mut Cluster, span: [f64; 2]) -> anyhow::Result<Vec<Result<f64, String>>> {
    let mut all = vec![Err("the host was lost".to_owned()); cluster.members.len()];
    let mut asked = Vec::from_iter((0..all.len()).filter(|&host| !cluster.members[host].is_lost));
    asked
        .iter()
        .for_each(|&host| cluster.ask_energy(host, span));
    while !asked.is_empty()
        && let Some((host, event)) = cluster.next(f64::INFINITY)?
    {
        asked.retain(|other| *other != host);
        if let Event::Report(Report::Energy(joules), _) = event {
            all[host] = joules;
        }
    }
    Ok(all)
}

pub fn replay(cluster: &mut Cluster, jobs: &Jobs, policy: Policy) -> anyhow::Result<Replay> {
    // The hosts' clocks drift, so each replay finds their offsets anew.
    for member in &mut cluster.members {
        member.usage.clear();
        member.offset_s = f64::INFINITY;
    }
    rest(cluster)?;
    let hosts = Vec::from_iter(cluster.members.iter().map(profiled));
    let migration_s =
        CALLS_OF_A_MOVE * hosts.iter().map(|host| host.launch_s).sum::<f64>() / hosts.len() as f64;
    let mut state = Replaying {
        placer: Placer::new(&hosts, policy, jobs.arrivals.len(), migration_s),
        seats: cluster
            .members
            .iter()
            .map(|member| {
                if member.is_lost {
                    Seat::Away
                } else {
                    Seat::Free { since: f64::MIN }
                }
            })
            .collect(),
        guests: HashMap::new(),
        waiting: (0..jobs.arrivals.len()).collect(),
        checkpoints: HashMap::new(),
        start: now(),
        totals: Totals {
            runtime_s: 0.0,
            response_s: 0.0,
            energy_j: None,
            migrations: 0,
        },
        wrong: Vec::new(),
        stays: Vec::new(),
        cluster,
        jobs,
    };
    state.run()?;
    let Replaying {
        start,
        totals,
        wrong,
        stays,
        ..
    } = state;
    rest(cluster)?;
    let energies = energies(cluster, [start, start + totals.runtime_s])?;
    let record = |(member, joules): (&Member, &Result<f64, String>)| {
        let usage = member.usage.iter().map(|usage| Usage {
            time_s: usage.time_s + member.offset_s - start,
            ..*usage
        });
        let record = HostRecord {
            profile: member.profile.clone(),
            launch_s: member.launch_s,
            energy_j: joules.clone().ok(),
            energy_reason: joules.clone().err().unwrap_or_default(),
            usage: usage
                .filter(|usage| (0.0..=totals.runtime_s).contains(&usage.time_s))
                .collect(),
        };
        (member.host.name.clone(), record)
    };
    let forecast = simulate(&hosts, &jobs.arrivals, policy, migration_s);
    Ok(Replay {
        policy: policy.to_string(),
        hosts: cluster.members.iter().zip(&energies).map(record).collect(),
        measured: Totals {
            energy_j: energies.into_iter().map(Result::ok).sum(),
            ..totals
        },
        forecast: Totals {
            runtime_s: forecast.runtime_s,
            response_s: forecast.response_s,
            energy_j: Some(forecast.energy_j).filter(|joules| joules.is_finite()),
            migrations: forecast.migrations,
        },
        missing: cluster
            .members
            .iter()
            .filter(|member| member.is_lost)
            .map(|member| member.host.name.clone())
            .collect(),
        wrong,
        stays,
    })
}
