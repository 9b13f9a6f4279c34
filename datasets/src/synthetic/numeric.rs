//! The inputs of the `tasks` job that are numbers. All are small integers, so every order of summing gives the same result.

use super::Keys;
use super::random::Rng;
use crate::{Error, TrafficSpec};

const MOST_COORDINATES: usize = 1 << 28;

/// Two square matrices to multiply.
#[derive(Clone, Debug)]
pub struct Matrices {
    /// Their rows, and their columns.
    pub order: usize,
    /// Each row by row, with entries from -4 to 4.
    pub factors: [Vec<i8>; 2],
}

/// Points to cluster by k-means. The first ones are the first centres.
#[derive(Clone, Debug)]
pub struct Points {
    /// The coordinates of each.
    pub dimensions: usize,
    /// The k of k-means: at most 256, and no more than the points.
    pub clusters: usize,
    /// How often points are assigned and centres moved.
    pub iterations: usize,
    /// Point by point.
    pub coordinates: Vec<u8>,
}

fn keys<'a>(spec: &'a TrafficSpec, kind: &str, known: &[&str]) -> Result<Option<Keys<'a>>, Error> {
    if spec.generator().as_deref() != Some(kind) {
        return Ok(None);
    }
    crate::flows::plain::check_traffic(spec)?;
    Keys::of(&spec.source, kind, known).map(Some)
}

impl Matrices {
    /// `None` unless the source is `synthetic:matrices`.
    pub fn generate(spec: &TrafficSpec) -> Result<Option<Self>, Error> {
        let Some(keys) = keys(spec, "matrices", &["order", "seed"])? else {
            return Ok(None);
        };
        let order = keys.number("order", 512, (1, 4096))?;
        let mut rng = Rng::new(keys.seed()?, 30);
        let factors =
            [(); 2].map(|()| (0..order * order).map(|_| rng.below(9) as i8 - 4).collect());
        Ok(Some(Self { order, factors }))
    }
}

impl Points {
    /// `None` unless the source is `synthetic:points`.
    pub fn generate(spec: &TrafficSpec) -> Result<Option<Self>, Error> {
        let known = ["count", "dimensions", "clusters", "iterations", "seed"];
        let Some(keys) = keys(spec, "points", &known)? else {
            return Ok(None);
        };
        let dimensions = keys.number("dimensions", 32, (1, 1024))?;
        let count = keys.number("count", 65_536, (1, MOST_COORDINATES / dimensions))?;
        let clusters = keys.number("clusters", count.min(16), (1, count.min(256)))?;
        let mut rng = Rng::new(keys.seed()?, 31);
        // The clouds overlap, so that points go on changing sides for many iterations.
        let middles = Vec::from_iter((0..clusters * dimensions).map(|_| rng.below(48)));
        let mut coordinates = Vec::with_capacity(count * dimensions);
        for _ in 0..count {
            let middle = &middles[rng.below(clusters) * dimensions..][..dimensions];
            coordinates.extend(middle.iter().map(|at| (at + rng.below(208)) as u8));
        }
        Ok(Some(Self {
            dimensions,
            clusters,
            iterations: keys.number("iterations", 10, (1, 100_000))?,
            coordinates,
        }))
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.coordinates.len() / self.dimensions
    }
}
