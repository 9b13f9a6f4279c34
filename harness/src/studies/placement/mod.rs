//! Where jobs should run: the choices that runs have measured, and a trace replayed over them.

mod choices;
pub mod measured;
mod policy;
mod simulation;

use anyhow::{bail, ensure};
use serde::Serialize;
use wattmatch_plots::{Axis, Chart, Error, Figure, Grid, Look, Output, Palette, Section};
use wattmatch_results::{Cell, Machine, Outputs, Summary, Table, read_quantities};

use super::Study;
pub use choices::{Choice, Limits, by_job, narrow, quantity};
pub use policy::{Cost, Host, Placer, Policy, Seat, scores};
pub use simulation::{Arrival, Outcome, simulate};

const LABEL: &str = "Simulation over measured profiles, not a measurement.";

/// The points of the paper's k-means, of which a job of `synthetic:bursts` goes through some hundred times.
pub const PAPERS_POINTS_MB: f64 = 65_536.0 * 32.0 / 1e6;

/// The jobs of a CSV file or of `synthetic:bursts`, in order of time.
pub fn read_trace(source: &std::path::Path, iteration_mb: f64) -> anyhow::Result<Vec<Arrival>> {
    if let Some(jobs) = wattmatch_datasets::bursts(&source.to_string_lossy())? {
        let arrival = |(at_s, iterations)| Arrival {
            at_s,
            megabytes: iterations as f64 * iteration_mb,
        };
        return Ok(jobs.into_iter().map(arrival).collect());
    }
    let trace = crate::unpacked::Unpacked::of(source)?;
    let rows = read_quantities(&trace.path, &["arrival_s", "size_mb"])?.into_iter();
    let mut arrivals = Vec::from_iter(rows.map(|[at_s, megabytes]| Arrival { at_s, megabytes }));
    arrivals.sort_by(|a, b| a.at_s.total_cmp(&b.at_s));
    Ok(arrivals)
}

fn hosts(choices: &[Choice]) -> anyhow::Result<Vec<Host>> {
    let mut hosts: Vec<(&Machine, Host)> = Vec::new();
    for Choice { machine, cost, .. } in choices {
        let is_it = |(known, _): &&mut (&Machine, _)| {
            known.name == machine.name && known.differences(machine).is_empty()
        };
        if let Some((_, host)) = hosts.iter_mut().find(is_it) {
            host.costs.push(*cost);
            continue;
        }
        let counted = machine.rails().filter(|rail| rail.in_total);
        let idle_w: Option<f64> = counted.map(|rail| rail.idle_w).sum();
        let Some(idle_w) = idle_w.filter(|&watts| watts > 0.0) else {
            bail!(
                "the run has no idle power for {}, which the simulation needs",
                machine.name
            );
        };
        let costs = vec![*cost];
        hosts.push((
            machine,
            Host {
                idle_w,
                costs,
                launch_s: 0.0,
            },
        ));
    }
    ensure!(
        !hosts.is_empty(),
        "no trial has an energy and is within the limits, so there is nothing to place jobs on"
    );
    Ok(hosts.into_iter().map(|(_, host)| host).collect())
}

/// A trace under each policy. The fields are keys of `recommend --json`.
#[derive(Serialize)]
pub struct Simulation {
    /// Always true, so that no script takes these for measurements.
    simulation: bool,
    policies: Vec<Tried>,
    notes: Vec<String>,
    #[serde(skip)]
    mock_sensors: bool,
}

#[derive(Serialize)]
struct Tried {
    policy: String,
    #[serde(flatten)]
    outcome: Outcome,
}

impl Simulation {
    /// Replays `trace` on the machines of `choices`.
    pub fn new(
        trace: &std::path::Path,
        choices: &[Choice],
        migration_s: f64,
        mut notes: Vec<String>,
    ) -> anyhow::Result<Self> {
        let arrivals = read_trace(trace, PAPERS_POINTS_MB)?;
        let hosts = hosts(choices)?;
        let tried = |policy: Policy| Tried {
            policy: policy.to_string(),
            outcome: simulate(&hosts, &arrivals, policy, migration_s),
        };
        let policies = Policy::all().into_iter().map(tried).collect();
        let size = format!("{} jobs on {} machines", arrivals.len(), hosts.len());
        notes.insert(
            0,
            format!("{LABEL} {size}, whose idle power counts throughout."),
        );
        Ok(Self {
            simulation: true,
            mock_sensors: choices
                .iter()
                .any(|choice| choice.machine.sysfs_root.is_some()),
            policies,
            notes,
        })
    }

    pub fn table(&self) -> Table {
        let row = |Tried { policy, outcome }: &Tried| {
            vec![
                policy.as_str().into(),
                outcome.runtime_s.into(),
                outcome.response_s.into(),
                outcome.energy_j.into(),
                Cell::fixed(outcome.migrations as f64, 0),
            ]
        };
        let columns = [
            "Policy",
            "Runtime (s)",
            "Mean response (s)",
            "Energy (J)",
            "Migrations",
        ];
        Table {
            rows: self.policies.iter().map(row).collect(),
            notes: self.notes.clone(),
            ..Table::new("Simulated placement", columns)
        }
    }
}

pub struct Placement;

impl Placement {
    /// Writes the charts and the table of a simulation or a measurement, and returns the warnings.
    pub fn write<Evidence>(evidence: &Evidence, files: Outputs) -> Result<Vec<String>, Error>
    where
        Self: Study<Evidence>,
    {
        let mut output = Output::new(files, &[], Look::default(), Palette::default())?;
        Self.report(evidence, &[], &mut output)?;
        output.finish()
    }
}

impl Study<Simulation> for Placement {
    fn report(
        &self,
        simulation: &Simulation,
        _: &[&Summary],
        output: &mut Output,
    ) -> Result<Section, Error> {
        let panel = |label: &str, of: fn(&Outcome) -> f64| {
            let tried = || simulation.policies.iter();
            let values = tried().map(|tried| Some(of(&tried.outcome).into()));
            let grid = Grid {
                axis: Axis::lower(label),
                categories: tried().map(|tried| tried.policy.clone()).collect(),
                series: vec![(String::new(), values.collect())],
                ..Grid::default()
            };
            (String::new(), Chart::Bars(grid))
        };
        output.figure(&Figure {
            name: "placement".into(),
            caption: "Simulated runtime and energy of the trace, by placement policy".into(),
            panels: vec![
                panel("Simulated runtime (s)", |outcome| outcome.runtime_s),
                panel("Simulated energy (J)", |outcome| outcome.energy_j),
            ],
            notes: simulation.notes.clone(),
            mock_sensors: simulation.mock_sensors,
            ..Figure::default()
        })?;
        Ok(Section {
            tables: vec![output.table("placement", simulation.table())?],
            ..Section::default()
        })
    }
}
