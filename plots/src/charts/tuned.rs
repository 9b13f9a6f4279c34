//! The start of a search beside its winner.

use indexmap::IndexMap;
use wattmatch_core::Metric;
use wattmatch_results::measured::{ENERGY_J, LATENCY_P99_US, POWER_W};
use wattmatch_results::{Search, Summary, summarize, varying};

use super::{Drawn, Request, datum};
use crate::{Axis, Chart, Figure, Row, Stack};

fn has(s: &Summary, point: &IndexMap<String, String>) -> bool {
    point
        .iter()
        .all(|(name, value)| ["", value].contains(&s.trial.get(name)))
}

impl Request<'_> {
    pub(super) fn tuned(&self) -> Drawn {
        let searches = self
            .run
            .searches
            .iter()
            .filter(|search| self.allows("engine", &search.engine));
        Ok(searches
            .filter_map(|search| self.before_and_after(search))
            .collect())
    }

    /// The trials of the search's closing run, the winner last. Picking has not flattered these samples.
    /// If the start won every step, there was no such run, and it stands alone.
    fn finalists(&self, search: &Search) -> Vec<Summary> {
        let winner = search.rejected.as_ref().unwrap_or(&search.best);
        let closing = search.closing_stage();
        let own = || {
            self.run
                .samples
                .iter()
                .filter(|s| s.trial.engine == search.engine)
        };
        let mut stages: IndexMap<_, Vec<_>> = IndexMap::new();
        for sample in own().filter(|sample| sample.stage.starts_with(&closing)) {
            stages
                .entry((&sample.trial.machine, &sample.stage))
                .or_default()
                .push(sample);
        }
        let mut pairs = stages
            .into_values()
            .rev()
            .map(|samples| summarize(&self.run.manifest, samples));
        if let Some(mut pair) =
            pairs.find(|pair| pair.len() == 2 && pair.iter().any(|s| has(s, winner)))
        {
            pair.sort_by_key(|s| has(s, winner));
            return pair;
        }
        let start = search
            .steps
            .first()
            .and_then(|step| step.candidates.first());
        let searched =
            own().filter(|sample| search.steps.iter().any(|step| step.stage == sample.stage));
        let mut alone = summarize(&self.run.manifest, searched);
        alone.retain(|s| has(s, winner) && start.is_some_and(|start| has(s, &start.parameters)));
        alone.truncate(1);
        alone
    }

    fn before_and_after(&self, search: &Search) -> Option<Figure> {
        let finalists = self.finalists(search);
        let shown = Vec::from_iter(&finalists);
        let first = if shown.first()?.trial.untuned {
            "default"
        } else {
            "start"
        };
        let metrics: [&Metric; 2] = match shown[0].trial.paced {
            true => [&LATENCY_P99_US, &POWER_W],
            false => [self.run.manifest.main_metric(), &ENERGY_J],
        };
        let metrics = Vec::from_iter(
            metrics
                .into_iter()
                .filter(|metric| shown.iter().all(|s| s.get(metric).is_some())),
        );
        let what = format!(
            "{} before and after its search for {}: means with 95 % intervals",
            search.engine, search.objective
        );
        let mut figure = self.figure(
            &what,
            &shown,
            metrics.iter().any(|metric| metric.is_energy()),
            &[],
        );
        for metric in &metrics {
            let rows = shown
                .iter()
                .zip([(first, ""), ("tuned", &search.engine)])
                .map(|(s, (label, colour_of))| Row {
                    label: label.into(),
                    total: datum(metric, s),
                    colour_of: colour_of.into(),
                    ..Row::default()
                });
            let stack = Stack {
                axis: Axis::of(metric),
                parts: Vec::new(),
                rows: rows.collect(),
            };
            figure.panels.push((String::new(), Chart::Stack(stack)));
        }
        let changed = varying(shown.iter().map(|s| &s.trial));
        let mut notes = vec![match shown[..] {
            [start, winner] => format!(
                "Tuned, {} has {}; the {first} has {}. Both were measured afresh after the search.",
                search.engine,
                winner.trial.describe(&changed),
                start.trial.describe(&changed)
            ),
            _ => format!("No configuration of {} beat the {first}.", search.engine),
        }];
        notes.extend(
            search
                .rejected
                .as_ref()
                .map(|_| format!("The {first} did better then, and was kept.")),
        );
        notes.extend(
            search
                .unmet
                .as_ref()
                .map(|_| "Nothing was within the search's limits.".into()),
        );
        figure.notes.splice(0..0, notes);
        figure.name = format!("{}-{}", search.engine, search.objective);
        (!metrics.is_empty()).then_some(figure)
    }
}
