//! What the counters cover, whichever way they are read.

use crate::counter::Cadence;
use crate::sensors::{Description, Domain, RailInfo};

/// The counters move about every millisecond.
pub(super) const CADENCE: Cadence = Cadence {
    period: 0.001,
    call: 0.0001,
};

pub(super) fn rail(name: &str) -> RailInfo {
    // Core and uncore lie inside the package, and psys around it.
    RailInfo::new(
        name,
        name.starts_with("package") || name.starts_with("dram"),
    )
}

pub(super) fn describe(name: &str, rails: Vec<RailInfo>, misses_a_package: bool) -> Description {
    let has = |kind| rails.iter().any(|rail| rail.name.starts_with(kind));
    let covers = match (has("package") && !misses_a_package, has("dram")) {
        (true, true) => (Domain::Cpu, "the CPU and its memory"),
        (true, false) => (Domain::Cpu, "the CPU, without its memory"),
        (false, _) => (Domain::Part, "only a part of the CPU and its memory"),
    };
    let method = "the processor's energy counters, which move about every millisecond";
    Description::new(
        name,
        method,
        covers,
        CADENCE.timing(CADENCE.period, true),
        rails,
    )
}
