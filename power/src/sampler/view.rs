//! The energy of one kind of work.

use super::Sampler;
use crate::clock::now;
use crate::energy::{Energy, RailEnergy, Resolution};
use crate::estimate::{Interval, energies};
use crate::sensors::Description;
use crate::trace::Timing;

/// A sampler's sensors, as they count for work that does or does not use the GPU.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub(super) sampler: &'a Sampler,
    pub(super) uses_gpu: bool,
}

impl View<'_> {
    fn counts(&self, sensor: &Description) -> bool {
        self.uses_gpu || !self.sampler.total.is_card(sensor)
    }

    /// The sensors in the total, or all if there is no total, by their index.
    pub(super) fn deciding(&self) -> impl Iterator<Item = usize> {
        let sensors = self
            .sampler
            .sensors
            .iter()
            .enumerate()
            .filter(|(_, sensor)| self.counts(sensor));
        let no_total = !sensors.clone().any(|(_, sensor)| sensor.is_in_total());
        sensors
            .filter(move |(_, sensor)| no_total || sensor.is_in_total())
            .map(|(index, _)| index)
    }

    fn slowest(&self, need: impl Fn(&Timing) -> f64) -> Option<f64> {
        self.deciding()
            .map(|index| need(&self.sampler.timing(index)))
            .reduce(f64::max)
    }

    /// What [`steady`](Self::steady) needs. `None` without a sensor.
    pub fn resolution(&self) -> Option<Resolution> {
        Some(Resolution {
            lag_s: self.slowest(Timing::lag)?,
            window_s: self.slowest(Timing::window)?,
        })
    }

    /// The shortest pause that isolates a phase for [`span`](Self::span). `None` without a sensor.
    pub fn quiet_s(&self) -> Option<f64> {
        self.slowest(Timing::quiet)
    }

    /// The energy from `start` to `end` of work that ran back to back since `lag_s` before `start`.
    /// Nothing after `end` counts, so the work may stop right then.
    ///
    /// It waits for the first reading after `end`.
    pub fn steady(&self, start: f64, end: f64) -> Energy {
        self.energy(Interval {
            start,
            end,
            lead: self.slowest(Timing::lag).unwrap_or(0.0),
            quiet: 0.0,
        })
    }

    /// The energy of a phase that ran once, with `quiet_s` of idleness on both sides (0 for none).
    /// A rail has none if the phase is too short for its sensor and the pauses do not isolate it.
    ///
    /// It waits until the second pause is over.
    pub fn span(&self, start: f64, end: f64, quiet_s: f64) -> Energy {
        self.energy(Interval {
            start,
            end,
            lead: 0.0,
            quiet: quiet_s.max(0.0),
        })
    }

    fn energy(&self, at: Interval) -> Energy {
        let sampler = self.sampler;
        let in_total = Vec::from_iter(sampler.sensors.iter().flat_map(|sensor| {
            sensor
                .rails
                .iter()
                .map(|rail| rail.in_total && self.counts(sensor))
        }));
        let last = at.end + at.quiet;
        let joules = if at.start <= at.end && at.end <= now() && (last - at.start).is_finite() {
            sampler.wait(last, |rail| {
                let overdue = last + 3.0 * rail.trace.timing.period;
                rail.trace.alive_at >= last || rail.polled_at > overdue
            });
            let log = sampler.shared.log();
            let traces = log.rails.iter().map(|rail| &rail.trace);
            energies(&Vec::from_iter(traces.zip(in_total.iter().copied())), at)
        } else {
            vec![Err("not an interval in the past".into()); in_total.len()]
        };
        let rails = sampler.rails().zip(in_total).zip(joules);
        let rails = rails.map(|((info, in_total), joules)| RailEnergy {
            rail: info.name.clone(),
            in_total,
            joules,
        });
        Energy {
            rails: rails.collect(),
        }
    }
}
