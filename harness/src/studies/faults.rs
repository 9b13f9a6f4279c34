//! What checkpoints cost against their interval, and what redundancy costs and catches.

use indexmap::IndexMap;
use wattmatch_core::Metric;
use wattmatch_engines::tasks::Engine;
use wattmatch_engines::tasks::faults::{CAUGHT, CHECKPOINT_MS, FLIPS, HARMLESS, KILLS};
use wattmatch_plots::{Axis, Chart, Datum, Error, Figure, Marks, Output, Scatter, Section};
use wattmatch_results::measured::{ENERGY_J, TOTAL_MS};
use wattmatch_results::{Cell, Run, Summary, Table, caveat_notes, caveats, contenders, varying};

use super::Study;
use crate::jobs::Builtin;

const INTERVAL: &str = "interval_ms";

pub struct Faults;

fn number(s: &Summary, parameter: &str) -> f64 {
    s.trial.get(parameter).parse().unwrap_or(0.0)
}

/// The best interval by Young (1974), and by Daly's higher-order estimate (2006).
fn optima(checkpoint: f64, mtbf: f64) -> [f64; 2] {
    let young = (2.0 * checkpoint * mtbf).sqrt();
    let ratio = checkpoint / (2.0 * mtbf);
    let daly = if ratio < 1.0 {
        young * (1.0 + ratio.sqrt() / 3.0 + ratio / 9.0) - checkpoint
    } else {
        mtbf
    };
    [young, daly]
}

/// Trials with checkpoints and kills that differ only in their interval, the shortest first.
struct Scheme<'a> {
    name: String,
    trials: Vec<&'a Summary>,
}

impl<'a> Scheme<'a> {
    fn all(rows: &[&'a Summary]) -> Vec<Self> {
        let is_one = |s: &&Summary| {
            s.trial.get("checkpoint") != "none"
                && number(s, "mtbf_ms") > 0.0
                && s.total_ms.is_some()
        };
        let rows = Vec::from_iter(rows.iter().copied().filter(is_one));
        let mut columns = varying(rows.iter().map(|s| &s.trial));
        columns.retain(|column| column != INTERVAL);
        let mut sets: IndexMap<_, Vec<&Summary>> = IndexMap::new();
        rows.iter()
            .for_each(|s| sets.entry(s.trial.describe(&columns)).or_default().push(s));
        let scheme = |(name, mut trials): (String, Vec<&'a Summary>)| {
            trials.sort_by(|a, b| number(a, INTERVAL).total_cmp(&number(b, INTERVAL)));
            Self { name, trials }
        };
        sets.into_iter().map(scheme).collect()
    }

    /// The mean over its intervals.
    fn checkpoint_ms(&self) -> Option<f64> {
        let each = Vec::from_iter(self.trials.iter().filter_map(|s| s.mean(&CHECKPOINT_MS)));
        (!each.is_empty()).then(|| each.iter().sum::<f64>() / each.len() as f64)
    }

    fn optima(&self) -> Option<[f64; 2]> {
        Some(optima(
            self.checkpoint_ms()?,
            number(self.trials[0], "mtbf_ms"),
        ))
    }
}

fn figure(run: &Run, name: &str, schemes: &[Scheme], metric: &Metric) -> Option<Figure> {
    let has_curve = |scheme: &&Scheme| {
        scheme
            .trials
            .iter()
            .filter(|s| s.get(metric).is_some())
            .count()
            > 1
    };
    let schemes = Vec::from_iter(schemes.iter().filter(has_curve));
    let shown = Vec::from_iter(
        schemes
            .iter()
            .flat_map(|scheme| scheme.trials.iter().copied()),
    );
    let mut columns = varying(schemes.iter().map(|scheme| &scheme.trials[0].trial));
    columns.retain(|column| ![INTERVAL, "patterns"].contains(&&**column));
    let point = |s: &&Summary| {
        let datum = Datum {
            marks: Marks::of(s, metric),
            detail: s.trial.configuration(),
            ..s.get(metric)?.into()
        };
        Some((number(s, INTERVAL).into(), datum))
    };
    let panel = |scheme: &&Scheme| {
        let x = Axis {
            reference: scheme.optima().map(|[_, daly]| daly),
            log: Some(number(scheme.trials[0], INTERVAL) > 0.0),
            ..Axis::plain("Interval (ms)")
        };
        let series = vec![(
            String::new(),
            scheme.trials.iter().filter_map(point).collect(),
        )];
        (
            scheme.trials[0].trial.describe(&columns),
            Chart::Curves(Scatter {
                x,
                y: Axis::of(metric),
                series,
            }),
        )
    };
    let mut figure = Figure {
        name: name.into(),
        caption: format!(
            "{} to finish under kills, against the interval between checkpoints: means with 95 % intervals",
            metric.label
        ),
        panels: schemes.iter().map(panel).collect(),
        notes: vec![
            "The dashed line is Young and Daly's optimum, for the measured time of a checkpoint."
                .into(),
        ],
        ..Figure::default()
    };
    figure.add_caveats(caveat_notes(&run.manifest, &shown, metric.is_energy()));
    Some(figure).filter(|_| !shown.is_empty())
}

fn checkpoints(run: &Run, schemes: &[Scheme]) -> Table {
    let columns = [
        "Scheme",
        "Checkpoint (ms)",
        "Young (ms)",
        "Daly (ms)",
        "Best interval (ms)",
        "Time (ms)",
        "Energy (J)",
        "Kills",
    ];
    let mut table = Table::new(
        "Each scheme of checkpoints, at the best of the intervals tried",
        columns,
    );
    let mut shown = Vec::new();
    for scheme in schemes {
        let Some(&best) = contenders(&scheme.trials, &TOTAL_MS).first() else {
            continue;
        };
        let [young, daly] = scheme.optima().unwrap_or([f64::NAN; 2]);
        table.rows.push(vec![
            scheme.name.as_str().into(),
            scheme.checkpoint_ms().unwrap_or(f64::NAN).into(),
            young.into(),
            daly.into(),
            number(best, INTERVAL).into(),
            best.total_ms.into(),
            best.energy_j.into(),
            best.get(&KILLS).into(),
        ]);
        shown.push(best);
    }
    table.notes = caveats(&run.manifest, &shown, true);
    table
}

fn redundancy(run: &Run, all: &[&Summary]) -> Table {
    let columns = [
        "Trial",
        "Time over one run's",
        "Energy over one run's",
        "Bit flips",
        "Caught (%)",
        "With no effect (%)",
    ];
    let mut table = Table::new("Each block run twice and compared", columns);
    let shown = Vec::from_iter(
        all.iter()
            .copied()
            .filter(|s| s.trial.get("redundancy") == "true" && s.total_ms.is_some()),
    );
    let columns = varying(shown.iter().map(|s| &s.trial));
    for s in &shown {
        let is_plain = |other: &&&Summary| {
            let is_alike = |(name, value): (&String, &String)| match &**name {
                "redundancy" => value == "false",
                "flip_rate" => number(other, name) == 0.0,
                _ => s.trial.get(name) == value,
            };
            other.trial.scenario() == s.trial.scenario()
                && other.trial.parameters.iter().all(is_alike)
        };
        let cost = |metric| {
            all.iter()
                .find(is_plain)
                .and_then(|plain| s.over(plain, metric, 0))
                .into()
        };
        let percent =
            |metric| Cell::fixed(s.mean(metric).map_or(f64::NAN, |share| 100.0 * share), 1);
        table.rows.push(vec![
            s.trial.describe(&columns).into(),
            cost(&TOTAL_MS),
            cost(&ENERGY_J),
            s.get(&FLIPS).into(),
            percent(&CAUGHT),
            percent(&HARMLESS),
        ]);
    }
    table.notes = vec![
        "Flips are those of a pass. One has no effect if the block's output is the same with it."
            .into(),
    ];
    table.notes.extend(caveats(&run.manifest, &shown, true));
    table
}

impl Study for Faults {
    fn experiment(&self) -> Option<Builtin> {
        Some(Builtin {
            name: "faults",
            summary: "checkpoints against their interval under kills, and redundancy under bit flips",
            text: include_str!("../../experiments/faults.toml"),
        })
    }

    fn report(&self, run: &Run, all: &[&Summary], output: &mut Output) -> Result<Section, Error> {
        let is_ours =
            |s: &&Summary| s.trial.job == "tasks" && s.trial.engine == Engine::Resilient.name();
        let rows = Vec::from_iter(all.iter().copied().filter(is_ours));
        let schemes = Scheme::all(&rows);
        let mut section = Section::default();
        for (name, metric) in [
            ("checkpoint-time", &TOTAL_MS),
            ("checkpoint-energy", &ENERGY_J),
        ] {
            if let Some(figure) = figure(run, name, &schemes, metric) {
                section.charts.extend(output.figure(&figure)?);
            }
        }
        for (name, table) in [
            ("checkpoints", checkpoints(run, &schemes)),
            ("redundancy", redundancy(run, &rows)),
        ] {
            section.tables.extend(output.table_if_any(name, table)?);
        }
        Ok(section)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn dalys_interval_is_that_with_the_least_expected_time() {
        let mtbf = 100.0;
        for checkpoint in [0.5, 5.0, 30.0] {
            // Under exponential failures, for each unit of work.
            let time = |interval: f64| ((interval + checkpoint) / mtbf).exp_m1() / interval;
            let best = (1..10_000)
                .map(|step| f64::from(step) / 100.0)
                .min_by(|a, b| time(*a).total_cmp(&time(*b)));
            let [young, daly] = super::optima(checkpoint, mtbf);
            assert!((daly / best.unwrap() - 1.0).abs() < 0.005 && young > daly);
        }
    }
}
