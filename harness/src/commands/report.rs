//! `wattmatch report`

use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use wattmatch_core::Value;
use wattmatch_plots::{ChartSpec, Error, Format, Kind, ReportOptions, Size};

use crate::Registry;
use crate::fault::usage;

/// How charts are written.
#[derive(clap::Args)]
pub struct PictureFlags {
    /// Any of svg, pdf and png [default: svg,pdf]
    #[arg(long, value_delimiter = ',')]
    pub format: Vec<Format>,
    /// column, wide, ieee-column, ieee-wide or slide
    #[arg(long, default_value_t)]
    pub size: Size,
    /// Replace files that were edited, or that this command did not write
    #[arg(long)]
    pub force: bool,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wattmatch report runs/quick --format pdf --size wide
  wattmatch report runs/quick --baseline dfc-cpu --label dfc-gpu='DFC on the GPU'
  wattmatch report runs/grid --chart heatmap --x granularity --group workgroup --y energy_j")]
pub struct Args {
    /// The run's folder
    dir: PathBuf,
    #[command(flatten)]
    pictures: PictureFlags,
    /// Also draw the [[charts]] of this TOML file, such as an experiment
    #[arg(long, value_name = "FILE")]
    charts: Option<PathBuf>,
    #[command(flatten)]
    chart: ChartFlags,
    #[command(flatten)]
    adjust: AdjustFlags,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "One more chart")]
struct ChartFlags {
    #[arg(long, value_name = "KIND", help = format!("One of {} [default: {}]", Kind::ALL.map(Kind::name).join(", "), Kind::default()))]
    chart: Option<Kind>,
    /// The column along the axis: a parameter, engine, patterns, traffic, machine, ...
    #[arg(long, value_name = "COLUMN")]
    x: Option<String>,
    /// The quantity: throughput_mb_s, total_ms, energy_j, energy_nj_per_byte, ...
    #[arg(long, value_name = "COLUMN")]
    y: Option<String>,
    /// The column that makes the series, or the rows of a heat map
    #[arg(long, value_name = "COLUMN")]
    group: Option<String>,
    /// The name of its files under plots/
    #[arg(long)]
    name: Option<String>,
    /// A title above it
    #[arg(long)]
    title: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "For that chart, or without one for the default charts")]
struct AdjustFlags {
    /// Keep only the trials with one of these values (repeatable)
    #[arg(long, value_name = "COLUMN=V[,V...]", value_parser = pair)]
    filter: Vec<(String, String)>,
    /// The engine or other value that the rest are divided by
    #[arg(long, value_name = "VALUE")]
    baseline: Option<String>,
    /// The values that come first, in this order
    #[arg(long, value_name = "V[,V...]", value_delimiter = ',')]
    order: Vec<String>,
    /// Print TEXT in place of NAME (repeatable)
    #[arg(long, value_name = "NAME=TEXT", value_parser = pair)]
    label: Vec<(String, String)>,
    /// Force a logarithmic scale
    #[arg(long, conflicts_with = "linear")]
    log: bool,
    /// Force a linear scale
    #[arg(long)]
    linear: bool,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text
        .split_once('=')
        .ok_or("put `=` between the name and its value")?;
    Ok((name.trim().into(), value.trim().into()))
}

impl AdjustFlags {
    fn spec(self) -> ChartSpec {
        let value = |text: &str| Value::Text(text.trim().into());
        let mut spec = ChartSpec {
            baseline: self.baseline.as_deref().map(value),
            order: self.order.iter().map(|text| value(text)).collect(),
            labels: self.label.into_iter().collect(),
            log: (self.log || self.linear).then_some(self.log),
            ..ChartSpec::default()
        };
        for (column, values) in self.filter {
            let allowed = spec.filter.entry(column).or_default();
            allowed.0.extend(values.split(',').map(value));
        }
        spec
    }
}

fn charts_in(path: &Path) -> anyhow::Result<Vec<ChartSpec>> {
    /// The rest of an experiment file is of no concern here.
    #[derive(serde::Deserialize)]
    struct File {
        charts: Vec<ChartSpec>,
    }
    let text =
        std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let file: File =
        toml::from_str(&text).map_err(|error| usage(format!("{}: {error}", path.display())))?;
    Ok(file.charts)
}

/// A chart that cannot be made as asked is wrong usage.
pub fn as_usage(error: Error) -> anyhow::Error {
    match error {
        Error::Request(message) => usage(message),
        other => other.into(),
    }
}

pub fn run(args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let charts = args.charts.as_deref().map(charts_in).transpose()?;
    let mut options = ReportOptions {
        formats: args.pictures.format,
        size: args.pictures.size,
        force: args.pictures.force,
        charts: charts.unwrap_or_default(),
        defaults: args.adjust.spec(),
    };
    if args.chart != ChartFlags::default() {
        options.charts.push(ChartSpec {
            kind: args.chart.chart.unwrap_or_default(),
            x: args.chart.x,
            y: args.chart.y,
            group: args.chart.group,
            name: args.chart.name,
            title: args.chart.title,
            ..std::mem::take(&mut options.defaults)
        });
    }
    super::warn(crate::studies::report(&registry.open(&args.dir)?, &options).map_err(as_usage)?);
    let mut out = stdout().lock();
    writeln!(out, "{}", args.dir.join("report.html").display())?;
    for chart in &options.charts {
        let stem = args.dir.join("plots").join(chart.file_stem());
        writeln!(out, "{}*", stem.display())?;
    }
    Ok(ExitCode::SUCCESS)
}
