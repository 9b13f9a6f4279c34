//! From values to places, with round ticks.

use super::text;
use crate::axes::Extent;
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
    pub ticks: Vec<Tick>,
    /// The places of `low` and `high`.
    pub span: (f64, f64),
}

#[derive(Clone, Debug)]
pub struct Tick {
    pub value: f64,
    pub label: String,
}

impl Tick {
    fn round(value: f64, largest: f64) -> Self {
        let label = tick_text(value, largest);
        Self { value, label }
    }
}

/// The least of 1, 2, 5, 10, ... that is at least `rough`.
pub fn round_step(rough: f64) -> f64 {
    let unit = 10f64.powf(rough.log10().floor());
    let mut steps = [1.0, 2.0, 5.0].into_iter().map(|m| m * unit);
    let step = steps.find(|step| *step >= rough * 0.999_999);
    step.unwrap_or(10.0 * unit)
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
    digits
        .trim_end_matches('0')
        .trim_end_matches('.')
        .to_owned()
        + suffix
}

pub fn range(values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    let finite = values.into_iter().filter(|value| value.abs() < 1e300);
    finite
        .map(|value| (value, value))
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

impl Scale {
    fn new(low: f64, high: f64, log: bool, ticks: Vec<Tick>) -> Self {
        Self {
            low,
            high,
            log,
            round: true,
            ticks,
            span: (0.0, 1.0),
        }
    }

    /// A scale for measured values, with about `steps` steps. Bars need `from_zero`.
    pub fn of<'a>(
        axis: &Axis,
        data: impl Iterator<Item = &'a Datum>,
        from_zero: bool,
        steps: f64,
    ) -> Self {
        let own = data
            .map(|d| (d.value, d.ci))
            .chain(axis.reference.map(|value| (value, None)));
        let extents = own
            .filter_map(|(value, ci)| Extent::of(value, ci))
            .chain(axis.shared);
        let Extent {
            values: (least, most),
            intervals,
        } = extents.reduce(Extent::and).unwrap_or(Extent {
            values: (0.0, 1.0),
            intervals: (0.0, 1.0),
        });
        let log = least > 0.0 && axis.log.unwrap_or(most / least > LOG_SPAN);
        if let Some([low, high]) = axis.limits {
            return Self::between(low, high, log && low > 0.0, steps);
        }
        // An interval from two samples can be huge. It may run off the end, rather than squash the rest.
        let floor = least * if least > 0.0 { 0.5 } else { 2.0 };
        let ends = <[f64; 2]>::from(intervals).map(|end| end.max(floor).min(most.max(0.0) * 2.0));
        let (low, high) = range(ends.into_iter().chain([least, most])).unwrap_or((least, most));
        if log {
            Self::log(low / if from_zero { 1.5 } else { 1.1 }, high * 1.05)
        } else if from_zero {
            Self::linear(low.min(0.0), high.max(0.0), steps)
        } else {
            let margin = (high - low).max(high.abs() * 0.02) * 0.06;
            // The margin must not take a scale of positive values below zero.
            let floor = if low >= 0.0 { 0.0 } else { f64::NEG_INFINITY };
            Self::linear((low - margin).max(floor), high + margin, steps)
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
        let ticks = ticks.map(|value| Tick::round(value, high.max(-low)));
        Self::new(low, high, false, ticks.collect())
    }

    /// A linear scale that ends where the data do.
    pub fn tight(low: f64, high: f64, steps: f64) -> Self {
        let mut scale = Self::linear(low, high, steps);
        if high > low {
            (scale.low, scale.high) = (low, high);
            scale.ticks.retain(|t| (low..=high).contains(&t.value));
        }
        scale
    }

    /// A scale with exactly these ends.
    fn between(low: f64, high: f64, log: bool, steps: f64) -> Self {
        if !log {
            return Self::tight(low, high, steps);
        }
        let mut ticks = Self::log(low, high).ticks;
        ticks.retain(|tick| (low * 0.999_999..=high * 1.000_001).contains(&tick.value));
        if ticks.len() < 2 {
            ticks = Self::tight(low, high, steps).ticks;
        }
        Self::new(low, high, true, ticks)
    }

    /// Whether a bar's length on it is in proportion to the value.
    pub fn suits_bars(&self) -> bool {
        !self.log && self.low <= 0.0
    }

    fn log(low: f64, high: f64) -> Self {
        let decades = (low.log10().floor() as i32)..=(high.log10().ceil() as i32);
        let round: Vec<_> = decades
            .flat_map(|power| [1.0, 2.0, 5.0].map(|m| (m, m * 10f64.powi(power))))
            .collect();
        let values = || round.iter().map(|&(_, value)| value);
        let low = values().rfind(|&v| v <= low && v > 0.0).unwrap_or(low);
        let high = values().find(|&v| v >= high).unwrap_or(high);
        // Over more than two decades, only the powers of ten get a tick.
        let is_shown = |m: f64, v| (low..=high).contains(v) && (m == 1.0 || high / low <= 100.0);
        let shown = round.iter().filter(|(m, v)| is_shown(*m, v));
        let ticks = shown.map(|&(_, value)| Tick::round(value, value));
        Self::new(low, high, true, ticks.collect())
    }

    /// A scale with a tick at each of a parameter's values, which must be in rising order.
    pub fn at(ticks: Vec<Tick>) -> Self {
        let (least, most) = range(ticks.iter().map(|tick| tick.value)).unwrap_or((0.0, 1.0));
        // The scale is logarithmic if that keeps the closest two values clearly further apart.
        let narrowest = |f: fn(f64) -> f64| {
            let gap = |pair: &[Tick]| (f(pair[1].value) - f(pair[0].value)) / (f(most) - f(least));
            ticks.windows(2).map(gap).fold(f64::INFINITY, f64::min)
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
            round: false,
            ..Self::new(low, high, log, ticks)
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

    /// Where a bar ends, or its interval if it has one. The bar's label goes beyond that.
    pub fn tip(&self, datum: &Datum) -> f64 {
        self.place(datum.ci.map_or(datum.value, |(_, high)| high).max(0.0))
    }

    /// The ticks whose labels, of this extent, have room: every second, third, ... of round
    /// ticks, and as many as fit of a parameter's values.
    pub fn spaced(&self, extent: impl Fn(&str) -> f64) -> Vec<&Tick> {
        let clear = |a: &Tick, b: &Tick| {
            let needed = extent(&a.label).midpoint(extent(&b.label)) + 3.0;
            (self.place(b.value) - self.place(a.value)).abs() >= needed
        };
        let fits = |stride: &usize| {
            let ticks = self.ticks.iter().step_by(*stride);
            !self.round || ticks.clone().zip(ticks.skip(1)).all(|(a, b)| clear(a, b))
        };
        let stride = (1..=self.ticks.len()).find(fits).unwrap_or(1);
        let mut ticks: Vec<_> = self.ticks.iter().step_by(stride).collect();
        ticks.dedup_by(|next, kept| !clear(kept, next));
        ticks
    }

    /// How far the last tick's label may stick out past the end.
    pub fn overhang(&self) -> f64 {
        let width = self.ticks.last().map_or(0.0, |t| text::width(&t.label));
        (width / 2.0).max(3.0)
    }
}
