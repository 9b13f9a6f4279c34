//! A user's table as a plain file, for the readers of run folders, which know no packing.

use std::path::{Path, PathBuf};

use tempfile::TempDir;
use wattmatch_datasets::{is_packed, read_text};

pub struct Unpacked {
    pub path: PathBuf,
    _folder: Option<TempDir>,
}

impl Unpacked {
    pub fn of(file: &Path) -> anyhow::Result<Self> {
        if !file.is_file() || !is_packed(file) {
            return Ok(Self {
                path: file.into(),
                _folder: None,
            });
        }
        let folder = tempfile::tempdir()?;
        // Under its own name, so that messages name it.
        let path = folder.path().join(file.file_name().unwrap_or_default());
        std::fs::write(&path, read_text(file)?)?;
        Ok(Self {
            path,
            _folder: Some(folder),
        })
    }
}
