//! Shapes in points, collected first so that a picture's height can follow from its content.

use plotters::element::{PathElement, Polygon, Rectangle, Text};
use plotters::prelude::{Color, DrawingAreaErrorKind, IntoDrawingArea, IntoFont, SVGBackend};
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{FontTransform, RGBColor};

use super::style::{INK, Style, WHITE, ink_on};
use super::text::{self, EM, LINE};
use crate::{Error, Font, Marks};

pub type Point = (f64, f64);

/// Plotters has whole coordinates, so it draws on a grid this much finer than a point.
const GRID: f64 = 20.0;

/// Where a text's anchor is along its width.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Align {
    Left,
    Centre,
    Right,
    /// Turned to read upwards, and centred.
    Upright,
}

#[derive(Clone, Debug)]
enum Shape {
    Rect,
    Polygon,
    Line(f64),
    /// Its one point is on the text's middle line.
    Text(String, Align),
}

/// A picture, or a part of one.
#[derive(Clone, Debug, Default)]
pub struct Canvas {
    shapes: Vec<(Shape, Vec<Point>, RGBColor)>,
    pub width: f64,
    /// Grows as things are added below.
    pub height: f64,
    /// That of the whole picture.
    pub font: Font,
}

impl Canvas {
    pub fn new(width: f64) -> Self {
        Self {
            width,
            ..Self::default()
        }
    }

    pub fn rect(&mut self, a: Point, b: Point, colour: RGBColor) {
        let corners = vec![(a.0.min(b.0), a.1.min(b.1)), (a.0.max(b.0), a.1.max(b.1))];
        self.shapes.push((Shape::Rect, corners, colour));
    }

    pub fn outline(&mut self, a: Point, b: Point, thickness: f64) {
        self.line(perimeter(a, b), thickness, INK);
    }

    pub fn line(&mut self, points: impl Into<Vec<Point>>, thickness: f64, colour: RGBColor) {
        self.shapes
            .push((Shape::Line(thickness), points.into(), colour));
    }

    pub fn dashed(&mut self, a: Point, b: Point, colour: RGBColor) {
        let (dx, dy) = (b.0 - a.0, b.1 - a.1);
        let dashes = (dx.hypot(dy) / 4.0).ceil().clamp(1.0, 500.0);
        let at = |t: f64| (a.0 + dx * t / dashes, a.1 + dy * t / dashes);
        for dash in (0..dashes as u32).map(f64::from) {
            self.line([at(dash), at(dash + 0.6)], 0.6, colour);
        }
    }

    /// A filled, outlined and perhaps hatched box.
    pub fn bar(&mut self, a: Point, b: Point, style: Style) {
        self.rect(a, b, style.colour);
        let (left, top, right, bottom) = (a.0.min(b.0), a.1.min(b.1), a.0.max(b.0), a.1.max(b.1));
        let (width, height) = (right - left, bottom - top);
        let ink = ink_on(style.colour);
        for &rising in style.hatches() {
            let reaches = (1..1000).map(|i| f64::from(i) * 4.0);
            for reach in reaches.take_while(|reach| *reach < width + height) {
                let ends = [(reach - height).max(0.0), reach.min(width)];
                let point = |x: f64| match rising {
                    true => (left + x, top + reach - x),
                    false => (left + x, bottom - reach + x),
                };
                self.line(ends.map(point), 0.45, ink);
            }
        }
        self.outline(a, b, 0.35);
    }

    /// A series' symbol.
    pub fn marker(&mut self, at: Point, radius: f64, style: Style) {
        let corner = |(x, y): Point| (at.0 + x * radius, at.1 + y * radius);
        let mut points: Vec<_> = style.marker().map(corner).collect();
        self.shapes
            .push((Shape::Polygon, points.clone(), style.colour));
        points.extend_from_within(..2);
        self.line(points, 0.3, INK);
    }

    /// The signs of a point, made of lines and not text, as they may overlap others.
    pub fn signs(&mut self, (mut x, y): Point, marks: Marks) {
        // Beside an upright stroke, each has these, given by the heights of their two ends.
        let strokes: [&[(f64, f64)]; 3] = [
            &[(-1.0, -1.0)],
            &[(-1.0, -1.0), (1.0, 1.0)],
            &[(-1.0, 1.0), (1.0, -1.0)],
        ];
        for (strokes, _) in strokes
            .into_iter()
            .zip(marks.flags())
            .filter(|(_, is_set)| *is_set)
        {
            self.line([(x, y - 2.2), (x, y + 2.2)], 0.5, INK);
            for (left, right) in strokes {
                self.line([(x - 1.4, y + left), (x + 1.4, y + right)], 0.5, INK);
            }
            x += 3.5;
        }
    }

    pub fn text(&mut self, at: Point, align: Align, text: &str, colour: RGBColor) {
        self.shapes
            .push((Shape::Text(text.into(), align), vec![at], colour));
    }

    /// Text on a white ground, for where rules would run through it.
    pub fn label(&mut self, at: Point, align: Align, text: &str, colour: RGBColor) {
        if text.is_empty() {
            return;
        }
        let (a, b) = corners(at, align, text);
        self.rect((a.0 + 0.4, a.1 + 0.4), (b.0 - 0.4, b.1 - 0.4), WHITE);
        self.text(at, align, text, colour);
    }

    /// Lines of text whose top is at `at`.
    pub fn lines(&mut self, at: Point, align: Align, lines: &[String], colour: RGBColor) {
        for (index, line) in lines.iter().enumerate() {
            let y = at.1 + (index as f64 + 0.5) * LINE;
            self.text((at.0, y), align, line, colour);
        }
    }

    /// Adds wrapped text below everything else, centred between `left` and `right`.
    pub fn paragraph(&mut self, text: &str, (left, right): (f64, f64)) {
        let lines = text::wrap(text, right - left, 12);
        let top = (left.midpoint(right), self.height);
        self.lines(top, Align::Centre, &lines, INK);
        self.height += lines.len() as f64 * LINE;
    }

    /// Copies in another canvas, with its corner at `at`.
    pub fn place(&mut self, other: Self, at: Point) {
        self.height = self.height.max(at.1 + other.height);
        for (shape, points, colour) in other.shapes {
            let points = points.iter().map(|(x, y)| (x + at.0, y + at.1)).collect();
            self.shapes.push((shape, points, colour));
        }
    }

    /// Each text with its top left and bottom right corners.
    pub fn texts(&self) -> impl Iterator<Item = (&str, Point, Point)> {
        self.shapes.iter().filter_map(|(shape, points, _)| {
            let Shape::Text(text, align) = shape else {
                return None;
            };
            let (a, b) = corners(points[0], *align, text);
            Some((text.as_str(), a, b))
        })
    }

    /// The picture as SVG, enlarged by `zoom`.
    pub fn to_svg(&self, zoom: f64) -> Result<String, Error> {
        let size = (
            (self.width * GRID) as u32,
            (self.height * GRID).ceil() as u32,
        );
        let mut svg = String::new();
        self.paint(SVGBackend::with_string(&mut svg, size))
            .map_err(|e| Error::Draw(e.to_string()))?;
        // Plotters gives the size in its own pixels; a paper needs it in points.
        let [width, height] = [size.0, size.1].map(|side| f64::from(side) * zoom / GRID);
        let (_, body) = svg.split_once('\n').unwrap_or_default();
        let body = body.replace(" opacity=\"1\"", "");
        Ok(format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width:.2}pt\" height=\"{height:.2}pt\" \
             viewBox=\"0 0 {} {}\" stroke-linejoin=\"round\">\n{body}",
            size.0, size.1
        ))
    }

    fn paint(&self, backend: SVGBackend) -> Result<(), DrawingAreaErrorKind<std::io::Error>> {
        let area = backend.into_drawing_area();
        area.fill(&WHITE)?;
        for (shape, points, colour) in &self.shapes {
            let on_grid = |(x, y): &Point| ((x * GRID).round() as i32, (y * GRID).round() as i32);
            let points: Vec<_> = points.iter().map(on_grid).collect();
            match shape {
                Shape::Rect => {
                    area.draw(&Rectangle::new([points[0], points[1]], colour.filled()))?
                }
                Shape::Polygon => area.draw(&Polygon::new(points, colour.filled()))?,
                Shape::Line(thickness) => {
                    let stroke = colour.stroke_width((thickness * GRID) as u32);
                    area.draw(&PathElement::new(points, stroke))?;
                }
                Shape::Text(text, align) => {
                    let (x, y) = points[0];
                    // Anchored by its top, text is placed in ems, which every viewer reads alike.
                    let lift = (0.42 * EM * GRID) as i32;
                    let (side, turn, top) = match align {
                        Align::Left => (HPos::Left, FontTransform::None, (x, y - lift)),
                        Align::Centre => (HPos::Center, FontTransform::None, (x, y - lift)),
                        Align::Right => (HPos::Right, FontTransform::None, (x, y - lift)),
                        Align::Upright => (HPos::Center, FontTransform::Rotate270, (x - lift, y)),
                    };
                    // The SVG backend divides every font size by 1.24.
                    let font = (text::family(self.font), EM * GRID * 1.24)
                        .into_font()
                        .transform(turn);
                    let style = font.color(colour).pos(Pos::new(side, VPos::Top));
                    area.draw(&Text::new(text.as_str(), top, style))?;
                }
            }
        }
        area.present()
    }
}

/// A path around a box. It repeats the first side, so that the first corner is joined too.
pub fn perimeter(a: Point, b: Point) -> [Point; 6] {
    [a, (b.0, a.1), b, (a.0, b.1), a, (b.0, a.1)]
}

pub fn corners((x, y): Point, align: Align, text: &str) -> (Point, Point) {
    let width = text::width(text);
    let half = EM / 2.0;
    match align {
        Align::Left => ((x, y - half), (x + width, y + half)),
        Align::Centre => ((x - width / 2.0, y - half), (x + width / 2.0, y + half)),
        Align::Right => ((x - width, y - half), (x, y + half)),
        Align::Upright => ((x - half, y - width / 2.0), (x + half, y + width / 2.0)),
    }
}
