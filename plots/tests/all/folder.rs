//! What a report does to a run's folder.

use serde_json::json;

use super::*;

#[test]
fn the_records_alone_give_the_same_bytes_twice() {
    let (first, second) = (stored(&Plan::typical()), stored(&Plan::typical()));
    let all = if cfg!(feature = "print") {
        vec![Format::Svg, Format::Pdf, Format::Png]
    } else {
        Vec::new()
    };
    let options = ReportOptions {
        formats: all,
        ..ReportOptions::default()
    };
    report(first.path(), &options).unwrap();
    report(second.path(), &svg_only()).unwrap();
    fs::remove_dir_all(second.path().join("plots")).unwrap();
    report(second.path(), &options).unwrap();
    let (first, second) = (files(first.path()), files(second.path()));
    assert!(first.keys().eq(second.keys()) && first.len() > 50);
    assert_eq!(
        first.keys().find(|path| first[*path] != second[*path]),
        None
    );
}

#[test]
fn only_its_own_stale_files_are_removed() {
    let folder = reported(&Plan::typical(), json!([{"name": "once"}]));
    let path = |name| folder.path().join(name);
    fs::write(path("plots/mine.svg"), "mine").unwrap();
    fs::write(path("plots/speedup.csv"), "edited").unwrap();
    let defaults = serde_json::from_value(json!({"filter": {"engine": "dfc-cpu"}})).unwrap();
    report(
        folder.path(),
        &ReportOptions {
            defaults,
            ..svg_only()
        },
    )
    .unwrap();
    let kept = [
        "plots/mine.svg",
        "plots/speedup.csv",
        "plots/once.svg",
        "plots/speedup.svg",
    ]
    .map(|name| path(name).exists());
    assert_eq!(kept, [true, true, false, false]);
}

#[test]
fn the_experiment_s_charts_replace_defaults_and_cannot_stop_a_report() {
    let mut plan = Plan::tiny();
    plan.manifest.experiment = json!({"charts": [{"name": "throughput", "title": "Mine"}, {"kind": "heatmap"}, {"colour": 1}]});
    let folder = stored(&plan);
    let warnings = report(folder.path(), &svg_only()).unwrap();
    assert!(
        matches!(&warnings[..], [a, b] if a.contains("colour") && b.contains("two parameters")),
        "{warnings:?}"
    );
    assert!(
        fs::read_to_string(folder.path().join("plots/throughput.svg"))
            .unwrap()
            .contains("Mine")
    );
    assert!(!folder.path().join("plots/throughput-2.svg").exists());
}

#[test]
fn a_run_with_no_result_still_has_a_page() {
    let mut plan = Plan::tiny();
    plan.edit = |sample| {
        (sample.status, sample.reason) = (wattmatch_results::Status::Crashed, "signal 11".into())
    };
    let page = fs::read_to_string(reported(&plan, json!([])).path().join("report.html")).unwrap();
    assert!(page.contains("No trial has a result") && page.contains("signal 11"));
}
