//! Reports of invented runs.

mod charts;
mod claims;
mod fixture;
mod folder;
mod load;
mod looks;
mod matrix;
mod programs;

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use fixture::{HOSTILE, Plan};
use tempfile::TempDir;
use wattmatch_plots::*;

fn report(dir: &Path, options: &ReportOptions) -> Result<Vec<String>, Error> {
    let run = wattmatch_results::Run::open(dir, &|_| {})?;
    wattmatch_plots::report(&run, options, |_, _| Ok(Section::default()))
}

/// A folder in memory where there is one, so that syncing costs nothing.
fn stored(plan: &Plan) -> TempDir {
    let folder = tempfile::tempdir_in("/dev/shm")
        .or_else(|_| tempfile::tempdir())
        .unwrap();
    plan.write(folder.path(), 0);
    folder
}

fn svg_only() -> ReportOptions {
    ReportOptions {
        formats: vec![Format::Svg],
        ..ReportOptions::default()
    }
}

/// The plan's folder, with its report and these further charts.
fn reported(plan: &Plan, charts: serde_json::Value) -> TempDir {
    let folder = stored(plan);
    let options = ReportOptions {
        charts: serde_json::from_value(charts).unwrap(),
        ..svg_only()
    };
    assert_eq!(report(folder.path(), &options).unwrap(), [""; 0]);
    folder
}

/// Every file of a run, by its path in the folder.
fn files(dir: &Path) -> std::collections::BTreeMap<String, Vec<u8>> {
    let entries = ["", "plots", "tables"]
        .into_iter()
        .filter_map(|sub| fs::read_dir(dir.join(sub)).ok());
    let paths = entries
        .flatten()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file());
    paths
        .map(|path| {
            (
                path.strip_prefix(dir).unwrap().display().to_string(),
                fs::read(&path).unwrap(),
            )
        })
        .collect()
}

fn rows(path: impl AsRef<Path>) -> Vec<HashMap<String, String>> {
    csv::Reader::from_path(path)
        .unwrap()
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

/// A picture's text, with its lines joined.
fn words(svg: &[u8]) -> String {
    let lines = str::from_utf8(svg)
        .unwrap()
        .lines()
        .filter(|line| !line.starts_with('<'));
    lines.collect::<Vec<_>>().join(" ")
}

fn read(folder: &TempDir, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

/// The plan's folder, with a report of these options.
fn with_options(plan: &Plan, options: serde_json::Value) -> TempDir {
    let folder = stored(plan);
    let mut options: ReportOptions = serde_json::from_value(options).unwrap();
    options.formats.push(Format::Svg);
    assert_eq!(report(folder.path(), &options).unwrap(), [""; 0]);
    folder
}
