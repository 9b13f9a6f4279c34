//! The strategies, and the step that they are all made of.

use std::collections::HashSet;

use anyhow::bail;
use indexmap::IndexMap;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use wattmatch_results::{Candidate, Estimate, Performance, Search, SearchStep};

use super::ranking::Judge;
use super::space::{changed, key};
use super::{Evaluator, Observed, Point, Space};
use crate::experiment::{SearchSettings, Strategy};
use crate::fault::usage;
use crate::parameters::CPU_CLOCK;
use crate::plan::MAX_TRIALS;

/// Noise can keep a search moving among equals for ever.
const MOST_PASSES: usize = 5;

/// How many times the usual repeats a close pair gets.
const CLOSE_EFFORT: u32 = 3;
/// How many configurations get a closing run, while each turns out to be outside the limits.
const FINALISTS: usize = 3;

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
        limits: settings.limits(),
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
        judge: Judge {
            objective: settings.objective,
            limits: settings.limits(),
            scale: None,
        },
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

struct Walk<'a> {
    evaluator: &'a mut dyn Evaluator,
    space: &'a Space,
    settings: &'a SearchSettings,
    on_step: &'a mut dyn FnMut(&Search),
    budget: usize,
    record: Search,
    tried: HashSet<Vec<String>>,
    judge: Judge,
    /// The space's start, or the configuration that took its place because it could not run.
    start: Point,
}

impl Walk<'_> {
    fn greedy(&mut self, passes: usize) -> anyhow::Result<()> {
        let mut ends = HashSet::from([key(&self.space.start)]);
        for _ in 0..passes {
            for name in self.space.axes.keys() {
                self.vary(name)?;
                if self.is_stuck() && self.find_a_start(name)? {
                    self.vary(name)?;
                }
            }
            if !ends.insert(key(&self.record.best)) {
                break;
            }
        }
        Ok(())
    }

    fn vary(&mut self, name: &str) -> anyhow::Result<()> {
        let challengers = self.space.neighbours(&self.record.best, name);
        self.step(Some(name), challengers.into_iter())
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
        let (mut observed, beaten) = self.race(&stage, &points)?;
        let mut ranking = self.judge.rank(&points, &observed);
        if let [first, second, ..] = ranking.order[..]
            && ranking.within_noise == Some(true)
            && self.evaluator.stored().is_none()
            && !beaten.contains(&second)
        {
            let pair = [&points[first], &points[second]];
            let again = self.evaluator.observe(&stage, &pair, CLOSE_EFFORT)?;
            self.refuse_forfeit(&pair, &again)?;
            for (place, more) in [first, second].into_iter().zip(again) {
                observed[place] = more;
            }
            ranking = self.judge.rank(&points, &observed);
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

    /// Samples the points in rounds, and leaves behind those that are clearly beaten. Also returns their places.
    fn race(
        &mut self,
        stage: &str,
        points: &[Point],
    ) -> anyhow::Result<(Vec<Observed>, HashSet<usize>)> {
        let mut observed = vec![Observed::default(); points.len()];
        let mut running = Vec::from_iter(0..points.len());
        let mut beaten = HashSet::new();
        let repeats = if self.settings.samples_all || points.len() == 1 {
            0
        } else {
            self.evaluator.repeats()
        };
        // Looks after 2, 3, 5, 8, ... samples, and then takes the rest.
        let looks =
            std::iter::successors(Some(2u32), |samples| Some(samples + samples.div_ceil(2)));
        for samples in looks
            .take_while(|samples| *samples < repeats)
            .map(Some)
            .chain([None])
        {
            let these = Vec::from_iter(running.iter().map(|place| &points[*place]));
            let fresh = match samples {
                Some(samples) => self.evaluator.glance(stage, &these, samples)?,
                None => self.evaluator.observe(stage, &these, 1)?,
            };
            self.refuse_forfeit(&these, &fresh)?;
            for (place, fresh) in running.iter().zip(fresh) {
                observed[*place] = fresh;
            }
            if let (Some(_), Some(&best)) =
                (samples, self.judge.rank(points, &observed).order.first())
            {
                let is_beaten = |place: &mut usize| {
                    *place != best
                        && self
                            .judge
                            .is_beaten(&observed[*place], &observed[best], points.len())
                };
                beaten.extend(running.extract_if(.., is_beaten));
            }
        }
        Ok((observed, beaten))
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
        if let Some((point, lacking)) = each.find(|(_, one)| self.judge.lacks_readings(one)) {
            bail!(
                "the search cannot decide, as samples of {} lack a value for the objective `{}` or a limit ({}); {remedy}",
                self.space.label(point),
                self.settings.objective,
                lacking.reason
            );
        }
        Ok(())
    }

    fn candidate(&self, parameter: Option<&str>, point: Point, observed: &Observed) -> Candidate {
        let cost = self.judge.cost(observed);
        let miss = self.judge.miss(observed);
        let Performance {
            total_ms, energy_j, ..
        } = observed.means();
        let lowered = observed.lowered.iter();
        let lowered = lowered.map(|(name, value)| format!("ran at {name}={value}"));
        let remarks = Vec::from_iter(miss.iter().map(|miss| miss.text.clone()).chain(lowered));
        Candidate {
            label: match parameter {
                None => self.space.label(&point),
                Some(name) if self.space.is_joint(name) => {
                    format!("{} at {} MHz", point[name], point[CPU_CLOCK])
                }
                Some(name) => point[name].clone(),
            },
            outside: miss.is_some(),
            parameters: point,
            samples: observed.samples.len(),
            cost: cost.map(|cost| cost.mean),
            cost_ci: cost.and_then(|cost| cost.ci),
            // A paced pass takes as long as its packets do, so it has no place on a front.
            total_ms: total_ms.filter(|_| observed.means().latency_p99_us.is_none()),
            energy_j,
            reason: cost.map_or(observed.reason.clone(), |_| remarks.join(", ")),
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
        self.record.unmet = winner.outside.then(|| winner.reason.clone());
        self.record.trials = self.tried.len();
        self.record.speedup = Some(1.0);
        self.record.gain = Some(1.0);
        // The winner of a close call may be within the limits by luck, too.
        for finalist in self.finalists() {
            let label = self.space.label(&finalist);
            self.record.best = finalist;
            self.record.unmet = self.close()?;
            match &self.record.unmet {
                Some(miss) => self.record.passed_over.push(format!("{label} {miss}")),
                None => break,
            }
        }
        Ok(self.record)
    }

    /// The winner, and the next best within the limits as they were last measured.
    fn finalists(&self) -> Vec<Point> {
        let candidates = self.record.steps.iter().flat_map(|step| &step.candidates);
        let latest = IndexMap::<_, _>::from_iter(candidates.map(|one| (key(&one.parameters), one)));
        let mut inside = Vec::from_iter(
            latest
                .into_values()
                .filter(|one| !one.outside && one.cost.is_some()),
        );
        let place = |one: &Candidate| (one.parameters != self.record.best, one.cost);
        inside.sort_by(|a, b| {
            place(a)
                .partial_cmp(&place(b))
                .unwrap_or(std::cmp::Ordering::Equal)
        });
        inside
            .into_iter()
            .take(FINALISTS)
            .map(|one| one.parameters.clone())
            .collect()
    }

    /// Sets the winner against the start, and keeps the better. Returns how the winner misses the limits, if it does.
    fn close(&mut self) -> anyhow::Result<Option<String>> {
        if self.record.best == self.start {
            return Ok(None);
        }
        let points = [&self.start, &self.record.best];
        let stage = self.record.closing_stage();
        let stage = self.evaluator.own_stage(&stage, &points)?;
        let pair = self.evaluator.observe(&stage, &points, 1)?;
        self.refuse_forfeit(&points, &pair)?;
        if let Some(miss) = self.judge.miss(&pair[1]) {
            return Ok(Some(miss.text));
        }
        if pair[0].as_run(points[0]) == pair[1].as_run(points[1]) {
            return Ok(None);
        }
        let ratio = |[start, best]: [Option<Estimate>; 2]| start?.over(&best?);
        let costs = [0, 1].map(|side| self.judge.cost(&pair[side]));
        let is_start_inside = self.judge.miss(&pair[0]).is_none();
        let is_worse = match costs {
            [Some(start), Some(best)] => is_start_inside && best.mean > start.mean,
            [Some(_), None] if is_start_inside => true,
            [None, Some(_)] => false,
            [_, None] => bail!("the winner failed in its closing run: {}", pair[1].reason),
        };
        if is_worse {
            let start = self.start.clone();
            self.record.rejected = Some(std::mem::replace(&mut self.record.best, start));
            return Ok(None);
        }
        let flat_out_ms =
            |sample: Performance| sample.total_ms.filter(|_| sample.latency_p99_us.is_none());
        let speedup = ratio([0, 1].map(|side| pair[side].estimate(flat_out_ms)));
        self.record.speedup = speedup.map(|ratio| ratio.value);
        self.record.speedup_ci = speedup.and_then(|ratio| ratio.ci);
        self.record.gain = ratio(costs).map(|ratio| ratio.value);
        self.record.gain_ci = ratio(costs).and_then(|ratio| ratio.ci);
        Ok(None)
    }
}

#[cfg(test)]
mod tests;
