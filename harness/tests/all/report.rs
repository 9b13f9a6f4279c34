//! `wattmatch report`

use std::process::Command;

use crate::support::{Lab, SMALL, number};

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
    for flags in [
        "--label pfac=P",
        "--colour pfac=#000000",
        "--unit mJ",
        "--order pfac",
        "--y total_ms --unit Gbit/s",
        "--table t --label pfac=P",
    ] {
        lab.fails(
            &format!("report run --format svg {flags}"),
            2,
            &["no effect"],
        );
    }
    lab.fails("report run --unit furlong", 2, &["furlong", "Gbit/s"]);
    lab.fails("report run --y-limits 0,5", 2, &["--name"]);
    lab.fails("report run --rows engine", 2, &["--table"]);
    lab.fails("report run --table t --height 90", 2, &["--height"]);
    lab.fails("report run --table trials", 2, &["another name"]);
    lab.fails("report run --out elsewhere", 2, &["several runs"]);
    lab.fails("report nowhere", 1, &["nowhere", "no such folder"]);
    assert!(!lab.path("run/summary.csv").exists() && !lab.path("run/report-choices.json").exists());
}

#[test]
fn choices_last_and_one_more_chart_changes_no_other() {
    let lab = lab();
    lab.ok("report run --format svg --label dfc-cpu=Plain --unit s --size wide --baseline dfc-gpu");
    assert!(
        lab.read("run/tables/trials.md").contains("| Plain |")
            && lab.read("run/tables/matrix.md").contains("Time (s)")
    );
    let others = || {
        [
            "plots/speedup.svg",
            "plots/throughput.svg",
            "tables/matrix.tex",
        ]
        .map(|file| lab.read(&format!("run/{file}")))
    };
    let before = others();
    lab.ok("report run --chart line --x workgroup --name mine --size slide --label dfc-gpu=Card --unit us");
    let mine = lab.read("run/plots/mine.svg");
    assert!(mine.contains("Card") && mine.contains("µs"));
    std::fs::remove_dir_all(lab.path("run/plots")).unwrap();
    lab.ok("report run");
    assert!(others() == before && lab.read("run/plots/mine.svg") == mine);
    lab.ok("report run --reset");
    assert!(
        !lab.read("run/plots/speedup.svg").contains("Plain")
            && !lab.path("run/plots/mine.svg").exists()
    );
}

#[test]
fn two_dates_of_one_machine_stand_side_by_side() {
    let lab = Lab::new();
    invented(&lab, "may/run", "board", &[("dfc-cpu,,ok", &[39.0, 41.0])]);
    invented(&lab, "june/run", "board", &[("dfc-cpu,,ok", &[19.0, 21.0])]);
    lab.ok("report may/run --format svg --label dfc-cpu=Plain");
    lab.ok("report may/run june/run --out run --format svg");
    assert_eq!(
        plotted(&lab, "throughput"),
        [("june-run".into(), 20.0), ("may-run".into(), 40.0)]
    );
    assert!(lab.read("run/plots/throughput.svg").contains("Plain"));
}

#[test]
fn a_search_s_winner_stands_beside_the_default_under_its_label() {
    let lab = Lab::new();
    lab.ok(&format!(
        "search {SMALL} --engine dfc-cpu --set threads=1,2 --repeats 2 --no-energy --out run"
    ));
    assert_eq!(plotted(&lab, "tuned")[0].0, "default");
    lab.ok("report run --format svg --label default=Stock");
    let entries = "{name = 'dfc-cpu', label = 'stock'}, {name = 'dfc-cpu', label = 'winner', winner = 'run'}, {name = 'dfc-cpu', label = 'two', set = {threads = 2}}";
    lab.write(
        "three.toml",
        format!("engines = [{entries}]\n[[tables]]\nname = 'mine'\ny = 'total_ms'"),
    );
    lab.ok(&format!(
        "run three.toml {SMALL} --repeats 1 --no-energy --out three"
    ));
    for (file, column) in [("plots/throughput", "x"), ("tables/mine", "engine")] {
        let mut names = Vec::from_iter(
            lab.rows(&format!("three/{file}.csv"))
                .iter()
                .map(|row| row[column].clone()),
        );
        names.sort();
        assert_eq!(names, ["stock", "two", "winner"]);
    }
}

#[test]
fn recorded_runs_make_a_two_column_paper_with_report_alone() {
    if !wattmatch_testing::has_program("pdflatex") {
        return;
    }
    let lab = Lab::new();
    let recorded = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../results/recorded");
    for run in [
        "h100/literals",
        "h100/shootout",
        "epyc-zen2/shootout",
        "h100/packets",
        "h100/load",
    ] {
        for file in ["run.json", "samples.csv", "phases.csv", "power.csv"] {
            lab.write(
                &format!("{run}/{file}"),
                std::fs::read(recorded.join(run).join(file)).unwrap_or_default(),
            );
        }
    }
    let look = "--format pdf --font serif --size ieee-column --unit Gbit/s";
    for command in [
        &format!(
            "h100/literals {look} --unit J/GB --label hyperscan=Hyperscan --filter engine=hyperscan,sieve-cpu,sieve-gpu,pfac,dfc-gpu"
        ),
        "h100/literals --table over --baseline hyperscan --no-intervals",
        &format!(
            "h100/shootout epyc-zen2/shootout --out both {look} --label h100=Xeon --filter traffic=traffic --filter patterns=et-all"
        ),
        &format!("h100/packets {look}"),
        &format!("h100/load {look} --height 90"),
    ] {
        lab.ok(&format!("report {command}"));
    }
    let parts = [
        "h100/literals/tables/method",
        "h100/literals/plots/throughput",
        "h100/literals/plots/energy",
        "h100/literals/plots/pareto-et-all",
        "both/plots/speedup",
        "h100/packets/plots/packet-size",
        "h100/load/plots/load-watts",
        "h100/literals/tables/matrix",
        "h100/literals/tables/over",
    ];
    let body = parts.map(|part| format!("\\input{{{part}}}\n")).concat();
    let head = r"\documentclass[conference]{IEEEtran}\usepackage{booktabs,graphicx}\begin{document}\section{Method}";
    lab.write("paper.tex", format!("{head}\n{body}\\end{{document}}\n"));
    let arguments = [
        "120",
        "pdflatex",
        "-interaction=nonstopmode",
        "-halt-on-error",
        "paper.tex",
    ];
    let output = Command::new("timeout")
        .args(arguments)
        .current_dir(lab.path(""))
        .output()
        .unwrap();
    let log = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success() && !log.contains("Overfull") && !log.contains("Float too large"),
        "{log}"
    );
    let labels = lab.read("paper.aux");
    assert_eq!(
        [r"\newlabel{fig:", r"\newlabel{tab:"].map(|label| labels.matches(label).count()),
        [6, 2]
    );
}
