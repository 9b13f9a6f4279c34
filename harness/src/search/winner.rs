//! A search's winner as an experiment.

use wattmatch_core::same_name;
use wattmatch_engines::{Config, Kind, Value};

use super::Point;
use crate::experiment::Experiment;
use crate::jobs::Inputs;

/// The values as booleans, numbers and strings. A declared word stays one, and so does any text
/// that would be spelt differently as a number.
pub fn typed<'a>(point: &Point, kind: impl Fn(&str) -> Option<&'a Kind>) -> Config {
    let value = |name: &str, text: &str| {
        let is_word = matches!(kind(name), Some(Kind::Choice(_)));
        let read = serde_json::from_str::<Value>(text).ok();
        let exact = read.filter(|value| !is_word && value.to_string() == text);
        exact.unwrap_or_else(|| Value::Text(text.into()))
    };
    point
        .iter()
        // Saved rows of trials that ran flat out have no `batch_ms`.
        .filter(|(_, text)| !text.is_empty())
        .map(|(name, text)| (name, value(name, text)))
        .collect()
}

/// An experiment file that runs `best` on the data of `measured`, from any folder.
pub fn experiment_file(
    engine: &str,
    best: &Config,
    measured: Option<&Experiment>,
) -> anyhow::Result<String> {
    let mut file = toml::Table::new();
    file.insert("engines".into(), vec![engine].into());
    if let Some(experiment) = measured {
        let Inputs { patterns, traffic } = experiment.inputs().swap_remove(0);
        let mut alone = Experiment {
            patterns: vec![patterns],
            traffic: vec![traffic],
            ..Experiment::default()
        };
        for path in alone.paths() {
            *path = std::path::absolute(&path)?.to_string_lossy().into();
        }
        if let Some(own) = experiment.own.iter().find(|own| own.name == engine) {
            // The programs that it is checked against come along, and are not swept.
            let peers = Vec::from_iter(
                own.metrics
                    .iter()
                    .filter_map(|metric| metric.same_as.as_ref())
                    .chain(&own.same_output_as),
            );
            let needed = experiment.own.iter().filter(|other| {
                other.name == engine || peers.iter().any(|peer| same_name(peer, &other.name))
            });
            let entries = needed.map(|other| {
                let mut other = other.clone();
                if other.name != engine {
                    other.reference_only = true;
                    other.same_output_as = None;
                    other
                        .metrics
                        .iter_mut()
                        .for_each(|metric| metric.same_as = None);
                }
                other.for_any_folder()
            });
            file.insert("job".into(), experiment.job.as_str().into());
            file.insert(
                "own".into(),
                entries.collect::<anyhow::Result<Vec<_>>>()?.into(),
            );
        }
        if let Some(device) = &experiment.device {
            file.insert("device".into(), device.as_str().into());
        }
        for (key, mut spec) in [
            ("patterns", toml::Table::try_from(&alone.patterns[0])?),
            ("traffic", toml::Table::try_from(&alone.traffic[0])?),
        ] {
            if spec["source"].as_str() == Some("") {
                continue;
            }
            spec.retain(|_, value| value.as_bool() != Some(false));
            let source_alone = (spec.len() == 1).then(|| spec["source"].clone());
            file.insert(key.into(), source_alone.unwrap_or(spec.into()));
        }
    }
    file.insert("set".into(), toml::Table::try_from(best)?.into());
    Ok(toml::to_string(&file)?)
}
