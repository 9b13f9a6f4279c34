//! Reports of paced runs.

use crate::fixture::{Plan, trial};
use crate::{reported, rows};

#[test]
fn watts_are_ranked_at_equal_rate_and_two_engines_cross_where_their_lines_do() {
    let rates = ["10Mbit", "100Mbit", "1Gbit", "2.5Gbit", "40%"];
    let trials = ["dfc-cpu", "dfc-gpu"].into_iter().flat_map(|engine| {
        rates.map(|rate| (trial(engine, "darpa-2000", &[("rate", rate)]), 500.0))
    });
    let mut plan = Plan::new(trials.collect(), 5);
    // 1 W and 4 mW for each Mbit/s, against 2.5 W and 1 mW: equal at 500 Mbit/s.
    plan.edit = |sample| {
        let is_cpu = sample.trial.engine == "dfc-cpu";
        let mbit_s = match sample.trial.get("rate").parse() {
            Ok(wattmatch_core::Rate::Bits(bits)) => bits / 1e6,
            _ if is_cpu => 300.0,
            _ => 2000.0,
        };
        let falls_behind = is_cpu && mbit_s > 1000.0;
        let watts = match is_cpu {
            _ if falls_behind => 0.1,
            true => 1.0 + 0.004 * mbit_s,
            false => 2.5 + 0.001 * mbit_s,
        };
        let measured = &mut sample.measured;
        measured.offered_mbit_s = Some(mbit_s);
        measured.power_w = Some(watts * (0.997 + 0.001 * f64::from(sample.repeat)));
        measured.latency_p99_us = Some(1100.0);
        measured.kept_up = Some(!falls_behind);
    };
    let folder = reported(&plan, serde_json::json!([]));
    let page = std::fs::read_to_string(folder.path().join("report.html")).unwrap();
    for sentence in [
        "dfc-cpu draws less than dfc-gpu up to about 500 Mbit/s",
        "On rate=100Mbit: dfc-cpu was most frugal under load",
        "On rate=1Gbit: dfc-gpu was most frugal under load",
        "On rate=2.5Gbit: dfc-gpu used 5",
    ] {
        assert!(page.contains(sentence), "{sentence}");
    }
    assert!(!page.contains("On rate=40%:") && !page.contains("fastest"));
    let drawn = rows(folder.path().join("plots/load-watts.csv"));
    let points = |engine| {
        drawn
            .iter()
            .filter(|row| row["series"] == engine && row["quantity"] == "Power (W)")
            .count()
    };
    assert_eq!([points("dfc-cpu"), points("dfc-gpu")], [4, 5]);
}
