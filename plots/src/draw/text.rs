//! Measuring and wrapping text in the embedded font.

use std::cell::Cell;
use std::sync::LazyLock;

use ab_glyph::{Font as _, FontRef};

use crate::Font;

/// The size of all text, in points. Slides are drawn at this size and then enlarged.
pub const EM: f64 = 8.0;
/// The distance between lines.
pub const LINE: f64 = 9.6;

/// A line may end after any of these.
const BREAKS: [char; 5] = [' ', '-', '_', '/', '='];

/// For viewers that lack the embedded font, the others are no wider.
pub fn family(font: Font) -> &'static str {
    match font {
        Font::Sans => "'DejaVu Sans Condensed', 'Liberation Sans', Arial, Helvetica, sans-serif",
        Font::Serif => {
            "'DejaVu Serif Condensed', 'Liberation Serif', 'Times New Roman', Times, serif"
        }
    }
}

pub fn font_data(font: Font) -> &'static [u8] {
    match font {
        Font::Sans => dejavu::sans_condensed::regular(),
        Font::Serif => dejavu::serif_condensed::regular(),
    }
}

static FACES: LazyLock<[FontRef; 2]> = LazyLock::new(|| {
    Font::ALL
        .map(|font| FontRef::try_from_slice(font_data(font)).expect("the embedded fonts are valid"))
});

thread_local! {
    /// Nearly every step of a layout measures text, so the font is not passed down to each.
    static MEASURED: Cell<Font> = const { Cell::new(Font::Sans) };
}

/// Makes this thread measure text in `font`, until it is told another.
pub fn measure_in(font: Font) {
    MEASURED.set(font);
}

pub fn has_glyph(font: Font, c: char) -> bool {
    FACES[font as usize].glyph_id(c).0 != 0
}

/// The width of a line, with a little to spare for a viewer's own font.
pub fn width(text: &str) -> f64 {
    let face = &FACES[MEASURED.get() as usize];
    let per_em = face.units_per_em().unwrap_or(2048.0);
    let advance = |c| match face.glyph_id(c) {
        ab_glyph::GlyphId(0) => 1.0,
        glyph => face.h_advance_unscaled(glyph) / per_em,
    };
    f64::from(text.chars().map(advance).sum::<f32>()) * EM * 1.02
}

pub fn widest<S: AsRef<str>>(lines: impl IntoIterator<Item = S>) -> f64 {
    let widths = lines.into_iter().map(|line| width(line.as_ref()));
    widths.fold(0.0, f64::max)
}

/// The pieces of a text that a line may end after.
pub fn pieces(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(BREAKS)
}

/// How many of the characters fit in `room`; at least one.
fn fitting(chars: impl Iterator<Item = char>, room: f64) -> usize {
    let mut used = 0.0;
    let fits = |c: &char| {
        used += width(c.encode_utf8(&mut [0; 4]));
        used <= room + 1e-3
    };
    chars.take_while(fits).count().max(1)
}

/// Breaks text into at most `most` lines of width `room`.
///
/// What is still too long loses its middle, since names tend to differ at their ends.
pub fn wrap(text: &str, room: f64, most: usize) -> Vec<String> {
    // XML allows neither control characters nor these two.
    let is_forbidden = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    let text = text.replace(is_forbidden, " ");
    let mut rest = text.trim();
    let mut lines = Vec::new();
    while !rest.is_empty() {
        let count = fitting(rest.chars(), room);
        let Some((limit, next)) = rest.char_indices().nth(count) else {
            lines.push(rest.into());
            break;
        };
        if lines.len() + 1 >= most {
            let half = (room - width("…")) / 2.0;
            let head: String = rest.chars().take(fitting(rest.chars(), half)).collect();
            let tail_start = rest.chars().count() - fitting(rest.chars().rev(), half);
            let tail: String = rest.chars().skip(tail_start).collect();
            lines.push(format!("{head}…{tail}"));
            break;
        }
        let start = &rest[..limit];
        // A space is the best place to break, unless it leaves the line half empty.
        let is_good = |at: &usize| *at * 2 > limit || start[..*at].ends_with(',');
        let space = match next {
            ' ' => Some(limit),
            _ => start.rfind(' ').filter(is_good),
        };
        let other = || start.rfind(BREAKS).map(|at| at + 1).filter(|at| *at > 2);
        let end = space.or_else(other).unwrap_or(limit);
        lines.push(rest[..end].trim_end().into());
        rest = rest[end..].trim_start();
    }
    lines
}
