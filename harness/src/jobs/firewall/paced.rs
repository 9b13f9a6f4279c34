//! The `firewall` job at an offered rate.

use std::ops::Range;
use std::time::Duration;

use wattmatch_datasets::TrafficSpec;
use wattmatch_datasets::flows::{Flow, Header, each_packet};
use wattmatch_engines::Breakdown;
use wattmatch_engines::firewall::{Firewall, Trace};
use wattmatch_results::{DataSet, Status};

use super::{allowed, check, checked_pass};
use crate::jobs::{Failure, Outcome, Paced, Timetable};

pub const BYTES_PER_PACKET: u64 = Timetable::BYTES_PER_PACKET + 5;
/// What a packet counts for where its source has no lengths: Ethernet's least frame.
const UNKNOWN_BYTES: u32 = 64;
const BATCH_BYTES: u64 = 1_000_000;

pub struct PacedFirewall<'a> {
    engine: &'a mut Firewall,
    trace: &'a Trace,
    expected: &'a [bool],
    traffic: &'a TrafficSpec,
    verdicts: Vec<bool>,
    /// In order of arrival, which the trace's two lists do not keep.
    sizes: Vec<u32>,
    is_v6: Vec<bool>,
    /// The IPv4 and the IPv6 packets of this pass so far.
    served: [usize; 2],
}

impl<'a> PacedFirewall<'a> {
    pub fn new(
        engine: &'a mut Firewall,
        trace: &'a Trace,
        expected: &'a [bool],
        traffic: &'a TrafficSpec,
        described: &DataSet,
    ) -> Result<Self, Failure> {
        let mut sizes = Vec::with_capacity(trace.packets());
        let mut is_v6 = Vec::with_capacity(trace.packets());
        each_packet(traffic, &mut |header, sent| {
            // With segmentation offload, a capture's IP length may be 0.
            sizes.push(
                sent.ip_bytes
                    .filter(|bytes| *bytes > 0)
                    .unwrap_or(UNKNOWN_BYTES),
            );
            is_v6.push(matches!(header, Header::V6(_)));
        })?;
        if by_version(&is_v6) != trace.lengths() {
            return Err(Failure::changed(described));
        }
        Ok(Self {
            engine,
            trace,
            expected,
            traffic,
            verdicts: Vec::new(),
            sizes,
            is_v6,
            served: [0; 2],
        })
    }

    /// Where the verdicts of so many packets of each version are.
    fn places(&self, [v4, v6]: [usize; 2]) -> [Range<usize>; 2] {
        let first_v6 = self.trace.lengths()[0];
        [0..v4, first_v6..first_v6 + v6]
    }

    /// That of a pass over the first `packets`. The engine's metrics are then of the whole trace.
    pub fn outcome(mut self, packets: usize) -> Result<Outcome, Failure> {
        checked_pass(self.engine, self.trace, self.expected, &mut self.verdicts)?;
        let [v4, v6] = by_version(&self.is_v6[..packets]);
        Ok(Outcome {
            bytes: Some(v4 as u64 * Flow::<1>::BYTES + v6 as u64 * Flow::<4>::BYTES),
            matches: Some(
                self.places([v4, v6])
                    .into_iter()
                    .map(|places| allowed(&self.expected[places]))
                    .sum(),
            ),
            items: Some(packets as u64),
            ..Outcome::default()
        })
    }
}

fn by_version(is_v6: &[bool]) -> [usize; 2] {
    let v6 = is_v6.iter().filter(|is_v6| **is_v6).count();
    [is_v6.len() - v6, v6]
}

impl Paced for PacedFirewall<'_> {
    fn sizes(&self) -> Box<dyn Iterator<Item = u32> + '_> {
        Box::new(self.sizes.iter().copied())
    }

    fn each_time(&self, visit: &mut dyn FnMut(Duration) -> bool) -> Result<(), Failure> {
        let mut has_times = true;
        let mut wants_more = true;
        each_packet(self.traffic, &mut |_, sent| {
            has_times &= sent.time.is_some() || !wants_more;
            wants_more = wants_more && sent.time.is_some_and(&mut *visit);
        })?;
        let reason = "the packets have no times of their own; give a rate such as 100Mbit";
        has_times
            .then_some(())
            .ok_or_else(|| Failure::Trial(Status::Unsupported, reason.into()))
    }

    fn batch_bytes(&self) -> u64 {
        BATCH_BYTES
    }

    fn rehearse(&mut self, _prefix: usize) -> Result<f64, Failure> {
        let time = checked_pass(self.engine, self.trace, self.expected, &mut self.verdicts)?;
        self.served = self.trace.lengths();
        self.end_pass(false)?;
        Ok(self.sizes().map(u64::from).sum::<u64>() as f64 / time.as_secs_f64())
    }

    fn serve(&mut self, packets: Range<usize>) -> Result<Breakdown, Failure> {
        let counts = by_version(&self.is_v6[packets]);
        let ranges =
            [0, 1].map(|version| self.served[version]..self.served[version] + counts[version]);
        self.served = [ranges[0].end, ranges[1].end];
        self.engine.filter(self.trace, ranges, &mut self.verdicts);
        Ok(Breakdown::default())
    }

    fn end_pass(&mut self, _is_whole: bool) -> Result<(), Failure> {
        let served = std::mem::take(&mut self.served);
        for places in self.places(served) {
            let verdicts = &mut self.verdicts[places.clone()];
            check(verdicts, &self.expected[places])?;
            verdicts.iter_mut().for_each(|verdict| *verdict = !*verdict);
        }
        self.engine.clear();
        Ok(())
    }
}
