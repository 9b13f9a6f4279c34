//! How figures and tables look, apart from what they show.

use indexmap::IndexMap;
use wattmatch_results::{Cell, Number, Table};

use crate::axes::Side;
use crate::labels::Labels;
use crate::units::{DisplayUnit, split_heading};
use crate::{Chart, Figure, Font, Notes, Palette, Size};

/// The choices of a [`ChartSpec`](crate::ChartSpec) that any figure or table can take.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Look {
    pub(crate) labels: Labels,
    pub(crate) units: Vec<DisplayUnit>,
    pub(crate) colours: IndexMap<String, [u8; 3]>,
    pub(crate) size: Option<Size>,
    pub(crate) height: Option<f64>,
    pub(crate) font: Option<Font>,
    pub(crate) values: Option<bool>,
    pub(crate) notes: Option<Notes>,
}

/// A choice that would be a slip if nothing showed it.
#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    pub(crate) look: Look,
    /// The start of the paths that it is for, if not for all.
    pub(crate) stem: Option<String>,
    /// Why it has no effect, if it has none.
    pub(crate) complaint: String,
}

impl Look {
    /// These choices, and where they are silent those of `general`.
    pub(crate) fn over(&self, general: &Self) -> Self {
        let mut all = general.clone();
        all.labels.0.extend(self.labels.0.clone());
        all.colours.extend(self.colours.clone());
        Self {
            units: [&self.units[..], &general.units].concat(),
            size: self.size.or(general.size),
            height: self.height.or(general.height),
            font: self.font.or(general.font),
            values: self.values.or(general.values),
            notes: self.notes.or(general.notes),
            ..all
        }
    }

    fn unit_for(&self, own: DisplayUnit) -> Option<DisplayUnit> {
        own.among(&self.units)
    }

    /// Gives a chart's axes the chosen units and labels.
    pub(crate) fn choose_units(&self, chart: &mut Chart) {
        for side in Side::BOTH {
            let Some(axis) = chart.axis_mut(side) else {
                continue;
            };
            let own = DisplayUnit::find(&axis.unit);
            let mut chosen = own.and_then(|own| self.unit_for(own));
            if let Some(label) = self.labels.0.get(&axis.metric) {
                // A label that names a unit must have values in it. Any other may hint at the metric's own.
                let named = split_heading(label)
                    .filter(|(_, unit)| own.is_some_and(|own| own.quantity == unit.quantity));
                chosen = chosen.or(named.map(|(_, unit)| unit));
                axis.label = named.map_or(label.as_str(), |(label, _)| label).into();
                axis.unit.clear();
            }
            axis.keeps_unit |= chosen.is_some() || axis.limits.is_some();
            if let Some((own, chosen)) = own.zip(chosen) {
                chart.convert(side, own, chosen);
            }
        }
    }

    /// Puts a table's columns of numbers in the chosen units.
    pub(crate) fn convert(&self, table: &mut Table) {
        for column in 0..table.columns.len() {
            let Some((label, own)) = split_heading(&table.columns[column]) else {
                continue;
            };
            let Some(chosen) = self.unit_for(own) else {
                continue;
            };
            let is_text = |row: &Vec<Cell>| matches!(row.get(column), Some(Cell::Text(text)) if !text.is_empty());
            if own == chosen || table.rows.iter().any(is_text) {
                continue;
            }
            table.columns[column] = format!("{label} ({})", chosen.symbol);
            for row in &mut table.rows {
                if let Some(Cell::Number(number)) = row.get_mut(column) {
                    *number = scaled(*number, own.factor(chosen));
                }
            }
        }
    }

    /// Puts the labels in a table's text.
    pub(crate) fn label(&self, table: &mut Table, palette: &Palette) {
        if self.labels.0.is_empty() {
            return;
        }
        for heading in &mut table.columns {
            *heading = match heading.rsplit_once(" (") {
                Some((name, unit)) if !self.labels.0.contains_key(heading) => {
                    format!("{} ({unit}", self.labels.either(name, palette))
                }
                _ => self.labels.either(heading, palette),
            };
        }
        for cell in table.rows.iter_mut().flatten() {
            if let Cell::Text(text) = cell {
                *text = self.labels.either(text, palette);
            }
        }
        for text in table.notes.iter_mut().chain([&mut table.caption]) {
            *text = self.labels.prose(text, palette);
        }
    }

    /// Whether a figure has anything that these labels, colours or units are for.
    pub(crate) fn touches(&self, figure: &Figure, palette: &Palette) -> bool {
        let is_labelled = |text: &String| {
            self.labels.0.contains_key(text) || self.labels.either(text, palette) != *text
        };
        let is_coloured = |name: &String| {
            [name, name.split(", ").next().unwrap_or(name)]
                .iter()
                .any(|name| self.colours.contains_key(*name))
        };
        let in_chart = |(title, chart): &(String, Chart)| {
            let mut axes = Side::BOTH.into_iter().filter_map(|side| chart.axis(side));
            let (coloured, others) = chart.names();
            axes.any(|axis| {
                is_labelled(&axis.metric)
                    || DisplayUnit::find(&axis.unit)
                        .and_then(|own| self.unit_for(own))
                        .is_some()
            }) || coloured.iter().copied().any(is_coloured)
                || coloured
                    .into_iter()
                    .chain(others)
                    .chain([title])
                    .any(is_labelled)
        };
        figure.panels.iter().any(in_chart)
            || figure
                .notes
                .iter()
                .chain([&figure.place, &figure.caption])
                .any(is_labelled)
    }

    /// Likewise for a table.
    pub(crate) fn touches_table(&self, table: &Table, palette: &Palette) -> bool {
        let mut headings = table
            .columns
            .iter()
            .filter_map(|heading| split_heading(heading));
        headings.any(|(_, own)| self.unit_for(own).is_some())
            || !self.labels.0.is_empty() && {
                let mut labelled = table.clone();
                self.label(&mut labelled, palette);
                labelled != *table
            }
    }
}

pub(crate) fn scaled(number: Number, factor: f64) -> Number {
    Number {
        value: number.value * factor,
        ci: number.ci.map(|(low, high)| (low * factor, high * factor)),
        decimals: None,
        ..number
    }
}
