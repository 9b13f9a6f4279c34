//! RAPL through the powercap class.

use std::path::{Path, PathBuf};

use super::rails::{CADENCE, describe, rail};
use crate::counter::Counter;
use crate::sensors::files::{Counters, microjoules};
use crate::sensors::{RailInfo, Search};
use crate::sysfs;

struct Zone {
    folder: PathBuf,
    /// Such as `package-0`, or `dram-0` for the `dram` zone under that.
    rail: String,
}

pub(in crate::sensors) fn find(search: &mut Search) {
    #[cfg(target_arch = "x86_64")]
    let known = search.problems.len();
    let mut rails = Vec::<RailInfo>::new();
    let mut counters = Vec::new();
    let mut unread: Vec<String> = Vec::new();
    let zones = zones(&search.root.join("class/powercap"));
    for (index, zone) in zones.iter().enumerate() {
        let is_known =
            rails.iter().any(|rail| rail.name == zone.rail) || unread.contains(&zone.rail);
        if is_known || zones[..index].iter().any(|other| mirrors(zone, other)) {
            continue;
        }
        let file = zone.folder.join("energy_uj");
        if search.usable(sysfs::number(&file)).is_none() {
            unread.push(zone.rail.clone());
            continue;
        }
        // Without its range a counter is still good, but for an interval in which it wraps.
        let range = sysfs::number(&zone.folder.join("max_energy_range_uj"));
        let range = search.usable(range).map(|micro| micro * 1e-6);
        rails.push(rail(&zone.rail));
        counters.push((microjoules(file), Counter::new(CADENCE, range)));
    }
    #[cfg(target_arch = "x86_64")]
    if rails.is_empty() && super::perf::add(search) {
        return search.problems.truncate(known);
    }
    let misses_a_package = unread.iter().any(|name| name.starts_with("package"));
    search.add(
        describe("RAPL", rails, misses_a_package),
        Counters(counters),
    );
}

/// Every zone, those of the MSR interface before their twins in the MMIO one.
fn zones(class: &Path) -> Vec<Zone> {
    let name = |folder: &Path| sysfs::read(&folder.join("name")).ok();
    let mut zones = Vec::new();
    for interface in ["intel-rapl:", "intel-rapl-mmio:"] {
        for top in sysfs::entries(class, interface) {
            let id = sysfs::file_name(&top);
            let Some(top_name) = name(&top).filter(|_| id.matches(':').count() == 1) else {
                continue;
            };
            // A subzone is listed both inside its parent and beside it; the second is dropped later.
            let children = [top.as_path(), class].map(|at| sysfs::entries(at, &format!("{id}:")));
            let place = top_name.trim_start_matches("package-").to_owned();
            zones.push(Zone {
                folder: top,
                rail: top_name,
            });
            for folder in children.into_iter().flatten() {
                if let Some(name) = name(&folder) {
                    let rail = format!("{name}-{place}");
                    zones.push(Zone { folder, rail });
                }
            }
        }
    }
    zones
}

/// Whether two dies of one package show the same counter. If so, a read of one falls between two
/// reads of the other, which separate counters all but never do.
fn mirrors(zone: &Zone, other: &Zone) -> bool {
    let packages = [zone, other].map(|zone| Some(zone.rail.split_once("-die-")?.0));
    let same_package = matches!(packages, [Some(a), Some(b)] if a == b);
    let read = |zone: &Zone| sysfs::number(&zone.folder.join("energy_uj")).ok();
    let between = || {
        let (before, value, after) = (read(other)?, read(zone)?, read(other)?);
        Some((before..=after).contains(&value))
    };
    // The second try is for a wrap during the first.
    same_package && (0..2).any(|_| between() == Some(true))
}
