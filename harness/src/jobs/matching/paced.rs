//! The `match` job at an offered rate: each batch of packets is a short pass of its own.

use std::ops::Range;
use std::time::{Duration, Instant};

use wattmatch_datasets::{Segment, TrafficSpec};
use wattmatch_engines::Breakdown;
use wattmatch_engines::matching::{Answer, Matcher, Sink};
use wattmatch_results::Status;

use super::Segments;
use super::pass::check;
use crate::jobs::{Failure, Held, Paced};

pub struct PacedMatcher<'a, 'b> {
    matcher: &'a mut dyn Matcher,
    /// All of the traffic.
    source: &'a mut Segments<'b>,
    /// Its start, or all of it, in memory.
    front: &'a Held,
    traffic: &'a TrafficSpec,
    reference: Answer,
    /// That of the prefix.
    pub expected: Answer,
    sink: Sink,
    ends: Vec<u32>,
}

fn count(segment: &Segment) -> usize {
    segment.packet_ends.map_or(0, <[u32]>::len)
}

/// Some of a segment's packets, as a segment whose ends are kept in `ends`.
fn part<'a>(segment: Segment<'a>, packets: Range<usize>, ends: &'a mut Vec<u32>) -> Segment<'a> {
    let all = segment.packet_ends.unwrap_or_default();
    let start = packets.start.checked_sub(1).map_or(0, |before| all[before]);
    let bytes = &segment.bytes[start as usize..all[packets.end - 1] as usize];
    ends.clear();
    ends.extend(all[packets].iter().map(|end| end - start));
    Segment {
        bytes,
        base: segment.base + u64::from(start),
        packet_ends: Some(ends),
    }
}

impl<'a, 'b> PacedMatcher<'a, 'b> {
    pub fn new(
        matcher: &'a mut dyn Matcher,
        source: &'a mut Segments<'b>,
        front: &'a Held,
        traffic: &'a TrafficSpec,
        reference: Answer,
    ) -> Self {
        Self {
            matcher,
            source,
            front,
            traffic,
            reference,
            expected: Answer::default(),
            sink: Sink::new(),
            ends: Vec::new(),
        }
    }
}

impl Paced for PacedMatcher<'_, '_> {
    fn sizes(&self) -> Box<dyn Iterator<Item = u32> + '_> {
        let sizes = |ends: &'_ [u32], place: usize| {
            ends[place] - place.checked_sub(1).map_or(0, |before| ends[before])
        };
        let all = self
            .front
            .segments()
            .filter_map(|segment| segment.packet_ends);
        Box::new(all.flat_map(move |ends| (0..ends.len()).map(move |place| sizes(ends, place))))
    }

    fn each_time(&self, visit: &mut dyn FnMut(Duration) -> bool) -> Result<(), Failure> {
        self.traffic.each_time(visit).map_err(|error| {
            Failure::Trial(
                Status::Unsupported,
                format!("{error}; give a rate such as 100Mbit"),
            )
        })
    }

    fn batch_bytes(&self) -> u64 {
        self.matcher.batch_bytes() as u64
    }

    /// Packets are matched each by itself, so if the prefix and the rest add up to the reference, both are right.
    fn rehearse(&mut self, prefix: usize) -> Result<f64, Failure> {
        let Self {
            matcher,
            source,
            ends,
            ..
        } = self;
        let [mut of_prefix, mut of_rest] = [Sink::new(), Sink::new()];
        let mut left = prefix;
        let mut time = Duration::ZERO;
        let mut bytes = 0;
        source.each(|segment| {
            let cut = left.min(count(&segment));
            left -= cut;
            for (packets, sink) in [
                (0..cut, &mut of_prefix),
                (cut..count(&segment), &mut of_rest),
            ] {
                if !packets.is_empty() {
                    let part = part(segment, packets, ends);
                    matcher.load(part, false)?;
                    let start = Instant::now();
                    matcher.scan(part, sink)?;
                    matcher.finish(sink)?;
                    time += start.elapsed();
                    bytes += part.bytes.len() as u64;
                }
            }
            Ok(())
        })?;
        self.expected = of_prefix.answer();
        of_rest.merge(of_prefix);
        check(of_rest.answer(), self.reference, "the reference")?;
        Ok(bytes as f64 / time.as_secs_f64())
    }

    fn serve(&mut self, mut packets: Range<usize>) -> Result<Breakdown, Failure> {
        for segment in self.front.segments() {
            let count = count(&segment);
            let own = packets.start..packets.end.min(count);
            if !own.is_empty() {
                let part = part(segment, own, &mut self.ends);
                // A detector has to pass each batch on, so here that is timed.
                self.matcher.load(part, false)?;
                self.matcher.scan(part, &mut self.sink)?;
            }
            packets = packets.start.saturating_sub(count)..packets.end.saturating_sub(count);
        }
        Ok(self.matcher.finish(&mut self.sink)?)
    }

    fn end_pass(&mut self, is_whole: bool) -> Result<(), Failure> {
        let answer = std::mem::take(&mut self.sink).answer();
        if is_whole {
            check(answer, self.expected, "the reference")?;
        }
        Ok(())
    }
}
