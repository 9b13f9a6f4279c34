//! Everything that is made from a run's records.

use indexmap::IndexSet;
use serde::Deserialize;
use wattmatch_results::{
    Outputs, Run, Summary, caveats, failures, has_energy, latex_text, ranked, summary_csv,
    trial_table,
};

use crate::charts::{Recordings, Request, defaults};
use crate::{
    Block, ChartSpec, Error, Figure, Format, Output, Page, Palette, Size, findings, method, setup,
};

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
    /// Whether to replace files that were edited, or that no report wrote.
    pub force: bool,
}

/// What a caller adds to a report's page. It has written the files itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Section {
    /// Sentences that go before the report's own findings.
    pub findings: Vec<String>,
    /// Charts that follow the report's own.
    pub charts: Vec<Block>,
    /// Tables that follow that of the trials.
    pub tables: Vec<Block>,
}

/// Writes `summary.csv`, `tables/`, `plots/` and `report.html` from a run's records alone.
/// `more` may write files of its own, from the run's summaries.
///
/// Returns warnings about the report itself; those of the run are on the page. It replaces and removes
/// only its own earlier files that have not been edited.
pub fn report(
    run: &Run,
    options: &ReportOptions,
    more: impl FnOnce(&[&Summary], &mut Output) -> Result<Section, Error>,
) -> Result<Vec<String>, Error> {
    let mut warnings = run.warnings.clone();
    let summaries = run.summaries();
    let all: Vec<_> = summaries.iter().collect();
    let manifest = &run.manifest;
    let palette = Palette::new(
        manifest,
        run.samples.iter().map(|s| s.trial.engine.as_str()),
    );
    let mut files = Outputs::open(&run.dir, "report", options.force);
    files.tidies = true;
    let mut output = Output::new(files, &options.formats, options.size, palette)?;
    // The charts must read the long files, so the largest tables are made meanwhile.
    let (figures, (summary, trials, details)) = std::thread::scope(|scope| {
        let tables = scope.spawn(|| {
            let summary: String = summary_csv(manifest, &summaries).collect();
            let details = crate::details::tables(run, &all);
            (summary, trial_table(manifest, &all), details)
        });
        let figures = figures(run, &all, options, &mut warnings);
        (figures, tables.join().expect("making a table cannot fail"))
    });
    let figures = figures?;

    output.write("summary.csv", summary)?;
    let mut charts = Vec::new();
    for (figure, origin) in figures {
        // No later report can know of a chart that was asked for once, so it must not tidy it away.
        output.files.tidies = origin != Origin::Options;
        charts.extend(output.figure(&figure)?);
    }
    output.files.tidies = true;

    let mut tables = Vec::new();
    let best = best_of_each_engine(&all);
    if best.len() < all.len() {
        let mut table = trial_table(manifest, &best);
        table.caption = match best.iter().any(|s| s.trial.paced) {
            true => "Each engine's best configuration at each rate",
            false => "Each engine's fastest configuration",
        }
        .into();
        tables.push(output.table("best", table)?);
    }
    tables.extend(output.table_if_any("trials", trials)?);
    let section = more(&all, &mut output)?;
    charts.extend(section.charts);
    tables.extend(section.tables);
    for (name, table) in details {
        tables.extend(output.table_if_any(name, table)?);
    }
    let failed = failures(&run.samples);
    let mut cautions = caveats(manifest, &all, has_energy(&all));
    cautions.extend(
        (!failed.rows.is_empty())
            .then(|| "Some trials failed or could not run; they are listed below.".into()),
    );
    cautions.extend(run.superseded_note());
    let failed = Vec::from_iter(output.table_if_any("failures", failed)?);
    let mut machine =
        Vec::from_iter(output.table_if_any("machines", setup::machine_table(manifest))?);
    machine.extend(output.table_if_any("data-sets", setup::data_table(manifest))?);
    let method = method::paragraph(manifest, &all);
    let tex = latex_text(&method);
    let tex = format!("{{\\emergencystretch=6em\\tolerance=9999\n{tex}\\par}}\n");
    output.write("tables/method.tex", tex)?;
    machine.push(Block::Text(method));

    let found = [section.findings, findings::findings(manifest, &all)].concat();

    let findings = vec![Block::List(found), Block::Caution(cautions)];
    let all_warnings = Block::List([&manifest.warnings[..], &warnings].concat());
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
            ("Findings".into(), findings),
            ("Charts".into(), charts),
            ("Tables".into(), tables),
            ("Failed trials".into(), failed),
            ("Warnings".into(), vec![all_warnings]),
            ("Machine and method".into(), machine),
        ],
    };
    output.page("report", &page)?;
    output.files.tidy()?;
    warnings.extend(output.finish()?);
    Ok(warnings)
}

fn best_of_each_engine<'a>(all: &[&'a Summary]) -> Vec<&'a Summary> {
    let engines = all.chunk_by(|a, b| {
        a.trial.scenario() == b.trial.scenario() && a.trial.engine == b.trial.engine
    });
    engines
        .filter_map(|rows| ranked(rows, rows[0].lead_metric()).first().copied())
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
    summaries: &[&Summary],
    options: &ReportOptions,
    warnings: &mut Vec<String>,
) -> Result<Vec<(Figure, Origin)>, Error> {
    let check = |spec: &ChartSpec| spec.check(&run.manifest.parameters, &run.manifest.metrics);
    let mut planned = Vec::new();
    let entries = run.manifest.experiment["charts"].as_array();
    for entry in entries.into_iter().flatten() {
        let spec = ChartSpec::deserialize(entry).map_err(|e| e.to_string());
        match spec.and_then(|spec| check(&spec).map(|()| spec)) {
            Ok(spec) => planned.push(spec),
            Err(cause) => warnings.push(format!("a chart in run.json is left out: {cause}")),
        }
    }
    for spec in options.charts.iter().chain([&options.defaults]) {
        check(spec).map_err(Error::Request)?;
    }
    let asked = options.charts.iter().filter(|spec| !planned.contains(spec));
    let asked = asked.map(|spec| (Origin::Options, spec));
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
        let drawn = request
            .figures(&recordings)
            .map_err(|cause| format!("cannot draw the chart `{}`: {cause}", request.stem()));
        match (drawn, origin) {
            (Ok(drawn), _) => figures.extend(drawn.into_iter().map(|figure| (figure, origin))),
            (Err(message), Origin::Options) => return Err(Error::Request(message)),
            (Err(message), Origin::Default) if request.is_vital => {
                return Err(Error::Request(message));
            }
            (Err(message), Origin::Experiment) => warnings.push(message),
            (Err(_), Origin::Default) => {}
        }
    }
    Ok(figures)
}
