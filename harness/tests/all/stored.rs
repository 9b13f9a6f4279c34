//! What users stored with an earlier release. The files of `tests/format-N` must never change.

use std::path::Path;

use wattmatch_results::FORMAT_VERSION;

use crate::support::{Lab, Row, number, root};

const RECORDS: [&str; 4] = ["run.json", "samples.csv", "phases.csv", "power.csv"];

/// A lab with the folder's records under `run`, and its `others` beside that.
fn copied(folder: &Path, others: &[&str]) -> Lab {
    let lab = Lab::new();
    let read = |name| std::fs::read(folder.join(name)).unwrap();
    for name in RECORDS {
        lab.write(&format!("run/{name}"), read(name));
    }
    for name in others {
        lab.write(name, read(name));
    }
    lab
}

fn with_fixture() -> Lab {
    of_format(1)
}

fn of_format(version: u32) -> Lab {
    let folder = root().join(format!("harness/tests/format-{version}"));
    copied(&folder, &["summary.csv", "experiment.toml"])
}

/// Whether a column of `summary.csv` is worked out as it was in format 1. Intervals and rates are not.
fn is_lasting(column: &str) -> bool {
    let parts = ["_ci_", "_mb_s_", "_per_s_", "_gbit_s_"];
    !parts.iter().any(|part| column.contains(part))
}

/// A later release may add columns, but each old cell must stay.
fn assert_holds(new: &[Row], old: &[Row]) {
    assert_eq!(new.len(), old.len());
    for (new, old) in new.iter().zip(old) {
        old.iter()
            .for_each(|(column, cell)| assert_eq!(new[column], *cell, "{column}"));
    }
}

#[test]
fn a_run_of_each_format_reports_and_merges_whole() {
    for version in 1..=FORMAT_VERSION {
        reports_and_merges_whole(version);
    }
}

fn reports_and_merges_whole(version: u32) {
    let lab = of_format(version);
    assert_eq!(lab.json("run/run.json")["format_version"], version);
    let mut summary = lab.rows("summary.csv");
    summary
        .iter_mut()
        .for_each(|row| row.retain(|column, _| is_lasting(column)));
    assert!(number(&summary[0], "energy_j_mean") > 0.0);
    lab.ok("report run --format svg");
    let made = lab.rows("run/summary.csv");
    assert_holds(&made, &summary);
    assert!(lab.read("run/plots/power-dfc-cpu.svg").contains("a15"));

    lab.ok("merge run --out merged");
    assert_holds(&lab.rows("merged/summary.csv"), &made);
    for name in &RECORDS[1..] {
        let [merged, stored] =
            ["merged", "run"].map(|run| lab.rows(&format!("{run}/{name}")).len());
        assert_eq!(merged, stored, "{name}");
    }
}

#[test]
fn a_run_of_format_1_compares_with_a_new_one_and_is_left_as_it_was() {
    let lab = with_fixture();
    let before = RECORDS.map(|name| lab.read(&format!("run/{name}")));
    lab.ok("run experiment.toml --no-report --out new");
    lab.ok("compare run new --format svg");
    assert_eq!(lab.rows("new/compare/tables/compare.csv").len(), 2);
    lab.ok("report run --format svg");
    assert_eq!(RECORDS.map(|name| lab.read(&format!("run/{name}"))), before);
}

/// In a build without the classify job too.
#[test]
fn a_run_of_format_1_is_reported_in_its_job_s_words() {
    let lab = copied(&root().join("harness/tests/format-1-classify"), &[]);
    lab.ok("report run --format svg");
    let trials = lab.read("run/tables/trials.md");
    assert!(
        trials.contains("Inference rate (inferences/s)") && trials.contains("model: "),
        "{trials}"
    );
    let method = lab.read("run/tables/method.tex");
    assert!(
        method.contains("(1000 flows,") && !method.contains("patterns"),
        "{method}"
    );
}

/// The docs quote these summaries.
#[test]
fn every_recorded_run_still_gives_its_summary() {
    if !wattmatch_testing::has_time() {
        return;
    }
    let folders = |path: &Path| {
        let entries = std::fs::read_dir(path).unwrap();
        Vec::from_iter(entries.map(|entry| entry.unwrap().path()))
    };
    let machines = folders(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../results/recorded"));
    let runs = Vec::from_iter(machines.iter().flat_map(|machine| folders(machine)));
    assert!(!runs.is_empty());
    for folder in runs {
        let lab = copied(&folder, &["summary.csv"]);
        lab.ok("report run --format svg");
        let [made, stored] = ["run/summary.csv", "summary.csv"].map(|path| {
            let mut rows = lab.rows(path);
            rows.sort_by_key(|row| row["trial_id"].clone());
            rows
        });
        assert_holds(&made, &stored);
    }
}

#[test]
fn its_experiment_file_still_plans_the_same_trials() {
    let lab = with_fixture();
    lab.ok("run experiment.toml --no-report --out again");
    let trials = |run: &str| {
        let rows = lab.rows(&format!("{run}/samples.csv")).into_iter();
        Vec::from_iter(rows.map(|row| (row["trial_id"].clone(), row["matches"].clone())))
    };
    assert_eq!(trials("again"), trials("run"));
}

#[test]
fn a_newer_format_is_refused() {
    let lab = with_fixture();
    let mut manifest = lab.json("run/run.json");
    manifest["format_version"] = 1000.into();
    lab.write("run/run.json", manifest.to_string());
    for command in ["report run", "merge run --out merged", "compare run run"] {
        lab.fails(command, 1, &["1000", "newer"]);
    }
}
