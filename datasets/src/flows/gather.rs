//! From captured packets to flows.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;

use super::header::{Flow, Header, Packet};
use super::lengths::Series;
use super::{captured, plain};
use crate::{Error, TrafficSpec, View};

/// For each flow as its first packet had it: its place in the list, and its latest second.
type Table<const N: usize> = HashMap<Flow<N>, (usize, u32)>;

/// Packets with ports, and the flows that they make up.
#[derive(Clone, Debug, Default)]
pub struct FlowPackets {
    /// Each header, with the bytes of its payload.
    pub packets: Vec<(Header, u32)>,
    /// For each packet, its place in `flows`. A flow that never has a payload has none.
    pub places: Vec<Option<usize>>,
    /// In order of their first packets.
    pub flows: Vec<Series>,
}

#[derive(Default)]
struct Gatherer {
    v4: Table<1>,
    v6: Table<4>,
    all: FlowPackets,
    /// What a new flow of the present capture starts as.
    blank: Series,
    /// Seconds of silence that were put between captures.
    delay: u32,
}

/// Adds a packet to its flow, and returns that flow's place.
fn add<const N: usize>(
    table: &mut Table<N>,
    flows: &mut Vec<Series>,
    blank: &Series,
    packet: Packet<N>,
    bytes: u32,
) -> Option<usize> {
    if packet.flow.ports == [0; 2] {
        return None;
    }
    let is_live = |known: &(usize, u32)| packet.second - known.1 < Series::IDLE_S;
    let reverse = packet.flow.reversed();
    let is_reply = reverse != packet.flow && table.get(&reverse).is_some_and(is_live);
    let flow = if is_reply { reverse } else { packet.flow };
    let known = table.get(&flow).copied().filter(is_live);
    let place = known.map_or(flows.len(), |known| known.0);
    if place == flows.len() {
        flows.push(blank.clone());
    }
    table.insert(flow, (place, packet.second));
    let lengths = &mut flows[place].lengths;
    if bytes > 0 && lengths.len() < Series::PACKETS {
        lengths.push(if is_reply { -1 } else { 1 } * bytes as i32);
    }
    Some(place)
}

impl Gatherer {
    /// A capture in a folder below the source has that folder's name as its label.
    fn enter(&mut self, source: &str, place: &str) {
        let within = Path::new(place)
            .strip_prefix(source)
            .unwrap_or(Path::new(""));
        let folder = within.parent().and_then(Path::file_name);
        let label = folder.map(|name| wattmatch_core::plain_name(&name.to_string_lossy()));
        // Labelled captures are separate recordings, and no flow runs on from one to the next.
        if label.is_some() || self.blank.label.is_some() {
            self.delay += Series::IDLE_S;
        }
        self.blank = Series {
            capture: label.is_some().then(|| within.display().to_string()),
            label,
            lengths: Vec::new(),
        };
    }

    fn take(&mut self, mut header: Header, bytes: u32, keeps_packets: bool) {
        let flows = &mut self.all.flows;
        let place = match &mut header {
            Header::V4(packet) => {
                packet.second += self.delay;
                add(&mut self.v4, flows, &self.blank, *packet, bytes)
            }
            Header::V6(packet) => {
                packet.second += self.delay;
                add(&mut self.v6, flows, &self.blank, *packet, bytes)
            }
        };
        if keeps_packets && place.is_some() {
            self.all.packets.push((header, bytes));
            self.all.places.push(place);
        }
    }

    /// Leaves out the flows with no payload.
    fn finish(self) -> FlowPackets {
        let mut all = self.all;
        let mut kept = 0..;
        let renumber = |flow: &Series| (!flow.lengths.is_empty()).then(|| kept.next())?;
        let places = Vec::from_iter(all.flows.iter().map(renumber));
        all.places
            .iter_mut()
            .for_each(|place| *place = place.and_then(|old| places[old]));
        all.flows.retain(|flow| !flow.lengths.is_empty());
        all
    }
}

impl FlowPackets {
    /// The flows of captures, of CSV files or of `synthetic:lengths`, and the reader's warnings.
    ///
    /// The packets are kept only in the `packets` view, which needs captures.
    pub fn load(spec: &TrafficSpec) -> Result<(Self, Vec<String>), Error> {
        let keeps_packets = spec.view == Some(View::Packets);
        let spec = &TrafficSpec {
            view: spec.view.filter(|_| !keeps_packets),
            ..spec.clone()
        };
        if spec.is_synthetic() || !spec.has_packets()? {
            if keeps_packets {
                let problem = "the packets view needs captures; leave the view out";
                return Err(Error::input(&spec.source, problem));
            }
            let flows = super::SeriesSet::load(spec)?.0;
            return Ok((
                Self {
                    flows,
                    ..Self::default()
                },
                Vec::new(),
            ));
        }
        plain::check_traffic(spec)?;
        let gatherer = RefCell::new(Gatherer::default());
        let warnings = captured::each_packet(
            &spec.source,
            false,
            &mut |place| gatherer.borrow_mut().enter(&spec.source, place),
            &mut |header, sent, _| {
                gatherer
                    .borrow_mut()
                    .take(header, sent.payload_bytes, keeps_packets)
            },
        )?;
        let all = gatherer.into_inner().finish();
        if all.flows.is_empty() {
            let problem = "no flow has a TCP or UDP payload; name other traffic";
            return Err(Error::input(&spec.source, problem));
        }
        Ok((all, warnings))
    }
}

#[cfg(test)]
mod tests {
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
            add(
                &mut table,
                &mut all,
                &Series::default(),
                Packet { flow, second },
                bytes,
            );
        }
        let lengths = Vec::from_iter(all.iter().map(|series| &series.lengths[..]));
        assert_eq!(lengths, [&[-30, 20, -40][..], &[7], &[50, -60], &[1; 100]]);
    }
}
