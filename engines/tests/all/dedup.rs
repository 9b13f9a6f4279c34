//! Every scheme of the `dedup` job, on seeded data.

use rand::prelude::*;
use rand_chacha::ChaCha8Rng;
use wattmatch_engines::dedup::{ENGINES, Settings, Transfer};
use wattmatch_engines::{AnyEngine, Config, EngineError, Value};

/// With those of `settings` that the engine has.
fn transfer(engine: &str, settings: &str) -> Result<Transfer, EngineError> {
    let engine = *ENGINES.iter().find(|known| known.name == engine).unwrap();
    let info = engine.info();
    let pairs = settings.split(' ').filter_map(|pair| pair.split_once('='));
    let own = pairs.filter(|(name, _)| info.defaults().get(name).is_some());
    Transfer::new(Settings::new(
        engine,
        &Config::from_iter(own.map(|(name, text)| (name, Value::Text(text.into())))),
    )?)
}

/// What the sink rebuilt, and the bytes sent and returned.
fn send(mut transfer: Transfer, input: &[u8]) -> (Vec<u8>, [f64; 2]) {
    transfer.pass(input).unwrap();
    let metrics = transfer.metrics();
    assert_eq!(
        metrics[0].1,
        input.len() as f64 / (metrics[1].1 + metrics[2].1)
    );
    (
        Vec::from_iter(transfer.output()).concat(),
        [metrics[1].1, metrics[2].1],
    )
}

#[test]
fn every_scheme_is_lossless() {
    for seed in 0..120 {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let chunk = *[4, 5, 8, 31, 64, 255, 256, 1000, 4096].choose(rng).unwrap();
        let mut input: Vec<u8> = Vec::new();
        for _ in 0..rng.random_range(1..40) {
            match input
                .chunks(chunk)
                .choose(rng)
                .map(<[u8]>::to_vec)
                .filter(|_| rng.random_ratio(3, 4))
            {
                Some(earlier) => input.extend(earlier),
                None => input.extend((0..chunk).map(|_| rng.random::<u8>() * (seed % 2) as u8)),
            }
            let place = input.len() - 1 - rng.random_range(0..chunk);
            input[place] ^= [0, 1, 16, rng.random()].choose(rng).unwrap();
        }
        input.truncate(input.len() - rng.random_range(0..chunk));
        let settings = format!(
            "chunk_bytes={chunk} batch={} sources={} transport={} transform={} fingerprint={}",
            [1, 3, 64].choose(rng).unwrap(),
            [1, 2, 16].choose(rng).unwrap(),
            ["local", "local", "loopback"].choose(rng).unwrap(),
            [
                "hamming",
                "reed-solomon",
                "fields",
                "fields field_bytes=3 low_bits=13"
            ]
            .choose(rng)
            .unwrap(),
            [
                "sha256 fingerprint_bytes=32",
                "sha1 fingerprint_bytes=13",
                "sha256"
            ]
            .choose(rng)
            .unwrap(),
        );
        for info in ENGINES {
            match transfer(info.name, &settings) {
                Ok(transfer) => assert!(
                    send(transfer, &input).0 == input,
                    "{} {settings}",
                    info.name
                ),
                // The deviation of a long chunk can use up the whole fingerprint.
                Err(error) => {
                    assert!(info.name == "gd-reduced" && error.to_string().contains("no room"))
                }
            }
        }
    }
}

#[test]
fn the_bytes_on_the_wire_are_those_of_the_protocol() {
    // Zeros, zeros with one bit set, and that again; then three bytes more.
    let mut input = vec![0; 3 * 64 + 3];
    (input[64 + 9], input[128 + 9]) = (4, 4);
    let (frame, ack, request) = (2.0, 2.0, 3.0);
    for (engine, offer, supplies) in [
        ("dd", 16.0, &[64.0, 64.0][..]),
        ("gd-vanilla", 18.0, &[64.0]),
        ("gd-reduced", 16.0, &[64.0]),
        ("gd-dual", 16.0, &[66.0, 2.0]),
    ] {
        let sent = 3.0 * (frame + offer)
            + supplies.iter().map(|supply| frame + supply).sum::<f64>()
            + frame
            + 3.0;
        let returned = 4.0 * ack + supplies.len() as f64 * request;
        assert_eq!(
            send(transfer(engine, "batch=1").unwrap(), &input).1,
            [sent, returned],
            "{engine}"
        );
    }
}

#[test]
fn sources_share_the_pool() {
    let mut half = vec![0; 6400];
    ChaCha8Rng::seed_from_u64(1).fill(&mut half[..]);
    let (_, [sent, _]) = send(
        transfer("dd", "sources=2 fingerprint_bytes=8").unwrap(),
        &half.repeat(2),
    );
    assert!((8000.0..8100.0).contains(&sent), "{sent}");
}

#[test]
fn the_defaults_tell_apart_a_quarter_of_a_million_chunks() {
    if !wattmatch_testing::has_time() {
        return;
    }
    // Fingerprints of 4 bytes would collide eight times, on average.
    let mut input = vec![0; 16 << 20];
    ChaCha8Rng::seed_from_u64(1).fill(&mut input[..]);
    for engine in ["dd", "gd-vanilla", "gd-reduced", "gd-dual"] {
        let (output, _) = send(transfer(engine, "").unwrap(), &input);
        assert!(output == input, "{engine}");
    }
}

#[test]
fn the_source_alone_sends_what_it_would_to_a_sink() {
    let input = Vec::from_iter((0..3000u32).flat_map(|n| (70_000 + n * n / 900).to_le_bytes()));
    let settings = "transform=fields low_bits=10 batch=4 sources=3";
    for engine in ENGINES.iter().filter(|engine| engine.name != "gd-reduced") {
        let mut alone = transfer(engine.name, settings).unwrap();
        alone.record(&input).unwrap();
        alone.pass(&input).unwrap();
        assert!(
            send(alone, &input) == send(transfer(engine.name, settings).unwrap(), &input),
            "{}",
            engine.name
        );

        let mut strayed = transfer(engine.name, settings).unwrap();
        strayed.record(&input).unwrap();
        assert!(strayed.pass(&[&input[1..], &[0]].concat()).is_err());
    }
    let sent = |engine| send(transfer(engine, settings).unwrap(), &input).1[0];
    assert!(sent("gd-vanilla") < 0.6 * sent("dd"));
}

#[test]
fn a_transform_that_leaves_no_basis_is_unsupported() {
    for (settings, part) in [
        (
            "transform=reed-solomon strength=2 chunk_bytes=4",
            "strength",
        ),
        ("transform=fields field_bytes=1", "low_bits"),
    ] {
        assert!(
            matches!(transfer("gd-vanilla", settings), Err(EngineError::Unsupported(reason)) if reason.contains(part))
        );
    }
}
