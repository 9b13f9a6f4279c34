//! The framing of pcap and pcapng.
//!
//! pcap-file's readers are not used here: they refuse modified pcap, and reject a whole pcapng
//! file over an option that is of no use to us. The tests write their captures with that crate.

use std::io::{self, BufRead};
use std::ops::Range;
use std::time::Duration;

use crate::input::Stream;
use crate::limits::{FRAME_BYTES, INTERFACES};

const SECTION_HEADER: u32 = 0x0a0d_0d0a;
const INTERFACE_DESCRIPTION: u32 = 1;
const OBSOLETE_PACKET: u32 = 2;
const SIMPLE_PACKET: u32 = 3;
const ENHANCED_PACKET: u32 = 6;
const TIME_RESOLUTION: u16 = 9;
const TIME_OFFSET: u16 = 14;
/// Room for a packet block's fields and options beside its frame.
const BLOCK_BYTES: usize = FRAME_BYTES + (128 << 10);

pub(super) struct Record {
    pub link_type: u16,
    /// Where the frame is in [`Records::buffered`].
    pub frame: Range<usize>,
}

#[derive(Clone, Copy)]
struct Interface {
    link_type: u16,
    snap_length: usize,
    ticks_per_second: u64,
    /// Seconds to add to each time stamp.
    offset: i64,
}

#[derive(Clone, Copy)]
enum Layout {
    PcapStart,
    Pcap { header_len: usize, link_type: u16 },
    PcapNg,
}

pub(super) struct Records {
    stream: Stream,
    layout: Layout,
    is_big_endian: bool,
    /// Whether a pcap file's time stamps count nanoseconds, and not microseconds.
    has_nanoseconds: bool,
    interfaces: Vec<Interface>,
    /// The length of the current record, which stays in the stream's buffer until the next.
    current_len: usize,
    is_cut_off: bool,
}

impl Records {
    pub fn new(stream: Stream, is_pcapng: bool) -> Self {
        Self {
            stream,
            layout: if is_pcapng {
                Layout::PcapNg
            } else {
                Layout::PcapStart
            },
            is_big_endian: false,
            has_nanoseconds: false,
            interfaces: Vec::new(),
            current_len: 0,
            is_cut_off: false,
        }
    }

    pub fn buffered(&self) -> &[u8] {
        self.stream.buffered()
    }

    pub fn is_cut_off(&self) -> bool {
        self.is_cut_off || self.stream.is_cut_off()
    }

    pub fn next(&mut self) -> io::Result<Option<Record>> {
        self.stream.consume(std::mem::take(&mut self.current_len));
        match self.layout {
            Layout::PcapStart => self.first_of_pcap(),
            Layout::Pcap {
                header_len,
                link_type,
            } => self.next_of_pcap(header_len, link_type),
            Layout::PcapNg => self.next_of_pcapng(),
        }
    }

    fn first_of_pcap(&mut self) -> io::Result<Option<Record>> {
        if !self.has(24)? {
            return Ok(None);
        }
        self.is_big_endian = self.buffered()[0] == 0xa1;
        self.has_nanoseconds = self.u32_at(0) == 0xa1b2_3c4d;
        let is_modified_pcap = self.u32_at(0) == 0xa1b2_cd34;
        self.layout = Layout::Pcap {
            header_len: if is_modified_pcap { 24 } else { 16 },
            // The upper half describes the frame check sequence, which the IP length cuts off.
            link_type: self.u32_at(20) as u16,
        };
        self.current_len = 24;
        self.next()
    }

    fn next_of_pcap(&mut self, header_len: usize, link_type: u16) -> io::Result<Option<Record>> {
        if !self.has(header_len)? {
            return Ok(None);
        }
        let end = header_len + self.checked_frame_len(self.u32_at(8) as usize)?;
        if !self.has(end)? {
            return Ok(None);
        }
        self.current_len = end;
        let frame = header_len..end;
        Ok(Some(Record { link_type, frame }))
    }

    fn next_of_pcapng(&mut self) -> io::Result<Option<Record>> {
        while self.has(12)? {
            let kind = self.u32_at(0);
            if kind == SECTION_HEADER {
                self.is_big_endian = self.buffered()[8] == 0x1a;
                if self.u32_at(8) != 0x1a2b_3c4d {
                    return Err(self.damaged("a section has no byte-order mark"));
                }
                self.interfaces.clear();
            }
            let len = self.u32_at(4) as usize;
            let (least, is_needed) = match kind {
                INTERFACE_DESCRIPTION => (20, true),
                SIMPLE_PACKET => (16, true),
                OBSOLETE_PACKET | ENHANCED_PACKET => (32, true),
                _ => (12, false),
            };
            if len < least || !len.is_multiple_of(4) || is_needed && len > BLOCK_BYTES {
                return Err(self.damaged(&format!("a block claims {len} bytes")));
            }
            // Other blocks may be of any size, so only their last field is held.
            let held = if is_needed { len } else { 4 };
            if !self.stream.skip(len - held)? || !self.has(held)? {
                self.is_cut_off = true;
                break;
            }
            if self.u32_at(held - 4) as usize != len {
                return Err(self.damaged("a block's two lengths differ"));
            }
            if kind == INTERFACE_DESCRIPTION {
                self.add_interface(len)?;
            } else if is_needed {
                self.current_len = len;
                return self.packet_block(kind, len).map(Some);
            }
            self.stream.consume(held);
        }
        Ok(None)
    }

    fn add_interface(&mut self, len: usize) -> io::Result<()> {
        if self.interfaces.len() == INTERFACES {
            return Err(self.damaged("a section has more than 65,536 interfaces"));
        }
        let mut interface = Interface {
            link_type: self.u16_at(8),
            snap_length: match self.u32_at(12) {
                0 => usize::MAX,
                length => length as usize,
            },
            ticks_per_second: 1_000_000,
            offset: 0,
        };
        let mut at = 16;
        while at + 8 <= len {
            let code = self.u16_at(at);
            let size = usize::from(self.u16_at(at + 2));
            at += 4;
            match (code, size) {
                _ if code == 0 || at + size > len - 4 => break,
                (TIME_RESOLUTION, 1) => {
                    let power = self.buffered()[at];
                    let base: u64 = if power < 0x80 { 10 } else { 2 };
                    interface.ticks_per_second = base.saturating_pow(u32::from(power & 0x7f));
                }
                (TIME_OFFSET, 8) => interface.offset = i64::from_le_bytes(self.field(at)),
                _ => {}
            }
            at += size.next_multiple_of(4);
        }
        self.interfaces.push(interface);
        Ok(())
    }

    /// The current record's time stamp. A simple packet block has none.
    pub fn stamp(&self) -> Option<Duration> {
        let kind = self.u32_at(0);
        match self.layout {
            Layout::PcapNg if kind == SIMPLE_PACKET => None,
            Layout::PcapNg => {
                let Interface {
                    ticks_per_second,
                    offset,
                    ..
                } = self.interfaces[self.interface_index(kind)];
                let ticks = u64::from(self.u32_at(12)) << 32 | u64::from(self.u32_at(16));
                let share = (ticks % ticks_per_second) as f64 / ticks_per_second as f64;
                let nanoseconds = ((share * 1e9).round() as u32).min(999_999_999);
                Some(Duration::new(
                    (ticks / ticks_per_second).saturating_add_signed(offset),
                    nanoseconds,
                ))
            }
            _ => {
                let nanoseconds =
                    self.u32_at(4)
                        .saturating_mul(if self.has_nanoseconds { 1 } else { 1000 });
                Some(Duration::new(
                    self.u32_at(0).into(),
                    nanoseconds.min(999_999_999),
                ))
            }
        }
    }

    fn interface_index(&self, kind: u32) -> usize {
        match kind {
            SIMPLE_PACKET => 0,
            OBSOLETE_PACKET => self.u16_at(8).into(),
            _ => self.u32_at(8) as usize,
        }
    }

    fn packet_block(&self, kind: u32, len: usize) -> io::Result<Record> {
        let Some(interface) = self.interfaces.get(self.interface_index(kind)) else {
            return Err(self.damaged("a packet is from an interface that was not described"));
        };
        let (start, captured) = match kind {
            SIMPLE_PACKET => (12, (self.u32_at(8) as usize).min(interface.snap_length)),
            _ => (28, self.u32_at(20) as usize),
        };
        let end = start + self.checked_frame_len(captured)?;
        if end > len - 4 {
            return Err(self.damaged("a packet is longer than its block"));
        }
        Ok(Record {
            link_type: interface.link_type,
            frame: start..end,
        })
    }

    fn checked_frame_len(&self, len: usize) -> io::Result<usize> {
        if len > FRAME_BYTES {
            let problem = format!("a packet claims {len} bytes, over the limit of {FRAME_BYTES}");
            return Err(self.damaged(&problem));
        }
        Ok(len)
    }

    /// Whether `count` bytes are buffered. Some, but too few, mean that the file was cut off.
    #[inline]
    fn has(&mut self, count: usize) -> io::Result<bool> {
        let available = self.stream.peek(count)?.len();
        self.is_cut_off |= (1..count).contains(&available);
        Ok(available >= count)
    }

    #[inline]
    fn field<const N: usize>(&self, at: usize) -> [u8; N] {
        let mut field = [0; N];
        field.copy_from_slice(&self.buffered()[at..at + N]);
        if self.is_big_endian {
            field.reverse();
        }
        field
    }

    fn u16_at(&self, at: usize) -> u16 {
        u16::from_le_bytes(self.field(at))
    }

    fn u32_at(&self, at: usize) -> u32 {
        u32::from_le_bytes(self.field(at))
    }

    fn damaged(&self, problem: &str) -> io::Error {
        let position = self.stream.position();
        io::Error::other(format!("at byte {position}, {problem}"))
    }
}
