//! Engines that an experiment brings: `[[own]]`.

mod metric;
mod parameter;

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wattmatch_core::{Metric, Parameter, Value, Values, plain_name, same_name};

use crate::fault::Complaint;
pub use metric::{OwnMetric, Stream};

/// Bounds the words that a word with many parameters in it turns into.
const MOST_WORDS: usize = 100_000;

/// A matcher of your own, as a program or an OpenCL kernel; or for the `command` job, any program.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Own {
    /// Its name as an engine.
    pub name: String,
    /// A program and its arguments, as a list. No shell is involved.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<String>,
    /// In place of a command: the `.cl` file of a kernel.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel: Option<String>,
    /// Its parameters and the values to sweep; the first of each is the default.
    pub parameters: IndexMap<String, Values>,
    /// Whether the program uses the run's GPU, whose sensors then count for it.
    pub gpu: bool,
    /// Where the command runs and the kernel's path starts. Default: the experiment's folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<PathBuf>,
    /// The kernel's text, which is thereby part of the run's record.
    #[serde(skip_serializing_if = "String::is_empty")]
    #[schemars(skip)]
    pub source: String,
    /// The numbers that the program reports.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub metrics: Vec<OwnMetric>,
    /// Job `command`: variables to add to its environment.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub env: IndexMap<String, Value>,
    /// Job `command`: an untimed command before each sample of a trial.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub before_trial: Vec<String>,
    /// Job `command`: an untimed command before each pass.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub before_pass: Vec<String>,
    /// Job `command`: an untimed command after each pass.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after_pass: Vec<String>,
    /// Job `command`: an untimed command after each sample of a trial.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after_trial: Vec<String>,
    /// Job `command`: the work begins once the program prints a line with this text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub starts_at: Option<String>,
    /// Job `command`: the exit statuses that mean success. Default: 0.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exit_status: Vec<u8>,
    /// Job `command`: whole lines that its standard output must have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expect: Option<Value>,
    /// Job `command`: the program whose standard output its own must equal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub same_output_as: Option<String>,
    /// Job `command`: whether it is there only for others to be checked against.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reference_only: bool,
}

impl Own {
    pub fn is_program(&self) -> bool {
        self.kernel.is_none()
    }

    pub fn hooks(&self) -> [&[String]; 4] {
        [
            &self.before_trial,
            &self.before_pass,
            &self.after_pass,
            &self.after_trial,
        ]
    }

    /// Its commands' words with each value of each parameter, and the kernel's path: any of them may name a file that it needs.
    pub fn words(&self) -> Vec<String> {
        let hooks = self.hooks().into_iter().flatten();
        let mut words = Vec::from_iter(
            self.command
                .iter()
                .chain(hooks)
                .chain(&self.kernel)
                .cloned(),
        );
        for (name, Values(values)) in &self.parameters {
            let place = format!("{{{name}}}");
            let filled = |word: String| match word.contains(&place) {
                true => Vec::from_iter(
                    values
                        .iter()
                        .map(|value| word.replace(&place, &value.to_string())),
                ),
                false => vec![word],
            };
            words = words
                .into_iter()
                .flat_map(filled)
                .take(MOST_WORDS)
                .collect();
        }
        words
    }

    /// The keys that only the `command` job has, as far as they are given.
    pub fn command_keys(&self) -> serde_json::Map<String, serde_json::Value> {
        let serde_json::Value::Object(mut keys) = serde_json::json!(self) else {
            unreachable!("an entry is a table")
        };
        let of_all = [
            "name",
            "command",
            "kernel",
            "parameters",
            "gpu",
            "folder",
            "source",
            "metrics",
        ];
        keys.retain(|key, _| !of_all.contains(&key.as_str()));
        keys
    }

    /// What decides how it works and what is asked of it, beside the files that its commands name.
    pub fn definition(&self) -> serde_json::Value {
        match self.command_keys() {
            keys if keys.is_empty() && self.metrics.is_empty() => {
                serde_json::json!((&self.command, &self.source, self.gpu))
            }
            keys => serde_json::json!((&self.command, self.gpu, keys, &self.metrics)),
        }
    }

    /// Every file that its commands could name, under the word that would: the program, each
    /// argument, and what follows an `=` in one.
    pub fn possible_files(&self) -> Vec<(String, PathBuf)> {
        let words = self.words();
        let Some((program, arguments)) = words.split_first().filter(|_| self.is_program()) else {
            return Vec::new();
        };
        let folder = self.folder.clone().unwrap_or_default();
        let search_path = std::env::var_os("PATH").filter(|_| !program.contains('/'));
        let places = search_path.iter().flat_map(std::env::split_paths);
        let found = places
            .map(|place| folder.join(place).join(program))
            .find(|path| path.is_file());
        let values = arguments
            .iter()
            .filter_map(|word| Some(word.split_once('=')?.1));
        let words = arguments.iter().map(String::as_str).chain(values);
        let program = (
            program.clone(),
            found.unwrap_or_else(|| folder.join(program)),
        );
        [program]
            .into_iter()
            .chain(words.map(|word| (word.into(), folder.join(word))))
            .collect()
    }

    /// Checks the entry and reads its kernel. The complaint's path starts within the entry.
    pub(crate) fn resolve(&mut self, folder: &Path, taken: &[String]) -> Result<(), Complaint> {
        let refuse = |key, message: &str| Err(Complaint::new(&[key], message));
        self.name = plain_name(&self.name);
        if self.name.is_empty() {
            return refuse("name", "an engine of your own needs a `name`");
        }
        if taken.iter().any(|other| same_name(other, &self.name)) {
            let message = format!(
                "there is already an engine `{}`; choose another name",
                self.name
            );
            return refuse("name", &message);
        }
        if self.command.is_empty() == self.kernel.is_none() {
            return refuse(
                "name",
                "give either `command = [\"PROGRAM\", ...]` or `kernel = \"FILE.cl\"`",
            );
        }
        let folder = folder.join(self.folder.take().unwrap_or_default());
        if let Some(file) = &self.kernel {
            self.source = wattmatch_datasets::read_text(folder.join(file))
                .map_err(|error| Complaint::new(&["kernel"], error.to_string()))?;
        }
        self.folder = Some(folder);
        for (place, (name, Values(values))) in self.parameters.iter().enumerate() {
            let earlier = self.parameters.keys().take(place);
            parameter::check(name, values, earlier)
                .map_err(|message| Complaint::new(&["parameters", name], message))?;
        }
        for (place, metric) in self.metrics.iter().enumerate() {
            let earlier = self.metrics[..place].iter().map(|other| &other.name);
            metric
                .check(earlier.chain(self.parameters.keys()))
                .map_err(|message| Complaint::new(&["metrics", &place.to_string()], message))?;
        }
        Ok(())
    }

    pub fn declared_parameters(&self) -> Vec<Parameter> {
        self.parameters
            .iter()
            .map(|(name, values)| parameter::declare(name, values))
            .collect()
    }

    /// Fails if one of `all` entries has another use for the name of one.
    pub fn declared_metrics(&self, all: &[Self]) -> Result<Vec<Metric>, Complaint> {
        let declared = Vec::from_iter(self.metrics.iter().map(OwnMetric::declared));
        for metric in &declared {
            let clashes = |other: &Self| {
                other
                    .parameters
                    .keys()
                    .any(|name| same_name(name, &metric.name))
                    || other.metrics.iter().any(|theirs| {
                        same_name(&theirs.name, &metric.name) && theirs.declared() != *metric
                    })
            };
            if let Some(other) = all.iter().find(|other| clashes(other)) {
                return Err(Complaint::new(
                    &["metrics"],
                    format!(
                        "{} has another `{}`; declare the two alike, or rename one",
                        other.name, metric.name
                    ),
                ));
            }
        }
        Ok(declared)
    }

    /// The entry for an experiment file that may lie in any folder.
    pub fn for_any_folder(&self) -> anyhow::Result<toml::Table> {
        let folder = self.folder.clone().unwrap_or_default().join(".");
        Ok(toml::Table::try_from(Self {
            folder: Some(std::path::absolute(folder)?),
            source: String::new(),
            ..self.clone()
        })?)
    }
}
