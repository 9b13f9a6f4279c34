//! A program as an engine. `docs/own-matcher.md` describes the protocol.

use std::io::Write;
use std::path::PathBuf;

use wattmatch_datasets::{PatternSet, Segment};

use super::pipes::Pipes;
use crate::matching::seam::History;
use crate::matching::{Compiler, Engine, Hit, Matcher, Sink};
use crate::{Breakdown, Config, DeviceInfo, EngineError, EngineInfo, Metric, Parameter};

/// An engine of the `match` job that runs in a process of its own.
#[derive(Clone, Debug)]
pub struct OwnProgram {
    /// Its name in results.
    pub name: String,
    /// The program and its first arguments. `NAME=VALUE` follows for each parameter.
    pub command: Vec<String>,
    /// Its working folder, from which a program's relative path counts too.
    pub folder: PathBuf,
    /// What can be swept.
    pub parameters: Vec<Parameter>,
    /// Whether it uses the run's GPU, whose sensors then count for it.
    pub uses_device: bool,
    /// What it may report with `metric NAME VALUE`.
    pub metrics: Vec<Metric>,
}

impl Engine for OwnProgram {
    fn info(&self) -> EngineInfo {
        EngineInfo {
            name: self.name.clone(),
            summary: format!("the program `{}`", self.command.join(" ")),
            parameters: self.parameters.clone(),
            uses_device: self.uses_device,
            metrics: self.metrics.clone(),
        }
    }

    fn setup(
        &self,
        config: &Config,
        _device: Option<&DeviceInfo>,
    ) -> Result<Box<dyn Compiler>, EngineError> {
        let config = self.info().complete(config)?;
        let settings = config.iter().map(|(name, value)| format!("{name}={value}"));
        let words: Vec<String> = self.command.iter().cloned().chain(settings).collect();
        let mut pipes = Pipes::start(&words, &self.folder, &self.metrics)?;
        pipes.expect_ok()?;
        Ok(Box::new(move |patterns: &PatternSet| {
            pipes.send(|out| {
                writeln!(out, "patterns {}", patterns.patterns().len())?;
                for pattern in patterns.patterns() {
                    let bytes = pattern.bytes();
                    writeln!(out, "{} {}", bytes.len(), u8::from(pattern.nocase()))?;
                    out.write_all(bytes)?;
                }
                Ok(())
            })?;
            pipes.expect_ok()?;
            Ok(Box::new(Running {
                pipes,
                history: History::new(patterns),
                loaded: None,
                hits: Vec::new(),
            }) as Box<dyn Matcher>)
        }))
    }
}

struct Running {
    pipes: Pipes,
    history: History,
    loaded: Option<Loaded>,
    hits: Vec<Hit>,
}

/// What the program holds.
#[derive(Clone, Copy)]
struct Loaded {
    /// The bytes of earlier segments that come first, so that it finds matches across the seam.
    earlier: u32,
    lasting: bool,
}

impl Running {
    fn hand_over(&mut self, segment: Segment, lasting: bool) -> Result<Loaded, EngineError> {
        let mut earlier = Vec::new();
        if segment.packet_ends.is_none() {
            self.history.copy_seam(segment, 0..0, &mut earlier);
        }
        let bytes = earlier.len() + segment.bytes.len();
        let whole = [bytes as u32];
        let ends = segment.packet_ends.unwrap_or(&whole);
        self.pipes.send(|out| {
            writeln!(out, "load {bytes} {}", ends.len())?;
            out.write_all(&earlier)?;
            out.write_all(segment.bytes)?;
            out.write_all(bytemuck::cast_slice(ends))
        })?;
        self.pipes.expect_ok()?;
        let earlier = earlier.len() as u32;
        Ok(Loaded { earlier, lasting })
    }
}

impl Matcher for Running {
    fn load(&mut self, segment: Segment, whole: bool) -> Result<bool, EngineError> {
        self.loaded = Some(self.hand_over(segment, whole)?);
        Ok(true)
    }

    fn scan(&mut self, segment: Segment, sink: &mut Sink) -> Result<(), EngineError> {
        let loaded = match self.loaded.take() {
            Some(loaded) => loaded,
            None => self.hand_over(segment, false)?,
        };
        self.loaded = loaded.lasting.then_some(loaded);
        self.pipes.send(|out| writeln!(out, "match"))?;
        let base = segment.base - u64::from(loaded.earlier);
        while let Some(mut left) = self.pipes.next_batch()? {
            while left > 0 {
                self.hits.resize(left.min(8192) as usize, Hit::default());
                left -= self.hits.len() as u64;
                self.pipes.read(bytemuck::cast_slice_mut(&mut self.hits))?;
                if loaded.earlier > 0 {
                    self.hits.retain(|hit| hit.end > loaded.earlier);
                }
                sink.deliver(base, &self.hits);
            }
        }
        self.history.advance(segment);
        Ok(())
    }

    fn finish(&mut self, _sink: &mut Sink) -> Result<Breakdown, EngineError> {
        self.history.clear();
        Ok(Breakdown::default())
    }

    fn metrics(&mut self, _segment: Segment) -> Vec<(Metric, f64)> {
        self.pipes.metrics()
    }
}
