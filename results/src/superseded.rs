//! Rows that stay in `samples.csv`, but that later ones have taken the place of.

use std::collections::HashMap;

use crate::{Manifest, Sample, Status};

/// Splits samples into those that count and those that do not: the samples of an earlier build,
/// failures that were tried again, and samples with a lost energy that have been made up for.
pub(crate) fn split(manifest: &Manifest, samples: Vec<Sample>) -> (Vec<Sample>, Vec<Sample>) {
    let mut counts = counting(manifest, &samples).into_iter();
    samples
        .into_iter()
        .partition(|_| counts.next() == Some(true))
}

fn counting(manifest: &Manifest, samples: &[Sample]) -> Vec<bool> {
    fn engine(sample: &Sample) -> (&str, &str) {
        (&sample.trial.machine, &sample.trial.engine)
    }
    fn series(sample: &Sample) -> [&str; 4] {
        let trial = &sample.trial;
        [
            &trial.trial_id,
            &trial.machine,
            &sample.stage,
            &sample.build,
        ]
    }
    // Where the manifest names no build, the last row's is the present one.
    let mut builds = HashMap::<_, _>::from_iter(samples.iter().map(|s| (engine(s), &s.build)));
    for machine in &manifest.machines {
        let stated = machine.builds.iter();
        builds.extend(stated.map(|(engine, build)| ((&*machine.name, &**engine), build)));
    }
    let is_flawed = |s: &Sample| s.status.is_tried_again() || s.measured.lost_energy();
    let flawed = samples.iter().filter(|s| is_flawed(s));
    // For each series with a flaw: its last repeat, and how many of its samples have an energy.
    let mut later = HashMap::<_, _>::from_iter(flawed.map(|s| (series(s), (0, 0))));
    for sample in samples {
        if let Some((last, whole)) = later.get_mut(&series(sample)) {
            *last = sample.repeat.max(*last);
            *whole += u32::from(sample.status == Status::Ok && sample.measured.energy_j.is_some());
        }
    }
    let wanted = manifest.method.repeats;
    let counts = |s: &Sample| {
        let is_replaced = || match later[&series(s)] {
            (last, _) if s.status.is_tried_again() => last > s.repeat,
            (_, whole) => s.status == Status::Ok && wanted > 0 && whole >= wanted,
        };
        *builds[&engine(s)] == s.build && !(is_flawed(s) && is_replaced())
    };
    samples.iter().map(counts).collect()
}
