//! From a sample's phase marks and the sensors' readings to its joules.

use indexmap::IndexMap;
use wattmatch_core::Metric;
use wattmatch_power::{Energy, Gpu, Options, Resolution, Sampler};
use wattmatch_results::measured::POWER_W;
use wattmatch_results::{Coverage, Measured, Phase, PhaseRow, Sample};

use super::Executor;
use super::clock::Clock;
use crate::experiment::Experiment;
use crate::jobs::{Mark, Timings};

const SWITCHED_OFF: &str = "the experiment switches it off";

/// Idle power is taken once two windows differ by less than this share, or after this many.
const IDLE_SETTLED: f64 = 0.02;
const IDLE_WINDOWS: usize = 5;

/// The share by which two means of one constant reading may differ.
const ROUNDING: f64 = 1e-6;

/// Each rail's power with nothing running.
#[derive(Clone, Debug, Default)]
pub struct Idle(pub IndexMap<String, f64>);

impl Idle {
    /// Measures until two windows agree, since a GPU takes seconds to fall back after its last user.
    /// One window will do if it agrees with this, the measurement before.
    pub fn measure_again(&self, sampler: &Sampler, clock: &dyn Clock) -> anyhow::Result<Self> {
        let Some(resolution) = sampler.resolution() else {
            return Ok(Self::default());
        };
        clock.sleep(resolution.lag_s)?;
        let mut idle = Self::default();
        let mut before_w = self.sum_w();
        for _ in 0..IDLE_WINDOWS {
            let start = clock.now();
            clock.sleep(resolution.window_s)?;
            let end = clock.now();
            let rails = sampler.steady(start, end).rails.into_iter();
            let latest = Self(
                rails
                    .filter_map(|rail| Some((rail.rail, rail.joules.ok()?.0 / (end - start))))
                    .collect(),
            );
            let settled = (latest.sum_w() / before_w - 1.0).abs() < IDLE_SETTLED;
            if !latest.0.is_empty() {
                before_w = latest.sum_w();
                idle = latest;
            }
            if settled {
                break;
            }
        }
        Ok(idle)
    }

    fn sum_w(&self) -> f64 {
        self.0.values().sum()
    }

    /// The idle power of the rails in `energy`'s total, if each one's is known.
    fn total_w(&self, energy: &Energy) -> Option<f64> {
        energy
            .rails
            .iter()
            .filter(|rail| rail.in_total)
            .map(|rail| self.0.get(&rail.rail))
            .sum()
    }
}

/// The sensors of a run.
pub struct Sensors {
    pub(super) sampler: Sampler,
    pub(super) idle: Idle,
    /// False if the experiment measures time alone. Clocks and temperatures are still read.
    measures_energy: bool,
}

impl Sensors {
    pub(super) fn options(experiment: &Experiment, executor: &Executor) -> anyhow::Result<Options> {
        // A card that is named for the total counts for every engine.
        let unused = if experiment.rails.is_empty() {
            Gpu::None
        } else {
            Gpu::All
        };
        let gpu = executor.gpu().map_or(unused, crate::power::gpu);
        Ok(Options {
            sysfs_root: executor.place.sysfs_root.clone(),
            gpu,
            meters: experiment.meters.clone(),
            rails: experiment.rails.clone(),
            launcher: crate::process::keeper::launcher(&[])?,
            ..Options::default()
        })
    }

    pub(super) fn start(experiment: &Experiment, executor: &Executor) -> anyhow::Result<Self> {
        Ok(Self {
            sampler: crate::power::start(&Self::options(experiment, executor)?)?,
            idle: Idle::default(),
            measures_energy: experiment.energy,
        })
    }

    pub(super) fn coverage(&self, uses_gpu: bool) -> Coverage {
        match self.sampler.coverage(uses_gpu) {
            _ if !self.measures_energy => Coverage::None,
            wattmatch_power::Coverage::Full => Coverage::Full,
            wattmatch_power::Coverage::Partial => Coverage::Partial,
            wattmatch_power::Coverage::None => Coverage::None,
        }
    }

    /// What the sensors need of an engine, if any is read for it. There need be no total.
    pub(super) fn resolution(&self, uses_gpu: bool) -> Option<Resolution> {
        self.sampler
            .view(uses_gpu)
            .resolution()
            .filter(|_| self.measures_energy)
    }

    /// The pause that was asked for, or the shortest that is of any use to the sensors.
    pub(super) fn pause_s(&self, wanted_s: f64) -> f64 {
        let needed = self
            .sampler
            .quiet_s()
            .filter(|_| self.measures_energy && wanted_s > 0.0);
        needed.map_or(wanted_s, |needed| {
            wanted_s.max((needed * 100.0).floor() / 100.0 + 0.01)
        })
    }

    /// A column for each rail's mean power.
    pub(super) fn rail_metrics(&self) -> Vec<Metric> {
        let sensors = self
            .sampler
            .sensors()
            .into_iter()
            .filter(|_| self.measures_energy);
        sensors
            .flat_map(|sensor| sensor.rails)
            .map(|rail| rail_metric(&rail.name))
            .collect()
    }

    /// What `energy_j` covers, or why it is empty.
    pub fn scope(&self) -> String {
        match self.measures_energy {
            true => self.sampler.scope(),
            false => format!("Energy is not measured: {SWITCHED_OFF}"),
        }
    }

    /// Fills in the sample's energy and conditions, and returns the rows of its phases.
    pub(super) fn account(
        &self,
        sample: &mut Sample,
        timings: &Timings,
        pause_s: f64,
        cpus: &[usize],
        uses_gpu: bool,
    ) -> Vec<PhaseRow> {
        let is_read = self.resolution(uses_gpu).is_some();
        let view = self.sampler.view(uses_gpu);
        let mut rows = Vec::new();
        for mark in &timings.marks {
            let passing = matches!(mark.phase, Phase::WarmUp | Phase::Match);
            let energy = match mark.phase {
                _ if !is_read => Err(self.why_uncovered()),
                _ if passing && timings.interrupted => Err(Measured::STREAMED.into()),
                Phase::Match => Ok(match timings.alone_s {
                    Some(quiet_s) => view.span(mark.start, mark.end, quiet_s),
                    None => view.steady(mark.start, mark.end),
                }),
                // The timed passes follow at once, whatever the pauses.
                Phase::WarmUp | Phase::StartUp => Ok(view.span(mark.start, mark.end, 0.0)),
                _ => Ok(view.span(mark.start, mark.end, pause_s)),
            };
            if mark.phase == Phase::Match {
                let filled = energy
                    .clone()
                    .and_then(|energy| fill(sample, &energy, mark, &self.idle));
                for rail in energy.iter().flat_map(|energy| &energy.rails) {
                    let watts = rail
                        .joules
                        .as_ref()
                        .map(|joules| joules.0 / (mark.end - mark.start));
                    sample
                        .metrics
                        .extend(watts.map(|watts| (rail_metric(&rail.rail).name.into(), watts)));
                }
                sample.measured.energy_reason = match filled {
                    Err(reason) if is_read && timings.alone_s.is_some() => {
                        format!("{}: {reason}", Measured::UNRESOLVED)
                    }
                    filled => filled.err().unwrap_or_default(),
                };
                let conditions = self.sampler.conditions(mark.start, mark.end, cpus);
                sample.measured.throttled = conditions.throttled;
                sample.measured.temperature_c = conditions.temperature_c;
                sample.measured.cpu_mhz = conditions.cpu_mhz;
                sample.measured.gpu_mhz = conditions.gpu_mhz;
            }
            let rails = match energy {
                Ok(energy) => energy
                    .rails
                    .into_iter()
                    .map(|rail| (rail.rail, rail.joules))
                    .collect(),
                Err(reason) => vec![(String::new(), Err(reason))],
            };
            rows.extend(rails.into_iter().map(|(rail, joules)| PhaseRow {
                trial_id: sample.trial.trial_id.clone(),
                machine: sample.trial.machine.clone(),
                repeat: sample.repeat,
                phase: mark.phase,
                rail,
                start_s: mark.start,
                end_s: mark.end,
                energy_j: joules.as_ref().ok().map(|joules| joules.0),
                passes: mark.passes,
                energy_reason: joules.err().unwrap_or_default(),
            }));
        }
        rows
    }

    fn why_uncovered(&self) -> String {
        if !self.measures_energy {
            SWITCHED_OFF.into()
        } else if self.sampler.sensors().is_empty() {
            "no power sensor".into()
        } else {
            "no sensor sees the processor that this engine uses".into()
        }
    }
}

fn rail_metric(rail: &str) -> Metric {
    Metric {
        name: format!("power_{}_w", rail.replace('-', "_")).into(),
        label: format!("Power of {rail}").into(),
        ..POWER_W.clone()
    }
}

/// A pass takes the window's mean power for its own time, which leaves out the checks between.
fn fill(sample: &mut Sample, window: &Energy, mark: &Mark, idle: &Idle) -> Result<(), String> {
    let measured = &mut sample.measured;
    let watts = window.total()?.0 / (mark.end - mark.start);
    let seconds = measured.total_ms.ok_or("the pass has no time")? / 1e3;
    let joules = watts * seconds;
    measured.energy_j = Some(joules);
    measured.power_w = Some(watts);
    measured.idle_w = idle.total_w(window);
    // Work cannot save power, so below idle the baseline has drifted by more than the work draws.
    let idle_w = measured
        .idle_w
        .filter(|idle_w| *idle_w <= watts * (1.0 + ROUNDING));
    measured.energy_above_idle_j = idle_w.map(|idle_w| (watts - idle_w).max(0.0) * seconds);
    measured.energy_nj_per_byte = measured.bytes.map(|bytes| joules * 1e9 / bytes as f64);
    measured.edp_j_s = Some(joules * seconds);
    Ok(())
}
