//! The benchmarks of the RAPID paper: the automata's sizes beside their speed.

use wattmatch_plots::{Error, Output, Section, metric_table};
use wattmatch_results::{Run, Summary};

use super::Study;
use crate::experiment::Builtin;

const COLUMNS: [&str; 6] = [
    "rapid_lines",
    "anml_lines",
    "elements",
    "merged_elements",
    "throughput_mb_s",
    "energy_nj_per_byte",
];

pub struct Automata;

impl Study for Automata {
    fn experiment(&self) -> Option<Builtin> {
        Some(Builtin {
            name: "automata",
            summary: "five RAPID programs: their sizes, speed and energy",
            text: include_str!("../../experiments/automata.toml"),
        })
    }

    fn report(&self, run: &Run, all: &[&Summary], output: &mut Output) -> Result<Section, Error> {
        let is_automaton = |s: &&Summary| s.metrics.contains_key("merged_elements");
        let rows = Vec::from_iter(all.iter().copied().filter(is_automaton));
        let metrics = COLUMNS.iter().filter_map(|name| run.manifest.metric(name));
        let columns = Vec::from_iter(metrics.map(|metric| (metric, metric.heading())));
        let table = metric_table(
            run,
            "The automata's sizes, and how they run",
            &rows,
            &columns,
        );
        Ok(Section {
            tables: Vec::from_iter(output.table_if_any("automata", table)?),
            ..Section::default()
        })
    }
}
