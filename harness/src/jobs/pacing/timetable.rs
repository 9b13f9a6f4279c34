//! When each packet of a pass arrives.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use wattmatch_core::Rate;
use wattmatch_results::Status;

use super::{Pace, Paced};
use crate::jobs::Failure;

/// The arrivals of a pass: the packets that come within a sample's window, or all if those are fewer.
pub struct Timetable {
    /// Seconds from the start of the pass, never falling.
    times: Vec<f64>,
    /// The bytes up to the end of each packet.
    ends: Vec<u64>,
    period_s: f64,
}

impl Timetable {
    pub const BYTES_PER_PACKET: u64 = 16;

    /// `flat_out` is the engine's bytes a second, which only a share of it needs.
    pub fn new(
        engine: &dyn Paced,
        pace: &Pace,
        window_s: f64,
        flat_out: f64,
    ) -> Result<Self, Failure> {
        let mut table = Self {
            times: Vec::new(),
            ends: Vec::new(),
            period_s: 0.0,
        };
        let mut ends = engine.sizes().scan(0, |sum, size| {
            *sum += u64::from(size);
            Some(*sum)
        });
        let (per_byte, per_packet) = match pace.rate {
            Rate::Bits(bits) => (8.0 / bits, 0.0),
            Rate::Percent(percent) => (100.0 / percent / flat_out, 0.0),
            Rate::Packets(packets) => (0.0, packets.recip()),
            Rate::Max | Rate::Capture => {
                return table.with_captured_times(engine, &mut ends, window_s);
            }
        };
        // As on a link, a packet has arrived once its last byte has.
        while table.period_s < window_s
            && let Some(end) = ends.next()
        {
            table.ends.push(end);
            table.period_s = end as f64 * per_byte + table.ends.len() as f64 * per_packet;
            table.times.push(table.period_s);
        }
        if let Some(seed) = pace.poisson_seed {
            table.scatter(seed);
        }
        Ok(table)
    }

    fn with_captured_times(
        mut self,
        engine: &dyn Paced,
        ends: &mut dyn Iterator<Item = u64>,
        window_s: f64,
    ) -> Result<Self, Failure> {
        let mut is_cut = false;
        engine.each_time(&mut |time| {
            is_cut = time.as_secs_f64() > window_s;
            let Some(end) = ends.next().filter(|_| !is_cut) else {
                return false;
            };
            self.ends.push(end);
            self.times.push(time.as_secs_f64());
            true
        })?;
        let last = self.times.last().copied().unwrap_or(0.0);
        if self.times.is_empty() || !is_cut && last == 0.0 {
            let reason =
                "the capture's packets all have one time stamp; give a rate such as 100Mbit";
            return Err(Failure::Trial(Status::Unsupported, reason.into()));
        }
        // A capture that is repeated starts again a mean gap after its last packet.
        self.period_s = if is_cut {
            window_s
        } else {
            last + last / (self.times.len() - 1) as f64
        };
        Ok(self)
    }

    /// Exponential gaps, scaled so that the mean rate is exact: a Poisson process, given its count.
    fn scatter(&mut self, seed: u64) {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut sum = 0.0;
        let mut after_a_gap = || {
            sum -= (1.0 - random.random::<f64>()).ln();
            sum
        };
        self.times.fill_with(&mut after_a_gap);
        let scale = self.period_s / after_a_gap();
        self.times.iter_mut().for_each(|time| *time *= scale);
    }

    pub fn packets(&self) -> usize {
        self.times.len()
    }

    pub fn period_s(&self) -> f64 {
        self.period_s
    }

    fn bytes(&self) -> u64 {
        self.ends[self.ends.len() - 1]
    }

    pub fn mbit_s(&self) -> f64 {
        self.bytes() as f64 * 8e-6 / self.period_s
    }

    /// A packet's pass, and its place in that.
    fn place(&self, packet: u64) -> (u64, usize) {
        let count = self.packets() as u64;
        (packet / count, (packet % count) as usize)
    }

    pub fn arrival(&self, packet: u64) -> f64 {
        let (pass, place) = self.place(packet);
        pass as f64 * self.period_s + self.times[place]
    }

    /// How many packets have come by a time.
    pub fn arrived_by(&self, time: f64) -> u64 {
        let pass = (time / self.period_s).floor();
        // A nanosecond's grace, so that rounding never leaves out the packet that was waited for.
        let within = time - pass * self.period_s + 1e-9;
        (pass as u64)
            .saturating_mul(self.packets() as u64)
            .saturating_add(self.times.partition_point(|time| *time <= within) as u64)
    }

    /// The end of the fewest packets from `first` that hold so many bytes.
    pub fn filling(&self, first: u64, bytes: u64) -> u64 {
        let (pass, place) = self.place(first);
        let last_byte =
            place.checked_sub(1).map_or(0, |before| self.ends[before]) + bytes.max(1) - 1;
        let place = self
            .ends
            .partition_point(|end| *end <= last_byte % self.bytes());
        (pass + last_byte / self.bytes()) * self.packets() as u64 + place as u64 + 1
    }
}
