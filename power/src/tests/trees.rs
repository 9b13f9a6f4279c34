//! Finding sensors in sysfs trees, and reading their units.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::Path;

use super::{Tree, assert_mentions, assert_near, mean_watts, rails, window};
use crate::trace::Observation;
use crate::{Coverage, Gpu, Options, Sampler, clock, sensors, sysfs};

/// Polls the tree's sensors by hand. Each call of the result gives every rail's watts or joules.
fn poller(tree: &Tree) -> impl FnMut() -> Vec<Result<f64, String>> + use<> {
    let options = tree.options();
    let mut found = sensors::open(&options).unwrap().found;
    move || {
        let mut values = Vec::new();
        for (_, sensor) in &mut found {
            sensor.poll(&mut |_, observation| {
                values.push(match observation {
                    Observation::Point(point) => Ok((point.value * 1e6).round() / 1e6),
                    Observation::Alive(_) => Err("nothing new".into()),
                    Observation::Failed(_, reason) => Err(reason),
                });
            });
        }
        values
    }
}

pub(super) fn watts(tree: &Tree) -> Vec<f64> {
    poller(tree)().into_iter().map(Result::unwrap).collect()
}

/// Even root cannot read a folder as a file.
pub(super) fn make_unreadable(tree: &Tree, file: &str) {
    fs::remove_file(tree.path(file)).unwrap();
    fs::create_dir(tree.path(file)).unwrap();
}

#[test]
fn a_machine_without_sensors_says_so() {
    let tree = Tree::new();
    // As on an XU4, where the driver loads and finds no chip.
    tree.write("bus/i2c/drivers/INA231", &[("uevent", "")]);
    let sampler = tree.sampler();
    assert_eq!((sampler.resolution(), sampler.problems()), (None, vec![]));
    assert_eq!(sampler.coverage(true), Coverage::None);
    assert_mentions(&sampler.scope(), "no power sensor");
    assert_eq!(
        sampler.steady(0.0, 1.0).total(),
        Err("no power sensor".into())
    );
}

#[test]
fn a_denied_file_comes_with_its_remedy() {
    let message = sysfs::unreadable(
        Path::new("/sys/a b/energy_uj"),
        &ErrorKind::PermissionDenied.into(),
    );
    assert_mentions(&message, "sudo chmod a+r '/sys/a b/energy_uj'");
}

fn hardkernel_chip(tree: &Tree, address: &str, name: &str, watts: &str) {
    let files = [
        ("sensor_name", name),
        ("enable", "1"),
        ("update_period", "20000 usec"),
        ("sensor_W", watts),
        ("sensor_V", "1.000000"),
    ];
    tree.write(&format!("bus/i2c/drivers/INA231/{address}"), &files);
}

#[test]
fn hardkernel_rails_are_known_by_name_and_spikes_are_gaps() {
    let tree = Tree::new();
    hardkernel_chip(&tree, "0-0040", "sensor_arm", "2.564000");
    hardkernel_chip(&tree, "0-0044", "sensor_kfc", "0.160000");
    hardkernel_chip(&tree, "0-0045", "sensor_g3d", "0.140000");
    assert_eq!(watts(&tree), [2.564, 0.16, 0.14]);
    let sampler = tree.sampler();
    assert_eq!(rails(&sampler), "a15 a7 gpu");
    assert_near(sampler.sensors()[0].update_period_s, 0.02, 1e-9);
    assert_eq!(sampler.coverage(true), Coverage::Full);

    let mut poll = poller(&tree);
    for (text, reason) in [
        ("17.950000", "range"),
        ("", "not a number"),
        ("nan", "not a number"),
        ("0.000000", "zero"),
    ] {
        tree.write(
            "bus/i2c/drivers/INA231/0-0040",
            &[("sensor_W", text), ("sensor_V", "0.000000")],
        );
        assert_mentions(poll()[0].as_ref().unwrap_err(), reason);
    }
}

#[test]
fn a_zero_with_a_voltage_is_real_once_the_sensor_has_settled() {
    let tree = Tree::new();
    hardkernel_chip(&tree, "2-0040", "sensor_arm", "0.000000");
    let mut poll = poller(&tree);
    clock::sleep(0.1);
    assert_eq!(poll(), [Ok(0.0)]);
    hardkernel_chip(&tree, "2-0040", "sensor_arm", "1.000000");
    assert_eq!(poll(), [Ok(1.0)]);
    hardkernel_chip(&tree, "2-0040", "sensor_arm", "0.000000");
    assert_eq!(poll(), [Ok(0.0)]);
}

#[test]
fn an_unreadable_rail_is_named_and_narrows_the_coverage() {
    let tree = Tree::new();
    hardkernel_chip(&tree, "4-0040", "sensor_arm", "2.000000");
    hardkernel_chip(&tree, "4-0045", "sensor_kfc", "0.200000");
    make_unreadable(&tree, "bus/i2c/drivers/INA231/4-0045/sensor_W");
    let sampler = tree.sampler();
    assert_mentions(&sampler.problems()[0], "4-0045/sensor_W");
    assert_eq!(sampler.coverage(false), Coverage::Partial);
}

fn mainline_xu3() -> Tree {
    let tree = Tree::new();
    tree.write("class/hwmon/hwmon0", &[("name", "pwmfan")]);
    for (n, address, milliamperes) in [
        (1, "0045", "160"),
        (2, "0041", "25"),
        (3, "0040", "2000"),
        (10, "0044", "-2"),
    ] {
        let folder = format!("class/hwmon/hwmon{n}");
        let files = [
            ("name", "ina231"),
            ("update_interval", "35"),
            ("in0_input", "7"),
            ("in1_input", "1200"),
            ("curr1_input", milliamperes),
            ("power1_input", "25000"),
        ];
        tree.write(&folder, &files);
        tree.write(&format!("devices/i2c-0/0-{address}"), &[]);
        symlink(
            tree.path(&format!("devices/i2c-0/0-{address}")),
            tree.path(&folder).join("device"),
        )
        .unwrap();
    }
    tree
}

#[test]
fn mainline_ina231_rails_are_known_by_address_on_an_xu3_only() {
    let tree = mainline_xu3();
    let elsewhere = tree.sampler();
    assert_eq!(
        rails(&elsewhere),
        "[ina231-0-0045] [ina231-0-0041] [ina231-0-0040] [ina231-0-0044]"
    );
    assert_mentions(&elsewhere.scope(), "no total");
    assert_eq!(elsewhere.coverage(false), Coverage::None);

    tree.write(
        "firmware/devicetree/base",
        &[("compatible", "Hardkernel,odroid-xu3\0samsung,exynos5800\0")],
    );
    assert_eq!(watts(&tree), [2.4, 0.192, 0.0, 0.03]);
    let sampler = tree.sampler();
    assert_eq!(rails(&sampler), "a15 a7 gpu memory");
    assert_near(mean_watts(&sampler), 2.622, 1e-6);

    fs::remove_file(tree.path("class/hwmon/hwmon2/curr1_input")).unwrap();
    let (energy, _) = window(&sampler);
    assert_mentions(energy.rails[3].joules.as_ref().unwrap_err(), "sensor lost");
    assert!(energy.total().is_err());
}

#[test]
fn a_mainline_xu3_gets_an_interval_without_gaps_until_its_last_user_ends() {
    let tree = mainline_xu3();
    tree.write(
        "firmware/devicetree/base",
        &[("compatible", "hardkernel,odroid-xu3")],
    );
    tree.write("class/hwmon/hwmon2", &[("update_interval", "9")]);
    let intervals = || [1, 2].map(|n| tree.read(&format!("class/hwmon/hwmon{n}/update_interval")));
    let (first, second) = (tree.sampler(), tree.sampler());
    assert_near(first.sensors()[0].update_period_s, 0.282, 1e-9);
    drop(first);
    assert_eq!(intervals(), ["282", "282"]);
    drop(second);
    assert_eq!(intervals(), ["35", "9"]);

    // Without leave to change it, the readings are still used.
    fs::remove_dir_all(tree.path("state")).unwrap();
    tree.write("", &[("state", "a file")]);
    let sampler = tree.sampler();
    assert_mentions(&sampler.hints()[0], "phases under 0.4 s");
    assert_eq!(
        (sampler.problems(), sampler.coverage(true)),
        (vec![], Coverage::Full)
    );
}

#[test]
fn a_user_can_name_the_rails_of_the_total() {
    let tree = mainline_xu3();
    let named = tree.sampler_with(Gpu::None, &["ina231-0-0040", "ina231-0-0041"]);
    assert_eq!(named.coverage(true), Coverage::Full);
    assert_near(mean_watts(&named), 2.43, 1e-6);

    tree.write(
        "firmware/devicetree/base",
        &[("compatible", "hardkernel,odroid-xu3")],
    );
    let part = tree.sampler_with(Gpu::None, &["gpu"]);
    assert_eq!(
        (rails(&part), part.coverage(false)),
        ("[a15] [a7] gpu [memory]".into(), Coverage::Partial)
    );
    let wrong = Sampler::start(&Options {
        rails: vec!["A15".into()],
        ..tree.options()
    });
    assert_mentions(
        &wrong.err().unwrap().to_string(),
        "no rail `A15`; there are a15, a7, gpu, memory",
    );
}

#[test]
fn other_hwmon_rails_count_only_when_alone() {
    let tree = Tree::new();
    let files = [
        ("name", "pmbus"),
        ("update_interval", "50"),
        ("power1_label", "PPT"),
        ("power1_average", "35000000"),
        ("power1_input", "90000000"),
        ("power1_cap", "200000000"),
    ];
    tree.write("class/hwmon/hwmon0", &files);
    tree.write(
        "class/hwmon/hwmon1",
        &[("name", "BAT0"), ("power1_input", "9000000")],
    );
    tree.write("class/hwmon/hwmon1/device", &[]);
    tree.write("class/power_supply", &[]);
    symlink(
        tree.path("class/power_supply"),
        tree.path("class/hwmon/hwmon1/device/subsystem"),
    )
    .unwrap();
    assert_eq!(watts(&tree), [35.0]);
    let alone = tree.sampler();
    assert_eq!(rails(&alone), "pmbus-PPT");
    assert_eq!(
        [false, true].map(|gpu| alone.coverage(gpu)),
        [Coverage::Partial; 2]
    );
    zone(&tree, "intel-rapl:0", "package-0", 1);
    assert_eq!(rails(&tree.sampler()), "package-0 [pmbus-PPT]");
}

#[test]
fn an_hwmon_counter_is_preferred_to_its_power_file() {
    let tree = Tree::new();
    tree.write(
        "class/hwmon/hwmon0",
        &[
            ("name", "scmi"),
            ("energy1_input", "5"),
            ("power1_input", "7"),
        ],
    );
    let sampler = tree.sampler();
    assert_eq!(rails(&sampler), "scmi-energy1");
    assert_eq!(sampler.coverage(false), Coverage::Partial);
}

pub(super) fn zone(tree: &Tree, id: &str, name: &str, microjoules: u64) {
    let range = if name == "dram" {
        "65712999613"
    } else {
        "262143328850"
    };
    let files = [
        ("name", name),
        ("enabled", "0"),
        ("energy_uj", &microjoules.to_string()),
        ("max_energy_range_uj", range),
    ];
    tree.write(&format!("class/powercap/{id}"), &files);
}

#[test]
fn rapl_counts_each_package_and_its_memory_once() {
    let tree = Tree::new();
    tree.write("class/powercap/intel-rapl", &[("enabled", "1")]);
    zone(&tree, "intel-rapl:0", "package-0", 1);
    zone(&tree, "intel-rapl:0/intel-rapl:0:0", "core", 2);
    zone(&tree, "intel-rapl:0:0", "core", 2);
    zone(&tree, "intel-rapl:0:1", "dram", 3);
    zone(&tree, "intel-rapl:1", "psys", 4);
    zone(&tree, "intel-rapl:a", "package-1", 5);
    zone(&tree, "intel-rapl:a/intel-rapl:a:0", "dram", 6);
    zone(&tree, "intel-rapl-mmio:0", "package-0", 7);
    zone(&tree, "intel-rapl-mmio:0:0", "dram", 8);
    let sampler = tree.sampler();
    assert_eq!(
        rails(&sampler),
        "package-0 [core-0] dram-0 [psys] package-1 dram-1"
    );
    assert_eq!(
        [false, true].map(|gpu| sampler.coverage(gpu)),
        [Coverage::Full, Coverage::Partial]
    );
    // These counters never move.
    assert_mentions(&window(&sampler).0.total().unwrap_err(), "stood still");

    make_unreadable(&tree, "class/powercap/intel-rapl:a/energy_uj");
    let sampler = tree.sampler();
    assert_mentions(&sampler.problems()[0], "intel-rapl:a/energy_uj");
    assert_eq!(sampler.coverage(false), Coverage::Partial);
}

#[test]
fn rapl_dies_that_mirror_one_counter_count_once() {
    let tree = Tree::new();
    zone(&tree, "intel-rapl:0", "package-0-die-0", 1000);
    zone(&tree, "intel-rapl:1", "package-0-die-1", 1000);
    zone(&tree, "intel-rapl:2", "package-1-die-0", 1000);
    zone(&tree, "intel-rapl:3", "package-1-die-1", 2000);
    assert_eq!(
        rails(&tree.sampler()),
        "package-0-die-0 package-1-die-0 package-1-die-1"
    );
}

#[test]
fn rapl_wraps_use_each_zones_range_and_survive_a_failed_read() {
    let tree = Tree::new();
    let set = |package, dram| {
        zone(&tree, "intel-rapl:0", "package-0", package);
        zone(&tree, "intel-rapl:0:0", "dram", dram);
    };
    set(262_142_328_850, 65_712_499_613);
    let mut poll = poller(&tree);
    poll();
    tree.write("class/powercap/intel-rapl:0", &[("energy_uj", "")]);
    assert_mentions(poll()[0].as_ref().unwrap_err(), "not a number");
    // A poll that is held up gives no point, but its energy goes into the next.
    let counted = (0..100).find_map(|extra| {
        set(2_000_000 + extra, 250_000 + extra);
        poll().into_iter().collect::<Result<Vec<_>, _>>().ok()
    });
    let counted = counted.unwrap();
    assert_near(counted[0], 3.0, 1e-3);
    assert_near(counted[1], 0.75, 1e-3);
}

/// Three rails to a chip; rail `n` of them all draws `n + 1` watts.
pub(super) fn jetson(names: &[&str], hwmon: bool) -> Tree {
    let tree = Tree::new();
    for (index, name) in names.iter().enumerate() {
        let (chip, n) = (index / 3, index % 3);
        if hwmon {
            let [label, volts, current] = ["in#_label", "in#_input", "curr#_input"]
                .map(|file| file.replace('#', &(n + 1).to_string()));
            let files = [
                (&*label, *name),
                (&volts, "5000"),
                (&current, &(200 * (index + 1)).to_string()),
                ("update_interval", "1"),
                ("in7_label", "sum of shunt voltages"),
                ("in7_input", "9"),
                ("curr4_input", "9"),
            ];
            tree.write(
                &format!(
                    "bus/i2c/drivers/ina3221/1-004{chip}/hwmon/hwmon{}",
                    chip + 3
                ),
                &files,
            );
        } else {
            let [label, power, delay] = ["rail_name_#", "in_power#_input", "polling_delay_#"]
                .map(|file| file.replace('#', &n.to_string()));
            let files = [
                (&*label, *name),
                (&power, &(1000 * (index + 1)).to_string()),
                (&delay, "0 ms"),
            ];
            tree.write(
                &format!("bus/i2c/drivers/ina3221x/6-004{chip}/iio:device{chip}"),
                &files,
            );
        }
    }
    tree
}

#[test]
fn each_jetson_totals_the_rails_that_do_not_overlap() {
    for board in [
        "POM_5V_IN [POM_5V_GPU] [POM_5V_CPU]",
        "VDD_IN [VDD_CPU_GPU_CV] [VDD_SOC]",
        "[VDD_SYS_GPU] VDD_IN [VDD_SYS_CPU] VDD_MUX",
        "GPU CPU SOC CV VDDRQ SYS5V",
        "VDD_GPU_SOC VDD_CPU_CV VIN_SYS_5V0 [VDDQ_VDD2_1V8AO]",
        "VDD_GPU VDD_CPU_SOC_MSS VIN_SYS_5V0",
    ] {
        for hwmon in [false, true] {
            let mut names: Vec<_> = board
                .split(' ')
                .map(|n| n.trim_matches(['[', ']']))
                .collect();
            let expected: Vec<_> = (1..=names.len()).map(|n| n as f64).collect();
            names.push("NC");
            let tree = jetson(&names, hwmon);
            assert_eq!(watts(&tree), expected);
            let sampler = tree.sampler();
            assert_eq!(rails(&sampler), board);
            assert_eq!(sampler.coverage(true), Coverage::Full);
        }
    }
}

#[test]
fn a_jetson_with_unknown_or_unreadable_rails_claims_no_full_total() {
    assert_eq!(rails(&jetson(&["A", "B"], true).sampler()), "[A] [B]");
    let tree = jetson(&["VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"], true);
    make_unreadable(
        &tree,
        "bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon3/curr2_input",
    );
    let sampler = tree.sampler();
    assert_mentions(&sampler.problems()[0], "curr2_input");
    assert_eq!(sampler.coverage(true), Coverage::Partial);
}

#[test]
fn an_orins_averaging_is_waited_out_however_its_driver_states_it() {
    for interval in ["1", "0", "430"] {
        let tree = jetson(&["VDD_IN"], true);
        let files = [("samples", "512"), ("update_interval", interval)];
        tree.write("bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon3", &files);
        let sampler = tree.sampler();
        let lag = sampler.resolution().unwrap().lag_s;
        assert!((6.0 * 0.43..3.3).contains(&lag), "{lag}");
        assert_near(sampler.sensors()[0].update_period_s, 0.035, 1e-9);
    }
}

#[test]
fn a_thors_total_is_its_ina238() {
    let tree = jetson(&["VDD_GPU", "VDD_CPU_SOC_MSS", "VIN_SYS_5V0"], true);
    let files = [
        ("name", "ina238"),
        ("in1_input", "20000"),
        ("curr1_input", "1100"),
        ("power1_input", "22000000"),
    ];
    tree.write("class/hwmon/hwmon5", &files);
    let sampler = tree.sampler();
    assert_eq!(
        rails(&sampler),
        "VIN [VDD_GPU] [VDD_CPU_SOC_MSS] [VIN_SYS_5V0]"
    );
    assert_eq!(watts(&tree), [22.0, 1.0, 2.0, 3.0]);
    assert_eq!(sampler.coverage(true), Coverage::Full);
}
