//! Each learning scheduler beside the best fixed placement for its goal, with cpu0 slowed three times, on mock boards.

#[path = "../tests/all/big_little.rs"]
mod big_little;

use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use big_little::Board;
use wattmatch_results::measured::{ENERGY_J, TOTAL_MS};
use wattmatch_results::{Number, Run, Summary, by_scenario, ranked};

const EXPERIMENT: &str = r#"
traffic = ["synthetic:matrices,order=768", "synthetic:points", "synthetic:http"]
repeats = 6
retakes = 0
engines = [
    { name = "stealing", set = { cpus = ["0", "1", "0-1"] } },
    { name = "fastest", set = { cpus = "0-1" } },
    { name = "energy-aware", set = { cpus = "0-1" } },
]
set = { slowdown = 3 }
"#;

fn main() -> anyhow::Result<()> {
    for (name, little_w) in [("frugal", 0.15), ("wasteful", 1.5)] {
        let folder = tempfile::tempdir()?;
        let folder = folder.path();
        std::fs::write(folder.join("e.toml"), EXPERIMENT)?;
        let mut command = Command::new(env!("CARGO_BIN_EXE_wattmatch"));
        command
            .args(["run", "e.toml", "--no-report", "--out", "run"])
            .current_dir(folder)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        ensure!(
            Board {
                idle_w: 0.3,
                big_w: 2.0,
                little_w
            }
            .run(&folder.join("sys"), &mut command),
            "the run failed"
        );
        let mut run = Run::open(folder.join("run"), &|_| {})?;
        run.samples.retain(|sample| sample.stage.is_empty());
        let summaries = run.summaries();
        println!(
            "The slow core is {name}, at {little_w} W beside 2 W for the fast one and 0.3 W idle:"
        );
        for scenario in by_scenario(&Vec::from_iter(&summaries)) {
            for (engine, metric) in [("fastest", &TOTAL_MS), ("energy-aware", &ENERGY_J)] {
                let best = |engine| {
                    ranked(scenario, metric)
                        .into_iter()
                        .find(|s: &&Summary| s.trial.engine == engine)
                        .context("a trial has no value")
                };
                let (own, fixed) = (best(engine)?, best("stealing")?);
                println!(
                    "  {:26} {engine:13} {:22} of the {} on {:7} with {:3.0} % of its blocks on the slow core",
                    own.trial.traffic,
                    Number::from(own.over(fixed, metric, 0).context("there is no ratio")?)
                        .to_string(),
                    metric.label.to_lowercase(),
                    fixed.trial.get("cpus"),
                    100.0 * own.metrics["slow_share"].mean,
                );
            }
        }
    }
    Ok(())
}
