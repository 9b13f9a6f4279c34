//! A trace replayed over measured profiles.

use super::policy::{Host, Placer, Policy, Seat};

/// A job that comes in.
#[derive(Clone, Copy, Debug)]
pub struct Arrival {
    /// When.
    pub at_s: f64,
    /// Its input.
    pub megabytes: f64,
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

/// Replays `arrivals`, which are in order of time, on one or more `hosts`.
pub fn simulate(hosts: &[Host], arrivals: &[Arrival], policy: Policy, migration_s: f64) -> Outcome {
    let placer = Placer::new(hosts, policy, arrivals.len(), migration_s);
    let mut seats = vec![Seat::Free { since: f64::MIN }; hosts.len()];
    let mut outcome = Outcome::default();
    let start = arrivals.first().map_or(0.0, |job| job.at_s);
    let (mut now, mut next) = (start, 0);
    loop {
        for seat in &mut seats {
            if let Seat::Busy(running) = *seat
                && running.ends_at <= now
            {
                outcome.response_s +=
                    (running.ends_at - arrivals[running.job].at_s) / arrivals.len() as f64;
                *seat = Seat::Free {
                    since: running.ends_at,
                };
            }
        }
        let waiting = arrivals.get(next).filter(|job| job.at_s <= now);
        if let Some(job) = waiting
            && let Some(host) = placer.host_for(next, &seats)
        {
            seats[host] =
                Seat::Busy(placer.running(next, host, job.megabytes, now + hosts[host].launch_s));
            outcome.energy_j += job.megabytes * placer.cost(next, host).joules;
            next += 1;
        } else if let Some(moved) = placer.best_move(&seats, now) {
            seats[moved.from] = Seat::Free { since: now };
            seats[moved.to] =
                Seat::Busy(placer.running(moved.job, moved.to, moved.megabytes, now + migration_s));
            let [before, after] = [moved.from, moved.to]
                .map(|host| moved.megabytes * placer.cost(moved.job, host).joules);
            outcome.energy_j += after - before;
            outcome.migrations += 1;
        } else {
            let ends = seats.iter().filter_map(|seat| match seat {
                Seat::Busy(running) => Some(running.ends_at),
                _ => None,
            });
            let arrival = arrivals
                .get(next)
                .map(|job| job.at_s)
                .filter(|&at| at > now);
            match ends.chain(arrival).reduce(f64::min) {
                Some(event) => now = event,
                None => break,
            }
        }
    }
    outcome.runtime_s = now - start;
    outcome.energy_j += outcome.runtime_s * hosts.iter().map(|host| host.idle_w).sum::<f64>();
    outcome
}

#[cfg(test)]
mod tests {
    use super::super::Cost;
    use super::*;

    /// A slow board that takes 1 J above idle for each MB, and a fast server that takes 4.
    fn run(arrivals: &[(f64, f64)], (policy, migration_s): (Policy, f64)) -> [f64; 4] {
        let host = |idle_w, seconds, joules| Host {
            idle_w,
            costs: vec![Cost { seconds, joules }],
            launch_s: 0.0,
        };
        let arrivals = arrivals
            .iter()
            .map(|&(at_s, megabytes)| Arrival { at_s, megabytes });
        let outcome = simulate(
            &[host(1.0, 2.0, 3.0), host(10.0, 0.5, 9.0)],
            &Vec::from_iter(arrivals),
            policy,
            migration_s,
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
        let weighted = |weight, migration_s| (Policy::Weighted(weight), migration_s);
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
        let [runtime, response, energy, _] = run(&three, (Policy::Blind, 1.0));
        assert_eq!(
            (runtime, (3.0 * response).round(), energy),
            (8.0, 13.0, 4.0 + 32.0 + 88.0)
        );
    }

    #[test]
    fn random_weights_send_lone_jobs_both_ways() {
        // The two scores cross at H = 0.5.
        let lone = Vec::from_iter((0..400).map(|job| (100.0 * f64::from(job), 1.0)));
        let [_, response, ..] = run(&lone, (Policy::Random, 1.0));
        assert!((response - (2.0 + 0.5) / 2.0).abs() < 0.12, "{response}");
    }
}
