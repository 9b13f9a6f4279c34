//! Merges 1,000 shards of 1,000 samples, each with three phases and ten readings.

use std::error::Error;
use std::fmt::Write;
use std::time::Instant;

use wattmatch_results::{Journal, Machine, Manifest, Measured, Sample, Shard, Trial, merge};

const SHARDS: u32 = 1000;
const TRIALS: u32 = 200;
const REPEATS: u32 = 5;

fn main() -> Result<(), Box<dyn Error>> {
    let root = tempfile::tempdir()?;
    let mut folders = Vec::new();
    for index in 1..=SHARDS {
        let (folder, machine) = (
            root.path().join(index.to_string()),
            format!("board-{}", index % 8),
        );
        write_shard(&folder, index, &machine)?;
        folders.push(folder);
    }
    let since = Instant::now();
    let merged = merge(
        &folders,
        &root.path().join("all"),
        Default::default(),
        &|_| {},
    )?;
    let seconds = since.elapsed().as_secs_f64();
    assert_eq!(
        (merged.samples, merged.warnings),
        ((SHARDS * TRIALS * REPEATS) as usize, Vec::new())
    );
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))
        .unwrap_or_default();
    println!(
        "{} samples in {seconds:.1} s; peak memory {}",
        merged.samples,
        peak.trim()
    );
    Ok(())
}

/// The journal writes one row, which is then copied: it would sync each of a million to disk.
fn write_shard(folder: &std::path::Path, index: u32, machine: &str) -> Result<(), Box<dyn Error>> {
    let manifest = Manifest {
        machines: vec![Machine {
            name: machine.into(),
            ..Machine::default()
        }],
        shards: vec![Shard { index, of: SHARDS }],
        finished: true,
        ..Manifest::default()
    };
    let names = [
        "map_memory",
        "granularity",
        "memory",
        "vectorized",
        "workgroup",
        "chunk_mb",
        "overlap",
    ];
    let time = Some(12.345_678_901);
    let sample = Sample {
        trial: Trial {
            trial_id: "ID".into(),
            machine: machine.into(),
            engine: "dfc-gpu".into(),
            parameters: names.map(|name| (name.into(), "128".into())).into(),
            ..Trial::default()
        },
        repeat: 77_777,
        measured: Measured {
            write_ms: time,
            read_ms: time,
            kernel_ms: time,
            cpu_ms: time,
            total_ms: time,
            throughput_mb_s: time,
            energy_j: time,
            edp_j_s: time,
            ..Measured::default()
        },
        ..Sample::default()
    };
    Journal::lock(folder)?
        .start(&manifest)?
        .0
        .append(&sample, &[], &[])?;
    let read = |name| std::fs::read_to_string(folder.join(name));
    let (template, mut phases, mut power) = (
        read("samples.csv")?,
        read("phases.csv")?,
        read("power.csv")?,
    );
    let (header, row) = template.split_once('\n').ok_or("no row")?;
    let mut samples = format!("{header}\n");
    for n in 0..TRIALS * REPEATS {
        let (id, repeat) = (format!("t{index}x{}", n % TRIALS), n / TRIALS + 1);
        samples += &row.replace("ID", &id).replace("77777", &repeat.to_string());
        for phase in ["compile", "match", "teardown"] {
            writeln!(
                phases,
                "{id},{machine},{repeat},{phase},gpu,{n}.25,{n}.5,1.5,1,"
            )?;
        }
        (0..10).try_for_each(|tenth| writeln!(power, "{machine},{n}.{tenth},gpu,2.500000"))?;
    }
    for (name, text) in [
        ("samples.csv", samples),
        ("phases.csv", phases),
        ("power.csv", power),
    ] {
        std::fs::write(folder.join(name), text)?;
    }
    Ok(())
}
