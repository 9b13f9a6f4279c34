//! `wattmatch doctor`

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
        "cpu7: the ondemand",
        "echo performance",
        "83 °C",
        "holding a clock down",
    ] {
        assert!(noise.contains(words), "no {words:?} in {noise}");
    }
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
