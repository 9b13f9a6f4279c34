//! The files of a comparison of two runs.

use wattmatch_results::measured::{ENERGY_J, TOTAL_MS};
use wattmatch_results::{Comparison, Outputs, Pair, Ratio, SCENARIO_COLUMNS};

use crate::{
    Axis, Block, Chart, Datum, Error, Figure, Format, Look, Marks, Output, Page, Palette, Row,
    Size, Stack,
};

/// How many trials a chart shows: those that changed most.
const MOST_BARS: usize = 30;

/// Writes `compare.html`, `tables/compare.*` and `plots/compare-*`, and returns warnings.
pub fn report_comparison(
    comparison: &Comparison,
    files: Outputs,
    formats: &[Format],
    size: Size,
) -> Result<Vec<String>, Error> {
    let engines = comparison
        .pairs
        .iter()
        .map(|pair| pair.a.trial.engine.as_str());
    let mut output = Output::new(
        files,
        formats,
        Look {
            size: Some(size),
            ..Look::default()
        },
        Palette::new(comparison.manifest(), engines),
    )?;
    let mut charts = Vec::new();
    for figure in [false, true]
        .into_iter()
        .filter_map(|energy| figure(comparison, energy))
    {
        charts.extend(output.figure(&figure)?);
    }
    let [a, b] = &comparison.names;
    let cautions = comparison.caveats(true).into_iter().map(|note| note.text);
    let findings = vec![
        Block::List(comparison.findings()),
        Block::Caution(cautions.collect()),
    ];
    let differences = Block::List(comparison.differences.clone());
    let table = output.table("compare", comparison.table())?;
    let page = Page {
        title: "wattmatch: two runs compared".into(),
        subtitle: format!("A is {a}; B is {b}."),
        sections: vec![
            ("Findings".into(), findings),
            ("What differs".into(), vec![differences]),
            ("Charts".into(), charts),
            ("Trials".into(), vec![table]),
        ],
    };
    output.page("compare", &page)?;
    output.finish()
}

fn figure(comparison: &Comparison, energy: bool) -> Option<Figure> {
    let quantity = if energy { "Energy" } else { "Time" };
    let metric = if energy { &ENERGY_J } else { &TOTAL_MS };
    let ratio = |pair: &Pair| if energy { pair.energy } else { pair.time };
    let bar = |pair| Some((pair, ratio(pair)?));
    let mut bars = Vec::from_iter(comparison.pairs.iter().filter_map(bar));
    bars.first()?;
    let [a, b] = &comparison.names;
    let mut notes = vec![format!(
        "A is {a}, and B is {b}. Grey is within noise or has no interval."
    )];
    let all = bars.len();
    if all > MOST_BARS {
        notes.push(format!(
            "These are the {MOST_BARS} largest changes of {all}."
        ));
        bars.sort_by(|a, b| b.1.value.ln().abs().total_cmp(&a.1.value.ln().abs()));
        bars.truncate(MOST_BARS);
        bars.sort_by(|a, b| a.0.a.trial.order(&b.0.a.trial));
    }
    let (data, setting): (Vec<_>, Vec<_>) = comparison
        .columns()
        .into_iter()
        .partition(|column| SCENARIO_COLUMNS.contains(&column.as_str()));
    let row = |(pair, ratio): (&Pair, Ratio)| Row {
        group: pair.a.trial.describe(&data),
        label: pair.a.trial.describe(&setting),
        total: Some(Datum {
            marks: Marks::of(&pair.a, metric).or(Marks::of(&pair.b, metric)),
            ..ratio.into()
        }),
        colour_of: if ratio.significant() == Some(true) {
            pair.a.trial.engine.clone()
        } else {
            String::new()
        },
        ..Row::default()
    };
    let axis = Axis {
        reference: Some(1.0),
        ..Axis::lower(format!("{quantity} in B over A (×)"))
    };
    let stack = Stack {
        axis,
        parts: Vec::new(),
        rows: bars.into_iter().map(row).collect(),
    };
    let caption = format!("{quantity} in run B over run A, with 95 % intervals");
    let name = format!("compare-{}", quantity.to_lowercase());
    let mut figure = Figure {
        notes,
        ..Figure::new(name, caption, Chart::Stack(stack))
    };
    figure.add_caveats(comparison.caveats(energy));
    Some(figure)
}
