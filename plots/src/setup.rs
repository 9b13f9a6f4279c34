//! The machines and data of a run, as tables.

use indexmap::IndexMap;
use wattmatch_results::{Cell, DataSet, Machine, Manifest, Number, Rail, Table};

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
        let watts = |value: f64| Number {
            accuracy: machine.accuracy(),
            ..value.into()
        };
        let idle = |rail: &Rail| Some(format!("{}: {} W", rail.name, watts(rail.idle_w?)));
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
        let mut own_builds = machine.builds.clone();
        own_builds.retain(|_, build| *build != manifest.release());
        let facts = [
            ("Board", machine.board.clone().unwrap_or_default()),
            ("Processor", processor),
            ("Memory", format!("{} MB", machine.memory_mb)),
            ("System", machine.os.clone()),
            ("Governors", pairs(&machine.governors)),
            ("Clock limits", pairs(&machine.clock_limits)),
            (
                "Allowed cores",
                machine.allowed_cpus.clone().unwrap_or_default(),
            ),
            ("OpenCL device", device(machine).unwrap_or_default()),
            ("Libraries", pairs(&machine.libraries)),
            ("Builds", pairs(&own_builds)),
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
