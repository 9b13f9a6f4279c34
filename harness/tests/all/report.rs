//! `wattmatch report`

use crate::support::{Lab, number};

/// Writes a run by hand: each trial is `engine,workgroup,status` with its times.
pub fn invented(lab: &Lab, dir: &str, machine: &str, trials: &[(&str, &[f64])]) {
    let manifest = serde_json::json!({"format_version": 1, "parameters": ["workgroup"], "machines": [{"name": machine}]});
    lab.write(&format!("{dir}/run.json"), manifest.to_string());
    let mut csv = "machine,engine,workgroup,status,total_ms\n".to_owned();
    for (trial, times) in trials {
        csv.extend(
            times
                .iter()
                .map(|time| format!("{machine},{trial},{time}\n")),
        );
    }
    lab.write(&format!("{dir}/samples.csv"), csv);
}

fn lab() -> Lab {
    let lab = Lab::new();
    let trials: [(&str, &[f64]); 3] = [
        ("dfc-cpu,,ok", &[39.0, 41.0]),
        ("dfc-gpu,64,ok", &[19.0, 21.0]),
        ("dfc-gpu,128,ok", &[9.0, 11.0]),
    ];
    invented(&lab, "run", "board", &trials);
    lab
}

fn plotted(lab: &Lab, chart: &str) -> Vec<(String, f64)> {
    let rows = lab.rows(&format!("run/plots/{chart}.csv"));
    rows.iter()
        .map(|row| (row["x"].clone(), number(row, "value")))
        .collect()
}

#[test]
fn flags_adjust_the_default_charts() {
    let lab = lab();
    let printed = lab.ok("report run --format svg --baseline dfc-gpu --filter workgroup=64 --order dfc-cpu --label dfc-cpu=Plain");
    assert_eq!(printed.stdout, "run/report.html\n");
    assert_eq!(
        plotted(&lab, "speedup"),
        [("dfc-cpu".into(), 0.5), ("dfc-gpu".into(), 1.0)]
    );
    assert!(lab.read("run/plots/speedup.svg").contains("Plain"));
    assert!(!lab.path("run/plots/speedup.pdf").exists());
}

#[test]
fn flags_and_files_add_charts() {
    let lab = lab();
    lab.write("charts.toml", "\u{feff}repeats = 3\n[[charts]]\nname = 'file'\nfilter = { workgroup = 128, engine = ['dfc-gpu'] }\n");
    lab.ok("report run --format svg --charts charts.toml --chart line --x workgroup --y total_ms --name mine --size slide");
    assert_eq!(
        plotted(&lab, "mine"),
        [("64".into(), 20.0), ("128".into(), 10.0)]
    );
    assert_eq!(plotted(&lab, "file"), [("dfc-gpu".into(), 10.0)]);
    assert!(
        lab.read("run/plots/mine.svg")
            .contains("width=\"720.00pt\"")
    );
}

#[test]
fn mistakes_are_named_and_nothing_is_written() {
    let lab = lab();
    lab.fails("report run --x workgrup", 2, &["workgrup", "`workgroup`"]);
    lab.fails(
        "report run --filter engine=pfac",
        2,
        &["pfac", "dfc-cpu, dfc-gpu"],
    );
    lab.fails("report run --baseline pfac", 2, &["pfac", "dfc-cpu"]);
    lab.fails("report run --name ../up", 2, &["../up"]);
    lab.fails("report run --format eps", 2, &["eps", "pdf"]);
    lab.fails("report run --y energy_j", 2, &["did not measure"]);
    lab.fails("report nowhere", 1, &["nowhere", "no such folder"]);
    assert!(!lab.path("run/summary.csv").exists());
}
