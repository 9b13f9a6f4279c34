//! What the `match` job's inputs hold, and their right answer.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use wattmatch_datasets::{LoadedPatterns, PatternSet};
use wattmatch_engines::matching::{Answer, Sink, reference};
use wattmatch_results::DataSet;

use super::Segments;
use crate::jobs::{Description, Failure, Inputs};

pub fn describe_patterns(inputs: &Inputs, loaded: &LoadedPatterns) -> DataSet {
    let set = &loaded.set;
    let mut lengths = BTreeMap::new();
    let texts = set.expressions().iter().map(|expression| expression.text());
    for bytes in set
        .patterns()
        .iter()
        .map(|pattern| pattern.bytes())
        .chain(texts)
    {
        *lengths.entry(bytes.len() as u32).or_insert(0) += 1;
    }
    DataSet {
        sha256: set.sha256(),
        bytes: lengths
            .iter()
            .map(|(&length, count)| u64::from(length) * count)
            .sum(),
        count: Some(set.len() as u64),
        lengths: lengths.into_iter().collect(),
        too_long: loaded.too_long.clone().into_iter().collect(),
        ..inputs.patterns_record()
    }
}

/// The reference matcher's answer: if `cached`, from the user's cache where it is there.
pub fn right_answer(
    inputs: &Inputs,
    set: &PatternSet,
    description: &Description,
    cached: bool,
) -> Result<Answer, Failure> {
    let path = cache_path(description);
    let stored = path
        .as_ref()
        .filter(|_| cached)
        .and_then(|path| serde_json::from_slice(&std::fs::read(path).ok()?).ok());
    if let Some(answer) = stored {
        return Ok(answer);
    }
    let mut sink = Sink::new();
    Segments::streamed(&inputs.traffic, &description.traffic, set, 16 << 20)
        .pass(reference(set).as_mut(), &mut sink)?;
    if let Some(path) = path {
        // The cache only saves time, so a read-only home is no fault.
        let _ = store(&path, sink.answer());
    }
    Ok(sink.answer())
}

fn cache_path(description: &Description) -> Option<PathBuf> {
    let (patterns, traffic) = (&description.patterns, &description.traffic);
    let key = crate::digest::of(&(
        env!("CARGO_PKG_VERSION"),
        &patterns.sha256,
        &traffic.sha256,
        &traffic.view,
    ));
    Some(dirs::cache_dir()?.join("wattmatch/answers").join(key))
}

fn store(path: &Path, answer: Answer) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&serde_json::to_vec(&answer)?)?;
    file.persist(path)?;
    Ok(())
}
