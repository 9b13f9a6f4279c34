//! The `firewall` job: give each packet the verdict of the first rule that it matches.

mod paced;

use std::collections::HashMap;
use std::time::Duration;

use sha2::{Digest, Sha256};
use wattmatch_datasets::TrafficSpec;
use wattmatch_datasets::flows::{Header, Rules, each_header};
use wattmatch_engines::Config;
use wattmatch_engines::firewall::{self, Firewall, Trace};
use wattmatch_results::{DataSet, Phase, Status};

use super::{
    Builtin, Description, Engine, Failure, Input, Inputs, Job, MainMetric, Outcome, Pass,
    Stopwatch, Task, Workload,
};
use paced::PacedFirewall;

pub fn job() -> Job {
    Job {
        name: "firewall",
        patterns: Some(Input {
            label: "rules",
            count_unit: "rules",
            default: "synthetic:acl",
        }),
        traffic: Input {
            label: "traffic",
            count_unit: "packets",
            default: "synthetic:flows",
        },
        item: "packet",
        main_metric: MainMetric::ItemsPerSecond,
        baselines: &[],
        pacing: Some(|_| {}),
        engines: firewall::ENGINES.iter().copied().map(Engine::new).collect(),
        own: None,
        timed: "",
        experiment: Some(Builtin {
            name: "firewall",
            summary: "three flow tables beside the bare rules, from 1,000 to 10 million flows",
            text: include_str!("../../../experiments/firewall.toml"),
        }),
        workload: Ok(|memory| {
            Box::new(Filtering {
                memory,
                ..Filtering::default()
            })
        }),
    }
}

#[derive(Default)]
struct Filtering {
    memory: u64,
    described: HashMap<TrafficSpec, (DataSet, Vec<String>)>,
    held: Option<Held>,
}

/// The latest pair of data sets, and its right verdicts.
struct Held {
    inputs: Inputs,
    rules: Rules,
    trace: Trace,
    expected: Vec<bool>,
}

fn read_rules(inputs: &Inputs) -> Result<(Rules, DataSet), Failure> {
    let rules = Rules::load(&inputs.patterns)?;
    let text = String::from_iter(rules.list.iter().map(|rule| format!("{rule}\n")));
    let record = DataSet {
        sha256: format!("{:x}", Sha256::digest(&text)),
        bytes: text.len() as u64,
        count: Some(rules.list.len() as u64),
        ..inputs.patterns_record()
    };
    Ok((rules, record))
}

/// Hands on each packet, and returns the traffic's record and the reader's warnings.
fn read_traffic(
    inputs: &Inputs,
    visit: &mut dyn FnMut(Header),
) -> Result<(DataSet, Vec<String>), Failure> {
    let mut hash = Sha256::new();
    let mut bytes = 0;
    let mut packets = 0;
    let warnings = each_header(&inputs.traffic, &mut |header, _| {
        bytes += header.add_to(&mut hash);
        packets += 1;
        visit(header);
    })?;
    let record = DataSet {
        sha256: format!("{:x}", hash.finalize()),
        bytes,
        count: Some(packets),
        ..inputs.traffic_record()
    };
    Ok((record, warnings))
}

/// Beside the 5-tuples: each packet's time, padding, and two verdicts.
fn beside_input(traffic: &DataSet) -> u64 {
    (16 << 20) + 9 * traffic.count.unwrap_or(0)
}

fn load(task: &Task) -> Result<Held, Failure> {
    let inputs = task.inputs.clone();
    let described = &task.description;
    let (rules, record) = read_rules(&inputs)?;
    Failure::unless_same(&described.patterns, &record)?;
    let trace = Trace::collect(|visit| {
        Failure::unless_same(&described.traffic, &read_traffic(&inputs, visit)?.0)
    })?;
    Ok(Held {
        inputs,
        rules,
        trace,
        expected: Vec::new(),
    })
}

impl Workload for Filtering {
    fn describe(&mut self, inputs: &Inputs) -> anyhow::Result<Description> {
        let (rules, patterns) = read_rules(inputs)?;
        if !self.described.contains_key(&inputs.traffic) {
            let read = read_traffic(inputs, &mut |_| {})?;
            self.described.insert(inputs.traffic.clone(), read);
        }
        let (traffic, warnings) = self.described[&inputs.traffic].clone();
        let warnings = [rules.warnings, warnings].concat();
        Ok(Description {
            patterns,
            traffic,
            streamed: false,
            compile_s: 0.0,
            warnings,
        })
    }

    /// The flows are not counted yet, so this takes one for every eight packets.
    fn memory_needed(&mut self, _: &Engine, task: &Task) -> anyhow::Result<u64> {
        let traffic = &task.description.traffic;
        let flows = (traffic.count.unwrap_or(0) / 8) as usize;
        let tables = Firewall::memory_needed(&task.config, [flows, 0]);
        let counting = traffic.bytes + beside_input(traffic);
        Ok(beside_input(traffic) + tables.max(counting))
    }

    fn sample(
        &mut self,
        engine: &Engine,
        task: &Task,
        watch: &mut Stopwatch,
    ) -> Result<Outcome, Failure> {
        let traffic = &task.description.traffic;
        let for_pacing = if watch.is_paced() {
            paced::BYTES_PER_PACKET * traffic.count.unwrap_or(0)
        } else {
            0
        };
        let input = traffic.bytes + beside_input(traffic);
        // Counting the flows takes as much again, at worst.
        Failure::unless_it_fits(2 * input, self.memory, "use fewer packets")?;
        let held = match self.held.take().filter(|held| held.inputs == task.inputs) {
            Some(held) => held,
            None => watch.phase(Phase::Load, || load(task))?,
        };
        let Held {
            rules,
            trace,
            expected,
            ..
        } = self.held.insert(held);
        let tables = Firewall::memory_needed(&task.config, trace.flows());
        Failure::unless_it_fits(
            input + for_pacing + tables,
            self.memory,
            "set a lower `capacity`",
        )?;
        let build = |engine, config| Firewall::new(engine, config, &rules.list, trace);
        let no_settings = Config::default();
        if expected.is_empty() {
            expected.resize(trace.packets(), false);
            watch.aside(|| {
                build(firewall::REFERENCE, &no_settings)
                    .map(|mut reference| reference.pass(trace, expected))
            })?;
        }
        let mut engine = watch.phase(Phase::Compile, || build(*engine.get(), &task.config))?;
        let mut outcome = if watch.is_paced() {
            let mut paced = watch.aside(|| {
                PacedFirewall::new(&mut engine, trace, expected, &task.inputs.traffic, traffic)
            })?;
            let packets = watch.paced(&mut paced)?;
            watch.aside(|| paced.outcome(packets))?
        } else {
            let mut verdicts = Vec::new();
            watch.passes(|| {
                Ok(Pass {
                    total: checked_pass(&mut engine, trace, expected, &mut verdicts)?,
                    ..Pass::default()
                })
            })?;
            Outcome {
                matches: Some(allowed(expected)),
                items: Some(trace.packets() as u64),
                ..Outcome::default()
            }
        };
        outcome.metrics = watch.aside(|| engine.metrics(trace));
        watch.phase(Phase::Teardown, || drop(engine));
        Ok(outcome)
    }
}

fn allowed(verdicts: &[bool]) -> u64 {
    verdicts.iter().filter(|&&allowed| allowed).count() as u64
}

fn checked_pass(
    engine: &mut Firewall,
    trace: &Trace,
    expected: &[bool],
    verdicts: &mut Vec<bool>,
) -> Result<Duration, Failure> {
    // A packet that the engine passes over is then wrong.
    verdicts.clear();
    verdicts.extend(expected.iter().map(|right| !right));
    let time = engine.pass(trace, verdicts);
    check(verdicts, expected).map(|()| time)
}

fn check(verdicts: &[bool], expected: &[bool]) -> Result<(), Failure> {
    if verdicts == expected {
        return Ok(());
    }
    let wrong = verdicts.iter().zip(expected).filter(|(a, b)| a != b);
    Err(Failure::Trial(
        Status::Wrong,
        format!("{} packets got the wrong verdict", wrong.count()),
    ))
}
