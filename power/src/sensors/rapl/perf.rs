//! RAPL through perf's `power` events, for a user who may open those but not read powercap.

use std::io;
use std::path::Path;

use perf_event::Builder;
use perf_event::events::Raw;

use super::rails::{CADENCE, describe, rail};
use crate::counter::Counter;
use crate::sensors::Search;
use crate::sensors::files::{Counters, Source};
use crate::{clock, sysfs};

/// Each event, and powercap's name for the same zone.
const EVENTS: [(&str, &str); 5] = [
    ("energy-pkg", "package"),
    ("energy-cores", "core"),
    ("energy-gpu", "uncore"),
    ("energy-ram", "dram"),
    ("energy-psys", "psys"),
];

/// Adds the sensor, and says whether it could.
pub(super) fn add(search: &mut Search) -> bool {
    let pmu = search.root.join("bus/event_source/devices/power");
    let (mut rails, mut counters) = (Vec::new(), Vec::new());
    // The mask has one core of each package.
    for (package, cpu) in sysfs::cpu_list(&pmu.join("cpumask"))
        .into_iter()
        .enumerate()
    {
        for (event, zone) in EVENTS {
            let name = match (zone, package) {
                ("psys", 0) => zone.into(),
                ("psys", _) => continue,
                _ => format!("{zone}-{package}"),
            };
            match open(&pmu, event, cpu) {
                Some(Ok(source)) => {
                    rails.push(rail(&name));
                    // The kernel widens the counter to 64 bits.
                    counters.push((source, Counter::new(CADENCE, None)));
                }
                Some(Err(error)) => {
                    search.hints.push(format!(
                        "RAPL can also be read through perf, which answers: {error}; \
                         run `sudo sysctl kernel.perf_event_paranoid=0`"
                    ));
                    return false;
                }
                None => {}
            }
        }
    }
    // A virtual machine may offer events that never count.
    clock::sleep(0.01);
    if !counters
        .iter_mut()
        .any(|(source, _)| source().is_ok_and(|joules| joules > 0.0))
    {
        return false;
    }
    search.add(describe("RAPL (perf)", rails, false), Counters(counters));
    true
}

/// `None` if the processor has no such event.
fn open(pmu: &Path, event: &str, cpu: usize) -> Option<io::Result<Source>> {
    let code = sysfs::read(&pmu.join("events").join(event)).ok()?;
    let code = u64::from_str_radix(code.strip_prefix("event=0x")?, 16).ok()?;
    let joules = sysfs::number(&pmu.join(format!("events/{event}.scale"))).ok()?;
    let mut builder = Builder::new(Raw::new(code));
    builder.attrs_mut().type_ = sysfs::number(&pmu.join("type")).ok()? as u32;
    // These events belong to no task, and the kernel refuses to leave any mode out of them.
    let opened = builder
        .any_pid()
        .one_cpu(cpu)
        .exclude_kernel(false)
        .exclude_hv(false)
        .enabled(true)
        .build();
    Some(opened.map(|mut counter| -> Source {
        Box::new(move || match counter.read() {
            Ok(count) => Ok(count as f64 * joules),
            Err(error) => Err(format!("perf: {error}")),
        })
    }))
}
