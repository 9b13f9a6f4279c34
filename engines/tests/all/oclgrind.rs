//! Runs every kernel in a simulator that reports invalid accesses, races and misuse of the API.

use std::process::Command;
use std::{env, fs};

use wattmatch_testing::has_program;

use crate::random::example;
use crate::support::{Input, Subject, device, pattern_set};

const INSIDE: &str = "WATTMATCH_TEST_INSIDE_OCLGRIND";

#[test]
fn oclgrind_finds_no_fault_in_any_kernel() {
    if !cfg!(feature = "opencl") {
        return;
    }
    if env::var_os(INSIDE).is_some() {
        return run_every_kernel();
    }
    if !has_program("oclgrind") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    let output = Command::new("oclgrind")
        .args(["--data-races", "--uniform-writes", "--check-api", "--log"])
        .arg(&log)
        .arg(env::current_exe().unwrap())
        .args(["--exact", "oclgrind::oclgrind_finds_no_fault_in_any_kernel"])
        .env(INSIDE, "1")
        // Oclgrind preloads this library, which does not replace one that is opened by name.
        .env("OPENCL_DYLIB_PATH", "liboclgrind-rt.so")
        .output()
        .unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|s| String::from_utf8_lossy(s));
    assert_eq!(fs::read_to_string(log).unwrap_or_default() + &stderr, "");
    assert!(stdout.contains(" 1 passed"), "{stdout}");
}

fn run_every_kernel() {
    assert!(device().unwrap().name.contains("Oclgrind"));
    let mut examples = (0..).map(|seed| example(seed, 150));
    let (patterns, inputs) = examples
        .find(|(set, _)| set.patterns().len() > 100)
        .unwrap();
    let dense = pattern_set((1..=12).map(|len| (vec![b'a'; len], false)));
    let overflow = [Input::whole(&dense, &[b'a'; 400])];
    crate::automata::run_the_kernel();
    crate::expressions::run_every_kernel();
    for engine in Subject::on_device() {
        // Chunks fill their buffers, and leave spare lanes and spare work-items.
        let engine = engine.with("granularity=13 workgroup=4 chunk_mb=71B");
        for subject in engine.code_paths() {
            // The two ways to transfer need not be crossed with each other.
            if subject.config.get("overlap") == subject.config.get("map_memory") {
                subject.check("Oclgrind", &patterns, &inputs);
            }
        }
        let subject = engine.with("vectorized=true granularity=150 chunk_mb=1");
        subject.check("a full list", &dense, &overflow);
    }
}
