//! A trace's integral, and how far gaps may have moved it.

use super::conversions::ROUNDING;
use super::{MOST_UNSEEN, gap_reason};
use crate::trace::{Link, Trace};

/// However steady the readings were, the power in a gap is allowed to differ by this share.
const UNSEEN_SWING: f64 = 0.15;

/// A trace integrated over an interval.
#[derive(Default)]
pub(super) struct Integral {
    pub(super) joules: f64,
    pub(super) seconds: f64,
    /// The seconds in which an update may have been missed.
    pub(super) unseen: f64,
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
    pub(super) fn over(trace: &Trace, start: f64, end: f64) -> Result<Self, String> {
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

    pub(super) fn mean(&self) -> f64 {
        self.joules / self.seconds
    }

    /// The standard error of the mean.
    pub(super) fn error(&self) -> f64 {
        ((self.squares / self.seconds - self.mean().powi(2)).max(0.0) / self.updates).sqrt()
    }

    pub(super) fn gap_uncertainty(&self) -> f64 {
        let (joules, seconds) = (self.stalled_joules, self.stalled_seconds);
        let otherwise = (self.joules - joules) / (self.seconds - seconds);
        let swing = (self.most_watts - self.least_watts).max(UNSEEN_SWING * self.mean());
        self.unseen * swing + self.mistimed + (joules - otherwise * seconds).abs()
    }
}
