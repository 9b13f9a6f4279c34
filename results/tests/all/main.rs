//! The crate through its public interface.

mod compare;
mod error_rates;
mod journal;
mod outputs;
mod reading;
mod stats;
mod tables;

use std::path::Path;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use wattmatch_results::*;

fn sample(engine: &str, repeat: u32, total_ms: f64) -> Sample {
    let parameters = [("overlap", "true"), ("chunk_mb", "0.5")].map(|(k, v)| (k.into(), v.into()));
    Sample {
        trial: Trial {
            trial_id: format!("t-{engine}"),
            machine: "board".into(),
            engine: engine.into(),
            traffic: "day".into(),
            parameters: parameters.into(),
            ..Trial::default()
        },
        repeat,
        measured: Measured {
            bytes: Some(5_000_000_000),
            total_ms: Some(total_ms),
            energy_j: Some(total_ms / 8.0),
            power_w: Some(125.0),
            energy_coverage: Coverage::Full,
            ..Measured::default()
        },
        metrics: [("states".into(), 12.5)].into(),
        ..Sample::default()
    }
}

fn manifest() -> Manifest {
    Manifest {
        parameters: vec!["overlap".into(), "chunk_mb".into()],
        metrics: vec![wattmatch_core::Metric::plain("states", "States")],
        finished: true,
        ..Manifest::default()
    }
}

/// Normal noise, by Box and Muller.
fn draw(rng: &mut ChaCha8Rng, n: usize, mean: f64, deviation: f64) -> Vec<f64> {
    let mut normal = || {
        (-2.0 * (1.0 - rng.random::<f64>()).ln()).sqrt()
            * (std::f64::consts::TAU * rng.random::<f64>()).cos()
    };
    (0..n).map(|_| mean + deviation * normal()).collect()
}

fn start(dir: &Path) -> (Journal, Vec<Sample>) {
    Journal::lock(dir).unwrap().start(&manifest()).unwrap()
}

/// A folder in memory where there is one, so that syncing costs nothing.
fn folder() -> tempfile::TempDir {
    tempfile::tempdir_in("/dev/shm")
        .or_else(|_| tempfile::tempdir())
        .unwrap()
}

#[track_caller]
fn refused<T: std::fmt::Debug>(result: Result<T, Error>, words: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(
        words.iter().all(|word| message.contains(word)),
        "no {words:?} in: {message}"
    );
}
