//! From an experiment to its list of trials.

use std::collections::HashSet;
use std::rc::Rc;

use indexmap::IndexMap;
use wattmatch_core::Rate;
use wattmatch_engines::{Config, EngineInfo, Value};
use wattmatch_power::Host;

use crate::cores::{self, Cores};
use crate::experiment::{Experiment, Settings, Values, canonical_settings, find_engine};
use crate::fault::usage;
use crate::parameters;

pub const MAX_TRIALS: usize = 1_000_000;

/// Every combination of some values of one engine's parameters.
#[derive(Debug)]
pub struct Grid {
    pub engine: EngineInfo,
    /// Every parameter of the engine, in its order, then `cpus`, and those of the harness's others that are set.
    pub axes: Settings,
    /// Whether a search chose the values.
    is_tuned: bool,
}

/// One engine, one configuration, one pair of data sets.
#[derive(Clone, Debug)]
pub struct Trial {
    // A million of these must stay small, so a configuration is a place in a shared grid.
    grid: Rc<Grid>,
    point: usize,
    /// The place of its inputs among the run's.
    pub data: usize,
}

impl Grid {
    /// Takes each parameter's values from the first of `layers` that has it, else its default.
    pub fn new(engine: &EngineInfo, layers: &[&Settings], host: &Host) -> anyhow::Result<Self> {
        let defaults = engine
            .parameters
            .iter()
            .map(|parameter| (parameter.name.clone(), parameter.default.clone()));
        let cpus = (
            cores::PARAMETER.to_string(),
            Value::Text(Cores::default_for(host).to_string()),
        );
        let given = |name: &str| layers.iter().find_map(|layer| layer.get(name)).cloned();
        let mut axes = Settings::from_iter(defaults.chain([cpus]).map(|(name, default)| {
            let values = given(&name).unwrap_or(Values(vec![default]));
            (name, values)
        }));
        let has_rate =
            parameters::is_ours(engine, Rate::PARAMETER) && given(Rate::PARAMETER).is_some();
        for name in parameters::names()
            .filter(|name| parameters::is_ours(engine, name) && *name != cores::PARAMETER)
        {
            let of_pacing = parameters::of_pacing()
                .into_iter()
                .find(|parameter| parameter.name == name);
            let values = match of_pacing {
                Some(parameter) if has_rate => {
                    given(name).or(Some(Values(vec![parameter.default])))
                }
                Some(_) => None,
                None => given(name),
            };
            axes.extend(values.map(|values| (name.into(), values)));
        }
        let axes =
            canonical_settings(&axes, &[engine]).map_err(|complaint| usage(complaint.message))?;
        Ok(Self {
            engine: engine.clone(),
            axes,
            is_tuned: false,
        })
    }

    fn size(&self) -> usize {
        self.axes
            .values()
            .fold(1, |size, values| size.saturating_mul(values.0.len()))
    }

    /// The last parameter varies fastest.
    fn config(&self, mut point: usize) -> Config {
        let mut pairs = Vec::with_capacity(self.axes.len());
        for (name, Values(values)) in self.axes.iter().rev() {
            pairs.push((name, values[point % values.len()].clone()));
            point /= values.len();
        }
        let all = Config::from_iter(pairs.into_iter().rev());
        if !self.axes.contains_key(Rate::PARAMETER) {
            return all;
        }
        let rate = parameters::rate(&self.engine, &all);
        let kept = all
            .iter()
            .filter(|(name, _)| parameters::has_effect(&self.engine, rate, name));
        kept.map(|(name, value)| (name, value.clone())).collect()
    }
}

impl Trial {
    /// The trial of one configuration, spelt as in CSV.
    pub fn single(
        engine: &EngineInfo,
        point: &IndexMap<String, String>,
        host: &Host,
        data: usize,
    ) -> anyhow::Result<Self> {
        let settings = point
            .iter()
            .map(|(name, value)| (name.clone(), Values(vec![Value::Text(value.clone())])))
            .collect();
        Ok(Self {
            grid: Rc::new(Grid::new(engine, &[&settings], host)?),
            point: 0,
            data,
        })
    }

    pub fn engine(&self) -> &EngineInfo {
        &self.grid.engine
    }

    pub fn config(&self) -> Config {
        self.grid.config(self.point)
    }

    /// The configuration less the harness's own parameters.
    pub fn engine_config(&self) -> Config {
        let config = self.config();
        let own = config
            .iter()
            .filter(|(name, _)| !parameters::is_ours(self.engine(), name));
        own.map(|(name, value)| (name, value.clone())).collect()
    }

    pub fn cores(&self) -> Cores {
        let spelt = self.config().get(cores::PARAMETER).map(Value::to_string);
        spelt
            .and_then(|text| text.parse().ok())
            .expect("a grid holds a checked value of `cpus`")
    }

    /// Whether the engine could be tuned, and was left at its defaults.
    pub fn untuned(&self) -> bool {
        let parameters = &self.engine().parameters;
        let config = self.config();
        !self.grid.is_tuned
            && !parameters.is_empty()
            && parameters
                .iter()
                .all(|parameter| config.get(&parameter.name) == Some(&parameter.default))
    }
}

/// The trials of `experiment`, each once. Their data are places in its inputs.
pub fn plan(
    experiment: &Experiment,
    engines: &[EngineInfo],
    host: &Host,
) -> anyhow::Result<Vec<Trial>> {
    let mut grids = Vec::new();
    for (entry, places) in experiment.engines.iter().zip(experiment.places()) {
        let engine = find_engine(engines, &entry.name).map_err(usage)?;
        let mut grid = Grid::new(engine, &[&entry.set, &experiment.set], host)?;
        grid.is_tuned = entry.is_tuned;
        grids.push((Rc::new(grid), places));
    }
    let sizes = grids
        .iter()
        .map(|(grid, places)| grid.size().saturating_mul(places.len()));
    let count = sizes.fold(0, usize::saturating_add);
    if count > MAX_TRIALS {
        let count = if count == usize::MAX {
            "far too many".into()
        } else {
            count.to_string()
        };
        return Err(usage(format!(
            "the grid has {count} trials, and the limit is {MAX_TRIALS}; sweep fewer values, or use `wattmatch search`"
        )));
    }
    let mut seen = HashSet::new();
    let mut trials = Vec::with_capacity(count);
    for (grid, places) in &grids {
        let name = &grid.engine.name;
        // Flat out, the values of `batch_ms` are all one trial.
        let stands_alone = grids.iter().filter(|(g, _)| g.engine.name == *name).count() == 1
            && !grid.axes.contains_key(Rate::PARAMETER);
        for point in 0..grid.size() {
            let config = (!stands_alone).then(|| crate::digest::of(&(name, grid.config(point))));
            let is_new = |data: &&usize| stands_alone || seen.insert((config.clone(), **data));
            trials.extend(places.iter().filter(is_new).map(|&data| Trial {
                grid: Rc::clone(grid),
                point,
                data,
            }));
        }
    }
    trials.sort_by_key(|trial| trial.data);
    Ok(trials)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Registry;

    fn trials(text: &str, pairs: usize) -> anyhow::Result<Vec<Trial>> {
        let host = Host::probe(Some(tempfile::tempdir()?.path()));
        let traffic: Vec<_> = (0..pairs).map(|n| format!("{n}.pcap")).collect();
        let experiment = toml::from_str(&format!("traffic = {traffic:?}\n{text}"))?;
        plan(&experiment, &Registry::builtin().matching().infos(), &host)
    }

    #[test]
    fn an_entry_runs_on_its_own_variations_of_the_data() {
        let text = "data = [{packet_bytes = 1500}]\n\
                    engines = ['hyperscan', {name = 'dfc-cpu', data = [{packet_bytes = 64}, {packet_bytes = 1500}]}]";
        let trials = trials(text, 1).unwrap();
        let pairs = trials
            .iter()
            .map(|trial| (&*trial.engine().name, trial.data));
        assert_eq!(
            pairs.collect::<Vec<_>>(),
            [("hyperscan", 0), ("dfc-cpu", 0), ("dfc-cpu", 1)]
        );
    }

    #[test]
    fn an_engine_sweeps_only_its_own_parameters() {
        let trials = trials("engines = ['aho-corasick', 'dfc-gpu']\n[set]\nworkgroup = [64, 128]\noverlap = [false, true]", 3).unwrap();
        let of = |name: &str| {
            trials
                .iter()
                .filter(|trial| trial.engine().name == name)
                .count()
        };
        assert_eq!((of("aho-corasick"), of("dfc-gpu")), (3, 12));
        let distinct: HashSet<_> = trials
            .iter()
            .map(|trial| (trial.config().to_string(), trial.data))
            .collect();
        assert_eq!(distinct.len(), 15);
        assert_eq!(trials.iter().filter(|trial| trial.untuned()).count(), 6);
    }

    #[test]
    fn overlapping_entries_give_each_trial_once() {
        let text = "engines = [{name = 'dfc-gpu', set = {granularity = [1, 8]}}, {name = 'dfc-gpu', set = {granularity = [8, 16]}}]\n\
                    [set]\ngranularity = 40";
        let values: Vec<u64> = trials(text, 1)
            .unwrap()
            .iter()
            .map(|trial| trial.config().integer("granularity").unwrap())
            .collect();
        assert_eq!(values, [1, 8, 16]);
    }

    #[test]
    fn a_million_trials_is_the_limit() {
        let hundred = format!("{:?}", (1..=100).collect::<Vec<_>>());
        let text = format!(
            "engine = 'dfc-gpu'\n[set]\ngranularity = {hundred}\nworkgroup = {hundred}\nchunk_mb = {hundred}"
        );
        assert_eq!(trials(&text, 1).unwrap().len(), MAX_TRIALS);
        assert!(
            trials(&text, 2)
                .unwrap_err()
                .to_string()
                .contains("2000000 trials")
        );
    }
}
