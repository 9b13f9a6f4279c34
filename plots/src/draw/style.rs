//! Colours, hatching and symbols.

use std::collections::{BTreeSet, HashMap};
use std::f64::consts::TAU;

use plotters::style::RGBColor;
use wattmatch_results::Manifest;

const fn rgb(hex: u32) -> RGBColor {
    RGBColor((hex >> 16) as u8, (hex >> 8) as u8, hex as u8)
}

pub const INK: RGBColor = rgb(0x1a1a1a);
pub const FAINT_INK: RGBColor = rgb(0x555555);
pub const RULE: RGBColor = rgb(0xdddddd);
pub const WHITE: RGBColor = rgb(0xffffff);

/// The colours of one row differ in lightness, so they stay apart in grey and with any colour
/// blindness. Rows differ in hatching and symbols.
const COLOURS: [[u32; 6]; 3] = [
    [0x0f77b8, 0xe07020, 0x2b2171, 0x5fc0a8, 0x9c2456, 0xf0d060],
    [0x2f8048, 0xc872b0, 0x4a2410, 0x74b4ea, 0x5a44a0, 0xc4dc8c],
    [0xc0472c, 0x3a9ca8, 0x0c3838, 0xd8a444, 0x60541c, 0xe4c8ec],
];

/// How one series looks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Style {
    pub colour: RGBColor,
    index: usize,
}

impl Style {
    pub const GREY: Self = Self {
        colour: rgb(0xe6e6e6),
        index: 0,
    };

    pub fn nth(index: usize) -> Self {
        Self {
            colour: rgb(COLOURS[index / 6 % 3][index % 6]),
            index,
        }
    }

    /// For each direction of hatching, whether it rises.
    pub fn hatches(self) -> &'static [bool] {
        [&[][..], &[true], &[false], &[true, false]][self.index / 6 % 4]
    }

    /// The corners of a symbol of radius about 1.
    pub fn marker(self) -> impl Iterator<Item = (f64, f64)> {
        // Corners, turn, and the radii of even and odd corners.
        const SHAPES: [(u32, f64, [f64; 2]); 7] = [
            (12, 0.0, [1.0, 1.0]),
            (4, 0.125, [1.25, 1.25]),
            (3, 0.0, [1.35, 1.35]),
            (4, 0.0, [1.3, 1.3]),
            (3, 0.5, [1.35, 1.35]),
            (10, 0.0, [1.5, 0.7]),
            (8, 0.125, [1.5, 0.55]),
        ];
        let (corners, turn, radii) = SHAPES[self.index % SHAPES.len()];
        (0..corners).map(move |corner| {
            let (sin, cos) = (TAU * (turn + f64::from(corner) / f64::from(corners))).sin_cos();
            let radius = radii[corner as usize % 2];
            (sin * radius, -cos * radius)
        })
    }
}

/// Relative luminance, as WCAG defines it.
pub fn luminance(colour: RGBColor) -> f64 {
    let linear = |channel: u8| match f64::from(channel) / 255.0 {
        value if value <= 0.04045 => value / 12.92,
        value => ((value + 0.055) / 1.055).powf(2.4),
    };
    0.2126 * linear(colour.0) + 0.7152 * linear(colour.1) + 0.0722 * linear(colour.2)
}

/// The ink that can be read on this background.
pub fn ink_on(ground: RGBColor) -> RGBColor {
    if luminance(ground) < 0.2 { WHITE } else { INK }
}

/// The colours of a run's engines.
#[derive(Clone, Debug, Default)]
pub struct Palette(HashMap<String, Style>);

impl Palette {
    /// Each of `engines` gets the colour that the manifest gives it, or else one that is left free.
    pub fn new<'a>(manifest: &Manifest, engines: impl IntoIterator<Item = &'a str>) -> Self {
        let fixed = |name: &str| manifest.engines.get(name)?.colour;
        let engines = BTreeSet::from_iter(engines);
        let mut free = (0..).filter(|index| engines.iter().all(|name| fixed(name) != Some(*index)));
        let style = |name: &&str| {
            let index = fixed(name).or_else(|| free.next())?;
            Some(((*name).into(), Style::nth(index)))
        };
        Self(engines.iter().filter_map(style).collect())
    }

    /// The style of the engine that a label such as `mine, threads=2` starts with.
    pub(crate) fn engine(&self, label: &str) -> Option<Style> {
        let first_part = || self.0.get(label.split_once(", ")?.0);
        self.0.get(label).or_else(first_part).copied()
    }

    /// A style for each series: the engines' own if the series are distinct engines.
    pub(crate) fn series<'a>(&self, names: impl Iterator<Item = &'a String> + Clone) -> Vec<Style> {
        let own: Option<Vec<_>> = names.clone().map(|name| self.engine(name)).collect();
        let distinct =
            |styles: &Vec<Style>| (1..styles.len()).all(|i| !styles[..i].contains(&styles[i]));
        own.filter(distinct)
            .unwrap_or_else(|| (0..names.count()).map(Style::nth).collect())
    }
}

/// From pale at 0 to dark at 1, falling steadily in lightness.
pub fn shade(share: f64) -> RGBColor {
    const STOPS: [RGBColor; 5] = [
        rgb(0xfbf6d0),
        rgb(0xb4dcb4),
        rgb(0x54b0bc),
        rgb(0x2468a8),
        rgb(0x182460),
    ];
    let place = share.clamp(0.0, 1.0) * 4.0;
    let index = (place as usize).min(3);
    let from = STOPS[index];
    let to = STOPS[index + 1];
    let mix = |a: u8, b: u8| {
        (f64::from(a) + (f64::from(b) - f64::from(a)) * (place - index as f64)).round() as u8
    };
    RGBColor(mix(from.0, to.0), mix(from.1, to.1), mix(from.2, to.2))
}
