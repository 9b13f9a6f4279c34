//! A sample of a program: its passes, each held against its peers'.

use std::collections::HashMap;

use indexmap::IndexMap;
use wattmatch_results::Status;

use super::program::{LEFT_RUNNING, Program, START_UP_MS, SYSTEM_MS, USER_MS};
use super::spawn::Spawner;
use super::trial::{Answer, Trial};
use crate::jobs::{Description, Engine, Failure, Inputs, Outcome, Stopwatch, Task, Workload};

/// Nothing says how long a program may need, so the default timeout is long.
const PATIENCE_S: f64 = 3600.0;

#[derive(Default)]
pub struct Commands {
    spawner: Option<Spawner>,
    /// Of each peer, by its name and its values.
    answers: HashMap<String, Answer>,
}

fn compare(program: &Program, got: &Answer, peers: &HashMap<&str, Answer>) -> Result<(), Failure> {
    let wrong = |reason| Err(Failure::Trial(Status::Wrong, reason));
    let of = |name: &String| &peers[program.peer(name).own.name.as_str()];
    if let Some(name) = program
        .own
        .same_output_as
        .as_ref()
        .filter(|name| of(name).output != got.output)
    {
        return wrong(format!(
            "its output of {} bytes is not that of {name}, of {}",
            got.output.0,
            of(name).output.0
        ));
    }
    for (metric, name) in program
        .own
        .metrics
        .iter()
        .filter_map(|metric| Some((&metric.name, metric.same_as.as_ref()?)))
    {
        let [own, theirs] = [got, of(name)].map(|answer| answer.metrics[metric]);
        if own != theirs {
            return wrong(format!("its {metric} is {own}, where {name} has {theirs}"));
        }
    }
    Ok(())
}

impl Commands {
    fn spawner(spawner: &mut Option<Spawner>) -> Result<&mut Spawner, Failure> {
        Ok(match spawner {
            Some(spawner) => spawner,
            None => spawner.insert(Spawner::new().map_err(Failure::crashed)?),
        })
    }

    /// A peer runs at its defaults, but for the parameters that another program shares with it.
    fn answer_of(
        &mut self,
        peer: &Program,
        task: &Task,
        watch: &mut Stopwatch,
    ) -> Result<Answer, Failure> {
        let mut config = peer.info.defaults();
        for (name, value) in task
            .config
            .iter()
            .filter(|(name, _)| peer.own.name != task.engine && peer.info.kind(name).is_some())
        {
            config.set(name, value.clone());
        }
        let key = crate::digest::of(&(&peer.own.name, &config, &task.inputs));
        if !self.answers.contains_key(&key) {
            let mut trial = Trial::new(
                peer,
                &config,
                &task.inputs,
                Self::spawner(&mut self.spawner)?,
                watch.deadline(),
            )?;
            trial.is_compared = true;
            let pass = watch.aside(|| {
                trial.around(|trial, needs_scratch| trial.pass(needs_scratch, false, 0.0))
            });
            let (.., answer) = pass.map_err(|failure| match failure {
                Failure::Trial(_, reason) => Failure::crashed(format!(
                    "{}, which it is checked against, failed: {reason}",
                    peer.own.name
                )),
                other => other,
            })?;
            self.answers.insert(key.clone(), answer);
        }
        Ok(self.answers[&key].clone())
    }

    fn passes(
        &mut self,
        program: &Program,
        task: &Task,
        watch: &mut Stopwatch,
    ) -> Result<Outcome, Failure> {
        let mut peers = HashMap::new();
        for peer in &program.peers {
            peers.insert(peer.own.name.as_str(), self.answer_of(peer, task, watch)?);
        }
        let mut trial = Trial::new(
            program,
            &task.config,
            &task.inputs,
            Self::spawner(&mut self.spawner)?,
            watch.deadline(),
        )?;
        let mut sums: IndexMap<String, f64> = IndexMap::new();
        let mut passes = 0.0;
        let mut peak_bytes = None;
        trial.around(|trial, needs_scratch| {
            watch.launches(program.own.starts_at.is_some(), |is_timed, quiet_s| {
                let (launch, ended, answer) =
                    trial.pass(needs_scratch, peak_bytes.is_none(), quiet_s)?;
                compare(program, &answer, &peers)?;
                peak_bytes = peak_bytes.or(ended.peak_bytes);
                if is_timed {
                    let start_up = launch
                        .work
                        .map(|work| (START_UP_MS, (work - launch.start) * 1e3));
                    let of_job = [
                        (USER_MS, ended.cpu_s[0] * 1e3),
                        (SYSTEM_MS, ended.cpu_s[1] * 1e3),
                        (LEFT_RUNNING, ended.left_running as f64),
                    ];
                    let of_job = of_job
                        .into_iter()
                        .chain(start_up)
                        .map(|(metric, value)| (metric.name.into(), value));
                    for (name, value) in answer.metrics.into_iter().chain(of_job) {
                        *sums.entry(name).or_default() += value;
                    }
                    passes += 1.0;
                }
                Ok(launch)
            })
        })?;
        Ok(Outcome {
            metrics: program
                .info
                .metrics
                .iter()
                .map(|metric| (metric.clone(), sums[&*metric.name] / passes))
                .collect(),
            peak_memory_mb: peak_bytes.map(|bytes| bytes as f64 / 1e6),
            ..Outcome::default()
        })
    }
}

impl Workload for Commands {
    fn describe(&mut self, inputs: &Inputs) -> anyhow::Result<Description> {
        Ok(Description {
            compile_s: PATIENCE_S,
            ..inputs.describe_files()?
        })
    }

    fn reference(
        &mut self,
        inputs: &Inputs,
        description: &Description,
        _: bool,
    ) -> anyhow::Result<serde_json::Value> {
        let stamps = inputs.stamps()?;
        description.check_files()?;
        Ok(stamps)
    }

    fn sample(
        &mut self,
        engine: &Engine,
        task: &Task,
        watch: &mut Stopwatch,
    ) -> Result<Outcome, Failure> {
        let outcome = self.passes(engine.get(), task, watch);
        if task.inputs.stamps().ok().as_ref() != Some(&task.reference) {
            task.description.check_files()?;
        }
        outcome
    }
}
