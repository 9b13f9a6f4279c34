//! The thesis's figures, from this run.

use indexmap::{IndexMap, IndexSet};
use wattmatch_core::Metric;
use wattmatch_plots::{Axis, Chart, Datum, Error, Figure, Grid, Histogram, Trace};
use wattmatch_results::measured::{ENERGY_J, THROUGHPUT_MB_S};
use wattmatch_results::{Status, Summary};

use super::chapter::{Case, Content, TRAFFIC};
use super::{Lookup, title};

/// The pause around each phase of a trace, which the picture takes in.
const MARGIN_S: f64 = 1.0;

pub fn of(lookup: &Lookup, name: &str, content: Content) -> Result<Vec<Figure>, Error> {
    let (stage, cases) = content.cases();
    let figure = |caption: &str, panels, notes| Figure {
        name: name.into(),
        caption: format!("{}: {caption}", title(name)),
        panels,
        notes,
        ..Figure::default()
    };
    Ok(match content {
        Content::Lengths => {
            let notes = [0, 2]
                .into_iter()
                .filter_map(|set| lookup.patterns_note(set))
                .chain(["The line is the limit of 64 bytes; longer patterns are left out.".into()]);
            vec![figure(
                "the lengths of the patterns.",
                lengths(lookup),
                notes.collect(),
            )]
        }
        Content::Traces => {
            let mut figures = Vec::new();
            for ((case, trace), letter) in
                cases.iter().zip(traces(lookup, stage, &cases)?).zip('a'..)
            {
                let panel = (series_name(case, true), Chart::Trace(trace));
                let caption = format!("power by phase, for {}.", panel.0);
                let notes = lookup.notes(stage, std::slice::from_ref(case));
                figures.push(Figure {
                    name: format!("{name}{letter}"),
                    ..figure(&caption, vec![panel], notes)
                });
            }
            figures
        }
        Content::Overlap => vec![figure(
            "with and without overlap.",
            bars(lookup, stage, &cases, true),
            lookup.notes(stage, &cases),
        )],
        _ => {
            let caption = format!(
                "the engines on {}, the GPU variants with overlap.",
                lookup.setup.patterns[cases[0].patterns]
            );
            vec![figure(
                &caption,
                bars(lookup, stage, &cases, false),
                lookup.notes(stage, &cases),
            )]
        }
    })
}

fn lengths(lookup: &Lookup) -> Vec<(String, Chart)> {
    let sets = [0, 2].into_iter().filter_map(|set| lookup.patterns(set));
    let x = Axis {
        reference: Some(64.0),
        ..Axis::plain("Length (bytes)")
    };
    sets.map(|set| {
        (
            set.name.clone(),
            Chart::Histogram(Histogram {
                x: x.clone(),
                y: Axis::plain("Patterns"),
                counts: set.lengths.clone(),
            }),
        )
    })
    .collect()
}

fn series_name(case: &Case, say_overlap: bool) -> String {
    let overlaps = say_overlap
        && case
            .parameters
            .get("overlap")
            .is_some_and(|value| value == "true");
    if overlaps {
        format!("{}, overlap", case.engine)
    } else {
        case.engine.into()
    }
}

/// A panel of throughput, and one of energy for each coverage that has any.
fn bars(lookup: &Lookup, stage: &str, cases: &[Case], say_overlap: bool) -> Vec<(String, Chart)> {
    let grid = |metric: &Metric, axis: Axis, keep: &dyn Fn(&Summary) -> bool| {
        let datum = |case| {
            let summary = lookup
                .summary(stage, case)
                .filter(|summary| keep(summary))?;
            Some(Datum {
                throttled: summary.throttled > 0,
                ..summary.get(metric)?.into()
            })
        };
        let series = cases.chunks(TRAFFIC.len()).map(|row| {
            (
                series_name(&row[0], say_overlap),
                row.iter().map(datum).collect(),
            )
        });
        Chart::Bars(Grid {
            axis,
            categories: lookup.setup.traffic.to_vec(),
            series: series.collect(),
            ..Grid::default()
        })
    };
    let speed = Axis::higher(THROUGHPUT_MB_S.heading());
    let mut panels = vec![(String::new(), grid(&THROUGHPUT_MB_S, speed, &|_| true))];
    let measured = cases
        .iter()
        .filter_map(|case| lookup.summary(stage, case))
        .filter(|summary| summary.energy_j.is_some());
    let coverages: IndexSet<_> = measured.map(|summary| summary.energy_coverage).collect();
    for &coverage in &coverages {
        let heading = if coverages.len() > 1 {
            format!("{} coverage", coverage.name())
        } else {
            String::new()
        };
        panels.push((
            heading,
            grid(&ENERGY_J, Axis::lower("Energy (J)"), &|summary| {
                summary.energy_coverage == coverage
            }),
        ));
    }
    panels
}

/// The first good sample of each case, in time since its first pause began.
fn traces(lookup: &Lookup, stage: &str, cases: &[Case]) -> Result<Vec<Trace>, Error> {
    let good = |case| {
        lookup.summary(stage, case).and_then(|_| {
            lookup
                .samples(stage, case)
                .find(|sample| sample.status == Status::Ok)
        })
    };
    let samples: Vec<_> = cases.iter().map(good).collect();
    let mut phases = vec![IndexMap::new(); cases.len()];
    for row in lookup.run.phases()? {
        let row = row?;
        let is_its = |sample: &&wattmatch_results::Sample| {
            (&sample.trial.trial_id, &sample.trial.machine, sample.repeat)
                == (&row.trial_id, &row.machine, row.repeat)
        };
        if let Some(place) = samples
            .iter()
            .position(|sample| sample.as_ref().is_some_and(is_its))
        {
            phases[place].insert(row.phase, (row.start_s, row.end_s));
        }
    }
    let windows: Vec<_> = phases
        .iter()
        .map(|phases| Some(phases.first()?.1.0 - MARGIN_S..=phases.last()?.1.1 + MARGIN_S))
        .collect();
    let mut rails = vec![IndexMap::<String, Vec<_>>::new(); cases.len()];
    for row in lookup.run.power()? {
        let row = row?;
        for ((window, sample), rails) in windows.iter().zip(&samples).zip(&mut rails) {
            if let (Some(window), Some(sample)) = (window, sample)
                && window.contains(&row.time_s)
                && sample.trial.machine == row.machine
            {
                rails
                    .entry(row.rail.clone())
                    .or_default()
                    .push((row.time_s - window.start(), row.watts));
            }
        }
    }
    let mut traces = Vec::new();
    for ((phases, window), mut rails) in phases.into_iter().zip(windows).zip(rails) {
        let zero = window.map_or(0.0, |window| *window.start());
        rails.sort_keys();
        let mut rails = Vec::from_iter(rails);
        rails.extend(total(lookup, &rails));
        let phases = phases
            .into_iter()
            .map(|(phase, (start, end))| (phase.to_string(), start - zero, end - zero));
        traces.push(Trace {
            rails,
            phases: phases.collect(),
        });
    }
    Ok(traces)
}

/// The sum of each rail's latest reading, where several rails make up the total.
fn total(
    lookup: &Lookup,
    rails: &[(String, Vec<wattmatch_plots::Reading>)],
) -> Option<(String, Vec<wattmatch_plots::Reading>)> {
    let known = lookup
        .run
        .manifest
        .machines
        .iter()
        .flat_map(|machine| &machine.sensors)
        .flat_map(|sensor| &sensor.rails);
    let counted: IndexSet<&str> = known
        .filter(|rail| rail.in_total)
        .map(|rail| rail.name.as_str())
        .collect();
    let mut readings: Vec<(f64, usize, Option<f64>)> = Vec::new();
    for (name, rail) in rails {
        readings.extend(
            counted
                .get_index_of(name.as_str())
                .into_iter()
                .flat_map(|place| rail.iter().map(move |&(time, watts)| (time, place, watts))),
        );
    }
    readings.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut latest = vec![None; counted.len()];
    let sums = readings.into_iter().map(|(time, place, watts)| {
        latest[place] = watts;
        (time, latest.iter().copied().sum())
    });
    (counted.len() > 1).then(|| ("total".into(), sums.collect()))
}
