//! The packets' latencies, and whether the backlog grew.

use std::ops::Range;

use hdrhistogram::Histogram;

use super::Timetable;

/// A larger batch is recorded as this many equal groups, so that counting costs little at any rate.
const GROUPS: u64 = 256;
/// The backlog may grow by this share of the time that passes.
const GROWTH: f64 = 0.01;
/// The last result may be late by this share of the window.
const OVERRUN: f64 = 0.25;
/// Batches are counted this many at a time. After a sleep the histogram is out of the cache, and fetching it
/// for each batch would cost more than a light engine does.
const BATCHES_AT_ONCE: usize = 16;
const DAY_NS: u64 = 86_400_000_000_000;

pub struct Latencies {
    nanoseconds: Histogram<u64>,
    /// The batches that are not in the histogram yet, and when each was done.
    uncounted: Vec<(Range<u64>, f64)>,
    longest_s: f64,
    window_s: f64,
    /// For each quarter of the window, the least time from when a batch was due to its last result.
    /// A hiccup raises some of those times, and only a backlog raises them all.
    floors: [Option<f64>; 4],
    /// How late the latest result came: after the window's end, or after its own packet was due.
    late_s: f64,
}

impl Latencies {
    pub fn over(window_s: f64) -> Self {
        Self {
            nanoseconds: Histogram::new_with_max(DAY_NS, 3).expect("the bounds are valid"),
            uncounted: Vec::with_capacity(BATCHES_AT_ONCE),
            longest_s: 0.0,
            window_s,
            floors: [None; 4],
            late_s: 0.0,
        }
    }

    pub fn record(&mut self, table: &Timetable, batch: Range<u64>, due: f64, done: f64) {
        self.longest_s = self.longest_s.max(done - table.arrival(batch.start));
        let floor = &mut self.floors[((4.0 * done / self.window_s) as usize).min(3)];
        *floor = Some(floor.unwrap_or(f64::INFINITY).min(done - due));
        self.late_s = done - due.max(table.arrival(batch.end - 1)).min(self.window_s);
        self.uncounted.push((batch, done));
        if self.uncounted.len() == BATCHES_AT_ONCE {
            self.count(table);
        }
    }

    /// Brings the quantiles up to date.
    pub fn count(&mut self, table: &Timetable) {
        for (batch, done) in self.uncounted.drain(..) {
            let size = (batch.end - batch.start).div_ceil(GROUPS);
            for first in batch.clone().step_by(size as usize) {
                let count = size.min(batch.end - first);
                let seconds = done - table.arrival(first + count / 2);
                self.nanoseconds
                    .saturating_record_n((seconds * 1e9) as u64, count);
            }
        }
    }

    pub fn quantile_us(&self, share: f64) -> f64 {
        // The histogram rounds up, by a thousandth at most.
        (self.nanoseconds.value_at_quantile(share) as f64 / 1e3).min(self.longest_us())
    }

    pub fn longest_us(&self) -> f64 {
        self.longest_s * 1e6
    }

    /// Sets the last quarter against the second, by when the queue has found its level.
    pub fn kept_up(&self) -> bool {
        let [first, second, third, fourth] = self.floors;
        let growth = fourth
            .zip(second.or(first).or(third))
            .map_or(0.0, |(late, early)| late - early);
        growth <= GROWTH * self.window_s / 2.0 && self.late_s <= OVERRUN * self.window_s
    }
}
