//! The schedulers. All run a pass through one [`Progress`], and differ in who runs a ready task.

mod crew;
mod dealt;
mod learning;
mod model;
mod progress;
mod stealing;

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Cores, Engine, Watts, Work};
use crate::EngineError;
use progress::Progress;

/// A scheduler's threads.
trait Pool {
    /// Hands out the tasks that wait for no other.
    fn start(&self);
}

/// A scheduler, set up for one graph on some cores.
pub struct Scheduler {
    progress: Arc<Progress>,
    pool: Box<dyn Pool>,
}

impl Scheduler {
    /// Starts its pinned workers. Only `energy-aware` takes `watts`, and it needs them.
    pub fn new(
        engine: Engine,
        work: Arc<dyn Work>,
        cores: Cores,
        watts: Option<Watts>,
    ) -> Result<Self, EngineError> {
        let progress = Arc::new(Progress::new(work, cores));
        let shared = Arc::clone(&progress);
        let pool: Box<dyn Pool> = match engine {
            Engine::Serial | Engine::Resilient => Box::new(stealing::Serial::new(shared)?),
            Engine::Static => Box::new(dealt::crew(shared)?),
            Engine::Stealing => Box::new(stealing::Stealing::new(shared)?),
            Engine::Fastest => Box::new(learning::crew(shared, None)?),
            Engine::EnergyAware if watts.is_some() => Box::new(learning::crew(shared, watts)?),
            Engine::EnergyAware => {
                let reason = "the places' watts are not known: `wattmatch run` measures them where there is a sensor; or give `base_w`, `fast_core_w` and `slow_core_w`";
                return Err(EngineError::Unsupported(reason.into()));
            }
        };
        Ok(Self { progress, pool })
    }

    /// Runs every task once, and returns the time to the end of the last.
    pub fn pass(&mut self) -> Duration {
        self.progress.reset();
        let start = Instant::now();
        self.pool.start();
        self.progress.wait().saturating_duration_since(start)
    }

    /// Does the caller's work between passes on the core that has run the most blocks. On a core that the
    /// scheduler leaves asleep, it would add to the power that is measured.
    pub fn between_passes<R>(&self, work: impl FnOnce() -> R) -> R {
        let before = rustix::thread::sched_getaffinity(None);
        self.progress.cores.pin(self.progress.busiest_worker());
        let outcome = work();
        let _ = before.and_then(|set| rustix::thread::sched_setaffinity(None, &set));
        outcome
    }

    /// The blocks that slow cores have run so far, and those that all have.
    pub fn blocks_run(&self) -> [u64; 2] {
        self.progress.blocks_run()
    }
}

fn no_thread(error: impl std::fmt::Display) -> EngineError {
    EngineError::Failed(format!("cannot start a worker thread: {error}"))
}
