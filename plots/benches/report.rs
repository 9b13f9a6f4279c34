//! The time and peak memory of a report of 100,000 invented samples.
//!
//! Each report runs in a process of its own, so that the memory is its alone.

#[allow(dead_code)]
#[path = "../tests/all/fixture.rs"]
mod fixture;

use std::process::Command;
use std::time::Instant;

use wattmatch_plots::{ReportOptions, report};

const SAMPLES: usize = 100_000;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    if let Some(dir) = std::env::args()
        .skip_while(|argument| argument != "--report")
        .nth(1)
    {
        let start = Instant::now();
        let run = wattmatch_results::Run::open(&dir, &|_| {})?;
        report(&run, &ReportOptions::default(), |_, _| {
            Ok(Default::default())
        })?;
        let seconds = start.elapsed().as_secs_f64();
        let status = std::fs::read_to_string("/proc/self/status")?;
        let peak = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:"))
            .ok_or("no VmHWM")?;
        let kib: f64 = peak.trim_end_matches("kB").trim().parse()?;
        println!("{seconds:.2} s, {:.0} MB", kib * 1024.0 / 1e6);
        return Ok(());
    }
    for repeats in [200, 5] {
        let trials = SAMPLES / repeats;
        let folder = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir())?;
        fixture::Plan::grid(trials, repeats as u32).write(folder.path(), 0);
        println!("{trials} trials of {repeats} samples, as SVG and PDF:");
        let status = Command::new(std::env::current_exe()?)
            .arg("--report")
            .arg(folder.path())
            .status()?;
        assert!(status.success());
    }
    Ok(())
}
