//! Clocks as parameters, on a mock ODROID-XU3.

use std::fs;
use std::os::unix::fs::{FileExt, symlink};
use std::process::Stdio;
use std::time::Duration;

use rand::{Rng, SeedableRng};
use wattmatch_power::mock::Xu3;
use wattmatch_testing::{has, has_program, has_time};

use crate::support::{Lab, SMALL, number};

const CPUS: &str = "sys/devices/system/cpu";
const MOCK: &str = "--sysfs-root sys --no-step-test";

/// Starts a board on which the first of this machine's cores is little, and the others are big.
fn board(lab: &Lab, power: impl FnMut(f64) -> [f64; 4] + Send + 'static) -> Xu3 {
    let board = Xu3::with_period(&lab.path("sys"), 0.06, power);
    (0..8).for_each(|core| fs::remove_dir_all(lab.path(&format!("{CPUS}/cpu{core}"))).unwrap());
    for (place, core) in wattmatch_power::allowed_cpus().into_iter().enumerate() {
        let folder = lab.path(&format!("{CPUS}/cpu{core}"));
        fs::create_dir(&folder).unwrap();
        symlink(
            if place == 0 {
                "../cpufreq/policy0"
            } else {
                "../cpufreq/policy4"
            },
            folder.join("cpufreq"),
        )
        .unwrap();
    }
    board
}

fn has_two_cores() -> bool {
    has("two cores", || wattmatch_power::allowed_cpus().len() > 1)
}

fn settings(lab: &Lab) -> Vec<String> {
    let of = |policy| {
        ["min_freq", "max_freq", "governor"]
            .map(|file| format!("{CPUS}/cpufreq/policy{policy}/scaling_{file}"))
    };
    let gpu =
        ["min_freq", "max_freq"].map(|file| format!("sys/class/devfreq/11800000.mali/{file}"));
    of(0)
        .iter()
        .chain(&of(4))
        .chain(&gpu)
        .map(|file| lab.read(file))
        .collect()
}

/// Takes 700 cycles a byte on a little core and 300 on a big one, and counts its busy seconds in a file.
const MODEL: &str = r#"
import struct
folder = f"sys/devices/system/cpu/cpu{min(os.sched_getaffinity(0))}/cpufreq"
big = os.readlink(folder).endswith("4")
meter = os.open("busy", os.O_RDWR)
def work(size):
    seconds = size * (300 if big else 700) / (int(open(folder + "/scaling_cur_freq").read()) * 1e3)
    time.sleep(seconds)
    before, = struct.unpack("d", os.pread(meter, 8, 8 * big))
    os.pwrite(meter, struct.pack("d", before + seconds), 8 * big)
"#;

/// The watts of a cluster at rest, and what work adds, which grows with the clock and the voltage's square.
fn watts(is_big: bool, mhz: f64) -> [f64; 2] {
    let ghz = mhz / 1e3;
    let cost = ghz * (0.9 + 0.2 * ghz).powi(2);
    if is_big {
        [0.2 + 0.1 * ghz, 2.0 * cost]
    } else {
        [0.05 + 0.02 * ghz, 0.2 * cost]
    }
}

#[test]
fn a_search_under_limits_finds_the_known_optimum() {
    if !has_time() || !has_program("python3") || !has_two_cores() {
        return;
    }
    let lab = Lab::alone();
    lab.write_matcher(MODEL, "");
    let program = lab
        .read("m.py")
        .replace("time.sleep(MS / 1e3)", "work(size)");
    lab.write(
        "m.py",
        program.replace(
            "requests.read(int(words[1]) +",
            "requests.read((size := int(words[1])) +",
        ),
    );
    lab.write("t.bin", [0; 50_000]);
    lab.write("busy", [0; 16]);
    let meter = fs::File::open(lab.path("busy")).unwrap();
    let clocks =
        [0, 4].map(|policy| lab.path(&format!("{CPUS}/cpufreq/policy{policy}/scaling_cur_freq")));
    let mut before = (0.0, [0.0; 2]);
    let _board = board(&lab, move |time| {
        let busy = [0, 8].map(|at| {
            let mut bytes = [0; 8];
            meter.read_exact_at(&mut bytes, at).unwrap();
            f64::from_ne_bytes(bytes)
        });
        let (then, busy_then) = std::mem::replace(&mut before, (time, busy));
        let [little, big] = [0, 1].map(|cluster| {
            let khz = fs::read_to_string(&clocks[cluster])
                .ok()
                .and_then(|text| text.trim().parse().ok());
            let [resting, working] = watts(cluster == 1, khz.unwrap_or(0.0) / 1e3);
            resting + working * (busy[cluster] - busy_then[cluster]) / (time - then)
        });
        [big, little, 0.02, 0.02]
    });
    let untouched = settings(&lab);
    // At 1 MB/s the little core at 600 MHz draws least, and needs 1.17 s for each second's packets.
    let search = format!(
        "search e.toml {MOCK} --packet-bytes 1000 --set cpus=fast,slow --set cpu_clock_mhz=2000,1400,600 --set batch_ms=10 \
         --objective power --min-throughput 8Mbit --max-latency-ms 300 --repeats 1 --out r --json"
    );
    // A sampler that a loaded test machine starves stops the search, and the same command goes on.
    let found = (0..6)
        .map(|_| lab.run(&search))
        .find(|out| !out.stderr.contains("cannot decide"))
        .unwrap();
    assert_eq!(found.code, Some(0), "{}", found.stderr);
    let best = &found.json()["best"];
    assert_eq!(
        (&best["cpus"], &best["cpu_clock_mhz"], &best["rate"]),
        (&"slow".into(), &1400.into(), &"8Mbit".into()),
        "{}",
        lab.read("r/samples.csv")
    );
    assert_eq!(settings(&lab), untouched);
    for row in lab
        .rows("r/samples.csv")
        .iter()
        .filter(|row| !row["power_w"].is_empty())
    {
        let is_big = row["cpus"] == "fast";
        let mhz = number(row, "cpu_clock_mhz");
        let idle =
            watts(is_big, mhz)[0] + watts(!is_big, if is_big { 1400.0 } else { 2000.0 })[0] + 0.04;
        assert_eq!(number(row, "cpu_mhz"), mhz);
        assert!(
            row["idle_w"].is_empty() || (number(row, "idle_w") / idle - 1.0).abs() < 0.02,
            "{row:?}"
        );
        let rails: f64 = ["a15", "a7", "gpu", "memory"]
            .map(|rail| number(row, &format!("power_{rail}_w")))
            .iter()
            .sum();
        assert!((rails / number(row, "power_w") - 1.0).abs() < 1e-4);
    }
    assert!(
        lab.read("r/tables/racing-or-pacing.md")
            .contains("cpus=fast")
            && lab.path("r/plots/clock-watts.svg").exists()
    );
}

#[test]
fn a_sweep_that_is_killed_at_any_moment_has_its_settings_restored_by_the_next_start() {
    if !has_time() || !has_two_cores() {
        return;
    }
    let lab = Lab::new();
    let _board = board(&lab, |_| [1.0; 4]);
    let untouched = settings(&lab);
    let sweep = format!(
        "run --engine dfc-cpu {SMALL} {MOCK} --no-energy --no-report --repeats 1 --out r \
         --set cpus=fast,slow --set cpu_clock_mhz=600,1800 --set governor=all --set gpu_clock_mhz=266"
    );
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(3);
    let mut left_changed = 0;
    for kill in 0..8 {
        let mut child = lab
            .command(&sweep)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        if kill == 0 {
            crate::support::eventually("a setting is made", || settings(&lab) != untouched);
        } else {
            std::thread::sleep(Duration::from_millis(random.random_range(0..1200)));
        }
        child.kill().unwrap();
        child.wait().unwrap();
        left_changed += u32::from(settings(&lab) != untouched);
        // Any command puts them back, and so does the sweep itself when it resumes.
        if kill % 2 == 0 {
            lab.ok("list");
            assert_eq!(settings(&lab), untouched);
        }
    }
    assert!(left_changed > 0);
    lab.ok(&sweep);
    assert_eq!(settings(&lab), untouched);
    let rows = lab.rows("r/samples.csv");
    assert_eq!(rows.len(), 8);
    for row in rows {
        match (&*row["cpus"], &*row["cpu_clock_mhz"]) {
            ("slow", "1800") => {
                assert!(row["status"] == "unsupported" && row["reason"].contains("offers 1400"))
            }
            (_, mhz) => assert_eq!([&row["cpu_mhz"], &row["gpu_mhz"]], [mhz, "266"]),
        }
    }
}

#[test]
fn a_clock_that_does_not_hold_or_may_not_be_set_is_never_measured() {
    if !has_time() || !has_two_cores() {
        return;
    }
    let lab = Lab::new();
    // With the board gone, its files take any value and its clock stays as it is.
    drop(board(&lab, |_| [1.0; 4]));
    let sweep = format!(
        "run --engine dfc-cpu {SMALL} {MOCK} --no-energy --no-report --repeats 1 --set cpu_clock_mhz=600"
    );
    lab.ok(&format!("{sweep} --out r"));
    let row = lab.rows("r/samples.csv").remove(0);
    assert!(
        row["status"] == "unsupported"
            && row["reason"].contains("ran at 2000 MHz")
            && row["total_ms"].is_empty()
    );
    let plan = lab.ok(&format!("run clocks {MOCK} --dry-run"));
    assert!(
        plan.stdout
            .starts_with(&format!("{} trials", 2 * (19 + 13))),
        "{}",
        plan.stdout
    );

    // Not even root may write to this one.
    let ceiling = lab.path(&format!("{CPUS}/cpufreq/policy4/scaling_max_freq"));
    fs::remove_file(&ceiling).unwrap();
    symlink("/proc/sys/kernel/ngroups_max", ceiling).unwrap();
    lab.fails(
        &format!("{sweep} --out denied"),
        1,
        &["no permission", "sudo chmod a+rw", "scaling_max_freq"],
    );
    assert!(!lab.path("denied").exists());
    lab.write("none/empty", "");
    lab.fails(
        "run clocks --sysfs-root none",
        2,
        &["cpu_clock_mhz=all", "no cpufreq driver"],
    );
}
