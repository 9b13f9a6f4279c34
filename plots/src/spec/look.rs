//! The keys of a chart that say how it looks.

use indexmap::IndexMap;
use wattmatch_core::Value;

use super::ChartSpec;
use crate::labels::Labels;
use crate::units::DisplayUnit;
use crate::{Choice, Look};

/// From room for an axis's title to what a page holds, in points.
const HEIGHTS: std::ops::RangeInclusive<f64> = 40.0..=480.0;

fn rgb(text: &str) -> Option<[u8; 3]> {
    let digits = text.trim().trim_start_matches('#');
    let is_hex = digits.len() == 6 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    let [_, rgb @ ..] = u32::from_str_radix(digits, 16)
        .ok()
        .filter(|_| is_hex)?
        .to_be_bytes();
    Some(rgb)
}

fn unit(value: &Value) -> Option<DisplayUnit> {
    DisplayUnit::find(&value.to_string())
}

impl ChartSpec {
    pub(super) fn check_look(&self) -> Result<(), String> {
        let mut units = Vec::new();
        for value in &self.unit.0 {
            let unit = DisplayUnit::parse(&value.to_string())?;
            if let Some(other) = unit.among(&units) {
                return Err(format!(
                    "{} and {value} measure the same thing; choose one",
                    other.symbol
                ));
            }
            units.push(unit);
        }
        if let Some(colour) = self.colours.values().find(|colour| rgb(colour).is_none()) {
            return Err(format!("`{colour}` is not a colour; write it as #RRGGBB"));
        }
        if self.height.is_some_and(|height| !HEIGHTS.contains(&height)) {
            return Err(format!(
                "a height is from {} to {} points",
                HEIGHTS.start(),
                HEIGHTS.end()
            ));
        }
        if self
            .y_limits
            .iter()
            .chain(&self.x_limits)
            .any(|[low, high]| !(low < high && (high - low).is_finite()))
        {
            return Err("limits are two numbers, the lower one first".into());
        }
        match self.y_limits {
            Some([low, _]) if low <= 0.0 && self.log == Some(true) => {
                Err("a logarithmic axis must start above 0; raise its lower limit".into())
            }
            _ => Ok(()),
        }
    }

    /// Its look. What [`Self::check`] would refuse is left out.
    pub(crate) fn look(&self) -> Look {
        let colours = self
            .colours
            .iter()
            .filter_map(|(name, colour)| Some((name.clone(), rgb(colour)?)));
        Look {
            labels: Labels(self.labels.clone()),
            units: self.unit.0.iter().filter_map(unit).collect(),
            colours: colours.collect(),
            size: self.size,
            height: self.height,
            font: self.font,
            values: self.values,
            notes: self.notes,
        }
    }

    /// Takes the look of `newer`, wherever that has one.
    pub fn adopt_look(&mut self, newer: &Self) {
        self.labels.extend(newer.labels.clone());
        self.colours.extend(newer.colours.clone());
        let units = newer.look().units;
        self.unit
            .0
            .retain(|old| unit(old).and_then(|old| old.among(&units)).is_none());
        self.unit.0.splice(0..0, newer.unit.0.clone());
        self.size = newer.size.or(self.size);
        self.height = newer.height.or(self.height);
        self.font = newer.font.or(self.font);
        self.values = newer.values.or(self.values);
        self.notes = newer.notes.or(self.notes);
    }

    /// Likewise its filter, order, baseline and scale too.
    pub fn adopt(&mut self, newer: &Self) {
        self.adopt_look(newer);
        self.filter.extend(newer.filter.clone());
        self.baseline = newer.baseline.clone().or(self.baseline.take());
        self.log = newer.log.or(self.log);
        if !newer.order.is_empty() {
            self.order.clone_from(&newer.order);
        }
    }

    /// Its labels, colours and units, as things that must show in the files whose paths start with `stem`.
    pub fn choices(&self, stem: Option<String>) -> Vec<Choice> {
        let whole = self.look();
        let lacks = match &stem {
            Some(stem) => format!("{stem} has no"),
            None => "no chart or table has a".into(),
        };
        let choice = |look, what: String| Choice {
            look,
            stem: stem.clone(),
            complaint: what,
        };
        let labels = whole.labels.0.into_iter().map(|(name, label)| {
            let complaint =
                format!("the label for `{name}` would have no effect: {lacks} name like that");
            // The extra character makes even a label that repeats its name a change.
            choice(
                Look {
                    labels: Labels(IndexMap::from([(name, label + "\0")])),
                    ..Look::default()
                },
                complaint,
            )
        });
        let colours = whole.colours.into_iter().map(|(name, colour)| {
            let complaint =
                format!("the colour for `{name}` would have no effect: {lacks} series like that");
            choice(
                Look {
                    colours: IndexMap::from([(name, colour)]),
                    ..Look::default()
                },
                complaint,
            )
        });
        let units = whole.units.into_iter().map(|unit| {
            let complaint = format!(
                "the unit {} would have no effect: {lacks} quantity that it measures",
                unit.symbol
            );
            choice(
                Look {
                    units: vec![unit],
                    ..Look::default()
                },
                complaint,
            )
        });
        labels.chain(colours).chain(units).collect()
    }
}
