//! From a trace to joules.
//!
//! Every estimate carries a bound on the error that gaps, idle noise or a chip's clock may have put
//! in it, and is refused if that bound matters.

mod conversions;
mod integral;

use crate::energy::Joules;
use crate::trace::{Link, Trace};
pub(crate) use conversions::SAME_CLOCK;
use integral::Integral;

/// The most of an interval that may go unobserved, however steady the rest was.
const MOST_UNSEEN: f64 = 0.2;
/// The share of the energy that may be uncertain for any one cause.
const TOLERANCE: f64 = 0.02;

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

#[derive(Clone, Copy, Debug, Default)]
struct Estimate {
    joules: f64,
    /// The joules that gaps may have added or hidden.
    gap_uncertainty: f64,
    /// The joules that noise in the idle power may have added or hidden.
    noise_uncertainty: f64,
    /// The joules that a repeated or missed conversion may have added or hidden.
    clock_uncertainty: f64,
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
            if estimate.gap_uncertainty > TOLERANCE * scale {
                Err(gap_reason(trace, at.start - at.lead - at.quiet))
            } else if estimate.noise_uncertainty > TOLERANCE * scale {
                Err("too little energy to tell from the noise of the idle power".into())
            } else if estimate.clock_uncertainty > TOLERANCE * scale {
                Err(conversions::reason(trace.timing).into())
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
    if let Some(joules) = movement(trace, at) {
        return Ok(Estimate {
            joules,
            ..Estimate::default()
        });
    }
    let can_isolate = timing.gapless || duration >= timing.window();
    if can_isolate && at.quiet >= timing.quiet() {
        // A long phase can be measured without its pauses, so it falls back on the mean power if
        // they leave its energy uncertain.
        return match isolated(trace, at) {
            Ok(found)
                if found.noise_uncertainty.max(found.clock_uncertainty)
                    <= TOLERANCE * found.joules =>
            {
                Ok(found)
            }
            uncertain => mean_power(trace, at).or(uncertain),
        };
    }
    mean_power(trace, at)
}

/// What a counter gained between two pauses in which it stood still, as that of a processor that
/// sleeps when idle does.
fn movement(trace: &Trace, at: Interval) -> Option<f64> {
    let timing = trace.timing;
    let (from, until) = (at.start - at.quiet + timing.delay, at.end + at.quiet);
    let has_failed = trace.fault.as_ref().is_some_and(|(time, _)| *time >= from);
    if !timing.counter || at.quiet < timing.quiet() || trace.alive_at < until || has_failed {
        return None;
    }
    let points = Vec::from_iter(
        trace
            .points_from(from)
            .take_while(|point| point.time <= until),
    );
    let (first, last) = (points.first()?, points.last()?);
    let woke = first.time >= at.start - timing.spacing && first.link == Link::Stalled;
    let slept = last.time <= at.end + timing.delay + 2.0 * timing.spacing;
    let is_whole = points.iter().all(|point| point.link != Link::Broken);
    (woke && slept && is_whole).then(|| last.value - trace.count_before(from))
}

/// The seconds at the ends of the interval, outside the points from `first` to `last`, in which a
/// counter stood still. Its mean power says nothing of those.
fn still_at_the_ends(trace: &Trace, at: Interval, first: f64, last: f64) -> f64 {
    let timing = trace.timing;
    let is_stalled = |time| {
        trace
            .points_from(time)
            .next()
            .is_none_or(|point| point.link != Link::Valid)
    };
    let head = first - at.start.max(at.start - at.lead + timing.delay);
    [(head, first), (at.end - last, last.next_up())]
        .into_iter()
        .filter(|&(seconds, point)| seconds > 1.5 * timing.spacing && is_stalled(point))
        .map(|(seconds, _)| seconds)
        .sum()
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
    let (start, end, still) = if timing.counter {
        let (first, last) = trace
            .points_within(began + timing.delay, at.end)
            .ok_or_else(|| gap_reason(trace, began))?;
        (
            first.max(last - duration),
            last,
            still_at_the_ends(trace, at, first, last),
        )
    } else {
        (settled, at.end, 0.0)
    };
    let mut sum = Integral::over(trace, start, end)?;
    let missing = (at.end - settled - (end - start)).max(0.0);
    sum.unseen += missing;
    if sum.unseen > MOST_UNSEEN * duration {
        return Err(gap_reason(trace, began));
    }
    Ok(Estimate {
        joules: sum.joules / (end - start) * duration,
        gap_uncertainty: sum.gap_uncertainty() + still * sum.mean(),
        ..Estimate::default()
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
    let (correction, clock_uncertainty) = conversions::correction(trace, start, end, idle);
    Ok(Estimate {
        joules: sum.joules - idle * margins + correction,
        clock_uncertainty,
        gap_uncertainty: sum.gap_uncertainty() + idle_uncertainty * margins,
        noise_uncertainty: noise * margins + 2.0 * timing.jitter * idle,
    })
}

fn gap_reason(trace: &Trace, since: f64) -> String {
    match &trace.fault {
        Some((time, reason)) if *time >= since => format!("gap in the readings: {reason}"),
        _ if trace.timing.counter => "the counter stood still, or was not read in time".into(),
        _ => "gap in the readings: they did not come, or were not read in time".into(),
    }
}
