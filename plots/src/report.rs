//! Everything that is made from a run's records.

use std::path::Path;

use indexmap::IndexSet;
use serde::Deserialize;
use wattmatch_results::{
    Run, Summary, caveats, failures, latex_text, summarize, summary_csv, trial_table,
};

use crate::charts::{Metric, Recordings, Request, defaults};
use crate::{Block, ChartSpec, Error, Figure, Format, Output, Page, Size, findings, setup};

/// What [`report`] draws.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReportOptions {
    /// The formats of the charts. Left empty: SVG, and PDF if the `print` feature is on.
    pub formats: Vec<Format>,
    /// The size of charts that do not name their own.
    pub size: Size,
    /// Charts to draw besides the defaults and those of the run's experiment.
    pub charts: Vec<ChartSpec>,
    /// The default charts take the `filter`, `order`, `labels`, `log` and `baseline` of this one.
    pub defaults: ChartSpec,
}

/// Writes `summary.csv`, `tables/`, `plots/` and `report.html` from a run's records alone.
///
/// Returns warnings about the report itself; those of the run are on the page. The only files that
/// it removes are its own earlier ones that no longer apply and have not been edited.
pub fn report(dir: &Path, options: &ReportOptions) -> Result<Vec<String>, Error> {
    let mut run = Run::open(dir)?;
    let mut warnings = std::mem::take(&mut run.warnings);
    let summaries = summarize(&run.samples);
    let all: Vec<_> = summaries.iter().collect();
    let manifest = &run.manifest;
    let mut output = Output::new(
        dir,
        &options.formats,
        options.size,
        all.iter().map(|s| s.trial.engine.as_str()),
    )?;
    // The charts must read the long files, so the largest tables are made meanwhile.
    let (figures, (summary, trials, details)) = std::thread::scope(|scope| {
        let tables = scope.spawn(|| {
            let summary: String = summary_csv(manifest, &summaries).collect();
            (
                summary,
                trial_table(manifest, &all),
                crate::details::tables(&run, &all),
            )
        });
        let figures = figures(&run, &summaries, options, &mut warnings);
        (figures, tables.join().expect("making a table cannot fail"))
    });
    let figures = figures?;

    output.write("summary.csv", summary)?;
    let mut charts = Vec::new();
    for (figure, origin) in figures {
        // No later report can know of a chart that was asked for once, so it must not tidy it away.
        output.keeps_ledger = origin != Origin::Options;
        charts.extend(output.figure(&figure)?);
    }
    output.keeps_ledger = true;

    let mut tables = Vec::new();
    let best = best_of_each_engine(&all);
    if best.len() < all.len() {
        let mut table = trial_table(manifest, &best);
        table.caption = "Each engine's fastest configuration".into();
        tables.push(output.table("best", table)?);
    }
    let mut write = |name, table: wattmatch_results::Table| -> Result<Vec<Block>, Error> {
        if table.rows.is_empty() {
            Ok(Vec::new())
        } else {
            Ok(vec![output.table(name, table)?])
        }
    };
    let sieves = crate::shootout::tables(&run, &all)?;
    tables.extend(write("trials", trials)?);
    for (name, table) in sieves.into_iter().chain(details) {
        tables.extend(write(name, table)?);
    }
    let failed = failures(&run.samples);
    let mut cautions = caveats(manifest, &all, all.iter().any(|s| s.energy_j.is_some()));
    cautions.extend(
        (!failed.rows.is_empty())
            .then(|| "Some trials failed or could not run; they are listed below.".into()),
    );
    let failed = write("failures", failed)?;
    let mut machine = write("machines", setup::machine_table(manifest))?;
    machine.extend(write("data-sets", setup::data_table(manifest))?);
    let method = setup::method(manifest, &all);
    output.write(
        "tables/method.tex",
        format!(
            "{{\\emergencystretch=6em\\tolerance=9999\n{}\\par}}\n",
            latex_text(&method)
        ),
    )?;
    machine.push(Block::Text(method));

    let mut found = findings::findings(&summaries);
    if crate::thesis::write(&run, &mut output)? {
        found.insert(
            0,
            "The thesis's tables, figures and claims are in thesis.html, beside this page.".into(),
        );
    }

    let page = Page {
        title: format!("wattmatch: {}", manifest.name),
        subtitle: format!(
            "{} trials with results, {} samples. Started {} with wattmatch {}.",
            all.len(),
            run.samples.len(),
            manifest.started,
            manifest.tool_version
        ),
        sections: vec![
            (
                "Findings".into(),
                vec![Block::List(found), Block::Caution(cautions)],
            ),
            ("Charts".into(), charts),
            ("Tables".into(), tables),
            ("Failed trials".into(), failed),
            (
                "Warnings".into(),
                vec![Block::List([&manifest.warnings[..], &warnings].concat())],
            ),
            ("Machine and method".into(), machine),
        ],
    };
    output.page("report", &page)?;
    warnings.extend(output.finish_and_tidy()?);
    Ok(warnings)
}

fn best_of_each_engine<'a>(all: &[&'a Summary]) -> Vec<&'a Summary> {
    let engines = all.chunk_by(|a, b| {
        a.trial.contest() == b.trial.contest() && a.trial.engine == b.trial.engine
    });
    engines
        .filter_map(|rows| Metric("total_ms").ranked(rows).first().copied())
        .collect()
}

/// Who asked for a chart, which decides what happens if it cannot be drawn.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// An error.
    Options,
    /// A warning, since the run is over and its other results are still good.
    Experiment,
    /// Nothing, unless it shows that a filter or baseline for the defaults matches no trial.
    Default,
}

fn figures(
    run: &Run,
    summaries: &[Summary],
    options: &ReportOptions,
    warnings: &mut Vec<String>,
) -> Result<Vec<(Figure, Origin)>, Error> {
    let check = |spec: &ChartSpec| spec.check(&run.manifest.parameters, &run.manifest.figures);
    let mut planned = Vec::new();
    for entry in run.manifest.experiment["charts"]
        .as_array()
        .into_iter()
        .flatten()
    {
        match ChartSpec::deserialize(entry)
            .map_err(|e| e.to_string())
            .and_then(|spec| check(&spec).map(|()| spec))
        {
            Ok(spec) => planned.push(spec),
            Err(cause) => warnings.push(format!("a chart in run.json is left out: {cause}")),
        }
    }
    options
        .charts
        .iter()
        .chain([&options.defaults])
        .try_for_each(check)
        .map_err(Error::Request)?;
    let asked = options
        .charts
        .iter()
        .filter(|spec| !planned.contains(spec))
        .map(|spec| (Origin::Options, spec));
    let specs = asked.chain(planned.iter().map(|spec| (Origin::Experiment, spec)));
    let (mut origins, mut requests): (Vec<_>, Vec<_>) = specs
        .map(|(origin, spec)| (origin, Request::new(run, summaries, spec.clone())))
        .unzip();
    // A chart replaces the default one of the same name.
    let taken: IndexSet<_> = requests.iter().map(Request::stem).collect();
    requests.extend(
        defaults(run, summaries, &options.defaults)
            .into_iter()
            .filter(|request| !taken.contains(&request.stem())),
    );
    origins.resize(requests.len(), Origin::Default);

    let recordings = Recordings::read(run, &requests)?;
    let mut figures = Vec::new();
    for (request, origin) in requests.iter().zip(origins) {
        let vital = match request.stem().as_str() {
            "throughput" => !options.defaults.filter.is_empty(),
            "speedup" => options.defaults.baseline.is_some(),
            _ => false,
        };
        let drawn = request
            .figures(&recordings)
            .map_err(|cause| format!("cannot draw the chart `{}`: {cause}", request.stem()));
        match (drawn, origin) {
            (Ok(drawn), _) => figures.extend(drawn.into_iter().map(|figure| (figure, origin))),
            (Err(message), Origin::Options) => return Err(Error::Request(message)),
            (Err(message), Origin::Default) if vital => return Err(Error::Request(message)),
            (Err(message), Origin::Experiment) => warnings.push(message),
            (Err(_), Origin::Default) => {}
        }
    }
    Ok(figures)
}
