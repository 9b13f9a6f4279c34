//! Energy against the cores' clock, and whether to race to idle or to pace.

use indexmap::IndexMap;
use wattmatch_core::Metric;
use wattmatch_plots::{Axis, Chart, Datum, Error, Figure, Marks, Output, Scatter, Section};
use wattmatch_results::measured::{LATENCY_P99_US, POWER_W};
use wattmatch_results::{
    Cell, Number, Run, Summary, Table, caveat_notes, caveats, contenders, varying,
};

use super::Study;
use crate::jobs::Builtin;
use crate::parameters::CPU_CLOCK;

pub struct Clocks;

fn mhz(s: &Summary) -> Option<f64> {
    s.trial.get(CPU_CLOCK).parse().ok()
}

/// The trials that differ only in their clock, the slowest first, under a name for each such set.
fn by_clock<'a>(rows: &[&'a Summary]) -> IndexMap<String, Vec<&'a Summary>> {
    let mut columns = varying(rows.iter().map(|s| &s.trial));
    columns.retain(|column| column != CPU_CLOCK && column != "engine");
    columns.insert(0, "engine".into());
    let mut sets: IndexMap<_, Vec<&Summary>> = IndexMap::new();
    for s in rows {
        sets.entry(s.trial.describe(&columns)).or_default().push(s);
    }
    sets.values_mut().for_each(|set| {
        set.sort_by(|a, b| mhz(a).unwrap_or(0.0).total_cmp(&mhz(b).unwrap_or(0.0)))
    });
    sets.retain(|_, set| set.len() > 1);
    sets
}

fn figure(run: &Run, name: &str, how: &str, rows: &[&Summary], metric: &Metric) -> Option<Figure> {
    let shown = contenders(rows, metric);
    let point = |s: &&Summary| {
        Some((
            mhz(s)?.into(),
            Datum {
                marks: Marks::of(s, metric),
                detail: s.trial.configuration(),
                ..s.get(metric)?.into()
            },
        ))
    };
    let mut series = Vec::from_iter(
        by_clock(&shown)
            .into_iter()
            .map(|(name, set)| (name, Vec::from_iter(set.iter().filter_map(point)))),
    );
    series.sort_by(|a, b| a.0.cmp(&b.0));
    if series.is_empty() {
        return None;
    }
    let chart = Chart::Curves(Scatter {
        x: Axis::plain("Clock (MHz)"),
        y: Axis::of(metric),
        series,
    });
    let mut figure = Figure::new(
        name,
        format!(
            "{} against the cores' clock, {how}: means with 95 % intervals",
            metric.label
        ),
        chart,
    );
    figure.notes.extend(
        rows.iter()
            .any(|s| s.fell_behind > 0)
            .then(|| "Clocks that did not keep up are left out.".into()),
    );
    figure.add_caveats(caveat_notes(&run.manifest, &shown, metric.is_energy()));
    Some(figure)
}

impl Study for Clocks {
    fn experiment(&self) -> Option<Builtin> {
        Some(Builtin {
            name: "clocks",
            summary: "energy against each cluster's clock; racing to idle against pacing",
            text: include_str!("../../experiments/clocks.toml"),
        })
    }

    fn report(&self, run: &Run, all: &[&Summary], output: &mut Output) -> Result<Section, Error> {
        let is_clocked = |s: &&Summary| {
            mhz(s).is_some()
                && run.manifest.kind(&s.trial.engine, CPU_CLOCK).is_none()
                && !s.trial.has_own_rate()
        };
        let (paced, flat_out): (Vec<_>, Vec<_>) = all
            .iter()
            .copied()
            .filter(is_clocked)
            .partition(|s| s.trial.paced);
        let mut section = Section::default();
        let figures = [
            figure(
                run,
                "clock-energy",
                "flat out",
                &flat_out,
                run.manifest.energy_metric(),
            ),
            figure(run, "clock-watts", "under load", &paced, &POWER_W),
            figure(run, "clock-latency", "under load", &paced, &LATENCY_P99_US),
        ];
        for figure in figures.iter().flatten() {
            section.charts.extend(output.figure(figure)?);
        }
        let columns = [
            "Trial",
            "Racing (MHz)",
            "Racing (W)",
            "Pacing (MHz)",
            "Pacing (W)",
            "Pacing / racing",
            "Best (MHz)",
            "Best (W)",
        ];
        let mut table = Table::new(
            "Racing to idle at the highest clock, against pacing at the lowest that keeps up",
            columns,
        );
        let kept_up = contenders(&paced, &POWER_W);
        for (name, set) in by_clock(&kept_up) {
            let [pacing, racing, best] =
                [set[0], set[set.len() - 1], contenders(&set, &POWER_W)[0]];
            let ratio = pacing.over(racing, &POWER_W, 0);
            let cells = |s: &Summary| [Cell::fixed(mhz(s).unwrap_or(0.0), 0), s.power_w.into()];
            table.rows.push(
                [
                    &[name.as_str().into()][..],
                    &cells(racing),
                    &cells(pacing),
                    &[ratio.into()],
                    &cells(best),
                ]
                .concat(),
            );
            section.findings.extend(ratio.map(|ratio| {
                let [slow, fast] = [pacing, racing].map(|s| s.trial.get(CPU_CLOCK));
                let noise = if ratio.significant() == Some(true) { "" } else { " That may be noise." };
                format!("{name}: pacing at {slow} MHz draws {} times the watts of racing to idle at {fast} MHz.{noise}", Number::from(ratio).value_text())
            }));
        }
        section.findings.truncate(4);
        table.notes = caveats(&run.manifest, &kept_up, true);
        section
            .tables
            .extend(output.table_if_any("racing-or-pacing", table)?);
        Ok(section)
    }
}
