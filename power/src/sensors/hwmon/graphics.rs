//! The sensors of GPUs' own drivers. Only the GPU that the work uses is read, as a read keeps a
//! card awake.

use super::chip::{Chip, vendor};
use crate::options::{Gpu, GpuDevice};
use crate::sensors::files::is_asleep;
use crate::sensors::{Description, Domain, Search, Standing};
use crate::sysfs;

/// Only an APU has a north bridge, whose voltage is `in1`.
fn is_apu(chip: &Chip) -> bool {
    chip.name == "amdgpu" && chip.folder.join("in1_input").exists()
}

/// Takes the GPUs out of `chips`.
pub(super) fn add(search: &mut Search, chips: &mut Vec<Chip>) {
    // A tile of an Arc, such as `i915_gt0`, lies inside its card.
    let gpus = chips
        .extract_if(.., |chip| chip.is_gpu())
        .filter(|chip| !chip.name.contains("_gt"));
    let (apus, cards): (Vec<_>, Vec<_>) = gpus.partition(is_apu);
    for apu in apus {
        let covers = (Domain::Cpu, "the APU, its CPU included, without its memory");
        if let Some((description, gauges)) = apu.power(search, covers) {
            let standing = Standing::LastResort;
            search.add(
                Description {
                    standing,
                    ..first_rail_only(description)
                },
                gauges,
            );
        }
    }
    for card in wanted(search, cards) {
        let covers = (Domain::Gpu, "a graphics card, as its driver reports it");
        if let Some((description, counters)) = card.energy(search, covers) {
            search.add(first_rail_only(description), counters);
        } else if let Some((description, gauges)) = card.power(search, covers) {
            search.add(first_rail_only(description), gauges);
        }
    }
}

/// The drivers list the whole card first, and then what lies inside it.
fn first_rail_only(mut description: Description) -> Description {
    for rail in &mut description.rails[1..] {
        rail.in_total = false;
    }
    description
}

fn wanted(search: &mut Search, mut cards: Vec<Chip>) -> Vec<Chip> {
    match &search.options.gpu {
        Gpu::All => cards
            .retain(|card| vendor(&card.name) == Some(GpuDevice::AMD) || !is_asleep(&card.device)),
        Gpu::Device(device) if !device.is_integrated() => {
            let is_there = |card: &Chip| {
                device.pci_address.is_none() || device.is_at(sysfs::file_name(&card.device))
            };
            cards.retain(|card| vendor(&card.name) == Some(device.vendor_id) && is_there(card));
            if cards.len() > 1 {
                search.problems.push(format!(
                    "the OpenCL driver does not say which of {} like cards it uses; use an external meter",
                    cards.len()
                ));
                cards.clear();
            }
        }
        _ => cards.clear(),
    }
    cards
}
