//! Everything that is made from a run's records.

use wattmatch_results::{
    Outputs, Run, Summary, caveats, failures, has_energy, latex_text, ranked, setting_notes,
    summary_csv, trial_table,
};

use crate::{Block, Error, Output, Page, Palette, ReportOptions, findings, method, planned, setup};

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
    // Charts set the labelled entries of an engine side by side, as if each were an engine.
    let by_label = manifest.by_label(&summaries);
    let labelled = Vec::from_iter(by_label.as_ref().unwrap_or(&summaries));
    let engines = run
        .samples
        .iter()
        .map(|s| &s.trial)
        .chain(labelled.iter().map(|s| &s.trial));
    let palette = Palette::new(
        manifest,
        indexmap::IndexSet::<_>::from_iter(engines.map(|trial| trial.engine.as_str())),
    );
    let mut files = Outputs::open(&run.dir, "report", options.force);
    files.tidies = true;
    let mut output = Output::new(files, &options.formats, options.defaults.look(), palette)?;
    output.unseen.clone_from(&options.must_show);
    // The charts must read the long files, so the largest tables are made meanwhile.
    let (figures, (summary, trials, details)) = std::thread::scope(|scope| {
        let tables = scope.spawn(|| {
            let summary: String = summary_csv(manifest, &summaries).collect();
            let details = crate::details::tables(run, &all);
            (summary, trial_table(manifest, &all), details)
        });
        let figures = planned::figures(run, &labelled, options, &mut warnings);
        (figures, tables.join().expect("making a table cannot fail"))
    });
    let figures = figures?;

    output.write("summary.csv", summary)?;
    let mut charts = Vec::new();
    for (figure, origin) in figures {
        charts.extend(origin.judge(output.figure(&figure), &mut warnings)?);
    }

    let mut tables = Vec::new();
    let best = best_of_each_engine(&labelled);
    if best.len() < labelled.len() {
        let mut table = trial_table(manifest, &best);
        table.caption = match best.iter().any(|s| s.trial.paced) {
            true => "Each engine's best configuration at each rate",
            false => "Each engine's fastest configuration",
        }
        .into();
        table.notes.extend(setting_notes(&best, &labelled));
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
    tables.splice(
        0..0,
        planned::tables(run, &labelled, options, &mut output, &mut warnings)?,
    );
    let method = Vec::from_iter(
        method::paragraphs(manifest, &labelled)
            .iter()
            .map(|text| output.prose(text)),
    );
    let tex = Vec::from_iter(method.iter().map(|text| latex_text(text))).join("\n\n");
    output.write(
        "tables/method.tex",
        format!("{{\\emergencystretch=6em\\tolerance=9999\n{tex}\\par}}\n"),
    )?;
    machine.extend(method.into_iter().map(Block::Text));

    let found = [section.findings, findings::findings(manifest, &all)].concat();

    if !options.defaults.filter.is_empty() {
        cautions.push("A filter leaves some trials out of the default charts and matrices.".into());
    }
    let [found, cautions] =
        [found, cautions].map(|list| list.iter().map(|text| output.prose(text)).collect());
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
