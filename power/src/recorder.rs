//! The sampling threads, and the log that they share with their owner.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::clock::{next_tick, now, until};
use crate::conditions::{ConditionFiles, History, Snapshot};
use crate::period::PeriodEstimator;
use crate::sensors::Sensor;
use crate::trace::{Link, Observation, Point, Timing, Trace};

/// Readings for export are at least this far apart: 50 ms, less the jitter of polls.
const EXPORT_SPACING: f64 = 0.045;
/// Beyond this many readings that nobody has taken, the oldest are dropped.
const MOST_UNTAKEN: usize = 1 << 20;
/// A card's clock and temperature are read when its next poll is this far off, so as not to delay it.
const LULL: f64 = 0.02;

pub(crate) struct Shared {
    log: Mutex<Log>,
    pub stop: AtomicBool,
}

pub(crate) struct Log {
    pub rails: Vec<RailLog>,
    /// The readings that the sampler's owner has not taken yet.
    pub untaken: VecDeque<RawReading>,
    pub history: History,
}

/// A [`Reading`](crate::Reading) that has its rail's index in place of a copy of its name.
pub(crate) struct RawReading {
    pub time: f64,
    pub rail: usize,
    pub watts: Option<f64>,
}

pub(crate) struct RailLog {
    pub trace: Trace,
    /// When its sensor was last polled, with whatever outcome.
    pub polled_at: f64,
    /// The last point that was exported, unless the next cannot be compared with it.
    exported: Option<Point>,
    gap_exported_at: f64,
    period: PeriodEstimator,
}

impl Shared {
    pub(crate) fn new(timings: impl Iterator<Item = Timing>, history: History) -> Self {
        let rails = timings.map(|timing| RailLog {
            trace: Trace::new(timing),
            polled_at: f64::NEG_INFINITY,
            exported: None,
            gap_exported_at: f64::NEG_INFINITY,
            period: PeriodEstimator::default(),
        });
        Self {
            log: Mutex::new(Log {
                rails: rails.collect(),
                untaken: VecDeque::new(),
                history,
            }),
            stop: AtomicBool::new(false),
        }
    }

    /// False if the threads are told to stop first.
    fn sleep_until(&self, time: f64) -> bool {
        while !self.stop.load(Ordering::Acquire) {
            if now() >= time {
                return true;
            }
            std::thread::park_timeout(until(time));
        }
        false
    }

    pub(crate) fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Log {
    fn record(&mut self, rail: usize, observation: Observation) {
        if let Some((time, watts)) = self.rails[rail].export(&observation) {
            if self.untaken.len() == MOST_UNTAKEN {
                self.untaken.pop_front();
            }
            self.untaken.push_back(RawReading { time, rail, watts });
        }
        self.rails[rail].trace.record(observation);
    }
}

impl RailLog {
    /// The reading to export for this observation, if it is news.
    fn export(&mut self, observation: &Observation) -> Option<(f64, Option<f64>)> {
        let timing = self.trace.timing;
        let point = match *observation {
            Observation::Point(point) => point,
            // The zeros of a sensor that is still starting are no gap.
            Observation::Failed(time, _)
                if self.exported.is_some() && time - self.gap_exported_at >= 1.0 =>
            {
                self.gap_exported_at = time;
                return Some((time, None));
            }
            _ => return None,
        };
        let Some(last) = self.exported.filter(|_| point.link != Link::Broken) else {
            self.exported = Some(point);
            let watts = (!timing.counter).then_some(point.value);
            return (watts.is_some() || point.link == Link::Broken).then_some((point.time, watts));
        };
        let elapsed = point.time - last.time;
        let repeat = point.value == last.value && elapsed < timing.period - timing.spacing / 2.0;
        if repeat || elapsed < EXPORT_SPACING {
            return None;
        }
        self.exported = Some(point);
        self.gap_exported_at = f64::NEG_INFINITY;
        let watts = if timing.counter {
            (point.value - last.value) / self.period.span(elapsed, timing)
        } else {
            point.value
        };
        Some((point.time, Some(watts)))
    }
}

/// Polls a sensor until told to stop. The log is never locked during a read, which may be slow.
pub(crate) fn record_sensor(shared: &Shared, mut sensor: Box<dyn Sensor>, rails: Range<usize>) {
    let interval = shared.log().history.interval;
    let (mut due, mut state_due) = (0.0, now());
    let mut batch = Vec::new();
    while shared.sleep_until(due) {
        let time = now();
        due = sensor.poll(&mut |rail, seen| batch.push((rail, seen)));
        let mut log = shared.log();
        for (rail, observation) in batch.drain(..) {
            log.record(rails.start + rail, observation);
        }
        for rail in &mut log.rails[rails.clone()] {
            rail.polled_at = time;
        }
        drop(log);
        let time = now();
        if time >= state_due && (due - time >= LULL || time >= state_due + interval) {
            if let Some(state) = sensor.gpu_state() {
                shared.log().history.push(Snapshot::of_card(time, state));
            }
            state_due = next_tick(time, interval);
        }
    }
}

/// Polls the conditions until told to stop. Some kernels sleep for 16 ms in each read of a clock.
pub(crate) fn record_conditions(shared: &Shared, mut files: ConditionFiles) {
    let interval = shared.log().history.interval;
    let mut due = 0.0;
    while shared.sleep_until(due) {
        let snapshot = files.read(now());
        shared.log().history.push(snapshot);
        due = next_tick(now(), interval);
    }
}
