//! The share of one core that the sampling thread takes.
//!
//! `cargo bench -p wattmatch-power --bench sampler_cost`. Mock trees are ordinary files, so only
//! the row for this machine includes what real drivers cost.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::time::Duration;

use wattmatch_power::mock::Xu3;
use wattmatch_power::{Options, Sampler, now};

/// The seconds that the sampling thread has spent on a core.
fn sampler_seconds() -> Result<f64, Box<dyn Error>> {
    for task in fs::read_dir("/proc/self/task")? {
        let task = task?.path();
        if fs::read_to_string(task.join("comm"))?.trim() != "power-sampler" {
            continue;
        }
        let field = |text: &str, index| text.split_whitespace().nth(index)?.parse::<f64>().ok();
        let seconds = match fs::read_to_string(task.join("schedstat")) {
            Ok(text) => field(&text, 0).map(|nanos| nanos * 1e-9),
            // User and system time, in hundredths of a second.
            Err(_) => {
                let text = fs::read_to_string(task.join("stat"))?;
                field(&text, 13)
                    .zip(field(&text, 14))
                    .map(|(a, b)| (a + b) / 100.0)
            }
        };
        return Ok(seconds.ok_or("unreadable thread statistics")?);
    }
    Err("no sampling thread".into())
}

fn report(name: &str, options: Options) -> Result<(), Box<dyn Error>> {
    let sampler = Sampler::start(&options)?;
    std::thread::sleep(Duration::from_millis(200));
    let (start, used) = (now(), sampler_seconds()?);
    std::thread::sleep(Duration::from_secs(5));
    let share = (sampler_seconds()? - used) / (now() - start);
    let rails: usize = sampler.sensors().iter().map(|s| s.rails.len()).sum();
    println!("{name:<28} {rails} rails  {:.3} % of a core", 100.0 * share);
    Ok(())
}

fn under(root: &Path) -> Options {
    Options {
        sysfs_root: Some(root.into()),
        state_dir: Some(root.join("state")),
        ..Options::default()
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    report("this machine", Options::default())?;

    let root = tempfile::tempdir()?;
    let board = Xu3::start(root.path(), |time| [2.0 + time.sin(), 0.2, 0.1, 0.05]);
    report("mock XU3", under(root.path()))?;
    drop(board);

    let root = tempfile::tempdir()?;
    for (id, name) in [
        ("0", "package-0"),
        ("0:0", "core"),
        ("0:1", "dram"),
        ("1", "psys"),
    ] {
        let zone = root.path().join(format!("class/powercap/intel-rapl:{id}"));
        fs::create_dir_all(&zone)?;
        fs::write(zone.join("name"), name)?;
        fs::write(zone.join("energy_uj"), "1000000")?;
        fs::write(zone.join("max_energy_range_uj"), "262143328850")?;
    }
    report("mock RAPL", under(root.path()))?;

    let mut options = under(&root.path().join("empty"));
    let script = "command:sh -c 'while echo 12.5; do sleep 0.01; done'";
    options.meters.push(script.parse()?);
    report("meter, a line every 10 ms", options)
}
