//! Serves a simulated ODROID-XU3 whose power follows this machine's CPU load.
//!
//! ```sh
//! cargo run -p wattmatch-power --features mock --example mock_xu3 -- /tmp/xu3 600 &
//! wattmatch run --sysfs-root /tmp/xu3
//! ```

use std::process::ExitCode;
use std::time::Duration;

use wattmatch_power::mock::Xu3;

const IDLE_WATTS: [f64; 4] = [1.16, 0.16, 0.14, 0.03];
const FULL_LOAD_WATTS: [f64; 4] = [5.5, 0.4, 0.14, 0.2];

/// The busy and the total ticks of all cores since boot.
fn ticks() -> Option<(f64, f64)> {
    let stat = std::fs::read_to_string("/proc/stat").ok()?;
    let fields = stat.split_whitespace().skip(1).take(8);
    let ticks: Vec<f64> = fields
        .map(|field| field.parse().ok())
        .collect::<Option<_>>()?;
    let total: f64 = ticks.iter().sum();
    Some((total - ticks.get(3)? - ticks.get(4)?, total))
}

fn main() -> ExitCode {
    let args: Vec<_> = std::env::args_os().skip(1).collect();
    let duration = args
        .get(1)
        .and_then(|seconds| Duration::try_from_secs_f64(seconds.to_str()?.parse().ok()?).ok());
    let ([folder, _], Some(duration)) = (args.as_slice(), duration) else {
        eprintln!("usage: mock_xu3 FOLDER SECONDS");
        return ExitCode::from(2);
    };
    let (mut load, mut due, mut last) = (0.0, 0.0, ticks());
    let _board = Xu3::start(folder.as_ref(), move |time| {
        if time >= due {
            due = time + 0.05;
            let latest = ticks();
            if let Some((old, new)) = last.zip(latest).filter(|(old, new)| new.1 > old.1) {
                load = ((new.0 - old.0) / (new.1 - old.1)).clamp(0.0, 1.0);
            }
            last = latest;
        }
        std::array::from_fn(|i| IDLE_WATTS[i] + load * (FULL_LOAD_WATTS[i] - IDLE_WATTS[i]))
    });
    std::thread::sleep(duration);
    ExitCode::SUCCESS
}
