//! `--dry-run`: how long a run will take, and how much memory it needs.

use std::collections::HashSet;
use std::io::Write;

use super::cooling::LONGEST_S;
use super::{Runner, Stage};
use crate::worker::Request;

/// The speeds, in bytes a second, between which the hours are given.
const FAST: f64 = 1e9;
const SLOW: f64 = 25e6;

/// The patterns with which a board reaches [`SLOW`], as the thesis's did in its first configuration.
const SLOW_PATTERNS: f64 = 2500.0;
const SLOWEST: f64 = 1e6;

/// What starting an engine and compiling its patterns take, at most, in the usual case.
const SET_UP_S: f64 = 1.0;

/// The most configurations whose memory is asked for; a huge grid is sampled evenly.
const MEMORY_PROBES: usize = 2000;

/// The lower speed for a set of `patterns`. More of them mean more matches and more cache misses.
fn slow_speed(patterns: Option<u64>) -> f64 {
    let times_as_many = patterns.unwrap_or(0) as f64 / SLOW_PATTERNS;
    (SLOW / times_as_many.max(1.0).sqrt()).max(SLOWEST)
}

/// Prints the size of a run that is made of `stages`.
pub fn dry_run(runner: &mut Runner, stages: &[Stage], out: &mut impl Write) -> anyhow::Result<()> {
    let mut samples = 0;
    let mut least_s = 0.0;
    let mut most_s = 0.0;
    let mut cooling_s = 0.0;
    let mut slowest = SLOW;
    let mut memory = 0;
    let mut distinct = HashSet::new();
    let mut count = 0;
    for Stage { rounds, trials } in stages {
        // Idle power takes a window or two in each round, and each traffic set has its own rounds.
        let needs = runner
            .sensors
            .sampler
            .resolution()
            .filter(|_| runner.experiment.energy);
        if let Some(needs) = needs {
            let groups = trials
                .iter()
                .map(|trial| runner.executor.data[trial.data].inputs.traffic.name());
            let count = HashSet::<_>::from_iter(groups).len() as f64 * f64::from(rounds.repeats);
            least_s += count * (needs.lag_s + needs.window_s);
            most_s += count * (needs.lag_s + 2.0 * needs.window_s);
        }
        let step = trials.len().div_ceil(MEMORY_PROBES).max(1);
        for (place, trial) in trials.iter().enumerate() {
            count += usize::from(stages.len() == 1 || distinct.insert(runner.key(trial).trial_id));
            let schedule = runner.schedule(trial, rounds.pause_s);
            let bytes = runner.description(trial).traffic.bytes;
            let sample_s = |speed: f64| {
                let pass_s = bytes as f64 / speed;
                let beyond_waits = (pass_s * f64::from(schedule.warmup) - schedule.lead_s).max(0.0)
                    + (pass_s - schedule.window_s).max(0.0);
                schedule.waiting_s() + beyond_waits
            };
            let slow = slow_speed(runner.description(trial).patterns.count);
            slowest = slowest.min(slow);
            // A board is taken to need as long to cool as it took to warm.
            cooling_s += f64::from(rounds.repeats) * sample_s(slow).min(LONGEST_S);
            samples += u64::from(rounds.repeats);
            least_s += f64::from(rounds.repeats) * sample_s(FAST);
            most_s += f64::from(rounds.repeats) * (sample_s(slow) + SET_UP_S)
                + bytes as f64 / slow
                + rounds.precision.map_or(0.0, |precision| precision.budget_s);
            if place % step == 0 {
                let request = Request::MemoryNeeded(runner.executor.task(trial));
                let held = if runner.description(trial).streamed {
                    runner.memory / 4
                } else {
                    bytes
                };
                memory = memory.max(held.saturating_add(runner.executor.worker.ask(&request)?));
            }
        }
    }
    for warning in runner.warnings.iter().collect::<indexmap::IndexSet<_>>() {
        eprintln!("warning: {warning}");
    }
    let cools = runner.cooling.wanted_c.is_some() && runner.place().host.temperature_c().is_some();
    let mut of_cooling = String::new();
    if cools {
        most_s += cooling_s;
        of_cooling = format!(", with up to {:.3} hours of cooling", cooling_s / 3600.0);
    }
    writeln!(out, "{count} trials, {samples} samples")?;
    writeln!(
        out,
        "time: {:.3} to {:.3} hours, for engines between {} and {:.0} MB/s{of_cooling}",
        least_s / 3600.0,
        most_s / 3600.0,
        FAST / 1e6,
        slowest / 1e6
    )?;
    writeln!(
        out,
        "memory: up to {} MB, of {} MB available",
        memory.div_ceil(1_000_000),
        runner.memory / 1_000_000
    )?;
    writeln!(out, "{}", runner.sensors.scope())?;
    Ok(())
}
