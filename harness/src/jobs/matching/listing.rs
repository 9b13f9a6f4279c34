//! An engine's matches, one to a line.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use wattmatch_datasets::{MIN_BUFFER_BYTES, Segment};
use wattmatch_engines::matching::{Hit, Listener, Sink, check_language};
use wattmatch_engines::{Config, DeviceInfo};

use super::Engine;
use super::sorter::Sorter;
use crate::jobs::{Inputs, stream};

/// The most bytes that an engine is given at once.
const SEGMENT_BYTES: usize = 4 << 20;
/// What it is given first, while nothing is known of the density of matches.
const FIRST_PIECE_BYTES: usize = 4 << 10;
/// The most matches in memory, at 16 bytes each.
const HELD_MATCHES: usize = 1 << 21;
/// Pieces are sized for this many, so that only a sudden rise or a dense packet needs a file.
const PIECE_MATCHES: u64 = HELD_MATCHES as u64 / 8;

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
    let waiting = Arc::new(Waiting(Mutex::new(Sorter::new(HELD_MATCHES))));
    let mut sink = Sink::forwarding(waiting.clone());
    let mut piece_bytes = FIRST_PIECE_BYTES;
    let mut ends = Vec::new();
    stream(&mut reader, &mut buffer, |segment| {
        let mut start = 0;
        while start < segment.bytes.len() {
            let piece = piece_of(segment, start, piece_bytes, &mut ends);
            let before = sink.answer().matches;
            matcher.scan(piece, &mut sink)?;
            // An engine may hold back the matches near a piece's end until it has seen the next.
            // One that ends at `base` is among them, if `$` stands before a last newline there.
            waiting.print_before(piece.base, &mut out)?;
            let matches = sink.answer().matches - before;
            let fitting = piece.bytes.len() as u64 * PIECE_MATCHES / matches.max(1);
            piece_bytes = fitting.clamp(1, SEGMENT_BYTES.min(4 * piece_bytes) as u64) as usize;
            start += piece.bytes.len();
        }
        Ok::<(), anyhow::Error>(())
    })?;
    matcher.finish(&mut sink)?;
    waiting.print_before(u64::MAX, &mut out)?;
    Ok([&patterns.warnings[..], &reader.warnings()].concat())
}

/// Up to `bytes` bytes of `segment` from `start`, and on to the end of the last packet in them.
pub(super) fn piece_of<'a>(
    segment: Segment<'a>,
    start: usize,
    bytes: usize,
    own_ends: &'a mut Vec<u32>,
) -> Segment<'a> {
    let mut end = segment.bytes.len().min(start + bytes);
    let packet_ends = segment.packet_ends.map(|ends| {
        let packet_of = |offset| ends.partition_point(|&end| end as usize <= offset);
        let last = packet_of(end - 1);
        end = ends[last] as usize;
        let ends = &ends[packet_of(start)..=last];
        own_ends.clear();
        own_ends.extend(ends.iter().map(|end| end - start as u32));
        &own_ends[..]
    });
    Segment {
        bytes: &segment.bytes[start..end],
        base: segment.base + start as u64,
        packet_ends,
    }
}

/// The matches that have not been printed yet.
#[derive(Debug)]
struct Waiting(Mutex<Sorter>);

impl Waiting {
    fn sorter(&self) -> MutexGuard<'_, Sorter> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn print_before(&self, end: u64, out: &mut impl Write) -> io::Result<()> {
        self.sorter()
            .drain_before(end, |found| writeln!(out, "{}\t{}", found.id, found.end))?;
        out.flush()
    }
}

impl Listener for Waiting {
    fn take(&self, base: u64, hits: &[Hit]) {
        self.sorter().add(base, hits);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_piece_holds_whole_packets() {
        let segment = Segment {
            bytes: b"aabbbcdddd",
            base: 100,
            packet_ends: Some(&[2, 5, 6, 10]),
        };
        for (start, size, bytes, ends) in [
            (0, 1, "aa", &[2][..]),
            (0, 2, "aa", &[2]),
            (2, 4, "bbbc", &[3, 4]),
            (5, 2, "cdddd", &[1, 5]),
            (6, 99, "dddd", &[4]),
        ] {
            let mut own_ends = Vec::new();
            let piece = piece_of(segment, start, size, &mut own_ends);
            assert_eq!(piece.bytes, bytes.as_bytes());
            assert_eq!(piece.packet_ends, Some(ends));
            assert_eq!(piece.base, 100 + start as u64);
        }
    }
}
