//! Where jobs should run, after the HEATS scheduler: a simulation over measured profiles.

use std::collections::VecDeque;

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
}

/// A job that comes in.
#[derive(Clone, Copy, Debug)]
pub struct Arrival {
    /// When.
    pub at_s: f64,
    /// Its input.
    pub megabytes: f64,
}

/// How jobs are placed. Either way the oldest job starts as soon as any machine is free.
#[derive(Clone, Copy, Debug)]
pub enum Policy {
    /// On the machine that has been free longest, in its fastest configuration, and never moved.
    Blind,
    /// On the free machine with the best score. When a better one falls free and no job waits, a
    /// job moves there if that betters the score of its remainder.
    Weighted {
        /// H: 0 is fastest, and 1 most frugal.
        weight: f64,
        /// How long a move holds the job up. Both machines are idle meanwhile.
        migration_s: f64,
    },
}

/// What a trace came to.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Outcome {
    /// From the first arrival to the last job's end.
    pub runtime_s: f64,
    /// The mean time from a job's arrival to its end.
    pub response_s: f64,
    /// Of all machines over the runtime, idle ones too.
    pub energy_j: f64,
    /// How often a job moved.
    pub migrations: u64,
}

#[derive(Clone, Copy)]
struct Slot {
    /// The chosen configuration; its energy is that above idle, since idle is spent anyway.
    cost: Cost,
    score: f64,
    /// The score of a second's delay.
    delay_score: f64,
    /// When its job ends, or ended.
    free_at: f64,
    job: Option<Running>,
}

#[derive(Clone, Copy)]
struct Running {
    arrived_at: f64,
    /// When work on it began on this machine.
    began_at: f64,
}

fn slots(hosts: &[Host], weight: f64) -> Vec<Slot> {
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
    let slot = |host: &Host| {
        let own = scored.by_ref().take(host.costs.len());
        let (cost, score) = own
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .expect("a host has a configuration");
        Slot {
            cost,
            score,
            delay_score: (1.0 - weight) / fastest,
            free_at: f64::MIN,
            job: None,
        }
    };
    hosts.iter().map(slot).collect()
}

/// Replays `arrivals`, which are in order of time, on one or more `hosts`.
pub fn simulate(hosts: &[Host], arrivals: &[Arrival], policy: Policy) -> Outcome {
    let (weight, migration_s) = match policy {
        Policy::Blind => (0.0, None),
        Policy::Weighted {
            weight,
            migration_s,
        } => (weight, Some(migration_s)),
    };
    let mut slots = slots(hosts, weight);
    let mut waiting = VecDeque::from_iter(arrivals);
    let mut outcome = Outcome::default();
    let start = arrivals.first().map_or(0.0, |job| job.at_s);
    let mut now = start;
    loop {
        for slot in slots.iter_mut().filter(|slot| slot.free_at <= now) {
            outcome.response_s += slot
                .job
                .take()
                .map_or(0.0, |job| slot.free_at - job.arrived_at)
                / arrivals.len().max(1) as f64;
        }
        let rank = |slot: &Slot| {
            if migration_s.is_some() {
                slot.score
            } else {
                slot.free_at
            }
        };
        let free = (0..slots.len()).filter(|&n| slots[n].job.is_none());
        if let Some(best) = free.min_by(|&a, &b| rank(&slots[a]).total_cmp(&rank(&slots[b]))) {
            let mut next = waiting
                .pop_front_if(|job| job.at_s <= now)
                .map(|job| (job.at_s, now, job.megabytes));
            if let (None, Some(delay)) = (next, migration_s) {
                let left = |slot: &Slot| {
                    Some((slot.free_at - slot.job?.began_at.max(now)) / slot.cost.seconds)
                };
                let gain = |slot: &Slot| {
                    Some(left(slot)? * (slot.score - slots[best].score) - delay * slot.delay_score)
                };
                let gains = (0..slots.len())
                    .filter_map(|n| Some((n, gain(&slots[n]).filter(|&gain| gain > 0.0)?)));
                if let Some((from, _)) = gains.max_by(|a, b| a.1.total_cmp(&b.1)) {
                    let megabytes = left(&slots[from]).unwrap_or(0.0);
                    let from = &mut slots[from];
                    next = from
                        .job
                        .take()
                        .map(|job| (job.arrived_at, now + delay, megabytes));
                    from.free_at = now;
                    outcome.energy_j -= megabytes * from.cost.joules;
                    outcome.migrations += 1;
                }
            }
            if let Some((arrived_at, began_at, megabytes)) = next {
                let slot = &mut slots[best];
                slot.job = Some(Running {
                    arrived_at,
                    began_at,
                });
                slot.free_at = began_at + megabytes * slot.cost.seconds;
                outcome.energy_j += megabytes * slot.cost.joules;
                continue;
            }
        }
        let ends = slots
            .iter()
            .filter(|slot| slot.job.is_some())
            .map(|slot| slot.free_at);
        let arrival = waiting.front().map(|job| job.at_s).filter(|&at| at > now);
        match ends.chain(arrival).reduce(f64::min) {
            Some(next) => now = next,
            None => break,
        }
    }
    outcome.runtime_s = now - start;
    outcome.energy_j += outcome.runtime_s * hosts.iter().map(|host| host.idle_w).sum::<f64>();
    outcome
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A slow board that takes 1 J above idle for each MB, and a fast server that takes 4.
    fn run(arrivals: &[(f64, f64)], policy: Policy) -> [f64; 4] {
        let host = |idle_w, seconds, joules| Host {
            idle_w,
            costs: vec![Cost { seconds, joules }],
        };
        let arrivals = arrivals
            .iter()
            .map(|&(at_s, megabytes)| Arrival { at_s, megabytes });
        let outcome = simulate(
            &[host(1.0, 2.0, 3.0), host(10.0, 0.5, 9.0)],
            &Vec::from_iter(arrivals),
            policy,
        );
        [
            outcome.runtime_s,
            outcome.response_s,
            outcome.energy_j,
            outcome.migrations as f64,
        ]
    }

    #[test]
    fn outcomes_are_those_worked_out_by_hand() {
        let weighted = |weight, migration_s| Policy::Weighted {
            weight,
            migration_s,
        };
        let lone = [(5.0, 10.0)];
        assert_eq!(run(&lone, weighted(0.0, 1.0)), [5.0, 5.0, 40.0 + 55.0, 0.0]);
        assert_eq!(
            run(&lone, weighted(1.0, 1.0)),
            [20.0, 20.0, 10.0 + 220.0, 0.0]
        );

        // The second job does 1 MB on the board, and the other 9 on the server after a second's move.
        let two = [(0.0, 4.0), (0.0, 10.0)];
        assert_eq!(
            run(&two, weighted(0.0, 1.0)),
            [7.5, 4.75, 16.0 + 1.0 + 36.0 + 82.5, 1.0]
        );
        assert_eq!(
            run(&two, weighted(0.0, 100.0)),
            [20.0, 11.0, 16.0 + 10.0 + 220.0, 0.0]
        );

        // The third waits for the server, which ends first.
        let three = [(0.0, 4.0), (0.0, 4.0), (1.0, 4.0)];
        let [runtime, response, energy, _] = run(&three, Policy::Blind);
        assert_eq!(
            (runtime, (3.0 * response).round(), energy),
            (8.0, 13.0, 4.0 + 32.0 + 88.0)
        );
    }
}
