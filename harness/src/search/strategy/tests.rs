use wattmatch_results::Objective;

use super::*;

/// Two parameters, `a` and `b`, with times from a formula.
struct Formula {
    /// Milliseconds by `a` and `b`; `None` cannot run.
    time: fn(u32, u32) -> Option<f64>,
    /// Added to and taken from alternate samples.
    noise: f64,
    calls: Vec<(String, usize, u32)>,
}

impl Evaluator for Formula {
    fn observe(
        &mut self,
        stage: &str,
        points: &[&Point],
        effort: u32,
    ) -> anyhow::Result<Vec<Observed>> {
        self.calls.push((stage.into(), points.len(), effort));
        let observe = |point: &&Point| {
            let Some(ms) = (self.time)(point["a"].parse().unwrap(), point["b"].parse().unwrap())
            else {
                return Observed {
                    samples: Vec::new(),
                    reason: "too large".into(),
                };
            };
            let sample = |repeat: u32| TimeEnergy {
                total_ms: Some(ms + self.noise * if repeat.is_multiple_of(2) { 1.0 } else { -1.0 }),
                energy_j: Some(1000.0 / ms),
            };
            Observed {
                samples: (0..4 * effort).map(sample).collect(),
                reason: String::new(),
            }
        };
        Ok(points.iter().map(observe).collect())
    }
}

fn run(
    time: fn(u32, u32) -> Option<f64>,
    noise: f64,
    settings: SearchSettings,
) -> (anyhow::Result<Search>, Vec<(String, usize, u32)>) {
    let values = || ["0", "1", "2"].map(String::from).to_vec();
    let space = Space {
        engine: "e".into(),
        start: [("a".into(), "0".into()), ("b".into(), "0".into())].into(),
        axes: [("a".into(), values()), ("b".into(), values())].into(),
    };
    let mut evaluator = Formula {
        time,
        noise,
        calls: Vec::new(),
    };
    (
        search(&mut evaluator, &space, &settings, 7, &mut |_| {}),
        evaluator.calls,
    )
}

fn with(strategy: Strategy, budget: Option<usize>) -> SearchSettings {
    SearchSettings {
        strategy,
        budget,
        ..SearchSettings::default()
    }
}

/// Greedy ends at (1, 1), a second pass at (2, 1), and only the grid finds (0, 2).
fn ridge(a: u32, b: u32) -> Option<f64> {
    Some([[100.0, 95.0, 10.0], [90.0, 50.0, 60.0], [99.0, 40.0, 70.0]][a as usize][b as usize])
}

#[test]
fn each_strategy_ends_where_it_should() {
    for (strategy, best, trials, speedup) in [
        (Strategy::Greedy, ["1", "1"], 5, 2.0),
        (Strategy::Stable, ["2", "1"], 8, 2.5),
        (Strategy::Grid, ["0", "2"], 9, 10.0),
    ] {
        let found = run(ridge, 0.0, with(strategy, None)).0.unwrap();
        assert_eq!(
            (key(&found.best), found.trials, found.speedup),
            (best.map(String::from).to_vec(), trials, Some(speedup))
        );
    }
}

#[test]
fn no_strategy_exceeds_its_budget() {
    for strategy in Strategy::ALL {
        assert_eq!(
            run(ridge, 0.0, with(strategy, Some(4))).0.unwrap().trials,
            4,
            "{strategy}"
        );
    }
    let random = || {
        run(ridge, 0.0, with(Strategy::Random, Some(100)))
            .0
            .unwrap()
    };
    assert_eq!(random().trials, 9);
    assert_eq!(random(), random());
}

#[test]
fn a_tie_keeps_the_earlier_value() {
    let found = run(
        |a, _| Some(if a == 0 { 9.0 } else { 5.0 }),
        0.0,
        SearchSettings::default(),
    )
    .0
    .unwrap();
    assert_eq!(key(&found.best), ["1", "0"]);
}

#[test]
fn a_close_pair_gets_more_repeats_and_the_speedup_a_fresh_run() {
    let (found, calls) = run(
        |a, b| Some(200.0 - f64::from(a) * 0.1 - f64::from(b) * 50.0),
        1.0,
        SearchSettings::default(),
    );
    let noise: Vec<_> = found
        .unwrap()
        .steps
        .iter()
        .map(|step| step.within_noise)
        .collect();
    assert_eq!(noise, [Some(true), Some(false)]);
    let expected = [
        ("search-e-1", 3, 1),
        ("search-e-1", 2, CLOSE_EFFORT),
        ("search-e-2", 3, 1),
        ("search-e-final", 2, 1),
    ];
    assert_eq!(
        calls,
        expected.map(|(stage, points, effort)| (stage.to_string(), points, effort))
    );
}

#[test]
fn the_weight_moves_the_winner_from_fast_to_frugal() {
    let best = |objective| {
        key(&run(
            ridge,
            0.0,
            SearchSettings {
                objective,
                ..with(Strategy::Grid, None)
            },
        )
        .0
        .unwrap()
        .best)
    };
    assert_eq!(best(Objective::Weighted(0.0)), ["0", "2"]);
    assert_eq!(best(Objective::Weighted(0.2)), ["1", "1"]);
    assert_eq!(best(Objective::Weighted(1.0)), ["0", "0"]);
}

#[test]
fn what_cannot_run_never_wins() {
    let found = run(
        |a, b| ridge(a, b).filter(|_| a == 2),
        0.0,
        SearchSettings::default(),
    )
    .0
    .unwrap();
    assert_eq!(
        (key(&found.best), found.speedup),
        (vec!["2".into(), "1".into()], None)
    );
    let error = run(|_, _| None, 0.0, SearchSettings::default())
        .0
        .unwrap_err();
    assert!(error.to_string().contains("too large"), "{error}");
}
