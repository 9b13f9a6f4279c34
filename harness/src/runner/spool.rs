//! Patterns from a pipe. Each worker reads its source anew, so a pipe is first saved as a file.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, ensure};
use tempfile::TempDir;
use wattmatch_datasets::{PATTERN_TEXT_BYTES, PatternSpec};

#[derive(Default)]
pub struct Spool {
    /// The folder of each source's copy, and its path.
    copies: HashMap<String, (TempDir, String)>,
}

/// Whether another process could not read the same from this path.
fn is_fleeting(path: &Path) -> bool {
    let descriptors = ["/dev/stdin", "/dev/fd", "/proc/self"];
    fs::metadata(path).is_ok_and(|file| {
        !file.is_dir() && (!file.is_file() || descriptors.iter().any(|own| path.starts_with(own)))
    })
}

impl Spool {
    /// Points `spec` at copies of the pipes that it names.
    pub fn keep(&mut self, spec: &mut PatternSpec) -> anyhow::Result<()> {
        let name = spec.name();
        for source in [&mut spec.source].into_iter().chain(&mut spec.arguments) {
            if !self.copies.contains_key(source) && is_fleeting(source.as_ref()) {
                let copy =
                    save(source.as_ref()).with_context(|| format!("cannot read {source}"))?;
                self.copies.insert(source.clone(), copy);
            }
            if let Some((_, copy)) = self.copies.get(source) {
                source.clone_from(copy);
                spec.name = Some(name.clone());
            }
        }
        Ok(())
    }

    /// A text with the user's own paths in place of the copies'.
    pub fn as_given(&self, text: &str) -> String {
        let copies = self.copies.iter();
        copies.fold(text.into(), |text, (source, (_, copy))| {
            text.replace(copy, source)
        })
    }
}

fn save(source: &Path) -> anyhow::Result<(TempDir, String)> {
    let folder = tempfile::tempdir()?;
    // The name may say what kind of file it is.
    let path = folder
        .path()
        .join(source.file_name().unwrap_or("patterns".as_ref()));
    let mut limited = File::open(source)?.take(PATTERN_TEXT_BYTES + 1);
    let bytes = io::copy(&mut limited, &mut File::create(&path)?)?;
    ensure!(
        bytes <= PATTERN_TEXT_BYTES,
        "it holds more than {} MB",
        PATTERN_TEXT_BYTES / 1_000_000
    );
    Ok((folder, path.to_string_lossy().into()))
}
