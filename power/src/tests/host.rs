//! Cores, governors, temperature, clocks and throttling.

use super::{Tree, assert_near, eventually, mean_watts};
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
    history.push(gauges.read_with(1.0, ""));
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
    assert_eq!(
        groups,
        [
            "cpu0-3 performance",
            "cpu4-7 performance",
            "11800000.mali performance"
        ]
    );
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
        // The cores of a cluster share their policy.
        cpu_mhz: Some(900.0),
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

#[test]
fn a_hybrid_processor_names_its_kinds_of_core() {
    let tree = Tree::new();
    for core in 0..6 {
        let khz = if core < 4 { "4400000" } else { "4000000" };
        tree.write(
            &format!("devices/system/cpu/cpu{core}/cpufreq"),
            &[("cpuinfo_max_freq", khz)],
        );
    }
    tree.write("devices/cpu_core", &[("cpus", "0-2,3")]);
    tree.write("devices/cpu_atom", &[("cpus", "4-5")]);
    let host = Host::probe_cores(tree.root(), &[1, 2, 3, 4, 5]);
    assert_eq!(
        (host.fast_cpus, host.slow_cpus),
        (vec![1, 2, 3], vec![4, 5])
    );
    assert!(Host::probe_cores(tree.root(), &[4, 5]).fast_cpus.is_empty());
}

#[test]
fn the_clock_is_that_of_the_cores_at_work() {
    for cores in [4, 64] {
        let tree = Tree::new();
        for core in 0..cores {
            let khz = if core == 2 { "4800000" } else { "800000" };
            tree.write(
                &format!("devices/system/cpu/cpu{core}/cpufreq"),
                &[("scaling_cur_freq", khz)],
            );
        }
        let stat = |ticks: u32| -> String {
            let line = |core| match core {
                2 => format!("cpu2 {ticks} 0 0 0 0 0 0 0 0 0\n"),
                _ => format!("cpu{core} {} 0 0 {ticks} 0 0 0 0 0 0\n", ticks / 25),
            };
            format!(
                "cpu  1 2 3 4 5 6 7 8 0 0\n{}intr 5\n",
                String::from_iter((0..cores).map(line))
            )
        };
        let mut files = ConditionFiles::find(tree.root(), Host::default());
        let mut history = files.history();
        for (time, ticks) in [(0.0, 100), (1.0, 125)] {
            history.push(files.read_with(time, &stat(ticks)));
        }
        assert_eq!(history.conditions(0.5, 1.5, &[]).cpu_mhz, Some(4800.0));
        // Of many cores, the idle ones are not woken to be asked.
        assert_eq!(
            history.conditions(0.5, 1.5, &[0, 1]).cpu_mhz,
            (cores == 4).then_some(800.0)
        );
    }
}

#[test]
fn a_clock_that_is_slow_to_read_does_not_hold_up_the_sensors() {
    let tree = Tree::new();
    let _board = Xu3::with_period(tree.root(), 0.06, |_| [1.0; 4]);
    // A pipe that nobody writes to blocks its reader, as a stale `scaling_cur_freq` does.
    let pipe = tree.path("devices/system/cpu/cpu0/cpufreq/scaling_cur_freq");
    std::fs::remove_file(&pipe).unwrap();
    rustix::fs::mkfifoat(rustix::fs::CWD, &pipe, rustix::fs::Mode::RWXU).unwrap();
    let sampler = tree.sampler();
    let writer = std::fs::File::options().write(true).open(&pipe).unwrap();
    std::fs::remove_file(&pipe).unwrap();
    assert_near(mean_watts(&sampler), 4.0, 1e-6);
    drop(writer);
}

#[test]
fn power_limits_and_over_current_events_are_throttling() {
    for (folder, file) in [
        (
            "devices/system/cpu/cpu0/thermal_throttle",
            "package_power_limit_count",
        ),
        ("class/hwmon/hwmon4", "oc3_event_cnt"),
    ] {
        let tree = Tree::new();
        tree.write(folder, &[(file, "3")]);
        assert_eq!(after(&tree, || {}).throttled, Some(false));
        assert_eq!(
            after(&tree, || tree.write(folder, &[(file, "4")])).throttled,
            Some(true)
        );
    }
    for (watts, is_held) in [(12.0, false), (27.9, true), (40.0, false)] {
        let tree = Tree::new();
        let zone = "class/powercap/intel-rapl:0";
        let limits = [
            ("constraint_0_power_limit_uw", "28000000"),
            ("constraint_1_power_limit_uw", "64000000"),
        ];
        tree.write(
            zone,
            &[
                ("name", "package-0"),
                ("enabled", "1"),
                limits[0],
                limits[1],
            ],
        );
        let mut files = ConditionFiles::find(tree.root(), Host::default());
        let mut history = files.history();
        for time in [0.0, 0.25, 0.5, 0.75, 1.0] {
            tree.write(
                zone,
                &[("energy_uj", &format!("{:.0}", watts * time * 1e6))],
            );
            history.push(files.read_with(time, ""));
        }
        assert_eq!(history.conditions(0.0, 1.0, &[]).throttled, Some(is_held));
    }
}

#[test]
fn a_thors_gpu_clock_is_found() {
    let tree = Tree::new();
    tree.write("class/devfreq/gpu-nvd-0", &[("cur_freq", "315000000")]);
    tree.write("class/devfreq/gpu-gpc-0", &[("cur_freq", "1575000000")]);
    assert_eq!(after(&tree, || {}).gpu_mhz, Some(1575.0));
}
