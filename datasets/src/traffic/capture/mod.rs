//! From a capture file to its payloads.

mod counts;
mod fragments;
mod ip;
mod left_out;
mod link;
mod link_types;
mod records;
mod tcp;
mod tunnel;

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::time::Duration;

use etherparse::IpNumber;

use crate::input::{Format, Stream};
use crate::limits::TUNNELS;
pub use counts::CaptureCounts;
use fragments::Fragments;
use ip::Datagram;
pub(crate) use ip::Fields;
use left_out::LeftOut;
use records::Records;

pub(crate) struct Capture {
    records: Records,
    decoder: Decoder,
    piece: Piece,
    has_ended: bool,
}

enum Piece {
    /// In `records.buffered()`.
    InPlace(Range<usize>),
    Joined(Vec<u8>),
}

struct Decoder {
    counts: CaptureCounts,
    /// The payloads of the current record that are still to come, by their addresses in memory.
    pending: VecDeque<Range<usize>>,
    /// For the `streams` view.
    reassembly: Option<Reassembly>,
}

#[derive(Default)]
struct Reassembly {
    fragments: Fragments,
    connections: tcp::Connections,
    ready: tcp::Ready,
    /// Of the current record's time stamp.
    second: u64,
}

impl Capture {
    pub fn new(stream: Stream, format: Format, reassembles: bool) -> Self {
        Self {
            records: Records::new(stream, format == Format::PcapNg),
            decoder: Decoder {
                counts: CaptureCounts::default(),
                pending: VecDeque::new(),
                reassembly: reassembles.then(Reassembly::default),
            },
            piece: Piece::InPlace(0..0),
            has_ended: false,
        }
    }

    /// Moves to the next payload, or part of a stream. False at the end.
    pub fn advance(&mut self) -> io::Result<bool> {
        let decoder = &mut self.decoder;
        loop {
            if let Some(Range { start, end }) = decoder.pending.pop_front() {
                let base = self.records.buffered().as_ptr().addr();
                self.piece = Piece::InPlace(start - base..end - base);
                return Ok(true);
            }
            if let Some(part) = decoder
                .reassembly
                .as_mut()
                .and_then(|it| it.ready.parts.pop_front())
            {
                self.piece = Piece::Joined(part);
                return Ok(true);
            }
            if self.has_ended {
                return Ok(false);
            }
            let Some(record) = self.records.next()? else {
                self.has_ended = true;
                decoder.finish();
                continue;
            };
            decoder.counts.packets += 1;
            if let Some(reassembly) = &mut decoder.reassembly {
                reassembly.second = self
                    .records
                    .stamp()
                    .map_or(reassembly.second, |stamp| stamp.as_secs());
            }
            let packet = link::ip_packet(record.link_type, &self.records.buffered()[record.frame]);
            if let Err(kind) = packet.and_then(|packet| decoder.open(&Datagram::parse(packet)?, 0))
            {
                decoder.counts.leave_out(kind, 1);
            }
        }
    }

    /// The next IP packet, and its time stamp if it has one. Tunnels stay closed, as
    /// they do to a filter. `payload` gets what the `packets` view has of that packet.
    pub fn next_header(
        &mut self,
        payload: Option<&mut Vec<u8>>,
    ) -> io::Result<Option<(Fields, Option<Duration>)>> {
        while let Some(record) = self.records.next()? {
            self.decoder.counts.packets += 1;
            let packet = link::ip_packet(record.link_type, &self.records.buffered()[record.frame]);
            match packet.and_then(Datagram::parse) {
                Ok(datagram) => {
                    if let Some(payload) = payload {
                        payload.clear();
                        if let Err(kind) = self.decoder.open(&datagram, 0) {
                            self.decoder.counts.leave_out(kind, 1);
                        }
                        let buffered = self.records.buffered();
                        let base = buffered.as_ptr().addr();
                        for Range { start, end } in self.decoder.pending.drain(..) {
                            payload.extend(&buffered[start - base..end - base]);
                        }
                    }
                    return Ok(Some((datagram.fields(), self.records.stamp())));
                }
                Err(kind) => self.decoder.counts.leave_out(kind, 1),
            }
        }
        Ok(None)
    }

    /// The time stamp of the current payload, unless streams are joined.
    pub fn stamp(&self) -> Option<Duration> {
        self.records.stamp()
    }

    pub fn piece(&self) -> &[u8] {
        match &self.piece {
            Piece::InPlace(range) => &self.records.buffered()[range.clone()],
            Piece::Joined(bytes) => bytes,
        }
    }

    pub fn counts(&self) -> CaptureCounts {
        let mut counts = self.decoder.counts.clone();
        if let Some(Reassembly { ready, .. }) = &self.decoder.reassembly {
            (counts.stream_gaps, counts.stream_cuts) = (ready.gaps, ready.cuts);
        }
        counts
    }

    /// For a capture that has been read to its end.
    pub fn end_warning(&self) -> Option<String> {
        let packets = self.decoder.counts.packets;
        (self.records.is_cut_off())
            .then(|| format!("the capture is cut off; its {packets} whole packet(s) are used"))
    }
}

impl Decoder {
    /// Takes the innermost payload of a datagram that lies in `depth` tunnels.
    fn open(&mut self, datagram: &Datagram, depth: u8) -> Result<(), LeftOut> {
        if let (Some(reassembly), Some(fragment)) = (&mut self.reassembly, datagram.fragment) {
            let whole = reassembly
                .fragments
                .add(datagram, fragment, reassembly.second);
            return whole.map_or(Ok(()), |data| {
                self.open(
                    &Datagram {
                        data: &data,
                        fragment: None,
                        ..*datagram
                    },
                    depth,
                )
            });
        }
        if !datagram.is_later_fragment()
            && let Some(inner) = tunnel::inner(datagram.protocol, datagram.data)
        {
            if depth == TUNNELS {
                return Err(LeftOut::TooDeep);
            }
            self.counts.packets_tunnelled += u64::from(depth == 0);
            let mut inner = Datagram::parse(inner?)?;
            // The rest of it is in the next fragment, and not lost.
            if datagram.fragment.is_some() {
                inner.missing = datagram.missing;
            }
            return self.open(&inner, depth + 1);
        }
        let mut bytes = 0;
        datagram.payloads(|payload| {
            bytes += payload.len() as u64;
            match &mut self.reassembly {
                Some(Reassembly {
                    connections, ready, ..
                }) if datagram.protocol == IpNumber::TCP => {
                    connections.add(datagram.addresses, datagram.data, payload, ready);
                }
                _ if payload.is_empty() => {}
                Some(reassembly) => reassembly.ready.parts.push_back(payload.into()),
                None => {
                    let start = payload.as_ptr().addr();
                    self.pending.push_back(start..start + payload.len());
                }
            }
        })?;
        self.counts.packets_truncated += u64::from(datagram.missing > 0);
        self.counts.payload_packets += u64::from(bytes > 0);
        self.counts.payload_bytes += bytes;
        Ok(())
    }

    fn finish(&mut self) {
        if let Some(Reassembly {
            fragments,
            connections,
            ready,
            ..
        }) = &mut self.reassembly
        {
            connections.finish(ready);
            self.counts.leave_out(
                LeftOut::Named("IP fragments that never became whole"),
                fragments.finish(),
            );
        }
    }
}
