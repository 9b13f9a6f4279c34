//! What has been read from one rail.

use std::collections::VecDeque;

/// A window holds this many whole updates.
const UPDATES: f64 = 10.0;
/// A filter has settled after this many time constants: a quarter of a percent of a step is left.
pub(crate) const TIME_CONSTANTS: f64 = 6.0;

/// How a sensor's readings relate to time. All fields are seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Timing {
    /// Between new values, as far as polling can see them.
    pub period: f64,
    /// Between the points of a healthy trace.
    pub spacing: f64,
    /// The greatest age of the power that a fresh point reflects.
    pub delay: f64,
    /// How far the time of a counter's point may be off.
    pub jitter: f64,
    /// The points are cumulative joules, not watts.
    pub counter: bool,
    /// Every instant is known to count in some reading, so even a short burst is seen.
    pub gapless: bool,
    /// The time constant of a filter that the readings pass through. `delay` allows for it.
    pub time_constant: f64,
    /// A driver fetches the chip's means on a timer of its own, so one may be shown twice.
    pub relayed: bool,
    /// No step test has shown that timer to keep up with the chip. A missed mean leaves no sign.
    pub may_skip: bool,
    /// The time that each of a chip's means covers by our clock, if a step test has found it.
    pub conversion: Option<f64>,
}

impl Timing {
    /// Watts that are read about once for each update, and may miss what happens in between.
    pub(crate) fn sampled(period: f64, delay: f64) -> Self {
        Self {
            period,
            spacing: period,
            delay,
            jitter: 0.0,
            counter: false,
            gapless: false,
            time_constant: 0.0,
            relayed: false,
            may_skip: false,
            conversion: None,
        }
    }

    /// The same behind a first-order filter.
    pub(crate) fn filtered(self, time_constant: f64) -> Self {
        Self {
            delay: self.delay + TIME_CONSTANTS * time_constant,
            time_constant,
            ..self
        }
    }

    /// How long a change of power takes to pass through the sensor and the trace.
    pub(crate) fn lag(&self) -> f64 {
        // A counter's window is shifted back so that it ends on a point, and it needs a point
        // before its start too. That takes two spacings, and two more allow for one step at each
        // end that could not be timed.
        self.delay + self.spacing * if self.counter { 4.0 } else { 1.0 }
    }

    /// The shortest window, wherever it falls among the updates.
    pub(crate) fn window(&self) -> f64 {
        // The error in the times of a counter's steps must be small beside the window's length.
        ((UPDATES + 1.0) * self.period + 40.0 * self.jitter)
            .max(100.0 * self.jitter)
            .max(2.0 * self.time_constant)
    }

    /// The shortest pause that lets the lag pass and still shows the idle power.
    pub(crate) fn quiet(&self) -> f64 {
        self.lag() + self.period / 2.0
    }
}

/// How a counter's point relates to the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Link {
    /// The difference is the energy between them.
    Valid,
    /// The counter stood still for a while, and may or may not have caught up.
    Stalled,
    /// The counter jumped, or may have wrapped unseen.
    Broken,
}

/// The outcome of looking at a rail.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Observation {
    /// Watts or cumulative joules.
    Point(Point),
    /// The counter answered at this time, with nothing new.
    Alive(f64),
    /// The time and the reason.
    Failed(f64, String),
}

impl Observation {
    pub(crate) fn watts(time: f64, watts: Result<f64, String>) -> Self {
        match watts {
            Ok(value) => Self::Point(Point {
                time,
                value,
                link: Link::Valid,
            }),
            Err(reason) => Self::Failed(time, reason),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Point {
    pub time: f64,
    pub value: f64,
    pub link: Link,
}

/// The stretch between two points. A reading in watts is held until the next one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Piece {
    pub start: f64,
    pub end: f64,
    pub watts: f64,
    /// How far the next reading differs. Zero for a counter.
    pub change: f64,
    pub link: Link,
}

#[derive(Clone, Debug)]
pub(crate) struct Trace {
    pub timing: Timing,
    points: VecDeque<Point>,
    /// The last time that the sensor gave a valid answer.
    pub alive_at: f64,
    /// The latest failure and its time.
    pub fault: Option<(f64, String)>,
}

impl Trace {
    pub(crate) fn new(timing: Timing) -> Self {
        Self {
            timing,
            points: VecDeque::new(),
            alive_at: f64::NEG_INFINITY,
            fault: None,
        }
    }

    pub(crate) fn record(&mut self, observation: Observation) {
        match observation {
            Observation::Point(point) => {
                if self.points.back().is_none_or(|last| last.time < point.time) {
                    self.points.push_back(point);
                }
                self.alive_at = self.alive_at.max(point.time);
            }
            Observation::Alive(time) => self.alive_at = time,
            Observation::Failed(time, reason) => self.fault = Some((time, reason)),
        }
    }

    /// Drops the points that no interval starting at `time` or later needs.
    pub(crate) fn forget_before(&mut self, time: f64) {
        self.points.drain(..self.index_at(time));
    }

    /// The index of the last point at or before `time`, or else of the first.
    fn index_at(&self, time: f64) -> usize {
        let after = self.points.partition_point(|point| point.time <= time);
        after.saturating_sub(1)
    }

    /// The times of the first and the last point from `start` to `end`.
    pub(crate) fn points_within(&self, start: f64, end: f64) -> Option<(f64, f64)> {
        let first = self.points.partition_point(|point| point.time < start);
        let first = self.points.get(first)?.time;
        let last = self.points.get(self.index_at(end))?.time;
        (first < last && last <= end).then_some((first, last))
    }

    /// The points from `start` on.
    pub(crate) fn points_from(&self, start: f64) -> impl Iterator<Item = &Point> {
        self.points
            .range(self.points.partition_point(|point| point.time < start)..)
    }

    /// A counter's joules at its last point before `time`.
    pub(crate) fn count_before(&self, time: f64) -> f64 {
        let point = self.points.get(self.index_at(time));
        point
            .filter(|point| point.time <= time)
            .map_or(0.0, |point| point.value)
    }

    /// The pieces that overlap the interval, uncut.
    pub(crate) fn pieces(&self, start: f64, end: f64) -> impl Iterator<Item = Piece> {
        let points = self.points.range(self.index_at(start)..);
        let counter = self.timing.counter;
        (points.clone().zip(points.skip(1)))
            .take_while(move |(from, _)| from.time < end)
            .map(move |(from, to)| {
                let (watts, change) = match counter {
                    true => ((to.value - from.value) / (to.time - from.time), 0.0),
                    false => (from.value, (to.value - from.value).abs()),
                };
                Piece {
                    start: from.time,
                    end: to.time,
                    watts,
                    change,
                    link: to.link,
                }
            })
    }
}
