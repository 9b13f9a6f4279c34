//! The keys of a chart that take one of a few words.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wattmatch_core::words;

/// The kinds of chart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// Grouped bars with intervals.
    #[default]
    Bars,
    /// Bars of speed relative to a baseline.
    Speedup,
    /// WRITE, READ, KERNEL and CPU time, stacked.
    Breakdown,
    /// Energy by phase and rail.
    Phases,
    /// The effect of one parameter.
    Line,
    /// The effect of two parameters.
    Heatmap,
    /// The steps of a search.
    Search,
    /// Power over time for each rail, with the phases shaded.
    Power,
    /// Time against energy, with the Pareto front.
    Pareto,
    /// The lengths of the patterns.
    Lengths,
    /// Power, or another quantity, against the offered load.
    Load,
    /// The start of a search beside its winner.
    Tuned,
}

/// The width that a chart is drawn for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Size {
    /// One column of a two-column paper, IEEE's or ACM's: 240 pt.
    #[default]
    Column,
    /// Both columns, IEEE's or ACM's: 504 pt.
    Wide,
    /// One IEEE column, edge to edge: 251 pt.
    IeeeColumn,
    /// Both IEEE columns, edge to edge: 514 pt.
    IeeeWide,
    /// A 16:9 slide, with larger text.
    Slide,
}

/// The typeface of a chart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Font {
    /// DejaVu Sans Condensed.
    #[default]
    Sans,
    /// DejaVu Serif Condensed.
    Serif,
}

/// Where a chart's notes are printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Notes {
    /// In the caption of its float, and in no picture.
    Caption,
    /// In every picture, and not in the caption.
    Picture,
}

/// A file format for charts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// SVG, whose text stays text.
    Svg,
    /// PDF with the font embedded. Needs the `print` feature.
    Pdf,
    /// PNG at 300 dots an inch. Needs the `print` feature.
    Png,
}

words!(Kind, "kind of chart": Bars "bars", Speedup "speedup", Breakdown "breakdown", Phases "phases", Line "line",
    Heatmap "heatmap", Search "search", Power "power", Pareto "pareto", Lengths "lengths", Load "load", Tuned "tuned");
words!(Size, "size": Column "column", Wide "wide", IeeeColumn "ieee-column", IeeeWide "ieee-wide", Slide "slide");
words!(Format, "format": Svg "svg", Pdf "pdf", Png "png");
words!(Font, "font": Sans "sans", Serif "serif");
words!(Notes, "place for notes": Caption "caption", Picture "picture");
