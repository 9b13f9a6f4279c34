//! Which sensors belong to which GPU.

use std::sync::atomic::{AtomicBool, Ordering};

use super::trees::{make_unreadable, watts, zone};
use super::{Tree, assert_mentions, assert_near, eventually, mean_watts, rails};
use crate::{Coverage, Gpu, GpuDevice, Options, Sampler, clock, now};

fn device(vendor_id: u32, address: Option<&str>, unified_memory: bool) -> Gpu {
    Gpu::Device(GpuDevice {
        vendor_id,
        unified_memory,
        pci_address: address.map(Into::into),
        uuid: None,
    })
}

fn card(tree: &Tree, number: u32, bus: &str, files: &[(&str, &str)]) {
    let (folder, device) = (
        format!("class/hwmon/hwmon{number}"),
        format!("devices/pci0000:00/0000:{bus}:00.0"),
    );
    tree.write(&folder, files);
    tree.link(&format!("{folder}/device"), &device);
    tree.write(&format!("{device}/power"), &[("runtime_status", "active")]);
}

fn radeon(tree: &Tree, number: u32, bus: &str, microwatts: &str) {
    let files = [
        ("name", "amdgpu"),
        ("update_interval", "50"),
        ("power1_label", "PPT"),
        ("power1_average", microwatts),
        ("in0_input", "800"),
    ];
    card(tree, number, bus, &files);
}

#[test]
fn a_radeon_joins_the_total_of_the_work_that_uses_it_and_of_no_other() {
    let tree = Tree::new();
    radeon(&tree, 1, "03", "30000000");
    radeon(&tree, 2, "0c", "250000000");
    zone(&tree, "intel-rapl:0", "package-0", 1);
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let began = now();
            while !done.load(Ordering::Relaxed) && now() < began + 30.0 {
                zone(
                    &tree,
                    "intel-rapl:0",
                    "package-0",
                    ((now() - began) * 20e6) as u64,
                );
                clock::sleep(0.002);
            }
        });
        // ROCm gives the bus and the device, and no domain.
        let sampler = tree.sampler_with(device(GpuDevice::AMD, Some("0c:00.0"), false), &[]);
        assert_eq!(rails(&sampler), "package-0 amdgpu-PPT");
        assert_eq!(
            [false, true].map(|gpu| sampler.coverage(gpu)),
            [Coverage::Full; 2]
        );
        assert_near(mean_watts(&sampler), 270.0, 0.02);
        eventually(|| {
            let start = now();
            clock::sleep(1.0);
            let (end, view) = (now(), sampler.view(false));
            let total = view.steady(start, end).total();
            total
                .inspect(|joules| assert_near(joules.0 / (end - start), 20.0, 0.1))
                .is_ok()
        });
        done.store(true, Ordering::Relaxed);
    });
    assert_eq!(rails(&tree.sampler_with(Gpu::None, &[])), "package-0");
    let unplaced = tree.sampler_with(device(GpuDevice::AMD, None, false), &[]);
    assert_eq!(
        (rails(&unplaced), unplaced.coverage(true)),
        ("package-0".into(), Coverage::Partial)
    );
    assert_mentions(&unplaced.problems()[0], "which of 2");
    assert_eq!(
        rails(&tree.sampler_with(device(GpuDevice::NVIDIA, None, false), &[])),
        "package-0"
    );
}

#[test]
fn an_arc_counts_as_its_whole_card() {
    let tree = Tree::new();
    let xe = [
        ("name", "xe"),
        ("energy1_label", "card"),
        ("energy1_input", "9"),
        ("energy2_label", "pkg"),
        ("energy2_input", "7"),
    ];
    card(&tree, 1, "03", &xe);
    card(&tree, 2, "08", &[("name", "i915"), ("energy1_input", "9")]);
    tree.write(
        "class/hwmon/hwmon3",
        &[("name", "i915_gt0"), ("energy1_input", "5")],
    );
    let at =
        |address| rails(&tree.sampler_with(device(GpuDevice::INTEL, Some(address), false), &[]));
    assert_eq!(
        [at("0000:03:00.0"), at("0000:08:00.0")],
        ["xe-card [xe-pkg]", "i915-energy1"]
    );
}

#[test]
fn an_integrated_gpu_is_covered_by_its_package_and_the_other_is_left_asleep() {
    let tree = Tree::new();
    zone(&tree, "intel-rapl:0", "package-0", 1);
    radeon(&tree, 1, "03", "30000000");
    for vendor in [GpuDevice::INTEL, GpuDevice::AMD] {
        let sampler = tree.sampler_with(device(vendor, None, true), &[]);
        assert_eq!(
            (rails(&sampler), sampler.coverage(true)),
            ("package-0".into(), Coverage::Full)
        );
    }
}

#[test]
fn a_sleeping_radeon_keeps_its_rail_and_is_not_read() {
    let tree = Tree::new();
    radeon(&tree, 1, "03", "30000000");
    let status = |text| {
        tree.write(
            "devices/pci0000:00/0000:03:00.0/power",
            &[("runtime_status", text)],
        )
    };
    assert_eq!(watts(&tree), [30.0]);
    status("suspended");
    make_unreadable(&tree, "class/hwmon/hwmon1/power1_average");
    assert_eq!(watts(&tree), [0.0]);
    let sampler = tree.sampler_with(device(GpuDevice::AMD, None, false), &[]);
    assert_eq!(
        (rails(&sampler), sampler.problems()),
        ("amdgpu-PPT".into(), vec![])
    );
}

#[test]
fn an_apus_sensor_covers_its_cpu_where_rapl_is_closed() {
    let tree = Tree::new();
    radeon(&tree, 1, "c1", "15000000");
    tree.write(
        "class/hwmon/hwmon1",
        &[("in1_label", "vddnb"), ("in1_input", "750")],
    );
    zone(&tree, "intel-rapl:0", "package-0", 1);
    assert_eq!(rails(&tree.sampler()), "package-0 [amdgpu-PPT]");
    make_unreadable(&tree, "class/powercap/intel-rapl:0/energy_uj");
    for (gpu, uses_gpu) in [
        (Gpu::None, false),
        (device(GpuDevice::AMD, None, true), true),
    ] {
        let sampler = tree.sampler_with(gpu, &[]);
        assert_eq!(
            (rails(&sampler), sampler.coverage(uses_gpu)),
            ("amdgpu-PPT".into(), Coverage::Full)
        );
        assert_mentions(&sampler.scope(), "its CPU included");
    }
}

#[test]
fn on_this_machines_own_sysfs_only_an_nvidia_card_asks_for_nvml() {
    const ARM: u32 = 0x13b5;
    let state = Tree::new();
    let start = |vendor, unified| {
        let gpu = device(vendor, Some("ffff:ff:1f.0"), unified);
        Sampler::start(&Options {
            gpu,
            sysfs_root: None,
            ..state.options()
        })
        .unwrap()
    };
    let speaks_of_nvml = |sampler: Sampler| {
        format!("{:?} {:?}", sampler.problems(), sampler.sensors()).contains("NVML")
    };
    for (vendor, unified) in [
        (ARM, true),
        (GpuDevice::AMD, false),
        (GpuDevice::INTEL, true),
    ] {
        assert!(!speaks_of_nvml(start(vendor, unified)));
    }
    let is_jetson = crate::host::is_compatible("/sys".as_ref(), "nvidia,tegra");
    assert!(speaks_of_nvml(start(GpuDevice::NVIDIA, false)) != is_jetson);
}
