//! Means, ratios and their 95 % intervals.

use std::sync::OnceLock;

use statrs::distribution::{ContinuousCDF, StudentsT};

/// The 97.5th percentile of the normal distribution.
const Z: f64 = 1.959_963_984_540_054;

/// How far a whole run may lie off its true mean, as a standard deviation: this share of the mean,
/// and this share of its samples' own deviation, added in quadrature. Two runs cannot show their
/// drift, but a machine whose samples scatter also wanders. docs/methodology.md has the evidence.
const DRIFT_OF_MEAN: f64 = 0.02;
const DRIFT_OF_DEVIATION: f64 = 0.8;

fn student(freedom: f64, share: f64) -> f64 {
    StudentsT::new(0.0, 1.0, freedom).map_or(f64::NAN, |t| t.inverse_cdf(share))
}

/// The 97.5th percentile of Student's t.
fn t_quantile(freedom: f64) -> f64 {
    if freedom >= 30.0 {
        // Abramowitz and Stegun 26.7.5, good to five digits from here on.
        let first = (Z.powi(3) + Z) / 4.0;
        let second = (5.0 * Z.powi(5) + 16.0 * Z.powi(3) + 3.0 * Z) / 96.0;
        let third = (3.0 * Z.powi(7) + 19.0 * Z.powi(5) + 17.0 * Z.powi(3) - 15.0 * Z) / 384.0;
        return Z + (first + (second + third / freedom) / freedom) / freedom;
    }
    let exact = || student(freedom, 0.975);
    // A large run asks for the same few whole numbers a million times.
    static WHOLE: [OnceLock<f64>; 30] = [const { OnceLock::new() }; 30];
    if freedom.fract() == 0.0 {
        *WHOLE[freedom as usize].get_or_init(exact)
    } else {
        exact()
    }
}

pub(crate) fn median(values: &mut [f64]) -> f64 {
    values.sort_unstable_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

/// What some samples say about a quantity.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The number of values.
    pub n: usize,
    /// Their mean.
    pub mean: f64,
    /// Their median.
    pub median: f64,
    /// The 95 % interval of the mean, by Student's t. One value gives none.
    ///
    /// Unless a value is negative it is taken on the mean's logarithm, and so is above zero.
    pub ci: Option<(f64, f64)>,
    /// The standard error of the mean.
    pub error: Option<f64>,
    /// The share of the value by which its instrument may be off, however many samples agree.
    pub accuracy: f64,
}

/// What the interval of a ratio allows for, beside the noise of its samples.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Allowance {
    /// How many trials the two were picked from, after their results were seen.
    pub picked_from: usize,
    /// Whether the two were measured at different times, and not in the same rounds.
    pub drift: bool,
}

impl Estimate {
    /// Estimates from the finite values; `None` if there are none.
    pub fn of(values: &[f64]) -> Option<Self> {
        let mut values: Vec<_> = values.iter().copied().filter(|v| v.is_finite()).collect();
        let n = values.len();
        let median = (n > 0).then(|| median(&mut values))?;
        // Summing about the median keeps the mean of equal values exact.
        let mean = median + values.iter().map(|v| v - median).sum::<f64>() / n as f64;
        let freedom = (n - 1) as f64;
        let squares = values.iter().map(|v| (v - mean).powi(2)).sum::<f64>();
        let error = (n > 1).then(|| (squares / freedom / n as f64).sqrt());
        let is_positive = values[0] >= 0.0 && mean > 0.0;
        let ci = error.map(|error| match t_quantile(freedom) * error {
            half if is_positive => around(mean, half / mean),
            half => (mean - half, mean + half),
        });
        Some(Self {
            n,
            mean,
            median,
            ci,
            error,
            accuracy: 0.0,
        })
    }

    /// As [`Self::of`], for rates of the same work: that work over the mean time.
    pub fn of_rates(rates: &[f64]) -> Option<Self> {
        let plain = Self::of(rates)?;
        if plain.error.unwrap_or(0.0) == 0.0 || rates.iter().any(|rate| *rate <= 0.0) {
            return Some(plain);
        }
        let times = Self::of(&Vec::from_iter(rates.iter().map(|rate| rate.recip())))?;
        Some(Self {
            mean: times.mean.recip(),
            median: times.median.recip(),
            ci: times.ci.map(|(low, high)| (high.recip(), low.recip())),
            error: times.error.map(|error| error / times.mean.powi(2)),
            ..plain
        })
    }

    /// The same in a unit of which the present one is `factor`.
    #[must_use]
    pub fn scaled(self, factor: f64) -> Self {
        Self {
            mean: self.mean * factor,
            median: self.median * factor,
            ci: self.ci.map(|(low, high)| (low * factor, high * factor)),
            error: self.error.map(|error| error * factor),
            ..self
        }
    }

    /// This mean over another, from independent samples. `None` unless both are positive.
    ///
    /// The interval is Welch's, on the logarithm of the ratio (the delta method), so that swapping
    /// the two gives the reciprocal interval.
    pub fn over(&self, other: &Self) -> Option<Ratio> {
        self.over_allowing(other, Allowance::default())
    }

    /// As [`Self::over`], with a wider interval.
    pub fn over_allowing(&self, other: &Self, allowance: Allowance) -> Option<Ratio> {
        let value = (self.mean > 0.0 && other.mean > 0.0).then(|| self.mean / other.mean)?;
        let drift = f64::from(u8::from(allowance.drift));
        let spread = |e: &Self| {
            let of_drift = drift * DRIFT_OF_DEVIATION.powi(2) * e.n as f64;
            let variance = (e.error? / e.mean).powi(2) * (1.0 + of_drift);
            Some((variance, (e.n - 1) as f64))
        };
        let ci = spread(self)
            .zip(spread(other))
            .map(|((a, freedom_a), (b, freedom_b))| {
                let variance = a + b + 2.0 * drift * DRIFT_OF_MEAN.powi(2);
                if variance == 0.0 {
                    return (value, value);
                }
                let freedom = variance.powi(2) / (a * a / freedom_a + b * b / freedom_b);
                let freedom = freedom.clamp(1.0, 1e4);
                let t = match allowance.picked_from {
                    ..=2 => t_quantile(freedom),
                    // Bonferroni's correction, for the winner against each of the others.
                    trials => student(freedom, 1.0 - 0.025 / (trials - 1) as f64),
                };
                around(value, t * variance.sqrt())
            });
        Some(Ratio {
            value,
            ci,
            accuracy: self.accuracy.max(other.accuracy),
        })
    }
}

/// The interval that reaches `half` to either side of the logarithm of `value`.
fn around(value: f64, half: f64) -> (f64, f64) {
    (value / half.exp(), value * half.exp())
}

/// A mean that takes one value at a time, in constant time, by Welford's method.
#[derive(Clone, Copy, Debug, Default)]
pub struct RunningMean {
    n: f64,
    mean: f64,
    squared_deviations: f64,
}

impl RunningMean {
    /// Adds a value, if it is finite.
    pub fn push(&mut self, value: f64) {
        if value.is_finite() {
            let deviation = value - self.mean;
            self.n += 1.0;
            self.mean += deviation / self.n;
            self.squared_deviations += deviation * (value - self.mean);
        }
    }

    /// How far [`Estimate::ci`] of the values so far reaches above their mean, as a share of it.
    pub fn relative_half_width(&self) -> Option<f64> {
        let freedom = self.n - 1.0;
        (freedom > 0.0).then(|| {
            let error = (self.squared_deviations / freedom / self.n).sqrt();
            (t_quantile(freedom) * error / self.mean).exp_m1()
        })
    }
}

/// One mean over another.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ratio {
    /// The ratio.
    pub value: f64,
    /// Its 95 % interval, if both sides have two values or more.
    pub ci: Option<(f64, f64)>,
    /// See [`Estimate::accuracy`].
    pub accuracy: f64,
}

impl Ratio {
    /// Whether the interval excludes 1; `None` if there is no interval.
    pub fn significant(&self) -> Option<bool> {
        self.ci.map(|(low, high)| low > 1.0 || high < 1.0)
    }
}

/// The indices of the points that no other beats, lower being better on both axes, by rising x.
pub fn pareto_front(points: &[(f64, f64)]) -> Vec<usize> {
    let mut order: Vec<_> = (0..points.len())
        .filter(|&i| points[i].0.is_finite() && points[i].1.is_finite())
        .collect();
    order.sort_by(|&a, &b| {
        points[a]
            .0
            .total_cmp(&points[b].0)
            .then(points[a].1.total_cmp(&points[b].1))
    });
    let mut front: Vec<usize> = Vec::new();
    for i in order {
        if front
            .last()
            .is_none_or(|&last| points[i].1 < points[last].1 || points[i] == points[last])
        {
            front.push(i);
        }
    }
    front
}
