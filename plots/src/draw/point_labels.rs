//! Names beside points, clear of each other and as far as can be of the points.

use super::canvas::{Align, Canvas, Point, corners};
use super::frame::Frame;
use super::style::{FAINT_INK, INK};
use super::text::{self, EM};

/// How far from its point a name may be. Beyond the first, a line leads to it.
const DISTANCES: [f64; 6] = [4.5, 11.0, 18.0, 26.0, 36.0, 50.0];

/// The corners come first, as intervals and the front run along the axes.
const DIRECTIONS: [Point; 8] = [
    (0.7, -0.5),
    (-0.7, 0.5),
    (-0.7, -0.5),
    (0.7, 0.5),
    (1.0, 0.0),
    (-1.0, 0.0),
    (0.0, -1.0),
    (0.0, 1.0),
];

/// Earlier names get the better places. One that has no free place is left out.
pub fn draw(
    canvas: &mut Canvas,
    frame: &Frame,
    labels: impl Iterator<Item = (Point, String)>,
    points: &[Point],
) {
    let mut taken: Vec<(Point, Point)> = Vec::new();
    for (at, label) in labels {
        let label = text::wrap(&label, (frame.right - frame.left) * 0.7, 1).concat();
        let half = (text::width(&label) / 2.0, EM / 2.0);
        let places = DISTANCES
            .into_iter()
            .flat_map(|distance| DIRECTIONS.map(|direction| (distance, direction)));
        let place = |(distance, (dx, dy)): (f64, Point)| {
            let foot = (at.0 + dx * distance, at.1 + dy * distance);
            let side = |step: f64| if step == 0.0 { 0.0 } else { step.signum() };
            let centre = (foot.0 + side(dx) * half.0, foot.1 + side(dy) * half.1);
            let (a, b) = corners(centre, Align::Centre, &label);
            let is_inside = a.0 > frame.left
                && b.0 <= canvas.width
                && a.1 >= frame.top - half.1
                && b.1 < frame.bottom;
            let is_clear = |(c, d): &(Point, Point)| {
                b.0 + 2.0 < c.0 || d.0 + 2.0 < a.0 || b.1 <= c.1 || d.1 <= a.1
            };
            let is_covered = |(x, y): &&Point| {
                (a.0 - 2.0..b.0 + 2.0).contains(x) && (a.1 - 2.0..b.1 + 2.0).contains(y)
            };
            (is_inside && taken.iter().all(is_clear)).then(|| {
                (
                    points.iter().filter(is_covered).count(),
                    distance,
                    foot,
                    centre,
                )
            })
        };
        if let Some((_, distance, foot, centre)) = places
            .filter_map(place)
            .min_by_key(|(covered, ..)| *covered)
        {
            if distance > DISTANCES[0] {
                canvas.line([at, foot], 0.3, FAINT_INK);
            }
            canvas.text(centre, Align::Centre, &label, INK);
            taken.push(corners(centre, Align::Centre, &label));
        }
    }
}
