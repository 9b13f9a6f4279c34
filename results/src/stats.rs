//! Means, ratios and their 95 % intervals.

use std::sync::OnceLock;

use statrs::distribution::{ContinuousCDF, StudentsT};

/// The 97.5th percentile of the normal distribution.
const Z: f64 = 1.959_963_984_540_054;

/// The 97.5th percentile of Student's t.
fn t_quantile(freedom: f64) -> f64 {
    if freedom >= 30.0 {
        // Abramowitz and Stegun 26.7.5, good to five digits from here on.
        let first = (Z.powi(3) + Z) / 4.0;
        let second = (5.0 * Z.powi(5) + 16.0 * Z.powi(3) + 3.0 * Z) / 96.0;
        let third = (3.0 * Z.powi(7) + 19.0 * Z.powi(5) + 17.0 * Z.powi(3) - 15.0 * Z) / 384.0;
        return Z + (first + (second + third / freedom) / freedom) / freedom;
    }
    let exact = || StudentsT::new(0.0, 1.0, freedom).map_or(f64::NAN, |t| t.inverse_cdf(0.975));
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
    pub ci: Option<(f64, f64)>,
}

impl Estimate {
    /// Estimates from the finite values; `None` if there are none.
    pub fn of(values: &[f64]) -> Option<Self> {
        let mut values: Vec<_> = values.iter().copied().filter(|v| v.is_finite()).collect();
        let n = values.len();
        let median = (n > 0).then(|| median(&mut values))?;
        // Summing about the median keeps the mean of equal values exact.
        let mean = median + values.iter().map(|v| v - median).sum::<f64>() / n as f64;
        let ci = (n > 1).then(|| {
            let freedom = (n - 1) as f64;
            let variance = values.iter().map(|v| (v - mean).powi(2)).sum::<f64>() / freedom;
            let half = t_quantile(freedom) * (variance / n as f64).sqrt();
            (mean - half, mean + half)
        });
        Some(Self {
            n,
            mean,
            median,
            ci,
        })
    }

    /// Half the interval's width.
    pub fn half_width(&self) -> Option<f64> {
        self.ci.map(|(low, high)| (high - low) / 2.0)
    }

    /// This mean over another, from independent samples. `None` unless both are positive.
    ///
    /// The interval is Welch's, on the logarithm of the ratio (the delta method), so that swapping
    /// the two gives the reciprocal interval.
    pub fn over(&self, other: &Self) -> Option<Ratio> {
        let value = (self.mean > 0.0 && other.mean > 0.0).then(|| self.mean / other.mean)?;
        let spread = |e: &Self| {
            let freedom = e.n.checked_sub(1).filter(|freedom| *freedom > 0)? as f64;
            Some((
                (e.half_width()? / t_quantile(freedom) / e.mean).powi(2),
                freedom,
            ))
        };
        let ci = spread(self)
            .zip(spread(other))
            .map(|((a, freedom_a), (b, freedom_b))| {
                if a + b == 0.0 {
                    return (value, value);
                }
                let freedom = (a + b).powi(2) / (a * a / freedom_a + b * b / freedom_b);
                let factor = (t_quantile(freedom.max(1.0)) * (a + b).sqrt()).exp();
                (value / factor, value * factor)
            });
        Some(Ratio { value, ci })
    }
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

    /// [`Estimate::half_width`] of the values so far, as a share of their mean.
    pub fn relative_half_width(&self) -> Option<f64> {
        let freedom = self.n - 1.0;
        (freedom > 0.0).then(|| {
            t_quantile(freedom) * (self.squared_deviations / freedom / self.n).sqrt() / self.mean
        })
    }
}

/// One mean over another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ratio {
    /// The ratio.
    pub value: f64,
    /// Its 95 % interval, if both sides have two values or more.
    pub ci: Option<(f64, f64)>,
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
