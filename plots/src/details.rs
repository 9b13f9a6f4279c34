//! The tables of a report beyond time and energy.

use wattmatch_results::{
    Cell, Coverage, Number, Run, Summary, Table, caveats, pareto_front, trial_table, varying,
};

use crate::charts::Metric;

/// Each table's name and content. A table that does not apply has no rows.
pub fn tables(run: &Run, all: &[&Summary]) -> Vec<(&'static str, Table)> {
    let parts = [
        ("write_ms", "WRITE (ms)"),
        ("read_ms", "READ (ms)"),
        ("kernel_ms", "KERNEL (ms)"),
        ("cpu_ms", "CPU (ms)"),
        ("total_ms", "TOTAL (ms)"),
    ];
    let energies = [
        ("energy_j", "Gross (J)"),
        ("energy_above_idle_j", "Above idle (J)"),
        ("edp_j_s", "Energy × delay (J·s)"),
    ];
    let figures: Vec<_> = run
        .manifest
        .figures
        .iter()
        .map(|name| (name.as_str(), name.as_str()))
        .collect();
    let table = |caption, applies: fn(&Summary) -> bool, metrics: &[(&str, &str)]| {
        table_of(
            run,
            caption,
            &all.iter()
                .copied()
                .filter(|s| applies(s))
                .collect::<Vec<_>>(),
            metrics,
        )
    };
    let automata = [
        ("rapid_lines", "RAPID lines"),
        ("anml_lines", "ANML lines"),
        ("elements", "Elements"),
        ("merged_elements", "After merging"),
        ("throughput_mb_s", "Throughput (MB/s)"),
        ("energy_nj_per_byte", "Energy (nJ/B)"),
    ];
    vec![
        (
            "automata",
            table(
                "The automata's sizes, and how they run",
                |s| s.get("merged_elements").is_some(),
                &automata,
            ),
        ),
        (
            "time-parts",
            table(
                "The parts of one pass, by the host's clock",
                |s| s.kernel_ms.is_some(),
                &parts,
            ),
        ),
        (
            "energy",
            table(
                "The energy of one pass",
                |s| s.energy_j.is_some(),
                &energies,
            ),
        ),
        (
            "figures",
            table(
                "The job's and the engines' own figures",
                |s| !s.figures.is_empty(),
                &figures,
            ),
        ),
        ("pareto", pareto(run, all)),
        ("searches", searches(run, all)),
    ]
}

fn table_of(run: &Run, caption: &str, rows: &[&Summary], metrics: &[(&str, &str)]) -> Table {
    let mut keys = varying(rows.iter().map(|s| &s.trial));
    if !keys.iter().any(|key| key == "engine") {
        keys.insert(0, "engine".into());
    }
    let metrics: Vec<_> = metrics
        .iter()
        .filter(|(metric, _)| rows.iter().any(|s| s.get(metric).is_some()))
        .collect();
    let energy = metrics.iter().any(|(metric, _)| Summary::is_energy(metric));
    let parts = metrics.iter().any(|(metric, _)| *metric == "kernel_ms");
    let remark = |s: &Summary| match s.energy_coverage {
        Coverage::Partial if energy => "partial",
        _ if parts && s.overlapped => "overlapped",
        _ => "",
    };
    let remarks = rows.iter().any(|s| !remark(s).is_empty());
    let headings = keys
        .iter()
        .map(String::as_str)
        .chain(metrics.iter().map(|(_, heading)| *heading));
    let mut table = Table::new(caption, headings.chain(remarks.then_some("Remarks")));
    // A count, such as lines of code, is exact and takes no decimals.
    let is_count = |metric: &str| {
        let mut figures = rows
            .iter()
            .map(|s| (s.get(metric), s.figures.contains_key(metric)));
        figures.all(|(value, is_figure)| {
            value.is_none_or(|v| {
                is_figure && v.mean.fract() == 0.0 && v.ci.is_none_or(|ci| ci.0 == ci.1)
            })
        })
    };
    let counts = Vec::from_iter(metrics.iter().map(|(metric, _)| is_count(metric)));
    for s in rows {
        let cell = |(metric, is_count): (&&(&str, &str), &bool)| match s.get(metric.0) {
            Some(count) if *is_count => Cell::fixed(count.mean, 0),
            value => value.into(),
        };
        let cells = keys
            .iter()
            .map(|key| s.trial.get(key).into())
            .chain(metrics.iter().zip(&counts).map(cell));
        table
            .rows
            .push(cells.chain(remarks.then(|| remark(s).into())).collect());
    }
    table.notes.extend(
        rows.iter()
            .any(|s| s.samples > 1)
            .then(|| "Mean ± 95 % interval.".into()),
    );
    table.notes.extend(
        (parts && remarks)
            .then(|| "Overlapped parts run at the same time and do not add up to TOTAL.".into()),
    );
    table.notes.extend(caveats(&run.manifest, rows, energy));
    table
}

/// The trials on each front, which a chart has no room to name.
fn pareto(run: &Run, all: &[&Summary]) -> Table {
    let mut front = Vec::new();
    for contest in all.chunk_by(|a, b| a.trial.contest() == b.trial.contest()) {
        for (_, rows) in Metric("energy_j").comparable(contest) {
            let mean =
                |s: &Summary, metric| s.get(metric).map_or(f64::NAN, |estimate| estimate.mean);
            let points: Vec<_> = rows
                .iter()
                .map(|s| (mean(s, "total_ms"), mean(s, "energy_j")))
                .collect();
            front.extend(
                pareto_front(&points)
                    .into_iter()
                    .filter(|_| rows.len() > 1)
                    .map(|index| rows[index]),
            );
        }
    }
    Table {
        caption: "The Pareto front: trials that no other beats in both time and energy".into(),
        ..trial_table(&run.manifest, &front)
    }
}

fn searches(run: &Run, all: &[&Summary]) -> Table {
    let mut table = Table::new(
        "What each search chose",
        [
            "Engine",
            "Strategy",
            "Objective",
            "Trials",
            "Speed-up",
            "Best configuration",
        ],
    );
    for search in &run.searches {
        let best: Vec<_> = search
            .best
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        let mut row: Vec<Cell> = [&search.engine, &search.strategy, &search.objective]
            .map(|text| text.as_str().into())
            .into();
        let speedup = search.speedup.map(|value| Number {
            value,
            ci: search.speedup_ci,
            ..Number::default()
        });
        row.extend([
            Cell::fixed(search.trials as f64, 0),
            speedup.into(),
            best.join(", ").into(),
        ]);
        table.rows.push(row);
    }
    let searched = |s: &&Summary| {
        run.searches
            .iter()
            .any(|search| search.engine == s.trial.engine)
    };
    let energy = run.searches.iter().any(|search| search.objective != "time");
    table.notes = caveats(
        &run.manifest,
        &all.iter().copied().filter(searched).collect::<Vec<_>>(),
        energy,
    );
    table
}
