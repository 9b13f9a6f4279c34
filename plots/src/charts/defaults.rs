//! The charts that follow from what a run varied.

use wattmatch_core::{Metric, Value, Values};
use wattmatch_results::measured::{
    ENERGY_J, ENERGY_NJ_PER_BYTE, LATENCY_P99_US, POWER_W, TOTAL_MS,
};
use wattmatch_results::{Run, Summary, distinct};

use super::effect::swept;
use super::{Request, slug};
use crate::units::Quantity;
use crate::{ChartSpec, Kind, TableSpec};

/// How many machines and data sets get their own parameter and Pareto charts.
const MOST_SCENARIOS: usize = 3;

/// What the default charts of energy show: the first quantity that the chosen units name, if the run has it.
fn energy_metric(summaries: &[&Summary], shared: &ChartSpec) -> &'static Metric {
    let mut named = shared
        .look()
        .units
        .into_iter()
        .filter_map(|unit| match unit.quantity {
            Quantity::Energy => Some(&ENERGY_J),
            Quantity::EnergyPerByte => Some(&ENERGY_NJ_PER_BYTE),
            Quantity::Power => Some(&POWER_W),
            _ => None,
        });
    named
        .find(|metric| summaries.iter().any(|s| s.get(metric).is_some()))
        .unwrap_or(&ENERGY_J)
}

/// The default tables of engines by data sets, with the filter, order and baseline of `shared`.
pub fn default_tables(run: &Run, flat_out: &[&Summary], shared: &ChartSpec) -> Vec<TableSpec> {
    let table = |name: &str| TableSpec {
        name: name.into(),
        filter: shared.filter.clone(),
        order: shared.order.clone(),
        ..TableSpec::default()
    };
    let energy = Value::Text(energy_metric(flat_out, shared).name.to_string());
    let mut tables = vec![
        table("matrix"),
        TableSpec {
            y: Values(vec![energy]),
            ..table("matrix-energy")
        },
    ];
    let engines = distinct(flat_out, "engine");
    let is_there = |name: &&String| {
        engines
            .iter()
            .any(|engine| run.manifest.engine_of(engine) == *name)
    };
    let usual = run
        .manifest
        .job
        .baselines
        .iter()
        .find(is_there)
        .cloned()
        .map(Value::Text);
    if let Some(baseline) = shared
        .baseline
        .clone()
        .or(usual)
        .filter(|_| engines.len() > 1)
    {
        tables.push(TableSpec {
            baseline: Some(baseline),
            ..table("matrix-relative")
        });
    }
    tables
}

/// The default charts, with the filter, order, labels, scale and baseline of `shared`.
pub fn defaults<'a>(
    run: &'a Run,
    summaries: &[&'a Summary],
    shared: &ChartSpec,
) -> Vec<Request<'a>> {
    let spec = |kind, name: &str, y: Option<&Metric>| ChartSpec {
        kind,
        name: Some(slug(name)),
        y: y.map(|y| y.name.to_string()),
        filter: shared.filter.clone(),
        order: shared.order.clone(),
        labels: shared.labels.clone(),
        log: shared.log,
        baseline: shared.baseline.clone().filter(|_| kind == Kind::Speedup),
        ..ChartSpec::default()
    };
    // A paced trial's speed is what it was offered, so it has charts of its own.
    let flat_out = Vec::from_iter(summaries.iter().copied().filter(|s| !s.trial.paced));
    let paced = Vec::from_iter(
        summaries
            .iter()
            .copied()
            .filter(|s| s.trial.paced && !s.trial.has_own_rate()),
    );
    let among =
        |rows: &[&'a Summary], kind, name: &str, y| Request::new(run, rows, spec(kind, name, y));
    let request = |kind, name: &str, y| among(&flat_out, kind, name, y);
    let main = if *run.manifest.main_metric() == TOTAL_MS {
        "time"
    } else {
        "throughput"
    };
    let all = request(Kind::Bars, main, None);
    let mut scenarios = all.apart(&all.rows, &[]);
    scenarios.sort_by_key(|rows| std::cmp::Reverse(rows.len()));
    let largest = |count: usize| scenarios[..count.min(scenarios.len())].concat();
    let within = |count, request: Request<'a>| Request {
        rows: largest(count),
        ..request
    };
    let rows = largest(MOST_SCENARIOS);

    let energy = Some(energy_metric(summaries, shared));
    let mut requests = vec![request(Kind::Bars, "energy", energy)];
    if distinct(&all.rows, "engine").len() > 1 || shared.baseline.is_some() {
        requests.push(Request {
            is_vital: shared.baseline.is_some(),
            ..request(Kind::Speedup, "speedup", None)
        });
    }
    requests.push(within(
        MOST_SCENARIOS,
        request(Kind::Pareto, "pareto", None),
    ));
    if all.rows.iter().any(|s| s.kernel_ms.is_some()) {
        requests.push(request(Kind::Breakdown, "breakdown", None));
    }
    requests.push(among(summaries, Kind::Tuned, "tuned", None));
    requests.push(among(summaries, Kind::Search, "search", None));
    for (name, y) in [("watts", &POWER_W), ("latency", &LATENCY_P99_US)] {
        requests.push(among(
            summaries,
            Kind::Load,
            &format!("load-{name}"),
            Some(y),
        ));
        requests.push(among(&paced, Kind::Bars, name, Some(y)));
    }
    // A heat map is worth drawing only of parameters that were swept together.
    let is_grid = |rows: &Vec<&'a Summary>| {
        let Some(free) = swept(rows).get(..2).map(<[_]>::to_vec) else {
            return false;
        };
        let (slice, _) = all.slice(rows, &free, &TOTAL_MS);
        let [across, down] = [0, 1].map(|axis| distinct(&slice, &free[axis]).len());
        across.min(down) > 1 && slice.len() >= across + down
    };
    let grids = scenarios
        .iter()
        .take(MOST_SCENARIOS)
        .flat_map(|rows| all.split(rows, &["engine".into()]));
    let grids: Vec<_> = grids.filter(is_grid).flatten().collect();
    let metrics = [(main, None), ("energy", energy)];
    for (name, y) in metrics {
        requests.push(Request {
            rows: grids.clone(),
            ..request(Kind::Heatmap, &format!("heatmap-{name}"), y)
        });
    }
    for parameter in swept(&rows) {
        for (name, y) in metrics {
            let mut line = within(
                MOST_SCENARIOS,
                request(Kind::Line, &format!("{name}-by-{parameter}"), y),
            );
            line.spec.x = Some(parameter.clone());
            requests.push(line);
        }
    }
    requests.push(within(1, request(Kind::Phases, "energy-phases", None)));
    requests.push(within(1, request(Kind::Power, "power", None)));
    requests.push(request(Kind::Lengths, "pattern-lengths", None));
    let is_vital = !shared.filter.is_empty() && paced.is_empty();
    requests.insert(0, Request { is_vital, ..all });
    requests
}
