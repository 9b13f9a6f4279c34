//! What won, by how much, and how surely.

use indexmap::IndexMap;
use wattmatch_core::Metric;
use wattmatch_results::measured::{ENERGY_J, LATENCY_P99_US, POWER_W, TOTAL_MS};
use wattmatch_results::{Coverage, Manifest, Number, Summary, by_scenario, contenders};

use crate::charts::{comparable, crossings, scenario_columns, settings};

/// How many machines and data sets get sentences of their own.
const MOST_SCENARIOS: usize = 4;

/// What is ranked, and the words for it.
struct Measure {
    metric: &'static Metric,
    best: &'static str,
    /// What a ratio is of.
    quantity: &'static str,
    /// Whether it ranks paced trials, or those that ran flat out.
    is_paced: bool,
}

#[rustfmt::skip]
static MEASURES: [Measure; 4] = [
    Measure { metric: &TOTAL_MS, best: "fastest", quantity: "speed", is_paced: false },
    Measure { metric: &ENERGY_J, best: "most frugal", quantity: "energy", is_paced: false },
    Measure { metric: &POWER_W, best: "most frugal under load", quantity: "power", is_paced: true },
    Measure { metric: &LATENCY_P99_US, best: "quickest to answer", quantity: "p99 latency", is_paced: true },
];

/// The findings of a run, the broadest first.
pub fn findings(manifest: &Manifest, all: &[&Summary]) -> Vec<String> {
    if all.is_empty() {
        return vec!["No trial has a result.".into()];
    }

    let scenarios = Vec::from_iter(by_scenario(all).filter(|rows| !rows[0].trial.has_own_rate()));
    let columns = scenario_columns(all);
    let mut sentences: Vec<_> = MEASURES
        .iter()
        .filter_map(|measure| tally(&scenarios, measure))
        .collect();
    sentences.extend(crossings(manifest, all));
    for rows in scenarios.iter().take(MOST_SCENARIOS) {
        let place = rows[0].trial.describe(&columns);
        let place = if place.is_empty() {
            place
        } else {
            format!("On {place}: ")
        };
        if rows.iter().all(|s| s.fell_behind > 0) {
            sentences.push(format!("{place}No trial kept up."));
        }
        for measure in MEASURES
            .iter()
            .filter(|measure| measure.is_paced == rows[0].trial.paced)
        {
            for (_, rows) in comparable(rows, measure.metric) {
                sentences.extend(
                    verdict(&rows, measure, manifest.main_metric())
                        .map(|verdict| format!("{place}{verdict}")),
                );
            }
        }
    }
    if scenarios.len() > MOST_SCENARIOS {
        sentences.push(format!(
            "The tables have the other {} machines, data sets and rates.",
            scenarios.len() - MOST_SCENARIOS
        ));
    }
    sentences
}

/// The winner, and the best trial of another engine or else the second best.
fn top_two<'a>(
    rows: &[&'a Summary],
    metric: &Metric,
) -> Option<(&'a Summary, Option<&'a Summary>)> {
    let ranked = contenders(rows, metric);
    let winner = *ranked.first()?;
    let rival = ranked
        .iter()
        .find(|s| s.trial.engine != winner.trial.engine);
    Some((winner, rival.or(ranked.get(1)).copied()))
}

/// Which engines won on how many of several machines and data sets.
fn tally(scenarios: &[&[&Summary]], measure: &Measure) -> Option<String> {
    let mut wins: IndexMap<&str, (usize, usize)> = IndexMap::new();
    for rows in scenarios
        .iter()
        .filter(|rows| rows[0].trial.paced == measure.is_paced)
    {
        let full =
            |s: &&Summary| !measure.metric.is_energy() || s.energy_coverage == Coverage::Full;
        let rows: Vec<_> = rows.iter().copied().filter(full).collect();
        let Some((winner, Some(second))) = top_two(&rows, measure.metric) else {
            continue;
        };
        if winner.trial.engine != second.trial.engine {
            let ratio = second.over(winner, measure.metric, rows.len());
            let (count, sure) = wins.entry(&winner.trial.engine).or_default();
            *count += 1;
            let is_quiet = winner.disturbed + second.disturbed == 0;
            *sure +=
                usize::from(is_quiet && ratio.and_then(|ratio| ratio.significant()) == Some(true));
        }
    }
    let total: usize = wins.values().map(|(count, _)| count).sum();
    wins.sort_by_key(|_, (count, _)| std::cmp::Reverse(*count));
    let shares = wins
        .iter()
        .map(|(engine, (count, sure))| format!("{engine} in {count} ({sure} beyond noise)"));
    (total > 1).then(|| {
        format!(
            "Of {total} comparisons, the {} was {}.",
            measure.best,
            shares.collect::<Vec<_>>().join(", ")
        )
    })
}

fn verdict(rows: &[&Summary], measure: &Measure, rate: &Metric) -> Option<String> {
    let metric = measure.metric;
    let settings = settings(rows);
    let name = |s: &Summary| s.trial.title(&settings);
    let (winner, second) = top_two(rows, metric)?;
    let value = Number::from(winner.get(metric)?);
    let energy = metric.is_energy();
    let amount = match winner.get(rate) {
        _ if measure.is_paced && energy && winner.energy_coverage == Coverage::Partial => {
            format!("{value} W (partial sensor coverage, ranked only with its like)")
        }
        _ if measure.is_paced && energy => format!("{value} W"),
        _ if measure.is_paced => format!("{value} µs (p99)"),
        _ if energy && winner.energy_coverage == Coverage::Partial => {
            format!("{value} J a pass (partial sensor coverage, ranked only with its like)")
        }
        _ if energy => format!("{value} J a pass"),
        Some(speed) => format!("{} {}", Number::from(speed), rate.unit),
        None => format!("{value} ms a pass"),
    };
    let Some(second) = second else {
        let verb = match (energy, measure.is_paced) {
            (false, false) if rate == metric => "took",
            (true, _) => "used",
            (false, true) => "answered within",
            (false, false) => "ran at",
        };
        return Some(format!("{} {verb} {amount}.", name(winner)));
    };
    let claim = format!("{} was {}, at {amount}", name(winner), measure.best);
    let (over, under) = if energy || measure.is_paced {
        (winner, second)
    } else {
        (second, winner)
    };
    // The best of many is ahead partly by luck, and the more so the more there were.
    let tried = contenders(rows, metric).len();
    let Some(ratio) = over.over(under, metric, tried) else {
        return Some(claim + ".");
    };
    let times = Number::from(ratio).value_text();
    let decimals = times.split_once('.').map(|(_, digits)| digits.len());
    let end = |value: f64| Number {
        decimals: decimals.filter(|_| value >= 0.1),
        ..value.into()
    };
    let allowing = match tried {
        ..=2 => String::new(),
        _ => format!(", allowing for {tried} trials"),
    };
    let interval =
        |(low, high)| format!(" (95 % interval {} to {}{allowing})", end(low), end(high));
    let interval = ratio.ci.map(interval).unwrap_or_default();
    let sureness = match ratio.significant() {
        Some(true) if winner.disturbed + second.disturbed > 0 => {
            " Other work disturbed some of these samples, so this may be noise."
        }
        Some(true) => "",
        Some(false) => " That is within noise: more repeats may reverse it.",
        None => " One sample gives no interval, so this may be noise.",
    };
    let quantity = measure.quantity;
    let second = name(second);
    Some(format!(
        "{claim}: {times} times{interval} the {quantity} of {second}.{sureness}"
    ))
}
