//! The choices that are kept with a run, so that every later report makes them too.

use std::path::Path;

use anyhow::Context;
use wattmatch_plots::ReportOptions;
use wattmatch_results::Outputs;

use crate::fault::usage;

pub const FILE: &str = "report-choices.json";

/// `None` if the folder has none.
pub fn read(dir: &Path) -> anyhow::Result<Option<ReportOptions>> {
    let path = dir.join(FILE);
    if !path.exists() {
        return Ok(None);
    }
    serde_json::from_str(&wattmatch_datasets::read_text(&path)?).map_err(|error| {
        usage(format!(
            "{}: {error}; mend it, or start afresh with `wattmatch report --reset`",
            path.display()
        ))
    })
}

/// Stores choices that include all that [`read`] gave, so an edit by hand is not lost.
pub fn write(dir: &Path, options: &ReportOptions) -> anyhow::Result<()> {
    let text = serde_json::to_string_pretty(options)? + "\n";
    let path = dir.join(FILE);
    if text.trim() != "{}" {
        let mut files = Outputs::open(dir, "choices", true);
        files.write(FILE, text)?;
        files.finish()?;
    } else if path.exists() {
        std::fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
    }
    Ok(())
}
