//! The units that a quantity can be shown in.

use wattmatch_core::did_you_mean;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    DataRate,
    Time,
    Energy,
    EnergyPerByte,
    Power,
    Size,
}

/// Each list rises in steps of a thousand, from a unit of the given size.
const LADDERS: [(Quantity, f64, &[&str]); 10] = [
    (
        Quantity::DataRate,
        8.0,
        &["B/s", "kB/s", "MB/s", "GB/s", "TB/s"],
    ),
    (
        Quantity::DataRate,
        1.0,
        &["bit/s", "kbit/s", "Mbit/s", "Gbit/s", "Tbit/s"],
    ),
    (Quantity::Time, 1.0, &["ns", "µs", "ms", "s"]),
    (
        Quantity::Energy,
        1.0,
        &["pJ", "nJ", "µJ", "mJ", "J", "kJ", "MJ"],
    ),
    (
        Quantity::EnergyPerByte,
        1.0,
        &["pJ/B", "nJ/B", "µJ/B", "mJ/B"],
    ),
    (Quantity::EnergyPerByte, 1.0, &["mJ/GB", "J/GB", "kJ/GB"]),
    (Quantity::EnergyPerByte, 1e3, &["mJ/MB", "J/MB"]),
    (Quantity::EnergyPerByte, 8.0, &["pJ/bit", "nJ/bit"]),
    (Quantity::Power, 1.0, &["mW", "W", "kW"]),
    (Quantity::Size, 1.0, &["B", "kB", "MB", "GB", "TB"]),
];

/// Values whose largest is in this range read well as they are.
const READABLE: std::ops::Range<f64> = 0.1..10_000.0;

/// A unit that others can be converted to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DisplayUnit {
    pub symbol: &'static str,
    pub quantity: Quantity,
    size: f64,
    ladder: usize,
}

fn all() -> impl Iterator<Item = DisplayUnit> + Clone {
    LADDERS
        .iter()
        .enumerate()
        .flat_map(|(ladder, &(quantity, first, symbols))| {
            symbols
                .iter()
                .zip(0..)
                .map(move |(symbol, step)| DisplayUnit {
                    symbol,
                    quantity,
                    size: first * 1e3f64.powi(step),
                    ladder,
                })
        })
}

impl DisplayUnit {
    /// Case counts, as `mJ` is not `MJ`. `us` and `Gbps` are taken as people type them.
    pub fn find(symbol: &str) -> Option<Self> {
        let symbol = symbol
            .trim()
            .replace(['u', 'μ'], "µ")
            .replace("bps", "bit/s")
            .replace("b/s", "bit/s");
        all().find(|unit| unit.symbol == symbol)
    }

    pub fn parse(symbol: &str) -> Result<Self, String> {
        let symbols = || all().map(|unit| unit.symbol);
        Self::find(symbol).ok_or_else(|| {
            let hint = did_you_mean(symbol, symbols());
            let stop = if hint.is_empty() { "." } else { "" };
            format!(
                "`{symbol}` is not a known unit{hint}{stop} Use one of {}",
                Vec::from_iter(symbols()).join(", ")
            )
        })
    }

    /// What a value in this unit is multiplied by to be in `other`.
    pub fn factor(self, other: Self) -> f64 {
        self.size / other.size
    }

    /// The first of `chosen` that measures the same thing.
    pub fn among(self, chosen: &[Self]) -> Option<Self> {
        chosen
            .iter()
            .copied()
            .find(|unit| unit.quantity == self.quantity)
    }

    /// This unit, or one with another prefix in which values up to `largest` read better.
    pub fn suited(self, largest: f64) -> Self {
        if READABLE.contains(&largest) || !largest.is_normal() {
            return self;
        }
        let mut ladder = all().filter(|unit| unit.ladder == self.ladder);
        let last = ladder.clone().last().unwrap_or(self);
        ladder
            .find(|unit| largest * self.factor(*unit) < 1000.0)
            .unwrap_or(last)
    }
}

/// A heading such as `Time (ms)`, as its quantity and a unit that is known.
pub fn split_heading(heading: &str) -> Option<(&str, DisplayUnit)> {
    let (label, symbol) = heading.strip_suffix(')')?.rsplit_once(" (")?;
    Some((label, DisplayUnit::find(symbol)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unit(symbol: &str) -> DisplayUnit {
        DisplayUnit::parse(symbol).unwrap()
    }

    #[test]
    fn conversions_are_the_textbook_s() {
        for (from, to, factor) in [
            ("MB/s", "Gbps", 0.008),
            ("Mbit/s", "kB/s", 125.0),
            ("ms", "us", 1000.0),
            ("J", "mJ", 1000.0),
            ("nJ/B", "J/GB", 1.0),
            ("nJ/B", "J/MB", 0.001),
            ("nJ/B", "pJ/bit", 125.0),
            ("W", "kW", 0.001),
        ] {
            assert_eq!(unit(from).among(&[unit("GB"), unit(to)]), Some(unit(to)));
            assert!(
                (unit(from).factor(unit(to)) / factor - 1.0).abs() < 1e-12,
                "{from} to {to}"
            );
        }
    }

    #[test]
    fn a_prefix_changes_only_for_values_that_read_badly() {
        let cases = [
            ("MB/s", 29_000.0),
            ("MB/s", 4900.0),
            ("J", 0.012),
            ("ms", 9e9),
            ("Mbit/s", 3e5),
            ("J", 0.0),
        ];
        assert_eq!(
            cases.map(|(from, most)| unit(from).suited(most).symbol),
            ["GB/s", "MB/s", "mJ", "s", "Gbit/s", "J"]
        );
    }
}
