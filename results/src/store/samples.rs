//! `samples.csv`.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use wattmatch_core::{Kind, Rate};

use super::cells::{Line, look_alike};
use super::reader::{Layout, Reader};
use crate::{Coverage, Error, Manifest, Measured, Sample, Status, Trial};

/// `status` comes last because no status is the start of another: a row that ends in one is whole.
const LAYOUT: Layout = Layout {
    required: &["engine"],
    last: "status",
    is_whole: |cell| cell.parse::<Status>().is_ok(),
};

pub const KEYS: [&str; 9] = [
    "trial_id", "machine", "job", "engine", "patterns", "traffic", "view", "device", "untuned",
];
const REPEAT: [&str; 4] = ["repeat", "stage", "build", "round"];
const OUTCOME: [&str; 2] = ["reason", "status"];

/// The columns that format 1 lacks. Users' parameters may have these names, and then keep them.
const YIELDING: [&str; 12] = [
    "build",
    "round",
    "disturbed",
    "retaken",
    "power_w",
    "idle_w",
    "offered_mbit_s",
    "latency_p50_us",
    "latency_p99_us",
    "latency_max_us",
    "batch_us",
    "kept_up",
];

/// Whether every `samples.csv` has a column of this name, so that no parameter may.
pub fn is_fixed_column(name: &str) -> bool {
    let all = [&KEYS[..], &REPEAT, Measured::COLUMNS, &OUTCOME];
    all.iter().any(|names| names.contains(&name)) && !YIELDING.contains(&name)
}

/// The heading of one of wattmatch's own columns: with a prefix, if the run has a use for the name.
pub fn heading(name: &str, manifest: &Manifest) -> String {
    let metrics = manifest.metrics.iter().map(|metric| &*metric.name);
    let mut taken = manifest
        .parameters
        .iter()
        .map(String::as_str)
        .chain(metrics);
    match taken.any(|own| own.eq_ignore_ascii_case(name)) {
        true => format!("wattmatch_{name}"),
        false => name.into(),
    }
}

pub fn header(manifest: &Manifest) -> String {
    header_without(manifest, &[])
}

fn header_without(manifest: &Manifest, absent: &[&str]) -> String {
    let own = REPEAT
        .iter()
        .chain(Measured::COLUMNS)
        .filter(|name| !absent.contains(name));
    let metrics = manifest
        .metrics
        .iter()
        .map(|metric| metric.name.to_string());
    let keys = KEYS
        .map(String::from)
        .into_iter()
        .chain(manifest.parameters.clone());
    Line::of(
        keys.chain(own.map(|name| heading(name, manifest)))
            .chain(metrics)
            .chain(OUTCOME.map(String::from)),
    )
}

/// Starts a row with [`KEYS`] and the parameters.
pub fn key_cells(trial: &Trial, parameters: &[String]) -> Line {
    let mut line = Line::default();
    let parameters = parameters.iter().map(String::as_str);
    for key in KEYS.into_iter().chain(parameters) {
        line.text(trial.get(key));
    }
    line
}

pub fn line(sample: &Sample, manifest: &Manifest) -> String {
    let mut line = key_cells(&sample.trial, &manifest.parameters);
    line.value(sample.repeat).text(&sample.stage);
    line.text(&sample.build).optional(sample.round);
    sample.measured.write(&mut line);
    for metric in &manifest.metrics {
        line.real(sample.metrics.get(&*metric.name).copied());
    }
    line.text(&sample.reason).value(sample.status).end()
}

/// The contents of a samples file.
#[derive(Default)]
pub struct Stored {
    pub samples: Vec<Sample>,
    /// The offset just past the last whole row.
    pub end: u64,
    pub torn_line: Option<u64>,
}

/// Where each value is in a file's rows.
struct Columns {
    keys: [Option<usize>; 9],
    repeat: [Option<usize>; 4],
    outcome: [Option<usize>; 2],
    measured: Vec<Option<usize>>,
    coverage_stated: bool,
    /// Whether the file comes from a release that can pace.
    may_be_paced: bool,
    parameters: Vec<(String, usize)>,
    metrics: Vec<(String, usize)>,
}

impl Columns {
    fn of(reader: &Reader, manifest: &Manifest) -> Self {
        // In a file from elsewhere, a column such as `build` is a parameter like any other.
        let is_ours = reader.column("trial_id").is_some();
        let find = |name| match YIELDING.contains(&name) {
            true => reader.column(&heading(name, manifest)).filter(|_| is_ours),
            false => reader.column(name),
        };
        let mut columns = Self {
            keys: KEYS.map(find),
            repeat: REPEAT.map(find),
            outcome: OUTCOME.map(find),
            measured: Measured::COLUMNS.iter().copied().map(find).collect(),
            coverage_stated: find("energy_coverage").is_some(),
            may_be_paced: find("kept_up").is_some(),
            parameters: Vec::new(),
            metrics: Vec::new(),
        };
        let fixed = [&columns.keys[..], &columns.repeat, &columns.outcome].concat();
        let mut taken: HashSet<usize> = fixed
            .iter()
            .chain(&columns.measured)
            .flatten()
            .copied()
            .collect();
        let mut claim = |name: &str| {
            let index = reader.column(name).filter(|index| taken.insert(*index))?;
            Some((name.to_owned(), index))
        };
        columns.metrics = manifest
            .metrics
            .iter()
            .filter_map(|metric| claim(&metric.name))
            .collect();
        // A column with no name is the row number that pandas and R add.
        let named = |name: &&String| !name.is_empty() && !name.starts_with("Unnamed: ");
        let others = manifest
            .parameters
            .iter()
            .chain(reader.header())
            .filter(named);
        columns.parameters = others.filter_map(|name| claim(name)).collect();
        columns
    }

    fn sample(&self, reader: &Reader, manifest: &Manifest) -> Result<Sample, Error> {
        let key = |place: usize| reader.text(self.keys[place]).trim().to_owned();
        let mut trial = Trial {
            trial_id: key(0),
            machine: key(1),
            job: key(2),
            engine: key(3),
            patterns: key(4),
            traffic: key(5),
            view: key(6),
            device: key(7),
            untuned: reader.flag(self.keys[8])?.unwrap_or(false),
            ..Trial::default()
        };
        if trial.engine.trim().is_empty() {
            return Err(reader.error("the row names no engine; fill it in or delete the row"));
        }
        let filled = |(_, index): &&(String, usize)| !reader.text(Some(*index)).trim().is_empty();
        trial
            .parameters
            .reserve_exact(self.parameters.iter().filter(filled).count());
        for (name, index) in self.parameters.iter().filter(filled) {
            let value = reader.parameter(Some(*index), manifest.kind(&trial.engine, name))?;
            trial.parameters.insert(name.clone(), value);
        }
        // An engine that declares a `rate` of its own keeps it.
        trial.paced = self.may_be_paced
            && manifest.kind(&trial.engine, Rate::PARAMETER).is_none()
            && !["", "max"].contains(&trial.get(Rate::PARAMETER));
        let repeat = u32::try_from(reader.count(self.repeat[0])?.unwrap_or(0));
        let status = reader.word(self.outcome[1], &Status::ALL, Status::name)?;
        if status.is_none() && self.outcome[1].is_some() {
            return Err(reader.error("the row has no status; write `ok` or delete the row"));
        }
        let mut sample = Sample {
            trial,
            repeat: repeat.map_err(|_| reader.bad_cell(self.repeat[0], "is too large"))?,
            stage: reader.text(self.repeat[1]).into(),
            build: match reader.text(self.repeat[2]) {
                "" => manifest.release(),
                build => build.into(),
            },
            round: reader
                .count(self.repeat[3])?
                .and_then(|round| round.try_into().ok()),
            status: status.unwrap_or_default(),
            reason: reader.text(self.outcome[0]).into(),
            measured: Measured::read(reader, &self.measured)?,
            metrics: Default::default(),
        };
        let measured = &mut sample.measured;
        if !self.coverage_stated && measured.energy_j.is_some() {
            measured.energy_coverage = Coverage::Full;
        }
        let over_time = measured
            .energy_j
            .zip(measured.total_ms.filter(|ms| *ms > 0.0));
        measured.power_w = measured
            .power_w
            .or(over_time.map(|(joules, ms)| joules * 1e3 / ms));
        let costs = [
            ("total_ms", measured.total_ms),
            ("energy_j", measured.energy_j),
        ];
        if let Some((name, _)) = costs.iter().find(|(_, value)| value.unwrap_or(0.0) < 0.0) {
            let fault = "is negative; correct or empty the cell";
            return Err(reader.bad_cell(reader.column(name), fault));
        }
        for (name, index) in &self.metrics {
            if let Some(value) = reader.real(Some(*index))? {
                sample.metrics.insert(name.clone(), value);
            }
        }
        Ok(sample)
    }
}

/// A parameter of the trial whose value a spreadsheet could have made of another of its words.
fn ambiguous_parameter<'a>(trial: &'a Trial, manifest: &Manifest) -> Option<&'a String> {
    let has_twin = |name: &&String| match manifest.kind(&trial.engine, name) {
        Some(Kind::Choice(words)) => {
            words
                .iter()
                .filter(|word| look_alike(word, trial.get(name)))
                .count()
                > 1
        }
        _ => false,
    };
    trial.parameters.keys().find(has_twin)
}

/// Reads a samples file. Columns that the manifest does not call metrics are parameters.
pub fn read(path: &Path, manifest: &Manifest) -> Result<Stored, Error> {
    let ours = [header(manifest), header_without(manifest, &YIELDING)];
    let Some(mut reader) = Reader::open(path, LAYOUT, &ours)? else {
        return Ok(Stored::default());
    };
    if reader.column("total_ms").is_none() && reader.column("energy_j").is_none() {
        let message = "no column is named `total_ms` or `energy_j`; add one";
        return Err(Error::refused(path, message));
    }
    let columns = Columns::of(&reader, manifest);
    let mut samples: Vec<Sample> = Vec::new();
    let mut made_up_ids = HashMap::new();
    let mut ambiguous = HashSet::new();
    // For each trial and machine: its first row, and the repeats seen.
    let mut trials: HashMap<(String, String), (usize, HashSet<u32>)> = HashMap::new();
    while reader.advance()? {
        let mut sample = columns.sample(&reader, manifest)?;
        let trial = &mut sample.trial;
        if trial.trial_id.is_empty() {
            let next = format!("t{}", made_up_ids.len() + 1);
            trial.trial_id = made_up_ids.entry(trial.identity()).or_insert(next).clone();
        }
        let key = (trial.trial_id.clone(), trial.machine.clone());
        let (first, repeats) = trials.entry(key).or_insert((samples.len(), HashSet::new()));
        if repeats.is_empty()
            && let Some(name) = ambiguous_parameter(trial, manifest)
            && !ambiguous.insert(trial.identity())
        {
            let fault = "makes this trial the same as another, as when a spreadsheet turns 3.10 into 3.1; import the column as text and save again";
            return Err(reader.bad_cell(reader.column(name), fault));
        }
        if samples
            .get(*first)
            .is_some_and(|first| !first.trial.same_setup(trial))
        {
            return Err(reader.bad_cell(
                columns.keys[0],
                "also stands for another configuration or data set on an earlier line; undo the \
                 edit, or import the column as text if a spreadsheet rounded it",
            ));
        }
        if sample.repeat == 0 && reader.text(columns.repeat[0]).is_empty() {
            sample.repeat = repeats.len() as u32 + 1;
        }
        if !repeats.insert(sample.repeat) {
            let fault = "of this trial is on an earlier line too; delete one of the two rows";
            return Err(reader.bad_cell(columns.repeat[0], fault));
        }
        samples.push(sample);
    }
    Ok(Stored {
        samples,
        end: reader.end(),
        torn_line: reader.torn_line(),
    })
}
