//! The true length of an averaging chip's conversions, from how it cuts up known bursts.
//!
//! A mean that holds an edge of the load lies between idle and loaded power, by as much as the edge
//! lies inside the conversion. So the values tell where conversions end, far more finely than the
//! times at which they are seen.

use crate::estimate::SAME_CLOCK;
use crate::trace::{Timing, Trace};

/// Periods are tried up to this share either side of the stated one, in this many steps each way.
const RANGE: f64 = 0.125;
const STEPS: i32 = 250;
const PHASES: u32 = 100;
/// A fit's errors must stay under this share of the step, over this many values or more.
const MOST_ERROR: f64 = 0.08;
const LEAST_VALUES: usize = 20;

/// Whether the sensor's short phases are counted by its conversions.
pub(super) fn is_needed(timing: &Timing) -> bool {
    timing.gapless && !timing.counter
}

/// The period to count with, unless the driver's timer is too slow to fetch every mean.
pub(super) fn usable(driver: &Timing, conversion: f64) -> Option<f64> {
    match conversion / driver.period - 1.0 {
        off if off.abs() <= SAME_CLOCK => Some(driver.period),
        off if off < 0.0 && driver.relayed => None,
        _ => Some(conversion),
    }
}

/// The seconds of one conversion, if one period explains all that was shown of the bursts.
pub(super) fn fit(trace: &Trace, bursts: &[(f64, f64)], (idle, loaded): (f64, f64)) -> Option<f64> {
    let timing = trace.timing;
    let (start, end) = (bursts.first()?.0, bursts.last()?.1);
    let pieces = Vec::from_iter(trace.pieces(start, end + timing.period));
    // When each value was first seen, and the share of the step that it shows.
    let values = Vec::from_iter(
        (pieces.chunk_by(|a, b| a.watts == b.watts).skip(1))
            .map(|run| (run[0].start, (run[0].watts - idle) / (loaded - idle))),
    );
    if values.len() < LEAST_VALUES {
        return None;
    }
    let busy_share = |from: f64, to: f64| {
        let later = &bursts[bursts.partition_point(|burst| burst.1 <= from)..];
        let inside = later.iter().take_while(|burst| burst.0 < to);
        inside
            .map(|burst| burst.1.min(to) - burst.0.max(from))
            .sum::<f64>()
            / (to - from)
    };
    let error = |period: f64, phase: f64| -> f64 {
        let errors = values.iter().map(|&(seen, share)| {
            // It was the latest conversion at some time since the poll before.
            let of = |time: f64| {
                let ended = time - (time - start - phase).rem_euclid(period);
                (busy_share(ended - period, ended) - share).powi(2)
            };
            of(seen).min(of(seen - 1.5 * timing.spacing))
        });
        errors.sum()
    };
    let periods = (-STEPS..=STEPS)
        .map(|step| timing.period * (1.0 + RANGE * f64::from(step) / f64::from(STEPS)));
    let fits = periods.flat_map(|period| {
        (0..PHASES).map(move |phase| {
            (
                error(period, period * f64::from(phase) / f64::from(PHASES)),
                period,
            )
        })
    });
    let (squares, period) = fits.min_by(|a, b| a.0.total_cmp(&b.0))?;
    ((squares / values.len() as f64).sqrt() <= MOST_ERROR).then_some(period)
}
