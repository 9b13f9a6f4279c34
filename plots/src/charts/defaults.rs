//! The charts that follow from what a run varied.

use wattmatch_results::{Run, Summary};

use super::effect::{swept, values};
use super::{Metric, Request, slug};
use crate::{ChartSpec, Kind};

/// How many machines and data sets get their own parameter and Pareto charts.
const MOST_CONTESTS: usize = 3;

/// The default charts, with the filter, order, labels, scale and baseline of `shared`.
pub fn defaults<'a>(
    run: &'a Run,
    summaries: &'a [Summary],
    shared: &ChartSpec,
) -> Vec<Request<'a>> {
    let request = |kind, name: &str, y: Option<&str>| {
        let spec = ChartSpec {
            kind,
            name: Some(slug(name)),
            y: y.map(String::from),
            filter: shared.filter.clone(),
            order: shared.order.clone(),
            labels: shared.labels.clone(),
            log: shared.log,
            baseline: shared.baseline.clone().filter(|_| kind == Kind::Speedup),
            ..ChartSpec::default()
        };
        Request::new(run, summaries, spec)
    };
    let all = request(Kind::Bars, "throughput", None);
    let mut contests = all.apart(&all.rows, &[]);
    contests.sort_by_key(|rows| std::cmp::Reverse(rows.len()));
    let largest = |count: usize| {
        contests
            .iter()
            .take(count)
            .flatten()
            .copied()
            .collect::<Vec<_>>()
    };
    let within = |count, request: Request<'a>| Request {
        rows: largest(count),
        ..request
    };
    let rows = largest(MOST_CONTESTS);

    let mut requests = vec![request(Kind::Bars, "energy", Some("energy_j"))];
    if values(&all.rows, "engine").len() > 1 || shared.baseline.is_some() {
        requests.push(request(Kind::Speedup, "speedup", None));
    }
    requests.push(within(MOST_CONTESTS, request(Kind::Pareto, "pareto", None)));
    if all.rows.iter().any(|s| s.kernel_ms.is_some()) {
        requests.push(request(Kind::Breakdown, "breakdown", None));
    }
    requests.push(request(Kind::Search, "search", None));
    // A heat map is worth drawing only of parameters that were swept together.
    let is_grid = |rows: &Vec<&'a Summary>| {
        let Some(free) = swept(rows).get(..2).map(<[_]>::to_vec) else {
            return false;
        };
        let (slice, _) = all.slice(rows, &free, Metric("total_ms"));
        let [across, down] = [0, 1].map(|axis| values(&slice, &free[axis]).len());
        across.min(down) > 1 && slice.len() >= across + down
    };
    let grids = contests
        .iter()
        .take(MOST_CONTESTS)
        .flat_map(|rows| all.split(rows, &["engine".into()]));
    let grids: Vec<_> = grids.filter(is_grid).flatten().collect();
    let metrics = [("throughput", None), ("energy", Some("energy_j"))];
    for (name, y) in metrics {
        requests.push(Request {
            rows: grids.clone(),
            ..request(Kind::Heatmap, &format!("heatmap-{name}"), y)
        });
    }
    for parameter in swept(&rows) {
        for (name, y) in metrics {
            let mut line = within(
                MOST_CONTESTS,
                request(Kind::Line, &format!("{name}-by-{parameter}"), y),
            );
            line.spec.x = Some(parameter.clone());
            requests.push(line);
        }
    }
    requests.push(within(1, request(Kind::Phases, "energy-phases", None)));
    requests.push(within(1, request(Kind::Power, "power", None)));
    requests.push(request(Kind::Lengths, "pattern-lengths", None));
    requests.insert(0, all);
    requests
}
