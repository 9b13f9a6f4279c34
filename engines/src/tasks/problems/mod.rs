//! What is computed. Each problem has a graph of tasks, and a plain way to its answer that shares no code with those.

mod kmeans;
mod pipeline;
mod product;

use std::sync::{Arc, Mutex, MutexGuard};

use serde::{Deserialize, Serialize};
use wattmatch_datasets::flows::Packets;
use wattmatch_datasets::{Matrices, PatternSet, Points};

use super::Work;
use super::faults::Blocks;
use crate::{Config, EngineError};
pub use kmeans::KMeans;
use pipeline::Pipeline;
use product::Product;

/// A result, in short.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    /// Of a pipeline.
    pub matches: Option<u64>,
    /// Of all the result, in its order.
    pub checksum: u64,
}

impl Answer {
    /// Each step is one-to-one, so a change to any one value changes the checksum.
    fn of(values: impl IntoIterator<Item = u64>) -> Self {
        let step = |sum: u64, value: u64| {
            (sum.rotate_left(23) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        Self {
            matches: None,
            checksum: values.into_iter().fold(1, step),
        }
    }
}

/// An input of the job.
#[derive(Clone)]
pub enum Problem {
    /// A tiled matrix product.
    Product(Arc<Matrices>),
    /// k-means.
    KMeans(Arc<Points>),
    /// A firewall, and behind it a matcher of these literals.
    Pipeline(Arc<Packets>, Arc<PatternSet>),
}

impl Problem {
    /// The right answer.
    pub fn reference(&self) -> Result<Answer, EngineError> {
        Ok(match self {
            Self::Product(matrices) => product::reference(matrices),
            Self::KMeans(points) => {
                KMeans::references(points, points.iterations)[points.iterations - 1]
            }
            Self::Pipeline(packets, patterns) => pipeline::reference(packets, patterns)?,
        })
    }

    /// An upper estimate of the bytes that its tasks need beside the input.
    pub fn memory_needed(&self, config: &Config, workers: usize) -> u64 {
        const TASK_BYTES: u64 = 256;
        let block_bytes = config.integer("block_bytes").unwrap_or(1);
        match self {
            Self::Product(matrices) => {
                let edge = product::edge(matrices, block_bytes as usize);
                let tiles = matrices.order.div_ceil(edge) as u64;
                12 * (tiles * edge as u64).pow(2) + TASK_BYTES * tiles.pow(3)
            }
            Self::KMeans(points) => {
                let sums = 8 * points.clusters * (points.dimensions + 1) * (workers + 4);
                (sums + 4 * points.count()) as u64 + 2 * TASK_BYTES * points.iterations as u64
            }
            Self::Pipeline(packets, patterns) => {
                let matcher = (1 << 20) + 256 * patterns.len() as u64;
                let batches =
                    (packets.payloads.len() as u64 / block_bytes).min(packets.headers.len() as u64);
                matcher * workers as u64
                    + 128 * packets.headers.len() as u64
                    + 3 * TASK_BYTES * batches
            }
        }
    }

    /// Its tasks, for so many workers.
    pub fn work(&self, config: &Config, workers: usize) -> Result<Arc<dyn Work>, EngineError> {
        let block_bytes = config.integer("block_bytes")? as usize;
        let width = config.integer("width").ok().filter(|width| *width > 0);
        let width = width.map_or(workers, |width| width as usize);
        Ok(match self {
            Self::Product(matrices) => Arc::new(Product::new(matrices, block_bytes)),
            Self::KMeans(points) => {
                Arc::new(KMeans::new(Arc::clone(points), block_bytes, width, workers))
            }
            Self::Pipeline(packets, patterns) => Arc::new(Pipeline::new(
                Arc::clone(packets),
                patterns,
                block_bytes,
                workers,
            )?),
        })
    }

    /// The same as a series of blocks, between which it can be checkpointed.
    pub fn blocks(&self, config: &Config) -> Result<Box<dyn Blocks>, EngineError> {
        let block_bytes = config.integer("block_bytes")? as usize;
        Ok(match self {
            Self::KMeans(points) => Box::new(KMeans::new(Arc::clone(points), block_bytes, 1, 1)),
            Self::Pipeline(packets, patterns) => Box::new(Pipeline::new(
                Arc::clone(packets),
                patterns,
                block_bytes,
                1,
            )?),
            Self::Product(_) => {
                let reason = "`resilient` runs k-means and scans; use synthetic:points or packets";
                return Err(EngineError::Unsupported(reason.into()));
            }
        })
    }
}

/// Data that the graph gives to one task at a time, so nobody ever waits for it.
fn own<T>(data: &Mutex<T>) -> MutexGuard<'_, T> {
    data.try_lock().expect("a scheduler broke a dependency")
}
