//! Writes the rows of a merged run.

use std::collections::{BTreeSet, HashMap, HashSet};

use std::hash::{DefaultHasher, Hash, Hasher};

use std::path::Path;

use crate::store::cells::Line;
use crate::store::draft::Draft;
use crate::store::series::Row;
use crate::store::{self, samples};
use crate::{Error, Manifest, PhaseRow, PowerRow, Run, Sample};

/// 128 bits, so that no two of any number of rows agree by chance.
fn digest(value: impl Hash) -> u128 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    let low = hasher.finish();
    hasher.write_u8(1);
    u128::from(hasher.finish()) << 64 | u128::from(low)
}

pub(super) struct Rows<'a> {
    manifest: &'a Manifest,
    samples: Draft,
    phases: Draft,
    power: Draft,
    /// What each kept sample says, less its number; and the numbers that each trial has used.
    contents: HashSet<u128>,
    numbers: HashSet<u128>,
    highest: HashMap<u128, u32>,
    /// The latest time of each machine. Its next folder goes on from there.
    clocks: HashMap<String, f64>,
    /// The highest number of a round so far. Each folder's rounds go on from there.
    rounds: u32,
    dropped: usize,
    /// The measurements of the merge that this one replaces, which have not turned up yet.
    expected: HashSet<u128>,
}

/// What a sample measured, under whichever machine's name and whichever columns.
fn measurement(sample: &Sample) -> u128 {
    let mut line = Line::default();
    sample.measured.write(&mut line);
    digest((
        &sample.trial.trial_id,
        &sample.build,
        sample.status,
        line.end(),
    ))
}

impl<'a> Rows<'a> {
    pub fn create(dir: &Path, manifest: &'a Manifest) -> Result<Self, Error> {
        Ok(Self {
            manifest,
            samples: Draft::create(&dir.join(store::SAMPLES), samples::header(manifest))?,
            phases: Draft::create(&dir.join(store::PHASES), Line::of(PhaseRow::COLUMNS))?,
            power: Draft::create(&dir.join(store::POWER), Line::of(PowerRow::COLUMNS))?,
            contents: HashSet::new(),
            numbers: HashSet::new(),
            highest: HashMap::new(),
            clocks: HashMap::new(),
            rounds: 0,
            dropped: 0,
            expected: HashSet::new(),
        })
    }

    /// Notes the samples of an earlier merge, which this one must not lose.
    pub fn expect(&mut self, earlier: &Run) {
        let all = earlier.samples.iter().chain(&earlier.superseded);
        self.expected.extend(all.map(measurement));
    }

    pub fn still_expected(&self) -> usize {
        self.expected.len()
    }

    pub fn add(
        &mut self,
        mut run: Run,
        names: &HashMap<String, String>,
        pooled: bool,
    ) -> Result<(), Error> {
        let is_unlisted = |name: &&String| !self.manifest.parameters.contains(name);
        if let Some(column) = run.manifest.parameters.iter().find(is_unlisted) {
            return Err(Error::refused(
                &run.dir,
                format!("run.json does not list the column `{column}` of samples.csv; remove it"),
            ));
        }
        let renamed = |old: &String| names.get(old).unwrap_or(old).clone();
        let mut repeats = HashMap::new();
        let mut alike = HashMap::new();
        let mut machines = BTreeSet::new();
        let mut all = std::mem::take(&mut run.superseded);
        all.append(&mut run.samples);
        // Samples from before rounds were numbered come first, a round for each repeat.
        let unnumbered = all.iter().filter(|sample| sample.round.is_none());
        let unnumbered = unnumbered.map(|sample| sample.repeat).max().unwrap_or(0);
        let earlier_rounds = self.rounds;
        for mut sample in all {
            if !self.expected.is_empty() {
                self.expected.remove(&measurement(&sample));
            }
            let round = sample
                .round
                .take()
                .map_or(sample.repeat, |round| round.saturating_add(unnumbered));
            let round = round.saturating_add(earlier_rounds);
            self.rounds = self.rounds.max(round);
            let old_repeat = std::mem::take(&mut sample.repeat);
            let trial = &mut sample.trial;
            let old_machine = std::mem::take(&mut trial.machine);
            trial.machine = renamed(&old_machine);
            if pooled && sample.stage.is_empty() {
                sample.stage.clone_from(&old_machine);
            }
            // Equal rows of one folder are different samples, so each counts as the nth such.
            let content = digest(samples::line(&sample, self.manifest));
            let nth = alike.entry(content).and_modify(|n| *n += 1).or_insert(0u32);
            if !self.contents.insert(digest((content, *nth))) {
                self.dropped += 1;
                continue;
            }
            let trial = digest((&sample.trial.trial_id, &sample.trial.machine));
            let highest = self.highest.entry(trial).or_default();
            sample.repeat = if self.numbers.contains(&digest((trial, old_repeat))) {
                *highest + 1
            } else {
                old_repeat
            };
            *highest = sample.repeat.max(*highest);
            sample.round = Some(round);
            self.numbers.insert(digest((trial, sample.repeat)));
            self.samples.write(samples::line(&sample, self.manifest))?;
            repeats.insert(
                digest((&sample.trial.trial_id, &old_machine, old_repeat)),
                sample.repeat,
            );
            machines.insert(old_machine);
        }
        // Machines that were pooled each take a stretch of the time axis, so one pass for each.
        for old in machines {
            let machine = renamed(&old);
            let start = self
                .clocks
                .get(&machine)
                .map_or(0.0, |latest| latest.ceil() + 1.0);
            let mut latest = start;
            let mut shift = |time: &mut f64| {
                *time = ((*time + start) * 1e6).round() / 1e6;
                latest = latest.max(*time);
            };
            for row in run.phases()? {
                let mut row = row?;
                let repeat = repeats.get(&digest((&row.trial_id, &old, row.repeat)));
                if let Some(&repeat) = repeat.filter(|_| row.machine == old) {
                    shift(&mut row.start_s);
                    shift(&mut row.end_s);
                    row.machine.clone_from(&machine);
                    self.phases.write(PhaseRow { repeat, ..row }.line())?;
                }
            }
            for row in run.power()? {
                let mut row = row?;
                if row.machine == old {
                    shift(&mut row.time_s);
                    row.machine.clone_from(&machine);
                    self.power.write(row.line())?;
                }
            }
            self.clocks.insert(machine, latest);
        }
        Ok(())
    }

    /// Returns how many samples were kept, and how many dropped.
    pub fn commit(self) -> Result<(usize, usize), Error> {
        [self.power, self.phases, self.samples]
            .into_iter()
            .try_for_each(Draft::commit)?;
        Ok((self.contents.len(), self.dropped))
    }
}
