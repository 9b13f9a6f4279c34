//! Lag and settling time, from one step up and one step down.

use std::f64::consts::{LN_2, LN_10};

use super::Response;
use crate::trace::{Link, TIME_CONSTANTS, Trace};

/// A step must exceed this many standard deviations of the readings, and this share of the power.
const CLEAR_OF_NOISE: f64 = 5.0;
const LEAST_STEP: f64 = 0.02;

/// A load that shows on a rail.
pub(super) struct Step {
    idle: f64,
    loaded: f64,
    period: f64,
    /// The times to a half and to nine tenths.
    edge: (f64, f64),
}

impl Step {
    /// The load lasted from `on` to `off`, with half as long of idleness before and as long after.
    pub(super) fn find(trace: &Trace, (on, off): (f64, f64)) -> Option<Self> {
        let (hold, period) = (off - on, trace.timing.period);
        let settled = |end: f64| level(trace, end - hold / 4.0, end);
        let (before, loaded, after) = (settled(on)?, settled(off)?, settled(off + hold)?);
        let step = loaded.watts - before.watts.max(after.watts);
        let noise = before.deviation.min(after.deviation);
        if step <= (CLEAR_OF_NOISE * noise).max(LEAST_STEP * loaded.watts) {
            return None;
        }
        let edge = |at: f64, from: f64, to: f64| {
            let reaches = |share: f64| {
                let mut pieces = trace.pieces(at, at + hold);
                let piece = pieces.find(|piece| (piece.watts - from) / (to - from) >= share)?;
                Some((piece.start - at).max(0.0))
            };
            Some((reaches(0.5)?, reaches(0.9)?))
        };
        // A sensor's filter slows both edges. What slows one is real power: a governor that takes
        // its time, or a GPU that stays awake.
        let edges = [
            edge(on, before.watts, loaded.watts),
            edge(off, loaded.watts, after.watts),
        ];
        let edge = edges
            .into_iter()
            .flatten()
            .min_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(Self {
            idle: after.watts,
            loaded: loaded.watts,
            period,
            edge,
        })
    }

    /// The watts when idle and under load.
    pub(super) fn levels(&self) -> (f64, f64) {
        (self.idle, self.loaded)
    }

    pub(super) fn response(&self, rail: &str) -> Response {
        let (half, most) = self.edge;
        // Without any filter, the two are up to one update apart.
        let time_constant = (most - half - self.period).max(0.0) / (LN_10 - LN_2);
        Response {
            rail: rail.into(),
            step_w: self.loaded - self.idle,
            lag_s: half,
            // Another step may fall an update less luckily.
            settling_s: most + self.period + (TIME_CONSTANTS - LN_10) * time_constant,
            time_constant_s: time_constant,
        }
    }
}

struct Level {
    watts: f64,
    deviation: f64,
}

fn level(trace: &Trace, from: f64, to: f64) -> Option<Level> {
    let (mut seconds, mut joules, mut squares) = (0.0, 0.0, 0.0);
    for piece in trace
        .pieces(from, to)
        .filter(|piece| piece.link == Link::Valid)
    {
        let length = (piece.end.min(to) - piece.start.max(from)).max(0.0);
        seconds += length;
        joules += piece.watts * length;
        squares += piece.watts * piece.watts * length;
    }
    if seconds == 0.0 {
        let stood_still = trace.timing.counter && trace.alive_at >= to - trace.timing.period;
        return stood_still.then_some(Level {
            watts: 0.0,
            deviation: 0.0,
        });
    }
    let watts = joules / seconds;
    Some(Level {
        watts,
        deviation: (squares / seconds - watts * watts).max(0.0).sqrt(),
    })
}
