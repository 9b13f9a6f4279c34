//! A search's samples, from saved rows.

use std::collections::HashMap;
use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use wattmatch_core::{Metric, same_name, unknown};
use wattmatch_engines::{EngineInfo, Kind};
use wattmatch_results::{Manifest, Sample, Search, Upgrade, read_samples, value_order};

use super::space::key;
use super::{Evaluator, Observed, Point, Space, search};
use crate::experiment::{SearchSettings, Settings, Strategy};
use crate::fault::usage;
use crate::parameters;

/// How many seeds the random strategy is judged on.
pub(super) const SEEDS: u64 = 100;

/// How far a strategy lands from the optimum. The fields are keys of `search --json`.
#[derive(Serialize)]
pub struct Regret {
    pub strategy: Strategy,
    pub trials: usize,
    /// The winner's mean of the objective.
    pub cost: f64,
    pub above_the_optimum_percent: f64,
}

/// One engine's rows on one machine and one pair of data sets.
pub struct Replay {
    engine: String,
    /// That of the run beside the file, if there is one.
    manifest: Manifest,
    /// In the order of their values.
    points: Vec<Point>,
    observed: HashMap<Vec<String>, Observed>,
}

impl Replay {
    /// Reads the rows of `engine` whose columns have the values in `only`.
    pub fn read(
        path: &Path,
        engine: &str,
        known: Option<&EngineInfo>,
        only: &[(&str, &str)],
        upgrade: Upgrade,
    ) -> anyhow::Result<Self> {
        let file = if path.is_dir() {
            path.join("samples.csv")
        } else {
            path.into()
        };
        let refuse = |message: String| usage(format!("{}: {message}", file.display()));
        let run = read_samples(&crate::unpacked::Unpacked::of(&file)?.path, upgrade)?;
        let mut rows = run.samples;
        for &(column, wanted) in [("engine", engine)].iter().chain(only) {
            let present = IndexSet::<_>::from_iter(rows.iter().map(|row| row.trial.get(column)));
            if !present.iter().any(|cell| same_name(cell, wanted)) {
                return Err(refuse(unknown(column, wanted, present)));
            }
            rows.retain(|row| same_name(row.trial.get(column), wanted));
        }
        for column in ["machine", "patterns", "traffic", "view", "device"] {
            let present: IndexSet<&str> = rows.iter().map(|row| row.trial.get(column)).collect();
            if present.len() > 1 {
                let present = Vec::from_iter(present).join(", ");
                return Err(refuse(format!(
                    "the rows differ in {column}, and a search compares like with like; choose one with --{column}: {present}"
                )));
            }
        }
        let declared = known.map(|info| &info.parameters[..]).unwrap_or_default();
        let place = |name: &String| declared.iter().position(|p| same_name(&p.name, name));
        let names = rows.iter().flat_map(|row| row.trial.parameters.keys());
        let mut names = IndexSet::<_>::from_iter(names);
        // A table of the user's own may hold results and time stamps too, which set nothing.
        let is_declared = |name: &String| {
            place(name).is_some()
                || parameters::names().any(|ours| same_name(name, ours))
                || run.manifest.kind(engine, name).is_some()
        };
        let ignored = Vec::from_iter(
            names
                .iter()
                .filter(|name| known.is_some() && !is_declared(name))
                .map(|name| name.as_str()),
        );
        if !ignored.is_empty() {
            eprintln!(
                "These columns are no parameters of {engine}, and are ignored: {}",
                ignored.join(", ")
            );
        }
        names.retain(|name| !ignored.contains(&name.as_str()));
        names.sort_by_key(|name| place(name).unwrap_or(usize::MAX));

        let mut groups: IndexMap<Vec<String>, Vec<&Sample>> = IndexMap::new();
        for row in &rows {
            let spelt = |name: &&String| match (place(name), row.trial.get(name)) {
                (Some(place), cell) => declared[place].parse(cell).map(|value| value.to_string()),
                (None, cell) => Ok(cell.into()),
            };
            let values: Result<_, _> = names.iter().map(spelt).collect();
            groups.entry(values.map_err(refuse)?).or_default().push(row);
        }
        let point =
            |values: &Vec<String>| names.iter().copied().cloned().zip(values.clone()).collect();
        let points = groups.keys().map(point).collect();
        let observed = groups
            .into_iter()
            .map(|(key, rows)| (key, Observed::of(&rows, run.manifest.main_metric())));
        let observed = observed.collect();
        Ok(Self {
            engine: rows[0].trial.engine.clone(),
            manifest: run.manifest,
            points,
            observed,
        })
    }

    /// The kind of a parameter, if the rows' run declares it.
    pub fn kind(&self, parameter: &str) -> Option<&Kind> {
        self.manifest.kind(&self.engine, parameter)
    }

    pub fn main_metric(&self) -> &Metric {
        self.manifest.main_metric()
    }

    pub fn has_paced(&self) -> bool {
        self.observed
            .values()
            .flat_map(|observed| &observed.samples)
            .any(|sample| sample.latency_p99_us.is_some())
    }

    pub fn has_energy(&self) -> bool {
        self.observed
            .values()
            .flat_map(|observed| &observed.samples)
            .any(|sample| sample.energy_j.is_some())
    }

    /// The values of the file, or of `given`. The start is the stored configuration that has most
    /// of the first values, where the engine's default, if it is among a file's, comes first.
    pub fn space(
        &mut self,
        known: Option<&EngineInfo>,
        given: &Settings,
        order: &[String],
    ) -> anyhow::Result<Space> {
        let columns = &self.points[0];
        if let Some(name) = given.keys().find(|name| !columns.contains_key(*name)) {
            let known = columns.keys().map(String::as_str);
            return Err(usage(unknown("column", name, known)));
        }
        let defaults = known.map(EngineInfo::defaults).unwrap_or_default();
        let mut axes: IndexMap<String, Vec<String>> = IndexMap::new();
        for name in columns.keys() {
            let default = defaults.get(name).map(ToString::to_string);
            let is_default = |value: &String| Some(value) == default.as_ref();
            let mut values = Vec::from_iter(self.points.iter().map(|point| point[name].clone()));
            // A run's rows are shuffled, so their order must not decide a tie.
            values.sort_by(|a, b| is_default(b).cmp(&is_default(a)).then(value_order(a, b)));
            values.dedup();
            if let Some(given) = given.get(name) {
                values = given.0.iter().map(ToString::to_string).collect();
            }
            axes.insert(name.clone(), values);
        }
        let places = |point: &Point| -> Option<Vec<usize>> {
            axes.iter()
                .map(|(name, values)| values.iter().position(|value| *value == point[name]))
                .collect()
        };
        self.points.retain(|point| places(point).is_some());
        self.points.sort_by_cached_key(places);
        let moved = |point: &&Point| places(point).iter().flatten().filter(|&&p| p > 0).count();
        let start = self.points.iter().min_by_key(moved).ok_or_else(|| {
            usage("no row has the values of --set; leave it out to use the file's")
        })?;
        Space {
            engine: self.engine.clone(),
            start: start.clone(),
            axes,
        }
        .ordered(order)
    }

    /// How far each strategy lands from the optimum, if every configuration of `space` has a row.
    pub fn judge(
        &mut self,
        space: &Space,
        settings: &SearchSettings,
        seed: u64,
    ) -> anyhow::Result<Option<Vec<Regret>>> {
        let stored = self.points.iter().filter(|point| space.contains(point));
        if stored.count() < space.size() {
            return Ok(None);
        }
        let mut outcome = |strategy, budget, seed| {
            let settings = SearchSettings {
                strategy,
                budget,
                ..settings.clone()
            };
            let found = search(self, space, &settings, seed, &mut |_| {}).ok()?;
            Some((found.trials, winning_cost(&found)?))
        };
        let Some((_, optimum)) = outcome(Strategy::Grid, None, seed) else {
            return Ok(None);
        };
        let mut regrets = Vec::new();
        for strategy in Strategy::ALL {
            let seeds = if strategy == Strategy::Random {
                SEEDS
            } else {
                1
            };
            let budget = settings.budget.filter(|_| strategy != Strategy::Grid);
            let outcomes: Vec<_> = (0..seeds)
                .filter_map(|offset| outcome(strategy, budget, seed.wrapping_add(offset)))
                .collect();
            let Some(&(trials, _)) = outcomes.first() else {
                continue;
            };
            let cost = outcomes.iter().map(|(_, cost)| cost).sum::<f64>() / outcomes.len() as f64;
            regrets.push(Regret {
                strategy,
                trials,
                cost,
                above_the_optimum_percent: (cost / optimum - 1.0) * 100.0,
            });
        }
        Ok(Some(regrets))
    }
}

fn winning_cost(found: &Search) -> Option<f64> {
    let last = found.steps.last().filter(|_| found.unmet.is_none())?;
    last.candidates[last.winner].cost
}

impl Evaluator for Replay {
    fn observe(
        &mut self,
        _stage: &str,
        points: &[&Point],
        _effort: u32,
    ) -> anyhow::Result<Vec<Observed>> {
        Ok(points
            .iter()
            .map(|point| self.observed[&key(point)].clone())
            .collect())
    }

    fn stored(&self) -> Option<&[Point]> {
        Some(&self.points)
    }

    fn offers(&self, point: &Point) -> bool {
        self.observed.contains_key(&key(point))
    }
}
