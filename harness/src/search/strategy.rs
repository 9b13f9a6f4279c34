//! The strategies, and the step that they are all made of.

use std::collections::HashSet;

use anyhow::bail;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;
use wattmatch_core::words;
use wattmatch_results::{Candidate, Estimate, Search, SearchStep, TimeEnergy};

use super::space::key;
use super::{Evaluator, Observed, Point, Space};
use crate::experiment::SearchSettings;
use crate::fault::usage;
use crate::plan::MAX_TRIALS;

/// Noise can keep a search moving among equals for ever.
const MOST_PASSES: usize = 5;

/// How many times the usual repeats a close pair gets.
const CLOSE_EFFORT: u32 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    /// One parameter at a time, keeping the best.
    #[default]
    Greedy,
    /// Greedy, repeated until a pass changes nothing.
    Stable,
    Random,
    Grid,
}

words!(Strategy, "strategy": Greedy "greedy", Stable "stable", Random "random", Grid "grid");

impl Strategy {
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
        start: space.start.clone(),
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
    /// The space's start, or the configuration that took its place because it could not run.
    start: Point,
}

impl Walk<'_> {
    fn greedy(&mut self, passes: usize) -> anyhow::Result<()> {
        let mut ends = HashSet::from([key(&self.space.start)]);
        for _ in 0..passes {
            for (name, values) in &self.space.axes {
                self.vary(name, values)?;
                if self.is_stuck() && self.find_a_start(name)? {
                    self.vary(name, values)?;
                }
            }
            if !ends.insert(key(&self.record.best)) {
                break;
            }
        }
        Ok(())
    }

    fn vary(&mut self, name: &str, values: &[String]) -> anyhow::Result<()> {
        let incumbent = self.record.best.clone();
        let challengers = values.iter().map(|value| changed(&incumbent, name, value));
        self.step(Some(name), challengers)
    }

    /// Whether the first step has been taken, and none of its configurations ran.
    fn is_stuck(&self) -> bool {
        matches!(&self.record.steps[..], [step] if step.candidates[step.winner].cost.is_none())
    }

    /// Moves the start to the first configuration that runs and differs from it in one parameter
    /// other than `tried`. Otherwise every step before that parameter's would decide nothing.
    fn find_a_start(&mut self, tried: &str) -> anyhow::Result<bool> {
        let stage = format!("search-{}-start", self.space.engine);
        for (name, values) in self.space.axes.iter().filter(|(name, _)| *name != tried) {
            for value in values {
                let point = changed(&self.space.start, name, value);
                if point != self.space.start
                    && self.evaluator.offers(&point)
                    && !self.evaluator.observe(&stage, &[&point], 1)?[0]
                        .samples
                        .is_empty()
                {
                    self.tried = HashSet::from([key(&point)]);
                    self.record.best.clone_from(&point);
                    self.start = point;
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn random(&mut self, seed: u64) -> anyhow::Result<()> {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        if let Some(mut points) = self.stored_points() {
            points.shuffle(&mut random);
            return self.step(None, points.into_iter());
        }
        let space = self.space;
        // Drawn as u32, so that a 32-bit board picks the same configurations.
        let draw = || space.point(|count| random.random_range(0..count as u32) as usize);
        self.step(None, std::iter::repeat_with(draw))
    }

    fn grid(&mut self) -> anyhow::Result<()> {
        match self.stored_points() {
            Some(points) => self.step(None, points.into_iter()),
            None => self.step(None, self.space.points()),
        }
    }

    fn stored_points(&self) -> Option<Vec<Point>> {
        let mut points = self.evaluator.stored()?.to_vec();
        points.retain(|point| self.space.contains(point));
        Some(points)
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
        let number = self.record.steps.len() + 1;
        let stage = format!("search-{}-{number}", self.space.engine);
        let all = Vec::from_iter(&points);
        let mut observed = self.evaluator.observe(&stage, &all, 1)?;
        self.refuse_forfeit(&all, &observed)?;
        let mut ranking = self.rank(&points, &observed);
        if let [first, second, ..] = ranking.order[..]
            && ranking.within_noise == Some(true)
            && self.evaluator.stored().is_none()
        {
            let pair = [&points[first], &points[second]];
            let again = self.evaluator.observe(&stage, &pair, CLOSE_EFFORT)?;
            self.refuse_forfeit(&pair, &again)?;
            for (place, more) in [first, second].into_iter().zip(again) {
                observed[place] = more;
            }
            ranking = self.rank(&points, &observed);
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

    /// Whether a configuration ran, and yet some of its samples lack what the objective needs.
    fn lacks_readings(&self, observed: &Observed) -> bool {
        let lacks = |&sample: &TimeEnergy| self.settings.objective.cost(sample, sample).is_none();
        observed.samples.iter().any(lacks)
    }

    /// Stops the search where a lost sensor, and not the configurations, would pick the winner.
    fn refuse_forfeit(&self, points: &[&Point], observed: &[Observed]) -> anyhow::Result<()> {
        // Saved rows cannot be taken again, so there a challenger with too few is only passed over.
        let (count, remedy) = match self.evaluator.stored() {
            Some(_) => (1, "start elsewhere with --set, or use --objective time"),
            None => (
                points.len(),
                "once the sensors work, the same command goes on",
            ),
        };
        let mut each = points.iter().zip(observed).take(count);
        if let Some((point, lacking)) = each.find(|(_, one)| self.lacks_readings(one)) {
            bail!(
                "the search cannot decide, as samples of {} lack a value for the objective `{}` ({}); {remedy}",
                self.space.label(point),
                self.settings.objective,
                lacking.reason
            );
        }
        Ok(())
    }

    fn rank(&mut self, points: &[Point], observed: &[Observed]) -> Ranking {
        let objective = self.settings.objective;
        let usable = |&means: &TimeEnergy| objective.cost(means, means).is_some();
        self.scale = self
            .scale
            .or_else(|| observed.iter().map(Observed::means).find(usable));
        // Configurations that ran alike differ only by noise. The one that ran as it was asked to
        // stands for them, or else the first.
        let mut places = Vec::from_iter(0..points.len());
        places.retain(|&place| !observed[place].samples.is_empty());
        places.sort_by_key(|&place| !observed[place].lowered.is_empty());
        let mut seen = HashSet::new();
        places.retain(|&place| seen.insert(observed[place].as_run(&points[place])));
        places.sort_unstable();
        let mut ranked: Vec<(usize, Estimate)> = places
            .into_iter()
            .filter_map(|place| Some((place, self.cost(&observed[place])?)))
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
        let scale = self.scale.filter(|_| !self.lacks_readings(observed))?;
        observed.estimate(|sample| self.settings.objective.cost(sample, scale))
    }

    fn candidate(&self, parameter: Option<&str>, point: Point, observed: &Observed) -> Candidate {
        let cost = self.cost(observed);
        let TimeEnergy { total_ms, energy_j } = observed.means();
        let lowered = observed.lowered.iter();
        let lowered = Vec::from_iter(lowered.map(|(name, value)| format!("ran at {name}={value}")));
        Candidate {
            label: parameter.map_or_else(|| self.space.label(&point), |name| point[name].clone()),
            parameters: point,
            samples: observed.samples.len(),
            cost: cost.map(|cost| cost.mean),
            cost_ci: cost.and_then(|cost| cost.ci),
            total_ms,
            energy_j,
            reason: cost.map_or(observed.reason.clone(), |_| lowered.join(", ")),
        }
    }

    /// The winner's own steps flatter it, since it won partly by luck: its gain is measured anew.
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
        self.record.gain = Some(1.0);
        if self.record.best == self.start {
            return Ok(self.record);
        }
        let points = [&self.start, &self.record.best];
        let stage = format!("search-{}-final", self.space.engine);
        let stage = self.evaluator.own_stage(&stage, &points)?;
        let pair = self.evaluator.observe(&stage, &points, 1)?;
        self.refuse_forfeit(&points, &pair)?;
        if pair[0].as_run(points[0]) == pair[1].as_run(points[1]) {
            return Ok(self.record);
        }
        let ratio = |[start, best]: [Option<Estimate>; 2]| start?.over(&best?);
        let costs = [0, 1].map(|side| self.cost(&pair[side]));
        let is_worse = match costs {
            [Some(start), Some(best)] => best.mean > start.mean,
            [Some(_), None] => true,
            [None, Some(_)] => false,
            [None, None] => bail!("the winner failed in its closing run: {}", pair[1].reason),
        };
        if is_worse {
            let start = self.start.clone();
            self.record.rejected = Some(std::mem::replace(&mut self.record.best, start));
            return Ok(self.record);
        }
        let speedup = ratio([0, 1].map(|side| pair[side].estimate(|sample| sample.total_ms)));
        self.record.speedup = speedup.map(|ratio| ratio.value);
        self.record.speedup_ci = speedup.and_then(|ratio| ratio.ci);
        self.record.gain = ratio(costs).map(|ratio| ratio.value);
        self.record.gain_ci = ratio(costs).and_then(|ratio| ratio.ci);
        Ok(self.record)
    }
}

fn changed(point: &Point, name: &str, value: &str) -> Point {
    let mut point = point.clone();
    point[name] = value.into();
    point
}

impl Observed {
    /// Stands for the configuration that really ran when `point` was asked for.
    fn as_run(&self, point: &Point) -> Vec<String> {
        let mut point = point.clone();
        point.extend(self.lowered.clone());
        key(&point)
    }

    fn estimate(&self, value: impl Fn(TimeEnergy) -> Option<f64>) -> Option<Estimate> {
        let samples = self.samples.iter().copied();
        Estimate::of(&Vec::from_iter(samples.filter_map(value)))
    }

    fn means(&self) -> TimeEnergy {
        TimeEnergy {
            total_ms: self.estimate(|s| s.total_ms).map(|e| e.mean),
            energy_j: self.estimate(|s| s.energy_j).map(|e| e.mean),
        }
    }
}

#[cfg(test)]
mod tests;
