//! The thesis's figures, from this run.

use indexmap::IndexSet;
use wattmatch_core::Metric;
use wattmatch_plots::{
    Axis, Chart, Datum, Error, Figure, Grid, Marks, Reading, Trace, lengths_panel, share_axes,
};
use wattmatch_results::measured::{ENERGY_J, THROUGHPUT_MB_S};
use wattmatch_results::{Sample, Status, Summary};

use super::chapter::{Case, Content, TRAFFIC};
use super::setup::engine_label;
use super::{Lookup, title};

/// The pause around each phase of a trace, which the picture takes in.
const MARGIN_S: f64 = 1.0;

/// A few patterns are far longer, and would leave the rest no room.
const LONGEST_DRAWN: u32 = 192;

pub fn of(lookup: &Lookup, name: &str, content: Content) -> Result<Vec<Figure>, Error> {
    let (stage, cases) = lookup.cases(content);
    let figure = |caption: &str, panels, notes| Figure {
        name: name.into(),
        caption: format!("{}: {caption}", title(name)),
        panels,
        notes,
        mock_sensors: !matches!(content, Content::Lengths)
            && lookup
                .run
                .manifest
                .machines
                .iter()
                .any(|machine| machine.sysfs_root.is_some()),
        ..Figure::default()
    };
    let bar_chart = |caption: &str, say_overlap| {
        let panels = bars(lookup, stage, &cases, say_overlap);
        vec![figure(caption, panels, lookup.notes(stage, &cases))]
    };
    Ok(match content {
        Content::Lengths => {
            let sets = [0, 2].iter().filter_map(|&set| lookup.patterns(set));
            let mut notes = Vec::from_iter([0, 2].iter().filter_map(|&s| lookup.patterns_note(s)));
            notes
                .push("The line is the limit of 64 bytes; longer patterns are not matched.".into());
            let mut panels = Vec::new();
            for set in sets {
                let (drawn, beyond): (Vec<_>, Vec<_>) = set
                    .too_long
                    .iter()
                    .partition(|(length, _)| *length <= LONGEST_DRAWN);
                if let count @ 1.. = beyond
                    .iter()
                    .map(|(_, count): &(u32, u64)| count)
                    .sum::<u64>()
                {
                    notes.push(format!(
                        "{} has {count} more of over {LONGEST_DRAWN} bytes.",
                        set.name
                    ));
                }
                let mut whole = set.clone();
                whole.lengths.extend(drawn);
                panels.push(lengths_panel(&whole, Some(64.0)));
            }
            vec![figure("the lengths of the patterns", panels, notes)]
        }
        Content::Traces => {
            let mut figures = Vec::new();
            for ((case, trace), letter) in
                cases.iter().zip(traces(lookup, stage, &cases)?).zip('a'..)
            {
                let panel = (series_name(case, true), Chart::Trace(trace));
                let caption = format!("power by phase, for {}", panel.0);
                let notes = lookup.notes(stage, std::slice::from_ref(case));
                figures.push(Figure {
                    name: format!("{name}{letter}"),
                    ..figure(&caption, vec![panel], notes)
                });
            }
            share_axes(&mut figures);
            figures
        }
        Content::Overlap => bar_chart("with and without overlap", true),
        _ => {
            let patterns = &lookup.setup.patterns[cases[0].patterns];
            let caption = format!("the engines on {patterns}, the GPU variants with overlap");
            bar_chart(&caption, false)
        }
    })
}

fn series_name(case: &Case, say_overlap: bool) -> String {
    match case.parameters.get("overlap").map(String::as_str) {
        Some("true") if say_overlap => format!("{}, overlap", case.engine),
        _ => engine_label(case),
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
                marks: Marks::of(summary, metric),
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
    let speed = Axis::of(&THROUGHPUT_MB_S);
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
            grid(
                &ENERGY_J,
                Axis {
                    label: "Energy".into(),
                    ..Axis::of(&ENERGY_J)
                },
                &|summary| summary.energy_coverage == coverage,
            ),
        ));
    }
    panels
}

/// The first good sample of each case, in time since its first pause began.
fn traces(lookup: &Lookup, stage: &str, cases: &[Case]) -> Result<Vec<Trace>, Error> {
    let good = |case| {
        lookup.summary(stage, case)?;
        lookup.samples(stage, case).find(|s| s.status == Status::Ok)
    };
    let samples: Vec<_> = cases.iter().map(good).collect();
    let mut phases = vec![Vec::new(); cases.len()];
    for row in lookup.run.phases()? {
        let row = row?;
        let is_its = |s: &Sample| {
            (&s.trial.trial_id, &s.trial.machine, s.repeat)
                == (&row.trial_id, &row.machine, row.repeat)
        };
        if let Some(place) = samples.iter().position(|s| s.is_some_and(is_its)) {
            phases[place].push(row);
        }
    }
    let phases = Vec::from_iter(phases.iter().map(Vec::as_slice));
    let mut traces = wattmatch_plots::traces(lookup.run, &phases, |_| MARGIN_S, MARGIN_S)?;
    for (Trace { rails, .. }, sample) in traces.iter_mut().zip(&samples) {
        rails.sort_by(|a, b| a.0.cmp(&b.0));
        let counted = sample.and_then(|s| {
            Some(
                lookup
                    .run
                    .manifest
                    .machine(&s.trial)?
                    .rails_in_total_of(&s.trial),
            )
        });
        rails.extend(
            total(&IndexSet::from_iter(counted.unwrap_or_default()), rails)
                .map(|sums| ("total".into(), sums)),
        );
    }
    Ok(traces)
}

/// The sum of each rail's latest reading, where several rails make up the total.
fn total(counted: &IndexSet<&str>, rails: &[(String, Vec<Reading>)]) -> Option<Vec<Reading>> {
    let mut readings = Vec::new();
    for (name, rail) in rails {
        if let Some(place) = counted.get_index_of(name.as_str()) {
            readings.extend(rail.iter().map(|&(time, watts)| (time, place, watts)));
        }
    }
    readings.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut latest = vec![None; counted.len()];
    let sums = readings.into_iter().map(|(time, place, watts)| {
        latest[place] = watts;
        (time, latest.iter().copied().sum())
    });
    (counted.len() > 1).then(|| sums.collect())
}
