//! Any bytes as a saved `samples.csv`.
#![no_main]

use wattmatch_results::{Manifest, read_samples, summarize, trial_table};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (_file, path) = wattmatch_fuzz::saved(bytes);
    if let Ok(samples) = read_samples(path, &|_| {}).map(|run| run.samples) {
        let summaries = summarize(&Manifest::default(), &samples);
        assert!(
            summaries
                .iter()
                .map(|summary| summary.samples)
                .sum::<usize>()
                <= samples.len()
        );
        trial_table(&Manifest::default(), &summaries.iter().collect::<Vec<_>>()).to_text();
    }
});
