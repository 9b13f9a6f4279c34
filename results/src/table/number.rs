//! Numbers with no more digits than their uncertainty supports.

use std::fmt;

use crate::{Estimate, Ratio};

/// A value and its 95 % interval. It prints as `12.3 ± 0.4`, or `1.52 [1.31, 1.76]` if lopsided.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Number {
    /// The value.
    pub value: f64,
    /// Its interval.
    pub ci: Option<(f64, f64)>,
    /// How many decimals to print. Left out, they follow from the interval; with no interval
    /// there are three significant digits.
    pub decimals: Option<usize>,
    /// See [`Estimate::accuracy`]. No digit is printed past the first that this makes unsure.
    pub accuracy: f64,
    /// Whether it is the best of its kind, and so in bold.
    pub best: bool,
    /// The signs that follow it, such as `†`. A note explains them.
    pub signs: &'static str,
}

/// The power of ten of a number's first digit.
fn magnitude(value: f64) -> i32 {
    if value == 0.0 {
        0
    } else {
        value.abs().log10().floor() as i32
    }
}

impl Number {
    fn interval(&self) -> Option<(f64, f64)> {
        self.ci
            .filter(|(low, high)| low.is_finite() && high.is_finite() && high > low)
    }

    /// The power of ten of the last digit to print.
    fn last_place(&self) -> i32 {
        if let Some(decimals) = self.decimals {
            return -(decimals.min(20) as i32);
        }
        match self.accuracy * self.value {
            0.0 => self.last_place_by_interval(),
            unsure => self.last_place_by_interval().max(magnitude(unsure)),
        }
    }

    fn last_place_by_interval(&self) -> i32 {
        let Some((low, high)) = self.interval() else {
            return if self.value == 0.0 {
                0
            } else {
                (magnitude(self.value) - 2).min(0)
            };
        };
        // The Particle Data Group's rule: two digits of an uncertainty up to 35, else one.
        let half = (high - low) / 2.0;
        let two_digits = half / 10f64.powi(magnitude(half)) < 3.55;
        let place = magnitude(half) - i32::from(two_digits);
        // However wide the interval, the value keeps two digits; however narrow, at most five.
        place
            .min(magnitude(self.value) - 1)
            .max((magnitude(self.value) - 4).min(0))
    }

    fn digits(&self, value: f64) -> String {
        let place = self.last_place();
        let unit = 10f64.powi(place.max(0));
        let rounded = if place > 0 {
            (value / unit).round() * unit
        } else {
            value
        };
        let text = format!("{rounded:.*}", (-place).clamp(0, 20) as usize);
        let is_zero = text.bytes().all(|b| !matches!(b, b'1'..=b'9'));
        if is_zero {
            text.trim_start_matches('-').into()
        } else {
            text
        }
    }

    /// The value alone, rounded as it is beside its interval.
    pub fn value_text(&self) -> String {
        self.digits(self.value)
    }

    /// What follows the value: ` ± 0.4`, ` [1.31, 1.76]` or nothing.
    pub(crate) fn interval_text(&self) -> String {
        let Some((low, high)) = self.interval() else {
            return String::new();
        };
        let unit = 10f64.powi(self.last_place());
        let below = self.value - low;
        let above = high - self.value;
        if (above - below).abs() < (unit / 2.0).max(below / 10.0) {
            // An interval never rounds to nothing.
            format!(" ± {}", self.digits(below.midpoint(above).max(unit)))
        } else if 0.0 < low && low < unit {
            // Nor does a positive bound.
            format!(" [{}, {}]", Self::from(low), self.digits(high))
        } else {
            format!(" [{}, {}]", self.digits(low), self.digits(high))
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}{}",
            self.value_text(),
            self.interval_text(),
            self.signs
        )
    }
}

impl From<f64> for Number {
    fn from(value: f64) -> Self {
        Self {
            value,
            ..Self::default()
        }
    }
}

impl From<Estimate> for Number {
    fn from(estimate: Estimate) -> Self {
        Self {
            value: estimate.mean,
            ci: estimate.ci,
            accuracy: estimate.accuracy,
            ..Self::default()
        }
    }
}

impl From<Ratio> for Number {
    fn from(ratio: Ratio) -> Self {
        Self {
            value: ratio.value,
            ci: ratio.ci,
            accuracy: ratio.accuracy,
            ..Self::default()
        }
    }
}
