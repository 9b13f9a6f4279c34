//! What the `match` job's inputs hold, and their right answer.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use wattmatch_datasets::{MIN_BUFFER_BYTES, PatternSet, PatternSpec};
use wattmatch_engines::matching::{Answer, Sink, reference};
use wattmatch_results::DataSet;

use super::Source;
use crate::job::{Description, Failure, Inputs, stream};

pub fn describe_patterns(spec: &PatternSpec, set: &PatternSet) -> DataSet {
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
        role: "patterns".into(),
        name: spec.name(),
        source: spec.source.clone(),
        synthetic: spec.is_synthetic(),
        sha256: set.sha256(),
        bytes: lengths
            .iter()
            .map(|(&length, count)| u64::from(length) * count)
            .sum(),
        count: Some(set.len() as u64),
        lengths: lengths.into_iter().collect(),
        ..DataSet::default()
    }
}

/// Reads the traffic through, and returns its record and the reader's warnings.
pub fn describe_traffic(
    inputs: &Inputs,
    set: &PatternSet,
) -> Result<(DataSet, Vec<String>), Failure> {
    let spec = &inputs.traffic;
    let mut reader = spec.open(set)?;
    let (mut content, mut packet_ends, mut bytes) = (Sha256::new(), None::<Sha256>, 0);
    let mut packets = None;
    stream(
        &mut reader,
        &mut vec![0; MIN_BUFFER_BYTES.max(1 << 20)],
        |segment| {
            content.update(segment.bytes);
            bytes += segment.bytes.len() as u64;
            for &end in segment.packet_ends.unwrap_or_default() {
                *packets.get_or_insert(0) += 1;
                packet_ends
                    .get_or_insert_default()
                    .update((segment.base + u64::from(end)).to_le_bytes());
            }
            Ok::<(), Failure>(())
        },
    )?;
    // The same bytes cut into other packets have other matches.
    if let Some(ends) = packet_ends {
        content.update(ends.finalize());
    }
    let record = DataSet {
        role: "traffic".into(),
        name: spec.name(),
        source: spec.source.clone(),
        synthetic: spec.is_synthetic(),
        sha256: format!("{:x}", content.finalize()),
        bytes,
        count: packets,
        view: Some(reader.view().to_string()),
        for_patterns: spec.needs_patterns().then(|| inputs.patterns.name()),
        ..DataSet::default()
    };
    Ok((record, reader.warnings().to_vec()))
}

/// The reference matcher's answer, from the user's cache if it is there.
pub fn right_answer(
    inputs: &Inputs,
    set: &PatternSet,
    description: &Description,
) -> Result<Answer, Failure> {
    let path = cache_path(description);
    let cached = path
        .as_ref()
        .and_then(|path| serde_json::from_slice(&std::fs::read(path).ok()?).ok());
    if let Some(answer) = cached {
        return Ok(answer);
    }
    let mut sink = Sink::new();
    Source::streamed(&inputs.traffic, set, 16 << 20).pass(reference(set).as_mut(), &mut sink)?;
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
