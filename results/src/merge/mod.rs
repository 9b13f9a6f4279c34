//! Joins run folders into one, holding one of them in memory at a time.

mod manifests;
mod rows;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::store::{self, json};
use crate::{Caveat, Error, Journal, Run, Upgrade};
use manifests::Joined;
use rows::Rows;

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

/// Joins `folders`, which must hold one experiment on the same data, into the folder `out`.
///
/// Each row keeps its machine. With `pool`, the machines must be alike and all take that name, and
/// a row's own goes in its `stage`. An earlier merge in `out` is replaced; any other run is refused.
pub fn merge(
    folders: &[PathBuf],
    out: &Path,
    pool: Option<&str>,
    upgrade: Upgrade,
) -> Result<Merged, Error> {
    let joined = Joined::of(folders, pool, upgrade)?;
    let lock = Journal::lock(out)?;
    let is_out = |folder: &PathBuf| folder.canonicalize().ok() == out.canonicalize().ok();
    if folders.iter().any(is_out) || lock.existing()?.is_some_and(|run| !run.merged) {
        return Err(Error::refused(
            out,
            "the folder holds a run already; merge into a new one",
        ));
    }
    let mut rows = Rows::create(out, &joined.manifest)?;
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
    let mut manifest = joined.manifest.clone();
    manifest.caveats = caveats;
    manifest.warnings.extend(warnings.iter().cloned());
    json::write(&out.join(store::MANIFEST), &manifest)?;
    json::write(&out.join(store::SEARCHES), &searches)?;
    let (samples, repeats) = rows.commit()?;
    Ok(Merged {
        samples,
        repeats,
        warnings,
    })
}
