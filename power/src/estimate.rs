//! From a trace to joules.
//!
//! Every estimate carries a bound on the error that gaps or idle noise may have put in it, and is
//! refused if that bound matters.

use crate::energy::Joules;
use crate::trace::{Link, Trace};

/// The most of an interval that may go unobserved, however steady the rest was.
const MOST_UNSEEN: f64 = 0.2;
/// However steady the readings were, the power in a gap is allowed to differ by this share.
const UNSEEN_SWING: f64 = 0.15;
/// A value's duration is rounded to whole updates if it is off by less than this share of a period.
const ROUNDING: f64 = 0.4;
/// The share of the energy that may be uncertain because of gaps.
const GAP_TOLERANCE: f64 = 0.02;
/// The share of an isolated phase's energy that may be uncertain because of idle noise.
const NOISE_TOLERANCE: f64 = 0.05;

/// What is asked of the traces.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Interval {
    pub start: f64,
    pub end: f64,
    /// The same work ran for this long before `start`.
    pub lead: f64,
    /// Nothing ran for this long on either side.
    pub quiet: f64,
}

#[derive(Clone, Copy, Debug)]
struct Estimate {
    joules: f64,
    /// The joules that gaps may have added or hidden.
    gap_uncertainty: f64,
    /// The joules that noise in the idle power may have added or hidden.
    noise_uncertainty: f64,
}

/// The energy of each trace; the flag says whether it is part of the total.
pub(crate) fn energies(traces: &[(&Trace, bool)], at: Interval) -> Vec<Result<Joules, String>> {
    let estimates: Vec<_> = traces.iter().map(|(trace, _)| best(trace, at)).collect();
    let total: f64 = (estimates.iter().zip(traces))
        .filter(|(_, (_, in_total))| *in_total)
        .filter_map(|(estimate, _)| Some(estimate.as_ref().ok()?.joules))
        .sum();
    // A rail of a few milliwatts is judged against the total, which its noise cannot harm.
    (estimates.into_iter().zip(traces))
        .map(|(estimate, &(trace, in_total))| {
            let estimate = estimate?;
            let scale = if in_total { total } else { estimate.joules };
            if estimate.gap_uncertainty > GAP_TOLERANCE * scale {
                Err(gap_reason(trace, at.start - at.lead - at.quiet))
            } else if estimate.noise_uncertainty > NOISE_TOLERANCE * scale {
                Err("too little energy to tell from the noise of the idle power".into())
            } else {
                Ok(Joules(estimate.joules.max(0.0)))
            }
        })
        .collect()
}

fn best(trace: &Trace, at: Interval) -> Result<Estimate, String> {
    let timing = trace.timing;
    let duration = at.end - at.start;
    if trace.alive_at < at.end {
        return Err(match &trace.fault {
            Some((time, reason)) if *time > trace.alive_at => format!("sensor lost: {reason}"),
            _ => "the sensor gave no reading at the end of the interval".into(),
        });
    }
    let can_isolate = timing.gapless || duration >= timing.window();
    if can_isolate && at.quiet >= timing.quiet() {
        // A long phase can be measured without its pauses, so it falls back on the mean power if
        // the idle power is too noisy.
        return match isolated(trace, at) {
            Ok(found) if found.noise_uncertainty <= GAP_TOLERANCE * found.joules => Ok(found),
            uncertain => mean_power(trace, at).or(uncertain),
        };
    }
    mean_power(trace, at)
}

/// The mean of the readings that reflect nothing but the work, times the duration.
///
/// With a full lead, the mean is over a stretch exactly as long as the interval. That is a whole
/// number of passes, so power that varies within a pass is weighted rightly.
fn mean_power(trace: &Trace, at: Interval) -> Result<Estimate, String> {
    let timing = trace.timing;
    let duration = at.end - at.start;
    let began = at.start - at.lead;
    let settled = at.start.max(began + timing.lag());
    // The margin is for callers that add and subtract these same durations.
    if at.end - settled < timing.window() - 1e-6 {
        let mut reason = format!(
            "too short for the sensor, which needs {:.2} s",
            settled - at.start + timing.window()
        );
        if timing.gapless && at.lead == 0.0 {
            reason += &format!(" or pauses of {:.2} s", timing.quiet() + 0.005);
        }
        return Err(reason);
    }
    let (start, end) = if timing.counter {
        let (first, last) = trace
            .points_within(began + timing.delay, at.end)
            .ok_or_else(|| gap_reason(trace, began))?;
        (first.max(last - duration), last)
    } else {
        (settled, at.end)
    };
    let mut sum = Integral::over(trace, start, end)?;
    let missing = (at.end - settled - (end - start)).max(0.0);
    sum.unseen += missing;
    if sum.unseen > MOST_UNSEEN * duration {
        return Err(gap_reason(trace, began));
    }
    Ok(Estimate {
        joules: sum.joules / (end - start) * duration,
        gap_uncertainty: sum.gap_uncertainty(),
        noise_uncertainty: 0.0,
    })
}

/// All that the sensor showed above idle until its lag had passed, plus the idle energy of the
/// phase itself.
fn isolated(trace: &Trace, at: Interval) -> Result<Estimate, String> {
    let timing = trace.timing;
    let gap = || gap_reason(trace, at.start - at.quiet);
    // The part of a pause in which the sensor shows nothing but idle power.
    let settled = |from: f64, to: f64| match timing.counter {
        true => trace.points_within(from + timing.delay, to).ok_or_else(gap),
        false => Ok((from + timing.lag(), to)),
    };
    let (idle_from, start) = settled(at.start - at.quiet, at.start)?;
    let (end, idle_until) = settled(at.end, at.end + at.quiet)?;
    let before = Integral::over(trace, idle_from, start)?;
    let after = Integral::over(trace, end, idle_until)?;
    let sum = Integral::over(trace, start, end)?;
    // A gap may hide all of a short burst, and leave no sign of it in the other readings.
    if sum.unseen > MOST_UNSEEN * (at.end - at.start) {
        return Err(gap());
    }
    let idle = (before.mean() + after.mean()) / 2.0;
    let margins = (end - start) - (at.end - at.start);
    let idle_uncertainty =
        (before.gap_uncertainty() / before.seconds + after.gap_uncertainty() / after.seconds) / 2.0;
    let noise = (before.mean() - after.mean()).abs() / 2.0 + (before.error() + after.error()) / 2.0;
    Ok(Estimate {
        joules: sum.joules - idle * margins + rounding_to_updates(trace, start, end, idle),
        gap_uncertainty: sum.gap_uncertainty() + idle_uncertainty * margins,
        noise_uncertainty: noise * margins + 2.0 * timing.jitter * idle,
    })
}

/// Polls see each value come and go a little late, which matters when one or two values hold a
/// whole burst. Each value really lasted a whole number of updates, and this returns the joules to
/// add to correct for that.
fn rounding_to_updates(trace: &Trace, start: f64, end: f64, idle: f64) -> f64 {
    let period = trace.timing.period;
    if trace.timing.spacing > period / 3.0 {
        return 0.0;
    }
    let pieces: Vec<_> = trace.pieces(start, end).collect();
    let runs: Vec<_> = pieces.chunk_by(|a, b| a.watts == b.watts).collect();
    // The first and the last run are cut off by the interval.
    (runs.iter().skip(1).rev().skip(1))
        .map(|run| {
            let seen = (run[run.len() - 1].end - run[0].start) / period;
            let off = seen.round() - seen;
            (seen.round() >= 1.0 && off.abs() < ROUNDING)
                .then(|| off * period * (run[0].watts - idle))
        })
        // Time given to one value is taken from its neighbour, so all are rounded or none.
        .sum::<Option<f64>>()
        .unwrap_or(0.0)
}

fn gap_reason(trace: &Trace, since: f64) -> String {
    match &trace.fault {
        Some((time, reason)) if *time >= since => format!("gap in the readings: {reason}"),
        _ if trace.timing.counter => "the counter stood still, or was not read in time".into(),
        _ => "gap in the readings: they did not come, or were not read in time".into(),
    }
}

/// A trace integrated over an interval.
#[derive(Default)]
struct Integral {
    joules: f64,
    seconds: f64,
    /// The seconds in which an update may have been missed.
    unseen: f64,
    /// The joules at stake where a change was seen late.
    mistimed: f64,
    least_watts: f64,
    most_watts: f64,
    /// The integral of the power's square.
    squares: f64,
    updates: f64,
    /// The energy and the length of the stretches in which a counter stood still.
    stalled_joules: f64,
    stalled_seconds: f64,
}

impl Integral {
    fn over(trace: &Trace, start: f64, end: f64) -> Result<Self, String> {
        let timing = trace.timing;
        let mut sum = Self {
            least_watts: f64::INFINITY,
            updates: ((end - start) / timing.period).max(1.0),
            ..Self::default()
        };
        for piece in trace.pieces(start, end) {
            let (from, to) = (piece.start.max(start), piece.end.min(end));
            let seconds = to - from;
            match piece.link {
                Link::Broken => return Err("the counter jumped or was reset".into()),
                Link::Stalled => {
                    sum.stalled_joules += piece.watts * seconds;
                    sum.stalled_seconds += seconds;
                }
                Link::Valid => {}
            }
            let length = piece.end - piece.start;
            if timing.counter {
                // A counter loses no energy between reads. But if the interval ends inside a long
                // piece, it is not known how much of that piece's energy belongs to it.
                if length > 2.5 * timing.spacing {
                    sum.unseen += seconds.min(length - seconds);
                }
            } else if length > (0.9 * timing.period).max(1.5 * timing.spacing) {
                sum.unseen += (to - from.max(piece.start + timing.spacing)).max(0.0);
            } else if length > (ROUNDING * timing.period).max(1.5 * timing.spacing) {
                sum.mistimed += seconds * piece.change;
            }
            sum.joules += piece.watts * seconds;
            sum.squares += piece.watts * piece.watts * seconds;
            sum.seconds += seconds;
            sum.least_watts = sum.least_watts.min(piece.watts);
            sum.most_watts = sum.most_watts.max(piece.watts);
        }
        // The trace may start late or end early.
        let missing = (end - start) - sum.seconds;
        if missing > 1e-6 || sum.stalled_seconds >= (1.0 - MOST_UNSEEN) * sum.seconds {
            return Err(gap_reason(trace, start));
        }
        Ok(sum)
    }

    fn mean(&self) -> f64 {
        self.joules / self.seconds
    }

    /// The standard error of the mean.
    fn error(&self) -> f64 {
        ((self.squares / self.seconds - self.mean().powi(2)).max(0.0) / self.updates).sqrt()
    }

    fn gap_uncertainty(&self) -> f64 {
        let (joules, seconds) = (self.stalled_joules, self.stalled_seconds);
        let otherwise = (self.joules - joules) / (self.seconds - seconds);
        let swing = (self.most_watts - self.least_watts).max(UNSEEN_SWING * self.mean());
        self.unseen * swing + self.mistimed + (joules - otherwise * seconds).abs()
    }
}
