use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

fn ratio(a: &[f64], b: &[f64]) -> Option<Ratio> {
    Estimate::of(a)?.over(&Estimate::of(b)?)
}

/// Normal noise, by Box and Muller.
fn draw(rng: &mut ChaCha8Rng, n: usize, mean: f64, deviation: f64) -> Vec<f64> {
    let mut normal = || {
        (-2.0 * (1.0 - rng.random::<f64>()).ln()).sqrt()
            * (std::f64::consts::TAU * rng.random::<f64>()).cos()
    };
    (0..n).map(|_| mean + deviation * normal()).collect()
}

#[track_caller]
fn assert_covers(truth: f64, mut interval: impl FnMut(&mut ChaCha8Rng) -> (f64, f64)) {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let hits = (0..4000)
        .map(|_| interval(&mut rng))
        .filter(|(low, high)| (*low..=*high).contains(&truth))
        .count();
    assert!(
        (0.93..=0.97).contains(&(hits as f64 / 4000.0)),
        "{hits} of 4000"
    );
}

#[test]
fn intervals_of_means_cover_the_truth() {
    for n in [2, 3, 5, 10, 50] {
        assert_covers(100.0, |rng| {
            Estimate::of(&draw(rng, n, 100.0, 5.0)).unwrap().ci.unwrap()
        });
    }
}

#[test]
fn intervals_of_ratios_cover_the_truth() {
    for (n, m, deviation) in [(5, 5, 2.0), (3, 5, 1.0), (10, 4, 6.0), (40, 40, 8.0)] {
        assert_covers(3.0, |rng| {
            ratio(&draw(rng, n, 150.0, 5.0), &draw(rng, m, 50.0, deviation))
                .unwrap()
                .ci
                .unwrap()
        });
    }
}

#[test]
fn intervals_agree_with_tables_of_t() {
    for (n, t) in [
        (2, 12.7062),
        (6, 2.5706),
        (30, 2.0452),
        (32, 2.0395),
        (1000, 1.9623),
    ] {
        // With values of -1 and 1, the standard error is one over the root of n - 1.
        let values: Vec<_> = (0..n).map(|i| f64::from(i % 2 * 2 - 1)).collect();
        let found = Estimate::of(&values).unwrap().half_width().unwrap() * f64::from(n - 1).sqrt();
        assert!((found - t).abs() < 1e-4, "{n}: {found}");
    }
}

#[test]
fn a_running_mean_has_the_interval_of_its_values() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for (mean, deviation) in [(100.0, 5.0), (1e6, 0.1)] {
        let mut values = draw(&mut rng, 50, mean, deviation);
        values[7] = f64::NAN;
        let mut running = RunningMean::default();
        running.push(values[0]);
        assert_eq!(running.relative_half_width(), None);
        for last in 1..values.len() {
            running.push(values[last]);
            let whole = Estimate::of(&values[..=last]).unwrap();
            let expected = whole.half_width().unwrap() / whole.mean;
            assert!((running.relative_half_width().unwrap() / expected - 1.0).abs() < 1e-6);
        }
    }
}

#[test]
fn too_little_gives_no_interval() {
    assert_eq!(Estimate::of(&[f64::NAN]), None);
    assert_eq!(
        Estimate::of(&[3.0]),
        Some(Estimate {
            n: 1,
            mean: 3.0,
            median: 3.0,
            ci: None
        })
    );
    assert_eq!(
        ratio(&[6.0], &[2.0, 4.0]).map(|r| (r.value, r.significant())),
        Some((2.0, None))
    );
    assert_eq!(ratio(&[1.0, 2.0], &[0.0, 0.0]), None);
    assert_eq!(
        ratio(&[0.1; 3], &[0.1; 7]).unwrap().significant(),
        Some(false)
    );
}

#[test]
fn the_front_is_what_nothing_beats() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    for _ in 0..200 {
        let points: Vec<(f64, f64)> = (0..12)
            .map(|_| (rng.random_range(0..6).into(), rng.random_range(0..6).into()))
            .collect();
        let beaten = |p: (f64, f64)| points.iter().any(|q| *q != p && q.0 <= p.0 && q.1 <= p.1);
        let mut front = pareto_front(&points);
        front.sort();
        assert_eq!(
            front,
            (0..12).filter(|i| !beaten(points[*i])).collect::<Vec<_>>()
        );
    }
}

#[test]
fn summaries_keep_outliers_and_drop_what_failed() {
    let mut samples: Vec<_> = (1..)
        .zip([10.0, 10.1, 9.9, 20.0, 10.0, 999.0])
        .map(|(r, ms)| sample("a", r, ms))
        .collect();
    samples[5].status = Status::Timeout;
    samples[0].measured.throttled = Some(true);
    samples[3].measured.energy_coverage = Coverage::Partial;
    samples.extend([
        sample("b", 1, 1.0),
        Sample {
            status: Status::Wrong,
            ..sample("b", 2, 1.0)
        },
        sample("a", 1, 50.0),
    ]);
    samples[8].trial.machine = "other".into();
    let [here, there] = &summarize(&manifest(), &samples)[..] else {
        panic!("expected `a` on two machines")
    };
    assert_eq!(
        (here.samples, here.throttled, &here.outliers[..]),
        (5, 1, &[4][..])
    );
    assert_eq!(
        here.total_ms.map(|e| (e.mean, e.median)),
        Some((12.0, 10.0))
    );
    assert_eq!(here.energy_j.map(|e| (e.n, e.mean)), Some((4, 1.25)));
    assert_eq!(
        (there.total_ms.unwrap().mean, there.metrics["states"].mean),
        (50.0, 12.5)
    );
}
