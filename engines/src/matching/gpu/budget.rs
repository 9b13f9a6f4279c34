//! Keeps each launch well short of a driver's watchdog.
//!
//! How long a kernel takes depends on the device, the patterns and the input, so it is measured:
//! the first launch takes a sliver of a job, and each one's time sets the size of the next.

use std::time::Duration;

/// A launch aims at the watchdog's time over this, so the input may turn that much slower.
const MARGIN: u32 = 5;
/// The first launch takes a job's units over this.
const FIRST_SHARE: usize = 1024;
/// A short launch says little about a much longer one, so the size grows by this at most.
const GROWTH: f64 = 4.0;

/// The units of a job that one launch may take.
pub(super) struct LaunchBudget {
    /// `None` on a device with no watchdog, where launches have no bound.
    target: Option<Duration>,
    /// `None` until a launch has been timed.
    units: Option<usize>,
}

impl LaunchBudget {
    pub fn new(watchdog_ms: Option<u64>) -> Self {
        Self {
            target: watchdog_ms.map(|ms| Duration::from_millis(ms) / MARGIN),
            units: None,
        }
    }

    /// The most that the next launch may take, of a job of `all` units.
    pub fn units(&self, all: usize) -> usize {
        match self.target {
            Some(_) => self.units.unwrap_or(all.div_ceil(FIRST_SHARE)),
            None => all,
        }
    }

    /// Takes note that a launch of `units` took `time`.
    pub fn record(&mut self, units: usize, time: Duration) {
        let Some(target) = self.target else { return };
        let factor = target.div_duration_f64(time).min(GROWTH);
        let fitting = ((units as f64 * factor) as usize).max(1);
        // The short launch at a job's end is no reason to shrink, unless even that took too long.
        let earlier = self.units.filter(|_| time <= target);
        self.units = Some(fitting.max(earlier.unwrap_or(0)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CHUNK: usize = 16_000_000;

    /// The seconds of each launch of one chunk, on a device of that speed.
    fn launches(budget: &mut LaunchBudget, bytes_per_s: f64) -> Vec<f64> {
        let mut times = Vec::new();
        let mut left = CHUNK;
        while left > 0 {
            let units = budget.units(CHUNK).min(left);
            let seconds = 0.001 + units as f64 / bytes_per_s;
            budget.record(units, Duration::from_secs_f64(seconds));
            times.push(seconds);
            left -= units;
        }
        times
    }

    #[test]
    fn no_launch_nears_the_watchdog_on_a_slow_device_or_on_input_that_slows_down() {
        let mut budget = LaunchBudget::new(Some(5000));
        let steady = launches(&mut budget, 100e3);
        assert!(steady.iter().all(|&seconds| seconds < 1.01), "{steady:?}");
        assert!(steady.len() < 170, "{}", steady.len());
        let slower = launches(&mut budget, 25e3);
        assert!(slower[0] < 5.0 && slower[1..].iter().all(|&seconds| seconds < 1.01));
    }

    #[test]
    fn a_chunk_that_takes_under_a_second_is_soon_launched_whole() {
        let mut budget = LaunchBudget::new(Some(5000));
        assert_eq!(launches(&mut budget, 20e6).len(), 6);
        assert_eq!(launches(&mut budget, 20e6).len(), 1);
    }

    #[test]
    fn without_a_watchdog_nothing_is_split() {
        let mut budget = LaunchBudget::new(None);
        assert_eq!(launches(&mut budget, 1e3).len(), 1);
        assert_eq!(launches(&mut budget, 1e3).len(), 1);
    }
}
