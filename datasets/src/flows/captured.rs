//! The headers of captured packets, on one clock.

use super::header::{Header, LAST_SECOND, LONGEST_TTL_S, Packet, words};
use super::{Sent, classbench};
use crate::Error;
use crate::error::Warnings;
use crate::traffic::{self, Capture, CaptureCounts, Fields, Timeline};

/// The seconds by which flows expire. It never falls, and shortens a silence that outlasts every flow.
#[derive(Default)]
struct Clock {
    second: u32,
    /// The latest stamp of this file.
    stamp: Option<u64>,
}

impl Clock {
    fn advance(&mut self, stamp: Option<u64>) -> u32 {
        if let Some((earlier, stamp)) = self.stamp.zip(stamp) {
            self.second += stamp.saturating_sub(earlier).min(LONGEST_TTL_S.into()) as u32;
        }
        self.stamp = self.stamp.max(stamp);
        self.second
    }
}

fn packet<const N: usize>(fields: &Fields, second: u32) -> Option<Packet<N>> {
    let [source, destination] = fields.addresses.map(words);
    let addresses = [source?, destination?];
    Some(Packet::new(
        addresses,
        fields.ports,
        fields.protocol,
        second,
    ))
}

/// `enter` is told each capture's place before its packets. `visit` gets empty payloads, except `with_payloads`.
pub(super) fn each_packet(
    source: &str,
    with_payloads: bool,
    enter: &mut dyn FnMut(&str),
    visit: &mut dyn FnMut(Header, Sent, &[u8]),
) -> Result<Vec<String>, Error> {
    let mut clock = Clock::default();
    let mut timeline = Timeline::default();
    let mut warnings = Warnings::default();
    let mut is_empty = true;
    let mut payload = Vec::new();
    let mut counts = CaptureCounts::default();
    for member in traffic::members(source)? {
        let mut member = member?;
        if !traffic::is_capture(&member)? {
            match classbench::each_header(&mut member, clock.second, &mut |header| {
                visit(header, Sent::default(), &[])
            })? {
                0 => warnings.push(
                    member.place,
                    "left out, as it is neither a capture nor a ClassBench trace",
                ),
                _ => is_empty = false,
            }
            continue;
        }
        let place = member.place;
        enter(&place);
        let mut capture = Capture::new(member.stream, member.format, false);
        // Each file takes up where the one before ended.
        clock.stamp = None;
        timeline.next_file();
        while let Some((fields, stamp)) = (capture
            .next_header(with_payloads.then_some(&mut payload)))
        .map_err(|error| Error::io(&place, &error))?
        {
            let second = clock.advance(stamp.map(|stamp| stamp.as_secs()));
            if second > LAST_SECOND {
                let problem = "the traffic spans more than 48 days; take a part of it";
                return Err(Error::input(place, problem));
            }
            let header = (packet(&fields, second).map(Header::V4))
                .or_else(|| packet(&fields, second).map(Header::V6));
            let sent = Sent {
                payload_bytes: fields.payload_bytes,
                ip_bytes: Some(fields.ip_bytes),
                time: timeline.advance(stamp),
            };
            visit(header.expect("both of one version"), sent, &payload);
            is_empty = false;
        }
        counts += &capture.counts();
        if let Some(warning) = capture.end_warning() {
            warnings.push(&place, warning);
        }
    }
    if let Some(warning) = counts.left_out_warning() {
        warnings.push(source, warning);
    }
    let warnings = warnings.to_vec();
    if is_empty {
        let cause = warnings.first().map(|first| format!(" ({first})"));
        let cause = cause.unwrap_or_default();
        let problem =
            format!("no IP packet{cause}; name a pcap or pcapng capture, or a ClassBench trace");
        return Err(Error::input(source, problem));
    }
    Ok(warnings)
}
