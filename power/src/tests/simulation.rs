//! Waveforms with exact integrals, and sensors that read them in virtual time.

use std::ops::Range;

use rand::Rng;
use rand_chacha::ChaCha8Rng;

use crate::counter::{Cadence, Counter};
use crate::estimate::{Interval, energies};
use crate::sensors::hardkernel;
use crate::trace::{Observation, Timing, Trace};

pub(super) const INA_PERIOD: f64 = 0.263_808;
pub(super) const NVML: Cadence = Cadence {
    period: 0.1,
    call: 0.002,
};
pub(super) const RAPL: Cadence = Cadence {
    period: 0.001,
    call: 0.0001,
};
/// When the work begins; the sensors start at 0.
pub(super) const BEGIN: f64 = 5.0;

pub(super) trait Waveform {
    fn joules_until(&self, time: f64) -> f64;
    /// When the work ends.
    fn end(&self) -> f64;
}

/// Idle, then passes back to back that each have a high and a low part, then `after`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Work {
    pub idle: f64,
    pub high: f64,
    pub low: f64,
    /// The high part's share of a pass.
    pub duty: f64,
    pub pass: f64,
    pub passes: f64,
    pub after: f64,
}

impl Work {
    pub(super) fn flat(idle: f64, watts: f64, seconds: f64) -> Self {
        Self {
            idle,
            high: watts,
            low: watts,
            duty: 1.0,
            pass: seconds,
            passes: 1.0,
            after: idle,
        }
    }

    pub(super) fn pass_joules(&self) -> f64 {
        self.pass * (self.duty * self.high + (1.0 - self.duty) * self.low)
    }
}

impl Waveform for Work {
    fn end(&self) -> f64 {
        BEGIN + self.pass * self.passes
    }

    fn joules_until(&self, time: f64) -> f64 {
        let worked = time.clamp(BEGIN, self.end()) - BEGIN;
        let whole = (worked / self.pass).floor();
        let rest = worked - whole * self.pass;
        let high = rest.min(self.duty * self.pass);
        self.idle * time.min(BEGIN)
            + whole * self.pass_joules()
            + high * self.high
            + (rest - high) * self.low
            + self.after * (time - self.end()).max(0.0)
    }
}

/// Hardkernel's driver: the chip and the driver's timer each have a phase of their own, and polls
/// come up to 3 ms late. `spoil` may change a reading, or drop the poll.
pub(super) fn ina231(
    work: &Work,
    rng: &mut ChaCha8Rng,
    spoil: impl FnMut(f64, f64) -> Option<Result<f64, String>>,
) -> Trace {
    let timing = Timing {
        conversion: Some(INA_PERIOD),
        may_skip: false,
        ..hardkernel::timing(INA_PERIOD)
    };
    chip(work, timing, INA_PERIOD, rng, spoil)
}

/// Any averaging chip whose means last `conversion`, read as `timing` says.
pub(super) fn chip(
    work: &impl Waveform,
    timing: Timing,
    conversion: f64,
    rng: &mut ChaCha8Rng,
    mut spoil: impl FnMut(f64, f64) -> Option<Result<f64, String>>,
) -> Trace {
    let mut trace = Trace::new(timing);
    let [chip, timer, polls] = [(); 3].map(|()| rng.random_range(0.0..timing.period));
    let last =
        |phase: f64, period: f64, time: f64| phase + ((time - phase) / period).floor() * period;
    let mut due = polls;
    while due < work.end() + 4.0 {
        let time = due + rng.random_range(0.0..0.003);
        let fetched = if timing.relayed {
            last(timer, timing.period, time)
        } else {
            time
        };
        let converted = last(chip, conversion, fetched);
        let joules = work.joules_until(converted) - work.joules_until(converted - conversion);
        let watts = (joules / conversion * 1000.0).round() / 1000.0;
        if let Some(reading) = spoil(time, watts) {
            trace.record(Observation::watts(time, reading));
        }
        due += timing.spacing;
    }
    trace
}

/// Samples of the power behind a first-order filter, with noise of this share.
pub(super) fn filtered(
    work: &impl Waveform,
    timing: Timing,
    time_constant: f64,
    noise: f64,
    rng: &mut ChaCha8Rng,
) -> Trace {
    const STEP: f64 = 0.002;
    let mut trace = Trace::new(timing);
    let (mut time, mut watts) = (0.0, work.joules_until(STEP) / STEP);
    let mut due = rng.random_range(0.0..timing.spacing);
    while time < work.end() + 10.0 {
        let power = (work.joules_until(time + STEP) - work.joules_until(time)) / STEP;
        watts = power + (watts - power) * (-STEP / time_constant).exp();
        time += STEP;
        if time >= due {
            let read = watts * (1.0 + noise * rng.random_range(-1.0..1.0));
            trace.record(Observation::watts(time, Ok(read)));
            due += timing.spacing;
        }
    }
    trace
}

pub(super) fn intact(_: f64, value: f64) -> Option<Result<f64, String>> {
    Some(Ok(value))
}

/// Polls are dropped during `times`.
pub(super) fn starved(times: Range<f64>) -> impl FnMut(f64, f64) -> Option<Result<f64, String>> {
    move |time, value| (!times.contains(&time)).then_some(Ok(value))
}

/// A counter whose steps come up to 3 % early or late, and the number of polls that followed it.
pub(super) fn counter(
    work: &impl Waveform,
    cadence: Cadence,
    range: Option<f64>,
    rng: &mut ChaCha8Rng,
    mut spoil: impl FnMut(f64, f64) -> Option<Result<f64, String>>,
) -> (Trace, u32) {
    let mut trace = Trace::new(cadence.timing(cadence.period, cadence == RAPL));
    let mut counter = Counter::new(cadence, range);
    let offset = range.map_or(1e6, |range| {
        range - work.joules_until((BEGIN + work.end()) / 2.0)
    });
    let (mut step, mut next_step) = (0.0, rng.random_range(0.0..cadence.period));
    let (mut time, mut polls) = (0.0, 0);
    while time < work.end() + 4.0 {
        let ended = time + cadence.call * rng.random_range(0.7..1.3);
        let latched = rng.random_range(time..ended);
        while next_step <= latched {
            step = next_step;
            next_step += cadence.period * rng.random_range(0.97..1.03);
        }
        let raw = (offset + work.joules_until(step)) % range.unwrap_or(f64::INFINITY);
        match spoil(time, raw) {
            Some(Ok(raw)) => trace.record(counter.observe(time, ended, raw)),
            Some(Err(reason)) => trace.record(Observation::Failed(time, reason)),
            None => {}
        }
        polls += 1;
        time = counter.next_poll(ended) + rng.random_range(0.0..0.001);
    }
    (trace, polls)
}

pub(super) fn joules(trace: &Trace, at: Interval) -> Result<f64, String> {
    energies(&[(trace, true)], at)
        .remove(0)
        .map(|joules| joules.0)
}

pub(super) fn once(work: &Work, quiet: f64) -> Interval {
    Interval {
        start: BEGIN,
        end: work.end(),
        lead: 0.0,
        quiet,
    }
}
