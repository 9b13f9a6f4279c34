//! Chapter 5 of the thesis: which trials it takes and on what data, and its tables, figures and claims.

mod chapter;
mod claims;
mod data;
mod figures;
mod lookup;
mod page;
mod protocol;
mod setup;
mod tables;

use indexmap::IndexSet;
use wattmatch_plots::{Error, Output, Section};
use wattmatch_results::{Run, Summary};

use super::{Request, Study};
use crate::experiment::{EngineEntry, Experiment, Shorthand};
use crate::fault::usage;
use crate::jobs::Builtin;
use crate::runner::Protocol;
use lookup::Lookup;
use protocol::Stages;

const CREDIT: &str = "Printed values are from Kindström, Network Intrusion Detection in Embedded/IoT Devices using GPGPU, \
                      Chalmers, 2018: an ODROID-XU3, the mean of five runs.";

#[derive(clap::Args, Default)]
#[command(next_help_heading = "The thesis")]
pub struct Flags {
    /// Only these tables and figures, such as 5.3, table-A.1 or searches
    #[arg(long, value_name = "ITEM,...", value_delimiter = ',')]
    only: Vec<String>,
    /// The size of the traffic and the chunks, as a share of the thesis's [default: 1]
    #[arg(long, value_name = "F")]
    scale: Option<f64>,
}

impl Flags {
    /// For a run of anything else.
    pub fn refuse(&self) -> anyhow::Result<()> {
        match self.scale.is_some() || !self.only.is_empty() {
            true => Err(usage("--only and --scale belong to `wattmatch run thesis`")),
            false => Ok(()),
        }
    }
}

pub struct Thesis;

impl Study for Thesis {
    fn experiment(&self) -> Option<Builtin> {
        Some(Builtin {
            name: "thesis",
            summary: "chapter 5 of the thesis: its tables, figures and claims",
            text: include_str!("../../../experiments/thesis.toml"),
        })
    }

    fn is_sweep(&self) -> bool {
        false
    }

    fn missing_data(&self, request: &Request) -> anyhow::Result<Vec<&'static str>> {
        checked_scale(request)?;
        let pairs = protocol::pairs(&protocol::choose(&request.flags.only)?);
        data::missing(&pairs, request.patterns, request.traffic)
    }

    fn protocol(
        &self,
        experiment: &mut Experiment,
        request: &Request,
    ) -> anyhow::Result<Option<Box<dyn Protocol>>> {
        let scale = checked_scale(request)?;
        // `--engine` has replaced the experiment's engines, but here it adds to them.
        let own = || chapter::ENGINES.iter().copied().chain([chapter::SIEVE]);
        let named = experiment.engines.iter().map(|entry| entry.name.clone());
        let engines = IndexSet::<_>::from_iter(own().map(String::from).chain(named));
        experiment.engines = engines
            .iter()
            .map(|name| EngineEntry::from_text(name))
            .collect();
        data::choose_data(experiment, request.patterns, request.traffic, scale)?;
        let stages = Stages::new(experiment, &request.flags.only, scale, request.repeats)?;
        Ok(Some(Box::new(stages)))
    }

    fn tuning_data(&self, experiment: &mut Experiment, request: &Request) -> anyhow::Result<()> {
        data::choose_data(experiment, request.patterns, request.traffic, 1.0)?;
        experiment.patterns.truncate(request.patterns.len().max(1));
        experiment.traffic.truncate(request.traffic.len().max(1));
        Ok(())
    }

    fn report(&self, run: &Run, _: &[&Summary], output: &mut Output) -> Result<Section, Error> {
        let pointer =
            "The thesis's tables, figures and claims are in thesis.html, beside this page.";
        Ok(Section {
            findings: Vec::from_iter(page::write(run, output)?.then(|| pointer.into())),
            ..Section::default()
        })
    }
}

/// The run's scale, unless the command line asks for something that the thesis does not allow.
fn checked_scale(request: &Request) -> anyhow::Result<f64> {
    if request.changes_trials {
        return Err(usage(
            "the thesis fixes its parameters, view, sizes and selection; use --only for a part of it, or write an experiment file",
        ));
    }
    let scale = request.flags.scale.unwrap_or(1.0);
    if !(scale > 0.0 && scale <= 100.0) {
        return Err(usage(format!(
            "--scale must be above 0 and at most 100, not {scale}"
        )));
    }
    Ok(scale)
}

/// `table-5.1` as `Table 5.1`.
fn title(name: &str) -> String {
    name.replace("table-", "Table ")
        .replace("figure-", "Figure ")
}
