//! Counts a burst's energy by the conversions of an averaging chip.
//!
//! One or two of the chip's means may hold a whole burst, so it matters how long each really was.
//! Polls see them come and go a little late, the chip's oscillator is not our clock, and a driver
//! that fetches them on a timer shows some twice or not at all.

use crate::trace::{Timing, Trace};

/// A value's duration is rounded to whole updates if it is off by less than this share of a period.
pub(super) const ROUNDING: f64 = 0.4;
/// A chip and a timer whose periods differ by less than this share cannot be told apart.
pub(crate) const SAME_CLOCK: f64 = 0.004;
/// The INA2xx's data sheets allow a conversion to take a tenth longer than stated.
const CLOCK_TOLERANCE: f64 = 0.1;

/// The joules to add to the trace's integral from `start` to `end`, and those that stay uncertain.
pub(super) fn correction(trace: &Trace, start: f64, end: f64, idle: f64) -> (f64, f64) {
    let timing = trace.timing;
    if timing.may_skip {
        return (0.0, f64::INFINITY);
    }
    if timing.counter || timing.spacing > timing.period / 3.0 {
        return (0.0, 0.0);
    }
    let conversion = timing.conversion.unwrap_or(timing.period);
    let update = if timing.relayed {
        timing.period
    } else {
        conversion
    };
    let repeated_share = 1.0 - update / conversion;
    let pieces = Vec::from_iter(trace.pieces(start, end));
    let runs = Vec::from_iter(pieces.chunk_by(|a, b| a.watts == b.watts));
    let (mut correction, mut uncertainty, mut excess, mut peak) = (0.0, 0.0, 0.0, 0.0_f64);
    // The first and the last run are cut off by the interval, and show idle power.
    for run in runs.iter().skip(1).rev().skip(1) {
        let above = run[0].watts - idle;
        let seen = run[run.len() - 1].end - run[0].start;
        let updates = (seen / update).round().max(1.0);
        correction += above * (updates * conversion - seen);
        excess += above * seen;
        peak = peak.max(above.abs());
        if (seen / update - updates).abs() >= ROUNDING {
            uncertainty += above.abs() * conversion;
        }
        // A value that stays is either the same mean again, or an equal one.
        if repeated_share > SAME_CLOCK {
            uncertainty += above.abs() * conversion * ((updates - 1.0) * repeated_share).ceil();
        }
    }
    if timing.conversion.is_none() {
        uncertainty += CLOCK_TOLERANCE * f64::abs(excess);
        if timing.relayed {
            uncertainty += peak * conversion;
        }
    }
    (correction, uncertainty)
}

/// Why the energy is too uncertain.
pub(super) fn reason(timing: Timing) -> &'static str {
    match timing.conversion {
        Some(_) => "one of the chip's means may have been shown twice",
        None => "too short for a chip that no step test has found its driver to keep up with",
    }
}
