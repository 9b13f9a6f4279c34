//! Packets with both their headers and their payloads, for a filter that feeds a matcher.

use std::ops::Range;

use super::{Header, captured};
use crate::{Error, MIN_BUFFER_BYTES, PatternSet, TrafficSpec, View, synthetic};

/// What a packet takes beside its payload, here and in a filter's own lists.
const BYTES_PER_PACKET: u64 = 128;
/// Generated payloads are dealt out among flows of about this many packets.
const PACKETS_PER_FLOW: usize = 20;

/// Packets in memory.
#[derive(Clone, Debug, Default)]
pub struct Packets {
    /// One for each.
    pub headers: Vec<Header>,
    /// Back to back. Some are empty.
    pub payloads: Vec<u8>,
    ends: Vec<usize>,
}

impl Packets {
    /// Reads captures, or gives generated payloads the headers of `synthetic:flows`. Returns the warnings too.
    ///
    /// `max_bytes` and `min_bytes` cut and repeat by whole packets. More than `memory` bytes are refused.
    pub fn load(
        spec: &TrafficSpec,
        patterns: &PatternSet,
        memory: u64,
    ) -> Result<(Self, Vec<String>), Error> {
        if spec.view.is_some_and(|view| view != View::Packets) || spec.packet_bytes.is_some() {
            let problem =
                "this job takes packets as they were sent; leave out `view` and `packet_bytes`";
            return Err(Error::input(&spec.source, problem));
        }
        let mut all = Self::default();
        let has_room = |all: &Self| {
            all.payloads.len() as u64 + BYTES_PER_PACKET * all.ends.len() as u64 <= memory
        };
        let is_short_of =
            |all: &Self, bytes: u64| (all.payloads.len() as u64) < bytes && has_room(all);
        let most = spec.max_bytes.unwrap_or(u64::MAX);
        let warnings = if spec.is_synthetic() {
            let whole = TrafficSpec {
                view: Some(View::Packets),
                ..TrafficSpec::new(&spec.source)
            };
            let mut reader = whole.open(patterns)?;
            let mut buffer = vec![0; MIN_BUFFER_BYTES];
            while is_short_of(&all, most)
                && let Some(filled) = reader.read(&mut buffer)?
            {
                for packet in filled.segment(&buffer).packets() {
                    if is_short_of(&all, most) {
                        all.push_payload(&buffer[packet]);
                    }
                }
            }
            let packets = all.ends.len().max(1);
            let flows = packets.div_ceil(PACKETS_PER_FLOW);
            let source = format!("synthetic:flows,count={flows},packets={packets}");
            synthetic::flows::generate(&source, &mut |header| all.headers.push(header))?;
            reader.warnings().to_vec()
        } else {
            captured::each_packet(
                &spec.source,
                true,
                &mut |_| {},
                &mut |header, _, payload| {
                    if is_short_of(&all, most) {
                        all.headers.push(header);
                        all.push_payload(payload);
                    }
                },
            )?
        };
        if all.payloads.is_empty() && has_room(&all) {
            return Err(Error::input(
                &spec.source,
                "no packet has a payload; name other captures",
            ));
        }
        let mut packet = 0;
        while is_short_of(&all, spec.min_bytes.unwrap_or(0)) {
            all.headers.push(all.headers[packet]);
            all.payloads
                .extend_from_within(all.span(packet..packet + 1));
            all.ends.push(all.payloads.len());
            packet += 1;
        }
        if !has_room(&all) {
            let problem = format!(
                "its packets need more than {} MB of memory; cut them with `max_bytes`",
                memory / 1_000_000
            );
            return Err(Error::input(&spec.source, problem));
        }
        Ok((all, warnings))
    }

    fn push_payload(&mut self, payload: &[u8]) {
        self.payloads.extend(payload);
        self.ends.push(self.payloads.len());
    }

    /// Where the payloads of some packets lie.
    pub fn span(&self, packets: Range<usize>) -> Range<usize> {
        let start = |packet: usize| packet.checked_sub(1).map_or(0, |before| self.ends[before]);
        start(packets.start)..start(packets.end)
    }
}
