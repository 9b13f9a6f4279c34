//! Units, labels, notes and the other choices of how a chart looks.

use serde_json::json;
use wattmatch_results::{Coverage, Entry, Role};

use super::fixture::trial;
use super::*;

fn text(folder: &TempDir, chart: &str) -> String {
    words(read(folder, &format!("plots/{chart}.svg")).as_bytes())
}

/// Each engine's time in ms, for 100 MB.
fn timed(times: &[(&str, f64)]) -> Plan {
    Plan::new(
        times
            .iter()
            .map(|(name, ms)| (trial(name, "day", &[]), *ms))
            .collect(),
        3,
    )
}

fn plotted(folder: &TempDir, chart: &str) -> Vec<(String, f64)> {
    let rows = rows(folder.path().join(format!("plots/{chart}.csv")));
    rows.iter()
        .filter_map(|row| Some((row["x"].clone(), row["value"].parse().ok()?)))
        .collect()
}

#[track_caller]
fn assert_plots(folder: &TempDir, chart: &str, expected: &[(&str, f64)]) {
    let found = plotted(folder, chart);
    let agrees = |((x, value), (name, truth)): (&(String, f64), &(&str, f64))| {
        x == name && (value / truth - 1.0).abs() < 0.04
    };
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(agrees),
        "{found:?}"
    );
}

#[test]
fn a_picture_s_unit_suits_its_values_and_the_csv_s_changes_only_on_request() {
    let plan = timed(&[("a", 10.0), ("b", 2.0)]);
    let folder = reported(
        &plan,
        json!([{"name": "own", "labels": {"throughput_mb_s": "Speed (Gbit/s)"}}]),
    );
    assert!(
        text(&folder, "throughput").contains("Throughput (GB/s)")
            && text(&folder, "energy").contains("(mJ)")
    );
    assert_plots(&folder, "throughput", &[("b", 50_000.0), ("a", 10_000.0)]);
    assert_plots(&folder, "own", &[("b", 400.0), ("a", 80.0)]);

    let folder = with_options(&plan, json!({"defaults": {"unit": ["Gbit/s", "J/GB"]}}));
    assert_plots(&folder, "throughput", &[("b", 400.0), ("a", 80.0)]);
    assert_plots(&folder, "energy", &[("b", 0.058), ("a", 0.29)]);
    let trials = rows(folder.path().join("tables/trials.csv"));
    assert!((trials[0]["Throughput (Gbit/s)"].parse::<f64>().unwrap() - 80.0).abs() < 3.0);
}

#[test]
fn what_has_no_value_is_named_and_not_drawn() {
    let mut plan = timed(&[("seen", 10.0), ("unseen", 20.0), ("third", 30.0)]);
    plan.edit = |sample| {
        if sample.trial.engine == "unseen" {
            (sample.measured.energy_j, sample.measured.energy_coverage) = (None, Coverage::None);
        }
    };
    let energy = text(&reported(&plan, json!([])), "energy");
    assert!(
        energy.contains("There is no value for unseen.")
            && energy.matches("unseen").count() == 1
            && !energy.contains("n/a"),
        "{energy}"
    );
}

#[test]
fn an_axis_that_does_not_start_at_zero_has_no_bars() {
    let charts = json!([{"name": "bars", "log": false}, {"name": "log"}, {"name": "cut", "log": false, "y_limits": [50, 2e5]}]);
    let folder = with_options(
        &timed(&[("a", 1.0), ("b", 1000.0)]),
        json!({"defaults": {"colours": {"a": "#123456"}}, "charts": charts}),
    );
    for (chart, shape) in [("bars", "<rect"), ("log", "<polygon"), ("cut", "<polygon")] {
        let svg = read(&folder, &format!("plots/{chart}.svg"));
        let own = Vec::from_iter(svg.lines().filter(|line| line.contains("#123456")));
        assert!(
            own.len() == 1 && own[0].starts_with(shape),
            "{chart}: {own:?}"
        );
    }
    let options = serde_json::from_value(json!({"charts": [{"y_limits": [0, 500]}]})).unwrap();
    assert!(
        report(folder.path(), &options)
            .unwrap_err()
            .to_string()
            .contains("beyond its limits")
    );
}

#[test]
fn the_pages_of_a_tall_chart_share_their_axis() {
    let trials = (1..=8).flat_map(|set| {
        (1..=8).map(move |engine| {
            (
                trial(&format!("e{engine}"), &format!("set{set}"), &[]),
                f64::from(set * 100 + engine),
            )
        })
    });
    let folder = with_options(
        &Plan::new(trials.collect(), 1),
        json!({"defaults": {"values": false}}),
    );
    let numbers = |chart| {
        Vec::from_iter(
            text(&folder, chart)
                .split(' ')
                .filter_map(|word| word.parse::<f64>().ok()),
        )
    };
    assert!(numbers("throughput").contains(&1000.0));
    assert_eq!(numbers("throughput"), numbers("throughput-2"));
}

#[test]
#[cfg(feature = "print")]
fn notes_go_where_they_are_wanted_and_the_mark_of_a_mock_stays() {
    if !wattmatch_testing::has_program("pdftotext") {
        return;
    }
    for (notes, expected) in [
        (json!(null), [false, true, true]),
        (json!("caption"), [false, false, true]),
        (json!("picture"), [true, true, false]),
    ] {
        let folder = with_options(
            &Plan::tiny(),
            json!({"formats": ["pdf"], "defaults": {"notes": notes, "font": "serif"}}),
        );
        let pdf = programs::run(folder.path(), "pdftotext", &["plots/energy.pdf", "-"]);
        assert!(pdf.contains("Mock sensors"));
        assert!(
            programs::run(folder.path(), "pdffonts", &["plots/energy.pdf"])
                .contains("DejaVuSerifCondensed")
        );
        assert_eq!(
            [
                pdf,
                text(&folder, "energy"),
                read(&folder, "plots/energy.tex")
            ]
            .map(|text| text.contains("Synthetic")),
            expected,
            "{notes}"
        );
    }
}

#[test]
fn labelled_entries_of_one_engine_get_a_bar_each_even_for_one_trial() {
    let trials = [("1", 400.0), ("4", 100.0)]
        .map(|(threads, ms)| (trial("mine", "day", &[("threads", threads)]), ms));
    let mut plan = Plan::new(trials.into(), 3);
    plan.manifest.entries = Vec::from([("default", "1"), ("time", "4"), ("energy", "4")].map(
        |(label, threads)| Entry {
            label: label.into(),
            engine: "mine".into(),
            values: [("threads".into(), vec![threads.into()])].into(),
            data: Vec::new(),
        },
    ));
    let folder = reported(
        &plan,
        json!([{"name": "own", "filter": {"engine": "mine"}, "baseline": "default", "order": ["default"]}]),
    );
    assert_plots(
        &folder,
        "throughput",
        &[("energy", 1000.0), ("time", 1000.0), ("default", 250.0)],
    );
    assert_plots(
        &folder,
        "own",
        &[("default", 1.0), ("energy", 4.0), ("time", 4.0)],
    );
    assert!(read(&folder, "tables/method.tex").contains("energy and time ran with threads=4"));
}

#[test]
fn packet_sizes_are_an_axis_on_which_two_sources_never_meet() {
    let sets = [
        ("web", 64, 400.0),
        ("web", 1500, 100.0),
        ("mail", 64, 800.0),
        ("mail", 1500, 200.0),
    ];
    let name = |source, size| format!("{size} B packets of {source}");
    let mut plan = Plan::new(
        sets.map(|(source, size, ms)| (trial("mine", &name(source, size), &[]), ms))
            .into(),
        3,
    );
    let traffic = plan
        .manifest
        .data_sets
        .iter_mut()
        .filter(|set| set.role == Role::Traffic);
    for (set, (source, size, _)) in traffic.zip(sets) {
        (set.source, set.packet_bytes, set.count) =
            (format!("in/{source}.pcap"), Some(size), Some(9));
    }
    let folder = reported(
        &plan,
        json!([{"name": "size", "kind": "line", "x": "packet_bytes"}]),
    );
    assert_plots(&folder, "size-web", &[("64", 250.0), ("1500", 1000.0)]);
    assert_plots(&folder, "size-mail", &[("64", 125.0), ("1500", 500.0)]);
    let summary = rows(folder.path().join("summary.csv"));
    assert_eq!(
        [&summary[0]["packet_bytes"], &summary[0]["pattern_count"]],
        ["64", "6000"]
    );
}

#[test]
fn rails_are_grouped_by_cluster_and_the_front_is_named() {
    let trials = [("fast", 300.0), ("slow", 900.0)]
        .map(|(cpus, ms)| (trial("mine", "day", &[("cpus", cpus)]), ms));
    let folder = reported(
        &Plan::new(trials.into(), 2),
        json!([{"name": "rails", "kind": "phases", "group": "cpus"}]),
    );
    let groups = text(&folder, "rails");
    assert!(groups.contains("mine, cpus=fast") && groups.contains("mine, cpus=slow"));
    assert!(text(&folder, "pareto").contains("cpus=fast"));
}
