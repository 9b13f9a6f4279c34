//! The schedulers side by side. A sensor cannot see one task, so each place's watts are measured first.

mod sweep;

use wattmatch_plots::{Error, Output, Section};
use wattmatch_results::{Run, Summary, Table, caveats};

use super::{Study, Wrapper};
use crate::cores;
use crate::experiment::Experiment;
use crate::jobs::Builtin;
use sweep::STAGE;

pub struct Tasks;

impl Study for Tasks {
    fn experiment(&self) -> Option<Builtin> {
        Some(Builtin {
            name: "tasks",
            summary: "five task schedulers, two of which learn where a task is quickest or most frugal",
            text: include_str!("../../../experiments/tasks.toml"),
        })
    }

    fn wrapper(&self, experiment: &mut Experiment) -> Option<Wrapper> {
        (experiment.job == "tasks").then(|| sweep::wrapper(experiment))
    }

    fn report(&self, run: &Run, all: &[&Summary], output: &mut Output) -> Result<Section, Error> {
        let of_stage = Vec::from_iter(
            run.samples
                .iter()
                .filter(|sample| sample.stage == STAGE)
                .map(|sample| &sample.trial.trial_id),
        );
        let places = Vec::from_iter(
            all.iter()
                .copied()
                .filter(|s| s.trial.job == "tasks" && of_stage.contains(&&s.trial.trial_id)),
        );
        let columns = [
            "Machine",
            "Workload",
            "Cores",
            "Power (W)",
            "Idle (W)",
            "Time (ms)",
            "Energy (J)",
        ];
        let mut table = Table::new(
            "Each place by itself, as energy-aware is told of it",
            columns,
        );
        for s in &places {
            let names =
                ["machine", "traffic", cores::PARAMETER].map(|column| s.trial.get(column).into());
            table.rows.push(
                [
                    &names[..],
                    &[s.power_w, s.idle_w, s.total_ms, s.energy_j].map(Into::into),
                ]
                .concat(),
            );
        }
        table.notes = caveats(&run.manifest, &places, true);
        Ok(Section {
            tables: Vec::from_iter(output.table_if_any("places", table)?),
            ..Section::default()
        })
    }
}
