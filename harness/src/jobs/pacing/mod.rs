//! Offers packets to an engine on a schedule, whatever the engine does, and times their results.

mod latency;
#[cfg(test)]
mod tests;
mod timetable;

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wattmatch_core::Rate;
use wattmatch_engines::Breakdown;
use wattmatch_power::now;

use super::{Failure, Pass};
pub use latency::Latencies;
pub use timetable::Timetable;

/// How packets arrive, and how they are gathered.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Pace {
    pub rate: Rate,
    /// The longest that a packet waits for its batch.
    pub batch_s: f64,
    /// With none, the packets are evenly spaced.
    pub poisson_seed: Option<u64>,
    /// Whether to keep the core busy between batches.
    pub spins: bool,
}

impl Pace {
    /// The least timed seconds: enough batches for a percentile, and to see a backlog grow.
    pub fn window_s(&self) -> f64 {
        (20.0 * self.batch_s).max(0.5)
    }
}

/// An engine with its packets, which are numbered from 0.
pub trait Paced {
    /// The bytes that each packet counts for.
    fn sizes(&self) -> Box<dyn Iterator<Item = u32> + '_>;

    /// Hands `visit` each packet's time in the capture, until it returns false.
    fn each_time(&self, visit: &mut dyn FnMut(Duration) -> bool) -> Result<(), Failure>;

    /// The bytes at which a batch is full.
    fn batch_bytes(&self) -> u64;

    /// Makes a checked pass over all the traffic, flat out, and returns its bytes a second. From that
    /// it learns the right answer for the first `prefix` packets.
    fn rehearse(&mut self, prefix: usize) -> Result<f64, Failure>;

    /// Takes the next packets of a pass, and returns once all their results are there.
    fn serve(&mut self, packets: Range<usize>) -> Result<Breakdown, Failure>;

    /// Checks a pass, if it has had all of the prefix, and gets ready for the next.
    fn end_pass(&mut self, is_whole: bool) -> Result<(), Failure>;
}

/// The pacer's time, which tests replace.
pub trait Timer {
    fn now(&self) -> f64;
    fn wait_until(&self, time: f64);
}

impl Timer for Pace {
    fn now(&self) -> f64 {
        now()
    }

    fn wait_until(&self, time: f64) {
        while let left = time - now()
            && left > 0.0
        {
            match self.spins {
                true => std::hint::spin_loop(),
                false => std::thread::sleep(Duration::from_secs_f64(left)),
            }
        }
    }
}

/// What came of offering packets for a while.
pub struct Offered {
    pub passes: u64,
    /// From the start of the schedule to its end, or to the last result if that is later.
    pub seconds: f64,
    pub batches: u64,
    /// The engine's time over all batches.
    pub busy: Pass,
    pub latencies: Latencies,
}

/// When to stop offering.
#[derive(Clone, Copy)]
pub enum Until {
    /// After so many seconds, in the middle of a pass if need be.
    Time(f64),
    /// At the first end of a pass after so many seconds.
    PassAfter(f64),
}

/// Offers the timetable's packets over and over. Their numbers count on across passes.
pub fn offer(
    engine: &mut dyn Paced,
    table: &Timetable,
    batch_s: f64,
    until: Until,
    timer: &dyn Timer,
) -> Result<Offered, Failure> {
    let count = table.packets() as u64;
    let (mut last, mut span_s) = match until {
        Until::Time(seconds) => (table.arrived_by(seconds), seconds),
        Until::PassAfter(seconds) => {
            let passes = (seconds / table.period_s()).ceil().max(1.0);
            (
                (passes as u64).saturating_mul(count),
                passes * table.period_s(),
            )
        }
    };
    let full_bytes = engine.batch_bytes();
    let mut latencies = Latencies::over(span_s);
    let mut busy = Pass::default();
    let mut batches = 0;
    let mut next = 0;
    let mut origin = timer.now();
    while next < last {
        let full = table.filling(next, full_bytes).min(last);
        let due = table.arrival(full - 1).min(table.arrival(next) + batch_s);
        timer.wait_until(origin + due);
        let start = timer.now() - origin;
        let mut batch = next..table.arrived_by(start).clamp(next + 1, full);
        let mut done = start;
        while next < batch.end {
            let first = next % count;
            let taken = (batch.end - next).min(count - first);
            let parts = engine.serve(first as usize..(first + taken) as usize)?;
            let before = std::mem::replace(&mut done, timer.now() - origin);
            busy.add(&Pass {
                total: Duration::from_secs_f64((done - before).max(0.0)),
                parts,
                interrupted: false,
            });
            next += taken;
            if next % count == 0 {
                // The check is the harness's work, so the schedule stands still for it.
                engine.end_pass(true)?;
                origin = timer.now() - done;
                // Tiny traffic may come round so often in one batch that it would outlast the window by far.
                if matches!(until, Until::Time(seconds) | Until::PassAfter(seconds) if done > seconds)
                {
                    batch.end = next;
                }
            }
        }
        batches += 1;
        latencies.record(table, batch, due, done);
        // An engine that has fallen behind need not work off its backlog.
        match until {
            Until::Time(seconds) if done > seconds => last = next,
            Until::PassAfter(seconds) if done > seconds => {
                last = last.min(next.next_multiple_of(count));
                span_s = (last / count) as f64 * table.period_s();
            }
            _ => {}
        }
    }
    latencies.count(table);
    if next % count != 0 {
        engine.end_pass(false)?;
    }
    timer.wait_until(origin + span_s);
    Ok(Offered {
        passes: next / count,
        seconds: timer.now() - origin,
        batches,
        busy,
        latencies,
    })
}
