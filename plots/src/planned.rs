//! Which charts and tables a report has: those asked for, the experiment's, and the defaults.

use serde::de::DeserializeOwned;
use wattmatch_results::{Run, Summary};

use crate::charts::{Recordings, Request, default_tables, defaults};
use crate::{Block, ChartSpec, Error, Figure, Output, ReportOptions, TableSpec};

/// Who asked for a chart or a table, which decides what happens if it cannot be made.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// An error.
    Options,
    /// A warning, since the run is over and its other results are still good.
    Experiment,
    /// Nothing.
    Default,
}

impl Origin {
    /// What was made, or nothing if that is no error.
    pub fn judge<T: Default>(
        self,
        made: Result<T, Error>,
        warnings: &mut Vec<String>,
    ) -> Result<T, Error> {
        match (made, self) {
            (Err(Error::Request(message)), Self::Experiment) => warnings.push(message),
            (Err(Error::Request(_)), Self::Default) => {}
            (made, _) => return made,
        }
        Ok(T::default())
    }
}

/// Those that were asked for, and then those under `key` in the run's experiment that they do not replace.
fn wanted<T: Clone + DeserializeOwned>(
    run: &Run,
    key: &str,
    asked: &[T],
    name: impl Fn(&T) -> String,
    check: impl Fn(&T) -> Result<(), String>,
    warnings: &mut Vec<String>,
) -> Result<Vec<(Origin, T)>, Error> {
    asked.iter().try_for_each(&check).map_err(Error::Request)?;
    let mut all = Vec::from_iter(asked.iter().map(|spec| (Origin::Options, spec.clone())));
    for entry in run.manifest.experiment[key]
        .as_array()
        .into_iter()
        .flatten()
    {
        let spec = T::deserialize(entry).map_err(|cause| cause.to_string());
        match spec.and_then(|spec| check(&spec).map(|()| spec)) {
            Ok(spec) if asked.iter().any(|own| name(own) == name(&spec)) => {}
            Ok(spec) => all.push((Origin::Experiment, spec)),
            Err(cause) => {
                warnings.push(format!("one of the {key} in run.json is left out: {cause}"))
            }
        }
    }
    Ok(all)
}

/// A request that knows the report's labels, for the words that it makes itself.
fn request<'a>(
    run: &'a Run,
    summaries: &[&'a Summary],
    mut spec: ChartSpec,
    options: &ReportOptions,
) -> Request<'a> {
    let own = std::mem::replace(&mut spec.labels, options.defaults.labels.clone());
    spec.labels.extend(own);
    Request::new(run, summaries, spec)
}

pub fn figures(
    run: &Run,
    summaries: &[&Summary],
    options: &ReportOptions,
    warnings: &mut Vec<String>,
) -> Result<Vec<(Figure, Origin)>, Error> {
    let check = |spec: &ChartSpec| spec.check(&run.manifest.parameters, &run.manifest.metrics);
    check(&options.defaults).map_err(Error::Request)?;
    Request::new(run, summaries, options.defaults.clone())
        .check_order()
        .map_err(Error::Request)?;
    let specs = wanted(
        run,
        "charts",
        &options.charts,
        ChartSpec::file_stem,
        check,
        warnings,
    )?;
    let (mut origins, mut requests): (Vec<_>, Vec<_>) = specs
        .into_iter()
        .map(|(origin, spec)| (origin, request(run, summaries, spec, options)))
        .unzip();
    requests[..options.charts.len()]
        .iter()
        .try_for_each(Request::check_order)
        .map_err(Error::Request)?;
    // A chart replaces the default one of the same name.
    for default in defaults(run, summaries, &options.defaults) {
        let mut own = requests.iter_mut().zip(&origins);
        match own.find(|(own, origin)| **origin != Origin::Default && own.stem() == default.stem())
        {
            Some((own, _)) => own.adjust(&default),
            None => {
                origins.push(Origin::Default);
                requests.push(default);
            }
        }
    }

    // The long files are read while the charts that need none of them are made.
    let (recordings, early) = std::thread::scope(|scope| {
        let recordings = scope.spawn(|| Recordings::read(run, &requests));
        let draw = |request: &Request| {
            (!request.needs_recordings()).then(|| request.figures(&Recordings::default()))
        };
        let early = Vec::from_iter(requests.iter().map(draw));
        (recordings.join().expect("reading does not panic"), early)
    });
    let recordings = recordings?;
    let mut figures = Vec::new();
    for ((request, origin), early) in requests.iter().zip(origins).zip(early) {
        let drawn = early.unwrap_or_else(|| request.figures(&recordings));
        let drawn = drawn.map_err(|cause| {
            Error::Request(format!(
                "cannot draw the chart `{}`: {cause}",
                request.stem()
            ))
        });
        let origin = if request.is_vital {
            Origin::Options
        } else {
            origin
        };
        figures.extend(
            origin
                .judge(drawn, warnings)?
                .into_iter()
                .map(|figure| (figure, origin)),
        );
    }
    Ok(figures)
}

/// Writes the tables of one column by another.
pub fn tables(
    run: &Run,
    summaries: &[&Summary],
    options: &ReportOptions,
    output: &mut Output,
    warnings: &mut Vec<String>,
) -> Result<Vec<Block>, Error> {
    let check = |spec: &TableSpec| spec.check(&run.manifest.parameters, &run.manifest.metrics);
    let mut specs = wanted(
        run,
        "tables",
        &options.tables,
        |spec| spec.name.clone(),
        check,
        warnings,
    )?;
    let flat_out = Vec::from_iter(summaries.iter().copied().filter(|s| !s.trial.paced));
    let mut defaults = default_tables(run, &flat_out, &options.defaults);
    defaults.retain(|default| specs.iter().all(|(_, own)| own.name != default.name));
    specs.extend(defaults.into_iter().map(|spec| (Origin::Default, spec)));
    let mut blocks = Vec::new();
    for (origin, spec) in specs {
        let rows = if origin == Origin::Default {
            &flat_out
        } else {
            summaries
        };
        let request = request(run, rows, spec.as_chart(), options);
        let ordered = if origin == Origin::Options {
            request.check_order()
        } else {
            Ok(())
        };
        let table = ordered.and_then(|()| request.table(&spec));
        let table = table.map_err(|cause| {
            Error::Request(format!("cannot make the table `{}`: {cause}", spec.name))
        });
        let block = table.and_then(|table| {
            output.table_with(
                &spec.name,
                table,
                &spec.as_chart().look(),
                spec.caption.as_ref(),
            )
        });
        blocks.extend(origin.judge(block.map(Some), warnings)?);
    }
    Ok(blocks)
}
