//! Shards, merging, and advice from several machines.

use std::collections::BTreeSet;

use crate::support::{Lab, SMALL};

fn grid(flags: &str) -> String {
    format!(
        "run --engine dfc-cpu,aho-corasick --set threads=1,2,3 --repeats 2 --no-report {SMALL} {flags}"
    )
}

fn ids(lab: &Lab, run: &str) -> Vec<String> {
    let mut ids: Vec<_> = lab
        .rows(&format!("{run}/samples.csv"))
        .iter()
        .map(|row| format!("{} {}", row["trial_id"], row["repeat"]))
        .collect();
    ids.sort();
    ids
}

#[test]
fn shards_merge_to_the_whole_with_no_gap_or_overlap() {
    let lab = Lab::new();
    lab.ok(&grid("--out whole"));
    for index in 1..=4 {
        lab.ok(&grid(&format!(
            "--shard {index}/4 --machine b{} --out s{index}",
            index % 2
        )));
    }
    let partial = lab.ok("merge s1 s3 s1 --out some").stderr;
    assert!(
        partial.contains("missing shards 2/4, 4/4") && partial.contains("dropped 4 exact"),
        "{partial}"
    );
    assert!(
        !lab.ok("merge some s1 s2 s4 --out all")
            .stderr
            .contains("warning")
    );
    assert_eq!(ids(&lab, "all"), ids(&lab, "whole"));
    assert_eq!(
        lab.rows("all/summary.csv")
            .iter()
            .filter(|row| row["machine"] == "b0")
            .count(),
        3
    );

    let phases = lab.rows("all/phases.csv");
    assert_eq!(
        phases.iter().filter(|row| row["phase"] == "match").count(),
        12
    );
    let starts = phases
        .iter()
        .filter(|row| row["machine"] == "b1")
        .map(|row| row["start_s"].parse::<f64>().unwrap());
    assert!(starts.is_sorted());

    lab.ok("merge all --pool boards --out pooled");
    let pairs = lab
        .rows("pooled/samples.csv")
        .into_iter()
        .map(|row| format!("{} {}", row["machine"], row["stage"]));
    assert_eq!(
        BTreeSet::from_iter(pairs),
        ["boards b0", "boards b1"].map(String::from).into()
    );

    lab.ok(&grid("--shard 9/9 --out empty").replace("--no-report", ""));
    lab.fails(
        &grid("--shard 2/4 --machine b1 --out s1"),
        2,
        &["another shard"],
    );
    lab.fails(&grid("--shard 0/4"), 2, &["I from 1 to N"]);
    lab.fails("merge s1 --out s2", 1, &["holds a run already"]);
}

#[test]
fn unlike_machines_stay_apart_and_other_jobs_are_refused() {
    if !wattmatch_testing::has_time() {
        return;
    }
    let lab = Lab::new();
    for out in ["a", "b", "c"] {
        lab.ok(&grid(&format!("--machine odroid --out {out}")));
    }
    let edit = |run: &str, change: fn(&mut serde_json::Value)| {
        let mut manifest = lab.json(&format!("{run}/run.json"));
        change(&mut manifest);
        lab.write(&format!("{run}/run.json"), manifest.to_string());
    };
    edit("c", |run| run["machines"][0]["cpu"] = "another".into());
    assert!(
        lab.ok("merge a b c --out all")
            .stderr
            .contains("now `odroid-2`")
    );
    let counts = lab
        .rows("all/summary.csv")
        .into_iter()
        .map(|row| format!("{} {}", row["machine"], row["samples"]));
    assert_eq!(
        BTreeSet::from_iter(counts),
        ["odroid 4", "odroid-2 2"].map(String::from).into()
    );
    lab.fails("merge a c --pool x --out x", 1, &["cannot be pooled"]);

    edit("b", |run| run["data_sets"][1]["sha256"] = "0".into());
    lab.fails("merge a b --out x", 1, &["holds other data"]);
    lab.ok("run --engine flow-tuned --traffic synthetic:flows,count=10,packets=10 --repeats 1 --no-report --out d");
    lab.fails("merge a d --out x", 1, &["another job"]);
    assert!(!lab.path("x").exists());

    for (run, governor) in [("a", "performance"), ("c", "powersave")] {
        let mut manifest = lab.json("a/run.json");
        manifest["machines"][0]["governors"] = serde_json::json!({ "cpu0": governor });
        lab.write(&format!("{run}/run.json"), manifest.to_string());
    }
    lab.ok("merge a c --out governed");
    let method = lab.read("governed/tables/method.tex");
    assert!(
        method.contains("performance") && method.contains("powersave"),
        "{method}"
    );
    assert!(
        lab.rows("governed/summary.csv")
            .iter()
            .all(|row| row["samples"] == "2")
    );
}

#[test]
fn different_experiments_on_like_data_are_joined() {
    let lab = Lab::new();
    lab.ok(&format!(
        "run {SMALL} --engine dfc-cpu --repeats 2 --shard 1/2 --no-report --out a"
    ));
    lab.ok(&format!("run {SMALL} --engine ffbf,aho-corasick --repeats 3 --seed 2 --shard 2/2 --no-report --out b"));
    let merged = lab.ok("merge a b --out all");
    assert_eq!(lab.rows("all/summary.csv").len(), 2);
    assert!(
        merged.stdout.contains("Not measured in the same rounds"),
        "{}",
        merged.stdout
    );
    // The shard of one experiment does not make up for that of the other.
    assert!(
        merged.stderr.contains("missing shards 1/2")
            && merged.stderr.contains("missing shards 2/2")
    );
}

/// A run of one trial over 1 MB.
fn profile(lab: &Lab, machine: &str, rail: &str, [idle_w, ms, joules]: [f64; 3]) {
    let sensors =
        serde_json::json!([{ "rails": [{ "name": rail, "in_total": true, "idle_w": idle_w }] }]);
    let manifest = serde_json::json!({ "format_version": 1, "machines": [{ "name": machine, "sensors": sensors }] });
    lab.write(&format!("{machine}/run.json"), manifest.to_string());
    let header = "machine,job,engine,patterns,traffic,bytes,total_ms,energy_j,status";
    lab.write(
        &format!("{machine}/samples.csv"),
        format!("{header}\n{machine},match,e,p,t,1000000,{ms},{joules},ok\n"),
    );
}

#[test]
fn advice_follows_the_weight_and_the_limits() {
    let lab = Lab::new();
    profile(&lab, "board", "wall", [1.0, 2000.0, 3.0]);
    profile(&lab, "server", "wall", [10.0, 500.0, 9.0]);
    profile(&lab, "card", "gpu", [10.0, 400.0, 9.0]);
    for (flags, best) in [
        ("--weight 0", "server"),
        ("--weight 1", "board"),
        ("--weight 1 --min-throughput 1", "server"),
        ("--weight 0 --max-watts 5", "board"),
    ] {
        let advice = lab.ok(&format!("recommend board server --json {flags}"));
        assert_eq!(
            advice.json()["jobs"][0]["ranking"][0]["machine"],
            best,
            "{flags}"
        );
        assert_eq!(advice.stderr, "");
    }
    assert!(
        lab.ok("recommend board card")
            .stdout
            .contains("cover different things")
    );
    assert_eq!(lab.run("recommend board --max-watts 1").code, Some(1));

    lab.write("jobs.csv", "\u{feff}size_mb;arrival_s\r\n4;0\r\n10,0;0");
    let simulated = lab
        .ok("recommend board server --trace jobs.csv --out sim --json")
        .json();
    assert_eq!(simulated["policies"][1]["runtime_s"], 7.5);
    assert!(lab.read("sim/plots/placement.svg").contains("Simulation"));
    lab.write("jobs.csv", "arrival_s,size_mb\n0,-4\n");
    lab.fails(
        "recommend board --trace jobs.csv",
        1,
        &["jobs.csv", "2", "size_mb"],
    );
}
