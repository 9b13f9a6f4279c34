//! The pairs of data sets that an experiment runs on.

use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wattmatch_datasets::{PatternSpec, TrafficSpec, View};

use super::{Experiment, lenient};
use crate::jobs::Inputs;

/// A change to a pair of data sets, whichever they are. The changed set gets a name of its own.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Variation {
    /// Take this view of the traffic.
    #[serde(
        deserialize_with = "lenient::word",
        skip_serializing_if = "Option::is_none"
    )]
    view: Option<View>,
    /// Cut the traffic into packets of this many bytes.
    #[serde(
        deserialize_with = "lenient::optional_number",
        skip_serializing_if = "Option::is_none"
    )]
    packet_bytes: Option<usize>,
    /// Repeat shorter traffic up to this size, such as "256MB".
    #[serde(
        deserialize_with = "lenient::size",
        skip_serializing_if = "Option::is_none"
    )]
    #[schemars(with = "Option<wattmatch_core::Value>")]
    min_bytes: Option<u64>,
    /// Take at most this many patterns, spread evenly over the set.
    #[serde(
        deserialize_with = "lenient::optional_number",
        skip_serializing_if = "Option::is_none"
    )]
    max_count: Option<usize>,
}

impl Variation {
    /// Has it cut the traffic into packets of this size, where it would take a capture's own.
    pub fn cut_packets(&mut self, bytes: usize) {
        if self.view.take_if(|view| *view == View::Packets).is_some() {
            self.packet_bytes = Some(bytes);
        }
    }

    fn apply(&self, mut inputs: Inputs) -> Inputs {
        let Inputs { patterns, traffic } = &mut inputs;
        if let Some(count) = self.max_count {
            patterns.name = Some(format!("{count} of {}", patterns.name()));
            patterns.max_count = Some(count);
        }
        if let Some(bytes) = self.min_bytes {
            traffic.name = Some(format!("{} to {} MB", traffic.name(), bytes as f64 / 1e6));
            traffic.min_bytes = Some(bytes);
        }
        if let Some(view) = self.view {
            traffic.name = Some(format!("{} as {view}", traffic.name()));
            traffic.view = Some(view);
        }
        if let Some(bytes) = self.packet_bytes {
            traffic.name = Some(format!("{bytes} B packets of {}", traffic.name()));
            traffic.packet_bytes = Some(bytes);
        }
        inputs
    }
}

impl Experiment {
    /// Every pair of data sets, those with the same traffic together, each set under its own name.
    pub fn inputs(&self) -> Vec<Inputs> {
        let pairs = self.pairs();
        let mut lists: Vec<_> = self.engines.iter().map(|entry| &entry.data[..]).collect();
        if lists.is_empty() {
            lists.push(&[]);
        }
        let mut by_traffic: IndexMap<TrafficSpec, IndexSet<Inputs>> = IndexMap::new();
        for inputs in lists.into_iter().flat_map(|own| self.varied(&pairs, own)) {
            let alike = by_traffic.entry(inputs.traffic.clone()).or_default();
            alike.insert(inputs);
        }
        by_traffic.into_values().flatten().collect()
    }

    /// The paths of the files and folders that its data comes from.
    pub fn paths(&mut self) -> Vec<&mut String> {
        let mut paths = Vec::new();
        for spec in &mut self.patterns {
            let is_file = !spec.is_synthetic();
            paths.extend(spec.arguments.as_mut());
            paths.extend(is_file.then_some(&mut spec.source));
        }
        let files = self.traffic.iter_mut().filter(|spec| !spec.is_synthetic());
        paths.extend(files.map(|spec| &mut spec.source));
        paths.retain(|path| !path.is_empty());
        paths
    }

    /// For each entry of `engines`, the places of its pairs in [`Self::inputs`].
    pub fn places(&self) -> Vec<IndexSet<usize>> {
        let pairs = self.pairs();
        let all = IndexSet::<Inputs>::from_iter(self.inputs());
        let places = |own| {
            let varied = self.varied(&pairs, own).into_iter();
            varied
                .filter_map(|inputs| all.get_index_of(&inputs))
                .collect()
        };
        self.engines
            .iter()
            .map(|entry| places(&entry.data))
            .collect()
    }

    fn varied(&self, pairs: &[Inputs], own: &[Variation]) -> Vec<Inputs> {
        let variations = if own.is_empty() { &self.data } else { own };
        if variations.is_empty() {
            return pairs.into();
        }
        let each = |variation: &Variation| {
            Vec::from_iter(pairs.iter().map(|pair| variation.apply(pair.clone())))
        };
        variations.iter().flat_map(each).collect()
    }

    fn pairs(&self) -> Vec<Inputs> {
        let patterns = self.patterns.iter().map(|spec| PatternSpec {
            select: spec.select.or(self.select),
            ..spec.clone()
        });
        let patterns = distinct(patterns, PatternSpec::name, |spec| &mut spec.name);
        let traffic = self.traffic.iter().map(|spec| TrafficSpec {
            view: spec.view.or(self.view),
            ..spec.clone()
        });
        distinct(traffic, TrafficSpec::name, |spec| &mut spec.name)
            .iter()
            .flat_map(|traffic| {
                patterns.iter().map(|patterns| Inputs {
                    patterns: patterns.clone(),
                    traffic: traffic.clone(),
                })
            })
            .collect()
    }
}

/// Drops exact repeats, and numbers sets that would share a name.
fn distinct<T: PartialEq>(
    specs: impl Iterator<Item = T>,
    name: fn(&T) -> String,
    rename: fn(&mut T) -> &mut Option<String>,
) -> Vec<T> {
    let mut kept = Vec::new();
    for spec in specs {
        if !kept.contains(&spec) {
            kept.push(spec);
        }
    }
    let mut taken = std::collections::HashSet::new();
    for spec in &mut kept {
        let base = name(spec);
        let mut number = 1;
        while !taken.insert(name(spec)) {
            number += 1;
            *rename(spec) = Some(format!("{base} ({number})"));
        }
    }
    kept
}
