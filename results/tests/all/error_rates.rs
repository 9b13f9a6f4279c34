//! How often `compare` raises a false alarm, and how often it misses a real one.

use super::*;

/// A run of five samples, which all lie off their true time by the run's own drift.
fn run(rng: &mut ChaCha8Rng, ms: f64, noise: f64, drift: f64) -> Run {
    let level = ms * draw(rng, 1, 0.0, drift)[0].exp();
    let times = (1..).zip(draw(rng, 5, 0.0, noise));
    Run {
        samples: times
            .map(|(repeat, off)| sample("a", repeat, level * off.exp()))
            .collect(),
        manifest: manifest(),
        ..Run::default()
    }
}

/// The share of 1,000 comparisons whose verdict is one of `wanted`.
fn share(slowdown: f64, noise: f64, drift: f64, wanted: &[Verdict]) -> f64 {
    let mut rng = ChaCha8Rng::seed_from_u64(7);
    let hits = (0..1000).filter(|_| {
        let [a, b] = [10.0, 10.0 * slowdown].map(|ms| run(&mut rng, ms, noise, drift));
        wanted.contains(&Verdict::of(Comparison::of(&a, &b).pairs[0].time.unwrap()))
    });
    let share = hits.count() as f64 / 1000.0;
    println!("slowdown {slowdown}, noise {noise}, drift {drift}: {wanted:?} in {share}");
    share
}

#[test]
fn identical_runs_differ_in_at_most_seven_percent_of_trials() {
    for (noise, drift) in [
        (0.002, 0.02),
        (0.01, 0.0),
        (0.02, 0.02),
        (0.05, 0.04),
        (0.15, 0.1),
    ] {
        assert!(share(1.0, noise, drift, &[Verdict::Less, Verdict::More]) <= 0.07);
    }
}

#[test]
fn a_slowdown_of_a_quarter_is_caught_nine_times_in_ten_on_a_quiet_machine() {
    for (noise, drift) in [(0.005, 0.005), (0.02, 0.02), (0.04, 0.02)] {
        assert!(share(1.25, noise, drift, &[Verdict::More]) >= 0.9);
    }
}

#[test]
fn on_a_noisy_machine_that_slowdown_is_hardly_ever_called_noise() {
    assert!(share(1.25, 0.2, 0.1, &[Verdict::More, Verdict::TooNoisy]) >= 0.95);
    assert!(share(1.25, 0.06, 0.04, &[Verdict::WithinNoise]) <= 0.025);
    assert!(share(1.0, 0.2, 0.1, &[Verdict::TooNoisy]) >= 0.85);
}
