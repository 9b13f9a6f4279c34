//! The headers of captured packets, on one clock.

use super::header::{Header, LAST_SECOND, LONGEST_TTL_S, Packet, words};
use crate::Error;
use crate::error::Warnings;
use crate::input;
use crate::traffic::{Capture, Fields};

/// A clock that starts at 0 and never falls, whatever the time stamps do.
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

pub(super) fn each_header(
    source: &str,
    visit: &mut dyn FnMut(Header, u32),
) -> Result<Vec<String>, Error> {
    let mut clock = Clock::default();
    let mut warnings = Warnings::default();
    let mut is_empty = true;
    for path in input::files(source)? {
        let place = path.display();
        if !path.is_file() {
            let problem = "traffic is read more than once; save it as a file";
            return Err(Error::input(place, problem));
        }
        let (stream, format) = input::open(&path)?;
        if !format.is_capture() {
            warnings.push(place, "left out, as it is not a capture");
            continue;
        }
        let mut capture = Capture::new(stream, format);
        // Each file takes up where the one before ended.
        clock.stamp = None;
        while let Some((fields, stamp)) =
            (capture.next_header()).map_err(|error| Error::io(&place, &error))?
        {
            let second = clock.advance(stamp);
            if second > LAST_SECOND {
                let problem = "the traffic spans more than 48 days; take a part of it";
                return Err(Error::input(place, problem));
            }
            let header = (packet(&fields, second).map(Header::V4))
                .or_else(|| packet(&fields, second).map(Header::V6));
            visit(header.expect("both of one version"), fields.payload_bytes);
            is_empty = false;
        }
        for warning in capture.header_warnings() {
            warnings.push(&place, warning);
        }
    }
    let warnings = warnings.to_vec();
    if is_empty {
        let cause = warnings.first().map(|first| format!(" ({first})"));
        let cause = cause.unwrap_or_default();
        let problem = format!("no IP packet{cause}; name a pcap or pcapng capture");
        return Err(Error::input(source, problem));
    }
    Ok(warnings)
}
