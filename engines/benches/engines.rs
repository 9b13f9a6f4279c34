//! Every CPU engine on one thread, side by side, through the same sink.
//!
//! With `WATTMATCH_DATA` set it takes the real pattern sets and traffic in that folder, and
//! otherwise synthetic ones. Each set also meets random bytes. A table of each engine's fastest
//! pass follows criterion's output.

use std::error::Error;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode, Throughput};
use indexmap::IndexMap;
use wattmatch_datasets::{PatternSet, PatternSpec, Segment, TrafficSpec};
use wattmatch_engines::matching::{Answer, Matcher, Sink, engines, reference};

const REAL_SETS: [&str; 4] = ["snort-http", "et-http", "et-long", "et-all"];
const BASELINE: &str = "aho-corasick";
const RANDOM: &str = "synthetic:random,size=20MB";
/// With thousands of patterns, one pass of it takes minutes.
const LEFT_OUT: &str = "boyer-moore";

/// MB/s by engine, then by pattern set.
type Speeds = IndexMap<String, IndexMap<String, f64>>;

fn main() -> Result<(), Box<dyn Error>> {
    let (sets, traffic) = match std::env::var_os("WATTMATCH_DATA").map(PathBuf::from) {
        Some(data) => {
            let path = |name: &str| data.join(name).display().to_string();
            let set = |name| (name, path(&format!("patterns/{name}.patterns")));
            (REAL_SETS.map(set).to_vec(), path("traffic"))
        }
        None => (
            vec![("synthetic", "synthetic:rules".into())],
            "synthetic:http,size=20MB".into(),
        ),
    };
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(500))
        .configure_from_args();
    let mut tables = [("web", &*traffic), ("random", RANDOM)].map(|t| (t, Speeds::new()));
    for (name, path) in sets {
        let patterns = PatternSpec::new(path).load()?.set;
        for ((kind, traffic), speeds) in &mut tables {
            let bytes = load(traffic, &patterns)?;
            bench(&mut criterion, [kind, name], &patterns, &bytes, speeds);
        }
    }
    criterion.final_summary();
    for ((kind, _), speeds) in &tables {
        print_table(kind, speeds);
    }
    Ok(())
}

fn load(traffic: &str, patterns: &PatternSet) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut reader = TrafficSpec::new(traffic).open(patterns)?;
    let (mut buffer, mut bytes) = (vec![0; 4 << 20], Vec::new());
    while let Some(filled) = reader.read(&mut buffer)? {
        bytes.extend(filled.segment(&buffer).bytes);
    }
    Ok(bytes)
}

fn pass(matcher: &mut dyn Matcher, bytes: &[u8]) -> (Answer, Duration) {
    let (mut sink, since) = (Sink::new(), Instant::now());
    let segment = Segment {
        bytes,
        base: 0,
        packet_ends: None,
    };
    matcher.scan(segment, &mut sink).expect("the scan failed");
    matcher.finish(&mut sink).expect("the pass failed");
    (sink.answer(), since.elapsed())
}

fn bench(
    criterion: &mut Criterion,
    [traffic, set]: [&str; 2],
    patterns: &PatternSet,
    bytes: &[u8],
    speeds: &mut Speeds,
) {
    let (expected, _) = pass(reference(patterns).as_mut(), bytes);
    let mut group = criterion.benchmark_group(format!("{traffic}/{set}"));
    group.sampling_mode(SamplingMode::Flat);
    group.throughput(Throughput::BytesDecimal(bytes.len() as u64));
    for engine in engines() {
        let info = engine.info();
        if info.uses_device || info.name == LEFT_OUT {
            continue;
        }
        let compiler = engine.setup(&info.defaults(), None);
        let mut matcher = match compiler.and_then(|compiler| compiler.compile(patterns)) {
            Ok(matcher) => matcher,
            Err(reason) => {
                eprintln!("{} is left out: {reason}", info.name);
                continue;
            }
        };
        let mut timed_pass = || {
            let (answer, time) = pass(matcher.as_mut(), bytes);
            assert_eq!(answer, expected, "{} is wrong on {set}", info.name);
            let by_set = speeds.entry(info.name.clone()).or_default();
            let best = by_set.entry(set.into()).or_default();
            *best = best.max(bytes.len() as f64 / 1e6 / time.as_secs_f64());
            time
        };
        group.bench_function(&info.name, |bencher| {
            bencher.iter_custom(|passes| (0..passes).map(|_| timed_pass()).sum());
        });
    }
}

fn print_table(traffic: &str, speeds: &Speeds) {
    let Some(baseline) = speeds.get(BASELINE) else {
        return;
    };
    let geometric_mean = |by_set: &IndexMap<String, f64>| {
        (by_set.values().map(|speed| speed.ln()).sum::<f64>() / by_set.len() as f64).exp()
    };
    let sets: String = baseline.keys().map(|set| format!("{set:>12}")).collect();
    let title = format!("{traffic}, MB/s");
    println!("{title:14}{sets}  geometric mean  times {BASELINE}");
    for (engine, by_set) in speeds.iter().filter(|(_, s)| s.keys().eq(baseline.keys())) {
        let cells: String = by_set
            .values()
            .map(|speed| format!("{speed:12.0}"))
            .collect();
        let mean = geometric_mean(by_set);
        println!(
            "{engine:14}{cells}{mean:16.0}{:20.2}",
            mean / geometric_mean(baseline)
        );
    }
}
