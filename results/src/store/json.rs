//! `run.json` and `searches.json`.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wattmatch_core::{Metric, plain_name};

use super::MANIFEST;
use super::draft::Draft;
use crate::{Error, FORMAT_VERSION, Manifest};

/// Reads a JSON file; `None` if there is none.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, Error> {
    let file = match File::open(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        file => file.map_err(Error::read(path))?,
    };
    let mut text = String::new();
    super::reader::decoded(file)
        .read_to_string(&mut text)
        .map_err(Error::read(path))?;
    serde_json::from_str(&text).map(Some).map_err(|cause| {
        Error::refused(path, format!("{cause}; undo the edit or restore the file"))
    })
}

/// Fills in what a manifest of format 1 lacks: all that its job and its engines declare.
pub type Upgrade<'a> = &'a dyn Fn(&mut Manifest);

/// Reads `run.json`, of any format up to this release's.
pub fn read_manifest(dir: &Path, upgrade: Upgrade) -> Result<Option<Manifest>, Error> {
    #[derive(Deserialize)]
    struct Version {
        format_version: Option<u64>,
    }
    let path = dir.join(MANIFEST);
    // The version comes first, as a newer format may not parse.
    let message = match read::<Version>(&path)?.map(|found| found.format_version) {
        None => return Ok(None),
        Some(None) => {
            "it has no format_version, so wattmatch did not write it; name another folder".into()
        }
        Some(Some(version)) if version > FORMAT_VERSION.into() => format!(
            "the run has format version {version}, and this release reads up to \
             {FORMAT_VERSION}; use a newer wattmatch"
        ),
        Some(Some(2..)) => return Ok(read(&path)?.map(completed)),
        Some(Some(_)) => return Ok(read(&path)?.map(|old| from_format_1(old, upgrade))),
    };
    Err(Error::refused(&path, message))
}

#[derive(Deserialize)]
struct Format1 {
    /// The names of the metrics.
    #[serde(default)]
    figures: Vec<String>,
    #[serde(flatten)]
    rest: Manifest,
}

fn from_format_1(Format1 { figures, rest }: Format1, upgrade: Upgrade) -> Manifest {
    let is_gap = |warning: &&String| warning.starts_with("the run is incomplete: ");
    let mut manifest = Manifest {
        format_version: FORMAT_VERSION,
        metrics: figures
            .iter()
            .map(|name| Metric::undeclared(name))
            .collect(),
        gaps: rest.warnings.iter().filter(is_gap).cloned().collect(),
        ..rest
    };
    // Format 1 added a card to every engine's total, unless it was the only sensor.
    for machine in &mut manifest.machines {
        let is_only = machine
            .sensors
            .iter()
            .all(|sensor| sensor.name.starts_with("NVML"));
        machine
            .sensors
            .iter_mut()
            .for_each(|sensor| sensor.card = is_only);
    }
    upgrade(&mut manifest);
    completed(manifest)
}

/// Spells names as the rows do, and gives a folder that recorded no builds those of its release.
fn completed(mut manifest: Manifest) -> Manifest {
    let release = manifest.release();
    for machine in &mut manifest.machines {
        machine.name = plain_name(&machine.name);
        if machine.builds.is_empty() && !release.is_empty() {
            let engines = manifest.engines.keys();
            machine.builds = engines
                .map(|name| (name.clone(), release.clone()))
                .collect();
        }
    }
    for set in &mut manifest.data_sets {
        set.name = plain_name(&set.name);
        set.for_patterns = set.for_patterns.as_deref().map(plain_name);
    }
    manifest
}

pub fn write<T: Serialize + ?Sized>(path: &Path, value: &T) -> Result<(), Error> {
    let text = serde_json::to_string_pretty(value).map_err(|e| Error::write(path)(e.into()))?;
    Draft::create(path, text + "\n")?.commit()
}
