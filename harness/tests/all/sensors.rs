//! The step test, and the rails of the total, on other machines than the XU3.

use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use crate::energy::worker_is_busy;
use crate::support::{Lab, SMALL, number};

const ORIN: &str = "sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1";

/// Runs the program on an Orin that draws 3 W, or 7 W while the worker works, behind a first-order
/// filter of 0.43 s that no file declares. Returns what it said.
fn on_orin(lab: &Lab, arguments: &str) -> String {
    for (file, text) in [
        ("in1_label", "VDD_IN"),
        ("in1_input", "5000"),
        ("curr1_input", "600"),
        ("update_interval", "1"),
    ] {
        lab.write(&format!("{ORIN}/{file}"), text);
    }
    let parent = AtomicU32::new(0);
    let mut command = lab.command(arguments);
    let child = command
        .stderr(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    parent.store(child.id(), Ordering::Relaxed);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let (mut watts, mut last) = (3.0, Instant::now());
            while let pid @ 1.. = parent.load(Ordering::Relaxed) {
                std::thread::sleep(Duration::from_millis(5));
                let power = if worker_is_busy(pid) { 7.0 } else { 3.0 };
                let elapsed = std::mem::replace(&mut last, Instant::now()).elapsed();
                watts = power + (watts - power) * (-elapsed.as_secs_f64() / 0.43).exp();
                lab.write("draft", format!("{:.0}", watts * 200.0));
                std::fs::rename(lab.path("draft"), lab.path(ORIN).join("curr1_input")).unwrap();
            }
        });
        let output = child.wait_with_output().unwrap();
        parent.store(0, Ordering::Relaxed);
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{said}");
        said
    })
}

#[test]
fn a_slow_sensor_is_tested_once_and_then_waited_out() {
    if !wattmatch_testing::has_time() {
        return;
    }
    let lab = Lab::new();
    let run =
        format!("run {SMALL} --engine dfc-cpu --sysfs-root sys --no-report --repeats 2 --out");
    assert!(on_orin(&lab, &format!("{run} first")).contains("Testing how the sensors"));
    assert!(!on_orin(&lab, &format!("{run} second")).contains("Testing how the sensors"));
    let mut rows = [
        lab.rows("first/samples.csv"),
        lab.rows("second/samples.csv"),
    ]
    .concat();
    rows.retain(|row| !row["energy_j"].is_empty());
    assert!(!rows.is_empty());
    for row in rows {
        let watts = number(&row, "energy_j") / number(&row, "total_ms") * 1e3;
        println!("{watts} W");
        assert!((watts / 7.0 - 1.0).abs() < 0.02, "{watts} W");
    }
    let sensor = &lab.json("second/run.json")["machines"][0]["sensors"][0];
    let found = |key: &str| sensor["step_test"][key].as_f64().unwrap();
    assert!(
        (0.25..0.45).contains(&found("lag_s")) && (3.8..4.2).contains(&found("step_w")),
        "{sensor}"
    );
    assert!(sensor["lag_s"].as_f64().unwrap() > found("settling_s"));
    assert!(
        lab.ok("doctor --sysfs-root sys")
            .stdout
            .contains("W on VDD_IN showed after")
    );
}

#[test]
fn rails_keep_their_energy_without_a_total_and_can_be_named_as_one() {
    let lab = Lab::new();
    for (chip, microwatts) in [(0, "2000000"), (1, "500000")] {
        for (file, text) in [
            ("name", "pmbus"),
            ("update_interval", "20"),
            ("power1_input", microwatts),
            ("power1_label", &format!("pout{chip}")),
        ] {
            lab.write(&format!("sys/class/hwmon/hwmon{chip}/{file}"), text);
        }
    }
    let run = format!(
        "run {SMALL} --engine dfc-cpu --no-step-test --sysfs-root sys --no-report --repeats 4"
    );
    assert!(
        lab.ok(&format!("{run} --out apart"))
            .stderr
            .contains("--rails names")
    );
    assert!(
        lab.rows("apart/samples.csv")
            .iter()
            .all(|row| row["energy_j"].is_empty())
    );
    let mut phases = lab.rows("apart/phases.csv");
    phases.retain(|row| {
        row["phase"] == "match" && row["rail"] == "pmbus-pout1" && !row["energy_j"].is_empty()
    });
    let watts = number(&phases[0], "energy_j")
        / (number(&phases[0], "end_s") - number(&phases[0], "start_s"));
    assert!((watts - 0.5).abs() < 1e-3);

    lab.ok(&format!(
        "{run} --rails pmbus-pout0,pmbus-pout1 --out named"
    ));
    let rows = lab.rows("named/samples.csv");
    let row = rows.iter().find(|row| !row["energy_j"].is_empty()).unwrap();
    assert!((number(row, "energy_j") / number(row, "total_ms") * 1e3 - 2.5).abs() < 1e-3);
    lab.fails(
        &format!("{run} --rails pmbus-pout0 --out named"),
        2,
        &["Sensors' total"],
    );
    lab.fails(
        &format!("{run} --rails vin --out other"),
        2,
        &["no rail `vin`", "pmbus-pout0"],
    );
}

#[test]
fn a_raspberry_pi_5_gives_its_rails_and_its_throttling_through_its_firmware() {
    if !wattmatch_testing::has_time() {
        return;
    }
    let lab = Lab::new();
    lab.write(
        "sys/firmware/devicetree/base/compatible",
        "raspberrypi,5-model-b\0brcm,bcm2712\0",
    );
    lab.write(
        "bin/vcgencmd",
        "#!/bin/sh
[ \"$1\" = get_throttled ] && echo throttled=0x50005 && exit
echo '   3V3_SYS_A current(1)=0.10000000A
  VDD_CORE_A current(7)=2.50000000A
   3V3_SYS_V volt(9)=3.30000000V
  VDD_CORE_V volt(15)=0.80000000V
     EXT5V_V volt(24)=5.10000000V'
",
    );
    std::fs::set_permissions(lab.path("bin/vcgencmd"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!(
        "{}:{}",
        lab.path("bin").display(),
        std::env::var("PATH").unwrap()
    );
    let run = format!(
        "run {SMALL} --engine dfc-cpu --no-step-test --sysfs-root sys --no-report --repeats 3 --out r"
    );
    assert!(
        lab.command(&run)
            .env("PATH", path)
            .output()
            .unwrap()
            .status
            .success()
    );
    let rows = lab.rows("r/samples.csv");
    let row = rows.iter().find(|row| !row["energy_j"].is_empty()).unwrap();
    assert!((number(row, "energy_j") / number(row, "total_ms") * 1e3 - 2.33).abs() < 1e-3);
    assert_eq!(
        (&*row["throttled"], &*row["energy_coverage"]),
        ("true", "full")
    );
}
