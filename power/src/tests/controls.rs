//! Clocks, governors and power limits, on mock trees and a stand-in for NVML.

use std::fs;
use std::process::Command;

use nvml_wrapper::Nvml;
use nvml_wrapper::enum_wrappers::device::Clock;
use nvml_wrapper::error::NvmlError;

use super::{Tree, assert_mentions};
use crate::mock::Xu3;
use crate::nvml::{Setting, with_card};
use crate::switches::Ledger;
use crate::{Control, Controls, Gpu, GpuDevice, Options, Refusal, Target};

const BIG: Target = Target {
    cpus: &[4, 5],
    uses_gpu: false,
};
const LITTLE: Target = Target {
    cpus: &[0],
    uses_gpu: false,
};
const POLICY: &str = "devices/system/cpu/cpufreq/policy4";

pub(crate) fn stand_in_nvml() -> Result<Nvml, NvmlError> {
    let tree = Tree::new();
    tree.write("", &[("nvml.c", include_str!("nvml.c"))]);
    let built = Command::new("cc")
        .args(["-shared", "-fPIC", "-o", "nvml.so", "nvml.c"])
        .current_dir(tree.root())
        .status();
    built
        .ok()
        .filter(|status| status.success())
        .ok_or(NvmlError::LibraryNotFound)?;
    Nvml::builder()
        .lib_path(tree.path("nvml.so").as_os_str())
        .init()
}

/// Leaves the notes as `kill -9` would: with their contents, and with no lock.
fn kill(tree: &Tree, controls: Controls) {
    std::mem::forget(controls);
    for note in crate::sysfs::entries(&tree.path("state/switches"), "switch-") {
        let content = fs::read(&note).unwrap();
        fs::remove_file(&note).unwrap();
        fs::write(note, content).unwrap();
    }
}

fn next_start(tree: &Tree) -> Vec<String> {
    Ledger::new(Some(&tree.path("state"))).restore_unused()
}

#[test]
fn a_cluster_and_a_gpu_take_their_own_steps_and_get_their_settings_back() {
    let tree = Tree::new();
    let _board = Xu3::start(tree.root(), |_| [0.0; 4]);
    tree.write(
        POLICY,
        &[
            ("scaling_min_freq", "600000"),
            ("scaling_governor", "ondemand"),
        ],
    );
    tree.write(&format!("{POLICY}/ondemand"), &[("up_threshold", "70")]);
    let state = || {
        let files = [
            "scaling_min_freq",
            "scaling_max_freq",
            "scaling_governor",
            "ondemand/up_threshold",
        ]
        .map(|file| format!("{POLICY}/{file}"));
        let others = [
            "class/devfreq/11800000.mali/min_freq",
            "devices/system/cpu/cpu0/cpufreq/scaling_max_freq",
        ]
        .map(String::from);
        Vec::from_iter(files.iter().chain(&others).map(|file| tree.read(file)))
    };
    let before = state();
    for ending in ["reset", "drop", "kill"] {
        let mut controls = Controls::new(&tree.options());
        assert_eq!(controls.offered(Control::CpuClock, BIG).unwrap().len(), 19);
        let both = Target {
            cpus: &[0, 4],
            uses_gpu: false,
        };
        assert_eq!(
            controls.offered(Control::CpuClock, both).unwrap()[0],
            "1400"
        );
        assert_mentions(
            &controls
                .check(Control::CpuClock, "2000", LITTLE)
                .unwrap_err(),
            "offers 1400, 1300",
        );
        assert_mentions(
            &controls.offered(Control::PowerLimit, BIG).unwrap_err(),
            "neither RAPL nor NVML",
        );
        controls.set(Control::Governor, "powersave", BIG).unwrap();
        // The kernel gives a governor that comes back its default tunables.
        tree.write(&format!("{POLICY}/ondemand"), &[("up_threshold", "95")]);
        controls.set(Control::CpuClock, "400", BIG).unwrap();
        controls.set(Control::GpuClock, "420", BIG).unwrap();
        assert_eq!(
            state(),
            [
                "400000",
                "400000",
                "powersave",
                "95",
                "420000000",
                "1400000"
            ]
        );
        match ending {
            "reset" => {
                controls.reset().unwrap();
                assert_eq!(state(), before);
            }
            "drop" => drop(controls),
            _ => {
                kill(&tree, controls);
                assert_ne!(state(), before);
                assert_eq!(next_start(&tree), [""; 0]);
            }
        }
        assert_eq!(state(), before, "{ending}");
    }
}

#[test]
fn a_hot_machine_is_left_alone_since_it_hides_its_own_limits() {
    let tree = Tree::new();
    let _board = Xu3::start(tree.root(), |_| [0.0; 4]);
    tree.write("class/thermal/cooling_device0", &[("cur_state", "3")]);
    let refusal = Controls::new(&tree.options()).set(Control::CpuClock, "400", BIG);
    assert!(matches!(refusal, Err(Refusal::Denied(reason)) if reason.contains("cool")));
    assert_eq!(tree.read(&format!("{POLICY}/scaling_max_freq")), "2000000");
}

#[test]
fn a_package_without_a_table_takes_a_range_and_both_of_its_limits() {
    let tree = Tree::new();
    let clocks = [
        ("scaling_governor", "powersave"),
        ("cpuinfo_min_freq", "400000"),
        ("cpuinfo_max_freq", "4450000"),
        ("scaling_min_freq", "400000"),
        ("scaling_max_freq", "4450000"),
    ];
    tree.write("devices/system/cpu/cpu0/cpufreq", &clocks);
    tree.write(
        "devices/system/cpu/cpu0/topology",
        &[("physical_package_id", "1")],
    );
    let zone = |number| format!("class/powercap/intel-rapl:{number}");
    for number in [0, 1] {
        let name = format!("package-{number}");
        let limits = [
            ("constraint_0_power_limit_uw", "28000000"),
            ("constraint_1_power_limit_uw", "64000000"),
            ("constraint_0_max_power_uw", "28000000"),
        ];
        tree.write(&zone(number), &[("name", &name), ("enabled", "1")]);
        tree.write(&zone(number), &limits);
    }
    let limits = |number| {
        [0, 1].map(|limit| {
            tree.read(&format!(
                "{}/constraint_{limit}_power_limit_uw",
                zone(number)
            ))
        })
    };
    let mut controls = Controls::new(&tree.options());
    assert_eq!(
        controls.offered(Control::CpuClock, LITTLE).unwrap(),
        ["4400", "3600", "2800", "2000", "1200", "400"]
    );
    assert_mentions(
        &controls
            .check(Control::PowerLimit, "30", LITTLE)
            .unwrap_err(),
        "7 to 28",
    );
    controls.set(Control::PowerLimit, "12.5", LITTLE).unwrap();
    assert_eq!(
        [limits(0), limits(1)],
        [["28000000", "64000000"], ["12500000", "12500000"]]
    );
    drop(controls);
    assert_eq!(limits(1), limits(0));
}

#[test]
fn a_card_is_set_put_back_and_refused_through_nvml() {
    if !wattmatch_testing::has_program("cc") {
        return;
    }
    let tree = Tree::new();
    let gpu = Gpu::Device(GpuDevice {
        vendor_id: GpuDevice::NVIDIA,
        ..GpuDevice::default()
    });
    let options = Options {
        gpu,
        ..tree.options()
    };
    let target = Target {
        cpus: &[0],
        uses_gpu: true,
    };
    let uuid = "GPU-stand-in";
    let state = || {
        with_card(uuid, |card| {
            Ok([card.clock_info(Clock::SM)?, card.power_management_limit()?])
        })
        .unwrap()
    };
    let changed = || {
        let mut controls = Controls::new(&options);
        assert_eq!(
            controls.offered(Control::GpuClock, target).unwrap(),
            ["1980", "1410", "345"]
        );
        assert_eq!(
            controls.offered(Control::PowerLimit, target).unwrap(),
            ["700", "600", "500", "400", "300", "200"]
        );
        controls.set(Control::GpuClock, "1410", target).unwrap();
        controls.set(Control::PowerLimit, "350", target).unwrap();
        assert_eq!(state(), [1410, 350_000]);
        controls
    };
    drop(changed());
    assert_eq!(state(), [1980, 700_000]);
    kill(&tree, changed());
    assert!(next_start(&tree).is_empty() && state() == [1980, 700_000]);

    let refusal = || {
        Controls::new(&options)
            .claim(&[(Control::GpuClock, target)])
            .unwrap_err()
            .to_string()
    };
    Setting::Clock(uuid).write("345").unwrap();
    assert_mentions(&refusal(), "already set");
    assert_eq!(state()[0], 345);
    Setting::Clock(uuid).write(crate::nvml::UNLOCKED).unwrap();
    Setting::PowerLimit(uuid).write("1").unwrap_err();
    assert_mentions(&refusal(), "sudo");
}
