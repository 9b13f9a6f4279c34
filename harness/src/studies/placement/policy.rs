//! Where a job goes and when it moves, after the HEATS scheduler. The simulator and a real fleet both ask this.

use std::fmt;
use std::str::FromStr;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// What one megabyte of a job takes, in one configuration on one machine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cost {
    /// The time.
    pub seconds: f64,
    /// The energy.
    pub joules: f64,
}

/// For each of `costs`, (1 − H) · t / t₀ + H · E / E₀, where t₀ and E₀ are the least among them.
pub fn scores(costs: &[Cost], weight: f64) -> Vec<f64> {
    let least = |of: fn(&Cost) -> f64| costs.iter().map(of).fold(f64::INFINITY, f64::min);
    let (seconds, joules) = (least(|cost| cost.seconds), least(|cost| cost.joules));
    // An energy that counts for nothing may be missing.
    let frugality = |cost: &Cost| {
        if weight > 0.0 {
            weight * cost.joules / joules
        } else {
            0.0
        }
    };
    costs
        .iter()
        .map(|cost| (1.0 - weight) * cost.seconds / seconds + frugality(cost))
        .collect()
}

/// A machine, which runs one job at a time.
#[derive(Clone, Debug)]
pub struct Host {
    /// Its power with no job.
    pub idle_w: f64,
    /// Its configurations, of which there is at least one. Their energies include idle power.
    pub costs: Vec<Cost>,
    /// The time from placing a job there to the start of its work.
    pub launch_s: f64,
}

/// How jobs are placed. Under each, the oldest job starts as soon as any machine is free.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Policy {
    /// On the machine that has been free longest, in its fastest configuration, and never moved.
    Blind,
    /// On the free machine with the best score at this H. When a better one falls free and no job
    /// waits, a job moves there if that betters the score of its remainder.
    Weighted(f64),
    /// The same, with an H that is drawn for each job.
    Random,
}

impl Policy {
    /// Those of the paper's Figure 5.7.
    pub fn all() -> Vec<Self> {
        let weights = (0..=5).map(|fifths| Self::Weighted(f64::from(fifths) / 5.0));
        [Self::Blind]
            .into_iter()
            .chain(weights)
            .chain([Self::Random])
            .collect()
    }

    pub fn needs_energy(self) -> bool {
        ![Self::Blind, Self::Weighted(0.0)].contains(&self)
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Blind => out.write_str("energy-blind"),
            Self::Weighted(weight) => write!(out, "H = {weight}"),
            Self::Random => out.write_str("random H"),
        }
    }
}

impl FromStr for Policy {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().to_ascii_lowercase().as_str() {
            "blind" | "energy-blind" => Ok(Self::Blind),
            "random" => Ok(Self::Random),
            weight => {
                let weight = weight
                    .parse()
                    .ok()
                    .filter(|weight| (0.0..=1.0).contains(weight));
                weight
                    .map(|weight: f64| Self::Weighted(weight.abs()))
                    .ok_or("give blind, random, or a weight H from 0 to 1")
            }
        }
    }
}

/// A job on a machine. For a real one the times are forecasts.
#[derive(Clone, Copy)]
pub struct Running {
    pub job: usize,
    /// When work on it begins here, and ends.
    pub begins_at: f64,
    pub ends_at: f64,
}

/// What a machine is doing.
#[derive(Clone, Copy)]
pub enum Seat {
    Free {
        since: f64,
    },
    Busy(Running),
    /// Lost, or at one end of a move.
    Away,
}

/// A machine's best configuration at some H.
#[derive(Clone, Copy)]
struct Offer {
    /// Its energy is that above idle, since idle is spent anyway.
    cost: Cost,
    score: f64,
    /// The score of a second's delay.
    delay_score: f64,
}

fn offers(hosts: &[Host], weight: f64) -> Vec<Offer> {
    // Noise can put a measured energy below idle, and a score must not turn negative.
    let above_idle = |host: &Host, cost: &Cost| Cost {
        joules: (cost.joules - host.idle_w * cost.seconds).max(cost.joules * 1e-3),
        ..*cost
    };
    let all = hosts
        .iter()
        .flat_map(|host| host.costs.iter().map(move |cost| above_idle(host, cost)));
    let all: Vec<Cost> = all.collect();
    let fastest = all
        .iter()
        .map(|cost| cost.seconds)
        .fold(f64::INFINITY, f64::min);
    let mut scored = all.iter().copied().zip(scores(&all, weight));
    let offer = |host: &Host| {
        let own = scored.by_ref().take(host.costs.len());
        let (cost, score) = own
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .expect("a host has a configuration");
        Offer {
            cost,
            score,
            delay_score: (1.0 - weight) / fastest,
        }
    };
    hosts.iter().map(offer).collect()
}

/// A policy, for some machines and jobs.
pub struct Placer {
    is_blind: bool,
    migration_s: f64,
    /// For each H in use, each machine's.
    offers: Vec<Vec<Offer>>,
    /// For each job, its place in those.
    weights: Vec<usize>,
}

impl Placer {
    /// A move holds a job up for `migration_s`, with both machines idle.
    pub fn new(hosts: &[Host], policy: Policy, jobs: usize, migration_s: f64) -> Self {
        let weights = match policy {
            Policy::Blind => vec![0.0],
            Policy::Weighted(weight) => vec![weight],
            Policy::Random => (0..=100)
                .map(|percent| f64::from(percent) / 100.0)
                .collect(),
        };
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        Self {
            is_blind: policy == Policy::Blind,
            migration_s,
            offers: weights
                .iter()
                .map(|&weight| offers(hosts, weight))
                .collect(),
            weights: (0..jobs)
                .map(|_| rng.random_range(0..weights.len()))
                .collect(),
        }
    }

    fn offer(&self, job: usize, host: usize) -> Offer {
        self.offers[self.weights[job]][host]
    }

    /// What a megabyte of the job takes there, above idle.
    pub fn cost(&self, job: usize, host: usize) -> Cost {
        self.offer(job, host).cost
    }

    /// A job with so much left to do, from `begins_at`.
    pub fn running(&self, job: usize, host: usize, megabytes: f64, begins_at: f64) -> Running {
        Running {
            job,
            begins_at,
            ends_at: begins_at + megabytes * self.cost(job, host).seconds,
        }
    }

    pub fn megabytes_left(&self, running: Running, host: usize, now: f64) -> f64 {
        (running.ends_at - running.begins_at.max(now)) / self.cost(running.job, host).seconds
    }

    /// The free machine for a job.
    pub fn host_for(&self, job: usize, seats: &[Seat]) -> Option<usize> {
        let rank = |(host, seat): (usize, &Seat)| match seat {
            Seat::Free { since } => Some((
                host,
                if self.is_blind {
                    *since
                } else {
                    self.offer(job, host).score
                },
            )),
            _ => None,
        };
        let best = seats
            .iter()
            .enumerate()
            .filter_map(rank)
            .min_by(|a, b| a.1.total_cmp(&b.1));
        best.map(|(host, _)| host)
    }

    /// While no job waits: the move that gains most, if any gains.
    pub fn best_move(&self, seats: &[Seat], now: f64) -> Option<Move> {
        let gain = |(from, seat): (usize, &Seat)| {
            let Seat::Busy(running) = *seat else {
                return None;
            };
            let to = self
                .host_for(running.job, seats)
                .filter(|_| !self.is_blind)?;
            let [here, there] = [from, to].map(|host| self.offer(running.job, host));
            let megabytes = self.megabytes_left(running, from, now);
            let gain = megabytes * (here.score - there.score) - self.migration_s * here.delay_score;
            (megabytes > 0.0 && gain > 0.0).then_some((
                Move {
                    job: running.job,
                    from,
                    to,
                    megabytes,
                },
                gain,
            ))
        };
        let best = seats
            .iter()
            .enumerate()
            .filter_map(gain)
            .max_by(|a, b| a.1.total_cmp(&b.1));
        best.map(|(chosen, _)| chosen)
    }
}

pub struct Move {
    pub job: usize,
    pub from: usize,
    pub to: usize,
    /// What the job has left to do.
    pub megabytes: f64,
}
