//! Builders of frames and captures.

use std::borrow::Cow;

use etherparse::PacketBuilder;
use pcap_file::pcap::{PcapHeader, PcapWriter, RawPcapPacket};

pub fn tcp4(payload: &[u8]) -> Vec<u8> {
    let builder = PacketBuilder::ipv4([10; 4], [11; 4], 64).tcp(1, 80, 0, 1024);
    let mut packet = Vec::new();
    builder
        .options_raw(&[1; 8])
        .unwrap()
        .write(&mut packet, payload)
        .unwrap();
    packet
}

pub fn udp6(payload: &[u8]) -> Vec<u8> {
    let mut packet = Vec::new();
    let builder = PacketBuilder::ipv6([1; 16], [2; 16], 64).udp(1, 53);
    builder.write(&mut packet, payload).unwrap();
    packet
}

pub fn pcap(link_type: u32, frames: &[Vec<u8>]) -> Vec<u8> {
    let header = PcapHeader {
        datalink: link_type.into(),
        ..PcapHeader::default()
    };
    pcap_with(header, frames)
}

pub fn pcap_with(header: PcapHeader, frames: &[Vec<u8>]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut writer = PcapWriter::with_header(&mut file, header).unwrap();
    for frame in frames {
        let record = RawPcapPacket {
            ts_sec: 0,
            ts_frac: 0,
            incl_len: frame.len() as u32,
            orig_len: frame.len() as u32,
            data: Cow::Borrowed(frame),
        };
        writer.write_raw_packet(&record).unwrap();
    }
    file
}

/// A capture of raw IP with these payloads.
pub fn capture_of(payloads: &[&[u8]]) -> Vec<u8> {
    let frames: Vec<_> = payloads.iter().map(|payload| tcp4(payload)).collect();
    pcap(101, &frames)
}

/// A section of a pcapng file, written field by field so that it can hold any block.
pub struct Section {
    pub bytes: Vec<u8>,
    is_big_endian: bool,
}

impl Section {
    pub fn new(is_big_endian: bool) -> Self {
        let section = Self {
            bytes: Vec::new(),
            is_big_endian,
        };
        let version = section.halves(1, 0);
        section.block(0x0a0d_0d0a, &[0x1a2b_3c4d, version, !0, !0], &[])
    }

    /// Two 16-bit fields as one of 32 bits.
    pub fn halves(&self, first: u32, second: u32) -> u32 {
        if self.is_big_endian {
            first << 16 | second
        } else {
            second << 16 | first
        }
    }

    pub fn block(mut self, kind: u32, fields: &[u32], data: &[u8]) -> Self {
        let encode = if self.is_big_endian {
            u32::to_be_bytes
        } else {
            u32::to_le_bytes
        };
        let len = (12 + 4 * fields.len() + data.len().next_multiple_of(4)) as u32;
        self.bytes.extend(
            [kind, len]
                .iter()
                .chain(fields)
                .flat_map(|&field| encode(field)),
        );
        self.bytes.extend(data);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        self.bytes.extend(encode(len));
        self
    }

    pub fn interface(self, link_type: u32, snap_length: u32) -> Self {
        let link_type = self.halves(link_type, 0);
        self.block(1, &[link_type, snap_length], &[])
    }

    pub fn packet(self, interface: u32, frame: &[u8]) -> Self {
        let len = frame.len() as u32;
        self.block(6, &[interface, 0, 0, len, len], frame)
    }
}
