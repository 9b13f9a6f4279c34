//! Progress on standard error. Nothing is drawn while a sample is being taken.

use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use wattmatch_results::{Role, Sample};

/// How often a log, which has no bar, gets a line.
const LOG_EVERY: Duration = Duration::from_secs(20);

pub struct Progress {
    bar: ProgressBar,
    logged: Instant,
    /// Whether more samples may be needed than are counted.
    open_ended: bool,
}

impl Progress {
    pub fn new(stage: &str, samples: u64, open_ended: bool) -> Self {
        let style = ProgressStyle::with_template("{prefix}[{bar:24}] {pos}/{len} samples{msg}")
            .expect("the template is valid");
        let prefix = if stage.is_empty() {
            String::new()
        } else {
            format!("{stage} ")
        };
        let bar = ProgressBar::new(samples)
            .with_style(style.progress_chars("=> "))
            .with_prefix(prefix);
        Self {
            bar,
            logged: Instant::now(),
            open_ended,
        }
    }

    pub fn starting(&self, engine: &str) {
        self.bar
            .set_message(format!("{}; now {engine}", self.time_left()));
        self.bar.force_draw();
    }

    /// Tells at once of a sample that went wrong, since a sweep may have hours to go.
    pub fn report(&self, sample: &Sample) {
        if sample.status.is_failure() {
            let trial = &sample.trial;
            self.bar.suspend(|| {
                eprintln!(
                    "warning: {} on {}: {}",
                    trial.engine,
                    trial.describe(&Role::ALL.map(|role| role.to_string())),
                    sample.reason
                )
            });
        }
    }

    /// Counts a sample of a trial that needed `before` more, and now needs `after`.
    pub fn advance(&mut self, before: u64, after: u64) {
        let length = self.bar.length().unwrap_or(0) + 1 + after - before;
        self.bar.set_length(length);
        self.bar.inc(1);
        if self.bar.is_hidden() && self.logged.elapsed() > LOG_EVERY {
            eprintln!(
                "{}{}/{length} samples{}",
                self.bar.prefix(),
                self.bar.position(),
                self.time_left()
            );
            self.logged = Instant::now();
        }
    }

    /// From the mean of all samples so far: their order is shuffled, so the latest say no more.
    fn time_left(&self) -> String {
        let done = self.bar.position();
        let all = self.bar.length().unwrap_or(0);
        if done == 0 {
            return String::new();
        }
        format!(
            ", {}{} left",
            if self.open_ended { "at least " } else { "" },
            HumanDuration(
                self.bar
                    .elapsed()
                    .mul_f64(all.saturating_sub(done) as f64 / done as f64)
            )
        )
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
