//! Sweeps engines and data sets, checks every answer, and measures time and energy.
//!
//! The `wattmatch` program is [`main`] with [`Registry::builtin`]. A program that registers an
//! engine of its own gets the same command line.

mod commands;
mod cores;
mod digest;
mod experiment;
mod fault;
mod fleet;
mod interrupt;
mod job;
mod plan;
mod registry;
mod runner;
mod search;
mod thesis;
mod worker;

pub use commands::main;
pub use registry::Registry;
pub use wattmatch_automata as automata;
pub use wattmatch_datasets as datasets;
pub use wattmatch_engines as engines;
pub use wattmatch_power as power;

/// Takes any text as an experiment, as far as its plan.
#[cfg(fuzzing)]
pub fn fuzz_experiment(text: &str) {
    static HOST: std::sync::LazyLock<power::Host> =
        std::sync::LazyLock::new(|| power::Host::probe(None));
    let registry = Registry::builtin();
    if let Ok(experiment) = experiment::parse(text, "fuzz.toml".as_ref(), &registry) {
        experiment.identity();
        let trials = plan::plan(
            &experiment,
            &registry.offered_to(&experiment).unwrap_or_default(),
            &HOST,
        );
        trials
            .iter()
            .flatten()
            .take(4)
            .for_each(|trial| drop(trial.cores()));
    }
}
