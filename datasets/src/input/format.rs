//! What a stream's first bytes say it is.

use std::io::{self, Read};

use super::Window;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
    Tar,
    Zip,
    Pcap,
    PcapNg,
    /// A capture in a format that is not read, by name.
    OtherCapture(&'static str),
    /// A kind of packing that is not read, by name.
    Unsupported(&'static str),
    Other,
}

/// By their first bytes.
const OTHER_CAPTURES: [(&[u8], &str); 8] = [
    (b"GMBU\0", "NetMon"),
    (b"GMBU\x01", "NetMon"),
    (b"RTSS\x01", "NetMon"),
    (b"snoop\0\0\0", "snoop"),
    (b"XCP\0", "NetXRay"),
    (b"TRSNIFF data    \x1a", "Sniffer"),
    (b"\x7fver", "Peek"),
    (b"iptrace 2.0\0", "iptrace"),
];

impl Format {
    pub fn of(window: &mut Window<impl Read>) -> io::Result<Self> {
        Ok(match window.peek(262)? {
            [0x1f, 0x8b, 8, ..] => Self::Gzip,
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Self::Xz,
            // A block, or the end of an empty stream. The block's mark is text, and what follows is not.
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', rest @ ..]
                if rest.iter().any(|byte| !(9..127).contains(byte)) =>
            {
                Self::Bzip2
            }
            [b'B', b'Z', b'h', _, 0x17, 0x72, 0x45, 0x38, ..] => Self::Bzip2,
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Self::Zip,
            [0xa1, 0xb2, 0xc3, 0xd4, ..]
            | [0xd4, 0xc3, 0xb2, 0xa1, ..]
            | [0xa1, 0xb2, 0x3c, 0x4d, ..]
            | [0x4d, 0x3c, 0xb2, 0xa1, ..]
            | [0xa1, 0xb2, 0xcd, 0x34, ..]
            | [0x34, 0xcd, 0xb2, 0xa1, ..] => Self::Pcap,
            head if starts_pcapng(head) => Self::PcapNg,
            [0x04, 0x22, 0x4d, 0x18, ..] => Self::Unsupported("lz4"),
            [b'7', b'z', 0xbc, 0xaf, ..] => Self::Unsupported("7z"),
            [b'R', b'a', b'r', b'!', 0x1a, 7, ..] => Self::Unsupported("rar"),
            // An archive's first header is padded with zeros, which no text has.
            head if head.get(257..262) == Some(b"ustar") && head[..257].contains(&0) => Self::Tar,
            head => {
                let capture = OTHER_CAPTURES
                    .iter()
                    .find(|(mark, _)| head.starts_with(mark));
                capture.map_or(Self::Other, |(_, name)| Self::OtherCapture(name))
            }
        })
    }

    pub fn is_capture(self) -> bool {
        matches!(self, Self::Pcap | Self::PcapNg)
    }

    /// Why a stream of this format is not read, and what to do about it.
    pub fn refusal(self) -> Option<String> {
        match self {
            Self::Unsupported(packing) => {
                Some(format!("this is packed with {packing}; unpack it first"))
            }
            Self::OtherCapture(name) => Some(format!(
                "this is a {name} capture; convert it with `editcap -F pcapng IN OUT`"
            )),
            _ => None,
        }
    }
}

/// A text file with odd line ends may start with the block type of a section header too, so the
/// byte-order mark after it is checked as well.
fn starts_pcapng(head: &[u8]) -> bool {
    let has_mark = matches!(
        head.get(8..12),
        Some(b"\x1a\x2b\x3c\x4d" | b"\x4d\x3c\x2b\x1a")
    );
    head.starts_with(b"\n\r\r\n") && has_mark
}
