//! The sieve engines beside Hyperscan, and beside the limits of a GPU.

use std::collections::{BTreeMap, HashMap, HashSet};

use wattmatch_datasets::{FULL_PACKET, View};
use wattmatch_engines::Value;
use wattmatch_engines::matching::threads_parameter;
use wattmatch_engines::metrics::TABLE_BYTES;
use wattmatch_plots::{Error, Output, Section};
use wattmatch_results::measured::TOTAL_MS;
use wattmatch_results::{
    Cell, Estimate, Phase, Run, Summary, Table, by_scenario, caveats, has_energy, ranked,
};

use super::{Request, Study};
use crate::experiment::{EngineEntry, Experiment, Settings, Values};
use crate::jobs::Builtin;
use crate::runner::Protocol;

/// The quantities of each row of the CPU table, in order.
const RATIOS: [&str; 7] = [
    "Times Hyperscan",
    "AVX2, times Hyperscan",
    "AVX2 with no gather, times Hyperscan",
    "Portable, times dfc-cpu",
    "Two threads, times one",
    "Compile time over Hyperscan's",
    "Table over Hyperscan's",
];

/// What a trial in the CPU table has, unless its column says otherwise.
const DEFAULTS: [(&str, &str); 3] = [("simd", "auto"), ("gather", "auto"), ("threads", "1")];

/// The CPU engines that the GPU is set beside.
const PEERS: [&str; 2] = ["hyperscan", "sieve-cpu"];

pub struct Shootout;

impl Study for Shootout {
    fn experiment(&self) -> Option<Builtin> {
        Some(Builtin {
            name: "shootout",
            summary: "the sieve engines beside Hyperscan, and beside the limits of the GPU",
            text: include_str!("../../experiments/shootout.toml"),
        })
    }

    /// Sets the GPU beside its whole host. Plain files have no payloads or packets, so they are taken
    /// whole, and cut into packets.
    fn protocol(
        &self,
        experiment: &mut Experiment,
        _: &Request,
    ) -> anyhow::Result<Option<Box<dyn Protocol>>> {
        add_all_cores(experiment);
        let mut has_plain = false;
        for spec in &mut experiment.traffic {
            if !spec.has_packets()? {
                spec.view.get_or_insert(View::Raw);
                has_plain = true;
            }
        }
        let variations = experiment
            .engines
            .iter_mut()
            .flat_map(|entry| &mut entry.data);
        variations
            .filter(|_| has_plain)
            .for_each(|variation| variation.cut_packets(FULL_PACKET));
        Ok(None)
    }

    fn report(&self, run: &Run, all: &[&Summary], output: &mut Output) -> Result<Section, Error> {
        let all = &Vec::from_iter(all.iter().copied().filter(|s| !s.trial.paced));
        let mut section = Section::default();
        for (name, table) in [
            ("sieve-cpu", on_cpu(run, all)?),
            ("sieve-gpu", on_gpu(run, all)),
        ] {
            section.tables.extend(output.table_if_any(name, table)?);
        }
        Ok(section)
    }
}

/// Gives the GPU's data to each of its peers too, on one thread and on all of this machine's cores.
fn add_all_cores(experiment: &mut Experiment) {
    let entry = |name: &str| experiment.engines.iter().find(|entry| entry.name == name);
    let Some(on_gpu) = entry("sieve-gpu") else {
        return;
    };
    let cores = threads_parameter().candidates.pop();
    let mut threads = Vec::from_iter([Value::Integer(1)].into_iter().chain(cores));
    threads.dedup();
    let peers = PEERS.into_iter().filter_map(entry).map(|peer| EngineEntry {
        name: peer.name.clone(),
        set: Settings::from_iter([("threads".into(), Values(threads.clone()))]),
        data: on_gpu.data.clone(),
        ..EngineEntry::default()
    });
    let peers = Vec::from_iter(peers);
    experiment.engines.extend(peers);
}

fn data_cells(s: &Summary, with_machine: bool) -> Vec<Cell> {
    let names = [&s.trial.machine, &s.trial.patterns, &s.trial.traffic];
    let names = names.into_iter().skip(usize::from(!with_machine));
    names.map(|name| name.as_str().into()).collect()
}

fn table(run: &Run, caption: &str, columns: &[&str]) -> (Table, bool) {
    let with_machine = run.manifest.machines.len() > 1;
    let keys = ["Machine", "Patterns", "Traffic"]
        .iter()
        .skip(usize::from(!with_machine));
    (Table::new(caption, keys.chain(columns)), with_machine)
}

fn on_cpu(run: &Run, all: &[&Summary]) -> Result<Table, Error> {
    let speeds = ["sieve-cpu (MB/s)", "Hyperscan (MB/s)"];
    let columns = [
        &speeds[..],
        &RATIOS,
        &["sieve-cpu (J/GB)", "Hyperscan (J/GB)"],
    ]
    .concat();
    let (mut table, with_machine) =
        table(run, "sieve-cpu beside Hyperscan, on one thread", &columns);
    let ran = |engine| all.iter().any(|s| s.trial.engine == engine);
    if !PEERS.into_iter().all(ran) {
        return Ok(table);
    }
    let compile_s = compile_seconds(run)?;
    let (mut shown, mut of_streams) = (Vec::new(), Vec::new());
    for scenario in by_scenario(all) {
        let find = |engine: &str, changed: &[(&str, &str)]| {
            let is_it = |s: &&Summary| s.trial.engine == engine && has(s, changed);
            scenario.iter().copied().find(is_it)
        };
        let sieve_with = |changed: &[(&str, &str)]| find("sieve-cpu", changed);
        let (Some(sieve), Some(peer)) = (sieve_with(&[]), find("hyperscan", &[])) else {
            continue;
        };
        let time = |s: Option<&Summary>| Some(s?.total_ms?.mean);
        let compile = |s: &Summary| {
            let key = (s.trial.trial_id.clone(), s.trial.machine.clone());
            Some(compile_s.get(&key)?.mean)
        };
        let size = |s: &Summary| s.mean(&TABLE_BYTES);
        let ratios = [
            (time(Some(peer)), time(Some(sieve))),
            (time(Some(peer)), time(sieve_with(&[("simd", "avx2")]))),
            (
                time(Some(peer)),
                time(sieve_with(&[("simd", "avx2"), ("gather", "false")])),
            ),
            (
                time(find("dfc-cpu", &[])),
                time(sieve_with(&[("simd", "portable")])),
            ),
            (time(Some(sieve)), time(sieve_with(&[("threads", "2")]))),
            (compile(sieve), compile(peer)),
            (size(sieve), size(peer)),
        ];
        let ratios = ratios.map(|(over, under)| Some(over? / under?));
        let mut row = data_cells(sieve, with_machine);
        row.extend([sieve, peer].map(|s| s.throughput_mb_s.into()));
        row.extend(ratios.map(two_places));
        row.extend([sieve, peer].map(|s| s.energy_nj_per_byte.into()));
        table.rows.push(row);
        shown.extend([sieve, peer]);
        of_streams
            .extend((!["packets", "streams"].contains(&&*sieve.trial.view)).then_some(ratios));
    }
    // The GPU's data has only a few of the trials, and would count the same input twice.
    let known = |row: &[Option<f64>; RATIOS.len()]| row.iter().flatten().count();
    let fullest = of_streams.iter().map(known).max();
    of_streams.retain(|row| Some(known(row)) == fullest);
    if of_streams.len() > 1 && !with_machine {
        let mut row = Vec::from(["Geometric mean", "not as packets", "", ""].map(Cell::from));
        row.extend((0..RATIOS.len()).map(|column| {
            let logs: Option<f64> = of_streams.iter().map(|row| Some(row[column]?.ln())).sum();
            two_places(logs.map(|sum| (sum / of_streams.len() as f64).exp()))
        }));
        table.rows.push(row);
    }
    table
        .notes
        .push("Speeds are means ± 95 % intervals; ratios are of mean times.".into());
    let caveats = caveats(&run.manifest, &shown, has_energy(&shown));
    table.notes.extend(caveats);
    Ok(table)
}

/// Whether a trial has the [`DEFAULTS`], but for the values in `changed`.
fn has(s: &Summary, changed: &[(&str, &str)]) -> bool {
    DEFAULTS.iter().all(|&(key, default)| {
        let value = s.trial.get(key);
        match changed.iter().find(|(name, _)| *name == key) {
            Some((_, wanted)) => value == *wanted,
            None => value.is_empty() || value == default,
        }
    })
}

fn two_places(value: Option<f64>) -> Cell {
    value.map_or(Cell::Missing, |value| Cell::fixed(value, 2))
}

/// By trial and machine.
fn compile_seconds(run: &Run) -> Result<HashMap<(String, String), Estimate>, Error> {
    let mut by_repeat: HashMap<_, BTreeMap<u32, f64>> = HashMap::new();
    let counted = run
        .samples
        .iter()
        .map(|s| (&s.trial.trial_id, &s.trial.machine, s.repeat));
    let counted = HashSet::<_>::from_iter(counted);
    for row in run.phases()? {
        let row = row?;
        if row.phase == Phase::Compile
            && counted.contains(&(&row.trial_id, &row.machine, row.repeat))
        {
            let own = by_repeat.entry((row.trial_id, row.machine)).or_default();
            own.insert(row.repeat, row.end_s - row.start_s);
        }
    }
    let mean = |(key, times): (_, BTreeMap<u32, f64>)| {
        Some((key, Estimate::of(&Vec::from_iter(times.into_values()))?))
    };
    Ok(by_repeat.into_iter().filter_map(mean).collect())
}

fn on_gpu(run: &Run, all: &[&Summary]) -> Table {
    let columns = [
        "Kernel (GB/s)",
        "End to end (GB/s)",
        "Share of the bus (%)",
        "Energy (J/GB)",
        "Times Hyperscan on one thread",
        "Host threads",
        "Hyperscan on those (GB/s)",
        "sieve-cpu on those (GB/s)",
        "sieve-cpu, times one thread",
    ];
    let (mut table, with_machine) = table(run, "sieve-gpu, at its fastest end to end", &columns);
    let mut shown = Vec::new();
    for scenario in by_scenario(all) {
        let of = |engine: &'static str| {
            scenario
                .iter()
                .copied()
                .filter(move |s| s.trial.engine == engine)
        };
        let own = Vec::from_iter(of("sieve-gpu"));
        let Some(&s) = ranked(&own, &TOTAL_MS).first() else {
            continue;
        };
        let machine = run.manifest.machine(&s.trial);
        let bus = machine.and_then(|machine| machine.device.as_ref()?.bus_gb_s);
        let gb_s = |ms: Option<Estimate>| Some(s.bytes? as f64 / 1e6 / ms?.mean);
        let share = gb_s(s.total_ms)
            .zip(bus)
            .map(|(speed, bus)| Cell::fixed(100.0 * speed / bus, 0));
        let kernel = own.iter().filter_map(|s| gb_s(s.device_kernel_ms));
        let mut row = data_cells(s, with_machine);
        row.extend([
            kernel.reduce(f64::max).into(),
            gb_s(s.total_ms).into(),
            share.into(),
        ]);
        row.push(s.energy_nj_per_byte.into());

        let threads = |s: &Summary| s.trial.get("threads").parse::<u64>().ok();
        let most = PEERS.into_iter().flat_map(of).filter_map(threads).max();
        let time = |engine, wanted: Option<u64>| {
            let is_it = |s: &&Summary| {
                threads(s) == wanted && has(s, &[("threads", s.trial.get("threads"))])
            };
            of(engine).find(is_it)?.total_ms
        };
        let ratio =
            |over: Option<Estimate>, under: Option<Estimate>| Some(over?.mean / under?.mean);
        row.extend([
            two_places(ratio(time("hyperscan", Some(1)), s.total_ms)),
            most.map_or(Cell::Missing, |threads| Cell::fixed(threads as f64, 0)),
            gb_s(time("hyperscan", most)).into(),
            gb_s(time("sieve-cpu", most)).into(),
            two_places(ratio(time("sieve-cpu", Some(1)), time("sieve-cpu", most))),
        ]);
        table.rows.push(row);
        shown.push(s);
    }
    table
        .notes
        .push("The kernel's speed is its best in any configuration, by the device's clock, with the data on the card.".into());
    let caveats = caveats(&run.manifest, &shown, has_energy(&shown));
    table.notes.extend(caveats);
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_peers_that_were_asked_for_get_the_gpus_data() {
        let added = |engines: &str| {
            let mut experiment: Experiment =
                toml::from_str(&format!("engines = [{engines}]")).unwrap();
            let before = experiment.engines.len();
            add_all_cores(&mut experiment);
            experiment.engines.split_off(before)
        };
        assert!(added("'hyperscan', 'sieve-cpu'").is_empty());
        let [peer] =
            &added("'sieve-cpu', { name = 'sieve-gpu', data = [{ min_bytes = '1GB' }] }")[..]
        else {
            panic!("Hyperscan was not asked for");
        };
        let cores = std::thread::available_parallelism().unwrap().get() as u64;
        let Values(threads) = &peer.set["threads"];
        assert_eq!((&*peer.name, peer.data.len()), ("sieve-cpu", 1));
        assert_eq!(
            [&threads[0], threads.last().unwrap()],
            [&Value::Integer(1), &Value::Integer(cores)]
        );
    }
}
