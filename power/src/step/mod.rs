//! The step test: how a sensor really follows a change of power, whatever its driver says.
//!
//! The machine idles, works and idles again. An averaging chip then gets bursts of uneven length,
//! from which its own clock is found.

mod chip_clock;
mod load;
mod memory;
mod response;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::trace::{Timing, Trace};
pub use load::Load;
pub(crate) use memory::Memory;

/// The least time of load, and of idleness after it.
const HOLD_S: f64 = 8.0;
/// The chip's conversions that the bursts last for.
const CONVERSIONS: f64 = 32.0;

/// What a step test found of one sensor.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StepTest {
    /// Whether the load used the GPU as well as the CPU.
    pub loaded_gpu: bool,
    /// `None` if the load did not show.
    pub response: Option<Response>,
    /// For each rail of an averaging chip that showed the bursts: the seconds of one mean.
    pub conversion_s: BTreeMap<String, f64>,
}

/// How a sensor's readings followed the load.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Response {
    /// The rail that rose most.
    pub rail: String,
    /// By how much.
    pub step_w: f64,
    /// The time until it showed half of the step.
    pub lag_s: f64,
    /// The time until nothing of the step is left to come.
    pub settling_s: f64,
    /// That of the first-order filter that would be as slow from a half to nine tenths.
    pub time_constant_s: f64,
}

/// The load of one test, and how long to watch.
#[derive(Debug)]
pub(crate) struct Plan {
    pub load: Load,
    hold: f64,
}

impl Plan {
    /// For sensors with these timings. A `stretch` above 1 is for those that did not settle.
    pub(crate) fn new(timings: &[Timing], stretch: f64, uses_gpu: bool) -> Self {
        let needs = timings
            .iter()
            .map(|timing| 1.5 * timing.lag() + 6.0 * timing.period);
        let hold = stretch * needs.fold(HOLD_S, f64::max);
        let mut busy = vec![(hold / 2.0, 1.5 * hold)];
        let mut end = 2.5 * hold;
        let chips = timings
            .iter()
            .filter(|timing| chip_clock::is_needed(timing));
        if let Some(slowest) = chips.max_by(|a, b| a.period.total_cmp(&b.period)) {
            // Multiples of the golden ratio never fall into step with the chip.
            let length = |n: usize| slowest.period * (0.7 + (n as f64 * 0.618_034).fract());
            let until = end + CONVERSIONS * slowest.period;
            while end < until {
                let n = 2 * busy.len();
                busy.push((end, end + length(n)));
                end += length(n) + length(n + 1);
            }
            end += slowest.lag();
        }
        Self {
            load: Load {
                busy,
                seconds: end,
                uses_gpu,
            },
            hold,
        }
    }

    /// What the traces of one sensor's rails show of the load, which began at `began`.
    pub(crate) fn analyse(&self, rails: &[(&str, &Trace)], began: f64) -> StepTest {
        let busy = Vec::from_iter(
            self.load
                .busy
                .iter()
                .map(|(from, to)| (began + from, began + to)),
        );
        let mut test = StepTest {
            loaded_gpu: self.load.uses_gpu,
            ..StepTest::default()
        };
        for &(rail, trace) in rails {
            let Some(step) = response::Step::find(trace, busy[0]) else {
                continue;
            };
            if chip_clock::is_needed(&trace.timing) {
                let found = chip_clock::fit(trace, &busy[1..], step.levels());
                test.conversion_s
                    .extend(found.map(|seconds| (rail.to_owned(), seconds)));
            }
            let response = step.response(rail);
            if test
                .response
                .as_ref()
                .is_none_or(|other| other.step_w < response.step_w)
            {
                test.response = Some(response);
            }
        }
        test
    }

    /// Whether the load lasted long enough for the sensor to show its full height.
    pub(crate) fn was_long_enough(&self, test: &StepTest) -> bool {
        test.response
            .as_ref()
            .is_none_or(|response| response.settling_s <= 0.85 * self.hold)
    }
}

impl StepTest {
    /// The driver's timing of a rail, or the measured one where that is slower.
    pub(crate) fn applied_to(&self, driver: Timing, rail: &str) -> Timing {
        let measured = self.response.clone().unwrap_or_default();
        let conversion = |rail: &str| chip_clock::usable(&driver, *self.conversion_s.get(rail)?);
        // A rail that did not show the bursts goes by the one that showed them best.
        let witness = if self.conversion_s.contains_key(rail) {
            rail
        } else {
            &measured.rail
        };
        Timing {
            delay: driver.delay.max(measured.settling_s),
            time_constant: driver.time_constant.max(measured.time_constant_s),
            conversion: conversion(rail),
            may_skip: driver.may_skip && self.response.is_some() && conversion(witness).is_none(),
            ..driver
        }
    }
}
