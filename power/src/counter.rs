//! Following an energy counter: its wraps, its faults, and the moments at which it steps.
//!
//! A counter that steps every 100 ms, read at the two ends of one second, is off by up to a tenth.
//! So each step is caught between two close polls and given the time between them. Polls may be
//! costly, so they pause until the next step is nearly due.

use crate::clock::{self, next_tick, now};
use crate::trace::{Link, Observation, Point, Timing};

/// The time between polls of a counter that moves much faster than that.
const SMOOTH_POLL: f64 = 0.05;
/// More than any one rail draws. A counter that claims it has jumped.
pub(crate) const MOST_WATTS: f64 = 5000.0;
/// No rail with a wrapping counter sustains this much. It bounds how long a counter may go unread
/// before it could have wrapped unnoticed.
const MOST_LASTING_WATTS: f64 = 1000.0;

/// How often a value changes, and what it costs to look.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Cadence {
    /// Seconds between changes.
    pub period: f64,
    /// Seconds that one read takes.
    pub call: f64,
}

impl Cadence {
    /// Watches a value for a few changes, or for a second or so if it hardly moves.
    pub(crate) fn observe(mut read: impl FnMut() -> Option<f64>) -> Option<Self> {
        let deadline = now() + 1.2;
        let mut changes = Vec::new();
        let mut calls = Vec::new();
        let mut last = None;
        while changes.len() < 6 && now() < deadline {
            let before = now();
            if let Some(value) = read()
                && last.replace(value).is_some_and(|last| last != value)
            {
                changes.push(now());
            }
            calls.push(now() - before);
            clock::sleep(0.003);
        }
        let gaps: Vec<_> = changes.windows(2).map(|pair| pair[1] - pair[0]).collect();
        Some(Self {
            period: typical(gaps)?,
            call: typical(calls)?,
        })
    }

    fn is_smooth(self) -> bool {
        self.period < SMOOTH_POLL / 4.0
    }

    /// The time between polls while a step is awaited.
    fn close_poll(self) -> f64 {
        (self.period / 12.0).max(1.5 * self.call).max(0.004)
    }

    /// The timing of a counter with this cadence; `delay` is the age of the power in a fresh step.
    pub(crate) fn timing(self, delay: f64, gapless: bool) -> Timing {
        let (period, jitter) = if self.is_smooth() {
            (SMOOTH_POLL, (self.period + self.call) / 2.0)
        } else {
            (self.period, (self.close_poll() + self.call) / 2.0)
        };
        Timing {
            jitter,
            counter: true,
            gapless,
            ..Timing::sampled(period, delay)
        }
    }
}

/// The mean of the values near the median, which a late wake-up does not move.
pub(crate) fn typical(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let median = *values.get(values.len().checked_sub(1)? / 2)?;
    values.retain(|value| (value - median).abs() <= median.abs() / 4.0);
    Some(values.iter().sum::<f64>() / values.len() as f64)
}

/// Turns a counter's raw values into points of cumulative joules.
#[derive(Debug)]
pub(crate) struct Counter {
    cadence: Cadence,
    /// The joules at which it wraps, if known.
    range: Option<f64>,
    last: Option<LastRead>,
    total: f64,
    /// Whether some of that is in no point yet.
    is_owed: bool,
    /// What has happened to the counter since the last point.
    link: Link,
    /// How long before a step is due the close polls start. It grows when steps come early.
    guard: f64,
    resume_at: f64,
}

#[derive(Clone, Copy, Debug)]
struct LastRead {
    raw: f64,
    began: f64,
    changed_at: f64,
    moved: bool,
}

impl Counter {
    pub(crate) fn new(cadence: Cadence, range: Option<f64>) -> Self {
        Self {
            cadence,
            range,
            last: None,
            total: 0.0,
            is_owed: false,
            link: Link::Valid,
            guard: cadence.close_poll(),
            resume_at: 0.0,
        }
    }

    /// Reads the counter, in joules, with `read`.
    pub(crate) fn poll(&mut self, read: impl FnOnce() -> Result<f64, String>) -> Observation {
        let began = now();
        match read() {
            Ok(raw) => self.observe(began, now(), raw),
            Err(reason) => Observation::Failed(began, reason),
        }
    }

    /// Takes in a value that was read at some moment from `began` to `ended`.
    pub(crate) fn observe(&mut self, began: f64, ended: f64, raw: f64) -> Observation {
        let mut read = LastRead {
            raw,
            began,
            changed_at: began,
            moved: true,
        };
        let Some(last) = self.last.replace(read) else {
            return Observation::Alive(began);
        };
        let period = self.cadence.period.max(SMOOTH_POLL);
        if raw == last.raw {
            (read.changed_at, read.moved) = (last.changed_at, false);
            self.last = Some(read);
            if began - last.changed_at > 1.5 * period && self.link == Link::Valid {
                self.link = Link::Stalled;
            }
            // No next step may come to carry the energy of one that could not be timed.
            if self.link == Link::Stalled && std::mem::take(&mut self.is_owed) {
                return Observation::Point(Point {
                    time: last.changed_at,
                    value: self.total,
                    link: Link::Stalled,
                });
            }
            return Observation::Alive(began);
        }

        let wrapped = self.range.filter(|_| raw < last.raw).unwrap_or(0.0);
        let gain = raw - last.raw + wrapped;
        let plausible = 0.0..=MOST_WATTS * (ended - last.changed_at + period);
        let unwatched = (ended - last.began) * MOST_LASTING_WATTS;
        if plausible.contains(&gain) && self.range.is_none_or(|range| unwatched < range) {
            self.total += gain;
        } else {
            self.link = Link::Broken;
        }
        let time = self.time_step(last, began, ended);
        self.is_owed = time.is_none();
        match time {
            Some(time) => Observation::Point(Point {
                time,
                value: self.total,
                link: std::mem::replace(&mut self.link, Link::Valid),
            }),
            // Its energy is kept, and goes into the next step that can be timed.
            None => Observation::Alive(began),
        }
    }

    /// When the counter took its new value, if that is known closely enough.
    fn time_step(&mut self, last: LastRead, began: f64, ended: f64) -> Option<f64> {
        let Cadence { period, call } = self.cadence;
        if self.cadence.is_smooth() {
            let earliest = if last.moved { began } else { last.began };
            return (ended - began < 2.0 * call + 0.005).then_some((earliest + ended) / 2.0);
        }
        let close = self.cadence.close_poll();
        // A busy driver answers more slowly than the idle one that was observed.
        if ended - last.began > (2.0 * (close + call)).max(period / 3.0) {
            if last.moved && self.resume_at > last.began {
                self.guard = (self.guard * 2.0).min(period);
            }
            return None;
        }
        self.guard = (self.guard * 0.98).max(close / 2.0);
        self.resume_at = last.began + period - self.guard;
        Some((last.began + ended) / 2.0)
    }

    /// When to poll again, after a poll that ended at `time`.
    pub(crate) fn next_poll(&self, time: f64) -> f64 {
        let moving = |last: &LastRead| time - last.changed_at < 10.0 * self.cadence.period;
        match self.last.filter(moving) {
            Some(last) if !self.cadence.is_smooth() => {
                let close = self.cadence.close_poll();
                (self.resume_at.max(last.began + close)).max(time + close / 3.0)
            }
            _ => next_tick(time, SMOOTH_POLL),
        }
    }
}
