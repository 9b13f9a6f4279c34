//! An example of a criterion benchmark that reports joules.
//!
//! `cargo bench -p wattmatch-power --bench joules` uses this machine's sensors, or the tree in
//! `WATTMATCH_SYSFS_ROOT`.

use std::hint::black_box;

use criterion::{SamplingMode, Throughput};
use wattmatch_power::criterion::EnergyMeasurement;
use wattmatch_power::{Options, Sampler};

fn main() -> Result<(), wattmatch_power::Error> {
    let sampler = Sampler::start(&Options {
        sysfs_root: std::env::var_os("WATTMATCH_SYSFS_ROOT").map(Into::into),
        ..Options::default()
    })?;
    eprintln!("{}", sampler.scope());
    let Ok(measurement) = EnergyMeasurement::new(sampler) else {
        return Ok(());
    };
    let mut criterion = measurement.into_criterion().configure_from_args();
    let text = b"GET /index.html HTTP/1.1\r\n".repeat(40_000);
    let mut group = criterion.benchmark_group("joules");
    group.sampling_mode(SamplingMode::Flat);
    group.throughput(Throughput::BytesDecimal(text.len() as u64));
    group.bench_function("count_lines", |bencher| {
        bencher.iter(|| black_box(&text).split(|&byte| byte == b'\n').count());
    });
    group.finish();
    Ok(())
}
