//! The Raspberry Pi 5's power-management chip, through its firmware.

use super::{Description, Domain, RailInfo, Search, Sensor};
use crate::clock::{next_tick, now};
use crate::trace::{Observation, Timing};
use crate::{host, vcgencmd};

const QUESTION: &str = "pmic_read_adc";
/// Each poll starts a program, so they are kept this far apart.
const PERIOD: f64 = 0.1;

pub(super) fn find(search: &mut Search) {
    if !host::is_compatible(search.root, "brcm,bcm2712") {
        return;
    }
    let Some(answer) = search.usable(vcgencmd::ask(QUESTION)) else {
        return;
    };
    let names = Vec::from_iter(watts(&answer).into_iter().map(|(name, _)| name.to_owned()));
    if names.is_empty() {
        let said = answer.lines().next().unwrap_or_default();
        return search.problems.push(format!(
            "`vcgencmd {QUESTION}` names no rail, but says {said:?}; update the firmware"
        ));
    }
    let description = Description::new(
        "Raspberry Pi PMIC",
        "samples of each rail's current times its voltage, integrated over time",
        (
            Domain::Machine,
            "the chip's outputs; not its own losses, USB, the fan or a HAT",
        ),
        Timing::sampled(PERIOD, 2.0 * PERIOD),
        names.iter().map(|name| RailInfo::new(name, true)).collect(),
    );
    search.add(description, Pmic { names });
}

/// The rails that have both a line such as `VDD_CORE_A current(7)=0.75A`, and one such as
/// `VDD_CORE_V volt(15)=0.87V`.
fn watts(answer: &str) -> Vec<(&str, f64)> {
    let values = |unit: &'static str| {
        answer.lines().filter_map(move |line| {
            let name = line
                .split_whitespace()
                .next()?
                .strip_suffix(unit)?
                .strip_suffix('_')?;
            let value: f64 = line
                .split_once('=')?
                .1
                .trim()
                .strip_suffix(unit)?
                .parse()
                .ok()?;
            Some((name, value)).filter(|_| value.is_finite())
        })
    };
    let with_volts = |(name, amperes)| {
        let (_, volts) = values("V").find(|(other, _)| *other == name)?;
        Some((name, amperes * volts))
    };
    values("A").filter_map(with_volts).collect()
}

struct Pmic {
    names: Vec<String>,
}

impl Sensor for Pmic {
    fn poll(&mut self, report: &mut dyn FnMut(usize, Observation)) -> f64 {
        let answer = vcgencmd::ask(QUESTION);
        let (time, rails) = (now(), answer.as_deref().map(watts));
        for (index, name) in self.names.iter().enumerate() {
            let found = rails
                .as_ref()
                .map_err(ToString::to_string)
                .and_then(|rails| {
                    let rail = rails.iter().find(|(other, _)| other == name);
                    rail.map(|rail| rail.1)
                        .ok_or_else(|| format!("the firmware left out {name}"))
                });
            report(index, Observation::watts(time, found));
        }
        next_tick(time, PERIOD)
    }
}
