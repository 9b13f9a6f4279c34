//! The machines, data and method of a run, as tables and as a paragraph.

use wattmatch_results::{Cell, DataSet, Machine, Manifest, Number, Role, Summary, Table, caveats};

fn pairs<'a>(map: impl IntoIterator<Item = (&'a String, &'a String)>) -> String {
    map.into_iter()
        .map(|(key, value)| format!("{key}: {value}"))
        .collect::<Vec<_>>()
        .join(", ")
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
        let rails = machine.sensors.iter().flat_map(|sensor| &sensor.rails);
        let idle = rails
            .filter_map(|rail| Some(format!("{}: {} W", rail.name, Number::from(rail.idle_w?))));
        let facts = [
            ("Board", machine.board.clone().unwrap_or_default()),
            (
                "Processor",
                format!(
                    "{} ({} logical cores, {})",
                    machine.cpu, machine.cores, machine.arch
                ),
            ),
            ("Memory", format!("{} MB", machine.memory_mb)),
            ("System", machine.os.clone()),
            ("Governors", pairs(&machine.governors)),
            ("OpenCL device", device(machine).unwrap_or_default()),
            ("Libraries", pairs(&machine.libraries)),
            ("Sensors", sensors(machine)),
            ("Energy", machine.energy_scope.clone()),
            ("Idle power", idle.collect::<Vec<_>>().join(", ")),
            (
                "Mock sysfs root",
                machine
                    .sysfs_root
                    .as_ref()
                    .map(|root| format!("{root}: not a real measurement"))
                    .unwrap_or_default(),
            ),
        ];
        let facts = facts.into_iter().filter(|(_, value)| !value.is_empty());
        table
            .rows
            .extend(facts.map(|(item, value)| {
                vec![machine.name.as_str().into(), item.into(), value.into()]
            }));
    }
    if let [machine] = &manifest.machines[..] {
        table.caption = format!("The machine, {}", machine.name);
        table.columns.remove(0);
        table.rows.iter_mut().for_each(|row| drop(row.remove(0)));
    }
    table
}

pub fn data_table(manifest: &Manifest) -> Table {
    let mut table = Table::new(
        "Data sets",
        [
            "Role", "Name", "Origin", "Bytes", "Count", "Of", "View", "SHA-256",
        ],
    );
    let row = |set: &DataSet| {
        let seeded = set
            .for_patterns
            .as_ref()
            .map(|patterns| format!(", for {patterns}"))
            .unwrap_or_default();
        vec![
            set.label().into(),
            set.name.as_str().into(),
            if set.synthetic {
                format!("synthetic{seeded}")
            } else {
                set.source.clone()
            }
            .into(),
            Cell::fixed(set.bytes as f64, 0),
            set.count
                .map_or("".into(), |count| Cell::fixed(count as f64, 0)),
            set.count.map_or("", |_| &set.count_unit).into(),
            set.view.clone().unwrap_or_default().into(),
            // The prefix keeps a spreadsheet from reading a hash as a number.
            format!("#{}", set.sha256.chars().take(12).collect::<String>()).into(),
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
    let mut sentences: Vec<_> = manifest
        .machines
        .iter()
        .flat_map(machine_sentences)
        .collect();
    let set = |set: &DataSet| {
        let count = set.count.map(|count| format!("{count} {}", set.count_unit));
        let has_size = count.is_none() || set.role == Role::Traffic;
        let facts = [
            count,
            has_size.then(|| format!("{} MB", Number::from(set.bytes as f64 / 1e6))),
            set.view.as_ref().map(|view| format!("{view} view")),
            set.synthetic.then(|| "synthetic".into()),
        ];
        format!(
            "{} ({})",
            set.name,
            facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
        )
    };
    let sets: indexmap::IndexSet<_> = manifest.data_sets.iter().map(set).collect();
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
        sentences.extend(method.precision.map(|precision| {
            let budget = method
                .budget_s
                .map(|budget| format!(", for at most {budget} s"))
                .unwrap_or_default();
            format!(
                "Sampling went on until the interval was within {} % of the mean{budget}.",
                Number::from(precision * 100.0)
            )
        }));
        sentences.extend((most > 1).then(|| "We report means with 95 % confidence intervals from Student's t, and keep outliers.".into()));
    }
    sentences.extend(
        (method.pause_s > 0.0)
            .then(|| format!("Phases were set apart by pauses of {} s.", method.pause_s)),
    );
    sentences.extend(method.cool_to_c.map(|limit| {
        format!("Before each sample we waited for the machine to cool to {limit} °C.")
    }));
    sentences.extend(caveats(
        manifest,
        summaries,
        summaries.iter().any(|s| s.energy_j.is_some()),
    ));
    sentences.join(" ")
}
