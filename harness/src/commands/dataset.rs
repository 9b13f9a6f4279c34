//! `wattmatch dataset`

pub mod catalogue;
mod export;
mod inspect;
mod source;

use std::process::ExitCode;

use wattmatch_datasets::Error;

use super::warn;
use crate::fault::usage;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wattmatch dataset inspect my.rules --http-only
  wattmatch dataset export day.pcap --out payload.bin
  wattmatch dataset export day.pcap --flows --out flows.csv
  wattmatch dataset generate http,size=1GB --out http.bin
  wattmatch dataset fetch et-2015")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Count the rules and patterns, or the packets and bytes, of a data set
    Inspect(inspect::Args),
    /// Write a data set as a pattern list, as flows, or as the bytes that engines are given
    Export(export::Args),
    /// Write synthetic patterns or traffic
    #[command(mut_arg("source", |arg| arg.value_name("GENERATOR").help(GENERATORS)))]
    Generate(export::Args),
    /// List the public data sets
    List(catalogue::ListArgs),
    /// Download public data sets, and print their folders
    Fetch(catalogue::FetchArgs),
}

const GENERATORS: &str = "rules[,count=2000][,max_length=64], http[,size=16MB][,density=0.002], \
                          random[,size=16MB], readings[,size=16MB], acl[,count=100] or \
                          lengths[,count=1000]; each also takes [,seed=1]";

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let outcome = match args.command {
        Command::Inspect(args) => inspect::run(args),
        Command::Export(args) => export::run(args),
        Command::Generate(args) => export::run(args.of_generator()),
        Command::List(args) => catalogue::list(args),
        Command::Fetch(args) => catalogue::fetch(args),
    };
    outcome.map_err(|error| match error.downcast_ref() {
        Some(Error::Setting(problem)) => usage(problem),
        _ => error,
    })?;
    Ok(ExitCode::SUCCESS)
}
