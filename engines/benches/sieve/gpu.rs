//! `sieve-gpu` on the best device at hand: its kernel alone, and from host memory to the sink.
//!
//! An argument such as `chunk_mb=16,threads=4` adds a configuration. Any other keeps the cases
//! whose names contain it. Every pass is checked against the reference.

mod cases;

use std::error::Error;
use std::time::{Duration, Instant};

use cases::Case;
use wattmatch_engines::matching::{Answer, Engine, Sink, engines, reference};
use wattmatch_engines::{Breakdown, Config, DeviceInfo, Value, bandwidth, choose_device, devices};

type Fallible<T> = Result<T, Box<dyn Error>>;

/// After one to warm up.
const PASSES: usize = 7;

fn main() -> Fallible<()> {
    let arguments = std::env::args().skip(1).filter(|a| !a.starts_with("--"));
    let (mut settings, words): (Vec<_>, Vec<_>) = arguments.partition(|a| a.contains('='));
    if settings.is_empty() {
        settings.push(String::new());
    }
    let device = choose_device(&devices()?, None)?;
    println!("{}: {:.1?}", device.label(), bandwidth(&device)?);
    let engine = engines().into_iter().find(|e| e.info().name == "sieve-gpu");
    let engine = engine.ok_or("sieve-gpu is not registered")?;

    let mut cases = cases::all(256_000_000, 64_000_000)?;
    cases.retain(|case| words.is_empty() || words.iter().any(|word| case.name.contains(word)));
    let answers: Vec<Answer> = std::thread::scope(|scope| {
        let threads = Vec::from_iter(cases.iter().map(|case| scope.spawn(|| expected(case))));
        threads.into_iter().map(|t| t.join().unwrap()).collect()
    });
    println!(
        "{:26}matches/B  compile ms  kernel GB/s  whole GB/s  upload, download, sink ms",
        ""
    );
    for (case, answer) in cases.iter().zip(answers) {
        for setting in &settings {
            match measure(engine.as_ref(), &device, setting, case, answer) {
                Ok(row) => println!("{:26}{row}  {setting}", case.name),
                Err(error) => return Err(format!("{} {setting}: {error}", case.name).into()),
            }
        }
    }
    Ok(())
}

fn expected(case: &Case) -> Answer {
    let (mut matcher, mut sink) = (reference(&case.patterns), Sink::new());
    let (bytes, packet_ends) = case.traffic();
    let segment = cases::segment(&bytes, &packet_ends);
    matcher.scan(segment, &mut sink).unwrap();
    matcher.finish(&mut sink).unwrap();
    sink.answer()
}

/// A row of medians.
fn measure(
    engine: &dyn Engine,
    device: &DeviceInfo,
    setting: &str,
    case: &Case,
    expected: Answer,
) -> Fallible<String> {
    let pairs = setting.split(',').filter_map(|pair| pair.split_once('='));
    let config = Config::from_iter(pairs.map(|(name, text)| (name, Value::Text(text.into()))));
    let compiler = engine.setup(&config, Some(device))?;
    let since = Instant::now();
    let mut matcher = compiler.compile(&case.patterns)?;
    let compile_ms = since.elapsed().as_secs_f64() * 1e3;

    let len = case.len();
    let mut memory = matcher
        .allocate(len)?
        .unwrap_or_else(|| Box::new(vec![0; len]));
    let packet_ends = case.fill(&mut memory);
    let segment = cases::segment(&memory, &packet_ends);
    let mut passes = Vec::new();
    for _ in 0..=PASSES {
        let (mut sink, since) = (Sink::new(), Instant::now());
        matcher.scan(segment, &mut sink)?;
        passes.push((matcher.finish(&mut sink)?, since.elapsed()));
        if sink.answer() != expected {
            return Err(format!("found {:?}, not {expected:?}", sink.answer()).into());
        }
    }
    let median_ms = |part: fn(&(Breakdown, Duration)) -> Option<Duration>| {
        let mut times = Vec::from_iter(passes[1..].iter().map(part));
        times.sort();
        times[PASSES / 2].map_or(f64::NAN, |time| time.as_secs_f64() * 1e3)
    };
    let megabytes = len as f64 / 1e6;
    Ok(format!(
        "{:9.3}{compile_ms:12.0}{:13.2}{:12.2}{:8.1}{:8.1}{:8.1}",
        expected.matches as f64 / len as f64,
        megabytes / median_ms(|pass| pass.0.device_kernel),
        megabytes / median_ms(|pass| Some(pass.1)),
        median_ms(|pass| pass.0.device_write),
        median_ms(|pass| pass.0.device_read),
        median_ms(|pass| pass.0.cpu),
    ))
}
