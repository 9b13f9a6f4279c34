//! Packet-parallel DFA matching, one factor at a time. Its charts are in its experiment file.

use super::Study;
use crate::jobs::Builtin;

pub struct Packets;

impl Study for Packets {
    fn experiment(&self) -> Option<Builtin> {
        Some(Builtin {
            name: "packets",
            summary: "DFAs on a GPU by fetch width, memory, packet size, layout and batch size",
            text: include_str!("../../experiments/packets.toml"),
        })
    }
}
