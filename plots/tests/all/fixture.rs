//! Invented runs. Nothing in them was measured.

use std::path::Path;

use wattmatch_results::*;

pub const RAILS: [(&str, f64); 4] = [("a15", 0.45), ("a7", 0.12), ("gpu", 0.08), ("memory", 0.05)];

/// A name that means something in every format that we write.
pub const HOSTILE: &str = "=<script>alert(1)</script> & \\input{x}_%#$|*ö";

/// A run to be written.
pub struct Plan {
    pub manifest: Manifest,
    /// Each trial with its true time.
    pub trials: Vec<(Trial, f64)>,
    pub repeats: u32,
    /// Changes a sample before it is stored.
    pub edit: fn(&mut Sample),
}

pub fn trial(engine: &str, traffic: &str, parameters: &[(&str, &str)]) -> Trial {
    let seed = format!("{engine}{traffic}{parameters:?}");
    let id = seed.bytes().fold(7u64, |hash, byte| {
        hash.wrapping_mul(1_000_003) ^ u64::from(byte)
    });
    Trial {
        trial_id: format!("t{id:x}"),
        machine: "board".into(),
        job: "match".into(),
        engine: engine.into(),
        patterns: "http-rules".into(),
        traffic: traffic.into(),
        view: "payload".into(),
        device: if engine.contains("gpu") || engine.contains("hetero") {
            "Mock GPU".into()
        } else {
            String::new()
        },
        untuned: parameters.is_empty(),
        paced: parameters
            .iter()
            .any(|(name, value)| *name == "rate" && *value != "max"),
        parameters: parameters
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect(),
        ..Trial::default()
    }
}

impl Plan {
    pub fn new(trials: Vec<(Trial, f64)>, repeats: u32) -> Self {
        let rails = RAILS.map(|(name, idle)| Rail {
            name: name.into(),
            in_total: true,
            idle_w: Some(idle),
        });
        let machine = Machine {
            name: "board".into(),
            os: "Linux 4.14".into(),
            arch: "armv7".into(),
            cpu: "Mock CPU".into(),
            cores: 8,
            memory_mb: 2000,
            device: Some(Device {
                bus_gb_s: None,
                memory_gb_s: None,
                label: "Mock GPU".into(),
                gpu: true,
                compute_units: 4,
                platform: "Mock".into(),
                driver: "1.0".into(),
                index: 0,
            }),
            sensors: vec![Sensor {
                card: false,
                lag_s: None,
                step_test: None,
                accuracy: 0.02,
                name: "INA231".into(),
                method: "integrated power".into(),
                update_period_s: 0.264,
                rails: rails.into(),
            }],
            energy_scope: "the rails a15, a7, gpu and memory".into(),
            sysfs_root: Some("mock".into()),
            ..Machine::default()
        };
        let lengths = (1..=180u32).map(|n| {
            (
                n,
                (900.0 * f64::from(n) * (-f64::from(n) / 7.0).exp() / 7.0) as u64
                    + u64::from(n % 3 == 0),
            )
        });
        let patterns = DataSet {
            role: Role::Patterns,
            name: "http-rules".into(),
            sha256: "ab".repeat(32),
            count: Some(6000),
            count_unit: "patterns".into(),
            lengths: lengths.filter(|(_, count)| *count > 0).collect(),
            ..DataSet::default()
        };
        let mut manifest = Manifest {
            format_version: FORMAT_VERSION,
            tool_version: "0.1.0".into(),
            name: "invented".into(),
            finished: true,
            started: "2026-01-01T00:00:00Z".into(),
            machines: vec![machine],
            data_sets: vec![patterns],
            job: JobRecord {
                baselines: vec!["aho-corasick".into(), "dfc-cpu".into()],
                ..JobRecord::default()
            },
            ..Manifest::default()
        };
        for (trial, _) in &trials {
            for name in trial.parameters.keys() {
                if !manifest.parameters.contains(name) {
                    manifest.parameters.push(name.clone());
                }
            }
            if manifest
                .data_sets
                .iter()
                .all(|set| set.name != trial.traffic)
            {
                let (name, synthetic) =
                    (trial.traffic.clone(), trial.traffic.contains("synthetic"));
                manifest.data_sets.push(DataSet {
                    role: Role::Traffic,
                    sha256: format!("{:x<64}", trial.trial_id),
                    name,
                    synthetic,
                    bytes: 100_000_000,
                    ..DataSet::default()
                });
            }
        }
        Self {
            manifest,
            trials,
            repeats,
            edit: |_| {},
        }
    }

    /// One engine, one sample.
    pub fn tiny() -> Self {
        Self::new(vec![(trial("dfc-cpu", "synthetic-http", &[]), 250.0)], 1)
    }

    /// Four engines on three data sets.
    pub fn typical() -> Self {
        let mut trials = Vec::new();
        for (traffic, scale) in [
            ("darpa-2000", 1.0),
            ("iscx-day2", 1.4),
            ("synthetic-http", 0.7),
        ] {
            trials.push((trial("aho-corasick", traffic, &[]), 900.0 * scale));
            trials.push((trial("dfc-cpu", traffic, &[]), 750.0 * scale));
            trials.push((
                trial("dfc-hetero", traffic, &[("overlap", "false")]),
                640.0 * scale,
            ));
            trials.push((
                trial("dfc-gpu", traffic, &[("overlap", "false")]),
                600.0 * scale,
            ));
            trials.push((
                trial("dfc-gpu", traffic, &[("overlap", "true")]),
                450.0 * scale,
            ));
        }
        Self::new(trials, 5)
    }

    /// Fifteen engines with awkward names, and everything that can go wrong.
    pub fn crowded() -> Self {
        let long = "an-engine-with-a-very-long-name-that-goes-on-and-on-and-on-version-";
        let mut engines = [
            "dfc-cpu",
            "dfc-gpu",
            "dfc-hetero",
            "aho-corasick",
            "hyperscan",
            "pfac",
            "ffbf",
            "boyer-moore",
            "sieve-cpu",
            "sieve-gpu",
            "dfa-gpu",
            HOSTILE,
        ]
        .map(String::from)
        .to_vec();
        engines.extend([format!("{long}1"), format!("{long}2"), "W".repeat(70)]);
        let mut trials = Vec::new();
        for traffic in [
            "synthetic-http",
            "captures_from_the_university_gateway_2026-03-14_full_day.pcapng.gz",
            "@SUM(A1)",
        ] {
            let times = (0..).map(|index| 20.0 * 1.6f64.powi(index * 7 % 15));
            trials.extend(
                engines
                    .iter()
                    .map(|engine| trial(engine, traffic, &[]))
                    .zip(times),
            );
        }
        let mut plan = Self::new(trials, 3);
        plan.manifest.machines[0]
            .device
            .iter_mut()
            .for_each(|device| device.gpu = false);
        plan.manifest.warnings.push(HOSTILE.into());
        plan.edit = |sample| match (sample.trial.engine.as_str(), sample.trial.traffic.as_str()) {
            ("pfac", "@SUM(A1)") => {
                (sample.status, sample.reason) = (
                    Status::Unsupported,
                    format!("the table does not fit: {}", HOSTILE.repeat(3)),
                )
            }
            ("ffbf", "synthetic-http") if sample.repeat == 2 => {
                (sample.status, sample.reason) = (Status::Wrong, "lost a match".into())
            }
            ("dfc-hetero" | "sieve-gpu", _) => sample.measured.energy_coverage = Coverage::Partial,
            ("boyer-moore", _) => {
                (sample.measured.energy_coverage, sample.measured.energy_j) = (Coverage::None, None)
            }
            ("hyperscan", _) => sample.measured.throttled = Some(true),
            _ => {}
        };
        plan
    }

    /// The first `count` of a grid that has 500 configurations for each value of `threads`.
    pub fn grid(count: usize, repeats: u32) -> Self {
        let configuration = |index: usize| {
            let granularity = [1, 2, 4, 8, 16, 24, 32, 40, 48, 64][index % 10];
            let workgroup = 16 << (index / 10 % 5);
            let chunk = [0.5, 2.0, 5.0, 10.0, 25.0][index / 50 % 5];
            let (overlap, threads) = (index / 250 % 2 == 1, index / 500 + 1);
            let off = |value: f64, best: f64| 1.0 + 0.12 * (value / best).ln().powi(2);
            let time = 300.0
                * off(granularity.into(), 32.0)
                * off(f64::from(workgroup), 128.0)
                * off(chunk, 10.0)
                * if overlap { 0.8 } else { 1.0 };
            let values = [
                granularity.to_string(),
                workgroup.to_string(),
                chunk.to_string(),
                overlap.to_string(),
                threads.to_string(),
            ];
            let names = ["granularity", "workgroup", "chunk_mb", "overlap", "threads"];
            let mut parameters: Vec<_> = names
                .into_iter()
                .zip(values.iter().map(String::as_str))
                .collect();
            parameters.extend([
                ("map_memory", "true"),
                ("memory", "global"),
                ("vectorized", "false"),
            ]);
            (trial("dfc-gpu", "darpa-2000", &parameters), time)
        };
        let mut plan = Self::new((0..count).map(configuration).collect(), repeats);
        plan.edit = |sample| {
            if sample.trial.get("workgroup") == "256" && sample.trial.get("granularity") == "64" {
                (sample.status, sample.reason) =
                    (Status::Unsupported, "too little local memory".into());
            }
        };
        plan
    }

    /// The samples, with noise of up to 2 % that differs with `seed`.
    pub fn samples(&self, seed: u32) -> impl Iterator<Item = Sample> {
        let all = (1..=self.repeats)
            .flat_map(|repeat| self.trials.iter().map(move |trial| (repeat, trial)));
        all.enumerate()
            .map(move |(index, (repeat, (trial, time)))| {
                let noise = |salt: f64| {
                    1.0 + 0.02 * ((index as f64 + f64::from(seed)).powi(2) * salt).sin()
                };
                let total = time * noise(12.9898);
                let (gpu, overlapped) = (!trial.device.is_empty(), trial.get("overlap") == "true");
                let part =
                    |share: f64| gpu.then_some(total * share * if overlapped { 1.5 } else { 1.0 });
                let size: f64 = trial.get("workgroup").parse().unwrap_or(64.0);
                let energy = total / 1e3
                    * if gpu { 1.6 + size / 90.0 } else { 2.9 }
                    * noise(78.233)
                    * if overlapped { 1.35 } else { 1.0 };
                let measured = Measured {
                    bytes: Some(100_000_000),
                    matches: Some(123_456),
                    passes: Some(4),
                    write_ms: part(0.08),
                    read_ms: part(0.18),
                    kernel_ms: part(0.45),
                    cpu_ms: part(0.22).or(Some(total)),
                    total_ms: Some(total),
                    overlapped: Some(overlapped),
                    throughput_mb_s: Some(1e5 / total),
                    energy_j: Some(energy),
                    energy_coverage: Coverage::Full,
                    energy_above_idle_j: Some(energy - 0.7 * total / 1e3),
                    energy_nj_per_byte: Some(energy * 10.0),
                    edp_j_s: Some(energy * total / 1e3),
                    throttled: Some(false),
                    ..Measured::default()
                };
                let mut sample = Sample {
                    trial: trial.clone(),
                    repeat,
                    measured,
                    ..Sample::default()
                };
                (self.edit)(&mut sample);
                sample
            })
    }

    /// Writes the run with a journal, which syncs every sample.
    pub fn write(&self, dir: &Path, seed: u32) {
        let (mut journal, _) = Journal::lock(dir).unwrap().start(&self.manifest).unwrap();
        for sample in self.samples(seed) {
            let (phases, power) = recording(&sample, journal.last_time_s("board") + 0.1);
            journal.append(&sample, &phases, &power).unwrap();
        }
        if self.manifest.parameters.len() > 1 {
            journal.save_searches(&[self.search()]).unwrap();
        }
    }

    fn search(&self) -> Search {
        let step = |(parameter, stride, count): (&str, usize, usize)| {
            let candidates = self
                .trials
                .iter()
                .step_by(stride)
                .take(count)
                .map(|(trial, time)| Candidate {
                    label: trial.get(parameter).into(),
                    cost: (trial.get(parameter) != "256").then_some(*time),
                    cost_ci: Some((time * 0.97, time * 1.03)),
                    ..Candidate::default()
                });
            SearchStep {
                parameter: parameter.into(),
                candidates: candidates.collect(),
                winner: 3,
                within_noise: Some(stride == 10),
                ..SearchStep::default()
            }
        };
        let steps = [
            ("granularity", 1, 4),
            ("workgroup", 10, 5),
            ("chunk_mb", 50, 5),
        ]
        .map(step)
        .into();
        let [engine, strategy, unit] = ["dfc-gpu", "greedy", "ms"].map(String::from);
        Search {
            engine,
            strategy,
            unit,
            steps,
            ..Search::default()
        }
    }
}

/// A sample's phases and readings. Only the first repeat has phases other than the match.
fn recording(sample: &Sample, mut now: f64) -> (Vec<PhaseRow>, Vec<PowerRow>) {
    let (mut phases, mut power) = (Vec::new(), Vec::new());
    let pass_s = sample.measured.total_ms.unwrap_or(1.0) / 1e3;
    let all = [
        (Phase::Setup, 0.6),
        (Phase::ReadPatterns, 0.01),
        (Phase::Compile, 0.9),
        (Phase::Load, 1.2),
        (Phase::WarmUp, pass_s),
        (Phase::Match, 4.0 * pass_s),
        (Phase::Teardown, 0.02),
    ];
    for (phase, seconds) in all
        .into_iter()
        .filter(|(phase, _)| sample.repeat == 1 || *phase == Phase::Match)
    {
        let busy = matches!(phase, Phase::Match | Phase::WarmUp);
        let extra = if busy && !sample.trial.device.is_empty() {
            [0.6, 0.02, 1.0, 0.1]
        } else {
            [if busy { 2.1 } else { 1.3 }, 0.02, 0.0, 0.08]
        };
        let (trial_id, machine) = (&sample.trial.trial_id, &sample.trial.machine);
        let watts = || {
            RAILS
                .iter()
                .zip(extra)
                .map(|((rail, idle), extra)| (rail.to_string(), idle + extra))
        };
        phases.extend(watts().map(|(rail, watts)| PhaseRow {
            trial_id: trial_id.clone(),
            machine: machine.clone(),
            repeat: sample.repeat,
            phase,
            rail,
            start_s: now,
            end_s: now + seconds,
            energy_j: (seconds > 0.05).then_some(watts * seconds),
            passes: if phase == Phase::Match { 4 } else { 1 },
            energy_reason: String::new(),
        }));
        for step in 0..((seconds / 0.264) as u32).min(40) {
            let time_s = now + 0.264 * f64::from(step + 1);
            power.extend(watts().map(|(rail, watts)| PowerRow {
                machine: machine.clone(),
                time_s,
                rail,
                watts: Some(watts * (1.0 + 0.03 * (time_s * 9.0).sin())),
            }));
        }
        now += seconds;
    }
    (phases, power)
}
