//! The trace of LEGaTO's deliverable D4.3, section 5.3: k-means jobs that arrive in four bursts.

use super::random::Rng;
use super::{Keys, is_generator};
use crate::Error;

const BURSTS: usize = 4;

/// For `synthetic:bursts`: each job's arrival in seconds and its iterations, in order of time. `None` for a file.
pub fn bursts(source: &str) -> Result<Option<Vec<(f64, usize)>>, Error> {
    if !is_generator(source) {
        return Ok(None);
    }
    let keys = Keys::of(source, "bursts", &["jobs", "seconds", "iterations", "seed"])?;
    let jobs = keys.number("jobs", 480, (1, 1_000_000))?;
    let period_s = keys.number("seconds", 600.0, (0.0, 1e6))? / BURSTS as f64;
    let most = keys.number("iterations", 1000_usize, (1, 100_000))?;
    let mut rng = Rng::new(keys.seed()?, 32);
    // A burst takes the first half of its period.
    let job = |job: usize| {
        (
            ((job * BURSTS / jobs) as f64 + rng.unit() / 2.0) * period_s,
            most - rng.below(most / 2 + 1),
        )
    };
    let mut all = Vec::from_iter((0..jobs).map(job));
    all.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(Some(all))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_default_is_the_papers() {
        let jobs = super::bursts("synthetic:bursts").unwrap().unwrap();
        for start in [0.0, 150.0, 300.0, 450.0] {
            assert_eq!(
                jobs.iter()
                    .filter(|job| (start..start + 75.0).contains(&job.0))
                    .count(),
                120
            );
        }
        assert!(jobs.len() == 480 && jobs.iter().all(|job| (500..=1000).contains(&job.1)));
    }
}
