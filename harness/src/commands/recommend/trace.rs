//! `wattmatch recommend --trace`

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};
use serde_json::json;
use wattmatch_plots::{Axis, Chart, Datum, Figure, Grid, Output, Size};
use wattmatch_results::placement::{Host, Outcome, Policy, read_trace, simulate};
use wattmatch_results::{Cell, Machine, Table};

use super::{Choice, quantity};

const LABEL: &str = "Simulation over measured profiles, not a measurement.";

#[derive(clap::Args)]
#[command(next_help_heading = "Simulating placement")]
pub struct Flags {
    /// A CSV of arriving jobs, with the columns arrival_s and size_mb
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// How long moving a job to another machine holds it up
    #[arg(long, value_name = "SECONDS", default_value_t = 1.0, value_parser = quantity, requires = "trace")]
    migration: f64,
    /// The folder for the simulation's chart and table
    #[arg(
        long,
        value_name = "DIR",
        default_value = "placement",
        requires = "trace"
    )]
    out: PathBuf,
}

impl Flags {
    pub fn is_given(&self) -> bool {
        self.trace.is_some()
    }
}

fn hosts(choices: &[Choice]) -> anyhow::Result<Vec<Host>> {
    let mut hosts: Vec<(&Machine, Host)> = Vec::new();
    for Choice { machine, cost, .. } in choices {
        match hosts
            .iter_mut()
            .find(|(known, _)| known.name == machine.name && known.is_like(machine))
        {
            Some((_, host)) => host.costs.push(*cost),
            None => {
                let rails = machine
                    .sensors
                    .iter()
                    .flat_map(|sensor| &sensor.rails)
                    .filter(|rail| rail.in_total);
                let idle_w = rails
                    .map(|rail| rail.idle_w)
                    .sum::<Option<f64>>()
                    .filter(|&watts| watts > 0.0);
                let idle_w = idle_w.ok_or_else(|| {
                    anyhow!(
                        "the run has no idle power for {}, which the simulation needs",
                        machine.name
                    )
                })?;
                hosts.push((
                    machine,
                    Host {
                        idle_w,
                        costs: vec![*cost],
                    },
                ));
            }
        }
    }
    ensure!(
        !hosts.is_empty(),
        "no trial has an energy and is within the limits, so there is nothing to place jobs on"
    );
    Ok(hosts.into_iter().map(|(_, host)| host).collect())
}

pub fn run(
    flags: &Flags,
    choices: &[Choice],
    mut notes: Vec<String>,
    as_json: bool,
) -> anyhow::Result<ExitCode> {
    let (arrivals, hosts) = (
        read_trace(flags.trace.as_deref().context("no trace")?)?,
        hosts(choices)?,
    );
    let weighted = (0..=5).map(|fifths| {
        let (weight, migration_s) = (f64::from(fifths) / 5.0, flags.migration);
        (
            format!("H = {weight}"),
            Policy::Weighted {
                weight,
                migration_s,
            },
        )
    });
    let policies = [("energy-blind".into(), Policy::Blind)]
        .into_iter()
        .chain(weighted);
    let outcomes: Vec<(String, Outcome)> = policies
        .map(|(name, policy)| (name, simulate(&hosts, &arrivals, policy)))
        .collect();

    notes.insert(
        0,
        format!(
            "{LABEL} {} jobs on {} machines, whose idle power counts throughout.",
            arrivals.len(),
            hosts.len()
        ),
    );
    let mut table = Table::new(
        "Simulated placement",
        [
            "Policy",
            "Runtime (s)",
            "Mean response (s)",
            "Energy (J)",
            "Migrations",
        ],
    );
    table.notes.clone_from(&notes);
    table.rows.extend(outcomes.iter().map(|(name, o)| {
        vec![
            name.as_str().into(),
            o.runtime_s.into(),
            o.response_s.into(),
            o.energy_j.into(),
            Cell::fixed(o.migrations as f64, 0),
        ]
    }));
    let panel = |label: &str, of: fn(&Outcome) -> f64| {
        let values = outcomes.iter().map(|(_, outcome)| {
            Some(Datum {
                value: of(outcome),
                ..Datum::default()
            })
        });
        let grid = Grid {
            axis: Axis {
                label: label.into(),
                higher_is_better: Some(false),
                ..Axis::default()
            },
            categories: outcomes.iter().map(|(name, _)| name.clone()).collect(),
            series: vec![(String::new(), values.collect())],
            ..Grid::default()
        };
        (String::new(), Chart::Bars(grid))
    };
    let mut output = Output::new(&flags.out, &[], Size::default(), [])?;
    output.figure(&Figure {
        name: "placement".into(),
        caption: "Simulated runtime and energy of the trace, by placement policy.".into(),
        panels: vec![
            panel("Simulated runtime (s)", |o| o.runtime_s),
            panel("Simulated energy (J)", |o| o.energy_j),
        ],
        notes: notes.clone(),
        ..Figure::default()
    })?;
    let text = table.to_text();
    output.table("placement", table)?;
    output
        .finish()
        .iter()
        .for_each(|warning| eprintln!("warning: {warning}"));
    eprintln!("Chart and table: {}", flags.out.display());
    if !as_json {
        write!(stdout(), "{text}")?;
        return Ok(ExitCode::SUCCESS);
    }
    let object = |(name, o): &(String, Outcome)| json!({ "policy": name, "runtime_s": o.runtime_s, "response_s": o.response_s, "energy_j": o.energy_j, "migrations": o.migrations });
    writeln!(
        stdout(),
        "{}",
        json!({ "simulation": true, "policies": Vec::from_iter(outcomes.iter().map(object)), "notes": notes })
    )?;
    Ok(ExitCode::SUCCESS)
}
