//! Colours, hatching and symbols.

use std::collections::{BTreeSet, HashMap};
use std::f64::consts::TAU;

use indexmap::IndexMap;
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

    /// The same colour, with a round symbol.
    pub fn round(self) -> Self {
        Self { index: 0, ..self }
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
pub struct Palette {
    engines: HashMap<String, Style>,
    /// The user's colours, for engines or anything else.
    chosen: IndexMap<String, [u8; 3]>,
}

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
        Self {
            engines: engines.iter().filter_map(style).collect(),
            chosen: IndexMap::new(),
        }
    }

    pub(crate) fn with(&self, chosen: &IndexMap<String, [u8; 3]>) -> Self {
        Self {
            chosen: chosen.clone(),
            ..self.clone()
        }
    }

    pub(crate) fn has(&self, engine: &str) -> bool {
        self.engines.contains_key(engine)
    }

    /// `style`, with no hatching and in the colour that the user has given this name, if any.
    pub(crate) fn or_chosen(&self, name: &str, style: Style) -> Style {
        match self.chosen.get(name) {
            Some(&[r, g, b]) => Style {
                colour: RGBColor(r, g, b),
                index: style.index % 6,
            },
            None => style,
        }
    }

    /// The style of the engine that a label such as `mine, threads=2` starts with.
    pub(crate) fn engine(&self, label: &str) -> Option<Style> {
        let own = |name| Some(self.or_chosen(name, *self.engines.get(name)?));
        own(label).or_else(|| own(label.split_once(", ")?.0))
    }

    /// A style for each series. Engines have their own colours, and a few configurations of one
    /// differ in hatching and symbol. With one engine, or none, the colours tell the series apart.
    pub(crate) fn series<'a>(&self, names: impl Iterator<Item = &'a String> + Clone) -> Vec<Style> {
        const MOST_ALIKE: usize = 4;
        let own: Option<Vec<_>> = names.clone().map(|name| self.engine(name)).collect();
        let own = own.filter(|own| own.len() == 1 || own.iter().any(|style| *style != own[0]));
        let varied = own.and_then(|own| {
            let variant = |(place, style): (usize, &Style)| {
                let earlier = own[..place].iter().filter(|other| *other == style).count();
                (earlier < MOST_ALIKE).then_some(Style {
                    index: style.index + 6 * earlier,
                    ..*style
                })
            };
            own.iter().enumerate().map(variant).collect()
        });
        let styles: Vec<_> =
            varied.unwrap_or_else(|| (0..names.clone().count()).map(Style::nth).collect());
        names
            .zip(styles)
            .map(|(name, style)| self.or_chosen(name, style))
            .collect()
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
