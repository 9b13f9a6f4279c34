//! The set-up and method in prose, for a paper. It is made from what the samples show was done,
//! and not from what the experiment asked for.

use indexmap::{IndexMap, IndexSet};
use wattmatch_results::{
    DataSet, Estimate, Machine, Manifest, Number, Role, Summary, Trial, Tuning, caveats,
    has_energy, in_words, varying,
};

/// How the trials were measured, and then the parameters that did not vary.
pub fn paragraphs(manifest: &Manifest, all: &[&Summary]) -> Vec<String> {
    if all.is_empty() {
        return vec!["No trial has a result.".into()];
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
    let paragraphs = [sentences, fixed_parameters(all)]
        .into_iter()
        .filter(|sentences| !sentences.is_empty());
    paragraphs.map(|sentences| sentences.join(" ")).collect()
}

/// A sentence for the parameters that all engines held at one value, and one for each engine's others.
fn fixed_parameters(all: &[&Summary]) -> Vec<String> {
    let mut engines: IndexMap<&str, Vec<_>> = IndexMap::new();
    for s in all {
        engines.entry(&s.trial.engine).or_default().push(&s.trial);
    }
    let fixed = |trials: &Vec<&Trial>| {
        let varied = varying(trials.iter().copied());
        let own = trials[0]
            .parameters
            .iter()
            .filter(|(name, _)| !varied.contains(name));
        Vec::from_iter(own.map(|(name, value)| format!("{name}={value}")))
    };
    let each = Vec::from_iter(
        engines
            .iter()
            .map(|(engine, trials)| (*engine, fixed(trials))),
    );
    let mut shared = each[0].1.clone();
    shared.retain(|setting| each.len() > 1 && each.iter().all(|(_, own)| own.contains(setting)));
    let mut by_settings: IndexMap<Vec<String>, Vec<&str>> =
        IndexMap::from([(shared.clone(), vec!["Every engine"])]);
    for (engine, mut own) in each {
        own.retain(|setting| !shared.contains(setting));
        by_settings.entry(own).or_default().push(engine);
    }
    let parts = by_settings
        .into_iter()
        .filter(|(settings, _)| !settings.is_empty());
    parts
        .map(|(settings, engines)| {
            format!(
                "{} ran with {}.",
                in_words(engines, "and"),
                in_words(settings, "and")
            )
        })
        .collect()
}

/// Three digits, in the unit that suits them.
fn size(bytes: f64) -> String {
    let (unit, symbol) = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")]
        .into_iter()
        .find(|(unit, _)| bytes >= *unit)
        .unwrap_or((1.0, "bytes"));
    format!("{} {symbol}", short(bytes / unit))
}

/// At most three digits, and no zeros at the end of a fraction.
fn short(value: f64) -> String {
    let text = Number::from(value).to_string();
    if text.contains('.') {
        text.trim_end_matches('0').trim_end_matches('.').into()
    } else {
        text
    }
}

fn hardware(manifest: &Manifest, machine: &Machine, own: &[&Summary]) -> Vec<String> {
    let name = match &machine.board {
        Some(board) if manifest.machines.len() > 1 => {
            format!("{}, the board {board}", machine.name)
        }
        Some(board) => format!("the board {board}"),
        None if manifest.machines.len() > 1 => format!("{}, a machine", machine.name),
        None => "a machine".into(),
    };
    let cpu = machine.cpu.replace("(R)", "").replace("(TM)", "");
    let memory = size(machine.memory_mb as f64 * 1e6);
    let os = machine.os.replace(", Linux ", " and kernel ");
    let mut sentences = vec![format!(
        "We measured on {name} with {} logical cores ({cpu}) and {memory} of memory, under {os}.",
        machine.cores
    )];
    let is_part = |cpus: &&String| **cpus != format!("0-{}", machine.cores.saturating_sub(1));
    sentences.extend(
        machine
            .allowed_cpus
            .as_ref()
            .filter(is_part)
            .map(|cpus| format!("The run could use the cores {cpus}.")),
    );
    let used = machine
        .device
        .as_ref()
        .filter(|_| own.iter().any(|s| !s.trial.device.is_empty()));
    sentences.extend(used.map(|device| {
        let kind = if device.gpu { "the GPU" } else { "the CPU" };
        format!(
            "OpenCL ran on {kind} {} ({} compute units, driver {}).",
            device.label, device.compute_units, device.driver
        )
    }));
    sentences
}

fn energy(machine: &Machine, own: &[&Summary]) -> String {
    if !has_energy(own) {
        return "Energy was not measured there.".into();
    }
    let sensors = machine.sensors.iter().map(|sensor| {
        format!(
            "{}, which gives a new value every {} ms",
            sensor.name,
            short(sensor.update_period_s * 1e3)
        )
    });
    let read = format!(
        "Power was read from {}.",
        Vec::from_iter(sensors).join(", and from ")
    );
    let scope = machine
        .energy_scope
        .trim_end_matches('.')
        .replace("; not ", ", but not ");
    let rails = if machine.rails_in_total().len() == 1 {
        "rail"
    } else {
        "rails"
    };
    match scope.strip_prefix("Energy covers ") {
        Some(covered) => {
            format!("{read} Energy includes idle power, and covers the {rails} {covered}.")
        }
        None if scope.is_empty() => format!("{read} Energy includes idle power."),
        None => format!("{read} Energy includes idle power, and covers {scope}."),
    }
}

fn setup(manifest: &Manifest, machine: &Machine, own: &[&Summary]) -> Vec<String> {
    let mut sentences = hardware(manifest, machine, own);
    let builds = own
        .iter()
        .filter(|s| !s.build.is_empty() && s.build != manifest.release());
    let builds = IndexMap::from_iter(builds.map(|s| (s.trial.engine.clone(), s.build.clone())));
    let mut list = |start: &str, map: &IndexMap<String, String>, item: fn(&str, &str) -> String| {
        let items = map.iter().map(|(key, value)| item(key, value));
        sentences.extend((!map.is_empty()).then(|| format!("{start} {}.", in_words(items, "and"))));
    };
    list(
        "The frequency governor was",
        &machine.governors,
        |cores, name| format!("{name} on {cores}"),
    );
    list(
        "Clocks could range from",
        &machine.clock_limits,
        |cores, range| format!("{range} on {cores}"),
    );
    list("We used", &machine.libraries, |library, version| {
        format!("{library} {version}")
    });
    list("We measured the build", &builds, |engine, build| {
        format!("{build} of {engine}")
    });
    sentences.push(energy(machine, own));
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
        false => format!(", in shuffled rounds (seed {})", manifest.seed),
    };
    let mut sentences = vec![format!(
        "We took {count} of each configuration{seed}{warmup}."
    )];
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
            has_size.then(|| size(set.bytes as f64)),
            set.view.as_ref().map(|view| format!("{view} view")),
            set.synthetic.then(|| "synthetic".into()),
        ];
        let facts = Vec::from_iter(facts.into_iter().flatten());
        format!("{} ({})", set.name, facts.join(", "))
    };
    let scenarios = wattmatch_results::by_scenario(all).map(|rows| &rows[0].trial);
    let used = scenarios.flat_map(|trial| Role::ALL.map(|role| manifest.data_set(trial, role)));
    let mut used = Vec::from_iter(used.flatten());
    used.sort_by_key(|set| set.role as u8);
    let sets = IndexSet::<_>::from_iter(used.into_iter().map(describe));
    (!sets.is_empty()).then(|| format!("The inputs were {}.", in_words(sets, "and")))
}
