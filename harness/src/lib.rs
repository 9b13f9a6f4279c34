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
mod fpga;
mod interrupt;
mod jobs;
mod node;
mod parameters;
mod plan;
mod power;
mod process;
mod registry;
mod runner;
mod search;
mod studies;
mod unpacked;
mod worker;

pub use commands::main;
pub use registry::Registry;

/// The patterns and the traffic that an engine is given.
pub mod datasets {
    pub use wattmatch_automata::{AtTarget, Automaton, ByteSet, Element, Gate, Kind, Start};
    pub use wattmatch_datasets::{Expression, Language, Network, Pattern, PatternSet, Segment};
}

/// What an engine declares and implements.
pub mod engines {
    pub use wattmatch_engines::{
        Breakdown, Config, DeviceInfo, DeviceLimits, Direction, EngineError, EngineInfo,
        HostMemory, Kind, Metric, Parameter, Unit, Value, metrics,
    };

    /// The traits of the `match` job, and what helps to implement them.
    pub mod matching {
        pub use wattmatch_engines::matching::{
            Batch, Compiler, Engine, Hit, Matcher, Searcher, Sink, cpu_compiler, reference,
            threads_parameter,
        };
    }
}

/// What a job of your own declares and implements. See [`Registry::with_job`].
pub mod job {
    pub use wattmatch_engines::AnyEngine;
    pub use wattmatch_results::{DataSet, Phase, Role, Status};

    pub use crate::jobs::{
        Builtin, Description, Engine, Failure, Input, Inputs, Job, MainMetric, Outcome, Pass,
        Stopwatch, Task, Workload,
    };
}

/// Takes any text as an experiment, as far as its plan.
#[cfg(fuzzing)]
pub fn fuzz_experiment(text: &str) {
    static HOST: std::sync::LazyLock<wattmatch_power::Host> =
        std::sync::LazyLock::new(|| wattmatch_power::Host::probe(None));
    let registry = Registry::builtin();
    if let Ok(experiment) = experiment::parse(text, "fuzz.toml".as_ref(), &registry) {
        experiment.identity();
        let trials = plan::plan(
            &experiment,
            &registry
                .job_for(&experiment)
                .map(|job| job.infos())
                .unwrap_or_default(),
            &HOST,
        );
        trials
            .iter()
            .flatten()
            .take(4)
            .for_each(|trial| drop(trial.cores()));
    }
}
