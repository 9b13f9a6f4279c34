//! An engine's matches, one to a line.

use std::io::Write;

use wattmatch_datasets::MIN_BUFFER_BYTES;
use wattmatch_engines::matching::{Sink, check_language};
use wattmatch_engines::{Config, DeviceInfo};

use super::Engine;
use crate::jobs::{Inputs, stream};

/// Matches are printed after each segment of this size, which bounds their memory.
const SEGMENT_BYTES: usize = 4 << 20;

/// Prints the matches by end and id, so that two engines' lists can be compared with `diff`.
///
/// Returns the readers' warnings.
pub fn list(
    engine: &Engine,
    config: &Config,
    device: Option<&DeviceInfo>,
    inputs: &Inputs,
    mut out: impl Write,
) -> anyhow::Result<Vec<String>> {
    let patterns = inputs.patterns.load()?;
    let mut reader = inputs.traffic.open(&patterns.set)?;
    check_language(engine.as_ref(), &patterns.set)?;
    let mut matcher = engine.setup(config, device)?.compile(&patterns.set)?;
    let mut buffer = vec![0; SEGMENT_BYTES.max(MIN_BUFFER_BYTES)];
    let mut sink = Sink::listing();
    let mut waiting = Vec::new();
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
    stream(&mut reader, &mut buffer, |segment| {
        matcher.scan(segment, &mut sink)?;
        // An engine may hold back the matches near a segment's end until it has seen the next.
        Ok::<(), anyhow::Error>(print_up_to(&mut sink, segment.base)?)
    })?;
    matcher.finish(&mut sink)?;
    print_up_to(&mut sink, u64::MAX)?;
    Ok([&patterns.warnings[..], &reader.warnings()].concat())
}
