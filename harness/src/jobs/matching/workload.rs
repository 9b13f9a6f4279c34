//! The phases of a sample of the `match` job.

use std::collections::HashMap;
use std::rc::Rc;

use wattmatch_datasets::{LoadedPatterns, PatternSet, PatternSpec};

use wattmatch_engines::matching::{self, Answer, Sink, check_language};
use wattmatch_results::{DataSet, Phase, Status};

use super::paced::PacedMatcher;
use super::pass::check;
use super::{Segments, data, difference, in_place};
use crate::jobs::{
    Content, Description, Engine, Failure, Held, Inputs, Outcome, Paced, Stopwatch, Task,
    Timetable, Workload, describe_traffic, held_bytes,
};

pub struct Matching {
    memory: u64,
    patterns: Vec<(PatternSpec, Rc<LoadedPatterns>)>,
    described: HashMap<String, (DataSet, Vec<String>)>,
    /// Only the latest traffic stays in memory, under its key.
    held: Option<(String, Held)>,
}

impl Matching {
    pub fn new(memory: u64) -> Self {
        Self {
            memory,
            patterns: Vec::new(),
            described: HashMap::new(),
            held: None,
        }
    }

    fn known_patterns(&self, spec: &PatternSpec) -> Option<Rc<LoadedPatterns>> {
        self.patterns
            .iter()
            .find(|(known, _)| known == spec)
            .map(|(_, loaded)| Rc::clone(loaded))
    }

    fn patterns(&mut self, spec: &PatternSpec) -> Result<Rc<LoadedPatterns>, Failure> {
        if let Some(loaded) = self.known_patterns(spec) {
            return Ok(loaded);
        }
        let loaded = Rc::new(spec.load()?);
        self.patterns.push((spec.clone(), Rc::clone(&loaded)));
        Ok(loaded)
    }

    fn hold(&mut self, task: &Task, set: &PatternSet) -> Result<(), Failure> {
        let bytes = task.description.traffic.bytes;
        let held = Held::load(&mut task.inputs.traffic.open(set)?, bytes)?;
        if held.bytes() != bytes {
            return Err(Failure::changed(&task.description.traffic));
        }
        self.held = Some((task.inputs.traffic_key(), held));
        Ok(())
    }
}

/// Fails if the patterns are no longer those that the run has on record.
fn check_patterns(
    set: &PatternSet,
    Description { patterns, .. }: &Description,
) -> Result<(), Failure> {
    (set.sha256() == patterns.sha256)
        .then_some(())
        .ok_or_else(|| Failure::changed(patterns))
}

/// Likewise for the traffic.
fn check_content(held: &Held, traffic: &DataSet) -> Result<(), Failure> {
    let mut content = Content::default();
    held.segments().for_each(|segment| content.add(segment));
    content.check(traffic)
}

impl Workload for Matching {
    fn describe(&mut self, inputs: &Inputs) -> anyhow::Result<Description> {
        let patterns = self.patterns(&inputs.patterns)?;
        let key = inputs.traffic_key();
        if !self.described.contains_key(&key) {
            self.described
                .insert(key.clone(), describe_traffic(inputs, &patterns.set)?);
        }
        let (traffic, warnings) = self.described[&key].clone();
        Ok(Description {
            // Trying an expression's DFA takes up to a fifth of a second.
            compile_s: 0.3 * patterns.set.expressions().len() as f64,
            patterns: data::describe_patterns(inputs, &patterns),
            // A quarter of the memory stays free for the engines, so that all see the traffic alike.
            streamed: held_bytes(&traffic) > self.memory / 4 * 3,
            traffic,
            warnings: [patterns.warnings.clone(), warnings].concat(),
        })
    }

    fn reference(
        &mut self,
        inputs: &Inputs,
        description: &Description,
        cached: bool,
    ) -> anyhow::Result<serde_json::Value> {
        let patterns = self.patterns(&inputs.patterns)?;
        check_patterns(&patterns.set, description)?;
        let answer = data::right_answer(inputs, &patterns.set, description, cached)?;
        Ok(serde_json::to_value(answer)?)
    }

    fn memory_needed(&mut self, engine: &Engine, task: &Task) -> anyhow::Result<u64> {
        let patterns = self.patterns(&task.inputs.patterns)?;
        let traffic = &task.description.traffic;
        let packet_ends = if task.description.streamed {
            0
        } else {
            held_bytes(traffic) - traffic.bytes
        };
        Ok(packet_ends + engine_bytes(engine.get::<super::Engine>().as_ref(), task, &patterns.set))
    }

    fn sample(
        &mut self,
        engine: &Engine,
        task: &Task,
        watch: &mut Stopwatch,
    ) -> Result<Outcome, Failure> {
        let reference: Option<Answer> =
            serde_json::from_value(task.reference.clone()).expect("this job wrote the reference");
        let engine = engine.get::<super::Engine>().as_ref();
        self.held
            .take_if(|(key, _)| *key != task.inputs.traffic_key());

        let compiler = watch.phase(Phase::Setup, || {
            engine.setup(&task.config, task.device.as_ref())
        })?;
        let patterns = match self.known_patterns(&task.inputs.patterns) {
            Some(known) => known,
            None => {
                let read =
                    watch.phase(Phase::ReadPatterns, || self.patterns(&task.inputs.patterns))?;
                watch.aside(|| check_patterns(&read.set, &task.description))?;
                read
            }
        };
        let set = &patterns.set;
        check_language(engine, set)?;

        let traffic = &task.description.traffic;
        let bytes = held_bytes(traffic);
        let fits = !task.description.streamed;
        let is_paced = watch.is_paced();
        let mut needed = engine_bytes(engine, task, set);
        // Of traffic that does not fit, only the start is paced.
        let front_bytes = (self.memory as f64 / 4.0 * traffic.bytes as f64
            / with_timetable(traffic) as f64) as u64;
        if is_paced {
            if traffic.count.is_none() {
                let reason = "a `rate` needs packets; take the view `packets` of a capture, or cut the traffic with --packet-bytes";
                return Err(Failure::Trial(Status::Unsupported, reason.into()));
            }
            needed += if fits {
                with_timetable(traffic) - bytes
            } else {
                self.memory / 4
            };
        }
        let room = self.memory - if fits { bytes } else { self.memory / 4 };
        let spare = room
            .checked_sub(needed)
            .ok_or_else(|| too_large(needed, room))?;
        let mut matcher = watch.phase(Phase::Compile, || compiler.compile(set))?;

        let mut own_copy = None;
        if fits && let Some(size) = in_place::segment_bytes(matcher.as_ref(), traffic, spare) {
            self.held.take_if(|_| bytes > spare);
            let own = watch.phase(Phase::Load, || {
                let mut reader = task.inputs.traffic.open(set)?;
                in_place::load(matcher.as_mut(), &mut reader, traffic.bytes, size)
            })?;
            watch.aside(|| check_content(&own, traffic))?;
            own_copy = Some(own);
        } else if fits {
            let loads = self.held.is_none();
            watch.phase_if(Phase::Load, || {
                if loads {
                    self.hold(task, set)?;
                }
                let mut handed_over = false;
                if let Some((_, held)) = &self.held {
                    own_copy = held.copy_for(matcher.as_mut(), spare)?;
                    let source = Segments::Held(own_copy.as_ref().unwrap_or(held));
                    handed_over = !is_paced && source.hand_over(matcher.as_mut())?;
                }
                Ok(loads || own_copy.is_some() || handed_over)
            })?;
            if let Some((_, held)) = self.held.as_ref().filter(|_| loads) {
                watch.aside(|| check_content(held, traffic))?;
            }
        }
        let held = own_copy
            .as_ref()
            .or(self.held.as_ref().map(|(_, held)| held));
        let mut source = match held {
            Some(held) => Segments::Held(held),
            None => Segments::streamed(&task.inputs.traffic, traffic, set, self.memory),
        };
        source.stream_in_place(matcher.as_mut())?;
        let mut outcome = if is_paced {
            let load_front = || Held::load(&mut task.inputs.traffic.open(set)?, front_bytes);
            let loaded = held
                .is_none()
                .then(|| watch.phase(Phase::Load, load_front))
                .transpose()?;
            let front = held.or(loaded.as_ref()).expect("one of the two is there");
            let reference = reference.expect("a run has a reference");
            paced(
                PacedMatcher::new(
                    matcher.as_mut(),
                    &mut source,
                    front,
                    &task.inputs.traffic,
                    reference,
                ),
                watch,
            )?
        } else {
            let mut outcome = flat_out(matcher.as_mut(), &mut source, reference, watch);
            if let Err(Failure::Trial(Status::Wrong, reason)) = &mut outcome
                && reference.is_some()
            {
                reason.extend(difference::describe(
                    matcher.as_mut(),
                    &mut source,
                    set,
                    traffic.bytes,
                ));
            }
            Outcome {
                items: traffic.count,
                ..outcome?
            }
        };
        outcome.metrics = watch.aside(|| source.metrics(matcher.as_mut()))?;
        drop(source);
        watch.phase(Phase::Teardown, || drop((own_copy, matcher)));
        Ok(outcome)
    }
}

fn flat_out(
    matcher: &mut dyn matching::Matcher,
    source: &mut Segments,
    reference: Option<Answer>,
    watch: &mut Stopwatch,
) -> Result<Outcome, Failure> {
    let judge = if reference.is_some() {
        "the reference"
    } else {
        "its first pass"
    };
    let mut answer = reference;
    watch.passes(|| {
        let mut sink = Sink::new();
        let pass = source.pass(matcher, &mut sink)?;
        check(sink.answer(), *answer.get_or_insert(sink.answer()), judge)?;
        Ok(pass)
    })?;
    Ok(Outcome {
        matches: answer.map(|answer| answer.matches),
        answer: serde_json::json!(answer),
        ..Outcome::default()
    })
}

fn paced(mut matcher: PacedMatcher, watch: &mut Stopwatch) -> Result<Outcome, Failure> {
    let packets = watch.paced(&mut matcher)?;
    let outcome = Outcome {
        bytes: Some(matcher.sizes().take(packets).map(u64::from).sum()),
        matches: Some(matcher.expected.matches),
        items: Some(packets as u64),
        ..Outcome::default()
    };
    // Some of an engine's metrics are of its latest pass, which must not be a mere batch.
    watch.aside(|| matcher.rehearse(0))?;
    Ok(outcome)
}

/// The memory of held traffic that is paced.
fn with_timetable(traffic: &DataSet) -> u64 {
    held_bytes(traffic) + (Timetable::BYTES_PER_PACKET + 4) * traffic.count.unwrap_or(0)
}

fn engine_bytes(engine: &dyn matching::Engine, task: &Task, set: &PatternSet) -> u64 {
    let packets = task.description.traffic.count.unwrap_or(0);
    let for_packets = engine.memory_for_packets(&task.config, packets);
    engine
        .memory_needed(&task.config, set)
        .saturating_add(for_packets)
}

fn too_large(needed: u64, room: u64) -> Failure {
    let (needed, room) = (needed / 1_000_000, room / 1_000_000);
    let reason = format!(
        "needs up to {needed} MB, and {room} MB are left beside the traffic; use fewer patterns, a smaller chunk or less traffic"
    );
    Failure::Trial(Status::Unsupported, reason)
}
