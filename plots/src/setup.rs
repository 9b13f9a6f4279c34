//! The machines, data and method of a run, as tables and as a paragraph.

use indexmap::{IndexMap, IndexSet};
use wattmatch_results::{
    Cell, DataSet, Machine, Manifest, Number, Rail, Role, Summary, Table, caveats, has_energy,
};

fn pairs(map: &IndexMap<String, String>) -> String {
    let pairs = map.iter().map(|(key, value)| format!("{key}: {value}"));
    Vec::from_iter(pairs).join(", ")
}

fn device(machine: &Machine) -> Option<String> {
    let device = machine.device.as_ref()?;
    let kind = if device.gpu {
        "a GPU"
    } else {
        "a CPU, not a GPU"
    };
    let copies = device
        .bus_gb_s
        .zip(device.memory_gb_s)
        .map(|(bus, memory)| {
            format!("; copies measured at {bus:.1} GB/s to it and {memory:.0} GB/s within it")
        });
    let copies = copies.unwrap_or_default();
    Some(format!(
        "{} ({kind}; {} compute units; {}, driver {}{copies})",
        device.label, device.compute_units, device.platform, device.driver
    ))
}

fn sensors(machine: &Machine) -> String {
    let sensors = machine.sensors.iter().map(|sensor| {
        let rails: Vec<_> = sensor.rails.iter().map(|rail| rail.name.as_str()).collect();
        let period = Number::from(sensor.update_period_s * 1e3);
        format!(
            "{} ({}; {}; a new value every {period} ms)",
            sensor.name,
            rails.join(", "),
            sensor.method
        )
    });
    sensors.collect::<Vec<_>>().join(" and ")
}

pub fn machine_table(manifest: &Manifest) -> Table {
    let mut table = Table::new("Machines", ["Machine", "Item", "Value"]);
    for machine in &manifest.machines {
        let idle = |rail: &Rail| Some(format!("{}: {} W", rail.name, Number::from(rail.idle_w?)));
        let idle = Vec::from_iter(machine.rails().filter_map(idle));
        let Machine {
            name,
            cpu,
            cores,
            arch,
            ..
        } = machine;
        let processor = format!("{cpu} ({cores} logical cores, {arch})");
        let mock = |root| format!("{root}: not a real measurement");
        let mock = machine.sysfs_root.as_ref().map(mock);
        let facts = [
            ("Board", machine.board.clone().unwrap_or_default()),
            ("Processor", processor),
            ("Memory", format!("{} MB", machine.memory_mb)),
            ("System", machine.os.clone()),
            ("Governors", pairs(&machine.governors)),
            ("OpenCL device", device(machine).unwrap_or_default()),
            ("Libraries", pairs(&machine.libraries)),
            ("Sensors", sensors(machine)),
            ("Energy", machine.energy_scope.clone()),
            ("Idle power", idle.join(", ")),
            ("Mock sysfs root", mock.unwrap_or_default()),
        ];
        for (item, value) in facts.iter().filter(|(_, value)| !value.is_empty()) {
            table.rows.push([name, *item, value].map(Cell::from).into());
        }
    }
    if let [machine] = &manifest.machines[..] {
        table.caption = format!("The machine, {}", machine.name);
        table.columns.remove(0);
        table.rows.iter_mut().for_each(|row| drop(row.remove(0)));
    }
    table
}

pub fn data_table(manifest: &Manifest) -> Table {
    let columns = [
        "Role", "Name", "Origin", "Bytes", "Count", "Of", "View", "SHA-256",
    ];
    let mut table = Table::new("Data sets", columns);
    let row = |set: &DataSet| {
        let origin = match &set.for_patterns {
            _ if !set.synthetic => set.source.clone(),
            Some(patterns) => format!("synthetic, for {patterns}"),
            None => "synthetic".into(),
        };
        vec![
            set.label().into(),
            set.name.as_str().into(),
            origin.into(),
            Cell::count(set.bytes),
            set.count.map_or("".into(), Cell::count),
            set.count.map_or("", |_| &set.count_unit).into(),
            set.view.clone().unwrap_or_default().into(),
            // The prefix keeps a spreadsheet from reading a hash as a number.
            format!("#{:.12}", set.sha256).into(),
        ]
    };
    table.rows = manifest.data_sets.iter().map(row).collect();
    table
}

fn machine_sentences(machine: &Machine) -> Vec<String> {
    let mut sentences = vec![format!(
        "We measured on {} ({}, {} logical cores, {} MB of memory) under {}.",
        machine.board.as_ref().unwrap_or(&machine.name),
        machine.cpu,
        machine.cores,
        machine.memory_mb,
        machine.os
    )];
    sentences.extend(device(machine).map(|device| format!("The OpenCL device was {device}.")));
    for (what, map) in [
        ("Frequency governors", &machine.governors),
        ("Library versions", &machine.libraries),
    ] {
        sentences.extend((!map.is_empty()).then(|| format!("{what} were {}.", pairs(map))));
    }
    let scope = machine.energy_scope.trim_end_matches('.');
    sentences.push(match (machine.sensors.is_empty(), scope) {
        (true, _) => "Energy was not measured there.".into(),
        (false, "") => format!("Power was read from {}.", sensors(machine)),
        (false, _) => format!(
            "Power was read from {}. Energy includes idle power; its scope: {scope}.",
            sensors(machine)
        ),
    });
    sentences
}

/// The set-up and method in prose, for a paper.
pub fn method(manifest: &Manifest, summaries: &[&Summary]) -> String {
    let machines = manifest.machines.iter();
    let mut sentences = Vec::from_iter(machines.flat_map(machine_sentences));
    let set = |set: &DataSet| {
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
    let sets: IndexSet<_> = manifest.data_sets.iter().map(set).collect();
    sentences.extend(
        (!sets.is_empty()).then(|| format!("The inputs were {}.", Vec::from_iter(sets).join(", "))),
    );
    sentences.push(format!(
        "Times are for one pass over the input, from bytes in host memory to the last result on the \
         host, and were taken with wattmatch {}, which checks each sample's answer against a reference.",
        manifest.tool_version
    ));
    let method = &manifest.method;
    let counts = || summaries.iter().map(|s| s.samples);
    if let Some((least, most)) = counts().min().zip(counts().max()) {
        let count = if least == most {
            least.to_string()
        } else {
            format!("{least} to {most}")
        };
        let plural = if most == 1 { "" } else { "s" };
        let warmup = match method.warmup {
            0 => String::new(),
            1 => ", each after at least one untimed pass".into(),
            passes => format!(", each after at least {passes} untimed passes"),
        };
        sentences.push(format!("Each configuration has {count} sample{plural}{warmup}; the seed of their order was {}.", manifest.seed));
        if let Some(percent) = method.precision.map(|share| Number::from(share * 100.0)) {
            let budget = method.budget_s.map(|s| format!(", for at most {s} s"));
            let within = format!("{percent} % of the mean{}", budget.unwrap_or_default());
            sentences.push(format!(
                "Sampling went on until the interval was within {within}."
            ));
        }
        sentences.extend((most > 1).then(|| "We report means with 95 % confidence intervals from Student's t, and keep outliers.".into()));
    }
    sentences.extend(
        (method.pause_s > 0.0)
            .then(|| format!("Phases were set apart by pauses of {} s.", method.pause_s)),
    );
    sentences.extend(method.cool_to_c.map(|limit| {
        format!("Before each sample we waited for the machine to cool to {limit} °C.")
    }));
    sentences.extend(caveats(manifest, summaries, has_energy(summaries)));
    sentences.join(" ")
}
