//! Watts and latency against the offered load. Every run with several rates gets its charts.

use super::Study;
use crate::jobs::Builtin;

pub struct Load;

impl Study for Load {
    fn experiment(&self) -> Option<Builtin> {
        Some(Builtin {
            name: "load",
            summary: "watts and p99 latency of four engines, from 10 Mbit/s to their limits",
            text: include_str!("../../experiments/load.toml"),
        })
    }
}
