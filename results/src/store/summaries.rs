//! `summary.csv`.

use super::cells::Line;
use super::samples::{KEYS, heading, key_cells};
use crate::{Manifest, SIZE_COLUMNS, Summary};

const FACTS: [&str; 15] = [
    "samples",
    "outliers",
    "outlier_repeats",
    "throttled",
    "disturbed",
    "retaken",
    "kept_up",
    "cut_short",
    "build",
    "bytes",
    "matches",
    "overlapped",
    "energy_coverage",
    "energy_samples",
    "energy_reason",
];
const STATISTICS: [&str; 5] = ["mean", "median", "ci_low", "ci_high", "n"];

/// The lines of `summary.csv`.
pub fn summary_csv<'a>(
    manifest: &'a Manifest,
    summaries: &'a [Summary],
) -> impl Iterator<Item = String> + 'a {
    let statistics = manifest
        .all_metrics()
        .flat_map(|metric| STATISTICS.map(|s| format!("{}_{s}", metric.name)));
    let keys = KEYS
        .map(String::from)
        .into_iter()
        .chain(manifest.parameters.iter().cloned());
    let facts = FACTS.map(|name| heading(name, manifest));
    let sizes = SIZE_COLUMNS.map(|name| heading(name, manifest));
    let header = Line::of(keys.chain(facts).chain(sizes).chain(statistics));
    std::iter::once(header).chain(summaries.iter().map(move |s| {
        let repeats: Vec<_> = s.outliers.iter().map(u32::to_string).collect();
        let mut line = key_cells(&s.trial, &manifest.parameters);
        line.value(s.samples)
            .value(s.outliers.len())
            .text(&repeats.join(" "));
        line.value(s.throttled).value(s.disturbed).value(s.retaken);
        line.optional(s.trial.paced.then_some(s.fell_behind == 0));
        line.optional(s.cut_short).text(&s.build);
        line.optional(s.bytes)
            .optional(s.matches)
            .value(s.overlapped);
        line.value(s.energy_coverage)
            .value(s.energy_j.map_or(0, |e| e.n))
            .text(&s.energy_reason);
        for size in &s.trial.sizes {
            line.text(size);
        }
        for estimate in manifest.all_metrics().map(|metric| s.get(metric)) {
            let ci = estimate.and_then(|e| e.ci);
            line.real(estimate.map(|e| e.mean))
                .real(estimate.map(|e| e.median));
            line.real(ci.map(|ci| ci.0)).real(ci.map(|ci| ci.1));
            line.optional(estimate.map(|e| e.n));
        }
        line.end()
    }))
}
