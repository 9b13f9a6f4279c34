//! What a reading costs a source on a battery: its computing as measured, and its radio at a stated cost.

use indexmap::IndexMap;
use wattmatch_engines::dedup::{RADIO_COST, READINGS, SENT_BYTES, SOURCE_ONLY};
use wattmatch_plots::{Axis, Chart, Datum, Error, Figure, Marks, Output, Row, Section, Stack};
use wattmatch_results::measured::{ENERGY_J, TOTAL_MS};
use wattmatch_results::{
    Cell, Estimate, Run, Summary, Table, by_scenario, caveat_notes, caveats, contenders, has_energy,
};

use super::Study;

pub struct Readings;

/// A trial's costs for each reading.
struct Costs<'a> {
    summary: &'a Summary,
    packet_bytes: u64,
    nj_per_bit: f64,
    sent_bits: f64,
    time_ns: Estimate,
    computing_nj: Option<Estimate>,
}

/// `estimate` plus an exact amount.
fn shifted(mut estimate: Estimate, by: f64) -> Estimate {
    estimate.mean += by;
    estimate.median += by;
    estimate.ci = estimate.ci.map(|(low, high)| (low + by, high + by));
    estimate
}

impl<'a> Costs<'a> {
    fn of(summary: &'a Summary) -> Option<Self> {
        let number = |name| summary.trial.get(name).parse::<f64>().ok();
        let readings = summary
            .mean(&READINGS)
            .filter(|_| summary.trial.get("transport") == SOURCE_ONLY)?;
        Some(Self {
            summary,
            packet_bytes: (number("chunk_bytes")? * number("batch")?) as u64,
            nj_per_bit: number(RADIO_COST)?,
            sent_bits: 8.0 * summary.mean(&SENT_BYTES)? / readings,
            time_ns: summary.total_ms?.scaled(1e6 / readings),
            computing_nj: summary.energy_j.map(|joules| joules.scaled(1e9 / readings)),
        })
    }

    fn radio_nj(&self) -> f64 {
        self.sent_bits * self.nj_per_bit
    }

    fn total_nj(&self) -> Option<Estimate> {
        Some(shifted(self.computing_nj?, self.radio_nj()))
    }

    fn scheme(&self) -> String {
        let trial = &self.summary.trial;
        match trial.get("transform") {
            "" => trial.engine.clone(),
            transform => format!("{}, {transform}", trial.engine),
        }
    }

    /// Those of its parameters that its scheme is tuned by.
    fn settings(&self) -> String {
        let trial = &self.summary.trial;
        let own: &[&str] = match trial.get("transform") {
            "fields" => &["field_bytes", "low_bits"],
            "reed-solomon" => &["strength"],
            _ => &[],
        };
        let pooled = ["chunk_bytes", "fingerprint_bytes"]
            .iter()
            .filter(|_| !trial.get("fingerprint").is_empty());
        Vec::from_iter(
            pooled
                .chain(own)
                .map(|name| format!("{name}={}", trial.get(name))),
        )
        .join(" ")
    }
}

/// The cheapest of each scheme for each size of packet and cost of a bit, the cheapest first.
/// With no sensor, that goes by the radio alone.
fn cheapest<'a>(scenario: &[&'a Summary]) -> Vec<Costs<'a>> {
    let is_measured = has_energy(scenario);
    let complete = contenders(scenario, if is_measured { &ENERGY_J } else { &TOTAL_MS });
    let mut all = Vec::from_iter(complete.into_iter().filter_map(Costs::of));
    let nj = |costs: &Costs| {
        costs
            .total_nj()
            .map_or(costs.radio_nj(), |total| total.mean)
    };
    all.sort_by(|a, b| {
        let by_group = a
            .nj_per_bit
            .total_cmp(&b.nj_per_bit)
            .then(a.packet_bytes.cmp(&b.packet_bytes));
        by_group.then(nj(a).total_cmp(&nj(b)))
    });
    let mut best = IndexMap::new();
    for costs in all {
        best.entry((
            costs.nj_per_bit.to_bits(),
            costs.packet_bytes,
            costs.scheme(),
        ))
        .or_insert(costs);
    }
    best.into_values().collect()
}

const STATED: &str = "The radio's energy is not measured: it is the bits that the source sends, times the stated cost. Receiving is not counted.";

fn figure(run: &Run, name: String, best: &[Costs]) -> Figure {
    let shown = Vec::from_iter(best.iter().map(|costs| costs.summary));
    let is_measured = has_energy(&shown);
    let row = |costs: &Costs| Row {
        group: format!(
            "Packets of {} B, at {} nJ/bit",
            costs.packet_bytes, costs.nj_per_bit
        ),
        label: costs.scheme(),
        parts: costs
            .computing_nj
            .iter()
            .flat_map(|own| [Some(own.mean), Some(costs.radio_nj())])
            .collect(),
        total: Some(Datum {
            marks: Marks::of(costs.summary, &ENERGY_J),
            detail: costs.summary.trial.configuration(),
            ..costs.total_nj().map_or(costs.radio_nj().into(), Into::into)
        }),
        colour_of: costs.summary.trial.engine.clone(),
        ..Row::default()
    };
    let (label, parts) = match is_measured {
        true => (
            "Energy per reading",
            vec!["Computing, measured".into(), "Radio, stated".into()],
        ),
        false => ("Radio's energy per reading", Vec::new()),
    };
    let axis = Axis {
        unit: "nJ".into(),
        ..Axis::lower(label)
    };
    let chart = Chart::Stack(Stack {
        axis,
        parts,
        rows: best.iter().map(row).collect(),
    });
    let mut figure = Figure::new(
        name,
        format!("{label} at the source, for each scheme's cheapest configuration"),
        chart,
    );
    figure.place = format!("{}, {}", shown[0].trial.machine, shown[0].trial.traffic);
    figure.notes.push(STATED.into());
    figure.notes.extend(
        (!is_measured).then(|| "The computing is left out, as no sensor measured it.".into()),
    );
    figure.add_caveats(caveat_notes(&run.manifest, &shown, is_measured));
    figure
}

impl Study for Readings {
    fn report(&self, run: &Run, all: &[&Summary], output: &mut Output) -> Result<Section, Error> {
        let mut section = Section::default();
        let own = Vec::from_iter(all.iter().copied().filter(|s| Costs::of(s).is_some()));
        let scenarios = Vec::from_iter(
            by_scenario(&own)
                .map(cheapest)
                .filter(|best| !best.is_empty()),
        );
        let columns = [
            "Machine",
            "Data",
            "Packet (B)",
            "Scheme",
            "Settings",
            "Sent (bits)",
            "Time (ns)",
            "Computing (nJ)",
            "Stated cost (nJ/bit)",
            "Radio (nJ)",
            "Both (nJ)",
        ];
        let mut table = Table::new(
            "What a reading costs the source, for each scheme's cheapest configuration",
            columns,
        );
        for (number, best) in (1..).zip(&scenarios) {
            let name = if scenarios.len() > 1 {
                format!("reading-energy-set{number}")
            } else {
                "reading-energy".into()
            };
            section
                .charts
                .extend(output.figure(&figure(run, name, best))?);
            table.rows.extend(best.iter().map(|costs| {
                let trial = &costs.summary.trial;
                vec![
                    trial.machine.as_str().into(),
                    trial.traffic.as_str().into(),
                    Cell::count(costs.packet_bytes),
                    costs.scheme().into(),
                    costs.settings().into(),
                    Cell::fixed(costs.sent_bits, 1),
                    Some(costs.time_ns).into(),
                    costs.computing_nj.into(),
                    Some(costs.nj_per_bit).into(),
                    Cell::fixed(costs.radio_nj(), 0),
                    costs.total_nj().into(),
                ]
            }));
        }
        let shown = Vec::from_iter(scenarios.iter().flatten().map(|costs| costs.summary));
        table.notes.push(STATED.into());
        table
            .notes
            .extend(caveats(&run.manifest, &shown, has_energy(&shown)));
        section
            .tables
            .extend(output.table_if_any("readings", table)?);
        Ok(section)
    }
}
