//! Power and latency against the offered load, and the rates at which engines change places.

use indexmap::IndexMap;
use wattmatch_core::{Direction, Metric, Rate};
use wattmatch_results::measured::{OFFERED_MBIT_S, POWER_W, THROUGHPUT_MB_S};
use wattmatch_results::{Manifest, Number, Summary};

use super::{Drawn, Request, comparable, datum, scenario_columns, settings, without};
use crate::{Axis, Chart, Datum, Scatter};

/// Above this many curves, the crossings would be too many to read.
const MOST_CROSSED: usize = 6;

/// One configuration's trials, each with its Mbit/s, in order of those.
struct Curve<'a> {
    name: String,
    points: Vec<(f64, &'a Summary)>,
}

/// The curves of trials that differ only in engine, settings and rate. Each ends flat out, if that was measured.
fn curves<'a>(manifest: &Manifest, rows: &[&'a Summary], metric: &Metric) -> Vec<Curve<'a>> {
    let mut columns = vec!["engine".to_owned()];
    columns.extend(settings(rows));
    let mut curves: IndexMap<String, Vec<_>> = IndexMap::new();
    for &s in rows
        .iter()
        .filter(|s| s.get(metric).is_some() && s.fell_behind == 0)
    {
        if let Some(rate) = s.mean(&OFFERED_MBIT_S) {
            curves
                .entry(s.trial.describe(&columns))
                .or_default()
                .push((rate, s));
        }
    }
    // Where a job counts packets, its bytes are not those of the link.
    let counts_bytes = manifest.main_metric() == &THROUGHPUT_MB_S;
    for points in curves.values_mut() {
        let paced = &points[0].1.trial;
        let is_its_limit = |s: &&&Summary| {
            let mut own = columns
                .iter()
                .filter(|column| !s.trial.get(column).is_empty());
            counts_bytes
                && !s.trial.paced
                && s.get(metric).is_some()
                && own.all(|column| s.trial.get(column) == paced.get(column))
        };
        points.extend(
            rows.iter()
                .filter(is_its_limit)
                .filter_map(|&s| Some((s.mean(&THROUGHPUT_MB_S)? * 8.0, s))),
        );
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
    }
    curves.sort_keys();
    curves
        .into_iter()
        .map(|(name, points)| Curve { name, points })
        .collect()
}

impl Curve<'_> {
    /// The interval of its watts at a rate between two points. Power grows about in step with the work.
    fn watts(&self, rate: f64) -> Option<[f64; 2]> {
        let pair = self
            .points
            .windows(2)
            .find(|pair| (pair[0].0..=pair[1].0).contains(&rate) && pair[0].0 < pair[1].0)?;
        let share = (rate - pair[0].0) / (pair[1].0 - pair[0].0);
        let [from, to] = [pair[0].1.power_w?.ci?, pair[1].1.power_w?.ci?];
        Some([
            from.0 + share * (to.0 - from.0),
            from.1 + share * (to.1 - from.1),
        ])
    }

    /// Where it changes places with another curve, from surely one side to surely the other.
    fn crossings(&self, other: &Self) -> Vec<String> {
        let mut rates =
            Vec::from_iter(self.points.iter().chain(&other.points).map(|point| point.0));
        rates.sort_by(f64::total_cmp);
        let lead = |rate: f64| {
            let (own, theirs) = self.watts(rate).zip(other.watts(rate))?;
            let is_sure = own[1] < theirs[0] || theirs[1] < own[0];
            is_sure.then_some((
                rate,
                own[0].midpoint(own[1]) - theirs[0].midpoint(theirs[1]),
            ))
        };
        let leads = Vec::from_iter(rates.into_iter().filter_map(lead));
        let changes = leads.windows(2).filter(|pair| pair[0].1 * pair[1].1 < 0.0);
        let sentence = |pair: &[(f64, f64)]| {
            let [(low, before), (high, after)] = [pair[0], pair[1]];
            let [first, second] = if before < 0.0 {
                [self, other]
            } else {
                [other, self]
            }
            .map(|curve| &curve.name);
            let [low, rate, high] = [low, low + (high - low) * before / (before - after), high]
                .map(|rate| Number::from(rate).to_string());
            format!(
                "{first} draws less than {second} up to about {rate} Mbit/s, and more beyond (interpolated between {low} and {high})."
            )
        };
        changes.map(sentence).collect()
    }
}

fn all_crossings(curves: &[Curve]) -> Vec<String> {
    let curves = if curves.len() <= MOST_CROSSED {
        curves
    } else {
        &[]
    };
    let pairs = curves
        .iter()
        .enumerate()
        .flat_map(|(place, a)| curves[place + 1..].iter().map(move |b| (a, b)));
    pairs.flat_map(|(a, b)| a.crossings(b)).collect()
}

/// The trials that share a chart: those of one scenario but for the rate. Flat-out ones join each kind of arrivals.
fn across_rates<'a>(rows: &[&'a Summary]) -> Vec<Vec<&'a Summary>> {
    let mut groups: IndexMap<_, Vec<&Summary>> = IndexMap::new();
    let key = |s: &'a Summary| {
        let [place @ .., _, arrivals] = s.trial.scenario();
        (place, arrivals)
    };
    for &s in rows.iter().filter(|s| s.trial.paced) {
        groups.entry(key(s)).or_default().push(s);
    }
    for ((place, _), group) in &mut groups {
        group.extend(rows.iter().filter(|s| !s.trial.paced && key(s).0 == *place));
    }
    groups.into_values().collect()
}

/// A sentence for each rate at which two engines' watts cross.
pub fn crossings(manifest: &Manifest, all: &[&Summary]) -> Vec<String> {
    let columns = without(&scenario_columns(all), &[Rate::PARAMETER.into()]);
    let mut sentences = Vec::new();
    for (_, rows) in across_rates(all)
        .iter()
        .flat_map(|rows| comparable(rows, &POWER_W))
    {
        let place = match rows[0].trial.describe(&columns) {
            place if place.is_empty() => place,
            place => format!("On {place}: "),
        };
        sentences.extend(
            all_crossings(&curves(manifest, &rows, &POWER_W))
                .into_iter()
                .map(|text| format!("{place}{text}")),
        );
    }
    sentences
}

impl Request<'_> {
    pub(super) fn load(&self) -> Drawn {
        let metric = self.y().unwrap_or(&POWER_W);
        let mut figures = Vec::new();
        for rows in across_rates(&self.rows) {
            let (mut panels, mut shown, mut notes) = (Vec::new(), Vec::new(), Vec::new());
            for (title, rows) in comparable(&rows, metric) {
                let curves = curves(&self.run.manifest, &rows, metric);
                if curves.iter().all(|curve| curve.points.len() < 2) {
                    continue;
                }
                shown.extend(
                    curves
                        .iter()
                        .flat_map(|curve| &curve.points)
                        .map(|point| point.1),
                );
                let mut y = self.axis(metric);
                if *metric == POWER_W {
                    notes.extend(all_crossings(&curves));
                    y.reference = rows
                        .iter()
                        .filter_map(|s| Some(s.idle_w?.mean))
                        .reduce(f64::min);
                    notes.extend(y.reference.map(|_| "The dashed line is idle power.".into()));
                }
                let series = curves.into_iter().map(|Curve { name, points }| {
                    (
                        name,
                        points
                            .into_iter()
                            .filter_map(|(rate, s)| Some((Datum::from(rate), datum(metric, s)?)))
                            .collect(),
                    )
                });
                let x = Axis {
                    direction: Direction::Neither,
                    ..Axis::of(&OFFERED_MBIT_S)
                };
                panels.push((
                    title,
                    Chart::Curves(Scatter {
                        x,
                        y,
                        series: series.collect(),
                    }),
                ));
            }
            if panels.is_empty() {
                continue;
            }
            notes.extend(
                shown
                    .iter()
                    .any(|s| !s.trial.paced)
                    .then(|| "Each line includes the engine flat out.".into()),
            );
            let behind = Vec::from_iter(
                rows.iter()
                    .filter(|s| s.fell_behind > 0)
                    .map(|s| format!("{} at {}", s.trial.engine, s.trial.get(Rate::PARAMETER))),
            );
            notes.extend((!behind.is_empty()).then(|| {
                format!(
                    "Did not keep up, and so left out: {}.",
                    super::listed(behind.iter().map(String::as_str))
                )
            }));
            let what = format!(
                "{} against the offered load: means with 95 % intervals",
                metric.label
            );
            let mut figure =
                self.figure(&what, &shown, metric.is_energy(), &[Rate::PARAMETER.into()]);
            figure.panels = panels;
            figure.notes.splice(0..0, notes);
            figures.push(figure);
        }
        Ok(figures)
    }
}
