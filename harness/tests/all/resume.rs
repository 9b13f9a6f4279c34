//! Sweeps that are cut short.

use std::process::Stdio;
use std::time::Duration;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Lab, SMALL};

fn sweep(out: &str) -> String {
    // Each of the many workers would have to work out how many patterns to plant.
    let data = SMALL.replace("size=300kB", "size=300kB,density=0");
    let data = data.replace("--min-time 0", "--min-time 0.02");
    format!(
        "run {data} --engine dfc-cpu,aho-corasick --set threads=1,2 --set cpus=all,1000 --repeats 10 --no-energy --out {out}"
    )
}

/// The samples in their order, without what was measured.
fn keys(lab: &Lab, out: &str) -> Vec<String> {
    let rows = lab.rows(&format!("{out}/samples.csv"));
    rows.iter()
        .map(|row| {
            ["trial_id", "repeat", "status", "matches"]
                .map(|column| row[column].as_str())
                .join(" ")
        })
        .collect()
}

#[test]
fn a_sweep_killed_at_random_moments_resumes_to_the_same_rows() {
    if !wattmatch_testing::has_time() {
        return;
    }
    let lab = Lab::new();
    lab.ok(&sweep("whole"));
    let mut random = ChaCha8Rng::seed_from_u64(3);
    let mut counts = Vec::new();
    for attempt in 0..10 {
        let mut child = lab
            .command(&sweep("cut"))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        // Every other kill falls in the start-up, the rest among the samples.
        if attempt % 2 == 1 {
            lab.wait_for_samples("cut", (lab.samples_on_disk("cut") + 1).min(44));
        }
        std::thread::sleep(Duration::from_micros(random.random_range(0..60_000)));
        child.kill().unwrap();
        child.wait().unwrap();
        counts.push(lab.samples_on_disk("cut"));
    }
    assert!(
        counts.is_sorted() && (1..44).contains(&counts[1]),
        "{counts:?}"
    );
    let before = lab.read("cut/samples.csv");
    lab.ok(&sweep("cut"));
    assert!(lab.read("cut/samples.csv").starts_with(&before));
    assert_eq!(keys(&lab, "cut"), keys(&lab, "whole"));
    assert_eq!(keys(&lab, "cut").len(), 44);
    assert_eq!(
        lab.rows("cut/phases.csv")
            .iter()
            .filter(|row| row["phase"] == "match")
            .count(),
        40
    );
}

#[test]
fn a_torn_last_line_is_measured_again() {
    let lab = Lab::new();
    lab.ok(&sweep("r"));
    let (whole, text) = (keys(&lab, "r"), lab.read("r/samples.csv"));
    lab.write("r/samples.csv", &text[..text.len() - 25]);
    lab.ok(&sweep("r"));
    assert_eq!(keys(&lab, "r"), whole);
}

#[test]
fn a_full_disk_stops_the_sweep_and_loses_nothing() {
    if !wattmatch_testing::has_time() {
        return;
    }
    let lab = Lab::new();
    // A limit on file size makes writes fail part-way, as a full disk does.
    let limited = format!(
        "-c 'trap \"\" XFSZ; ulimit -f 16; exec \"$0\" \"$@\"' '{}' {}",
        env!("CARGO_BIN_EXE_wattmatch"),
        sweep("r")
    );
    let output = lab.command_of("sh", &limited).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(
        String::from_utf8_lossy(&output.stderr).contains(".csv")
            && (1..44).contains(&lab.samples_on_disk("r"))
    );
    lab.ok(&sweep("r"));
    lab.ok(&sweep("whole"));
    assert_eq!(keys(&lab, "r"), keys(&lab, "whole"));
}

#[test]
fn ctrl_c_says_how_to_resume_and_a_second_process_is_refused() {
    let lab = Lab::new();
    let long = sweep("r").replace("--repeats 10", "--repeats 2000");
    let child = lab.command(&long).stderr(Stdio::piped()).spawn().unwrap();
    lab.wait_for_samples("r", 2);
    let second = lab.run(&long);
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(
        second.code == Some(1) && second.stderr.contains("another"),
        "{}",
        second.stderr
    );
    assert_eq!(output.status.code(), Some(130));
    assert!(String::from_utf8_lossy(&output.stderr).contains("--out r"));
    assert!(!lab.read("r/samples.csv").contains("crashed"));
}

#[test]
fn another_experiment_or_other_data_is_refused() {
    let lab = Lab::new();
    lab.write("p.txt", "GET\n");
    let run = "run --engine dfc-cpu --patterns p.txt --traffic synthetic:http,size=10kB --min-time 0 --out r";
    lab.ok(run);
    let before = lab.read("r/samples.csv");
    lab.fails(
        &format!("{run} --warmup 2"),
        2,
        &["different experiment", "warmup"],
    );
    lab.fails(&format!("{run} --machine elsewhere"), 2, &["--machine"]);
    lab.fails(
        &run.replacen("run", "search", 1),
        2,
        &["different experiment"],
    );
    lab.write("p.txt", "POST\n");
    lab.fails(run, 2, &["p.txt has changed"]);
    assert_eq!(lab.read("r/samples.csv"), before);
}
