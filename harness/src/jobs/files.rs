//! Inputs that a job takes as they are: a file or a folder, or none.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;

use anyhow::{Context, ensure};
use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};
use wattmatch_datasets::{PatternSpec, TrafficSpec};
use wattmatch_results::DataSet;

use super::{Description, Failure, Inputs};

fn files(source: &str) -> anyhow::Result<Vec<DirEntry>> {
    let walk = WalkDir::new(source)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter();
    let mut entries: Vec<_> = walk
        .collect::<Result<_, _>>()
        .with_context(|| format!("cannot read {source}"))?;
    entries.retain(|entry| !entry.file_type().is_dir());
    ensure!(
        entries.iter().all(|entry| entry.file_type().is_file()),
        "{source} is read more than once, so it cannot be or hold a pipe or a device"
    );
    Ok(entries)
}

fn hashed(mut record: DataSet) -> anyhow::Result<DataSet> {
    if record.source.is_empty() {
        return Ok(DataSet::default());
    }
    ensure!(
        !record.synthetic,
        "this job takes files, and {} is none; `wattmatch dataset export` writes one",
        record.source
    );
    let mut hash = Sha256::new();
    record.bytes = 0;
    for file in files(&record.source)? {
        let copied = File::open(file.path()).and_then(|mut file| io::copy(&mut file, &mut hash));
        let bytes = copied.with_context(|| format!("cannot read {}", file.path().display()))?;
        record.bytes += bytes;
        if file.depth() > 0 {
            hash.update(format!(
                "{:?} {bytes}",
                file.path().strip_prefix(&record.source)?
            ));
        }
    }
    record.sha256 = format!("{:x}", hash.finalize());
    Ok(record)
}

impl Inputs {
    /// The description of inputs that are files or folders, taken as they are. One whose source is empty is left out.
    pub fn describe_files(&self) -> anyhow::Result<Description> {
        let Self { patterns, traffic } = self;
        let mut plain = (
            PatternSpec::new(&patterns.source),
            TrafficSpec::new(&traffic.source),
        );
        plain.0.name.clone_from(&patterns.name);
        plain.1.name.clone_from(&traffic.name);
        ensure!(
            (patterns, traffic) == (&plain.0, &plain.1),
            "this job takes its files as they are; leave out views, sizes and selections"
        );
        Ok(Description {
            patterns: hashed(self.patterns_record())?,
            traffic: hashed(self.traffic_record())?,
            streamed: false,
            compile_s: 0.0,
            warnings: Vec::new(),
        })
    }

    /// What any write to those files changes, so that large ones need not be read after every sample.
    pub(super) fn stamps(&self) -> anyhow::Result<serde_json::Value> {
        let mut stamps = Vec::new();
        for source in [&self.patterns.source, &self.traffic.source]
            .into_iter()
            .filter(|source| !source.is_empty())
        {
            for file in files(source)? {
                let about = file.metadata()?;
                stamps.push((about.ino(), about.len(), about.ctime(), about.ctime_nsec()));
            }
        }
        Ok(crate::digest::of(&stamps).into())
    }
}

impl Description {
    /// Fails unless the files of [`Inputs::describe_files`] still hold what they did.
    pub fn check_files(&self) -> Result<(), Failure> {
        for then in [&self.patterns, &self.traffic] {
            let now = hashed(then.clone()).map_err(|_| Failure::changed(then))?;
            Failure::unless_same(then, &now)?;
        }
        Ok(())
    }
}
