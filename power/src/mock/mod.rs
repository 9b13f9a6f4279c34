//! A simulated ODROID-XU3, for testing without a board.

mod clocks;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

use crate::clock::{self, now};
use crate::sysfs;
use clocks::Domain;

/// Address, name and volts, in the order a15, a7, gpu, memory.
const CHIPS: [(&str, &str, f64); 4] = [
    ("3-0040", "sensor_arm", 1.1),
    ("3-0045", "sensor_kfc", 1.0),
    ("3-0044", "sensor_g3d", 0.95),
    ("3-0041", "sensor_mem", 1.2),
];

/// How often the limits and governors are looked at.
const GOVERNOR_PERIOD_S: f64 = 0.02;

/// A sysfs tree like that of Hardkernel's kernel, kept live by a thread until this is dropped.
///
/// As on the board, the sensors start switched off and read zero for a period after they are
/// switched on. Each shows the mean of one period, up to two periods late, out of step with the
/// others. The clocks of its two clusters and its GPU follow their governors and limits. Pass the root as [`Options::sysfs_root`](crate::Options::sysfs_root).
pub struct Xu3 {
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Xu3 {
    /// Builds the tree under `root`. `power` is asked about every millisecond for the watts of the
    /// rails `a15`, `a7`, `gpu` and `memory` at a time on the clock of [`now`]. The sensors' ranges
    /// end at 13.5, 3, 7.5 and 4.5 W.
    ///
    /// # Panics
    /// If the tree cannot be written.
    pub fn start(root: &Path, power: impl FnMut(f64) -> [f64; 4] + Send + 'static) -> Self {
        Self::with_period(root, 0.263_808, power)
    }

    /// Like [`start`](Self::start), with another update period than the board's 264 ms.
    ///
    /// # Panics
    /// If the tree cannot be written.
    pub fn with_period(
        root: &Path,
        period_s: f64,
        power: impl FnMut(f64) -> [f64; 4] + Send + 'static,
    ) -> Self {
        Self::with_clocks(root, period_s, period_s, power)
    }

    /// Like [`with_period`](Self::with_period), with chips whose own oscillator makes each mean
    /// last `conversion_s`. If that is the longer, the driver shows some means twice.
    ///
    /// # Panics
    /// If the tree cannot be written.
    pub fn with_clocks(
        root: &Path,
        period_s: f64,
        conversion_s: f64,
        mut power: impl FnMut(f64) -> [f64; 4] + Send + 'static,
    ) -> Self {
        let (folders, mut domains) = build(root, period_s)
            .and_then(|folders| Ok((folders, clocks::build(root)?)))
            .unwrap_or_else(|error| panic!("cannot write under {}: {error}", root.display()));
        let stop = Arc::new(AtomicBool::new(false));
        let stopped = Arc::clone(&stop);
        let thread = std::thread::spawn(move || {
            let mut time = now();
            let mut chips =
                [0.13, 0.41, 0.67, 0.89].map(|phase| Chip::new(time, conversion_s, phase));
            let mut ticks = [0.95, 0.55, 0.2, 0.35].map(|phase| time + phase * period_s);
            let mut on = [false; 4];
            let mut governed = time;
            while !stopped.load(Ordering::Acquire) {
                clock::sleep(0.001);
                if now() >= governed + GOVERNOR_PERIOD_S {
                    governed = now();
                    domains.iter_mut().for_each(Domain::govern);
                }
                // After a late wake-up it catches up, as the chips would have gone on converting.
                let target = now();
                while time < target {
                    time = target.min(time + 0.001);
                    for (rail, watts) in power(time).into_iter().enumerate() {
                        chips[rail].advance(time, watts);
                        if time >= ticks[rail] {
                            ticks[rail] += period_s;
                            let (mean, (.., volts)) = (chips[rail].mean, CHIPS[rail]);
                            tick(&folders[rail], &mut on[rail], mean, volts);
                        }
                    }
                }
            }
        });
        Self {
            stop,
            thread: Some(thread),
        }
    }
}

impl Drop for Xu3 {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Release);
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

/// An INA231, which averages one period after another.
struct Chip {
    period: f64,
    began: f64,
    ends: f64,
    time: f64,
    joules: f64,
    /// Of the last whole conversion.
    mean: f64,
}

impl Chip {
    fn new(time: f64, period: f64, phase: f64) -> Self {
        Self {
            period,
            began: time,
            ends: time + phase * period,
            time,
            joules: 0.0,
            mean: 0.0,
        }
    }

    fn advance(&mut self, time: f64, watts: f64) {
        while time >= self.ends {
            self.mean = (self.joules + watts * (self.ends - self.time)) / (self.ends - self.began);
            (self.began, self.time, self.joules) = (self.ends, self.ends, 0.0);
            self.ends += self.period;
        }
        self.joules += watts * (time - self.time);
        self.time = time;
    }
}

/// The driver's timer: it shows a value only if the switch was on at its last tick too.
fn tick(folder: &Path, on: &mut bool, watts: f64, volts: f64) {
    let was_on = *on;
    *on = sysfs::number(&folder.join("enable")).map_or(was_on, |value| value != 0.0);
    let shown = if *on && was_on { 1.0 } else { 0.0 };
    for (file, value) in [
        ("sensor_W", watts),
        ("sensor_V", volts),
        ("sensor_A", watts / volts),
    ] {
        // A test may take a sensor away, and then it stays away.
        let path = folder.join(file);
        let draft = folder.join(".draft");
        if path.exists() && fs::write(&draft, format!("{:.6}\n", value * shown)).is_ok() {
            let _ = fs::rename(draft, path);
        }
    }
}

fn build(root: &Path, period_s: f64) -> io::Result<[PathBuf; 4]> {
    let write = |file: String, text: &str| {
        let path = root.join(file);
        fs::create_dir_all(path.parent().unwrap_or(root))?;
        fs::write(path, format!("{text}\n"))
    };
    let driver = "bus/i2c/drivers/INA231";
    for (address, name, _) in CHIPS {
        for (file, text) in [
            ("sensor_name", name),
            ("enable", "0"),
            ("update_period", &format!("{:.0} usec", period_s * 1e6)),
            ("sensor_W", "0.000000"),
            ("sensor_V", "0.000000"),
            ("sensor_A", "0.000000"),
        ] {
            write(format!("{driver}/{address}/{file}"), text)?;
        }
    }
    for (file, text) in [
        ("firmware/devicetree/base/model", "Simulated ODROID-XU3"),
        (
            "firmware/devicetree/base/compatible",
            "hardkernel,odroid-xu3",
        ),
        ("class/thermal/thermal_zone0/type", "cpu0-thermal"),
        ("class/thermal/thermal_zone0/temp", "52000"),
        ("class/thermal/cooling_device0/type", "thermal-cpufreq-0"),
        ("class/thermal/cooling_device0/cur_state", "0"),
    ] {
        write(file.into(), text)?;
    }
    Ok(CHIPS.map(|(address, ..)| root.join(driver).join(address)))
}
