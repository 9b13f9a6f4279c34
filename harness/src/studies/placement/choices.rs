//! The ways to run a job that some runs have measured.

use indexmap::{IndexMap, IndexSet};
use wattmatch_results::measured::{ENERGY_J, TOTAL_MS};
use wattmatch_results::{Machine, Role, Run, Summary, caveats};

use super::Cost;

/// Which trials count.
#[derive(clap::Args)]
pub struct Limits {
    /// Leave out what is slower
    #[arg(long, value_name = "MB/S", value_parser = quantity)]
    min_throughput: Option<f64>,
    /// Leave out what draws more
    #[arg(long, value_name = "WATTS", value_parser = quantity)]
    pub max_watts: Option<f64>,
    /// Only the pattern set of this name
    #[arg(long, value_name = "NAME")]
    patterns: Option<String>,
    /// Only the traffic of this name
    #[arg(long, value_name = "NAME")]
    traffic: Option<String>,
}

pub fn quantity(text: &str) -> Result<f64, &'static str> {
    let value = text
        .trim()
        .parse()
        .ok()
        .filter(|value: &f64| value.is_finite() && *value >= 0.0);
    value.ok_or("give a number, 0 or more, with no unit")
}

/// One way to run a job.
pub struct Choice<'a> {
    pub run: &'a Run,
    pub machine: Machine,
    pub summary: Summary,
    /// Its joules are NaN if they were not measured.
    pub cost: Cost,
}

impl Choice<'_> {
    pub fn watts(&self) -> f64 {
        self.cost.joules / self.cost.seconds
    }
}

/// The choices of each job. Data counts by its hash, whatever each run calls it.
pub fn by_job<'a>(runs: &'a [Run], limits: &Limits) -> Vec<Vec<Choice<'a>>> {
    let mut jobs: IndexMap<_, Vec<_>> = IndexMap::new();
    for run in runs {
        // A paced trial's speed is only what it was offered.
        for summary in run.summaries().into_iter().filter(|s| !s.trial.paced) {
            let trial = &summary.trial;
            let hash = |role: Role| {
                let set = run.manifest.data_set(trial, role);
                set.map_or(trial.get(role.name()), |set| &set.sha256)
                    .to_owned()
            };
            let is_wanted = |wanted: &Option<String>, name: &String| {
                wanted.as_ref().is_none_or(|wanted| wanted == name)
            };
            let (Some(time), Some(bytes)) = (summary.total_ms, summary.bytes) else {
                continue;
            };
            if is_wanted(&limits.patterns, &trial.patterns)
                && is_wanted(&limits.traffic, &trial.traffic)
            {
                let megabytes = bytes as f64 / 1e6;
                let joules = summary.energy_j.map_or(f64::NAN, |energy| energy.mean);
                let cost = Cost {
                    seconds: time.mean / 1e3 / megabytes,
                    joules: joules / megabytes,
                };
                let machine = run.manifest.machine(trial);
                let machine = Machine {
                    name: trial.machine.clone(),
                    ..machine.cloned().unwrap_or_default()
                };
                let key = (
                    trial.job.clone(),
                    hash(Role::Patterns),
                    hash(Role::Traffic),
                    trial.view.clone(),
                );
                jobs.entry(key).or_default().push(Choice {
                    run,
                    machine,
                    summary,
                    cost,
                });
            }
        }
    }
    jobs.into_values().collect()
}

/// Keeps the choices within the limits, and returns what a reader must know of them.
pub fn narrow(choices: &mut Vec<Choice>, limits: &Limits, by_energy: bool) -> Vec<String> {
    let mut notes = IndexSet::new();
    let needs_energy = by_energy || limits.max_watts.is_some();
    let metric = if needs_energy { &ENERGY_J } else { &TOTAL_MS };
    let incomplete = choices.extract_if(.., |choice| choice.summary.is_incomplete(metric));
    if let count @ 1.. = incomplete.count() {
        notes.insert(format!(
            "Trials that failed part-way or lost a sensor are left out: {count}."
        ));
    }
    let all = choices.len();
    choices.retain(|choice| !needs_energy || choice.cost.joules > 0.0);
    if choices.len() < all {
        notes.insert(format!(
            "{} of {all} trials have no energy, and are left out.",
            all - choices.len()
        ));
    }
    choices.retain(|choice| {
        limits
            .min_throughput
            .is_none_or(|least| 1.0 / choice.cost.seconds >= least)
            && limits.max_watts.is_none_or(|most| choice.watts() <= most)
    });
    let scope = |choice: &Choice| {
        let rails = choice.machine.rails_in_total().join(" + ");
        format!("{rails} ({})", choice.summary.energy_coverage)
    };
    if needs_energy && choices.iter().any(|c| scope(c) != scope(&choices[0])) {
        let says = |choice: &Choice| format!("{} has {}", choice.machine.name, scope(choice));
        let each = Vec::from_iter(IndexSet::<_>::from_iter(choices.iter().map(says))).join("; ");
        let warning = format!(
            "the sensors cover different things, so the energies are not like for like: {each}"
        );
        eprintln!("warning: {warning}");
        notes.insert(format!("Warning: {warning}."));
    }
    for own in choices.chunk_by(|a, b| std::ptr::eq(a.run, b.run)) {
        let summaries = Vec::from_iter(own.iter().map(|choice| &choice.summary));
        notes.extend(caveats(&own[0].run.manifest, &summaries, needs_energy));
    }
    notes.into_iter().collect()
}
