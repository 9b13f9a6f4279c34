//! The sampler in real time on the simulated XU3, and its switches.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use criterion::Throughput;
use criterion::measurement::Measurement;

use super::{Tree, assert_mentions, assert_near, eventually, mean_watts, options, rails, window};
use crate::criterion::EnergyMeasurement;
use crate::mock::Xu3;
use crate::{Joules, Sampler, clock, now, sysfs};

const A15: &str = "bus/i2c/drivers/INA231/3-0040";
const WATTS: [f64; 4] = [3.0, 0.25, 0.5, 0.125];

fn board() -> (Xu3, Tree) {
    let tree = Tree::new();
    (Xu3::with_period(tree.root(), 0.06, |_| WATTS), tree)
}

fn switches(tree: &Tree) -> String {
    let chips = sysfs::entries(&tree.path("bus/i2c/drivers/INA231"), "");
    chips
        .iter()
        .map(|chip| sysfs::read(&chip.join("enable")).unwrap())
        .collect()
}

#[test]
fn the_first_zeros_reach_neither_energy_nor_readings() {
    let (_board, tree) = board();
    let began = now();
    let sampler = tree.sampler();
    assert_eq!(rails(&sampler), "a15 a7 gpu memory");
    assert_near(mean_watts(&sampler), 3.875, 1e-6);
    let mut readings = sampler.take_readings();
    readings.retain(|reading| reading.rail == "a15");
    assert!(
        readings
            .iter()
            .all(|reading| reading.watts.unwrap().0 == 3.0)
    );
    assert!((3.0..(now() - began) / 0.045).contains(&(readings.len() as f64)));
    let last = readings.last().unwrap().time_s;
    assert!(
        sampler
            .take_readings()
            .iter()
            .all(|r| r.rail != "a15" || r.time_s > last)
    );
}

#[test]
fn nonsense_intervals_are_refused_without_waiting() {
    let (_board, tree) = board();
    let sampler = tree.sampler();
    for (start, end, quiet) in [
        (2.0, 1.0, 0.0),
        (f64::NAN, 1.0, 0.0),
        (0.0, 1e18, 0.0),
        (0.0, 1.0, f64::INFINITY),
    ] {
        assert_mentions(
            &sampler.span(start, end, quiet).total().unwrap_err(),
            "not an interval",
        );
    }
    assert!(sampler.steady(0.0, now()).total().is_err());
}

#[test]
fn a_sensor_that_another_program_switches_off_comes_back() {
    let (_board, tree) = board();
    let sampler = tree.sampler();
    tree.write(A15, &[("enable", "0")]);
    eventually(|| {
        sampler
            .take_readings()
            .iter()
            .any(|reading| reading.watts.is_none())
    });
    assert_near(mean_watts(&sampler), 3.875, 1e-6);
}

#[test]
fn a_lost_sensor_empties_the_total() {
    let (_board, tree) = board();
    let sampler = tree.sampler();
    fs::rename(tree.path(A15), tree.path("gone")).unwrap();
    let reason = window(&sampler).0.total().unwrap_err();
    assert_mentions(&reason, "a15: sensor lost: cannot read");
}

#[test]
fn the_last_user_puts_back_only_the_switches_that_were_changed() {
    let (_board, tree) = board();
    let (_other_board, other) = board();
    tree.write(A15, &[("enable", "1")]);
    let mut elsewhere = other.options();
    elsewhere.state_dir = tree.options().state_dir;
    let (first, second) = (tree.sampler(), tree.sampler());
    let third = Sampler::start(&elsewhere).unwrap();
    drop(first);
    assert_eq!(switches(&tree), "1111");
    drop(second);
    assert_eq!([switches(&tree), switches(&other)], ["1000", "1111"]);
    drop(third);
    assert_eq!(switches(&other), "0000");
    assert_eq!(
        fs::read_dir(tree.path("state/switches")).unwrap().count(),
        0
    );
}

#[test]
fn a_switch_that_cannot_be_noted_is_left_alone() {
    let (_board, tree) = board();
    tree.write("", &[("state", "a file")]);
    assert_mentions(&tree.sampler().scope(), "cannot be noted");
    assert_eq!(switches(&tree), "0000");
}

#[test]
fn the_next_start_puts_back_the_switches_of_a_killed_process() {
    const ROOT: &str = "WATTMATCH_TEST_VICTIM_ROOT";
    if let Some(root) = std::env::var_os(ROOT) {
        let _sampler = Sampler::start(&options(root.as_ref())).unwrap();
        println!("\nsampling");
        // Ends by itself if the test that started it does.
        let _ = std::io::stdin().read(&mut [0]);
        return;
    }
    let (_board, tree) = board();
    let mut victim = Command::new(std::env::current_exe().unwrap())
        .args(["switches_of_a_killed_process", "--nocapture"])
        .env(ROOT, tree.root())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(victim.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap() == "sampling"));
    drop(tree.sampler());
    assert_eq!(switches(&tree), "1111");
    victim.kill().unwrap();
    victim.wait().unwrap();
    assert_eq!(switches(&tree), "1111");

    let mut no_sensors = tree.options();
    no_sensors.sysfs_root = Some(tree.path("empty"));
    let _next = Sampler::start(&no_sensors).unwrap();
    assert_eq!(switches(&tree), "0000");
}

#[test]
fn criterion_gets_joules_or_a_zero_that_it_refuses() {
    assert!(EnergyMeasurement::new(Tree::new().sampler()).is_err());
    let (_board, tree) = board();
    let measurement = EnergyMeasurement::new(tree.sampler()).unwrap();
    let short = measurement.end(measurement.start());
    assert_eq!(
        measurement.to_f64(&measurement.add(&short, &Some(Joules(1.0)))),
        0.0
    );
    eventually(|| {
        let start = measurement.start();
        clock::sleep(1.0);
        let seconds = now() - start;
        let joules = measurement.end(start);
        joules
            .inspect(|joules| assert_near(joules.0, 3.875 * seconds, 0.05))
            .is_some()
    });

    let (units, mut energy, mut rate) = (measurement.formatter(), [0.002], [0.002]);
    assert_eq!(units.scale_values(0.002, &mut energy), "mJ");
    assert_eq!(
        units.scale_throughputs(0.002, &Throughput::Bytes(8000), &mut rate),
        "MB/J"
    );
    assert_eq!((energy, rate), ([2.0], [4.0]));
}
