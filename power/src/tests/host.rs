//! Cores, governors, temperature, clocks and throttling.

use super::{Tree, eventually};
use crate::conditions::ConditionFiles;
use crate::mock::Xu3;
use crate::{Conditions, Host, allowed_cpus, now, pin_current_thread};

fn xu3() -> Tree {
    let tree = Tree::new();
    drop(Xu3::start(tree.root(), |_| [0.0; 4]));
    tree
}

/// The conditions of one poll after `change`, on the fast cores.
fn after(tree: &Tree, change: impl FnOnce()) -> Conditions {
    let mut gauges = ConditionFiles::find(tree.root(), Host::probe(Some(tree.root())));
    let mut history = gauges.history();
    change();
    history.push(gauges.read(1.0, &[]));
    history.conditions(0.5, 1.5, &[4, 5])
}

#[test]
fn an_xu3_has_fast_and_slow_cores_of_those_that_may_be_used() {
    let tree = xu3();
    let host = Host::probe_cores(tree.root(), &[0, 1, 2, 3, 4, 5, 7]);
    assert_eq!(
        (&*host.fast_cpus, &*host.slow_cpus),
        (&[4, 5, 7][..], &[0, 1, 2, 3][..])
    );
    let groups: Vec<_> = host
        .governors
        .iter()
        .map(|(cores, name)| format!("{cores} {name}"))
        .collect();
    assert_eq!(groups, ["cpu0-3 performance", "cpu4-7 performance"]);
    assert_eq!(
        (host.cool_to_c, host.temperature_c()),
        (Some(60.0), Some(52.0))
    );
    let small = Host::probe_cores(tree.root(), &[0, 1]);
    assert!(small.fast_cpus.is_empty() && small.slow_cpus.is_empty());
}

#[test]
fn a_pc_has_alike_cores_and_counts_its_thermal_events() {
    let tree = Tree::new();
    for (core, khz) in [(0, "4900000"), (1, "4700000")] {
        tree.write(
            &format!("devices/system/cpu/cpu{core}/cpufreq"),
            &[("cpuinfo_max_freq", khz)],
        );
    }
    tree.write(
        "class/thermal/thermal_zone0",
        &[("type", "iwlwifi_1"), ("temp", "90000")],
    );
    tree.write(
        "class/hwmon/hwmon1",
        &[("name", "k10temp"), ("temp1_input", "41500")],
    );
    let host = Host::probe_cores(tree.root(), &[0, 1]);
    assert_eq!(
        (host.fast_cpus.len(), host.cool_to_c, host.temperature_c()),
        (0, None, Some(41.5))
    );
    assert_eq!(after(&tree, || {}).throttled, None);
    let count = |n| {
        tree.write(
            "devices/system/cpu/cpu0/thermal_throttle",
            &[("package_throttle_count", n)],
        )
    };
    count("7");
    assert_eq!(after(&tree, || {}).throttled, Some(false));
    assert_eq!(after(&tree, || count("8")).throttled, Some(true));
}

#[test]
fn a_cooling_device_throttles_but_a_fan_does_not() {
    let tree = xu3();
    tree.write(
        "class/thermal/cooling_device1",
        &[("type", "pwm-fan"), ("cur_state", "3")],
    );
    let cool = Conditions {
        temperature_c: Some(52.0),
        cpu_mhz: Some(2000.0),
        gpu_mhz: Some(600.0),
        throttled: Some(false),
    };
    assert_eq!(after(&tree, || {}), cool);
    let hot = after(&tree, || {
        tree.write("class/thermal/cooling_device0", &[("cur_state", "2")])
    });
    assert_eq!(hot.throttled, Some(true));
}

#[test]
fn linux_3_10_has_files_of_its_own() {
    let tree = xu3();
    std::fs::remove_dir_all(tree.path("class")).unwrap();
    tree.write(
        "devices/10060000.tmu",
        &[("temp", "sensor0 : 55000\nsensor1 : 71000\nsensor4 : 50000")],
    );
    tree.write("devices/11800000.mali", &[("clock", "543")]);
    let files = [
        ("scaling_max_freq", "900000"),
        ("scaling_cur_freq", "900000"),
    ];
    let found = after(&tree, || {
        tree.write("devices/system/cpu/cpu4/cpufreq", &files)
    });
    let hot = Conditions {
        temperature_c: Some(71.0),
        cpu_mhz: Some(1450.0),
        gpu_mhz: Some(543.0),
        throttled: Some(true),
    };
    assert_eq!(found, hot);
}

#[test]
fn conditions_need_no_power_sensor_and_clocks_come_only_from_inside() {
    let tree = xu3();
    std::fs::remove_dir_all(tree.path("bus")).unwrap();
    let start = now();
    let sampler = tree.sampler();
    eventually(|| sampler.conditions(start, now(), &[]).cpu_mhz == Some(1700.0));
    eventually(|| {
        sampler
            .conditions(now() - 1e-9, now() - 1e-3, &[])
            .temperature_c
            == Some(52.0)
    });
    assert_eq!(sampler.conditions(start - 0.01, start, &[]).cpu_mhz, None);
}

#[test]
fn pinning_takes_the_cores_that_exist() {
    std::thread::spawn(|| {
        let allowed = allowed_cpus();
        let last = *allowed.last().unwrap();
        pin_current_thread(&[last, 1 << 20]).unwrap();
        assert_eq!(rustix::thread::sched_getcpu(), last);
        assert_eq!(allowed_cpus(), allowed);
        assert!(pin_current_thread(&[1 << 20]).is_err());
    })
    .join()
    .unwrap();
}
