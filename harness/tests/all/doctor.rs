//! `wattmatch doctor`

use std::os::unix::fs::symlink;

use wattmatch_power::mock::Xu3;

use crate::support::{Lab, has_opencl};

#[test]
fn a_board_gets_its_rails_and_a_mend_for_each_fault() {
    let lab = Lab::new();
    let _board = Xu3::with_period(&lab.path("sys"), 0.12, |_| [2.0, 0.25, 0.5, 0.25]);
    lab.write(
        "sys/devices/system/cpu/cpu7/cpufreq/scaling_governor",
        "ondemand\n",
    );
    lab.write("sys/class/thermal/thermal_zone0/temp", "83000\n");
    lab.write("sys/class/thermal/cooling_device0/cur_state", "2\n");
    lab.write("sys/class/devfreq/soc:bus-fsys/governor", "passive\n");
    lab.write(
        "sys/class/devfreq/soc:bus-wcore/governor",
        "simple_ondemand\n",
    );
    lab.write("sys/class/misc/mali0/dev", "10:60\n");
    let report = lab.ok("doctor --json --sysfs-root sys").json();
    let rails = report["rails"].as_array().unwrap();
    let names: Vec<_> = rails.iter().map(|rail| &rail["name"]).collect();
    assert_eq!(names, ["a15", "a7", "gpu", "memory"]);
    match rails[0]["watts"].as_f64() {
        Some(watts) => assert!((watts - 2.0).abs() < 0.01),
        None => assert!(
            report["sensors"]["problems"][0]
                .to_string()
                .contains("a15: gap")
        ),
    }
    let noise = report["noise"]["problems"].to_string();
    for words in [
        "cpu4-7: the ondemand",
        "echo performance",
        "83 °C",
        "soc:bus-wcore",
        "holding a clock down",
    ] {
        assert!(noise.contains(words), "no {words:?} in {noise}");
    }
    assert!(!noise.contains("bus-fsys"), "{noise}");
    if !report["devices"].to_string().contains("Mali") {
        assert!(
            report["opencl"]["problems"][0]
                .to_string()
                .contains("armocl.icd")
        );
    }
    assert_eq!(lab.read("sys/bus/i2c/drivers/INA231/3-0040/enable"), "0\n");
}

#[test]
fn a_sensor_that_cannot_be_read_is_named() {
    let lab = Lab::new();
    lab.write("sys/class/powercap/intel-rapl:0/name", "package-0\n");
    let text = lab.ok("doctor --sysfs-root sys").stdout;
    for words in [
        "! cannot read sys/class/powercap/intel-rapl:0/energy_uj",
        "--meter",
        "not real",
    ] {
        assert!(text.contains(words), "no {words:?} in\n{text}");
    }
    if cfg!(feature = "opencl") && has_opencl() {
        assert!(text.contains("(the default)"), "{text}");
    }
}

#[test]
fn a_bundle_holds_the_self_test_and_replays_the_board_without_its_owner() {
    let can_run = cfg!(feature = "opencl") && has_opencl() && wattmatch_testing::has_time();
    if !can_run || !wattmatch_testing::has_program("tar") {
        return;
    }
    // The mainline driver's rails are known only by where their links lead.
    let lab = Lab::new();
    lab.write(
        "sys/firmware/devicetree/base/compatible",
        "hardkernel,odroid-xu3\0",
    );
    lab.write("sys/firmware/devicetree/base/serial-number", "private");
    lab.write("sys/class/hwmon/.keep", "");
    for (n, address) in ["0040", "0041", "0044", "0045"].into_iter().enumerate() {
        let chip = format!("sys/devices/i2c-0/0-{address}/hwmon/hwmon{n}");
        for (file, text) in [
            ("name", "ina231"),
            ("update_interval", "35"),
            ("in1_input", "1000"),
            ("curr1_input", "500"),
        ] {
            lab.write(&format!("{chip}/{file}"), text);
        }
        symlink("../..", lab.path(&chip).join("device")).unwrap();
        symlink(
            lab.path(&chip),
            lab.path(&format!("sys/class/hwmon/hwmon{n}")),
        )
        .unwrap();
    }
    let root = lab.path("sys").display().to_string();
    let output = lab
        .command(&format!("doctor --bundle b.tar.gz --sysfs-root {root}"))
        .env("USER", "x86_64")
        .output()
        .unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    // These readings never move, and that is the only fault.
    assert_eq!(output.status.code(), Some(1), "{text}");
    assert!(
        text.contains("The self-test failed")
            && text.contains("! a test load did not show on INA231"),
        "{text}"
    );
    lab.fails("doctor --bundle b.tar.gz", 1, &["is there already"]);

    assert!(
        lab.command_of("tar", "xzf b.tar.gz")
            .status()
            .unwrap()
            .success()
    );
    let packed = lab.read("wattmatch-bundle/doctor.json");
    assert!(
        !packed.contains(&root) && !packed.contains("x86_64") && !packed.contains("uuid"),
        "{packed}"
    );
    assert!(
        !lab.path("wattmatch-bundle/sys/firmware/devicetree/base/serial-number")
            .exists()
    );
    let test = &lab.json("wattmatch-bundle/doctor.json")["self_test"];
    let problems = test["problems"].as_array().unwrap();
    // A test machine that compiles every kernel afresh, beside other tests, may run out of time.
    assert!(
        problems[1..]
            .iter()
            .all(|problem| problem.to_string().contains("time ran out")),
        "{test}"
    );
    assert!(
        test["found"].to_string().contains("variants are right"),
        "{test}"
    );

    std::fs::remove_dir_all(lab.path("sys")).unwrap();
    let replayed = lab
        .ok("doctor --json --sysfs-root wattmatch-bundle/sys")
        .json();
    assert_eq!(
        replayed["hardware"]["rails"],
        serde_json::json!(["a15", "a7", "gpu", "memory"])
    );
}
