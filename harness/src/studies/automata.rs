//! The benchmarks of the RAPID paper: the automata's sizes and speed, and estimates for their circuits.

use indexmap::{IndexMap, IndexSet};
use wattmatch_automata::verilog::queue;
use wattmatch_datasets::PatternSpec;
use wattmatch_plots::{Error, Output, Section, metric_table};
use wattmatch_results::{Cell, Role, Run, Summary, Table};

use super::Study;
use crate::fpga;
use crate::jobs::Builtin;
use crate::runner::Session;

const COLUMNS: [&str; 6] = [
    "rapid_lines",
    "anml_lines",
    "elements",
    "merged_elements",
    "throughput_mb_s",
    "energy_nj_per_byte",
];

/// The keys of a data set's estimates.
const LUTS: &str = "ice40_luts";
const REGISTERS: &str = "ice40_registers";
const MHZ: &str = "ice40_mhz";
const CLOCKS_PER_REPORT: &str = "ice40_clocks_per_report";

pub struct Automata;

impl Study for Automata {
    fn experiment(&self) -> Option<Builtin> {
        Some(Builtin {
            name: "automata",
            summary: "five RAPID programs: their sizes, speed and energy, and estimates for an FPGA",
            text: include_str!("../../experiments/automata.toml"),
        })
    }

    fn estimate(&self, session: &mut Session) -> anyhow::Result<()> {
        let inputs = session.runner.experiment.inputs().into_iter();
        for spec in IndexSet::<_>::from_iter(inputs.map(|inputs| inputs.patterns)) {
            let name = spec.name();
            if session
                .estimates(&name)
                .is_some_and(|known| !known.contains_key(MHZ))
            {
                let estimates = estimates_of(&spec)?;
                session
                    .estimates(&name)
                    .into_iter()
                    .for_each(|known| known.extend(estimates.clone()));
            }
        }
        Ok(())
    }

    fn report(&self, run: &Run, all: &[&Summary], output: &mut Output) -> Result<Section, Error> {
        let is_automaton = |s: &&Summary| s.metrics.contains_key("merged_elements");
        let rows = Vec::from_iter(all.iter().copied().filter(is_automaton));
        let metrics = COLUMNS.iter().filter_map(|name| run.manifest.metric(name));
        let columns = Vec::from_iter(metrics.map(|metric| (metric, metric.heading())));
        let mut table = metric_table(
            run,
            "The automata's sizes, and how they run",
            &rows,
            &columns,
        );
        add_circuits(&mut table, run, &rows);
        Ok(Section {
            tables: Vec::from_iter(output.table_if_any("automata", table)?),
            ..Section::default()
        })
    }
}

/// What can be estimated of the merged automaton's circuit. It says why the rest cannot.
fn estimates_of(spec: &PatternSpec) -> anyhow::Result<IndexMap<String, f64>> {
    let (name, chip, mut estimates) = (spec.name(), fpga::CHIP, IndexMap::new());
    let Some(automaton) = spec
        .load()?
        .set
        .network()
        .map(|network| network.automaton.merged())
    else {
        return Ok(estimates);
    };
    if !fpga::may_fit(&automaton) {
        eprintln!("{name} is far too large for an {chip}, so its circuit has no estimate.");
        return Ok(estimates);
    }
    eprintln!("Placing and routing the circuit of {name}.");
    let Some(fpga::Placed { size, mhz }) = fpga::place(&automaton)? else {
        eprintln!("Install Yosys and nextpnr-ice40 for an estimate of it.");
        return Ok(estimates);
    };
    let mut add = |key: &str, value| estimates.insert(key.into(), value);
    add(LUTS, size.luts as f64);
    add(REGISTERS, size.registers as f64);
    add(
        CLOCKS_PER_REPORT,
        queue::clocks_per_report(&automaton) as f64,
    );
    match mhz {
        Ok(mhz) => drop(add(MHZ, mhz)),
        Err(reason) => eprintln!("It has no clock rate on an {chip}, as {reason}."),
    }
    Ok(estimates)
}

/// A byte takes a clock, unless the queue cannot hand out the reports of this input so fast.
fn circuit_mb_s(estimates: &IndexMap<String, f64>, s: &Summary) -> Option<f64> {
    let clocks_per_byte = s.matches? as f64 * estimates.get(CLOCKS_PER_REPORT)? / s.bytes? as f64;
    Some(estimates.get(MHZ)? / clocks_per_byte.max(1.0))
}

fn add_circuits(table: &mut Table, run: &Run, rows: &[&Summary]) {
    let of = |s: &Summary| {
        run.manifest
            .data_set(&s.trial, Role::Patterns)
            .map(|set| &set.estimates)
    };
    if rows.iter().filter_map(|s| of(s)).all(IndexMap::is_empty) {
        return;
    }
    let headings = [
        "Estimated FPGA LUTs",
        "Estimated FPGA registers",
        "Estimated FPGA speed (MB/s)",
    ];
    table.columns.extend(headings.map(Into::into));
    for (row, s) in table.rows.iter_mut().zip(rows) {
        let value = |key| of(s)?.get(key).copied();
        let values = [
            value(LUTS),
            value(REGISTERS),
            of(s).and_then(|own| circuit_mb_s(own, s)),
        ];
        row.extend(values.map(|value| value.map_or(Cell::Missing, |value| Cell::fixed(value, 0))));
    }
    table.notes.push(format!(
        "No FPGA has run the circuits, so they have no energy. Their figures are estimates by Yosys and nextpnr for an {}, \
         of the merged automaton with its queue of reports. A speed is missing where the circuit was not placed, as when it does not fit.",
        fpga::CHIP
    ));
}
