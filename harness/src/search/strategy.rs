//! The strategies, and the step that they are all made of.

use std::collections::HashSet;
use std::fmt;
use std::str::FromStr;

use anyhow::bail;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use wattmatch_core::unknown;
use wattmatch_results::{Candidate, Estimate, Search, SearchStep, TimeEnergy, ratio};

use super::space::key;
use super::{Evaluator, Observed, Point, Space};
use crate::experiment::SearchSettings;
use crate::fault::usage;
use crate::plan::MAX_TRIALS;

/// Noise can keep a search moving among equals for ever.
const MOST_PASSES: usize = 5;

/// How many times the usual repeats a close pair gets.
const CLOSE_EFFORT: u32 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Strategy {
    /// One parameter at a time, keeping the best.
    #[default]
    Greedy,
    /// Greedy, repeated until a pass changes nothing.
    Stable,
    Random,
    Grid,
}

impl Strategy {
    pub const ALL: [(Self, &str); 4] = [
        (Self::Greedy, "greedy"),
        (Self::Stable, "stable"),
        (Self::Random, "random"),
        (Self::Grid, "grid"),
    ];

    /// The most configurations that the strategy tries in `space`.
    pub fn most_trials(self, space: &Space, budget: Option<usize>) -> usize {
        let own = match self {
            Self::Greedy => space.greedy_size(),
            Self::Stable => space.greedy_size() * MOST_PASSES,
            Self::Random => budget.unwrap_or(space.greedy_size()),
            Self::Grid => usize::MAX,
        };
        own.min(space.size()).min(budget.unwrap_or(usize::MAX))
    }
}

/// Searches `space`, and tells `on_step` of each step as it ends.
pub fn search(
    evaluator: &mut dyn Evaluator,
    space: &Space,
    settings: &SearchSettings,
    seed: u64,
    on_step: &mut dyn FnMut(&Search),
) -> anyhow::Result<Search> {
    let budget = settings.strategy.most_trials(space, settings.budget);
    if budget > MAX_TRIALS {
        return Err(usage(format!(
            "the grid has more than the limit of {MAX_TRIALS} trials; give a --budget, or fewer values"
        )));
    }
    let record = Search {
        engine: space.engine.clone(),
        strategy: settings.strategy.to_string(),
        objective: settings.objective,
        unit: settings.objective.metric().unit.to_string(),
        best: space.start.clone(),
        ..Search::default()
    };
    let mut walk = Walk {
        evaluator,
        space,
        settings,
        on_step,
        budget,
        record,
        tried: HashSet::from([key(&space.start)]),
        scale: None,
    };
    match settings.strategy {
        Strategy::Greedy => walk.greedy(1)?,
        Strategy::Stable => walk.greedy(MOST_PASSES)?,
        Strategy::Random => walk.random(seed)?,
        Strategy::Grid => walk.grid()?,
    }
    walk.conclude()
}

struct Ranking {
    /// The places of the candidates that have a cost, best first.
    order: Vec<usize>,
    /// Whether the first two are within noise of each other.
    within_noise: Option<bool>,
}

struct Walk<'a> {
    evaluator: &'a mut dyn Evaluator,
    space: &'a Space,
    settings: &'a SearchSettings,
    on_step: &'a mut dyn FnMut(&Search),
    budget: usize,
    record: Search,
    tried: HashSet<Vec<String>>,
    /// The time and energy of the first configuration that gave a cost: usually the start.
    scale: Option<TimeEnergy>,
}

impl Walk<'_> {
    fn greedy(&mut self, passes: usize) -> anyhow::Result<()> {
        let mut ends = HashSet::from([key(&self.space.start)]);
        for _ in 0..passes {
            for (name, values) in &self.space.axes {
                let incumbent = self.record.best.clone();
                let challengers = values.iter().map(|value| {
                    let mut point = incumbent.clone();
                    point[name].clone_from(value);
                    point
                });
                self.step(Some(name), challengers)?;
            }
            if !ends.insert(key(&self.record.best)) {
                break;
            }
        }
        Ok(())
    }

    fn random(&mut self, seed: u64) -> anyhow::Result<()> {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        if let Some(mut points) = self.stored_points() {
            points.shuffle(&mut random);
            return self.step(None, points.into_iter());
        }
        let space = self.space;
        // Drawn as u32, so that a 32-bit board picks the same configurations.
        self.step(
            None,
            std::iter::repeat_with(|| {
                space.point(|count| random.random_range(0..count as u32) as usize)
            }),
        )
    }

    fn grid(&mut self) -> anyhow::Result<()> {
        match self.stored_points() {
            Some(points) => self.step(None, points.into_iter()),
            None => self.step(None, self.space.points()),
        }
    }

    fn stored_points(&self) -> Option<Vec<Point>> {
        Some(
            self.evaluator
                .stored()?
                .iter()
                .filter(|point| self.space.contains(point))
                .cloned()
                .collect(),
        )
    }

    /// Sets the incumbent against those of `challengers` that the budget allows.
    fn step(
        &mut self,
        parameter: Option<&str>,
        challengers: impl Iterator<Item = Point>,
    ) -> anyhow::Result<()> {
        let mut points = vec![self.record.best.clone()];
        let mut entered = HashSet::from([key(&points[0])]);
        for point in challengers {
            let spent = self.tried.len() >= self.budget;
            if spent && parameter.is_none() {
                break;
            }
            let affordable = !spent || self.tried.contains(&key(&point));
            if affordable && self.evaluator.offers(&point) && entered.insert(key(&point)) {
                self.tried.insert(key(&point));
                points.push(point);
            }
        }
        if points.len() == 1 && parameter.is_some() {
            return Ok(());
        }
        let stage = format!(
            "search-{}-{}",
            self.space.engine,
            self.record.steps.len() + 1
        );
        let mut observed = self
            .evaluator
            .observe(&stage, &points.iter().collect::<Vec<_>>(), 1)?;
        let mut ranking = self.rank(&observed);
        if let [first, second, ..] = ranking.order[..]
            && ranking.within_noise == Some(true)
            && self.evaluator.stored().is_none()
        {
            let again =
                self.evaluator
                    .observe(&stage, &[&points[first], &points[second]], CLOSE_EFFORT)?;
            [first, second]
                .into_iter()
                .zip(again)
                .for_each(|(place, more)| observed[place] = more);
            ranking = self.rank(&observed);
        }
        let winner = ranking.order.first().copied().unwrap_or(0);
        self.record.best = points[winner].clone();
        let candidates = points
            .into_iter()
            .zip(&observed)
            .map(|(point, observed)| self.candidate(parameter, point, observed))
            .collect();
        self.record.steps.push(SearchStep {
            parameter: parameter.unwrap_or("all").into(),
            stage,
            candidates,
            winner,
            within_noise: ranking.within_noise,
        });
        (self.on_step)(&self.record);
        Ok(())
    }

    fn rank(&mut self, observed: &[Observed]) -> Ranking {
        let objective = self.settings.objective;
        let usable = |&means: &TimeEnergy| objective.cost(means, means).is_some();
        self.scale = self
            .scale
            .or_else(|| observed.iter().map(means).find(usable));
        let mut ranked: Vec<(usize, Estimate)> = observed
            .iter()
            .enumerate()
            .filter_map(|(place, one)| Some((place, self.cost(one)?)))
            .collect();
        // The sort is stable, so an exact tie keeps the earlier value.
        ranked.sort_by(|a, b| a.1.mean.total_cmp(&b.1.mean));
        let apart = ranked
            .get(1)
            .and_then(|second| ranked[0].1.over(&second.1)?.significant());
        Ranking {
            order: ranked.into_iter().map(|(place, _)| place).collect(),
            within_noise: apart.map(|apart| !apart),
        }
    }

    fn cost(&self, observed: &Observed) -> Option<Estimate> {
        let scale = self.scale?;
        Estimate::of(
            &observed
                .samples
                .iter()
                .filter_map(|&sample| self.settings.objective.cost(sample, scale))
                .collect::<Vec<_>>(),
        )
    }

    fn candidate(&self, parameter: Option<&str>, point: Point, observed: &Observed) -> Candidate {
        let cost = self.cost(observed);
        let TimeEnergy { total_ms, energy_j } = means(observed);
        Candidate {
            label: parameter.map_or_else(|| self.space.label(&point), |name| point[name].clone()),
            parameters: point,
            samples: observed.samples.len(),
            cost: cost.map(|cost| cost.mean),
            cost_ci: cost.and_then(|cost| cost.ci),
            total_ms,
            energy_j,
            reason: if cost.is_some() {
                String::new()
            } else {
                observed.reason.clone()
            },
        }
    }

    /// The winner's own steps flatter it, since it won partly by luck: the speed-up is measured anew.
    fn conclude(mut self) -> anyhow::Result<Search> {
        if self.record.steps.is_empty() {
            self.step(None, std::iter::empty())?;
        }
        let last = &self.record.steps[self.record.steps.len() - 1];
        let winner = &last.candidates[last.winner];
        if winner.cost.is_none() {
            bail!(
                "no configuration of {} gave a result for the objective `{}`: {}",
                self.space.engine,
                self.settings.objective,
                winner.reason
            );
        }
        self.record.trials = self.tried.len();
        self.record.speedup = Some(1.0);
        if self.record.best != self.space.start {
            let stage = format!("search-{}-final", self.space.engine);
            let pair =
                self.evaluator
                    .observe(&stage, &[&self.space.start, &self.record.best], 1)?;
            let times = |observed: &Observed| {
                observed
                    .samples
                    .iter()
                    .filter_map(|sample| sample.total_ms)
                    .collect::<Vec<_>>()
            };
            let speedup = ratio(&times(&pair[0]), &times(&pair[1]));
            self.record.speedup = speedup.map(|ratio| ratio.value);
            self.record.speedup_ci = speedup.and_then(|ratio| ratio.ci);
        }
        Ok(self.record)
    }
}

fn means(observed: &Observed) -> TimeEnergy {
    let mean = |values: Vec<f64>| Estimate::of(&values).map(|estimate| estimate.mean);
    let samples = observed.samples.iter();
    TimeEnergy {
        total_ms: mean(
            samples
                .clone()
                .filter_map(|sample| sample.total_ms)
                .collect(),
        ),
        energy_j: mean(samples.filter_map(|sample| sample.energy_j).collect()),
    }
}

impl FromStr for Strategy {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = Self::ALL
            .iter()
            .find(|(_, name)| name.eq_ignore_ascii_case(text.trim()));
        found
            .map(|(strategy, _)| *strategy)
            .ok_or_else(|| unknown("strategy", text, Self::ALL.map(|(_, name)| name)))
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(Self::ALL[*self as usize].1)
    }
}

impl TryFrom<String> for Strategy {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Strategy> for String {
    fn from(strategy: Strategy) -> Self {
        strategy.to_string()
    }
}

#[cfg(test)]
mod tests;
