//! The thesis's files, and the page that holds them.

use serde::Deserialize;
use wattmatch_plots::{Block, Error, Output, Page};
use wattmatch_results::Run;

use super::chapter::{self, Content, ITEMS};
use super::setup::Setup;
use super::{CREDIT, Lookup, claims, figures, tables};

const DIFFERENCES: [&str; 4] = [
    "TOTAL runs from bytes in host memory to the last match delivered. Reading the traffic from disk is outside it.",
    "Aho-Corasick is the Rust crate's full DFA, not the one in Snort.",
    "Energies compare only as ratios. Those printed would mean 257 W for the first row, on a board that draws about 3 W: \
     they are very likely sums of readings taken 10 ms apart, 100 times the joules.",
    "The figures use the configurations that the thesis picked. This machine's own searches are reported apart.",
];

const WITH_ITS_PIPELINE: [&str; 2] = [
    "The GPU variants have the thesis's pipeline: results in fixed slots that the host walks, and each chunk read straight into \
     a mapped buffer. That read is a copy from memory here, and is part of OTHER. The bars marked packed, and engines that the \
     thesis does not have, show what this machine can do today; no claim rests on them.",
    "Every engine here delivers every match exactly once. The thesis's GPU variant loses the matches that overflow a slot, and may \
     repeat one at a chunk's seam. Here the host matches such a slot's positions again, which counts in CPU; overflow_share in \
     summary.csv says how many they were.",
];

const WITH_THE_PACKED_PIPELINE: [&str; 1] = [
    "Every engine here delivers every match exactly once. The thesis's GPU variant keeps two matches a position and may repeat \
     one at a chunk's seam; this run compacts its results, so its READ and CPU times depend on the matches and not on the input's size.",
];

/// Writes the thesis's files and `thesis.html`, if the run is of the thesis, and says whether it is.
pub fn write(run: &Run, output: &mut Output) -> Result<bool, Error> {
    let Some(setup) = run.manifest.experiment.get(chapter::KEY) else {
        return Ok(false);
    };
    let setup = Setup::deserialize(setup).map_err(|cause| {
        Error::Request(format!(
            "run.json: the thesis's set-up cannot be read: {cause}"
        ))
    })?;
    let lookup = Lookup::new(run, setup);
    let mut tables = Vec::new();
    let mut beside = Vec::new();
    let mut pictures = Vec::new();
    let mut searches = Vec::new();
    for (name, content) in ITEMS
        .into_iter()
        .filter(|(_, content)| lookup.has_run(*content))
    {
        match content {
            Content::Rows(engine, parameter, _) => {
                tables.push(output.table(
                    name,
                    tables::rows(&lookup, name, content, engine, parameter),
                )?);
                if parameter.is_none() {
                    beside.push(output.table(
                        &format!("beside-{engine}"),
                        tables::beside_the_thesis(&lookup, content, engine),
                    )?);
                }
            }
            Content::Engines(_, [_, _, ..]) => {
                tables.push(output.table(name, tables::comparison(&lookup, content))?)
            }
            Content::Searches => {
                searches.push(output.table("thesis-searches", tables::searches(&lookup))?)
            }
            _ => {
                for figure in figures::of(&lookup, name, content)? {
                    pictures.extend(output.figure(&figure)?);
                }
            }
        }
    }
    let claims = claims::test(&lookup);
    let of_pipeline: &[&str] = match lookup.setup.thesis_pipeline {
        true => &WITH_ITS_PIPELINE,
        false => &WITH_THE_PACKED_PIPELINE,
    };
    let differences = DIFFERENCES.iter().chain(of_pipeline);
    let page = Page {
        title: "The thesis beside this run".into(),
        subtitle: CREDIT.into(),
        sections: vec![
            (
                "Claims".into(),
                vec![
                    Block::Caution(lookup.cautions()),
                    output.table("claims", claims::verdicts(&lookup, &claims))?,
                    output.table("claims-method", claims::method(&claims))?,
                ],
            ),
            (
                "How this run differs".into(),
                vec![
                    Block::List(differences.map(ToString::to_string).collect()),
                    output.table("thesis-data", tables::data(&lookup))?,
                ],
            ),
            ("Side by side".into(), beside),
            ("This machine's searches".into(), searches),
            ("Tables".into(), tables),
            ("Figures".into(), pictures),
        ],
    };
    output.page("thesis", &page)?;
    Ok(true)
}
