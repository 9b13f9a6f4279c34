//! The thesis's files, and the page that holds them.

use serde::Deserialize;
use wattmatch_plots::{Block, Error, Output, Page};
use wattmatch_results::Run;

use super::chapter::{self, Content, ITEMS, Setup};
use super::{CREDIT, Lookup, claims, figures, tables};

const DIFFERENCES: [&str; 5] = [
    "TOTAL runs from bytes in host memory to the last match delivered. Reading the traffic file is outside it.",
    "Aho-Corasick is the Rust crate's full DFA, not the one in Snort.",
    "Energies compare only as ratios. Those printed would mean 257 W for the first row, on a board that draws about 3 W: \
     they are very likely sums of readings taken 10 ms apart, 100 times the joules.",
    "Every engine here delivers every match exactly once. The thesis's GPU variant keeps two matches a position and may repeat \
     one at a chunk's seam; ours compacts its results, so its READ and CPU times depend on the matches and not on the input's size.",
    "The figures use the configurations that the thesis picked. This machine's own searches are reported apart.",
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
                    Block::List(DIFFERENCES.map(String::from).into()),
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
