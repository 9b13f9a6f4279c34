//! `wattmatch scan`

use std::io::{BufWriter, Write, stdout};
use std::process::ExitCode;

use anyhow::{bail, ensure};
use wattmatch_datasets::MIN_BUFFER_BYTES;
use wattmatch_engines::matching::{Matcher, Sink, check_language};
use wattmatch_power::Host;

use super::flags::WorkFlags;
use crate::Registry;
use crate::fault::usage;
use crate::job::{Failure, Held, Job, Source, stream};
use crate::plan::plan;
use crate::runner::choose_device;

/// Matches are printed after each segment of this size, which bounds their memory.
const LISTING_BYTES: usize = 4 << 20;

#[derive(clap::Args)]
#[command(
    after_help = "Prints a line for each match: the pattern's id, a tab, and the offset just past its last byte.

Example:
  wattmatch scan --engine sieve-cpu --patterns my.rules --traffic day.pcap --json"
)]
#[command(mut_arg("engine", |arg| arg.required(true)), mut_arg("patterns", |arg| arg.required(true)), mut_arg("traffic", |arg| arg.required(true)))]
pub struct Args {
    #[command(flatten)]
    work: WorkFlags,
    /// Print totals as one JSON object, with the time of the fastest pass
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let experiment = args.work.experiment(None, registry)?;
    let (inputs, host) = (experiment.inputs(), Host::probe(None));
    let [trial] = &plan(&experiment, &registry.matching.engines(), &host)?[..] else {
        return Err(usage(
            "scan takes one engine, one pattern set, one traffic set and one value of each parameter; a folder joins files, and `wattmatch run` sweeps",
        ));
    };
    let (inputs, info) = (&inputs[0], trial.engine());
    let patterns = inputs.patterns.load()?;
    patterns
        .warnings
        .iter()
        .for_each(|warning| eprintln!("warning: {warning}"));
    let set = &patterns.set;
    let mut reader = inputs.traffic.open(set)?;

    crate::cores::pin_process(
        &trial
            .cores()
            .resolve(&host, &wattmatch_power::allowed_cpus())
            .map_err(usage)?,
    )?;
    let device = match info
        .uses_device
        .then(|| {
            choose_device(
                wattmatch_engines::devices(),
                experiment.device.as_deref(),
                true,
            )
        })
        .transpose()?
    {
        Some(Err(reason)) => bail!("{} cannot run: {reason}", info.name),
        device => device.and_then(Result::ok),
    };
    if let Some(device) = &device {
        eprintln!("Device: {}", device.label());
    }
    let engine = registry.matching.engine(&info.name);
    check_language(engine, set)?;
    let mut matcher = engine
        .setup(&trial.engine_config(), device.as_ref())?
        .compile(set)?;

    let mut buffer = vec![0; LISTING_BYTES.max(MIN_BUFFER_BYTES)];
    if !args.json {
        list(matcher.as_mut(), &mut reader, &mut buffer)?;
        reader
            .warnings()
            .iter()
            .for_each(|warning| eprintln!("warning: {warning}"));
        return Ok(ExitCode::SUCCESS);
    }
    let mut bytes = 0;
    stream(&mut reader, &mut buffer, |segment| {
        bytes += segment.bytes.len() as u64;
        Ok::<(), Failure>(())
    })?;
    reader
        .warnings()
        .iter()
        .for_each(|warning| eprintln!("warning: {warning}"));

    let memory = crate::worker::available_memory()?;
    let mut held = None;
    if bytes <= memory / 2 {
        let own = Held::load(&mut inputs.traffic.open(set)?, bytes)?;
        ensure!(
            own.bytes() == bytes,
            "{} gave other data when read again; save it to a file first",
            inputs.traffic.source
        );
        held = Some(
            own.copy_for(matcher.as_mut(), memory - bytes)?
                .unwrap_or(own),
        );
    }
    let mut source = held.as_ref().map_or_else(
        || Source::streamed(&inputs.traffic, set, memory),
        Source::Held,
    );
    source.hand_over(matcher.as_mut())?;
    let mut pass = || -> Result<_, Failure> {
        let mut sink = Sink::new();
        let time = source.pass(matcher.as_mut(), &mut sink)?.total;
        Ok((sink.answer(), time))
    };
    let (answer, mut fastest) = pass()?;
    for _ in 1..args.work.repeats.unwrap_or(1) {
        let (again, time) = pass()?;
        ensure!(
            again == answer,
            "{} gave different answers in two passes",
            info.name
        );
        fastest = fastest.min(time);
    }
    let object = serde_json::json!({
        "engine": info.name,
        "device": device.map(|device| device.label()),
        "synthetic": inputs.patterns.is_synthetic() || inputs.traffic.is_synthetic(),
        "patterns": set.len(),
        "bytes": bytes,
        "matches": answer.matches,
        "end_sum": answer.end_sum,
        "checksum": format!("{:016x}", answer.checksum),
        "match_ms": fastest.as_secs_f64() * 1e3,
    });
    writeln!(stdout(), "{object}")?;
    Ok(ExitCode::SUCCESS)
}

/// Prints the matches by end and id, so that two engines' lists can be compared with `diff`.
fn list(
    matcher: &mut dyn Matcher,
    reader: &mut wattmatch_datasets::TrafficReader,
    buffer: &mut [u8],
) -> anyhow::Result<()> {
    let (mut out, mut sink, mut waiting) =
        (BufWriter::new(stdout().lock()), Sink::listing(), Vec::new());
    let mut print_up_to = |sink: &mut Sink, end: u64| {
        waiting.extend(
            sink.take_matches()
                .into_iter()
                .map(|found| (found.end, found.id)),
        );
        waiting.sort_unstable();
        let ready = waiting.partition_point(|found| found.0 <= end);
        waiting
            .drain(..ready)
            .try_for_each(|(end, id)| writeln!(out, "{id}\t{end}"))?;
        out.flush()
    };
    stream(reader, buffer, |segment| {
        matcher.scan(segment, &mut sink)?;
        // An engine may hold back the matches near a segment's end until it has seen the next.
        Ok::<(), anyhow::Error>(print_up_to(&mut sink, segment.base)?)
    })?;
    matcher.finish(&mut sink)?;
    Ok(print_up_to(&mut sink, u64::MAX)?)
}
