//! Any text as an experiment file.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| wattmatch::fuzz_experiment(text));
