//! The thesis's tables, from this run.

use indexmap::IndexMap;
use wattmatch_core::Metric;
use wattmatch_results::measured::{
    CPU_MS, ENERGY_J, KERNEL_MS, READ_MS, THROUGHPUT_MB_S, TOTAL_MS, WRITE_MS,
};
use wattmatch_results::{Cell, Estimate, Ratio, Summary, Table};

use super::chapter::{self, Case, Content, PARAMETERS, PATTERNS, TRAFFIC, printed};
use super::setup::engine_label;
use super::{CREDIT, Lookup, title};

/// For each parameter that the tables show: the heading of its own table, and that in the appendix.
const HEADINGS: [(&str, &str); 6] = [
    ("MAP MEMORY", "MAP"),
    ("THR GRAN", "THR"),
    ("MEM TYPE", "MEM"),
    ("VECTORIZED", "VEC"),
    ("WORKGROUP", "WG"),
    ("CHUNK (MB)", "CHUNK"),
];

const RESULTS: [&str; 9] = [
    "WRITE (ms)",
    "READ (ms)",
    "KERNEL (ms)",
    "CPU (ms)",
    "OTHER (ms)",
    "TOTAL (ms)",
    "ENERGY (J)",
    "EXE",
    "ENE",
];

/// How many times less of `metric` than `base` a trial takes. A row is exactly 1 against itself.
pub fn gain(base: Option<&Summary>, trial: Option<&Summary>, metric: &Metric) -> Option<Ratio> {
    let (base, trial) = (base?, trial?);
    if metric.is_energy() && base.energy_coverage != trial.energy_coverage {
        return None;
    }
    // The thesis's claims are judged by these, and an incomplete trial settles none.
    if base.is_incomplete(metric) || trial.is_incomplete(metric) {
        return None;
    }
    let ratio = base.over(trial, metric, 0)?;
    let ci = ratio.ci.filter(|_| !std::ptr::eq(base, trial));
    Some(Ratio { ci, ..ratio })
}

fn ratio_cell(ratio: Option<Ratio>) -> Cell {
    ratio.map_or(Cell::Missing, |ratio| Cell::fixed(ratio.value, 2))
}

/// A value as the thesis spells it.
fn spelt(parameters: &IndexMap<String, String>, parameter: &str) -> Cell {
    match parameters.get(parameter).map(String::as_str) {
        Some("true") => "YES".into(),
        Some("false") => "NO".into(),
        Some("global") => "NORMAL".into(),
        other => other.map(str::to_uppercase).into(),
    }
}

/// The value with which a case ran, and the one that was asked for if that was higher.
fn as_run(lookup: &Lookup, case: &Case, summary: Option<&Summary>, parameter: &str) -> Cell {
    let mut lowered = summary.into_iter().flat_map(Summary::lowered);
    match lowered.find(|one| one.parameter == parameter) {
        Some(one) => format!("{} (ran at {})", one.asked, one.used).into(),
        None => spelt(&lookup.setup.parameters(case), parameter),
    }
}

/// Whether two of the rows did the same work, so that only noise tells them apart.
fn has_twins(summaries: &[Option<&Summary>]) -> bool {
    let work = |summary: &&Summary| {
        let mut parameters = summary.trial.parameters.clone();
        for one in summary.lowered() {
            parameters[one.parameter] = one.used.to_string();
        }
        // Every chunk that holds the whole input is the same.
        let chunk_mb = summary.trial.get("chunk_mb").parse().unwrap_or(0.0);
        if summary
            .bytes
            .is_some_and(|bytes| bytes as f64 <= chunk_mb * 1e6)
        {
            parameters.shift_remove("chunk_mb");
        }
        parameters
    };
    let all = Vec::from_iter(summaries.iter().flatten().map(work));
    (1..all.len()).any(|row| all[..row].contains(&all[row]))
}

fn variant(engine: &str) -> &'static str {
    if engine == chapter::GPU {
        "GPU"
    } else {
        "heterogeneous"
    }
}

/// Tables 5.1 to 5.12, A.1 and A.2.
pub fn rows(
    lookup: &Lookup,
    name: &str,
    content: Content,
    engine: &str,
    parameter: Option<&str>,
) -> Table {
    let shown = PARAMETERS
        .into_iter()
        .zip(HEADINGS)
        .filter(|(name, _)| parameter.is_none_or(|parameter| parameter == *name));
    let (parameters, headings): (Vec<_>, Vec<_>) = shown
        .map(|(name, (own, short))| (name, if parameter.is_some() { own } else { short }))
        .unzip();
    let caption = format!(
        "{}: the {} variant by {}",
        title(name),
        variant(engine),
        parameter.unwrap_or("configuration")
    );
    let mut table = Table::new(caption, headings.into_iter().chain(RESULTS));
    let (stage, cases) = content.cases();
    let summaries = Vec::from_iter(cases.iter().map(|case| lookup.summary(stage, case)));
    let has_twins = has_twins(&summaries);
    let is_best = |metric, mean: Option<f64>| {
        let means = summaries.iter().flatten().filter_map(|s| s.mean(metric));
        !has_twins && mean == means.reduce(f64::min)
    };
    for (case, &summary) in cases.iter().zip(&summaries) {
        let get = |metric| summary?.get(metric);
        let mean = |metric| summary?.mean(metric);
        let parts = [&WRITE_MS, &READ_MS, &KERNEL_MS, &CPU_MS].map(mean);
        let other = mean(&TOTAL_MS)
            .zip(parts.into_iter().sum::<Option<f64>>())
            .map(|(total, parts)| (total - parts).max(0.0));
        // All parts to the same decimal, the fourth digit of the total, so that they can be added.
        let decimals = mean(&TOTAL_MS).map_or(0, |total| {
            (3.0 - total.log10().floor()).clamp(0.0, 6.0) as usize
        });
        let mut row = Vec::from_iter(
            parameters
                .iter()
                .map(|name| as_run(lookup, case, summary, name)),
        );
        for ms in parts.into_iter().chain([other]) {
            row.push(ms.map(|ms| Cell::fixed(ms, decimals)).into());
        }
        let wholes = [&TOTAL_MS, &ENERGY_J];
        row.extend(wholes.map(|whole| Cell::from(get(whole)).best(is_best(whole, mean(whole)))));
        row.extend(wholes.map(|whole| ratio_cell(gain(summaries[0], summary, whole))));
        table.rows.push(row);
    }
    table.notes = vec!["EXE and ENE are the first row's TOTAL and ENERGY over this row's. OTHER is the rest of TOTAL.".into()];
    if has_twins {
        table
            .notes
            .push("Some rows did the same work, so none is marked as the best.".into());
    }
    table.notes.extend(lookup.notes(stage, &cases));
    table
}

/// Table A.1 or A.2 with the printed values in the next column.
pub fn beside_the_thesis(lookup: &Lookup, content: Content, engine: &str) -> Table {
    let results = ["TOTAL (ms)", "ENERGY (J)", "EXE", "ENE"]
        .into_iter()
        .flat_map(|name| [name.to_string(), format!("{} as printed", name)]);
    let caption = format!("The {} variant: this run and the thesis", variant(engine));
    let headings = HEADINGS.into_iter().map(|(_, short)| short.to_string());
    let mut table = Table::new(caption, headings.chain(results));
    let (stage, cases) = content.cases();
    let base = lookup.summary(stage, &cases[0]);
    let first = printed(engine)[0];
    for (case, theirs) in cases.iter().zip(printed(engine)) {
        let ours = lookup.summary(stage, case);
        let figures = [
            (&TOTAL_MS, theirs.ms[4], first.ms[4]),
            (&ENERGY_J, theirs.energy, first.energy),
        ];
        let mut row: Vec<Cell> = PARAMETERS[..HEADINGS.len()]
            .iter()
            .map(|parameter| as_run(lookup, case, ours, parameter))
            .collect();
        for (metric, value, _) in figures {
            row.extend([
                ours.and_then(|ours| ours.get(metric)).into(),
                Cell::fixed(value.into(), 0),
            ]);
        }
        for (metric, value, first) in figures {
            row.extend([
                ratio_cell(gain(base, ours, metric)),
                Cell::fixed(f64::from(first) / f64::from(value), 2),
            ]);
        }
        table.rows.push(row);
    }
    table.notes = vec![
        CREDIT.into(),
        "The printed energies are very likely 100 times too large; only their ratios hold.".into(),
    ];
    table.notes.extend(lookup.notes(stage, &cases));
    table
}

/// Every engine on every pair of data sets.
pub fn comparison(lookup: &Lookup, content: Content) -> Table {
    let columns = [
        "Patterns",
        "Traffic",
        "Engine",
        "Throughput (MB/s)",
        "Energy (J)",
    ];
    let (stage, mut cases) = lookup.cases(content);
    let caption = match cases.len() > content.cases().1.len() {
        true => "The three variants and Aho-Corasick, beside today's engines",
        false => "The three variants and Aho-Corasick",
    };
    let mut table = Table::new(caption, columns);
    cases.sort_by_key(|case| (case.patterns, case.traffic));
    for rivals in cases.chunk_by(|a, b| (a.patterns, a.traffic) == (b.patterns, b.traffic)) {
        let get = |case, metric| lookup.summary(stage, case)?.get(metric);
        let speed = |case| get(case, &THROUGHPUT_MB_S).map(|estimate: Estimate| estimate.mean);
        let fastest = rivals.iter().filter_map(speed).reduce(f64::max);
        for case in rivals {
            let names = [
                &*lookup.setup.patterns[case.patterns],
                &lookup.setup.traffic[case.traffic],
                &engine_label(case),
            ]
            .map(Cell::from);
            let figures = [
                Cell::from(get(case, &THROUGHPUT_MB_S)).best(speed(case) == fastest),
                get(case, &ENERGY_J).into(),
            ];
            table.rows.push(names.into_iter().chain(figures).collect());
        }
    }
    table.notes = lookup.notes(stage, &cases);
    table
}

/// What the greedy searches picked here, and what they picked in the thesis.
pub fn searches(lookup: &Lookup) -> Table {
    let mut columns = vec!["Engine", "Searched"];
    columns.extend(HEADINGS.map(|(_, short)| short));
    columns.extend(["OVERLAP", "Speed-up"]);
    let mut table = Table::new("The winners of the greedy searches", columns);
    for engine in [chapter::GPU, chapter::HETERO] {
        let Some(search) = lookup.run.searches.iter().find(|s| s.engine == engine) else {
            continue;
        };
        let theirs = Case::picked(engine, true, 0, 0);
        for (place, values, speedup) in [
            ("here", &search.best, search.speedup()),
            ("thesis", &theirs.parameters, None),
        ] {
            let mut row = vec![engine.into(), place.into()];
            row.extend(PARAMETERS.map(|name| spelt(values, name)));
            row.push(speedup.into());
            table.rows.push(row);
        }
    }
    let method = "The speed-up is over the starting configuration, overlap included, from a fresh run of the two.";
    let mut notes = indexmap::IndexSet::from([method.into()]);
    notes.extend(lookup.notes("", &[Case::picked(chapter::GPU, true, 0, 0)]));
    notes.extend(lookup.cautions());
    table.notes = notes.into_iter().collect();
    table
}

/// What stood for each of the thesis's data sets.
pub fn data(lookup: &Lookup) -> Table {
    let mut table = Table::new(
        "The data, beside the thesis's",
        ["In the thesis", "About", "Here", "Size", "Unit", "Kind"],
    );
    let patterns = PATTERNS
        .into_iter()
        .enumerate()
        .map(|(set, theirs)| (theirs, lookup.patterns(set), "patterns"));
    let traffic = TRAFFIC
        .into_iter()
        .enumerate()
        .map(|(set, theirs)| (theirs, lookup.traffic(set), "bytes"));
    for ((name, size), ours, unit) in patterns.chain(traffic) {
        let Some(ours) = ours else { continue };
        let kind = if ours.synthetic { "synthetic" } else { "real" };

        table.rows.push(vec![
            name.into(),
            Cell::count(size),
            ours.name.as_str().into(),
            Cell::count(ours.count.unwrap_or(ours.bytes)),
            unit.into(),
            kind.into(),
        ]);
    }
    table.notes = vec![format!(
        "Traffic is read raw, and cut to {} times the thesis's size. Patterns have at most 64 bytes, and their case counts.",
        lookup.setup.scale
    )];
    table
}
