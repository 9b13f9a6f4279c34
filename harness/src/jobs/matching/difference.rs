//! Names the first matches that a wrong engine misses or adds, in bounded memory.
//!
//! The traffic is cut into stretches. The engine's answer for each is set against the reference's,
//! and only the first stretch that differs is listed.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use wattmatch_datasets::PatternSet;
use wattmatch_engines::matching::{Answer, Hit, Listener, Match, Matcher, Sink, reference};

use super::Segments;
use super::listing::piece_of;
use crate::jobs::Failure;

const STRETCH_BYTES: u64 = 1 << 16;
/// An engine that is wrong may report any number of matches.
const MOST_LISTED: usize = 1 << 21;
const NAMED: usize = 3;
/// The reference is slow, and a wrong answer must not turn into a timeout.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Debug, Default)]
struct Stretches {
    /// All that end beyond the traffic are in the last.
    last: u64,
    /// The stretch whose matches are kept.
    listed: Option<u64>,
    found: Mutex<(BTreeMap<u64, Sink>, Vec<Match>)>,
}

impl Listener for Stretches {
    fn take(&self, base: u64, hits: &[Hit]) {
        let (sums, list) = &mut *self.found.lock().unwrap_or_else(PoisonError::into_inner);
        let end = |hit: &Hit| base + u64::from(hit.end);
        let stretch = |hit: &Hit| (end(hit) / STRETCH_BYTES).min(self.last);
        for hits in hits.chunk_by(|a, b| stretch(a) == stretch(b)) {
            sums.entry(stretch(&hits[0]))
                .or_default()
                .deliver(base, hits);
            if self.listed == Some(stretch(&hits[0])) && list.len() < MOST_LISTED {
                list.extend(hits.iter().map(|hit| Match {
                    end: end(hit),
                    id: hit.id,
                }));
            }
        }
    }
}

impl Stretches {
    fn new(bytes: u64, listed: Option<u64>) -> Arc<Self> {
        Arc::new(Self {
            last: bytes / STRETCH_BYTES,
            listed,
            ..Self::default()
        })
    }

    fn answer(&self, stretch: u64) -> Answer {
        let (sums, _) = &*self.found.lock().unwrap_or_else(PoisonError::into_inner);
        sums.get(&stretch).map(Sink::answer).unwrap_or_default()
    }

    fn list(&self) -> Vec<Match> {
        std::mem::take(&mut self.found.lock().unwrap_or_else(PoisonError::into_inner).1)
    }

    /// Runs the reference until `wants` says no to a stretch that it has finished, and returns that one.
    fn follow_reference(
        self: &Arc<Self>,
        source: &mut Segments,
        set: &PatternSet,
        wants: impl Fn(u64) -> bool,
    ) -> Option<u64> {
        let start = Instant::now();
        let mut matcher = reference(set);
        let mut sink = Sink::forwarding(self.clone());
        let mut ends = Vec::new();
        let mut next = 0;
        let mut stopped_at = None;
        let outcome = source.each(|segment| {
            let mut at = 0;
            while at < segment.bytes.len() {
                let piece = piece_of(segment, at, STRETCH_BYTES as usize, &mut ends);
                matcher.scan(piece, &mut sink)?;
                at += piece.bytes.len();
                // Matches near a piece's end may be held back until the next.
                let finished = piece.base.saturating_sub(1) / STRETCH_BYTES;
                stopped_at = (next..finished).find(|stretch| !wants(*stretch));
                next = finished;
                if stopped_at.is_some() || start.elapsed() > PATIENCE {
                    return Err(Failure::Input(String::new()));
                }
            }
            Ok(())
        });
        match outcome.is_ok() && matcher.finish(&mut sink).is_ok() {
            true => (next..=self.last).find(|stretch| !wants(*stretch)),
            false => stopped_at,
        }
    }
}

/// The end of a reason, such as `; it misses id 7 ending at 120`. `None` if no difference shows again, or soon enough.
pub fn describe(
    matcher: &mut dyn Matcher,
    source: &mut Segments,
    set: &PatternSet,
    bytes: u64,
) -> Option<String> {
    let mut of_engine = |source: &mut Segments, listed| {
        let stretches = Stretches::new(bytes, listed);
        source
            .pass(matcher, &mut Sink::forwarding(stretches.clone()))
            .ok()
            .map(|_| stretches)
    };
    let got = of_engine(source, None)?;
    let right = Stretches::new(bytes, None);
    let first = right.follow_reference(source, set, |stretch| {
        got.answer(stretch) == right.answer(stretch)
    })?;
    let right = Stretches::new(bytes, Some(first));
    right.follow_reference(source, set, |stretch| stretch < first)?;
    let [got, right] = [of_engine(source, Some(first))?.list(), right.list()];
    if got.len().max(right.len()) >= MOST_LISTED {
        return None;
    }
    let mut surplus: BTreeMap<Match, i32> = BTreeMap::new();
    for (list, sign) in [(got, 1), (right, -1)] {
        list.into_iter()
            .for_each(|found| *surplus.entry(found).or_default() += sign);
    }
    let phrase = |(verb, sign): (&str, i32)| {
        let these = surplus
            .iter()
            .filter(|(_, count)| count.signum() == sign)
            .take(NAMED);
        let named =
            Vec::from_iter(these.map(|(Match { id, end }, _)| format!("id {id} ending at {end}")));
        (!named.is_empty()).then(|| format!("; the first that it {verb}: {}", named.join(", ")))
    };
    Some(
        [("misses", -1), ("adds", 1)]
            .into_iter()
            .filter_map(phrase)
            .collect(),
    )
}
