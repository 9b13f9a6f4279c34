//! A job of your own: sorting the lines of a file, with two engines.

use std::time::Instant;

use wattmatch::engines::EngineInfo;
use wattmatch::job::{
    AnyEngine, Description, Engine, Failure, Inputs, Job, Outcome, Pass, Phase, Status, Stopwatch,
    Task, Workload,
};

pub fn job() -> Job {
    let engines = vec![
        Engine::new(Sorter("sort-stable", |lines| lines.sort())),
        Engine::new(Sorter("sort-unstable", |lines| lines.sort_unstable())),
    ];
    Job {
        item: "line",
        ..Job::new("sort", engines, |_memory| Box::new(Sorting))
    }
}

struct Sorter(&'static str, fn(&mut [&[u8]]));

impl AnyEngine for Sorter {
    fn info(&self) -> EngineInfo {
        EngineInfo {
            name: self.0.into(),
            summary: "the standard library's".into(),
            parameters: Vec::new(),
            uses_device: false,
            metrics: Vec::new(),
        }
    }
}

struct Sorting;

impl Workload for Sorting {
    fn describe(&mut self, inputs: &Inputs) -> anyhow::Result<Description> {
        inputs.describe_files()
    }

    fn sample(
        &mut self,
        engine: &Engine,
        task: &Task,
        watch: &mut Stopwatch,
    ) -> Result<Outcome, Failure> {
        let text = watch.phase(Phase::Load, || std::fs::read(&task.inputs.traffic.source));
        let text =
            text.map_err(|error| Failure::Input(format!("cannot read --traffic: {error}")))?;
        watch.aside(|| task.description.check_files())?;
        let lines = Vec::from_iter(text.split_inclusive(|byte| *byte == b'\n'));
        let right =
            watch.aside(|| std::collections::BinaryHeap::from(lines.clone()).into_sorted_vec());
        let Sorter(_, sort) = engine.get();
        watch.passes(|| {
            let mut copy = lines.clone();
            let start = Instant::now();
            sort(&mut copy);
            let total = start.elapsed();
            match copy == right {
                true => Ok(Pass {
                    total,
                    ..Pass::default()
                }),
                false => Err(Failure::Trial(
                    Status::Wrong,
                    "the lines are out of order".into(),
                )),
            }
        })?;
        Ok(Outcome {
            items: Some(lines.len() as u64),
            ..Outcome::default()
        })
    }
}
