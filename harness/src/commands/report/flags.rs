//! The flags that describe a chart or a table, or adjust them all.

use wattmatch_core::{Value, Values};
use wattmatch_plots::{ChartSpec, Font, Kind, Notes, Size, TableSpec};

use crate::fault::usage;

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "One more chart")]
pub struct ChartFlags {
    #[arg(long, value_name = "KIND", help = format!("One of {} [default: {}]", Kind::ALL.map(Kind::name).join(", "), Kind::default()))]
    chart: Option<Kind>,
    /// The column along the axis: a parameter, engine, patterns, traffic, packet_bytes, machine, ...
    #[arg(long, value_name = "COLUMN")]
    x: Option<String>,
    /// The quantity: throughput_mb_s, total_ms, energy_j, energy_nj_per_byte, ... A table takes several
    #[arg(long, value_name = "COLUMN")]
    y: Option<String>,
    /// The column that makes the series, or the rows of a heat map
    #[arg(long, value_name = "COLUMN")]
    group: Option<String>,
    /// The name of its files under plots/. That of a default chart adjusts that chart
    #[arg(long)]
    name: Option<String>,
    /// A title above it
    #[arg(long)]
    title: Option<String>,
    /// Its caption, or the table's. The notes follow it
    #[arg(long, value_name = "TEXT")]
    caption: Option<String>,
    /// The ends of the quantity's axis
    #[arg(long, value_name = "LOW,HIGH", value_parser = limits, allow_hyphen_values = true)]
    y_limits: Option<[f64; 2]>,
    /// The ends of the other axis, in a pareto or load chart
    #[arg(long, value_name = "LOW,HIGH", value_parser = limits, allow_hyphen_values = true)]
    x_limits: Option<[f64; 2]>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "One more table")]
pub struct TableFlags {
    /// The name of its files under tables/. `matrix` replaces the default one
    #[arg(long, value_name = "NAME", conflicts_with_all = ["chart", "x", "group", "name", "title", "y_limits", "x_limits",
        "log", "linear", "colour", "height", "font", "values", "no_values", "notes", "size"])]
    table: Option<String>,
    /// The column whose values are its rows [default: engine]
    #[arg(long, value_name = "COLUMN", requires = "table")]
    rows: Option<String>,
    /// The column whose values are its columns [default: the data sets]
    #[arg(long, value_name = "COLUMN", requires = "table")]
    columns: Option<String>,
    /// Print the means alone, and the widest interval in a note
    #[arg(long, requires = "table")]
    no_intervals: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "For that chart or table, or without one for the default ones")]
pub struct SelectionFlags {
    /// Keep only the trials with one of these values (repeatable)
    #[arg(long, value_name = "COLUMN=V[,V...]", value_parser = pair)]
    filter: Vec<(String, String)>,
    /// The engine or other value that the rest are divided by
    #[arg(long, value_name = "VALUE")]
    baseline: Option<String>,
    /// The values that come first, in this order
    #[arg(long, value_name = "V[,V...]", value_delimiter = ',')]
    order: Vec<String>,
    /// Force a logarithmic scale
    #[arg(long, conflicts_with = "linear")]
    log: bool,
    /// Force a linear scale
    #[arg(long)]
    linear: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "For that chart or table, or without one for all")]
pub struct LookFlags {
    /// Print TEXT in place of NAME (repeatable)
    #[arg(long, value_name = "NAME=TEXT", value_parser = pair)]
    label: Vec<(String, String)>,
    /// Units such as Gbit/s, mJ, J/GB or W [default: what suits the values]
    #[arg(long, value_name = "UNIT[,UNIT...]", value_delimiter = ',')]
    unit: Vec<String>,
    /// The colour of an engine, a series or a rail (repeatable)
    #[arg(long, alias = "color", value_name = "NAME=#RRGGBB", value_parser = pair)]
    colour: Vec<(String, String)>,
    /// The height of each panel's plotting area, in points
    #[arg(long, value_name = "PT")]
    height: Option<f64>,
    /// sans or serif [default: sans]
    #[arg(long)]
    font: Option<Font>,
    /// Print each bar's value, as by default
    #[arg(long, conflicts_with = "no_values")]
    values: bool,
    /// Print no values in the picture
    #[arg(long)]
    no_values: bool,
    /// Where notes go: caption or picture [default: a PDF's in the caption, others in the picture]
    #[arg(long, value_name = "PLACE")]
    notes: Option<Notes>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text
        .split_once('=')
        .ok_or("put `=` between the name and its value")?;
    Ok((name.trim().into(), value.trim().into()))
}

fn limits(text: &str) -> Result<[f64; 2], &'static str> {
    let number = |text: &str| text.trim().parse().ok();
    let ends = text
        .split_once(',')
        .and_then(|(low, high)| Some([number(low)?, number(high)?]));
    ends.ok_or("give two numbers, as in 0,100")
}

fn value(text: &str) -> Value {
    Value::Text(text.trim().into())
}

/// What the flags are about.
pub enum Asked {
    All(ChartSpec),
    Chart(ChartSpec),
    Table(TableSpec),
}

impl Asked {
    pub fn new(
        chart: ChartFlags,
        table: TableFlags,
        selection: SelectionFlags,
        look: LookFlags,
        size: Option<Size>,
    ) -> anyhow::Result<Self> {
        let mut spec = ChartSpec {
            baseline: selection.baseline.as_deref().map(value),
            order: selection.order.iter().map(|text| value(text)).collect(),
            log: (selection.log || selection.linear).then_some(selection.log),
            labels: look.label.into_iter().collect(),
            unit: Values(look.unit.iter().map(|text| value(text)).collect()),
            colours: look.colour.into_iter().collect(),
            height: look.height,
            font: look.font,
            values: (look.values || look.no_values).then_some(look.values),
            notes: look.notes,
            size,
            ..ChartSpec::default()
        };
        for (column, values) in selection.filter {
            spec.filter
                .entry(column)
                .or_default()
                .0
                .extend(values.split(',').map(value));
        }
        if let Some(name) = table.table {
            return Ok(Self::Table(TableSpec {
                name,
                caption: chart.caption,
                rows: table.rows,
                columns: table.columns,
                y: Values(
                    chart
                        .y
                        .iter()
                        .flat_map(|list| list.split(','))
                        .map(value)
                        .collect(),
                ),
                intervals: table.no_intervals.then_some(false),
                filter: spec.filter,
                baseline: spec.baseline,
                order: spec.order,
                labels: spec.labels,
                unit: spec.unit,
            }));
        }
        if chart == ChartFlags::default() {
            return Ok(Self::All(spec));
        }
        let only_adjusts = ChartFlags {
            caption: chart.caption.clone(),
            y_limits: chart.y_limits,
            x_limits: chart.x_limits,
            ..ChartFlags::default()
        };
        if chart == only_adjusts {
            return Err(usage(
                "a caption and limits belong to one chart; say which, as with --name throughput",
            ));
        }
        Ok(Self::Chart(ChartSpec {
            kind: chart.chart.unwrap_or_default(),
            x: chart.x,
            y: chart.y,
            group: chart.group,
            name: chart.name,
            title: chart.title,
            caption: chart.caption,
            y_limits: chart.y_limits,
            x_limits: chart.x_limits,
            ..spec
        }))
    }
}
