//! The estimates against known waveforms, over many seeded phases.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::simulation::*;
use super::{assert_mentions, assert_near};
use crate::estimate::{Interval, energies};
use crate::sensors::hardkernel;
use crate::trace::Timing;

const SEEDS: u64 = 1000;

/// The largest relative error, or other figure, over all seeds.
fn worst(name: &str, mut error: impl FnMut(&mut ChaCha8Rng) -> f64) -> f64 {
    let errors = (0..SEEDS).map(|seed| error(&mut ChaCha8Rng::seed_from_u64(seed)).abs());
    let worst = errors
        .inspect(|error| assert!(error.is_finite()))
        .fold(0.0, f64::max);
    println!("{name}: at worst {:.2} %", 100.0 * worst);
    worst
}

/// Passes of 1 ms to 5 s, as few as the sensor allows, whose low part draws `low` times the high.
/// Something far hungrier follows at once.
pub(super) fn repeated(
    timing: Timing,
    watts: f64,
    low: f64,
    rng: &mut ChaCha8Rng,
) -> (Work, Interval, f64) {
    let pass = 10f64.powf(rng.random_range(-3.0..0.7));
    let [lead, counted] = [timing.lag(), timing.window()].map(|seconds| (seconds / pass).ceil());
    let work = Work {
        idle: watts / 4.0,
        high: watts,
        low: watts * low,
        duty: rng.random_range(0.1..0.9),
        pass,
        passes: lead + counted,
        after: 3.0 * watts,
    };
    let at = Interval {
        start: BEGIN + lead * pass,
        end: work.end(),
        lead: timing.lag(),
        quiet: 0.0,
    };
    (work, at, counted * work.pass_joules())
}

fn ina_timing() -> Timing {
    hardkernel::timing(INA_PERIOD)
}

fn rng() -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(1)
}

#[test]
fn ina231_gives_a_pass_within_two_percent() {
    for (low, bound) in [(1.0, 0.001), (0.5, 0.02)] {
        let error = worst(&format!("INA231, passes, low part {low}"), |rng| {
            let (work, at, truth) = repeated(ina_timing(), 4.0, low, rng);
            joules(&ina231(&work, rng, intact), at).unwrap() / truth - 1.0
        });
        assert!(error < bound);
    }
}

#[test]
fn counters_give_a_pass_within_two_percent() {
    for (name, cadence, range) in [("NVML", NVML, None), ("RAPL", RAPL, Some(65_532.6))] {
        for low in [1.0, 0.5] {
            let error = worst(&format!("{name}, passes, low part {low}"), |rng| {
                let timing = cadence.timing(cadence.period, false);
                let (work, at, truth) = repeated(timing, 300.0, low, rng);
                joules(&counter(&work, cadence, range, rng, intact).0, at).unwrap() / truth - 1.0
            });
            assert!(error < 0.02);
        }
    }
}

#[test]
fn a_stepping_counter_is_followed_with_few_polls() {
    let work = Work::flat(100.0, 300.0, 91.0);
    let (_, polls) = counter(&work, NVML, None, &mut rng(), intact);
    assert!(polls < 3700, "{polls} polls for 1000 steps");
}

#[test]
fn pauses_isolate_a_phase_of_any_length() {
    let phase =
        |rng: &mut ChaCha8Rng| Work::flat(1.2, 4.0, 10f64.powf(rng.random_range(-1.7..1.0)));
    let ina = worst("INA231, isolated", |rng| {
        let work = phase(rng);
        let at = once(&work, ina_timing().quiet());
        joules(&ina231(&work, rng, intact), at).unwrap() / work.pass_joules() - 1.0
    });
    let rapl = worst("RAPL, isolated", |rng| {
        let work = phase(rng);
        let trace = counter(&work, RAPL, Some(65_532.6), rng, intact).0;
        match joules(&trace, once(&work, trace.timing.quiet())) {
            // The counter's own steps blur the very shortest.
            Err(_) if work.pass < 0.06 => 0.0,
            found => found.unwrap() / work.pass_joules() - 1.0,
        }
    });
    assert!(ina < 0.02 && rapl < 0.02);
}

#[test]
fn a_long_phase_takes_nothing_from_its_neighbours() {
    let error = worst("INA231, long phase", |rng| {
        let work = Work::flat(6.0, 1.5, rng.random_range(3.8..10.0));
        joules(&ina231(&work, rng, intact), once(&work, 0.0)).unwrap() / work.pass_joules() - 1.0
    });
    assert!(error < 0.001);
}

#[test]
fn a_short_phase_without_long_enough_pauses_has_no_energy() {
    for (seconds, quiet) in [(0.0, 0.0), (0.05, 0.0), (3.5, 0.0), (0.05, 0.9)] {
        let work = Work::flat(1.2, 4.0, seconds + 1e-9);
        let reason = joules(&ina231(&work, &mut rng(), intact), once(&work, quiet)).unwrap_err();
        assert_mentions(&reason, "needs 3.74 s or pauses of 0.97 s");
    }
}

#[test]
fn pauses_do_not_help_a_sensor_that_may_miss_a_burst() {
    let work = Work::flat(100.0, 300.0, 0.05);
    let trace = counter(&work, NVML, None, &mut rng(), intact).0;
    assert_mentions(&joules(&trace, once(&work, 2.0)).unwrap_err(), "too short");
}

#[test]
fn a_burst_that_drowns_in_idle_noise_has_no_energy() {
    let work = Work {
        after: 1.25,
        ..Work::flat(1.2, 4.0, 0.002)
    };
    let reason = joules(&ina231(&work, &mut rng(), intact), once(&work, 2.0)).unwrap_err();
    assert_mentions(&reason, "noise");
}

#[test]
fn a_small_noisy_rail_does_not_cost_the_total() {
    let big = Work::flat(1.2, 5.0, 0.2);
    let small = Work {
        after: 0.04,
        ..Work::flat(0.03, 0.03, 0.2)
    };
    let traces = [big, small].map(|work| ina231(&work, &mut rng(), intact));
    let found = energies(&[(&traces[0], true), (&traces[1], true)], once(&big, 2.0));
    assert_near(
        found.into_iter().map(|joules| joules.unwrap().0).sum(),
        1.006,
        0.02,
    );
}

#[test]
fn a_starved_sampler_gives_the_right_energy_or_none() {
    for cadence in [None, Some(NVML), Some(RAPL)] {
        let mut refused = 0;
        let error = worst("starved", |rng| {
            let timing = cadence.map_or(ina_timing(), |c| c.timing(c.period, false));
            let (work, at, truth) = repeated(timing, 4.0, 0.5, rng);
            let from = rng.random_range(BEGIN..at.end);
            let spoil = starved(from..from + rng.random_range(0.0..0.5) * (at.end - at.start));
            let trace = match cadence {
                Some(cadence) => counter(&work, cadence, None, rng, spoil).0,
                None => ina231(&work, rng, spoil),
            };
            let found = joules(&trace, at).inspect_err(|_| refused += 1);
            found.map_or(0.0, |joules| joules / truth - 1.0)
        });
        assert!(error < 0.035);
        assert!((10..SEEDS * 3 / 4).contains(&refused), "{refused} refused");
    }
}

#[test]
fn a_gap_that_could_hide_an_isolated_burst_empties_it() {
    let error = worst("starved, isolated", |rng| {
        let work = Work::flat(1.2, 4.0, rng.random_range(0.05..3.0));
        let from = rng.random_range(BEGIN - 1.0..work.end() + 1.0);
        let spoil = starved(from..from + rng.random_range(0.0..0.6));
        let found = joules(&ina231(&work, rng, spoil), once(&work, 2.0));
        found.map_or(0.0, |joules| joules / work.pass_joules() - 1.0)
    });
    assert!(error < 0.035);
}

#[test]
fn a_failed_read_is_a_gap_and_not_a_zero() {
    let work = Work::flat(1.2, 4.0, 5.0);
    let failing = |from: f64, to: f64| {
        let spoil = |time, watts| {
            Some(if (from..to).contains(&time) {
                Err("EIO".into())
            } else {
                Ok(watts)
            })
        };
        joules(&ina231(&work, &mut rng(), spoil), once(&work, 0.0))
    };
    assert_near(failing(7.0, 7.3).unwrap(), 20.0, 0.001);
    assert_eq!(failing(7.0, 9.0).unwrap_err(), "gap in the readings: EIO");
    assert_eq!(failing(9.9, 99.0).unwrap_err(), "sensor lost: EIO");
}

#[test]
fn a_faulty_counter_gives_no_energy() {
    type Fault = fn(f64, f64, f64) -> f64;
    let faults: [(Fault, &str); 5] = [
        (|_, raw, frozen| raw.min(frozen), "stood still"),
        (
            |time, raw, frozen| {
                if time < 7.5 {
                    raw.min(frozen)
                } else {
                    (raw - 150.0).max(frozen)
                }
            },
            "stood still",
        ),
        (
            |time, raw, frozen| if time < 7.0 { raw } else { raw - frozen + 1.0 },
            "reset",
        ),
        (
            |time, raw, _| if time < 7.0 { raw } else { raw + 1e4 },
            "jumped",
        ),
        (
            |time, raw, _| {
                if (7.0..7.15).contains(&time) {
                    raw + 1e9
                } else {
                    raw
                }
            },
            "jumped",
        ),
    ];
    let work = Work::flat(100.0, 300.0, 5.0);
    for (cadence, range) in [(NVML, None), (RAPL, None), (RAPL, Some(262_143.3))] {
        for (fault, reason) in faults {
            // This counter is far from its wrap, and reads `frozen` at 7 s.
            let frozen = 1e5 + 500.0 + 600.0;
            let mut first = None;
            let spoil = |time, raw: f64| {
                let counted = (raw - *first.get_or_insert(raw)).rem_euclid(range.unwrap_or(1e18));
                Some(Ok(fault(time, 1e5 + counted, frozen)))
            };
            let trace = counter(&work, cadence, range, &mut rng(), spoil).0;
            assert_mentions(&joules(&trace, once(&work, 0.0)).unwrap_err(), reason);
        }
    }
}

#[test]
fn wraps_are_counted_through_a_long_phase_but_not_guessed_across_a_gap() {
    let work = Work::flat(50.0, 280.0, 900.0);
    let range = Some(65_532.6);
    let trace = counter(&work, RAPL, range, &mut rng(), intact).0;
    assert_near(joules(&trace, once(&work, 0.0)).unwrap(), 252_000.0, 0.001);
    let trace = counter(&work, RAPL, range, &mut rng(), starved(100.0..400.0)).0;
    assert!(joules(&trace, once(&work, 0.0)).is_err());
}

#[test]
fn forgetting_keeps_what_later_intervals_need() {
    let work = Work::flat(1.2, 4.0, 20.0);
    let mut trace = ina231(&work, &mut rng(), intact);
    trace.forget_before(15.0);
    let later = Interval {
        start: 15.0,
        lead: 1.0,
        ..once(&work, 0.0)
    };
    assert_near(joules(&trace, later).unwrap(), 40.0, 0.001);
    assert!(joules(&trace, once(&work, 0.0)).is_err());
}

#[test]
fn a_counter_that_sleeps_when_idle_gives_its_movement_or_nothing() {
    // The command lasts 3.5 s, and the processor works for 3 s of that.
    let work = Work::flat(0.0, 8.0, 3.0);
    for cadence in [NVML, RAPL] {
        for idle_first in [0.0, 0.25, 0.5] {
            let error = worst("sleeping counter", |rng| {
                let trace = counter(&work, cadence, None, rng, intact).0;
                let start = BEGIN - idle_first;
                let at = |quiet| Interval {
                    start,
                    end: start + 3.5,
                    lead: 0.0,
                    quiet,
                };
                let error = |joules: f64| (joules / 24.0 - 1.0).abs();
                assert_near(joules(&trace, at(1.0)).unwrap(), 24.0, 1e-6);
                joules(&trace, at(0.0)).map_or(0.0, error)
            });
            assert!(error < 0.02);
        }
    }
}
