//! Joins run folders into one, holding one of them in memory at a time.

mod manifests;
mod rows;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use wattmatch_core::plain_name;

use crate::store::{self, json};
use crate::{Caveat, Error, Journal, Outputs, Run, Upgrade};
use manifests::Joined;
use rows::Rows;

const RECORDS: [&str; 5] = [
    store::MANIFEST,
    store::SEARCHES,
    store::SAMPLES,
    store::PHASES,
    store::POWER,
];

/// What a merge did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Merged {
    /// The samples that it kept.
    pub samples: usize,
    /// The exact repeats that it dropped.
    pub repeats: usize,
    /// Missing shards, unfinished parts and renamed machines. They are in `run.json` too.
    pub warnings: Vec<String>,
}

/// How runs are joined.
#[derive(Clone, Copy, Debug, Default)]
pub struct MergeOptions<'a> {
    /// The machines must be alike, and all take this name. A row's own goes in its `stage`.
    pub pool: Option<&'a str>,
    /// Whether even like machines of one name stay apart, each under its folder's name.
    pub apart: bool,
    /// Whether an earlier merge is replaced even if it has samples or edits that would be lost.
    pub force: bool,
}

/// Joins `folders`, which must hold runs of one job, into the folder `out`.
///
/// Each row keeps its machine, unless machines of one name differ in their set-up. An earlier merge
/// in `out` is replaced if the new one has all its samples; any other run is refused.
pub fn merge(
    folders: &[PathBuf],
    out: &Path,
    MergeOptions { pool, apart, force }: MergeOptions,
    upgrade: Upgrade,
) -> Result<Merged, Error> {
    let pool = pool.map(plain_name);
    let joined = Joined::of(folders, pool.as_deref(), apart, upgrade)?;
    let lock = Journal::lock(out)?;
    let earlier = lock.existing()?;
    let is_out = |folder: &PathBuf| folder.canonicalize().ok() == out.canonicalize().ok();
    if folders.iter().any(is_out) || earlier.as_ref().is_some_and(|run| !run.merged) {
        return Err(Error::refused(
            out,
            "the folder holds a run already; merge into a new one",
        ));
    }
    let mut outputs = Outputs::open(out, "merge", force);
    let is_edited = |name: &&str| outputs.has(name) && !outputs.may_replace(name);
    if let Some(name) = RECORDS.into_iter().find(is_edited) {
        let message = "it was edited since the last merge; merge into a new folder, or add --force";
        return Err(Error::refused(&out.join(name), message));
    }
    let mut rows = Rows::create(out, &joined.manifest)?;
    if earlier.is_some() && !force {
        rows.expect(&Run::open(out, upgrade)?);
    }
    let mut searches = Vec::new();
    let mut warnings = joined.warnings.clone();
    let mut caveats = BTreeSet::new();
    for (folder, names) in folders.iter().zip(&joined.names) {
        let mut run = Run::open(folder, upgrade)?;
        caveats.extend(Caveat::of(&run.manifest, &run.samples));
        warnings.extend(
            run.warnings
                .iter()
                .map(|text| format!("{}: {text}", folder.display())),
        );
        for search in std::mem::take(&mut run.searches) {
            if !searches.contains(&search) {
                searches.push(search);
            }
        }
        rows.add(run, names, pool.is_some())?;
    }
    if let lost @ 1.. = rows.still_expected() {
        let message = format!(
            "the earlier merge there has samples that none of these runs has ({lost}); merge it with them into a new folder, or add --force"
        );
        return Err(Error::refused(out, message));
    }
    let mut manifest = joined.manifest.clone();
    // Only the whole can tell whether a part is missing.
    caveats.remove(&Caveat::Unfinished);
    caveats.extend((!manifest.is_complete()).then_some(Caveat::Unfinished));
    manifest.caveats = caveats;
    manifest.warnings.extend(warnings.iter().cloned());
    json::write(&out.join(store::MANIFEST), &manifest)?;
    json::write(&out.join(store::SEARCHES), &searches)?;
    let (samples, repeats) = rows.commit()?;
    RECORDS
        .into_iter()
        .try_for_each(|name| outputs.adopt(name))?;
    outputs.finish()?;
    Ok(Merged {
        samples,
        repeats,
        warnings,
    })
}
