//! A sample of the `tasks` job.

use serde::Deserialize;
use wattmatch_engines::tasks::faults::Resilient;
use wattmatch_engines::tasks::{self, Answer, Cores, Problem, SLOW_SHARE, Scheduler, Watts};
use wattmatch_power::Host;
use wattmatch_results::{Phase, Status};

use super::lives::Lives;
use super::{Handed, data, handed_watts};
use crate::jobs::{Description, Engine, Failure, Inputs, Outcome, Pass, Stopwatch, Task, Workload};

pub struct Computing {
    memory: u64,
    slow_cpus: Vec<usize>,
    held: Option<(Inputs, Problem)>,
}

impl Computing {
    /// Looks at the machine's cores, before any trial has confined the worker to some.
    pub fn new(memory: u64) -> Self {
        Self {
            memory,
            slow_cpus: Host::probe(None).slow_cpus,
            held: None,
        }
    }

    fn holds(&self, inputs: &Inputs) -> bool {
        self.held.as_ref().is_some_and(|(held, _)| held == inputs)
    }

    fn problem(&mut self, inputs: &Inputs, described: &Description) -> Result<&Problem, Failure> {
        if !self.holds(inputs) {
            self.held = None;
            let (problem, now) = data::load(inputs, self.memory)?;
            Failure::unless_same(&described.patterns, &now.patterns)?;
            Failure::unless_same(&described.traffic, &now.traffic)?;
            self.held = Some((inputs.clone(), problem));
        }
        Ok(&self.held.as_ref().expect("it has just been loaded").1)
    }

    /// The cores that the worker is confined to.
    fn cores(&self, task: &Task) -> Result<Cores, Failure> {
        let set = rustix::thread::sched_getaffinity(None).map_err(Failure::crashed)?;
        let mut cpus = wattmatch_power::allowed_cpus();
        cpus.retain(|&cpu| set.is_set(cpu));
        Ok(Cores::new(&cpus, &self.slow_cpus, &task.config))
    }
}

fn check(task: &Task, answer: Answer) -> Result<(), Failure> {
    match Answer::deserialize(&task.reference) {
        Ok(right) if right == answer => Ok(()),
        _ => Err(Failure::Trial(
            Status::Wrong,
            "the result differs from that of the plain computation".into(),
        )),
    }
}

fn scheduled(
    engine: tasks::Engine,
    problem: &Problem,
    cores: Cores,
    task: &Task,
    watch: &mut Stopwatch,
) -> Result<Outcome, Failure> {
    let watts = Watts::given(&cores, &task.config)?
        .or_else(|| handed_watts(&task.description.traffic, &cores));
    let work = watch.phase(Phase::Compile, || problem.work(&task.config, cores.count()))?;
    let mut scheduler = watch.phase(Phase::Setup, || {
        Scheduler::new(engine, work.clone(), cores, watts)
    })?;
    let mut outcome = Outcome::default();
    watch.passes(|| {
        let before = scheduler.blocks_run();
        let total = scheduler.pass();
        let [slow, all] =
            [0, 1].map(|which| (scheduler.blocks_run()[which] - before[which]) as f64);
        outcome.metrics = vec![(SLOW_SHARE, slow / all)];
        let answer = scheduler.between_passes(|| {
            let answer = work.answer();
            work.reset();
            answer
        });
        outcome.matches = answer.matches;
        check(task, answer).map(|()| Pass {
            total,
            ..Pass::default()
        })
    })?;
    watch.phase(Phase::Teardown, || drop(scheduler));
    Ok(outcome)
}

fn through_faults(
    problem: &Problem,
    task: &Task,
    watch: &mut Stopwatch,
) -> Result<Outcome, Failure> {
    // Not the temporary folder, which is often in memory.
    let cache = dirs::cache_dir().unwrap_or_default().join("wattmatch");
    let folder = std::fs::create_dir_all(&cache)
        .and_then(|()| tempfile::TempDir::with_prefix_in("checkpoints-", &cache));
    let folder = folder.map_err(|error| {
        let reason = format!(
            "cannot keep checkpoints under {}: {error}; name another folder in XDG_CACHE_HOME",
            cache.display()
        );
        Failure::Trial(Status::Unsupported, reason)
    })?;
    let resilient = watch.phase(Phase::Compile, || {
        Resilient::new(problem.blocks(&task.config)?, &task.config, folder.path())
    })?;
    let seed = Handed::Seed.get(&task.description.traffic).unwrap_or(0.0) as u64;
    let mut lives = watch.aside(|| Lives::new(resilient, &task.config, seed, folder.path()))?;
    let mut matches = None;
    watch.count_children();
    watch.passes(|| {
        let (answer, total) = lives.pass()?;
        matches = answer.matches;
        check(task, answer).map(|()| Pass {
            total,
            ..Pass::default()
        })
    })?;
    Ok(Outcome {
        matches,
        metrics: lives.metrics(),
        ..Outcome::default()
    })
}

impl Workload for Computing {
    fn describe(&mut self, inputs: &Inputs) -> anyhow::Result<Description> {
        Ok(data::load(inputs, self.memory)?.1)
    }

    fn reference(
        &mut self,
        inputs: &Inputs,
        description: &Description,
        _: bool,
    ) -> anyhow::Result<serde_json::Value> {
        Ok(serde_json::to_value(
            self.problem(inputs, description)?.reference()?,
        )?)
    }

    fn memory_needed(&mut self, _: &Engine, task: &Task) -> anyhow::Result<u64> {
        let workers = self.cores(task)?.count();
        Ok(self
            .problem(&task.inputs, &task.description)?
            .memory_needed(&task.config, workers))
    }

    fn sample(
        &mut self,
        engine: &Engine,
        task: &Task,
        watch: &mut Stopwatch,
    ) -> Result<Outcome, Failure> {
        let (cores, memory) = (self.cores(task)?, self.memory);
        watch.phase_if(Phase::Load, || {
            let was_held = self.holds(&task.inputs);
            self.problem(&task.inputs, &task.description)
                .map(|_| !was_held)
        })?;
        let problem = self.problem(&task.inputs, &task.description)?;
        Failure::unless_it_fits(
            problem.memory_needed(&task.config, cores.count()),
            memory,
            "use less data or larger blocks",
        )?;
        match *engine.get() {
            tasks::Engine::Resilient => through_faults(problem, task, watch),
            scheduler => scheduled(scheduler, problem, cores, task, watch),
        }
    }
}
