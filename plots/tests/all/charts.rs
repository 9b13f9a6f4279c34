//! What the charts show.

use serde_json::json;

use super::*;

/// The value that a chart has for a series and an x; `None` if it is marked as missing.
#[track_caller]
fn value(folder: &TempDir, chart: &str, series: &str, x: &str) -> Option<f64> {
    let rows = rows(folder.path().join(format!("plots/{chart}.csv")));
    rows.iter()
        .find(|row| row["series"] == series && row["x"] == x)
        .expect("no such mark")["value"]
        .parse()
        .ok()
}

/// The fixture's noise is at most 2 % on each side of a ratio.
#[track_caller]
fn assert_near(found: Option<f64>, truth: f64) {
    assert!(
        (found.unwrap() / truth - 1.0).abs() < 0.04,
        "{found:?} is not {truth}"
    );
}

#[test]
fn bars_take_the_best_configuration_and_average_none() {
    let folder = reported(
        &Plan::typical(),
        json!([
            {"name": "split", "x": "traffic", "group": "overlap", "y": "total_ms"},
            {"name": "gain", "kind": "speedup", "x": "overlap", "baseline": false, "filter": {"engine": "dfc-gpu", "traffic": "iscx-day2"}},
        ]),
    );
    assert_near(
        value(&folder, "throughput", "dfc-gpu", "darpa-2000"),
        1e5 / 450.0,
    );
    assert_near(
        value(&folder, "speedup", "dfc-cpu", "iscx-day2"),
        900.0 / 750.0,
    );
    assert_eq!(
        value(&folder, "speedup", "aho-corasick", "iscx-day2"),
        Some(1.0)
    );
    assert_near(
        value(&folder, "split", "dfc-gpu, overlap=false", "iscx-day2"),
        600.0 * 1.4,
    );
    assert_near(value(&folder, "gain", "dfc-gpu", "true"), 600.0 / 450.0);
    assert_near(
        value(&folder, "energy-phases", "dfc-cpu", "match"),
        0.75 * 2.9,
    );
    let page = fs::read_to_string(folder.path().join("report.html")).unwrap();
    let finding = page
        .find("the fastest was dfc-gpu in 3 (3 beyond noise)")
        .unwrap();
    assert!(finding < page.find("<svg").unwrap());
}

#[test]
fn overlapped_parts_leave_no_remainder() {
    let folder = reported(&Plan::typical(), json!([]));
    for row in rows(folder.path().join("plots/breakdown.csv"))
        .iter()
        .filter(|row| row["quantity"].ends_with("OTHER"))
    {
        assert_eq!(row["value"].is_empty(), row["x"] == "dfc-gpu", "{row:?}");
    }
    assert!(words(&files(folder.path())["plots/breakdown.svg"]).contains("do not add up"));
}

#[test]
fn a_parameter_is_shown_with_the_others_held_at_the_best() {
    let folder = reported(&Plan::grid(500, 1), json!([]));
    assert_near(
        value(&folder, "heatmap-throughput", "128", "32"),
        1e5 / 240.0,
    );
    assert_eq!(value(&folder, "heatmap-throughput", "256", "64"), None);
    assert_near(
        value(&folder, "throughput-by-chunk_mb", "dfc-gpu", "0.5"),
        1e5 / 240.0 / 2.077,
    );
    assert!(
        words(&files(folder.path())["plots/heatmap-throughput.svg"])
            .contains("chunk_mb=10, overlap=true")
    );
}

#[test]
fn a_heat_map_of_engines_does_not_list_them_again_in_its_notes() {
    let charts = json!([{"name": "map", "kind": "heatmap", "x": "engine", "group": "traffic"}]);
    let trials = ["one", "two"].into_iter().flat_map(|engine| {
        ["web", "mail"].map(|traffic| (fixture::trial(engine, traffic, &[]), 250.0))
    });
    let folder = reported(&Plan::new(trials.collect(), 2), charts);
    let text = words(&files(folder.path())["plots/map.svg"]);
    assert!(text.contains("one") && !text.contains("one."), "{text}");
}

#[test]
fn caveats_and_escapes_reach_every_file() {
    let folder = reported(&Plan::crowded(), json!([]));
    for (path, bytes) in files(folder.path()) {
        let text = String::from_utf8(bytes).unwrap();
        if path.ends_with(".svg") || path.ends_with(".html") || path.ends_with(".md") {
            assert!(!text.contains("<script>alert"), "{path}");
        }
        if path.ends_with(".csv") {
            let rows = rows(folder.path().join(&path));
            let is_formula = |cell: &String| cell.starts_with(['=', '@', '+']);
            assert!(
                !rows.iter().flat_map(HashMap::values).any(is_formula),
                "{path}"
            );
        }
        let is = |starts: &[&str]| {
            starts.iter().any(|start| path.starts_with(start)) && !path.ends_with(".csv")
        };
        let text = if path.ends_with(".svg") {
            words(text.as_bytes())
        } else {
            text
        };
        if is(&[
            "plots/energy",
            "plots/p",
            "tables/trials",
            "tables/energy",
            "report",
        ]) && !path.contains("lengths")
        {
            assert!(text.contains("Mock sensors"), "{path}");
        }
        if is(&[
            "plots/throughput",
            "plots/speedup",
            "plots/breakdown",
            "tables/trials",
            "report",
        ]) {
            for caveat in ["Synthetic", "not a GPU", "Throttled"] {
                assert!(text.contains(caveat), "{caveat} in {path}");
            }
        }
        if path.starts_with("plots/energy") && path.ends_with(".csv") {
            for row in rows(folder.path().join(&path)) {
                let partial = ["dfc-hetero", "sieve-gpu"].contains(&&*row["series"]);
                assert_eq!(
                    row["panel"].starts_with("Partial"),
                    partial,
                    "{path}: {row:?}"
                );
                assert!(row["series"] != "boyer-moore" || row["value"].is_empty());
            }
        }
    }
    assert!(
        rows(folder.path().join("summary.csv"))
            .iter()
            .any(|row| row["engine"] == format!("'{HOSTILE}"))
    );
}

#[test]
fn a_bad_chart_is_refused_with_the_mend() {
    let cases = [
        (json!({"x": "granularty"}), "did you mean `granularity`"),
        (json!({"y": "granularity"}), "states"),
        (json!({"kind": "power", "x": "engine"}), "takes no x"),
        (json!({"x": "engine", "group": "engine"}), "same column"),
        (json!({"filter": {"engine": []}}), "no values"),
        (json!({"name": "../x"}), "cannot be named"),
    ];
    for (spec, words) in cases {
        let spec: ChartSpec = serde_json::from_value(spec).unwrap();
        let message = spec
            .check(
                &["granularity".into()],
                &[wattmatch_core::Metric::plain("states", "States")],
            )
            .unwrap_err();
        assert!(message.contains(words), "{message}");
    }
}
