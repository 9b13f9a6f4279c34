//! The set-up and method in prose, for a paper. It is made from what the samples show was done,
//! and not from what the experiment asked for.

use indexmap::{IndexMap, IndexSet};
use wattmatch_results::{
    DataSet, Estimate, Machine, Manifest, Number, Role, Summary, Tuning, caveats, has_energy,
};

use crate::setup::{device, pairs, sensors};

pub fn paragraph(manifest: &Manifest, all: &[&Summary]) -> String {
    if all.is_empty() {
        return "No trial has a result.".into();
    }
    let mut sentences = Vec::new();
    for machine in &manifest.machines {
        let mut own = all.to_vec();
        own.retain(|s| s.trial.machine == machine.name);
        if !own.is_empty() {
            sentences.extend(setup(manifest, machine, &own));
            sentences.extend(sampling(manifest, machine, &own));
        }
    }
    sentences.extend(inputs(manifest, all));
    sentences.push(match manifest.job.timed.as_str() {
        "" => format!(
            "Times are for one pass over the input, from bytes in host memory to the last result on the \
             host, and were taken with wattmatch {}, which checks the answer of every pass.",
            manifest.tool_version
        ),
        timed => format!("Times are for {timed}, and were taken with wattmatch {}.", manifest.tool_version),
    });
    if all.iter().any(|s| s.trial.paced) {
        sentences.push("In paced trials, packets arrived on a schedule whatever the engine did, and were handed over in batches. A packet's latency runs from its scheduled arrival to its batch's last result.".into());
    }
    let has = |tuning| all.iter().any(|s| s.tuning == tuning);
    if has(Tuning::Untuned) && !has(Tuning::Tuned) {
        sentences.push("Every engine ran with its default parameters.".into());
    }
    if let retaken @ 1.. = all.iter().map(|s| s.retaken).sum::<u64>() {
        sentences.push(format!(
            "Attempts that other work had disturbed were dropped and taken again, {retaken} in all."
        ));
    }
    if all.iter().any(|s| s.samples > 1) {
        sentences.push("We report means with 95 % confidence intervals, from Student's t on the logarithm of the mean, and keep outliers. A rate is the work over the mean time.".into());
    }
    sentences.extend(caveats(manifest, all, has_energy(all)));
    sentences.join(" ")
}

fn setup(manifest: &Manifest, machine: &Machine, own: &[&Summary]) -> Vec<String> {
    let name = match &machine.board {
        Some(board) if manifest.machines.len() > 1 => format!("{}, {board}", machine.name),
        board => board.as_ref().unwrap_or(&machine.name).clone(),
    };
    let Machine {
        cpu,
        cores,
        memory_mb,
        os,
        ..
    } = machine;
    let mut sentences = vec![format!(
        "We measured on {name} ({cpu}, {cores} logical cores, {memory_mb} MB of memory) under {os}."
    )];
    let allowed = machine.allowed_cpus.as_ref();
    sentences.extend(allowed.map(|cpus| format!("The run could use the cores {cpus}.")));
    let used = device(machine).filter(|_| own.iter().any(|s| !s.trial.device.is_empty()));
    sentences.extend(used.map(|device| format!("The OpenCL device was {device}.")));
    let builds = own
        .iter()
        .filter(|s| !s.build.is_empty() && s.build != manifest.release());
    let builds = IndexMap::from_iter(builds.map(|s| (s.trial.engine.clone(), s.build.clone())));
    for (what, map) in [
        ("Frequency governors", &machine.governors),
        ("Clock limits", &machine.clock_limits),
        ("Library versions", &machine.libraries),
        ("Builds", &builds),
    ] {
        sentences.extend((!map.is_empty()).then(|| format!("{what} were {}.", pairs(map))));
    }
    let scope = machine.energy_scope.trim_end_matches('.');
    sentences.push(match scope {
        _ if !has_energy(own) => "Energy was not measured there.".into(),
        "" => format!("Power was read from {}.", sensors(machine)),
        _ => format!(
            "Power was read from {}. Energy includes idle power; its scope: {scope}.",
            sensors(machine)
        ),
    });
    if machine.streamed.values().any(|streamed| *streamed) {
        sentences.push("Traffic too large to hold was streamed: read piece by piece for each pass, with the clock stopped.".into());
    }
    sentences
}

fn sampling(manifest: &Manifest, machine: &Machine, own: &[&Summary]) -> Vec<String> {
    let method = manifest.method_of(machine);
    let counts = || own.iter().map(|s| s.samples);
    let count = match (counts().min().unwrap_or(0), counts().max().unwrap_or(0)) {
        (_, 1) => "1 sample".into(),
        (least, most) if least == most => format!("{most} samples"),
        (least, most) => format!("{least} to {most} samples"),
    };
    let warmup = match method.warmup {
        0 => String::new(),
        1 => ", each after at least one untimed pass".into(),
        passes => format!(", each after at least {passes} untimed passes"),
    };
    // A merge of different experiments has no one seed.
    let seed = match manifest.experiment_id.is_empty() {
        true => String::new(),
        false => format!("; the seed of their order was {}", manifest.seed),
    };
    let mut sentences = vec![format!("Each configuration has {count}{warmup}{seed}.")];
    if let Some(share) = method.precision {
        let is_within = |e: &Estimate| e.ci.is_some_and(|(_, high)| high <= e.mean * (1.0 + share));
        let reached = own
            .iter()
            .filter(|s| s.total_ms.iter().chain(&s.energy_j).all(is_within));
        let within = format!("within {} % of the mean", Number::from(share * 100.0));
        sentences.push(match reached.count() {
            count if count == own.len() => format!("Sampling went on until the interval was {within}."),
            count => format!("Sampling aimed at an interval {within}, which {count} of {} configurations reached.", own.len()),
        });
    }
    if method.pause_s > 0.0 {
        sentences.push(format!(
            "Phases were set apart by pauses of {} s.",
            method.pause_s
        ));
    }
    sentences.extend(method.cool_to_c.map(|limit| match method.cooled_to_c {
        None => format!("Before each sample we waited for the machine to cool to {limit} °C."),
        Some(reached) => format!("The machine did not always cool to {limit} °C; samples started at up to {reached:.0} °C."),
    }));
    sentences
}

fn inputs(manifest: &Manifest, all: &[&Summary]) -> Option<String> {
    let describe = |set: &DataSet| {
        let count = set.count.map(|count| format!("{count} {}", set.count_unit));
        let has_size = count.is_none() || set.role == Role::Traffic;
        let facts = [
            count,
            has_size.then(|| format!("{} MB", Number::from(set.bytes as f64 / 1e6))),
            set.view.as_ref().map(|view| format!("{view} view")),
            set.synthetic.then(|| "synthetic".into()),
        ];
        let facts = Vec::from_iter(facts.into_iter().flatten());
        format!("{} ({})", set.name, facts.join(", "))
    };
    let scenarios = wattmatch_results::by_scenario(all).map(|rows| &rows[0].trial);
    let used = scenarios.flat_map(|trial| Role::ALL.map(|role| manifest.data_set(trial, role)));
    let sets = Vec::from_iter(IndexSet::<_>::from_iter(used.flatten().map(describe)));
    (!sets.is_empty()).then(|| format!("The inputs were {}.", sets.join(", ")))
}
