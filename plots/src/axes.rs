//! A chart's axes: the values along each, their unit, and the range that panels share.

use std::mem::discriminant;

use crate::units::DisplayUnit;
use crate::{Axis, Chart, Datum, Figure};

/// `Y` is the axis of the measured quantity, whichever way it is drawn.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    X,
    Y,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::X, Self::Y];
}

/// Written once for shared and for mutable access.
macro_rules! axis {
    ($chart:expr, $side:expr, $($access:tt)*) => {
        match ($chart, $side) {
            (Chart::Bars(grid) | Chart::Lines(grid) | Chart::Heatmap(grid), Side::Y) => Some($($access)* grid.axis),
            (Chart::Stack(stack), Side::Y) => Some($($access)* stack.axis),
            (Chart::Trace(trace), Side::Y) => Some($($access)* trace.axis),
            (Chart::Scatter(points) | Chart::Curves(points), Side::X) => Some($($access)* points.x),
            (Chart::Scatter(points) | Chart::Curves(points), Side::Y) => Some($($access)* points.y),
            (Chart::Histogram(histogram), Side::X) => Some($($access)* histogram.x),
            _ => None,
        }
    };
}

/// The least and the greatest of some values, each with the furthest end of any interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extent {
    pub(crate) values: (f64, f64),
    pub(crate) intervals: (f64, f64),
}

impl Extent {
    pub(crate) fn of(value: f64, ci: Option<(f64, f64)>) -> Option<Self> {
        let values = (value, value);
        (value.abs() < 1e300).then(|| Self {
            values,
            intervals: ci.unwrap_or(values),
        })
    }

    pub(crate) fn and(self, other: Self) -> Self {
        let both = |a: (f64, f64), b: (f64, f64)| (a.0.min(b.0), a.1.max(b.1));
        Self {
            values: both(self.values, other.values),
            intervals: both(self.intervals, other.intervals),
        }
    }
}

impl Chart {
    pub(crate) fn axis(&self, side: Side) -> Option<&Axis> {
        axis!(self, side, &)
    }

    pub(crate) fn axis_mut(&mut self, side: Side) -> Option<&mut Axis> {
        axis!(self, side, &mut)
    }

    /// Calls `visit` with each value along an axis and its interval, and says if it is a whole bar or point.
    fn each_number(
        &mut self,
        side: Side,
        mut visit: impl FnMut(&mut f64, &mut Option<(f64, f64)>, bool),
    ) {
        let mut datum = |datum: &mut Datum| visit(&mut datum.value, &mut datum.ci, true);
        match (self, side) {
            (Self::Bars(grid) | Self::Lines(grid) | Self::Heatmap(grid), Side::Y) => {
                grid.series
                    .iter_mut()
                    .flat_map(|(_, values)| values)
                    .flatten()
                    .for_each(datum);
            }
            (Self::Stack(stack), Side::Y) => {
                stack
                    .rows
                    .iter_mut()
                    .flat_map(|row| &mut row.total)
                    .for_each(datum);
                for part in stack
                    .rows
                    .iter_mut()
                    .flat_map(|row| &mut row.parts)
                    .flatten()
                {
                    visit(part, &mut None, false);
                }
            }
            (Self::Trace(trace), Side::Y) => {
                let readings = trace.rails.iter_mut().flat_map(|(_, readings)| readings);
                readings
                    .flat_map(|(_, watts)| watts)
                    .for_each(|watts| visit(watts, &mut None, true));
            }
            (Self::Scatter(points) | Self::Curves(points), _) => {
                for (x, y) in points.series.iter_mut().flat_map(|(_, points)| points) {
                    datum(if side == Side::X { x } else { y });
                }
            }
            (Self::Histogram(histogram), Side::X) => {
                histogram
                    .counts
                    .iter()
                    .for_each(|(number, _)| visit(&mut f64::from(*number), &mut None, true));
            }
            _ => {}
        }
    }

    /// What an axis must take in, for its own values and for those that it is shared with.
    pub(crate) fn extent(&mut self, side: Side) -> Option<Extent> {
        let mut all = self.axis(side)?.shared;
        self.each_number(side, |value, ci, is_whole| {
            all = all
                .into_iter()
                .chain(Extent::of(*value, *ci).filter(|_| is_whole))
                .reduce(Extent::and);
        });
        all
    }

    /// Changes an axis and its values from one unit to another.
    pub(crate) fn convert(&mut self, side: Side, from: DisplayUnit, to: DisplayUnit) {
        let factor = from.factor(to);
        let pair = |(low, high): (f64, f64)| (low * factor, high * factor);
        self.each_number(side, |value, ci, _| {
            *value *= factor;
            *ci = ci.map(pair);
        });
        if let Some(axis) = self.axis_mut(side) {
            axis.unit = to.symbol.into();
            axis.reference = axis.reference.map(|value| value * factor);
            axis.shared = axis.shared.map(|own| Extent {
                values: pair(own.values),
                intervals: pair(own.intervals),
            });
        }
    }

    /// Gives each axis whose unit is open the one that suits its values.
    pub(crate) fn suit_units(&mut self) {
        for side in Side::BOTH {
            let open = self.axis(side).filter(|axis| !axis.keeps_unit);
            let own = open.and_then(|axis| DisplayUnit::find(&axis.unit));
            if let Some((own, Extent { values, .. })) = own.zip(self.extent(side)) {
                self.convert(side, own, own.suited(values.1.max(-values.0)));
            }
        }
    }

    /// A value beyond a limit would be drawn at it, and be misread.
    pub(crate) fn check_limits(&mut self) -> Result<(), String> {
        for side in Side::BOTH {
            let extent = self.extent(side);
            let Some(axis) = self.axis_mut(side) else {
                continue;
            };
            let Some((
                [low, high],
                Extent {
                    values: (least, most),
                    ..
                },
            )) = axis.limits.zip(extent)
            else {
                continue;
            };
            if least < low || most > high {
                let [least, most] = [least, most].map(wattmatch_results::Number::from);
                return Err(format!(
                    "{} runs from {least} to {most}, beyond its limits; widen them, or filter the trials",
                    axis.heading()
                ));
            }
            axis.reference
                .take_if(|value| !(low..=high).contains(value));
        }
        Ok(())
    }
}

/// Makes like panels of these figures share the range of each axis, so that they compare by eye.
pub fn share_axes(figures: &mut [Figure]) {
    for side in Side::BOTH {
        let key = |chart: &Chart| Some((discriminant(chart), chart.axis(side)?.heading()));
        let mut extents = std::collections::HashMap::new();
        let mut charts = Vec::from_iter(
            figures
                .iter_mut()
                .flat_map(|figure| &mut figure.panels)
                .map(|(_, chart)| chart),
        );
        for chart in &mut charts {
            if let Some((key, own)) = key(chart).zip(chart.extent(side)) {
                extents
                    .entry(key)
                    .and_modify(|all| *all = own.and(*all))
                    .or_insert(own);
            }
        }
        for chart in charts {
            let shared = key(chart).and_then(|key| extents.get(&key).copied());
            chart
                .axis_mut(side)
                .into_iter()
                .for_each(|axis| axis.shared = shared);
        }
    }
}
