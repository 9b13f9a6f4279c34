//! What pacing itself costs: the worker's CPU time at 1 ms batches, with an engine that has next to nothing to do.
//!
//! Two runs differ only in their length, so that starting and loading cancel. Beside them, a bare loop sleeps as often.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use wattmatch_results::{Estimate, Number};

const ROUNDS: usize = 5;
const SECONDS: [f64; 2] = [1.0, 11.0];

/// The CPU seconds of this thread, or of the children that have been waited for, with their own.
fn cpu_s(of_children: bool) -> anyhow::Result<f64> {
    if !of_children {
        let time = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime);
        return Ok(time.tv_sec as f64 + time.tv_nsec as f64 / 1e9);
    }
    let stat = std::fs::read_to_string("/proc/self/stat")?;
    let fields = stat
        .rsplit_once(") ")
        .context("no name in /proc/self/stat")?
        .1
        .split(' ');
    Ok(fields
        .skip(13)
        .take(2)
        .flat_map(str::parse::<f64>)
        .sum::<f64>()
        / 100.0)
}

fn main() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let (mut paced, mut bare) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let mut spent = Vec::new();
        for seconds in SECONDS {
            let before = cpu_s(true)?;
            let flags = "run --engine sieve-cpu --patterns synthetic:rules,count=1 --traffic synthetic:random,size=1MB \
                         --packet-bytes 100 --set rate=100kpps --repeats 1 --retakes 0 --no-energy --no-report --min-time";
            let mut command = Command::new(env!("CARGO_BIN_EXE_wattmatch"));
            command
                .args(flags.split_whitespace())
                .arg(seconds.to_string())
                .current_dir(folder.path());
            ensure!(
                command
                    .stdout(Stdio::null())
                    .stderr(Stdio::null())
                    .status()?
                    .success(),
                "the run failed"
            );
            spent.push(cpu_s(true)? - before);
        }
        paced.push((spent[1] - spent[0]) / (SECONDS[1] - SECONDS[0]) * 100.0);
        let (start, before) = (Instant::now(), cpu_s(false)?);
        (0..3000).for_each(|_| std::thread::sleep(Duration::from_millis(1)));
        bare.push((cpu_s(false)? - before) / start.elapsed().as_secs_f64() * 100.0);
    }
    for (name, shares) in [
        ("a paced run, engine included", paced),
        ("a bare loop of sleeps", bare),
    ] {
        println!(
            "{name}: {} % of a core",
            Number::from(Estimate::of(&shares).context("no rounds")?)
        );
    }
    Ok(())
}
