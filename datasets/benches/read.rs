//! How fast data sets are read and generated. The real ones come from `WATTMATCH_DATA`.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use etherparse::{LaxSlicedPacket, TransportSlice};
use flate2::read::GzDecoder;
use pcap_file::pcap::PcapReader;
use wattmatch_datasets::{MIN_BUFFER_BYTES, PatternSet, PatternSpec, TrafficSpec, View};

fn real_data() -> Option<PathBuf> {
    let folder = std::env::var_os("WATTMATCH_DATA");
    if folder.is_none() {
        eprintln!("skipped: WATTMATCH_DATA is not set");
    }
    folder.map(|folder| Path::new("..").join(folder))
}

fn drain(source: &str, view: Option<View>, patterns: &PatternSet, buffer: &mut [u8]) {
    let spec = TrafficSpec {
        view,
        ..TrafficSpec::new(source)
    };
    let mut reader = spec.open(patterns).unwrap();
    while let Some(filled) = reader.read(buffer).unwrap() {
        black_box(&buffer[..filled.len]);
    }
}

/// The peer: pcap-file's reader with etherparse's slicing, which takes every frame for Ethernet.
fn drain_with_crates(path: &Path, buffer: &mut [u8]) {
    let mut reader = PcapReader::new(BufReader::new(File::open(path).unwrap())).unwrap();
    while let Some(Ok(record)) = reader.next_raw_packet() {
        let packet = LaxSlicedPacket::from_ethernet(&record.data);
        let payload = match packet.ok().and_then(|packet| packet.transport) {
            Some(TransportSlice::Tcp(tcp)) => tcp.payload(),
            Some(TransportSlice::Udp(udp)) => udp.payload(),
            _ => continue,
        };
        buffer[..payload.len()].copy_from_slice(payload);
        black_box(&buffer);
    }
}

/// Throughput counts the bytes of the uncompressed captures.
fn captures(criterion: &mut Criterion) {
    let Some(data) = real_data() else { return };
    let packed = data.join("traffic");
    let plain = tempfile::tempdir().unwrap();
    let (mut bytes, mut paths) = (0, Vec::new());
    for entry in fs::read_dir(&packed).unwrap().map(Result::unwrap) {
        let path = plain.path().join(entry.path().file_stem().unwrap());
        let mut capture = GzDecoder::new(File::open(entry.path()).unwrap());
        bytes += io::copy(&mut capture, &mut File::create(&path).unwrap()).unwrap();
        paths.push(path);
    }
    let mut buffer = vec![0; MIN_BUFFER_BYTES];
    let mut group = criterion.benchmark_group("captures");
    group.throughput(Throughput::BytesDecimal(bytes));
    for (name, folder, view) in [
        ("pcap", plain.path(), None),
        ("pcap.gz", &packed, None),
        ("streams", plain.path(), Some(View::Streams)),
    ] {
        let source = folder.display().to_string();
        group.bench_function(name, |bencher| {
            bencher.iter(|| drain(&source, view, &PatternSet::default(), &mut buffer));
        });
    }
    group.bench_function("pcap-file+etherparse", |bencher| {
        bencher.iter(|| {
            paths
                .iter()
                .for_each(|path| drain_with_crates(path, &mut buffer))
        });
    });
}

fn rules(criterion: &mut Criterion) {
    let Some(data) = real_data() else { return };
    let spec = PatternSpec::new(data.join("rules/et-2015.tar.gz").display().to_string());
    criterion.bench_function("rules/et-2015", |bencher| {
        bencher.iter(|| spec.load().unwrap())
    });
}

fn generators(criterion: &mut Criterion) {
    let patterns = PatternSpec::new("synthetic:rules").load().unwrap().set;
    let mut buffer = vec![0; MIN_BUFFER_BYTES];
    let mut group = criterion.benchmark_group("generators");
    group.throughput(Throughput::BytesDecimal(100_000_000));
    for kind in ["http", "random"] {
        let source = format!("synthetic:{kind},size=100MB");
        group.bench_function(kind, |bencher| {
            bencher.iter(|| drain(&source, None, &patterns, &mut buffer))
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2));
    targets = captures, rules, generators
}
criterion_main!(benches);
