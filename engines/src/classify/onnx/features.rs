//! From packets to flows, through a flow table.

use wattmatch_datasets::flows::{Header, Packet, Series, each_header};
use wattmatch_datasets::{Error, TrafficSpec};

use crate::firewall::hashed::FlowMap;

/// After this long a silence, the same 5-tuple is a new flow.
const IDLE_S: u32 = 300;

/// For each flow as its first packet had it: its place in the list, and its latest second.
type Table<const N: usize> = FlowMap<N, (usize, u32)>;

fn add<const N: usize>(table: &mut Table<N>, all: &mut Vec<Series>, packet: Packet<N>, bytes: u32) {
    if packet.flow.ports == [0; 2] {
        return;
    }
    let is_live = |known: &(usize, u32)| packet.second - known.1 < IDLE_S;
    let reverse = packet.flow.reversed();
    let is_reply = reverse != packet.flow && table.get(&reverse).is_some_and(is_live);
    let (flow, sign) = if is_reply {
        (reverse, -1)
    } else {
        (packet.flow, 1)
    };
    let known = table.get(&flow).copied().filter(is_live);
    let place = known.map_or(all.len(), |known| known.0);
    if place == all.len() {
        all.push(Series::default());
    }
    table.insert(flow, (place, packet.second));
    let lengths = &mut all[place].lengths;
    if bytes > 0 && lengths.len() < Series::PACKETS {
        lengths.push(sign * bytes as i32);
    }
}

/// The flows of a capture that carry a payload, in order of their first packets, and the
/// reader's warnings.
pub fn series_of_packets(spec: &TrafficSpec) -> Result<(Vec<Series>, Vec<String>), Error> {
    let (mut v4, mut v6, mut all) = (Table::default(), Table::default(), Vec::new());
    let warnings = each_header(spec, &mut |header, bytes| match header {
        Header::V4(packet) => add(&mut v4, &mut all, packet, bytes),
        Header::V6(packet) => add(&mut v6, &mut all, packet, bytes),
    })?;
    all.retain(|series| !series.lengths.is_empty());
    Ok((all, warnings))
}

#[cfg(test)]
mod tests {
    use wattmatch_datasets::flows::Flow;

    use super::*;

    #[test]
    fn replies_are_negative_and_a_silence_starts_a_new_flow() {
        let call = Flow {
            source: [1],
            destination: [2],
            ports: [4000, 80],
            protocol: 6,
        };
        let other = Flow {
            protocol: 17,
            ..call
        };
        let (mut table, mut all) = (Table::default(), Vec::new());
        let packets = [
            (call, 0, 0),
            (call.reversed(), 0, 30),
            (other, 1, 7),
            (call, 299, 20),
            (call.reversed(), 598, 40),
            (call.reversed(), 898, 50),
            (call, 898, 60),
        ];
        for (flow, second, bytes) in packets.into_iter().chain([(other, 900, 1); 150]) {
            add(&mut table, &mut all, Packet { flow, second }, bytes);
        }
        let lengths = Vec::from_iter(all.iter().map(|series| &series.lengths[..]));
        assert_eq!(lengths, [&[-30, 20, -40][..], &[7], &[50, -60], &[1; 100]]);
    }
}
