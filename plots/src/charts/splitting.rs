//! Sorting trials into figures, panels and bars.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use wattmatch_core::Metric;
use wattmatch_results::{Role, SIZE_COLUMNS, Summary, differ, distinct, value_order};

use super::{Request, without};

/// For each engine, how far it is from the best in the mean of its scenarios. Less is better.
fn distances<'a>(rows: &[&'a Summary], metric: &Metric) -> HashMap<&'a str, f64> {
    let mut best: IndexMap<_, HashMap<&str, f64>> = IndexMap::new();
    for s in rows {
        if let Some(cost) = s.cost(metric).filter(|cost| cost.is_finite()) {
            // On this scale a mean is the geometric one. A rate's cost is negative.
            let cost = cost.signum() * (cost.abs().max(f64::MIN_POSITIVE)).ln();
            let least = best
                .entry(s.trial.scenario())
                .or_default()
                .entry(&s.trial.engine)
                .or_insert(cost);
            *least = cost.min(*least);
        }
    }
    let mut sums: HashMap<_, (f64, f64)> = HashMap::new();
    for engines in best.values() {
        let least = engines.values().copied().fold(f64::INFINITY, f64::min);
        // Where an engine stands alone, it has not beaten any.
        let weight = if engines.len() > 1 { 1.0 } else { 1e-9 };
        for (engine, cost) in engines {
            let (sum, count) = sums.entry(*engine).or_default();
            *sum += weight * (cost - least);
            *count += weight;
        }
    }
    sums.into_iter()
        .map(|(engine, (sum, count))| (engine, sum / count))
        .collect()
}

impl<'a> Request<'a> {
    /// A value's place in the chart's own order.
    fn rank(&self, column: &str, cell: &str) -> usize {
        let place = self
            .spec
            .order
            .iter()
            .position(|value| self.holds(column, cell, value));
        place.unwrap_or(usize::MAX)
    }

    /// Splits trials by their values of some columns: first as the chart orders them, then by value.
    pub(super) fn split(&self, rows: &[&'a Summary], columns: &[String]) -> Vec<Vec<&'a Summary>> {
        let mut groups: IndexMap<Vec<&str>, Vec<&Summary>> = IndexMap::new();
        for row in rows {
            let key = columns.iter().map(|column| row.trial.get(column));
            groups.entry(key.collect()).or_default().push(row);
        }
        groups.sort_by(|a, _, b, _| {
            let differing = columns
                .iter()
                .zip(a.iter().zip(b))
                .find(|(_, (a, b))| a != b);
            differing.map_or(Ordering::Equal, |(column, (a, b))| {
                self.rank(column, a)
                    .cmp(&self.rank(column, b))
                    .then_with(|| value_order(a, b))
            })
        });
        groups.into_values().collect()
    }

    /// As [`Self::split`], but engines that the chart does not order come best first.
    pub(super) fn split_by_result(
        &self,
        rows: &[&'a Summary],
        columns: &[String],
        metric: &Metric,
    ) -> Vec<Vec<&'a Summary>> {
        let mut groups = self.split(rows, columns);
        if groups.len() > 1 && columns.first().is_some_and(|column| column == "engine") {
            let distances = distances(rows, metric);
            let key = |rows: &[&Summary]| {
                let engine = rows[0].trial.engine.as_str();
                (
                    self.rank("engine", engine),
                    distances.get(engine).copied().unwrap_or(f64::INFINITY),
                )
            };
            groups.sort_by(|a, b| key(a).0.cmp(&key(b).0).then(key(a).1.total_cmp(&key(b).1)));
        }
        groups
    }

    fn source(&self, s: &Summary, role: Role) -> Option<&'a str> {
        Some(&self.run.manifest.data_set(&s.trial, role)?.source)
    }

    /// The roles whose data sets these columns stand for, by their sizes.
    fn sized(&self, columns: &[String]) -> Vec<Role> {
        let roles = columns
            .iter()
            .filter_map(|column| self.run.manifest.sized_by(column));
        roles
            .filter(|role| columns.iter().all(|column| column != role.name()))
            .collect()
    }

    /// Whether each of these trials' data sets of a role has a size of its own.
    fn sizes_differ(rows: &[&Summary], role: Role) -> bool {
        let has_size = |s: &&Summary| !s.trial.sizes[role as usize].is_empty();
        rows.iter().all(has_size)
            && distinct(rows, SIZE_COLUMNS[role as usize]).len()
                == distinct(rows, role.name()).len()
    }

    /// The column of sizes that can stand for `column`: its data sets are one source, cut in several ways.
    pub(super) fn as_sizes(&self, column: &str) -> Option<String> {
        let role: Role = column.parse().ok()?;
        let sources = IndexSet::<_>::from_iter(self.rows.iter().map(|s| self.source(s, role)));
        let is_cut = sources.len() == 1
            && differ(&self.rows, column)
            && Self::sizes_differ(&self.rows, role);
        let size = SIZE_COLUMNS[role as usize];
        (is_cut && self.run.manifest.sized_by(size).is_some()).then(|| size.into())
    }

    /// The names of the sources that sizes on the axes are of, where the trials share one.
    pub(super) fn sources(&self, shown: &[&Summary], on_axes: &[String]) -> Vec<String> {
        let name = |role: Role| {
            let sources =
                IndexSet::<_>::from_iter(shown.iter().filter_map(|s| self.source(s, role)));
            let source = sources
                .first()
                .filter(|_| sources.len() == 1 && differ(shown, role.name()))?;
            Some(Path::new(source).file_stem()?.to_string_lossy().into())
        };
        self.sized(on_axes).into_iter().filter_map(name).collect()
    }

    /// Splits trials into the scenarios that the columns on the axes do not tell apart.
    pub(super) fn apart(&self, rows: &[&'a Summary], on_axes: &[String]) -> Vec<Vec<&'a Summary>> {
        let sized = self.sized(on_axes);
        let named = Vec::from_iter(sized.iter().map(|role| role.name().to_owned()));
        let mut groups = self.split(rows, &without(&self.scenarios, &[on_axes, &named].concat()));
        // Two data sets of one size must not share a point: they part by source, or else by name.
        for role in sized {
            let by_source = |rows: Vec<&'a Summary>| {
                let is_clear = Self::sizes_differ(&rows, role);
                let mut parts: IndexMap<_, Vec<_>> = IndexMap::new();
                for s in rows {
                    parts
                        .entry(self.source(s, role).filter(|_| !is_clear))
                        .or_default()
                        .push(s);
                }
                parts.into_values()
            };
            let by_name = |rows: Vec<&'a Summary>| match Self::sizes_differ(&rows, role) {
                true => vec![rows],
                false => self.split(&rows, &[role.name().into()]),
            };
            groups = groups
                .into_iter()
                .flat_map(by_source)
                .flat_map(by_name)
                .collect();
        }
        groups
    }
}
