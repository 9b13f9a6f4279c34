//! One pass of a program, with the commands around it.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use indexmap::IndexMap;
use tempfile::TempDir;
use wattmatch_engines::Config;
use wattmatch_results::Status;

use super::output::{KEPT_BYTES, Output, whole_lines};
use super::program::Program;
use super::spawn::{Ended, Spawner, Watch};
use super::template::{self, INPUTS, SCRATCH};
use crate::jobs::{Failure, Inputs, Launch, Stream};

/// Files' times come from a clock that is a tick behind.
const TICK: Duration = Duration::from_millis(20);

/// What a pass gave, as far as it can be set against another's.
#[derive(Clone)]
pub struct Answer {
    pub output: (u64, Option<u32>),
    pub metrics: IndexMap<String, f64>,
}

/// A program in one configuration, for one sample.
pub struct Trial<'a> {
    program: &'a Program,
    spawner: &'a mut Spawner,
    values: IndexMap<String, String>,
    folder: PathBuf,
    deadline: Option<f64>,
    pub is_compared: bool,
}

impl<'a> Trial<'a> {
    pub fn new(
        program: &'a Program,
        config: &Config,
        inputs: &Inputs,
        spawner: &'a mut Spawner,
        deadline: Option<f64>,
    ) -> Result<Self, Failure> {
        let sources = [&inputs.patterns.source, &inputs.traffic.source];
        if let Some(name) = program.lacks(sources) {
            return Err(Failure::Input(format!(
                "{} needs {{{name}}}; give it with --{name}",
                program.own.name
            )));
        }
        let mut values = IndexMap::from_iter(
            config
                .iter()
                .map(|(name, value)| (name.into(), value.to_string())),
        );
        for (name, source) in INPUTS
            .into_iter()
            .zip(sources)
            .filter(|(_, source)| !source.is_empty())
        {
            values.insert(
                name.into(),
                std::path::absolute(source)
                    .map_err(Failure::crashed)?
                    .to_string_lossy()
                    .into(),
            );
        }
        let folder = std::path::absolute(program.own.folder.clone().unwrap_or_default().join("."))
            .map_err(Failure::crashed)?;
        Ok(Self {
            program,
            spawner,
            values,
            folder,
            deadline,
            is_compared: program.own.same_output_as.is_some(),
        })
    }

    fn fill(&self, word: &str) -> String {
        template::fill(word, |name| self.values.get(name).cloned())
    }

    fn new_scratch(&mut self) -> Result<TempDir, Failure> {
        let folder = tempfile::Builder::new()
            .prefix("wattmatch-scratch-")
            .tempdir()
            .map_err(Failure::crashed)?;
        self.values
            .insert(SCRATCH.into(), folder.path().to_string_lossy().into());
        Ok(folder)
    }

    fn run(
        &mut self,
        words: &[String],
        successes: &[u8],
        watch: Watch,
        outputs: [Output; 2],
    ) -> Result<Ended, Failure> {
        let name = self.fill(&words[0]);
        let mut command = Command::new(if name.contains('/') {
            self.folder.join(&name)
        } else {
            name.clone().into()
        });
        command
            .args(words[1..].iter().map(|word| self.fill(word)))
            .current_dir(&self.folder);
        command.envs(
            self.program
                .own
                .env
                .iter()
                .map(|(name, value)| (name, self.fill(&value.to_string()))),
        );
        let ended = self.spawner.run(
            command,
            Watch {
                deadline: self.deadline,
                ..watch
            },
            outputs,
        );
        let ended = ended.map_err(|error| {
            Failure::crashed(format!(
                "cannot run `{name}`: {error}; check its name and PATH"
            ))
        })?;
        let said = ended.outputs[1].quoted();
        match ended.status {
            None => Err(Failure::Trial(
                Status::Timeout,
                format!("`{name}` did not end in time; raise --timeout if it is only slow{said}"),
            )),
            Some(status)
                if status
                    .code()
                    .is_some_and(|code| successes.contains(&(code as u8))) =>
            {
                Ok(ended)
            }
            Some(status) => Err(Failure::crashed(format!(
                "`{name}` ended with {status}{said}"
            ))),
        }
    }

    /// Runs an untimed command, if there is one, and returns its seconds.
    fn hook(&mut self, words: &[String]) -> Result<f64, Failure> {
        if words.is_empty() {
            return Ok(0.0);
        }
        let ended = self.run(
            words,
            &[0],
            Watch::default(),
            [(); 2].map(|()| Output::new(false, false, "")),
        )?;
        Ok(ended.end - ended.start)
    }

    /// Does `work` between the commands of the trial. It is told whether each pass needs a scratch folder of its own.
    pub fn around<T>(
        &mut self,
        work: impl FnOnce(&mut Self, bool) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let own = &self.program.own;
        let is_shared = own
            .before_trial
            .iter()
            .chain(&own.after_trial)
            .any(|word| template::mentions(word, SCRATCH));
        let _scratch = is_shared.then(|| self.new_scratch()).transpose()?;
        self.hook(&own.before_trial)?;
        let outcome = work(self, !is_shared && self.program.mentions(SCRATCH));
        // It may have something to undo, even after a failure.
        self.deadline = self.deadline.filter(|_| outcome.is_ok());
        let after = self.hook(&own.after_trial);
        outcome.and_then(|outcome| after.map(|_| outcome))
    }

    pub fn pass(
        &mut self,
        needs_scratch: bool,
        memory: bool,
        quiet_s: f64,
    ) -> Result<(Launch, Ended, Answer), Failure> {
        let program = self.program;
        let own = &program.own;
        let _scratch = needs_scratch.then(|| self.new_scratch()).transpose()?;
        let marker = own.starts_at.as_deref();
        let outputs = [Stream::Stdout, Stream::Stderr].map(|stream| {
            let has_metric = own
                .metrics
                .iter()
                .any(|metric| metric.file.is_none() && metric.from.unwrap_or_default() == stream);
            let is_stdout = stream == Stream::Stdout;
            Output::new(
                has_metric || is_stdout && own.expect.is_some(),
                is_stdout && self.is_compared,
                marker.unwrap_or_default(),
            )
        });
        let mut others_s = self.hook(&own.before_pass)?;
        std::thread::sleep(Duration::from_secs_f64(quiet_s));
        let began = SystemTime::now();
        let ended = self.run(
            &own.command,
            program.exit_statuses(),
            Watch {
                marker,
                memory,
                deadline: None,
            },
            outputs,
        );
        std::thread::sleep(Duration::from_secs_f64(quiet_s));
        // The command after the pass may well remove the files that hold its metrics.
        let judged = ended.and_then(|ended| Ok((self.judge(&ended, began)?, ended)));
        let after = self.hook(&own.after_pass);
        let (answer, ended) = judged?;
        others_s += after?;
        Ok((
            Launch {
                start: ended.start,
                work: ended.marked,
                end: ended.end,
                others_s,
            },
            ended,
            answer,
        ))
    }

    fn judge(&self, ended: &Ended, began: SystemTime) -> Result<Answer, Failure> {
        let own = &self.program.own;
        let [stdout, stderr] = &ended.outputs;
        if let Some(marker) = &own.starts_at
            && ended.marked.is_none_or(|marked| marked >= ended.end)
        {
            return Err(Failure::crashed(format!(
                "it did not print {marker:?} before it ended{}",
                stderr.quoted()
            )));
        }
        if let Some(expected) = own
            .expect
            .as_ref()
            .map(ToString::to_string)
            .filter(|text| !stdout.has_lines(text))
        {
            return Err(Failure::Trial(
                Status::Wrong,
                format!("its output lacks the line {expected:?}{}", stdout.quoted()),
            ));
        }
        let mut metrics = IndexMap::new();
        for (metric, reader) in own.metrics.iter().zip(&self.program.readers) {
            let value = match (&metric.file, metric.from.unwrap_or_default()) {
                (Some(file), _) => fresh_end(&self.folder.join(self.fill(file)), began)
                    .map_err(|error| format!("{file}: {error}"))
                    .and_then(|text| reader.read(&text)),
                (None, Stream::Stdout) => reader.read(stdout.text()),
                (None, Stream::Stderr) => reader.read(stderr.text()),
            };
            let value = value.map_err(|cause| {
                Failure::crashed(format!(
                    "cannot read the metric `{}`, as {cause}{}",
                    metric.name,
                    stderr.quoted()
                ))
            })?;
            metrics.insert(metric.name.clone(), value);
        }
        Ok(Answer {
            output: stdout.length_and_checksum(),
            metrics,
        })
    }
}

/// The end of a file that has been written since a time.
fn fresh_end(path: &Path, since: SystemTime) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let about = file.metadata()?;
    if about.modified()? + TICK < since {
        return Err(io::Error::other("this pass did not write it"));
    }
    let skipped = file.seek(io::SeekFrom::Start(
        about.len().saturating_sub(KEPT_BYTES as u64),
    ))?;
    let mut text = Vec::new();
    file.take(KEPT_BYTES as u64).read_to_end(&mut text)?;
    Ok(whole_lines(&text, skipped > 0).into())
}
