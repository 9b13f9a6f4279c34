//! Engines that an experiment brings: `[[own]]`.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wattmatch_core::{plain_name, same_name};
use wattmatch_engines::matching::{Engine, OwnKernel, OwnProgram};
use wattmatch_engines::{EngineInfo, Kind, Parameter, Value};

use super::check::Complaint;
use super::{Settings, Values};
use crate::cores;

/// A program or an OpenCL kernel that does the `match` job.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Own {
    /// Its name as an engine.
    pub name: String,
    /// A program and its arguments, as a list. No shell is involved.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    command: Vec<String>,
    /// In place of a command: the `.cl` file of a kernel.
    #[serde(skip_serializing_if = "Option::is_none")]
    kernel: Option<String>,
    /// Its parameters and the values to sweep; the first of each is the default.
    pub parameters: Settings,
    /// Whether the program uses the run's GPU, whose sensors then count for it.
    gpu: bool,
    /// Where the command runs and the kernel's path starts. Default: the experiment's folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<PathBuf>,
    /// The kernel's text, which is thereby part of the run's record.
    #[serde(skip_serializing_if = "String::is_empty")]
    #[schemars(skip)]
    source: String,
}

impl Own {
    pub fn is_program(&self) -> bool {
        self.kernel.is_none()
    }

    /// The command's words, or the kernel's path: any of them may name a file that it needs.
    pub fn words(&self) -> impl Iterator<Item = &String> {
        self.command.iter().chain(&self.kernel)
    }

    /// What decides how it works, beside the files that its command names.
    pub fn definition(&self) -> impl Serialize {
        (&self.command, &self.source, self.gpu)
    }

    /// Every file that the command could name, under the word that would: the program, each
    /// argument, and what follows an `=` in one.
    pub fn possible_files(&self) -> Vec<(String, PathBuf)> {
        let Some((program, arguments)) = self.command.split_first() else {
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
    pub(super) fn resolve(&mut self, folder: &Path, taken: &[EngineInfo]) -> Result<(), Complaint> {
        let refuse = |key, message: &str| Err(Complaint::new(&[key], message));
        self.name = plain_name(&self.name);
        if self.name.is_empty() {
            return refuse("name", "an engine of your own needs a `name`");
        }
        if taken.iter().any(|other| same_name(&other.name, &self.name)) {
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
            check_parameter(name, values, earlier)
                .map_err(|message| Complaint::new(&["parameters", name], message))?;
        }
        Ok(())
    }

    pub fn engine(&self) -> Box<dyn Engine> {
        let parameters = self.parameters.iter();
        let mut parameters: Vec<_> = parameters
            .map(|(name, values)| declare(name, values))
            .collect();
        let Some(file) = self.kernel.clone() else {
            return Box::new(OwnProgram {
                name: self.name.clone(),
                command: self.command.clone(),
                folder: self.folder.clone().unwrap_or_default(),
                parameters,
                uses_device: self.gpu,
            });
        };
        let launch = OwnKernel::launch_parameters();
        parameters.retain(|own| {
            launch
                .iter()
                .all(|other| !same_name(&other.name, &own.name))
        });
        Box::new(OwnKernel {
            name: self.name.clone(),
            file,
            source: self.source.clone(),
            macros: parameters,
        })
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

fn check_parameter<'a>(
    name: &str,
    values: &[Value],
    mut earlier: impl Iterator<Item = &'a String>,
) -> Result<(), String> {
    let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_word {
        return Err(format!(
            "a parameter cannot be named `{name}`; use letters, digits and `_`"
        ));
    }
    let is_taken = same_name(name, cores::PARAMETER)
        || wattmatch_results::is_fixed_column(&name.to_ascii_lowercase())
        || earlier.any(|other| same_name(other, name));
    if is_taken {
        return Err(format!(
            "there is already a column `{name}`; choose another name"
        ));
    }
    if values.is_empty() {
        return Err(format!("`{name}` has no values; give one, or leave it out"));
    }
    let mut seen = std::collections::HashMap::new();
    for text in values.iter().map(Value::to_string) {
        if text.is_empty()
            || text.trim() != text
            || text.contains(char::is_control)
            || text.ends_with('\\')
        {
            return Err(format!(
                "`{name}` cannot be {text:?}; give a word or a number on one line"
            ));
        }
        if let Some(other) = seen
            .insert(text.to_lowercase(), text.clone())
            .filter(|o| *o != text)
        {
            return Err(format!(
                "`{other}` and `{text}` differ only in case; rename one"
            ));
        }
    }
    Ok(())
}

/// A parameter whose kind is that of its values.
fn declare(name: &str, Values(values): &Values) -> Parameter {
    let all = |test: fn(&Value) -> bool| values.iter().all(test);
    let kind = if all(|value| matches!(value, Value::Bool(_))) {
        Kind::Bool
    } else if all(|value| matches!(value, Value::Integer(_))) {
        Kind::Integer {
            min: 0,
            max: i64::MAX as u64,
        }
    } else if all(|value| matches!(value, Value::Integer(_) | Value::Number(-1e15..=1e15))) {
        Kind::Number {
            min: -1e15,
            max: 1e15,
        }
    } else {
        Kind::Choice(values.iter().map(Value::to_string).collect())
    };
    let first = values.first().cloned().unwrap_or(Value::Bool(false));
    let mut parameter = Parameter {
        name: name.into(),
        help: String::new(),
        kind,
        default: first.clone(),
        candidates: Vec::new(),
    };
    let spelt = values
        .iter()
        .filter_map(|value| parameter.parse(&value.to_string()).ok());
    parameter.candidates = spelt.collect();
    parameter.default = parameter.candidates.first().unwrap_or(&first).clone();
    parameter
}
