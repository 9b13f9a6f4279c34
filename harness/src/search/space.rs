//! The configurations that a search may try.

use indexmap::IndexMap;
use wattmatch_core::{Rate, same_name, unknown};
use wattmatch_engines::EngineInfo;
use wattmatch_power::Host;

use super::Point;
use crate::experiment::{Experiment, Settings, Values};
use crate::fault::usage;
use crate::plan::Grid;
use crate::{cores, parameters};

#[derive(Clone, Debug)]
pub struct Space {
    pub engine: String,
    pub start: Point,
    /// The parameters to vary, in order, with their values.
    pub axes: IndexMap<String, Vec<String>>,
}

impl Space {
    /// The experiment's values of a parameter, starting from the first; or else the engine's own
    /// candidates, starting from its default.
    pub fn of(experiment: &Experiment, engine: &EngineInfo, host: &Host) -> anyhow::Result<Self> {
        let mut own = Settings::new();
        let entries = experiment.engines.iter().filter(|e| e.name == engine.name);
        for (name, Values(values)) in entries.flat_map(|entry| &entry.set) {
            own.entry(name.clone())
                .or_default()
                .0
                .extend(values.clone());
        }
        let of_pacing = parameters::of_pacing()
            .into_iter()
            .filter(|parameter| parameters::is_ours(engine, &parameter.name));
        let rate = own
            .get(Rate::PARAMETER)
            .or(experiment.set.get(Rate::PARAMETER));
        let is_paced =
            rate.is_some_and(|Values(rates)| rates[0].to_string().parse() != Ok(Rate::Max));
        let searched = Vec::from_iter(
            engine
                .parameters
                .iter()
                .cloned()
                .chain(of_pacing.filter(|_| is_paced)),
        );
        let suggested = searched.iter().map(|parameter| {
            let values = [&parameter.default]
                .into_iter()
                .chain(&parameter.candidates)
                .cloned();
            (parameter.name.clone(), Values(values.collect()))
        });
        let grid = Grid::new(engine, &[&own, &experiment.set, &suggested.collect()], host)?;
        let axes: IndexMap<String, Vec<String>> = grid
            .axes
            .into_iter()
            .map(|(name, values)| (name, values.0.iter().map(ToString::to_string).collect()))
            .collect();
        let start = axes
            .iter()
            .map(|(name, values)| (name.clone(), values[0].clone()))
            .collect();
        Self {
            engine: engine.name.clone(),
            start,
            axes,
        }
        .ordered(&experiment.search.order)
    }

    /// Keeps the parameters of `order`, if it names any, and of those the ones that can vary.
    pub fn ordered(mut self, order: &[String]) -> anyhow::Result<Self> {
        if !order.is_empty() {
            let find = |typed: &String| {
                let names = || self.axes.keys().map(String::as_str);
                let name = names().find(|name| same_name(name, typed));
                let name = name.ok_or_else(|| usage(unknown("parameter", typed, names())))?;
                Ok((name.to_owned(), self.axes[name].clone()))
            };
            self.axes = order.iter().map(find).collect::<anyhow::Result<_>>()?;
        }
        self.axes.retain(|_, values| values.len() > 1);
        Ok(self)
    }

    /// The number of configurations.
    pub fn size(&self) -> usize {
        self.axes
            .values()
            .fold(1, |size, values| size.saturating_mul(values.len()))
    }

    /// How many of them one greedy pass tries.
    pub fn greedy_size(&self) -> usize {
        self.axes.keys().fold(1, |n, name| {
            n + self.neighbours(&self.start, name).len() - 1
        })
    }

    /// The configurations of a greedy step. A cluster is tried at every clock, as its best need not be another's.
    pub fn neighbours(&self, point: &Point, name: &str) -> Vec<Point> {
        let each = |point: &Point, name: &str| {
            Vec::from_iter(
                self.axes[name]
                    .iter()
                    .map(|value| changed(point, name, value)),
            )
        };
        let points = each(point, name);
        match self.is_joint(name) {
            true => points
                .iter()
                .flat_map(|point| each(point, parameters::CPU_CLOCK))
                .collect(),
            false => points,
        }
    }

    /// Whether a parameter's step varies the clock too.
    pub fn is_joint(&self, name: &str) -> bool {
        name == cores::PARAMETER && self.axes.contains_key(parameters::CPU_CLOCK)
    }

    /// The configuration that takes value `pick(count)` of each parameter, the last one first.
    pub fn point(&self, mut pick: impl FnMut(usize) -> usize) -> Point {
        let mut point = self.start.clone();
        for (name, values) in self.axes.iter().rev() {
            point[name].clone_from(&values[pick(values.len())]);
        }
        point
    }

    /// Every configuration, the last parameter varying fastest.
    pub fn points(&self) -> impl Iterator<Item = Point> {
        (0..self.size()).map(|mut place| {
            self.point(|count| {
                let digit = place % count;
                place /= count;
                digit
            })
        })
    }

    pub fn contains(&self, point: &Point) -> bool {
        self.start.iter().all(|(name, fixed)| {
            self.axes.get(name).map_or(point[name] == *fixed, |values| {
                values.contains(&point[name])
            })
        })
    }

    /// The values that vary, as in `granularity=8 overlap=true`.
    pub fn label(&self, point: &Point) -> String {
        let names = match self.axes.is_empty() {
            true => Vec::from_iter(point.keys()),
            false => Vec::from_iter(self.axes.keys()),
        };
        let pairs = names.iter().map(|&name| format!("{name}={}", point[name]));
        Vec::from_iter(pairs).join(" ")
    }
}

/// Stands for a point in a set or a map.
pub fn key(point: &Point) -> Vec<String> {
    point.values().cloned().collect()
}

pub fn changed(point: &Point, name: &str, value: &str) -> Point {
    let mut point = point.clone();
    point[name] = value.into();
    point
}
