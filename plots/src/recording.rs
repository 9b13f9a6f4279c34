//! The readings during single samples.

use indexmap::IndexMap;
use wattmatch_results::{PhaseRow, Run};

use crate::{Error, Trace};

/// A trace for each sample whose phases are given, from one pass over the run's readings.
///
/// `margin_s` gives how much to take in on either side of a sample of some length. The first phase
/// starts at `start_s` on the trace's axis.
pub fn traces(
    run: &Run,
    samples: &[&[PhaseRow]],
    margin_s: impl Fn(f64) -> f64,
    start_s: f64,
) -> Result<Vec<Trace>, Error> {
    let mut windows = Vec::new();
    for rows in samples {
        let start = rows.iter().fold(f64::INFINITY, |s, row| s.min(row.start_s));
        let end = rows.iter().fold(start, |end, row| end.max(row.end_s));
        let margin = margin_s(end - start);
        let zero = start - start_s;
        let by_phase = IndexMap::<_, _>::from_iter(rows.iter().map(|row| (row.phase, row)));
        let span = |row: &&PhaseRow| (row.phase.to_string(), row.start_s - zero, row.end_s - zero);
        let phases = by_phase.values().map(span).collect();
        windows.push((start - margin..=end + margin, zero, phases));
    }
    let mut rails = vec![IndexMap::<String, Vec<_>>::new(); samples.len()];
    for reading in run.power()? {
        let reading = reading?;
        for (((span, zero, _), rows), rails) in windows.iter().zip(samples).zip(&mut rails) {
            if span.contains(&reading.time_s) && rows[0].machine == reading.machine {
                let rail = rails.entry(reading.rail.clone()).or_default();
                rail.push((reading.time_s - zero, reading.watts));
            }
        }
    }
    let rails = rails.into_iter().map(Vec::from_iter);
    let traces = rails.zip(windows).map(|(rails, (.., phases))| Trace {
        rails,
        phases,
        ..Trace::default()
    });
    Ok(traces.collect())
}
