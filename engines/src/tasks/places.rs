//! Where a task can run. A place is a cluster of like cores and a width: its first so many cores.

use std::ops::Range;

use super::GIVEN_WATTS;
use crate::{Config, EngineError};

/// Like cores.
#[derive(Clone, Debug)]
pub(super) struct Cluster {
    pub workers: Range<usize>,
    pub is_slow: bool,
    /// How many times as long its blocks are made to take.
    pub slowdown: f64,
}

impl Cluster {
    /// The powers of two, and all its cores.
    pub fn widths(&self) -> impl Iterator<Item = usize> + use<> {
        let cores = self.workers.len();
        let powers = (0..usize::BITS).map(|power| 1 << power);
        powers
            .take_while(move |&width| width < cores)
            .chain([cores])
    }
}

/// The cores of a trial, with a worker for each. The fast ones come first.
#[derive(Clone, Debug)]
pub struct Cores {
    pub(super) cpus: Vec<usize>,
    pub(super) clusters: Vec<Cluster>,
}

impl Cores {
    /// Groups `cpus`, of which there is at least one, by whether the machine or `config` makes them slow.
    pub fn new(cpus: &[usize], slow_cpus: &[usize], config: &Config) -> Self {
        let slowdown = config.number("slowdown").unwrap_or(1.0);
        let slowed = config.integer("slowed_cores").unwrap_or(1) as usize;
        let sort = |cpu: &usize| (slowdown > 1.0 && *cpu < slowed, slow_cpus.contains(cpu));
        let mut cpus = cpus.to_vec();
        cpus.sort_by_key(sort);
        let mut start = 0;
        let cluster = |alike: &[usize]| {
            let (is_slowed, is_little) = sort(&alike[0]);
            start += alike.len();
            Cluster {
                workers: start - alike.len()..start,
                is_slow: is_slowed || is_little,
                slowdown: if is_slowed { slowdown } else { 1.0 },
            }
        };
        let clusters = cpus
            .chunk_by(|a, b| sort(a) == sort(b))
            .map(cluster)
            .collect();
        Self { cpus, clusters }
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.cpus.len()
    }

    /// The cores of each place.
    pub fn places(&self) -> impl Iterator<Item = &[usize]> {
        self.each_place()
            .map(|(cluster, width)| &self.cpus[cluster.workers.start..][..width])
    }

    fn each_place(&self) -> impl Iterator<Item = (&Cluster, usize)> {
        let clusters = self.clusters.iter();
        clusters.flat_map(|cluster| cluster.widths().map(move |width| (cluster, width)))
    }

    pub(super) fn cluster_of(&self, worker: usize) -> &Cluster {
        let found = self
            .clusters
            .iter()
            .find(|cluster| cluster.workers.contains(&worker));
        found.expect("every worker is in a cluster")
    }

    pub(super) fn pin(&self, worker: usize) {
        let mut set = rustix::thread::CpuSet::new();
        set.set(self.cpus[worker]);
        rustix::thread::sched_setaffinity(None, &set).expect("a trial's cores may be used");
    }
}

/// What the machine draws.
#[derive(Clone, Debug, PartialEq)]
pub struct Watts {
    /// With no core busy.
    pub idle: f64,
    /// With each of [`Cores::places`] busy by itself.
    pub places: Vec<f64>,
}

impl Watts {
    /// Those that `config` gives, if any.
    pub fn given(cores: &Cores, config: &Config) -> Result<Option<Self>, EngineError> {
        let given = GIVEN_WATTS.map(|name| config.number(name).unwrap_or(0.0));
        if given == [0.0; 3] {
            return Ok(None);
        }
        let of_place = |(cluster, width): (&Cluster, usize)| {
            let which = 1 + usize::from(cluster.is_slow);
            let lacking = || {
                EngineError::Unsupported(format!(
                    "give `{}` too, or none of the watts",
                    GIVEN_WATTS[which]
                ))
            };
            (given[which] > 0.0)
                .then(|| given[0] + given[which] * width as f64)
                .ok_or_else(lacking)
        };
        let places = cores.each_place().map(of_place).collect::<Result<_, _>>()?;
        Ok(Some(Self {
            idle: given[0],
            places,
        }))
    }
}
