//! Which configurations are better: those within the limits by their cost, and then the nearest.

use std::collections::HashSet;

use wattmatch_results::{Allowance, Estimate, Limits, Miss, Objective, Performance};

use super::space::key;
use super::{Observed, Point};

/// A candidate is clearly beaten once it is surely worse than the best by this factor, or misses a limit by it.
const CLEARLY: f64 = 1.1;

pub struct Ranking {
    /// The places of the candidates that have a cost, best first.
    pub order: Vec<usize>,
    /// Whether the first two are within noise of each other.
    pub within_noise: Option<bool>,
}

pub struct Judge {
    pub objective: Objective,
    pub limits: Limits,
    /// The means of the first configuration that gave a cost: usually the start.
    pub scale: Option<Performance>,
}

impl Judge {
    /// Whether a configuration ran, and yet some of its samples lack what the objective or a limit needs.
    pub fn lacks_readings(&self, observed: &Observed) -> bool {
        let lacks = |&sample: &Performance| {
            self.objective.cost(sample, sample).is_none() || !self.limits.can_judge(sample)
        };
        observed.samples.iter().any(lacks)
    }

    pub fn cost(&self, observed: &Observed) -> Option<Estimate> {
        let scale = self.scale.filter(|_| !self.lacks_readings(observed))?;
        observed.estimate(|sample| self.objective.cost(sample, scale))
    }

    pub fn miss(&self, observed: &Observed) -> Option<Miss> {
        self.limits.miss(observed.means())
    }

    pub fn rank(&mut self, points: &[Point], observed: &[Observed]) -> Ranking {
        let objective = self.objective;
        let usable = |&means: &Performance| objective.cost(means, means).is_some();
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
        let judged = |place: usize| {
            Some((
                place,
                self.miss(&observed[place]),
                self.cost(&observed[place])?,
            ))
        };
        let mut ranked = Vec::from_iter(places.into_iter().filter_map(judged));
        // The sort is stable, so an exact tie keeps the earlier value.
        ranked.sort_by(|a, b| {
            a.1.partial_cmp(&b.1)
                .unwrap_or(std::cmp::Ordering::Equal)
                .then(a.2.mean.total_cmp(&b.2.mean))
        });
        let second = ranked.get(1).filter(|(_, miss, _)| miss.is_none());
        let apart = second.and_then(|second| ranked[0].2.over(&second.2)?.significant());
        Ranking {
            order: ranked.into_iter().map(|(place, ..)| place).collect(),
            within_noise: apart.map(|apart| !apart),
        }
    }

    /// Whether more samples of `other` could not make it the winner of `count` candidates.
    pub fn is_beaten(&self, other: &Observed, best: &Observed, count: usize) -> bool {
        let all = |observed: &Observed, holds: &dyn Fn(Option<Miss>) -> bool| {
            observed
                .samples
                .iter()
                .all(|sample| holds(self.limits.miss(*sample)))
        };
        let is_far_outside = |observed| {
            all(observed, &|miss| {
                miss.is_some_and(|miss| miss.fell_behind || miss.factor > CLEARLY)
            })
        };
        if is_far_outside(other) {
            return true;
        }
        // A leader that may yet fall outside beats nobody.
        let allowance = Allowance {
            picked_from: count,
            drift: false,
        };
        let ratio = self
            .cost(other)
            .zip(self.cost(best))
            .and_then(|(other, best)| other.over_allowing(&best, allowance)?.ci);
        all(best, &|miss| miss.is_none()) && ratio.is_some_and(|(low, _)| low > CLEARLY)
    }
}

impl Observed {
    /// Stands for the configuration that really ran when `point` was asked for.
    pub(super) fn as_run(&self, point: &Point) -> Vec<String> {
        let mut point = point.clone();
        point.extend(self.lowered.clone());
        key(&point)
    }

    pub(super) fn estimate(&self, value: impl Fn(Performance) -> Option<f64>) -> Option<Estimate> {
        let samples = self.samples.iter().copied();
        Estimate::of(&Vec::from_iter(samples.filter_map(value)))
    }

    pub(super) fn means(&self) -> Performance {
        let mean = |value: fn(Performance) -> Option<f64>| {
            self.estimate(value).map(|estimate| estimate.mean)
        };
        Performance {
            total_ms: mean(|s| s.total_ms),
            energy_j: mean(|s| s.energy_j),
            throughput: mean(|s| s.throughput.map(f64::recip)).map(f64::recip),
            power_w: mean(|s| s.power_w),
            latency_p99_us: mean(|s| s.latency_p99_us),
            fell_behind: self.samples.iter().any(|s| s.fell_behind),
        }
    }
}
