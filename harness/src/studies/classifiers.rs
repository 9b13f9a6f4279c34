//! Accuracy against time and energy, across models and precisions.

use indexmap::IndexMap;
use wattmatch_core::Metric;
use wattmatch_engines::classify::metrics::{
    ACCURACY, FAST_PATH, MACRO_F1, MAJORITY, US_PER_PACKET,
};
use wattmatch_plots::{
    Axis, Chart, Datum, Error, Figure, Marks, Output, Scatter, Section, comparable, metric_table,
};
use wattmatch_results::{Run, Summary, caveat_notes, contenders};

use super::Study;

pub struct Classifiers;

const TIME: &str = "us_per_inference";
const ENERGY: &str = "energy_nj_per_inference";

/// The best trial of each model and precision on each input, and with `by_engine` of each engine too.
fn best_of_each<'a>(rows: &[&'a Summary], cost: &Metric, by_engine: bool) -> Vec<&'a Summary> {
    let mut best = IndexMap::new();
    for s in contenders(rows, cost) {
        let key = ["machine", "traffic", "view", "patterns"].map(|column| s.trial.get(column));
        // An engine with no such parameter runs the f32 file.
        let precision = Some(s.trial.get("precision"))
            .filter(|name| !name.is_empty())
            .unwrap_or("f32");
        best.entry((key, precision, by_engine.then_some(&s.trial.engine)))
            .or_insert(s);
    }
    best.into_values().collect()
}

fn figure(run: &Run, name: String, rows: &[&Summary], cost: &Metric) -> Option<Figure> {
    let shown = best_of_each(rows, cost, false);
    let trial = &shown.get(1)?.trial;
    let mut panels = Vec::new();
    for (title, rows) in comparable(&shown, cost) {
        let mut series = IndexMap::<_, Vec<_>>::new();
        for s in rows {
            let x = Datum {
                marks: Marks::of(s, cost),
                detail: s.trial.configuration(),
                label: format!("{} {}", s.trial.engine, s.trial.get("precision"))
                    .trim()
                    .into(),
                ..s.get(cost)?.into()
            };
            series
                .entry(s.trial.patterns.clone())
                .or_default()
                .push((x, s.mean(&ACCURACY)?.into()));
        }
        series.sort_keys();
        let chart = Scatter {
            x: Axis::of(cost),
            y: Axis::of(&ACCURACY),
            series: series.into_iter().collect(),
        };
        panels.push((title, Chart::Scatter(chart)));
    }
    let mut figure = Figure {
        name,
        caption: format!(
            "Accuracy against {}, for each model and precision on its best engine",
            cost.label.to_lowercase()
        ),
        place: format!("{}, {}", trial.machine, trial.traffic),
        panels,
        ..Figure::default()
    };
    let majority = shown[0].mean(&MAJORITY);
    figure.notes.extend(
        majority
            .map(|share| format!("Giving every flow the commonest label would score {share:.3}.")),
    );
    figure.add_caveats(caveat_notes(&run.manifest, &shown, cost.is_energy()));
    Some(figure)
}

impl Study for Classifiers {
    fn report(&self, run: &Run, all: &[&Summary], output: &mut Output) -> Result<Section, Error> {
        let mut section = Section::default();
        let (Some(time), Some(energy)) = (run.manifest.metric(TIME), run.manifest.metric(ENERGY))
        else {
            return Ok(section);
        };
        let mut by_input = IndexMap::<_, Vec<_>>::new();
        for &s in all.iter().filter(|s| s.get(&ACCURACY).is_some()) {
            by_input
                .entry((&s.trial.machine, &s.trial.traffic, &s.trial.view))
                .or_default()
                .push(s);
        }
        for (number, rows) in (1..).zip(by_input.values()) {
            for (name, cost) in [("accuracy-time", time), ("accuracy-energy", energy)] {
                let name = if by_input.len() > 1 {
                    format!("{name}-set{number}")
                } else {
                    name.into()
                };
                if let Some(figure) = figure(run, name, rows, cost) {
                    section.charts.extend(output.figure(&figure)?);
                }
            }
        }
        let metrics = [
            &ACCURACY,
            &MACRO_F1,
            &MAJORITY,
            time,
            energy,
            &FAST_PATH,
            &US_PER_PACKET,
        ];
        let columns = metrics.map(|metric| (metric, metric.heading()));
        let mut rows = best_of_each(all, time, true);
        rows.sort_by_key(|s| (&s.trial.machine, &s.trial.traffic));
        let table = metric_table(
            run,
            "Each model, engine and precision at its fastest",
            &rows,
            &columns,
        );
        section
            .tables
            .extend(output.table_if_any("classifiers", table)?);
        Ok(section)
    }
}
