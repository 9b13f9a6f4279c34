//! `wattmatch report`

pub mod choices;
mod flags;

use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use wattmatch_plots::{ChartSpec, Error, Format, ReportOptions, Size, TableSpec};
use wattmatch_results::MergeOptions;

use crate::Registry;
use crate::fault::usage;
use flags::{Asked, ChartFlags, LookFlags, SelectionFlags, TableFlags};

/// How charts are written.
#[derive(clap::Args)]
pub struct PictureFlags {
    /// Any of svg, pdf and png [default: svg,pdf]
    #[arg(long, value_delimiter = ',')]
    pub format: Vec<Format>,
    /// column, wide, ieee-column, ieee-wide or slide [default: column]
    #[arg(long)]
    pub size: Option<Size>,
    /// Replace files that were edited, or that this command did not write
    #[arg(long)]
    pub force: bool,
}

#[derive(clap::Args)]
#[command(
    after_help = "Choices are kept with the run, and every later report makes them too.

Examples:
  wattmatch report runs/quick --size wide --unit Gbit/s --font serif
  wattmatch report runs/quick --baseline dfc-cpu --label dfc-gpu='DFC on the GPU'
  wattmatch report runs/quick --table times --y total_ms --caption 'Time for one pass'
  wattmatch report runs/grid --chart heatmap --x granularity --group workgroup --y energy_j"
)]
pub struct Args {
    /// The run's folder. Several are set side by side
    #[arg(required = true, value_name = "DIR")]
    dirs: Vec<PathBuf>,
    /// The folder for the report of several runs [default: A+B, beside the first]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    pictures: PictureFlags,
    /// Also make the [[charts]] and [[tables]] of this TOML file, such as an experiment
    #[arg(long, value_name = "FILE")]
    charts: Option<PathBuf>,
    /// Forget the choices of earlier reports
    #[arg(long)]
    reset: bool,
    #[command(flatten)]
    chart: ChartFlags,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    look: LookFlags,
}

/// The rest of an experiment file is of no concern here.
#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Wanted {
    charts: Vec<ChartSpec>,
    tables: Vec<TableSpec>,
}

fn wanted_in(path: &Path) -> anyhow::Result<Wanted> {
    let refuse = |cause: String| usage(format!("{}: {cause}", path.display()));
    let wanted: Wanted = toml::from_str(&wattmatch_datasets::read_text(path)?)
        .map_err(|error| refuse(error.to_string()))?;
    if wanted.charts.is_empty() && wanted.tables.is_empty() {
        return Err(refuse("it has no [[charts]] or [[tables]]; add one".into()));
    }
    Ok(wanted)
}

/// A chart that cannot be made as asked is wrong usage.
pub fn as_usage(error: Error) -> anyhow::Error {
    match error {
        Error::Request(message) => usage(message),
        other => other.into(),
    }
}

/// Joins runs in a folder of their own, with no sample of one pooled with another's.
fn side_by_side(args: &Args, registry: &Registry) -> anyhow::Result<PathBuf> {
    let whole = |dir: &PathBuf| dir.canonicalize().unwrap_or(dir.clone());
    let names = args.dirs.iter().map(|dir| {
        whole(dir)
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    });
    let first = &args.dirs[0];
    let first = if first.file_name().is_some() {
        first.clone()
    } else {
        whole(first)
    };
    let out = args
        .out
        .clone()
        .unwrap_or(first.with_file_name(Vec::from_iter(names).join("+")));
    let options = MergeOptions {
        pool: None,
        apart: true,
        force: args.pictures.force,
    };
    let merged = wattmatch_results::merge(&args.dirs, &out, options, &|manifest| {
        registry.upgrade(manifest)
    })?;
    super::warn(&merged.warnings);
    Ok(out)
}

/// What earlier reports chose. A new report of several runs starts with the look of each.
fn kept(dir: &Path, parts: &[PathBuf]) -> anyhow::Result<ReportOptions> {
    if let Some(options) = choices::read(dir)? {
        eprintln!(
            "The choices in {} apply; --reset forgets them.",
            dir.join(choices::FILE).display()
        );
        return Ok(options);
    }
    let mut options = ReportOptions::default();
    for part in parts {
        options
            .defaults
            .adopt_look(&choices::read(part)?.unwrap_or_default().defaults);
    }
    Ok(options)
}

pub fn run(args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let mut wanted = args
        .charts
        .as_deref()
        .map(wanted_in)
        .transpose()?
        .unwrap_or_default();
    let dir = match &args.dirs[..] {
        [_] if args.out.is_some() => {
            return Err(usage(
                "--out is for several runs; one run's report goes in its own folder",
            ));
        }
        [dir] => dir.clone(),
        _ => side_by_side(&args, registry)?,
    };
    let run = registry.open(&dir)?;
    let mut options = if args.reset {
        ReportOptions::default()
    } else {
        kept(&dir, &args.dirs)?
    };
    options.force = args.pictures.force;
    if !args.pictures.format.is_empty() {
        options.formats = args.pictures.format;
    }
    match Asked::new(
        args.chart,
        args.table,
        args.selection,
        args.look,
        args.pictures.size,
    )? {
        Asked::All(spec) => {
            options.must_show = spec.choices(None);
            options.defaults.adopt(&spec);
        }
        Asked::Chart(spec) => {
            options.must_show = spec.choices(Some(format!("plots/{}", spec.file_stem())));
            wanted.charts.push(spec);
        }
        Asked::Table(spec) => {
            options.must_show = spec
                .as_chart()
                .choices(Some(format!("tables/{}", spec.name)));
            wanted.tables.push(spec);
        }
    }
    options.add(&wanted.charts, &wanted.tables);
    super::warn(crate::studies::report(&run, &options).map_err(as_usage)?);
    choices::write(&dir, &options)?;
    let mut out = stdout().lock();
    writeln!(out, "{}", dir.join("report.html").display())?;
    let charts = wanted
        .charts
        .iter()
        .map(|chart| dir.join("plots").join(chart.file_stem()));
    for stem in charts.chain(
        wanted
            .tables
            .iter()
            .map(|table| dir.join("tables").join(&table.name)),
    ) {
        writeln!(out, "{}*", stem.display())?;
    }
    Ok(ExitCode::SUCCESS)
}
