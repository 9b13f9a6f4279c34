//! What is kept for each packet, chunk or flow counts toward the memory limit.

use wattmatch_testing::has_time;

use crate::support::{Lab, Row, has_opencl, number};

const ONCE: &str = "--repeats 1 --warmup 0 --min-time 0 --no-energy --no-report";

fn planned_mb(lab: &Lab, arguments: &str) -> u64 {
    let said = lab.ok(&format!("run {arguments} --dry-run")).stdout;
    let (_, rest) = said.split_once("memory: up to ").unwrap();
    rest.split(' ').next().unwrap().parse().unwrap()
}

fn sample(lab: &Lab, arguments: &str, limit_mb: u64) -> Row {
    let out = format!("run-{limit_mb}");
    lab.ok(&format!(
        "run {arguments} {ONCE} --memory-limit {limit_mb}MB --out {out}"
    ));
    lab.rows(&format!("{out}/samples.csv")).remove(0)
}

fn write_experiment(lab: &Lab, name: &str, traffic: &str) {
    let traffic = format!("traffic = {{ source = 'synthetic:random,size=10MB'{traffic} }}");
    lab.write(
        name,
        format!("patterns = 'synthetic:rules,count=5'\n{traffic}"),
    );
}

#[test]
fn tiny_packets_are_planned_for_and_streamed_within_the_limit() {
    if !has_time() {
        return;
    }
    let lab = Lab::new();
    write_experiment(&lab, "stream.toml", "");
    write_experiment(&lab, "tiny.toml", ", packet_bytes = 1");
    let for_packets = |engine| {
        let planned = |file| planned_mb(&lab, &format!("{file} --engine {engine}"));
        planned("tiny.toml") - planned("stream.toml")
    };
    assert_eq!(for_packets("dfc-cpu"), 40);
    if has_opencl() {
        assert_eq!(for_packets("dfc-gpu"), 40 + 160);
    }

    let [held, streamed] = [70, 44].map(|mb| sample(&lab, "tiny.toml --engine dfc-cpu", mb));
    assert_eq!([&held["status"], &streamed["status"]], ["ok", "ok"]);
    assert!(lab.read("run-70/phases.csv").contains(",load,"));
    assert!(!lab.read("run-44/phases.csv").contains(",load,"));
    // The program itself takes most of this peak. The ends of all the packets would add 40 MB.
    let plain = sample(&lab, "stream.toml --engine dfc-cpu", 8);
    let added = number(&streamed, "peak_memory_mb") - number(&plain, "peak_memory_mb");
    assert!(added < 22.0, "{added} MB");
}

#[test]
fn both_tables_of_gd_dual_are_planned_for() {
    let lab = Lab::new();
    let flags = "--traffic synthetic:random,size=400kB --set chunk_bytes=4";
    let planned = |engine| planned_mb(&lab, &format!("--engine {engine} {flags}"));
    // 100,000 chunks, at 200 bytes for each entry.
    assert_eq!([planned("gd-vanilla"), planned("gd-dual")], [39, 59]);
    let row = sample(&lab, &format!("--engine gd-dual {flags}"), 50);
    assert_eq!(row["status"], "unsupported");
}

#[test]
fn the_firewall_runs_from_the_limit_that_its_dry_run_names() {
    let lab = Lab::new();
    let arguments = "--engine flow-tuned --traffic synthetic:flows,count=500,packets=50000";
    let planned = planned_mb(&lab, arguments);
    assert_eq!(sample(&lab, arguments, planned)["status"], "ok");
    assert_eq!(
        sample(&lab, arguments, planned - 1)["status"],
        "unsupported"
    );
}

#[test]
fn counting_flows_takes_no_more_than_their_packets() {
    if !has_time() {
        return;
    }
    let lab = Lab::new();
    let peak = |flows, limit_mb| {
        let traffic = format!("synthetic:flows,count={flows},packets=1000000");
        let arguments =
            format!("--engine rules-only --patterns synthetic:acl,count=1 --traffic {traffic}");
        let row = sample(&lab, &arguments, limit_mb);
        assert_eq!(number(&row, "flows"), f64::from(flows));
        number(&row, "peak_memory_mb")
    };
    // The packets take 22 MB, and one set of all their flows would take 53 as it grows.
    let added = peak(1_000_000, 80) - peak(10, 81);
    assert!(added < 22.0, "{added} MB");
}

#[test]
#[cfg(feature = "onnx")]
fn the_classifier_plans_for_its_input() {
    if !has_time() {
        return;
    }
    let lab = Lab::new();
    // 2 MB of flows.
    let arguments = "--engine tract --traffic synthetic:lengths,count=5000";
    let planned = planned_mb(&lab, arguments);
    assert_eq!(
        sample(&lab, arguments, planned - 1)["status"],
        "unsupported"
    );
}
