//! The power sensors, with a trial reading.

use serde::Serialize;
use wattmatch_power::{Coverage, Sampler, SensorInfo, now};

use super::Section;
use crate::interrupt;

/// Sensors that need longer than this are listed without a trial reading.
const LONGEST_READING_S: f64 = 20.0;

#[derive(Serialize)]
pub struct Rail {
    pub name: String,
    sensor: String,
    update_period_s: f64,
    in_total: bool,
    watts: Option<f64>,
}

/// Measures one window, which shows that each rail really gives energy.
pub fn sensors(sampler: &Sampler) -> anyhow::Result<(Section, Vec<Rail>)> {
    let mut section = Section {
        found: Vec::new(),
        problems: [&sampler.problems(), sampler.hints()].concat(),
    };
    let mut readings = Vec::new();
    let needs = sampler.resolution();
    if let Some(needs) = needs.filter(|needs| needs.lag_s + needs.window_s <= LONGEST_READING_S) {
        interrupt::sleep(needs.lag_s)?;
        let start = now();
        interrupt::sleep(needs.window_s)?;
        let end = now();
        let rails = sampler.steady(start, end).rails.into_iter();
        readings.extend(rails.map(|rail| rail.joules.map(|joules| joules.0 / (end - start))));
    }

    let mut rails = Vec::new();
    let mut readings = readings.into_iter();
    for sensor in sampler.sensors() {
        let period_ms = sensor.update_period_s * 1e3;
        section.found.push(format!(
            "{}: {}; a value every {period_ms:.0} ms",
            sensor.name, sensor.method
        ));
        section
            .found
            .extend(step_response(&sensor).map(|text| format!("  {text}")));
        for rail in sensor.rails {
            let watts = readings.next().transpose().unwrap_or_else(|reason| {
                if rail.in_total {
                    let remedy = "try again on a quiet machine, then check the driver with `dmesg`";
                    section
                        .problems
                        .push(format!("{}: {reason}; {remedy}", rail.name));
                }
                None
            });
            let shown = watts.map_or("-".into(), |watts| format!("{watts:.3} W"));
            let note = if rail.in_total {
                ""
            } else {
                "  (not in the total)"
            };
            section
                .found
                .push(format!("  {:<16} {shown:>10}{note}", rail.name));
            rails.push(Rail {
                name: rail.name,
                sensor: sensor.name.clone(),
                update_period_s: sensor.update_period_s,
                in_total: rail.in_total,
                watts,
            });
        }
    }
    section.found.push(sampler.scope());
    if let Some(needs) = needs {
        section.found.push(format!(
            "A sample takes at least {:.1} s",
            needs.lag_s + needs.window_s
        ));
    }
    if sampler.coverage(false) != Coverage::Full {
        section.problems.push(
            "no sensor covers the whole CPU; add an external meter with \
             --meter smartpower3:/dev/ttyUSB0 or --meter 'command:PROGRAM ARGS'"
                .into(),
        );
    }
    Ok((section, rails))
}

/// What a sensor's step test found.
pub fn step_response(sensor: &SensorInfo) -> Option<String> {
    let test = sensor.step_test.as_ref()?;
    let Some(response) = &test.response else {
        return Some("a test load did not show on it".into());
    };
    let mut text = format!(
        "a load of {:.2} W on {} showed after {:.2} s, and settled in {:.2} s",
        response.step_w, response.rail, response.lag_s, response.settling_s
    );
    if let Some(seconds) = test.conversion_s.get(&response.rail) {
        text += &format!("; the chip's means last {:.1} ms", seconds * 1e3);
    }
    Some(text)
}
