//! An engine's time in the harness, with sensors being read, beside its time in a bare loop.
//!
//! A shared machine drifts by far more than the overhead, so the two take turns in many short
//! rounds, and each round gives a ratio.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use wattmatch_datasets::{PatternSpec, TrafficSpec};
use wattmatch_engines::matching::{Sink, engines};
use wattmatch_power::mock::Xu3;
use wattmatch_results::{Estimate, Number, Run};

const PATTERNS: &str = "synthetic:rules,count=2000";
const TRAFFIC: &str = "synthetic:http,size=4MB,density=0";
const ENGINE: &str = "dfc-cpu";
const BUDGET: Duration = Duration::from_secs(240);

/// A tenth of the real sensors' period, which shortens the windows and makes the sampler busier.
const PERIOD_S: f64 = 0.026;
/// About what the harness then spends on a sample.
const WINDOW_S: f64 = 0.29;

fn main() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let _board = Xu3::with_period(&folder.path().join("sys"), PERIOD_S, |_| {
        [2.0, 0.2, 0.1, 0.1]
    });
    let (mut bare, mut harness) = (Vec::new(), Vec::new());
    let (mut in_a_bare_loop, start) = (bare_loop()?, Instant::now());
    while start.elapsed() < BUDGET {
        bare.push(in_a_bare_loop()?);
        let out = folder.path().join(bare.len().to_string());
        let status = Command::new(env!("CARGO_BIN_EXE_wattmatch"))
            .args([
                "run",
                "--engine",
                ENGINE,
                "--patterns",
                PATTERNS,
                "--traffic",
                TRAFFIC,
                "--repeats",
                "1",
                // The bare loop keeps its disturbed rounds too.
                "--retakes",
                "0",
                "--sysfs-root",
                "sys",
                "--no-report",
                "--out",
            ])
            .arg(&out)
            .current_dir(folder.path())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()?;
        ensure!(status.success(), "the run failed");
        harness.extend(
            Run::open(&out, &|_| {})?
                .samples
                .iter()
                .filter_map(|sample| sample.measured.total_ms),
        );
    }
    for (name, times) in [("bare loop", &bare), ("harness", &harness)] {
        let estimate = Estimate::of(times).context("no samples")?;
        println!("{name:<10} {} ms a pass", Number::from(estimate));
    }
    let ratios = Vec::from_iter(harness.iter().zip(&bare).map(|(a, b)| a / b));
    let ratio = Estimate::of(&Vec::from_iter(ratios.iter().map(|ratio| ratio.ln())))
        .context("no samples")?;
    let half = 1.96 * ratio.error.context("too few samples")?;
    println!(
        "harness over bare loop, in {} rounds: {:.4}, 95 % interval {:.4} to {:.4}",
        bare.len(),
        ratio.mean.exp(),
        (ratio.mean - half).exp(),
        (ratio.mean + half).exp()
    );
    Ok(())
}

/// Sets the engine up. Each call of the result gives the milliseconds for a pass.
fn bare_loop() -> anyhow::Result<impl FnMut() -> anyhow::Result<f64>> {
    let patterns = PatternSpec::new(PATTERNS).load()?.set;
    let mut buffer = vec![0; 4_000_000];
    let filled = TrafficSpec::new(TRAFFIC)
        .open(&patterns)?
        .read(&mut buffer)?
        .context("no traffic")?;
    let engine = engines()
        .into_iter()
        .find(|engine| engine.info().name == ENGINE)
        .context("no such engine")?;
    let mut matcher = engine
        .setup(&engine.info().defaults(), None)?
        .compile(&patterns)?;
    let mut pass = move || {
        let mut sink = Sink::new();
        matcher.scan(filled.segment(&buffer), &mut sink)?;
        matcher
            .finish(&mut sink)
            .map(|_| std::hint::black_box(sink.answer()))
    };
    Ok(move || {
        pass()?;
        let (start, mut passes) = (Instant::now(), 0.0);
        while start.elapsed().as_secs_f64() < WINDOW_S {
            pass()?;
            passes += 1.0;
        }
        Ok(start.elapsed().as_secs_f64() * 1e3 / passes)
    })
}
