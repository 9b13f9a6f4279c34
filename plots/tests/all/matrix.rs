//! Tables of one column by another.

use serde_json::json;
use wattmatch_results::Coverage;

use super::fixture::trial;
use super::*;

/// `even` has the best mean, `gappy` lacks a data set, and `lopsided` has a slower configuration too.
fn plan() -> Plan {
    let trials = [
        ("lopsided", "web", "1", 100.0),
        ("lopsided", "web", "2", 200.0),
        ("lopsided", "mail", "1", 1600.0),
        ("even", "web", "1", 200.0),
        ("even", "mail", "1", 200.0),
        ("gappy", "web", "1", 1000.0),
    ];
    Plan::new(
        trials
            .map(|(engine, traffic, threads, ms)| {
                (trial(engine, traffic, &[("threads", threads)]), ms)
            })
            .into(),
        3,
    )
}

/// Holds a column against the truth, where 0 stands for an empty cell.
#[track_caller]
fn assert_column(folder: &TempDir, table: &str, heading: &str, truth: &[f64]) {
    let rows = rows(folder.path().join(format!("tables/{table}.csv")));
    let found = Vec::from_iter(rows.iter().map(|row| row[heading].parse().unwrap_or(0.0)));
    assert!(
        found.len() == truth.len()
            && found
                .iter()
                .zip(truth)
                .all(|(found, truth)| (found - truth).abs() <= 0.04 * truth),
        "{found:?}"
    );
}

fn bold(folder: &TempDir, table: &str) -> Vec<Vec<bool>> {
    let text = read(folder, &format!("tables/{table}.md"));
    let lines = text.lines().filter(|line| line.starts_with('|')).skip(2);
    lines
        .map(|line| {
            line.split(" | ")
                .skip(1)
                .map(|cell| cell.starts_with("**"))
                .collect()
        })
        .collect()
}

#[test]
fn the_matrix_has_each_engine_s_best_and_a_mean_only_of_whole_rows() {
    let folder = reported(&plan(), json!([]));
    assert_column(&folder, "matrix", "web (MB/s)", &[500.0, 1000.0, 100.0]);
    assert_column(
        &folder,
        "matrix",
        "Geometric mean (MB/s)",
        &[500.0, 250.0, 0.0],
    );
    assert_eq!(
        bold(&folder, "matrix"),
        [[true, false, true], [false, true, false], [false; 3]]
    );
}

#[test]
fn rows_columns_quantities_and_baseline_are_the_user_s() {
    let tables = json!([
        {"name": "turned", "rows": "traffic", "baseline": "even", "caption": "Over 100 % of even", "labels": {"web": "Web"}},
        {"name": "threads", "rows": "threads", "y": ["total_ms", "energy_j"], "unit": "s", "intervals": false, "filter": {"engine": "lopsided", "traffic": "web"}},
    ]);
    let folder = with_options(&plan(), json!({"tables": tables}));
    assert_column(&folder, "turned", "lopsided (×)", &[0.125, 2.0, 0.5]);
    let latex = read(&folder, "tables/turned.tex");
    assert!(latex.contains(r"\caption{Over 100 \% of even}") && latex.contains("Web &"));
    assert_column(&folder, "threads", "Time (s)", &[0.1, 0.2]);
    assert_column(&folder, "threads", "Energy per pass (J)", &[0.29, 0.58]);
    assert!(!read(&folder, "tables/threads.md").contains('±'));
}

#[test]
fn partial_energy_is_neither_divided_by_full_nor_ranked_against_it() {
    let mut plan = plan();
    plan.edit = |sample| {
        if sample.trial.engine == "lopsided" {
            sample.measured.energy_coverage = Coverage::Partial;
        }
    };
    let order = ["even", "lopsided"];
    let folder = with_options(
        &plan,
        json!({"defaults": {"order": order}, "tables": [{"name": "over", "y": "energy_j", "baseline": "even", "order": order}]}),
    );
    assert_column(&folder, "over", "web (×)", &[1.0, 0.0, 5.0]);
    assert_eq!(
        bold(&folder, "matrix-energy"),
        [[false, true, false], [false; 3], [false; 3]]
    );
}
