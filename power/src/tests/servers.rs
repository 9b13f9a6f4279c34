//! ACPI's meters, RAPL through perf, and batteries.

use super::trees::{make_unreadable, watts, zone};
use super::{Tree, assert_mentions, assert_near, eventually, mean_watts, rails};
use crate::{Coverage, Gpu};

/// As `acpi_power_meter` lays it out: the class's folder has nothing but the link.
fn acpi_meter(tree: &Tree, number: u32, info: &str, microwatts: &str) {
    let device = format!("devices/LNXSYSTM:00/ACPI000D:0{number}");
    let files = [
        ("name", "power_meter"),
        ("power1_average", microwatts),
        ("power1_average_interval", "1000"),
        ("power1_average_interval_min", "50"),
        ("power1_is_battery", "0"),
        ("power1_oem_info", info),
    ];
    tree.write(&device, &files);
    tree.write(&format!("class/hwmon/hwmon{number}"), &[]);
    tree.link(&format!("class/hwmon/hwmon{number}/device"), &device);
}

#[test]
fn a_servers_meter_is_the_total_where_rapl_is_closed() {
    let tree = Tree::new();
    acpi_meter(&tree, 0, "Meter measures total domain", "312000000");
    zone(&tree, "intel-rapl:0", "package-0", 1);
    assert_eq!(rails(&tree.sampler()), "package-0 [power-meter]");
    make_unreadable(&tree, "class/powercap/intel-rapl:0/energy_uj");
    assert_eq!(watts(&tree), [312.0]);
    let sampler = tree.sampler();
    assert_eq!(
        (rails(&sampler), sampler.coverage(true)),
        ("power-meter".into(), Coverage::Full)
    );
    assert_eq!(
        tree.read("class/hwmon/hwmon0/device/power1_average_interval"),
        "1000"
    );
    assert!(sampler.resolution().unwrap().lag_s >= 3.0);
}

#[test]
fn graces_total_is_its_modules_or_else_its_sockets() {
    let tree = Tree::new();
    for (number, info) in [
        "Grace Power Socket 0",
        "CPU Power Socket 0",
        "SysIO Power Socket 0",
    ]
    .into_iter()
    .enumerate()
    {
        acpi_meter(&tree, number as u32 + 1, info, "40000000");
    }
    assert_eq!(rails(&tree.sampler()), "grace-0 [cpu-0] [sysio-0]");
    acpi_meter(&tree, 0, "Module Power Socket 0", "150000000");
    let interval = || tree.read("class/hwmon/hwmon0/device/power1_average_interval");
    let sampler = tree.sampler();
    assert_eq!(rails(&sampler), "module-0 [grace-0] [cpu-0] [sysio-0]");
    assert_eq!(
        (sampler.coverage(true), interval()),
        (Coverage::Full, "50".into())
    );
    drop(sampler);
    assert_eq!(interval(), "1000");
}

/// The kernel's own software counter of nanoseconds stands in for the processor's, as 10 W.
#[cfg(target_arch = "x86_64")]
#[test]
fn rapl_is_read_through_perf_where_powercap_is_closed() {
    let tree = Tree::new();
    zone(&tree, "intel-rapl:0", "package-0", 1);
    let cpu = crate::allowed_cpus()[0].to_string();
    tree.write(
        "bus/event_source/devices/power",
        &[("type", "1"), ("cpumask", &cpu)],
    );
    let events = [
        ("energy-pkg", "event=0x00"),
        ("energy-pkg.scale", "1.0e-8"),
        ("energy-cores", "event=0x00"),
        ("energy-cores.scale", "4e-9"),
    ];
    tree.write("bus/event_source/devices/power/events", &events);
    assert_eq!(tree.sampler().sensors()[0].name, "RAPL");
    make_unreadable(&tree, "class/powercap/intel-rapl:0/energy_uj");
    let sampler = tree.sampler();
    match sampler.hints() {
        [refusal] => {
            println!("this user may not open perf's events: {refusal}");
            assert_mentions(refusal, "perf_event_paranoid");
            assert_mentions(&sampler.problems()[0], "energy_uj");
        }
        _ => {
            assert_eq!(
                (rails(&sampler), sampler.problems()),
                ("package-0 [core-0]".into(), vec![])
            );
            assert_near(mean_watts(&sampler), 10.0, 0.02);
        }
    }
    // The kernel's dummy event counts nothing, as a virtual machine's RAPL may.
    let dummies = ["energy-pkg", "energy-cores"].map(|event| (event, "event=0x09"));
    tree.write("bus/event_source/devices/power/events", &dummies);
    assert!(tree.sampler().sensors().is_empty());
}

#[test]
fn a_battery_is_read_if_it_is_named_and_only_while_it_discharges() {
    let tree = Tree::new();
    let files = [
        ("type", "Battery"),
        ("status", "Discharging"),
        ("current_now", "-800000"),
        ("voltage_now", "12000000"),
    ];
    tree.write("class/power_supply/BAT0", &files);
    tree.write(
        "class/power_supply/hidpp_battery_0",
        &[files[0], files[1], ("scope", "Device")],
    );
    let unnamed = tree.sampler();
    assert!(unnamed.sensors().is_empty() && unnamed.hints().len() == 1);
    assert_mentions(&unnamed.hints()[0], "--rails BAT0");

    let named = tree.sampler_with(Gpu::None, &["BAT0"]);
    assert_eq!(named.coverage(true), Coverage::Full);
    assert_near(named.take_readings()[0].watts.unwrap().0, 9.6, 1e-9);
    tree.write("class/power_supply/BAT0", &[("status", "Charging")]);
    eventually(|| {
        named
            .take_readings()
            .iter()
            .any(|reading| reading.watts.is_none())
    });
}
