//! `sieve-cpu` beside Hyperscan, on ordinary, tiny, huge and hostile cases.
//!
//! On `random` traffic little passes a filter, so those cases time the filter loops. On
//! `hostile-misses` nearly every pattern's anchor occurs, so those time the verify loops.
//! A table of the fastest passes follows criterion's output.

mod cases;

use std::sync::Arc;
use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode, Throughput};
use wattmatch_datasets::{PatternSet, Segment};
use wattmatch_engines::matching::{Answer, Matcher, Sink, engines, reference};

type Fallible<T> = Result<T, Box<dyn std::error::Error>>;

const ENGINES: [&str; 2] = ["sieve-cpu", "hyperscan"];

fn main() -> Fallible<()> {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(20))
        .measurement_time(Duration::from_millis(200))
        .without_plots()
        .configure_from_args();
    let mut table = format!("{:28}matches/B  sieve MB/s  Hyperscan MB/s  ratio\n", "");
    let (mut compiled, mut matchers) = (Arc::default(), Vec::new());
    for case in cases::all(4_000_000, 2_000_000)? {
        if !Arc::ptr_eq(&compiled, &case.patterns) {
            compiled = Arc::clone(&case.patterns);
            matchers = ENGINES.map(|name| compile(name, &compiled)).into();
        }
        let (bytes, packet_ends) = case.traffic();
        let segment = cases::segment(&bytes, &packet_ends);
        let (expected, _) = pass(reference(&case.patterns).as_mut(), segment);
        let loops = match case.name.rsplit('/').next() {
            Some("random") => "filter",
            Some("hostile-misses") => "verify",
            _ => "both",
        };
        let mut group = criterion.benchmark_group(format!("{loops}/{}", case.name));
        group.sampling_mode(SamplingMode::Flat);
        group.throughput(Throughput::BytesDecimal(bytes.len() as u64));
        let mut best = [f64::NAN; 2];
        for ((name, matcher), best) in ENGINES.iter().zip(&mut matchers).zip(&mut best) {
            let Some(matcher) = matcher else { continue };
            let mut timed_pass = || {
                let (answer, time) = pass(matcher.as_mut(), segment);
                assert_eq!(answer, expected, "{name} is wrong on {}", case.name);
                *best = best.max(bytes.len() as f64 / 1e6 / time.as_secs_f64());
                time
            };
            group.bench_function(*name, |bencher| {
                bencher.iter_custom(|passes| (0..passes).map(|_| timed_pass()).sum());
            });
        }
        let (density, [ours, peer]) = (expected.matches as f64 / bytes.len() as f64, best);
        let (name, ratio) = (&case.name, ours / peer);
        table += &format!("{name:28}{density:9.3}{ours:12.0}{peer:16.0}{ratio:7.2}\n");
    }
    criterion.final_summary();
    print!("{table}");
    Ok(())
}

fn compile(name: &str, patterns: &PatternSet) -> Option<Box<dyn Matcher>> {
    let engine = engines().into_iter().find(|e| e.info().name == name)?;
    let compiler = engine.setup(&engine.info().defaults(), None);
    let matcher = compiler.and_then(|compiler| compiler.compile(patterns));
    let report = |reason: &_| eprintln!("{name} is left out: {reason}");
    matcher.inspect_err(report).ok()
}

fn pass(matcher: &mut dyn Matcher, segment: Segment) -> (Answer, Duration) {
    let (mut sink, since) = (Sink::new(), Instant::now());
    matcher.scan(segment, &mut sink).expect("the scan failed");
    matcher.finish(&mut sink).expect("the pass failed");
    (sink.answer(), since.elapsed())
}
