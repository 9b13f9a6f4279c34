//! Generalized deduplication beside plain deduplication, on one core: 64-byte chunks and CRC32.
//!
//! A pass is the source's work and the sink's. A table of each one's fastest follows criterion's.

use std::error::Error;
use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput};
use wattmatch_datasets::TrafficSpec;
use wattmatch_engines::dedup::{ENGINES, Settings, Transfer};
use wattmatch_engines::{Config, Value};

const BYTES: usize = 2_000_000;

fn main() -> Result<(), Box<dyn Error>> {
    let mut criterion = Criterion::default()
        .sample_size(20)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    let mut lines = Vec::new();
    for (data, keys) in [
        ("one bit apart", "record=64,aligned=1"),
        ("nearly all equal", "record=4096,kinds=4,similarity=1"),
    ] {
        let mut input = vec![0; BYTES];
        TrafficSpec::new(format!("synthetic:readings,size={BYTES},{keys}"))
            .open(&Default::default())?
            .read(&mut input)?;
        let mut group = criterion.benchmark_group(data);
        group
            .sampling_mode(SamplingMode::Flat)
            .throughput(Throughput::BytesDecimal(BYTES as u64));
        for &rival in ENGINES
            .iter()
            .filter(|e| ["dd", "gd-vanilla"].contains(&e.name))
        {
            let engine = rival.name;
            let config = Config::from_iter([("fingerprint", Value::Text("crc32".into()))]);
            let (mut transfer, mut fastest) = (
                Transfer::new(Settings::new(rival, &config)?)?,
                Duration::MAX,
            );
            let mut pass = || {
                let time = transfer.pass(&input).expect("the pass failed");
                assert!(transfer.output().eq([&input[..]]), "fingerprints collided");
                fastest = fastest.min(time);
                time
            };
            group.bench_function(engine, |bencher| {
                bencher.iter_custom(|passes| (0..passes).map(|_| pass()).sum())
            });
            let gbit_s = 8.0 * BYTES as f64 / 1e9 / fastest.as_secs_f64();
            lines.push(format!(
                "{data:18}{engine:12}{gbit_s:6.2} Gbit/s, ratio {:.2}",
                transfer.metrics()[0].1
            ));
        }
    }
    criterion.final_summary();
    println!("{}", lines.join("\n"));
    Ok(())
}
