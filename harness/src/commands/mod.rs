//! The command line: a file for each verb.
//!
//! Data goes to standard output through `writeln!`, so that a closed pipe is an error and not a
//! panic. Progress and warnings go to standard error. A [`Usage`] error exits with 2, any other with 1.

mod compare;
mod compile;
mod dataset;
mod destination;
mod doctor;
mod flags;
mod fleet;
mod init;
mod limits;
mod list;
mod manual;
mod measure;
mod merge;
mod node;
mod offer;
mod recommend;
mod report;
mod run;
mod scan;
mod search;
#[cfg(test)]
mod shown;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::Registry;
use crate::fault::{Interrupted, Usage};
use crate::fleet::placing::agent;
use crate::process::keeper;

/// Finds which engine, configured how, does a job fastest and with the fewest joules.
#[derive(Parser)]
#[command(name = "wattmatch", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "Examples:
  wattmatch run
  wattmatch run --engine dfc-gpu --patterns my.rules --traffic day.pcap --set granularity=8,40
  wattmatch search --engine dfc-gpu --objective energy
  wattmatch run thesis --scale 0.01";

/// The commands as `--help` lists them.
const GROUPS: [(&str, &[&str]); 4] = [
    (
        "Commands",
        &["run", "search", "measure", "report", "doctor"],
    ),
    (
        "Several runs and machines",
        &["compare", "merge", "recommend", "fleet"],
    ),
    (
        "Data and experiments",
        &["list", "init", "dataset", "scan", "compile"],
    ),
    ("Others", &["node", "manual"]),
];

/// The command line, with its commands in groups, for which clap has no setting.
fn grouped() -> clap::Command {
    let cli = Cli::command();
    let style = cli.get_styles().get_header();
    let mut lists = String::new();
    for (heading, names) in GROUPS {
        lists += &format!("{style}{heading}:{style:#}\n");
        for command in names.iter().filter_map(|name| cli.find_subcommand(name)) {
            lists += &format!(
                "  {:10} {}\n",
                command.get_name(),
                command.get_about().unwrap_or_default()
            );
        }
        lists += "\n";
    }
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{lists}{style}Options:{style:#}\n{{options}}{{after-help}}"
    );
    cli.help_template(template)
}

#[derive(Subcommand)]
enum Command {
    /// Sweep a grid, and write a run folder with its report
    Run(run::Args),
    /// Find an engine's best configuration
    Search(search::Args),
    /// Make a run's tables, charts and page again, or draw other charts
    Report(report::Args),
    /// Set two runs side by side, trial by trial
    Compare(compare::Args),
    /// Join the folders of shards, or of runs on like data
    Merge(merge::Args),
    /// Run an experiment, or a trace of jobs, on several machines
    Fleet(fleet::Args),
    /// Rank the machines and engines for a job, or simulate a trace
    Recommend(recommend::Args),
    /// List the matches of one engine
    Scan(scan::Args),
    /// Check the devices, sensors and sources of noise, and say how to fix each
    Doctor(doctor::Args),
    /// Measure the time and energy of any command, once or over a grid
    Measure(measure::Args),
    /// Inspect, export, generate or download data sets
    Dataset(dataset::Args),
    /// Turn a RAPID program or an ANML automaton into ANML or Verilog
    Compile(compile::Args),
    /// Start a source, an intermediate node or a sink of the dedup job
    Node(node::Args),
    /// Write a commented experiment file to start from
    Init(init::Args),
    /// List the engines, their parameters and the built-in experiments
    List,
    /// Write the man pages and shell completions
    Manual(manual::Args),
    /// The processes that wattmatch starts of itself: the worker, or with arguments a keeper or a fleet's agent
    #[command(hide = true)]
    Worker {
        #[command(subcommand)]
        role: Option<Role>,
    },
}

#[derive(Subcommand)]
enum Role {
    Keep(keeper::Args),
    Monitor(agent::MonitorArgs),
    Job(agent::JobArgs),
}

/// Runs the command line with the engines of `registry`.
///
/// Call it first thing in `main`: trials run in a worker, which is this program started again.
pub fn main(registry: Registry) -> ExitCode {
    let command = Cli::from_arg_matches(&grouped().get_matches())
        .unwrap_or_else(|error| error.exit())
        .command;
    if !matches!(command, Command::Worker { .. }) {
        // The commands that read sensors say what could not be put back.
        wattmatch_power::restore_settings();
    }
    let outcome = match command {
        Command::Run(args) => run::run(args, &registry),
        Command::Search(args) => search::run(args, &registry),
        Command::Report(args) => report::run(args, &registry),
        Command::Compare(args) => compare::run(args, &registry),
        Command::Merge(args) => merge::run(args, &registry),
        Command::Fleet(args) => fleet::run(args, &registry),
        Command::Recommend(args) => recommend::run(args, &registry),
        Command::Scan(args) => scan::run(args, &registry),
        Command::Doctor(args) => doctor::run(args, &registry),
        Command::Measure(args) => measure::run(args, &registry),
        Command::Dataset(args) => dataset::run(args),
        Command::Compile(args) => compile::run(args),
        Command::Node(args) => node::run(args),
        Command::Init(args) => init::run(args),
        Command::List => list::run(&registry),
        Command::Manual(args) => manual::run(args, Cli::command()),
        Command::Worker { role } => match role {
            Some(Role::Keep(args)) => keeper::run(args),
            Some(Role::Monitor(args)) => agent::monitor(args),
            Some(Role::Job(args)) => agent::job(args),
            None => crate::worker::serve(&registry),
        },
    };
    outcome.unwrap_or_else(|error| {
        if error
            .downcast_ref::<std::io::Error>()
            .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
        {
            return ExitCode::SUCCESS;
        }
        if error.is::<Interrupted>() {
            return ExitCode::from(130);
        }
        eprintln!("error: {}", message(&error));
        ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
    })
}

fn warn(warnings: impl IntoIterator<Item = impl std::fmt::Display>) {
    for warning in warnings {
        eprintln!("warning: {warning}");
    }
}

/// The error and its causes, less those that it already quotes.
fn message(error: &anyhow::Error) -> String {
    error
        .chain()
        .skip(1)
        .map(ToString::to_string)
        .fold(error.to_string(), |text, cause| {
            if text.contains(&cause) {
                text
            } else {
                format!("{text}: {cause}")
            }
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_help_lists_every_command() {
        let help = grouped().render_help().to_string();
        for command in Cli::command().get_subcommands() {
            assert_eq!(
                help.contains(&format!("\n  {} ", command.get_name())),
                !command.is_hide_set(),
                "{help}"
            );
        }
    }
}
