//! The clocks, governors and power limits that trials ask for.

use anyhow::bail;
use wattmatch_core::Value;
use wattmatch_power::{Control, Refusal, Target};
use wattmatch_results::{Measured, Status};

use super::Runner;
use crate::cores::{self, Cores};
use crate::experiment::{EngineEntry, Values};
use crate::fault::usage;
use crate::jobs::Failure;
use crate::parameters::{self, ALL, CONTROLS};
use crate::plan::Trial;

/// For the regulators and the governor, after a change.
const SETTLING_S: f64 = 0.2;
/// Long enough for two polls of the clocks.
pub const WINDOW_S: f64 = 0.6;
/// The share by which the clock that is seen may differ from the one that was set.
const TOLERANCE: f64 = 0.03;

impl Runner {
    /// Each value of an entry's `cpus` that this machine has, with its cores.
    fn clusters(&self, entry: &EngineEntry) -> Vec<(Cores, Vec<usize>)> {
        let place = self.place();
        let given =
            self.experiment
                .ours(entry, &self.job.engine(&entry.name).info, cores::PARAMETER);
        let mut all = Vec::from_iter(given.iter().flat_map(|value| value.to_string().parse()));
        all.extend(given.is_empty().then(|| Cores::default_for(&place.host)));
        let resolved = |cores: Cores| {
            Some((
                cores.clone(),
                cores.resolve(&place.host, &place.allowed_cpus).ok()?,
            ))
        };
        all.into_iter().filter_map(resolved).collect()
    }

    /// Puts what the machine offers in place of `all`, in an entry for each cluster.
    pub(super) fn expand_all(&mut self) -> anyhow::Result<()> {
        let is_all = |value: &Value| value.to_string() == ALL;
        let mut entries = Vec::new();
        for entry in &self.experiment.engines {
            let engine = &self.job.engine(&entry.name).info;
            let mut open = CONTROLS
                .map(|(name, control)| (name, control, self.experiment.ours(entry, engine, name)))
                .to_vec();
            open.retain(|(.., values)| values.iter().any(is_all));
            let clusters = self.clusters(entry);
            if open.is_empty() || clusters.is_empty() {
                entries.push(entry.clone());
                continue;
            }
            for (cores, cpus) in clusters {
                let mut entry = entry.clone();
                entry.set.insert(
                    cores::PARAMETER.into(),
                    Values(vec![Value::Text(cores.to_string())]),
                );
                for (name, control, values) in &open {
                    let offered = self.controls.offered(
                        *control,
                        Target {
                            cpus: &cpus,
                            uses_gpu: self.uses_gpu(engine),
                        },
                    );
                    let offered =
                        offered.map_err(|reason| usage(format!("{name}=all: {reason}")))?;
                    let expanded = |value: &Value| match is_all(value) {
                        true => offered.iter().cloned().map(Value::Text).collect(),
                        false => vec![value.clone()],
                    };
                    entry.set.insert(
                        (*name).into(),
                        Values(values.iter().flat_map(expanded).collect()),
                    );
                }
                entries.push(entry);
            }
        }
        self.experiment.engines = entries;
        Ok(())
    }

    /// Fails now, and not hours later, if something that the experiment sets may not be changed.
    pub fn claim_controls(&mut self) -> anyhow::Result<()> {
        let mut wanted = Vec::new();
        for entry in &self.experiment.engines {
            let engine = &self.job.engine(&entry.name).info;
            for (_, control) in CONTROLS
                .iter()
                .filter(|(name, _)| !self.experiment.ours(entry, engine, name).is_empty())
            {
                wanted.extend(
                    self.clusters(entry)
                        .into_iter()
                        .map(|(_, cpus)| (*control, cpus, self.uses_gpu(engine))),
                );
            }
        }
        if !wanted.is_empty() {
            self.cool_down()?;
        }
        let wanted = wanted.iter().map(|(control, cpus, uses_gpu)| {
            (
                *control,
                Target {
                    cpus,
                    uses_gpu: *uses_gpu,
                },
            )
        });
        Ok(self.controls.claim(&Vec::from_iter(wanted))?)
    }

    /// Why this machine does not have a trial's cores or settings.
    pub fn lacks_settings(&self, trial: &Trial) -> Option<String> {
        let cpus = match self.executor.cpus(trial) {
            Ok(cpus) => cpus,
            Err(reason) => return Some(reason),
        };
        let target = Target {
            cpus: &cpus,
            uses_gpu: self.uses_gpu(trial.engine()),
        };
        let lack = |(name, control, value): (_, _, String)| {
            Some(format!(
                "{name}: {}",
                self.controls.check(control, &value, target).err()?
            ))
        };
        parameters::controls(trial.engine(), &trial.config())
            .into_iter()
            .find_map(lack)
    }

    /// Does `work` with the machine set as the trial asks, and then puts it back.
    pub(super) fn under_settings<T>(
        &mut self,
        trial: &Trial,
        cpus: &[usize],
        work: impl FnOnce(&mut Self) -> anyhow::Result<Result<T, Failure>>,
    ) -> anyhow::Result<Result<T, Failure>> {
        let settings = parameters::controls(trial.engine(), &trial.config());
        if settings.is_empty() {
            return work(self);
        }
        let target = Target {
            cpus,
            uses_gpu: self.uses_gpu(trial.engine()),
        };
        let made = settings
            .iter()
            .try_for_each(|(_, control, value)| self.controls.set(*control, value, target));
        let outcome = match made {
            Ok(()) => self
                .clock
                .sleep(SETTLING_S)
                .map_err(Into::into)
                .and_then(|()| work(self)),
            Err(Refusal::Unsupported(reason)) => {
                Ok(Err(Failure::Trial(Status::Unsupported, reason)))
            }
            Err(Refusal::Denied(reason)) => bail!(reason),
        };
        self.controls.reset()?;
        outcome
    }

    /// Holds the clocks that a sample saw against those that it asked for.
    pub(super) fn check_clocks(
        &self,
        trial: &Trial,
        measured: &mut Measured,
    ) -> Result<(), String> {
        let mut checked = Vec::new();
        for (name, control, value) in parameters::controls(trial.engine(), &trial.config()) {
            let seen = match control {
                Control::CpuClock => measured.cpu_mhz,
                Control::GpuClock => measured.gpu_mhz,
                Control::Governor | Control::PowerLimit => continue,
            };
            let seen = seen.ok_or_else(|| {
                format!("{name}={value} was set, but the clock could not be read during the sample")
            })?;
            if !value
                .parse()
                .is_ok_and(|asked: f64| (seen / asked - 1.0).abs() <= TOLERANCE)
            {
                return Err(format!(
                    "{name}={value} was set, but the sample ran at {seen:.0} MHz; heat, a power limit or the firmware may hold it"
                ));
            }
            checked.push(control);
        }
        // A ceiling that was asked for is no throttling.
        if checked.contains(&Control::CpuClock)
            && (checked.contains(&Control::GpuClock) || !self.uses_gpu(trial.engine()))
        {
            measured.throttled = Some(false);
        }
        Ok(())
    }
}
