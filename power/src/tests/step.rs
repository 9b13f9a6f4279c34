//! The step test, in virtual time, on sensors that are not as their drivers say.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::accuracy::repeated;
use super::simulation::*;
use super::{Tree, assert_mentions, assert_near};
use crate::sensors::{chip_timing, hardkernel};
use crate::step::{Plan, StepTest};
use crate::trace::{Timing, Trace};

const IDLE: f64 = 1.2;
const LOADED: f64 = 4.0;

/// A plan's load, from time 0. After the load a GPU stays awake for `lingers`.
struct Loaded<'a> {
    plan: &'a Plan,
    watts: f64,
    lingers: f64,
}

impl Waveform for Loaded<'_> {
    fn joules_until(&self, time: f64) -> f64 {
        let busy = self.plan.load.busy.iter();
        let seconds = busy.map(|&(from, to)| time.clamp(from, to + self.lingers) - from);
        IDLE * time + (self.watts - IDLE) * seconds.sum::<f64>()
    }

    fn end(&self) -> f64 {
        self.plan.load.seconds
    }
}

/// The test of a sensor that `read`s a load of `watts`, with the time that it took.
fn step_test(
    driver: Timing,
    watts: f64,
    mut read: impl FnMut(&Loaded) -> Trace,
) -> (StepTest, f64) {
    let mut seconds = 0.0;
    for stretch in [1.0, 3.0] {
        let plan = Plan::new(&[driver], stretch, false);
        seconds += plan.load.seconds;
        let test = plan.analyse(
            &[(
                "rail",
                &read(&Loaded {
                    plan: &plan,
                    watts,
                    lingers: 0.0,
                }),
            )],
            0.0,
        );
        if plan.was_long_enough(&test) {
            return (test, seconds);
        }
    }
    panic!("it never settled");
}

fn seeded(seeds: u64) -> impl Iterator<Item = ChaCha8Rng> {
    (0..seeds).map(ChaCha8Rng::seed_from_u64)
}

#[test]
fn a_filter_that_no_file_declares_is_found_and_waited_out() {
    let driver = chip_timing(0.001);
    for time_constant in [0.02, 0.1, 0.43, 1.0, 2.0] {
        let (mut worst, mut worst_untested) = (0.0_f64, 0.0_f64);
        for mut rng in seeded(40) {
            let (test, seconds) = step_test(driver, LOADED, |load| {
                filtered(load, driver, time_constant, 0.005, &mut rng)
            });
            let response = test.response.as_ref().unwrap();
            assert!(
                (response.lag_s - 0.693 * time_constant).abs() < 0.05 + 0.05 * time_constant,
                "{response:?}"
            );
            assert!(time_constant > 1.0 || seconds == 20.0);
            for (timing, worst) in [
                (test.applied_to(driver, "rail"), &mut worst),
                (driver, &mut worst_untested),
            ] {
                let (work, at, truth) = repeated(timing, LOADED, 0.5, &mut rng);
                let trace = filtered(&work, timing, time_constant, 0.005, &mut rng);
                *worst = worst.max((joules(&trace, at).unwrap() / truth - 1.0).abs());
            }
        }
        println!(
            "a filter of {time_constant} s: at worst {:.2} %, and {:.0} % without the test",
            100.0 * worst,
            100.0 * worst_untested
        );
        assert!(worst < 0.02 && (time_constant < 0.4 || worst_untested > 0.2));
    }
}

#[test]
fn a_load_that_does_not_show_or_drowns_in_noise_gives_no_response() {
    let driver = chip_timing(0.001);
    for mut rng in seeded(20) {
        for (watts, noise) in [
            (IDLE, 0.0),
            (IDLE, 0.1),
            (1.01 * IDLE, 0.0),
            (1.1 * IDLE, 0.2),
        ] {
            let (test, _) = step_test(driver, watts, |load| {
                filtered(load, driver, 0.01, noise, &mut rng)
            });
            assert_eq!(test.response, None);
            assert_eq!(test.applied_to(driver, "rail"), driver);
        }
    }
}

#[test]
fn a_card_that_stays_awake_after_the_load_is_no_slow_sensor() {
    let driver = NVML.timing(NVML.period, false);
    let plan = Plan::new(&[driver], 1.0, true);
    for mut rng in seeded(20) {
        let load = Loaded {
            plan: &plan,
            watts: 300.0,
            lingers: 2.5,
        };
        let trace = counter(&load, NVML, None, &mut rng, intact).0;
        let response = plan.analyse(&[("gpu", &trace)], 0.0).response.unwrap();
        assert!(response.settling_s < 0.3, "{response:?}");
        assert_near(response.step_w, 300.0 - IDLE, 0.02);
    }
}

/// The share of isolated bursts that get an energy, and their worst error.
fn bursts(driver: Timing, clock: f64, is_tested: bool) -> (f64, f64) {
    let conversion = clock * driver.period;
    let mut errors = Vec::new();
    for mut rng in seeded(8) {
        let mut timing = driver;
        if is_tested {
            let (test, _) = step_test(driver, LOADED, |load| {
                chip(load, driver, conversion, &mut rng, intact)
            });
            assert_near(test.conversion_s["rail"], conversion, 0.002);
            timing = test.applied_to(driver, "rail");
        }
        for _ in 0..125 {
            let work = Work::flat(IDLE, LOADED, 10f64.powf(rng.random_range(-1.7..0.0)));
            let trace = chip(&work, timing, conversion, &mut rng, intact);
            let found = joules(&trace, once(&work, timing.quiet()));
            errors.extend(found.map(|joules| (joules / work.pass_joules() - 1.0).abs()));
        }
    }
    let (share, worst) = (
        errors.len() as f64 / 1000.0,
        errors.into_iter().fold(0.0, f64::max),
    );
    println!(
        "a chip at {clock} of its period: {:.0} % of bursts, at worst {:.2} %",
        100.0 * share,
        100.0 * worst
    );
    (share, worst)
}

#[test]
fn a_chip_whose_clock_is_off_its_drivers_timer_gives_the_right_burst_or_none() {
    let relayed = hardkernel::timing(INA_PERIOD);
    for (clock, least_share) in [(1.0, 1.0), (1.05, 0.7), (1.02, 0.7), (0.95, 0.0)] {
        let (share, worst) = bursts(relayed, clock, true);
        assert!(share >= least_share && worst < 0.02);
        assert_eq!(bursts(relayed, clock, false).0, 0.0);
    }
    for clock in [0.95, 1.05] {
        let (share, worst) = bursts(chip_timing(0.282), clock, true);
        assert!(share > 0.95 && worst < 0.02);
    }
}

#[test]
fn passes_need_no_test_of_the_chips_clock() {
    let timing = hardkernel::timing(INA_PERIOD);
    for clock in [0.95, 1.05] {
        let mut worst = 0.0_f64;
        for mut rng in seeded(1000) {
            let (work, at, truth) = repeated(timing, LOADED, 0.8, &mut rng);
            let trace = chip(&work, timing, clock * INA_PERIOD, &mut rng, intact);
            worst = worst.max((joules(&trace, at).unwrap() / truth - 1.0).abs());
        }
        println!(
            "passes on a chip at {clock} of its period: at worst {:.2} %",
            100.0 * worst
        );
        assert!(worst < 0.02);
    }
}

#[test]
fn a_sensor_that_shows_no_load_is_named_and_tested_again_next_time() {
    let tree = super::trees::jetson(&["VDD_IN"], true);
    let mut sampler = tree.sampler();
    assert!(sampler.needs_step_test(false));
    // As if the load had run a minute ago.
    sampler
        .step_test(false, |_| Ok::<_, ()>(crate::now() - 60.0))
        .unwrap();
    assert_mentions(&sampler.problems()[0], "did not show on INA3221");
    assert!(!sampler.needs_step_test(false) && tree.sampler().needs_step_test(false));
    assert!(!Tree::new().sampler().needs_step_test(true));
}
