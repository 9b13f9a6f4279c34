//! The parameters that the harness applies itself: the cores, the offered load and the clocks.
//!
//! An engine that declares one of these names, other than `cpus`, keeps it for its own use.

use wattmatch_core::{Kind, Parameter, Rate, Value};
use wattmatch_engines::{Config, EngineInfo};
use wattmatch_power::Control;

use crate::cores::{self, Cores};
use crate::jobs::Pace;

pub const BATCH_MS: &str = "batch_ms";
const WAIT: &str = "wait";
pub const CPU_CLOCK: &str = "cpu_clock_mhz";

/// The value that stands for all that the machine offers.
pub const ALL: &str = "all";

/// In the order in which they are set.
pub const CONTROLS: [(&str, Control); 4] = [
    ("governor", Control::Governor),
    (CPU_CLOCK, Control::CpuClock),
    ("gpu_clock_mhz", Control::GpuClock),
    ("power_limit_w", Control::PowerLimit),
];

pub const PACING: [&str; 4] = [Rate::PARAMETER, BATCH_MS, Rate::ARRIVALS, WAIT];

pub fn names() -> impl Iterator<Item = &'static str> {
    [cores::PARAMETER]
        .into_iter()
        .chain(PACING)
        .chain(CONTROLS.map(|(name, _)| name))
}

/// Whether a parameter of `engine` is the harness's.
pub fn is_ours(engine: &EngineInfo, name: &str) -> bool {
    engine.kind(name).is_none() && names().any(|ours| ours == name)
}

/// Those that a paced trial has beside its rate.
pub fn of_pacing() -> [Parameter; 3] {
    let parameter = |name: &str, kind, candidates: Vec<Value>| Parameter {
        name: name.into(),
        help: String::new(),
        kind,
        default: candidates[0].clone(),
        candidates,
    };
    let choice = |name, words: [&str; 2]| {
        parameter(
            name,
            Kind::Choice(words.map(String::from).into()),
            vec![Value::Text(words[0].into())],
        )
    };
    let waits = [1.0, 0.25, 0.5, 2.0, 4.0, 8.0, 16.0].map(Value::Number);
    [
        parameter(
            BATCH_MS,
            Kind::Number {
                min: 0.0,
                max: 1000.0,
            },
            waits.into(),
        ),
        choice(Rate::ARRIVALS, ["even", "poisson"]),
        choice(WAIT, ["sleep", "spin"]),
    ]
}

/// Reads a value of one of [`names`] as a person would type it.
pub fn parse(name: &str, text: &str) -> Result<Value, String> {
    let word = text.trim().to_ascii_lowercase();
    if let Some(parameter) = of_pacing().iter().find(|parameter| parameter.name == name) {
        return parameter.parse(text);
    }
    let control = CONTROLS.iter().find(|(known, _)| *known == name);
    let (kind, example) = match control.map(|(_, control)| control) {
        None if name == cores::PARAMETER => {
            return Ok(Value::Text(text.parse::<Cores>()?.to_string()));
        }
        None => return Ok(Value::Text(text.parse::<Rate>()?.to_string())),
        Some(_) if word == ALL => return Ok(Value::Text(word)),
        Some(Control::Governor) => {
            let is_name = word.starts_with(char::is_alphabetic)
                && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            return is_name.then_some(Value::Text(word)).ok_or_else(|| {
                format!("`{name}` must be `all` or a name such as performance, not `{text}`")
            });
        }
        Some(Control::PowerLimit) => (Kind::Number { min: 0.1, max: 1e5 }, "watts such as 15"),
        Some(_) => (
            Kind::Integer {
                min: 1,
                max: 100_000,
            },
            "whole MHz such as 600",
        ),
    };
    kind.parse(&word)
        .ok_or_else(|| format!("`{name}` must be `all` or {example}, not `{text}`"))
}

/// The rate of a configuration, unless it runs flat out.
pub fn rate(engine: &EngineInfo, config: &Config) -> Option<Rate> {
    let value = config
        .get(Rate::PARAMETER)
        .filter(|_| is_ours(engine, Rate::PARAMETER))?;
    value
        .to_string()
        .parse()
        .ok()
        .filter(|rate| *rate != Rate::Max)
}

/// Whether one of a configuration's parameters means anything at its rate.
pub fn has_effect(engine: &EngineInfo, rate: Option<Rate>, name: &str) -> bool {
    match rate {
        _ if !PACING[1..].contains(&name) || !is_ours(engine, name) => true,
        Some(Rate::Capture) => name != Rate::ARRIVALS,
        rate => rate.is_some(),
    }
}

pub fn pace(engine: &EngineInfo, config: &Config, seed: u64) -> Option<Pace> {
    let is = |name, word: &str| is_ours(engine, name) && config.text(name) == Ok(word);
    Some(Pace {
        rate: rate(engine, config)?,
        batch_s: config
            .number(BATCH_MS)
            .ok()
            .filter(|_| is_ours(engine, BATCH_MS))
            .unwrap_or(1.0)
            / 1e3,
        poisson_seed: is(Rate::ARRIVALS, "poisson").then_some(seed),
        spins: is(WAIT, "spin"),
    })
}

/// The settings of the machine that a configuration asks for.
pub fn controls(engine: &EngineInfo, config: &Config) -> Vec<(&'static str, Control, String)> {
    let ours = CONTROLS
        .into_iter()
        .filter(|(name, _)| is_ours(engine, name));
    ours.filter_map(|(name, control)| Some((name, control, config.get(name)?.to_string())))
        .collect()
}
