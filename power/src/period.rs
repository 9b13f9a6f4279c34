//! Estimates the update period of an energy counter, to turn its steps into readings in watts.
//!
//! A step is timed to within a few milliseconds. That is negligible over a window of ten steps, but
//! it made single readings of an H200 swing by a tenth. The steps themselves are regular, so each
//! gain is divided by a whole number of periods, and the period is the mean over all steps so far.

use crate::trace::Timing;

/// Below this share of a period, the error of a step's time is not worth removing.
const NEGLIGIBLE_JITTER: f64 = 0.02;

#[derive(Debug, Default)]
pub(crate) struct PeriodEstimator {
    seconds: f64,
    steps: f64,
}

impl PeriodEstimator {
    /// The true length of a stretch between two steps that seemed to be `elapsed` apart.
    pub(crate) fn span(&mut self, elapsed: f64, timing: Timing) -> f64 {
        // Steps are checked against the nominal period, and not the running mean. If the first step
        // were seen late, the mean would be too long, and every step seen early would then be
        // rejected and could never correct it.
        let period = timing.period;
        let steps = (elapsed / period).round();
        let is_regular = steps >= 1.0 && (elapsed - steps * period).abs() <= 3.0 * timing.jitter;
        if timing.jitter < NEGLIGIBLE_JITTER * timing.period || !is_regular {
            return elapsed;
        }
        self.seconds += elapsed;
        self.steps += steps;
        steps * self.seconds / self.steps
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::counter::Cadence;

    #[test]
    fn loosely_timed_steps_give_even_readings() {
        let timing = Cadence {
            period: 0.098,
            call: 0.002,
        }
        .timing(0.1, false);
        let mut estimator = PeriodEstimator::default();
        let spans: Vec<f64> = [0.1084, 0.0916]
            .repeat(20)
            .into_iter()
            .map(|seen| estimator.span(seen, timing))
            .collect();
        assert!(
            spans[10..].iter().all(|span| (span - 0.1).abs() < 0.001),
            "{spans:?}"
        );
        assert!((estimator.span(0.208, timing) - 0.2).abs() < 0.001);
        assert_eq!(estimator.span(0.15, timing), 0.15);
    }
}
