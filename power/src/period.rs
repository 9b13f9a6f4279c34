//! The time that a stepping counter's gain belongs to, for readings in watts.
//!
//! A step is timed to within a few milliseconds. That is nothing in a window of ten, but it made
//! single readings of an H200 swing by a tenth. The steps themselves are regular, so a gain is
//! divided by whole periods, and the period is refined over all the steps so far.

use crate::trace::Timing;

/// Below this share of a period, the error of a step's time is not worth removing.
const NEGLIGIBLE_SLACK: f64 = 0.02;

#[derive(Debug, Default)]
pub(crate) struct Beat {
    seconds: f64,
    steps: f64,
}

impl Beat {
    /// The true length of a stretch between two steps that seemed to be `elapsed` apart.
    pub(crate) fn span(&mut self, elapsed: f64, timing: Timing) -> f64 {
        // Judged by the refined period, one late first step would shut out all the early ones.
        let period = timing.period;
        let steps = (elapsed / period).round();
        let on_the_beat = steps >= 1.0 && (elapsed - steps * period).abs() <= 3.0 * timing.slack;
        if timing.slack < NEGLIGIBLE_SLACK * timing.period || !on_the_beat {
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
        let mut beat = Beat::default();
        let spans: Vec<f64> = [0.1084, 0.0916]
            .repeat(20)
            .into_iter()
            .map(|seen| beat.span(seen, timing))
            .collect();
        assert!(
            spans[10..].iter().all(|span| (span - 0.1).abs() < 0.001),
            "{spans:?}"
        );
        assert!((beat.span(0.208, timing) - 0.2).abs() < 0.001);
        assert_eq!(beat.span(0.15, timing), 0.15);
    }
}
