//! From a run's summaries to figures.

mod bars;
mod defaults;
mod effect;
mod others;
mod phases;

use indexmap::{IndexMap, IndexSet};
use wattmatch_results::{Coverage, Run, Summary, caveats, value_order, varying};

use crate::{Axis, ChartSpec, Datum, Figure, Kind};
pub use defaults::defaults;
pub use phases::Recordings;

/// The columns that make a separate contest, within which trials can be ranked.
pub const CONTEST: [&str; 5] = ["machine", "job", "patterns", "traffic", "view"];

/// The figures of a chart, or why there is nothing to draw.
pub type Drawn = Result<Vec<Figure>, String>;

/// A chart that was asked for, and the trials that pass its filter.
pub struct Request<'a> {
    run: &'a Run,
    spec: ChartSpec,
    rows: Vec<&'a Summary>,
    /// The columns of [`CONTEST`] that vary in the whole run.
    contests: Vec<String>,
}

impl<'a> Request<'a> {
    pub fn new(run: &'a Run, summaries: &'a [Summary], spec: ChartSpec) -> Self {
        let passes = |s: &&Summary| {
            spec.filter.iter().all(|(column, values)| {
                let cell = s.trial.get(column);
                // An engine that lacks a parameter is not filtered by it.
                cell.is_empty() || values.as_slice().iter().any(|value| value.is(cell))
            })
        };
        let varies = |column: &&str| {
            summaries
                .iter()
                .any(|s| s.trial.get(column) != summaries[0].trial.get(column))
        };
        let contests = CONTEST
            .into_iter()
            .filter(varies)
            .map(String::from)
            .collect();
        Self {
            run,
            rows: summaries.iter().filter(passes).collect(),
            spec,
            contests,
        }
    }

    pub fn figures(&self, recordings: &Recordings) -> Drawn {
        for (column, values) in &self.spec.filter {
            let known: IndexSet<_> = self
                .run
                .samples
                .iter()
                .map(|s| s.trial.get(column))
                .filter(|v| !v.is_empty())
                .collect();
            if let Some(value) = values
                .as_slice()
                .iter()
                .find(|value| !known.iter().any(|cell| value.is(cell)))
            {
                return Err(format!(
                    "no trial has {column} `{value}`; the run has {}",
                    listed(known)
                ));
            }
        }
        let mut figures = match self.spec.kind {
            Kind::Search => self.searches(),
            Kind::Lengths => self.lengths(),
            _ if self.rows.is_empty() => Err("no trial with a result passes its filter".into()),
            Kind::Bars | Kind::Speedup => self.bars(),
            Kind::Breakdown => self.breakdown(),
            Kind::Line => self.lines(),
            Kind::Heatmap => self.heatmaps(),
            Kind::Pareto => self.pareto(),
            Kind::Phases => self.phase_energy(recordings),
            Kind::Power => self.traces(recordings),
        }?;
        if figures.is_empty() {
            return Err("the run did not measure what it would show".into());
        }
        // A builder names a figure by what sets it apart from the chart's others.
        let stem = self.stem();
        let alone = figures.len() == 1;
        for figure in &mut figures {
            figure.name = if alone {
                stem.clone()
            } else {
                slug(&format!("{stem}-{}", figure.name))
            };
            figure.title = self.spec.title.clone().unwrap_or_default();
            figure.labels = self.spec.labels.clone();
            figure.size = self.spec.size;
        }
        Ok(figures)
    }

    pub fn stem(&self) -> String {
        self.spec.file_stem()
    }

    /// A figure with the caveats of the trials that it shows, and no panels yet.
    ///
    /// `on_axes` are the columns that the chart itself names.
    fn figure(&self, what: &str, shown: &[&Summary], energy: bool, on_axes: &[String]) -> Figure {
        let shared = |column: &&String| {
            shown
                .iter()
                .all(|s| s.trial.get(column) == shown[0].trial.get(column))
        };
        let describe = |columns: &[String]| {
            let columns: Vec<_> = columns
                .iter()
                .filter(|c| !on_axes.contains(c))
                .filter(shared)
                .cloned()
                .collect();
            shown
                .first()
                .map(|s| s.trial.describe(&columns))
                .unwrap_or_default()
        };
        let place = describe(&["patterns", "traffic", "machine"].map(String::from));
        let name = describe(&self.contests);
        let mut notes: Vec<_> = (!name.is_empty())
            .then(|| format!("On {}.", self.labelled(&name)))
            .into_iter()
            .collect();
        let dagger = |note: String| {
            if note.starts_with("Throttled") {
                format!("†{note}")
            } else {
                note
            }
        };
        notes.extend(
            caveats(&self.run.manifest, shown, energy)
                .into_iter()
                .map(dagger),
        );
        let caption = if place.is_empty() {
            format!("{what}.")
        } else {
            format!("{what} ({place}).")
        };
        Figure {
            name,
            caption,
            notes,
            ..Figure::default()
        }
    }

    fn labelled(&self, name: &str) -> String {
        let parts = name
            .split(", ")
            .map(|part| self.spec.labels.get(part).map_or(part, String::as_str));
        parts.collect::<Vec<_>>().join(", ")
    }

    /// The quantity that the chart shows.
    fn metric(&self) -> Metric<'_> {
        let has_throughput = self.rows.iter().any(|s| s.throughput_mb_s.is_some());
        Metric(self.spec.y.as_deref().unwrap_or(if has_throughput {
            "throughput_mb_s"
        } else {
            "total_ms"
        }))
    }

    fn axis(&self, metric: Metric) -> Axis {
        let label = self
            .spec
            .labels
            .get(metric.0)
            .cloned()
            .unwrap_or_else(|| metric.label());
        Axis {
            label,
            higher_is_better: metric.higher_is_better(),
            log: self.spec.log,
            reference: None,
        }
    }

    /// Splits trials by their values of some columns: first as the chart orders them, then by value.
    fn split(&self, rows: &[&'a Summary], columns: &[String]) -> Vec<Vec<&'a Summary>> {
        let mut groups: IndexMap<Vec<&str>, Vec<&Summary>> = IndexMap::new();
        for row in rows {
            groups
                .entry(columns.iter().map(|column| row.trial.get(column)).collect())
                .or_default()
                .push(row);
        }
        let rank = |cell: &str| {
            self.spec
                .order
                .iter()
                .position(|value| value.is(cell))
                .unwrap_or(usize::MAX)
        };
        groups.sort_by(|a, _, b, _| {
            let differing = a.iter().zip(b).find(|(a, b)| a != b);
            differing.map_or(std::cmp::Ordering::Equal, |(a, b)| {
                rank(a).cmp(&rank(b)).then_with(|| value_order(a, b))
            })
        });
        groups.into_values().collect()
    }

    /// Splits trials into the contests that the columns on the axes do not tell apart.
    fn apart(&self, rows: &[&'a Summary], on_axes: &[String]) -> Vec<Vec<&'a Summary>> {
        self.split(rows, &without(&self.contests, on_axes))
    }
}

/// A measured column or a job's figure.
#[derive(Clone, Copy)]
pub struct Metric<'a>(pub &'a str);

impl Metric<'_> {
    fn name_and_unit(&self) -> (&str, &'static str) {
        match self.0 {
            "total_ms" => ("Time", "ms"),
            "throughput_mb_s" => ("Throughput", "MB/s"),
            "energy_j" => ("Energy per pass", "J"),
            "energy_above_idle_j" => ("Energy above idle", "J"),
            "energy_nj_per_byte" => ("Energy", "nJ/B"),
            "edp_j_s" => ("Energy × delay", "J·s"),
            "write_ms" => ("WRITE time", "ms"),
            "read_ms" => ("READ time", "ms"),
            "kernel_ms" => ("KERNEL time", "ms"),
            "cpu_ms" => ("CPU time", "ms"),
            "device_write_ms" => ("Device write time", "ms"),
            "device_read_ms" => ("Device read time", "ms"),
            "device_kernel_ms" => ("Device kernel time", "ms"),
            "peak_memory_mb" => ("Peak memory", "MB"),
            "kernel_gbit_s" => ("Kernel throughput", "Gbit/s"),
            "upload_gbit_s" => ("Upload speed", "Gbit/s"),
            "packets_per_s" => ("Packet rate", "1/s"),
            "us_per_packet" => ("Time per packet", "µs"),
            "energy_nj_per_packet" => ("Energy per packet", "nJ"),
            "batch_latency_ms" => ("Latency of a batch", "ms"),
            "compression_ratio" => ("Compression ratio", "×"),
            "sent_bytes" => ("Sent to the sink", "B"),
            "returned_bytes" => ("Returned by the sink", "B"),
            "bits_per_s" => ("Throughput", "bit/s"),
            "energy_nj_per_bit" => ("Energy per bit", "nJ"),
            "fast_path_share" => ("Share of the fast path", ""),
            "bytes_per_flow" => ("Table per flow", "B"),
            "inferences_per_s" => ("Inference rate", "1/s"),
            "us_per_inference" => ("Time per inference", "µs"),
            "energy_nj_per_inference" => ("Energy per inference", "nJ"),
            "model_bytes" => ("Model size", "B"),
            "accuracy" => ("Accuracy", ""),
            "agreement_with_f32" => ("Agreement with f32", ""),
            "convolution_share" => ("Share of time in convolutions", ""),
            figure => (figure, ""),
        }
    }

    fn name(&self) -> &str {
        self.name_and_unit().0
    }

    fn label(self) -> String {
        match self.name_and_unit() {
            (name, "") => name.into(),
            (name, unit) => format!("{name} ({unit})"),
        }
    }

    /// Rates and ratios should be high, and costs low. Nothing is known of a figure with no unit.
    fn higher_is_better(self) -> Option<bool> {
        let unit = self.name_and_unit().1;
        (!unit.is_empty()).then_some(unit.ends_with("/s") || unit == "×")
    }

    fn is_energy(self) -> bool {
        Summary::is_energy(self.0)
    }

    /// Lower is better. A figure with no better direction is judged by the trial's time.
    pub fn cost(self, s: &Summary) -> Option<f64> {
        let value = s.get(self.0)?.mean;
        Some(match self.higher_is_better() {
            Some(true) => -value,
            Some(false) => value,
            None => s.total_ms.map_or(f64::INFINITY, |time| time.mean),
        })
    }

    /// The trials that have the quantity, best first.
    pub fn ranked<'a>(self, rows: &[&'a Summary]) -> Vec<&'a Summary> {
        let mut costs: Vec<_> = rows
            .iter()
            .filter_map(|s| Some((self.cost(s)?, *s)))
            .collect();
        costs.sort_by(|a, b| a.0.total_cmp(&b.0));
        costs.into_iter().map(|(_, s)| s).collect()
    }

    fn datum(self, s: &Summary) -> Option<Datum> {
        let parameters: Vec<_> = s.trial.parameters.keys().cloned().collect();
        Some(Datum {
            throttled: s.throttled > 0,
            detail: s.trial.describe(&parameters),
            ..s.get(self.0)?.into()
        })
    }

    /// Splits trials into those that may be ranked together, each set with its panel's title.
    ///
    /// Trials that lack the quantity join the first set, to be marked as missing there.
    pub fn comparable<'a>(self, rows: &[&'a Summary]) -> Vec<(String, Vec<&'a Summary>)> {
        let class = |s: &Summary| {
            s.get(self.0)
                .map(|_| self.is_energy() && s.energy_coverage == Coverage::Partial)
        };
        let classes: Vec<_> = [false, true]
            .into_iter()
            .filter(|c| rows.iter().any(|s| class(s) == Some(*c)))
            .collect();
        let panel = |partial: &bool| {
            let title = match (classes.len(), partial) {
                (1, _) => "",
                (_, false) => "Full sensor coverage",
                (_, true) => "Partial coverage: not comparable with full",
            };
            let members = rows
                .iter()
                .filter(|s| class(s).unwrap_or(classes[0]) == *partial);
            (title.into(), members.copied().collect())
        };
        classes.iter().map(panel).collect()
    }
}

/// The parameters, and the device, that vary within an engine among these trials.
pub fn settings(rows: &[&Summary]) -> Vec<String> {
    let mut columns = varying(rows.iter().map(|s| &s.trial));
    columns.retain(|column| column != "engine" && !CONTEST.contains(&column.as_str()));
    columns
}

fn without(columns: &[String], others: &[String]) -> Vec<String> {
    columns
        .iter()
        .filter(|column| !others.contains(column))
        .cloned()
        .collect()
}

fn listed<'a>(values: impl IntoIterator<Item = &'a str>) -> String {
    let values: IndexSet<_> = values.into_iter().collect();
    let more = if values.len() > 20 { ", ..." } else { "" };
    values.into_iter().take(20).collect::<Vec<_>>().join(", ") + more
}

/// A name that is safe for a file and in `\includegraphics`.
pub fn slug(text: &str) -> String {
    let words = text
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    slug.truncate(80);
    slug
}
