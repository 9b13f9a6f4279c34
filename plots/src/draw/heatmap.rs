//! Two parameters' effect.

use wattmatch_core::Direction;

use super::Theme;
use super::canvas::{Align, Canvas, perimeter};
use super::frame::{self, MISSING};
use super::scale::{Scale, range};
use super::style::{FAINT_INK, INK, WHITE, ink_on, shade};
use super::text::{self, LINE};
use crate::{Datum, Grid};

pub fn draw(canvas: &mut Canvas, grid: &Grid, theme: &Theme) {
    let shared = grid
        .axis
        .shared
        .into_iter()
        .flat_map(|all| <[f64; 2]>::from(all.values));
    let (least, most) =
        range(grid.data().map(|datum| datum.value).chain(shared)).unwrap_or((0.0, 1.0));
    let mut colours = Scale::of(&grid.axis, [least.into(), most.into()].iter(), false, 5.0);
    if !colours.log {
        colours = Scale::tight(least, most, 6.0);
    }
    let (rows, columns) = (grid.series.len().max(1), grid.categories.len().max(1));
    let label = |(name, _): &(String, _)| text::wrap(&theme.label(name), canvas.width * 0.35, 1);
    let labels: Vec<_> = grid.series.iter().map(label).collect();
    let height = (theme.height / rows as f64)
        .clamp(11.0, theme.look.height.unwrap_or(22.0))
        .min(theme.height.max(330.0) / rows as f64);
    let title_room = (height * rows as f64).max(44.0);
    let title = text::wrap(&theme.label(&grid.series_label), title_room, 2);
    let left = title.len() as f64 * LINE + text::widest(labels.iter().flatten()) + 6.0;
    let right = canvas.width - colours.overhang();
    let width = (right - left) / columns as f64;
    let height = height.max(text::widest(&title) / rows as f64);
    let top = canvas.height + 1.0;
    let bottom = top + height * rows as f64;
    for (index, line) in title.iter().enumerate() {
        let at = ((index as f64 + 0.5) * LINE, top.midpoint(bottom));
        canvas.text(at, Align::Upright, line, INK);
    }

    let fits = |needed: f64| needed + 1.5 <= width && height >= LINE;
    let printed =
        theme.look.values != Some(false) && fits(text::widest(grid.data().map(Datum::text)));
    let contenders = grid.data().filter(|d| !d.marks.incomplete).map(|d| d.value);
    let best = match grid.axis.direction {
        Direction::Higher => contenders.reduce(f64::max),
        Direction::Lower => contenders.reduce(f64::min),
        Direction::Neither => None,
    };
    let mut best_cell = None;
    for (row, label) in labels.iter().enumerate() {
        let y = bottom - (row as f64 + 0.5) * height;
        if row % (LINE / height).ceil() as usize == 0 {
            canvas.lines((left - 3.0, y - LINE / 2.0), Align::Right, label, INK);
        }
        for column in 0..grid.categories.len() {
            let x = left + (column as f64 + 0.5) * width;
            let a = (x - width / 2.0, y - height / 2.0);
            let b = (x + width / 2.0, y + height / 2.0);
            match grid.get(row, column) {
                Some(datum) => {
                    let colour = shade(colours.place(datum.value));
                    canvas.rect(a, b, colour);
                    if printed {
                        canvas.text((x, y), Align::Centre, &datum.text(), ink_on(colour));
                    } else {
                        canvas.signs((x, y), datum.marks);
                    }
                    best_cell = best_cell
                        .or((Some(datum.value) == best && !datum.marks.incomplete)
                            .then_some((a, b)));
                }
                None if fits(text::width(MISSING)) => {
                    canvas.text((x, y), Align::Centre, MISSING, FAINT_INK)
                }
                None => {
                    canvas.line([a, b], 0.4, FAINT_INK);
                    canvas.line([(a.0, b.1), (b.0, a.1)], 0.4, FAINT_INK);
                }
            }
        }
    }
    canvas.outline((left, top), (right, bottom), 0.5);
    if let Some((a, b)) = best_cell {
        canvas.line(perimeter(a, b), 2.2, WHITE);
        canvas.outline(a, b, 1.0);
    }
    canvas.height = bottom;
    let names = theme.labels(&grid.categories);
    let title = theme.label(&grid.category_label);
    frame::category_axis(canvas, (left, right), &names, &title);

    const BANDS: u32 = 48;
    let top = canvas.height + 4.0;
    for band in 0..BANDS {
        let share = f64::from(band) / f64::from(BANDS);
        let start = left + share * (right - left);
        let colour = shade(share + 0.5 / f64::from(BANDS));
        canvas.rect((start, top), (right, top + 5.0), colour);
    }
    canvas.outline((left, top), (right, top + 5.0), 0.35);
    canvas.height = top + 5.0;
    colours.span = (left, right);
    frame::x_axis(canvas, &colours, &grid.axis);
}
