use super::*;

fn ratio(a: &[f64], b: &[f64]) -> Option<Ratio> {
    Estimate::of(a)?.over(&Estimate::of(b)?)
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
        let found = Estimate::of(&values).unwrap().ci.unwrap().1 * f64::from(n - 1).sqrt();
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
            let expected = whole.ci.unwrap().1 / whole.mean - 1.0;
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
            ci: None,
            error: None,
            accuracy: 0.0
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

#[test]
fn a_positive_quantity_has_a_positive_interval_also_in_print() {
    for values in [[10.0, 12.0], [1.0, 900.0]] {
        let estimate = Estimate::of(&values).unwrap();
        let (low, high) = estimate.ci.unwrap();
        assert!(low > 0.0 && (low * high / estimate.mean.powi(2) - 1.0).abs() < 1e-9);
        let printed = Number::from(estimate).to_string();
        let bound = printed.split(['[', ',']).nth(1).unwrap();
        assert!(bound.parse::<f64>().unwrap() > 0.0, "{printed}");
    }
}

#[test]
fn a_rate_is_the_work_over_the_mean_time() {
    let manifest = Manifest {
        metrics: vec![
            serde_json::from_str(
                r#"{"name": "pps", "label": "", "unit": "packets/s", "direction": "higher"}"#,
            )
            .unwrap(),
        ],
        ..manifest()
    };
    let samples = (1..).zip([8.0, 8.0, 8.0, 8.0, 28.0]).map(|(repeat, ms)| {
        let mut sample = sample("a", repeat, ms);
        sample.measured.throughput_mb_s = Some(1200.0 / ms);
        sample.metrics.insert("pps".into(), 2400.0 / ms);
        sample
    });
    let summary = &summarize(&manifest, &Vec::from_iter(samples))[0];
    let (time, rate) = (summary.total_ms.unwrap(), summary.throughput_mb_s.unwrap());
    assert!((rate.mean - 100.0).abs() < 1e-9 && (summary.metrics["pps"].mean - 200.0).abs() < 1e-9);
    assert!((rate.ci.unwrap().0 * time.ci.unwrap().1 - 1200.0).abs() < 1e-6);
}

#[test]
fn an_energy_has_no_more_digits_than_its_sensor_supports() {
    let samples = [sample("a", 1, 987.654), sample("a", 2, 987.655)];
    let printed = |accuracy| {
        let rails = vec![Rail {
            in_total: true,
            ..Rail::default()
        }];
        let sensors = vec![Sensor {
            accuracy,
            rails,
            ..Sensor::default()
        }];
        let machines = vec![Machine {
            name: "board".into(),
            sensors,
            ..Machine::default()
        }];
        let summary = &summarize(
            &Manifest {
                machines,
                ..manifest()
            },
            &samples,
        )[0];
        [summary.total_ms, summary.energy_j].map(|e| Number::from(e.unwrap()).value_text())
    };
    assert_eq!(printed(0.0), ["987.65", "123"]);
    assert_eq!(printed(0.1), ["987.65", "120"]);
}

#[test]
fn untuned_is_said_only_of_an_engine_left_alone_beside_one_that_was_not() {
    let said = |trials: &[(&str, bool)], shown: &[usize]| {
        let samples = trials.iter().enumerate().map(|(place, (engine, untuned))| {
            let mut sample = sample(engine, 1, 10.0);
            sample.trial.trial_id += &place.to_string();
            sample.trial.untuned = *untuned;
            sample
        });
        let all = summarize(&manifest(), &Vec::from_iter(samples));
        caveats(
            &manifest(),
            &Vec::from_iter(shown.iter().map(|at| &all[*at])),
            false,
        )
    };
    assert_eq!(said(&[("a", true), ("b", true)], &[0, 1]), [""; 0]);
    // The default of `a` won its sweep, and is shown.
    assert_eq!(
        said(&[("a", true), ("a", false), ("b", true)], &[0, 2]),
        ["Untuned defaults were used for b."]
    );
}
