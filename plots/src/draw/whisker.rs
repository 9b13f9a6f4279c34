//! Intervals, as lines with caps.

use super::canvas::{Canvas, Point};
use super::scale::Scale;
use super::style::{INK, WHITE};

/// How far an arrowhead reaches back, and to each side.
const ARROW_LENGTH: f64 = 2.6;
const ARROW_SIDE: f64 = 1.6;

/// The line that an interval lies on.
#[derive(Clone, Copy)]
pub enum Along {
    Row(f64),
    Column(f64),
}

/// Draws an interval, edged in white so that it shows on a dark bar.
pub fn draw(canvas: &mut Canvas, scale: &Scale, ci: (f64, f64), along: Along, cap: f64) {
    let long = (scale.place(ci.1) - scale.place(ci.0)).abs() > 2.0;
    let edge = long.then_some((1.2, WHITE));
    for (thickness, colour) in edge.into_iter().chain([(0.6, INK)]) {
        for line in lines(scale, ci, along, cap) {
            canvas.line(line, thickness, colour);
        }
    }
}

/// The stem and its ends. A cap says that the interval stops, so one that the scale cuts short
/// ends in an arrowhead.
fn lines(scale: &Scale, (low, high): (f64, f64), along: Along, cap: f64) -> [Vec<Point>; 3] {
    let point = |place: f64, aside: f64| match along {
        Along::Row(y) => (place, y + aside),
        Along::Column(x) => (x + aside, place),
    };
    let end = |value: f64| {
        let place = scale.place(value);
        if (scale.low..=scale.high).contains(&value) {
            return vec![point(place, -cap), point(place, cap)];
        }
        let inwards = scale.span.0.midpoint(scale.span.1) - place;
        let barb = |side| point(place + ARROW_LENGTH.copysign(inwards), side);
        vec![barb(-ARROW_SIDE), point(place, 0.0), barb(ARROW_SIDE)]
    };
    let stem = [low, high].map(|value| point(scale.place(value), 0.0));
    [stem.into(), end(low), end(high)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interval_that_runs_off_the_scale_ends_in_an_arrowhead() {
        let mut scale = Scale::linear(0.0, 8.0, 4.0);
        scale.span = (0.0, 80.0);
        let [_, low, high] = lines(&scale, (1.0, 16.8), Along::Row(0.0), 2.0);
        assert_eq!(low, [(10.0, -2.0), (10.0, 2.0)]);
        assert_eq!(high, [(77.4, -1.6), (80.0, 0.0), (77.4, 1.6)]);

        scale.span = (80.0, 0.0);
        let [_, low, high] = lines(&scale, (-3.0, 8.0), Along::Column(0.0), 2.0);
        assert_eq!(low, [(-1.6, 77.4), (0.0, 80.0), (1.6, 77.4)]);
        assert_eq!(high, [(-2.0, 0.0), (2.0, 0.0)]);
    }
}
