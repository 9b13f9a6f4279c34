//! The tasks job through the program: measured places, and real kills.

use wattmatch_testing::{has, has_time};

use crate::big_little::Board;
use crate::support::{Lab, Row, number};

const SMALL: &str = "--traffic synthetic:points,count=4000,iterations=3 --traffic synthetic:matrices,order=70 --traffic synthetic:http,size=300kB --min-time 0 --retakes 0 --repeats 1";

fn of<'a>(rows: &'a [Row], engine: &str) -> Vec<&'a Row> {
    rows.iter().filter(|row| row["engine"] == engine).collect()
}

#[test]
fn without_a_sensor_energy_aware_needs_the_users_watts() {
    let lab = Lab::new();
    lab.ok(&format!(
        "run tasks {SMALL} --no-energy --no-report --out r"
    ));
    let rows = lab.rows("r/samples.csv");
    assert_eq!(rows.len(), 15);
    for row in &rows {
        let lacks_watts = row["engine"] == "energy-aware";
        assert_eq!(
            row["status"],
            if lacks_watts { "unsupported" } else { "ok" }
        );
        assert_eq!(row["reason"].contains("fast_core_w"), lacks_watts);
    }
    lab.ok(&format!("run --engine energy-aware {SMALL} --set fast_core_w=2 --set slow_core_w=1 --no-report --out given"));
    let rows = lab.rows("given/samples.csv");
    assert!(
        rows.len() == 3
            && of(&rows, "energy-aware")
                .iter()
                .all(|row| row["status"] == "ok")
    );
    lab.fails(
        "run --engine serial --traffic synthetic:points,clusters=300",
        1,
        &["clusters", "256"],
    );
    lab.write("text.bin", "no packets");
    lab.fails(
        "run --engine serial --traffic text.bin",
        1,
        &["no IP packet"],
    );
}

#[test]
fn the_learning_schedulers_part_ways_when_the_slow_core_is_the_frugal_one() {
    if !has_time()
        || !has("the cores 0 and 1", || {
            wattmatch_power::allowed_cpus().starts_with(&[0, 1])
        })
    {
        return;
    }
    let _alone = Lab::alone();
    for (little_w, is_frugal) in [(0.02, true), (2.8, false)] {
        let lab = Lab::new();
        let mut command = lab.command("run --engine fastest,energy-aware --set cpus=0-1 --set slowdown=3 --traffic synthetic:points,iterations=20 --repeats 2 --retakes 0 --out r");
        assert!(
            Board {
                idle_w: 0.1,
                big_w: 2.0,
                little_w
            }
            .run(&lab.path("sys"), &mut command)
        );
        let rows = lab.rows("r/samples.csv");
        let places = of(&rows, "stealing");
        assert!(places.len() == 4 && places.iter().all(|row| row["stage"] == "places"));
        assert!(lab.read("r/tables/places.csv").contains("cpu1"));
        for row in of(&rows, "energy-aware") {
            let share = number(row, "slow_share");
            assert!(if is_frugal { share > 0.9 } else { share < 0.1 }, "{share}");
        }
        assert!(
            of(&rows, "fastest")
                .iter()
                .all(|row| number(row, "slow_share") < 0.9)
        );
    }
}

#[test]
fn a_killed_computation_ends_with_the_exact_answer_whatever_a_kill_does_to_its_files() {
    if !has_time() {
        return;
    }
    let lab = Lab::new();
    lab.write(
        "e.toml",
        r#"
        traffic = ["synthetic:points,count=16000,iterations=40", { source = "synthetic:http,size=1MB", min_bytes = "30MB" }]
        engines = [
            { name = "resilient", set = { interval_ms = [1, 3], damage = "torn" } },
            { name = "resilient", set = { interval_ms = 2, damage = "lost", storage = ["partner", "erasure"] } },
        ]
        set = { mtbf_ms = 40, checkpoint = ["full", "incremental"] }
        "#,
    );
    lab.ok("run e.toml --repeats 1 --retakes 0 --warmup 0 --min-time 0.25 --out r");
    let rows = lab.rows("r/samples.csv");
    assert_eq!(rows.len(), 16);
    // On a slow disk no life may last for a checkpoint, which is then said.
    let (ended, given_up): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row["status"] == "ok");
    assert!(
        given_up
            .iter()
            .all(|row| row["reason"].contains("got no further"))
    );
    assert!(ended.iter().all(|row| number(row, "kills") > 0.0));
    assert!(
        ended
            .iter()
            .filter(|row| !row["restore_ms"].is_empty())
            .count()
            > 4
    );
    assert!(lab.read("r/plots/checkpoint-time.svg").contains("Daly"));
    assert!(lab.rows("r/tables/checkpoints.csv").len() > 2);
    assert_eq!(
        std::fs::read_dir(lab.path(".cache/wattmatch"))
            .unwrap()
            .count(),
        0
    );
}

#[test]
fn flips_give_a_wrong_row_without_redundancy_and_a_hopeless_trial_is_given_up() {
    let lab = Lab::new();
    let run = "run --engine resilient --traffic synthetic:points,count=4000 --set block_bytes=1024 --min-time 0 --repeats 1 --retakes 0 --no-report";
    lab.fails(
        &format!("{run} --set flip_rate=0.02,1 --set redundancy=false,true --out r"),
        1,
        &[],
    );
    let rows = lab.rows("r/samples.csv");
    let status = |redundancy, rate| {
        &*rows
            .iter()
            .find(|row| row["redundancy"] == redundancy && row["flip_rate"] == rate)
            .unwrap()["status"]
    };
    assert_eq!(
        [
            status("false", "0.02"),
            status("true", "0.02"),
            status("true", "1")
        ],
        ["wrong", "ok", "unsupported"]
    );
}

#[test]
fn each_round_has_faults_of_its_own_and_the_seed_repeats_them() {
    let lab = Lab::new();
    let flips = |flags: &str, out: &str| {
        lab.ok(&format!("run --engine resilient --traffic synthetic:points,count=4000 --set block_bytes=256 --set redundancy=true --set flip_rate=0.02 --min-time 0 --retakes 0 --no-report {flags} --out {out}"));
        Vec::from_iter(
            lab.rows(&format!("{out}/samples.csv"))
                .iter()
                .map(|row| number(row, "bit_flips")),
        )
    };
    let three = flips("--repeats 3", "a");
    assert!(three.len() == 3 && three[0] != three[1]);
    assert_eq!(flips("--repeats 1", "b"), three[..1]);
    assert_eq!(flips("--repeats 3", "b"), three);
    assert_ne!(flips("--repeats 3 --seed 2", "c"), three);
}
