//! Which rails add up to the total, and what that total covers.

use std::collections::HashSet;

use crate::sensors::{Description, Domain};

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
    pub scope: String,
}

impl Total {
    /// Takes the rails that may overlap others out of the total, and gives all rails distinct names.
    pub(crate) fn settle(sensors: &mut [Description], problems: &[String]) -> Self {
        let chosen = choose(sensors);
        let mut taken = HashSet::new();
        for (index, sensor) in sensors.iter_mut().enumerate() {
            for rail in &mut sensor.rails {
                rail.in_total &= chosen.contains(&index);
                let name = rail.name.clone();
                let mut copy = 1;
                while !taken.insert(rail.name.clone()) {
                    copy += 1;
                    rail.name = format!("{name}#{copy}");
                }
            }
        }
        let mut total = Self {
            domains: chosen.iter().map(|&index| sensors[index].domain).collect(),
            scope: String::new(),
        };
        total.scope = total.describe(sensors, problems);
        total
    }

    pub(crate) fn coverage(&self, uses_gpu: bool) -> Coverage {
        let has = |domain| self.domains.contains(&domain);
        if has(Domain::Machine) || (has(Domain::Cpu) && (!uses_gpu || has(Domain::Gpu))) {
            Coverage::Full
        } else if has(Domain::Cpu) || has(Domain::Part) || (uses_gpu && has(Domain::Gpu)) {
            Coverage::Partial
        } else {
            Coverage::None
        }
    }

    fn describe(&self, sensors: &[Description], problems: &[String]) -> String {
        let parts: Vec<_> = (sensors.iter())
            .filter_map(|sensor| {
                let rails = sensor.rails.iter().filter(|rail| rail.in_total);
                let names: Vec<_> = rails.map(|rail| rail.name.as_str()).collect();
                (!names.is_empty()).then(|| format!("{} ({})", names.join(" + "), sensor.scope))
            })
            .collect();
        if parts.is_empty() {
            return match problems.first() {
                Some(problem) => format!("Energy is not measured: {problem}"),
                None if sensors.is_empty() => "Energy is not measured: no power sensor was found \
                     (INA231, hwmon, RAPL, NVML); an external meter can be added"
                    .into(),
                None => "Energy has no total: the rails that were found may overlap, so each is \
                     recorded by itself"
                    .into(),
            };
        }
        let has = |domain| self.domains.contains(&domain);
        let left_out = match (has(Domain::Cpu), has(Domain::Gpu)) {
            _ if has(Domain::Machine) || has(Domain::Part) => "",
            (true, true) => "; not the rest of the machine",
            (true, false) => "; not a graphics card or the rest of the machine",
            (false, _) => "; not the CPU, its memory or the rest of the machine",
        };
        format!("Energy covers {}{left_out}", parts.join(" and "))
    }
}

/// The sensors whose totals do not overlap.
fn choose(sensors: &[Description]) -> Vec<usize> {
    let those = |keep: &dyn Fn(&Description) -> bool| -> Vec<usize> {
        let has_total = |sensor: &Description| sensor.rails.iter().any(|rail| rail.in_total);
        (0..sensors.len())
            .filter(|&index| has_total(&sensors[index]) && keep(&sensors[index]))
            .collect()
    };
    if let Some(&first) = those(&|sensor| sensor.domain == Domain::Machine).first() {
        return vec![first];
    }
    let known = those(&|sensor| !sensor.may_overlap);
    let rails: usize = sensors.iter().map(|sensor| sensor.rails.len()).sum();
    // A machine's only rail overlaps nothing.
    if rails == 1 { those(&|_| true) } else { known }
}
