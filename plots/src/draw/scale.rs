//! From values to places, with round ticks.

use super::text;
use crate::figure::short_unit;
use crate::{Axis, Datum};

/// Values that span more than this factor get a logarithmic scale.
const LOG_SPAN: f64 = 100.0;

#[derive(Clone, Debug)]
pub struct Scale {
    pub low: f64,
    pub high: f64,
    pub log: bool,
    /// Whether the ticks are round numbers, and not values from the data.
    round: bool,
    pub ticks: Vec<(f64, String)>,
    /// The places of `low` and `high`.
    pub span: (f64, f64),
}

/// The least of 1, 2, 5, 10, ... that is at least `rough`.
pub fn round_step(rough: f64) -> f64 {
    let unit = 10f64.powf(rough.log10().floor());
    [1.0, 2.0, 5.0]
        .map(|m| m * unit)
        .into_iter()
        .find(|step| *step >= rough * 0.999_999)
        .unwrap_or(10.0 * unit)
}

/// A round number, short. `largest` picks the suffix, so that all of a scale's ticks agree.
fn tick_text(value: f64, largest: f64) -> String {
    let (unit, suffix) = match largest {
        _ if value == 0.0 => return "0".into(),
        size if !(1e-4..1e12).contains(&size) => {
            return format!("{:e}", format!("{value:.6e}").parse().unwrap_or(value))
                .replace('-', "−");
        }
        size => short_unit(size),
    };
    let digits = format!("{:.9}", value / unit).replace('-', "−");
    format!(
        "{}{suffix}",
        digits.trim_end_matches('0').trim_end_matches('.')
    )
}

pub fn range(values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    let finite = values.into_iter().filter(|value| value.abs() < 1e300);
    finite
        .map(|value| (value, value))
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

impl Scale {
    /// A scale for measured values, with about `steps` steps. Bars need `from_zero`.
    pub fn of<'a>(
        axis: &Axis,
        data: impl Iterator<Item = &'a Datum> + Clone,
        from_zero: bool,
        steps: f64,
    ) -> Self {
        let (least, most) =
            range(data.clone().map(|d| d.value).chain(axis.reference)).unwrap_or((0.0, 1.0));
        // An interval from two samples can be huge. It may run off the end, rather than squash the rest.
        let ends = data
            .filter_map(|d| d.ci)
            .flat_map(|(low, high)| [low, high]);
        let floor = if least > 0.0 {
            least / 2.0
        } else {
            2.0 * least
        };
        let ends = ends.map(|end| end.max(floor).min(most.max(0.0) * 2.0));
        let (low, high) = range(ends.chain([least, most])).unwrap_or((least, most));
        if least > 0.0 && axis.log.unwrap_or(most / least > LOG_SPAN) {
            Self::log(low / if from_zero { 1.5 } else { 1.1 }, high * 1.05)
        } else if from_zero {
            Self::linear(low.min(0.0), high.max(0.0), steps)
        } else {
            let margin = (high - low).max(high.abs() * 0.02) * 0.06;
            Self::linear(
                if low >= 0.0 {
                    (low - margin).max(0.0)
                } else {
                    low - margin
                },
                high + margin,
                steps,
            )
        }
    }

    /// A linear scale that ends on ticks.
    pub fn linear(low: f64, high: f64, steps: f64) -> Self {
        let high = if high - low > high.abs() * 1e-9 + 1e-200 {
            high
        } else {
            low + low.abs().max(1.0)
        };
        let step = round_step((high - low) / steps.max(2.0));
        let (first, last) = ((low / step + 1e-9).floor(), (high / step - 1e-9).ceil());
        let (low, high) = (first * step, last * step);
        let ticks = (0..=(last - first).min(100.0) as u32).map(|i| (first + f64::from(i)) * step);
        let ticks = ticks
            .map(|tick| (tick, tick_text(tick, high.max(-low))))
            .collect();
        Self {
            low,
            high,
            log: false,
            round: true,
            ticks,
            span: (0.0, 1.0),
        }
    }

    /// A linear scale that ends where the data do.
    pub fn tight(low: f64, high: f64, steps: f64) -> Self {
        let mut scale = Self::linear(low, high, steps);
        if high > low {
            (scale.low, scale.high) = (low, high);
            scale.ticks.retain(|(tick, _)| (low..=high).contains(tick));
        }
        scale
    }

    fn log(low: f64, high: f64) -> Self {
        let decades = (low.log10().floor() as i32)..=(high.log10().ceil() as i32);
        let round: Vec<_> = decades
            .flat_map(|power| [1.0, 2.0, 5.0].map(|m| (m, m * 10f64.powi(power))))
            .collect();
        let low = round
            .iter()
            .rev()
            .map(|(_, v)| *v)
            .find(|v| *v <= low && *v > 0.0)
            .unwrap_or(low);
        let high = round
            .iter()
            .map(|(_, v)| *v)
            .find(|v| *v >= high)
            .unwrap_or(high);
        let shown = round
            .iter()
            .filter(|(m, v)| (low..=high).contains(v) && (*m == 1.0 || high / low <= 100.0));
        let ticks = shown
            .map(|(_, tick)| (*tick, tick_text(*tick, *tick)))
            .collect();
        Self {
            low,
            high,
            log: true,
            round: true,
            ticks,
            span: (0.0, 1.0),
        }
    }

    /// A scale with a tick at each of a parameter's values, which must be in rising order.
    pub fn at(ticks: Vec<(f64, String)>) -> Self {
        let (least, most) = range(ticks.iter().map(|tick| tick.0)).unwrap_or((0.0, 1.0));
        // Whichever spreads the values more evenly.
        let narrowest = |f: fn(f64) -> f64| {
            let gaps = ticks
                .windows(2)
                .map(|pair| (f(pair[1].0) - f(pair[0].0)) / (f(most) - f(least)));
            gaps.fold(f64::INFINITY, f64::min)
        };
        let log = least > 0.0 && narrowest(f64::ln) > 1.5 * narrowest(|value| value);
        let (low, high) = if log {
            let margin = (most / least).powf(0.06);
            (least / margin, most * margin)
        } else {
            let margin = if most > least {
                (most - least) * 0.06
            } else {
                least.abs().max(1.0)
            };
            (least - margin, most + margin)
        };
        Self {
            low,
            high,
            log,
            round: false,
            ticks,
            span: (0.0, 1.0),
        }
    }

    /// The place of a value; one beyond an end is at that end.
    pub fn place(&self, value: f64) -> f64 {
        let value = value.max(self.low).min(self.high);
        let share = match self.log {
            true => (value.ln() - self.low.ln()) / (self.high.ln() - self.low.ln()),
            false => (value - self.low) / (self.high - self.low),
        };
        self.span.0 + share * (self.span.1 - self.span.0)
    }

    /// The ticks whose labels, of this extent, have room: every second, third, ... of round
    /// ticks, and as many as fit of a parameter's values.
    pub fn spaced(&self, extent: impl Fn(&str) -> f64) -> Vec<&(f64, String)> {
        let clear = |a: &(f64, String), b: &(f64, String)| {
            (self.place(b.0) - self.place(a.0)).abs() >= extent(&a.1).midpoint(extent(&b.1)) + 3.0
        };
        let fits = |stride: &usize| {
            let ticks = self.ticks.iter().step_by(*stride);
            !self.round || ticks.clone().zip(ticks.skip(1)).all(|(a, b)| clear(a, b))
        };
        let mut ticks: Vec<_> = self
            .ticks
            .iter()
            .step_by((1..=self.ticks.len()).find(fits).unwrap_or(1))
            .collect();
        ticks.dedup_by(|next, kept| !clear(kept, next));
        ticks
    }

    /// How far the last tick's label may stick out past the end.
    pub fn overhang(&self) -> f64 {
        self.ticks
            .last()
            .map_or(0.0, |(_, label)| text::width(label) / 2.0)
            .max(3.0)
    }
}
