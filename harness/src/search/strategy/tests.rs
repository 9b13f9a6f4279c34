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
                    reason: "too large".into(),
                    ..Observed::default()
                };
            };
            let sample = |repeat: u32| Performance {
                total_ms: Some(ms + self.noise * if repeat.is_multiple_of(2) { 1.0 } else { -1.0 }),
                energy_j: Some(1000.0 / ms),
                ..Performance::default()
            };
            Observed {
                samples: (0..4 * effort).map(sample).collect(),
                ..Observed::default()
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

#[test]
fn a_start_that_cannot_run_is_moved_before_any_parameter_is_decided() {
    let time = |a, b| ridge(a, b).filter(|_| b == 1);
    let found = run(time, 0.0, SearchSettings::default()).0.unwrap();
    assert_eq!(key(&found.best), ["2", "1"]);
    assert_eq!(found.speedup, Some(95.0 / 40.0));
}

/// A driver that allows 64. Noise makes the larger sizes look a little faster.
struct Limited;

impl Evaluator for Limited {
    fn observe(&mut self, _: &str, points: &[&Point], _: u32) -> anyhow::Result<Vec<Observed>> {
        let observe = |point: &&Point| {
            let size: f64 = point["size"].parse().unwrap();
            let lowered = (size > 64.0).then(|| ("size".into(), "64".into()));
            Observed {
                samples: vec![takes(100.0 - size / 100.0, None)],
                lowered: lowered.into_iter().collect(),
                ..Observed::default()
            }
        };
        Ok(points.iter().map(observe).collect())
    }
}

#[test]
fn a_value_that_did_not_run_does_not_beat_the_one_that_ran_in_its_place() {
    let space = Space {
        engine: "e".into(),
        start: [("size".into(), "128".into())].into(),
        axes: [("size".into(), ["128", "64", "256"].map(String::from).into())].into(),
    };
    let found = search(
        &mut Limited,
        &space,
        &SearchSettings::default(),
        1,
        &mut |_| {},
    )
    .unwrap();
    assert_eq!(found.best["size"], "64");
    let table = crate::search::step_table(&found).to_text();
    assert_eq!(table.matches("ran at size=64").count(), 2, "{table}");
}

/// `a` is 0 or 1. A sample comes from the stage, that value and the repeat.
struct Scripted(fn(&str, &str, u32) -> Performance);

impl Evaluator for Scripted {
    fn observe(&mut self, stage: &str, points: &[&Point], _: u32) -> anyhow::Result<Vec<Observed>> {
        let observe = |point: &&Point| Observed {
            samples: (0..3)
                .map(|repeat| self.0(stage, &point["a"], repeat))
                .collect(),
            reason: "the meter stopped".into(),
            ..Observed::default()
        };
        Ok(points.iter().map(observe).collect())
    }
}

/// The winner of an energy search, and its closing words.
fn frugal(script: fn(&str, &str, u32) -> Performance) -> anyhow::Result<(String, String)> {
    let space = Space {
        engine: "e".into(),
        start: [("a".into(), "0".into())].into(),
        axes: [("a".into(), vec!["0".into(), "1".into()])].into(),
    };
    let settings = SearchSettings {
        objective: Objective::Energy,
        ..SearchSettings::default()
    };
    let found = search(&mut Scripted(script), &space, &settings, 1, &mut |_| {})?;
    Ok((
        found.best["a"].clone(),
        crate::search::conclusion(&found, &space, false),
    ))
}

fn takes(ms: f64, energy_j: Option<f64>) -> Performance {
    Performance {
        total_ms: Some(ms),
        energy_j,
        ..Performance::default()
    }
}

#[test]
fn a_lost_sensor_decides_nothing() {
    let of_incumbent = frugal(|_, a, repeat| takes(1.0, (a == "1" && repeat == 0).then_some(9.0)));
    let of_challenger = frugal(|_, a, _| takes(1.0, (a == "0").then_some(9.0)));
    for outcome in [of_incumbent, of_challenger] {
        assert!(
            outcome
                .unwrap_err()
                .to_string()
                .contains("the meter stopped")
        );
    }
}

#[test]
fn a_winner_that_its_fresh_run_shows_to_be_worse_is_not_kept() {
    let (best, words) = frugal(|stage, a, _| match (a, stage.ends_with("final")) {
        ("0", _) => takes(1.0, Some(5.0)),
        (_, is_fresh) => takes(1.0, Some(if is_fresh { 6.0 } else { 4.0 })),
    })
    .unwrap();
    assert!(
        best == "0" && words.contains("the start is kept"),
        "{words}"
    );
}

#[test]
fn the_gain_is_in_the_search_s_own_objective() {
    let found = frugal(|_, a, _| {
        if a == "0" {
            takes(1.0, Some(8.0))
        } else {
            takes(3.0, Some(6.0))
        }
    });
    let (best, words) = found.unwrap();
    assert!(
        best == "1" && words.contains("0.75 times the start's energy"),
        "{words}"
    );
}

/// Paced configurations of one parameter, from their value and whether it is the closing run.
struct UnderLoad {
    watts_and_ms: fn(f64, bool) -> (f64, f64),
    /// The most samples that each value was given in a step.
    taken: IndexMap<String, u32>,
}

impl Evaluator for UnderLoad {
    fn observe(
        &mut self,
        stage: &str,
        points: &[&Point],
        effort: u32,
    ) -> anyhow::Result<Vec<Observed>> {
        self.glance(stage, points, 8 * effort)
    }

    fn repeats(&self) -> u32 {
        8
    }

    fn glance(
        &mut self,
        stage: &str,
        points: &[&Point],
        samples: u32,
    ) -> anyhow::Result<Vec<Observed>> {
        let is_closing = stage.contains("final");
        let observe = |point: &&Point| {
            if !is_closing {
                self.taken.insert(point["a"].clone(), samples);
            }
            let (watts, ms) = (self.watts_and_ms)(point["a"].parse().unwrap(), is_closing);
            let sample = |repeat: u32| Performance {
                power_w: Some(watts * (1.0 + 0.001 * f64::from(repeat % 2))),
                latency_p99_us: Some(ms * 1e3),
                fell_behind: ms > 100.0,
                ..Performance::default()
            };
            Observed {
                samples: (0..samples).map(sample).collect(),
                ..Observed::default()
            }
        };
        Ok(points.iter().map(observe).collect())
    }
}

fn fewest_watts(
    max_latency_ms: Option<f64>,
    watts_and_ms: fn(f64, bool) -> (f64, f64),
) -> (Search, String, IndexMap<String, u32>) {
    let values = Vec::from_iter((1..=6).rev().map(|a| a.to_string()));
    let space = Space {
        engine: "e".into(),
        start: [("a".into(), "6".into())].into(),
        axes: [("a".into(), values)].into(),
    };
    let settings = SearchSettings {
        objective: Objective::Power,
        max_latency_ms,
        ..SearchSettings::default()
    };
    let mut evaluator = UnderLoad {
        watts_and_ms,
        taken: IndexMap::new(),
    };
    let found = search(&mut evaluator, &space, &settings, 1, &mut |_| {}).unwrap();
    let conclusion = crate::search::conclusion(&found, &space, false);
    (found, conclusion, evaluator.taken)
}

#[test]
fn the_winner_keeps_up_and_within_the_limits_or_the_nearest_is_named() {
    let model = |a: f64, _| (a, if a == 1.0 { 500.0 } else { 12.0 / a });
    assert_eq!(fewest_watts(None, model).0.best["a"], "2");
    let (found, ..) = fewest_watts(Some(3.5), model);
    assert_eq!(
        (&*found.best["a"], found.unmet, found.gain),
        ("4", None, Some(1.5))
    );
    let (found, conclusion, _) = fewest_watts(Some(1.0), model);
    assert!(found.unmet.is_some());
    assert!(
        conclusion.contains("The nearest, a=6, has a p99 latency of 2"),
        "{conclusion}"
    );
}

#[test]
fn a_winner_that_misses_a_limit_in_its_closing_run_gives_way_to_the_next() {
    let (found, conclusion, _) = fewest_watts(Some(3.0), |a, is_closing| {
        (a, if is_closing { 12.5 } else { 12.0 } / a)
    });
    assert_eq!((&*found.best["a"], found.unmet), ("5", None));
    assert!(
        conclusion.contains("In its closing run, a=4 has a p99 latency"),
        "{conclusion}"
    );
}

#[test]
fn only_a_candidate_that_is_clearly_beaten_stops_early() {
    let (found, _, taken) = fewest_watts(Some(5.0), |a, _| {
        ([1.0, 2.0, 3.0, 3.1, 6.0, 9.0][a as usize - 1], 12.0 / a)
    });
    assert_eq!(found.best["a"], "3");
    assert_eq!(
        ["1", "2", "3", "4", "5", "6"].map(|a| taken[a]),
        [2, 2, 8, 8, 2, 2]
    );
}
