//! Particular questions: what to run for each, and its own tables and charts. A study has a module
//! here, and one that reads a single run has a line in [`ALL`].

mod automata;
mod classifiers;
mod clocks;
mod faults;
mod load;
mod packets;
pub mod placement;
mod readings;
mod shootout;
mod tasks;
mod thesis;

use wattmatch_plots::{Error, Output, ReportOptions, Section};
use wattmatch_results::{Run, Summary};

use crate::experiment::Experiment;
use crate::jobs::Builtin;
use crate::runner::{Protocol, Session};
pub use thesis::Flags;

pub const ALL: &[&dyn Study] = &[
    &thesis::Thesis,
    &shootout::Shootout,
    &packets::Packets,
    &automata::Automata,
    &load::Load,
    &clocks::Clocks,
    &classifiers::Classifiers,
    &readings::Readings,
    &tasks::Tasks,
    &faults::Faults,
];

/// `Evidence` is what the study reports on.
pub trait Study<Evidence: ?Sized = Run> {
    /// The experiment that `wattmatch run` takes under the study's name.
    fn experiment(&self) -> Option<Builtin> {
        None
    }

    /// Whether that experiment is a plain sweep, which can be split among machines.
    fn is_sweep(&self) -> bool {
        true
    }

    /// The data sets of the catalogue that the study would use, and that have not been fetched.
    fn missing_data(&self, _request: &Request) -> anyhow::Result<Vec<&'static str>> {
        Ok(Vec::new())
    }

    /// What to measure in place of a sweep. It may give `experiment` other data and engines.
    fn protocol(
        &self,
        _experiment: &mut Experiment,
        _request: &Request,
    ) -> anyhow::Result<Option<Box<dyn Protocol>>> {
        Ok(None)
    }

    /// What to measure around any sweep that needs the study, whatever its name. It may add engines to `experiment`.
    fn wrapper(&self, _experiment: &mut Experiment) -> Option<Wrapper> {
        None
    }

    /// Gives `experiment` the data that the study tunes on, unless the user has named some.
    fn tuning_data(&self, _experiment: &mut Experiment, _request: &Request) -> anyhow::Result<()> {
        Ok(())
    }

    /// Adds to the records what other programs can work out about the data, once all is measured.
    fn estimate(&self, _session: &mut Session) -> anyhow::Result<()> {
        Ok(())
    }

    /// Writes the study's tables and charts, as far as the evidence has what they need.
    fn report(
        &self,
        _evidence: &Evidence,
        _summaries: &[&Summary],
        _output: &mut Output,
    ) -> Result<Section, Error> {
        Ok(Section::default())
    }
}

pub type Wrapper = Box<dyn FnOnce(Box<dyn Protocol>) -> Box<dyn Protocol>>;

/// What the command line asks of a study.
pub struct Request<'a> {
    pub patterns: &'a [String],
    pub traffic: &'a [String],
    pub repeats: Option<u32>,
    /// Whether it sets parameters, or reshapes the data.
    pub changes_trials: bool,
    pub flags: &'a Flags,
}

/// The study whose experiment a command names.
pub fn named(experiment: Option<&str>) -> Option<&'static dyn Study> {
    let is_named =
        |own: Builtin| experiment.is_some_and(|name| name.eq_ignore_ascii_case(own.name));
    ALL.iter()
        .copied()
        .find(|study| study.experiment().is_some_and(is_named))
}

/// Writes a run's report with what every study adds to it, and returns the warnings.
pub fn report(run: &Run, options: &ReportOptions) -> Result<Vec<String>, Error> {
    wattmatch_plots::report(run, options, |summaries, output| {
        let mut all = Section::default();
        for study in ALL {
            let section = study.report(run, summaries, output)?;
            all.findings.extend(section.findings);
            all.charts.extend(section.charts);
            all.tables.extend(section.tables);
        }
        Ok(all)
    })
}
