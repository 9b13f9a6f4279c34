//! The flags that restrict a search, and what they and a `rate` mean for its objective.

use wattmatch_core::{Metric, Rate, Unit, Value, Values};
use wattmatch_results::Objective;

use crate::experiment::{Experiment, SearchSettings};
use crate::fault::usage;
use crate::search::Space;

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitFlags {
    /// The least speed: MB/s or the job's own unit, or a rate such as 100Mbit
    #[arg(long, value_name = "SPEED")]
    min_throughput: Option<String>,
    /// The most mean power
    #[arg(long, value_name = "WATTS")]
    max_watts: Option<f64>,
    /// The longest p99 latency, at the parameter `rate` or else at --min-throughput
    #[arg(long, value_name = "MS")]
    max_latency_ms: Option<f64>,
}

impl LimitFlags {
    /// `main` is the unit of the job's speed.
    pub fn apply(&self, settings: &mut SearchSettings, main: &Metric) -> anyhow::Result<()> {
        let counts_bytes = !matches!(main.unit, Unit::PerSecond(_));
        let unit = if counts_bytes {
            &Unit::MegabytesPerSecond
        } else {
            &main.unit
        };
        if let Some(text) = &self.min_throughput {
            settings.min_throughput = Some(match (text.trim().parse(), text.parse()) {
                (Ok(speed), _) => speed,
                (_, Ok(Rate::Bits(bits))) if counts_bytes => bits / 8e6,
                (_, Ok(Rate::Packets(packets))) if !counts_bytes => packets,
                _ => {
                    let example = if counts_bytes { "100Mbit" } else { "2Mpps" };
                    return Err(usage(format!(
                        "--min-throughput takes {}, or a rate such as {example}, not `{text}`",
                        unit
                    )));
                }
            });
        }
        settings.max_watts = self.max_watts.or(settings.max_watts);
        settings.max_latency_ms = self.max_latency_ms.or(settings.max_latency_ms);
        Ok(())
    }
}

/// Has packets arrive at the least throughput, if a latency is asked for and no rate is set.
pub fn imply_rate(experiment: &mut Experiment, main: &Metric) -> anyhow::Result<()> {
    let SearchSettings {
        min_throughput: Some(least),
        max_latency_ms,
        objective,
        ..
    } = experiment.search
    else {
        return Ok(());
    };
    if max_latency_ms.is_some() || objective == Objective::Latency {
        let rate = if main.unit == Unit::MegabytesPerSecond {
            Rate::Bits(least * 8e6)
        } else {
            Rate::Packets(least)
        };
        let rate: Rate = rate.to_string().parse().map_err(usage)?;
        experiment
            .set
            .entry(Rate::PARAMETER.into())
            .or_insert(Values(vec![Value::Text(rate.to_string())]));
    }
    Ok(())
}

/// Refuses what cannot be compared at the space's rate. `has_rate` says whether that is the harness's parameter.
pub fn suit_objective(
    settings: &mut SearchSettings,
    space: &Space,
    has_rate: bool,
) -> anyhow::Result<()> {
    if has_rate && space.axes.contains_key(Rate::PARAMETER) {
        return Err(usage(
            "a search compares configurations at one rate; give one with --set rate=...",
        ));
    }
    let rate = space
        .start
        .get(Rate::PARAMETER)
        .filter(|_| has_rate)
        .and_then(|rate| rate.parse().ok());
    match rate.unwrap_or(Rate::Max) {
        Rate::Max
            if settings.max_latency_ms.is_some() || settings.objective == Objective::Latency =>
        {
            Err(usage(
                "only paced packets have a latency; add --set rate=100Mbit, or the rate of your link",
            ))
        }
        Rate::Max => Ok(()),
        Rate::Percent(_) => Err(usage(
            "a share is another load for each configuration; search at a rate such as 100Mbit",
        )),
        _ => {
            // The rate fixes the time of a pass.
            if !settings.objective.needs_energy() {
                settings.objective = Objective::Latency;
            }
            Ok(())
        }
    }
}
