//! The kernel's hwmon class: any chip with power or energy files.

mod chip;
mod graphics;
mod xu3;

use super::files::Gauges;
use super::{Description, Domain, Search, Standing, jetson};
use crate::{host, sysfs};
use chip::Chip;

pub(super) fn find(search: &mut Search) {
    let folders = sysfs::entries(&search.root.join("class/hwmon"), "hwmon");
    let mut chips = Vec::from_iter(folders.into_iter().filter_map(Chip::at));
    if host::is_compatible(search.root, "hardkernel,odroid-xu3") {
        xu3::add(search, &mut chips);
    }
    graphics::add(search, &mut chips);
    add_thor(search, &mut chips);
    for chip in &chips {
        let describe = |description| Description {
            standing: Standing::Unknown,
            ..description
        };
        let covers = (
            Domain::Part,
            "the only rail found; what it feeds is not known",
        );
        if let Some((description, gauges)) = chip.power(search, covers) {
            search.add(describe(description), gauges);
        }
        if let Some((description, counters)) = chip.energy(search, covers) {
            search.add(describe(description), counters);
        }
    }
}

/// A Thor's INA238 measures what feeds the INA3221's rails, so it goes before that chip.
fn add_thor(search: &mut Search, chips: &mut Vec<Chip>) -> Option<()> {
    let is_thor = |(sensor, _): &(Description, _)| {
        sensor
            .rails
            .iter()
            .any(|rail| rail.name == jetson::THOR_RAIL)
    };
    let place = search.found.iter().position(is_thor)?;
    let chip = chips.remove(chips.iter().position(|chip| chip.name == "ina238")?);
    let (mut description, gauges): (_, Gauges) =
        chip.power(search, (Domain::Machine, jetson::SCOPE))?;
    description.rails[0].name = "VIN".into();
    search.found.insert(place, (description, Box::new(gauges)));
    Some(())
}
