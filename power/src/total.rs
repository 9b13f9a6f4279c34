//! Which rails add up to the total, and what that total covers.

use std::collections::HashSet;

use crate::options::{Error, Gpu, Options};
use crate::sensors::{Description, Domain, Standing};

/// Whether the total covers the processors that some work uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// All of them.
    Full,
    /// Some of them, or an unknown part of the machine.
    Partial,
    /// None of them.
    None,
}

/// What the total covers.
#[derive(Debug)]
pub(crate) struct Total {
    domains: Vec<Domain>,
    /// Whether the user has named its rails, which then count for all work.
    is_named: bool,
    /// Whether the GPU lies inside what measures the CPU.
    gpu_is_integrated: bool,
    pub scope: String,
}

impl Total {
    /// Gives all rails distinct names, and takes those that may overlap others out of the total.
    pub(crate) fn settle(
        sensors: &mut [Description],
        problems: &[String],
        options: &Options,
    ) -> Result<Self, Error> {
        let mut taken = HashSet::new();
        for rail in sensors.iter_mut().flat_map(|sensor| &mut sensor.rails) {
            let name = rail.name.clone();
            let mut copy = 1;
            while !taken.insert(rail.name.clone()) {
                copy += 1;
                rail.name = format!("{name}#{copy}");
            }
        }
        if let Some(name) = options.rails.iter().find(|name| !taken.contains(*name)) {
            let rails = sensors.iter().flat_map(|sensor| &sensor.rails);
            let mut found = vec![match Vec::from_iter(rails.map(|rail| rail.name.as_str())) {
                none if none.is_empty() => "no sensor was found".into(),
                rails => format!("there are {}", rails.join(", ")),
            }];
            found.extend_from_slice(problems);
            return Err(Error::Rail {
                name: name.clone(),
                found: found.join("; "),
            });
        }
        let chosen = choose(sensors);
        for (index, sensor) in sensors.iter_mut().enumerate() {
            if options.rails.is_empty() {
                sensor
                    .rails
                    .iter_mut()
                    .for_each(|rail| rail.in_total &= chosen.contains(&index));
            } else {
                take_named(sensor, &options.rails);
            }
        }
        let counted = sensors.iter().filter(|sensor| sensor.is_in_total());
        let mut total = Self {
            domains: counted.map(|sensor| sensor.domain).collect(),
            is_named: !options.rails.is_empty(),
            gpu_is_integrated: matches!(&options.gpu, Gpu::Device(device) if device.is_integrated()),
            scope: String::new(),
        };
        total.scope = total.describe(sensors, problems);
        Ok(total)
    }

    /// Whether the sensor counts only for work that uses the GPU.
    pub(crate) fn is_card(&self, sensor: &Description) -> bool {
        !self.is_named && matches!(sensor.domain, Domain::Gpu | Domain::Module)
    }

    pub(crate) fn coverage(&self, uses_gpu: bool) -> Coverage {
        let has = |domain| self.domains.contains(&domain);
        let has_gpu = has(Domain::Gpu) || self.gpu_is_integrated;
        let has_module = has(Domain::Module) && (uses_gpu || self.is_named);
        if has(Domain::Machine) || has_module || (has(Domain::Cpu) && (!uses_gpu || has_gpu)) {
            Coverage::Full
        } else if has(Domain::Cpu) || has(Domain::Part) || (uses_gpu && has(Domain::Gpu)) {
            Coverage::Partial
        } else {
            Coverage::None
        }
    }

    fn describe(&self, sensors: &[Description], problems: &[String]) -> String {
        let has = |domain| self.domains.contains(&domain);
        let parts: Vec<_> = (sensors.iter())
            .filter_map(|sensor| {
                let rails = sensor.rails.iter().filter(|rail| rail.in_total);
                let names: Vec<_> = rails.map(|rail| rail.name.as_str()).collect();
                let when = match self.is_card(sensor) && has(Domain::Cpu) {
                    true => ", for work that uses it",
                    false => "",
                };
                (!names.is_empty())
                    .then(|| format!("{} ({}{when})", names.join(" + "), sensor.scope))
            })
            .collect();
        if parts.is_empty() {
            return match problems.first() {
                Some(problem) => format!("Energy is not measured: {problem}"),
                None if sensors.is_empty() => "Energy is not measured: no power sensor was found \
                     (INA231, hwmon, RAPL, NVML); an external meter can be added"
                    .into(),
                None => "Energy has no total: the rails that were found may overlap, so each is \
                     recorded by itself; --rails names those to add up"
                    .into(),
            };
        }
        let left_out = match (has(Domain::Cpu), has(Domain::Gpu)) {
            _ if has(Domain::Machine) || has(Domain::Module) || has(Domain::Part) => "",
            (true, true) => "; not the rest of the machine",
            (true, false) if self.gpu_is_integrated => {
                ", with the GPU on the same chip; not the rest of the machine"
            }
            (true, false) => "; not a graphics card or the rest of the machine",
            (false, _) => "; not the CPU, its memory or the rest of the machine",
        };
        format!("Energy covers {}{left_out}", parts.join(" and "))
    }
}

/// Puts the named rails of a sensor in the total, and works out what they then cover.
fn take_named(sensor: &mut Description, names: &[String]) {
    let (mut lacks_one, mut adds_one) = (false, sensor.standing == Standing::Unknown);
    for rail in &mut sensor.rails {
        let is_named = names.contains(&rail.name);
        lacks_one |= rail.in_total && !is_named;
        // `psys` is the one rail outside a known total that is more than a part of it.
        adds_one |= is_named && rail.name.starts_with("psys");
        rail.in_total = is_named;
    }
    // Of rails whose wiring we do not know, the user's word is taken.
    if adds_one {
        (sensor.domain, sensor.scope) = (Domain::Machine, "named as the total".into());
    } else if lacks_one {
        (sensor.domain, sensor.scope) = (
            Domain::Part,
            "named as the total; only a part of the machine".into(),
        );
    }
}

/// The sensors whose totals do not overlap.
fn choose(sensors: &[Description]) -> Vec<usize> {
    let those = |standing, domains: &[Domain]| -> Vec<usize> {
        let fits = |sensor: &Description| {
            sensor.is_in_total() && sensor.standing == standing && domains.contains(&sensor.domain)
        };
        (0..sensors.len())
            .filter(|&index| fits(&sensors[index]))
            .collect()
    };
    let first = |standing, domain| those(standing, &[domain]).first().copied();
    if let Some(machine) = first(Standing::Known, Domain::Machine) {
        return vec![machine];
    }
    let cards = those(Standing::Known, &[Domain::Gpu]);
    let processors = match (
        first(Standing::Known, Domain::Cpu),
        first(Standing::LastResort, Domain::Machine),
        first(Standing::LastResort, Domain::Cpu),
    ) {
        (None, Some(machine), _) => return vec![machine],
        (None, None, Some(apu)) => vec![apu],
        _ => those(Standing::Known, &[Domain::Cpu, Domain::Part]),
    };
    match (sensors, [processors, cards].concat()) {
        // A machine's only rail overlaps nothing.
        ([only], _) if only.rails.len() == 1 => vec![0],
        (_, none) if none.is_empty() => those(Standing::Known, &[Domain::Module]),
        (_, known) => known,
    }
}
